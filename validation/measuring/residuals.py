"""The optimality conditions of `StandardForm`, as residuals. Each residual is 0 at an optimum.

`units` holds A, a typical size of α, for each variable. `beyond` says how far a row is beyond the
margin, in units of f. For a C-SVC it is y f − 1.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from qp_svm.formulations import StandardForm


def box(form: StandardForm, alpha: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return how far each α is outside its bounds: max(−α, α − C, 0) / A."""
    return np.maximum(np.maximum(-alpha, alpha - form.upper), 0) / units


def equality(form: StandardForm, alpha: np.ndarray) -> float:
    """Return the largest error |Σβ − s| in an equality constraint Σβ = s, where β = sign·α."""
    if not math.isfinite(np.abs(alpha).sum()):
        return math.inf
    beta = form.sign * alpha
    return max(abs(math.fsum([*beta[form.group == g], -s])) for g, s in enumerate(form.sums))


def kkt(form: StandardForm, alpha: np.ndarray, beyond: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return α/A − clip(α/A − beyond, 0, C/A), in a form that loses no digits.

    Its size is the smaller of two distances: from the row to the margin, and from α to the bound at
    which α should be (0 beyond the margin, C inside it).
    """
    return np.where(form.active, np.clip(beyond, (alpha - form.upper) / units, alpha / units), 0.0)


def balance(residuals: Callable[[float], np.ndarray], low: float, high: float) -> float:
    """Return the x in [low, high] that minimises max |residuals(x)|. Each must rise with x."""

    def centre(value: float) -> float:
        return midrange(residuals(value))

    if not centre(low) < 0 < centre(high):
        return high if centre(low) < 0 else low
    return float(brentq(centre, low, high, xtol=1e-16 * (high - low) + 1e-300, disp=False))


def midrange(values: np.ndarray) -> float:
    return float(values.max() / 2 + values.min() / 2)
