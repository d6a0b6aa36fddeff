"""The optimum that a derivation shows, and the KKT case of each constraint at that optimum."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from qp_svm.data.rationals import rationals
from qp_svm.derivation.route import SmallDual
from qp_svm.derivation.setting import Constraint, Setting
from qp_svm.display.numbers import Number
from qp_svm.display.values import Values
from qp_svm.proof.kernel import precise_kernel
from qp_svm.solving.levels import exact_truth
from qp_svm.symmetric import has_symmetric_form, symmetric
from qp_svm.truth import Truth


class Solved(Values):
    """The values at the optimum that the derivation shows.

    If many α are optimal, two are natural: the one found by hand, and the symmetric one (of least
    norm). This class holds the simpler of the two.

    For a ν-SVC, a `Truth` has w, b and f divided by ρ. Multiply by `scale` to get the primal's.
    """

    def __init__(self, s: Setting, truth: Truth, rows: Sequence[int] | None = None) -> None:
        self.setting = s
        self.symmetric_alpha: Sequence[Number] | None = None
        if has_symmetric_form(truth):
            least_norm = symmetric(truth)
            self.symmetric_alpha = Values(least_norm).alpha
            candidates = [_found(s, truth), least_norm] if s.few_rows else [least_norm]
            truth = min(candidates, key=_difficulty)
        super().__init__(truth, rows)
        # t is the ρ or ε that the primal solves for. t_low and t_high are its optimal range.
        self.t: Number = 0
        self.t_low: Number = 0
        self.t_high: Number = 0
        if self.problem.kind.b_is_minus_rho:
            self.t, self.t_low, self.t_high = -self.b, -self.b_high, -self.b_low
        elif self.width:
            self.t, self.t_low, self.t_high = self.width
        self.scale: Number = self.t if self.problem.kind.divides_by_width else 1

    @property
    def is_symmetric(self) -> bool:
        return self.alpha == self.symmetric_alpha

    def is_at_cap(self, c: Constraint) -> bool:
        return self.setting.capped and self.alpha[c.place] == self.upper[c.row]

    def is_free(self, c: Constraint) -> bool:
        return self.alpha[c.place] != 0 and not self.is_at_cap(c)

    def w_text(self, factor: Number = 1) -> str | None:
        """Write the coordinates of factor × w, or return None if they cannot be written out."""
        w = None if self.w is None else [factor * x for x in self.w]
        return self.setting.w_text(w, [factor * c for c in self.coef])

    def w_times(self, i: int) -> Number:
        """Return w·x_i. A value that is within its error of 0 is returned as 0."""
        product: Any = (self.f[i] - self.b) * self.scale
        if self.truth.exact or abs(product) > 2 * self.truth.decision_error * self.scale:
            return product
        return 0

    @cached_property
    def slacks(self) -> list[Number]:
        """The slack of each constraint, in the order of α."""
        s = self.setting
        if s.is_c_svc:
            return list(self.slack)
        slacks: list[Number] = [0] * len(self.alpha)
        b = 0 if s.no_b else self.b * self.scale
        for c in s.constraints:
            if s.squared:
                slacks[c.place] = s.ridge(c.row) * self.alpha[c.place]
            elif self.is_at_cap(c) and (self.truth.exact or c.row not in self._on_an_edge):
                edge = c.target + s.width_direction * self.t
                shortfall: Any = edge - c.sign * (self.w_times(c.row) + b)
                slacks[c.place] = shortfall if shortfall > 0 else 0
        return slacks

    @cached_property
    def _on_an_edge(self) -> set[int]:
        """The rows on an edge. Their slack is 0, though floats might give a tiny value."""
        return set(self.truth.on_margin.tolist())


def _found(s: Setting, truth: Truth) -> Truth:
    """Return the optimum that the working by hand finds, after proving that it is optimal."""
    if not s.is_c_svc:
        return truth
    alpha = dict(zip(s.rows, SmallDual(s, s.rows).optimum, strict=True))
    beta = [y * alpha.get(i, Fraction(0)) for i, y in enumerate(s.y)]
    return exact_truth(precise_kernel(s.problem), rationals(beta))


def _difficulty(truth: Truth) -> tuple[int, int]:
    """Return a sort key. An α is simpler if it has fewer values, or else smaller denominators."""
    assert truth.exact
    values = set(truth.exact.alpha) - {0}
    return len(values), max((value.denominator for value in values), default=1)
