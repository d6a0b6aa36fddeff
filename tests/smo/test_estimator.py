import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, load_iris, load_wine, make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import smo
import validation

X, y = make_classification(90, 5, n_redundant=0, weights=[0.65], flip_y=0.1, random_state=0)
LABELS = np.array(["no", "yes"])[y]
FOUR, TARGET = 2 * y + (X[:, 0] > 0), np.sin(X[:, 0]) + y
NAMES = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"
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


def expected_failures(estimator):
    weights = {"check_class_weight_classifiers": "as in scikit-learn, class_weight is ignored"}
    return EQUIVALENCE | (weights if isinstance(estimator, smo.NuSVC) else {})


@parametrize_with_checks(
    [
        *(getattr(smo, name)() for name in NAMES),
        smo.SVC(kernel="linear"),
        smo.SVC(kernel="precomputed"),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore:NuSVC ignores")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_and_defaults_are_scikit_learns(name):
    expected = getattr(svm, name)().get_params()
    if "probability" in expected:  # before scikit-learn 1.9 it was False, with the same meaning
        expected["probability"] = "deprecated"
    assert getattr(smo, name)().get_params() == expected


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("SVC", LABELS, {}),
        ("SVC", LABELS, {"kernel": "linear", "class_weight": "balanced"}),
        (
            "SVC",
            LABELS,
            {"kernel": "poly", "coef0": 1, "gamma": "auto", "class_weight": {"yes": 3}},
        ),
        ("SVC", LABELS, {"kernel": "sigmoid", "gamma": 0.02}),
        ("SVC", FOUR, {"class_weight": "balanced", "break_ties": True}),
        ("SVC", FOUR, {"kernel": "linear", "decision_function_shape": "ovo"}),
        ("NuSVC", LABELS, {}),
        ("NuSVC", FOUR, {"nu": 0.4, "gamma": 1}),
        ("SVR", TARGET, {"C": 3, "epsilon": 0.3}),
        ("NuSVR", TARGET, {"kernel": "linear", "nu": 0.3}),
        ("OneClassSVM", None, {"nu": 0.2}),
    ],
)
def test_fitted_attributes_match_scikit_learns(name, target, options, container):
    weight = np.linspace(0.5, 2, len(y))
    ours, theirs = (
        getattr(module, name)(tol=1e-9, **options).fit(container(X), target, weight)
        for module in (smo, svm)
    )
    for member in (
        "classes_",
        "support_",
        "n_support_",
        "class_weight_",
        "shape_fit_",
        "fit_status_",
    ):
        np.testing.assert_array_equal(getattr(ours, member, None), getattr(theirs, member, None))
    assert (type(ours.n_iter_), np.shape(ours.n_iter_)) == (
        type(theirs.n_iter_),
        np.shape(theirs.n_iter_),
    )
    for member in "dual_coef_", "intercept_", "support_vectors_", "coef_", "offset_":
        mine, other = getattr(ours, member, 0.0), getattr(theirs, member, 0.0)
        assert sparse.issparse(mine) == sparse.issparse(other)
        np.testing.assert_allclose(dense(mine), dense(other), atol=1e-3, strict=True)
    Z = container(np.random.default_rng(0).normal(size=(300, 5)))
    for method in "decision_function", "score_samples", "predict":
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(ours, method):
            mine, other = getattr(ours, method)(Z), getattr(theirs, method)(Z)
            if mine.dtype.kind == "f":
                np.testing.assert_allclose(mine, other, atol=1e-3, strict=True)
            else:
                np.testing.assert_array_equal(mine, other, strict=True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_answers_on_scaled_real_data_pass_the_judge(name, kernel):
    data, target = (load_diabetes if "SVR" in name else load_wine)(return_X_y=True)
    data, target = StandardScaler().fit_transform(data)[:178], target[:178]
    data += name == "OneClassSVM"  # or its linear w would be 0
    model = getattr(smo, name)(kernel=kernel).fit(data, target)
    assert validation.check_fitted(model, data, target).passed


def test_tol_is_never_looser_than_scikit_learns_nor_than_solves():
    data = np.random.default_rng(0).normal(size=(400, 2))
    for unit in 1e-6, 1e3:
        target = unit * np.sin(3 * data[:, 0])
        model = smo.SVR(C=10 * unit, epsilon=0.1 * unit).fit(data, target)
        free = model.support_[abs(model.dual_coef_[0]) < model.C]
        distances = abs(model.predict(data[free]) - target[free])
        assert abs(distances - model.epsilon).max() <= 1e-3 * min(unit, 1)


def test_nu_svc_says_that_it_ignores_class_weights_as_scikit_learns_does():
    with pytest.warns(UserWarning, match="ignores class_weight"):
        ours = smo.NuSVC(class_weight={1: 2}, tol=1e-9).fit(X, y)
    theirs = svm.NuSVC(class_weight={1: 2}, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)


def test_fitting_an_array_forgets_a_frames_column_names():
    model = smo.SVC().fit(pd.DataFrame(X, columns=list("abcde")), y).fit(X[:, :2], y)
    assert (hasattr(model, "feature_names_in_"), model.n_features_in_) == (False, 2)


@pytest.mark.parametrize("y", [y, FOUR])
def test_callable_precomputed_and_named_kernels_agree_after_pickling(y):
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


@pytest.mark.parametrize("target", [LABELS, FOUR], ids=["two", "four"])
def test_probabilities_are_scikit_learns_calibration_and_leave_the_model_alone(target):
    options = {"gamma": 0.2, "tol": 1e-9}
    model = smo.SVC(probability=True, decision_function_shape="ovo", **options).fit(X, target)
    fold = np.argsort(np.argsort(target, kind="stable")) % 5
    theirs = CalibratedClassifierCV(svm.SVC(**options), cv=PredefinedSplit(fold), ensemble=False)
    expected = theirs.fit(X, target).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)
    np.testing.assert_array_equal(model.dual_coef_, smo.SVC(**options).fit(X, target).dual_coef_)
    assert not hasattr(smo.SVC(), "predict_proba")


