"""Work as students type it. The problem is (3,3,+1), (4,3,+1), (1,1,−1), with a hard margin."""

# ruff: noqa: E501  (the examples are easier to compare side by side)

import json
import math
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qp_svm
from qp_svm import BadInput
from qp_svm.derivation.marking import STEPS, read_work, template
from qp_svm.display import to_latex


@pytest.fixture(scope="module")
def truth(textbook):
    return qp_svm.solve(textbook["li-hang-example"])


RIGHT = {
    "w": r"""
        w = (1/2, 1/2) | w=[0.5,.5] | W* = (½, ½) | w: 1/2, 1/2 | w = [0.5 0.5] | w = [1/2; 1/2]
        w = (1/2, 1/2)^T | w = (1/2,1/2)ᵀ | w = [0.5, 0.5]' | w = 1/2 (1, 1) | w = ½[1 1] | w = (1,1)/2
        w = (0,5; 0,5) | w = (0,5, 0,5) | w = [0,5 0,5] | w = ⟨¹⁄₂, 1⁄2⟩ | 𝐰 ＝ （0.5，0.5）
        w = <1/2, 1/2> | w: <0.5,0.5>^T
        w1 = 1/2, w2 = 1/2 | w₁ = w₂ = ½ | w_1 = 0.5⏎w_2 = 0.5 | (w1, w2) = (1/2, 1/2) | θ = (.5, .5)
        w = array([0.5, 0.5]) | w = [np.float64(0.5), np.float64(0.5)] | w = [[0.5], [0.5]]
        w = [[0.5]⏎ [0.5]] | w =⏎1/2⏎1/2 | w = (1/2,⏎ 1/2) | weight vector w = (1/2, 1/2).
        w = 1/4(3,3) - 1/4(1,1) = (1/2, 1/2) | w = Σ α_i y_i x_i = (1/2, 1/2) | **w** = (1/2, 1/2)
        $\mathbf{w}^* = \left(\frac{1}{2}, \tfrac12\right)^\top$ | \vec{w} = (0.5,\;0.5)
        w = \begin{bmatrix} 1/2 \\ 1/2 \end{bmatrix} | w = \begin{pmatrix}⏎.5 \\⏎.5⏎\end{pmatrix}
        {"w": "(1/2, 1/2)"} | {"w": [1/2, 1/2]} | {'w': (0.5, 0.5),} | {"w": [[0.5], [0.5]]}
        {w: [0.5, 0.5]} | {"w1": 0.5, "w2": "½"}
    """,
    "b": r"""
        b = -2 | b=−2 | b = – 2 | w0 = -2 | w₀ = -2 | θ0 = -2 | \theta_0 = -2 | theta0: -2 | β₀ = -2
        bias = -2,0 | b* = 1 - 3 = -2 | b is -2. | (c) b = -2 | 3. The optimal b = -4/2
        b = -2  # from point 1 | b := -2; | b = \boxed{-2} | Name: Zoë⏎⏎b = -2⏎-----
    """,
    "alpha": r"""
        alpha = [.25, 0, ¼] | α = (1/4, 0, 1/4) | \alpha^* = (0.25, 0, 0.25)^T | λ = ¼, 0, ¼
        α₁ = ¼, α₂ = 0, α₃ = ¼ | a1 = a3 = 1/4 and a2 = 0 | alpha_1 = 1/4; alpha_2 = 0; alpha_3 = 1/4
        alpha: a1 = 1/4, a2 = 0, a3 = 1/4 | alpha = [0.25 0.   0.25] | alpha = 0,25; 0; 0,25
        alphas = 1/4*(1, 0, 1) | \alpha_1 = 1/4 \quad \alpha_2 = 0 \quad \alpha_{3} = 2.5e-1
    """,
    "gram": r"""
        K = [18 21 6; 21 25 7; 6 7 2] | gram = [[18,21,6],⏎[21,25,7],⏎[6,7,2]]
        Gram matrix:⏎18 21 6⏎21 25 7⏎6 7 2 | K = ⎡18 21 6⎤⏎⎢21 25 7⎥⏎⎣6 7 2⎦
        K = \begin{bmatrix} 18 & 21 & 6 \\ 21 & 25 & 7 \\ 6 & 7 & 2 \end{bmatrix}
    """,
    "Q": "Q = [[18 21 -6]⏎ [21 25 -7]⏎ [-6 -7 2]] | H = 18,21,-6; 21,25,-7; -6,-7,2",
    "support_vectors": r"""
        support vectors = 1, 3 | SVs: {1, 3} | support_vectors = [3 1] | sv = x1, x3 | sv = x₁ and x₃
        The support vectors are points 1 and 3. | sv = (3,3), (1,1) | sv = {(3, 3), (1, 1)}
        sv: x1 = (3,3), x3 = (1,1) | sv = #1, #3 | {"sv": ["x1", "x3"]} | {"sv": "1, 3"} | sv = (1, 3)
    """,
    "margin": r"""
        margin = √2 | margin = sqrt(2) | margin = \sqrt{2} | margin = 2/√2 | margin ≈ 1.41
        margin = 1,414 | margin = 1/||w|| = √2 ≈ 1.4 | 1/‖w‖ = 2^(1/2) | Margin (1/||w||): 2**0.5
        margin = 1/√(1/4 + 1/4) | margin = 1/‖(½, ½)‖ | margin ~ 1,41 | margin = np.sqrt(2)
    """,
    "width": r"width = 2√2 | margin width = \frac{4}{\sqrt 2} | 2/||w|| = √8 | width = 2 × sqrt 2",
    "slack": "slack = (0, 0, 0) | ξ₁ = ξ₂ = ξ₃ = 0 | xi = [0 0 0]",
    "b_interval": "b ∈ [-2, -2] | -2 <= b <= -2 | b in [-2, -2]",
    "boundary": r"""
        boundary = x1 + x2 - 4 = 0 | boundary: x₁ + x₂ = 4 | hyperplane: x2 = -x1 + 4 | line: y = 4 - x
        boundary = 1/2x1 + 1/2 x2 - 2 | boundary = ½x₁+½x₂−2=0 | boundary: 0,5x + 0,5y = 2
        f(x) = 0.5*x_1 + 0.5*x_2 - 2 | h(x) = sign(x1 + x2 - 4) | boundary: f(x) = x(1) + x(2) - 4 = 0
        boundary: \frac{1}{2}x^{(1)} + \frac{1}{2}x^{(2)} - 2 = 0 | boundary = (1, 1)·x - 4 = 0
        boundary: w^T x + b = [1 1]^T x - 4 = 0 | boundary: (x1 + x2)/√2 = 2√2 | x1 + x2 = 4
        boundary: 0.707x1 + 0.707x2 - 2.83 = 0 | Decision boundary:⏎-3X1 - 3X2 + 12 = 0
    """,
    "dual": r"""
        dual = 9a1^2 + 12.5a2^2 + a3^2 + 21a1a2 - 6a1a3 - 7a2a3 - a1 - a2 - a3
        D = 4α₁² + 13/2α₂² + 10α₁α₂ − 2α₁ − 2α₂ | dual: min 4a1**2 + 6.5*a2**2 + 10*a1*a2 - 2(a1+a2)
        W(α) = a1 + a2 + a3 - ½(18a1² + 25a2² + 2a3²⏎ + 42a1a2 - 12a1a3 - 14a2a3)
        max L(\alpha) = 2\alpha_1 + 2\alpha_2 - 4\alpha_1^2 - \frac{13}{2}\alpha^2_2 - 10\alpha_1\alpha_2
        L_D = λ1 + λ2 + λ3 - 0.5‖λ1(3,3) + λ2(4,3) - λ3(1,1)‖² s.t. λ1 + λ2 = λ3, λ ≥ 0
        dual = \max_{\alpha} 2a3 - ½((3a1 + 4a2 - a3)^2 + (3a1 + 3a2 - a3)^2)⏎subject to a1 + a2 - a3 = 0⏎a ≥ 0
    """,
    "lagrangian": r"""
        L = 1/2(w1^2 + w2^2) - a1(3w1 + 3w2 + b - 1) - a2(4w1 + 3w2 + b - 1) - a3(-w1 - w2 - b - 1)
        L(w,b,α) = ½||w||² + α₁[1 − (w·(3,3) + w₀)] + α₂[1 − (w·(4,3) + w₀)] + α₃[1 + w·(1,1) + w₀]
        Lagrangian: 0.5 w^Tw⏎- a1(y1(3w1+3w2+b) - 1)⏎- a2(y2(4w1+3w2+b) - 1)⏎- a3(y3(w1+w2+b) - 1)
    """,
}


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (step, text.strip().replace("⏎", "\n"))
        for step, texts in RIGHT.items()
        for line in texts.strip().splitlines()
        for text in line.split(" | ")
    ],
)
def test_a_right_answer_however_it_is_typed(truth, marked, step, text):
    marking = marked(truth, text)
    assert [(mark.step, mark.right, mark.cause) for mark in marking.marks] == [(step, True, None)]
    assert marking.passed


