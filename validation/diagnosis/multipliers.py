"""Find faults in α itself: wrong signs, bounds or sum, lost digits, or stopping early."""

import math
from collections.abc import Iterator

import numpy as np

from qp_svm import Problem, Truth
from qp_svm.formulations import formulation_of
from qp_svm.kernels import kernel_sum
from validation.diagnosis import thresholds as th
from validation.diagnosis.by_kkt import DualGuess
from validation.diagnosis.finding import HOW, Finding, Judged, Rule, name_rows
from validation.diagnosis.weighing import Diagnosis
from validation.measuring import Measurement


def undo_signs(problem: Problem, alpha: np.ndarray, tol: float) -> tuple[np.ndarray, list[Finding]]:
    """If a sign convention explains every negative α, return the corrected α and a finding."""
    y = problem.y
    dust = max(tol, th.DUST) * np.abs(alpha).max()
    conventions = (
        (y, "α has the sign of y: y·α (scikit-learn's dual_coef_) has been confused with α."),
        (-y, "α has the sign of −y: it is y·α with the classes swapped."),
        (-1.0, "α is negated, as some QP solvers report multipliers."),
    )
    for signs, message in conventions:
        undone = alpha * signs
        both_classes = all(undone[y == label].max() > dust for label in (-1, 1))
        # A diverging α can have these signs too, but it breaks both Σαy = 0 and α ≤ C.
        plausible = abs(undone @ y) <= dust or (undone <= problem.upper + dust).all()
        if alpha.min() < -dust <= undone.min() and both_classes and plausible:
            return undone, [Finding("sign-convention", f"{message} Each α should be ≥ 0.")]
    return alpha, []


def undo_truncation(
    truth: Truth, alpha: np.ndarray, g: np.ndarray, b: float | None, found: Diagnosis
) -> tuple[np.ndarray, list[Finding]]:
    """Undo rounding of α, or the zeroing of small α, if that removes most of the error."""
    problem = truth.problem
    best = truth.nearest_optimum(np.clip(alpha, 0, truth.alpha.sum()))
    for places in range(th.MOST_PLACES + 1):
        # 0 and C have few digits anyway. So we need two α that are strictly between them.
        shown = ((alpha > 0) & (alpha < problem.upper)).sum() > 1
        step = min(2 * 10.0**-places, th.MOST_LEFT * 2 * best.max())
        if shown and _is_rounded(alpha, places) and np.abs(alpha - best).max() < step:
            message = f"α is the optimum cut to {places} decimal place(s). Return every digit."
            rule = Rule("", _has_more_digits, places)
            finding = Finding("truncated-alpha", message, {"places": places}, rules=(rule,))
            if found.allows(finding):
                return best, [finding]

    lost = np.where((alpha == 0) & (best > th.CLIPPED * best.max()), best, 0.0)
    kept = alpha[alpha > 0]
    # A solver that stopped early also has such zeros. We know that α was cut afterwards if Σαy is
    # no longer 0, or if b is still right because it was computed before the cut.
    right_b = bool(b) and math.isclose(b or 0, truth.b, rel_tol=th.SAME_VALUE)
    unbalanced = abs(alpha @ problem.y) > th.DUST * lost.sum()
    cut = lost.max() < (kept.min() if kept.size else max(th.CUT_OFFS)) and (unbalanced or right_b)
    restored = g + kernel_sum(problem, lost * problem.y)
    errors = [np.ptp((f - truth.decision_values)[problem.upper > 0]) for f in (g, restored)]
    if not (cut and errors[1] < th.MOST_LEFT * errors[0]):
        return alpha, []
    rows = np.argsort(-lost)[: np.count_nonzero(lost)].tolist()
    message = (
        f"Small α have been set to 0 in {name_rows(rows)}, the largest being {lost.max():.3g}. "
        "Putting them back removes the error: return every α, however small. Where a threshold "
        "must pick the rows that give b, make it 0.001 max(α)."
    )
    values = {"largest_dropped": float(lost.max())}
    listed, rule = tuple(rows[: th.LISTED_ROWS]), Rule("", _has_another_fault_in_alpha)
    finding = Finding("truncated-alpha", message, values, listed, rules=(rule,))
    return (alpha + lost, [finding]) if found.allows(finding) else (alpha, [])


def _has_another_fault_in_alpha(_: Rule, case: Judged) -> bool:
    """Whether the case has another fault in α, which could also explain the zeros."""
    codes = {finding.code for finding in case.diagnosis}
    faults = {"equality-violated", "box-violated", "stopped-early", "not-optimal"}
    return "truncated-alpha" not in codes and not codes.isdisjoint(faults)


