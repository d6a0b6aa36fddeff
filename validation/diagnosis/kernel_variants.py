"""The kernels that a solver may have used by mistake, and their sums over given coefficients."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, dense, is_sparse, products, variance
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import Finding, Rule
from validation.diagnosis.mistakes import fitted_rule

FORMULAS = {
    "linear": "x·z",
    "poly": "({gamma:.4g} x·z + {coef0:.4g})^{degree}",
    "sigmoid": "tanh({gamma:.4g} x·z + {coef0:.4g})",
    "rbf": "exp(−{gamma:.4g} ‖x − z‖²)",
    "unsquared": "exp(−{gamma:.4g} ‖x − z‖)",
    "manhattan": "exp(−{gamma:.4g} ‖x − z‖₁)",
}
METRICS = {"rbf": "sqeuclidean", "unsquared": "euclidean", "manhattan": "cityblock"}
FORM_MISTAKES = {
    "unsquared": "the distance is not squared",
    "manhattan": "the differences are not squared",
}


@dataclass(frozen=True)
class Variant:
    form: str
    gamma: float
    degree: int
    coef0: float
    how: str = ""  # the usual mistake that gives it, if any

    @property
    def formula(self) -> str:
        return FORMULAS[self.form].format(**vars(self))


class KernelVariants:
    """Σ_j coef_j K(x_i, x_j) on some rows i, for kernels near the problem's."""

    def __init__(self, problem: Problem, coef: np.ndarray, rows: np.ndarray) -> None:
        self.problem = problem
        self.right = Variant(problem.kernel_name, problem.gamma, problem.degree, problem.coef0)
        support = np.flatnonzero(coef)
        self.coef, self.A, self.B = coef[support], problem.X[rows], problem.X[support]
        self.blocks: dict[str | None, np.ndarray] = {}
        self.sums: dict[Variant, np.ndarray] = {}

    def pairs(self, form: str) -> np.ndarray:
        """What this form of kernel is a function of: a distance, or else x·z."""
        if (metric := METRICS.get(form)) not in self.blocks:
            A, B = self.A, self.B
            self.blocks[metric] = _distances(A, B, metric) if metric else products(A, B)
        return self.blocks[metric]

    def g(self, variant: Variant) -> np.ndarray:
        if variant not in self.sums:
            self.sums[variant] = self.block(variant) @ self.coef
        return self.sums[variant]

    def block(self, variant: Variant) -> np.ndarray:
        pairs = self.pairs(variant.form)
        if variant.form in ("poly", "sigmoid"):
            inner = variant.gamma * pairs + variant.coef0
            return inner**variant.degree if variant.form == "poly" else np.tanh(inner)
        return pairs if variant.form == "linear" else np.exp(-variant.gamma * pairs)

    def candidates(
        self, misfit: Callable[[np.ndarray], float], stated: dict[str, Any]
    ) -> Iterator[Variant]:
        """The usual mistakes, then each form with the γ that fits best."""
        right = self.right
        if right.form not in FORMULAS:
            return
        if stated:
            values = {name: value for name, value in stated.items() if name != "kernel"}
            yield replace(right, form=stated["kernel"], **values, how="as the model file states")
        yield from (variant for variant in self.usual() if variant.formula != right.formula)
        for form in {"rbf": ("rbf", "unsquared"), "linear": ()}.get(right.form, (right.form,)):
            yield self.fit_gamma(replace(right, form=form), misfit)

    def usual(self) -> Iterator[Variant]:
        right, gammas = self.right, self.usual_gammas()
        if right.form == "linear":
            for how in ("1/features", "scikit-learn's default"):
                yield replace(right, form="rbf", gamma=gammas[how], how=f"an RBF kernel, γ = {how}")
            return
        yield replace(right, form="linear", how="the kernel is ignored")
        yield from self.other_gammas()
        if right.form == "rbf":
            for form, how in FORM_MISTAKES.items():
                yield replace(right, form=form, how=how)
            for name, gamma in list(gammas.items())[: th.LIKELIEST]:
                how = f"{FORM_MISTAKES['unsquared']}, and γ has become {name}"
                yield replace(right, form="unsquared", gamma=gamma, how=how)
            return
        for coef0 in (0.0, 1.0, -right.coef0):
            yield replace(right, coef0=coef0, how=f"coef0 has become {coef0:g}")
            yield replace(right, gamma=1.0, coef0=coef0, how="γ and coef0 are ignored")
        yield replace(right, coef0=right.gamma * right.coef0, how="γ multiplies coef0 too")
        if right.form == "poly":
            for degree in sorted({1, 2, 3, right.degree + 1, max(right.degree - 1, 1)}):
                yield replace(right, degree=degree, how=f"the degree has become {degree}")

    def other_gammas(self) -> Iterator[Variant]:
        for how, gamma in self.usual_gammas().items():
            yield replace(self.right, gamma=gamma, how=f"γ has become {how}")

    def usual_gammas(self) -> dict[str, float]:
        gamma, d = np.float64(self.problem.gamma), self.problem.n_features
        gammas = {
            "γ/2, a factor of 2": gamma / 2,
            "2γ, a factor of 2": 2 * gamma,
            "1/(2γ²), as when it is used as σ": 1 / (2 * gamma**2),
            "1/γ², as when it is used as σ without the 2": 1 / gamma**2,
            "1/(2γ), as when it is used as σ²": 1 / (2 * gamma),
            "1/γ, as when it divides": 1 / gamma,
            "γ²": gamma**2,
            "√(1/(2γ)), as when σ is used as γ": np.sqrt(1 / (2 * gamma)),
            "1, as when it is ignored": 1.0,
            "1/features": 1 / d,
            "scikit-learn's default": 1 / (d * (variance(self.problem.X) or 1.0)),
        }
        return {how: float(value) for how, value in gammas.items()}

    def fit_gamma(self, variant: Variant, misfit: Callable[[np.ndarray], float]) -> Variant:
        def at(log_gamma: float) -> float:
            return min(misfit(self.g(replace(variant, gamma=math.exp(log_gamma)))), 1 / th.TINY)

        grid = np.log(
            variant.gamma * np.geomspace(1 / th.GAMMA_RANGE, th.GAMMA_RANGE, th.GAMMA_TRIES)
        )
        best, step = min(grid, key=at), grid[1] - grid[0]
        bounds, accuracy = (best - step, best + step), {"xatol": th.SAME_FORMULA / 10}
        found = minimize_scalar(at, bounds=bounds, options=accuracy)
        return replace(variant, gamma=math.exp(found.x))

    def finding(self, variant: Variant, subject: str = "It solves the problem with") -> Finding:
        how = variant.how or FORM_MISTAKES.get(variant.form, "γ fitted to the answer")
        values = {"used": variant.gamma, "gamma": self.right.gamma}
        about, gamma = f"{self.right.form} kernel", variant.gamma
        rules = [Rule(about, how)]
        if not variant.how:  # a γ that is fixed, or else a multiple of the given one
            rules = [fitted_rule(about, how, value) for value in (gamma, gamma / self.right.gamma)]
        return Finding(
            "wrong-kernel",
            f"{subject} K = {variant.formula} ({how}); K should be {self.right.formula}.",
            {} if "linear" in (variant.form, self.right.form) else values,
            rules=tuple(rules),
        )


def _distances(A: Matrix, B: Matrix, metric: str) -> np.ndarray:
    if not (is_sparse(A) and A.shape[0] and B.shape[0]):
        return cdist(dense(A), dense(B), metric)
    from sklearn.metrics import pairwise_distances

    is_squared = metric == "sqeuclidean"
    return pairwise_distances(A, B, "euclidean" if is_squared else metric) ** (1 + is_squared)
