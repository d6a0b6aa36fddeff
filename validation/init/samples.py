"""The few small problems on which a solver is tried."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import qp_svm
from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.kernels import gram
from validation.cases import Case, suite
from validation.cases.case import EVERYDAY
from validation.cases.variants import with_rbf_gamma

NEW_POINTS = 100  # enough that a slightly wrong b changes some prediction
MAX_ROWS = 20
TEXTBOOK_POLY = {"gamma": 1, "coef0": 1, "degree": 2}  # (x·z + 1)²


@dataclass(frozen=True, eq=False)
class Sample:
    problem: Problem
    _with_other_C: dict[float, "Sample"] = field(default_factory=dict)
    _with_other_gamma: dict[float, "Sample"] = field(default_factory=dict)

    @cached_property
    def points(self) -> np.ndarray:
        """Return the training rows, followed by points between pairs of them."""
        X, random = self.problem.X, np.random.RandomState(0)
        first, second = X[random.randint(len(X), size=(2, NEW_POINTS))]
        return np.vstack([X, first + random.rand(NEW_POINTS, 1) * (second - first)])

    @cached_property
    def K(self) -> np.ndarray:
        """Return the kernel between `points` and the training rows."""
        return gram(self.problem, self.points)

    @cached_property
    def truth(self) -> qp_svm.Truth:
        truth = qp_svm.solve(self.problem)
        assert isinstance(truth, qp_svm.Truth)
        return truth

    @cached_property
    def has_optimum(self) -> bool:
        """Return False for a hard margin on data that cannot be separated."""
        try:
            return self.truth is not None
        except BadInput:
            return False

    @cached_property
    def g(self) -> np.ndarray:
        """Return the optimal f − b at `points`."""
        return self.K @ self.truth.dual_coef

    @cached_property
    def with_alpha_at_C(self) -> "Sample":
        """Return this sample with a C so small that some α reaches it."""
        return self.changed(C=min(self.problem.C, self.truth.alpha.max() / 2))

    def changed(self, **changes: Any) -> "Sample":
        return Sample(self.problem.replace(**changes))

    def with_gamma(self, gamma: float) -> "Sample":
        """Return this RBF sample with another γ and the same K. It is cached, as in `with_C`."""
        if gamma not in self._with_other_gamma:
            self._with_other_gamma[gamma] = Sample(with_rbf_gamma(self.problem, gamma))
        return self._with_other_gamma[gamma]

    def with_C(self, C: float) -> "Sample":
        """Return this sample with another C. It is cached, so that its results can be reused."""
        if C not in self._with_other_C:
            other = self.changed(C=C)
            if not other.has_optimum:  # centre the rows, and drop those that are misclassified
                X, y = self.problem.X - self.problem.X.mean(axis=0), self.problem.y
                rows = y * self.changed(X=X).truth.decision_values > 0.1
                with suppress(BadInput):
                    other = self.changed(X=X[rows], y=y[rows], C=C)
            self._with_other_C[C] = other
        return self._with_other_C[C]


def solvable_with(samples: list[Sample], C: float) -> list[Sample]:
    """Return the samples with this C, without those that then have no optimum."""
    return [sample.with_C(C) for sample in samples if sample.with_C(C).has_optimum]


def law_of(factors: Mapping[Sample, float]) -> str:
    """Return an expression such as "2 / {n_rows}" that gives each sample's factor, or ""."""
    if len(factors) < 2:
        return ""
    n, C = (np.array([getattr(one.problem, name) for one in factors]) for name in ("n_rows", "C"))
    laws = {"": 1, " / {n_rows}": 1 / n, " * {n_rows}": n, " / {C}": 1 / C, " * {C}": C}
    laws[" / {C} / {n_rows}"] = 1 / (C * n)
    for text, varying in laws.items():
        constants = np.array([*factors.values()]) / varying
        if 0 < constants[0] < np.inf and np.allclose(constants, constants[0], rtol=0.01, atol=0):
            return f"{float(f'{constants.mean():.3g}'):g}{text}"
    return ""


def samples_of(kind: Mapping[str, Any], kernel: str) -> list[Sample]:
    """Return two samples: one of 8 to 20 rows, and a tiny one with two features.

    `kind` has keywords for `suite`. The sizes differ, so an array's length shows whether it is α or
    w. A value that is the same on both samples is a setting.
    """
    # The everyday cases are made to upset b, so they would hide where a solver keeps it.
    small = suite(**kind, max_rows=MAX_ROWS, exclude=f"{EVERYDAY}-*")
    cases = [case for case in small if _is_usable(case.problem)]
    own = [case for case in cases if case.problem.kernel == kernel]
    telling = (case for case in _easiest_first(own or cases) if _is_telling(case.problem, kernel))
    larger = next(telling, _easiest_first(cases)[0])
    flat = [case for case in own or cases if case.problem.n_features == 2 and case is not larger]
    chosen = [larger, _easiest_first(flat)[0]] if flat else [larger]
    settings = TEXTBOOK_POLY if kernel == "poly" else {}
    first, *rest = (case.problem.replace(kernel=kernel, **settings) for case in chosen)
    # Some solvers take the first row's class as +1. That shows only if the first labels differ.
    if first.is_classifier:
        rest = [one.replace(y=-one.y) if one.y[0] == first.y[0] else one for one in rest]
    return [Sample(problem) for problem in (first, *rest)]


def _is_usable(problem: Problem) -> bool:
    is_plain_data = problem.sample_weight is None and problem.kernel in ("linear", "rbf", "poly")
    return is_plain_data and problem.n_rows > 2 and np.isfinite(problem.C)


def _is_telling(problem: Problem, kernel: str) -> bool:
    """Return True if α and w differ in length, C is not the usual default 1, and some α is 0.

    If no α were 0, a list for the support vectors alone would look like one for all the rows.
    """
    is_square = abs(problem.n_rows - problem.n_features) < 2
    if problem.n_rows < 8 or is_square or (problem.uses("C") and problem.C == 1):
        return False
    return not Sample(problem.replace(kernel=kernel)).truth.dual_coef.all()


def _easiest_first(cases: list[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: bool(case.stress))
