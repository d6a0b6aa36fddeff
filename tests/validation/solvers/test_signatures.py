"""Functions and estimators: what they are given, and which cases they get."""

import math
import random
from functools import partial

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import qp_svm
from qp_svm.errors import BadInput
from validation import check_solver, suite
from validation.running import trial
from validation.verdict import truth_of

SMALL = suite(max_rows=20)
PLAIN = suite(name=["bounded-vectors", "linear-C-7"])


def optimum(X, y, C=math.inf, **more):
    truth = qp_svm.solve(qp_svm.Problem(X, y, C, **more))
    return {"alpha": truth.alpha, "b": truth.b}


def given(solver, **options):
    """The problems that a solver returning nothing is tried on."""
    run = check_solver(solver, SMALL, shrink=0, **options)
    return [result.case.problem for result in run.cases if result.status != "skipped"]


@pytest.mark.parametrize(
    ("solver", "kernels"),
    [
        (lambda a, b, C: None, {"linear"}),
        (lambda a, b, C, **ignored: None, {"linear"}),
        (lambda a, b, C, gamma: None, {"rbf"}),
        (lambda a, b, C, kernel: None, {"linear"}),
        (lambda a, b, C, kernel, gamma: None, {"linear", "rbf"}),
        (lambda a, b, C, degree, coef0: None, {"poly"}),
        (lambda a, b, C, kernel, gamma, degree, coef0: None, {"linear", "rbf", "poly"}),
        (lambda a, b, C, K: None, {"linear", "rbf", "poly", "precomputed"}),
    ],
)
def test_only_expressible_cases_are_given(solver, kernels):
    problems = given(solver)
    assert {problem.kernel for problem in problems} == kernels
    assert all(problem.sample_weight is None for problem in problems)


def test_no_C_means_the_hard_margin_and_a_fixed_value_selects():
    assert {problem.C for problem in given(lambda X, y: None)} == {math.inf}
    assert {problem.C for problem in given(lambda X, y, C: None, args={"C": 2})} == {2}


def test_a_run_that_checked_nothing_does_not_pass():
    run = check_solver(lambda X, y, C: optimum(X, y, C), suite(kernel="rbf"))
    assert not run.passed and run.verdict == "cannot-judge"
    assert "nothing was checked" in str(run) and "only the linear kernel" in str(run)


def test_a_solver_may_decline_a_case():
    def soft_only(X, y, C):
        if math.isinf(C):
            raise NotImplementedError("needs a finite C")
        return optimum(X, y, C)

    run = check_solver(soft_only, [*PLAIN, *suite(name="islr")])
    assert run.passed and run.count("skipped") == 1 and "needs a finite C" in str(run)


def test_every_named_value_arrives():
    def fit(points, labels, extra, K, /, C, sample_weight, *, seed):
        assert (extra, seed) == ("e", 7)
        return optimum(K, labels, C, kernel="precomputed", sample_weight=sample_weight)

    cases = suite(name=["weights-rbf", "xor"])
    assert check_solver(fit, cases, args={"extra": "e"}, seeds=[7]).count("passed") == 2


def test_c_and_the_kernel_may_have_their_usual_other_names():
    def fit(X, y, c=1.0, kernel_type="linear", gamma=1.0):
        return optimum(X, y, c, kernel=kernel_type, gamma=gamma)

    cases = suite(name=["linear-C-7", "rbf-six-points", "islr"])
    assert check_solver(fit, cases).count("passed") == 3
    for fixed in ({"c": 7}, {"kernel_type": "rbf"}):
        run = check_solver(fit, cases, args=fixed)
        assert (run.count("passed"), run.count("skipped")) == (1, 2)


def test_a_parameter_that_no_case_sets_gets_a_hint():
    def fit(X, y, C, width=1.0):
        return optimum(X, y, C, kernel="rbf", gamma=0.5 / width**2)

    report = " ".join(str(check_solver(fit, PLAIN, shrink=0)).split())
    assert "left at their defaults: width=1.0" in report and "qp-svm init" in report


def test_the_hard_margin_is_blamed_only_when_it_fails_in_a_way_of_its_own():
    def shifted(X, y, C):
        answer = optimum(X, y, C)
        return answer["alpha"], answer["b"] + (len(y) < 10)

    cases = [*PLAIN, *suite(name="islr")]
    assert "--margin soft" not in str(check_solver(shifted, cases, shrink=0))
    assert "--margin soft" in str(check_solver(shifted, cases[1:], shrink=0))


def test_a_run_says_what_it_could_not_judge():
    run = check_solver(lambda X, y, C: {"alpha": optimum(X, y, C)["alpha"]}, PLAIN)
    assert "b was not judged" in str(run) and "b was not judged" in run._repr_html_()


