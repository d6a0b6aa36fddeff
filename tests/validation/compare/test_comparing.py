"""What a comparison measures, and that its words go no further than what it saw."""

import math
import time

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, LinearSVC

import qp_svm
from qp_svm import BadInput, Problem, solving
from validation import compare_solvers, suite
from validation.compare import entrants, trends

PROBLEM = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
ALPHA, B = np.array([0.25, 0, 0.25]), -2.0
TOLS = {"tol": [1e-1, 1e-3, 1e-6]}


def off_by(error):
    """A solver whose b is off by `error(tol)`."""
    return lambda X, y, C, tol=1e-3: {"alpha": ALPHA, "b": B + error(tol)}


def right(X, y, C):
    truth = qp_svm.solve(Problem(X, y, C))
    return {"alpha": truth.alpha, "b": truth.b}


def codes(comparison):
    """Those about accuracy: the times of such small solvers are noise."""
    return [one.code for one in comparison.conclusions if one.code != "slower"]


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (lambda tol: tol, "converges", "slow or stops early, and is not wrong"),
        (lambda tol: 0, "converges", "at every tol"),
        (lambda tol: 0.3 + tol, "wrong-point", "0.4 at tol=0.1, 0.3 at tol=0.001"),
        (lambda tol: 0.3, "levels-off", "does not change the answer"),
        (lambda tol: max(0.3, 9 * tol), "levels-off", "another limit"),
        (lambda tol: 0.6 - 0.002 * math.log10(1 / tol), "unclear", "still change"),
        (lambda tol: tol**0.2, "falling", "where it ends was not seen"),
        (lambda tol: 0.3 if tol < 1e-4 else -0.3, "unclear", "too little evidence"),
        (lambda tol: 0.003 + tol / 100, "near-miss", "It passes, but"),
        (lambda tol: math.nan, "unclear", "inf at tol=0.1"),
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["loosest first", "tightest first"])
def test_slow_or_wrong(error, code, words, order):
    comparison = compare_solvers(off_by(error), PROBLEM, sweep={"tol": TOLS["tol"][::order]})
    assert codes(comparison) == [code] and words in comparison.conclusions[0].message


@pytest.mark.parametrize(
    ("values", "code"),
    [([1e-3, 1e-6], "levels-off"), ([3e-6, 2e-6, 1e-6], "unclear"), ([1, 1e-3, 0], "wrong-point")],
)
def test_the_wrong_point_takes_three_settings_far_apart(values, code):
    solver = off_by(lambda tol: 0.3 + tol)
    assert codes(compare_solvers(solver, PROBLEM, sweep={"tol": values})) == [code]


def test_a_setting_of_unknown_direction_shows_no_trend():
    def fit(X, y, C, rate=1.0, max_iter=5):
        return {"alpha": ALPHA, "b": B + 0.3 + rate}

    comparison = compare_solvers(fit, PROBLEM, sweep={"rate": TOLS["tol"]})
    assert set(codes(comparison)) == {"unclear"}
    assert "--sweep max_iter=" in comparison.conclusions[0].message


def subgradient(X, y, C, epochs):
    """Right, and very slow."""
    w, b = np.zeros(X.shape[1]), 0.0
    for t in range(1, epochs + 1):
        inside = y * (X @ w + b) < 1
        w, b = w - (w - C * y[inside] @ X[inside]) / t, b + C * y[inside].sum() / t
    return {"w": w, "b": b}


def test_a_crawl_is_not_called_the_wrong_point():
    cases = suite(name=["linear-wide", "linear-large-units", "linear-huge-C-separable"])
    comparison = compare_solvers(subgradient, cases, sweep={"epochs": [100, 1000, 10_000]})
    assert comparison.verdict == "failed" and "wrong-point" not in codes(comparison)


@pytest.mark.parametrize("options", [{"multiclass": True}, {"svm": "epsilon-svr"}])
def test_libsvm_with_half_its_C_converges_to_the_wrong_point(options):
    def fit(X, y, C, tol, epsilon=None):
        model = SVC() if epsilon is None else SVR(epsilon=epsilon)
        return model.set_params(C=C / 2, kernel="linear", tol=tol).fit(X, y)

    cases = suite(**options, kernel="linear", margin="soft", min_rows=15, max_rows=40)[:4]
    assert "wrong-point" in codes(compare_solvers(fit, cases, sweep={"tol": [0.3, 1e-3, 1e-7]}))


def test_what_has_no_distance_is_said_and_is_no_pass():
    def fit(X, y, C, tol):
        time.sleep(5 * (tol < 1e-4))
        return {"alpha": ALPHA, "b": B + tol}

    comparison = compare_solvers(fit, PROBLEM, sweep=TOLS, timeout=0.3)
    assert codes(comparison) == ["converges", "timeout"] and not comparison
    assert comparison.as_json()["table"][2]["seconds"] is None
    skipping = compare_solvers([off_by(abs), lambda X, y: None], PROBLEM)
    assert skipping.verdict == "cannot-judge" and codes(skipping) == ["skipped"]


def test_a_flaky_case_is_called_so():
    def fit(X, y, C, seed):
        return {"alpha": ALPHA, "b": B + (seed == 2)}

    comparison = compare_solvers(fit, PROBLEM, seeds=4)
    assert "flaky" in codes(comparison) and "3 of 4" in str(comparison) and not comparison


def test_two_solvers_that_are_wrong_alike():
    solvers = [off_by(lambda _, by=by: by) for by in (0.3, 0.301, -0.3)]
    comparison = compare_solvers(solvers, PROBLEM)
    (alike,) = [one for one in comparison.conclusions if one.code == "same-error"]
    assert alike.solver.endswith("(1)") and "(2)" in alike.message


