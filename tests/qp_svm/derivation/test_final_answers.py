"""Answers among working and remarks. The problem is (3,3,+1), (4,3,+1), (1,1,−1), hard margin.

Its optimum is α = (1/4, 0, 1/4), w = (1/2, 1/2) and b = −2, with the margin √2.
"""

# ruff: noqa: E501  (the examples are easier to compare side by side)

import math
from fractions import Fraction as F

import numpy as np
import pytest

import qp_svm
from qp_svm.derivation import explain
from qp_svm.derivation.marking.reading.work import read_any_work
from qp_svm.derivation.typed_map import with_map
from qp_svm.display.terminal import blocks_text

PROBLEM = qp_svm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=math.inf)
SQUARES = "9a1^2 + 12.5a2^2 + a3^2 + 21a1a2 - 6a1a3 - 7a2a3"
D = f"{SQUARES} - a1 - a2 - a3"

RIGHT = {
    "b": r"""
        -b = 2⏎b = -2 | -b = 2, so b = -2 | b = 2⏎b = -2 | b = y1 - w.x1⏎b = -2 | 3 + b = 1 => b = -2
        b = -2 (using point 3) | b = -2, from point 1 | b = -2 since 3 + b = 1 | b = -2 ✓ | b -2
        b = -2 - checked with point 3 | From point 1, b = -2. | Using point 1 b = 1 - 3 = -2 | **b = -2**
        The bias comes out as -2. | b (from point 1) = -2 | b = 1 - 1/2 (w1 + w2) 6 = -2 | ## Bias⏎-2
        b = y_1 - w^T x_1⏎  = 1 - 3⏎  = -2 | b = 3⏎Oops, I mean⏎b = -2 | b = -2⏎Check: w·x1 + b = 1
        b = -2⏎If b = 0, point 3 is misclassified | b = -2⏎Working:⏎b = -23/13 | \boxed{b = -\frac{4}{2}}
        b = 2⏎EDIT: b = -2 | b = -2 (x1 or x3, both give -2) | b = -2.0000000000000058 | b = -2 I think
        b = -2 (the same from points 1 and 3) | b: 3/2 + 3/2 + b = 1⏎b = -2 | b = -2.00 (2 dp)
        ~~b = 2~~ b = -2 | b = 2⏎no wait, b = -2 | so b must be -2 | b = -2⏎so w dot x plus b = 1 | - w = (1/2, 1/2)⏎- b = -2
        b = 1 - 3 = -2 (pt 1) | b = -2 (SV 3) | My answers:⏎b = -2 | b = -2⏎This agrees with the picture.
    """,
    "alpha": r"""
        a3 = a1 + a2⏎alpha = (1/4, 0, 1/4) | alpha = (1/4, 0, 1/4)⏎a3 = a1 + a2 | a1 = a3 = 1/4, the rest are 0
        a1 = 3/2, a2 = -1, a3 = 1/2⏎a2 < 0, so set a2 = 0⏎Then a1 = 1/4 and a3 = a1 = 1/4
        alpha = (3/2, -1, 1/2)⏎That is not allowed.⏎alpha = (1/4, 0, 1/4) | alpha = (a1 = 1/4, a2 = 0, a3 = 1/4)
        alpha = (1/4, 0, 1/4)⏎alpha = 0 for point 2 because it is outside | a1 = 1/4 > 0⏎a2 = 0⏎a3 = 1/4 > 0
        - α1 = 0.25⏎- α2 = 0 (not a support vector)⏎- α3 = 0.25 | alpha1 = 1/4⏎alpha3 = 1/4⏎all other alphas are zero
        alpha <- c(.25, 0, .25) | alpha[1] = alpha[3] = .25, alpha[2] = 0 | alpha = [0.25 2.3e-17 0.25]
        alpha = (1/4, 0, 1/4)  sum of alpha*y is 0 ✓
        The Lagrange multipliers are (1/4, 0, 1/4). | alpha = (1/4, 0, 1/4) (0.25, 0, 0.25) | alpha values: 1/4, 0, 1/4
        a1 = 1/4, a2 = 0, a3 = a1 + a2 = 1/4 | Point 2 is not on the margin, so a2 = 0⏎a1 = a3 = 1/4
    """,
    "w": r"""
        w = sum a_i y_i x_i⏎w = (1/2, 1/2) | w = (1/2, 1/2)⏎||w|| = 0.707 | w = (0.5, 0.5)T | w = (1/2, 1/2), i.e. (0.5, 0.5)
        w = 1/4 (x1 - x3) = (1/2, 1/2) | w = (1/2, 1/2)⏎w is perpendicular to the line | w1 = 3 a1 - 1 a3 = 1/2⏎w2 = 1/2
        so we get w = (1/2, 1/2) and are done | w = (1/2, 1/2)⏎The normalised w is (0.707, 0.707)
    """,
    "margin": r"""
        margin = 1.414... | margin = 1.41 units | margin = sqrt(2) (1.414) | margin = √2 (≈ 1.41) | margin = 1.41…
        margin = √2, about 1.41 | margin = √2 or 1.41 | margin = √2 (approx. 1.414) | margin = 1/||w||⏎margin = √2
        The margin is therefore 1/||w|| = 1.414. | margin = √2 ≈ 1.415 | margin = √2⏎margin ≈ 1 .41 (rounded)⏎margin = √2
        ||w|| = 0.707 so margin = 1.41 | margin = 1/0.71 = 1.408 | It has a margin of root 2.
        support vectors⏎1, 3⏎margin⏎1.41 | # ||w|| = sqrt(1/2) = 0.71⏎margin = 1.408
        margin γ = 1.41 | M = 1/||w|| = 1.41 | margin = 1.41 (not 2.83) | margin = about 1.41 | margin: ||w|| = 0.707⏎1/||w|| = 1.41
        margin = 1.41 (so the width is 2.83) | margin = 1.41⏎Point 2 has functional margin = 1.5 | margin = 1 over ||w|| = 1.41
    """,
    "support_vectors": r"""
        sv = 1, 3 (the ones with alpha > 0) | sv: points 1 and 3, because a2 = 0 | sv = point 1 (3,3) and point 3 (1,1)
        Points 1 and 3 are the support vectors. | Support vectors:⏎- point 1⏎- point 3 | sv = the 1st and 3rd points
        sv = the points with α > 0: 1, 3 | sv = {1, 3} = {(3,3), (1,1)} | sv = 1, 3 (2 is not) | sv = 1 (+1), 3 (-1)
        sv = 1 (a1 = 1/4), 3 (a3 = 1/4)⏎a2 = 0 | sv = 2, 3⏎sv = 1, 3 | sv = 1, 3⏎Point 2 is outside the margin.
        sv = 1, 3, point 2 is outside | sv = 1 and 3; 2 is not needed
    """,
    "boundary": r"""
        f(x) = x1 + x2 - 4 | f(x) = -x1 - x2 + 4 = 0 | boundary = -x1 - x2 + 4 | boundary: x1 + x2 = 4 (simplified)
        boundary: x1 + x2 - 4 = 0 or x2 = 4 - x1 | boundary: x1/2 + x2/2 - 2 = 0, i.e. x1 + x2 = 4
        f(x) = (x1 + x2)/2 - 2 = 0.5x1 + 0.5x2 - 2 | boundary: x1 + x2 = 4⏎f(x1) = 1 | boundary: w·x + b = 0⏎boundary: x1 + x2 = 4
    """,
    "dual": rf"""
        dual = {D} s.t. a1 + a2 = a3, a1, a2, a3 >= 0 | dual = {D} subject to sum a_i y_i = 0 and a_i >= 0 for all i
        dual = min {D}⏎s.t. 2a3 - 2a1 - 2a2 = 0⏎a1 ≥ 0, a2 ≥ 0⏎18a1 + 21a2 - 6a3 = 1 | dual = {D}, y^T a = 0, a ≥ 0
        dual = 4a1^2 + 6.5a2^2 + 10a1a2 - 2a1 - 2a2 s.t. a1, a2 ≥ 0 | dual = {D} s.t. \sum_{{i=1}}^3 \alpha_i y_i = 0, \alpha_i \ge 0, i = 1, 2, 3
        dual = {D}⏎subject to:⏎- a1 + a2 - a3 = 0⏎- a_i ≥ 0 | dual = {D}⏎a3 = a1 + a2⏎a ≥ 0
        dual = {D}⏎Constraints: 0 <= a1, a2, a3; a3 = a1 + a2 | dual = {D}⏎D = -1/4 | minimise⏎dual = {D}
        dual = {D.replace("a1a", "a1.a")} s.t. a1 + a2 = a3, 0 ≦ ai | dual = {D} s.t. a1 + a2 = a3, a ⩾ 0
        \section*{{Dual}}⏎\begin{{align*}}⏎\min_\alpha \quad & {SQUARES} \\⏎& - a1 - a2 - a3⏎\end{{align*}}
        dual = {SQUARES} - sum(ai) s.t. Σαᵢyᵢ = 0, αᵢ ≥ 0 | dual = max \sum_{{i=1}}^3 \alpha_i - ({SQUARES})
    """,
}
WRONG = {
    "b": r"""
        b = -2⏎b = 2 | -b = -2⏎b = 2 | b = 1 - 3 = 2 | b = 2 (using point 3) | b = 2 since we use point 1
    """,
    "margin": r"""
        margin = 2/||w|| = √2 | margin: 2/||w|| = √2 | margin (2/||w||) = 1.41 | margin = \frac{2}{\|w\|} = \sqrt2
        margin = 2/||w|| = 2√2 | margin = 2.83 units | margin = 1.42... | ||w|| = 0.75⏎margin = 1.33 | ||w|| = 0.7⏎margin = 1.429
    """,
    "width": "width = 1/||w|| = 2√2",
    "boundary": "f(x) = -x1 - x2 + 4 | boundary: f(x) = 4 - x1 - x2 | classifier: -x1 - x2 + 4",
    "support_vectors": "sv = 1, 2, 3 (all of them) | sv = 1, 3⏎sv = 2, 3 | sv = 1, 3,⏎2",
    "dual": rf"""
        dual = {D} s.t. a1 + a2 + a3 = 0, a ≥ 0 | dual = {D} s.t. a1 + a2 = a3, a ≤ 0 | dual = {D} s.t. a ≥ 0
        dual = {D} s.t. a1 + a2 = a3, 0 ≤ a_i ≤ 1 | dual = {D} s.t. a1 + a2 = a3 | dual = {D} s.t. Σ a_i y_i = 1, a ≥ 0
        dual = 4a1^2 + 6.5a2^2 + 10a1a2 - 2a1 - 2a2 s.t. a1 ≥ 0 | dual = {D} s.t. a1 = a3, a ≥ 0⏎dual = {D}
        dual = {D} s.t. a1 + a2 = a3, a ≥ 0 (maximise) | dual = {SQUARES} - \sum_{{i=1}}^2 \alpha_i
    """,
}
# Whatever a teacher would give these, it would be a guess for us.
REVIEW = {
    "b": r"""
        -b = -2 | 2b = -4 | b = 2 or -2 | b = -2 or 2 | b = minus two | b = 2 (should be -2) | b = -2 (or maybe 2)
        b = -2⏎b = minus two | b = 2⏎Sorry, sign error: it is -2 | b = -2⏎actually it is 2 | b = 1 - 4 = -2
        b =⏎# b = -2 | Achsenabschnitt: -2 | b = y1 - w.x1 | b = 1 minus 3 | b = 2⏎From point 3, b = -2
        b = -2⏎(I first got b = 2, which was wrong) | b = -2⏎Using point 2 gives b = -2.5, but it is no support vector
        b = 2⏎My friend got b = -2 | minus b = -2 | w = (1/2, 1/2)⏎- b = -2 | b = -2 is wrong, it is 2 | b = -2 (wrong)
        b = -2 and 3 | b = -2 to 2 | b = -2 at most | b = -2 million | b = -2⏎intercept = 4
        I don't think b = -2 | My friend got b = -2 | It cannot be that b = -2 | b (wrong) = -2 | − b = -2
        b = -2, but negated | b = -2 (no) | b = -2, so 2 | b = -2 (my answer is 2) | b = -2 with the sign flipped
        b = -2 ✗ | b = -2 or below | two b = -2 | b = -2 from point 1 and 2 from point 3
        b = -2⏎This is wrong. | My friend's answer:⏎b = -2 | b = -2⏎Now double it.
    """,
    "w": r"""
        w = (1/2, 1/2)⏎Multiplying by 2 gives w = (1, 1) | w = (1/2, 1/2)⏎w is (1, 1) up to scale | w = (1/2, 1/2) doubled
        w = (1/2, 1/2)⏎normal vector = (1, 1)
    """,
    "margin": r"""
        margin = √2 (2) | margin = √2 = 1.25 | margin = 2.83 (1.41 on each side) | margin = 2 over root 2
        margin = 1/||w||, where ||w|| = 0.707 | d = 1.41 | the distance to the line comes to 1.41 | width = 1.41
        margin = ||w|| = 1.41 | margin = 1/||w||^2 = 1.41 | margin = 2.83⏎1/||w|| = 1.41 | margin = 1.41 each side so 2.83
        margin = 2/||w||⏎margin = 1.41 | margin = 1.41, doubled is 2.83 which is my answer | margin = 1.41, so double it
        margin = ||w||⏎margin = 1.41
    """,
    "alpha": r"""
        a1 = 1/4, a3 = 1/4 | alpha = (1/4, 1/4) | alpha = (1/4, 0, 1/4)⏎a2 = -1 | 1 0.25⏎2 0⏎3 0.25
        a1 = 3/2, a2 = -1, a3 = 1/2⏎a2 = 0, a1 = 1/4⏎a3 = a1 | a1 = a3 = 1/4, the rest are nonzero | alpha y = (1/4, 0, 1/4)
        a1 = 1/4, a2 = 0, a3 = -a1 = 1/4 | a1 = 1/4, a2 = 0, a3 = 2a1 = 1/4
    """,
    "support_vectors": r"""
        sv = 1, 3 and maybe 2 | sv = all except 2 | The support vectors are the two that are nearest
        free support vectors: 1⏎bounded support vectors: 3
        sv = 1 on the positive side, 3 on the negative | sv = 0, 2 | Points 1 and 3 lie on the margin
        support vector: 1⏎support vector: 3 | sv = 1, 3 as well as 2 | sv = 1, 3 are not | Not support vectors: 1, 3
        sv = 1, 3, 2 in total | sv = 1, 3, 2 of them | sv = 1, 3, 2 being outside | sv = 1, 3 and the other one
    """,
    "dual": rf"""
        dual = {D}⏎a1 + a2 + a3 = 0⏎a ≥ 0 | dual = {SQUARES} - Σ a_i y_i | dual = {SQUARES} - Σ a_i^2
        dual = {D} s.t. a1 + a2 = a3, a > 0 | dual = {D} s.t. the usual | dual = {D}⏎D = 4a1^2 - 2a1
        maximise⏎dual = {D} s.t. a1 + a2 = a3, a ≥ 0
    """,
}
BLANK = {
    "margin": r"""
        margin = | margin = ? | margin = didn't get this far | margin =⏎Sorry, I ran out of time.
        Homework 5, 2027⏎w = (1/2, 1/2)⏎||w|| = 0.707 | 3w1 + 3w2 + b = 1⏎b = -2 | It is 2 pages long⏎margin =
    """,
}


