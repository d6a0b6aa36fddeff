import math
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest

import qp_svm
from qp_svm.derivation.marking import STEPS
from qp_svm.display import to_latex


def model_answer(entry):
    """Every step, worked in plain fractions from the book's α and b."""
    X = np.array([[F(x) for x in row] for row in entry["X"]])
    alpha = [F(a) for a in entry["alpha"]]
    K = X @ X.T if entry["kernel"] == "linear" else (X @ X.T + 1) ** entry["degree"]
    coef = np.array(alpha) * entry["y"]
    square = coef @ K @ coef
    answer = {
        "gram": K.tolist(),
        "alpha": alpha,
        "b": F(entry["b_interval"][1]),
        "b_interval": [F(end) for end in entry["b_interval"]],
        "support_vectors": [i + 1 for i, a in enumerate(alpha) if a],
        "margin": f"1/sqrt({square})" if square else "inf",
        "width": f"{2 / math.sqrt(square):.3f}" if square else "inf",
        "objective": F(entry["objective"]),
    }
    return answer | ({"w": [F(w) for w in entry["w"]]} if "w" in entry else {})


def spoilt(value):
    if isinstance(value, list):
        return [*value[:-1], spoilt(value[-1])]
    return "17/3" if isinstance(value, str) else value + F(1, 1000)


def marks(marking):
    return {
        m.step: "right" if m.right else "follows" if m.follows else "wrong" for m in marking.marks
    }


def test_the_books_answer_is_right(entry, marked):
    answer = model_answer(entry)
    marking = marked(entry["problem"], answer)
    assert marking.passed
    assert [mark.step for mark in marking.marks] == [step for step in STEPS if step in answer]


def test_a_mistake_planted_in_any_step_is_located_there(entry, marked):
    truth, answer = qp_svm.solve(entry["problem"]), model_answer(entry)
    for step, value in answer.items():
        marking = marked(
            truth, answer | {step: value[1:] if step == "support_vectors" else spoilt(value)}
        )
        assert not marking.passed
        assert [mark.step for mark in marking.marks if not mark.right] == [step]
        assert marking.as_json()["first_wrong"] == step
        assert "FAILED" in to_latex(marking.document())


def test_a_whole_derivation_follows_from_one_wrong_gram_entry(textbook, marked):
    # With K₁₁ = 20 in place of 18, the dual's optimum is α₁ = α₃ = 1/5.
    work = {
        "gram": [[20, 21, 6], [21, 25, 7], [6, 7, 2]],
        "alpha": ["1/5", 0, "1/5"],
        "w": ["2/5", "2/5"],
        "b": "-7/5",
        "margin": 1.77,
        "objective": "1/5",
    }
    marking = marked(textbook["li-hang-example"], work)
    assert marks(marking) == dict.fromkeys(work, "follows") | {"gram": "wrong"}
    assert "row 1, column 1" in marking.first_wrong.slip.message
    assert marking.as_json()["later_steps_follow"] is True


def test_a_second_mistake_does_not_follow_from_the_first(textbook, marked):
    work = '{"alpha": [0.5, 0, 0.5], "w": [1, 1], "b": -7, "margin": 0.707, "width": 3}'
    marking = marked(textbook["li-hang-example"], work)
    expected = {
        "alpha": "wrong",
        "w": "follows",
        "b": "wrong",
        "margin": "follows",
        "width": "wrong",
    }
    assert marks(marking) == expected
    assert marking.as_json()["later_steps_follow"] is False


def test_a_soft_margins_objective_follows_from_a_wrong_b(textbook, marked):
    marking = marked(textbook["bounded-vectors"], {"w": [2, 0], "b": "-5/4", "objective": "73/4"})
    assert marks(marking) == {"w": "right", "b": "wrong", "objective": "follows"}


