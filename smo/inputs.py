"""Check the caller's arguments, and convert them to one problem in float64."""

import copy
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, Matrix
from smo.errors import BadInput
from smo.kernel import KERNEL_NAMES, Kernel, require_symmetric

_NUMBER = float, int, Real  # `isinstance` is quicker for float and int than for Real
PARAMETERS = {
    "c-svc": ("C", "intercept", "loss"),
    "nu-svc": ("nu",),
    "epsilon-svr": ("C", "epsilon", "intercept", "loss"),
    "nu-svr": ("C", "nu"),
    "one-class": ("nu",),
}


@dataclass(frozen=True)
class Svm:
    """The kind of SVM, and its parameters except C. `PARAMETERS` lists what each kind uses."""

    name: str = "c-svc"
    intercept: str = "free"
    loss: str = "hinge"
    nu: float = 0.5
    epsilon: float = 0.1
    intercept_scaling: float = 1.0

    @property
    def constant_feature(self) -> float:
        """The value of the constant feature whose weight gives b. It is 0 if there is no b."""
        return self.intercept_scaling if self.intercept == "penalised" else 0.0

    @property
    def is_classifier(self) -> bool:
        return self.name.endswith("svc")

    @property
    def is_regressor(self) -> bool:
        return self.name.endswith("svr")


@dataclass(frozen=True)
class Inputs:
    X: Matrix
    # y is ±1 for two classes, the index in `classes` for more, the target for a regressor, and 1
    # for a one-class SVM.
    y: Array
    upper: Array  # each row's C, or its weight if there is no C; inf for the hard margin
    classes: Array  # the labels in order; none for a regressor
    kernel: Kernel
    svm: Svm = Svm()


def read_svm(
    name: Any,
    intercept: Any = "free",
    loss: Any = "hinge",
    nu: Any = 0.5,
    epsilon: Any = 0.1,
    intercept_scaling: Any = 1.0,
) -> Svm:
    require_one_of("svm", name, *PARAMETERS)
    require_one_of("intercept", intercept, "free", "none", "penalised")
    require_one_of("loss", loss, "hinge", "squared-hinge")
    if "loss" not in PARAMETERS[name] and (intercept, loss) != ("free", "hinge"):
        raise BadInput(f"{name} has no choice of intercept or loss")
    if not (isinstance(nu, _NUMBER) and 0 < float(nu) <= 1):
        raise BadInput(f"nu must be above 0 and at most 1, not {nu!r}")
    if not (isinstance(epsilon, _NUMBER) and 0 <= float(epsilon) < math.inf):
        raise BadInput(f"epsilon must be a number, 0 or more, not {epsilon!r}")
    scaling = read_positive("intercept_scaling", intercept_scaling)
    if scaling > tuning.LARGEST_SCALE:
        raise BadInput("intercept_scaling is too large for float64")
    return Svm(name, intercept, loss, float(nu), float(epsilon), scaling)


