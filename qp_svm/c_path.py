"""The optimum of a two-class C-SVC for every C at once, in exact arithmetic.

At an optimum, each row has a "place": inside the margin (α_i = C v_i, where v_i is its weight), on
the margin, or outside it (α_i = 0). While no row changes its place, the KKT conditions are linear
in α, b and C. So the values of C with the same places form an interval, and a linear program finds
its ends. The straight line between optima at the two ends is optimal in the whole interval.

We solve at one C, find its interval, and repeat in the gaps that are left. No step needs a matrix
inverse, a row with 0 < α_i < C_i, or a unique α. So ties and equal rows need no special code.
"""

from __future__ import annotations

import logging
import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from qp_svm.data.arrays import Indices, Objects, read_positive
from qp_svm.data.limits import MAX_MAGNITUDE, MAX_PATH_BITS, MAX_PATH_ROWS, require_at_most
from qp_svm.data.rationals import FLINT_LOCK, fraction, rationals
from qp_svm.errors import BadInput, TooLarge
from qp_svm.formulations import StandardForm, formulation_of
from qp_svm.formulations.standard import middle
from qp_svm.optima.simplex import Endless, Polytope
from qp_svm.problem import Number, Problem, require_problem
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.exact import verify_optimum, verify_piece
from qp_svm.proof.kernel import LinearKernel, PreciseKernel, precise_kernel
from qp_svm.search.active_set import ActiveSet
from qp_svm.search.rational import Budget, ExactArithmetic

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INSIDE, ON, OUTSIDE, UNWEIGHTED = "inside", "on", "outside", "unweighted"
# The next C to try is about this fraction larger than the last C. The last optimum is then a good
# start.
STEP = fmpq(1, 32)

log = logging.getLogger("qp_svm")


class Line(NamedTuple):
    """The formula constant + C × slope."""

    constant: Fraction
    slope: Fraction

    def at(self, C: Fraction) -> Fraction:
        return self.constant + C * self.slope


