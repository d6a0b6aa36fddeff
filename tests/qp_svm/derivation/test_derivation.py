import json
import math
import re
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qp_svm import BadInput, Problem
from qp_svm.derivation import explain
from qp_svm.derivation.feature_map import feature_map
from qp_svm.display import Formula, to_latex
from qp_svm.display.notation import Group, Ratio, Root, Scripts, Token, parse

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=12)


def text(problem):
    return " ".join(str(explain(problem)).split())


def python(nodes):
    """A written-out formula as a Python expression, with α_1 as α1."""
    pieces = []
    for node in nodes:
        match node:
            case Token("space" | "gap", _):
                continue
            case Token("symbol", "+" | "−" | ")" | "]" as mark):
                pieces.append(mark.replace("−", "-").replace("]", ")"))
                continue
            case Token(_, piece):
                piece = {"½": "0.5", "[": "("}.get(piece, piece.replace("−", "-"))
            case Group(inside, _, _):
                piece = f"({python(inside)})"
            case Ratio(top, bottom):
                piece = f"({python([top])}/{python([bottom])})"
            case Root(inside):
                piece = f"({python([inside])}**0.5)"
            case Scripts(base, below, above):
                piece = (
                    python([base])
                    + (below.text if below else "")
                    + (f"**{above.text}" if above else "")
                )
        pieces.append("*" * bool(pieces and pieces[-1] not in ("+", "-", "(", "*(")) + piece)
    return "".join(pieces)


def value(source, **names):
    return eval(python(parse(source)), names)


def lines(derivation, title):
    sources = [block.source for block in derivation.steps[title] if isinstance(block, Formula)]
    return [
        re.sub(r'  "\(point \d+\)"', "", line) for source in sources for line in source.splitlines()
    ]


def numbered(symbol, values):
    return {f"{symbol}{i + 1}": float(x) for i, x in enumerate(values)}


def check_the_written_formulas(problem):
    """Evaluate what the page says, at the optimum and elsewhere, against the definitions."""
    derivation = explain(problem)
    truth = derivation.solution.truth
    X, y, used = problem.X, problem.y, problem.upper > 0
    K = (
        X @ X.T
        if problem.kernel == "linear"
        else (problem.gamma * X @ X.T + problem.coef0) ** problem.degree
    )
    near = {"rel": 1e-4, "abs": 1e-4}

    alpha = np.arange(1.0, len(y) + 1) * used
    last = np.flatnonzero(used)[-1]
    alpha[last] -= y[last] * (alpha @ y) * (problem.intercept == "free")
    squared = problem.loss == "squared-hinge" and math.inf > problem.C
    K = K + problem.intercept_scaling**2 * (problem.intercept == "penalised")
    K = K + np.diag(squared / (2 * np.where(used, problem.upper, 1)))
    duals = [line[4:] for line in lines(derivation, "The dual") if line.startswith("D = ")]
    assert duals
    for dual in duals:
        expected = (alpha * y) @ K @ (alpha * y) / 2 - alpha.sum()
        assert value(dual, **numbered("α", alpha)) == pytest.approx(expected, **near)

    at_optimum = numbered("α", truth.alpha) | {"b": truth.b}
    for line in lines(derivation, "The multipliers α*"):
        if not any(mark in line for mark in ("⇒", "^*", "∂", "_i")):
            left, right = line.split(" = ")
            assert value(left, **at_optimum) == pytest.approx(value(right, **at_optimum), **near)

    for line in lines(derivation, "Stationarity"):
        if line.startswith("b"):
            assert value(line[4:], **at_optimum) == pytest.approx(truth.b, **near)
        if line.startswith("w"):
            name, mix = line.split(" = ")
            at_optimum[name.replace("_", "")] = value(mix, **at_optimum)
    slack = np.maximum(0, 1 - y * truth.decision_values)
    at_optimum |= numbered("ξ", slack) | numbered("μ", np.nan_to_num(problem.upper) - truth.alpha)
    primal = lines(derivation, "The primal")
    assert value(primal[2].removeprefix('"minimise" '), **at_optimum) == pytest.approx(
        truth.objective, **near
    )
    margins = [value(line.split("≥")[0], **at_optimum) for line in primal[4 : 4 + used.sum()]]
    assert margins == pytest.approx((y * truth.decision_values)[used], **near)
    lagrangian = "".join(lines(derivation, "The Lagrangian")[1:-1]).removeprefix("L = ")
    assert value(lagrangian, **at_optimum) == pytest.approx(truth.objective, **near)

    point = [0.7, -1.3][: problem.n_features]
    formula = next(
        b for b in derivation.steps["The hyperplane and the classifier"] if isinstance(b, Formula)
    )
    for form in formula.source.replace("\n", "").split(" = ")[2:]:
        f = value(form, x=point[0], **numbered("x", point))
        assert f == pytest.approx(truth.decision_function([point])[0], **near)

    for line in lines(derivation, "The intercept b*"):
        if "≥" not in line and "≤" not in line and "×" not in line:
            for side in re.split("[=≈]", line)[1:]:
                if not re.search(r"[·Σy]|\.\d+ [+−]", side):  # a sum of roundings may cancel
                    assert value(side) == pytest.approx(truth.b, **near)

    for line in lines(derivation, "Primal equals dual"):
        assert value(re.split("[=≈]", line)[-1]) == pytest.approx(truth.objective, **near)


