"""The whole search: load the file, choose the entry, find its call, and try the result."""

import ast
import functools
import math
import re
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.formulations import ADAPTERS
from validation.cases import Case
from validation.init import forms, obstacles
from validation.init.calls import CallSearch
from validation.init.choosing import SHAPE
from validation.init.entries import Entry, entries_of, variants_of
from validation.init.forms import Args
from validation.init.kernels import KERNELS, find_kernels
from validation.init.names import role_of
from validation.init.obstacles import WRAP, Obstacle, Option
from validation.init.probing import TRY_SECONDS, NotLoaded, Probe
from validation.init.returns import Doubt, Line, returns_of
from validation.init.samples import MAX_ROWS, samples_of
from validation.init.trials import Failure, Trial, Trials
from validation.portable.definitions import first_demo_line
from validation.running.results import Run
from validation.running.runner import check_solver

LAST_TRY_SECONDS = 20.0
# `check` gives these names a meaning, so a value that is no part of the problem must say so.
_PARTS_OF_A_PROBLEM = ("C", "lambda", "gamma", "sigma", "degree", "coef0", "nu")


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    source: str  # a file or a module
    name: str  # a solver in it, or ""
    python: str | None
    args: Args  # their own, as expressions
    kind: Mapping[str, Any]  # the keywords of the problem that they stated
    kernel: str | None
    is_multiclass: bool
    cases: Callable[[bool], list[Case]]  # that `check` will run; given whether it takes no C


@dataclass(frozen=True)
class Found:
    solver: str
    skipped: str  # why the file is loaded without its demo; "" if it is imported
    args: list[Line]
    returns: list[Line]
    notes: list[str]
    is_hard: bool = False  # whether it takes no C
    questions: list[str] = field(default_factory=list)
    run: Run | None = None  # of `check`, on the smallest cases


def search(request: Request) -> Found:
    """Raises `Obstacle` where the author has to choose or to change something."""
    path = Path(request.source)
    try:
        demo_line = first_demo_line(path) if path.is_file() else None
    except SyntaxError as error:
        raise BadInput(f"cannot load {path}: line {error.lineno}: {error.msg}") from None
    if demo_line:
        note = f"Only the file's definitions are loaded, and not the code on line {demo_line}."
        try:
            return _search(request, note)
        except _NeedsItsDemo as need:
            try:
                return _search(request, "")
            except BadInput as error:
                raise Obstacle(f"{need}\nWe {error}") from None
    try:
        return _search(request, "")
    except _LacksModule as error:
        if not path.is_file():
            raise
        with suppress(_NeedsItsDemo):
            return _search(request, f"An import fails, and is passed over: {error.__cause__}")
        raise


class _LacksModule(BadInput):
    """The file imports something that is not installed. Only its demo may need that."""


class _NeedsItsDemo(Exception):
    """What looked like a demo defines something that the solver needs."""


def _search(request: Request, skipped: str) -> Found:
    try:
        with closing(Probe(request.source, request.name, request.python, bool(skipped))) as probe:
            call = _choose_entry(request, probe)
            found, doubts, seconds = _settle(request, call)
    except NotLoaded as error:
        failure = Failure(*error.args)
        if skipped and failure.message.startswith(("NameError", "AttributeError")):
            raise _NeedsItsDemo(f"Without its top-level code, it raised {failure}") from None
        obstacles.require_old_names([failure])
        message = f"cannot load {request.source}: {failure}"
        if failure.message.startswith(("ModuleNotFoundError", "ImportError")):
            advice = "if it has an environment of its own, name that with --python"
            raise _LacksModule(f"{message}; {advice}") from ImportError(failure.message)
        raise BadInput(message) from None
    return _with_last_try(replace(found, skipped=skipped), doubts, request, seconds)


def _choose_entry(request: Request, probe: Probe) -> CallSearch:
    samples_for = functools.cache(functools.partial(samples_of, request.kind))
    problem = samples_for("linear")[0].problem
    kernels = sorted(KERNELS, key=lambda kernel: kernel != request.kernel)
    tried: list[CallSearch] = []
    for rank in entries_of(probe.survey, request.name, problem):
        entries = [one for entry in rank for one in variants_of(entry, probe.survey, request.args)]
        calls = [CallSearch(Trials(probe, entry, request.args), samples_for) for entry in entries]
        tried += calls
        working = [call for call in calls if call.start(kernels)]
        working = [c for c in working if c.entry.speaks_of_training or c.trial.has_trained]
        if solvers := _solvers_among(working):
            if len(solvers) == 1:
                _require_same_task(solvers[0].entry, problem, request)
                return solvers[0]
            raise Obstacle(
                f"You must choose. {request.source} has {len(solvers)} solvers.",
                [_option_for(call.entry) for call in solvers],
            )
        if any(call.has_hung for call in calls):
            return next(call for call in calls if call.has_hung)
        if any(call.trials.failures and not call.trial.fits for call in calls):
            break  # a helper that happens to run must not stand in for a solver that does not
    raise _why_no_entry(request, probe, tried, problem)


