"""Run a solver on many cases."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers import Returned, read_returns
from validation.answers.reading import Reading
from validation.cases import Case, suite
from validation.diagnosis.finding import Agreement
from validation.output import progress
from validation.running import shrinking
from validation.running.attempts import attempt_all
from validation.running.baseline import Baseline, against, fails_the_run, read_baseline
from validation.running.declining import with_declines_checked
from validation.running.fails_only import with_settings_blamed
from validation.running.results import CaseResult, Run
from validation.running.retrying import ask_about_names, other_labels, other_meanings
from validation.running.settings import Sweep, setting_text
from validation.running.several_classes import takes_several_classes
from validation.running.together import diagnose_together
from validation.running.trial import Trial, judge
from validation.running.uses import with_uses_checked
from validation.solvers.command import Command
from validation.solvers.contract import Contract
from validation.solvers.in_process import InProcess
from validation.solvers.in_worker import InWorker
from validation.solvers.solver import Solver
from validation.watching import longer, rerun

SHRINK_SECONDS = 10.0
WATCH_SECONDS = 10.0
MAX_SEEDS = 100_000


def check_solver(
    solver: Any = None,
    cases: Iterable[Case | Problem] | Case | Problem | None = None,
    *,
    command: str | None = None,
    predict: str | None = None,
    python: str | Path | None = None,
    sparse: bool = False,
    skip_demo: bool = False,
    args: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    returns: str | Iterable[str] | None = None,
    tol: float = 1e-2,
    strict: bool = False,
    seeds: int | Iterable[int] = 1,
    timeout: float | None = None,
    shrink: float = SHRINK_SECONDS,
    watch: float = WATCH_SECONDS,
    baseline: str | Path | None = None,
    fail_on_growth: bool = False,
    fail_fast: bool = False,
) -> Run:
    """Run a solver on `cases`, and judge its answers.

    A Python solver also gets the use checks, such as a second fit, unless `cases` are all Problems.

    Args:
        solver: A function or an estimator runs in this process, so that a debugger works. A name
            such as "my.py:fit" runs in another process.
        cases: The default is the full suite, for the problem that the estimator solves.
        command: A program to run, in place of `solver`.
        predict: A second command. It reads {answer} and {points}, and writes {predictions}.
        python: The interpreter for a solver that is given by name. It needs only NumPy.
        sparse: Give X as a SciPy CSR matrix.
        skip_demo: Load a named solver's definitions, without running the rest of its file.
        args: More keyword arguments. They may hold placeholders, as in "{lambda}/2".
        sweep: Several values for such arguments, as in {"shrinking": [0, 1]}. Each case is run
            with every combination.
        returns: The parts of the answer, as in "alpha, _, b", if names and shapes do not show them.
        tol, strict: See `validation.check`.
        seeds: The number of seeds to run each case with, or the seeds themselves.
        timeout: Seconds for each case. With None, only the suite's slow cases are stopped, and
            they then cannot be judged.
        shrink: Seconds for reducing a failure to a small example.
        watch: Seconds for finding the faulty line.
        baseline: The path of an earlier JSON report. Only what got worse then fails the run.
        fail_on_growth: Also fail a passing case if a gap is 100 times that of the baseline.
        fail_fast: Stop at the first case that fails the run.
    """
    if (solver is None) == (command is None):
        raise BadInput("give either a solver or a command")
    chosen, is_own_data = None, False
    if cases is not None:
        given = [cases] if isinstance(cases, Case | Problem) else list(cases)
        chosen, is_own_data = as_cases(given), all(isinstance(one, Problem) for one in given)
    earlier = read_baseline(baseline, fail_on_growth)
    parts = read_returns(returns)
    swept = Sweep.of(sweep, args or {})
    first_args = {**(args or {}), **swept.settings[0]}
    with open_solver(solver, command, first_args, parts, python, skip_demo, predict) as opened:
        if sparse:
            opened.give_sparse_rows()
        return run_cases(
            opened,
            chosen or suite(**opened.signature.implied({})),
            tol=tol,
            strict=strict,
            seeds=seeds,
            timeout=timeout,
            excuse_slow=timeout is None,
            shrink=shrink,
            watch=watch,
            baseline=earlier,
            check_uses=not is_own_data,
            sweep=swept,
            fail_fast=fail_fast,
        )


def open_solver(
    solver: Any,
    command: str | None,
    args: Mapping[str, Any],
    returns: tuple[str, ...],
    python: str | Path | None = None,
    skip_demo: bool = False,
    predict: str | None = None,
) -> Solver:
    if predict is not None and command is None:
        raise BadInput("predict= is for a command: a Python solver's own predict is judged anyway")
    if isinstance(solver, str):
        return InWorker(solver, args, returns, python=python, skip_demo=skip_demo)
    if python is not None or skip_demo:
        raise BadInput('python= and skip_demo= are for a solver given by name, as in "my.py:fit"')
    if command is None:
        return InProcess(solver, args, returns)
    return Command(command, args, returns, predict)


def run_cases(
    solver: Solver,
    cases: list[Case],
    *,
    tol: float,
    strict: bool,
    seeds: int | Iterable[int],
    timeout: float | None,
    excuse_slow: bool,
    shrink: float,
    baseline: Baseline | None,
    watch: float = 0,
    sweep: Sweep | None = None,
    fail_fast: bool = False,
    check_uses: bool = False,
) -> Run:
    """Do a whole run. With a `sweep`, the solver's `args` must already hold its first setting."""
    seeds = tuple(islice(range(seeds) if isinstance(seeds, int) else seeds, MAX_SEEDS + 1))
    require_sane(tol, seeds, timeout, shrink)
    if not watch >= 0:
        raise BadInput(f"watch must be 0 or more seconds, not {watch}")
    sweep = sweep or Sweep()
    trial = start_trial(solver, cases, tol, strict, timeout, excuse_slow)
    sweep.require_same_cases(solver.signature, cases, trial.precomputed)
    groups = [sweep.variants(case) for case in cases]
    planned = [case for group in groups for case in group]
    stops_at = partial(fails_the_run, baseline=baseline, tol=tol) if fail_fast else None
    # A progress bar would draw over a debugger's prompt.
    silent = nullcontext(lambda *_, **__: None)
    with silent if isinstance(solver, InProcess) else progress("", 2 * len(planned)) as advance:
        results, reading = attempt_all(trial, groups, seeds, stops_at, advance)
        trial, not_reached = replace(trial, reading=reading), tuple(planned[len(results) :])
        results = ask_about_names(trial, with_declines_checked(results))
        results, agreements = _diagnose_each_setting(results)
        shown = sweep.shown_in(solver.signature)
        run = Run(
            solver.name,
            with_settings_blamed(results),
            tol,
            strict,
            seeds,
            signature=solver.signature,
            contract=Contract(shown.called_as, shown.call_text, reading.described),
            sweep=sweep,
            not_reached=not_reached,
        )
        run = against(run, baseline)
        if run.failures:
            setting = _leading_failure(run).case.setting
            with solver.set_to(setting):
                agreed = replace(trial, agreement=agreements[setting_text(setting)])
                run = _look_into_failures(agreed, run, watch, shrink, advance)
        if check_uses and solver.is_python and not (fail_fast and run.failures):
            advance("using it as people do", steps=0)
            # Do not stop at a failed check if there is a baseline, which may know that failure.
            results = with_uses_checked(trial, run.cases, fail_fast and baseline is None)
            run = against(replace(run, cases=results), baseline)
        return run


