"""Read the formulas back from the page, and evaluate them in fractions.

The Lagrangians here are stated afresh from the textbooks, and share nothing with the outline.
"""

import math
import operator
import os
import random
import re
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import pytest

from qp_svm import BadNu, NotSeparable, Problem, explain, solve
from qp_svm.display import Formula, Heading, Paragraph, to_latex
from qp_svm.display.mathml import to_mathml
from qp_svm.display.terminal import to_text

CASES = int(os.environ.get("GRID_CASES", "6"))
TOKEN = re.compile(r"\d+(?:/\d+|\.\d+)?|[^\W\d_](?:_(?:\d+|[ij]|\{ij\}))?(?:\^\*)?|\S")
CLOSERS = {"(": ")", "[": "]", "{": "}", "‖": "‖"}
RELATIONS = {"=": operator.eq, "≥": operator.ge, "≤": operator.le}


class Reader:
    """Turns a formula into a function of its symbols. A product of two vectors is their dot."""

    def __init__(self, source):
        source = re.sub(r"φ\((x_\w+)\)", r"\1", source).replace("½", "(1/2)")
        self.tokens = [*TOKEN.findall(source), ""][::-1]

    def take(self, *tokens):
        return self.tokens[-1] in tokens and self.tokens.pop()

    def sum(self, closer=""):
        terms = []
        while self.tokens[-1] not in (closer, ","):
            sign = -1 if self.take("+", "−") == "−" else 1
            terms.append((sign, self.product(closer)))
        return lambda at: sum(sign * term(at) for sign, term in terms)

    def product(self, closer):
        factors = []
        while self.tokens[-1] not in ("+", "−", ",", closer):
            self.take("·")
            if sigma := self.take("Σ_i", "Σ_j"):
                body = self.product(closer)
                factors.append(
                    lambda at, k=sigma[-1], f=body: sum(f(at | {k: i}) for i in at["rows"])
                )
            else:
                factors.append(self.factor())

        def value(at):
            result = 1
            for factor in factors:
                result = np.dot(result, factor(at))
            return result

        return value

    def factor(self):
        token = self.tokens.pop()
        if token in CLOSERS:
            parts = [self.sum(CLOSERS[token])]
            while self.take(","):
                parts.append(self.sum(CLOSERS[token]))
            self.tokens.pop()
            base = parts[0] if len(parts) == 1 else lambda at: np.array([p(at) for p in parts])
        else:
            base = lambda at: F(token) if token[0].isdigit() else symbol(token, at)  # noqa: E731
        if self.take("/"):
            below = self.factor()
            return lambda at: base(at) / below(at)
        if self.take("^"):
            assert self.tokens.pop() == "2"
            return lambda at: np.dot(base(at), base(at))
        return base


def symbol(token, at):
    letter, index, star = re.fullmatch(r"(.)(?:_\{?(\w+)\}?)?(\^\*)?", token).groups("")
    if index == "ij":
        return np.dot(at["x"][at["i"]], at["x"][at["j"]])
    if not index:
        return at["C alone" if letter == "C" else letter]
    return at[letter + star][at[index] if index in "ij" else int(index) - 1]


def evaluate(source, at):
    return Reader(source).sum()(at)


def images(problem):
    """(2xz + 1)² has the rational map (2x², 2x, 1)."""
    X = problem.exact.X
    if problem.kernel == "poly":
        return [np.array([2 * x * x, 2 * x, F(1)]) for (x,) in X]
    return list(X)


def given(problem):
    exact = problem.exact
    return {
        "rows": [i for i in range(problem.n_rows) if exact.weights[i]],
        "x": images(problem),
        "y": list(exact.y),
        "C alone": exact.C,
        "C": exact.upper,
        "v": exact.weights,
        "ν": exact.nu,
        "n": sum(exact.weights),
    }


def lagrangian(problem, at):
    svm, w, b, t = problem.svm, at["w"], at["b"], at["ρ"]
    hard, squared = math.isinf(problem.C), problem.loss != "hinge"
    L = w @ w / 2
    if problem.intercept == "penalised":
        L += (b / problem.exact.intercept_scaling) ** 2 / 2
    if svm in ("nu-svc", "one-class"):
        L -= at["ν"] * at["n"] * t
    elif svm == "nu-svr":
        L += at["C alone"] * at["ν"] * at["n"] * at["ε"]
    for i in at["rows"]:
        f, y = w @ at["x"][i] + b, at["y"][i]
        holds_by = {
            "c-svc": {"": y * f - 1},
            "nu-svc": {"": y * f - t},
            "one-class": {"": f - t},
        }.get(svm, {"": at["ε"] - (y - f), "^*": at["ε"] - (f - y)})
        for star, surplus in holds_by.items():
            alpha, xi, mu = (at[letter + star][i] for letter in "αξμ")
            if hard:
                L -= alpha * surplus
            else:
                L += at["C"][i] * xi**2 if squared else (at["C"][i] - mu) * xi
                L -= alpha * (surplus + xi)
    return L


