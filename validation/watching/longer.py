"""Tell a slow solver from a wrong one: let it work longer, and see whether it comes nearer."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qp_svm import Problem
from validation.cases.stress import HARD_MARGIN
from validation.running.results import CaseResult, Run
from validation.running.trial import Trial

STEP_COUNT = re.compile(r"epoch|iter|itr|pass|sweep|steps|rounds|loops|^_?T$", re.IGNORECASE)
_TOLERANCE = re.compile(r"tol|^eps|_eps|thr$|thresh", re.IGNORECASE)
_RATE = re.compile(r"lr|eta|.*rate|step_?size", re.IGNORECASE)
LARGEST_TOLERANCE = 0.1
FACTORS = (10, 100)
MOST_ROWS = 40
NEARER = 0.5  # a gap has shrunk if less than this share of it is left

Setting = dict[str, float]


def with_more_epochs(trial: Trial, run: Run, seconds: float) -> Iterator[str]:
    """Yield a hint, if an answer is not optimal and the solver has a parameter such as `epochs`."""
    results, options, deadline = _unfinished(run)[:1], "", time.perf_counter() + seconds
    for factor in FACTORS if results else ():
        first, left = results[0], deadline - time.perf_counter()
        setting = _longer(trial, first.case.problem, factor)
        if not setting or results[-1].passed or factor * first.seconds > left:
            break
        result = _again(replace(trial, timeout=left), first, setting)
        if result.worst_gap is None:
            break
        results.append(result)
        options = _as_options(setting)
    if options:
        yield _conclusion(results[-2], results[-1], options)
    rates = [name for name in _settings(trial) if _RATE.fullmatch(name)]
    if options and rates and not results[-1].passed:
        yield (
            f"If {rates[0]} is a step size that stays constant, then even a right solver circles "
            "the optimum. --fix tries a step that shrinks, and tells slow from wrong."
        )


def options_that_pass(trial: Trial, run: Run, seconds: float) -> str:
    """Return the options with which the solver works long enough to pass every case, or ""."""
    deadline, unfinished = time.perf_counter() + seconds, _unfinished(run)
    answered = [result for result in run.cases if result.status != "skipped"]

    def passes(result: CaseResult, setting: Setting) -> bool:
        left = min(deadline - time.perf_counter(), trial.timeout or seconds)
        return left > 0 and _again(replace(trial, timeout=left), result, setting).passed

    for factor in FACTORS if unfinished else ():
        setting = _longer(trial, unfinished[0].case.problem, factor)
        if setting and all(passes(one, setting) for one in dict.fromkeys(unfinished + answered)):
            return _as_options(setting)
    return ""


def _unfinished(run: Run) -> list[CaseResult]:
    return [
        result
        for result in run.failures
        if result.code in ("not-optimal", "stopped-early") and result.worst_gap is not None
        if result.case.problem.n_rows <= MOST_ROWS and result.case.stress in ("", HARD_MARGIN)
    ]


def _settings(trial: Trial) -> dict[str, Any]:
    return {**trial.solver.signature.left_alone, **trial.solver.signature.constants}


def _longer(trial: Trial, problem: Problem, factor: int) -> Setting:
    """Multiply each limit on the steps by `factor`, and divide each tolerance by it."""
    setting = Setting()
    for name, value in _settings(trial).items():
        is_number = type(value) in (int, float) and value > 0
        is_tube = problem.uses("epsilon") and "eps" in name.lower()
        if is_number and STEP_COUNT.search(name) and value >= 1:
            setting[name] = factor * value
        elif is_number and _TOLERANCE.search(name) and value <= LARGEST_TOLERANCE and not is_tube:
            setting[name] = float(f"{value / factor:g}")
    return setting


def _again(trial: Trial, result: CaseResult, setting: Setting) -> CaseResult:
    case = replace(result.case, setting={**result.case.setting, **setting})
    return replace(trial, diagnose=False).once(case, result.seed)


def _as_options(setting: Setting) -> str:
    return " ".join(f"--arg {name}={value}" for name, value in setting.items())


def _conclusion(before: CaseResult, after: CaseResult, options: str) -> str:
    """Compare only the last two runs, since even a wrong solver comes nearer at first."""
    if after.passed:
        return f"It needs more steps: with {options} it passes {before.name}."
    assert before.worst_gap is not None and after.report is not None
    name, old = before.worst_gap.name, before.worst_gap.value
    new = after.report.gaps.get(name, before.worst_gap).value
    numbers = (
        f"with {options}, the gap '{name}' on {before.name} is {new:.2g}. With a tenth of "
        f"that effort it is {old:.2g}"
    )
    if new < NEARER * old:
        return f"More steps bring it nearer, so it may only be slow: {numbers}."
    return f"More steps did not bring it nearer: {numbers}."