def _diagnose_each_setting(
    results: list[CaseResult],
) -> tuple[list[CaseResult], dict[str, Agreement | None]]:
    """Diagnose each setting of a sweep alone: a bug may show at one setting, and not at another."""
    places: dict[str, list[int]] = {}
    for place, result in enumerate(results):
        places.setdefault(setting_text(result.case.setting), []).append(place)
    results, agreements = list(results), {}
    for setting, own in places.items():
        diagnosed, agreements[setting] = diagnose_together([results[place] for place in own])
        for place, result in zip(own, diagnosed, strict=True):
            results[place] = result
    return results, agreements


def _leading_failure(run: Run) -> CaseResult:
    """Return the failure that the report shows first."""
    names = [finding.cases[0] for finding in run.findings[:1]]
    return next((result for result in run.failures if result.name in names), run.failures[0])


def _look_into_failures(
    trial: Trial, run: Run, watch: float, shrink: float, advance: Callable[..., None]
) -> Run:
    """Try other calls, find the line, and shrink. `watch` and `shrink` are in seconds."""
    if watch:
        # Other calls and other cases may have causes that this run has ruled out.
        unbound = replace(trial, agreement=None)
        if misread := other_labels(unbound, run, watch):
            return replace(run, misread=misread)
        run = replace(run, tried_hints=tuple(other_meanings(unbound, run, watch)))
        run = replace(run, with_more_steps=tuple(longer.with_more_epochs(unbound, run, watch)))
        advance("watching it run", steps=0)
        setting = _leading_failure(run).case.setting
        failures = [result for result in run.failures if result.case.setting == setting]
        watched, watched_cases = rerun.watch(unbound, failures, watch)
        run = replace(run, watched=watched, watched_cases=watched_cases)
    if shrink:
        advance("shrinking a failure", steps=0)
        run = replace(run, shrunk=shrinking.shrink(trial, run, shrink))
    return run