def point(problem, conditions, dice):
    """Random values that meet the named stationarity conditions, and no others."""
    at, n = given(problem), problem.n_rows

    def draw(count):
        return np.array([F(dice.randint(1, 10**6), 997) for _ in range(count)])

    at |= {letter + star: draw(n) for letter in "αξμ" for star in ("", "^*")}
    at["w"], (at["b"], at["ρ"], epsilon) = draw(len(at["x"][0])), draw(3)
    at["ε"] = epsilon if problem.svm == "nu-svr" else problem.exact.epsilon
    rows, alpha, other = at["rows"], at["α"], at["α^*"]
    if not problem.is_regressor:
        other *= 0
    signs = np.array(at["y"] if problem.is_classifier else [1] * n)
    has_b = problem.svm != "one-class" and problem.intercept != "none"
    if "b" in conditions and problem.intercept == "free":
        alpha[0] -= signs[0] * (signs * (alpha - other))[rows].sum()
    if "width" in conditions:
        factor = at["ν"] * sum(at["C"]) / (alpha + other)[rows].sum()
        alpha *= factor
        other *= factor
    at["β"] = coefficients = signs * (alpha - other)
    if "b" in conditions and problem.intercept == "penalised":
        at["b"] = problem.exact.intercept_scaling**2 * coefficients[rows].sum()
    if not has_b:
        at["b"] = 0
    if "slack" in conditions:
        for star in ("", "^*"):
            for i in rows:
                if problem.loss == "hinge":
                    at["μ" + star][i] = at["C"][i] - at["α" + star][i]
                else:
                    at["ξ" + star][i] = at["α" + star][i] / (2 * at["C"][i])
    if "w" in conditions:
        at["w"] = sum(coefficients[i] * at["x"][i] for i in rows)
    return at


def one_number(at):
    """With one coordinate, the page writes w and x as numbers."""
    return at | {"w": at["w"][0], "x": [x[0] for x in at["x"]]} if len(at["w"]) == 1 else at


def condition_named(reason):
    for words, name in [("slack", "slack"), (" b ", "b"), ("in ρ", "width"), ("in ε", "width")]:
        if words in reason:
            return {name}
    return {"w"} if re.search("w itself|equal to", reason) else set()


KINDS = {
    "hard": {"C": math.inf},
    "soft": {},
    "squared": {"loss": "squared-hinge"},
    "no b": {"intercept": "none"},
    "penalised": {"intercept": "penalised", "intercept_scaling": 3},
    "nu-svc": {"svm": "nu-svc"},
    "epsilon-svr": {"svm": "epsilon-svr"},
    "squared svr": {"svm": "epsilon-svr", "loss": "squared-hinge"},
    "svr, no b": {"svm": "epsilon-svr", "intercept": "none"},
    "penalised svr": {"svm": "epsilon-svr", "intercept": "penalised", "intercept_scaling": 2},
    "nu-svr": {"svm": "nu-svr"},
    "one-class": {"svm": "one-class"},
}


def problems(kind):
    """Small grids, with repeated points and ties. Seven features are too many to write out."""
    dice, options, done = random.Random(kind), KINDS[kind], 0
    while done < CASES:
        features, kernel = [(2, {}), (1, {"kernel": "poly"}), (7, {}), (1, {})][done % 4]
        n = dice.choice([3, 4, 5])
        X = [[dice.randint(-1, 1) for _ in range(features)] for _ in range(n)]
        y = [1, -1, *(dice.choice([1, -1]) for _ in range(n - 2))]
        if "svr" in kind:
            y = [dice.randint(-2, 2) for _ in range(n)]
        numbers = {
            "C": dice.choice([F(1, 4), 1, 3]),
            "nu": dice.choice([F(1, 4), F(1, 2), F(2, 3), 1]),
            "epsilon": dice.choice([0, F(1, 2), 3]),
            "sample_weight": [2, 1, 0, 3, 1][:n] if done % 3 == 2 else None,
        }
        problem = Problem(X, y, degree=2, gamma=2, coef0=1, **kernel, **(numbers | options))
        try:
            solve(problem)
        except (BadNu, NotSeparable):
            continue
        done += 1
        yield problem


def formulas(blocks):
    sources = (block.source for block in blocks if isinstance(block, Formula))
    return [line for source in sources for line in source.replace("\n  =", " =").splitlines()]


def check_the_way_to_the_dual(problem, derivation):
    dice = random.Random(0)
    at = point(problem, set(), dice)
    general, *written_out, _ = formulas(derivation.steps["The Lagrangian"])
    for source in filter(None, [general, "".join(written_out)]):
        assert evaluate(source.split(" = ")[1], one_number(at)) == lagrangian(problem, at)

    conditions, lines = set(), 0
    for before, block in pairwise(derivation.steps["The dual"]):
        if isinstance(block, Heading) and block.text != "The dual program":
            conditions = set()
        if not (isinstance(block, Formula) and isinstance(before, Paragraph)):
            continue
        name, source = block.source.splitlines()[0].split(" = ")
        if name == "L":
            conditions |= condition_named(to_text(before.text))
        at = point(problem, conditions, dice)
        sign = 1 if name == "L" else -1
        assert sign * evaluate(source, one_number(at)) == lagrangian(problem, at), source
        lines += 1
    assert lines >= 14
    assert "w" in conditions


