"""The contract: right solvers pass or are asked about, wrong ones never pass, and advice works."""

import json
import math
import random
import re
import shlex
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.svm import SVC, NuSVR, OneClassSVM

import qp_svm
from qp_svm import Problem
from qp_svm.display import to_html
from validation import check, check_fitted, check_solver, compare_solvers
from validation.portable.names import DOCUMENTED, GUESSED
from validation.reports.gradescope import gradescope_json
from validation.reports.junit import junit_xml
from validation.reports.run import run_document

POINTS = [[1, 2], [2, 3], [3, 3], [2, 1], [3, 2], [1.5, 0.2], [2.4, 2.1]]
LABELS = [1, 1, 1, -1, -1, -1, 1]
LINEAR = [Problem(POINTS, LABELS, C=3), Problem(POINTS[1:], LABELS[1:], C=0.7)]
RBF = [problem.replace(kernel="rbf", gamma=0.5) for problem in LINEAR]


@cache
def _solved(points, labels, C, more):
    return qp_svm.solve(Problem(points, labels, C, **dict(more)))


def optimum(X, y, C=math.inf, **more):
    return _solved(tuple(map(tuple, X)), tuple(y), C, tuple(more.items()))


def estimator(keep, returns=lambda t: None, **methods):
    """A class whose fit finds the optimum t, keeps keep(t), and returns returns(t)."""

    def fit(self, X, y, C):
        t = optimum(X, y, C)
        vars(self).update(keep(t))
        type(self).t = property(lambda _: t)  # for its methods, and out of our sight
        return returns(t)

    return type("SVM", (), {"fit": fit, **methods})


def run(solver, cases=LINEAR, **options):
    return check_solver(solver, cases, **{"shrink": 0, "watch": 0} | options)


def offered(text):
    """The keywords of check_solver for each option that a question offers."""
    for option, value in re.findall(r'--(returns|arg) ("[^"]*"|\S*[^\s.,])', text):
        (value,) = shlex.split(value)
        yield {"returns": value} if option == "returns" else {"args": dict([value.split("=", 1)])}


def ab(t, **more):
    return {"alpha": t.alpha, "b": t.b, **more}


def f(self, Z):
    return self.t.decision_function(Z)


def signs(self, Z):
    return np.sign(f(self, Z))


def slacks(t):
    return np.maximum(1 - t.problem.y * t.decision_values, 0)


class Record:
    def __init__(self, **members):
        vars(self).update(members)


def with_setting(name, value, solver):
    scope = {}
    exec(f"def __init__(self, {name}={value!r}): self.{name} = {name}", scope)
    return type("SVM", (solver,), {"__init__": scope["__init__"]})