def start_trial(
    solver: Solver,
    cases: list[Case],
    tol: float,
    strict: bool,
    timeout: float | None,
    excuse_slow: bool,
) -> Trial:
    """Prepare the solver for these cases. Raises BadInput if it solves another kind of problem."""
    solver.signature = solver.signature.for_run([case.problem for case in cases])
    precomputed = solver.knows_precomputed or all(
        case.problem.kernel == "precomputed" for case in cases
    )
    timeout = None if timeout == math.inf else timeout
    trial = Trial(solver, tol, strict, timeout, precomputed, excuse_slow)
    return replace(trial, takes_several_classes=takes_several_classes(trial, cases))


def judge_saved(
    path: Path,
    returned: Returned,
    case: Case,
    tol: float,
    strict: bool,
    baseline: Baseline | None,
) -> Run:
    """Judge one answer that was read from a file."""
    try:
        answer = Reading().read(case.problem, returned)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    results, contract = [judge(case, answer, tol, strict)], Contract(read=answer.read)
    return against(Run(str(path), results, tol, strict, contract=contract), baseline)


def as_cases(given: Iterable[Case | Problem] | Case | Problem) -> list[Case]:
    cases = []
    for number, item in enumerate([given] if isinstance(given, Case | Problem) else given, 1):
        if not isinstance(item, Case | Problem):
            raise BadInput(f"cases must be Cases or Problems, not {type(item).__name__}")
        cases.append(item if isinstance(item, Case) else Case(f"problem-{number}", "", item))
    if not cases:
        raise BadInput("there are no cases to check")
    return cases


def require_sane(tol: float, seeds: tuple[int, ...], timeout: float | None, shrink: float) -> None:
    if not 0 < tol < math.inf:
        raise BadInput(f"tol must be a positive number, not {tol}")
    if not 0 < len(seeds) <= MAX_SEEDS or not all(0 <= seed < 2**32 for seed in seeds):
        raise BadInput(f"there must be 1 to {MAX_SEEDS:,} seeds, each from 0 to 2³² − 1")
    if timeout is not None and not timeout > 0:
        raise BadInput(f"timeout must be a positive number of seconds, not {timeout}")
    if not shrink >= 0:
        raise BadInput(f"shrink must be 0 or more seconds, not {shrink}")