def _option_for(entry: Entry) -> Option:
    words = [part for name, word in entry.words.items() for part in ("--arg", f"{name}={word}")]
    return Option(
        " with ".join([f"For {entry.name}", *entry.words.values()]), tuple(words), entry.name
    )


def _solvers_among(working: list[CallSearch]) -> list[CallSearch]:
    """Of two, where one calls the other, the outer is the solver, unless it hides C."""

    def is_clear(call: CallSearch) -> bool:
        return bool(call.entry.words or {*call.trial.reading.evidence.values()} - {SHAPE})

    def gives_way(call: CallSearch, other: CallSearch) -> bool:
        if other.entry.calls(call.entry):
            return bool(other.penalty or not call.penalty)
        return call.entry.calls(other.entry) and bool(other.penalty and not call.penalty)

    clear = [call for call in working if is_clear(call)] or working
    kept = [c for c in clear if not any(gives_way(c, other) for other in clear if other is not c)]
    return kept or clear


def _require_same_task(entry: Entry, problem: Problem, request: Request) -> None:
    """A regressor must not be judged as a classifier."""
    if "svm" in request.kind or not (entry.task or entry.named("nu")):
        return
    kinds = [
        name
        for name, kind in ADAPTERS.items()
        if entry.task in ("", kind.task) and ("nu" in kind.parameters) == bool(entry.named("nu"))
    ]
    raise Obstacle(
        f"You must choose. By its names, {entry.name} is not for {problem.svm}.",
        [Option(f"For {name}", ("--svm", name)) for name in [*kinds, problem.svm]],
    )


def _why_no_entry(
    request: Request, probe: Probe, tried: list[CallSearch], problem: Problem
) -> Exception:
    if not tried and probe.survey.failed_imports:
        return Obstacle(
            f"No solver that takes the data as an argument was found in {request.source}, and an "
            f"import failed: {next(iter(probe.survey.failed_imports.values()))}\n"
            "If the solver needs that, install it, or give an interpreter that has it with "
            f"--python.\nIf the solver reads globals or a file: {WRAP}"
        )
    if not tried:
        return Obstacle(
            f"No function or class in {request.source} looks like a solver that takes the data as "
            "an argument. If one is, name it as in FILE:NAME.\n"
            f"If the solver reads globals or a file: {WRAP}"
        )
    call = next((call for call in tried if call.trials.failures), tried[0])
    failures = [] if call.trial.fits else call.trials.failures
    _require_same_task(call.entry, problem, request)
    obstacles.require_old_names(failures)
    obstacles.require_its_numpy(call.plainest.failure, probe.survey.numpy)
    name, _ = obstacles.missing_name(failures) or ("", None)
    if probe.skip_demo and name in probe.survey.assigned and not role_of(name):
        return _NeedsItsDemo(
            f"{call.entry.name} reads the global {name}, which top-level code sets. {WRAP}"
        )
    if call.unknown and not name:
        return Obstacle(
            f"{call.entry.name} needs {', '.join(call.unknown)}, and no value that was tried gave "
            "an answer. Give each with --arg NAME=VALUE."
        )
    if arrays := _global_arrays(call.entry):
        return obstacles.reads_globals(call.entry, arrays)
    return obstacles.why_nothing_ran(call.entry, failures, probe.survey)


def _global_arrays(entry: Entry) -> list[str]:
    return sorted({name for step in entry.steps for name in step.global_arrays})


def _settle(request: Request, call: CallSearch) -> tuple[Found, list[Doubt], float]:
    """Also gives the doubts about the reading, and the longest time that a sample took."""
    solver = f"{Path(request.source).as_posix()}:{call.entry.name}"
    if not call.trial.is_read:
        note = f"It did not end within {TRY_SECONDS:g} s on a few rows, so its answer was not seen."
        return Found(solver, "", _arg_lines(call, call.trial), [], [note]), [], math.inf
    call.finish(set(request.kind))
    if not call.trial.is_near and (arrays := _global_arrays(call.entry)):
        raise obstacles.reads_globals(call.entry, arrays)
    call.require_known_kernel()

    kernels = find_kernels(call, [k for k in KERNELS if request.kernel in (None, k)])
    chooser = next(iter(call.entry.named("kernel")), "")
    trial = call.trials.run(call.trial.args | kernels.args(chooser), kernels.samples)
    if _reads_less(trial, call.trial):
        others = " and ".join(kernels.ways.keys() - {call.kernel})
        kernels.notes.append(f"Its {others} kernel is not checked: its answer is kept elsewhere.")
        kernels.ways, kernels.fixed = {call.kernel: call.kernel_args}, {}
        trial = call.trials.run(call.trial.args | kernels.args(chooser), call.samples)
    judged = [trial.unread.get(p.name) for p in trial.predictors if p.is_judged]
    for failure in (trial.failure, *judged):
        obstacles.require_its_numpy(failure, call.survey.numpy)
    returns, doubts = returns_of(trial, call.problem.is_regressor)
    notes = call.notes + kernels.notes
    if request.is_multiclass:
        returns, doubts = [], []
        notes.append("With several classes, its answer is read by the documented names.")
    if call.fixed_C == math.inf:
        notes.append("No parameter was found that takes C, so it gets only hard margins.")
    if call.trials.probe.is_out_of_time:
        notes.append("The time for the search ran out, so some forms were not tried.")
    found = Found(solver, "", _arg_lines(call, trial), returns, notes, call.fixed_C == math.inf)
    return found, doubts, trial.seconds


