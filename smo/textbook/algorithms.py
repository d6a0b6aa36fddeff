"""Two ways to choose pairs: the simplified SMO of course notes, and Platt's (MSR-TR-98-14)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from smo import tuning
from smo.aliases import KernelLike, MatrixLike
from smo.inputs import read_count, read_inputs
from smo.result import Result
from smo.textbook.step import Step
from smo.textbook.stopping import Run, solve_with


def simplified_steps(run: Run, max_passes: int | None = None) -> Iterator[Step]:
    """Pair each row that violates its KKT condition with a random other row.

    Stop after `max_passes` passes over the data in a row have changed nothing. A row may have only
    one useful partner, which a pass finds with probability 1 / (n − 1). So the usual 10 or 40
    passes can stop too early, and our default is 20 n.
    """
    n = len(run.state.y)
    max_passes = tuning.PASSES_PER_ROW * n if max_passes is None else max_passes
    passes, max_passes = 0, read_count("max_passes", max_passes)
    while passes < max_passes:
        changed = False
        for i in range(n):
            if run.violates_kkt(i):
                j = (i + run.random.randrange(1, n)) % n  # any row but i
                if step := run.try_pair(i, j):
                    changed = True
                    yield step
        passes = 0 if changed else passes + 1
        if passes == 1 and (run.has_converged() or not any(map(run.violates_kkt, range(n)))):
            return  # The remaining passes have nothing to find.


def platt_steps(run: Run) -> Iterator[Step]:
    """Pass over all rows, then over the free rows until they stop changing, and repeat.

    A row is free if 0 < α < C. Stop when a pass over all rows changes nothing.
    """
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
    """Yield the free row with the largest |E_i − E_j|, then every free row, then every row."""
    E, free = run.state.E, run.state.free_rows()
    if len(free) > 1:
        yield int(free[np.argmax(abs(E[i] - E[free]))])
    for rows in (free.tolist(), range(len(E))):
        start = run.random.randrange(len(rows)) if rows else 0  # a random start favours no row
        yield from rows[start:]
        yield from rows[:start]


def simplified(
    X: MatrixLike,
    y: ArrayLike,
    C: float = 1.0,
    tol: float = 1e-3,
    seed: int | None = 0,
    *,
    max_passes: int | None = None,
    max_iter: int = tuning.TEXTBOOK_STEPS,
    kernel: KernelLike = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> Result:
    """Solve by the simplified SMO. Warns, and says so in `status`, if it stops short of `tol`.

    seed: for the random choice of partners.
    max_passes: how many sweeps in a row may change nothing; by default 20 for each row.
    max_iter: the most steps to take.
    X, y, C, tol, kernel, gamma, degree, coef0, sample_weight: as in `smo.solve`.
    """
    inputs = read_inputs(X, y, C, sample_weight, kernel, gamma, degree, coef0)
    steps = partial(simplified_steps, max_passes=max_passes)
    return solve_with(steps, inputs, tol, seed, max_iter).with_warning(tol)


def platt(
    X: MatrixLike,
    y: ArrayLike,
    C: float = 1.0,
    tol: float = 1e-3,
    seed: int | None = 0,
    *,
    max_iter: int = tuning.TEXTBOOK_STEPS,
    kernel: KernelLike = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> Result:
    """Solve by Platt's SMO. Warns, and says so in `status`, if it stops short of `tol`.

    seed: for the row at which each search for a partner starts.
    max_iter: the most steps to take.
    X, y, C, tol, kernel, gamma, degree, coef0, sample_weight: as in `smo.solve`.
    """
    inputs = read_inputs(X, y, C, sample_weight, kernel, gamma, degree, coef0)
    return solve_with(platt_steps, inputs, tol, seed, max_iter).with_warning(tol)
