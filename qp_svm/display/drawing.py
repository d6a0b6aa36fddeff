"""The colours and drawing functions that all the pictures share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qp_svm.display.document import visible
from qp_svm.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRUE, WRONG, BLUE, ORANGE = "#222222", "#c0271b", "#1f6fb4", "#e08214"
MOST_NUMBERED = 15
_MOST_VECTOR_POINTS = 1500  # more are drawn as a bitmap, which keeps the page small
_LARGEST = 1e100  # Matplotlib overflows when it scales an axis near the end of float64


def scatter_rows(ax: Axes, problem: Problem, points: np.ndarray) -> None:
    """Draw a point for each row. The two classes also differ in shape, for printing in grey."""
    size = point_size(len(points))
    if not problem.is_classifier:
        dots(ax, points, s=size, color=BLUE, linewidths=0, label="rows")
        return
    for sign, colour, marker in ((1, BLUE, "o"), (-1, ORANGE, "s")):
        name = class_name(problem.classes[1 if sign > 0 else 0])
        label = "y = +1" if sign > 0 else "y = −1"
        if name.removeprefix("+").removesuffix(".0") != str(sign):
            label += f" ({name})"
        # Squares are smaller and drawn on top, so both show when a point has both labels.
        style = {"color": colour, "marker": marker, "linewidths": 0, "label": label}
        dots(ax, points[problem.y == sign], s=size * (1 if sign > 0 else 0.6), **style)


def class_name(label: Any) -> str:
    return visible(str(label)).strip()[:24]


class Window(NamedTuple):
    across: np.ndarray  # the grid's coordinates on each axis
    up: np.ndarray
    to_scale: bool  # whether both axes can share a scale


def window(points: np.ndarray) -> Window:
    """Choose the part of the plane that a picture of these points shows."""
    low, high = points.min(axis=0), points.max(axis=0)
    spans = high - low
    to_scale = bool(spans.min() == 0 or spans.max() <= 5 * spans.min())
    if to_scale:  # equal scales show a margin at its true width
        spans = np.maximum(spans, 0.7 * spans.max() or max(1.0, np.abs(high).max()))
        spans[0] = max(spans[0], 1.1 * spans[1])  # make the window wide enough to fill the picture
    reach = spans * (0.8 if len(points) <= MOST_NUMBERED else 0.56)
    steps = 200 if len(points) <= 1000 else 90
    across, up = np.linspace((low + high) / 2 - reach, (low + high) / 2 + reach, steps).T
    return Window(across, up, to_scale)


def contour(
    ax: Axes, surface: tuple, levels: list[Any], colour: str, width: float, style: Any, name: str
) -> bool:
    """Draw the lines where the surface equals one of `levels`. Return whether any was drawn.

    Rounding errors on a flat surface do not count as crossing a level.
    """
    _across, _up, heights = surface
    heights = heights[np.isfinite(heights)]
    noise = 1e-9 * np.abs(heights).max(initial=0)
    levels = [v for v in levels if (heights < v - noise).any() and (heights > v + noise).any()]
    if levels:
        ax.contour(*surface, levels, colors=colour, linewidths=width, linestyles=style)
        ax.plot([], [], color=colour, lw=width, ls=style, label=name)
    return bool(levels)


def drawable(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def point_size(count: int) -> float:
    return float(np.clip(2500 / count, 5, 48))


def dots(ax: Axes, points: np.ndarray, **style: Any) -> None:
    ax.scatter(*points.T, zorder=3, rasterized=len(points) > _MOST_VECTOR_POINTS, **style)


def number_rows(ax: Axes, points: np.ndarray, rows: Sequence[int]) -> None:
    """Write each row's number (from 1) by its point. Rows at one position share a label."""
    places: dict[tuple[float, float], list[str]] = {}
    for row in rows:
        if np.isfinite(points[row]).all():
            x, y = (float(f"{value:.6g}") for value in points[row])
            places.setdefault((x, y), []).append(str(row + 1))
    for place, names in places.items():
        ax.annotate(", ".join(names), place, (7, 7), textcoords="offset points", fontsize=9)


def legend(ax: Axes) -> None:
    long_names = sum(sorted(map(len, ax.get_legend_handles_labels()[1]))[-3:]) > 36
    style = {
        "ncols": 2 if long_names else 3,
        "fontsize": 9,
        "frameon": False,
        "columnspacing": 1.2,
    }
    for text in ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **style).get_texts():
        text.set_parse_math(False)
