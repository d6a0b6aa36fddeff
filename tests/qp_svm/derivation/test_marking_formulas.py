"""The derivation's own steps, typed here straight from their definitions."""

import itertools
import math
import re
from fractions import Fraction as F

import numpy as np
import pytest

import qp_svm
from qp_svm.derivation.marking import mark, read_work
from qp_svm.derivation.marking.forms import model_answer
from qp_svm.derivation.marking.steps import steps_of
from qp_svm.derivation.typed_map import with_map
from qp_svm.display import to_html, to_latex

X, Y = [[3, 3], [4, 1], [1, -1], [2, 3]], [1, 1, -1, -1]
KINDS = [
    {"C": C, "loss": loss, "intercept": intercept}
    for (C, loss), intercept in itertools.product(
        [(math.inf, "hinge"), (F(1, 2), "hinge"), (F(1, 2), "squared-hinge")],
        ["free", "none", "penalised"],
    )
    if (C, intercept) != (math.inf, "none")
]


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: ",".join(map(str, kind.values())))
def truth(request):
    return qp_svm.solve(qp_svm.Problem(X, Y, **request.param))


def right_work(truth, X=X):
    """Every step. With another X, it is right for that and carried through."""
    p, e = truth.problem, truth.exact
    soft, squared = math.isfinite(p.C), p.loss == "squared-hinge"
    b, rows = "+ b" * (p.intercept != "none"), list(enumerate(zip(X, Y, strict=True), start=1))
    L = "(w1^2 + w2^2)/2" + " + b^2/2" * (p.intercept == "penalised")
    for i, (x, y) in rows:
        L += f" - a{i}({y}({x[0]}w1 + {x[1]}w2 {b}) - 1{f' + xi{i}' * soft})"
        L += f" + C xi{i}^2" if squared else f" + C xi{i} - mu{i} xi{i}" * soft
    D = "‖" + " + ".join(f"a{i} y{i} {tuple(x)}" for i, (x, _) in rows) + "‖^2/2 - a1-a2-a3-a4"
    D += " + (a1^2 + a2^2 + a3^2 + a4^2)/(4C)" * squared
    D += " + (a1 + a2 - a3 - a4)^2/2" * (p.intercept == "penalised")
    signed = np.array(X) * np.array(Y)[:, None]
    return {
        "lagrangian": L,
        "Q": (signed @ signed.T).tolist(),
        "dual": D,
        "alpha": e.alpha,
        "w": e.w,
        "b": e.b,
        "slack": [max(F(0), 1 - y * f) for y, f in zip(Y, e.decision_values, strict=True)],
        "margin": f"1/√({e.w_norm_squared})",
        "boundary": f"-7(({e.w[0]})x1 + ({e.w[1]})x2) = 7({e.b})",
        "objective": e.objective,
    }


def test_the_definitions_are_right(truth, marked):
    assert marked(truth, right_work(truth)).passed


def test_the_model_answer_is_right(truth, marked):
    steps = steps_of(truth.problem)
    assert marked(truth, model_answer(truth, steps), required=steps).passed


def test_a_mistake_planted_in_a_new_step_is_located(truth, marked):
    work = right_work(truth)
    Q = [row.copy() for row in work["Q"]]
    Q[1][2] += 1
    planted = {
        "lagrangian": (work["lagrangian"] + " + a3 w2/100", "α₃w₂, from point 3's constraint"),
        "Q": (Q, "row 2, column 3"),
        "dual": (work["dual"] + " + a2 a4/100", "term is α₂α₄"),
        "slack": ([*work["slack"][:3], work["slack"][3] + F(1, 100)], "slack"),
        "boundary": ("x2/100 + " + work["boundary"], "wrong term is"),
    }
    for step, (value, place) in planted.items():
        steps = marked(truth, work | {step: value}).as_json()["steps"]
        (wrong,) = (entry for entry in steps if not entry["right"])
        assert wrong["step"] == step and place in wrong["message"]


