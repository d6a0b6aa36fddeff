"""`qp_svm.solve` at its three levels, and where there is no answer."""

import math
import pickle
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import rbf_kernel

import qp_svm
from qp_svm import Problem, solving
from qp_svm.data import limits
from qp_svm.display import truth_html
from qp_svm.proof import kernel as precise
from qp_svm.search import rational, start
from validation.cases import textbook

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = np.sign(X[:, 0] + 0.5 * RNG.normal(size=60))


@pytest.mark.parametrize("case", textbook(), ids=lambda case: case["name"])
def test_the_textbook_is_matched_exactly(case):
    truth, published = qp_svm.solve(Problem(**case["problem"])), case["answer"]
    alpha = [Fraction(text) for text in published["alpha"]]
    assert truth.proof == "exact"
    assert truth.exact.objective == Fraction(published["objective"])
    assert truth.exact.b_interval == tuple(map(Fraction, published["b_interval"]))
    assert truth.exact.w == ([Fraction(w) for w in published["w"]] if "w" in published else None)
    assert truth.alpha_unique is published["alpha_unique"]
    assert truth.optimum_within(alpha, alpha) == alpha


def test_unscaled_breast_cancer():
    truth = qp_svm.solve(Problem(*load_breast_cancer(return_X_y=True)))
    assert truth.proof == "exact"
    assert truth.objective == pytest.approx(48.8757257145043, abs=1e-13)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_a_useless_first_guess_is_repaired(kernel, monkeypatch):
    problem = Problem(X[:25], Y[:25], C=3, kernel=kernel)
    expected = qp_svm.solve(problem)
    monkeypatch.setattr(
        "qp_svm.solving.precise._Solving._search_in_floats", lambda *_: np.zeros(25)
    )
    if kernel != "rbf":  # so that the exact steps do all the work
        monkeypatch.setattr(rational.RoundedArithmetic, "may_go_on", lambda self: False)
    truth = qp_svm.solve(problem)
    assert truth.proof == expected.proof != "numerical"
    assert truth.alpha.tolist() == expected.alpha.tolist()


def test_a_failed_cvxpy_solver_costs_nothing_but_time(monkeypatch):
    expected = qp_svm.solve(Problem(X, Y)).exact.objective

    def fail(problem, raw):
        raise qp_svm.SolverFailed

    monkeypatch.setattr(start, "primal", fail)
    assert qp_svm.solve(Problem(X, Y)).exact.objective == expected


@pytest.mark.parametrize("power", [-50, -8, 8, 50])
def test_units_change_nothing(power):
    grid, s = np.round(10 * X).astype(int).astype(object), Fraction(10) ** power
    scaled = qp_svm.solve(Problem(grid * s, Y, C=1 / s**2))
    assert scaled.exact.decision_values == qp_svm.solve(Problem(grid, Y)).exact.decision_values


def test_decisions_far_from_the_origin_lose_nothing():
    grid = np.round(10 * X)
    near, far = qp_svm.solve(Problem(grid, Y)), qp_svm.solve(Problem(grid + 1e12, Y))
    np.testing.assert_allclose(far.decision_function(grid + 1e12), near.decision_values, 1e-12)


def test_predict_gives_the_labels_and_sign_zero_is_positive():
    truth = qp_svm.solve(Problem([[0.1], [0.7]], ["no", "yes"], C=math.inf))
    assert truth.predict([[0.4], [0.39999999999999997], [9]]).tolist() == ["yes", "no", "yes"]
    assert truth.margin == pytest.approx(0.3)


def test_a_row_on_the_margin_need_not_be_a_support_vector():
    truth = qp_svm.solve(Problem([[1, 0], [1, 5], [-1, 0], [3, 0]], [1, 1, -1, 1], C=math.inf))
    assert (truth.support.tolist(), truth.on_margin.tolist()) == ([0, 2], [0, 1, 2])


