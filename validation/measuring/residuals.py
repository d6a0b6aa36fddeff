"""The optimality conditions of the standard form, as residuals: each is 0 at an optimum.

`units` holds a typical α for each variable. `beyond` is y f − 1, or what stands for it, in units
of the margin.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from qp_svm.formulations import StandardForm


def box(form: StandardForm, alpha: np.ndarray, units: np.ndarray) -> np.ndarray:
    """max(−α, α − C, 0) / A."""
    return np.maximum(np.maximum(-alpha, alpha - form.upper), 0) / units


def equality(form: StandardForm, alpha: np.ndarray) -> float:
    """The largest |Σβ − s| of a group."""
    if not math.isfinite(np.abs(alpha).sum()):
        return math.inf
    beta = form.sign * alpha
    return max(abs(math.fsum([*beta[form.group == g], -s])) for g, s in enumerate(form.sums))


def kkt(form: StandardForm, alpha: np.ndarray, beyond: np.ndarray, units: np.ndarray) -> np.ndarray:
    """α/A − clip(α/A − beyond, 0, C/A), written so that nothing cancels.

    It is the lesser distance: from the margin, or from the bound that the variable's side asks for.
    """
    return np.where(form.active, np.clip(beyond, (alpha - form.upper) / units, alpha / units), 0.0)


def balance(residuals: Callable[[float], np.ndarray], low: float, high: float) -> float:
    """The value in [low, high] whose largest |residual| is least. Each must rise with the value."""

    def centre(value: float) -> float:
        return midrange(residuals(value))

    if not centre(low) < 0 < centre(high):
        return high if centre(low) < 0 else low
    return float(brentq(centre, low, high, xtol=1e-16 * (high - low) + 1e-300, disp=False))


def midrange(values: np.ndarray) -> float:
    return float(values.max() / 2 + values.min() / 2)
