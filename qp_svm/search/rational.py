"""Arithmetic in fractions for the active-set method: exact, or rounded to many bits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from qp_svm.data.arrays import Indices, Objects
from qp_svm.data.rationals import (
    floats,
    has_independent_columns,
    rational,
    rationals,
    working_precision,
)
from qp_svm.formulations import StandardForm
from qp_svm.proof.kernel import PreciseKernel
from qp_svm.search.active_set import groups_among, slopes
from qp_svm.search.feasible import balanced
from qp_svm.search.floating import FloatArithmetic

# With at most this many free variables, solving in full precision is as fast as improving a float
# solution.
SMALL_FACE = 24


@dataclass
class Budget:
    """How many high-precision multiplications all the searches for one problem may still do."""

    left: float


class ExactArithmetic:
    def __init__(self, kernel: PreciseKernel, form: StandardForm, budget: Budget) -> None:
        self.kernel, self.form, self.budget = kernel, form, budget
        self._last_block: dict[bytes, tuple[Objects, int]] = {}

    def gradient(self, beta: Objects) -> Objects:
        problem = self.kernel.problem
        terms = problem.n_features if problem.kernel == "linear" else int((beta != 0).sum())
        self.budget.left -= problem.n_rows * (terms + 100)
        with working_precision(self.kernel.precision):
            return rationals(self.form.p - self.kernel.Q_times(self.form, beta))

    def noise(self, beta: Objects) -> Any:
        return 0

    def can_hold(self, beta: Objects) -> bool:
        return True

    def flat_direction(self, k: Indices) -> Objects | None:
        M = fmpq_mat(self.system(k)[0]).numer_denom()[0]
        if has_independent_columns(M):
            return None
        basis, nullity = M.nullspace()
        return rationals(fmpq(basis[i, 0]) for i in range(len(k))) if nullity else None

    def newton_direction(self, k: Indices, gradient: Objects) -> Objects:
        M, divisor = self.system(k)
        right = [*(gradient[k] * divisor), *[0] * (len(M) - len(k))]
        return rationals(fmpq_mat(M).solve(fmpq_mat(len(M), 1, right)).entries()[: len(k)])

    def tidy(self, beta: Objects) -> Objects:
        return beta

    def may_go_on(self) -> bool:
        return self.budget.left > 0

    def system(self, k: Indices) -> tuple[list[list[Any]], int]:
        """Return the KKT matrix [[Q × divisor, Aᵀ], [A, 0]] for the variables k, and the divisor.

        A has a row for each equality, with 1 for each variable in it.
        """
        if (key := k.tobytes()) not in self._last_block:
            self._last_block = {key: self.kernel.Q_block(self.form, k)}
        Q, divisor = self._last_block[key]
        m, d = len(k), self.kernel.problem.n_features
        self.budget.left -= m**2 * (100 + d / 10 + m * (1 + self.kernel.entry_bits / 256) / 8)
        A = np.array(groups_among(self.form, k), dtype=int).reshape(-1, m).astype(object)
        return np.block([[Q, A.T], [A, 0 * A @ A.T]]).tolist(), divisor


class RoundedArithmetic(ExactArithmetic):
    """Arithmetic that rounds β to the kernel's precision after each step, but keeps it feasible."""

    def __init__(
        self, kernel: PreciseKernel, form: StandardForm, budget: Budget, floating: FloatArithmetic
    ) -> None:
        super().__init__(kernel, form, budget)
        self.floating = floating
        self._last_slope: dict[bytes, fmpq] = {}

    def noise(self, beta: Objects) -> fmpq:
        return self._magnitude(beta) * self._share_of_bits(0.9)

    def can_hold(self, beta: Objects) -> bool:
        return not self.form.is_hard or bool(self._magnitude(beta) * self._share_of_bits(0.5) < 1)

    def flat_direction(self, k: Indices) -> None:
        """Return None: no special step is needed in a direction without curvature.

        `_solve_with_ridge` adds a tiny value to the diagonal, so the Newton step follows such a
        direction to a bound.
        """

    def newton_direction(self, k: Indices, gradient: Objects) -> Objects:
        slope = slopes(self.form, k, gradient)
        size = abs(slope).max()
        if size == 0:
            return slope
        # If the equations are well conditioned, each cheap solve in floats gains about 12 digits.
        gaining = 100 * size < self._last_slope.get(k.tobytes(), 101 * size)
        self._last_slope = {k.tobytes(): size}
        if len(k) > SMALL_FACE and gaining and not (face := self.floating.face(k)).is_flat:
            direction = rationals(face.newton_direction(floats(slope / size))) * size
        else:
            direction = self._solve_with_ridge(k, slope)
        for mask in groups_among(self.form, k):
            direction[np.flatnonzero(mask)[abs(direction[mask]).argmax()]] -= direction[mask].sum()
        return direction

    def tidy(self, beta: Objects) -> Objects:
        form, alpha = self.form, self.form.sign * beta
        largest = alpha.max()
        grid = fmpq(2) ** (largest.p.bit_length() - largest.q.bit_length() - self.kernel.precision)
        dust = largest * self._share_of_bits(0.7)
        for i in np.flatnonzero(form.is_free(beta)):
            if alpha[i] < dust:
                alpha[i] = fmpq(0)
            elif form.capped and form.cap[i] - alpha[i] < dust:
                alpha[i] = form.cap[i]
            else:
                alpha[i] = (alpha[i] / grid).floor() * grid
        return balanced(form, form.sign * alpha)

    def _solve_with_ridge(self, k: Indices, slope: Objects) -> Objects:
        rows, divisor = self.system(k)
        m = len(k)
        with working_precision(self.kernel.precision):
            M = arb_mat(rows)
            smallest = min((abs(M[i, i]) for i in range(m) if M[i, i] != 0), default=arb(1))
            for i in range(m):
                M[i, i] += (abs(M[i, i]) + smallest) * self._share_of_bits(0.75)
            right = arb_mat(len(rows), 1, [*(slope * divisor), *[0] * (len(rows) - m)])
            moves = M.solve(right, nonstop=True, algorithm="approx").entries()[:m]
            if not all(move.is_finite() for move in moves):
                return 0 * slope
            # Adding the largest entry and subtracting it again rounds the tiny entries to 0.
            largest = max(abs(move).mid() for move in moves)
            return rationals(move + largest for move in moves) - rational(largest)

    def _magnitude(self, beta: Objects) -> fmpq:
        longest, p = self.floating.lengths.max(), np.abs(self.floating.form.p).max()
        return rational(p) + abs(beta).sum() * rational(longest) ** 2

    def _share_of_bits(self, share: float) -> fmpq:
        return fmpq(1, 2 ** int(share * self.kernel.precision))
