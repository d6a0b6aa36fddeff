"""Plot a comparison: error against time."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from qp_svm.display import Figure
from qp_svm.display.drawing import BLUE, ORANGE, TRUE, legend
from validation.compare.comparison import Comparison, Distance, Entry
from validation.compare.trends import by_effort
from validation.output import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (BLUE, ORANGE, "#1b8a5a", "#a34fa0", "#8c6d31", "#17a2b8", "#d6457a")
_SHAPES = "os^DvP*X"
_GREY = "#777777"
_ERRORS = (1e-16, 1e6)  # The ends of the axis. A value outside is drawn at the nearest end.
_LONGEST_NAME = 30


def figures(comparison: Comparison) -> Iterator[Figure]:
    if not comparison.shared:
        return
    if len(comparison.shared) == 1:
        caption = "Distance from the optimum against time. Lower left is better."
        yield Figure(partial(_draw_runs, comparison), caption)
        return
    yield Figure(
        partial(_draw_runs, comparison),
        "Each run's worst distance (filled) and median distance (hollow) against its total time. "
        "Lower left is better.",
    )
    yield Figure(partial(_draw_cases, comparison), "A point for each of those cases in each run.")


def _draw_runs(comparison: Comparison, ax: "Axes") -> None:
    """Plot each run. A line joins a solver's settings, from the least accurate to the most."""
    styles, is_suite = _styles(comparison), len(comparison.shared) > 1
    for entries in comparison.by_solver.values():
        ordered = by_effort(entries)
        drawn = {entry: own for entry in ordered or entries if (own := comparison.figures(entry))}
        seconds = [own.seconds for own in drawn.values()]
        series = {"full": [own.worst_distance for own in drawn.values()]}
        if is_suite:
            series["none"] = [own.median_distance for own in drawn.values()]
        for fill, distances in series.items():
            heights = _heights(distances)
            if ordered:
                colour = styles[entries[0]]["color"] if len(comparison.by_solver) > 1 else _GREY
                ax.plot(seconds, heights, color=colour, lw=1, ls="-" if fill == "full" else ":")
            for entry, *point in zip(drawn, seconds, heights, strict=True):
                ax.plot(*point, ms=7, fillstyle=fill, **styles[entry])
    _frame(ax, comparison, "seconds in all" if is_suite else "seconds")


def _draw_cases(comparison: Comparison, ax: "Axes") -> None:
    for entry, style in _styles(comparison).items():
        if entry.distances:
            seconds = [entry.run.cases[place].seconds for place in comparison.shared]
            heights = _heights([entry.distances[place] for place in comparison.shared])
            ax.plot(seconds, heights, ls="", ms=4.5, alpha=0.7, mew=0, **style)
    _frame(ax, comparison, "seconds")


def _heights(distances: list[Distance]) -> np.ndarray:
    return np.clip([one.shown for one in distances], *_ERRORS)


def _styles(comparison: Comparison) -> dict[Entry, dict[str, Any]]:
    """Give each solver a colour and each setting a shape. If only one varies, it gets both."""
    solvers, settings = list(comparison.by_solver), _settings(comparison)
    styles = {}
    for entry in comparison.entries:
        solver, setting = solvers.index(entry.solver), settings.index(entry.setting_text)
        colour, shape = solver if solvers[1:] else setting, setting if settings[1:] else solver
        styles[entry] = {
            "color": _COLOURS[colour % len(_COLOURS)],
            "marker": _SHAPES[shape % len(_SHAPES)],
        }
    return styles


def _settings(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(entry.setting_text for entry in comparison.entries))


def _keys(comparison: Comparison) -> dict[str, dict[str, Any]]:
    """Return the legend's entries. With several solvers, list colours and shapes separately."""
    styles, solvers = _styles(comparison), comparison.by_solver
    if len(solvers) == 1:
        return {entry.setting_text or entry.solver: style for entry, style in styles.items()}
    keys = {
        solver: styles[first] | ({"marker": "", "lw": 3} if others else {})
        for solver, (first, *others) in solvers.items()
    }
    swept = [entry for entry in comparison.entries if entry.setting]
    return keys | {entry.setting_text: styles[entry] | {"color": _GREY} for entry in swept}


def _frame(ax: "Axes", comparison: Comparison, across: str) -> None:
    from matplotlib.ticker import LogLocator

    for name, style in _keys(comparison).items():
        ax.plot([], [], label=_short(name), ls="" if style["marker"] else "-", **style)
    ax.axhline(comparison.runs[0].tol, color=TRUE, lw=1, ls="dashed", label="tolerance")
    ax.set(xscale="log", yscale="log", xlabel=across, ylabel="distance from the optimum")
    ax.margins(0.08)
    low, high = ax.get_xlim()
    if high < 10 * low:  # Widen the axis, so that nearly equal times also look nearly equal.
        middle = (low * high) ** 0.5
        ax.set_xlim(middle / 3.2, middle * 3.2)
    if high < 100 * low:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(which="minor", labelbottom=False, labelleft=False)
    legend(ax)


def _short(text: str) -> str:
    """Shorten a long name by removing its middle. Names usually differ at the start or end."""
    # Matplotlib's legend hides a label that starts with "_".
    text, half = plain(text).lstrip("_"), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"
