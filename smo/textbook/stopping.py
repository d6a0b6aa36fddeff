"""Run an algorithm until it ends or reaches a limit, and report whether it really converged."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from smo import tuning
from smo.aliases import Matrix
from smo.errors import BadInput, Status
from smo.inputs import Inputs, read_count, read_positive
from smo.result import Expansion, Result
from smo.textbook.state import Number, State
from smo.textbook.step import Step, Unbounded, pair_step


class _OutOfIterations(Exception):
    pass


@dataclass
class Run:
    """One run of an algorithm. It tests rows, takes steps and counts them for the algorithm."""

    state: State
    points: Matrix  # used only to test whether two rows of the data are equal
    tol: float
    seed: int | None = 0
    max_iter: int = tuning.TEXTBOOK_STEPS

    def __post_init__(self) -> None:
        self.tol = read_positive("tol", self.tol)
        self.max_iter = read_count("max_iter", self.max_iter)
        self.random = random.Random(None if self.seed is None else read_count("seed", self.seed))
        self.iterations = self.looks = 0
        self.status = Status.STALLED

    def violates_kkt(self, i: int) -> bool:
        self._look()
        # If every row is within tol / 2 of its condition, every pair is within tol.
        return self.state.violates_kkt(i, self.tol / 2)

    def try_pair(self, i: int, j: int) -> Step | None:
        """Take a step on this pair and return it, or return None if α does not move."""
        self._look()
        if not self.state.pair_violates(i, j, self.tol / 2):
            return None
        step = pair_step(self.state, i, j)
        if not step.moved:
            return None
        self.iterations += 1
        return step

    def _look(self) -> None:
        """Count one test of a row or a pair, so that a search for a step cannot go on for ever."""
        self.looks += 1
        most_looks = tuning.LOOKS_PER_STEP * max(self.max_iter, tuning.TEXTBOOK_STEPS)
        if self.iterations >= self.max_iter or self.looks > most_looks:
            raise _OutOfIterations

    def follow(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Yield the same steps. After the last one, `status` says how the run ended."""
        try:
            yield from steps
        except _OutOfIterations:
            self.status = Status.OUT_OF_ITERATIONS
        except Unbounded as unbounded:
            # Only equal points with opposite labels prove it: rounding can also make η = 0.
            x_i, x_j = (self.points[[k]] for k in unbounded.args)
            if not (x_i != x_j).sum():
                self.status = Status.NOT_SEPARABLE
        if self.has_converged():
            self.status = Status.CONVERGED

    def violation(self) -> Number:
        """Return the KKT violation of the worst pair, after computing the errors again."""
        self.state.refresh()
        low, high = self.state.b_bounds()
        return max(low - high, 0)

    def has_converged(self) -> bool:
        """Return whether the violation, plus its rounding error, is at most `tol`."""
        state = self.state
        if not self.violation() <= self.tol:
            return False
        sizes = sum(state.alpha[k] * abs(state.K(k)) for k in np.flatnonzero(state.alpha).tolist())
        rounding = tuning.FEW_ROUNDINGS * state.epsilon * np.max(sizes)
        balanced = abs(state.alpha @ state.y) <= tuning.IMBALANCE * state.alpha.sum()
        return bool(balanced and self.violation() + rounding <= self.tol)


def solve_with(
    steps: Callable[[Run], Iterator[Step]],
    inputs: Inputs,
    tol: float,
    seed: int | None,
    max_iter: int,
) -> Result:
    if len(inputs.classes) > 2:
        raise BadInput(f"y holds {len(inputs.classes)} classes: for more than two, use smo.solve")
    state = State.at_zero(inputs)
    run = Run(state, inputs.X, tol, seed, max_iter)
    with np.errstate(all="ignore"):  # An overflow shows in the status.
        for _ in run.follow(steps(run)):
            pass
        # The last step's b suits only its own pair. If no row is free, that b can be very wrong.
        b = float(sum(state.b_bounds()) / 2)
        w = inputs.X.T @ (state.alpha * state.y) if inputs.kernel.name == "linear" else None
        violation, objective = float(run.violation()), float(state.objective())
    coef = state.alpha * state.y
    return Result(
        alpha=state.alpha,
        dual_coef=coef,
        w=w,
        b=b,
        status=run.status,
        iterations=run.iterations,
        violation=violation,
        objective=objective,
        classes=inputs.classes,
        expansion=Expansion.of(inputs, coef),
    )
