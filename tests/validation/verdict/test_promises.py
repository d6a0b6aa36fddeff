"""The verdict's promises, on seeded random problems with ties, duplicates and weights."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from qp_svm import BadInput, Problem
from validation import check
from validation.verdict import truth_of

seeded = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
seeds = st.integers(0, 2**32 - 1)


@st.composite
def problems(draw, extreme=False):
    rng = np.random.default_rng(draw(seeds))
    n, d = rng.integers(2, 13), rng.integers(1, 4)
    X = rng.integers(-2, 3, (n, d)) if rng.random() < 0.6 else rng.normal(size=(n, d)).round(2)
    if extreme:
        X = X * rng.choice([1, 1, 1e-3, 1e3]) + rng.choice([0, 0, 100])
    y = np.r_[1, -1, rng.choice([-1, 1], n - 2)]
    weights = np.r_[1, 1, rng.choice([0, 1e-3, 1, 2, 50], n - 2)] if rng.random() < 0.3 else None
    C = rng.choice([1e-6, 0.01, 1, 1e4, math.inf] if extreme else [0.1, 1, 10, math.inf])
    kernel = rng.choice(["linear", "linear", "poly", "rbf"]).item()
    try:
        problem = Problem(X, y, C, kernel, 0.5, 2, 1, weights)
        truth_of(problem)
    except BadInput:  # not separable
        reject()
    return problem


def some_optimum(problem, seed):
    """Not the truth's own pick: any α in the set, and any b in the interval."""
    rng, truth = np.random.default_rng(seed), truth_of(problem)
    if truth.exact is None:
        return {"alpha": truth.alpha, "b": rng.choice(truth.b_interval)}
    row = rng.integers(problem.n_rows)
    pinned = [None] * problem.n_rows
    pinned[row] = truth.exact_alpha_range()[row][rng.integers(2)]
    alpha = np.array(truth.optimum_within(pinned, pinned), dtype=float)
    return {"alpha": alpha, "b": rng.choice(truth.b_interval)}


def spoilt(problem, seed):
    rng, answer = np.random.default_rng(seed), some_optimum(problem, seed)
    size = 10 ** rng.uniform(-5, 0)
    alpha = answer["alpha"] * (1 + size * rng.normal(size=problem.n_rows))
    return alpha, answer["b"] + size * rng.normal()


@seeded
@given(problems(extreme=True), seeds, st.booleans())
def test_every_optimum_passes_at_a_tight_tolerance(problem, seed, strict):
    truth, answer = truth_of(problem), some_optimum(problem, seed)
    shapes = [answer, {"alpha": answer["alpha"]}, truth]
    if truth.w is not None:
        shapes += [answer | {"w": truth.w}, {"w": truth.w, "b": answer["b"]}]
    for shape in shapes:
        report = check(problem, shape, tol=1e-9, strict=strict)
        assert report.passed or "swamps" in report.reason, str(report)


@seeded
@given(problems(), seeds)
def test_dust_on_alpha_fails_nothing(problem, seed):
    answer = some_optimum(problem, seed)
    dust = np.random.default_rng(seed).uniform(-1e-9, 1e-9, problem.n_rows)
    assert check(problem, answer | {"alpha": answer["alpha"] + dust}).passed


@seeded
@given(problems(extreme=True), seeds, st.sampled_from([1e3, 1e12, 1e200]))
def test_a_large_alpha_widens_no_limit_and_never_passes(problem, seed, factor):
    answer = some_optimum(problem, seed)
    right = check(problem, answer, diagnose=False)
    huge = check(problem, answer | {"alpha": answer["alpha"] * factor})
    assert not huge.passed
    assert all(huge.gaps[name].limit == gap.limit for name, gap in right.gaps.items())


@seeded
@given(problems(extreme=True), seeds, st.sampled_from([math.nan, math.inf, -math.inf]))
def test_a_value_that_is_not_finite_never_passes(problem, seed, bad):
    answer = some_optimum(problem, seed)
    alpha = np.where(np.arange(problem.n_rows) == seed % problem.n_rows, bad, answer["alpha"])
    for change in ({"alpha": alpha}, {"b": bad}, {"decision_values": alpha}):
        report = check(problem, answer | change)
        assert report.verdict == "failed" and report.diagnosis[0].code == "not-finite"


@seeded
@given(problems(extreme=True), seeds)
def test_an_infeasible_alpha_never_passes(problem, seed):
    answer = some_optimum(problem, seed)
    step = 0.05 * answer["alpha"].max() * (np.arange(problem.n_rows) == seed % problem.n_rows)
    for alpha in (answer["alpha"] + step, np.where(step > 0, -step, answer["alpha"])):
        assert check(problem, answer | {"alpha": alpha}).verdict == "failed"


@pytest.mark.parametrize("empty", [None, {}, [], (), {"b": 0.0}, {"alpha": []}, object()])
def test_an_empty_answer_never_passes(empty):
    report = check(Problem([[1], [-1]], [1, -1]), empty)
    assert report.verdict == "failed" and report.diagnosis[0].code == "empty"


@seeded
@given(problems(), seeds, st.sampled_from([2.0**-10, 2.0**10]))
def test_units_change_no_verdict(problem, seed, s):
    alpha, b = spoilt(problem, seed)
    X = np.array(problem.exact.X) * int(s * 1024) / 1024
    if problem.kernel == "linear":
        other, other_alpha = problem.replace(X=X, C=problem.C / s**2), alpha / s**2
    else:
        other, other_alpha = problem.replace(X=X, gamma=problem.gamma / s**2), alpha
    assert_same(
        check(problem, {"alpha": alpha, "b": b}), check(other, {"alpha": other_alpha, "b": b})
    )


@seeded
@given(problems(), seeds)
def test_the_order_of_rows_changes_no_verdict(problem, seed):
    alpha, b = spoilt(problem, seed)
    order = np.random.default_rng(seed).permutation(problem.n_rows)
    shuffled = check(problem.take(order), {"alpha": alpha[order], "b": b})
    assert_same(check(problem, {"alpha": alpha, "b": b}), shuffled)


def assert_same(first, second):
    assert first.verdict == second.verdict
    for name in ("box", "equality", "kkt", "decision", "alpha"):
        assert first.gaps[name].value == pytest.approx(second.gaps[name].value, rel=1e-5, abs=1e-9)


@seeded
@given(problems(extreme=True), seeds)
def test_every_failure_has_a_finding_whatever_the_answer(problem, seed):
    rng, n = np.random.default_rng(seed), problem.n_rows
    size = 10.0 ** rng.integers(-12, 12)
    parts = {
        "alpha": rng.choice([rng.random(n), rng.normal(size=n), np.zeros(n), np.ones(n)]) * size,
        "w": rng.normal(size=problem.n_features) * rng.choice([0, 1, size]),
        "b": rng.choice([0, 1, size]),
        "decision_values": rng.normal(size=n) * rng.choice([0, 1]),
        "predictions": rng.choice([-1, 1], n),
    }
    report = check(problem, {name: part for name, part in parts.items() if rng.random() < 0.5})
    assert bool(report.diagnosis) == (report.verdict == "failed")
    assert not any("nan" in finding.message.split() for finding in report.diagnosis)