def test_all_follows_from_a_point_copied_wrongly(truth, marked):
    other = [[3, 3], [4, 1], [1, -1], [1, 3]]
    work = right_work(qp_svm.solve(truth.problem.replace(X=other)), other)
    kept = {step: work[step] for step in ("Q", "dual", "alpha")}
    assert [mark.follows for mark in marked(truth, kept).marks] == [None, True, True]
    del kept["Q"]
    assert [mark.follows for mark in marked(truth, kept).marks] == [None, True]
    kept["alpha"] = [2 * alpha for alpha in work["alpha"]]
    assert [mark.follows for mark in marked(truth, kept).marks] == [None, False]


def test_the_later_steps_follow_from_a_wrong_alpha(truth, marked):
    p, alpha = truth.problem, [F(1, 8), 0, F(1, 8), 0]
    squared = p.loss == "squared-hinge"
    w = np.array([F(1, 4), F(1, 2)])
    b = 1 - F(1, 8) * squared - w @ X[0] if p.intercept == "free" else F(0)
    slack = [max(F(0), 1 - y * (w @ x + b)) for x, y in zip(X, Y, strict=True)]
    cost = sum(xi ** (1 + squared) for xi in slack) / 2 if math.isfinite(p.C) else 0
    work = {"alpha": alpha, "w": list(w), "b": b, "slack": slack, "objective": w @ w / 2 + cost}
    work["boundary"] = f"x1 + 2x2 + 4({b})"
    first, *later = marked(truth, work).marks
    assert not first.right and all(mark.right or mark.follows for mark in later)
    spoilt = marked(truth, work | {"slack": [9, 0, 0, 0], "boundary": "x1 = 5"}).marks
    assert [mark.follows for mark in spoilt if mark.step in ("slack", "boundary")] == [False] * 2


LI_DUAL = "9a1^2 + 25/2 a2^2 + a3^2 + 21a1a2 - 6a1a3 - 7a2a3"
LI_CONSTRAINTS = "(a1(3w1+3w2+b-1) + a2(4w1+3w2+b-1) + a3(-w1-w2-b-1))"


@pytest.mark.parametrize(
    ("work", "code", "said"),
    [
        (f"dual = 2({LI_DUAL}) - a1 - a2 - a3", "missing-half", "α₁²: its coefficient is 18"),
        (f"dual = max {LI_DUAL} - a1 - a2 - a3", "dual-sense", "minimised"),
        ("dual = 9a1²+12.5a2²+a3²+21a1a2+6a1a3+7a2a3-a1-a2-a3", "no-labels", "α₁α₃"),
        ("dual = 9a1²+12.5a2²+a3²+10.5a1a2-3a1a3-3.5a2a3-a1-a2-a3", "cross-terms", "twice"),
        ("dual = 4a1²+6.5a2²+11a1a2-2a1-2a2", "term", "With α₃ eliminated"),
        ("dual = 4a1²+6.4a2²+10a1a2-2a1-2a2", "term", "should be 13/2"),
        ("dual = -4a1²-6.5a2²-10a1a2+2a1", "term", "α₂: its coefficient is 0, and should be 2"),
        (f"dual = {LI_DUAL} - a1 - a2 - a3\ndual = 4a1^2 - 2a1", "term", "eliminated"),
        (f"L = ½‖w‖² + {LI_CONSTRAINTS}", "constraint-sign", "subtracted"),
        (f"L = ‖w‖² - {LI_CONSTRAINTS}", "missing-half", "w₁²"),
        ("boundary = 0.5x1 + 0.5x2 - 2.1 = 0", "term", "the constant"),
        ("boundary = 1.0x1 + 1.0x2 - 4.1 = 0", "term", "should be −4"),
        ("boundary = 3x1 + 2x2 = 12", "term", "At your scale, the first wrong term is x₂"),
        ("boundary = x1 + x2 - 4 = ±2", "term", "x₁²"),
        ("boundary = x1 + x2 = 3 + (1.00 - 1.00)*1000", "term", "constant"),
        ("boundary = 0.7x1 + 0.7x2 = 2.83", "term", "two places"),
        ("h(x) = sign(4 - x1 - x2)", "sides", "wrong sides"),
        ("Q = [18 21 6; 21 25 7; 6 7 2]", "no-labels", "labels"),
        ("slack = (0, -1/2, 0)", "negative-slack", "max(0"),
        (
            "alpha = (3/2, -1, 1/2)",
            "box",
            "unconstrained minimum of the dual, but α₂ is negative. Now try the edges",
        ),
        ("alpha = (0, 2/13, 2/13)", "inside-margin", "your w leaves point 1 inside the margin"),
        ("alpha = (0, 0.154, 0.154)", "inside-margin", "your w leaves point 1 inside the margin"),
        ("w = (6/13, 4/13), b = -23/13", "inside-margin", "your w leaves point 1 inside the"),
        ("w = (6/13, 4/13)", "inside-margin", "leaves point 1 or point 3 inside"),
        ("sv = 2, 3", "inside-margin", "w leaves point 1 inside the margin"),
        ("sv = 1, 2", "one-class", "one class"),
        ("margin = 0.707", "norm-for-margin", "That is ‖w‖."),
        ("margin = 1/2", "norm-for-margin", "That is ‖w‖²."),
        ("width = 4", "norm-for-margin", "That is 2/‖w‖²."),
    ],
)
def test_a_slip_is_named_in_the_students_terms(textbook, marked, work, code, said):
    first = marked(textbook["li-hang-example"], work).as_json()["steps"][0]
    assert (first["right"], first["code"]) == (False, code)
    assert said in first["message"]


