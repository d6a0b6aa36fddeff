"""Decide the verdict from the measured errors, which we call gaps."""

import math
import numbers
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, cast

import numpy as np

from qp_svm import OneVsOne, Problem, Truth
from qp_svm.errors import BadInput, BadNu, IndefiniteKernel, SolverFailed, TooLarge
from qp_svm.problem import require_problem
from qp_svm.solving.in_floats import bound
from validation.answers import Answer, Numbering, Returned, load_answer, read_returns, take
from validation.answers.answer import MulticlassAnswer
from validation.answers.model_text import read_model_labels
from validation.answers.reading import Reading
from validation.diagnosis.finding import Agreement, Finding
from validation.diagnosis.intercept import HOW_TO_FIND_B
from validation.diagnosis.thresholds import DIVERGED
from validation.measuring import Gap, Measurement
from validation.verdict.asking import with_questions
from validation.verdict.pairs import judge_pairs
from validation.verdict.predicting import with_predictions_judged
from validation.verdict.report import Report, Verdict
from validation.verdict.truths import quick_truth, strongest_truth_of_one

# A gap's "allowance" is the part of it that rounding can explain. Above this fraction of the
# margin, clearly wrong answers could pass, so we do not judge.
SWAMPING = 0.1
SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε", "intercept": "LIBLINEAR's -R"}
_INDEFINITE = "Judged by the KKT conditions alone, since the kernel is indefinite"


def check(
    problem: Problem,
    answer: object,
    tol: float = 1e-2,
    strict: bool = False,
    *,
    returns: str | Iterable[str] | None = None,
    model_labels: str | Mapping[int, Any] | None = None,
    truth: Truth | OneVsOne | None = None,
    diagnose: bool = True,
    agreement: Agreement | None = None,
) -> Report:
    """Judge an answer against the proved optimum, and name the cause if it fails.

    For more than two classes, each pair is judged, and then the vote.

    Args:
        problem: The problem that was solved.
        answer: What a solver returned, or the path of a JSON or model file.
        tol: The largest error allowed, as a share of the unit of f (for a classifier, the margin).
        strict: Whether α, w and b must each be near the optimum too.
        returns: The answer's parts, as in "alpha, _, b", where names or shapes do not tell.
        model_labels: The class that each label of a model file stands for, if they differ.
        truth: The optimum to judge against. By default it is found here.
        diagnose: Whether to look for the cause of a failure.
        agreement: What the other cases of a run showed. It rules out causes that they contradict.

    Raises:
        BadInput: The answer has the wrong shape.
        NotSeparable: A hard margin does not exist.
    """
    require_problem(problem, "check")
    if not (isinstance(tol, numbers.Real) and 0 < float(tol) < math.inf):
        raise BadInput(f"tol must be a positive number, not {tol!r}")
    if not isinstance(answer, Answer):
        if isinstance(answer, str | PathLike):
            numbering = Numbering(model_labels=read_model_labels(model_labels))
            answer = load_answer(answer, problem, read_returns(returns), numbering)
        elif not isinstance(answer, Returned):
            answer = take(problem, answer, read_returns(returns))
        answer = Reading().read(problem, answer)
    if truth is not None and getattr(truth, "problem", None) is not problem:
        raise BadInput("the truth was solved for another Problem")
    blank = Report(problem, answer, truth, "failed", "", float(tol), strict, notes=[*answer.notes])
    blank = replace(blank, agreement=agreement)
    with np.errstate(all="ignore"):  # a very wrong answer may overflow; its gaps are then infinite
        try:
            if isinstance(answer, MulticlassAnswer):
                report = _judge_classes(blank, answer, diagnose)
            else:
                report = _judge_one(blank, diagnose)
            report = with_predictions_judged(report, diagnose)
        except BadNu:
            if "nu" not in answer.assumed:
                raise
            message = "a model file does not record ν, and the default gives no margin: give --nu"
            raise BadInput(message) from None

    def judge_other(other: Answer, diagnose: bool) -> Report:
        return check(
            problem, other, tol, strict, truth=truth, diagnose=diagnose, agreement=agreement
        )

    report = with_questions(report, judge_other, diagnose)
    if report.passed and report.unjudged:
        report = replace(report, reason=f"{report.reason}; {', '.join(report.unjudged)} not judged")
    return _with_assumptions(report) if answer.assumed else report


