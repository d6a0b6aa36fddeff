"""Draw what textbooks add to a boundary: the vector w, the slacks and the convex hulls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from qp_svm.display.drawing import BLUE, ORANGE, TRUE, dots, drawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREEN, PURPLE = "#1a8a5a", "#8a3fb0"
_MOST_SLACKS = 150  # more would hide the points
_ARROW = 0.17  # the length of w's arrow, as a fraction of the picture's shorter side


def normal(f: Callable[[np.ndarray], np.ndarray], across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return the w of a linear f in the plane, computed from f at the window's corners."""
    corner, right, top = drawable(f(np.column_stack([across[[0, -1, 0]], up[[0, 0, -1]]])))
    return np.array([(right - corner) / np.ptp(across), (top - corner) / np.ptp(up)])


def draw_w(ax: Axes, foot: np.ndarray, w: np.ndarray, side: float) -> None:
    tip = foot + w / np.linalg.norm(w) * _ARROW * side
    arrow = {"arrowstyle": "-|>", "color": TRUE, "lw": 1.4, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(tip), tuple(foot), arrowprops=arrow, zorder=4)
    x, y = foot + 1.2 * (tip - foot)
    ax.text(x, y, "w", ha="center", va="center", style="italic", weight="bold", clip_on=True)


def draw_slacks(ax: Axes, starts: np.ndarray, ends: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    if 0 < len(starts) <= _MOST_SLACKS:
        width = 1.8 if len(starts) < 20 else 0.7
        segments = list(np.stack([starts, ends], axis=1))
        lines = LineCollection(segments, colors=GREEN, linewidths=width, zorder=2, label="slack ξ")
        ax.add_collection(lines, autolim=False)


def draw_hulls(ax: Axes, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    """Draw each class's convex hull, and the point in both hulls that `weights` give.

    A row with y = 0 is left out.
    """
    from scipy.spatial import ConvexHull, QhullError

    for sign, colour, width in ((1, BLUE, 3), (-1, ORANGE, 1.5)):
        own = points[y == sign]
        try:
            corners = own[ConvexHull(own).vertices]
            ax.fill(*corners.T, color=colour, alpha=0.18, lw=0)
            ax.fill(*corners.T, fill=False, edgecolor=colour, lw=1)
        except QhullError:  # the points lie on one line
            ax.plot(*own[np.lexsort(own.T)[[0, -1]]].T, color=colour, lw=width, zorder=2)
    common = weights[y > 0] @ points[y > 0]
    dots(ax, common[None], marker="*", s=150, color=TRUE, lw=0, label="in both hulls")


def draw_new_points(ax: Axes, points: np.ndarray) -> None:
    dots(ax, points, marker="D", s=40, color=PURPLE, lw=0, label="new points")


def draw_left_out(ax: Axes, points: np.ndarray) -> None:
    dots(ax, points, marker="x", s=130, color=TRUE, lw=1.2, label="left out")