def test_the_smallest_C_is_taken_over_all_optima():
    islr = next(case for case in textbook() if case["name"] == "islr")
    problem = Problem(**islr["problem"])
    hard = qp_svm.solve(problem)
    C = hard.smallest_C()
    assert max(hard.exact.alpha) > C
    assert qp_svm.solve(problem.replace(C=C)).exact.w == hard.exact.w
    assert qp_svm.solve(problem.replace(C=C - Fraction(1, 10**30))).exact.w != hard.exact.w
    assert qp_svm.solve(problem.replace(C=1, sample_weight=[2] * 7)).smallest_C() == C / 2
    gram = problem.replace(X=problem.X @ problem.X.T, kernel="precomputed", sample_weight=[2] * 7)
    assert qp_svm.solve(gram).smallest_C() == pytest.approx(C / 2)


def test_an_enclosure_holds_the_closed_form():
    truth = qp_svm.solve(Problem([[0], [1]], [-1, 1], C=math.inf, kernel="rbf", gamma=0.3))
    with localcontext(prec=120):
        objective = Fraction(1 / (1 - Decimal("-0.3").exp()))
    low, high = truth.enclosure.objective
    assert truth.proof == "enclosure"
    assert low <= objective <= high < low + Fraction(1, 10**20)
    assert truth.enclosure.b_low[0] <= 0 <= truth.enclosure.b_high[1]
    assert (truth.alpha_unique, truth.on_margin.tolist()) == (True, [0, 1])


def test_a_tie_that_balls_cannot_decide_is_undecided():
    # With no free row b is an interval; at this C, to 150 digits, it has just closed.
    with localcontext(prec=150):
        C = 1 / (1 - Decimal(-1).exp())
    truth = qp_svm.solve(Problem([[0], [1], [1]], [-1, 1, 1], C, "rbf", 1, 3, 0, [1, 0.5, 0.5]))
    assert truth.proof == "enclosure"
    assert (truth.undecided.tolist(), truth.on_margin.tolist()) == ([0, 1, 2], [])
    assert truth.alpha_unique is None


def test_rbf_duplicates_share_their_alpha():
    truth = qp_svm.solve(Problem([[0], [1], [1]], [-1, 1, 1], C=10, kernel="rbf", gamma=1))
    total = 1 / (1 - math.exp(-1))
    assert truth.alpha_unique is False
    np.testing.assert_allclose(truth.alpha_range(), [[total, total], [0, total], [0, total]])
    np.testing.assert_allclose(truth.nearest_optimum([total, 0, total]), [total, 0, total])


def test_rbf_b_is_an_interval_with_no_free_row():
    truth = qp_svm.solve(Problem([[0], [1]], [-1, 1], C=0.5, kernel="rbf", gamma=1))
    end = 1 - 0.5 * (1 - math.exp(-1))
    assert truth.b_interval == pytest.approx((-end, end), abs=1e-15)


@pytest.mark.parametrize(("gamma", "C"), [(1, math.inf), (1e-8, 1), (1e9, 1), (1, 1e12)])
def test_ill_conditioned_rbf_problems_are_enclosed(gamma, C):
    truth = qp_svm.solve(Problem(X[:, :1], Y, C=C, kernel="rbf", gamma=gamma))
    assert truth.proof == "enclosure"
    assert truth.decision_error < 1e-19
    f = truth.decision_function(X[:, :1])
    np.testing.assert_allclose(f, truth.decision_values, rtol=1e-12, atol=1e-12)
    assert (Y * truth.decision_values)[truth.alpha == 0].min(initial=1) >= 1
    assert (Y * truth.decision_values)[truth.support].max() <= 1


def nearly_flat_rbf():
    """As γ → 0, α* matches as many moments of the two classes as it can."""
    return Problem([[0], [-2], [1], [2]], [-1, 1, 1, 1], kernel="rbf", gamma=1e-40)


def test_an_enclosure_extends_to_alpha_however_singular_the_kernel():
    truth = qp_svm.solve(nearly_flat_rbf())
    assert (truth.proof, truth.note, truth.on_margin.tolist()) == ("enclosure", "", [1, 2])
    np.testing.assert_allclose(truth.alpha, [1, 1 / 3, 2 / 3, 0], atol=1e-15)