@pytest.mark.parametrize(
    ("name", "work", "code"),
    [
        ("li-hang-example", '{"w": [1, 1], "b": -4}', "wrong-scale"),
        ("li-hang-example", '{"w": [-1, -1], "b": 4}', "wrong-scale"),
        ("li-hang-example", '{"w": [0.707, 0.707], "b": -2.83}', "wrong-scale"),
        ("li-hang-example", '{"w": ["1/√2", "1/√2"]}', "wrong-scale"),
        ("li-hang-example", '{"w": [1, 2], "b": -4}', "not-widest"),
        ("bounded-vectors", '{"w": [2, 1]}', "entry"),
        ("li-hang-example", '{"b": 2}', "b-sign"),
        ("li-hang-example", '{"b": -2.50}', "b-row"),
        ("li-hang-example", '{"margin": 2.83}', "width-for-margin"),
        ("li-hang-example", '{"width": "sqrt(2)"}', "margin-for-width"),
        ("li-hang-example", '{"objective": "-1/4"}', "dual-sign"),
        ("li-hang-example", '{"objective": "1/2"}', "missing-half"),
        ("li-hang-example", '{"alpha": [0.25, 0, -0.25]}', "signed-alpha"),
        ("li-hang-example", '{"alpha": ["1/8", 0, "1/8"]}', "wrong-scale"),
        ("li-hang-example", '{"alpha": ["3/2", -1, "1/2"]}', "box"),
        ("li-hang-example", '{"alpha": ["1/4", 0, "1/3"]}', "equality"),
        ("li-hang-example", '{"alpha": [0, "2/13", "2/13"]}', "inside-margin"),
        ("li-hang-example", '{"alpha": [0, "1/9", "1/9"]}', "entry"),
        (
            "li-hang-example",
            '{"gram": [[18, 21, -6], [21, 25, -7], [-6, -7, 2]]}',
            "labels-in-gram",
        ),
        ("islr", '{"alpha": [0, 1, 3, 0, 3, 1, 0]}', "mixed-optima"),
        ("islr", '{"alpha": [0, 1, 3, 0, 0, 4, 0], "support_vectors": [2, 5, 6]}', "other-optimum"),
        ("islr", '{"support_vectors": [1, 2, 4, 5]}', "counted-from-0"),
        ("li-hang-example", '{"alpha": [0.2, 0.0, 0.3]}', "more-digits"),
        ("li-hang-example", '{"objective": 0.3}', "more-digits"),
        ("li-hang-example", '{"alpha": [0.24999, 1e-9, 0.24999]}', "last-digits"),
        ("li-hang-example", '{"w": [0.5, 0.5], "b": -2.50, "support_vectors": [2, 3]}', "b-row"),
        ("li-hang-example", '{"margin": 1.415}', "last-digits"),
        ("bounded-vectors", '{"b": "-5/4"}', "b-average"),
        ("bounded-vectors", '{"objective": 2}', "missing-slack"),
    ],
)
def test_familiar_slips_are_wrong_and_named(textbook, marked, name, work, code):
    marking = marked(textbook[name], work)
    assert not marking.passed
    assert marking.first_wrong.slip.code == code


@pytest.mark.parametrize(
    ("name", "work", "passed"),
    [
        ("seven-points", '{"objective": 1.41, "b": -1.7}', True),
        ("seven-points", '{"objective": 1.410}', False),
        ("seven-points", '{"b": -2}', False),
        ("seven-points", '{"b": -1.66}', False),
        ("no-free-vector", '{"b": "-1/2"}', True),
        ("no-free-vector", '{"b": 0.3, "w": 0.5}', True),
        ("no-free-vector", '{"b": "501/1000"}', False),
        ("no-free-vector", '{"b_interval": [0, 0.5]}', False),
        ("zero-w", '{"margin": "1e150"}', False),
        ("two-points", '{"margin": "inf"}', False),
        ("islr", '{"support_vectors": [2, 3, 5, 6]}', True),
        ("islr", '{"support_vectors": [2, 6]}', False),
    ],
)
def test_written_precision_and_open_choices(textbook, marked, name, work, passed):
    assert marked(textbook[name], work).passed is passed


@pytest.mark.parametrize(
    ("scale", "work"),
    [
        (100, {"alpha": [0.0, 0.0, 0.0]}),
        (100, {"w": [0.0, 0.0]}),
        (100, {"objective": 0.0}),
        (100, {"objective": "0.0*1000"}),
        (0.01, {"gram": [[0.0] * 3] * 3}),
        (0.01, {"margin": 0.0}),
        (0.01, {"width": 0.0}),
    ],
)
def test_zeros_are_not_right_for_small_values(marked, scale, work):
    X = scale * np.array([[1, 2], [3, 4], [0.5, 1]])
    marking = marked(qp_svm.Problem(X, [1, 1, -1], C=math.inf), work)
    assert not marking.passed
    assert marking.first_wrong.slip.code == "more-digits"
    assert "too few digits" in repr(marking)


@pytest.mark.parametrize(
    ("work", "passed"),
    [
        ({"b": 0.0}, False),
        ({"b_interval": [0.0, 0.0]}, False),
        ({"b": "-0.020"}, True),
        ({"w": 1.0}, True),
        ({"alpha": [0.5, 0.5]}, False),
        ({"alpha": [0.52, 0.52]}, True),
        ({"objective": "0.5*1.0"}, False),
    ],
)
def test_two_significant_figures_are_needed_and_are_enough(marked, work, passed):
    # w = 50/49, b = −1/49, and α and the objective are 0.5206.
    problem = qp_svm.Problem([[1], [-0.96]], [1, -1], C=math.inf)
    assert marked(problem, work).passed is passed


def test_a_short_decimal_that_is_exact_is_right(textbook, marked):
    work = {"alpha": [0.25, 0.0, 0.25], "w": [0.5, "0.1/0.2"], "objective": "0.5*0.5"}
    assert marked(textbook["li-hang-example"], work).passed