PASSING = {
    "bias=True": with_setting("bias", True, estimator(lambda t: {"coef_": t.w, "intercept_": t.b})),
    "a cut-off beside rho": with_setting(
        "threshold", 1e-5, estimator(lambda t: {"alpha": t.alpha, "rho": -t.b})
    ),
    "sample weights": estimator(lambda t: ab(t, weights=np.ones(len(t.alpha)))),
    "sample weights beside w": estimator(lambda t: ab(t, w=t.w, weights=t.problem.y + 2)),
    "a QP's A and b": estimator(
        lambda t: {"alphas": t.alpha, "bias": t.b, "A": t.problem.y[None], "b": np.zeros(1)}
    ),
    "an empty private b": estimator(lambda t: {"coef_": t.w, "intercept_": t.b, "_b": np.empty(0)}),
    "a private coef beside a public α": estimator(lambda t: ab(t, _coef=t.dual_coef[t.support])),
    "a private b beside a public one": estimator(lambda t: ab(t, _b=-t.b)),
    "a w that is never filled": estimator(lambda t: ab(t, w=np.zeros(2))),
    "a nested b": estimator(lambda t: {"alpha": t.alpha, "model": Record(b=t.b)}),
    "support vectors that are never filled": estimator(lambda t: ab(t, sv_=np.zeros(3))),
    "a nested QP's b": estimator(lambda t: ab(t, qp=Record(A=t.problem.y, b=np.zeros(1)))),
    "a nested α beside a private one": estimator(
        lambda t: {"model": Record(**ab(t), _work=Record(alpha=2 * t.alpha))}
    ),
    "a getter": estimator(lambda t: {"alpha": t.alpha}, get_b=lambda self: self.t.b),
    "the same b returned and kept": estimator(ab, lambda t: (t.alpha, t.b)),
    "a count returned": estimator(ab, lambda t: 17),
    "classify": estimator(ab, classify=signs),
    "a predict that takes K": estimator(
        ab, predict=lambda self, K: np.sign(K @ self.t.dual_coef + self.b)
    ),
    "support": estimator(
        lambda t: ab(t, support_=t.support, support_vectors_=t.problem.X[t.support])
    ),
    "a support with a row whose α is all but 0": estimator(
        lambda t: {"alpha": t.alpha + 1e-18, "b": t.b, "support": np.arange(len(t.alpha))}
    ),
    "α alone": lambda X, y, C: optimum(X, y, C).alpha,
}
ASKED = {
    "slacks": lambda X, y, C: ((t := optimum(X, y, C)).w, t.b, slacks(t)),
    "errors": lambda X, y, C: ((t := optimum(X, y, C)).alpha, t.b, t.decision_values - y),
    "an objective beside b": lambda X, y, C: ((t := optimum(X, y, C)).alpha, t.objective, t.b),
    "an objective in place of b": lambda X, y, C: ((t := optimum(X, y, C)).objective, t.alpha),
    "b and then w": estimator(lambda t: {"theta": np.r_[t.b, t.w]}),
    "α called dual_coef": estimator(lambda t: {"dual_coef": t.alpha, "b": t.b}),
    "a threshold that is −b": estimator(lambda t: {"alphas": t.alpha, "threshold": -t.b}),
    "a QP's b alone": estimator(lambda t: {"alphas": t.alpha, "b": 0.0}),
    "b_star": lambda X, y, C: {"alpha": (t := optimum(X, y, C)).alpha, "b_star": t.b},
    "scores from predict": estimator(ab, predict=f),
    "0 and 1 from predict": estimator(ab, predict=lambda self, Z: (f(self, Z) > 0) * 1),
    "0 and 1, one row at a time": estimator(
        ab, predict=lambda self, z: int(f(self, z[None, :])[0] > 0)
    ),
    "a predict that takes the training set": estimator(
        ab, predict=lambda self, X, y, Z: signs(self, Z)
    ),
    "an interior-point sigma": lambda X, y, C, sigma=0.1: ab(optimum(X, y, C)),
    "a switch called gamma": with_setting("gamma", True, estimator(ab)),
    "a step size called gamma": lambda X, y, C, gamma=0.1: ab(optimum(X, y, C)),
}
WRONG = {
    "a nested b": estimator(lambda t: {"alpha": t.alpha, "model": Record(b=t.b + 1)}),
    "a nested b beside the right one": estimator(lambda t: ab(t, model=Record(b=t.b + 1))),
    "a b nested twice": estimator(lambda t: {"alpha": t.alpha, "m": {"n": Record(bias=t.b + 1)}}),
    "a getter": estimator(lambda t: {"alpha": t.alpha}, get_b=lambda self: self.t.b + 1),
    "a getter beside b": estimator(ab, getBias=lambda self: self.t.b + 1),
    "a method for b": estimator(lambda t: {"alpha": t.alpha}, compute_b=lambda self, X, y: 0),
    "a b that is never updated": estimator(lambda t: {"alpha": t.alpha, "b": 0.0}),
    "a b returned beside the right one": estimator(ab, lambda t: (t.alpha, t.b + 1)),
    "only b returned": estimator(ab, lambda t: t.b + 1),
    "a b returned by name": estimator(ab, lambda t: {"b": t.b + 1}),
    "an α returned beside the right one": estimator(ab, lambda t: (2 * t.alpha, t.b)),
    "classify": estimator(ab, classify=lambda self, Z: -signs(self, Z)),
    "classify beside predict": estimator(ab, predict=signs, classify=lambda s, Z: -signs(s, Z)),
    "a predict that takes K": estimator(
        ab, predict=lambda self, K: np.sign(K @ self.alpha + self.b)
    ),
    "a predict that takes the training set": estimator(ab, predict=lambda self, X, y, Z: Z[:, 0]),
    "0 for +1": estimator(ab, predict=lambda self, Z: np.minimum(signs(self, Z), 0)),
    "a support that lacks a row": estimator(lambda t: ab(t, support=t.support[1:])),
    "a support of every row": estimator(lambda t: ab(t, support=np.arange(len(t.alpha)))),
    "other support vectors": estimator(lambda t: ab(t, support_vectors=t.problem.X[:1])),
}


