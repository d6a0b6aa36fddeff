"""A training problem: the data, the kind of SVM and its parameters, checked once."""

from __future__ import annotations

import hashlib
import itertools
import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from qp_svm.data import arrays, matrices, targets
from qp_svm.data.arrays import Floats, Indices, Numbers, Objects
from qp_svm.data.exact import ExactData
from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.data.limits import MAX_DEGREE, MAX_MAGNITUDE
from qp_svm.data.numerals import format_number
from qp_svm.errors import BadInput
from qp_svm.formulations import ADAPTERS, Formulation

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

T = TypeVar("T")
Points: TypeAlias = "ArrayLike | sparray | spmatrix"  # one row for each point
Number = float | Fraction | str  # a string is a numeral, such as "1/3"
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
KERNEL_PARAMETERS = {
    "rbf": ("gamma",),
    "poly": ("degree", "gamma", "coef0"),
    "sigmoid": ("gamma", "coef0"),
}
SVM_PARAMETERS = {name: adapter.parameters for name, adapter in ADAPTERS.items()}
INTERCEPTS = ("free", "none", "penalised")
LOSSES = ("hinge", "squared-hinge")


@dataclass(frozen=True, eq=False)
class Pair:
    """One pair of classes, from a problem with more than two classes."""

    classes: tuple[Any, Any]  # their labels; the second is +1
    rows: Indices  # their rows in the whole problem
    problem: Problem  # the two-class problem on those rows


