import json
import math
from fractions import Fraction as F

import numpy as np
import pytest

import qp_svm
from qp_svm.derivation import explain
from qp_svm.derivation.typed_map import with_map
from qp_svm.display import to_html, to_latex
from validation.cli import main

SEVEN = "1,0,-1; 0,1,-1; 0,-1,-1; -1,0,1; 0,2,1; 0,-2,1; -2,0,1"
QUADRATIC = "x1², √2 x1 x2, x2², sqrt(2)*x1, \\sqrt{2}x_2, 1"


def test_the_exercise_in_a_mapped_space(capsys):
    phi = "x2^2 - 2x1 + 3, x1^2 - 2x2 - 3"
    assert main(["explain", "--points", SEVEN, "-C", "inf", "--map", phi, "--json"]) == 0
    content = json.loads(capsys.readouterr().out)
    assert (content["proof"], content["w"], content["b"]) == ("exact", [2, 0], -9)
    assert content["exact"]["w"] == ["2", "0"]


@pytest.mark.parametrize("seed", range(8))
def test_a_map_with_roots_has_its_kernels_exact_optimum(seed):
    random = np.random.default_rng(seed)
    X = [[F(int(k), 3) for k in row] for row in random.integers(-6, 7, (9, 2))]
    problem = qp_svm.Problem(X, [1, -1, -1] * 3, C=[F(1, 3), 10][seed % 2])
    mapped = qp_svm.solve(with_map(problem, QUADRATIC))
    kernel = qp_svm.solve(problem.replace(kernel="poly", degree=2, gamma=1, coef0=1))
    assert mapped.exact.objective == kernel.exact.objective
    assert mapped.exact.decision_values == kernel.exact.decision_values
    Z = random.normal(size=(5, 2))
    assert mapped.decision_function(Z) == pytest.approx(kernel.decision_function(Z), abs=1e-9)


def test_w_has_the_order_of_the_map_and_keeps_its_roots(textbook):
    xor = textbook["xor"].replace(kernel="linear")
    derivation = explain(with_map(xor, "φ(x) = (1, -√2 x y, 3x^2)"))
    content = derivation.as_json()
    assert content["exact"]["w"] == ["0", "sqrt(1/2)", "0"]
    assert content["w"] == pytest.approx([0, math.sqrt(0.5), 0])
    assert "φ(x) = (1, √2(−x₁x₂), 3x₁²)" in str(derivation).replace("√2 (", "√2(")
    assert "<svg" in to_html(derivation.document()) and to_latex(derivation.document())


def test_a_map_that_does_not_separate_is_proved_not_to(textbook):
    with pytest.raises(qp_svm.NotSeparable) as refusal:
        qp_svm.solve(with_map(textbook["xor"].replace(kernel="linear"), "x1^2, √3 x2"))
    assert refusal.value.exact_weights


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "stops too soon"),
        ("x3", "'x3' has no meaning"),
        ("1/x1", "only a number can divide"),
        ("exp(x1)", "only a number can be an exponent"),
        ("1 + √2 x1", "one square root"),
        ("x1, 0", "other than 0"),
        ("x1^13", "degree is above 12"),
        ("x1," * 31, "at most 30"),
        ("1e200 x1", "too large"),
        ("__import__('os')", "cannot read the map"),
    ],
)
def test_a_map_that_cannot_be_used_is_refused_with_its_cause(textbook, text, cause):
    with pytest.raises(qp_svm.BadInput, match=cause):
        with_map(textbook["islr"], text)


def test_a_map_takes_no_kernel(textbook):
    with pytest.raises(qp_svm.BadInput, match="one or the other"):
        with_map(textbook["xor"], "x1, x2")


def test_a_feature_that_cancels_to_0_decides_as_0():
    truth = qp_svm.solve(with_map(qp_svm.Problem([[0, 0], [0.3, 0.3]], [1, -1]), "x1 + x2 - 0.3"))
    assert truth.decision_function([[0.1, 0.2]]).tolist() == [0]