def examples(table):
    return [
        (step, text.strip().replace("⏎", "\n"))
        for step, texts in table.items()
        for line in texts.strip().splitlines()
        for text in line.split(" | ")
    ]


def mark_of(step, text):
    marking = qp_svm.mark(PROBLEM, read_any_work(PROBLEM, text), [step])
    return next((mark for mark in marking.marks if mark.step == step), None)


@pytest.mark.parametrize(("step", "text"), examples(RIGHT))
def test_right(step, text):
    assert mark_of(step, text).right


@pytest.mark.parametrize(("step", "text"), examples(WRONG))
def test_wrong(step, text):
    assert mark_of(step, text).wrong


@pytest.mark.parametrize(("step", "text"), examples(REVIEW))
def test_neither_right_nor_wrong(step, text):
    assert mark_of(step, text).cause
    assert read_any_work(PROBLEM, text).lines[step]


@pytest.mark.parametrize(("step", "text"), examples(BLANK))
def test_blank(step, text):
    assert mark_of(step, text) is None


def test_a_minus_sign_is_no_bullet():
    assert qp_svm.mark(PROBLEM, "w = (1/2, 1/2)\n-b = -2").verdict == "review"


def test_a_table_of_answers():
    table = "| step | value |\n|---|---|\n| w | (1/2, 1/2) |\n| b | -2 |\n| margin | 1/||w|| = √2 |"
    assert qp_svm.mark(PROBLEM, table, ["w", "b", "margin"]).passed


