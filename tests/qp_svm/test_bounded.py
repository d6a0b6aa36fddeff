"""The level `bounded`: its bounds hold what fractions and balls prove, from any start."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat
from scipy import sparse

import qp_svm
from qp_svm import Problem
from qp_svm.data import limits
from qp_svm.data.rationals import working_precision
from qp_svm.formulations import formulation_of
from qp_svm.kernels import gram, radius
from qp_svm.proof import sums
from qp_svm.search import working_set
from qp_svm.solving import solve_in_floats
from qp_svm.solving.in_floats import bound

RNG = np.random.default_rng(0)
X = RNG.normal(size=(48, 3)) * (RNG.random((48, 3)) < 0.8)
X[-4:] = X[:4]
TARGETS = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * RNG.normal(size=48)
LABELS = np.sign(TARGETS)
KERNELS = [{"kernel": "linear"}, {"kernel": "rbf"}, {"kernel": "poly", "coef0": 0.7}]
KINDS = [
    {},
    {"C": 0.003},
    {"intercept": "none"},
    {"intercept": "penalised", "intercept_scaling": 0.3},
    {"loss": "squared-hinge"},
    {"svm": "nu-svc", "nu": 0.6},
    {"svm": "epsilon-svr"},
    {"svm": "nu-svr", "nu": 0.45},
    {"svm": "one-class", "nu": 0.3},
    {"svm": "one-class", "nu": 1},
]


def problem_of(kind, kernel, points=X):
    y = TARGETS if "svr" in str(kind) else LABELS
    weights = np.resize([1, 0.1, 0, 3, 1], 48)
    return Problem(points, y, **{"C": 1.3, "gamma": 0.3, **kind, **kernel}, sample_weight=weights)


def assert_holds(truth, proved):
    proved = proved.at_rho(truth.width) if proved.problem.svm == "nu-svc" else proved
    low, high = truth.enclosure.objective
    assert truth.proof == "bounded" and low <= Fraction(proved.objective) <= high
    error = np.abs(truth.decision_values - proved.decision_values)[truth.problem.upper > 0]
    assert error.max() <= truth.decision_error
    error = np.abs(truth.decision_function(truth.problem.X) - proved.decision_values)
    assert error[truth.problem.upper > 0].max() <= truth.decision_error
    for end, true_end in zip(truth.b_interval, proved.b_interval, strict=True):
        assert end == true_end or abs(end - true_end) <= truth.b_error
    assert abs(truth.w_norm - proved.w_norm) <= truth.w_error
    assert truth.w is None or np.linalg.norm(truth.w - proved.w) <= truth.w_error
    assert set(proved.on_margin) <= set(truth.undecided)
    (least, most), (true_least, true_most) = truth.alpha_range().T, proved.alpha_range().T
    assert (least <= true_least).all() and (true_most <= most).all()


@pytest.fixture
def all_sparse(monkeypatch):
    monkeypatch.setattr("qp_svm.data.arrays.MAX_SMALL_CELLS", 0)
    monkeypatch.setattr("qp_svm.data.matrices.FEW_FEATURES", 0)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_the_bounds_hold_the_proved_optimum_from_any_alpha(kind, kernel):
    problem = problem_of(kind, kernel)
    proved, truth = qp_svm.solve(problem), solve_in_floats(problem)
    assert_holds(truth, proved)
    assert truth.decision_error < 1e-4
    for size in (1e-12, 1e-6, 1e-2):
        rough = bound(problem, proved.alpha * (1 + size * RNG.normal(size=len(proved.alpha))))
        if rough is not None or problem.svm != "nu-svc":  # whose ρ may then be in doubt
            assert_holds(rough, proved)


@pytest.mark.parametrize("offset", [1e3, 1e7, 1e11])
@pytest.mark.parametrize("kernel", KERNELS[:2], ids=str)
@pytest.mark.parametrize("kind", [{}, {"svm": "nu-svr"}], ids=str)
def test_the_bounds_hold_far_from_the_origin(kind, kernel, offset):
    problem = problem_of(kind, kernel, X + offset)
    proved = qp_svm.solve(problem)
    truth = bound(problem, proved.alpha)
    assert_holds(truth, proved)
    assert truth.decision_error < 1e-5 * offset**0.5


def with_unix_seconds(share_filled):
    seconds = 1.7e9 + np.arange(48) % 7
    return np.column_stack([X, seconds * (np.arange(48) < 48 * share_filled)])


@pytest.mark.parametrize("share_filled", [1, 0.8, 0.3])
def test_a_large_column_of_sparse_data_costs_the_kernel_no_digits(all_sparse, share_filled):
    points = with_unix_seconds(share_filled)
    problem = problem_of({}, {"kernel": "rbf"}, sparse.csr_array(points))
    K = np.exp(-0.3 * np.square(points[:, None] - points).sum(axis=2))
    assert sparse.issparse(problem.X)
    for Z in (None, points, sparse.csr_array(points)):
        np.testing.assert_allclose(gram(problem, Z), K, rtol=1e-12, atol=0)
    dense, thin = (problem_of({}, {}, rows) for rows in (points, sparse.csr_array(points)))
    assert radius(thin) == pytest.approx(radius(dense), rel=1e-6)


@pytest.mark.parametrize("share_filled", [1, 0.3])
def test_a_large_column_of_sparse_data_spoils_neither_f_nor_a_start(all_sparse, share_filled):
    points, kind = with_unix_seconds(share_filled), {"C": 0.01}
    proved = qp_svm.solve(problem_of(kind, {"kernel": "rbf"}, points))
    problem = problem_of(kind, {"kernel": "rbf"}, sparse.csr_array(points))
    truth = solve_in_floats(problem, start=proved.alpha)
    assert_holds(truth, proved)
    assert truth.decision_error <= 2 * bound(problem, proved.alpha).decision_error
    new = points + 0.5 * (points != 0)
    error = np.abs(truth.decision_function(new) - proved.decision_function(new))
    assert error.max() <= truth.decision_error


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_a_hard_margin_is_bounded(kernel):
    problem = Problem(X, X[:, 0] > 0.1, C=math.inf, **kernel)
    assert_holds(solve_in_floats(problem), qp_svm.solve(problem))


@pytest.mark.parametrize("kind", [{"C": math.inf}, {"C": 0.1, "loss": "squared-hinge"}], ids=str)
@pytest.mark.parametrize("factor", [0.9, 1, 1.1])
def test_an_alpha_with_no_cap_is_within_its_range(kind, factor):
    problem = Problem([[0], [0.3]], [-1, 1], **kind)
    proved = qp_svm.solve(problem)
    assert_holds(bound(problem, proved.alpha * factor), proved)


def test_a_row_with_a_trace_of_alpha_may_be_on_a_squared_loss_margin():
    problem = Problem([[1], [-1], [1.25]], [1, -1, 1], loss="squared-hinge", intercept="none")
    proved = qp_svm.solve(problem)
    assert proved.on_margin.tolist() == [2]
    assert_holds(bound(problem, proved.alpha + 1e-12), proved)


@pytest.mark.parametrize("gamma", [1e-12, 1e-9])
def test_the_length_of_w_is_bounded_where_its_terms_cancel(gamma):
    problem = Problem([[0.1], [0.7]], [-1, 1], C=0.3, kernel="rbf", gamma=gamma)
    assert_holds(solve_in_floats(problem), qp_svm.solve(problem))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_a_gap_that_underflows_still_counts(kernel):
    problem = Problem(X[:9], svm="one-class", **kernel, sample_weight=np.full(9, 1e-170))
    assert_holds(bound(problem, np.full(9, 0.5e-170)), qp_svm.solve(problem))


def test_an_absurd_alpha_bounds_nothing():
    problem = Problem(X * 1e20, LABELS, kernel="poly", gamma=1, loss="squared-hinge")
    assert bound(problem, np.full(48, 1e300)) is None


def test_each_rho_has_its_own_bounds():
    problem = Problem(
        [[0], [1], [3], [400], [401], [-399]], [0, 0, 1, 1, 1, 0], svm="nu-svc", nu=1 / 3
    )
    proved, truth = qp_svm.solve(problem), solve_in_floats(problem)
    for rho in proved.rho_interval:
        at_rho = truth.at_rho(rho)
        errors = at_rho.decision_values - proved.at_rho(rho).decision_values
        assert np.abs(errors).max() <= at_rho.decision_error < 1


def test_a_column_of_large_values_costs_the_linear_bound_little():
    points = X * [1, 1, 1e4]
    problem = Problem(points, LABELS)
    proved = qp_svm.solve(problem)
    truth = bound(problem, proved.alpha)
    assert_holds(truth, proved)
    assert truth.decision_error < 0.02


def test_a_ridge_too_small_for_float64_is_not_a_hard_margin():
    problem = Problem(X[:12, :1], TARGETS[:12], 1e30, svm="epsilon-svr", loss="squared-hinge")
    assert_holds(solve_in_floats(problem), qp_svm.solve(problem))


def test_a_step_never_trades_between_two_groups():
    problem = Problem(X[:8], np.arange(8) % 2, svm="nu-svc", nu=1)
    form = formulation_of(problem).form
    beta = form.sign * np.array([1, 1, 1 - 1e-15, 1, 1, 1, 1, 1])
    moved = working_set.improve(problem, form, beta, -X[:8] @ (beta @ X[:8]), -math.inf)
    np.testing.assert_allclose(moved, beta)


def test_a_witness_may_lie_in_one_class():
    with pytest.raises(qp_svm.NotSeparable) as raised:
        solve_in_floats(Problem([[1], [-2], [-1]], [1, 1, 0], math.inf, intercept="none"))
    assert raised.value.weights @ [1, -2, 1] == 0


def test_a_large_problem_with_no_hard_margin_has_a_witness(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PRIMAL_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_DUAL_ROWS", 10)
    with pytest.raises(qp_svm.NotSeparable) as raised:
        qp_svm.solve(Problem(X, LABELS, C=math.inf))
    np.testing.assert_allclose(raised.value.weights * LABELS @ X, 0, atol=1e-12)


@pytest.mark.parametrize("scale", [1, 30, 1e-3])
@pytest.mark.parametrize("kernel", KERNELS[1:], ids=str)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_each_sum_is_within_its_error_of_ball_arithmetic(kernel, scale, is_sparse, request):
    request.getfixturevalue("monkeypatch").setattr(sums, "WIDTH", 16)
    if is_sparse:
        request.getfixturevalue("all_sparse")
    points = X * scale * np.geomspace(1, 20, 48)[:, None] ** 0.5
    kernel_sums = sums.kernel_sums(problem_of({}, kernel, sparse.csr_array(points)), False)
    coef = RNG.normal(size=48) * 10.0 ** RNG.integers(-3, 4, 48)
    coarse, errors, _ = kernel_sums.coarse(coef)
    fine, fine_errors = kernel_sums.fine(np.arange(48), coef), kernel_sums.fine_error(coef)
    with working_precision(300):
        a = arb_mat(sparse.csr_array(kernel_sums.a).toarray().tolist())
        P = a * a.transpose()
        for i in range(48):
            K = [P[i, j] ** 3 for j in range(48)]
            if kernel["kernel"] == "rbf":
                K = [(2 * P[i, j] - P[i, i] - P[j, j]).exp() for j in range(48)]
            true = sum(k * arb(c) for k, c in zip(K, coef.tolist(), strict=True))
            assert abs(true - float(coarse[i])) < float(errors[i])
            assert abs(true - float(fine[i])) < float(fine_errors[i] + sums.U * abs(fine[i]))
    assert (fine_errors < errors / 100).all()


def test_numpys_exp_is_as_accurate_as_the_bounds_assume():
    x = -np.geomspace(1e-9, 700, 5000)
    with working_precision(100):
        for t, value in zip(x.tolist(), np.exp(x).tolist(), strict=True):
            assert abs(arb(t).exp() - value) < 4 * math.ulp(value)


STARTS = [np.zeros(48), np.full(48, 1e300), np.full(48, np.nan), RNG.normal(size=48)]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("kind", [{}, {"svm": "nu-svr"}, {"loss": "squared-hinge"}], ids=str)
def test_a_wrong_start_changes_nothing(kind, start, monkeypatch):
    monkeypatch.setattr(working_set, "VIOLATORS", 8)  # so that it takes many rounds
    monkeypatch.setattr(working_set, "MOST_FREE", 40)
    problem = problem_of(kind, KERNELS[1])
    proved, started = qp_svm.solve(problem), qp_svm.solve(problem, start=start)
    assert (started.proof, started.objective) == ("enclosure", proved.objective)
    truth = solve_in_floats(problem, start)
    assert_holds(truth, proved)
    assert truth.decision_error < 1e-4


def test_a_good_start_spares_the_literal_program(monkeypatch):
    problem = problem_of({}, KERNELS[0])
    proved = qp_svm.solve(problem)
    monkeypatch.delattr("qp_svm.solving.precise.first_guess")
    assert qp_svm.solve(problem, start=proved.alpha).exact.w == proved.exact.w
    with pytest.raises(qp_svm.BadInput, match="one α for each of 48 rows"):
        qp_svm.solve(problem, start=[1, 2])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("start", [[[1, 2], [3]], [10**400] * 48, "abc"])
def test_a_start_that_is_not_floats_is_refused(start, classes):
    with pytest.raises(qp_svm.BadInput, match="start must be numbers"):
        qp_svm.solve(Problem(X, np.arange(48) % classes), start)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("kind", [{}, {"svm": "one-class"}], ids=str)
def test_sparse_data_stays_sparse_and_has_the_same_truth(kind, kernel, all_sparse):
    wide = np.insert(X, [0, 2], 0, axis=1)
    problem, same = (problem_of(kind, kernel, data) for data in (sparse.coo_matrix(wide), wide))
    truth, proved = qp_svm.solve(problem), qp_svm.solve(same)
    assert sparse.issparse(problem.X) and truth.proof == proved.proof != "bounded"
    np.testing.assert_allclose(truth.decision_values, proved.decision_values, 1e-15, 1e-30)
    assert truth.alpha_unique == proved.alpha_unique
    for Z in (wide, sparse.csr_array(wide)):
        np.testing.assert_allclose(truth.decision_function(Z), proved.decision_values, atol=1e-11)
    assert_holds(solve_in_floats(problem), proved)


def test_limits_count_the_non_zeros():
    n = 5000
    data = sparse.csr_array((np.ones(n), (np.arange(n), np.arange(n) * 300)), shape=(n, 1_500_000))
    truth = qp_svm.solve(Problem(data, np.arange(n) % 2, C=2))
    assert truth.proof == "bounded" and truth.objective == pytest.approx(n / 2, rel=1e-9)
    data.data[7] = np.nan
    with pytest.raises(qp_svm.BadInput, match="row 8, column 2101"):
        Problem(data, np.arange(n) % 2)


def test_sparse_rows_far_from_the_origin_get_precise_decisions(all_sparse):
    problem = Problem(sparse.csr_array(X[:3] + 1e10), [0, 1, 1], kernel="rbf", gamma=1)
    truth = qp_svm.solve(problem)
    Z = X + 1e10
    expected = qp_svm.solve(problem.replace(X=X[:3] + 1e10)).decision_function(Z)
    np.testing.assert_allclose(truth.decision_function(sparse.csr_array(Z)), expected, atol=2e-12)
