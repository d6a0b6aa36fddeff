"""Explain what went wrong with b. `validation.measuring` measures whether b is wrong."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qp_svm import Truth
from qp_svm.kernels import kernel_sum
from validation.diagnosis import thresholds as th
from validation.diagnosis.by_kkt import DualGuess
from validation.diagnosis.catalogue import needs_b
from validation.diagnosis.consistency import is_inconsistent
from validation.diagnosis.finding import HOW, Finding, Judged, Rule
from validation.diagnosis.weighing import Diagnosis
from validation.measuring import Measurement

HOW_TO_FIND_B = (
    "For f = w·x + b, take the mean of y − w·x over the free rows, where δ < α < C − δ and "
    "δ = 0.001 max(α). If there is none, go midway between the largest y − w·x of the rows with "
    "y = +1 at 0 or y = −1 at C, and the smallest of the others."
)
HOW_TO_NEGATE_B = "Here f = w·x + b, so return −b, or list it as rho in --returns."
_DROPPED = "Perhaps it is dropped, or never updated."
_NEGATED = Rule("Its sign is reversed.", needs_b)
_SUBTRACTED = Rule("f = w·x − b", is_inconsistent)


class Rows(NamedTuple):
    """The data from which a solver may have computed b, in a two-class hinge C-SVC with free b."""

    y: np.ndarray
    g: np.ndarray  # f − b
    alpha: np.ndarray | None


def examine_b_with_alpha(
    measured: Measurement, guess: DualGuess, is_alpha_right: bool, found: Diagnosis
) -> None:
    """Report b if it is clearly outside the bounds that the KKT conditions put on it."""
    problem, b, truth, unit = measured.problem, measured.b, measured.truth, measured.small_unit
    alpha = measured.answer.alpha
    assert b is not None and alpha is not None
    low, high = guess.b_range
    room = th.FINISHED * unit
    if low - high > room and high - room <= b <= low + room:
        return  # Its rows disagree about b, so α is unfinished. Its b is as good as theirs.
    right = (low, high) if low <= high else (low / 2 + high / 2,) * 2
    if is_alpha_right and truth is not None:
        # If the data is far from the origin, a small error in w moves the matching b a lot.
        shift = float(np.median(truth.decision_values - truth.b - guess.g))
        low, high = (end + shift for end in truth.b_interval)
        right = truth.b_interval if abs(shift) <= measured.tol * unit else (low, high)
    error = max(min(low, high) - b, b - max(low, high))
    slack = max(unit * (measured.tol / 2 + measured.rounding), (low - high) / 2)
    # If α is infeasible and far from optimal, it tells us nothing about b.
    if not error > slack or (
        guess.misfit > th.LARGEST_MISFIT and measured.fails("box", "equality")
    ):
        return
    sampled = np.isfinite(guess.g)
    rows = Rows(problem.y[sampled], guess.g[sampled], alpha[sampled]) if problem.is_plain else None
    basis = "" if is_alpha_right else ", to suit its own α best"
    findings = _wrong_b(b, right, found, rows, has_alpha=True, basis=basis)
    # If α is wrong for an unknown reason and no formula gives this b, b may be only an effect.
    if is_alpha_right or guess.findings or found.allows(findings[0]):
        found.add(findings)
    else:
        found.others += findings


def examine_b_without_alpha(
    measured: Measurement, truth: Truth, g: np.ndarray, error: float, found: Diagnosis
) -> None:
    """Report b if its error is clearly larger than `error`, the error in g = f − b."""
    problem, tol, b = measured.problem, measured.tol * measured.small_unit, measured.b or 0.0
    low, high = truth.b_interval
    # If the data is far from the origin, a small error in w moves the matching b a lot.
    drift = float(np.median((truth.decision_values - truth.b - g)[measured.counted]))
    if measured.answer.w is None:  # Here g is really f, so estimate b and subtract it.
        b = -drift if abs(drift) > th.DUST * tol else 0.0
        g, drift = g - b, 0.0
    if error and b == 0 and max(low, -high) > tol:
        message = f"b is exactly 0 and should be {truth.b:.6g}, and w is not optimal either."
        finding = Finding("no-intercept", message, {"b": truth.b}, rules=(_formula(_DROPPED),))
        if found.allows(finding):
            found.add([finding])
            return
    slack = max(tol / 2, th.CLEARLY * error * measured.small_unit)
    is_right = low <= b <= high  # as 0 is without an intercept, however wrong w is
    if not is_right and not low + drift - slack <= b <= high + drift + slack:
        rows = Rows(problem.y, g, None if error else truth.alpha) if problem.is_plain else None
        found.add(_wrong_b(b, (low, high), found, rows, has_alpha=False))
        if error:
            message = f"Apart from b, it is {error:.3g} from the optimum."
            found.causes.append(Finding("not-optimal", message))


def undo_subtraction(measured: Measurement, found: Diagnosis) -> Measurement:
    """If the solver trains and predicts with f = w·x − b, report that and return it with −b.

    Such a solver is consistent. One that trains with +b and predicts with −b is not. We tell them
    apart by which sign of b gives the lower loss.
    """
    problem, answer = measured.problem, measured.answer
    own, signs = answer.decision_values, answer.predictions
    g = measured.g_alpha if measured.g_w is None else measured.g_w
    if not problem.kind.can_be_hard or not answer.b or g is None or (own is None and signs is None):
        return measured

    def is_used(b: float) -> bool:
        f = g[answer.probed] + b
        errors = -f * signs if own is None else np.abs(own - f)
        return bool(errors.max() <= th.FINISHED * abs(b))

    def loss(b: float) -> float:
        return float(problem.weights @ np.maximum(1 - problem.y * (g + b), 0))

    if not is_used(-answer.b):
        return measured
    function = "predict" if own is None else "decision function"
    message = f"Its {function} uses f = w·x − b, and b was trained for that. {HOW_TO_NEGATE_B}"
    finding = Finding("sign-convention", message, {"used": answer.b}, rules=(_SUBTRACTED,))
    is_shown = not is_used(answer.b) and loss(-answer.b) < loss(answer.b)
    if not (found.allows(finding) if is_shown else found.support([finding]) >= th.ENOUGH_CASES):
        return measured
    found.add([finding])
    return measured.of(replace(answer, b=-answer.b))


def _wrong_b(
    b: float,
    right: tuple[float, float],
    found: Diagnosis,
    rows: Rows | None,
    has_alpha: bool,
    basis: str = "",
) -> list[Finding]:
    """Report `wrong-b`, and name the known wrong formulas that give this b from `rows`."""
    low, high = right
    error = max(low - b, b - high)
    one_value = high - low <= th.SAME_FORMULA * error
    should = f"{low:.6g}" if one_value else f"between {low:.6g} and {high:.6g}"
    values = {"used": b, "b": low / 2 + high / 2}
    stated = f"b is {b:.6g} and should be {should}{basis}. {HOW}"

    negated = Finding("wrong-b", stated, values, rules=(_NEGATED,))
    is_negated = b != 0 and max(low + b, -b - high) <= th.LITTLE_LEFT * error
    rules = [_formula(_DROPPED)] if b == 0 else []
    if b and rows is not None:
        close = min(th.FORMULA_LEFT * error, th.FINISHED * max(1, abs(b)))
        rules = [rule for rule, value in _formulas_for_b(rows, b) if abs(value - b) <= close]
    by_formula = Finding("wrong-b", stated, values, rules=tuple(rules))
    formula_support = found.support([by_formula]) if found.allows(by_formula) else 0
    if is_negated and found.allows(negated) and found.support([negated]) >= formula_support:
        message = "That b fits f = w·x − b, as Platt's threshold and LIBSVM's rho do."
        return [negated, Finding("sign-convention", f"{message} {HOW_TO_NEGATE_B}", values)]
    # The advice needs α. Also, if the run shows another fault, b may be wrong only because of it.
    is_own_fault = has_alpha and not found.knows_a_cause
    if rows is not None and (is_own_fault or (formula_support and (b or has_alpha))):
        return [replace(by_formula, message=f"{stated} {HOW_TO_FIND_B}")]
    return [by_formula]


def _formulas_for_b(rows: Rows, b: float) -> Iterator[tuple[Rule, float]]:
    """Yield each common wrong formula for b, with the value that it gives here."""
    yield _formula(_DROPPED), 0.0
    for text, value in _summaries(rows):
        yield _formula(f"It equals {text}."), float(value)
    for text, value in _summaries(rows):
        yield _formula(f"It equals {text}, with its sign reversed."), -float(value)
    # With many rows, some row is near any b by chance. So we require a very close match.
    is_one = np.abs(rows.y - rows.g - b).min() <= th.SAME_FORMULA * max(1, abs(b))
    text = "It equals y − w·x of a single row, and only free rows, not at 0 or at C, give b."
    yield _formula(text), b if is_one else np.inf


def _formula(name: str) -> Rule:
    return Rule(name, _gives_another_b, about="b")


def _gives_another_b(rule: Rule, case: Judged) -> bool:
    """Whether the b of this case's answer differs from what this formula gives."""
    problem, answer = case.problem, case.answer
    coef = answer.dual_coef(problem)
    if answer.b is None or (coef is None and answer.w is None):
        return False
    if not problem.is_plain:  # The other formulas are for the plain C-SVC only.
        return rule.name == _DROPPED and abs(answer.b) > th.FINISHED
    if coef is None:
        rows = Rows(problem.y, problem.X @ answer.w, case.truth.alpha)
    else:
        rows = Rows(problem.y, kernel_sum(problem, coef), answer.alpha)
    misses = [abs(b - answer.b) for own, b in _formulas_for_b(rows, answer.b) if own == rule]
    return bool(min(misses, default=0.0) > th.FINISHED * max(1, abs(answer.b)))


def _summaries(rows: Rows) -> Iterator[tuple[str, float]]:
    y, g, alpha, asked = rows.y, rows.g, rows.alpha, rows.y - rows.g
    supports = [] if alpha is None else [asked[alpha > cut] for cut in th.CUT_OFFS]
    among = (
        "of y − w·x over the rows that it may count as support vectors, including those at C if "
        "there are any"
    )
    for name, summary in (("mean", np.mean), ("sum", np.sum), ("median", np.median)):
        yield from ((f"the {name} {among}", summary(own)) for own in supports if own.size)
    yield "the mean of y − w·x over all rows", asked.mean()
    yield "Σy − mean(w·x), over all rows", y.sum() - g.mean()
    yield "−mean(w·x), which puts the boundary through the data's centre", -g.mean()
    if (y > 0).any() and (y < 0).any():
        midway = -(g[y > 0].min() + g[y < 0].max()) / 2
        yield "midway between the classes' extreme rows, which needs a hard margin", midway
    if alpha is not None and (bounded := asked[alpha >= (1 - th.DUST) * alpha.max()]).size:
        yield "the mean of y − w·x over the rows at C", bounded.mean()
