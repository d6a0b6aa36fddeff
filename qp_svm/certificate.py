"""Build a certificate: a feasible α, b, and bounds on the objective. `verify.py` checks it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.numerals import fraction_text, to_fraction
from qp_svm.data.rationals import fraction
from qp_svm.errors import BadInput, NotSeparable
from qp_svm.formulations import formulation_of
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.problem import Problem
from qp_svm.search.feasible import balanced
from qp_svm.truth import Truth

SPARE_DIGITS = 5  # The RBF kernel is computed to this many more digits than the claim needs.


@dataclass(frozen=True)
class _Claim:
    """The claim about one quadratic program. An objective of ∞ means that no hard margin exists."""

    alpha: list[Fraction]
    b: Fraction
    low: Fraction | float
    high: Fraction | float
    width: Fraction | None = None  # ρ or ε, if it is a variable of the problem.
    digits: int = SPARE_DIGITS  # The checker must compute the RBF kernel to this many digits.


def require_certifiable(problem: Problem) -> None:
    if not is_semidefinite_by_theory(problem):
        raise BadInput(
            "a certificate needs the linear kernel, the rbf kernel, or poly with coef0 ≥ 0: "
            "the check needs a kernel that is positive semidefinite on any data"
        )


def claim_fields(problem: Problem, results: list[Truth | NotSeparable]) -> dict[str, Any]:
    """Return every key of a certificate except "problem".

    There is one result for each class pair.
    """
    claims = [_of_truth(one) if isinstance(one, Truth) else _of_witness(one) for one in results]
    parts: dict[str, list[Any]] = {
        "alpha": [[fraction_text(value) for value in claim.alpha] for claim in claims],
        "b": [fraction_text(claim.b) for claim in claims],
    }
    if problem.kind.width_name:
        parts[problem.kind.width_name] = [_text(claim.width) for claim in claims]
    fields = parts if problem.is_multiclass else {key: only for key, (only,) in parts.items()}
    lows, highs = [claim.low for claim in claims], [claim.high for claim in claims]
    objective = ["inf" if math.inf in ends else _text(sum(ends)) for ends in (lows, highs)]
    digits = {"digits": max(claim.digits for claim in claims)} if problem.kernel == "rbf" else {}
    return {**fields, "objective": objective, **digits}


def _of_witness(witness: NotSeparable) -> _Claim:
    assert witness.exact_weights is not None  # Every kernel that can be certified has them.
    return _Claim(list(witness.exact_weights), Fraction(0), math.inf, math.inf)


def _of_truth(truth: Truth) -> _Claim:
    if (exact := truth.exact) is not None:
        return _Claim(exact.alpha, exact.b, exact.objective, exact.objective, exact.width)
    assert truth.enclosure is not None
    formulation = formulation_of(truth.problem)
    form, readout = formulation.exact_form, truth.readout
    # An α in floats meets the dual's equalities only roughly, but the checker needs them exactly.
    alpha = [fraction(a) for a in form.sign * balanced(form, form.sign * truth.optima.alpha)]
    width = None if readout.width is None else _as_fraction(readout.width)

    # The checker uses only this α and b, so its bounds can be wider than our proof's. An error in f
    # adds up to error × C_i for each row near the margin. So we widen the claim by `room`.
    caps = np.zeros(len(form)) if form.is_hard else formulation.form.cap
    total, near = sum(alpha), Fraction(caps[truth.optima.near_margin].sum())
    error = Fraction((truth.decision_error + truth.b_error) * float(readout.scale))
    low, high = truth.enclosure.objective
    room = 4 * error * (total + near) + max(abs(low), abs(high)) / 10**30
    room += Fraction(1, 10**300)  # This keeps `room` above 0 when the objective is exactly 0.
    # An error of δ in each K_ij moves f by δ Σα, and each objective by about δ Σα (Σα + Σ C_i).
    # This must stay below `room`, which gives the number of digits.
    needed = total * (total + Fraction(caps.sum())) / room
    digits = len(str(math.ceil(needed))) + SPARE_DIGITS
    # Round the bounds outwards to short decimals. This widens them by less than `room`.
    step = Fraction(10) ** (Context().divide(room.numerator, room.denominator).adjusted() - 1)
    low, high = math.floor((low - room) / step) * step, math.ceil((high + room) / step) * step
    return _Claim(alpha, _as_fraction(readout.b), low, high, width, digits)


def _as_fraction(value: Any) -> Fraction:
    """Convert a float, or one of FLINT's rationals, to a Fraction."""
    return to_fraction(value) if isinstance(value, float) else fraction(value)


def _text(value: Any) -> str:
    """Write a number exactly.

    Use a decimal if the fraction is long and has a finite decimal form.
    """
    value, places = Fraction(value), Fraction(value).denominator.bit_length()
    if value.denominator > 10**6 and places < 999 and 10**places % value.denominator == 0:
        exactly = Context(prec=places + value.numerator.bit_length())
        return f"{exactly.divide(value.numerator, value.denominator):f}"
    return fraction_text(value)