def test_the_norm_of_a_wrong_w_is_named_too(textbook, marked):
    marking = marked(textbook["li-hang-example"], "w = (3, 4)\nmargin = 5")
    assert marking.as_json()["steps"][1]["message"].startswith("That is ‖w‖ for your w.")


def test_squared_slack_is_right_with_or_without_mu_but_plain_slack_needs_it(marked):
    squared = qp_svm.solve(qp_svm.Problem(X, Y, loss="squared-hinge"))
    mu = " - mu1 xi1 - mu2 xi2 - mu3 xi3 - mu4 xi4"
    assert marked(squared, {"L": right_work(squared)["lagrangian"] + mu}).passed
    plain = qp_svm.solve(qp_svm.Problem(X, Y))
    without = re.sub(r" - mu\d xi\d", "", right_work(plain)["lagrangian"])
    assert marked(plain, {"L": without}).first_wrong.slip.code == "missing-mu"
    hinge_dual = {"dual": right_work(plain)["dual"]}
    assert marked(squared, hinge_dual).first_wrong.slip.code == "missing-ridge"


def test_with_no_intercept_no_alpha_can_be_eliminated(marked):
    problem = qp_svm.Problem([[1, 1], [1, 0]], [1, -1], C=math.inf)
    assert marked(problem, "dual = a1^2/2 - 2a1").passed
    assert not marked(problem.replace(intercept="none"), "dual = a1^2/2 - 2a1").passed


@pytest.mark.parametrize(
    ("work", "passed"),
    [
        ("slack = (1/4, 3/4)", True),
        ("slack = (1, 0)", True),
        ("slack = (1/4, 1/4)", False),
        ("slack = (5/4, 0)", False),
        ("boundary: x = 1", True),
        ("boundary: x = -1/3", True),
        ("boundary: x = 1.001", False),
    ],
)
def test_any_one_optimal_b_will_do(marked, work, passed):
    assert marked(qp_svm.Problem([[1], [-1]], [1, -1], C=0.25), work).passed is passed


def test_w_0_has_no_boundary(textbook, marked):
    assert "no boundary" in marked(textbook["zero-w"], "boundary: x1 = 0").first_wrong.slip.message


