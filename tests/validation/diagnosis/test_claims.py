"""A cause is named only where the numbers show it."""

import re

import numpy as np
import pytest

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
    slow_gaps, wrong_gaps = (
        [float(gap) for gap in re.findall(r"is ([\d.]+)\.", hint)] for hint in (slow, wrong)
    )
    assert "epochs=300" in slow and slow_gaps[2] < slow_gaps[1] / 2
    assert "epochs=10000" in wrong and wrong_gaps[2] == wrong_gaps[1]


def test_a_range_of_gamma_ends_where_it_stops_fitting():
    problem = suite(name="rbf-wide")[0].problem
    solved = solve(problem.replace(gamma=1250))
    finding = check(problem, {"alpha": solved.alpha, "b": solved.b}).diagnosis[0]
    assert finding.code == "wrong-kernel"
    assert problem.gamma < finding.values["low"] < 1250 < finding.values["high"]


def test_one_lucky_case_is_not_taken_to_mean_that_more_steps_mend_it():
    cases = suite("basic", kernel="linear", weighted=False, margin="soft", max_rows=14)

    def fit(X, y, C, epochs=1):
        is_lucky = epochs > 1 and len(y) == cases[0].problem.n_rows
        return {"alpha": solve(Problem(X, y, C=C)).alpha * is_lucky}

    [hint] = check_solver(fit, cases, shrink=0, watch=300).with_more_steps
    assert "still fails" in hint and "Give that" not in hint


@pytest.mark.parametrize("helps", [True, False])
def test_a_smaller_step_is_advised_only_if_it_was_seen_to_help(helps):
    def fit(X, y, C, epochs=1, lr=0.5):
        truth = solve(Problem(X, y, C=C))
        return {"w": truth.w + (lr if helps else 0.5) * np.cos(truth.w * 9), "b": truth.b}

    run = check_solver(fit, suite(name="basic-linear-overlap"), shrink=0, watch=300)
    assert ["lr=0.05" in hint for hint in run.with_more_steps] == [False, True][: 1 + helps]


def test_a_cause_that_matches_only_roughly_is_called_a_guess():
    problem = suite(name="basic-linear-overlap")[0].problem
    other = solve(problem.replace(intercept="none"))
    exact, rough = (check(problem, {"w": s * other.w, "b": 0.0}).diagnosis[0] for s in (1, 1.02))
    assert exact.code == rough.code == "no-intercept"
    assert "guess" in rough.message and "guess" not in exact.message


def test_labels_alone_are_not_reported_as_values_of_f():
    def fit(X, y, C):
        truth = solve(Problem(X, y, C=C))
        return {"w": truth.w, "predict": lambda Z: np.sign(truth.decision_function(Z))}

    run = check_solver(fit, suite(name="basic-linear-overlap"))
    assert run.cases[0].report.gaps["new_points"].meaning == "labels at other points"
    assert "b not judged, except by its labels" in run.covers


def test_half_is_a_tie_between_the_labels_0_and_1_only_where_f_is_0():
    def fit(X, y, C, shift):
        truth = solve(Problem(X, y, C=C))
        w, b = truth.w.round(9), round(truth.b, 9)
        return {"w": w, "b": b, "predict": lambda Z: (np.sign(Z @ w + b + shift) + 1) / 2}

    problem = Problem([[-1], [0], [0], [1]], [-1, -1, 1, 1], C=10)
    verdicts = [
        check_solver(fit, problem, args={"y": "{y01}", "shift": shift}, shrink=0, watch=0).verdict
        for shift in (0, 1)
    ]
    assert verdicts[0] == "passed" and verdicts[1] != "passed"


def test_half_is_no_tie_if_nothing_shows_f():
    def fit(X, y, C):
        truth = solve(Problem(X, y, C=C))

        def predict(Z):
            f = truth.decision_function(Z)
            return np.where(f == f.max(), 0.5, f > 0)

        return {"alpha": truth.alpha, "predict": predict}

    assert not check_solver(fit, suite(name="basic-linear-overlap"), args={"y": "{y01}"}).passed


def test_a_model_is_fitted_twice_if_its_constructor_gets_only_the_shape_of_the_data():
    class SVM:
        def __init__(self, C, first):
            self.C, self.alpha = C, None

        def fit(self, X, y):
            if self.alpha is None or len(self.alpha) != len(y):
                self.alpha = solve(Problem(X, y, C=self.C)).alpha

    args = {"first": "np.zeros({X}.shape[1])"}
    run = check_solver(SVM, suite(name="basic-linear-overlap"), args=args, shrink=0, watch=0)
    assert [finding.code for finding in run.findings] == ["refit"]


def test_the_call_shows_other_keywords_where_they_go():
    class SVM:
        def __init__(self, C, **settings):
            self.C, self.size = C, settings["size"]

        def fit(self, X, y):
            self.alpha = solve(Problem(X, y, C=self.C)).alpha

    run = check_solver(SVM, suite(name="basic-linear-overlap"), args={"size": 3})
    assert run.passed and "size=3).fit({X}, {y})" in str(run.contract.lines)


def test_a_number_from_an_answer_that_we_corrected_says_so():
    problem = suite(name="basic-linear-overlap")[0].problem
    truth = solve(problem)
    alpha = truth.alpha * problem.y
    f = problem.X @ (problem.X.T @ (alpha * problem.y)) + 9
    sign, b = check(problem, {"alpha": alpha, "b": 9.0, "decision_values": f}).diagnosis
    assert (sign.code, b.code) == ("sign-convention", "wrong-b")  # its own parts agree
    assert "corrected" in b.message and "corrected" not in sign.message


