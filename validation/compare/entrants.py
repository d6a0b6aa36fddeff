"""Run several solvers, or one at several settings, on the same cases, and time them fairly."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.cases import Case, suite
from validation.cases.case import FORMULATION
from validation.compare.comparison import Comparison, Entry
from validation.compare.conclusions import conclude
from validation.output import progress
from validation.running.results import CaseResult
from validation.running.runner import as_cases, open_solver, require_sane, run_cases, start_trial
from validation.running.trial import Trial
from validation.solvers.command import Command
from validation.solvers.solver import Solver

MAX_RUNS = 24  # Each run keeps a process open.
# Each case is timed again until it has this many timings, or they add up to this many seconds.
MOST_TIMINGS, TIMING_SECONDS = 5, 0.1

# These placeholders are removed from the name that is shown for a command.
_FILES = re.compile(r"\s+\{(problem|data|answer|libsvm_options)\}")
_OF_THE_PROBLEM = {*FORMULATION, "C", "kernel", "gamma", "degree", "coef0", "class_weight"}


@dataclass(frozen=True)
class Entrant:
    """A solver or a command to compare, with the user's options for it."""

    solver: Any = None
    command: str | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    returns: tuple[str, ...] = ()
    python: str | None = None
    sparse: bool = False


@dataclass(frozen=True)
class Opened:
    """A solver that is loaded and ready to run, at one of its settings."""

    name: str
    setting: Mapping[str, Any]
    solver: Solver


def compare_solvers(
    solvers: object = (),
    cases: Iterable[Case | Problem] | Case | Problem | None = None,
    *,
    commands: Sequence[str] = (),
    args: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    tol: float = 1e-2,
    strict: bool = False,
    seeds: int | Iterable[int] = 1,
    timeout: float | None = None,
) -> Comparison:
    """Run several solvers on the same cases, and set their accuracy and times side by side.

    Args:
        solvers: A list of functions, estimators or names such as "my.py:fit"; or just one.
        cases: By default, the whole suite of the solvers' problem.
        commands: Solvers in any language, each as a command for the shell.
        args: Further arguments for every solver.
        sweep: One setting and its values, such as {"tol": [1e-1, 1e-3, 1e-6]}. Each solver runs
            once for every value.
        tol: The verdict's tolerance. It, `strict`, `seeds` and `timeout` are as in `check_solver`.
    """
    swept = {name: list(values) for name, values in (sweep or {}).items()}
    listed = solvers if isinstance(solvers, list | tuple) else [solvers]
    entrants = [Entrant(solver, None, args or {}, swept) for solver in listed]
    entrants += [Entrant(None, line, args or {}, swept) for line in commands]
    chosen = None if cases is None else as_cases(cases)
    with open_all(entrants) as opened:
        return compare_cases(
            opened,
            chosen or suite(**implied_by_all(opened, {})),
            tol=tol,
            strict=strict,
            seeds=list(range(seeds) if isinstance(seeds, int) else seeds),
            timeout=timeout,
            excuse_slow=timeout is None,
        )


@contextmanager
def open_all(entrants: Sequence[Entrant]) -> Iterator[list[Opened]]:
    """Load all solvers first, so that one that cannot be loaded is refused before any long work."""
    settings = [_settings(entrant) for entrant in entrants]
    if not 0 < sum(map(len, settings)) <= MAX_RUNS:
        raise BadInput(f"a comparison takes 1 to {MAX_RUNS} runs: one for each solver and value")
    with ExitStack() as stack:
        groups = [
            [stack.enter_context(_open(entrant, setting)) for setting in own]
            for entrant, own in zip(entrants, settings, strict=True)
        ]
        for entrant, group in zip(entrants, groups, strict=True):
            for solver in group if entrant.sparse else ():
                solver.give_sparse_rows()
        names = _told_apart([_FILES.sub("", group[0].name) for group in groups], entrants)
        yield [
            Opened(name, setting, solver)
            for name, own, group in zip(names, settings, groups, strict=True)
            for setting, solver in zip(own, group, strict=True)
        ]


def _open(entrant: Entrant, setting: Mapping[str, Any]) -> Solver:
    args = {**entrant.args, **setting}
    return open_solver(entrant.solver, entrant.command, args, entrant.returns, entrant.python)


