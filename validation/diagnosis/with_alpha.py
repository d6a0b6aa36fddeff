"""The causes in an answer with α: α is examined first, then b, then its other parts."""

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
# The findings after which b is bound to differ from the optimum's, and is not examined.
EXPLAIN_B = {
    "wrong-scale",
    "sign-convention",
    "no-intercept",
    "penalised-intercept",
    "free-intercept",
}


def examine_with_alpha(measured: Measurement, found: Diagnosis) -> None:
    measured = _undo_reporting_faults(measured, found)
    answer, tester = measured.answer, ByKKT(measured)
    alone = measured.of(Answer(alpha=answer.alpha, scale=answer.scale))
    is_right, given = not alone.fails(*FITTING), tester.as_given
    broken = [] if is_right else [*_unbalanced(alone, given), *multipliers.box_violated(alone)]
    # A start that breaks Σαy = 0 leaves an α that is optimal for no problem.
    guesses = [] if is_right or any(map(found.allows, broken)) else tester.best(found)
    guess = guesses[0] if guesses else given
    found.add_guesses(guesses)
    (found.others if guesses else found.causes).extend(broken)

    disagreements = _disagreements(measured, tester, guess, found)
    codes = {finding.code for finding in (*guess.findings, *disagreements)}
    if answer.has_b and not codes & EXPLAIN_B:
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
    """If α is for another kernel, the answer's own functions may use that kernel too."""
    if any(finding.code == "wrong-kernel" for finding in guess.findings):
        return find_disagreements(measured, guess.g[tester.rows], tester.rows, found)
    return find_disagreements(measured, tester.g, np.arange(len(tester.g)), found)


def _examine_progress(
    measured: Measurement, tester: ByKKT, guess: DualGuess, is_feasible: bool, found: Diagnosis
) -> None:
    """Beside a guess, the solver may also have stopped early, or may only have stopped early."""
    # On few rows, any α solves some problem.
    may_be_chance = not tester.has_many_rows and found.support(guess.findings) < th.ENOUGH_CASES
    if guess.violation > max(measured.tol, th.FINISHED):
        found.causes.append(multipliers.stopped_early(guess, measured.tol))
    elif is_feasible and may_be_chance:
        found.others.append(as_rival(_unfinished(measured, tester)))


def _unfinished(measured: Measurement, tester: ByKKT) -> Finding:
    finding = multipliers.stopped_early(tester.as_given, measured.tol)
    if finding.values["violation"]:
        return finding
    with_dust = tester.fit(measured.problem, tester.g, dust=0.0)  # which is all that is wrong
    return multipliers.stopped_early(with_dust, measured.tol)


def _undo_reporting_faults(measured: Measurement, found: Diagnosis) -> Measurement:
    """Undo a change of sign or a cut that α suffered after solving, to see what else is wrong."""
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
    is_only_fault = alone.problem.is_plain and moves_f and given.violation <= alone.tol
    return [finding] if alone.fails("equality") or finding.rules or is_only_fault else []