def test_our_own_worked_solution_is_not_wrong():
    marking = qp_svm.mark(PROBLEM, blocks_text(explain(PROBLEM).document().blocks))
    marks = {mark.step: mark for mark in marking.marks}
    assert all(marks[step].right for step in ("alpha", "w", "b", "support_vectors", "margin"))
    assert marks["lagrangian"].right and not marking.first_wrong


def test_the_bounds_of_a_soft_margins_dual():
    soft, start = PROBLEM.replace(C=F(1, 2)), f"dual = {D} s.t. a1 + a2 - a3 = 0, "
    for bounds in ("0 ≤ a_i ≤ C", "0 <= a1, a2, a3 <= 0.5", "a ∈ [0, 1/2]", "a ≥ 0, a3 ≤ C"):
        assert qp_svm.mark(soft, start + bounds).passed
    for bounds, code in (("a ≥ 0", "missing-constraint"), ("0 ≤ a ≤ 1/4", "false-constraint")):
        (mark,) = qp_svm.mark(soft, start + bounds).marks
        assert (mark.slip.code, mark.right_half) == (code, "objective")


def test_what_follows_exactly_from_right_rounded_decimals_is_right(textbook):
    problem = qp_svm.Problem([[5, 4], [2, 3], [5, 1]], [1, -1, -1], C=math.inf)
    alpha = np.array([F(f"{float(a):.2f}") for a in qp_svm.solve(problem).exact.alpha])
    w = [f"{float(x):.2f}" for x in (alpha * [1, -1, -1]) @ problem.exact.X]
    assert not qp_svm.mark(problem, {"w": w}).passed
    marking = qp_svm.mark(problem, {"alpha": [f"{float(a):.2f}" for a in alpha], "w": w})
    assert marking.passed and marking.marks[1].slip.code == "rounding"
    assert qp_svm.mark(textbook["one-dimension"], {"alpha": [0, 2.5, 0, 7.33, 4.83], "b": 9.16})
    assert not qp_svm.mark(textbook["one-dimension"], {"alpha": [0, 2.5, 0, 7.33, 4.83], "b": 9.3})