def test_a_forwarding_wrapper_gets_everything():
    cases = suite(name=["weights-rbf", "poly-cubic", "islr"])
    assert (
        check_solver(lambda X, y, **options: optimum(X, y, **options), cases).count("passed") == 3
    )


def test_a_solver_that_calls_its_kernel_is_given_a_function():
    def fit(X, y, kernel=np.dot, C=None):
        K = [[kernel(x, z) for z in X] for x in X]
        np.testing.assert_allclose(kernel(X, X[:2]), np.array(K)[:, :2])
        np.testing.assert_allclose(kernel(gamma=None)(X, X[0]), K[0])
        return optimum(K, y, C, kernel="precomputed")

    cases = suite(name=["rbf-six-points", "poly-cubic", "islr"])
    assert check_solver(fit, cases).count("passed") == 3


class Plain:
    def __init__(self, C=1.0, shift=0.0):
        self.C, self.shift = C, shift

    def fit(self, X, y):
        answer = optimum(X, y, self.C)
        self.alpha, self.b = answer["alpha"], answer["b"] + self.shift


class DataFirst:
    def __init__(self, X, y, C):
        self.data = X, y, C

    def fit(self):
        vars(self).update(optimum(*self.data))


class DataFirstWithOptions:
    def __init__(self, X, y, C=1.0):
        self.data = X, y, C

    def solve(self, max_iter=100, tol=1e-3):
        return optimum(*self.data)


class Derived(Plain):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class Trainer:
    def train(self, X, y, C):
        return optimum(X, y, C)


CLASSES = [SVC, Plain, Derived, DataFirst, DataFirstWithOptions, Trainer]


@pytest.mark.parametrize(
    "solver", [*CLASSES, SVC(C=99), Plain(C=99), Derived(C=99), Trainer(), partial(optimum)]
)
def test_estimators_as_classes_and_instances(solver):
    assert check_solver(solver, PLAIN).count("passed") == 2


def test_an_instance_keeps_its_settings_and_is_not_changed():
    for model in (Plain(shift=1), SVC(max_iter=1)):
        before = dict(vars(model))
        assert not check_solver(model, PLAIN, shrink=0).passed
        assert vars(model) == before


@pytest.mark.parametrize(
    ("solver", "options", "cause"),
    [
        (lambda X, y, C, toler, maxIter: 0, {}, "--arg toler=VALUE --arg maxIter=VALUE"),
        (lambda X, y, C: 0, {"args": {"tol": 1}}, "no parameter tol"),
        (lambda X: 0, {}, "first two arguments"),
        (3, {}, "not a function"),
        (make_pipeline(SVC()), {}, "give its svc alone"),
        (optimum, {"seeds": 0}, "seed"),
        (optimum, {"tol": math.nan}, "tol"),
        (optimum, {"timeout": -1}, "timeout"),
        (optimum, {"cases": []}, "no cases"),
    ],
)
def test_mistakes_are_refused_before_any_run(solver, options, cause):
    with pytest.raises(BadInput, match=cause):
        check_solver(solver, **{"cases": PLAIN, **options})


def test_seeds_reach_the_global_generators_and_leave_them_as_they_were():
    unlucky = random.Random(3).random(), np.random.RandomState(3).rand()

    def fit(X, y, C):
        answer = optimum(X, y, C)
        return answer["alpha"], answer["b"] + ((random.random(), np.random.rand()) == unlucky)

    state = random.getstate()
    assert check_solver(fit, PLAIN, seeds=3).passed
    run = check_solver(fit, PLAIN, seeds=6, shrink=0)
    assert [result.seed for result in run.failures] == [3, 3] and "seed 3" in str(run)
    assert random.getstate() == state


def test_running_out_of_time_on_a_slow_case_fails_only_under_a_timeout(monkeypatch):
    def fit(X, y, C):
        while C == 1e6:
            pass
        return optimum(X, y, C)

    monkeypatch.setattr(trial, "PATIENCE", 0.1)
    slow = suite(name="linear-huge-C")
    run = check_solver(fit, PLAIN + slow)
    assert run.verdict == "cannot-judge" and "--exclude slow" in " ".join(str(run).split())
    assert slow[0] not in suite(exclude="slow") and PLAIN[0] in suite(exclude="slow")
    assert check_solver(fit, slow).verdict == "cannot-judge"
    assert check_solver(fit, slow, timeout=0.1).verdict == "failed"


def test_in_process_errors_exits_and_hangs_fail_only_their_case():
    def fit(X, y, C):
        while len(y) == 2:
            pass
        if len(y) == 3:
            raise SystemExit(0)
        return np.ones(99) if len(y) == 4 else optimum(X, y, C)

    cases = suite(name=["two-points", "li-hang-example", "recitation", "islr"])
    truth_of(cases[0].problem)  # so that the solver's imports are not timed
    run = check_solver(fit, cases, timeout=1, shrink=0)
    assert [result.status for result in run.cases] == ["timeout", "error", "error", "passed"]
