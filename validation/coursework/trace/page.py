"""Show a trace of SMO: its rules, each step with its numbers, the result, and convergence plots."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qp_svm import NotSeparable, kernels
from qp_svm.display import (
    Block,
    Contents,
    Document,
    Figure,
    Fold,
    Formula,
    Inline,
    Math,
    Paragraph,
    Strong,
    prose,
    say,
)
from qp_svm.display.document import PageOnly
from qp_svm.display.numbers import cell, number, numbers
from qp_svm.display.pictures import Attempt, Scene
from qp_svm.display.summary import MOST_ROWS_SHOWN, about, row_table
from smo.result import Status
from validation.coursework.trace.record import Trace
from validation.coursework.trace.step import StepPage, noise_as_zero

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIRST_SHOWN = 20
_MOST_OPEN = 5  # in HTML, the algorithm's later steps start closed
_MOST_ALPHAS = 12
_MOST_BOXES = 30  # only this many steps get a picture, since drawing is slow

_TITLES = {None: "SMO on your pairs", "platt": "Platt's SMO", "simplified": "Simplified SMO"}
_ENDINGS = {
    Status.STALLED: "the algorithm stopped with the KKT conditions unmet",
    Status.OUT_OF_ITERATIONS: "the limit came first, and --steps raises it",
    Status.NOT_SEPARABLE: "one point has both labels, so the hard-margin dual has no maximum",
    "unfinished": "name more --pairs, or go on with --algorithm",
}


def trace_document(trace: Trace, description: str, eta_sign: int, every_step: bool) -> Document:
    """Build the page. The result is last, where a terminal shows it. HTML also has it first."""
    last, steps, shown = len(trace.entries), list[Block](), 0
    for count, entry in enumerate(trace.entries, 1):
        if every_step or entry.chosen or count <= FIRST_SHOWN or count >= last - 1:
            shown += 1
            page = StepPage(trace, count - 1, eta_sign)
            title = prose(f"Step {count}: $i = {page.i}$, $j = {page.j}$")
            is_open = count <= _MOST_OPEN or entry.chosen
            steps.append(Fold(title, list(page.blocks(shown <= _MOST_BOXES)), is_open))
        elif count == last - 2:
            steps.append(Paragraph(f"The steps up to {count:,} are left out; --all shows them."))
    picture, *others = _figures(trace)
    blocks: list[Block] = [
        about(trace.problem, description, "point"),
        PageOnly(lambda: [*_outcome(trace), picture]),
        *([Contents()] if shown <= _MOST_BOXES else []),
        Fold("The rules", _rules(trace, eta_sign)),
        *steps,
        Fold("The end", [*_outcome(trace), *_standing(trace), *others]),
    ]
    return Document(f"{_TITLES[trace.algorithm]}, step by step", blocks)


def _rules(trace: Trace, eta_sign: int) -> list[Block]:
    ours, theirs = "K_{ii} + K_{jj} − 2K_{ij}", "2K_{ij} − K_{ii} − K_{jj}"
    if eta_sign > 0:
        convention = f"Notes that write $η = {theirs}$ get its negative, and subtract"
        convention += ": --negative-eta shows that."
    else:
        convention = f"Notes that write $η = {ours}$ get its negative, and add."
    start = trace.start
    alpha = numbers(start.alpha.tolist()) if start.alpha.any() else "0"
    if trace.truth is None:
        optimum = Paragraph(f"There is no optimum to measure against: {trace.why_no_truth}.")
    else:
        best = (trace.truth.exact or trace.truth).objective
        optimum = say(f"At the optimum, $W^* = {number(best, 10)}$.")
    return [
        Formula(
            "f(x) = Σ α_k y_k K(x_k, x) + b,  E_k = f(x_k) − y_k\n"
            'L = max(0, α_j − α_i),  H = min(C, C + α_j − α_i)  "if" y_i ≠ y_j\n'
            'L = max(0, α_i + α_j − C),  H = min(C, α_i + α_j)  "if" y_i = y_j\n'
            f"η = {ours if eta_sign > 0 else theirs}\n"
            f'"new" α_j = α_j {"+" if eta_sign > 0 else "−"} {{y_j (E_i − E_j)}}/{{η}},'
            '  "clipped to" [L, H]\n'
            '"new" α_i = α_i − y_i y_j Δα_j\n'
            "b_1 = b − E_i − y_i Δα_i K_{ii} − y_j Δα_j K_{ij}\n"
            "b_2 = b − E_j − y_i Δα_i K_{ij} − y_j Δα_j K_{jj}\n"
            "W = Σ α_k − ½ ΣΣ α_k α_n y_k y_n K(x_k, x_n)"
        ),
        say(
            f"The new $b$ is $b_1$ if $0 < α_i < C$, else $b_2$ if $0 < α_j < C$, else their mean. "
            f"{convention}"
        ),
        say(
            f"Start from $α = {alpha}$ and $b = {number(start.b)}$, "
            f"where $W = {number(start.objective)}$."
        ),
        optimum,
    ]


def _outcome(trace: Trace) -> list[Block]:
    state, steps = trace.state, len(trace.entries)
    after = "after 1 step" if steps == 1 else f"after {steps:,} steps"
    outcome: Inline
    if trace.converged:
        outcome = [Strong("Converged", "good"), f" {after}."]
    else:
        why = _ENDINGS[trace.status]
        if isinstance(trace.why_no_truth, NotSeparable) and trace.status != Status.NOT_SEPARABLE:
            why = "the data is not separable, so no number of steps will do; use a finite C"
        outcome = [Strong("Not converged", "warning"), f" {after} ({trace.status}): {why}."]
    w = trace.w
    lines = [f"α = {numbers(state.alpha.tolist())}"] if len(state.y) <= _MOST_ALPHAS else []
    lines += [] if w is None else [f"w = {numbers(w.tolist())}"]
    lines.append(f"b = {number(state.b)},  W = {number(state.objective(), 10)}")
    return [Paragraph(outcome), Formula("\n".join(lines))]


def _standing(trace: Trace) -> list[Block]:
    state = trace.state
    blocks: list[Block] = [
        say(
            f"The most violating pair misses the KKT conditions by ${number(trace.violation)}$, "
            f"and the tolerance is ${number(trace.tol)}$."
        ),
    ]
    last_b = trace.entries[-1].step.b if trace.entries else trace.start.b
    if float(last_b) != float(state.b):
        low, high = sorted(state.b_bounds())
        blocks.append(
            say(
                f"The steps leave $b = {number(last_b)}$, which does not suit every point. "
                f"Together they need ${number(low)} ≤ b ≤ {number(high)}$, so we take the middle."
            )
        )
    return [*blocks, *_rows(trace)]


def _rows(trace: Trace) -> list[Block]:
    """Make a table of each point's α, error E and KKT status. SMO picks the next pair by these."""
    state = trace.state
    violating = trace.violators
    rows = list(range(len(state.y)))
    if len(rows) > MOST_ROWS_SHOWN:
        rows = sorted({*violating, *np.flatnonzero(state.alpha).tolist()})
    shown = rows[:MOST_ROWS_SHOWN]
    columns: dict[str, Sequence[Inline]] = {
        "$α$": [cell(state.alpha[k]) for k in shown],
        "$E$": [Math(noise_as_zero(state.E[k])) for k in shown],
        "$y f(x)$": [cell(state.y[k] * state.E[k] + 1) for k in shown],
        "KKT": [Strong("violated", "bad") if k in violating else "met" for k in shown],
    }
    table = row_table(trace.problem, shown, columns, "rrrl", noun="point")
    if len(state.y) <= MOST_ROWS_SHOWN:
        return [table]
    some = "The" if shown == rows else f"The first {len(shown)} of the {len(rows):,}"
    return [say(f"{some} points that have $α > 0$ or violate their condition:"), table]


