"""Draw a problem of one or two features, with its boundary, tube or classes' regions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qp_svm.data.matrices import dense
from qp_svm.display import drawing, geometry
from qp_svm.display.document import Figure, prose, visible
from qp_svm.display.drawing import BLUE, TRUE, WRONG
from qp_svm.display.kkt_picture import draw_kkt
from qp_svm.errors import NotSeparable
from qp_svm.problem import Problem
from qp_svm.truth.one_vs_one import votes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Function = Callable[[np.ndarray], np.ndarray]

_MARKERS = "os^Dv<>Ph*"
_LEAST_SLACK = 1e-6  # a smaller slack is only a rounding error
_MOST_CLASSES_NAMED = 12
_MOST_PAIRS_DRAWN = 66  # this is 12 classes; each pair's f must be computed over the whole picture


@dataclass(frozen=True)
class Attempt:
    """The parts of a student's or a solver's answer that can be drawn. Any may be missing."""

    decision_function: Function | None = None  # for several classes, one column for each pair
    alpha: np.ndarray | None = None
    decision_values: np.ndarray | None = None  # f at each training row
    violators: Sequence[int] = ()  # rows that break the KKT conditions, the worst first
    has_margins: bool = True  # false if the scale of f is arbitrary
    whose: str = "your"  # the legend says, for example, "your boundary"


class _Curve(NamedTuple):
    """A decision function, and how to draw it."""

    f: Function
    colour: str
    whose: str  # the start of its name in the legend
    width: float


@dataclass(frozen=True)
class Scene:
    """A problem with its optimum (a `Truth` or a `OneVsOne`), an attempt at it, or both."""

    problem: Problem
    truth: Any = None
    attempt: Attempt | None = None
    feature_names: Sequence[str] | None = None
    # The proof that no line separates the classes. If there is no truth, their hulls are drawn.
    witness: NotSeparable | None = None
    new_points: np.ndarray | None = None
    left_out: Sequence[int] = ()

    @property
    def has_boundary(self) -> bool:
        return self.problem.n_features <= 2 and self.problem.kernel != "precomputed"

    @property
    def has_hulls(self) -> bool:
        """Whether the convex hulls can be drawn to show that the data is not separable."""
        in_plane = self.has_boundary and self.problem.kernel == "linear"
        return bool(self.witness and not self.witness.through_origin and in_plane)

    def figures(self) -> list[Figure]:
        """Return the pictures that can be drawn for this problem, as blocks of a document."""
        figures = []
        if self.has_boundary:
            figures.append(Figure(self.draw_boundary, prose(self._caption)))
        if self._shown_alpha() is not None:
            caption = "At an optimum every point is on the grey line: the KKT conditions."
            figures.append(Figure(self.draw_kkt, caption))
        return figures

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the boundary. If it cannot be drawn, plot each α against its row's margin."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        (self.draw_boundary if self.has_boundary else self.draw_kkt)(ax)
        return ax

    def draw_kkt(self, ax: Axes) -> None:
        shown = self._shown_alpha()
        if shown is None:
            raise ValueError("nothing to plot: more than two features, and no single α to show")
        violators = self.attempt.violators if self.attempt else ()
        draw_kkt(ax, self.problem, *shown, self._epsilon, violators)

    def draw_boundary(self, ax: Axes) -> None:
        problem, points = self.problem, self._points
        across, up, to_scale = self._window
        if problem.is_multiclass:
            self._draw_votes(ax)
        elif problem.is_regressor:
            (self._draw_tube if self._is_flat else self._draw_surface)(ax)
        else:
            self._draw_zero_line(ax)
        if self.truth:
            size = 3.5 * drawing.point_size(len(points))
            ring = {"facecolors": "none", "edgecolors": TRUE, "linewidths": min(1, size / 60)}
            support = np.atleast_2d(self.truth.dual_coef).any(axis=0)
            drawing.dots(ax, points[support], s=size, label="support vectors", **ring)
        elif self.witness and self.has_hulls:
            labels = np.where(problem.upper > 0, problem.y, 0)
            geometry.draw_hulls(ax, points, labels, self.witness.weights)
        if self.new_points is not None:
            geometry.draw_new_points(ax, self._in_view[len(points) :][: len(self.new_points)])
        if self.left_out:
            geometry.draw_left_out(ax, points[list(self.left_out)])
        if len(points) <= drawing.MOST_NUMBERED:
            drawing.number_rows(ax, points, range(len(points)))
        if to_scale and not self._is_flat:
            ax.set_aspect("equal")
        names = [visible(name)[:40] for name in self.feature_names or ()] or ["x₁", "x₂"]
        upright = "y" if problem.is_regressor else "" if problem.is_multiclass else "f(x)"
        ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
        ax.set_xlabel(names[0], parse_math=False)
        ax.set_ylabel(upright if self._is_flat else names[1], parse_math=False)
        drawing.legend(ax)

    def _draw_zero_line(self, ax: Axes) -> None:
        """Draw a classifier's boundary and margins, or the one-class region."""
        across, up, _ = self._window
        levels = [-1, 1] if self.problem.is_classifier else []
        for place, (f, colour, whose, width) in enumerate(self._functions):
            heights = self._on_grid(f)
            surface = across, up, heights
            if self._is_flat:
                ax.plot(across, heights[0], color=colour, lw=0.7, alpha=0.6)
            if not drawing.contour(ax, surface, [0], colour, width, "solid", f"{whose}boundary"):
                ax.plot([], [], " ", label=f"{whose}boundary: none in view")
            elif place == 0 and not levels:
                ax.contourf(*surface, [0, np.inf], colors=BLUE, alpha=0.12)
            if place == 0 and self._has_margins:
                drawing.contour(ax, surface, levels, colour, 0.9, "dashed", "margins")
        if self._annotated:
            self._draw_w_and_slacks(ax, self._annotated)
        if self._is_flat:
            ax.hlines([0, *levels], across[0], across[-1], color="#cccccc", lw=0.6, zorder=0)
        drawing.scatter_rows(ax, self.problem, self._points)

    def _draw_w_and_slacks(self, ax: Axes, f: Function) -> None:
        """Draw w, and each slack as a line from its point to that point's margin."""
        problem, points, (across, up, to_scale) = self.problem, self._points, self._window
        with np.errstate(all="ignore"):
            values = drawing.drawable(f(dense(problem.X)))
            short = (problem.y * values < 1 - _LEAST_SLACK) & (problem.upper > 0)
            x, y, values = points[short], problem.y[short], values[short]
            if self._is_flat:
                geometry.draw_slacks(ax, *(np.column_stack([x[:, 0], h]) for h in (values, y)))
                return
            w, centre = geometry.normal(f, across, up), np.array([across.mean(), up.mean()])
            if not np.linalg.norm(w) * np.ptp(across) > _LEAST_SLACK:
                return
            step = w / (w @ w)  # moving by this step raises f by 1
            geometry.draw_slacks(ax, x, x + np.outer(y - values, step))
            foot, side = centre - f(centre[None])[0] * step, min(np.ptp(across), np.ptp(up))
            # Unless the axes share a scale, w would not look perpendicular.
            if to_scale and np.linalg.norm(foot - centre) < 0.3 * side:
                along = np.array([-w[1], w[0]]) / np.linalg.norm(w) * side
                feet = foot + np.outer([0, 0.1, -0.1, 0.2, -0.2], along)
                middles = feet + w / np.linalg.norm(w) * side / 8
                room = np.linalg.norm(middles[:, None] - points, axis=2).min(axis=1)
                geometry.draw_w(ax, feet[room.argmax()], w, side)

    def _draw_tube(self, ax: Axes) -> None:
        across = self._window.across
        for place, (f, colour, whose, width) in enumerate(self._functions):
            values, epsilon = self._on_grid(f)[0], self._epsilon
            ax.plot(across, values, color=colour, lw=width, label=f"{whose}f(x)")
            if place == 0 and epsilon:
                edges = values - epsilon, values + epsilon
                ax.fill_between(across, *edges, color=BLUE, alpha=0.15, lw=0, label="tube f ± ε")
        drawing.scatter_rows(ax, self.problem, self._points)

    def _draw_surface(self, ax: Axes) -> None:
        """Draw a regressor of two features: lines of equal f, and points coloured by their y."""
        from matplotlib.ticker import MaxNLocator

        (across, up, _), y, points = self._window, self.problem.y, self._points
        size = drawing.point_size(len(points))
        drawing.dots(ax, points, s=size, c=y, cmap="viridis", linewidths=0)
        ax.figure.colorbar(ax.collections[-1], ax=ax, label="y", shrink=0.8)
        levels = list(MaxNLocator(7).tick_values(y.min(), y.max()))
        for place, (f, colour, whose, width) in enumerate(self._functions):
            surface, name = (across, up, self._on_grid(f)), f"{whose}f(x)"
            if not drawing.contour(ax, surface, levels, colour, width / 2, "solid", name):
                ax.plot([], [], " ", label=f"{name}: no level in view")
            elif place == 0:
                ax.clabel(ax.collections[-1], fontsize=8)  # type: ignore[arg-type]

    def _draw_votes(self, ax: Axes) -> None:
        problem, (across, up, _), points = self.problem, self._window, self._points
        colours = [f"C{place % 10}" for place in range(len(problem.classes))]
        drawn = self._functions if len(problem.pairs) <= _MOST_PAIRS_DRAWN else []
        for place, (f, colour, whose, width) in enumerate(drawn):
            winner = self._on_grid(partial(_winner, problem, f))
            for k in np.unique(winner).astype(int):
                surface = across, up, (winner == k).astype(float)
                if place == 0:
                    ax.contourf(*surface, [0.5, 1.5], colors=colours[k], alpha=0.15)
                if colour == WRONG:
                    ax.contour(*surface, [0.5], colors=colour, linewidths=width)
            if colour == WRONG:
                ax.plot([], [], color=colour, lw=width, label=f"{whose}boundaries")
        for k, label in enumerate(problem.classes):
            style = {"color": colours[k], "marker": _MARKERS[(k + k // 10) % 10], "linewidths": 0}
            name = f"class {drawing.class_name(label)}" if k < _MOST_CLASSES_NAMED else None
            size = drawing.point_size(len(points))
            drawing.dots(ax, points[problem.y == k], s=size, label=name, **style)
        if self._is_flat:
            ax.set_yticks([])

    @property
    def _caption(self) -> str:
        if self.has_hulls and not self.truth:
            return "The convex hulls of the two classes meet, so no line separates them."
        if not self.truth:
            return "The data" + (" and the boundary $f(x) = 0$." if self._functions else ".")
        if self.left_out:
            return "The old boundary, and the new one without the points that are crossed out."
        if self.problem.is_multiclass:
            return "Where each class wins the vote, and the support vectors of all the pairs."
        if self.problem.is_regressor:
            shown = "$f(x)$, the tube $f(x) ± ε$" if self._is_flat else "Lines of equal $f(x)$"
            return f"{shown} and the support vectors."
        if self.problem.is_classifier:
            return "The boundary $f(x) = 0$, the margins $f(x) = ±1$ and the support vectors."
        return "The region $f(x) ≥ 0$ and the support vectors."

    @property
    def _functions(self) -> list[_Curve]:
        """Each f to draw, the true one first."""
        rival = self.attempt.decision_function if self.attempt else None
        whose = self.attempt.whose if self.attempt else ""
        functions = [_Curve(rival, WRONG, f"{whose} ", 1.3)] if rival else []
        if self.truth:
            name, width = ("old " if self.left_out else "true ", 2.6) if rival else ("", 1.8)
            functions.insert(0, _Curve(self.truth.decision_function, TRUE, name, width))
        return functions

    @property
    def _annotated(self) -> Function | None:
        """The classifier whose w and slacks are drawn. None unless it is the only one in view."""
        functions, problem = self._functions, self.problem
        can_be = problem.is_classifier and (self._is_flat or problem.kernel == "linear")
        return functions[0].f if can_be and len(functions) == 1 and self._has_margins else None

    @property
    def _has_margins(self) -> bool:
        return bool(self.truth or (self.attempt and self.attempt.has_margins))

    @property
    def _is_flat(self) -> bool:
        """Whether the data has one feature. The vertical axis then shows f or y."""
        return self.problem.n_features == 1

    @property
    def _epsilon(self) -> float | None:
        given = self.problem.epsilon if self.problem.uses("epsilon") else None
        return self.truth.epsilon if self.truth and self.problem.is_regressor else given

    @cached_property
    def _points(self) -> np.ndarray:
        """The position of each row. With one feature, its height is its regression target, or 0."""
        X = dense(self.problem.X)
        heights = self.problem.y if self.problem.is_regressor else np.zeros(len(X))
        return np.column_stack([X[:, 0], heights]) if self._is_flat else X

    @cached_property
    def _in_view(self) -> np.ndarray:
        """The points to keep in view: the rows, any new points, and the origin if there is no b."""
        more = [] if self.new_points is None else [*self.new_points]
        if self.problem.intercept == "none" and self.problem.n_rows <= drawing.MOST_NUMBERED:
            more.append(np.zeros(self.problem.n_features))
        return np.vstack([self._points, *(np.r_[z, 0][:2] for z in more)])

    @cached_property
    def _window(self) -> drawing.Window:
        if not self._is_flat:
            return drawing.window(self._in_view)
        across = drawing.window(self._in_view * [1, 0]).across
        if self.problem.is_classifier:
            return drawing.Window(across, np.array([-3.0, 3.0]), to_scale=False)
        f, epsilon = self.truth.decision_values if self.truth else [], self._epsilon or 0.0
        heights = np.r_[self._points[:, 1], np.add(f, epsilon), np.subtract(f, epsilon)]
        room = 0.25 * np.ptp(heights) or abs(heights[0]) or 1.0
        up = np.array([heights.min() - room, heights.max() + room])
        return drawing.Window(across, up, to_scale=False)

    def _on_grid(self, f: Function) -> np.ndarray:
        """Return f on the window's grid, in rows from the bottom to the top."""
        across, up, _ = self._window
        with np.errstate(all="ignore"):
            if self._is_flat:
                return np.tile(drawing.drawable(f(across[:, None])), (2, 1))
            grid = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
            return drawing.drawable(f(grid)).reshape(len(up), -1)

    def _shown_alpha(self) -> tuple[np.ndarray, np.ndarray, str] | None:
        attempt = self.attempt
        if self.problem.is_multiclass:
            return None
        if attempt and attempt.alpha is not None and attempt.decision_values is not None:
            return attempt.alpha, attempt.decision_values, f"{attempt.whose} α"
        return (self.truth.alpha, self.truth.decision_values, "optimal α") if self.truth else None


def _winner(problem: Problem, f: Function, Z: np.ndarray) -> np.ndarray:
    return votes(problem, f(Z)).argmax(axis=1)
