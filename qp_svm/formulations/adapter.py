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

Interval = tuple[Any, Any]  # (low, high). None means that the interval has no bound on that side.


@dataclass(frozen=True)
class Given:
    """The numbers of a problem, all as floats or all as exact fractions."""

    y: Vector
    # C_i for each row. If the SVM has no C, or C is infinite, it is just the row's weight.
    C: Vector
    nu: Any
    epsilon: Any
    scaling: Any  # `intercept_scaling`, which matters only if b is penalised.


@dataclass(frozen=True)
class Readout:
    """The b, and the ρ or ε, of an optimum. The model is f(x) = Σ β_k K(x_k, x) / scale + b."""

    b: Any
    b_interval: Interval
    scale: Any = 1
    width: Any = None  # ρ or ε, if it is a variable of the problem.
    width_interval: Interval | None = None


class Formulation(ABC):
    """The base class of the adapters. An adapter describes one kind of SVM.

    The default methods suit a classifier with its margin at y f = 1, whose dual has one equality.
    The multiplier λ of that equality is b. `standard.py` explains β, λ and the groups.

    `problem.kind` gives the class, whose attributes are true for every problem of this kind.
    `formulation_of(problem)` gives an instance, which also knows the problem's numbers.
    """

    name: ClassVar[str]  # as in `Problem(svm=...)`
    task: ClassVar[Literal["classification", "regression", "one-class"]] = "classification"
    # The keywords of `Problem` that it uses, with C or ν first.
    parameters: ClassVar[tuple[str, ...]]
    can_be_hard: ClassVar[bool] = False  # whether C may be infinite
    equality: ClassVar[str]  # How reports write the dual's equality when b is free.
    width_name: ClassVar[str] = ""  # "rho" or "epsilon", if the problem has that variable.
    divides_by_width: ClassVar[bool] = False  # whether w, b and f are reported divided by ρ
    b_is_minus_rho: ClassVar[bool] = False  # whether textbooks write f = w·x − ρ for this SVM
    libsvm_type: ClassVar[str]  # the `svm_type` of a LIBSVM model
    libsvm_number: ClassVar[int]  # the -s option of `svm-train`
    sklearn_class: ClassVar[str]  # the kernel estimator in `sklearn.svm`

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def state(self, given: Given) -> StandardForm:
        """Return the dual in the standard form. The numbers `given` are floats or fractions."""

    def require_solvable(self) -> None:  # noqa: B027 (most kinds always have an optimum)
        """Raise an error if a quick check shows that the problem has no optimum."""

    def refusal(self) -> BadInput:
        """Return the error to raise when f must be divided by ρ (the width), but ρ is 0."""
        return BadInput(f"{self.width_name} is 0")

    def read_out(self, beta: Vector, multipliers: Sequence[Interval], width: Any = None) -> Readout:
        """Compute b, and ρ or ε, from an optimal β and each group's interval of optimal λ.

        If several ρ are optimal, `width` can choose one of them.
        """
        if multipliers:
            return Readout(middle(multipliers[0]), multipliers[0])
        if beta.dtype == object:
            b = self.exact_form.c * beta.sum()
        else:
            b = self.form.c * math.fsum(beta)
        return Readout(b, (b, b))

    def multipliers(self, b: float, width: float) -> tuple[float, ...]:
        """Compute each group's λ from b and the width (ρ or ε).

        This reverses `read_out`. If the dual has no equality, and so no λ, the result holds b
        itself.
        """
        return (b,)

    def alpha_from(self, dual_coef: Floats) -> tuple[Floats, float]:
        """Return the α that gives these row coefficients, and the scale that f was divided by."""
        return dual_coef * self.form.sign, 1.0

    def unit(self, g: Floats, w_squared: float) -> float:
        """Return the size of f that a relative tolerance is multiplied by.

        `g` is the optimum's f − b on each row, and `w_squared` is its ‖w‖².
        """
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
        """Build the standard form for the problem's choice of intercept and loss.

        A free b adds the constraint Σβ = 0. A penalised b adds a constant to K. The loss C_i ξ_i
        gives the bound α_i ≤ C_i. The loss C_i ξ_i² gives no bound, but adds 1/(2C_i) to Q_ii.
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
    """Convert the values to fractions. Many rows share one value, so each is converted once."""
    converted = {key: rational(value) for key, value in {id(v): v for v in values}.items()}
    return np.array([converted[id(value)] for value in values], dtype=object)
