"""A problem's numbers as fractions, for the proofs."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from qp_svm.data.arrays import Numbers, Objects


@dataclass(frozen=True, eq=False)
class ExactData:
    """All the numbers of a problem, as fractions. C is None for a hard margin."""

    points: Numbers
    targets: Numbers
    given_weights: Numbers | None  # class weights included
    C: Fraction | None
    gamma: Fraction
    coef0: Fraction
    nu: Fraction
    epsilon: Fraction
    intercept_scaling: Fraction

    @cached_property
    def y(self) -> Objects:
        return self.targets.exact()

    @cached_property
    def X(self) -> Objects:
        return self.points.exact()

    @cached_property
    def sample_weight(self) -> Objects | None:
        return None if self.given_weights is None else self.given_weights.exact()

    @cached_property
    def weights(self) -> list[Fraction]:
        """Each row's weight. Row i has C_i = C × its weight."""
        ones = [Fraction(1)] * len(self.targets.floats)
        return ones if self.sample_weight is None else list(self.sample_weight)

    @cached_property
    def upper(self) -> list[Fraction | None]:
        """The upper bound on each row's α, or None if there is no bound."""
        if self.sample_weight is None:
            return [self.C] * len(self.targets.floats)
        if self.C is None:
            return [None if weight else Fraction(0) for weight in self.sample_weight]
        return [self.C * weight for weight in self.sample_weight]
