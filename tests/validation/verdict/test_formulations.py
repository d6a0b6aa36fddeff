"""The verdict on every formulation: the optimum passes, and what is not does not."""

import numpy as np
import pytest
from sklearn import svm

import qp_svm
from qp_svm import BadInput, Problem
from validation import check

RNG = np.random.default_rng(1)
X = RNG.normal(size=(40, 2)).round(2) + 1.5
TARGETS = (np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * RNG.normal(size=40)).round(2)
LABELS = np.where(TARGETS + 0.3 * RNG.normal(size=40) > 1.5, 1, -1)
KINDS = [
    {"intercept": "none"},
    {"intercept": "penalised", "intercept_scaling": 2},
    {"loss": "squared-hinge"},
    {"svm": "nu-svc", "nu": 0.63},
    {"svm": "epsilon-svr"},
    {"svm": "epsilon-svr", "epsilon": 0},
    {"svm": "epsilon-svr", "epsilon": 9},
    {"svm": "epsilon-svr", "loss": "squared-hinge", "intercept": "penalised"},
    {"svm": "nu-svr", "nu": 0.43},
    {"svm": "nu-svr", "nu": 1},
    {"svm": "one-class", "nu": 0.33},
    {"svm": "one-class", "nu": 1},
]
EVERY_KIND = pytest.mark.parametrize("kind", KINDS, ids=str)
KERNELS = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def problem_of(kind, **more):
    y = TARGETS if kind.get("svm", "").endswith("svr") else LABELS
    return Problem(X, y, **{"C": 2, "gamma": 0.5, **kind, **more})


@EVERY_KIND
@KERNELS
def test_the_optimum_passes_strictly_in_every_shape(kind, kernel):
    problem = problem_of(kind, kernel=kernel, sample_weight=np.resize([1, 2, 0, 1], 40))
    t = qp_svm.truth_of(problem)
    support = {"support_vectors": X[t.support], "dual_coef": t.dual_coef[t.support], "rho": -t.b}
    shapes = [t, {"dual_coef": t.dual_coef, "b": t.b}, {"dual_coef": t.dual_coef}, support]
    shapes += [{"decision_function": t.decision_function}]
    shapes += [{"w": t.w, "b": t.b}] * (kernel == "linear")
    for shape in shapes:
        report = check(problem, shape, tol=1e-9, strict=True)
        assert report.passed, str(report)
        assert max(gap.value for gap in report.gaps.values()) < 1e-9


@EVERY_KIND
@KERNELS
def test_a_spoilt_part_fails(kind, kernel):
    problem = problem_of(kind, kernel=kernel)
    t = qp_svm.truth_of(problem)
    step = 0.2 * (np.abs(t.dual_coef).max() or 1) * (np.arange(40) == np.abs(t.dual_coef).argmax())
    beyond = t.b_interval[1] + 0.1 * max(np.ptp(t.decision_values), 1)
    for coef, b in [(t.dual_coef + step, t.b), (t.dual_coef - step, t.b), (t.dual_coef, beyond)]:
        report = check(problem, {"dual_coef": coef, "b": b})
        assert report.verdict == "failed" and report.diagnosis


def test_each_formulations_optimum_fails_as_every_other():
    problems = [problem_of(kind, kernel="rbf") for kind in [{}, *KINDS]]
    for solved in problems:
        t = qp_svm.truth_of(solved)
        for asked in problems:
            no_tube = all(p.is_regressor and (p.nu == 1 or p.epsilon == 0) for p in (asked, solved))
            report = check(asked, {"dual_coef": t.dual_coef, "b": t.b}, diagnose=False)
            assert report.passed == (asked is solved or no_tube), (asked, solved)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "svr" in str(kind)], ids=str)
def test_the_units_of_the_targets_change_no_gap(kind):
    problem, s = problem_of(kind, kernel="rbf"), 2.0**20
    t, shift = qp_svm.truth_of(problem), 2.0**25 * (problem.intercept == "free")
    coef, b = t.dual_coef * (1 + 0.01 * RNG.normal(size=40)), t.b + 0.01
    C = problem.C * (s if problem.loss == "hinge" else 1)
    other = problem.replace(y=TARGETS * s + shift, C=C, epsilon=problem.epsilon * s)
    first = check(problem, {"dual_coef": coef, "b": b})
    second = check(other, {"dual_coef": coef * s, "b": b * s + shift})
    for name, gap in first.gaps.items():
        same = second.gaps[name].value == pytest.approx(gap.value, rel=1e-5, abs=1e-9)
        assert same or not gap.decides, name


