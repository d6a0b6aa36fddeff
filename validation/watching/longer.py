"""Tell a slow solver from a wrong one: give it more epochs, and see whether it comes nearer."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

from validation.running.results import CaseResult, Run
from validation.running.trial import Trial

STEP_COUNT = re.compile(r"epoch|iter|itr|pass|sweep|steps|rounds|loops|^_?T$", re.IGNORECASE)
FACTORS = (10, 100)
MOST_ROWS = 40
NEARER = 0.5  # a gap has shrunk if less than this share of it is left


def with_more_epochs(trial: Trial, run: Run, seconds: float) -> Iterator[str]:
    """Yield a hint, if an answer is not optimal and the solver has a parameter such as `epochs`."""
    signature, deadline = trial.solver.signature, time.perf_counter() + seconds
    counts = {
        name: value
        for name, value in {**signature.defaults, **signature.constants}.items()
        if STEP_COUNT.search(name) and type(value) is int and value > 0
    }
    vague = [
        result
        for result in run.failures
        if result.code in ("not-optimal", "stopped-early") and result.worst_gap is not None
        if result.case.problem.n_rows <= MOST_ROWS and not result.case.stress
    ]
    if not counts or not vague:
        return
    results, options = vague[:1], ""
    for factor in FACTORS:
        first, left = results[0], deadline - time.perf_counter()
        if results[-1].passed or factor * first.seconds > left:
            break
        setting = {name: factor * count for name, count in counts.items()}
        case = replace(first.case, setting={**first.case.setting, **setting})
        result = replace(trial, timeout=left, diagnose=False).once(case, first.seed)
        if result.worst_gap is None:
            break
        results.append(result)
        options = " ".join(f"--arg {name}={value}" for name, value in setting.items())
    if options:
        yield _conclusion(results[-2], results[-1], options)


def _conclusion(before: CaseResult, after: CaseResult, options: str) -> str:
    """Compare only the last two runs, since even a wrong solver comes nearer at first."""
    if after.passed:
        return f"It needs more steps: with {options} it passes {before.name}."
    assert before.worst_gap is not None and after.report is not None
    name, old = before.worst_gap.name, before.worst_gap.value
    new = after.report.gaps.get(name, before.worst_gap).value
    numbers = (
        f"with {options}, the gap '{name}' on {before.name} is {new:.2g}, and with a tenth of that "
        f"it is {old:.2g}"
    )
    if new < NEARER * old:
        return f"More steps bring it nearer, so it may only be slow: {numbers}."
    return f"More steps do not bring it nearer, so it is not only slow: {numbers}."
