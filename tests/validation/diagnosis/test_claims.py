"""A cause is named only where the numbers show it."""

import numpy as np

from qp_svm import Problem, solve
from validation import check, check_solver, suite


def test_a_gamma_that_the_answer_does_not_show_is_not_named():
    X = np.random.RandomState(0).normal(size=(30, 4)).round(3)
    y = np.repeat([1, -1], [10, 20])
    problem = Problem(X, y, C=2**-5, kernel="rbf", gamma=2**-15)
    report = check(problem, {"alpha": problem.C * np.where(y > 0, 1, 0.5)})
    assert [finding.code for finding in report.diagnosis] == ["wrong-C"]


def test_zeros_that_another_fault_left_are_not_called_truncation():
    def unbalanced(X, y, C):
        alpha = solve(Problem(X, y, C=C)).alpha.copy()
        if len(y) == 12:  # alone, this answer looks truncated
            alpha[alpha == alpha[alpha > 0].min()] = 0
        else:
            alpha[alpha.argmax()] /= 3
        return {"alpha": alpha}

    cases = suite(name=["basic-linear-overlap", "basic-linear-C-7", "basic-linear-ends"])
    alone, together = (
        check_solver(unbalanced, some, shrink=0, watch=0) for some in (cases[:1], cases)
    )
    assert alone.findings[0].code == "truncated-alpha"
    assert "truncated-alpha" not in [finding.code for finding in together.findings]


def projected_gradient(X, y, C, epochs=3, wrong=0.0):
    """With no intercept."""
    Q, alpha = np.outer(y, y) * (X @ X.T), np.zeros(len(y))
    for _ in range(epochs):
        alpha = np.clip(alpha + (1 + wrong * np.cos(Q[0] * 9) - Q @ alpha) / Q.trace(), 0, C)
    return {"w": X.T @ (alpha * y), "b": 0.0}


def test_more_epochs_tell_a_slow_solver_from_a_wrong_one():
    case = suite("basic", intercept="none", kernel="linear", min_rows=10)[0]
    slow, wrong = (
        check_solver(projected_gradient, case, args=args, shrink=0, watch=300).with_more_steps[0]
        for args in ({}, {"epochs": 100, "wrong": 0.7})
    )
    assert "epochs=300" in slow and "not bring" not in slow
    assert "epochs=10000" in wrong and "not bring" in wrong


def test_a_range_of_gamma_ends_where_it_stops_fitting():
    problem = suite(name="rbf-wide")[0].problem
    solved = solve(problem.replace(gamma=1250))
    finding = check(problem, {"alpha": solved.alpha, "b": solved.b}).diagnosis[0]
    assert finding.code == "wrong-kernel"
    assert problem.gamma < finding.values["low"] < 1250 < finding.values["high"]