def _with_assumptions(report: Report) -> Report:
    """Add to the report which parameters, such as C, we had to assume, and how to give them."""
    problem, names = report.problem, report.answer.assumed
    symbols = " and ".join(SYMBOLS[name] for name in names)
    values = " and ".join(
        f"a {problem.intercept} intercept"
        if name == "intercept"
        else f"{SYMBOLS[name]} = {getattr(problem, name):g}"
        for name in names
    )
    options = " and ".join("-C" if name == "C" else f"--{name}" for name in names)
    reason = f"{report.reason}; {values} assumed"
    if report.passed:
        return replace(report, reason=reason)
    advice = f"A model file does not record {symbols}, so {values} was assumed: give {options}."
    diagnosis = [replace(f, message=f"{f.message} {advice}") for f in report.diagnosis[:1]]
    return replace(
        report, reason=f"{reason}: give {options}", diagnosis=diagnosis + report.diagnosis[1:]
    )


def _judge_one(blank: Report, diagnose: bool) -> Report:
    """Judge a problem with at most two classes. `blank` is the report before any measuring."""
    problem, answer, notes = blank.problem, blank.answer, list(blank.notes)
    truth = cast(Truth | None, blank.truth or _truth_if_any(problem, notes))
    blank = replace(blank, truth=truth, notes=notes)
    if finding := _unusable(blank.problem, answer):
        return replace(blank, reason=finding.message, diagnosis=[finding] if diagnose else [])
    report, measurement = _against(truth, blank)
    if report.verdict != "failed" and _is_too_rough(measurement):
        with suppress(SolverFailed):
            report, measurement = _against(strongest_truth_of_one(problem), blank)
    if truth and not report.passed and answer.lacks_rho and answer.alpha is not None:
        report = _with_best_rho(truth, blank) or report
    if report.passed and truth is None and not any(note.startswith(_INDEFINITE) for note in notes):
        # The KKT conditions can hold within `tol` while f is much further from the optimum.
        bounded = (own := bound(problem, answer.alpha)) and _against(own, blank)[0]
        reason = "it meets the KKT conditions, but its duality gap does not bound it within tol"
        report = bounded or replace(report, verdict="cannot-judge", reason=reason)
    if report.verdict == "failed" and diagnose:
        from validation.diagnosis import find_causes

        causes = find_causes(measurement, report.failed_gaps, blank.agreement)
        report = replace(report, diagnosis=causes)
    return report


def _with_best_rho(truth: Truth, blank: Report) -> Report | None:
    """Judge again a ν-SVC that gave α (with the sum νn) but no ρ, using the optimum's ρ.

    Returns the new report if it passes, and otherwise None.
    """
    if not math.isclose(blank.answer.scale, 1, rel_tol=blank.tol / blank.problem.n_rows):
        return None
    notes = [*blank.notes, "No rho was given beside α, so the optimum's ρ was used."]
    answer = replace(blank.answer, scale=truth.width)
    report, _ = _against(truth, replace(blank, answer=answer, notes=notes))
    return report if report.passed else None


def _against(truth: Truth | None, blank: Report) -> tuple[Report, Measurement]:
    answer = blank.answer
    measurement = Measurement(blank.problem, answer, truth, blank.tol, blank.strict)
    gaps = _mark_deciding(measurement)
    verdict, reason = _decide(gaps, answer, truth)
    report = replace(
        blank,
        truth=truth,
        verdict=verdict,
        reason=reason,
        gaps=gaps,
        notes=blank.notes + _limitations(answer, truth, gaps, blank.strict) + _untried(answer),
        decision_values=measurement.f,
        b=measurement.b,
    )
    return report, measurement


