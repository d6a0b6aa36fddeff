"""SVC and NuSVC, for any number of classes."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from smo import tuning
from smo.aliases import Array, ClassWeight, MatrixLike
from smo.errors import BadInput
from smo.estimators import sklearn_messages
from smo.estimators.base import KernelSVM, with_inherited_parameters
from smo.estimators.calibration import calibrated
from smo.expansion import used_rows
from smo.formulations.pairs import pairs_of
from smo.inputs import Inputs, read_labels, require_one_of, require_valid_indices
from smo.kernel import tiles
from smo.training import Fit
from smo.voting import scores, winners


@dataclass(kw_only=True, repr=False, eq=False)
class _Classifier(ClassifierMixin, KernelSVM):
    """probability: whether to calibrate `predict_proba` too, which takes six more fits.
    class_weight: a factor on C for each label, or "balanced".
    decision_function_shape: "ovr" for a column for each class, or "ovo" for each pair.
    break_ties: whether a tie of votes goes to the class with the highest decision value.
    random_state: it has no effect, as training is deterministic.
    """

    probability: bool | str = "deprecated"
    class_weight: ClassWeight = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: int | np.random.RandomState | None = None
    _calibration = None  # set by `fit` if probability=True

    def decision_function(self, X: MatrixLike) -> Array:
        """Return f(x). With two classes, it is positive for classes_[1].

        With more, "ovo" gives each pair's f, which is positive for its earlier class. "ovr" gives
        each class's votes, plus a tie-breaker between −1/3 and 1/3 from its pairs' f.
        """
        f, points = self._function_and_points(X)
        if len(self.classes_) == 2 or self.decision_function_shape == "ovo":
            return f(points)
        return scores(f, points, len(self.classes_))

    def predict(self, X: MatrixLike) -> Array:
        """Return the class with the most votes.

        The first wins a tie, unless `break_ties` is set.
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            check_is_fitted(self)
            raise BadInput('break_ties must be False unless decision_function_shape is "ovr"')
        f, points = self._function_and_points(X, only_signs=not self.break_ties)
        n_classes = len(self.classes_)
        if self.break_ties and n_classes > 2:
            return self.classes_[scores(f, points, n_classes).argmax(axis=1)]
        return self.classes_[winners(f, points, n_classes, sign=1 if n_classes == 2 else -1)]

    def _wants_probabilities(self) -> bool:
        return self.probability not in ("deprecated", False)

    @available_if(_wants_probabilities)
    def predict_proba(self, X: MatrixLike) -> Array:
        """Return probabilities, points × classes. The likeliest class may differ from `predict`."""
        check_is_fitted(self)
        if self._calibration is None:
            raise NotFittedError(sklearn_messages.NO_PROBABILITIES)
        require_valid_indices(X)
        return self._calibration.predict_proba(X)

    @available_if(_wants_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Array:
        return np.log(self.predict_proba(X))

    def to_sklearn(self) -> BaseEstimator:
        """Return an equal, fitted `sklearn.svm` estimator, without `predict_proba`."""
        if self._calibration is not None:
            warnings.warn("to_sklearn() leaves out predict_proba", stacklevel=2)
        return super().to_sklearn()

    def _after_fit(self, X: Any, y: Array, sample_weight: Array | None) -> None:
        wanted = self._wants_probabilities()
        self._calibration = calibrated(self, X, y, sample_weight) if wanted else None

    @property
    def probA_(self) -> Array:
        return self._no_probabilities("probA_")

    @property
    def probB_(self) -> Array:
        return self._no_probabilities("probB_")

    def _no_probabilities(self, name: str) -> Array:
        check_is_fitted(self)
        warnings.warn(
            f"{sklearn_messages.DEPRECATED.format(name)}, and is empty", FutureWarning, stacklevel=3
        )
        return np.empty(0)

    def _require_enough_weight(self, weighted_y: Array) -> None:
        super()._require_enough_weight(weighted_y)
        if (weighted_y == weighted_y[0]).all():
            if self._svm == "nu-svc":
                raise BadInput(
                    f"{sklearn_messages.ONE_CLASS}, so the {sklearn_messages.INFEASIBLE}"
                )
            raise BadInput(sklearn_messages.ONE_CLASS)

    def _read(self, X: Any, y: Any, sample_weight: Any, kernel: Any) -> Inputs:
        if self.probability not in ("deprecated", False, True):
            raise BadInput(f"probability must be True or False, not {self.probability!r}")
        require_one_of("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        if not (
            y.dtype.kind in "biu" or (y.dtype.kind == "f" and not np.count_nonzero(y != np.rint(y)))
        ):
            check_classification_targets(y)
        weights = None
        if self.class_weight is not None:
            places, classes = read_labels(y, X.shape[0])
            weights = compute_class_weight(self.class_weight, classes=classes, y=y)
            if self._svm == "nu-svc":
                advice = "NuSVC ignores class_weight, as scikit-learn's does: use sample_weight"
                warnings.warn(advice, stacklevel=3)
            else:
                sample_weight = weights[places] * (1 if sample_weight is None else sample_weight)
        inputs = super()._read(X, y, sample_weight, kernel)
        self.classes_ = inputs.classes
        self.class_weight_ = np.ones(len(inputs.classes)) if weights is None else weights
        return inputs

    def _lay_out(self, inputs: Inputs, fit: Fit) -> tuple[Array, Any]:
        """Use LIBSVM's layout: vectors sorted by class, with a coefficient for each other class."""
        self.n_iter_ = np.array(fit.iterations, np.int32, ndmin=1)
        coef, n_classes = fit.dual_coef, len(inputs.classes)
        if n_classes == 2:
            by_class = (coef < 0).nonzero()[0], (coef > 0).nonzero()[0]
            self.support_ = np.concatenate(by_class, dtype=np.int32)
            self.n_support_ = np.array([len(rows) for rows in by_class], np.int32)
            return coef[None, self.support_], coef[self.support_]

        support = used_rows(coef)
        self.support_ = support[np.argsort(inputs.y[support], kind="stable")].astype(np.int32)
        self.n_support_ = np.bincount(inputs.y[support], minlength=n_classes).astype(np.int32)
        coef = coef[self.support_]
        coef.data *= -1
        (earlier, later), dual_coef = pairs_of(n_classes), np.zeros((n_classes - 1, len(support)))
        vectors, counts = np.arange(len(support)), np.diff(coef.indptr)
        for part in tiles(vectors, tuning.TILE_ROWS):
            own = slice(coef.indptr[part.start], coef.indptr[vectors[part][-1] + 1])
            values, pairs = coef.data[own], coef.indices[own]
            lines = np.where(values > 0, later[pairs] - 1, earlier[pairs])
            dual_coef[lines, vectors[part].repeat(counts[part])] = values
        return dual_coef, coef


@with_inherited_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class SVC(_Classifier):
    """C-support vector classification, with the parameters and attributes of scikit-learn's.

    `status_` says how training ended.

    C: the cost of slack.
    """

    _svm: ClassVar[str] = "c-svc"
    C: float = 1.0


@with_inherited_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(_Classifier):
    """ν-support vector classification, with the parameters and attributes of scikit-learn's.

    A ν that is infeasible, or that leaves no margin, raises `smo.BadNu`.

    nu: at most this share of the rows violate the margin, and at least it are support vectors.
    """

    _svm: ClassVar[str] = "nu-svc"
    nu: float = 0.5