@pytest.mark.parametrize("root", ["1.414", "1.41421356", "1.4142135623730951"])
def test_a_point_typed_as_a_decimal_may_be_worked_as_its_root(root):
    problem = with_map(qp_svm.Problem([[0], [F(root)]], [-1, 1], C=math.inf), "1, √2 x, x^2")
    work = "alpha = (1/4, 1/4)\nw = (0, 1/2, 1/2)\nb = -1\nmargin = √2\nf(x) = x^2/2 + x/√2 - 1"
    assert qp_svm.mark(problem, work).passed
    assert not qp_svm.mark(problem, "w = (0, 1/2, 500001/1000000)").passed


def test_a_wrong_value_is_never_told_that_it_should_be_itself():
    problem = qp_svm.Problem([[0], [F("4.000000123")]], [-1, 1], C=math.inf)
    assert "should be 0.49999998" in repr(qp_svm.mark(problem, "w = 1/2"))


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ("margin = 2/||w|| = 2√2", "passed"),
        ("1/||w|| = √2\nwidth = 2.83", "passed"),
        ("margin = √2", "failed"),
        ("margin = 1/||w|| = 2√2", "failed"),
    ],
)
def test_a_course_whose_margin_is_the_full_width(work, verdict):
    assert qp_svm.mark(PROBLEM, work, ["margin"], margin_is="2/w").verdict == verdict


def test_a_course_whose_support_vectors_are_the_points_on_the_margin():
    problem = qp_svm.Problem([[0, 1], [2, 1], [0, -1]], [1, 1, -1], C=math.inf)
    for rule, right, wrong in (("alpha", "1, 3", "1, 2, 3"), ("margin", "1, 2, 3", "1, 3")):
        assert qp_svm.mark(problem, f"alpha = (1/2, 0, 1/2)\nsv = {right}", support_is=rule)
        assert not qp_svm.mark(problem, f"sv = {wrong}", support_is=rule)
