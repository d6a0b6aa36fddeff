"""Record a textbook SMO on a problem, step by step, in fractions while they stay short."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm import Problem, Truth, kernels
from qp_svm.data.numerals import format_number
from qp_svm.display.as_json import versioned
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.solving import solve_one
from smo.result import Status
from smo.textbook import Run, State, Step, pair_step, platt_steps, simplified_steps
from smo.textbook.state import Number

MAX_EXACT_CELLS = 2_000
# A longer numerator or denominator makes the trace go on in floats. This is more than is printed,
# since a later step may shorten a fraction.
LONGEST_FRACTION = 10**18


@dataclass(frozen=True)
class Entry:
    step: Step
    chosen: bool  # whether the user named the pair
    objective: Number
    distance: Number | None  # how far the objective is below the optimum


@dataclass(frozen=True)
class Start:
    K: Callable[[int], np.ndarray]  # returns row k of the Gram matrix, in fractions if possible
    C: np.ndarray
    alpha: np.ndarray
    b: Number
    objective: Number
    distance: Number | None


@dataclass(frozen=True)
class Trace:
    problem: Problem
    algorithm: str | None  # "platt", "simplified", or None for the chosen pairs alone
    truth: Truth | None
    why_no_truth: Exception | None
    start: Start
    entries: list[Entry]
    state: State
    status: str  # a `Status`, or "unfinished" when the chosen pairs did not reach the optimum
    violation: Number
    tol: float

    @property
    def converged(self) -> bool:
        return self.status == Status.CONVERGED

    @property
    def violators(self) -> list[int]:
        return _violators(self.state, self.tol)

    @property
    def w(self) -> np.ndarray | None:
        if self.problem.kernel != "linear":
            return None
        X = self.problem.X if self.state.epsilon else self.problem.exact.X
        return (self.state.alpha * self.state.y) @ X

    def as_json(self, eta_sign: int) -> dict[str, Any]:
        w = self.w
        content = {
            "algorithm": self.algorithm,
            "eta": "K_ii + K_jj - 2 K_ij" if eta_sign > 0 else "2 K_ij - K_ii - K_jj",
            "status": str(self.status),
            "converged": self.converged,
            "violation": float(self.violation),
            "optimum": self.truth and self.truth.objective,
            "alpha": self.state.alpha.astype(float),
            "w": None if w is None else w.astype(float),
            "b": float(self.state.b),
            "b_bounds": [float(bound) for bound in self.state.b_bounds()],
            "objective": float(self.state.objective()),
            "steps": [_entry_json(entry, eta_sign) for entry in self.entries],
        }
        return versioned(content)


def record(
    problem: Problem,
    pairs: Sequence[tuple[int, int]],
    algorithm: str | None,
    *,
    alpha: Sequence[Fraction] | None = None,
    b: Fraction = Fraction(0),
    tol: float = 1e-3,
    seed: int = 0,
    max_steps: int = 10_000,
    max_passes: int | None = None,
) -> Trace:
    """Make an SMO step on each of `pairs`, and then on the pairs that the algorithm chooses."""
    state = _start(problem, alpha or [Fraction(0)] * problem.n_rows, b)
    run = Run(state, problem.first_copy, tol, seed, max_steps)
    try:
        truth, why_no_truth = solve_one(problem), None
    except (BadInput, SolverFailed) as error:  # The steps can be shown without the optimum.
        truth, why_no_truth = None, error

    def objective_and_distance() -> tuple[Number, Number | None]:
        objective = state.objective()
        if truth is None:
            return objective, None
        return objective, (truth.exact or truth).objective - objective

    def steps() -> Iterator[Step]:
        yield from (pair_step(state, i, j) for i, j in pairs)
        if algorithm == "platt":
            yield from platt_steps(run)
        elif algorithm == "simplified":
            yield from simplified_steps(run, max_passes=max_passes)

    start = Start(state.K, state.C, state.alpha.copy(), state.b, *objective_and_distance())
    entries: list[Entry] = []
    with np.errstate(all="ignore"):  # An overflow shows in the status.
        for step in run.follow(steps()):
            entries.append(Entry(step, len(entries) < len(pairs), *objective_and_distance()))
            if not state.epsilon and not _all_short([*state.alpha, state.b]):
                state.round_to_floats()
        violation = run.violation()
        if run.status is Status.CONVERGED and _violators(state, tol):
            # α is optimal, but the last step computed b from only its own pair. Choose a b that
            # suits all points.
            state.b = sum(state.b_bounds()) / 2
            state.refresh()
    only_chosen = algorithm is None and len(entries) == len(pairs)
    status = "unfinished" if only_chosen and run.status is Status.STALLED else run.status
    return Trace(
        problem, algorithm, truth, why_no_truth, start, entries, state, status, violation, tol
    )


def _violators(state: State, tol: float) -> list[int]:
    return [k for k in range(len(state.y)) if state.violates_kkt(k, tol)]


def _start(problem: Problem, alpha: Sequence[Fraction], b: Fraction) -> State:
    y = problem.y.astype(int).astype(object)
    C = np.array([math.inf if bound is None else bound for bound in problem.exact.upper], object)
    alphas = np.array(alpha, object)
    _require_feasible(alphas, y, C)
    K = _exact_kernel(problem)
    if K is not None and _all_short([*alphas, b, *filter(math.isfinite, C)]):
        return State(K, y, C, alphas, b)

    def float_K(k: int) -> np.ndarray:
        return kernels.gram(problem, columns=np.array([k])).ravel()

    return State(float_K, problem.y, problem.upper, alphas.astype(float), float(b))


def _exact_kernel(problem: Problem) -> Callable[[int], np.ndarray] | None:
    if problem.kernel not in ("linear", "poly", "precomputed") or problem.X.size > MAX_EXACT_CELLS:
        return None
    exact = problem.exact

    def of_products(products: np.ndarray) -> np.ndarray:
        poly = problem.kernel == "poly"
        return (exact.gamma * products + exact.coef0) ** problem.degree if poly else products

    if not _all_short(exact.X.flat):
        return None
    if problem.kernel == "precomputed":
        return lambda k: exact.X[k]
    if not _all_short(of_products((exact.X * exact.X).sum(axis=1))):
        return None
    return lambda k: of_products(exact.X @ exact.X[k])


def _all_short(values: Any) -> bool:
    return all(max(abs(x.numerator), x.denominator) < LONGEST_FRACTION for x in values)


def _require_feasible(alpha: np.ndarray, y: np.ndarray, C: np.ndarray) -> None:
    if len(alpha) != len(y):
        raise BadInput(f"--alpha has {len(alpha)} values for {len(y)} points")
    for k in np.flatnonzero((alpha < 0) | (alpha > C))[:1]:
        raise BadInput(
            f"--alpha: {format_number(alpha[k])} for point {k + 1} is not between 0 and "
            f"C = {format_number(C[k])}"
        )
    if balance := alpha @ y:
        raise BadInput(f"--alpha: Σ α y is {format_number(balance)}, and SMO must start from 0")


def _entry_json(entry: Entry, eta_sign: int) -> dict[str, Any]:
    values = asdict(entry.step) | {"objective": entry.objective, "distance": entry.distance}
    values["eta"] = eta_sign * entry.step.eta
    rows = {name: values.pop(name) for name in "ij"}
    floats = {name: None if x is None else float(x) for name, x in values.items()}
    exact = {name: str(x) for name, x in values.items() if _is_exact(x) and _all_short([x])}
    in_fractions = _is_exact(entry.step.b)
    return rows | floats | {"moved": entry.step.moved, "exact": exact if in_fractions else None}


def _is_exact(value: Any) -> bool:
    return isinstance(value, int | Fraction)
