"""`check_fitted` reads the problem from the estimator, as scikit-learn treats its parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

import smo
from qp_svm import BadInput
from validation import check_fitted

RNG = np.random.default_rng(2)
X = (RNG.normal(size=(45, 3)) + 0.5).round(2)
TARGETS = (X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * RNG.normal(size=45)).round(2)
TWO = np.where(TARGETS > 0.9, "yes", "no")
THREE = np.array(["low", "mid", "top"])[np.digitize(TARGETS, [0, 1.3])]
WEIGHTS = np.resize([1, 0, 2, 0.5], 45)
TIGHT = {"tol": 1e-9}
LINEAR = {"tol": 1e-9, "max_iter": 10**6}
MODELS = [
    (SVC(**TIGHT), TWO, {"C": 2}),
    (SVC(kernel="poly", coef0=1, gamma="auto", **TIGHT), THREE, {"degree": 2}),
    (SVC(kernel="linear", class_weight="balanced", **TIGHT), THREE, {"class_weight": None}),
    (NuSVC(nu=0.4, **TIGHT), TWO, {"nu": 0.5}),
    (NuSVC(nu=0.4, **TIGHT), THREE, {"gamma": 1}),
    (SVR(**TIGHT), TARGETS, {"epsilon": 0.2}),
    (NuSVR(kernel="linear", **TIGHT), TARGETS, {"nu": 0.3}),
    (OneClassSVM(nu=0.3, **TIGHT), None, {"nu": 0.4}),
    (LinearSVC(**LINEAR), TWO, {"loss": "hinge"}),
    (LinearSVC(loss="hinge", intercept_scaling=0.3, **LINEAR), TWO, {"intercept_scaling": 1}),
    (LinearSVC(fit_intercept=False, **LINEAR), THREE, {"fit_intercept": True}),
    (LinearSVC(class_weight={"low": 3, "top": 0.5}, **LINEAR), THREE, {"class_weight": None}),
    (LinearSVC(class_weight="balanced", **LINEAR), THREE, {"C": 0.3}),
    (LinearSVR(**LINEAR), TARGETS, {"epsilon": 0.5}),
    (LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2, **LINEAR), TARGETS, {"C": 0.1}),
    (smo.SVC(class_weight="balanced", **TIGHT), TWO, {"C": 2}),
]
EVERY_MODEL = pytest.mark.parametrize(("model", "y", "change"), MODELS, ids=lambda v: str(v)[:12])


@EVERY_MODEL
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_it_passes_and_fails_once_a_parameter_is_changed(model, y, change, weights):
    model = clone(model).fit(X, y, sample_weight=weights)
    report = check_fitted(model, X, y, weights, tol=1e-4)
    assert report.passed and "new_points" in report.gaps, str(report)
    report = check_fitted(model.set_params(**change), X, y, weights)
    assert report.verdict == "failed" and report.diagnosis


@EVERY_MODEL
def test_a_spoilt_coefficient_fails(model, y, change):
    model = clone(model).fit(X, y)
    coef = model.dual_coef_ if hasattr(model, "dual_coef_") else model.coef_
    coef.flat[np.abs(coef).argmax()] *= 0.8
    assert check_fitted(model, X, y).verdict == "failed"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [SVC(), LinearSVC(), SVR(kernel="linear")], ids=str)
def test_frames_lists_sparse_and_single_precision(model):
    y = TARGETS if isinstance(model, SVR) else pd.Series(THREE, dtype="category")
    frame = pd.DataFrame(X, columns=list("abc")).assign(d=X[:, 0] > 0)
    for data in (frame, X.tolist(), sparse.csr_matrix(X * (X > 0)), X.astype(np.float32)):
        assert check_fitted(model.fit(data, y), data, y).passed


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_precomputed_and_callable_kernels(y):
    K = (X @ X.T + 1) ** 2
    names = [f"row {i}" for i in range(45)]

    def by_name(A, B):
        return K[np.ix_(*([names.index(name) for name in side] for side in (A, B)))]

    kernels = [("precomputed", K), (lambda A, B: (A @ B.T + 1) ** 2, X), (by_name, names)]
    for kernel, data in kernels:
        model = SVC(kernel=kernel, C=0.1).fit(data, y)
        report = check_fitted(model, data, y)
        assert report.passed and ("new_points" in report.gaps) == (data is not names)
        assert not check_fitted(model.set_params(C=0.2), data, y).passed


@EVERY_MODEL
def test_the_svm_at_the_end_of_a_pipeline_is_judged(model, y, change):
    steps = StandardScaler(), "passthrough", PCA(svd_solver="full")
    pipeline = make_pipeline(*steps, clone(model)).fit(X, y)
    report = check_fitted(pipeline, X, y)
    assert report.passed and "last step" in " ".join(report.notes), str(report)
    pipeline[-1].set_params(**change)
    assert check_fitted(pipeline, X, y).verdict == "failed"


def test_a_search_is_judged_by_its_best_estimator():
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [3, 5]}, cv=2).fit(X, TWO)
    report = check_fitted(search, X, TWO)
    assert report.passed and search.best_params_["svc__C"] == report.problem.C
    with pytest.raises(BadInput, match="other data"):
        check_fitted(search, X + 0.01, TWO)


def test_nu_svc_ignores_its_class_weight():
    model = NuSVC(class_weight={"yes": 5}).fit(X, TWO)
    assert np.array_equal(model.dual_coef_, NuSVC().fit(X, TWO).dual_coef_)
    report = check_fitted(model, X, TWO)
    assert report.passed and "class_weight" in report.notes[0]


def test_a_subclass_is_judged_with_its_own_functions():
    class Sound(SVC):
        weights = alpha = np.arange(3)

    class Hasty(SVC):
        def decision_function(self, X):
            return super().decision_function(X) - self.intercept_

    assert check_fitted(Sound().fit(X, TWO), X, TWO).passed
    assert check_fitted(Hasty().fit(X, TWO), X, TWO).diagnosis[0].code == "inconsistent"


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LinearSVC(penalty="l1").fit(X, TWO), "penalty='l1'"),
        (LinearSVC(multi_class="crammer_singer", tol=1).fit(X, TWO), "crammer_singer"),
        (OneVsRestClassifier(SVC()).fit(X, TWO), "not a OneVsRestClassifier: give the SVM inside"),
        (make_pipeline(StandardScaler(), SVC()), "step 'standardscaler' cannot .* not fitted"),
        (GridSearchCV(SVC(), {}), "no best_estimator_"),
        (SGDClassifier().fit(X, TWO), "not a SGDClassifier"),
        (SVC(), "not fitted"),
        (SVC, "not the class"),
        (SVC().fit(X[:30], TWO[:30]), "other data: it had 30 rows"),
        (LinearSVC().fit(X[:, :2], TWO), "other data: it had 2 features"),
        (SVC().fit(X, THREE), "other data: its classes"),
        (SVC().fit(2 * X, TWO), "other data: its support vectors"),
        (SVC().fit(X, TWO[::-1]), "other data: its support vectors"),
        (SVC().fit(X, TWO, WEIGHTS), "other data: .* sample_weight"),
    ],
)
def test_what_cannot_be_stated_is_refused_by_name(model, cause):
    with pytest.raises(BadInput, match=cause):
        check_fitted(model, X, TWO)


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(BadInput, match="other data: X's columns"):
        check_fitted(LinearSVC().fit(frame, TWO), frame[list("bac")], TWO)


def test_weights_that_balance_but_for_their_last_bit_leave_b_its_interval():
    points, y = X[:7], [0, 0, 0, 0, 1, 1, 1]
    weights = np.where(y, 7 / 6, 7 / 8)
    for model, given in ((SVC(C=0.1, class_weight="balanced"), None), (SVC(C=0.1), weights)):
        report = check_fitted(model.fit(points, y, given), points, y, given)
        assert report.passed and np.ptp(report.truth.with_rounded_ties.b_interval) > 1


def test_data_that_stays_sparse(monkeypatch):
    monkeypatch.setattr("qp_svm.data.arrays.MAX_SMALL_CELLS", 0)
    rows = sparse.csr_matrix(X * (X > 0))
    model = SVC(gamma=0.5).fit(rows, THREE)
    report = check_fitted(model, rows, THREE)
    assert report.passed and sparse.issparse(report.problem.X)
    report = check_fitted(model.set_params(gamma=1), rows, THREE)
    assert report.diagnosis[0].code == "wrong-kernel"