def read_inputs(
    X: Any,
    y: Any,
    C: float,
    sample_weight: Any,
    kernel: Any,
    gamma: Any,
    degree: Any,
    coef0: Any,
    *,
    svm: Svm = Svm(),
    class_weight: Any = None,
    classes_may_be_absent: bool = False,
) -> Inputs:
    """Check the arguments of `smo.solve`, which may have any type, and convert them.

    With `classes_may_be_absent`, all rows of a class may have weight 0, if two other classes have
    weight.
    """
    # A kernel matrix is not scanned for NaN here, because the later test of its symmetry finds NaN.
    X = read_rows(X, must_be_finite=not (isinstance(kernel, str) and kernel == "precomputed"))
    n = X.shape[0]
    weight = (
        np.ones(n) if sample_weight is None else read_per_row("sample_weight", sample_weight, n)
    )
    if y is None and svm.name != "one-class":
        raise BadInput(f"{svm.name} needs y")
    if svm.is_classifier:
        places, classes = read_labels(y, n)
        y = 2.0 * places - 1 if len(classes) == 2 else places
        if class_weight is not None:
            weight = weight * _read_class_weight(class_weight, places, classes, weight)[places]
        needed = 2 if classes_may_be_absent else len(classes)
        if np.count_nonzero(totals := np.bincount(places, weight)) < needed:
            label = classes.tolist()[totals.argmin()]
            raise BadInput(f"every row of class {label!r} has a sample weight of zero")
    elif class_weight is not None:
        raise BadInput(f"{svm.name} has no classes to weigh: use sample_weight")
    elif not weight.any():
        raise BadInput("every row has a sample weight of zero")
    elif svm.is_regressor:
        y, classes = read_per_row("y", y, n, signed=True), np.empty(0)
        if np.abs(y).max() > tuning.LARGEST_SCALE:
            raise BadInput("y is too large for float64: scale the targets")
    else:
        y, classes = np.ones(n), np.array([-1, 1])
    C = (
        read_positive("C", C, allow_inf=svm.name != "nu-svr")
        if "C" in PARAMETERS[svm.name]
        else 1.0
    )
    upper = C * weight if math.isfinite(C) else np.where(weight > 0, C, 0)
    if np.count_nonzero(upper) < np.count_nonzero(weight):
        raise BadInput("C × sample_weight is too small for float64")
    return Inputs(X, y, upper, classes, _read_kernel(X, kernel, gamma, degree, coef0), svm)


def require_one_of(name: str, value: Any, *choices: str) -> None:
    if not (isinstance(value, str) and value in choices):
        raise BadInput(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def read_rows(X: Any, name: str = "X", must_be_finite: bool = True) -> Matrix:
    """Return X as a C-ordered float64 matrix, or as a sorted CSR array if X is sparse."""
    if sparse.issparse(X):
        require_valid_indices(X, name)
        X = sparse.csr_array(X)
        X = canonical(sparse.csr_array((read_floats(name, X.data), X.indices, X.indptr), X.shape))
    else:
        X = read_floats(name, X, must_be_finite)
    if X.ndim != 2 or 0 in X.shape:
        raise BadInput(f"{name} must be a matrix of rows × features, not of shape {X.shape}")
    return X


def canonical(X: Matrix) -> Matrix:
    """Return a CSR matrix in which each row's columns are sorted, and none appears twice."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def require_valid_indices(X: Any, name: str = "X") -> None:
    """Refuse a sparse matrix with invalid indices. Neither SciPy's loops nor ours check them."""
    if sparse.issparse(X):
        try:
            if X.format not in ("csr", "csc", "bsr"):
                X = X.copy().tocsr()  # copying a COO matrix checks it, and converting does not
            copy.copy(X).check_format()  # on a copy, as the check may replace the arrays
            # check_format misses this if there are no entries.
            if (np.diff(X.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
        except ValueError as error:
            raise BadInput(f"{name} is not a valid sparse matrix: {error}") from error


def all_finite(array: Array) -> bool:
    return np.count_nonzero(np.isfinite(array)) == array.size


def read_floats(name: str, values: Any, must_be_finite: bool = True) -> Array:
    try:
        if np.asarray(values).dtype.kind == "c":
            raise TypeError("complex values have no order")
        array = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"{name} must hold real numbers: {error}") from error
    if must_be_finite and not all_finite(array):
        raise BadInput(f"{name} holds NaN or infinity")
    return array


def read_per_row(name: str, values: Any, n: int, signed: bool = False) -> Array:
    """Return one finite number for each row. Negative numbers are allowed only if `signed`."""
    array = read_floats(name, values)
    if array.shape != (n,):
        raise BadInput(f"{name} must hold one number for each of {n} rows, not shape {array.shape}")
    if not signed and (array < 0).any():
        raise BadInput(f"{name} must not be negative")
    return array


def read_positive(name: str, value: Any, allow_inf: bool = False) -> float:
    if not (
        isinstance(value, _NUMBER) and float(value) > 0 and (allow_inf or math.isfinite(value))
    ):
        raise BadInput(f"{name} must be a positive number, not {value!r}")
    return float(value)


def read_count(name: str, value: Any) -> int:
    if not (isinstance(value, _NUMBER) and float(value) >= 0 and float(value).is_integer()):
        raise BadInput(f"{name} must be a whole number, 0 or more, not {value!r}")
    return int(float(value))


def read_labels(y: Any, n: int) -> tuple[Array, Array]:
    """Return each row's index in the sorted list of classes, and that list."""
    y = np.asarray(y)
    if y.shape != (n,):
        raise BadInput(f"y must hold one label for each of {n} rows, not shape {y.shape}")
    try:
        ordered = np.sort(y)
    except TypeError as error:
        raise BadInput(f"the labels cannot be sorted: {error}") from error
    classes = ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))]  # faster than unique
    if np.count_nonzero(classes != classes):
        raise BadInput("y holds NaN")
    if len(classes) == 1:
        raise BadInput("y must hold two classes, but holds 1 class")
    if len(classes) > 2 and classes.dtype.kind == "f" and (classes % 1).any():
        raise BadInput(
            f"y has {len(classes):,} fractional values; "
            "if they are targets to regress on, the svm is epsilon-svr or nu-svr"
        )
    return classes.searchsorted(y), classes


