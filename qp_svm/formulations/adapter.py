"""What a kind of SVM has to say about itself: its standard form, and the way back."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats, Indices, Vector
from qp_svm.data.rationals import rational
from qp_svm.errors import BadInput
from qp_svm.formulations.standard import StandardForm, middle
from qp_svm.problem import Problem

Interval = tuple[Any, Any]  # None is no end


@dataclass(frozen=True)
class Given:
    """A problem's numbers, as floats or as rationals."""

    y: Vector
    C: Vector  # C_i; only the row's weight, where there is no C or it is infinite
    nu: Any
    epsilon: Any
    scaling: Any  # the constant feature of a penalised intercept


@dataclass(frozen=True)
class Readout:
    """An optimum in the formulation's own terms: f(x) = Σ β_k K(x_k, x) / scale + b."""

    b: Any
    b_interval: Interval
    scale: Any = 1
    width: Any = None  # ρ or ε, where the problem solves for one
    width_interval: Interval | None = None


class Formulation(ABC):
    """The defaults suit a classifier whose margin is at 1, and whose one λ is b."""

    width_name = ""  # "rho" or "epsilon", where the problem solves for one
    divides_by_width = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def state(self, given: Given) -> StandardForm: ...

    def require_solvable(self) -> None:  # noqa: B027 (most always are)
        """Refuse at once what is plain to have no optimum."""

    def refusal(self) -> BadInput:
        """The error for a width of 0, where f is divided by it."""
        return BadInput(f"{self.width_name} is 0")

    def read_out(self, beta: Vector, multipliers: Sequence[Interval], width: Any = None) -> Readout:
        """From an optimal β and each group's optimal λ; at this width, if one is given."""
        if multipliers:
            return Readout(middle(multipliers[0]), multipliers[0])
        b = (
            self.exact_form.c * beta.sum()
            if beta.dtype == object
            else self.form.c * math.fsum(beta)
        )
        return Readout(b, (b, b))

    def multipliers(self, b: float, width: float) -> tuple[float, ...]:
        """The way back from `read_out`. Where there is no group, b stands for cΣβ."""
        return (b,)

    def alpha_from(self, dual_coef: Floats) -> tuple[Floats, float]:
        """The α and the scale that give these coefficients, one for each row."""
        return dual_coef * self.form.sign, 1.0

    def unit(self, g: Floats, w_squared: float) -> float:
        """What a tolerance on f is a share of, given an optimum's f − b and ‖w‖²."""
        return 1.0

    @cached_property
    def form(self) -> StandardForm:
        p = self.problem
        C = p.upper if math.isfinite(p.C) else p.weights
        return self.state(Given(p.y, C, p.nu, p.epsilon, p.intercept_scaling))

    @cached_property
    def exact_form(self) -> StandardForm:
        e = self.problem.exact
        C = _shared(e.weights if e.C is None else e.upper)
        numbers = map(rational, (e.nu, e.epsilon, e.intercept_scaling))
        return self.state(Given(_shared(e.y), C, *numbers))

    def _with_loss_and_intercept(
        self, given: Given, rows: Indices, sign: Indices, p: Vector
    ) -> StandardForm:
        """A free b gives Σβ = 0, and a penalised one adds a constant to K.

        The loss C_i ξ_i caps α_i at C_i, and C_i ξ_i² adds 1/(2C_i) to the diagonal in its place.
        """
        problem, C, zero = self.problem, given.C[rows], 0 * given.nu
        is_soft = math.isfinite(problem.C)
        squared = is_soft and problem.loss == "squared-hinge"
        return StandardForm(
            rows,
            sign,
            p,
            cap=C,
            capped=is_soft and not squared,
            sums=(zero,) if problem.intercept == "free" else (),
            c=given.scaling**2 if problem.intercept == "penalised" else zero,
            d=1 / (2 * np.where(C > 0, C, C.max())) if squared else None,
        )


def _shared(values: Any) -> Vector:
    """As rationals. A million rows mostly hold the same few numbers, so each is converted once."""
    converted = {key: rational(value) for key, value in {id(v): v for v in values}.items()}
    return np.array([converted[id(value)] for value in values], dtype=object)