@pytest.mark.parametrize("solver", PASSING.values(), ids=PASSING)
def test_a_right_solver_passes(solver):
    result = run(solver)
    assert result.count("passed") == len(LINEAR), str(result)


@pytest.mark.parametrize("solver", ASKED.values(), ids=ASKED)
def test_a_right_solver_is_asked_and_an_answer_that_is_offered_passes(solver):
    result = run(solver, LINEAR + RBF)
    assert result.verdict == "cannot-judge", str(result)
    options = offered(result.undecided[0].message)
    assert any(run(solver, LINEAR + RBF, **option).passed for option in options), str(result)


def test_a_b_that_is_only_near_minus_the_objective_is_not_said_to_equal_it():
    t = qp_svm.solve(LINEAR[0])
    b = -0.995 * t.objective
    reason = check(LINEAR[0], (t.w, b)).reason
    assert f"may be the objective: it is {b:.4g}" in reason
    assert f"the optimal objective is {t.objective:.4g}" in reason


@pytest.mark.parametrize("name", ["scores from predict", "0 and 1 from predict"])
def test_the_answer_to_a_question_about_labels_judges_predict(name):
    (option,) = offered(run(ASKED[name]).cases[0].message)
    wrong = type("SVM", (ASKED[name],), {"predict": lambda s, Z: ASKED[name].predict(s, -Z)})
    assert run(wrong, **option).verdict == "failed"


@pytest.mark.parametrize("solver", WRONG.values(), ids=WRONG)
def test_a_wrong_solver_passes_neither_a_run_nor_a_single_check(solver):
    assert not run(solver).passed
    model, problem = solver(), LINEAR[0]
    if model.fit(problem.X, problem.y, problem.C) is None:
        assert not check(problem, model).passed


@pytest.mark.parametrize("solver", [*PASSING.values()][:-1], ids=[*PASSING][:-1])
def test_a_single_check_fails_no_right_model(solver):
    model, problem = solver(), LINEAR[0]
    model.fit(problem.X, problem.y, problem.C)
    assert check(problem, model).verdict != "failed"


def test_a_wrong_solver_fails_although_a_name_is_only_a_guess():
    solver = estimator(lambda t: {"alpha": t.alpha / 2, "threshold": t.b})
    assert run(solver).verdict == "failed"
    assert run(lambda X, y, C, sigma=0.1: ab(optimum(X, y, C / 2)), RBF).verdict == "failed"


class Touchy:
    shape = "round"

    def __float__(self):
        raise RuntimeError


ODD_VALUES = [np.float64, np.dtype(float), np, csr_matrix, Touchy(), [[1], [1, 2]], {1, 2}, 10**400]


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: type(value).__name__)
def test_an_attribute_of_any_type_leaves_the_answer_readable(value):
    assert run(estimator(lambda t: ab(t, other=value, inner=Record(other=value)))).passed


def test_a_class_that_is_merely_called_LinearSVC_is_an_estimator_like_any_other():
    solver = type("LinearSVC", (estimator(ab), ClassifierMixin, BaseEstimator), {})
    assert run(solver).count("passed") == 2


def test_labels_1_and_2_are_decoded_once():
    X, y = (part[50:120] for part in load_iris(return_X_y=True))
    model = SVC(C=0.01, class_weight="balanced").fit(X, y)
    assert check_fitted(model, X, y).passed


@pytest.mark.parametrize("labels", [(1, 2), (1, 2, 3)])
def test_a_predict_that_returns_the_index_of_the_class_does_not_pass(labels):
    class ByIndex(SVC):
        def predict(self, X):
            return np.searchsorted(self.classes_, super().predict(X))

    X, y = np.array(POINTS), np.resize(labels, len(POINTS))
    model = ByIndex(kernel="linear", tol=1e-8).fit(X, y)
    assert check_fitted(model, X, y).verdict == "failed"
    assert not check(Problem(X, y), model).passed