def _is_too_rough(measured: Measurement) -> bool:
    """Return True if the truth has only error bounds, and a more accurate one could change the
    verdict.
    """
    if measured.truth is None or measured.truth.proof != "bounded":
        return False
    is_unsure = any(not gap.passed for gap in measured.essential.values())
    may_be_flat = measured.yardstick.is_blurred or not measured.has_direction
    return measured.strict or is_unsure or may_be_flat


def _judge_classes(blank: Report, answer: MulticlassAnswer, diagnose: bool) -> Report:
    if answer.raised and (finding := _unusable(blank.problem, answer)):
        return replace(blank, reason=finding.message, diagnosis=[finding] if diagnose else [])
    # We ignore the notes on a missing optimum here, since each pair's report gives them.
    whole = None
    if not answer.against_rest:
        whole = cast(OneVsOne | None, blank.truth or _truth_if_any(blank.problem, []))
    truths = {truth.problem: truth for truth in whole.pairs.values()} if whole else {}

    def judge(problem: Problem, own: Answer, diagnose: bool) -> Report:
        alone = replace(blank, problem=problem, answer=own, notes=[*own.notes])
        return _judge_one(replace(alone, truth=truths.get(problem)), diagnose)

    unjudged = replace(blank, truth=whole, notes=blank.notes + _untried(answer))
    return judge_pairs(unjudged, answer, judge, diagnose)


