"""Find the causes in an answer with α. We examine α first, then b, then the other parts."""

from dataclasses import replace

import numpy as np

from qp_svm.kernels import radius
from validation.answers import Answer
from validation.diagnosis import multipliers
from validation.diagnosis import thresholds as th
from validation.diagnosis.by_kkt import ByKKT, DualGuess
from validation.diagnosis.consistency import find_disagreements
from validation.diagnosis.finding import Finding
from validation.diagnosis.intercept import examine_b_with_alpha
from validation.diagnosis.weighing import Diagnosis, as_rival
from validation.measuring import Measurement

FITTING = ("box", "equality", "kkt", "decision", "w")  # the gaps that α alone can fail
# After one of these findings, b must differ from the optimum's, so we do not examine b.
EXPLAIN_B = {
    "wrong-scale",
    "sign-convention",
    "no-intercept",
    "penalised-intercept",
    "free-intercept",
}
_CORRECTED = "With its α corrected: "


def examine_with_alpha(measured: Measurement, found: Diagnosis) -> None:
    corrected = _undo_reporting_faults(measured, found)
    with found.supposing("" if corrected is measured else _CORRECTED):
        _examine_corrected(corrected, measured.fails("stationarity"), found)


def _examine_corrected(measured: Measurement, parts_disagree: bool, found: Diagnosis) -> None:
    """`parts_disagree` is about the answer as it was given: our correction may cause that too."""
    answer, tester = measured.answer, ByKKT(measured)
    alone = measured.of(Answer(alpha=answer.alpha, scale=answer.scale))
    is_right, given = not alone.fails(*FITTING), tester.as_given
    broken = [] if is_right else [*_unbalanced(alone, given), *multipliers.box_violated(alone)]
    # If α broke Σαy = 0 from the start, it is optimal for no problem, so we make no guess.
    guesses = [] if is_right or any(map(found.allows, broken)) else tester.best(found)
    guess = guesses[0] if guesses else given
    found.add_guesses(guesses)
    (found.others if guesses else found.causes).extend(broken)

    disagreements = _disagreements(measured, tester, guess, found) if parts_disagree else []
    codes = {finding.code for finding in (*guess.findings, *disagreements)}
    # A decision function shows its b only if it agrees with α.
    shows_b = answer.b is not None or (answer.has_b and not disagreements)
    if shows_b and not codes & EXPLAIN_B:
        examine_b_with_alpha(measured, guess, is_right, found)

    if guesses:
        _examine_progress(measured, tester, guess, not broken, found)
    elif not broken:
        has_other_cause = found.causes or disagreements or measured.fails("new_points")
        if not (is_right and has_other_cause):
            found.causes.append(_unfinished(measured, tester))
    found.add(disagreements)


def _disagreements(
    measured: Measurement, tester: ByKKT, guess: DualGuess, found: Diagnosis
) -> list[Finding]:
    """Report parts that disagree. If α is for a wrong kernel, compare them using that kernel."""
    if any(finding.code == "wrong-kernel" for finding in guess.findings):
        return find_disagreements(measured, guess.g[tester.rows], tester.rows, found)
    return find_disagreements(measured, tester.g, np.arange(len(tester.g)), found)


def _examine_progress(
    measured: Measurement, tester: ByKKT, guess: DualGuess, is_feasible: bool, found: Diagnosis
) -> None:
    """Add `stopped-early` as a second cause beside a guess, or as an alternative to it."""
    # With few rows, almost any α is optimal for some problem.
    may_be_chance = not tester.has_many_rows and found.support(guess.findings) < th.ENOUGH_CASES
    if guess.violation > max(measured.tol, th.FINISHED):
        found.causes.append(multipliers.stopped_early(guess, measured.tol))
    elif is_feasible and may_be_chance:
        found.others.append(as_rival(_unfinished(measured, tester)))


def _unfinished(measured: Measurement, tester: ByKKT) -> Finding:
    finding = multipliers.stopped_early(tester.as_given, measured.tol)
    if finding.values["violation"]:
        return finding
    # Only α that are very near a bound are wrong, so stop treating them as at the bound.
    with_dust = tester.fit(measured.problem, tester.g, dust=0.0)
    return multipliers.stopped_early(with_dust, measured.tol)


def _undo_reporting_faults(measured: Measurement, found: Diagnosis) -> Measurement:
    """Undo a change of sign or a rounding of α made after solving, to see what else is wrong."""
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
    # A b computed from the truncated α is wrong by about as much as the truncation moved f. Only a
    # b that is clearly worse is a second fault, so only such a b is kept to be examined.
    moved = np.abs(measured.g_alpha - truth.decision_values + truth.b).max()
    b = answer.b if answer.b is not None and abs(answer.b - truth.b) > th.CLEARLY * moved else None
    return measured.of(Answer(alpha=truth.nearest_optimum(restored), b=b))


def _unbalanced(alone: Measurement, given: DualGuess) -> list[Finding]:
    """Report a wrong Σαy. It can be the cause even if its gap, relative to max α, passes."""
    if not alone.form.sums:
        return []
    finding = multipliers.equality_violated(alone)
    moves_f = abs(finding.values["sum"]) * radius(alone.problem) ** 2 > alone.tol + alone.rounding
    is_only_fault = alone.problem.is_plain and moves_f and given.violation <= alone.tol
    return [finding] if alone.fails("equality") or finding.rules or is_only_fault else []
