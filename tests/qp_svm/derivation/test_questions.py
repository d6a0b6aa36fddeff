import math
from fractions import Fraction as F

import numpy as np
import pytest

from qp_svm import BadInput, Problem, TooLarge, solve
from qp_svm.derivation import explain
from qp_svm.derivation.typed_map import with_map
from qp_svm.display import to_latex

THREE = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=math.inf)
TWO = Problem([[1], [-1]], [1, -1], C=F(1, 4))  # w = 1/2, and any b in [−1/2, 1/2]
KERNELS = [{}, {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}, {"kernel": "rbf"}]


def ask(problem, **questions):
    """The JSON and the text. Every form must render."""
    derivation = explain(problem, **questions)
    assert to_latex(derivation.document()).isascii()
    return derivation.as_json(), " ".join(str(derivation).split())


def degenerate_problems(count):
    random = np.random.default_rng(2)
    for _ in range(count):
        problem = Problem(
            random.integers(-2, 3, (6, random.integers(1, 3))),
            [1, 1, -1, -1, *random.choice([1, -1], 2)],
            C=[F(1, 16), F(1, 4), 2][random.integers(3)],
            intercept=str(random.choice(["free"] * 4 + ["none", "penalised"])),
            loss=str(random.choice(["hinge"] * 4 + ["squared-hinge"])),
            **KERNELS[random.choice([0, 0, 0, 1, 2])],
        )
        yield problem


def without(problem, i):
    return solve(problem.take(np.delete(np.arange(problem.n_rows), i)))


def test_leave_one_out_agrees_with_solving_for_every_point():
    seen = set()
    uneven = Problem([[2], [-2], [1], [-1], [-2], [1], [1]], [1, -1, -1, 1, -1, 1, 1], C=F(1, 32))
    for problem in [uneven, *degenerate_problems(24)]:
        found = ask(problem, leave_one_out=True)[0]["leave_one_out"]
        for i, (x, y) in enumerate(zip(problem.X, problem.y, strict=True)):
            truth = without(problem, i)
            f = truth.decision_function([x])[0]
            low, high = (round(f + b - truth.b, 12) for b in truth.b_interval)
            assert found["f"][i] == pytest.approx(f, abs=1e-12)
            assert (i in found["errors"]) == (truth.signs([x])[0] != y)
            assert (i in found["ties"]) == (abs(f) < 1e-30)
            assert (i in found["depends_on_b"]) == (low <= 0 <= high and low < high)
        seen |= {name for name in ("ties", "depends_on_b") if found[name]}
    assert len(seen) == 2


@pytest.mark.parametrize("options", [*KERNELS, {"intercept": "none"}, {"loss": "squared-hinge"}])
def test_leave_one_out_on_many_points_solves_for_few(options):
    y = np.resize([1, -1], 34)
    problem = Problem(np.random.default_rng(0).integers(-3, 4, (34, 2)) + y[:, None], y, **options)
    content = ask(problem, leave_one_out=True)[0]
    found, rows = content["leave_one_out"], range(34)
    assert found["errors"] == [i for i in rows if without(problem, i).signs(problem.X)[i] != y[i]]
    assert set(found["solved_again"]) < set(content["support"])


def test_leave_one_out_says_what_rests_on_a_convention():
    content, page = ask(Problem([[0], [1], [2], [3]], [-1, -1, 1, 1], C=9), leave_one_out=True)
    assert (content["leave_one_out"]["errors"], content["leave_one_out"]["ties"]) == ([1], [1, 2])
    assert "1 of 4: point 2 (0 to 2 by other conventions)" in page


@pytest.mark.parametrize(
    ("X", "intercept", "errors"),
    [
        ([[1], [-2]], "free", [0, 1]),
        ([[1], [-2]], "none", []),
        ([[1], [-2]], "penalised", []),
        ([[1], [-0.5]], "penalised", [0, 1]),
    ],
)
def test_leaving_out_a_whole_class(X, intercept, errors):
    content, _ = ask(Problem(X, [1, -1], intercept=intercept), leave_one_out=True)
    assert content["leave_one_out"]["errors"] == errors


def test_leave_one_out_is_refused_past_its_limit():
    with pytest.raises(TooLarge, match="leave-one-out"):
        explain(Problem(np.arange(2002)[:, None], np.arange(2002) % 2), leave_one_out=True)


def test_a_precomputed_kernel_answers_as_its_points_do():
    X, y, Z = np.array([[0, 0], [2, 2], [2, 0], [3, 0], [1, 3]]), [-1, -1, 1, 1, -1], [[1, 5]]
    asked = {"model": {"alpha": [1, 0, 1, 0, 0]}, "without": [2], "leave_one_out": True}
    plain, _ = ask(Problem(X, y, C=5), at=Z, **asked)
    gram, page = ask(Problem(X @ X.T, y, C=5, kernel="precomputed"), at=Z @ X.T, **asked)
    assert gram["model"]["functional_margins"] == plain["model"]["functional_margins"]
    assert gram["without"]["at"][0]["f"] == pytest.approx(plain["without"]["at"][0]["f"])
    assert gram["leave_one_out"]["f"] == pytest.approx(plain["leave_one_out"]["f"])
    assert "Not proved:" in page


