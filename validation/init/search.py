"""The whole search: load the file, choose the entry, find its call, and try the result."""

import functools
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.formulations import ADAPTERS
from validation.init import obstacles
from validation.init.calls import CallSearch
from validation.init.choosing import SHAPE
from validation.init.entries import Entry, entries_of, is_for_many_classes, variants_of
from validation.init.forms import as_text
from validation.init.names import role_of
from validation.init.obstacles import WRAP, Obstacle, Option
from validation.init.probing import NotLoaded, Probe, Survey
from validation.init.samples import samples_of
from validation.init.settling import Found, Request, settle, with_last_try
from validation.init.starting import start
from validation.init.trials import Failure, Trials
from validation.portable.definitions import first_demo_line

_LIBRARY_SVMS = {"SVC", "NuSVC", "LinearSVC", "SGDClassifier", "svm_train"}


@np.errstate(all="ignore")  # a wrong solver may give NaN or infinity
def search(request: Request) -> Found:
    """Find the solver's call and answer.

    Raises `Obstacle` if the author must choose or change something.
    """
    path = Path(request.source)
    try:
        demo_line = first_demo_line(path) if path.is_file() else None
    except SyntaxError as error:
        raise BadInput(f"cannot load {path}: line {error.lineno}: {error.msg}") from None
    if demo_line:
        note = f"Line {demo_line} may start a demo. We load only definitions, and what they need."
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
    """The file's top-level code, which we skipped, defines something that the solver needs."""


def _search(request: Request, skipped: str) -> Found:
    try:
        probe = Probe(request.source, request.name, request.python, bool(skipped), request.returns)
        with closing(probe):
            call = _choose_entry(request, probe)
            with _naming_the_call(call):
                found, doubts, seconds = settle(request, call)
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
    with _naming_the_call(call):
        return with_last_try(replace(found, skipped=skipped), doubts, request, seconds)


@contextmanager
def _naming_the_call(call: CallSearch) -> Iterator[None]:
    """Show with each question which call it is about, so that the author sees a wrong guess."""
    try:
        yield
    except Obstacle as obstacle:
        ours = f"Our call   {call.entry.name}, with {as_text(call.trial.args)}"
        obstacle.preface = [ours, *call.notes]
        raise


def _choose_entry(request: Request, probe: Probe) -> CallSearch:
    samples_for = functools.cache(functools.partial(samples_of, request.kind))
    problem = samples_for("linear")[0].problem
    tried: list[CallSearch] = []
    for rank in entries_of(probe.survey, request.name, request.args, problem):
        entries = [one for entry in rank for one in variants_of(entry)]
        calls = [
            CallSearch(Trials(probe, entry), samples_for, request.kernel, request.unrelated)
            for entry in entries
        ]
        tried += calls
        working = [call for call in calls if start(call)]
        working = [call for call in working if _may_be_solver(call, bool(request.name))]
        if solvers := _solvers_among(working):
            if len(solvers) == 1:
                _require_same_task(solvers[0].entry, problem, request)
                solvers[0].notes += _about_others(solvers[0].entry, calls)
                solvers[0].notes += _about_library(solvers[0].entry, probe.survey)
                return solvers[0]
            raise Obstacle(
                f"You must choose. We found {len(solvers)} possible solvers in {request.source}.",
                [_option_for(call.entry) for call in solvers],
            )
        if any(call.has_hung for call in calls):
            return next(call for call in calls if call.has_hung)
        if any(call.trials.failures and not call.trial.fits for call in calls):
            break  # a likely solver failed: do not fall back on a helper function that runs
    raise _why_no_entry(request, probe, tried, problem)


def _about_others(chosen: Entry, calls: list[CallSearch]) -> list[str]:
    """Name the others that may be solvers too: they take data and C, or they call this one."""
    names = dict.fromkeys(
        other.first.owner
        for other in (call.entry for call in calls)
        if other.first.owner != chosen.first.owner and not chosen.calls(other)
        if other.named("C", "lambda") or other.calls(chosen)
    )
    return [f"Also in the file, and not checked: {', '.join(names)}."] if names else []


def _about_library(chosen: Entry, survey: Survey) -> list[str]:
    """A file may have a function that runs scikit-learn's SVM, for comparison."""
    own = {routine.owner for routine in survey.routines}
    return [
        f"The code of {chosen.name} mentions {name}. If that library does the training, name your "
        "own solver as in FILE:NAME."
        for name in sorted(chosen.names & _LIBRARY_SVMS - own)
    ]


def _option_for(entry: Entry) -> Option:
    words = [part for name, word in entry.words.items() for part in ("--arg", f"{name}={word}")]
    return Option(
        " with ".join([f"For {entry.name}", *entry.words.values()]), tuple(words), entry.name
    )