@pytest.mark.parametrize("kind", [{"svm": "nu-svc", "nu": 0.63}, {"svm": "one-class", "nu": 0.33}])
def test_the_units_of_the_data_change_no_gap(kind):
    problem, s = problem_of(kind), 2.0**-10
    t = qp_svm.truth_of(problem)
    coef, b = t.dual_coef * (1 + 0.01 * RNG.normal(size=40)), t.b * 1.01
    f_grows = s**2 if problem.svm == "one-class" else 1
    first = check(problem, {"dual_coef": coef, "b": b})
    second = check(problem.replace(X=X * s), {"dual_coef": coef * f_grows / s**2, "b": b * f_grows})
    for name, gap in first.gaps.items():
        same = second.gaps[name].value == pytest.approx(gap.value, rel=1e-5, abs=1e-9)
        assert same or not gap.decides, name


@KERNELS
@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ({"svm": "nu-svc", "nu": 0.63}, svm.NuSVC(nu=0.63)),
        ({"svm": "epsilon-svr"}, svm.SVR(C=2)),
        ({"svm": "nu-svr", "nu": 0.43}, svm.NuSVR(C=2, nu=0.43)),
        ({"svm": "one-class", "nu": 0.33}, svm.OneClassSVM(nu=0.33)),
    ],
)
def test_scikit_learns_estimators_pass_at_their_default_tolerance(kind, model, kernel):
    problem = problem_of(kind, kernel=kernel)
    report = check(problem, model.set_params(kernel=kernel, gamma=0.5).fit(X, problem.y))
    assert report.passed and "new_points" in report.gaps, str(report)


def test_the_textbooks_own_members_are_read():
    problem = problem_of({"svm": "nu-svc", "nu": 0.63})
    t = qp_svm.truth_of(problem)
    assert check(problem, {"alpha": t.alpha, "b": t.b * t.rho, "rho": t.rho}).passed
    assert check(problem, {"w": t.w * t.rho, "b": t.b * t.rho, "rho": t.rho}).passed
    problem = problem_of({"svm": "epsilon-svr"})
    t = qp_svm.truth_of(problem)
    assert check(problem, {"alpha": t.alpha[:40], "alpha_star": t.alpha[40:], "b": t.b}).passed
    with pytest.raises(BadInput, match="name its parts"):
        check(problem, (t.dual_coef, t.b))
    assert check(problem, (t.dual_coef, t.b), returns="dual_coef,b").passed


def test_every_optimal_rho_passes_and_no_other():
    problem = Problem([[1], [3], [-1], [-3]], [1, 1, -1, -1], svm="nu-svc")
    for rho, passes in [(1.5, False), (2, True), (5, True), (6, True), (7, False)]:
        for shape in ({"dual_coef": np.array([1, 0, -1, 0]) / rho}, {"w": [2 / rho]}):
            assert check(problem, shape | {"b": 0}, strict=True).passed == passes


def test_rows_on_a_one_class_boundary_may_be_called_outliers():
    points = [[1, 2, 3.0], [1, 2, 3.1], [1, 2, 3.2]]
    problem = Problem(points, svm="one-class", nu=0.02, kernel="rbf", gamma="1/3")
    answer = {"dual_coef": [0.03, 0, 0.03], "b": -0.05960265485}
    assert check(problem, answer | {"predictions": [-1, 1, -1]}).passed
    assert not check(problem, answer | {"predictions": [1, -1, 1]}).passed


def test_a_regressors_support_vectors_find_their_rows_among_equal_points():
    problem = Problem([[0], [0], [0], [1], [1]], [5, -3, 1, 9, 0], svm="epsilon-svr")
    t = qp_svm.truth_of(problem)
    order = t.support[::-1]
    answer = {"support_vectors": problem.X[order], "dual_coef": t.dual_coef[order], "b": t.b}
    assert check(problem, answer, strict=True).passed


