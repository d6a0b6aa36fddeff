"""Each verdict carries its proof, which is checked here by evaluating the formula in Python."""

import json
import os
import pickle
import random
from fractions import Fraction as F

import pytest

from qp_svm import BadInput, Problem, TooLarge, explain, solve
from qp_svm.derivation.typed_kernel import NotAKernel, read_kernel, with_kernel
from validation.cli import main

XOR = "1,1,-1; 1,-1,1; -1,1,1; -1,-1,-1"


def dot(x, z):
    return sum(a * b for a, b in zip(x, z, strict=True))


def check(text, K, n_features=None):
    """Whether it is a kernel, once the feature map or the witness has been confirmed."""
    try:
        phi = read_kernel(text, n_features)
    except NotAKernel as refusal:
        points, c = refusal.points, refusal.weights
        if c is None:
            assert K(*points) != K(*points[::-1])
        else:
            value = dot(c, [dot(c, [K(x, z) for z in points]) for x in points])
            assert F(refusal.as_json()["witness"]["value"]) == value < 0
        return False
    dice = random.Random(0)
    assert min(phi.weights) > 0
    for _ in range(3):
        x, z = ([dice.randint(-99, 99) for _ in range(phi.coefficients.n_features)] for _ in "xz")
        products = [p * q for p, q in zip(phi.values(x), phi.values(z), strict=True)]
        assert dot(phi.weights, products) == K(x, z)
    return True


@pytest.mark.parametrize(
    ("text", "K", "is_kernel"),
    [
        ("K(x, z) = (1 + x·z)²", lambda x, z: (1 + dot(x, z)) ** 2, True),
        ("x.z + <x,z>^3 + x^T z", lambda x, z: 2 * dot(x, z) + dot(x, z) ** 3, True),
        ("x'z + ‖x‖²‖z‖²", lambda x, z: dot(x, z) + dot(x, x) * dot(z, z), True),
        ("(x1 - x3)(z1 - z3)", lambda x, z: (x[0] - x[2]) * (z[0] - z[2]), True),
        ("(1 + x)(1 + z)", lambda x, z: (1 + x[0]) * (1 + z[0]), True),
        ("0", lambda x, z: 0, True),
        ("x·z − (x·z)²", lambda x, z: dot(x, z) - dot(x, z) ** 2, False),
        ("x1 + z1 + x2 + z2", lambda x, z: sum(x) + sum(z), False),
        ("x1 z2", lambda x, z: x[0] * z[1], False),
        ("(x·z - 1)^2", lambda x, z: (dot(x, z) - 1) ** 2, False),
        ("‖x - z‖^2", lambda x, z: dot(x, x) - 2 * dot(x, z) + dot(z, z), False),
        ("-1", lambda x, z: -1, False),
        # Its one negative direction is far too small for float64 to see.
        ("(1 + x·z)^2 - (2 + 1e-20)x1 z1",
         lambda x, z: (1 + dot(x, z)) ** 2 - (2 + F(1, 10**20)) * x[0] * z[0], False),
    ],
)  # fmt: skip
def test_textbook_formulas(text, K, is_kernel):
    assert check(text, K) == is_kernel


@pytest.mark.parametrize(("n_features", "is_kernel"), [(2, True), (3, False)])
def test_the_answer_can_depend_on_the_dimension(n_features, is_kernel):
    def K(x, z):
        return 2 * dot(x, z) ** 2 - dot(x, x) * dot(z, z)

    assert check("2(x·z)^2 - ‖x‖^2 ‖z‖^2", K, n_features) == is_kernel


def test_sums_of_signed_products_on_a_grid():
    dice, verdicts = random.Random(0), set()
    names = ["1", "X1", "X2", "X1 X2", "X1^2", "X2^3"]

    def at(p, x):
        return dot(p, [1, x[0], x[1], x[0] * x[1], x[0] ** 2, x[1] ** 3])

    def typed(p, letter):
        return " + ".join(f"({c})*{m}" for c, m in zip(p, names, strict=True)).replace("X", letter)

    for _ in range(int(os.environ.get("GRID_CASES", "25"))):
        terms = [
            (dice.choice([-1, 1, 2, 30]), [dice.randint(-1, 1) for _ in names])
            for _ in range(dice.randint(1, 7))
        ]
        text = " + ".join(f"({c})({typed(p, 'x')})({typed(p, 'z')})" for c, p in terms)
        verdicts.add(check(text, lambda x, z, t=terms: sum(c * at(p, x) * at(p, z) for c, p in t)))
    assert verdicts == {True, False}


@pytest.mark.parametrize("svm", ["c-svc", "nu-svr", "one-class"])
def test_a_typed_kernel_has_the_optimum_of_the_named_one(svm):
    problem = Problem([[1, 0], [0, 1], [2, 2], [-1, 1], [0, 0]], [1, -1, 1, -1, 1], svm=svm)
    typed = explain(with_kernel(problem, "(2 x·z + 3)^2")).as_json()["exact"]
    named = solve(problem.replace(kernel="poly", degree=2, gamma=2, coef0=3)).exact
    assert (F(typed["objective"]), F(typed["b"])) == (named.objective, named.b)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        *((text, BadInput) for text in ["rfb", "", "exp(x·z)", "x·x'", "x·y", "√2 x·z", "x, z"]),
        ("x·z = 3", BadInput),
        *((text, TooLarge) for text in ["(x·z)^7", "x31 z31", "1e40 x·z", "x" * 10_001]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_decided_is_not_called_no_kernel(text, error):
    with pytest.raises(error) as refusal:
        read_kernel(text)
    assert "not a kernel" not in str(refusal.value)


def test_the_refusal_can_be_pickled():
    with pytest.raises(NotAKernel) as refusal:
        read_kernel("x1 + z1")
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_the_command_works_the_problem_in_the_map(capsys):
    assert main(["explain", "--points", XOR, "-C", "inf", "--kernel", "(1 + x·z)^2", "--json"]) == 0
    content = json.loads(capsys.readouterr().out)
    assert content["exact"]["alpha"] == ["1/8"] * 4
    assert {"weight": "2", "polynomial": "x1*x2"} in content["kernel"]["feature_map"]
    assert main(["explain", "--kernel", "x1 z1 + (x1 + x2)(z1 + z2)"]) == 0
    assert "φ(x) = (x₁, x₁ + x₂)" in capsys.readouterr().out


@pytest.mark.parametrize("data", [[], ["--points", XOR]])
def test_the_command_gives_status_2_and_a_witness(capsys, data):
    assert main(["explain", *data, "--kernel", "x·z − (x·z)²", "--json"]) == 2
    printed = capsys.readouterr()
    assert "not a kernel" in printed.err
    assert F(json.loads(printed.out)["kernel"]["witness"]["value"]) < 0


@pytest.mark.parametrize("more", [["--gamma", "2"], ["--map", "x1"]])
def test_a_formula_takes_no_other_kernel_option(capsys, more):
    assert main(["explain", "--points", XOR, "--kernel", "x·z", *more]) == 2
    assert more[0] in capsys.readouterr().err
