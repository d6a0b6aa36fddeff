"""What went wrong with b, given an f − b that is taken as right."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Finding, Rule
from validation.diagnosis.findings import Findings
from validation.measuring import Measurement

HOW_TO_FIND_B = (
    "Take the mean of y − w·x over the free rows, where δ < α < C − δ and δ = 0.001 max(α). If "
    "there is none, go midway between the largest y − w·x of the rows with y = +1 at 0 or y = −1 "
    "at C, and the smallest of the others."
)
ZERO = Rule("b", "It has been dropped, or is never updated.")
HOW_TO_NEGATE_B = "Here f = w·x + b, so return −b, or list it as rho in --returns."
_NEGATED = Rule("intercept", "Its sign is reversed.")
_SUBTRACTED = Rule("predict", "f = w·x − b")


class Rows(NamedTuple):
    """The rows of a plain C-SVC, from which a solver may have computed its b."""

    y: np.ndarray
    g: np.ndarray
    alpha: np.ndarray | None


def undo_subtraction(measured: Measurement, found: Findings) -> Measurement:
    """With b negated, if the solver trains f = w·x − b and its own functions use that too.

    Such a solver agrees with itself, unlike one that trains with +b and predicts with −b. What
    tells them apart is which sign of b gives the lower loss.
    """
    problem, answer = measured.problem, measured.answer
    own, signs = answer.decision_values, answer.predictions
    g = measured.g_alpha if measured.g_w is None else measured.g_w
    if problem.svm != "c-svc" or not answer.b or g is None or (own is None and signs is None):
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


def wrong_b(
    b: float, right: tuple[float, float], found: Findings, rows: Rows | None, has_alpha: bool
) -> list[Finding]:
    """`wrong-b`, with the formulas that give this b from `rows`."""
    low, high = right
    error = max(low - b, b - high)
    one_value = high - low <= th.SAME_FORMULA * error
    should = f"{low:.6g}" if one_value else f"between {low:.6g} and {high:.6g}"
    values = {"used": b, "b": low / 2 + high / 2}
    stated = f"b is {b:.6g} and should be {should}. {HOW}"

    negated = Finding("wrong-b", stated, values, rules=(_NEGATED,))
    is_negated = b != 0 and max(low + b, -b - high) <= th.LITTLE_LEFT * error
    rules = [ZERO] * (b == 0)
    if b and rows is not None:
        close = min(th.FORMULA_LEFT * error, th.FINISHED * max(1, abs(b)))
        rules = [rule for rule, value in formulas_for_b(rows, b) if abs(value - b) <= close]
    by_formula = Finding("wrong-b", stated, values, rules=tuple(rules))
    formula_support = found.support([by_formula]) if found.allows(by_formula) else 0
    if is_negated and found.allows(negated) and found.support([negated]) >= formula_support:
        message = "That b fits f = w·x − b, as Platt's threshold and LIBSVM's rho do."
        return [negated, Finding("sign-convention", f"{message} {HOW_TO_NEGATE_B}", values)]
    # The advice needs α. And where the run shows another fault, b may be right for that one.
    is_own_fault = has_alpha and not found.knows_a_cause
    if rows is not None and (is_own_fault or (formula_support and (b or has_alpha))):
        return [replace(by_formula, message=f"{stated} {HOW_TO_FIND_B}")]
    return [by_formula]


def formulas_for_b(rows: Rows, b: float) -> Iterator[tuple[Rule, float]]:
    """The usual wrong ways to find b, each with what it gives here."""
    yield ZERO, 0.0
    for text, value in _formulas(*rows):
        yield Rule("b", f"It is {text}."), float(value)
    for text, value in _formulas(*rows):
        yield Rule("b", f"It is {text}, with its sign reversed."), -float(value)
    # One of many rows comes near any b, so a single row has to match closely.
    is_one = np.abs(rows.y - rows.g - b).min() <= th.SAME_FORMULA * max(1, abs(b))
    text = "It is y − w·x of a single row, and only rows that are free, not at 0 or at C, give b."
    yield Rule("b", text), b if is_one else np.inf


def _formulas(
    y: np.ndarray, g: np.ndarray, alpha: np.ndarray | None
) -> Iterator[tuple[str, float]]:
    asked = y - g
    supports = [] if alpha is None else [asked[alpha > cut] for cut in th.CUT_OFFS]
    among = "of y − w·x over the support vectors, including those at C"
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
