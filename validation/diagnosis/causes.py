"""From a failed answer to its findings."""

import numpy as np

from validation.diagnosis import thresholds as th
from validation.diagnosis.consistency import differs_elsewhere
from validation.diagnosis.dual_causes import examine_dual
from validation.diagnosis.finding import Agreement, Finding
from validation.diagnosis.findings import Findings
from validation.diagnosis.primal_causes import examine_function
from validation.measuring import Gap, Measurement


def find_causes(
    measured: Measurement, failed: list[Gap], agreement: Agreement | None = None
) -> list[Finding]:
    """The findings for an answer that failed on these gaps, likeliest first; never none."""
    found = Findings(measured.tol, agreement)
    if max(np.abs(part).max() for part in measured.answer.parts.values()) > th.DIVERGED:
        message = f"It holds numbers beyond {th.DIVERGED:g}: the solver has diverged."
        return [Finding("diverged", message)]
    (examine_function if measured.answer.alpha is None else examine_dual)(measured, found)
    found.add(differs_elsewhere(measured))
    if not found.causes:
        found.causes.append(_not_optimal(measured, failed))
    return found.ordered()


def _not_optimal(measured: Measurement, failed: list[Gap]) -> Finding:
    """No cause is shown, so say only what is known."""
    worst = max(failed, key=lambda gap: gap.value / gap.limit)
    primal = measured.gaps.get("primal")
    excess = f", and its objective is off by {primal.value:.2%}" if primal else ""
    return Finding(
        "not-optimal",
        f"The gap '{worst.name}' is {worst.value:.3g}{excess}. None of the usual faults accounts "
        "for that; the solver may simply not have converged.",
        rows=worst.rows,
    )