def test_a_tie_that_only_the_last_bit_of_a_weight_or_of_nu_breaks_fails_nothing():
    problem = Problem([[1], [1], [1], [-1]], [1, 1, 1, -1], C=0.25, sample_weight=[1 / 3] * 3 + [1])
    assert qp_svm.truth_of(problem).b_interval == pytest.approx((-0.5, -0.5))
    passes = [check(problem, {"w": [0.5], "b": b}, strict=True).passed for b in (-0.5, 0, 0.5, 0.6)]
    assert passes == [True, True, True, False]
    problem = Problem([[1], [2], [4]], svm="one-class", nu=1 / 3)
    passes = [
        check(problem, {"dual_coef": [1, 0, 0], "b": -rho}).passed for rho in (1, 1.5, 2, 2.5)
    ]
    assert passes == [True, True, True, False]


@pytest.mark.parametrize(
    "kind",
    [{}, {"intercept": "none"}, {"intercept": "penalised"}, {"svm": "epsilon-svr"}],
    ids=str,
)
@KERNELS
def test_a_short_w_excuses_no_function(kind, kernel):
    problem = problem_of(kind, C=1e-5, kernel=kernel)
    truth = qp_svm.solve(problem)
    f, model = truth.decision_function, {"dual_coef": truth.dual_coef, "b": truth.b}
    middle = f(X).mean()
    wrong = [
        lambda Z: np.full(len(Z), middle),
        lambda Z: f(X if len(Z) == len(X) else Z),
        lambda Z: f(Z) if len(Z) == len(X) else np.full(len(Z), middle),
    ]
    for function in wrong:
        assert check(problem, function).verdict == "failed"
        report = check(problem, model | {"decision_function": function})
        assert report.diagnosis[0].code == "inconsistent"
    for function in (f, lambda Z: f(Z).astype(np.float32)):
        assert check(problem, function) and check(problem, model | {"decision_function": function})


def test_without_an_intercept_a_b_is_still_not_left_unread():
    problem = problem_of({"intercept": "none"})
    truth = qp_svm.solve(problem)
    w = truth.w
    for answer in ({"w": w, "b_star": 5.0}, {"w": w, "b_star": None}, (w, truth.objective)):
        assert check(problem, answer).verdict == "cannot-judge"
    for answer in ({"w": w, "b_star": 0.0, "gap": 1e-3}, (w, 0.0), (w, 7)):
        assert check(problem, answer)


@pytest.mark.parametrize("kind", ["epsilon-svr", "nu-svr"])
def test_every_part_of_a_regressor_is_judged(kind):
    problem = problem_of({"svm": kind})
    truth = qp_svm.solve(problem)
    f, model = truth.decision_function, {"w": truth.w, "b": truth.b}
    assert check(problem, model | {"decision_function": f, "predict": f})
    assert not check(problem, model | {"decision_function": lambda Z: -f(Z), "predict": f})
    assert not check(problem, model | {"decision_function": f, "predict": lambda Z: -f(Z)})
    assert check(problem, model | {"alpha_opt": 2 * truth.alpha}).verdict == "cannot-judge"
    alpha, star = np.split(truth.alpha, 2)
    report = check(problem, model | {"alpha": alpha + 5, "alpha_star": star + 5})
    assert report.gaps["box"].failed


def test_a_nu_svcs_own_alpha_needs_no_rho_but_a_given_one_counts():
    problem = problem_of({"svm": "nu-svc", "nu": 0.63})
    truth = qp_svm.solve(problem)
    alpha, b, rho = truth.alpha, truth.b, truth.width
    assert check(problem, {"alpha": alpha}) and check(problem, {"alpha": alpha, "b": b})
    assert not check(problem, {"alpha": 3 * alpha, "b": b})
    assert not check(problem, {"dual_coef": alpha * LABELS, "b": b})
    assert not check(problem, {"alpha": alpha, "b": b, "rho": 1.0})
    with pytest.raises(BadInput, match="ρ ≥ 0"):
        check(problem, {"alpha": -alpha, "b": -b * rho, "rho": -rho})


def test_a_one_class_offset_is_minus_b_as_in_scikit_learn():
    model = svm.OneClassSVM(nu=0.33, gamma=0.5, tol=1e-8).fit(X)
    problem = problem_of({"svm": "one-class", "nu": 0.33}, kernel="rbf")
    answer = {"dual_coef_": model.dual_coef_, "support_": model.support_}
    assert check(problem, answer | {"offset_": model.offset_})
    assert not check(problem, answer | {"offset_": model.intercept_})