@dataclass(frozen=True, eq=False)
class Piece:
    """An interval of C on which each part of the optimum is a straight line in C.

    Attributes:
        C: Its ends, as (low, high). The last piece ends at `math.inf`.
        alpha: One optimal α is alpha + C × alpha_slope.
        w: The optimal w is w + C × w_slope. Both are None unless the kernel is linear.
        b_low: The least optimal b, for a C strictly between the ends.
        b_high: The greatest optimal b. It equals `b_low` if some row has 0 < α_i < C_i.
        places: For each row, whether it is "inside", "on" or "outside" the margin, or "unweighted".
    """

    C: tuple[Fraction, Fraction | float]
    alpha: list[Fraction]
    alpha_slope: list[Fraction]
    w: list[Fraction] | None
    w_slope: list[Fraction] | None
    b_low: Line
    b_high: Line
    places: list[str]

    def alpha_at(self, C: Fraction) -> list[Fraction]:
        return [a + C * slope for a, slope in zip(self.alpha, self.alpha_slope, strict=True)]

    def w_at(self, C: Fraction) -> list[Fraction] | None:
        if self.w is None or self.w_slope is None:
            return None
        return [w + C * slope for w, slope in zip(self.w, self.w_slope, strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The optimum of `problem` for every C, as a list of proved `pieces` from C = 0 to C = ∞."""

    problem: Problem
    pieces: list[Piece]

    @property
    def breakpoints(self) -> list[Fraction]:
        """The values of C at which one piece ends and the next begins."""
        return [piece.C[0] for piece in self.pieces[1:]]

    @property
    def is_separable(self) -> bool:
        """Whether the last piece is the hard-margin answer."""
        return INSIDE not in self.pieces[-1].places

    def piece_at(self, C: Number) -> Piece:
        """Return the piece that contains this C.

        If two pieces meet at C, return the earlier one.
        """
        return self.pieces[bisect_left(self.breakpoints, read_positive(C, "C"))]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each α against C, on these Matplotlib axes or on new ones."""
        from qp_svm.display.path import plot_path

        return plot_path(self, ax)

    def _repr_html_(self) -> str:
        from qp_svm.display.path import path_html

        return path_html(self)

    def __repr__(self) -> str:
        return f"<Path: {len(self.pieces)} pieces>"


def path(problem: Problem) -> Path:
    """Return the optimum for every C, as intervals of C with exact formulas for α, w and b.

    Args:
        problem: A two-class C-SVC with the hinge loss, and the linear or the polynomial kernel.
            Its own C is not used. More than 500 rows raise `TooLarge`.
    """
    require_problem(problem, "path")
    if not problem.kind.can_be_hard or problem.loss != "hinge" or problem.is_multiclass:
        raise BadInput("the path over C is for the two-class C-SVC with the hinge loss")
    require_at_most("rows", problem.n_rows, MAX_PATH_ROWS, "the path over C")
    unit = problem.replace(C=1)
    with FLINT_LOCK:
        kernel = precise_kernel(unit)
        if not (kernel.is_rational and is_proved_convex(kernel)):
            raise BadInput(
                "the path over C is exact, so it needs the linear kernel, or poly with coef0 ≥ 0"
            )
        tracer = _Tracer(kernel, formulation_of(unit).exact_form)
        return Path(problem, tracer.pieces())


class _Stretch(NamedTuple):
    """An interval of C in which no row changes its place: inside, on or outside the margin.

    If `high` is None, the interval has no upper end, and `beta_high` is the slope of β in C.
    """

    low: fmpq
    high: fmpq | None
    beta_low: Objects
    beta_high: Objects
    places: Objects


class _Tracer:
    def __init__(self, kernel: PreciseKernel, unit: StandardForm) -> None:
        # `unit` is the dual at C = 1, so its upper bounds on α are the row weights.
        self.kernel, self.unit = kernel, unit

    def pieces(self) -> list[Piece]:
        pieces: list[Piece] = []
        # Intervals that we found but have not reached yet. The nearest one is last.
        ahead: list[_Stretch] = []
        C, beta = fmpq(0), 0 * self.unit.p
        while True:
            if not ahead or ahead[-1].low > C:
                ahead.append(self._stretch_after(C, beta, ahead[-1].low if ahead else None))
                continue
            stretch = ahead.pop()
            # If we tried a C exactly where two pieces meet, its interval is a single point. Skip
            # it.
            if stretch.high != C:
                pieces += self._proved(stretch._replace(low=C, beta_low=beta))
            if stretch.high is None:
                return pieces
            C, beta = stretch.high, stretch.beta_high if stretch.high != C else beta
            if fraction(C) > MAX_MAGNITUDE:
                raise TooLarge(
                    f"the path has a breakpoint past {MAX_MAGNITUDE:g}, which is the limit for C: "
                    "rescale the features"
                )
            log.info(f"{len(pieces)} pieces, up to C = {float(C):.4g}")

    def _form_at(self, C: fmpq) -> StandardForm:
        return replace(self.unit, cap=C * self.unit.cap)

    def _stretch_after(self, C: fmpq, beta: Objects, limit: fmpq | None) -> _Stretch:
        """Solve a little above C (but below `limit`), and return the interval found there."""
        # The first C at which a row changes its place is rarely below 1 / Σ_i v_i K(x_i, x_i),
        # where v_i is the weight of row i.
        first = 1 / (self.unit.cap.sum() * self.kernel.largest_diagonal(self.unit.rows) + 1)
        end = C * (1 + STEP) if C else first
        trial = _short_fraction(C, end if limit is None else min(end, limit))
        form = self._form_at(trial)
        arithmetic = ExactArithmetic(self.kernel, form, Budget(math.inf))
        optimum = ActiveSet(arithmetic, beta * (trial / C) if C else beta).optimise()
        bits = max(value.height_bits() for value in optimum)
        require_at_most("bits in a fraction", bits, MAX_PATH_BITS, "the path over C")

        gradient, multipliers = verify_optimum(self.kernel, form, optimum)
        beyond = form.sign * (form.at_each_variable(map(middle, multipliers)) - gradient)  # y f − 1
        places = np.where(beyond < 0, INSIDE, np.where(beyond > 0, OUTSIDE, ON)).astype(object)
        places[~form.active] = UNWEIGHTED
        return self._stretch_around(trial, optimum, beyond, places)

    def _stretch_around(self, C: fmpq, beta: Objects, beyond: Objects, places: Objects) -> _Stretch:
        """Find how far C can fall and rise before a row moves onto or off the margin."""
        sign, v = self.unit.sign, self.unit.cap
        on = np.flatnonzero(places == ON)
        off = np.flatnonzero((places == INSIDE) | (places == OUTSIDE))
        side = np.where(beyond[off] > 0, 1, -1)

        def quantities(C: fmpq, beta: Objects, beyond: Objects) -> Objects:
            """Return C, and the values that must stay ≥ 0 for the rows to keep their places."""
            alpha = (sign * beta)[on]
            return np.concatenate([[C], alpha, C * v[on] - alpha, side * beyond[off]])

        # The linear program's variables are a step length for each move, and then the quantities.
        moves = self._moves(on, np.where(places == INSIDE, sign * v, 0 * v))
        rates = np.array([quantities(*move) for move in moves], dtype=object).T
        count, r = rates.shape
        tableau = np.hstack([-rates, rationals([0, 1])[np.eye(count, dtype=int)]])
        start = np.concatenate([rationals([0] * r), quantities(C, beta, beyond)])
        program = Polytope(tableau, list(range(r, r + count)), start, [None] * (r + count))
        program.low[:r] = [None] * r
        beta_moves = np.array([beta_move for _, beta_move, _ in moves], dtype=object)

        low = program.extreme(r, -1)
        beta_low = beta + program.x[:r] @ beta_moves
        try:
            high = program.extreme(r, 1)
        except Endless as ray:
            return _Stretch(low, None, beta_low, ray.rates[:r] @ beta_moves / ray.rates[r], places)
        return _Stretch(low, high, beta_low, beta + program.x[:r] @ beta_moves, places)

    def _moves(self, on: Indices, inside: Objects) -> list[tuple[fmpq, Objects, Objects]]:
        """Return a basis of the changes that keep the rows `on` on the margin.

        Each change is (change in C, change in β, change in y f − 1). `inside` is dβ/dC for the rows
        inside the margin. The unknowns are the changes in β for the rows `on`, in C, and in b.
        """
        form, m, has_b = self.unit, len(on), bool(self.unit.sums)
        equations = rationals([0] * ((m + 1) * (m + 2))).reshape(m + 1, m + 2)
        if m:
            Q, divisor = self.kernel.Q_block(form, on)
            equations[:m, :m] = Q * fmpq(1, divisor)
            equations[:m, m] = self.kernel.Q_times(form, inside)[on]
            equations[:m, m + 1] = fmpq(1)
        # If b is free, the last equation keeps Σβ = 0. Otherwise it sets the unknown for b to 0.
        equations[m] = rationals([*[1] * m, inside.sum(), 0] if has_b else [*[0] * m, 0, 1])
        basis, count = fmpq_mat(equations.tolist()).numer_denom()[0].nullspace()
        moves = []
        for j in range(count):
            change = rationals(fmpq(basis[i, j]) for i in range(m + 2))
            change /= abs(change).max()
            beta = change[m] * inside
            beta[on] = change[:m]
            f = self.kernel.Q_times(form, beta) + change[m + 1]
            moves.append((change[m], beta, form.sign * f))
        return moves

    def _proved(self, stretch: _Stretch) -> list[Piece]:
        """Prove this interval of C, and return it as pieces.

        There is more than one piece if the least or the greatest optimal b changes its slope inside
        the interval.
        """
        low, high, unit = stretch.low, stretch.high, self.unit
        # As C → ∞, p becomes negligible. So the slope of β solves the dual with p = 0.
        if high is None:
            slope, far_form = stretch.beta_high, replace(unit, p=0 * unit.p)
        else:
            slope, far_form = (
                (stretch.beta_high - stretch.beta_low) / (high - low),
                self._form_at(high),
            )
        ends = [(self._form_at(low), stretch.beta_low), (far_form, stretch.beta_high)]
        can_rise, can_fall = verify_piece(self.kernel, ends)

        constant = stretch.beta_low - low * slope
        # b ≥ gradient_k wherever β_k can rise, and b ≤ gradient_k wherever β_k can fall.
        if unit.sums:
            gradients = (
                unit.p - self.kernel.Q_times(unit, constant),
                -self.kernel.Q_times(unit, slope),
            )
            lines = np.column_stack(gradients)
            floors, ceilings = lines[can_rise], lines[can_fall]
        else:
            floors = ceilings = unit.c * np.array([[constant.sum(), slope.sum()]])
        alpha, alpha_slope = _fractions(unit.sign * constant), _fractions(unit.sign * slope)
        w, w_slope, places = self._w(constant), self._w(slope), stretch.places.tolist()
        pieces = []
        while True:
            (b_low, corner), (minus_b_high, other) = _highest(floors, low), _highest(-ceilings, low)
            end = min((C for C in (high, corner, other) if C is not None), default=None)
            C = fraction(low), math.inf if end is None else fraction(end)
            least, most = Line(*_fractions(b_low)), Line(*_fractions(-minus_b_high))
            pieces.append(Piece(C, alpha, alpha_slope, w, w_slope, least, most, places))
            if end is None or end == high:
                return pieces
            low = end

    def _w(self, beta: Objects) -> list[Fraction] | None:
        if not isinstance(self.kernel, LinearKernel):
            return None
        numerators, divisor = self.kernel.w(beta)
        return _fractions(numerators / fmpq(divisor))


def _highest(lines: Objects, C: fmpq) -> tuple[Objects, fmpq | None]:
    """Return the line that is highest just after C, and the next C at which another line passes it.

    Each row of `lines` is (constant, slope).
    """
    best = max(lines, key=lambda line: (line[0] + C * line[1], line[1]))
    steeper = lines[lines[:, 1] > best[1]]
    return best, min((best[0] - steeper[:, 0]) / (steeper[:, 1] - best[1]), default=None)


def _short_fraction(low: fmpq, high: fmpq) -> fmpq:
    """Return a fraction with few digits, strictly between `low` and `high`, and near `high`."""
    width = high - low
    step = fmpq(2) ** (width.p.bit_length() - width.q.bit_length() - 3)
    return ((high / step).ceil() - 1) * step


def _fractions(values: Any) -> list[Fraction]:
    return [fraction(value) for value in values]