def _has_more_digits(rule: Rule, case: Judged) -> bool:
    return case.answer.alpha is not None and not _is_rounded(case.answer.alpha, int(rule.value))


def _is_rounded(alpha: np.ndarray, places: int) -> bool:
    return np.allclose(alpha, np.round(alpha, places), rtol=th.ROUNDING, atol=0)


def box_violated(measured: Measurement) -> Iterator[Finding]:
    form, alpha, box = measured.form, measured.answer.alpha, measured.essential["box"]
    if box.failed and box.by_row is not None and alpha is not None:
        rows = np.argsort(-box.by_row, kind="stable")[: (box.by_row > box.limit).sum()].tolist()
        own = np.flatnonzero(form.rows == rows[0])
        k = own[np.abs(alpha[own]).argmax()]
        worst, cap = float(alpha[k]), float(form.upper[k])
        scaled = " once Σα is scaled to νn" if measured.formulation.divides_by_width else ""
        message = (
            f"α is outside its bounds in {name_rows(rows)}: row {rows[0] + 1} has {worst:.6g}"
            f"{scaled}, which should be between 0 and {cap:g}."
        )
        yield Finding("box-violated", message, {"alpha": worst, "C": cap}, box.rows)


def _constant_starts(problem: Problem, alpha: np.ndarray) -> list[Rule]:
    """Return the common constant starting α that give this Σαy. SMO steps never change Σαy."""
    total, labels = float(alpha @ problem.y), float(problem.y.sum())
    starts = {"1": 1.0, "C": problem.C, "C/2": problem.C / 2, "1/n": 1 / problem.n_rows}
    starts |= {f"{value:g}": value for value in (0.5, 0.1, 0.01, 0.001)}
    text = "That is the sum for α = {} in every row. If it starts there, start at 0."
    return [
        Rule(text.format(name), _has_another_sum)
        for name, value in starts.items()
        if math.isclose(total, value * labels, rel_tol=th.SAME_FORMULA, abs_tol=th.ROUNDING)
    ]


def _has_another_sum(rule: Rule, case: Judged) -> bool:
    alpha = case.answer.alpha
    return alpha is not None and rule not in _constant_starts(case.problem, alpha)


def equality_violated(measured: Measurement) -> Finding:
    problem, form, alpha = measured.problem, measured.form, measured.answer.alpha
    assert alpha is not None
    sums = np.bincount(form.group, form.sign * alpha)
    group = int(np.abs(sums - form.sums).argmax())
    total, right = float(sums[group]), float(form.sums[group])
    rules = _constant_starts(problem, alpha) if problem.is_plain and problem.y.sum() else []
    values = {"sum": total} | ({"start": total / problem.y.sum()} if rules else {})
    meaning = measured.essential["equality"].meaning
    message = (
        f"It breaks {meaning}: the sum is {total:.6g} and should be {right:.6g}, where the largest "
        f"α is {alpha.max():.3g}. {HOW}"
    )
    return Finding("equality-violated", message, values, rules=tuple(rules))


def stopped_early(guess: DualGuess, tol: float) -> Finding:
    """Report `stopped-early`. With one equality constraint, name the most violating pair."""
    form, low, high = formulation_of(guess.problem).form, guess.low, guess.high
    i, j = int(low.argmax()), int(high.argmin())
    if len(form.sums) == 1:
        rows, violation = [int(form.rows[i]), int(form.rows[j])], max(low[i] - high[j], 0.0)
        evidence = (
            f"The most violating pair is rows {rows[0] + 1} and {rows[1] + 1}: one needs b ≥ "
            f"{low[i]:.6g} and the other b ≤ {high[j]:.6g}, a violation of {violation:.3g}. A step "
            "on that pair improves the objective."
        )
    else:
        b, violation = sum(guess.b_range) / 2, guess.violation
        rows = [int(form.rows[i if low[i] - b > b - high[j] else j])]
        evidence = f"It misses the KKT conditions by {violation:.3g} in {name_rows(rows)}."
    fact = "Even for the problem that it seems to solve, α is" if guess.mistakes else "α is"
    message = f"{fact} not optimal, as after too few steps or wrong ones. {evidence}"
    if guess.violation < tol:
        message += (
            " On this problem even that matters. If the solver is meant to accept that much, "
            "tighten its tolerance."
        )
    return Finding("stopped-early", message, {"violation": float(violation)}, tuple(rows))