def test_several_steps_on_a_line(truth, marked):
    marking = marked(truth, "w = (1/2, 1/2), b = -2; boundary: x1 + x2 = 4, margin = √2")
    assert marking.passed and marking.work.steps == ["w", "b", "margin", "boundary"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(truth, encoding):
    work = read_work(truth.problem, "α = (¼, 0, ¼)\r\nb = −2\r\n".encode(encoding))
    assert work.steps == ["alpha", "b"]


def test_a_name_in_another_encoding_costs_nothing(truth):
    work = read_work(truth.problem, "# Zoë\nb = -2\n".encode("cp1252"))
    assert (work.steps, work.strays) == (["b"], [])


def test_the_template_may_be_filled_in_without_quotes(truth, marked):
    text = template(truth.problem).replace('"w": [null, null]', '"w": [1/2, 1/2]')
    marking = marked(truth, text.replace('"boundary": null', '"boundary": x1 + x2 = 4'))
    assert marking.passed and marking.work.steps == ["w", "boundary"]
    assert text.isascii()


@pytest.mark.parametrize(
    ("text", "value"),
    [("1½", F(3, 2)), ("-1 ½", F(-3, 2)), ("0,250", F(1, 4)), ("2^-2", F(1, 4)), ("-2^2", -4)],
)
def test_what_a_number_means(truth, text, value):
    assert read_work(truth.problem, f"b = {text}").numbers["b"][0].value == value


def test_an_rbf_answer_may_be_exact(marked):
    problem = qp_svm.Problem([[0], [1]], [-1, 1], C=math.inf, kernel="rbf", gamma=1)
    work = "K = [1 e^-1; exp(-1) 1]\na1 = a2 = 1/(1 - e^{-1})\ndual = (1 - 1/e)a1^2 - 2a1"
    assert marked(problem, work).passed
    assert not any(mark.right for mark in marked(problem, work.replace("1 - ", "2 - ")).marks[1:])


@pytest.mark.parametrize(
    ("line", "step", "cause"),
    [
        ("w = (1/2, 1/2", "w", "closing bracket"),
        ("w = (1, 2, 3)", "w", "needs 2 numbers, and has 3"),
        ("w = (1,2 -3)", "w", "two ways"),
        ("w = ±(1/2, 1/2)", "w", "two values"),
        ("w = about a half", "w", "words"),
        ("w1 = 1/2", "w", "entry 2 is missing"),
        ("a0 = 1/4, a1 = 0, a2 = 1/4", "alpha", "count from 1"),
        ("alpha = (1/4, 0, 1/0)", "alpha", "divides by zero"),
        ("width = 1/2√2", "width", "two ways"),
        ("width = 2 1/2", "width", "missing before 1"),
        ("width = 3 = 2√2", "width", "not equal"),
        ("sv = 1, 4", "support_vectors", "from 1 to 3"),
        ("dual = Σ a_i - 1/2 Σ a_i a_j", "dual", "not written out"),
        ("dual = a1 + a4", "dual", "'a4' has no meaning"),
        ("boundary = w·x + b = 0", "boundary", "no x in it"),
        ("boundary = x1 = x2 = 4", "boundary", "one equation"),
        ("boundary = x1 + x2 > 4", "boundary", "'>' has no meaning"),
        ("boundary = __import__('os').system('x')", "boundary", "term by term"),
        ("boundary = (x1 + x2)^13", "boundary", "degree is above 12"),
        ("boundary = x1 + 9^9^9^9", "boundary", "no meaning"),
        ("boundary = x1 + ((9^999)^999)^999", "boundary", "too long"),
        ("dual = " + "(" * 5000 + "a1" + ")" * 5000, "dual", "deep"),
        ("L = (w1 + w2 + b + a1 + a2 + a3 + xi1 + xi2 + 1)^12", "lagrangian", "1000 terms"),
        ("dual = " + "(a1 + a2 + a3)^9 + " * 1000 + "1", "dual", "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_an_unreadable_line_costs_its_own_step(truth, marked, line, step, cause):
    marking = marked(truth, f"b = -2\n{line}\nmargin = √2")
    assert not marking.passed
    assert {mark.step: mark.right for mark in marking.marks} == {"b": 1, "margin": 1, step: 0}
    (entry,) = (entry for entry in marking.as_json()["steps"] if entry["step"] == step)
    assert entry["code"] == "unreadable" and cause in entry["message"]
    assert marking.verdict == "review" and marking.work.lines[step][0].typed == line


def test_a_line_that_names_no_step_is_no_pass(truth, marked):
    marking = marked(truth, "b = -2\nmargn = 7\nI think so, <b>$x$")
    assert not marking.passed and marking.marks[0].right
    (stray,) = marking.as_json()["unread"]
    assert "line 2" in stray and "did you mean margin" in stray


@pytest.mark.parametrize("stray", ["???", "12", "(see my notes)", "- and so on", "@#$ = 3"])
@pytest.mark.parametrize("line", ["b = -2", "w = (1/2, 1/2)", "boundary: x1 + x2 = 4"])
def test_a_stray_line_does_not_spoil_the_step_above_it(truth, marked, line, stray):
    marking = marked(truth, f"{line}\n{stray}")
    assert marking.marks[0].right
    assert marking.passed == (stray not in ("12", "@#$ = 3"))


def test_a_bad_value_in_json_costs_its_own_step(truth, marked):
    marking = marked(truth, {"alpha": [1, 1], "b": -2})
    assert [(mark.step, mark.right) for mark in marking.marks] == [("alpha", False), ("b", True)]


PIECES = [
    *"0129.,;=+-*/^()[]{}±√½‖ \n_:$\\'",
    "x1",
    "x2",
    "a1",
    "a3",
    "w",
    "b",
    "e",
    "frac",
    "1e99",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    step=st.sampled_from([*STEPS, "a1", "w2"]),
    pieces=st.lists(st.sampled_from(PIECES), max_size=9),
    as_json=st.booleans(),
)
def test_any_text_gets_a_mark_and_a_page(truth, marked, step, pieces, as_json):
    value = "".join(pieces)
    text = (
        json.dumps({step: value, "gram": [[1] * 3] * 3}) if as_json else f"b = 1\n{step} = {value}"
    )
    try:
        marking = marked(truth, text)
    except BadInput:
        assert step in ("b", "gram") or "b" in pieces or "\n" in pieces
        return
    assert "FAILED" in to_latex(marking.document())