def test_epsilon_and_offset_count():
    X, y = np.array(POINTS), np.array([0.1, 1.2, 1.9, 0.4, 1.1, -0.3, 0.8])
    problem = Problem(X, y, svm="nu-svr")
    t = qp_svm.solve(problem)
    answer = {"dual_coef": t.dual_coef, "b": t.b}
    assert check(problem, answer | {"epsilon": t.epsilon}).passed
    assert check(problem, answer | {"epsilon": -7}).verdict == "failed"
    assert check(problem, NuSVR(kernel="linear", tol=1e-8).fit(X, y)).passed

    model = OneClassSVM(tol=1e-8).fit(X)
    assert check_fitted(model, X).passed
    model.offset_ = -model.offset_
    assert check_fitted(model, X).verdict == "failed"


def test_a_solver_may_decline_a_kind_of_problem_and_no_single_case():
    def declining(when):
        def fit(X, y, C, kernel, gamma):
            if when(len(y), kernel):
                raise NotImplementedError
            return ab(optimum(X, y, C, kernel=kernel, gamma=gamma))

        return run(fit, LINEAR + RBF)

    assert declining(lambda n, kernel: kernel == "rbf").passed
    assert declining(lambda n, kernel: n > 6).verdict == "cannot-judge"
    assert declining(lambda n, kernel: n > 6 and kernel == "rbf").verdict == "cannot-judge"


@pytest.mark.parametrize(
    ("solver", "returns"),
    [
        (estimator(lambda t: {"_mu": t.alpha, "cut": -t.b}), "alpha=_mu, b=-cut"),
        (estimator(lambda t: {"v": np.r_[t.w, 9, t.b]}), "w=self.v[:2],b=v[-1]"),
        (estimator(lambda t: {"a": t.alpha, "m": {"z": t.b}}), "dual_coef=a*{y},b=m.z"),
        (estimator(lambda t: {}, lambda t: (-t.b, "ok", t.alpha)), "-b,_,alpha"),
        (estimator(ab, lambda t: (0.5, t.b)), "alpha,b=returned[1]"),
        (estimator(ab, g=lambda s, Z, k: signs(s, Z.T)), "alpha,predict=g({points}.T, 1)"),
        (estimator(ab, g=lambda s, z: f(s, z[None])), "decision_function=self.g({point})"),
        (
            estimator(ab, g=lambda s, K, y: K @ (s.alpha * y) + s.b),
            "alpha,decision_function=g({K_points}, {y})",
        ),
    ],
)
def test_returns_takes_expressions(solver, returns):
    result = run(solver, returns=returns)
    assert result.count("passed") == 2, str(result)


def test_a_getter_that_changes_the_model_is_called_only_as_it_is_listed():
    def get_b(self):
        self.b += self.t.b
        return self.b

    solver = estimator(lambda t: {"alpha": t.alpha, "b": 0.0}, get_b=get_b)
    assert run(solver, returns="alpha,b=get_b()").passed


def test_arg_sets_attributes_states_fixed_parts_and_looks_kernels_up():
    class SVM:
        def fit(self, X, y, k):
            return ab(optimum(X, y, self.box, kernel={1: "linear"}[k]))

    args = {".box": "{C}", "k": "{'linear': 1}[{kernel}]"}
    assert run(SVM, LINEAR + RBF, args=args).counts() == "2 passed, 2 skipped"
    fixed = run(lambda X, y: ab(optimum(X, y, 3)), args={"C": 3})
    assert fixed.counts() == "1 passed, 1 skipped"


def test_predict_is_held_to_the_labels_that_fit_was_given():
    class SVM:
        def fit(self, X, y, C):
            self.t = t = optimum(X, 2 * y - 1, C)
            self.alpha, self.b = t.alpha, t.b

        def predict(self, Z):
            return (f(self, Z) > 0) * 1

    assert run(SVM, args={"y": "{y01}"}).passed and run(SVM, args={"y": "({y}+1)/2"}).passed