def _read_class_weight(given: Any, places: Array, classes: Array, weight: Array) -> Array:
    """Return each class's factor on C. "balanced" gives every class the same total weight."""
    if isinstance(given, str) and given == "balanced":
        totals = np.bincount(places, weight)
        return totals.mean() / np.where(totals > 0, totals, 1)
    if not isinstance(given, Mapping):
        raise BadInput(f'class_weight must be "balanced" or a dictionary, not {given!r}')
    factors = dict.fromkeys(classes.tolist(), 1)
    for label, factor in given.items():
        if isinstance(label, str) and classes.dtype.kind in "iuf":  # JSON keys are always text
            with suppress(ValueError):
                label = float(label)
        if label not in factors:
            raise BadInput(f"class_weight names {label!r}, and the classes are {list(factors)}")
        factors[label] = factor
    return read_per_row("class_weight", list(factors.values()), len(classes))


def _read_kernel(X: Matrix, name: Any, gamma: Any, degree: Any, coef0: Any) -> Kernel:
    if not (callable(name) or (isinstance(name, str) and name in KERNEL_NAMES)):
        raise BadInput(f"kernel must be a function or one of {', '.join(KERNEL_NAMES)}: {name!r}")
    if name == "precomputed":
        if X.shape[0] != X.shape[1]:
            raise BadInput(f"a precomputed kernel must be a square matrix, not of shape {X.shape}")
        require_symmetric(X, "a precomputed kernel")
    if not (isinstance(coef0, _NUMBER) and math.isfinite(coef0)):
        raise BadInput(f"coef0 must be a finite number, not {coef0!r}")
    if isinstance(gamma, _NUMBER) and 0 <= float(gamma) < math.inf:
        gamma = float(gamma)
    elif not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        raise BadInput(f'gamma must be "scale", "auto" or a number, 0 or more, not {gamma!r}')
    elif name not in ("poly", "rbf", "sigmoid"):
        gamma = 1.0  # unused
    else:
        gamma = 1 / X.shape[1] if gamma == "auto" else _scale_gamma(X)
    return Kernel(name, gamma, read_count("degree", degree), float(coef0))


def _scale_gamma(X: Matrix) -> float:
    """Return 1 / (features × the variance of all entries), or 1 if that variance is 0."""
    with np.errstate(all="ignore"):
        if sparse.issparse(X):
            cells = X.shape[0] * X.shape[1]
            mean = X.data.sum() / cells
            variance = (np.square(X.data - mean).sum() + (cells - X.nnz) * mean**2) / cells
        else:
            variance = X.var()
        gamma = 1 / (X.shape[1] * variance) if variance else 1.0
    if not 0 < gamma < math.inf:
        raise BadInput('gamma="scale" is beyond the range of float64 on this X: scale the features')
    return float(gamma)
