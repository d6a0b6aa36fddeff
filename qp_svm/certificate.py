"""What a certificate claims: a feasible α, b, and bounds on the objective. See `verify.py`."""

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

SPARE_DIGITS = 5  # of the RBF kernel, beyond those that the claim needs


@dataclass(frozen=True)
class _Claim:
    """About one two-class problem. An objective of ∞ says that there is no hard margin."""

    alpha: list[Fraction]
    b: Fraction
    low: Fraction | float
    high: Fraction | float
    width: Fraction | None = None  # ρ or ε, where the problem solves for one
    digits: int = SPARE_DIGITS  # to which the checker must compute the RBF kernel


def require_certifiable(problem: Problem) -> None:
    if not is_semidefinite_by_theory(problem):
        raise BadInput(
            "a certificate needs the linear kernel, the rbf kernel, or poly with coef0 ≥ 0: "
            "the checker relies on their being positive semidefinite on any data"
        )


def claim_fields(problem: Problem, results: list[Truth | NotSeparable]) -> dict[str, Any]:
    """The keys of a certificate, but for its problem. There is one result for each pair."""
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
    assert witness.exact_weights is not None  # as the kernel is one that can be certified
    return _Claim(list(witness.exact_weights), Fraction(0), math.inf, math.inf)


def _of_truth(truth: Truth) -> _Claim:
    if (exact := truth.exact) is not None:
        return _Claim(exact.alpha, exact.b, exact.objective, exact.objective, exact.width)
    assert truth.enclosure is not None
    formulation = formulation_of(truth.problem)
    form, readout = formulation.exact_form, truth.readout
    # An α in floats keeps the dual's equalities only to rounding, and the checker is exact.
    alpha = [fraction(a) for a in form.sign * balanced(form, form.sign * truth.optima.alpha)]
    width = None if readout.width is None else _as_fraction(readout.width)

    # The proof has bounded the optimum. The checker bounds it by this α and b alone, whose error
    # in f can cost each row near the margin its cap, and so needs a little more room.
    caps = np.zeros(len(form)) if form.is_hard else formulation.form.cap
    total, near = sum(alpha), Fraction(caps[truth.optima.near_margin].sum())
    error = Fraction((truth.decision_error + truth.b_error) * float(readout.scale))
    low, high = truth.enclosure.objective
    room = 4 * error * (total + near) + max(abs(low), abs(high)) / 10**30
    room += Fraction(1, 10**300)  # for an objective of exactly 0
    # An error of δ in each K_ij moves f by δ Σα, and each objective by about δ Σα (Σα + Σ caps).
    needed = total * (total + Fraction(caps.sum())) / room
    digits = len(str(math.ceil(needed))) + SPARE_DIGITS
    # Round the bounds outwards to short decimals, by less than the room.
    step = Fraction(10) ** (Context().divide(room.numerator, room.denominator).adjusted() - 1)
    low, high = math.floor((low - room) / step) * step, math.ceil((high + room) / step) * step
    return _Claim(alpha, _as_fraction(readout.b), low, high, width, digits)


def _as_fraction(value: Any) -> Fraction:
    """From a float, or one of FLINT's rationals."""
    return to_fraction(value) if isinstance(value, float) else fraction(value)


def _text(value: Any) -> str:
    """A long number that is a decimal, as the rounded bounds are, is written as one."""
    value, places = Fraction(value), Fraction(value).denominator.bit_length()
    if value.denominator > 10**6 and places < 999 and 10**places % value.denominator == 0:
        exactly = Context(prec=places + value.numerator.bit_length())
        return f"{exactly.divide(value.numerator, value.denominator):f}"
    return fraction_text(value)