def test_every_report_says_how_it_was_called_and_what_was_read():
    solver = estimator(lambda t: {"alphas": t.alpha, "cut": -t.b}, predict=signs)
    result = run(solver, returns="alpha,b=-cut,predict")
    content = result.as_json()["contract"]
    assert content["call"] == {"X": "{X}", "y": "{y}", "C": "{C}"}
    assert content["read"] == {"alpha": ".alphas", "b": "−.cut", "predict": ".predict"}
    properties = ElementTree.fromstring(junit_xml(result)).iter("property")
    for text in (
        str(result),
        to_html(run_document(result)),
        " ".join(one.get("value") for one in properties),
        json.loads(gradescope_json(result))["output"],
    ):
        assert "SVM().fit({X}, {y}, C={C})" in text
        assert "α from .alphas, b from −.cut, labels from .predict" in text
    compared = str(compare_solvers([PASSING["classify"], PASSING["α alone"]], LINEAR[:1]))
    assert "SVM().fit({X}, {y}, C={C})" in compared and "labels from .classify" in compared
    assert "α from .alpha" in str(check(LINEAR[0], ab(optimum(POINTS, LABELS, 3))))


NAMES = [name for table in (DOCUMENTED, GUESSED) for own in table.values() for name in own.split()]
PARAMETERS = (
    "c cost lam lambda_ reg sigma sig gamma degree coef0 K gram kernel_func nu epsilon seed data "
    "labels bias threshold alpha weights rho b w"
)
SETTINGS = [True, None, 0.0, 1e-5, 1.0, 3, "auto"]
FILLINGS = [
    *(lambda t, value=value: value for value in [*SETTINGS, [], np.empty(0)]),
    *(lambda t, fill=fill: fill(len(t.alpha)) for fill in (np.zeros, np.ones)),
    *(lambda t, fill=fill, k=k: fill(k) for fill in (np.zeros, np.ones) for k in (1, 2, 3)),
]
BASES = [  # each is given the optimum, and by how much its b is off
    lambda t, off: {"alphas": t.alpha, "bias": t.b + off},
    lambda t, off: {"coef_": t.w, "intercept_": t.b + off},
    lambda t, off: {"_alpha": t.alpha, "_b": t.b + off},
    lambda t, off: {"dual_coef_": t.dual_coef * (1 + off), "rho": -t.b},
    lambda t, off: {"alphas": t.alpha * (1 + off)},
]


def irrelevant(draw, keep):
    """The solver with one more attribute, setting or parameter, and that in words."""
    base, kind = estimator(keep), draw.choice(["attribute", "attribute", "setting", "parameter"])
    taken = keep(optimum(POINTS, LABELS, 3))
    if kind == "attribute":
        name, fill = (
            draw.choice(["{}", "_{}", "{}_"]).format(draw.choice(NAMES)),
            draw.choice(FILLINGS),
        )
        return estimator(lambda t: {name: fill(t)} | keep(t)), (name, FILLINGS.index(fill))
    name = draw.choice([name for name in PARAMETERS.split() if name not in taken])
    value = draw.choice(SETTINGS)
    if kind == "setting":
        return with_setting(name, value, base), ("setting", name, value)
    scope = {"base": base}
    exec(f"def fit(self, X, y, C, {name}={value!r}): base.fit(self, X, y, C)", scope)
    return type("SVM", (base,), {"fit": scope["fit"]}), ("parameter", name, value)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_irrelevant_turns_a_pass_into_a_failure_or_a_failure_into_a_pass(seed, draws=50):
    draw, verdicts = random.Random(seed), []
    for _ in range(draws):
        base, off = draw.choice(BASES), draw.choice([0, 0, 0.5])
        solver, added = irrelevant(draw, lambda t, base=base, off=off: base(t, off))
        cases = draw.choice([LINEAR + RBF, LINEAR + RBF, LINEAR[:1]])
        result = run(solver, cases)
        assert result.verdict != ("passed" if off else "failed"), (added, str(result))
        verdicts.append(result.verdict)
    assert verdicts.count("cannot-judge") < draws / 4  # asking every time would be too easy
