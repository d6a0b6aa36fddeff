"""The ground truth, or the witness that there is none, as plain data. Rows count from 0."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from qp_svm.numerals import fraction_text

if TYPE_CHECKING:
    from qp_svm import NotSeparable, Truth


def truth_json(truth: Truth, ranges: bool = False) -> dict[str, Any]:
    """Floats, with the same numbers as fractions in strings under "exact" if the proof is."""
    exact, enclosure = truth.exact, truth.enclosure
    return {
        "proof": truth.proof,
        "objective": truth.objective,
        "w": None if truth.w is None else truth.w.tolist(),
        "b": truth.b,
        "b_interval": list(truth.b_interval),
        "margin": truth.margin,
        "alpha": truth.alpha.tolist(),
        "alpha_unique": truth.alpha_unique,
        "alpha_range": truth.alpha_range().tolist() if ranges else None,
        "support": truth.support.tolist(),
        "on_margin": truth.on_margin.tolist(),
        "undecided": truth.undecided.tolist(),
        "duality_gap": truth.duality_gap,
        "decision_error": truth.decision_error,
        "note": truth.note,
        "exact": exact
        and {
            "objective": fraction_text(exact.objective),
            "w": exact.w and _texts(exact.w),
            "b": fraction_text(exact.b),
            "b_interval": _texts(exact.b_interval),
            "w_norm_squared": fraction_text(exact.w_norm_squared),
            "alpha": _texts(exact.alpha),
            "alpha_range": list(map(_texts, truth.exact_alpha_range())) if ranges else None,
        },
        "enclosure": enclosure and {name: _texts(ends) for name, ends in vars(enclosure).items()},
    }


def witness_json(error: NotSeparable) -> dict[str, Any]:
    exact = error.exact_weights and _texts(error.exact_weights)
    return {"separable": False, "witness": {"weights": error.weights.tolist(), "exact": exact}}


def _texts(values: Iterable[Fraction]) -> list[str]:
    return list(map(fraction_text, values))