def test_an_alpha_that_is_not_enclosed_gets_outer_bounds(monkeypatch):
    monkeypatch.setattr(solving.precise, "MAX_PRECISION", 256)
    truth = qp_svm.solve(nearly_flat_rbf())
    assert truth.proof == "enclosure" and "does not bound" in truth_html(truth)
    assert truth.alpha_range().tolist() == [[1, 1], [0, 1], [0, 1], [0, 1]]


def test_an_enclosure_too_narrow_for_a_float_is_not_called_zero():
    assert "objective to 1e-300" in truth_html(
        qp_svm.solve(nearly_flat_rbf().replace(gamma=1e-140))
    )


def test_a_search_that_uses_up_its_budget_claims_nothing(monkeypatch):
    monkeypatch.setattr(solving.precise, "MAX_WORK", 1e4)
    problem = Problem(X[:, :1], Y, C=1e20, kernel="rbf", gamma=1)
    truth = qp_svm.solve(problem)
    assert truth.proof == "bounded" and "more work" in truth.note
    with pytest.raises(qp_svm.SolverFailed, match=r"more work.*use a finite C"):
        qp_svm.solve(problem.replace(C=math.inf))


def test_a_negative_coef0_is_exact_where_the_gram_matrix_is_definite():
    poly = {"kernel": "poly", "gamma": 1, "degree": 2, "coef0": -1}
    truth = qp_svm.solve(Problem([[3, 0], [0, 3]], [1, -1], **poly))  # K = [[64, 1], [1, 64]]
    assert truth.exact.alpha == [Fraction(1, 63)] * 2


def test_a_constant_kernel_decides_by_b_alone():
    truth = qp_svm.solve(Problem(X[:5], [0, 0, 1, 1, 1], "1e20", "poly", degree=0))
    assert truth.decision_function(X).tolist() == [1] * len(X)


@pytest.mark.parametrize("kernel", ["precomputed", rbf_kernel])
def test_a_kernel_known_only_as_floats_is_numerical(kernel):
    proved = qp_svm.solve(Problem(X, Y, kernel="rbf", gamma=0.5))
    truth = qp_svm.solve(Problem(rbf_kernel(X) if kernel == "precomputed" else X, Y, kernel=kernel))
    assert (truth.proof, truth.alpha_unique, truth.exact) == ("numerical", None, None)
    assert np.abs(truth.decision_values - proved.decision_values).max() <= truth.decision_error
    assert truth.decision_error < 1e-9 and truth.duality_gap < 1e-12


@pytest.mark.parametrize(
    ("limit", "kernel", "cause"),
    [("MAX_FRACTION_BITS", "linear", "fractions"), ("MAX_KERNEL_BYTES", "rbf", "memory")],
)
def test_past_a_proof_limit_the_truth_is_bounded(limit, kernel, cause, monkeypatch):
    proved = qp_svm.solve(Problem(X, Y, kernel=kernel))
    monkeypatch.setattr(precise, limit, 10)
    truth = qp_svm.solve(Problem(X, Y, kernel=kernel))
    assert truth.proof == "bounded" and cause in truth.note
    error = np.abs(truth.decision_values - proved.decision_values).max()
    assert error <= truth.decision_error + 1e-15 < 1e-5


def test_past_the_size_limit_the_truth_is_refused():
    n = limits.MAX_KERNEL_ROWS + 1
    with pytest.raises(qp_svm.TooLarge, match="200,001 rows, and the limit is 200,000"):
        qp_svm.solve(Problem(np.arange(n)[:, None], np.arange(n) % 2, kernel="rbf"))