def test_textbook_problems_are_worked_to_the_books_answer(entry):
    check_the_written_formulas(entry["problem"])
    content = explain(entry["problem"]).as_json()
    for name in ("objective", "b_interval", "w", *["alpha"] * entry["alpha_unique"]):
        assert content["exact"][name] == entry.get(name)
    codes = [surprise["code"] for surprise in content["surprises"]]
    assert ("another-alpha" in codes) == (not entry["alpha_unique"])
    assert ("b-interval" in codes) == (len(set(entry["b_interval"])) == 2)


@seeded
@given(
    X=st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=4, max_size=4),
    C=st.sampled_from([F(1, 8), 1, 20]),
    kernel=st.sampled_from([{}, {"kernel": "poly", "degree": 2, "gamma": 2, "coef0": 3}]),
    weights=st.sampled_from([None, [2, 1, 3, 0]]),
)
def test_the_formulas_hold_on_degenerate_data(X, C, kernel, weights):
    check_the_written_formulas(Problem(X, [1, -1, -1, 1], C=C, sample_weight=weights, **kernel))


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@settings(seeded, max_examples=6)
@given(
    X=st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=4, max_size=4),
    C=st.sampled_from([F(1, 8), 1, 2]),
    kernel=st.sampled_from([{}, {"kernel": "poly", "degree": 2, "gamma": 2, "coef0": 3}]),
    weights=st.sampled_from([None, [2, 1, 3, 0]]),
    scaling=st.sampled_from([1, 3]),
)
def test_the_formulas_hold_for_any_loss_and_intercept(
    loss, intercept, X, C, kernel, weights, scaling
):
    kind = {"loss": loss, "intercept": intercept, "intercept_scaling": scaling, **kernel}
    check_the_written_formulas(Problem(X, [1, -1, -1, 1], C=C, sample_weight=weights, **kind))


def test_three_classes_and_questions_about_other_svms_are_refused():
    with pytest.raises(BadInput, match="has 3"):
        explain(Problem([[0], [1], [2]], [0, 1, 2]))
    with pytest.raises(BadInput, match="nu-svr"):
        explain(Problem([[0], [1], [2]], [0, 1, 2], svm="nu-svr"), leave_one_out=True)


def test_a_terminal_ends_with_the_answer_and_a_page_has_it_once(textbook):
    derivation = explain(textbook["li-hang-example"])
    assert "(1/4, 0, 1/4)" in "".join(str(derivation).splitlines()[-12:])
    assert to_latex(derivation.document()).count("The answer") == 1