class Problem:
    """An SVM problem, which cannot be changed. By default it is the two-class C-SVC.

    A float means the decimal that Python prints for it, so 0.1 is exactly 1/10. Fractions, and text
    such as "1/3", are read exactly. Input that cannot be used raises `BadInput`.

    Args:
        X: One row for each point, dense or sparse. For kernel="precomputed", the Gram matrix.
        y: A label for each row; or for regression, its target. One-class needs none.
        C: The penalty for each unit of slack ξ. `math.inf` gives the hard margin.
        kernel: "linear", "poly", "rbf", "sigmoid" or "precomputed", as in scikit-learn; or a
            function k(A, B) that returns a value for each row of A and each row of B.
        gamma: γ in exp(−γ‖x − z‖²) and (γ x·z + coef0)^degree. "scale" means
            1 / (features × the variance of X), and "auto" means 1 / features.
        degree: The power in the polynomial kernel.
        coef0: The constant in the polynomial and sigmoid kernels.
        sample_weight: C is multiplied by this for each row. A row of weight 0 is ignored.
        svm: "c-svc", "nu-svc", "epsilon-svr", "nu-svr" or "one-class".
        intercept: "free"; "none" for b = 0; or "penalised", which adds ½(b / intercept_scaling)².
        loss: "hinge", or "squared-hinge" for ξ² in place of ξ.
        nu: ν, above 0 and at most 1, for ν-SVC, ν-SVR and one-class.
        epsilon: ε, half the width of an ε-SVR's tube.
        class_weight: A factor on C for each label. "balanced" gives all classes equal total weight.
        intercept_scaling: A penalised b acts like an extra feature with this constant value.

    Attributes:
        X: The data as floats. A sparse X with more than a few million cells stays sparse (CSR).
        y: ±1, where the label that sorts last is +1. With more classes, each row's index in
            `classes`. For regression it holds the targets, and for one-class it is all ones.
        classes: The labels in order. It is empty unless the problem is a classifier.
        sample_weight: Each row's weight times its class's weight, or None if neither was given.
        exact: All the numbers as fractions.

    The other arguments are attributes too.
    """

    def __init__(
        self,
        X: Points,
        y: ArrayLike | None = None,
        C: Number = 1.0,
        kernel: str | Callable[[Floats, Floats], ArrayLike] = "linear",
        gamma: Number | None = "scale",
        degree: int = 3,
        coef0: Number = 0.0,
        sample_weight: ArrayLike | None = None,
        *,
        svm: str = "c-svc",
        intercept: str = "free",
        loss: str = "hinge",
        nu: Number = 0.5,
        epsilon: Number = 0.1,
        class_weight: Mapping[Any, Number] | str | None = None,
        intercept_scaling: Number = 1.0,
    ) -> None:
        points = arrays.read_matrix(X, "X", may_be_sparse=kernel != "precomputed")
        self.X = points.floats
        self.n_rows, self.n_features = self.X.shape
        if 0 in self.X.shape:
            raise BadInput(f"X is empty: {self.n_rows} rows × {self.n_features} features")
        self.kernel: Any = kernel if callable(kernel) else _one_of(kernel, KERNELS, "kernel")
        self.degree = _read_degree(degree)
        self.svm = _one_of(svm, tuple(ADAPTERS), "svm")
        self.intercept = _one_of(intercept, INTERCEPTS, "intercept")
        self.loss = _one_of(loss, LOSSES, "loss")
        if not self.uses("loss") and (intercept, loss) != ("free", "hinge"):
            raise BadInput(f"{svm} has no choice of intercept or loss")
        if self.uses("C") and _is_infinite(C) and not self.kind.can_be_hard:
            raise BadInput(f"{svm} needs a finite C")

        self._given: dict[str, Any] = {
            "y": None,
            "sample_weight": sample_weight,
            "class_weight": None,
        }
        values = self._read_y(y)
        self.y = values.floats
        weights = self._read_weights(sample_weight, class_weight)
        self.sample_weight = None if weights is None else weights.floats
        C = C if self.uses("C") else 1  # without a C, each α is at most its row's weight
        self.exact = ExactData(
            points,
            values,
            weights,
            C=None if _is_infinite(C) else arrays.read_positive(C, "C"),
            gamma=self._read_gamma(gamma),
            coef0=arrays.read_scalar(coef0, "coef0"),
            nu=arrays.read_positive(nu, "nu"),
            epsilon=arrays.read_scalar(epsilon, "epsilon"),
            intercept_scaling=arrays.read_positive(intercept_scaling, "intercept_scaling"),
        )
        exact = self.exact
        if exact.nu > 1:
            raise BadInput(f"nu must be above 0 and at most 1, not {nu}")
        if exact.epsilon < 0:
            raise BadInput(f"epsilon must not be negative, and is {epsilon}")
        self.C = math.inf if exact.C is None else float(exact.C)
        self.gamma, self.coef0, self.nu = float(exact.gamma), float(exact.coef0), float(exact.nu)
        self.epsilon, self.intercept_scaling = float(exact.epsilon), float(exact.intercept_scaling)

        self._require_usable_weights(weights)
        self._require_usable_kernel()
        self._cache: dict[Any, Any] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        # After a change, the exact numbers and the cached optimum would describe the old problem.
        if hasattr(self, name):
            raise AttributeError(f"a Problem cannot be changed: use problem.replace({name}=...)")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}  # The cache can be large, so it is not pickled.

    def cached(self, derive: Callable[[Problem], T]) -> T:
        """Return `derive(self)`. It is computed once, and then stored on this problem."""
        if derive not in self._cache:
            # If two threads get here together, the first result is kept.
            self._cache.setdefault(derive, derive(self))
        return self._cache[derive]

    @property
    def weights(self) -> Floats:
        """Each row's weight. Row i has C_i = C × its weight."""
        return np.ones(self.n_rows) if self.sample_weight is None else self.sample_weight

    @cached_property
    def upper(self) -> Floats:
        """The upper bound on each row's α: C × its weight. Weight 0 gives 0, even if C is ∞."""
        if self.sample_weight is None:
            upper = np.full(self.n_rows, self.C)
        else:
            upper = np.array([math.inf if C is None else float(C) for C in self.exact.upper])
        upper.flags.writeable = False
        return upper

    @cached_property
    def first_copy(self) -> Indices:
        """For each row, the index of the first row with exactly the same features."""
        fractions = self.exact.points.fractions
        digests = (
            hashlib.blake2b(row, digest_size=32).digest() for row in matrices.row_bytes(self.X)
        )
        keys = digests if fractions is None else map(tuple, fractions)
        first: dict[Any, int] = {}
        return np.array([first.setdefault(key, row) for row, key in enumerate(keys)])

    @property
    def kernel_name(self) -> str:
        """The kernel's name, or "callable" for a function."""
        return self.kernel if isinstance(self.kernel, str) else "callable"

    @property
    def kernel_parameters(self) -> tuple[str, ...]:
        """The names of the parameters that its kernel uses."""
        return KERNEL_PARAMETERS.get(self.kernel_name, ())

    @property
    def kind(self) -> type[Formulation]:
        """The adapter's class, which holds the facts about this kind of SVM."""
        return ADAPTERS[self.svm]

    def uses(self, parameter: str) -> bool:
        """Whether this kind of SVM has the parameter: "C", "nu", "epsilon", "loss" and so on."""
        return parameter in self.kind.parameters

    @property
    def is_classifier(self) -> bool:
        """Whether y holds classes."""
        return self.kind.task == "classification"

    @property
    def is_regressor(self) -> bool:
        """Whether y holds targets."""
        return self.kind.task == "regression"

    @property
    def has_y(self) -> bool:
        """Whether its rows have labels or targets. Those of a one-class SVM have neither."""
        return self.kind.task != "one-class"

    @property
    def tube(self) -> float:
        """The ε of an ε-SVR. It is 0 for every other kind of SVM."""
        return self.epsilon if self.uses("epsilon") else 0.0

    @property
    def may_lack_margin(self) -> bool:
        """Whether overlapping classes can leave no margin, as for a hard margin or a ν-SVC."""
        return math.isinf(self.C) or self.kind.divides_by_width

    @property
    def is_multiclass(self) -> bool:
        """Whether y holds more than two classes."""
        return len(self.classes) > 2

    @property
    def is_plain(self) -> bool:
        """Whether it is the textbook's problem: two-class C-SVC, with the hinge and a free b."""
        return self.formulation_name == "c-svc" and not self.is_multiclass

    @property
    def formulation_name(self) -> str:
        """The name of the SVM, such as "c-svc, squared hinge", without C or other numbers."""
        intercept = {"none": "no intercept", "penalised": "penalised intercept"}.get(self.intercept)
        loss = "squared hinge" if self.loss != "hinge" else None
        return ", ".join(filter(None, (self.svm, loss, intercept)))

    @cached_property
    def pairs(self) -> list[Pair]:
        """A two-class problem for each pair of classes, in LIBSVM's order."""
        pairs = []
        for places in itertools.combinations(range(len(self.classes)), 2):
            rows = np.flatnonzero(np.isin(self._places, places))
            problem = self.take(rows)
            pairs.append(Pair((problem.classes[0], problem.classes[1]), rows, problem))
        return pairs

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that would build this problem again, with exact numbers."""
        exact = self.exact
        numbers = ("gamma", "coef0", "nu", "epsilon", "intercept_scaling")
        return {
            "X": exact.points.given,
            "C": math.inf if exact.C is None else exact.C,
            **self._given,
            **{
                name: getattr(self, name)
                for name in ("kernel", "degree", "svm", "intercept", "loss")
            },
            **{name: getattr(exact, name) for name in numbers},
        }

    def replace(self, **changes: Any) -> Problem:
        """Return a copy of this problem with the given arguments changed."""
        return Problem(**(self.arguments | changes))

    def take(self, rows: ArrayLike) -> Problem:
        """Return the problem on only these rows, in this order. Each row keeps its weight."""
        rows = np.arange(self.n_rows)[np.asarray(rows)]
        X, y, weights = self.exact.points.given[rows], self._given["y"], self.exact.given_weights
        return self.replace(
            X=X[:, rows] if self.kernel == "precomputed" else X,
            y=None if y is None else y[rows],
            sample_weight=None if weights is None else weights.given[rows],
            class_weight=None,
        )

    def labels(self, signs: Floats) -> Objects:
        """Turn signs into the user's class labels. A sign of 0 counts as +1."""
        return np.array(self.classes or (-1, 1))[(signs >= 0).astype(int)]

    def describe(self) -> str:
        """The problem in one line."""
        parts = [f"{self.n_rows:,} rows"]
        if self.kernel != "precomputed":
            features = "feature" if self.n_features == 1 else "features"
            parts[0] += f" × {self.n_features:,} {features}"
        if self.is_multiclass:
            parts.append(f"{len(self.classes)} classes")
        if self.formulation_name != "c-svc":
            parts.append(self.formulation_name)
        if self.intercept == "penalised" and self.intercept_scaling != 1:
            parts[-1] += f" (scaling {format_number(self.intercept_scaling)})"
        is_mapped = isinstance(self.kernel, FeatureKernel)
        parts.append("a given feature map" if is_mapped else f"{self.kernel_name} kernel")
        symbols = {"degree": "degree", "gamma": "γ =", "coef0": "coef0 ="}
        symbols |= {"C": "C =", "nu": "ν =", "epsilon": "ε ="}
        used = (*self.kernel_parameters, *self.kind.parameters)
        for name in [name for name in used if name in symbols]:
            value = getattr(self, name)
            shown = f"{symbols[name]} {format_number(value)}"
            parts.append("hard margin" if math.isinf(value) else shown)
        if self.sample_weight is not None:
            parts.append("weighted")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<Problem: {self.describe()}>"

    def _read_y(self, y: Any) -> Numbers:
        """Read y as numbers. Also set `classes`, which is empty unless this is a classifier."""
        if y is None and self.has_y:
            raise BadInput(f"{self.svm} needs y")
        n = self.n_rows
        places, classes = (
            targets.read_labels(y, n) if self.is_classifier else (np.zeros(0, int), ())
        )
        self._places, self.classes = places, classes
        if self.is_regressor:
            values = arrays.read_vector(y, n, "y")
            self._given["y"] = values.given
            return values
        if not self.is_classifier:
            return arrays.read_vector(np.ones(n), n, "y")
        self._given["y"] = np.array(classes)[places]
        return arrays.read_vector(places if self.is_multiclass else 2 * places - 1, n, "y")

    def _read_weights(self, sample_weight: Any, class_weight: Any) -> Numbers | None:
        n = self.n_rows
        own = None if sample_weight is None else targets.read_weights(sample_weight, n)
        self._given["sample_weight"] = None if own is None else own.given
        if class_weight is None:
            return own
        if not self.is_classifier:
            raise BadInput(
                f"{self.svm} has no classes, so it takes no class_weight: use sample_weight"
            )
        factors = targets.read_class_weight(class_weight, self._places, self.classes, own)
        self._given["class_weight"] = class_weight if isinstance(class_weight, str) else factors
        weights = np.array(list(factors.values()))[self._places]
        return targets.read_weights(weights if own is None else weights * own.exact(), n)

    def _require_usable_weights(self, weights: Numbers | None) -> None:
        if weights is not None and (lost := (self.upper == 0) & (weights.given != 0)).any():
            raise BadInput(f"C × sample_weight is too small for float64 in row {lost.argmax() + 1}")
        if not self.upper.any():
            raise BadInput("every row has weight 0")
        for place, label in enumerate(self.classes):
            if not self.upper[self._places == place].any():
                raise BadInput(f"every row of class {reprlib.repr(label)} has weight 0")

    def _require_usable_kernel(self) -> None:
        """Refuse a kernel that overflows, or a precomputed matrix that is not symmetric."""
        if self.kernel == "precomputed":
            if self.n_rows != self.n_features:
                raise BadInput(f"a precomputed Gram matrix must be square, not {self.X.shape}")
            arrays.require_symmetric(self.X)
        elif self.kernel in ("linear", "poly"):
            largest = matrices.row_products(self.X, self.X).max()
            if self.kernel == "poly":
                with np.errstate(over="ignore"):
                    largest = (self.gamma * largest + abs(self.coef0)) ** self.degree
            if not largest <= MAX_MAGNITUDE:
                raise BadInput(
                    f"the {self.kernel} kernel overflows: its values pass {MAX_MAGNITUDE:g}; "
                    "scale the features down"
                )

    def _read_gamma(self, gamma: Any) -> Fraction:
        if gamma is None or (isinstance(gamma, str) and gamma == "scale"):
            variance = matrices.variance(self.X)
            gamma = 1 / (self.n_features * variance) if variance else 1.0
            if self.kernel not in ("poly", "rbf", "sigmoid"):
                # This kernel does not use γ, so an extreme γ must not cause an error.
                gamma = min(max(gamma, 1e-100), 1e100)
        elif isinstance(gamma, str) and gamma == "auto":
            gamma = 1 / self.n_features
        return arrays.read_positive(gamma, "gamma")


