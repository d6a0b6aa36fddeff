"""The three literal programs, with both solvers."""

import inspect
import math
import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics.pairwise import rbf_kernel

import qp_svm
from qp_svm import Problem
from validation.cases import textbook

SOLVERS = pytest.mark.parametrize("solver", ["OSQP", "CLARABEL"])
PROGRAMS = [qp_svm.hard_margin_primal, qp_svm.soft_margin_primal, qp_svm.dual]
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1]


def numbers(texts):
    return np.array([float(Fraction(text)) for text in texts])


@SOLVERS
@pytest.mark.parametrize("case", textbook(), ids=lambda case: case["name"])
def test_programs_reproduce_the_textbook(case, solver):
    problem, published = Problem(**case["problem"]), case["answer"]
    programs = [qp_svm.dual]
    if problem.kernel == "linear":
        programs.append(PROGRAMS[math.isfinite(problem.C)])
    for program in programs:
        found = program(problem, solver=solver)
        low, high = numbers(published["b_interval"])
        assert found.objective == pytest.approx(float(Fraction(published["objective"])), rel=1e-7)
        assert low - 1e-5 <= found.b <= high + 1e-5
        assert found.duality_gap < 1e-6
        if "w" in published:
            np.testing.assert_allclose(found.w, numbers(published["w"]), atol=1e-5)
        nearest = qp_svm.solve(problem).nearest_optimum(found.alpha)
        expected = numbers(published["alpha"]) if published["alpha_unique"] else nearest
        np.testing.assert_allclose(found.alpha, expected, atol=1e-5)


@SOLVERS
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", rbf_kernel, "precomputed"])
def test_the_dual_takes_every_kernel_and_weights(kernel, solver):
    X, y = load_iris(return_X_y=True)
    X, y = X[50::3] - X.mean(axis=0), y[50::3]
    data = rbf_kernel(X) if kernel == "precomputed" else X
    problem = Problem(data, y, C=2, kernel=kernel, sample_weight=np.arange(len(y)) % 3)
    found, truth = qp_svm.dual(problem, solver), qp_svm.solve(problem)
    assert found.objective == pytest.approx(truth.objective, rel=1e-7)
    assert found.b == pytest.approx(truth.b, abs=1e-5)
    assert not found.alpha[::3].any()
    assert (found.w is None) == (kernel != "linear")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_row_of_weight_zero_does_not_block_a_hard_margin(program):
    problem = Problem([[1], [-1], [-5]], [1, -1, 1], C=math.inf, sample_weight=[1, 1, 0])
    np.testing.assert_allclose(program(problem).alpha, [0.5, 0.5, 0], atol=1e-7)


@pytest.mark.parametrize("program", PROGRAMS[:2])
def test_the_primals_refuse_other_kernels(program):
    with pytest.raises(qp_svm.BadInput, match="only the linear kernel, not rbf"):
        program(Problem(*XOR, kernel="rbf"))


@SOLVERS
@pytest.mark.parametrize("program", PROGRAMS)
def test_no_hard_margin_gives_a_witness(program, solver):
    with pytest.raises(qp_svm.NotSeparable, match="finite C") as raised:
        program(Problem(*XOR, C=math.inf), solver)
    assert raised.value.weights.tolist() == [0.5] * 4


@pytest.mark.parametrize("function", [*PROGRAMS, qp_svm.solve])
def test_bare_data_is_refused(function):
    with pytest.raises(qp_svm.BadInput, match=r"takes a qp_svm\.Problem"):
        function(XOR)


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_is_an_ordinary_function_that_shows_its_cvxpy(program):
    assert pickle.loads(pickle.dumps(program)) is program
    assert getattr(qp_svm, program.__code__.co_name) is program
    assert "subject to" in program.__doc__ and "cp.Minimize" in inspect.getsource(program)


def test_an_unknown_solver_is_refused():
    with pytest.raises(qp_svm.BadInput, match="CLARABEL or OSQP"):
        qp_svm.dual(Problem(*XOR), solver="MOSEK")


def test_an_unfinished_answer_is_flagged_whatever_the_solver_says(monkeypatch):
    from qp_svm.programs.attempt import SETTINGS

    monkeypatch.setitem(SETTINGS, "OSQP", {"eps_abs": 1.0, "eps_rel": 1.0, "polishing": False})
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(RuntimeWarning, match="duality gap"):
        assert qp_svm.dual(Problem(X[:100], y[:100]), "OSQP").duality_gap > 0.01


def test_cvxpy_rejects_a_valid_gram_matrix_that_the_dual_takes():
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[:100], y[:100]
    assert not cp.quad_form(cp.Variable(100), X @ X.T).is_convex()
    problem = Problem(X, y)
    assert qp_svm.dual(problem).objective == pytest.approx(qp_svm.solve(problem).objective, 1e-4)