def test_an_indefinite_kernel_is_refused_with_its_eigenvalue():
    with pytest.raises(qp_svm.IndefiniteKernel) as raised:
        qp_svm.solve(Problem(X, Y, kernel="sigmoid", gamma=1, coef0=0.5))
    assert raised.value.eigenvalue == pytest.approx(np.linalg.eigvalsh(np.tanh(X @ X.T + 0.5))[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_kernel_indefinite_only_by_rounding_is_accepted(dtype):
    K = (X @ X.T).astype(dtype)
    assert np.linalg.eigvalsh(K.astype(float))[0] < 0
    truth = qp_svm.solve(Problem(K, Y, kernel="precomputed"))
    assert truth.objective == pytest.approx(qp_svm.solve(Problem(X, Y)).objective, rel=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_witness_names_a_point_in_both_hulls(kernel):
    with pytest.raises(qp_svm.NotSeparable, match="finite C") as raised:
        qp_svm.solve(Problem(X if kernel == "linear" else X @ X.T, Y, math.inf, kernel))
    weights = pickle.loads(pickle.dumps(raised.value)).weights
    assert (weights >= 0).all()
    np.testing.assert_allclose([weights[Y > 0].sum(), weights[Y < 0].sum()], 1)
    np.testing.assert_allclose((weights * Y) @ X, 0, atol=1e-7)


def test_rbf_separates_all_but_one_point_with_both_labels():
    with pytest.raises(qp_svm.NotSeparable) as raised:
        qp_svm.solve(Problem([[0], [1], [1]], [1, 1, -1], math.inf, "rbf"))
    assert raised.value.exact_weights == (0, 1, 1)


def test_classes_a_hair_apart_are_separable():
    hair = Fraction(1, 10**60)
    truth = qp_svm.solve(Problem([[0], [1], [1 + hair], [2]], [-1, -1, 1, 1], math.inf))
    assert truth.exact.w == [2 / hair]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_truth_can_be_pickled(kernel):
    truth = qp_svm.solve(Problem(X, Y, kernel=kernel))
    copy = pickle.loads(pickle.dumps(truth))
    assert copy.alpha_unique and copy.predict(X).tolist() == truth.predict(X).tolist()


@pytest.mark.parametrize("far", [1e4, 1e6, 1e30])
def test_rbf_takes_a_row_far_from_every_support_vector(far):
    near = Problem([[0], [1]], [-1, 1], kernel="rbf", gamma=1, svm="epsilon-svr")
    truth = qp_svm.solve(near.replace(X=[[0], [1], [far]], y=[-1, 1, 0]))
    assert truth.proof == "enclosure"
    assert truth.dual_coef.tolist() == [*qp_svm.solve(near).dual_coef, 0]


@pytest.mark.parametrize("epsilon", [1e-30, 1e-90])
def test_a_tiny_tube_is_not_taken_for_none(epsilon):
    problem = Problem(
        [[0], [50], [100]], [-1, 0, 1], 9, "rbf", 1, svm="epsilon-svr", epsilon=epsilon
    )
    truth = qp_svm.solve(problem)
    assert (truth.alpha_unique, truth.on_margin.tolist()) == (True, [0, 2])
    np.testing.assert_allclose(truth.alpha, [0, 0, 1, 1, 0, 0], atol=1e-20)


def test_targets_that_just_fit_the_tube_need_no_alpha():
    problem = Problem(X[:20], Y[:20], 0.5, "rbf", 1, svm="epsilon-svr", epsilon=1, intercept="none")
    truth = qp_svm.solve(problem)
    assert truth.note == "" and not truth.alpha.any()


def test_a_very_thin_rbf_margin_is_found_within_a_small_budget(monkeypatch):
    monkeypatch.setattr(solving.precise, "MAX_WORK", 5e6)
    truth = qp_svm.solve(Problem(X, np.arange(60) % 2, math.inf, "rbf", gamma=0.01))
    assert truth.proof == "enclosure" and truth.objective > 1e16


def test_a_coef0_too_near_0_for_a_float_is_still_negative():
    problem = Problem([[0], [1]], [0, 1], kernel="poly", coef0="-1e-400")
    assert qp_svm.solve(problem).proof == "numerical"