def test_zeros_are_not_right_for_an_optimum_that_is_spread_over_equal_rows(marked):
    truth = qp_svm.solve(qp_svm.Problem([[0]] * 50 + [[1]] * 50, [-1] * 50 + [1] * 50, C=math.inf))
    assert marked(truth, {"alpha": [0.04] * 100}).passed
    assert not marked(truth, {"alpha": [0.0] * 100}).passed


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"w": [0.02, 0.02]}, "follows"),
        ({"w": [0.0, 0.0]}, "wrong"),
        ({"objective": 0.0}, "wrong"),
        ({"b": 0.9}, "wrong"),
        ({"b": 0.88}, "follows"),
    ],
)
def test_a_short_decimal_follows_only_if_it_is_exact(textbook, marked, later, expected):
    marking = marked(textbook["li-hang-example"], {"alpha": ["1/100", 0, "1/100"], **later})
    assert list(marks(marking).values()) == ["wrong", expected]


def test_nothing_follows_from_what_a_short_decimal_might_have_been(textbook, marked):
    marking = marked(textbook["li-hang-example"], {"w": [0.0, 0.1], "margin": "10.3"})
    assert marks(marking) == {"w": "wrong", "margin": "wrong"}


def test_a_row_on_the_margin_is_not_thereby_a_support_vector(marked):
    problem = qp_svm.Problem([[0, 1], [2, 1], [0, -1]], [1, 1, -1], C=math.inf)
    assert marked(problem, {"support_vectors": [1, 2, 3]}).first_wrong.slip.code == "on-margin"


def test_a_required_step_may_not_be_blank(textbook, marked):
    marking = marked(textbook["xor"], {"b": 0}, required=["alpha", "b"])
    assert (marking.passed, marking.missing, marking.first_wrong) == (False, ["alpha"], None)


@pytest.mark.parametrize("step", ["alhpa", "w"])
def test_a_step_that_cannot_be_given_cannot_be_required(textbook, marked, step):
    with pytest.raises(qp_svm.BadInput, match=step):
        marked(textbook["xor"], {"b": 0}, required=[step])


def test_a_marking_displays_itself(textbook, marked):
    marking = marked(textbook["li-hang-example"], {"b": 2})
    assert "The first wrong step is: b." in repr(marking)
    assert "The sign is reversed" in marking._repr_html_()


def test_the_truths_own_floats_are_right(marked):
    for k in range(1, 30):
        truth = qp_svm.solve(qp_svm.Problem([[0, 0], [k / 10, 3]], [-1, 1], C=math.inf))
        assert marked(truth, {"w": truth.w.tolist(), "margin": truth.margin})


def test_rbf_is_marked_against_its_closed_form(marked):
    problem = qp_svm.Problem([[0], [1], [1]], [-1, 1, 1], C=math.inf, kernel="rbf", gamma=1)
    k = math.exp(-1)
    a = 1 / (1 - k)
    work = {
        "gram": [[1, f"{k:.4f}", k], [k, 1, 1], [k, 1, 1]],
        "alpha": [f"{a:.12f}", 1, f"{a - 1:.3f}"],
        "b": 0,
        "support_vectors": [1, 2, 3],
        "margin": f"{(2 * a) ** -0.5:.10f}",
        "objective": f"{a:.12f}",
    }
    assert marked(problem, work).passed
    assert not marked(problem, {"alpha": [f"{a + 1e-11:.12f}", 0, f"{a:.2f}"]}).passed
    assert not marked(problem, {"support_vectors": [2, 3]}).passed
    assert not marked(problem, {"b": "1/1000000000000"}).passed


def test_any_optimum_is_right_for_a_precomputed_kernel_too(textbook, marked):
    linear = textbook["islr"]
    truth = qp_svm.solve(linear.replace(X=linear.X @ linear.X.T, kernel="precomputed"))
    for t in (0, 1, F(5, 2), 3):
        alpha = [0, 1 + t, 3 - t, 0, t, 4 - t, 0]
        support = [i + 1 for i, a in enumerate(alpha) if a]
        assert marked(truth, {"alpha": alpha, "b": 1, "support_vectors": support, "objective": 4})
    assert not marked(truth, {"alpha": [0, 1, 3, 0, 3, 1, 0]})
    assert not marked(truth, {"support_vectors": [2, 6]})


def test_an_inaccurate_truth_gives_no_mark(textbook, marked):
    blurred = replace(qp_svm.solve(textbook["islr"]), decision_error=1e-3)
    with pytest.raises(qp_svm.SolverFailed):
        marked(blurred, {"b": 1})


def test_w_is_refused_where_its_coordinates_have_no_order(textbook, marked):
    with pytest.raises(qp_svm.BadInput, match="linear kernel"):
        marked(textbook["xor"], {"w": [0, 1]})