@pytest.mark.parametrize("kernel", ["rbf", "precomputed", cubic])
def test_probabilities_need_only_one_row_of_a_class(kernel):
    data, target = cubic(X, X) if kernel == "precomputed" else X, np.append(y[1:], 2)
    chances = smo.SVC(kernel=kernel, probability=True).fit(data, target).predict_proba(data)
    assert chances.shape == (len(X), 3) and chances.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed", cubic])
@pytest.mark.parametrize(
    ("name", "target"),
    [("SVC", LABELS), ("SVC", FOUR), ("NuSVC", FOUR), ("SVR", TARGET), ("OneClassSVM", None)],
)
def test_to_sklearn_gives_the_equal_model(name, target, kernel, container):
    data, Z = X + 1, np.random.default_rng(0).normal(size=(50, 5))
    if kernel == "precomputed":
        data, Z = cubic(data, data), cubic(Z, data)
    elif kernel is not cubic:
        data, Z = container(data), container(Z)
    ours = getattr(smo, name)(kernel=kernel).fit(data, target)
    theirs = pickle.loads(pickle.dumps(ours.to_sklearn()))
    assert type(theirs) is getattr(svm, name) and theirs.kernel == kernel
    np.testing.assert_array_equal(theirs.n_support_, ours.n_support_)
    f = "predict" if name == "SVR" else "decision_function"
    np.testing.assert_allclose(getattr(theirs, f)(Z), getattr(ours, f)(Z), atol=1e-10)
    assert name == "SVR" or theirs.predict(Z).tolist() == ours.predict(Z).tolist()
    if kernel == "linear":
        np.testing.assert_allclose(dense(theirs.coef_), dense(ours.coef_), atol=1e-10)


@pytest.mark.parametrize(("n", "nu"), [(60, 0.05), (200, 0.01), (200, 0.3), (3000, 0.002)])
def test_one_class_calls_at_most_nu_n_of_its_rows_outliers(n, nu):
    for seed in range(3):
        data = np.random.default_rng(seed).normal(size=(n, 2))
        model = smo.OneClassSVM(nu=nu, gamma=0.5).fit(data)
        assert np.count_nonzero(model.predict(data) < 0) <= nu * n
        assert model.decision_function(model.support_vectors_).max() <= model.tol


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("absent", [[0], [3], [1, 2]])
def test_a_class_with_no_weight_keeps_its_column_and_never_wins(name, absent):
    present = ~np.isin(FOUR, absent)
    model = getattr(smo, name)(gamma=1, tol=1e-8, **({"nu": 0.3} if name == "NuSVC" else {}))
    expected = model.fit(X[present], FOUR[present]).predict(X).tolist()
    model.fit(X, FOUR, sample_weight=present)
    assert model.predict(X).tolist() == model.to_sklearn().predict(X).tolist() == expected
    assert model.decision_function(X).shape == (len(X), 4) and not model.n_support_[absent].any()


@pytest.mark.parametrize("probability", [False, True])
def test_a_bootstrap_may_miss_a_rare_class(probability):
    data, target = (part[:103] for part in load_iris(return_X_y=True))
    bag = BaggingClassifier(smo.SVC(probability=probability), 20, random_state=0).fit(data, target)
    assert any(member.n_support_[2] == 0 for member in bag.estimators_)
    assert bag.score(data, target) > 0.95 and bag.decision_function(data).shape == (103, 3)


def test_an_iteration_limit_warns_and_shows_in_the_status():
    with pytest.warns(ConvergenceWarning, match="out of iterations"):
        model = smo.SVC(max_iter=3).fit(X, y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_printed_only_when_verbose(verbose, capsys):
    smo.SVC(verbose=verbose).fit(X, y)
    printed = capsys.readouterr().out
    assert ("violation" in printed and "converged" in printed) if verbose else not printed
