"""Turn a working call into the lines of qp-svm.toml, and try those lines with `check`."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.cases import Case
from validation.init import POSTPONED, UNANSWERED, assumptions, conventions, forms, obstacles
from validation.init.calls import CallSearch
from validation.init.entries import KERNEL_SETTINGS
from validation.init.forms import Args
from validation.init.improving import improve
from validation.init.kernels import find_kernels
from validation.init.lines import Doubt, Line
from validation.init.names import role_of
from validation.init.obstacles import WRAP, Obstacle, Option
from validation.init.probing import TRY_SECONDS, Parameter
from validation.init.returns import returns_of
from validation.init.samples import MAX_ROWS
from validation.init.trials import Failure, Trial
from validation.init.tuning import guessed_values
from validation.running.results import Run
from validation.running.runner import check_solver

LAST_TRY_SECONDS = 20.0
SLOWER_CASES = 20  # a case of `check` may take this many times as long as our samples
# `check` fills parameters with these names from the case. {=VALUE} tells it not to.
_PARTS_OF_A_PROBLEM = ("C", "lambda", "gamma", "sigma", "degree", "coef0", "nu")
_MEASURED_WIDTH = f"from numbers that it computed; its kernel should be {forms.WIDTHS['{sigma}']}"


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    source: str  # a file or a module
    name: str  # a solver in it, or ""
    python: str | None
    args: Args  # the user's --arg values, as expressions
    unrelated: set[str]  # those of them that were written as {=VALUE}, None or inf
    returns: tuple[str, ...]  # the user's --returns
    kind: Mapping[str, Any]  # the keywords of the problem that they stated
    kernel: str | None
    margin: str | None
    is_multiclass: bool
    cases: Callable[[float | None, float | None], list[Case]]  # `check`'s, for a fixed C and σ


@dataclass(frozen=True)
class Found:
    solver: str
    skipped: str  # why the file is loaded without its demo; "" if it is imported
    args: list[Line]
    returns: list[Line]
    notes: list[str]
    fixed_C: float | None = None  # its C, if it takes none. It is infinite for a hard margin.
    fixed_sigma: float | None = None  # the width of its RBF kernel, if it takes none
    timeout: int | None = None  # the seconds for a case, if it needs more than usual
    if_it_fails: Obstacle | None = None  # a question about a guess that a failure may be due to
    questions: list[str] = field(default_factory=list)
    run: Run | None = None  # the result of `check` on the smallest cases


def settle(request: Request, call: CallSearch) -> tuple[Found, list[Doubt], float]:
    """Return what was found, the questions about it, and the longest time that a sample took."""
    solver = f"{Path(request.source).as_posix()}:{call.entry.name}"
    assumptions.require_usable_args(call)
    if not call.trial.is_read:
        _require_no_guess(request, call)
        if call.problem.uses("C") and not call.penalty:  # the hard margin would be only a guess
            raise Obstacle(f"{call.entry.name} did not end in time, and we found no C. {WRAP}")
        note = f"It did not end within {TRY_SECONDS:g} s on a few rows, so its answer was not seen."
        return Found(solver, "", _arg_lines(request, call, call.trial), [], [note]), [], math.inf
    improve(call)
    assumptions.require_C_that_matters(call)
    conventions.ask_about_conventions(call, set(request.kind))
    if not call.trial.is_near and (arrays := call.entry.global_arrays):
        raise obstacles.reads_globals(call.entry, arrays)
    _require_no_guess(request, call)
    assumptions.require_known_kernel(call)
    assumptions.require_known_margin(call, request.margin)
    assumptions.require_known_b(call, set(request.kind))
    assumptions.require_known_penalty(call)

    kernels = find_kernels(call)
    chooser = next(iter(call.entry.named("kernel")), "")
    trial = call.trials.run(call.trial.args | kernels.args(chooser), kernels.samples)
    if _reads_less(trial, call.trial):
        for other in sorted(kernels.ways.keys() - {call.kernel}):
            kernels.leave_out(
                other, f"we could not read its answer as we read the {call.kernel} one"
            )
        kernels.ways, kernels.fixed = {call.kernel: call.kernel_args}, {}
        trial = call.trials.run(call.trial.args | kernels.args(chooser), call.samples)
    judged = [trial.unread.get(p.name) for p in trial.predictors if p.is_judged]
    for failure in (trial.failure, *judged):
        obstacles.require_its_numpy(failure, call.survey.numpy)
    returns, doubts = returns_of(trial, call.problem.is_regressor)
    notes = call.notes + kernels.notes
    notes += _about_confirmation(call, trial)
    uncalled = [p.name for p in trial.predictors if p.may_be_foreign and not p.expressions]
    if uncalled and not request.returns:
        notes.append(f"Not checked, since we cannot fill its parameters: {', '.join(uncalled)}.")
    if not trial.shows_f:
        notes.append(
            "We read only the labels that it predicts. Those can show a fault, but cannot pass. If "
            "it keeps α or w, say where with --returns."
        )
    if request.returns:
        returns, doubts = [], []
        notes.append("Its answer is read as your --returns says.")
    elif request.is_multiclass:
        returns, doubts = [], []
        notes.append("With several classes, its answer is read by the documented names.")
    if call.fixed_C == math.inf:
        notes.append("Our call does not pass each case's C, so it gets only hard margins.")
    if call.trials.probe.is_out_of_time:
        notes.append("The time for the search ran out, so some forms were not tried.")
    timeout = math.ceil(SLOWER_CASES * trial.seconds)
    found = Found(
        solver,
        "",
        _arg_lines(request, call, trial),
        returns,
        notes,
        fixed_C=call.fixed_C if call.problem.uses("C") else None,
        fixed_sigma=call.fixed_sigma,
        timeout=timeout if timeout > TRY_SECONDS else None,
        if_it_fails=_ask_for(guessed_values(call), call, "the optimum of every small case"),
    )
    return found, doubts, trial.seconds


def _about_confirmation(call: CallSearch, trial: Trial) -> list[str]:
    """Only the optimum of both samples shows that we call it rightly, and for the right problem."""
    if call.trial.failure:
        fact = f"One of our two samples ended in {call.trial.failure}"
    elif not (trial.is_near or call.trial.is_near or call.needs_more_steps):
        fact = "What we read is not the optimum of our samples"
    else:
        return []
    problem = call.problem
    kind = [
        f"{name} {getattr(problem, name)}" for name in ("loss", "intercept") if problem.uses(name)
    ]
    return [
        f"{fact}. So nothing confirms this call, or the problem that we assume "
        f"({', '.join([problem.svm, *kind])}). See that both are right before you trust a failure."
    ]


def _require_no_guess(request: Request, call: CallSearch) -> None:
    """If the solver misses the optimum, ask about our guesses: they could be the cause."""
    if call.trial.is_near:
        return
    has_moved_alpha = any(call.trial.largest_alphas) and call.trial.reading.is_named
    trains_when_built = call.entry.is_constructor and has_moved_alpha
    if not (request.name or call.entry.speaks_of_training or trains_when_built):
        raise Obstacle(
            f"You must choose. As we call and read it, {call.entry.name} misses the optimum. We "
            "cannot tell whether it is the solver. To check something else, give FILE:NAME.",
            [Option("If it is the solver", name=call.entry.name)],
        )
    if question := _ask_for(assumptions.guessed_parameters(call), call, "the optimum"):
        raise question


def _ask_for(names: list[str], call: CallSearch, wanted: str) -> Obstacle | None:
    if not names:
        return None
    best = {name: call.trial.args.get(name, "") for name in names}
    return obstacles.needs_values(call.entry, best, call.problem, wanted, call.trial.failure)


def _reads_less(all_kernels: Trial, one_kernel: Trial) -> bool:
    """Whether the other kernels leave too little to judge. Labels alone can never pass."""
    has_lost_f = bool(one_kernel.reading.parts) and not all_kernels.shows_f
    return has_lost_f or not all_kernels.is_read


def _arg_lines(request: Request, call: CallSearch, trial: Trial) -> list[Line]:
    """Return the [arg] lines: its parameters in order, then the values fixed in its code."""
    entry, lines = call.entry, []
    for name in dict.fromkeys([*entry.parameters, *trial.args]):
        role, parameter = entry.roles.get(name, ""), entry.parameters.get(name)
        if name in trial.args:
            value = trial.args[name].replace("{points}", "{X}")  # `check` has it predict the rows
            is_own_word = name in call.trials.given and name not in entry.words
            comment = "as you gave it" if is_own_word else _comment(call, name, value)
            is_unrelated = role in _PARTS_OF_A_PROBLEM or name in ("epsilon", "K")
            if is_own_word:
                is_unrelated = _is_no_part_of_problem(request, call, name)
            lines.append(Line(name, _as_arg(value, is_unrelated), comment))
        elif parameter and _would_be_filled(parameter):
            lines.append(Line(name, _as_arg(repr(parameter.default), True), "its own default"))
    is_C_passed = "C" in trial.args or call.penalty in entry.parameters
    if call.fixed_C is not None and math.isfinite(call.fixed_C) and not is_C_passed:
        comment = "as you gave it" if call.penalty else _about_fixed_C(call)
        lines.append(Line("C", repr(call.fixed_C), comment))
    if call.fixed_sigma is not None and "sigma" not in trial.args:
        lines.append(Line("sigma", repr(call.fixed_sigma), _MEASURED_WIDTH))
    if call.kernel != "linear" and not call.selects_kernel:
        lines.append(Line("kernel", repr(call.kernel), "we found no way to select another"))
    elif entry.named("K") and not entry.named("kernel") and _has_only_w(trial):
        lines.append(Line("kernel", "'linear'", "we read w, which no other kernel has"))
    return lines


def _is_no_part_of_problem(request: Request, call: CallSearch, name: str) -> bool:
    """Return True if `check` must not choose its cases by the value that the user gave."""
    role = call.entry.role(name)
    if role == "C" and arg_value(call.trials.given[name]) == call.fixed_C:
        return False  # The answers show that it is C after all.
    is_linear = call.kernel == "linear" and not call.selects_kernel
    return name in {*request.unrelated, "K"} or (is_linear and role in KERNEL_SETTINGS)


def _about_fixed_C(call: CallSearch) -> str:
    evidence = "its w is optimal for this C" if _is_sure(call.trial) else "a guess"
    return f"{evidence}; we found no parameter for it"


def _would_be_filled(parameter: Parameter) -> bool:
    """Return True if `check` would give it a part of the case, in place of its default."""
    is_part = role_of(parameter.name) in _PARTS_OF_A_PROBLEM and parameter.default is not ...
    is_K = role_of(parameter.name) == "K" and parameter.default is None
    return is_part or is_K or parameter.default == "precomputed"


def _has_only_w(trial: Trial) -> bool:
    parts = trial.reading.parts
    return "w" in parts and not parts.keys() & {"alpha", "dual_coef"}


def _is_sure(trial: Trial) -> bool:
    return trial.is_near and trial.is_whole and trial.shows_f


def _comment(call: CallSearch, name: str, value: str) -> str:
    role = call.entry.roles.get(name)
    if name == call.penalty and call.problem.is_plain:
        unconfirmed = "going by its name" if role == "C" else "a guess"
        return f"{'sure' if _is_sure(call.trial) else unconfirmed}: {forms.meaning_of(value)}"
    if value in forms.WIDTHS:
        return f"we assume {forms.WIDTHS[value]}" if value != "{gamma}" or role != "gamma" else ""
    is_tuning = role == "batch" or (role in ("count", "tolerance", "rate") and "{" not in value)
    if is_tuning or name in call.unknown:
        return "our choice"
    if "{points}" in call.trial.args.get(name, ""):
        return "the rows again: its predictions at new points are not tried"
    if role is None and not name.startswith("."):
        return "only such cases are run"
    return ""


def _as_arg(expression: str, is_unrelated: bool) -> str:
    """Write a value for `--arg`. An expression without a placeholder is put in {=...}."""
    if re.search(r"\{\w+\}", expression):
        return expression
    with suppress(ValueError, SyntaxError):
        ast.literal_eval(expression)
        if not is_unrelated:
            return expression
    return f"{{={expression}}}"


def arg_value(text: str) -> Any:
    """Return the value of a Python literal. Any other text is returned as it is."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def with_last_try(found: Found, doubts: list[Doubt], request: Request, seconds: float) -> Found:
    """Let `check` run what will be written. If that fails anyway, the doubts are only noted."""
    if math.isinf(seconds):
        return found
    try:
        run = check_solver(
            found.solver,
            _small_problems(request.cases(found.fixed_C, found.fixed_sigma), seconds),
            python=request.python,
            skip_demo=bool(found.skipped),
            args={line.key: arg_value(line.value) for line in found.args},
            returns=request.returns or [f"{line.key}={line.value}" for line in found.returns],
            timeout=found.timeout or TRY_SECONDS,
            shrink=0,
            watch=0,
        )
    except BadInput as error:
        raise Obstacle(f"qp-svm check refuses the call that was found: {error}") from None
    _require_an_answer(found.solver, run)
    if request.returns and run.undecided and not run.failures:
        raise Obstacle(f"With your --returns, a case cannot be judged. {run.undecided[0].message}")
    has_failed = any(result.status != "timeout" for result in run.failures)
    if has_failed and found.if_it_fails:
        raise found.if_it_fails
    if has_failed and not any(doubt.could_cause_failure for doubt in doubts):
        return _with_doubts_postponed(replace(found, run=run), doubts)
    return _with_doubts_asked(replace(found, run=run), doubts)