def assert_optimal(
    problem: Problem,
    answer: object,
    tol: float = 1e-2,
    strict: bool = False,
    *,
    returns: str | Iterable[str] | None = None,
) -> Report:
    """Raise AssertionError, with the report as its message, unless the answer passes.

    The parameters are those of `check`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = check(problem, answer, tol, strict, returns=returns)
    if not report.passed:
        raise AssertionError(str(report))
    return report


def _mark_deciding(measurement: Measurement) -> dict[str, Gap]:
    gaps = measurement.gaps
    deciding = {"box", "equality", "kkt", "stationarity", "decision", "new_points", "w"}
    if measurement.strict:
        deciding |= {"b", "alpha"}
    if "w" in gaps and gaps["w"].allowance > SWAMPING and not gaps["w"].failed:  # w* is almost 0
        deciding.discard("w")
    if "alpha" in gaps and not (gaps["alpha"].passed or gaps["alpha"].failed):
        deciding.discard("alpha")
    return {name: replace(gap, decides=name in deciding) for name, gap in gaps.items()}


def _truth_if_any(problem: Problem, notes: list[str]) -> Truth | OneVsOne | None:
    try:
        return quick_truth(problem)
    except IndefiniteKernel as error:
        notes.append(
            f"{_INDEFINITE} (eigenvalue {error.eigenvalue:.3g}): a pass means a stationary point, "
            "and there may be others."
        )
    except (TooLarge, SolverFailed) as error:
        notes.append(
            f"Judged by the KKT conditions and its own duality gap, with no ground truth: {error}"
        )
    return None


def _unusable(problem: Problem, answer: Answer) -> Finding | None:
    if answer.raised:
        where = f" at {answer.raised['where']}" if answer.raised["where"] else ""
        return Finding("error", answer.raised["message"] + where)
    if not answer.finite:
        return _not_finite(problem, answer)
    if answer.empty:
        nothing = "The answer holds no α, w, support vectors or decision function."
        return Finding("empty", f"{nothing} {answer.contents}".rstrip())
    return None


def _not_finite(problem: Problem, answer: Answer) -> Finding:
    parts = [item for item in answer.parts.items() if not np.isfinite(item[1]).all()]
    # b comes from α or w, so it is named only if they are finite.
    name, part = min(parts, key=lambda item: item[0] not in ("alpha", "dual_coef", "w"))
    bad = np.flatnonzero(~np.isfinite(part))
    fact = f"The answer's {name} is {np.ravel(part)[bad[0]]}"
    if name == "b":
        numbers = np.concatenate([np.ravel(other) for other in answer.parts.values()])
        if np.abs(numbers[np.isfinite(numbers)]).max(initial=0) > DIVERGED:
            return Finding("not-finite", f"{fact}. It holds numbers beyond {DIVERGED:g}.")
        message = f"{fact}. That can come from None, or from a mean over no free rows."
        return Finding("not-finite", f"{message} {HOW_TO_FIND_B}" if problem.is_plain else message)
    message = f"{fact} in {len(bad)} of {len(part)} places, first at {bad[0] + 1}."
    return Finding("not-finite", message, rows=tuple(bad[:5].tolist()) if name == "alpha" else ())


def _decide(gaps: dict[str, Gap], answer: Answer, truth: Truth | None) -> tuple[Verdict, str]:
    deciding = [gap for gap in gaps.values() if gap.decides]
    if failed := [gap.name for gap in deciding if gap.failed]:
        return "failed", f"over the limit: {', '.join(failed)}"
    if truth is None and answer.alpha is None:
        return "cannot-judge", "without a ground truth only α can be judged, and none was given"
    if answer.parts.keys() <= {"b", "predictions"}:
        return "cannot-judge", (
            f"predictions alone cannot show that a classifier is optimal. {answer.contents}"
        ).removesuffix(". ")
    if not gaps.keys() & {"kkt", "decision"}:
        return "cannot-judge", "its decision values are all for rows of weight 0"
    worst = max(deciding, key=lambda gap: gap.allowance)
    if worst.allowance > max(SWAMPING, worst.tol):
        return "cannot-judge", (
            f"rounding the optimum to float64 can move {worst.name} by {worst.allowance:.2g}, "
            "which swamps the margin; centre and scale the data, or lower C"
        )
    if unsure := [gap for gap in deciding if not gap.passed]:
        gap = unsure[0]
        if truth is None:
            return "cannot-judge", (
                f"{gap.name} is {gap.value:.2g}, but rounding could account for that, "
                "and there is no ground truth to tell; solve more accurately, or lower C"
            )
        return "cannot-judge", (
            f"the ground truth fixes {gap.name} only to {gap.uncertainty:.2g}, "
            f"too little for a tolerance of {gap.tol:g}"
        )
    return "passed", "every deciding gap is within its limit"


def _limitations(
    answer: Answer, truth: Truth | None, gaps: dict[str, Gap], strict: bool
) -> list[str]:
    """Return notes on what was not judged, and on gaps that a reader might misunderstand."""
    notes = []
    if answer.alpha is None:
        notes.append("No α was given, so feasibility and the KKT conditions were not judged.")
    if not answer.has_b and answer.parts.keys() & {"alpha", "w"}:
        notes.append("No b was given, so b was not judged: the best one for this answer was used.")
    if strict and truth is None:
        notes.append(
            "Strict judging needs a ground truth, so α, w and b were not compared with one."
        )
    if strict and "alpha" in gaps and truth is not None and truth.note:
        notes.append("α is judged only off the margin: this truth does not fix it on the margin.")
    if "w" in gaps and not gaps["w"].decides:
        notes.append("w does not decide: w* is too near 0 for float64 to resolve it.")
    return notes


def _untried(answer: Answer) -> list[str]:
    """Return notes on the model's functions that were not tried, or tried on only some rows."""
    notes = []
    for name in answer.untried:
        notes.append(f"Its {name} was not judged: --returns does not list it.")
    if answer.probed_rows is not None:
        notes.append(f"Its own functions were tried on {len(answer.probed_rows):,} of the rows.")
    return notes
