"""Write JSON: an optimum (a `Truth`), or a proof that data is not separable. Rows count from 0."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from qp_svm.data.numerals import fraction_text
from qp_svm.errors import NotSeparable
from qp_svm.problem import Problem
from qp_svm.truth import Truth
from qp_svm.truth.one_vs_one import OneVsOne

FORMAT_VERSION = 1  # the version of every file that we write and later read


def versioned(content: Mapping[str, Any]) -> dict[str, Any]:
    """Add the format version. JSON has no ∞ or NaN, so they become "inf" and None."""
    return _strict({"format_version": FORMAT_VERSION, **content})


def json_text(content: Mapping[str, Any]) -> str:
    return json.dumps(versioned(content), indent=2) + "\n"


def _strict(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def truth_json(truth: Truth, ranges: bool = False) -> dict[str, Any]:
    """Return the optimum in floats. If the proof is exact, "exact" also holds it in fractions."""
    exact, enclosure = truth.exact, truth.enclosure
    return {
        "svm": truth.problem.svm,
        "proof": truth.proof,
        "objective": truth.objective,
        "w": None if truth.w is None else truth.w.tolist(),
        "b": truth.b,
        "b_interval": list(truth.b_interval),
        **_rho_or_epsilon(truth.problem, truth, float),
        "margin": truth.margin,
        "dual_coef": truth.dual_coef.tolist(),
        "alpha": truth.alpha.tolist(),
        "alpha_unique": truth.alpha_unique,
        "alpha_range": truth.alpha_range().tolist() if ranges else None,
        "support": truth.support.tolist(),
        "on_margin": truth.on_margin.tolist(),
        "undecided": truth.undecided.tolist(),
        "duality_gap": truth.duality_gap,
        "decision_error": truth.decision_error,
        "b_error": truth.b_error,
        "w_error": truth.w_error,
        "note": truth.note,
        "exact": exact
        and {
            "objective": fraction_text(exact.objective),
            "w": exact.w and _texts(exact.w),
            "b": fraction_text(exact.b),
            "b_interval": _texts(exact.b_interval),
            **_rho_or_epsilon(truth.problem, exact, _text),
            "dual_coef": _texts(exact.dual_coef),
            "w_norm_squared": fraction_text(exact.w_norm_squared),
            "alpha": _texts(exact.alpha),
            "alpha_range": list(map(_texts, truth.exact_alpha_range())) if ranges else None,
        },
        "enclosure": enclosure
        and {k: ends and _texts(ends) for k, ends in vars(enclosure).items()},
    }


def pairs_json(truth: OneVsOne, of_pair: Callable[[Truth], dict[str, Any]]) -> dict[str, Any]:
    """Return the optimum of each pair of classes. In a pair, the second class is +1.

    A pair's arrays and row numbers refer to its own `rows`, and not to the whole data.
    """
    pairs = [
        {"classes": pair.classes, "rows": pair.rows, **of_pair(truth.pairs[pair.classes])}
        for pair in truth.problem.pairs
    ]
    about = {"svm": truth.problem.svm, "proof": truth.proof, "objective": truth.objective}
    return {**about, "classes": truth.problem.classes, "pairs": pairs}


def _rho_or_epsilon(problem: Problem, best: Any, write: Callable[[Any], Any]) -> dict[str, Any]:
    """Return the JSON keys for ρ or ε, if there is one. `best` is a `Truth` or its `exact`."""
    if problem.kind.b_is_minus_rho:
        name, numbers = "rho", [0 - best.b, *(0 - end for end in reversed(best.b_interval))]
    elif problem.uses("epsilon"):
        name, numbers = "epsilon", [problem.exact.epsilon] * 3
    elif best.width_interval is not None:
        name = problem.kind.width_name
        numbers = [best.width, *best.width_interval]
    else:
        return {}
    chosen, low, high = map(write, numbers)
    return {name: chosen, f"{name}_interval": [low, high]}


def witness_json(error: NotSeparable) -> dict[str, Any]:
    exact = error.exact_weights and _texts(error.exact_weights)
    return {"separable": False, "witness": {"weights": error.weights.tolist(), "exact": exact}}


def _texts(values: Iterable[Fraction]) -> list[str]:
    return list(map(_text, values))


def _text(value: Fraction | float) -> str:
    """Write a fraction. The only floats here are the ends of unbounded intervals: "inf", "-inf"."""
    return fraction_text(value) if isinstance(value, Fraction) else str(value)