def optimum(problem, derivation):
    """The symbols at the optimum that the JSON gives, with w and b not divided by ρ."""
    exact, at, n = derivation.as_json()["exact"], given(problem), problem.n_rows
    alpha = list(map(F, exact["alpha"]))
    at |= {"α": alpha[:n], "α^*": alpha[n:], "ρ": F(exact.get("rho", 1))}
    at["ε"] = F(exact.get("epsilon", 0))
    scale = at["ρ"] if problem.svm == "nu-svc" else 1
    at["β"] = [F(c) * scale for c in exact["dual_coef"]]
    at["w"] = sum(c * x for c, x in zip(at["β"], at["x"], strict=True))
    at["b"] = F(exact["b"]) * scale
    f, y = np.array([at["w"] @ x + at["b"] for x in at["x"]]), np.array(at["y"])
    short = {"one-class": -f, "nu-svc": at["ρ"] - y * f}.get(problem.svm, y - f - at["ε"])
    at["ξ"], at["ξ^*"] = np.maximum(short, 0), np.maximum(f - y - at["ε"], 0)
    return one_number(at) | {"D": -F(exact["objective"])}


def check_the_solving(problem, derivation):
    """Every equation and inequality with no free index holds at the optimum."""
    at, checked = optimum(problem, derivation), 0
    for title, blocks in derivation.steps.items():
        if title in ("The goal", "The Lagrangian", "The dual", "The function f"):
            continue
        for line in formulas(blocks):
            is_general = "_i" in line and "Σ" not in line
            if is_general or re.search(r"⇒|min|subject|margin|^[αβ](\^\*)? =|, ξ|φ\([^x]", line):
                continue
            line = re.sub(r'"[^"]*"| ≈ \S+', "", line).strip()
            if re.search(r"\.\d{4}", line):  # a fraction that was too long to print is rounded
                continue
            parts = re.split(" ([=≥≤]) ", line)
            values = [evaluate(side, at) for side in parts[::2]]
            for relation, (left, right) in zip(parts[1::2], pairwise(values), strict=True):
                assert np.all(RELATIONS[relation](left, right)), (title, line)
                checked += 1
    assert checked > 6
    if problem.n_features <= 2:
        f = formulas(derivation.steps["The function f"])[0].split(" = ")[-1]
        for x, image in zip(problem.exact.X, at["x"], strict=True):
            expected = np.dot(at["w"], image) + at["b"]
            assert evaluate(f, {"x": x if len(x) > 1 else x[0]}) == expected
    assert (
        evaluate(
            formulas(derivation.steps["Primal equals dual"])[0].split('"')[2].split("=")[0], at
        )
        == -at["D"]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_line_holds_exactly_on_a_grid(kind):
    for problem in problems(kind):
        derivation = explain(problem)
        check_the_way_to_the_dual(problem, derivation)
        if problem.svm != "c-svc":  # whose solving steps test_derivation.py checks
            check_the_solving(problem, derivation)


def test_a_line_is_false_without_its_condition():
    """So the test above can fail."""
    problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], svm="nu-svc")
    last = [line for line in formulas(explain(problem).steps["The dual"]) if line[0] == "L"][-1]
    every = {"b", "width", "slack", "w"}
    for dropped in every:
        at = point(problem, every - {dropped}, random.Random(0))
        assert evaluate(last.removeprefix("L = "), at) != lagrangian(problem, at)


@pytest.mark.parametrize("svm", ["nu-svc", "epsilon-svr", "nu-svr", "one-class"])
@pytest.mark.parametrize(("rows", "kernel"), [(4, "rbf"), (40, "linear")])
def test_the_other_svms_are_written_in_every_form(svm, rows, kernel):
    X = np.random.default_rng(0).normal(size=(rows, 2)).round(1) + 1
    y = np.sign(X[:, 0] - np.median(X[:, 0]) + 0.01) if svm == "nu-svc" else X[:, 0] * X[:, 1]
    problem = Problem(X, y, svm=svm, kernel=kernel, gamma=1)
    derivation = explain(problem)
    assert derivation.as_json()["objective"] == solve(problem).objective
    assert "U+" not in to_latex(derivation.document())
    assert all(to_mathml(line) for step in derivation.steps.values() for line in formulas(step))
    for line in formulas(derivation.steps["Primal equals dual"]):
        shown = F(re.split("[=≈]", line)[-1].replace("−", "-"))
        assert shown == pytest.approx(solve(problem).objective, rel=1e-5)
