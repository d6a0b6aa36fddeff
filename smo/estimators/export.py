"""Convert a fitted estimator to scikit-learn's class, by setting its private attributes."""

from copy import deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from smo.kernel import dense

_NAMES = {
    "c-svc": "SVC",
    "nu-svc": "NuSVC",
    "epsilon-svr": "SVR",
    "nu-svr": "NuSVR",
    "one-class": "OneClassSVM",
}
_SAME = (
    "class_weight_",
    "classes_",
    "feature_names_in_",
    "fit_status_",
    "intercept_",
    "n_features_in_",
    "n_iter_",
    "offset_",
    "shape_fit_",
    "support_",
    "_gamma",
)


def as_sklearn(ours: Any) -> BaseEstimator:
    from sklearn import svm

    model = getattr(svm, _NAMES[ours._svm])()
    shared = model.get_params().keys() - {"probability"}
    model.set_params(**{name: getattr(ours, name) for name in shared})
    for name in _SAME:
        if hasattr(ours, name):
            setattr(model, name, deepcopy(getattr(ours, name)))

    model._sparse = sparse.issparse(ours.support_vectors_)
    model.support_vectors_ = ours.support_vectors_.copy()
    model.dual_coef_ = dense(ours.dual_coef_).copy()
    if model._sparse:
        model.support_vectors_ = _with_int32_indices(model.support_vectors_)
        model.dual_coef_ = _with_every_entry_stored(model.dual_coef_)
    if callable(ours.kernel):  # we kept only the support vectors: use them as its training set
        model._BaseLibSVM__Xfit = deepcopy(ours._items)
        model.support_ = np.arange(len(ours.support_), dtype=np.int32)
        model.shape_fit_ = (len(ours.support_), *ours.shape_fit_[1:])

    # LIBSVM's f is positive for the first of two classes. It stores a regressor or a one-class
    # model as if that had two classes.
    sign = -1 if is_classifier(ours) and len(ours.classes_) == 2 else 1
    model._dual_coef_, model._intercept_ = sign * model.dual_coef_, sign * model.intercept_
    model._n_support = ours.n_support_.repeat(1 if is_classifier(ours) else 2)
    model._num_iter = np.array(ours.n_iter_, np.int32, ndmin=1)
    model._probA, model._probB, model._effective_probability = np.empty(0), np.empty(0), False
    return model


def _with_int32_indices(A: Any) -> sparse.csr_matrix:
    A = sparse.csr_matrix(A)
    A.indices, A.indptr = A.indices.astype(np.int32), A.indptr.astype(np.int32)
    return A


def _with_every_entry_stored(table: np.ndarray) -> sparse.csr_matrix:
    """LIBSVM reads the stored values of a sparse `dual_coef_` as if they were the whole table."""
    A = sparse.csr_matrix(np.ones(table.shape))
    A.data[:] = table.ravel()
    return A
