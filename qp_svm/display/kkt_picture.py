"""Plot each row's α against y f(x). The KKT conditions require every point to be on one line.

A regressor uses the residual y − f(x) in place of y f(x), and the one-class SVM uses f(x).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qp_svm.display import drawing
from qp_svm.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Path = list[tuple[float, float]]


def draw_kkt(
    ax: Axes,
    problem: Problem,
    alpha: np.ndarray,
    f: np.ndarray,
    whose: str,
    epsilon: float | None,
    violators: Sequence[int],
) -> None:
    """Draw the plot. `whose` labels the α axis. A regressor's KKT line needs `epsilon`."""
    upper, scale = problem.upper, 1.0
    if problem.is_regressor:
        alpha, place, edge = np.subtract(*np.split(alpha, 2)), problem.y - f, epsilon or 0.0
        across, whose = "residual y − f(x)", f"{whose} − α*"
    elif problem.is_classifier:
        place, edge, across = problem.y * f, 1.0, "functional margin y f(x)"
    else:
        place, edge, across = f, 0.0, "f(x)"
    if unequal := np.isfinite(upper).all() and np.ptp(upper) > 0:
        # Divide each α by its own upper bound. A row of weight 0 has no condition, and is not
        # drawn.
        alpha = np.divide(alpha, upper, out=np.full(len(upper), np.nan), where=upper > 0)
        whose += " / its C" if problem.uses("C") else " / weight"
    points = drawing.drawable(np.column_stack([place, alpha]))
    drawing.scatter_rows(ax, problem, points)
    if violators := list(violators):
        cross = {"marker": "x", "color": drawing.WRONG, "linewidths": 1.1}
        size = 2.5 * drawing.point_size(len(points))
        drawing.dots(ax, points[violators], s=size, label="KKT violators", **cross)
    few = len(points) <= drawing.MOST_NUMBERED
    drawing.number_rows(ax, points, range(len(points)) if few else violators[:3])

    if not problem.is_classifier:
        scale = float(np.nanmax(np.abs(np.r_[points[:, 0], 0]))) / 10 or 1.0
    ends = np.r_[points[:, 0], edge - scale, edge + scale]
    low, high = np.nanmin(ends), np.nanmax(ends)
    if problem.is_classifier and high - low > 30:
        ax.set_xscale("symlog", linthresh=2)
    C, largest = 1.0 if unequal else upper.max(), np.nanmax(np.abs(np.r_[points[:, 1], 0]))
    if problem.is_regressor:  # draw the classifier's line once for each side of the tube
        side = _rising(problem, max(-low, high) - edge, C, largest)
        path = [(-edge - x, -y) for x, y in reversed(side)] + [(edge + x, y) for x, y in side]
    else:
        path = [(high, 0), *((edge - x, y) for x, y in _rising(problem, edge - low, C, largest))]
    if epsilon is not None or not problem.is_regressor:
        ax.plot(*zip(*path, strict=True), color="#bbbbbb", lw=3, zorder=0, label="KKT conditions")
    ax.margins(0.08)
    ax.set(xlabel=across, ylabel=whose)
    drawing.legend(ax)


def _rising(problem: Problem, most_slack: float, C: float, largest: float) -> Path:
    """Return the corners of the KKT line, as (ξ, α) pairs.

    For the hinge, α is from 0 to C at ξ = 0, and is C for ξ > 0. For a squared loss, α = 2Cξ.
    """
    if np.isfinite(C) and problem.loss != "hinge":
        slack = min(most_slack, 1.15 * largest / (2 * C)) or most_slack
        return [(0, 0), (slack, 2 * C * slack)]
    if np.isfinite(C) and (3 * largest >= C or not largest):
        return [(0, 0), (0, C), (most_slack, C)]
    return [(0, 0), (0, 1.15 * largest or 1)]