def _may_be_solver(call: CallSearch, is_named: bool) -> bool:
    """Return False for a helper. One that only returns a function may be building an objective."""
    trial = call.trial
    has_a_sign = is_named or call.entry.is_constructor or bool(call.penalty) or trial.is_near
    if not (call.entry.speaks_of_training or (trial.has_trained and has_a_sign)):
        return False
    if is_named or trial.reading.parts or trial.is_near or call.entry.takes_new_points:
        return True
    outputs = trial.outputs.values()
    return any(one.gives_labels or not one.name.startswith("returned") for one in outputs)


def _solvers_among(working: list[CallSearch]) -> list[CallSearch]:
    """Drop the helpers, and the classes that only join several two-class solvers."""
    working = [call for call in working if not is_for_many_classes(call.entry)] or working
    clear = [call for call in working if _is_clear(call)] or working
    kept = [c for c in clear if not any(_gives_way(c, other) for other in clear if other is not c)]
    return kept or clear


def _is_clear(call: CallSearch) -> bool:
    """Return True if more than an array's length shows that this is a solver."""
    trial = call.trial
    predicts = any(p.is_judged and p.name in trial.outputs for p in trial.predictors)
    return predicts or bool(call.entry.words or {*trial.reading.evidence.values()} - {SHAPE})


def _gives_way(call: CallSearch, other: CallSearch) -> bool:
    """If A calls B, then A is the solver, unless only B has a parameter for C."""

    def takes_C(one: CallSearch) -> bool:
        return bool(one.penalty and one.entry.role(one.penalty))

    is_built_by_other = other.entry.is_constructor and other.entry.first is call.entry.first
    if is_built_by_other and call.trial.has_same_answer(other.trial):
        return True  # the constructor trained it, and this method changed nothing
    if other.entry.calls(call.entry):
        return takes_C(other) or not takes_C(call)
    return call.entry.calls(other.entry) and takes_C(other) and not takes_C(call)


def _require_same_task(entry: Entry, problem: Problem, request: Request) -> None:
    """Ask for --svm if the solver's names suggest another kind of SVM, such as a regressor."""
    if "svm" in request.kind or not (entry.task or entry.named("nu")):
        return
    kinds = [
        name
        for name, kind in ADAPTERS.items()
        if entry.task in ("", kind.task) and ("nu" in kind.parameters) == bool(entry.named("nu"))
    ]
    raise Obstacle(
        f"You must choose. The names in {entry.name} suggest another SVM than {problem.svm}.",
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
            f"We found no function or class in {request.source} that looks like a solver and takes "
            "the data as an argument. If there is one, name it as in FILE:NAME.\n"
            f"If the solver reads globals or a file: {WRAP}"
        )
    concrete = [call for call in tried if not _is_abstract(call)] or tried
    call = next((call for call in concrete if call.trials.failures), concrete[0])
    obstacles.require_sound_options(call.plainest.failure, request.args)
    obstacles.require_old_names(list(call.trial.unread.values()))
    failures = call.trials.failures
    if call.plainest.is_whole and not obstacles.missing_name(failures):
        failures = []  # They came from forms of the data that it does not want.
    if not (request.name or any(one.entry.speaks_of_training for one in tried)):
        obstacles.require_old_names(failures)
        names = ", ".join(dict.fromkeys(one.entry.name for one in tried))
        return Obstacle(
            f"No solver was found in {request.source}. These gave no answer: {names}.\n"
            "Name the solver as in FILE:NAME, and say which parameter takes the data, as in "
            f'--arg "NAME={{X}}" or --arg "NAME={{K}}".\nIf it reads globals or a file: {WRAP}'
        )
    _require_same_task(call.entry, problem, request)
    obstacles.require_old_names(failures)
    obstacles.require_its_numpy(call.plainest.failure, probe.survey.numpy)
    name, _ = obstacles.missing_name(failures) or ("", None)
    if probe.skip_demo and name in probe.survey.assigned and not role_of(name):
        return _NeedsItsDemo(
            f"{call.entry.name} reads the global {name}, which top-level code sets. {WRAP}"
        )
    if call.unknown and not (name or call.trial.fits):
        return obstacles.needs_values(
            call.entry, dict.fromkeys(call.unknown, ""), problem, "an answer", call.plainest.failure
        )
    if arrays := call.entry.global_arrays:
        return obstacles.reads_globals(call.entry, arrays)
    ran_with = as_text(call.trial.args) if call.trial.fits else ""
    return obstacles.why_nothing_ran(call.entry, failures, probe.survey, ran_with)


def _is_abstract(call: CallSearch) -> bool:
    failure = call.plainest.failure
    return failure is not None and failure.message.startswith("NotImplementedError")
