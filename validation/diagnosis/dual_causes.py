"""The causes in an answer with α: α is examined first, then b, then its other parts."""

from dataclasses import replace

import numpy as np

from qp_svm.kernels import radius
from validation.answers import Answer
from validation.diagnosis import multipliers
from validation.diagnosis import thresholds as th
from validation.diagnosis.consistency import find_disagreements
from validation.diagnosis.dual_fit import DualGuess
from validation.diagnosis.dual_neighbours import DualNeighbours
from validation.diagnosis.finding import Finding
from validation.diagnosis.findings import Findings, as_rival
from validation.diagnosis.intercept import Rows, wrong_b
from validation.measuring import Measurement

FITTING = ("box", "equality", "kkt", "decision", "w")  # the gaps that α alone can fail


def examine_dual(measured: Measurement, found: Findings) -> None:
    measured = _undo_reporting_faults(measured, found)
    answer, neighbours = measured.answer, DualNeighbours(measured)
    alone = measured.of(Answer(alpha=answer.alpha, scale=answer.scale))
    is_right, given = not alone.fails(*FITTING), neighbours.as_given
    broken = [] if is_right else [*_unbalanced(alone, given), *multipliers.box_violated(alone)]
    # A start that breaks Σαy = 0 leaves an α that is optimal for no problem.
    guesses = [] if is_right or any(map(found.allows, broken)) else neighbours.best(found)
    guess = guesses[0] if guesses else given
    found.add_guesses(guesses)
    (found.others if guesses else found.causes).extend(broken)

    codes = {finding.code for finding in guess.findings}
    is_kernels = "wrong-kernel" in codes  # then its own functions may use that kernel too
    rows = neighbours.rows if is_kernels else np.arange(len(given.g))
    g = (guess if is_kernels else given).g[rows]
    disagreements = find_disagreements(measured, g, rows, found)
    codes |= {finding.code for finding in disagreements}
    settles_b = codes & {"wrong-scale", "sign-convention"} or "intercept" in "".join(codes)
    if answer.has_b and not settles_b:
        _examine_b(measured, guess, is_right, found)

    if guesses and guess.violation > max(measured.tol, th.FINISHED):
        found.causes.append(multipliers.stopped_early(guess, measured.tol))
    elif not (broken or (is_right and (found.causes or disagreements))):
        unfinished = multipliers.stopped_early(given, measured.tol)
        if not unfinished.values["violation"]:  # then even its dust matters
            unfinished = multipliers.stopped_early(neighbours.guess(dust=0.0), measured.tol)
        is_small = neighbours.is_support.sum() < th.ENOUGH_ROWS
        if not guesses and not (is_right and measured.fails("new_points")):
            found.causes.append(unfinished)
        elif guesses and is_small and found.support(guess.findings) < th.ENOUGH_CASES:
            found.others.append(as_rival(unfinished))  # on so few rows, any α solves some problem
    found.add(disagreements)


def _undo_reporting_faults(measured: Measurement, found: Findings) -> Measurement:
    """Mend what happened to α after solving, so that what remains can be seen."""
    answer, truth = measured.answer, measured.truth
    assert answer.alpha is not None
    if not measured.problem.is_classifier:
        return measured
    alpha, findings = multipliers.undo_signs(measured.problem, answer.alpha, measured.tol)
    if findings:
        found.add(findings)
        measured = measured.of(replace(answer, alpha=alpha))
    if not (truth and truth.problem.is_plain and measured.of(Answer(alpha=alpha)).fails(*FITTING)):
        return measured
    assert measured.g_alpha is not None
    restored, findings = multipliers.undo_truncation(
        truth, alpha, measured.g_alpha, answer.b, found
    )
    if not findings:
        return measured
    found.add(findings)
    if measured.fails("equality"):
        found.others.append(multipliers.equality_violated(measured))
    # A b computed from the cut α is off by about as much as the cut moved f. Only a b that is
    # clearly further off is a second fault, and is kept to be examined.
    moved = np.abs(measured.g_alpha - truth.decision_values + truth.b).max()
    b = answer.b if answer.b is not None and abs(answer.b - truth.b) > th.CLEARLY * moved else None
    return measured.of(Answer(alpha=truth.nearest_optimum(restored), b=b))


def _unbalanced(alone: Measurement, given: DualGuess) -> list[Finding]:
    """A wrong Σαy can be the cause while its gap, which is relative to the largest α, passes."""
    if not alone.form.sums:
        return []
    finding = multipliers.equality_violated(alone)
    moves_f = abs(finding.values["sum"]) * radius(alone.problem) ** 2 > alone.tol + alone.rounding
    is_all = alone.problem.is_plain and moves_f and given.violation <= alone.tol
    return [finding] * bool(alone.fails("equality") or finding.rules or is_all)


def _examine_b(measured: Measurement, guess: DualGuess, is_right: bool, found: Findings) -> None:
    """b is at fault if it lies clearly outside the bounds that the KKT conditions put on it."""
    problem, b, truth, unit = measured.problem, measured.b, measured.truth, measured.small_unit
    assert b is not None
    low, high = guess.b_range
    right = (low, high) if low <= high else (low / 2 + high / 2,) * 2
    if is_right and truth is not None:
        # With data far from the origin, a small error in w moves the b that goes with it.
        shift = float(np.median(truth.decision_values - truth.b - guess.g))
        low, high = (end + shift for end in truth.b_interval)
        right = truth.b_interval if abs(shift) <= measured.tol * unit else (low, high)
    error = max(min(low, high) - b, b - max(low, high))
    # An α that is infeasible, and far from optimal even so, says nothing about b.
    lost = guess.misfit > th.LARGEST_MISFIT and measured.fails("box", "equality")
    if lost or not error > max(unit * (measured.tol / 2 + measured.rounding), (low - high) / 2):
        return
    rows, alpha = np.isfinite(guess.g), measured.answer.alpha
    assert alpha is not None
    seen = Rows(problem.y[rows], guess.g[rows], alpha[rows]) if problem.is_plain else None
    findings = wrong_b(b, right, found, seen, has_alpha=True)
    # Beside an α that is wrong for no known reason, a b that no formula gives may only follow it.
    if is_right or guess.findings or found.allows(findings[0]):
        found.add(findings)
    else:
        found.others += findings