def _reads_less(all_kernels: Trial, one_kernel: Trial) -> bool:
    if one_kernel.reading.parts and not all_kernels.reading.parts:
        return not all_kernels.outputs
    return not all_kernels.is_read


def _arg_lines(call: CallSearch, trial: Trial) -> list[Line]:
    """In the order of its parameters, and then what is fixed in its code."""
    entry, lines = call.entry, []
    for name in dict.fromkeys([*entry.parameters, *trial.args]):
        role, parameter = entry.roles.get(name, ""), entry.parameters.get(name)
        if name in trial.args:
            value = trial.args[name]
            is_own_word = name in call.trials.given and name not in entry.words
            comment = "as you gave it" if is_own_word else _comment(call, name, value)
            is_unrelated = role in _PARTS_OF_A_PROBLEM or name == "epsilon"
            lines.append(Line(name, _as_arg(value, is_unrelated and not is_own_word), comment))
        elif parameter and role_of(name) in _PARTS_OF_A_PROBLEM and parameter.default is not ...:
            lines.append(Line(name, _as_arg(repr(parameter.default), True), "its own default"))
    if call.fixed_C is not None and math.isfinite(call.fixed_C):
        lines.append(Line("C", repr(call.fixed_C), "fixed in its code: only such cases are run"))
    if call.kernel != "linear" and not entry.named("kernel", "K"):
        lines.append(Line("kernel", repr(call.kernel), "it has no other"))
    return lines


def _comment(call: CallSearch, name: str, value: str) -> str:
    role = call.entry.roles.get(name)
    if name == call.penalty and call.problem.is_plain:
        unconfirmed = "going by its name" if role == "C" else "a guess"
        return f"{'sure' if call.trial.is_near else unconfirmed}: {forms.meaning_of(value)}"
    if value in forms.WIDTHS:
        return forms.WIDTHS[value] if value != "{gamma}" or role != "gamma" else ""
    if (role in ("count", "tolerance", "rate") and "{" not in value) or name in call.unknown:
        return "our choice"
    if role is None and not name.startswith("."):
        return "fixed in its code: only such cases are run"
    return ""


def _as_arg(expression: str, is_unrelated: bool) -> str:
    """As `--arg` takes it: an expression with no placeholder stands in {=...}."""
    if re.search(r"\{\w+\}", expression):
        return expression
    with suppress(ValueError, SyntaxError):
        ast.literal_eval(expression)
        if not is_unrelated:
            return expression
    return f"{{={expression}}}"


def arg_value(text: str) -> Any:
    """A literal's value, or else the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _with_last_try(found: Found, doubts: list[Doubt], request: Request, seconds: float) -> Found:
    """Have `check` itself run what will be written. A doubt matters only if that does not fail."""
    if math.isinf(seconds):
        return found
    try:
        run = check_solver(
            found.solver,
            _small_problems(request.cases(found.is_hard), seconds),
            python=request.python,
            skip_demo=bool(found.skipped),
            args={line.key: arg_value(line.value) for line in found.args},
            returns=[f"{line.key}={line.value}" for line in found.returns],
            timeout=TRY_SECONDS,
            shrink=0,
            watch=0,
        )
    except BadInput as error:
        raise Obstacle(f"qp-svm check refuses the call that was found: {error}") from None
    if all(result.status == "skipped" for result in run.cases):
        reasons = "; ".join(dict.fromkeys(result.message for result in run.cases))
        raise Obstacle(f"None of the cases can be given to {found.solver}: {reasons}. {WRAP}")
    obstacles.require_old_names([Failure(result.message, result.where) for result in run.failures])
    if run.failures:
        return replace(found, run=run)
    replaced = {doubt.replaces for doubt in doubts}
    returns = [line for line in found.returns if line.key not in replaced]
    asked = {doubt.line.key: replace(doubt.line, comment=doubt.question) for doubt in doubts}
    returns = [line for line in returns if line.key not in asked] + list(asked.values())
    return replace(found, returns=returns, questions=[d.question for d in doubts], run=run)


def _small_problems(cases: list[Case], seconds: float) -> list[Problem]:
    """As many as time allows. The cases come smallest first."""
    small = [case for case in cases if case.problem.n_rows <= MAX_ROWS]
    most = max(6, int(LAST_TRY_SECONDS / max(seconds, 0.5)))
    return [case.problem for case in small[:most] or cases[:1]]
