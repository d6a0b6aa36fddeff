"""An adapter holds every fact about one kind of SVM: its names, and its dual in the standard form.

To add a kind, write a subclass of `Formulation`. docs/architecture.md lists the other steps.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from qp_svm.data.arrays import Floats, Indices, Vector
from qp_svm.data.rationals import rational
from qp_svm.errors import BadInput
from qp_svm.formulations.standard import StandardForm, middle

if TYPE_CHECKING:
    from qp_svm.problem import Problem

Interval = tuple[Any, Any]  # None stands for an end at infinity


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
    """The defaults suit a classifier whose margin is at 1, and whose one λ is b.

    The class attributes are true of every problem of this kind, and `problem.kind` gives them.
    `formulation_of(problem)` gives the instance, which knows the problem's numbers too.
    """

    name: ClassVar[str]  # as in `Problem(svm=...)`
    task: ClassVar[Literal["classification", "regression", "one-class"]] = "classification"
    parameters: ClassVar[tuple[str, ...]]  # the keywords of `Problem` that it uses; C or ν first
    can_be_hard: ClassVar[bool] = False  # whether C may be infinite
    equality: ClassVar[str]  # the dual's equality where b is free, as reports write it
    width_name: ClassVar[str] = ""  # "rho" or "epsilon", where the problem solves for one
    divides_by_width: ClassVar[bool] = False  # whether w, b and f are reported divided by ρ
    b_is_minus_rho: ClassVar[bool] = False  # whether its textbook writes f = w·x − ρ
    libsvm_type: ClassVar[str]  # the `svm_type` of a LIBSVM model
    libsvm_number: ClassVar[int]  # the -s option of `svm-train`
    sklearn_class: ClassVar[str]  # the kernel estimator in `sklearn.svm`

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def state(self, given: Given) -> StandardForm:
        """The dual in the standard form. It is called once with floats and once with rationals."""

    def require_solvable(self) -> None:  # noqa: B027 (most kinds always have an optimum)
        """Refuse at once a problem that clearly has no optimum."""

    def refusal(self) -> BadInput:
        """The error for a width of 0, where f is divided by it."""
        return BadInput(f"{self.width_name} is 0")

    def read_out(self, beta: Vector, multipliers: Sequence[Interval], width: Any = None) -> Readout:
        """From an optimal β and each group's optimal λ; at this width, if one is given."""
        if multipliers:
            return Readout(middle(multipliers[0]), multipliers[0])
        if beta.dtype == object:
            b = self.exact_form.c * beta.sum()
        else:
            b = self.form.c * math.fsum(beta)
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
        C = _as_rationals(e.weights if e.C is None else e.upper)
        nu, epsilon, scaling = map(rational, (e.nu, e.epsilon, e.intercept_scaling))
        return self.state(Given(_as_rationals(e.y), C, nu, epsilon, scaling))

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


def _as_rationals(values: Any) -> Vector:
    """A million rows mostly hold the same few numbers, so each is converted once."""
    converted = {key: rational(value) for key, value in {id(v): v for v in values}.items()}
    return np.array([converted[id(value)] for value in values], dtype=object)