def _require_an_answer(solver: str, run: Run) -> None:
    """Raise `Obstacle` if `check` got no answer from the solver on any case."""
    if all(result.status == "skipped" for result in run.cases):
        reasons = "; ".join(dict.fromkeys(result.message for result in run.cases))
        raise Obstacle(
            f"None of the cases can be given to {solver}: {reasons}.\n"
            f"If the solver is something else, name it as in FILE:NAME. Otherwise: {WRAP}"
        )
    obstacles.require_old_names([Failure(result.message, result.where) for result in run.failures])
    if {result.status for result in run.cases} <= {"error", "skipped"}:
        raise Obstacle(  # it ran on our samples, so we cannot blame the solver
            f"{solver} ran on our samples, but qp-svm check gets no answer on any small case: "
            f"{Failure(run.failures[0].message, run.failures[0].where)}\n"
            "If that is no bug, correct the call with --arg, or the parts with --returns."
        )


def _with_doubts_postponed(found: Found, doubts: list[Doubt]) -> Found:
    later = [f"To settle once it passes: {doubt.question}" for doubt in doubts]
    unread = {doubt.line.key for doubt in doubts} - {line.key for line in found.returns}
    postponed = {
        doubt.line.key: Line(doubt.line.key, POSTPONED, doubt.question)
        for doubt in doubts
        if doubt.line.key in unread and doubt.line.value == UNANSWERED
    }
    doubted = {doubt.replaces for doubt in doubts}
    kept = [
        replace(one, comment="not settled") if one.key in doubted else one for one in found.returns
    ]
    returns = [*kept, *postponed.values()]
    return replace(found, returns=returns, notes=found.notes + later)


def _with_doubts_asked(found: Found, doubts: list[Doubt]) -> Found:
    replaced = {doubt.replaces for doubt in doubts}
    returns = [line for line in found.returns if line.key not in replaced]
    asked = {doubt.line.key: replace(doubt.line, comment=doubt.question) for doubt in doubts}
    returns = [line for line in returns if line.key not in asked] + list(asked.values())
    return replace(
        found, returns=returns, questions=list(dict.fromkeys(d.question for d in doubts))
    )


def _small_problems(cases: list[Case], seconds: float) -> list[Problem]:
    """Return as many small problems as there is time for. `cases` is sorted by size."""
    small = [case for case in cases if case.problem.n_rows <= MAX_ROWS]
    most = max(6, int(LAST_TRY_SECONDS / max(seconds, 0.5)))
    return [case.problem for case in small[:most] or cases[:1]]