def test_a_model_whose_constructor_gets_the_data_in_an_object_is_not_fitted_twice():
    class SVM:
        def __init__(self, data, C):
            self.problem = Problem(data.X, data.y, C=C)

        def fit(self):
            self.alpha = solve(self.problem).alpha

    args = {"data": "__import__('types').SimpleNamespace(X={X}, y={y})"}
    assert check_solver(SVM, suite(name="basic-linear-overlap"), args=args, returns="alpha").passed


def test_a_negative_alpha_is_not_said_to_stop_at_some_C():
    problem = suite(name="basic-linear-overlap")[0].problem
    alpha = problem.y * 7 * problem.C
    alpha[0] *= -0.5
    messages = [one.message for one in check(problem, {"alpha": alpha}).diagnosis]
    assert not any("stop exactly" in text or "is feasible" in text for text in messages)
    assert any("outside its bounds" in text for text in messages)


def test_the_advice_for_weights_that_are_built_in_works():
    def fit(X, y, C):
        return {"alpha": solve(Problem(X, y, C=C, class_weight="balanced")).alpha}

    few = {"kernel": "linear", "max_rows": 14, "margin": "soft"}
    run = check_solver(fit, suite("basic", weighted=False, **few), shrink=0, watch=0)
    assert "--arg class_weight=balanced" in run.findings[0].message
    cases = suite("basic", class_weight="balanced", **few)
    assert check_solver(fit, cases, args={"class_weight": "balanced"}).passed


def test_a_b_that_is_not_0_is_not_said_to_be_0():
    problem = suite(name="basic-linear-overlap")[0].problem
    alpha = solve(problem.replace(intercept="none")).alpha
    finding = check(problem, {"alpha": alpha, "b": 0.7}).diagnosis[0]
    assert finding.code == "no-intercept" and finding.message.startswith("Its w is optimal")


def test_no_b_is_made_up_from_a_decision_function_that_disagrees_with_alpha():
    problem = suite(name="basic-linear-overlap")[0].problem
    alpha = solve(problem).alpha
    without_labels = problem.X @ (problem.X.T @ alpha)
    report = check(problem, {"alpha": alpha, "decision_values": without_labels})
    assert [finding.code for finding in report.diagnosis] == ["inconsistent"]


def test_a_cause_that_one_of_many_failures_shows_is_not_the_headline():
    cases = suite("basic", kernel="linear", weighted=False, margin="soft", min_rows=8)

    def fit(X, y, C):
        truth = solve(Problem(X, y, C=C))
        is_first = np.array_equal(X, cases[0].problem.X) and cases[0].problem.C == C
        return {"w": truth.w + (0 if is_first else np.cos(truth.w * 9)), "b": truth.b + is_first}

    run = check_solver(fit, [case.problem for case in cases], shrink=0, watch=0)
    assert [(one.code, len(one.cases) > 1) for one in run.findings[:1]] == [("not-optimal", True)]
    assert "wrong-b" in [one.code for one in run.findings]


@pytest.mark.parametrize("is_steady", [True, False])
def test_an_example_that_fails_only_after_other_fits_is_said_to_be_unsteady(tmp_path, is_steady):
    (tmp_path / "my.py").write_text(
        "from sklearn.svm import SVC\n"
        "fits = []\n"
        "def fit(X, y, C):\n"
        "    fits.append(C)\n"
        "    model = SVC(C=C, kernel='linear', tol=1e-9).fit(X, y)\n"
        f"    b = model.intercept_ + (len(fits) > {0 if is_steady else 1})\n"
        "    return {'w': model.coef_, 'b': b}\n"
    )
    problems = [case.problem for case in suite(name=["basic-linear-ends", "basic-linear-overlap"])]
    run = check_solver(f"{tmp_path / 'my.py'}:fit", problems, shrink=2, watch=0)
    assert run.as_json()["shrunk"]["has_passed_since"] != is_steady
    assert ("again, it passed" in " ".join(str(run).split())) != is_steady


def test_labels_alone_are_not_called_inconsistent():
    problem = suite(name="basic-linear-separable")[0].problem
    truth = solve(problem)

    class Model:
        def fit(self, X, y, C):
            self.known = {tuple(x) for x in X}

        def predict(self, X):
            is_known = np.array([tuple(x) in self.known for x in X])
            return np.sign(X @ truth.w + truth.b) * np.where(is_known, 1, -1)

    assert check_solver(Model, [problem], shrink=0, watch=0).findings[0].code == "not-optimal"


@pytest.mark.parametrize(("share", "code"), [(0.93, "not-optimal"), (0.63, "wrong-C")])
def test_one_answer_is_no_proof_of_a_C_that_is_nearly_the_right_one(share, code):
    X = np.random.RandomState(1).normal(size=(30, 4)).round(2)
    problem = Problem(X, np.sign(X[:, 0] + X[:, 1] ** 3 + 0.001), C=0.13)
    solved = solve(problem.replace(C=share * problem.C))
    assert check(problem, {"w": solved.w, "b": solved.b}).diagnosis[0].code == code


def test_a_case_that_more_steps_turn_into_a_question_is_not_said_to_fail():
    class Model:
        def fit(self, X, y, C, epochs=1):
            truth = solve(Problem(X, y, C=C))
            self.w, self.b = truth.w + (epochs == 1) * np.cos(truth.w * 9), truth.b

        def predict(self, X):
            return 1 * (X @ self.w + self.b > 0)

    run = check_solver(Model, suite(name="basic-linear-overlap"), shrink=0, watch=300)
    assert run.with_more_steps[0].endswith("The case then cannot be judged.")
