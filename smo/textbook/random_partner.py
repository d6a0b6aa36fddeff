"""The simplified SMO of course notes: pair each KKT violator with a random partner."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from smo.inputs import read_count, read_inputs
from smo.result import Result
from smo.textbook.step import Step
from smo.textbook.stopping import MAX_ITER, Run, solve_with


def simplified_steps(run: Run, max_passes: int | None = None) -> Iterator[Step]:
    """Sweep the rows until `max_passes` sweeps in a row change nothing.

    A violator may have just one useful partner, which a sweep finds with chance 1 / (n − 1).
    So the customary 10 or 40 passes stop early, and the default is 20 n.
    """
    n = len(run.state.y)
    max_passes = 20 * n if max_passes is None else read_count("max_passes", max_passes)
    passes = 0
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


def simplified(
    X: Any,
    y: Any,
    C: float = 1.0,
    tol: float = 1e-3,
    seed: int | None = 0,
    *,
    max_passes: int | None = None,
    max_iter: int = MAX_ITER,
    kernel: Any = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Any = None,
) -> Result:
    """Solve by the simplified SMO. Warns, and says so in `status`, if it stops short of `tol`."""
    inputs = read_inputs(X, y, C, kernel, gamma, degree, coef0, sample_weight)
    steps = partial(simplified_steps, max_passes=max_passes)
    result = solve_with(steps, inputs, tol, seed, max_iter)
    result.warn_unless_converged(tol)
    return result
