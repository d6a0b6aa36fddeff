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
from validation.verdict import Gap

STEP_COUNT = re.compile(r"epoch|iter|itr|pass|sweep|steps|rounds|loops|^_?T$", re.IGNORECASE)
_TOLERANCE = re.compile(r"tol|^eps|_eps|thr$|thresh", re.IGNORECASE)
_RATE = re.compile(r"lr|eta|.*rate|step_?size", re.IGNORECASE)
LARGEST_TOLERANCE = 0.1
FACTORS = (10, 100)
MOST_ROWS = 40
NEARER = 0.5  # a gap has shrunk if less than this share of it is left

Setting = dict[str, float]


def with_more_epochs(trial: Trial, run: Run, seconds: float) -> Iterator[str]:
    """Yield hints, if an answer is not optimal and the solver has a parameter such as `epochs`."""
    unfinished, deadline = _unfinished(run), time.perf_counter() + seconds
    if not unfinished:
        return
    first, tries = unfinished[0], list[tuple[Setting, CaseResult]]()
    for factor in FACTORS:
        setting, left = _longer(trial, first.case.problem, factor), deadline - time.perf_counter()
        if not setting or factor * first.seconds > left:
            break
        result = _again(replace(trial, timeout=left), first, setting)
        if result.passed:
            yield _about_others(trial, unfinished, setting, deadline)
            return
        if result.worst_gap is None:
            break
        tries.append((setting, result))
    if not tries:
        return
    yield _about_gaps(first, tries)
    setting, last = tries[-1]
    gap = _worst_gap(first)
    diverges = (
        _value_in(last, gap) > 2 * gap.value
    )  # A smaller step would only make it diverge more slowly.
    if not diverges:
        yield from _with_smaller_step(trial, last, setting, deadline)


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


def _about_others(
    trial: Trial, unfinished: list[CaseResult], setting: Setting, deadline: float
) -> str:
    """One case passes with this setting. That may be luck, so try the others."""
    passes = f"With {_as_options(setting)} it passes {unfinished[0].name}"
    for result in unfinished[1:]:
        left = deadline - time.perf_counter()
        again = _again(replace(trial, timeout=left), result, setting) if left > 0 else None
        if again is None or again.status == "timeout":
            break
        if again.failed:
            return f"{passes}, but it still fails {result.name}."
    return f"{passes}. Give that, and check it again."


def _about_gaps(first: CaseResult, tries: list[tuple[Setting, CaseResult]]) -> str:
    """Give the numbers, and no conclusion: even a wrong solver comes nearer at first."""
    gap = _worst_gap(first)
    gaps = (
        f"With {_as_options(setting)} it is {_value_in(result, gap):.2g}."
        for setting, result in tries
    )
    ending = "still fails" if tries[-1][1].failed else "then cannot be judged"
    start = f"The gap '{gap.name}' on {first.name} is {gap.value:.2g}."
    return " ".join([start, *gaps, f"The case {ending}."])


def _with_smaller_step(
    trial: Trial, before: CaseResult, setting: Setting, deadline: float
) -> Iterator[str]:
    """Yield a hint if a smaller step size helps: a constant step circles the optimum."""
    smaller = {
        name: float(f"{value / 10:g}")
        for name, value in _settings(trial).items()
        if _RATE.fullmatch(name) and type(value) in (int, float)
    }
    left = deadline - time.perf_counter()
    if not smaller or before.seconds > left:
        return
    after = _again(replace(trial, timeout=left), before, setting | smaller)
    if after.worst_gap is None:
        return
    gap = _worst_gap(before)
    if (new := _value_in(after, gap)) < NEARER * gap.value:
        yield f"With {_as_options(smaller)} as well, the gap '{gap.name}' is {new:.2g}."


def _worst_gap(result: CaseResult) -> Gap:
    assert result.worst_gap is not None
    return result.worst_gap


def _value_in(result: CaseResult, gap: Gap) -> float:
    """Return the value that this gap of an earlier run has in `result`."""
    assert result.report is not None
    return result.report.gaps.get(gap.name, gap).value