def _figures(trace: Trace) -> list[Block]:
    """Return the pictures. The boundary is first, if it can be drawn."""
    problem, state = trace.problem, trace.state
    alpha, b = state.alpha.astype(float), float(state.b)
    attempt = Attempt(
        lambda Z: kernels.kernel_sum(problem, alpha * problem.y, Z) + b,
        alpha,
        state.E.astype(float) + problem.y,
        trace.violators,
        whose="SMO's",
    )
    caption = "The dual objective $W$ never falls."
    figures: list[Block] = [Figure(partial(_draw_objective, trace), prose(caption))]
    if trace.truth is not None and any((entry.distance or 0) > 0 for entry in trace.entries):
        caption = "Its distance from the optimum, $W^* − W$, on a logarithmic scale."
        figures.append(Figure(partial(_draw_distance, trace), prose(caption)))
    scene = Scene(problem, trace.truth, attempt)
    drawn = scene.figures()
    return [drawn[0], *figures, *drawn[1:]] if scene.has_boundary else [*figures, *drawn]


def _draw_objective(trace: Trace, ax: "Axes") -> None:
    objectives = [trace.start.objective, *(entry.objective for entry in trace.entries)]
    _curve(ax, objectives, "dual objective W")
    if trace.truth is not None:
        ax.axhline(trace.truth.objective, color="#222222", lw=1, ls="dashed", label="optimum W*")
        ax.legend(frameon=False, loc="lower right")


def _draw_distance(trace: Trace, ax: "Axes") -> None:
    distances = np.array(
        [trace.start.distance, *(entry.distance for entry in trace.entries)], float
    )
    _curve(ax, np.where(distances > 0, distances, np.nan).tolist(), "W* − W")
    ax.set_yscale("log")
    for step in np.flatnonzero(distances <= 0)[:1]:
        ax.axvline(step, color="#222222", lw=1, ls="dotted", label="optimum reached")
        ax.legend(frameon=False, loc="upper center")


def _curve(ax: "Axes", values: list[float], name: str) -> None:
    marker = "o" if len(values) <= 40 else ""
    ax.plot(np.array(values, float), color="#1f6fb4", marker=marker, markersize=4)
    ax.set(xlabel="step", ylabel=name)
    ax.locator_params(axis="x", integer=True)
