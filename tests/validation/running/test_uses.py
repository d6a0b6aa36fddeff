"""The use checks: each catches its own kind of bug, and blames no right solver."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm

from validation import check_solver, suite
from validation.cli.app import main
from validation.reports.gradescope import IN_WORDS
from validation.reports.junit import junit_xml
from validation.running.uses.twins import holds_pixels

FILE = Path(__file__).with_name("planted.py")
PLANTED = runpy.run_path(str(FILE))
NAMES = ["basic-rbf-imbalance", "basic-both-weights"]
HABITS = {"changed-input", "refit", "second-object", "integer-y", "integer-X", "fortran-order"}
LINEAR = {"intercept": "penalised", "loss": "squared-hinge", "kernel": "linear"}


def run_of(solver, cases=None, **options):
    solver = PLANTED.get(solver, solver)
    return check_solver(solver, cases or suite(name=NAMES), shrink=0, watch=0, **options)


def statuses(run):
    return {use.check: use.status for use in run.uses}


def test_a_right_estimator_passes_every_check_that_applies():
    run = run_of("Right")
    offered = {"label-values", "gamma-word", "balanced-weights"}
    assert run.passed and statuses(run) == dict.fromkeys(HABITS | offered, "passed")
    assert [result.name for result in run.cases] == [case.name for case in suite(name=NAMES)]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("KeepsItsGram", "refit"),
        ("KeepsItsGamma", "refit"),
        ("KeepsItsClasses", "refit"),
        ("SharesItsGamma", "second-object"),
        ("SharesItsCoefficients", "second-object"),
        ("ScalesTheWeights", "changed-input"),
        ("SpoilsThePoints", "changed-input"),
        ("GramLikeX", "integer-X"),
        ("ReadsMemoryInOrder", "fortran-order"),
        ("PredictsSigns", "label-values"),
        ("ScalesByStd", "gamma-word"),
        ("BalancesWithoutHalf", "balanced-weights"),
    ],
)
def test_each_bug_gets_its_own_finding(name, code):
    run = run_of(name)
    assert run.verdict == "failed" and [finding.code for finding in run.findings] == [code]
    assert code in IN_WORDS and f'type="{code}"' in junit_xml(run)


@pytest.mark.parametrize(
    ("bug", "code"),
    [
        ("TakesSparseRows", None),
        ("ExpectsSortedIndexes", "unsorted-indexes"),
        ("ReadsArraysInOrder", "fortran-order"),
    ],
)
def test_a_solver_of_sparse_rows_is_also_given_arrays(bug, code):
    run = run_of(bug, suite(name=NAMES[0]), sparse=True)
    assert [finding.code for finding in run.findings] == ([code] if code else [])


def test_a_solver_may_take_sparse_rows_alone():
    def fit(rows, y, C):
        K = rows * rows.T  # a matrix product only for sparse rows
        v, b = PLANTED["smo"](csr_matrix(K).toarray(), y, np.full(len(y), C))
        return {"dual_coef": v, "b": b}

    square = suite(name="basic-linear-overlap")
    for args, status in [({}, "not-tried"), ({"rows": "{X}.tocsc()"}, "declined")]:
        run = run_of(fit, square, sparse=True, args=args)
        assert run.passed and statuses(run)["dense-X"] == status


def test_a_solver_that_is_right_on_one_array_must_be_right_on_all():
    class IgnoresWeightsOfArrays(PLANTED["TakesSparseRows"]):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, y, sample_weight if hasattr(X, "toarray") else None)

    run = run_of(IgnoresWeightsOfArrays, sparse=True)
    assert [finding.code for finding in run.findings] == ["dense-X"]


def test_only_the_thorough_suite_gives_uint8():
    assert run_of("KeepsTheTypeOfX").passed
    cases = suite("thorough", name="pixels-linear")
    assert "uint8" in run_of("KeepsTheTypeOfX", cases).findings[0].message
    assert run_of("Right", cases).passed
    dense = (case for case in suite(svm="all") if isinstance(case.problem.X, np.ndarray))
    assert not any(holds_pixels(case.problem) for case in dense)


def test_a_method_of_one_object_has_no_second_object():
    class Model:
        def train(self, X, y, C):
            self.dual_coef, self.b = PLANTED["smo"](X @ X.T, y, np.full(len(y), C))

    run = run_of(Model().train, suite(name="basic-linear-overlap"))
    assert run.passed and statuses(run)["second-object"] == "not-tried"


def test_integer_labels_in_another_interpreter(capsys):
    command = ["check", "--solver", f"{FILE}:AlphaLikeY", "--case", NAMES[0], "--json"]
    assert main(command) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["findings"][0]["code"] == "integer-y"
    assert {"check": "refit", "status": "passed", "message": ""} in report["uses"]


def test_an_exception_declines_and_the_report_says_so(tmp_path):
    run = run_of("RefusesIntegers")
    assert run.passed and statuses(run)["integer-X"] == "declined"
    assert "integer-X" in run.covers and "TypeError" in str(run)

    baseline = tmp_path / "before.json"
    baseline.write_text(json.dumps(run_of("Right").as_json(), default=np.ndarray.tolist))
    assert run_of("RefusesIntegers", baseline=baseline).verdict == "failed"


def test_a_known_failure_of_a_use_does_not_hide_a_new_one(tmp_path):
    class Both(PLANTED["KeepsItsGram"], PLANTED["ReadsMemoryInOrder"]):
        pass

    baseline, cases = tmp_path / "before.json", suite(name=NAMES[0])
    content = run_of("KeepsItsGram", cases).as_json()
    baseline.write_text(json.dumps(content, default=np.ndarray.tolist))
    assert run_of("KeepsItsGram", cases, baseline=baseline).passed
    assert "fortran-order" in run_of(Both, cases, baseline=baseline).changes.worse[NAMES[0]]


def test_a_function_that_returns_its_own_buffer():
    buffer = np.zeros(100)

    def fit(X, y, C):
        buffer[: len(y)], b = PLANTED["smo"](X @ X.T, y, np.full(len(y), C))
        return {"dual_coef": buffer[: len(y)], "b": b}

    run = run_of(fit, suite(name="basic-linear-overlap"))
    assert [finding.code for finding in run.findings] == ["second-object"]


def test_an_object_that_is_built_with_its_kernel_matrix_is_not_fitted_on_other_data():
    class OfGram:
        def __init__(self, K, C):
            self.K, self.C = K, C

        def fit(self, X, y):
            assert len(self.K) == len(y)
            self.dual_coef, self.b = PLANTED["smo"](self.K, y, np.full(len(y), self.C))

    assert statuses(run_of(OfGram)) == dict.fromkeys(HABITS, "passed")


def test_bad_luck_is_not_blamed_on_a_use():
    calls = []

    def fit(X, y, C):
        calls.append(None)
        v, b = PLANTED["smo"](X @ X.T, y, np.full(len(y), C))
        return {"dual_coef": v, "b": b if len(calls) % 3 else b + 1}

    run = run_of(fit, suite(name="basic-linear-overlap"))
    assert "not-tried" in statuses(run).values() and "failed" not in statuses(run).values()


def test_a_word_counts_only_if_the_solver_shows_that_it_knows_it():
    class AnyWordIsScale(PLANTED["Right"]):
        def _gamma_for(self, X):
            return 1 / (X.shape[1] * X.var()) if isinstance(self.gamma, str) else self.gamma

    assert run_of(AnyWordIsScale).passed
    assert run_of("ScalesByStd", args={"gamma": "{gamma}"}).passed


@pytest.mark.parametrize(
    ("ignored", "code"),
    [
        ({}, None),
        ({"intercept_scaling": 1}, "intercept-scaling"),
        ({"fit_intercept": True}, "other-intercept"),
        ({"loss": "squared_hinge"}, "other-loss"),
    ],
)
def test_a_parameter_of_the_formulation_that_is_ignored(ignored, code):
    def fit(X, y, C, loss="squared_hinge", fit_intercept=True, intercept_scaling=1):
        if loss not in ("hinge", "squared_hinge"):
            raise ValueError(loss)
        own = {"loss": loss, "fit_intercept": fit_intercept, "intercept_scaling": intercept_scaling}
        model = svm.LinearSVC(C=C, dual=True, tol=1e-6, max_iter=10**5, **own | ignored).fit(X, y)
        return {"w": model.coef_[0], "b": model.intercept_}

    run = run_of(fit, suite("basic", **LINEAR, min_rows=12, max_rows=16, weighted=False))
    assert [finding.code for finding in run.findings] == ([code] if code else [])


def test_an_intercept_scaling_that_takes_the_type_of_X():
    def fit(X, y, C, intercept_scaling=1):
        scaling = X.dtype.type(intercept_scaling) or 1
        model = svm.LinearSVC(C=C, tol=1e-8, intercept_scaling=scaling).fit(X, y)
        return {"w": model.coef_[0], "b": model.intercept_}

    run = run_of(fit, suite("basic", **LINEAR, min_rows=12, max_rows=16, weighted=False))
    assert [finding.code for finding in run.findings] == ["integer-X"]


def test_no_use_is_checked_on_the_users_own_data():
    points = ["--points", "3,3,+1; 4,3,+1; 1,1,-1"]
    assert main(["check", *points, "--solver", f"{FILE}:AlphaLikeY"]) == 0


def test_only_the_data_is_watched_and_not_what_an_arg_makes_for_the_solver_to_fill():
    def fit(rows, labels, C, v, log):
        v[:], b = PLANTED["smo"](rows @ rows.T, labels, np.full(len(labels), C))
        log.append(b)
        rows *= 2
        return {"dual_coef": v, "b": b}

    cases = suite(name="basic-linear-overlap")
    args = {"labels": "{y}", "v": "np.zeros(len({y}))", "log": []}
    assert run_of(fit, cases, args=args | {"rows": "{X}.copy()"}).passed
    (finding,) = run_of(fit, cases, args=args | {"rows": "{X}.T.T"}).findings
    assert finding.code == "changed-input" and "changes X." in finding.message


def test_a_first_fit_that_breaks_by_itself_says_nothing_about_the_second():
    class NeedsDistinctRows(PLANTED["Right"]):
        def _read(self, X):
            assert len(np.unique(X, axis=0)) == len(X)
            return super()._read(X)

    assert statuses(run_of(NeedsDistinctRows))["refit"] == "passed"


@pytest.mark.parametrize("fails_otherwise", [True, False])
def test_a_use_is_blamed_only_if_the_usual_call_is_reliable(fails_otherwise):
    cases = suite("basic", kernel="linear", weighted=False, margin="soft", min_rows=8)

    def fit(X, y, C):
        model = svm.SVC(C=C, kernel="linear", tol=1e-9).fit(X, y)
        is_unlucky = np.isfortran(X) or (fails_otherwise and len(y) == cases[-1].problem.n_rows)
        return {"w": model.coef_ + is_unlucky * np.cos(9 * model.coef_), "b": model.intercept_}

    run = check_solver(fit, cases, shrink=0, watch=0)
    [message] = [use.message for use in run.uses if use.status == "failed"]
    assert ("ascontiguousarray" in message) != fails_otherwise
    assert ("the same fault" in message) == fails_otherwise