def _settings(entrant: Entrant) -> list[dict[str, Any]]:
    if not entrant.sweep:
        return [{}]
    (name, values), *others = entrant.sweep.items()
    if others:
        raise BadInput(f"sweep one argument of a solver, and not {name} and {others[0][0]}")
    if name in _OF_THE_PROBLEM:
        raise BadInput(f"{name} is part of the problem, and a sweep keeps the problem as it is")
    if name in entrant.args:
        raise BadInput(f"{name} is both swept and given as an argument")
    if len(values) < 2 or len(set(map(str, values))) < len(values):
        raise BadInput(f"a sweep needs two or more values of {name}, all different")
    return [{name: value} for value in values]


def _told_apart(names: list[str], entrants: Sequence[Entrant]) -> list[str]:
    """Make the names unique. Add the arguments to equal names, and then a number if needed."""
    repeated = {name for name, count in Counter(names).items() if count > 1}
    names = [
        " ".join([name, *(f"{k}={v}" for k, v in entrant.args.items() if name in repeated)])
        for name, entrant in zip(names, entrants, strict=True)
    ]
    return [f"{name} ({k})" if names.count(name) > 1 else name for k, name in enumerate(names, 1)]


def implied_by_all(
    opened: Sequence[Opened], said: Mapping[str, Any], on_data: bool = False
) -> dict[str, Any]:
    """Return the problem options that the solvers imply, such as an estimator's own kernel.

    `said` holds the options that the user gave. Refuse solvers that imply different problems.
    """
    implied = [one.solver.signature.implied(said, on_data) for one in opened]
    merged = {key: value for own in implied for key, value in own.items()}
    unsaid = FORMULATION | {"class_weight": None}
    for key in sorted(merged.keys() - said.keys(), key=lambda key: (key != "svm", key)):
        values = [own.get(key, unsaid.get(key, merged[key])) for own in implied]
        for one, value in zip(opened, values, strict=True):
            if value != values[0] and key == "gamma":
                raise BadInput(f"{opened[0].name} and {one.name} have different fixed RBF widths")
            if value != values[0]:
                raise BadInput(
                    f"the runs are of different problems: {key} is {values[0]} for "
                    f"{opened[0].name} and {value} for {one.name}. If all solve the same one, say "
                    f"which with --{key.replace('_', '-')} (from Python, give the cases)"
                )
    return merged


def compare_cases(
    opened: Sequence[Opened],
    cases: list[Case],
    *,
    tol: float,
    strict: bool,
    seeds: Sequence[int],
    timeout: float | None,
    excuse_slow: bool,
) -> Comparison:
    """Run and time every solver on the cases. Each case's optimum is proved only once."""
    terms: dict[str, Any] = {
        "tol": tol,
        "strict": strict,
        "timeout": timeout,
        "excuse_slow": excuse_slow,
    }
    require_sane(tol, tuple(seeds), timeout, 0)
    trials = [start_trial(one.solver, cases, **terms) for one in opened]
    for one in opened:
        one.solver.may_compile = True
    runs = [
        run_cases(
            one.solver,
            cases,
            **terms,
            seeds=seeds,
            shrink=0,
            baseline=None,
        )
        for one in opened
    ]
    timed: list[list[CaseResult]] = [[] for _ in runs]
    with progress("", len(cases)) as advance:
        # Time all solvers on one case before the next, so that a busy machine slows them equally.
        for place, case in enumerate(cases):
            advance(f"timing {case.name}")
            for trial, run, results in zip(trials, runs, timed, strict=True):
                results.append(_timed_again(trial, run.cases[place]))
    entries = [
        Entry(one.name, one.setting, replace(run, cases=results), isinstance(one.solver, Command))
        for one, run, results in zip(opened, runs, timed, strict=True)
    ]
    return Comparison(entries, conclude(Comparison(entries)))


def _timed_again(trial: Trial, result: CaseResult) -> CaseResult:
    """Return the result with the least time of several calls. The first may include compiling."""
    if result.report is None:
        return result
    times: list[float] = []
    while len(times) < MOST_TIMINGS and sum(times) < TIMING_SECONDS:
        outcome = trial.call(result.case, result.seed)
        if outcome.status == "error" and not result.failed:
            message = f"When it was called again on the same problem: {outcome.message}"
            return trial.judge(result.case, result.seed, replace(outcome, message=message))
        if outcome.status != "answered":
            break
        times.append(outcome.seconds)
    return replace(result, seconds=min([result.seconds, *times]))
