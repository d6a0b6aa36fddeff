import runpy
from pathlib import Path

import numpy as np
import pytest

import qp_svm
from validation import check_solver, suite

EXAMPLE = Path(__file__).parents[3] / "examples" / "my_svm.py"
CLASSROOM = Path(__file__).with_name("classroom_smo.py")
CLASSROOM_ARGS = {"toler": 0.001, "maxIter": 40}


def run_pasted(test, **names):
    exec(test, names)
    next(value for name, value in names.items() if name.startswith("test_"))()


def test_a_wrong_b_shrinks_to_a_few_short_rows_and_a_test_that_runs():
    run = check_solver(f"{EXAMPLE}:fit_mean_b", suite(name="wine-scaled"), shrink=120)
    small = run.shrunk.result
    assert small.code == "wrong-b" and run.shrunk.complete
    assert small.case.problem.n_rows <= 6
    assert np.array_equal(small.case.problem.X, small.case.problem.X.round(1))
    assert "exact answer" in str(run) and run.shrunk.test in str(run)
    with pytest.raises(AssertionError, match="wrong-b"):
        run_pasted(run.shrunk.test)
    run_pasted(run.shrunk.test.replace(":fit_mean_b", ":fit"))


def test_an_error_shrinks_while_it_is_the_same_error():
    def fit(X, y, C, gamma):
        if len(y) < 4:
            raise KeyError("another")
        raise ValueError(f"{len(y)} rows")

    run = check_solver(fit, suite(name="rbf-rings"), shrink=120)
    assert run.shrunk.result.message == "ValueError: 4 rows"
    with pytest.raises(AssertionError, match="4 rows"):
        run_pasted(run.shrunk.test, fit=fit)


def test_the_budget_ends_a_solver_that_hangs_on_smaller_input():
    def fit(X, y, C):
        while len(y) < 20:
            pass
        return np.ones(20), 0.0

    run = check_solver(fit, suite(name="linear-overlap"), shrink=0.3)
    assert not run.shrunk.complete and run.shrunk.result.case.problem.n_rows == 20


def test_a_hard_margin_stays_separable_and_fractions_stay_exact():
    fit = runpy.run_path(str(EXAMPLE))["fit"]

    def no_b(X, y):
        return fit(X, y, np.inf)["alpha"], 0.0

    problem = qp_svm.Problem([["1/3"], ["3/7"], [0.45]], [-1, 1, 1], C=np.inf)
    run = check_solver(no_b, problem, shrink=120)
    assert run.shrunk.result.case.problem.n_rows == 2
    with pytest.raises(AssertionError):
        run_pasted(run.shrunk.test, no_b=no_b)


def test_the_classroom_solver_needs_no_wrapper():
    cases = suite(name=["li-hang-example", "bounded-vectors", "linear-large-units", "xor"])
    run = check_solver(f"{CLASSROOM}:smoSimple", cases, args=CLASSROOM_ARGS, shrink=0)
    # Its absolute threshold of 1e-5 is a real fault, which large units expose.
    assert [result.status for result in run.cases] == ["passed", "skipped", "passed", "failed"]


def test_an_error_that_repeats_is_shown_once_with_its_line(tmp_path):
    source = CLASSROOM.read_text().replace("np.asmatrix", "np.removed_mat")
    (tmp_path / "svm.py").write_text(source)
    run = check_solver(f"{tmp_path}/svm.py:smoSimple", args=CLASSROOM_ARGS)
    line = source.splitlines().index("    points = np.removed_mat(dataMatIn)") + 1
    assert run.count("error") > 30
    assert str(run).count("AttributeError") == str(run).count(f"svm.py:{line}: points =") == 1