def test_without_names_the_change_that_solving_again_shows():
    seen = set()
    for problem in degenerate_problems(25):
        content = ask(problem, without=[4])[0]
        old, new, Z = solve(problem), without(problem, 4), np.vstack([problem.X, problem.X + 0.3])
        g_old, g_new = (t.decision_function(Z) - t.b for t in (old, new))
        same_w, same_b = np.allclose(g_old, g_new), np.allclose(old.b_interval, new.b_interval)
        expected = ["nothing" if same_b else "b"] if same_w else ["margin", "boundary"]
        assert content["without"]["change"] in expected
        assert content["without"]["objective"] == pytest.approx(new.objective)
        seen.add(content["without"]["change"])
    assert seen >= {"nothing", "b", "boundary"}


@pytest.mark.parametrize(
    ("x", "y", "rows", "change"),
    [
        ([-2, -1, 1, 2], [-1, -1, 1, 1], [1, 2], "margin"),
        ([-2, -1, 1, 2], [-1, -1, 1, 1], [1], "boundary"),
        ([-1, 1, 1], [-1, 1, 1], [1], "nothing"),
        ([0, 1, 2, 3], [-1, 1, -1, 1], [2], "separable"),
        ([0, 1, 2, 3], [-1, 1, -1, 1], [3], "still-not-separable"),
    ],
)
def test_each_kind_of_change(x, y, rows, change):
    content, _ = ask(Problem(np.c_[x], y, C=math.inf), without=rows)
    assert content["without"]["change"] == change


def test_without_keeps_the_points_own_numbers():
    content, page = ask(THREE, without=[0])
    assert content["without"]["exact"]["alpha"] == ["0", "2/13", "2/13"]
    assert "support vectors points 1 and 3 points 2 and 3" in page


def test_new_points_are_exact_and_say_what_is_left_open():
    content, page = ask(TWO, at=[[F(1, 3)], [0], [-1.1]])
    assert [(p["exact"], p["label"]) for p in content["at"]] == [
        ("1/6", 1),
        ("0", 1),
        ("-11/20", -1),
    ]
    assert "f = 1/6, class +1 with the middle b" in page
    assert "f = 0, class +1 by convention" in page
    assert "f = −11/20, class −1 Proof" in page


def test_with_no_hard_margin_only_a_given_model_is_answered():
    problem = Problem([[0], [1], [2]], [1, -1, 1], C=math.inf)
    content, _ = ask(problem, at=[[1]], leave_one_out=True, model={"w": 1, "b": -1.5})
    assert (content["at"], content["leave_one_out"]) == (None, None)
    assert (content["model"]["misclassified"], content["model"]["at"][0]["f"]) == ([0], -0.5)


def test_the_optimum_as_a_given_model_is_optimal_and_nothing_else_is():
    for problem in degenerate_problems(12):
        truth = solve(problem)
        alpha = (truth.exact or truth).alpha
        found = ask(problem, model={"alpha": alpha})[0]["model"]
        assert found["optimal"]
        assert found["functional_margins"] == pytest.approx(problem.y * truth.decision_values)
        assert [found["objective"], found["dual_objective"]] == pytest.approx([truth.objective] * 2)
        halved = ask(problem, model={"alpha": [a / 2 for a in alpha]})[0]["model"]
        assert halved["dual_objective"] < truth.objective
        assert not halved["optimal"] or not truth.w_norm


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"w": [1, 1], "b": -4}, "√2 ≈ 1.41421, the widest there is"),
        ({"w": [1, 1], "b": -4}, "That is 3/4 above the optimum, 1/4"),
        ({"w": [-1, -1], "b": 4}, "−f would separate them"),
        ({"w": [0, 0], "b": 0}, "misclassifies point 3"),
        (
            {"w": ["1/4", "1/4"], "b": -1},
            "breaks the hard margin's constraint y f(x) ≥ 1 at points",
        ),
        ({"alpha": ["3/2", -1, 1]}, "α < 0 at point 2; Σᵢ αᵢ yᵢ = −1/2, not 0"),
        ({"alpha": [0.25, 1e-17, 0.25]}, "feasible to 9 digits, and optimal to 9 digits"),
        ({"alpha": [1, 0, 1]}, "different values of b, (−11, −5), so we take their mean"),
        ({"alpha": ["1/4", 0, "1/4"], "w": [1, 1]}, "The given w differs"),
    ],
)
def test_what_is_said_of_a_given_model(model, expected):
    assert expected in ask(THREE, model=model)[1]


def test_a_w_in_the_space_of_a_map():
    problem = with_map(Problem([[1], [2], [4]], [1, -1, 1], C=math.inf), "x^2, 2x")
    content, _ = ask(problem, model={"w": [1, "-5/2"], "b": 5}, without=[0])
    assert content["model"]["exact"]["functional_margins"] == ["1", "1", "1"]
    assert len(content["without"]["w"]) == 2


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        ({"model": {"w": [1, 1]}}, "no b"),
        ({"model": {"b": 1}}, "needs w and b"),
        ({"model": {"w": [1], "b": 1}}, "needs 2 numbers"),
        ({"model": {"w": [1, 1], "c": 1}}, "not c"),
        ({"at": [[1, 2, 1]]}, "no label"),
        ({"without": [3]}, "of the 3 points"),
        ({"without": [2]}, "a class has no point left"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(questions, cause):
    with pytest.raises(BadInput, match=cause):
        explain(THREE, **questions)
