"""The code that the five estimators share: parameters, fitting and scikit-learn's attributes."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import cleandoc
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, assert_all_finite, column_or_1d, indexable
from sklearn.utils.validation import _num_samples, check_is_fitted, validate_data

from smo.aliases import Array, KernelLike, Matrix
from smo.errors import BadInput, Status
from smo.estimators import sklearn_messages
from smo.estimators.export import as_sklearn
from smo.expansion import Expansion, linear_values
from smo.inputs import (
    PARAMETERS,
    Inputs,
    all_finite,
    canonical,
    read_inputs,
    read_per_row,
    read_svm,
    require_valid_indices,
)
from smo.kernel import Kernel, dense
from smo.result import shortfall
from smo.training import Fit, read_options, train

Estimator = TypeVar("Estimator", bound="KernelSVM")
_REAL_TYPES = "?fd" + np.typecodes["AllInteger"]
_NUMERIC: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


@dataclass(kw_only=True, repr=False, eq=False)
class KernelSVM(BaseEstimator):
    """kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two sets of rows.
    degree, gamma, coef0: the kernel's parameters. gamma may be "scale" or "auto".
    tol: the largest violation allowed of any pair of rows.
    shrinking: whether to set aside the rows that have settled.
    cache_size: megabytes for kernel values.
    verbose: whether to print progress.
    max_iter: the most steps to take for each function, or −1 for the solver's own limit.
    """

    _svm: ClassVar[str]

    kernel: KernelLike = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1
    _expansion = None  # set by `fit`; pickles from 0.2.0 and earlier do not have it

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows of X. With a kernel function, X may hold any items that it takes."""
        require_valid_indices(X)
        kernel, items, given = self.kernel, None, X
        if callable(kernel):
            items, y = indexable(X, y)[0], column_or_1d(y, warn=True)
            kernel, X, _ = _by_number(kernel, items, items)
        elif (
            _is_plain(X, 2, "d")
            and _is_plain(y, 1, _REAL_TYPES)
            and len(X) == len(y)
            and all_finite(y)
        ):
            self.n_features_in_ = X.shape[1]
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        else:
            X, y = validate_data(self, X, y, **_NUMERIC)
        if sample_weight is not None:
            sample_weight = read_per_row("sample_weight", sample_weight, len(y), signed=True)
            self._require_enough_weight(y[sample_weight > 0])
        try:
            inputs = self._read(X, y, sample_weight, kernel)
        except BadInput:
            assert_all_finite(X, input_name="X")  # for NaN, raise scikit-learn's own message
            raise
        max_iter = None if self.max_iter == -1 else self.max_iter
        limits = self.tol, max_iter, self.cache_size, self.shrinking, self.verbose
        # scikit-learn's tol is absolute. largest_unit=1 keeps our relative tol at least as strict.
        options = read_options(len(y), *limits)._replace(largest_unit=1.0, wants_objective=False)
        fit = train(inputs, options)

        self._keep(inputs, fit, type(X) if sparse.issparse(X) else np.asarray)
        self._items = None if items is None else deepcopy(_safe_indexing(items, self.support_))
        self.shape_fit_ = X.shape if items is None else getattr(items, "shape", y.shape)
        self.status_ = fit.status
        self.fit_status_ = int(self.status_ is not Status.CONVERGED)
        if self.fit_status_:
            message = shortfall(fit.status, int(np.max(fit.iterations)), fit.violation, self.tol)
            if fit.status is Status.OUT_OF_ITERATIONS:
                message = f"{sklearn_messages.STOPPED_EARLY.format(options.max_steps)} {message}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._after_fit(given, y, sample_weight)
        return self

    def _after_fit(self, X: Any, y: Array, sample_weight: Array | None) -> None:
        """A subclass may add to the fitted model here."""

    def to_sklearn(self) -> BaseEstimator:
        """Return an equal, fitted `sklearn.svm` estimator, for tools that accept only those."""
        check_is_fitted(self)
        return as_sklearn(self)

    @property
    def coef_(self) -> Any:
        check_is_fitted(self)
        if self._w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        (self._w.data if sparse.issparse(self._w) else self._w).flags.writeable = False
        return self._w

    def _require_enough_weight(self, weighted_y: Array) -> None:
        if not len(weighted_y):
            raise BadInput(f"{sklearn_messages.NO_WEIGHT} Give some row a weight above zero")

    def _read(self, X: Any, y: Any, sample_weight: Any, kernel: Any) -> Inputs:
        own = {name: getattr(self, name) for name in PARAMETERS[self._svm] if hasattr(self, name)}
        C, options = own.pop("C", 1.0), (kernel, self.gamma, self.degree, self.coef0)
        svm = read_svm(self._svm, **own)
        # An ensemble passes its random sample as weights, so a rare class may have weight 0.
        return read_inputs(X, y, C, sample_weight, *options, svm=svm, classes_may_be_absent=True)

    def _lay_out(self, inputs: Inputs, fit: Fit) -> tuple[Array, Any]:
        """Set `support_`, `n_support_` and `n_iter_`.

        Return the support vectors' coefficients twice: in the layout of `dual_coef_`, and in that
        of `Expansion`.
        """
        self.support_ = fit.dual_coef.nonzero()[0].astype(np.int32)
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.n_iter_: Any = fit.iterations
        return fit.dual_coef[None, self.support_], fit.dual_coef[self.support_]

    def _keep(self, inputs: Inputs, fit: Fit, like_X: Any) -> None:
        dual_coef, self._coef = self._lay_out(inputs, fit)
        self.dual_coef_, self._n_support = like_X(dual_coef), self.n_support_
        self.intercept_ = np.array(fit.b, ndmin=1)
        self._w = None if fit.w is None else like_X(fit.w if fit.w.ndim == 2 else fit.w[None])
        if len(self.intercept_) > 1:  # in scikit-learn, each pair's earlier class is +1
            self.intercept_ *= -1
            if self._w is not None:
                self._w *= -1
        tabulated = callable(self.kernel) or self.kernel == "precomputed"
        self.support_vectors_ = np.empty((0, 0)) if tabulated else like_X(inputs.X[self.support_])
        self._gamma = inputs.kernel.gamma
        self._kernel = Kernel(self.kernel, self._gamma, inputs.kernel.degree, inputs.kernel.coef0)
        self._expansion = Expansion(self._kernel, self.support_vectors_, self._coef)

    def _decision_values(self, X: Any) -> Array:
        """Return f(x) for each row. With more than two classes, the shape is points × pairs."""
        f, points = self._function_and_points(X)
        return f(points)

    def _function_and_points(
        self, X: Any, only_signs: bool = False
    ) -> tuple[Callable[[Matrix], Array], Matrix]:
        """Return the decision function, and X after checking it and converting it for that
        function.
        """
        if "_coef" not in vars(self):
            check_is_fitted(self)
        require_valid_indices(X)
        kernel = self._kernel
        b = self.intercept_[0] if len(self.intercept_) == 1 else self.intercept_
        if callable(kernel.name):
            numbered, X, support = _by_number(kernel.name, X, self._items)
            return partial(Expansion(Kernel(numbered), support, self._coef).decision_values, b=b), X
        named = hasattr(self, "feature_names_in_")
        if named or not (
            _is_plain(X, 2, "d") and X.shape[1] == self.n_features_in_ and all_finite(X)
        ):
            X = validate_data(self, X, reset=False, **_NUMERIC)
        X = canonical(X) if sparse.issparse(X) else np.ascontiguousarray(X)
        if kernel.name == "precomputed":
            coef = dense(self.dual_coef_)[0] if len(self.intercept_) == 1 else self._coef
            return lambda K: dense(K[:, self.support_] @ coef) + b, X
        # The compiled loops do not check these sizes.
        if not (
            self.support_vectors_.shape == (self.n_support_.sum(), X.shape[1])
            and self.support_vectors_.shape[0] == self._coef.shape[0]
        ):
            raise BadInput(sklearn_messages.ALTERED.format(type(self).__name__))
        expansion = self._expansion
        if expansion is None or expansion.vectors is not self.support_vectors_:
            expansion = Expansion(kernel, self.support_vectors_, self._coef)
        if self._w is None or expansion.can_stand_in_for(self._w, X):
            return partial(expansion.decision_values, b=b, only_signs=only_signs), X
        w = dense(self._w)[0] if len(self.intercept_) == 1 else self._w
        return partial(linear_values, w=w, b=b), X


def with_inherited_parameters(estimator: type[Estimator]) -> type[Estimator]:
    """Append the docstrings of the parent classes, which list more parameters, to this class's."""
    own = [parent.__doc__ for parent in estimator.__mro__ if issubclass(parent, KernelSVM)]
    estimator.__doc__ = "\n".join(map(cleandoc, filter(None, own)))
    return estimator


def _is_plain(A: Any, ndim: int, types: str) -> bool:
    """Return whether A is a plain array, which can skip scikit-learn's slow validation."""
    return type(A) is np.ndarray and A.ndim == ndim and A.dtype.char in types and A.size > 0


def _by_number(kernel: Any, left: Any, right: Any) -> tuple[Any, ...]:
    """Return a kernel on row numbers, and the row numbers of `left` and of `right`.

    A kernel function may take items that are not numbers, such as strings. The solver then works
    with their row numbers.
    """
    left, right = indexable(left)[0], indexable(right)[0]

    def numbered(a: Array, b: Array) -> Any:
        rows, columns = a[:, 0].astype(int), b[:, 0].astype(int)
        return kernel(_safe_indexing(left, rows), _safe_indexing(right, columns))

    return numbered, *(np.arange(_num_samples(items))[:, None] for items in (left, right))
