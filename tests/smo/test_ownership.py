"""Training leaves the caller's arrays as they were, and a trained model keeps none of them."""

import copy
import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import smo
from smo.kernels.features import FeatureGram
from smo.textbook import State, pair_step


def squared(A, B):
    A, B = (M.toarray() if sparse.issparse(M) else np.asarray(M) for M in (A, B))
    return (A @ B.T + 1) ** 2


def fit(X, y, kernel, sample_weight):
    return smo.SVC(kernel=kernel).fit(X, y, sample_weight)


def unsorted_csr(X):
    A = sparse.csr_matrix(X[:, ::-1])
    return sparse.csr_matrix((A.data, X.shape[1] - 1 - A.indices, A.indptr))


def parts(X):
    if not sparse.issparse(X):
        return [X]
    return [X.data, *X.coords] if X.format == "coo" else [X.data, X.indices, X.indptr]


@pytest.mark.parametrize("train", [smo.solve, smo.platt, smo.simplified, fit])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", squared])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, unsorted_csr, sparse.coo_array])
def test_the_callers_arrays_are_neither_changed_nor_kept(train, kernel, container, classes):
    X, y = classes(12, 2)
    Z = squared(X, X) if kernel == "precomputed" else X
    given, weight = container(Z), np.linspace(1, 2, len(y))
    arrays = [*parts(given), y, weight]
    before = copy.deepcopy(arrays)
    model = train(given, y, kernel=kernel, sample_weight=weight)
    for array, original in zip(arrays, before, strict=True):
        np.testing.assert_array_equal(array, original)

    f, stored = model.decision_function(Z), pickle.dumps(model)
    for array in arrays:
        array[:] = 0
    np.testing.assert_array_equal(model.decision_function(Z), f)
    assert pickle.dumps(model) == stored


def test_a_kernel_functions_items_are_copied_whatever_holds_them(classes):
    X, y = classes(12, 2)
    lists, frame = X.tolist(), pd.DataFrame(X.copy())
    models = [smo.SVC(kernel=squared).fit(items, y) for items in (lists, frame)]
    for row in lists:
        row[0] = 0
    frame.iloc[:, 0] = 0
    expected = smo.SVC(kernel=squared).fit(X, y).decision_function(X)
    for model in models:
        np.testing.assert_allclose(model.decision_function(X), expected)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_result_holds_no_rows_that_it_does_not_need(kernel, classes):
    X, y = classes(300, 50)
    X = X @ X.T if kernel == "precomputed" else X
    assert len(pickle.dumps(smo.solve(X, y, kernel=kernel))) < X.nbytes / 10


def test_a_textbook_state_has_arrays_of_its_own():
    y, C, alpha = np.array([1.0, -1.0]), np.ones(2), np.zeros(2)
    state = State(lambda k: np.eye(2)[k], y, C, alpha, 0.0)
    y[:], C[:] = 1, 0
    pair_step(state, 0, 1)
    assert (state.alpha.tolist(), alpha.tolist()) == ([1, 1], [0, 0])


@pytest.mark.parametrize("tol", [1e-3, 1e-8], ids=["compiled solver", "main loop"])
def test_the_kernel_is_freed_without_the_garbage_collector(tol, classes):
    X, y = classes(200, 3)
    smo.solve(X, y, kernel="rbf", tol=tol)  # compiles
    gc.collect()
    gc.disable()
    try:
        smo.solve(X, y, kernel="rbf", tol=tol)
        assert not any(type(kept) is FeatureGram for kept in gc.get_objects())
    finally:
        gc.enable()