def require_problem(problem: object, taker: str) -> None:
    if not isinstance(problem, Problem):
        raise BadInput(f"{taker} takes a qp_svm.Problem(X, y), not {type(problem).__name__}")


def require_plain(problem: Problem, taker: str) -> None:
    """Refuse any problem except the two-class C-SVC with the hinge loss and a free b."""
    require_problem(problem, taker)
    if not problem.is_plain:
        kind = (
            f"{len(problem.classes)} classes" if problem.is_multiclass else problem.formulation_name
        )
        raise BadInput(f"{taker} takes only the two-class C-SVC with a free intercept, not {kind}")


def _one_of(value: Any, choices: tuple[str, ...], name: str) -> str:
    if not (isinstance(value, str) and value in choices):
        raise BadInput(f"unknown {name} {reprlib.repr(value)}: use {', '.join(choices)}")
    return value


def _is_infinite(C: Any) -> bool:
    if isinstance(C, str):
        return C.strip().lower().removeprefix("+") in ("inf", "infinity", "∞")
    return isinstance(C, float | np.floating) and math.inf == C


def _read_degree(value: Any) -> int:
    degree = arrays.read_scalar(value, "degree")
    if degree.denominator != 1 or not 0 <= degree <= MAX_DEGREE:
        raise BadInput(f"degree must be a whole number from 0 to {MAX_DEGREE}, not {value}")
    return int(degree)
