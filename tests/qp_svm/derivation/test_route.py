"""The working for α: each thing that it says is checked against the dual, stated afresh."""

import math
import re
from fractions import Fraction as F

import numpy as np
import pytest

from qp_svm import NotSeparable, Problem, truth_of
from qp_svm.derivation import multipliers
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.display import Table
from qp_svm.display.terminal import blocks_text, to_text


def working(problem):
    s = Setting(problem)
    blocks = list(multipliers.alpha(s, Solved(s, truth_of(problem))))
    tables = [[list(map(to_text, row)) for row in b.rows] for b in blocks if isinstance(b, Table)]
    return " ".join(blocks_text(blocks).split()), tables[0] if tables else []


def vector(text):
    return np.array([float(F(x)) for x in text.strip("()").replace("−", "-").split(", ")])


def random_problems(sizes, count):
    random = np.random.default_rng(0)
    for _ in range(count):
        n = random.choice(sizes)
        problem = Problem(
            random.integers(-2, 3, (n, 2)),
            [1, -1, *random.choice([1, -1], n - 2)],
            C=[F(1, 8), 1, math.inf][random.integers(3)],
            intercept=str(random.choice(["free", "free", "none", "penalised"])),
            loss=str(random.choice(["hinge", "hinge", "squared-hinge"])),
        )
        try:
            truth = truth_of(problem)
        except NotSeparable:
            continue
        H = np.outer(problem.y, problem.y) * (
            problem.X @ problem.X.T + (problem.intercept == "penalised")
        )
        yield problem, truth, H + np.eye(n) * (problem.loss != "hinge") / (2 * problem.C)


def test_the_best_edge_holds_the_optimum():
    with_edges = 0
    for problem, truth, H in random_problems([2, 3], 80):
        page, rows = working(problem)
        if "each edge" not in page:
            continue
        with_edges += 1
        for edge, _, alpha, least in rows:
            alpha, (name, bound) = vector(alpha), edge.split(" = ")
            assert alpha["₁₂₃".index(name[1])] == vector(bound)[0]
            assert alpha.min() >= 0
            assert vector(least)[0] == pytest.approx(alpha @ H @ alpha / 2 - alpha.sum())
        assert min(vector(row[3])[0] for row in rows) == pytest.approx(-truth.objective)
    assert with_edges > 15


def test_each_guess_fails_for_the_reason_given_and_the_last_is_optimal():
    seen = set()
    for problem, truth, H in random_problems([4, 5, 8], 80):
        page, rows = working(problem)
        assert "These cannot all hold" not in page
        assert not rows or rows[0][-2] != "none"
        for *cases, alpha, check in rows:
            seen.add(re.sub(r"[\d₁-₈/−]", "", check.split(".")[0])[:12])
            if alpha == "none":
                continue
            alpha, y = vector(alpha), problem.y
            free = [int(i) - 1 for i in re.findall(r"\d", cases[0])]
            beyond = H @ alpha - 1  # y f − 1, but for b
            if free and problem.intercept == "free":
                beyond -= y * y[free[0]] * beyond[free[0]]
            assert beyond[free] == pytest.approx(0, abs=1e-4)
            for i, margin in re.findall(r"Point (\d) has y f\(x\) = (\S+)", check):
                assert 1 + beyond[int(i) - 1] == pytest.approx(vector(margin)[0], abs=1e-4)
            for i, sign in re.findall(r"α(.) ([<>])", check):
                value = alpha["₁₂₃₄₅₆₇₈".index(i)]
                assert value < 0 if sign == "<" else value > problem.C
        if rows:
            assert [row[-1] == "Every condition holds." for row in rows].index(True) == len(
                rows
            ) - 1
            assert alpha.sum() - alpha @ H @ alpha / 2 == pytest.approx(truth.objective, rel=1e-4)
    assert {"α < ", "α > C", "The equation", "No b meets t", "Point  has y"} <= seen


@pytest.mark.parametrize("intercept", ["free", "none"])
@pytest.mark.parametrize("X", [[0, 0, 1, 3, 4, 5], [0] * 6])
def test_the_first_guess_has_a_solution_even_where_points_coincide(X, intercept):
    _, rows = working(Problem(np.c_[X], [1, -1] * 3, intercept=intercept))
    assert rows[0][-2] != "none"
    assert rows[-1][-1] == "Every condition holds."


@pytest.mark.parametrize(
    ("X", "y", "options", "expected"),
    [
        ([[1], [-1]], [1, -1], {}, "α = (1/2, 1/2), and it is within the bounds"),
        ([[1], [-1]], [1, -1], {"C": F(1, 4)}, "to the upper bound, α = (1/4, 1/4)"),
        ([[1], [1]], [1, -1], {}, "only the bounds on α can stop it"),
        ([[1], [1], [-1]], [1, 1, -1], {}, "many solutions. One within the bounds"),
        ([[1], [1], [-1]], [1, 1, -1], {"C": F(1, 8)}, "many solutions, but none within"),
        ([[0], [1], [3]], [1, -1, 1], {"kernel": "rbf", "gamma": 1}, "Try each edge"),
    ],
)
def test_each_outcome_of_the_unconstrained_minimum(X, y, options, expected):
    assert expected in working(Problem(X, y, **options))[0]
