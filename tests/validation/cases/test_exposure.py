"""The small cases alone expose each usual fault, in a linear-only and in an RBF-only solver."""

import math

import numpy as np
import pytest

import qp_svm
from qp_svm.kernels import gram
from validation import check, suite
from validation.verdict import truth_of


def neighbour(problem, **changes):
    truth = qp_svm.solve(problem.replace(**changes))
    return truth.alpha, truth.b


def on_gram(problem, K, **changes):
    return neighbour(problem, X=K, kernel="precomputed", **changes)


def b_from(problem, truth, rows):
    return truth.alpha, np.mean((problem.y - truth.decision_values + truth.b)[rows])


def distances(problem):
    return np.linalg.norm(problem.X[:, None] - problem.X, axis=2)


FAULTS = {
    "b over support vectors": lambda p, t: b_from(p, t, t.support),
    "b over all rows": lambda p, t: b_from(p, t, slice(None)),
    "b from the first support vector": lambda p, t: b_from(p, t, t.support[0]),
    "b from the last support vector": lambda p, t: b_from(p, t, t.support[-1]),
    "b dropped": lambda p, t: (t.alpha, 0.0),
    "b negated": lambda p, t: (t.alpha, -t.b),
    "y·α for α": lambda p, t: (p.y * t.alpha, t.b),
    "wrong scale": lambda p, t: (t.alpha / t.w_norm, t.b / t.w_norm) if t.w_norm else None,
    "α cut at 1e-5": lambda p, t: (t.alpha * (t.alpha > 1e-5), t.b),
    "C ignored": lambda p, t: neighbour(p, C=1),
    "C over n": lambda p, t: neighbour(p, C=p.C / p.n_rows),
    "C doubled": lambda p, t: neighbour(p, C=2 * p.C),
    "ridge of 1e-5": lambda p, t: on_gram(p, gram(p) + 1e-5 * np.eye(p.n_rows)),
    "squared hinge": lambda p, t: on_gram(p, gram(p) + np.eye(p.n_rows) / (2 * p.C), C=math.inf),
}
RBF_FAULTS = {
    "σ for γ": lambda p, t: neighbour(p, gamma=1 / (2 * p.gamma**2)),
    "γ halved": lambda p, t: neighbour(p, gamma=p.gamma / 2),
    "unsquared distance": lambda p, t: on_gram(p, np.exp(-p.gamma * distances(p))),
}


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [("linear", fault) for fault in FAULTS] + [("rbf", fault) for fault in FAULTS | RBF_FAULTS],
)
def test_the_suite_exposes(kernel, fault):
    def fails(problem):
        answer = (FAULTS | RBF_FAULTS)[fault](problem, truth_of(problem))
        return answer is not None and check(problem, answer, diagnose=False).verdict == "failed"

    cases = suite(kernel=kernel, margin="soft", weighted=False, max_rows=20)
    assert any(fails(case.problem) for case in cases)
