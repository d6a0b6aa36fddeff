"""The causes of a whole run: what its cases agree on, in which order, and whether advice works."""

import itertools
import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from qp_svm import Problem, truth_of
from qp_svm.kernels import gram
from validation import check, check_solver, suite

HERE = Path(__file__).parent
PLANTED = runpy.run_path(str(HERE / "test_planted_faults.py"))
TEXTBOOK = runpy.run_path(str(HERE.parent / "cases" / "textbook_solvers.py"))
FAULTS, solver, pair_steps = PLANTED["FAULTS"], PLANTED["solver"], PLANTED["pair_steps"]
SMALL = suite(kernel="linear", margin="soft", weighted=False, max_rows=14, exclude="slow")
FEW = suite("basic", kernel="linear", weighted=False, max_rows=14)


def run_of(fit, cases=SMALL, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return check_solver(fit, cases, **{"shrink": 0, "watch": 0} | options)


def codes_anywhere(run):
    return {one["code"] for case in run.as_json()["cases"] for one in case["diagnosis"]}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_basic_suite_fails_each_planted_fault_and_puts_its_cause_first(fault):
    fit, names, codes, _ = FAULTS[fault]
    kernel = "rbf" if all(name.startswith("rbf") for name in names) else "linear"
    run = run_of(fit, suite("basic", kernel=kernel, weighted=False, max_rows=18))
    required = [code for code in codes.split() if not code.endswith("?")]
    assert run.findings[0].code in (required if " and " in fault else required[:1]), str(run)
    assert {finding.code for finding in run.findings} <= set(codes.replace("?", "").split())


def test_a_regressor_whose_b_is_0_on_one_case_only_is_not_said_to_drop_it():
    cases = suite("basic", svm="epsilon-svr", kernel="linear", weighted=False)[:3]

    def fit(X, y, C, epsilon):
        truth = truth_of(Problem(X, y, C=C, epsilon=epsilon, svm="epsilon-svr"))
        is_first = np.array_equal(y, cases[0].problem.y)
        return {"dual_coef": truth.dual_coef, "b": 0.0 if is_first else truth.b + 1}

    assert [(one.code, one.rules) for one in run_of(fit, cases).findings] == [("wrong-b", ())]


def test_a_C_that_fits_one_small_case_is_dropped():
    def stalls(X, y, C):  # on three rows, at the optimum for a smaller C
        alpha, b = pair_steps(X @ X.T, y, C / 2 if len(y) == 3 else C)
        return {"alpha": alpha, "b": b}

    cases = suite(name=["small-C-misclassifies", "basic-linear-overlap", "basic-linear-C-7"])
    assert run_of(stalls, cases[:1]).findings[0].code == "wrong-C"  # alone, that much is shown
    run = run_of(stalls, cases)
    assert codes_anywhere(run) == {"stopped-early"} and "wrong-C" not in str(run)
    # A case whose α stay below both values of C has nothing against it.
    cases = suite(name=["small-C-misclassifies", "basic-linear-separable"])
    assert run_of(stalls, cases).findings[0].code == "wrong-C"


def test_a_formula_for_b_that_other_cases_contradict_is_dropped():
    def b_of(asked, alpha, b):
        return np.mean(asked) if len(asked) == 3 else b

    cases = suite(name=["small-C-misclassifies", "basic-linear-overlap"])
    assert "It equals the mean" in run_of(solver(b_of=b_of), cases[:1]).findings[0].message
    [finding] = run_of(solver(b_of=b_of), cases).findings
    assert finding.code == "wrong-b" and "It equals the" not in finding.message


def test_of_formulas_that_agree_on_a_small_case_each_case_names_the_runs():
    run = run_of(solver(b_of=lambda asked, alpha, b: asked.mean()))
    wrong = [result for result in run.failures if result.code == "wrong-b"]
    assert len(wrong) > 8 and all("over all rows." in result.message for result in wrong)


def descent(X, y, C):
    """Right in every formula, and far from finished."""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(200):
        pull = C * y * (y * (X @ w + b) < 1)
        w, b = w - 1e-3 * (w - pull @ X), b + 1e-3 * pull.sum()
    return {"w": w, "b": b}


@pytest.mark.parametrize(
    ("fit", "true_codes"),
    [
        (solver(steps=1), {"stopped-early"}),
        (TEXTBOOK["simplified"], {"stopped-early", "equality-violated", "wrong-b"}),
        (descent, {"not-optimal", "wrong-b"}),
    ],
    ids=["one step", "simplified", "descent"],
)
def test_an_unfinished_solver_is_told_no_other_cause(fit, true_codes):
    some = [case for case in SMALL if not case.name.startswith("everyday")][::4]
    run = run_of(fit, some if fit is descent else SMALL)  # w alone is dear to diagnose
    assert run.findings and codes_anywhere(run) <= true_codes
    assert not any(one.rules for case in run.failures for one in case.report.diagnosis)


def test_the_list_is_in_order_and_in_json_and_the_example_shows_its_first():
    def fit(X, y, C):
        if len(y) == 4:
            raise ValueError("four rows")
        alpha, _ = pair_steps(X @ X.T, y, C, steps=1 if len(y) < 10 else 10**5)
        return {"alpha": alpha, "b": np.mean(y - X @ X.T @ (alpha * y))}

    run = run_of(fit, shrink=60)
    assert [finding.code for finding in run.findings] == ["wrong-b", "stopped-early", "error"]
    first, _, error = run.as_json()["findings"]
    assert first["file"] is first["line"] is None and first["cases"][0].startswith("basic-")
    assert error["file"] == __file__
    assert "four rows" in Path(__file__).read_text(encoding="utf-8").splitlines()[error["line"] - 1]
    assert run.shrunk.origin.name == first["cases"][0]
    assert run.shrunk.finding.rules == run.findings[0].rules


def test_a_run_that_passes_has_no_findings():
    assert run_of(solver(), suite("basic", name="ends")).as_json()["findings"] == []


def test_libsvm_is_told_of_its_float32_cache():
    [case] = suite(name="wine-raw")
    problem = case.problem
    [finding] = check(problem, SVC(kernel="linear").fit(problem.X, problem.y)).diagnosis
    assert finding.code == "float32-kernel"
    short = SVC(kernel="linear", max_iter=1000)
    with pytest.warns(match="terminated early"):
        short.fit(problem.X, problem.y)
    assert check(problem, short).diagnosis[0].code == "stopped-early"


# Each piece of advice, followed to the letter.


def advised_b(asked, alpha, y, C):
    delta = 0.001 * alpha.max()
    free = (delta < alpha) & (alpha < C - delta)
    if free.any():
        return asked[free].mean()
    lower = (y > 0) == (alpha <= delta)
    return (asked[lower].max() + asked[~lower].min()) / 2


def exact(X, y, C, K):
    return truth_of(Problem(X, y, C)).alpha


def interior(X, y, C, K):
    return TEXTBOOK["cvxopt_dual"](X, y, C, K)["alpha"]


@pytest.mark.parametrize("alpha_of", [exact, interior])
@pytest.mark.parametrize("cut", [0, np.nan], ids=["support vectors", "free vectors"])
def test_the_advice_on_b_is_complete(alpha_of, cut):
    def fit(X, y, C, K, mended=False):
        alpha = alpha_of(X, y, C, K)
        asked = y - K @ (alpha * y)
        rows = (alpha > 0) & ((alpha < C - 1e-5) | (cut == 0))
        return {
            "alpha": alpha,
            "b": advised_b(asked, alpha, y, C) if mended else asked[rows].mean(),
        }

    cases = [case for case in SMALL if case.stress != "extreme scale"]
    assert "If there is none, go midway" in run_of(fit, cases).findings[0].message
    assert run_of(fit, cases, args={"mended": True}).passed


def optimum_on(change):
    def fit(X, y, C, K):
        truth = truth_of(Problem(change(K), y, C, kernel="precomputed"))
        return {"alpha": truth.alpha, "b": truth.b}

    return fit


def cut_at(threshold):
    def fit(X, y, C, K):
        alpha = exact(X, y, C, K)
        b = advised_b(y - K @ (alpha * y), alpha, y, C)
        return {"alpha": alpha * (alpha > threshold), "b": b}

    return fit


def with_ridge(ridge):
    return optimum_on(lambda K: K + ridge(K) * np.eye(len(K)))


SCALES = suite(name=["linear-*-units", "linear-tiny-C", "basic-linear-C-7"], exclude="slow")
ADVICE = {
    "start at 0": (solver(start=1.0), solver(), SMALL[-6:]),
    "return −b": (solver(b_of=lambda t, a, b: -b), solver(), SMALL[-6:]),
    "1e-12 of the largest K": (
        with_ridge(lambda K: 1e-3),
        with_ridge(lambda K: 1e-12 * K.max()),
        SCALES,
    ),
    "return every α": (cut_at(1e-5), cut_at(0), SCALES),
    "tighten its tolerance": (SVC(), SVC(tol=1e-9), suite(name="linear-tiny-C")),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_other_advice_is_complete(advice):
    faulty, mended, cases = ADVICE[advice]
    assert advice in str(run_of(faulty, cases).as_json()["cases"])
    assert run_of(mended, cases).passed


def test_a_kernel_in_float64_mends_what_float32_broke():
    problem = suite(name="wine-raw")[0].problem
    K, truth = gram(problem), truth_of(problem)
    free = np.flatnonzero((truth.alpha > 0) & (truth.alpha < problem.C))

    def solved_with(K):
        """The KKT equations of the optimum's own free rows."""
        coef = truth.dual_coef.copy()
        coef[free] = 0
        system = np.block(
            [[K[np.ix_(free, free)], np.ones((len(free), 1))], [*np.ones(len(free)), 0]]
        )
        *coef[free], b = np.linalg.solve(system, np.r_[(problem.y - K @ coef)[free], -coef.sum()])
        return check(problem, {"dual_coef": coef, "b": b})

    assert (
        "keep K in float64" in solved_with(K.astype(np.float32).astype(float)).diagnosis[0].message
    )
    assert solved_with(K).passed


# Habits of solvers in the wild, each of which looks like another fault.


class Subtracting:
    """Right, for f = w·x − b."""

    def __init__(self, C):
        self.C = C

    def fit(self, X, y):
        truth = truth_of(Problem(X, y, self.C))
        self.w, self.b = truth.w, -truth.b

    def predict(self, X):
        return np.sign(X @ self.w - self.b)


def test_a_solver_that_subtracts_b_throughout_is_told_of_the_convention_alone():
    run = run_of(Subtracting, FEW)
    assert codes_anywhere(run) == {"sign-convention"} and "rho" in run.findings[0].message
    assert run_of(Subtracting, FEW, returns="w,rho=b,predict").passed


def test_one_that_subtracts_b_only_to_predict_is_inconsistent():
    class Mixed(Subtracting):
        def fit(self, X, y):
            super().fit(X, y)
            self.b = -self.b

    assert codes_anywhere(run_of(Mixed, FEW)) == {"inconsistent"}


def test_neither_hides_that_w_is_wrong():
    problem = FEW[1].problem
    truth = truth_of(problem)
    w = truth.w * np.linspace(0.5, 1.5, len(truth.w))
    for b, first in ((-truth.b, "sign-convention"), (truth.b, "inconsistent")):
        answer = {"w": w, "b": b, "predictions": np.sign(problem.X @ w - b)}
        assert [one.code for one in check(problem, answer).diagnosis] == [first, "not-optimal"]


def test_a_b_that_shows_only_in_predict_is_a_wrong_b():
    problem = FEW[2].problem
    truth = truth_of(problem)
    answer = {"alpha": truth.alpha, "predictions": np.sign(truth.decision_values + 0.9)}
    [finding] = check(problem, answer).diagnosis
    assert finding.code == "wrong-b" and "at least" in finding.message
    assert finding.values["b"] == pytest.approx(truth.b)
    answer["predictions"] = np.resize([1, -1], problem.n_rows)
    assert check(problem, answer).diagnosis[0].code == "inconsistent"


def test_and_so_is_one_that_shows_only_at_new_points():
    def fit(X, y, C):
        truth = truth_of(Problem(X, y, C))
        return {"w": truth.w, "predict": lambda Z: np.sign(Z @ truth.w + truth.b + 0.9)}

    run = run_of(fit, FEW)
    assert codes_anywhere(run) == {"wrong-b"}
    assert any(not case.report.gaps["stationarity"].failed for case in run.failures)


@pytest.mark.parametrize("f_of", [lambda Z, a, X: np.ones(len(Z)), lambda Z, a, X: Z @ X.T @ a])
def test_a_predict_with_another_fault_is_not_said_to_have_a_wrong_b_or_swapped_classes(f_of):
    def fit(X, y, C):
        alpha = truth_of(Problem(X, y, C)).alpha
        return {"alpha": alpha, "predict": lambda Z: np.where(f_of(Z, alpha, X) > 0, 1, -1)}

    run = run_of(fit, suite("basic", kernel="linear", weighted=False, max_rows=16))
    assert [finding.code for finding in run.findings] == ["inconsistent"]
    assert "swapped" not in run.findings[0].message


def test_an_unknown_fault_in_one_kernel_is_not_called_stopping_early():
    def kernel_of(X, kernel, gamma):
        return X @ X.T if kernel == "linear" else np.exp(-gamma * cdist(X, X, "cityblock") ** 2)

    run = run_of(solver(kernel_of), suite("basic", weighted=False, max_rows=16))
    assert codes_anywhere(run) == {"not-optimal"} and "rbf kernel" in run.findings[0].message


def test_nor_is_an_alpha_that_is_worse_than_none():
    def fit(X, y, C):
        return {"alpha": C / np.where(y > 0, (y > 0).sum(), (y < 0).sum()) * 2 ** (len(y) > 3)}

    run = run_of(fit, FEW, shrink=5)
    assert codes_anywhere(run) == {"not-optimal"} and "below 0" in run.findings[0].message
    assert run.shrunk.result.code == "not-optimal"


class ForZeroAndOne(Subtracting):
    def fit(self, X, targets):
        self.alpha, self.b = pair_steps(X @ X.T, 2 * targets - 1, self.C, steps=1000)

    predict = None


def for_a_column(X, targets, C):
    return solver()(X, targets[:, 0], C, "linear", 0)


@pytest.mark.parametrize(
    ("fit", "form"), [(ForZeroAndOne, "{y01}"), (for_a_column, "{y}[:,None]")], ids=["01", "column"]
)
def test_a_solver_that_expects_other_labels_is_told_that_alone_and_still_fails(fit, form):
    run = run_of(fit, FEW, watch=60)
    [finding] = run.findings
    assert (finding.code, finding.option) == ("other-labels", f'--arg "targets={form}"')
    assert not run.passed and "FAILED  other-labels" in str(run)
    assert "targets=" in str(run_of(fit, FEW[0], watch=60))
    assert run_of(fit, FEW, args={"targets": form}).passed


def test_a_solver_that_is_right_by_luck_is_not_told_of_other_labels():
    steps = itertools.chain([1, 1000], itertools.repeat(3))

    def fit(X, y, C):
        signs = np.where(np.ravel(y) > 0, 1, -1)
        return {"alpha": pair_steps(X @ X.T, signs, C, steps=next(steps))[0]}

    assert "other-labels" not in str(run_of(fit, FEW[2], watch=2))


def test_a_solver_with_another_word_for_a_kernel_is_told_how_to_give_it():
    def fit(X, y, C, kernel, gamma):
        return solver()(X, y, C, {"linear": "linear", "gaussian": "rbf"}[kernel], gamma)

    cases = suite("basic", max_rows=5)
    (hint,) = run_of(fit, cases, watch=60).tried_hints
    assert run_of(fit, cases, args={"kernel": hint.split('"')[1].removeprefix("kernel=")}).passed
