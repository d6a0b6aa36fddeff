"""Turn a failed answer into findings, which name the causes of the failure."""

import numpy as np

from validation.diagnosis import thresholds as th
from validation.diagnosis.consistency import differs_elsewhere
from validation.diagnosis.finding import Agreement, Finding
from validation.diagnosis.intercept import undo_subtraction
from validation.diagnosis.weighing import Diagnosis
from validation.diagnosis.with_alpha import examine_with_alpha
from validation.diagnosis.without_alpha import examine_without_alpha
from validation.measuring import Gap, Measurement


def find_causes(
    measured: Measurement, failed: list[Gap], agreement: Agreement | None = None
) -> list[Finding]:
    """Return the findings for an answer that failed these gaps: at least one, likeliest first."""
    found = Diagnosis(measured.tol, agreement)
    numbers = [*measured.answer.parts.values()]
    # A ν-SVC's α was rescaled, so check the size of its coefficients too.
    if measured.expansion is not None:
        numbers.append(measured.expansion.coef)
    if not all(np.abs(part).max() <= th.DIVERGED for part in numbers):
        message = f"It holds numbers beyond {th.DIVERGED:g}: the solver has diverged."
        return [Finding("diverged", message)]
    if (mended := undo_subtraction(measured, found)) is not measured:
        measured, failed = mended, [gap for gap in mended.essential.values() if gap.failed]
    # Set these findings aside for now, so that the search for other causes still runs.
    conventions, found.causes = found.causes, []
    if failed:
        with found.supposing("With −b in place of its b: " if conventions else ""):
            _examine(measured, failed, found)
    found.causes[:0] = conventions
    return found.ordered()


def _examine(measured: Measurement, failed: list[Gap], found: Diagnosis) -> None:
    has_alpha = measured.answer.alpha is not None
    (examine_with_alpha if has_alpha else examine_without_alpha)(measured, found)
    found.add(differs_elsewhere(measured, found))
    # A predict that disagrees with w does not explain why w is wrong.
    of_w = [gap for gap in failed if gap.name == "w" and not has_alpha]
    if not found.causes or (of_w and all(one.code == "inconsistent" for one in found.causes)):
        found.causes.append(_not_optimal(measured, of_w if found.causes else failed))


def _not_optimal(measured: Measurement, failed: list[Gap]) -> Finding:
    """No known cause matches, so report only the worst gap."""
    worst = max(failed, key=lambda gap: gap.value / gap.limit)
    primal = measured.gaps.get("primal")
    excess = f", and its objective is off by {primal.value:.2%}" if primal else ""
    return Finding(
        "not-optimal",
        f"The gap '{worst.name}' is {worst.value:.3g}{excess}. The answer alone does not show why.",
        rows=worst.rows,
    )