@pytest.mark.parametrize(
    ("name", "boundary", "passed"),
    [
        ("xor", "x1 x2 = 0", True),
        ("xor", "x = 0 or y = 0", True),
        ("xor", "x1 = 0", False),
        ("one-dimension", "0.67x^2 - 5.33x + 9 = 0", True),
        ("one-dimension", "x = 4 ± √10/2", True),
        ("one-dimension", "x = 4 ± √11/2", False),
        ("seven-points", "8(x1 - 1)^2 + 6x2^2 = 23", True),
    ],
)
def test_a_curved_boundary(textbook, marked, name, boundary, passed):
    assert marked(textbook[name], f"boundary: {boundary}").passed is passed


def test_the_steps_in_the_space_of_a_map_with_roots(textbook, marked):
    truth = qp_svm.solve(with_map(textbook["xor"].replace(kernel="linear"), "x1², √2x1x2, x2²"))
    assert marked(truth, "w = (0, -1/√2, 0)\nboundary: z2 = 0\nboundary: xy = 0").passed
    assert marked(truth, "w = (0, -0.71, 0)").passed
    assert marked(truth, "w = (0, -√2, 0)").first_wrong.slip.code == "wrong-scale"
    steps = steps_of(truth.problem)
    assert marked(truth, model_answer(truth, steps), required=steps).passed
    wrong = marked(truth, "alpha = (1, 1, 1, 1)\nw = (0, -4√2, 0)\nboundary: z1 = z2")
    assert [mark.follows for mark in wrong.marks] == [None, True, False]
    assert "your boundary" in to_html(wrong.document())


def test_a_step_that_does_not_apply_says_why(marked):
    problem = qp_svm.Problem(X, Y, kernel="rbf")
    with pytest.raises(qp_svm.BadInput, match="polynomial"):
        marked(problem, "boundary: x1 = 0")
    with pytest.raises(qp_svm.BadInput, match="two-class C-SVC, not nu-svc"):
        read_work(qp_svm.Problem(X, Y, svm="nu-svc"), "b = 1")


# Every number of this optimum has 53 or 106 in it, which none of the students' numbers has.
SECRET = qp_svm.Problem([[0, 0], [2, 7], [9, 9]], [-1, 1, 1], C=math.inf)


@pytest.mark.parametrize(
    "work",
    [
        "alpha = (1, 1, 0)\nw = (2, 7)\nb = 1\nsv = 1, 3\nmargin = 1\nwidth = 1\nobjective = 1",
        "alpha = (1, 0, 1)\nslack = (0, 0, 1)\nb_interval = (0, 1)",
        "w = (4, 14)\nb = -8\nboundary: 2x1 + 7x2 = 9",
        "K = [0 0 0; 0 1 81; 0 81 162]\nQ = [0 0 0; 0 1 81; 0 81 162]",
        "dual = a2^2 + 81a2a3 + 81a3^2 - a1 - a2 - a3\nL = ½‖w‖²",
        "dual = a2^2 + 81a2a3 + 81a3^2 - 2a2 - 2a3\nboundary: x1 = 1\nw = (1, 1",
    ],
)
def test_hints_hold_no_right_value(work, monkeypatch):
    truth, work = qp_svm.solve(SECRET), read_work(SECRET, work)

    def outputs(marking):
        page = re.sub(r"<style>.*?</style>|<[^>]*>", " ", to_html(marking.document()), flags=re.S)
        return [repr(marking), str(marking.as_json()), to_latex(marking.document()), page]

    secret = re.compile(r"53|106|26\.5|0\.0377|3\.64|should be|true boundary|optimal α")
    assert secret.search(repr(mark(truth, work)))
    monkeypatch.setattr(qp_svm.Truth, "decision_function", None)  # nor may the picture draw it
    assert not any(map(secret.search, outputs(mark(truth, work, hints=True))))


@pytest.mark.parametrize("work", ["sv = 1, 2, 3", "b = 1", "sv = 1, 3", "b = -80/53"])
def test_hints_do_not_name_the_support_vectors_or_a_remedy_that_is_the_value(work):
    hint = mark(qp_svm.solve(SECRET), read_work(SECRET, work), hints=True).as_json()["steps"][0]
    assert not re.search(r"(?i)add|remove|reversed|point 3|multiply", hint["message"] or "")
