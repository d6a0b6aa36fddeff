"""Find the causes in an answer with only w or f. We examine f − b, then b, then the rest."""

import numpy as np

from qp_svm import Truth
from validation.diagnosis import thresholds as th
from validation.diagnosis.by_solving import BySolving, is_constant
from validation.diagnosis.consistency import find_disagreements
from validation.diagnosis.finding import Finding
from validation.diagnosis.intercept import examine_b_without_alpha
from validation.diagnosis.weighing import Diagnosis
from validation.measuring import Measurement


def examine_without_alpha(measured: Measurement, found: Diagnosis) -> None:
    g, truth = measured.f if measured.g_w is None else measured.g_w, measured.truth
    if g is None:
        return
    if truth is not None and measured.fails("decision", "w", "b"):
        _examine_f(measured, truth, g, found)
    found.add(find_disagreements(measured, g, np.arange(len(g)), found))


def _examine_f(measured: Measurement, truth: Truth, g: np.ndarray, found: Diagnosis) -> None:
    answer, tester = measured.answer, BySolving(measured, truth, g)
    is_right = tester.error <= measured.tol + measured.rounding
    f_range = float(np.ptp(truth.decision_values[measured.counted]))
    if is_constant(g[measured.counted]) and f_range > th.ROUNDING and measured.has_direction:
        message = f"Its f is the same on every row. The optimum's varies by {f_range:.3g}."
        found.add([Finding("not-optimal", message)])
    elif not is_right:
        found.add_guesses(tester.best(found))
    if not found.causes and answer.has_b and (is_right or answer.w is not None):
        examine_b_without_alpha(measured, truth, g, 0.0 if is_right else tester.error, found)
