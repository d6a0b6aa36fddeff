"""List the kernels that a solver may have used by mistake, and compute f − b with each."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, dense, is_sparse, products, variance
from qp_svm.formulations import formulation_of
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Finding, Judged, Rule, fitted_rule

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
_STATED = "as the model file states"


@dataclass(frozen=True)
class Variant:
    """One kernel: its form and its parameters."""

    form: str  # a key of FORMULAS
    gamma: float
    degree: int
    coef0: float
    how: tuple[str, ...] = ()  # the common mistakes that give this kernel

    @property
    def is_stated(self) -> bool:
        return self.how == (_STATED,)

    def by(self, how: str, **changes: Any) -> "Variant":
        """Return this kernel with `changes`. `how` describes the mistake that causes them."""
        return replace(self, how=(how,), **changes)

    @property
    def formula(self) -> str:
        return FORMULAS[self.form].format(**vars(self))


class KernelVariants:
    """Computes g_i = Σ_j coef_j K(x_i, x_j) on some rows i, for kernels like the problem's."""

    def __init__(self, problem: Problem, coef: np.ndarray, rows: np.ndarray) -> None:
        self.problem = problem
        self.right = Variant(problem.kernel_name, problem.gamma, problem.degree, problem.coef0)
        support = np.flatnonzero(coef)
        self.coef, self.A, self.B = coef[support], problem.X[rows], problem.X[support]
        self.blocks: dict[str | None, np.ndarray] = {}
        self.sums: dict[Variant, np.ndarray] = {}

    def pairs(self, form: str) -> np.ndarray:
        """Return the matrix of distances, or of products x·z, that this form of kernel needs."""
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
        """Yield the kernels to try: common mistakes, then each form with its best γ."""
        right = self.right
        if right.form not in FORMULAS:
            return
        if stated:
            values = {name: value for name, value in stated.items() if name != "kernel"}
            yield right.by(_STATED, form=stated["kernel"], **values)
        yield from self.distinct(self.usual())
        for form in {"rbf": ("rbf", "unsquared"), "linear": ()}.get(right.form, (right.form,)):
            yield self.fit_gamma(replace(right, form=form), misfit)

    def distinct(self, variants: Iterable[Variant]) -> list[Variant]:
        """Merge equal kernels, keeping all their mistakes' names. Leave out the right kernel."""
        by_formula: dict[str, Variant] = {}
        for variant in variants:
            if known := by_formula.get(variant.formula):
                variant = replace(known, how=known.how + variant.how)
            by_formula[variant.formula] = variant
        by_formula.pop(self.right.formula, None)
        return list(by_formula.values())

    def likeliest_gammas(self) -> list[Variant]:
        return self.distinct(self.other_gammas())[: th.LIKELIEST]

    def usual(self) -> Iterator[Variant]:
        right, gammas = self.right, self.usual_gammas()
        if right.form == "linear":
            for how in ("1/features", "scikit-learn's default"):
                yield right.by(f"an RBF kernel, γ = {how}", form="rbf", gamma=gammas[how])
            return
        yield right.by("the kernel is ignored", form="linear")
        yield from self.other_gammas()
        if right.form == "rbf":
            for form, how in FORM_MISTAKES.items():
                yield right.by(how, form=form)
            for name, gamma in list(gammas.items())[: th.LIKELIEST]:
                how = f"{FORM_MISTAKES['unsquared']}, and γ has become {name}"
                yield right.by(how, form="unsquared", gamma=gamma)
            return
        for coef0 in (0.0, 1.0, -right.coef0):
            yield right.by(f"coef0 has become {coef0:g}", coef0=coef0)
            yield right.by("γ and coef0 are ignored", gamma=1.0, coef0=coef0)
        yield right.by("γ multiplies coef0 too", coef0=right.gamma * right.coef0)
        if right.form == "poly":
            for degree in sorted({1, 2, 3, right.degree + 1, max(right.degree - 1, 1)}):
                yield right.by(f"the degree has become {degree}", degree=degree)

    def other_gammas(self) -> Iterator[Variant]:
        for how, gamma in self.usual_gammas().items():
            yield self.right.by(f"γ has become {how}", gamma=gamma)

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
        right, gamma = self.right, variant.gamma
        shows = _ShowsOn(right.form)
        rules = [Rule(how, shows) for how in variant.how]
        if not rules:  # The solver may always use this γ, or always this multiple of the given γ.
            how = FORM_MISTAKES.get(variant.form, "γ fitted to the answer")
            rules = [fitted_rule(how, shows, value) for value in (gamma, gamma / right.gamma)]
        return Finding(
            "wrong-kernel",
            f"{subject} K = {variant.formula} ({HOW}); K should be {right.formula}.",
            {} if "linear" in (variant.form, right.form) else {"used": gamma, "gamma": right.gamma},
            rules=tuple(rules),
        )


@dataclass(frozen=True)
class _ShowsOn:
    """Tests whether a mistake in `kernel` is visible on a case: the case must use that kernel."""

    kernel: str

    def __call__(self, _: Rule, case: Judged) -> bool:
        return case.problem.kernel_name == self.kernel and shows_its_kernel(case)


def shows_its_kernel(case: Judged) -> bool:
    """Return False for a wrong answer with every α at a bound. Almost any kernel matches it."""
    if case.answer.alpha is None or not case.diagnosis:
        return True
    alpha, upper = case.answer.alpha, formulation_of(case.problem).form.upper
    return bool(((alpha > th.DUST * alpha.max()) & (alpha < (1 - th.DUST) * upper)).any())


def _distances(A: Matrix, B: Matrix, metric: str) -> np.ndarray:
    if not (is_sparse(A) and A.shape[0] and B.shape[0]):
        return cdist(dense(A), dense(B), metric)
    from sklearn.metrics import pairwise_distances

    if metric == "sqeuclidean":
        return pairwise_distances(A, B, "euclidean") ** 2
    return pairwise_distances(A, B, metric)