def test_figures_are_over_the_cases_that_all_answered():
    def picky(X, y, C):
        if len(y) > 3:
            raise NotImplementedError
        return right(X, y, C)

    def wrong_when_larger(X, y, C):
        return (answer := right(X, y, C)) | {"b": answer["b"] + (len(y) > 3)}

    cases = [PROBLEM, *suite(name="bounded-vectors")]
    content = compare_solvers([picky, wrong_when_larger], cases).as_json()
    assert content["shared_cases"] == ["problem-1"] and content["verdict"] == "failed"
    assert [(row["passed"], row["given"]) for row in content["table"]] == [(1, 2), (1, 2)]
    assert all(row["worst_distance"] < 1e-12 for row in content["table"])


def test_a_time_holds_no_compiling_and_no_probing(monkeypatch):
    """On a clock that only the solver moves."""
    clock, compiled = [0.0], set()
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    class Solver:
        def __init__(self, C, cost=1.0):
            self.C, self.cost = C, cost

        def fit(self, X, y):
            clock[0] += self.cost + 100 * ((len(y), self.cost) not in compiled)
            compiled.add((len(y), self.cost))
            self.truth = qp_svm.solve(Problem(X, y, self.C))

        def decision_function(self, Z):
            clock[0] += 1000
            return self.truth.decision_function(Z)

    cases = [PROBLEM, *suite(name="bounded-vectors")]
    comparison = compare_solvers([Solver(1.0), Solver(1.0, cost=3.0)], cases)
    assert [row["seconds"] for row in comparison.as_json()["table"]] == [2, 6]
    (slower,) = comparison.conclusions
    assert slower.solver == "Solver (2)" and "3.0 times as long as Solver (1)" in slower.message


@pytest.mark.parametrize(("excused", "status"), [(True, "passed"), (False, "timeout")])
def test_a_first_call_may_compile_for_longer_than_the_default_timeout(excused, status):
    pauses = [0.6]

    def fit(X, y, C):
        time.sleep(pauses.pop() if pauses else 0)
        return {"alpha": ALPHA, "b": B}

    terms = {"tol": 1e-2, "strict": False, "seeds": [0], "timeout": 0.3, "excuse_slow": excused}
    with entrants.open_all([entrants.Entrant(fit)]) as opened:
        (run,) = entrants.compare_cases(opened, entrants.as_cases(PROBLEM), **terms).runs
    assert run.cases[0].status == status


def test_a_mostly_wrong_solver_is_no_yardstick_for_speed():
    def hasty(X, y, C):
        return {"alpha": np.resize(ALPHA, len(y)), "b": B}

    comparison = compare_solvers([right, hasty], [PROBLEM, *suite(name="bounded-vectors")])
    assert [one.solver for one in comparison.conclusions] == ["hasty"]


def test_an_error_while_it_is_timed_counts():
    answers = [{"alpha": ALPHA, "b": B}]
    comparison = compare_solvers(lambda X, y, C: answers.pop(), PROBLEM)
    assert comparison.verdict == "failed" and "called again" in str(comparison)


def test_the_truth_is_proved_once(monkeypatch):
    proved, solve = [], solving.solve_one
    monkeypatch.setattr(solving, "solve_one", lambda p, *a: proved.append(p) or solve(p, *a))
    problem = PROBLEM.replace(C=2)
    comparison = compare_solvers(off_by(lambda tol: tol / 100), problem, sweep=TOLS)
    assert comparison.passed and proved == [problem]


@pytest.mark.parametrize(
    ("solvers", "options", "words"),
    [
        ([], {}, "1 to 24 runs"),
        (SVC, {"sweep": {"tol": range(1, 26)}}, "1 to 24 runs"),
        (SVC, {"sweep": {"C": [1, 2]}}, "part of the problem"),
        (SVC, {"sweep": {"tol": [1]}}, "two or more"),
        (SVC, {"sweep": {"tol": [1, 1]}}, "all different"),
        (SVC, {"sweep": {"tol": [1, 2], "max_iter": [1, 2]}}, "one argument"),
        (SVC, {"sweep": TOLS, "args": {"tol": 1}}, "both swept and given"),
        ([SVC, right], {"sweep": TOLS}, "right has no parameter tol"),
        (SVR, {"sweep": {"epsilon": [0.1, 0.2]}}, "different problems: epsilon"),
        ([SVC, SVR], {}, "different problems: svm"),
        ([right, LinearSVC], {}, "different problems: intercept"),
        (SVC, {"seeds": 0}, "seeds"),
    ],
)
def test_refusals(solvers, options, words):
    with pytest.raises(BadInput, match=words):
        compare_solvers(solvers, **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, "1e-2,1e-4,1e-6") for name in ("tol", "kkt_tol", "ftol", "toler", "EPS")),
        *((name, "100,1000,10000") for name in ("max_iter", "maxIter", "maxiter", "n_epochs")),
        *((name, "") for name in ("criterion", "bypass", "stepsize", "atoll", "tol_iters")),
    ],
)
def test_only_a_whole_word_of_its_name_gives_a_sweep_a_direction(name, values):
    assert trends.values_to_try(name) == values


@pytest.mark.parametrize("name", ["criterion", "iter_change"])
def test_a_sweep_of_unknown_direction_is_not_read_backwards(name):
    def fit(X, y, C, criterion=0, iter_change=0):
        return {"alpha": ALPHA, "b": B + criterion + iter_change}

    comparison = compare_solvers(fit, PROBLEM, sweep={name: [1e-1, 1e-3, 1e-6]})
    assert codes(comparison) == ["unclear"]
    assert f"{name}=0.1" in comparison.conclusions[0].message
