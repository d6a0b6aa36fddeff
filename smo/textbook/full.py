"""Platt's full SMO (MSR-TR-98-14). The error cache is `State.E`, kept for every row."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from smo.inputs import read_inputs
from smo.result import Result
from smo.textbook.step import Step
from smo.textbook.stopping import MAX_ITER, Run, solve_with


def platt_steps(run: Run) -> Iterator[Step]:
    """Sweep all rows, then the free rows until they settle, and so on until nothing changes."""
    state = run.state
    examine_all = True
    while True:
        if examine_all:
            state.refresh()
        changed = False
        for i in range(len(state.y)) if examine_all else state.free_rows().tolist():
            if step := _examine(run, i):
                changed = True
                yield step
        if examine_all and not changed:
            return
        examine_all = not changed


def _examine(run: Run, i: int) -> Step | None:
    """If row i violates its KKT condition, step with the first partner that makes progress."""
    if run.violates_kkt(i):
        for j in _partners(run, i):
            if step := run.try_pair(i, j):
                return step
    return None


def _partners(run: Run, i: int) -> Iterator[int]:
    """The free row with the largest |E_i − E_j|; then every free row; then every row."""
    E, free = run.state.E, run.state.free_rows()
    if len(free) > 1:
        yield int(free[np.argmax(abs(E[i] - E[free]))])
    for rows in (free.tolist(), range(len(E))):
        start = run.random.randrange(len(rows)) if rows else 0  # so as not to favour early rows
        yield from rows[start:]
        yield from rows[:start]


def platt(
    X: Any,
    y: Any,
    C: float = 1.0,
    tol: float = 1e-3,
    seed: int | None = 0,
    *,
    max_iter: int = MAX_ITER,
    kernel: Any = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Any = None,
) -> Result:
    """Solve by Platt's SMO. Warns, and says so in `status`, if it stops short of `tol`."""
    inputs = read_inputs(X, y, C, kernel, gamma, degree, coef0, sample_weight)
    result = solve_with(platt_steps, inputs, tol, seed, max_iter)
    result.warn_unless_converged(tol)
    return result