def test_the_simple_optimum_that_the_working_finds_is_the_answer():
    X = [[8, 6], [9, 2], [7, 4], [2, 0], [0, 2], [-2, 0], [3, 5], [1, 3.5]]
    derivation = explain(Problem(X, [1] * 4 + [-1] * 4), without=[1])
    content = derivation.as_json()
    assert content["exact"]["alpha"] == ["0", "0", "0", "1/4", "1/4", "0", "0", "0"]
    assert content["without"]["exact"]["alpha"] == content["exact"]["alpha"]
    assert "(11/184, 0, 0, 35/184" in content["surprises"][0]["text"]
    assert str(derivation).count("11/184") == 1


def test_the_answer_comes_before_the_steps_and_speaks_of_points(entry):
    page = text(entry["problem"])
    assert page.index("support vectors point") < page.index("The data")
    assert not re.search(r"\b[Rr]ows?\b", page)


def test_the_three_point_example_reads_as_in_the_book(textbook):
    page = text(textbook["li-hang-example"])
    expected = [
        "3w₁ + 3w₂ + b ≥ 1",
        "D = 4α₁² + (13/2)α₂² + 10α₁α₂ − 2α₁ − 2α₂",
        "minimum is α = (3/2, −1, 1/2), but it has α₂ < 0",
        "α₁ = 0 (13/2)α₂² − 2α₂ (0, 2/13, 2/13) −2/13",
        "α₂ = 0 4α₁² − 2α₁ (1/4, 0, 1/4) −1/4",
        "α* = (1/4, 0, 1/4)",
        "1 − (1/2, 1/2)·(3, 3) = 1 − 3 = −2",
        "2/‖w*‖ = 2√2",
        "sign(x₁ + x₂ − 4)",
    ]
    places = [page.rindex(line) for line in expected]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("xor", "φ(x) = (x₁², √2 x₁x₂, x₂², √2 x₁, √2 x₂, 1)"),
        ("xor", "sign(−x₁x₂)"),
        ("one-dimension", "(2/3)x² − (16/3)x + 9"),
        ("bounded-vectors", "gives −5/4, not −1"),
        ("bounded-vectors", "The data is not separable"),
        ("no-free-vector", "b ≥ −1/2 (point 2) b ≤ 1/2 (point 1)"),
        ("zero-w", "gives +1 everywhere"),
        ("small-C-misclassifies", "hard-margin answer is C = 4."),
    ],
)
def test_what_is_special_about_a_problem_is_said(textbook, name, expected):
    assert expected in text(textbook[name])


def test_the_other_alpha_is_another_optimum(textbook, marked):
    first, other = re.findall(r"α\*? = \(([^)]*)\)", text(textbook["seven-points"]))
    assert first != other
    assert marked(textbook["seven-points"], {"alpha": other.split(", ")}).passed


@pytest.mark.parametrize(("degree", "coef0"), [(1, 2), (2, 0), (3, F(1, 2)), (5, 0)])
def test_the_feature_map_gives_the_kernel(degree, coef0):
    problem = Problem(
        [[2, -1], [3, 5]], [1, -1], kernel="poly", degree=degree, gamma=3, coef0=coef0
    )
    phi, (x, z) = feature_map(problem), problem.exact.X
    terms = zip(phi.weights, phi.values(x), phi.values(z), strict=True)
    assert sum(map(math.prod, terms)) == (3 * (x @ z) + coef0) ** degree


def test_inseparable_data_is_worked_as_far_as_the_dual(textbook):
    content = explain(textbook["xor"].replace(kernel="linear")).as_json()
    assert content["steps"][-1]["title"] == "The dual"
    assert content["witness"]["exact"] == ["1/2"] * 4


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed", lambda A, B: A @ B.T])
@pytest.mark.parametrize(("rows", "features"), [(4, 1), (11, 9), (70, 2)])
def test_every_kind_of_problem_gets_a_page_of_bounded_length(kernel, rows, features):
    X = np.random.default_rng(0).normal(size=(rows, features)).round(2)
    X = X @ X.T if kernel == "precomputed" else X
    derivation = explain(Problem(X, np.arange(rows) % 2, kernel=kernel, degree=2, gamma=0.5))
    content = derivation.as_json()
    assert len(content["steps"]) == 14
    assert len(json.loads(json.dumps(content))["rows"]) == rows
    assert len(str(derivation).splitlines()) < 520
    assert to_latex(derivation.document()).isascii()
