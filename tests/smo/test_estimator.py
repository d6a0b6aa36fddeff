import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import smo

X, y = make_classification(90, 5, weights=[0.65], flip_y=0.1, random_state=0)
LABELS = np.array(["no", "yes"])[y]
EQUIVALENCE = {
    f"check_sample_weight_equivalence_on_{kind}_data": "as in scikit-learn's SVC"
    for kind in ("dense", "sparse")
}


def cubic(A, B):
    return (A @ B.T / 5 + 1) ** 3


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


def dense(A):
    return A.toarray() if sparse.issparse(A) else A


@parametrize_with_checks(
    [smo.SVC(), smo.SVC(kernel="linear"), smo.SVC(kernel="precomputed")],
    expected_failed_checks=lambda estimator: EQUIVALENCE,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_parameters_and_defaults_are_scikit_learns():
    # Before scikit-learn 1.9 that default was False, with the same meaning.
    assert smo.SVC().get_params() == svm.SVC(probability="deprecated").get_params()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "class_weight": "balanced"},
        {"kernel": "poly", "coef0": 1, "gamma": "auto", "class_weight": {"yes": 3}},
        {"kernel": "sigmoid", "gamma": 0.02},
    ],
)
def test_fitted_attributes_match_scikit_learns(options, container):
    weight = np.linspace(0.5, 2, len(y))
    ours, theirs = (
        model(tol=1e-9, **options).fit(container(X), LABELS, weight) for model in (smo.SVC, svm.SVC)
    )
    for name in "classes_", "support_", "n_support_", "class_weight_", "shape_fit_", "fit_status_":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    names = ["dual_coef_", "intercept_", "support_vectors_"]
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in names + ["coef_"] * hasattr(ours, "coef_"):
        mine, other = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(mine) == sparse.issparse(other)
        np.testing.assert_allclose(dense(mine), dense(other), atol=1e-3, strict=True)
    Z = container(X[::3] + 0.1)
    np.testing.assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(Z), theirs.predict(Z))


def test_callable_precomputed_and_named_kernels_agree_after_pickling():
    named = smo.SVC(kernel="poly", gamma=0.2, coef0=1, tol=1e-9).fit(X, y)
    for kernel, view in (cubic, lambda Z: Z), ("precomputed", lambda Z: cubic(Z, X)):
        model = pickle.loads(pickle.dumps(smo.SVC(kernel=kernel, tol=1e-9).fit(view(X), y)))
        f = model.decision_function(view(X[:7] + 1))
        np.testing.assert_allclose(f, named.decision_function(X[:7] + 1), atol=1e-8)


def test_repeated_sparse_entries_are_summed():
    A = sparse.csr_matrix(X)
    halves = sparse.csr_matrix((A.data.repeat(2) / 2, A.indices.repeat(2), 2 * A.indptr))
    f, expected = (smo.SVC().fit(B, y).decision_function(B) for B in (halves, A))
    np.testing.assert_allclose(f, expected)


def test_a_kernel_function_may_take_any_sparse_format():
    f, expected = (
        smo.SVC(kernel=lambda A, B: A @ B.T, tol=1e-9).fit(A, y).decision_function(A)
        for A in (sparse.coo_matrix(X), X)
    )
    np.testing.assert_allclose(f, expected, atol=1e-8)


def test_a_kernel_function_may_take_text():
    model = smo.SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert model.predict(["zy", "cab"]).tolist() == [1, 0]


def test_grid_search_over_a_pipeline_in_other_processes():
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), {"svc__C": [0.1, 10]}, n_jobs=jobs)
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for model, jobs in ((smo.SVC(), 2), (svm.SVC(), 1))
    )
    np.testing.assert_allclose(ours, theirs)


def test_more_classes_point_to_one_vs_one_which_works():
    iris = load_iris(return_X_y=True)
    with pytest.raises(smo.BadInput, match="OneVsOneClassifier"):
        smo.SVC().fit(*iris)
    ours, theirs = (OneVsOneClassifier(m()).fit(*iris).predict(iris[0]) for m in (smo.SVC, svm.SVC))
    np.testing.assert_array_equal(ours, theirs)


def test_probabilities_point_to_calibration():
    with pytest.raises(smo.BadInput, match="CalibratedClassifierCV"):
        smo.SVC(probability=True).fit(X, y)


def test_an_iteration_limit_warns_and_shows_in_the_status():
    with pytest.warns(ConvergenceWarning, match="out of iterations"):
        model = smo.SVC(max_iter=3).fit(X, y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_printed_only_when_verbose(verbose, capsys):
    smo.SVC(verbose=verbose).fit(X, y)
    printed = capsys.readouterr().out
    assert ("violation" in printed and "converged" in printed) if verbose else not printed
