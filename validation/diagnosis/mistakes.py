"""The wrong values that solvers often use, and what is said of an answer that fits one."""

import math
import shlex
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from qp_svm import Problem
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Finding, Rule


def with_option(finding: Finding, **keywords: Any) -> Finding:
    """Add how to make the problem that the answer solves the one that is judged."""
    options, arguments = [], []
    for name, value in keywords.items():
        text = (
            ",".join(f"{k}:{v:g}" for k, v in value.items()) if isinstance(value, dict) else value
        )
        options.append(f"--{name.replace('_', '-')} {shlex.quote(str(text))}")
        arguments.append(f"{name}={value!r}")
    option = " ".join(options)
    advice = f"If that is meant, give {option} (from Python, {', '.join(arguments)})."
    return replace(finding, message=f"{finding.message} {advice}", option=option)


def other_intercept(name: str) -> Finding:
    message = {
        "none": "It solves the problem with b fixed at 0.",
        "penalised": "It penalises b like a weight, ½(‖w‖² + b²), as a column of ones and "
        "LinearSVC do.",
        "free": "It solves the problem with a free b, which costs nothing.",
    }[name]
    code = f"{name}-intercept".replace("none", "no")
    rule = Rule("objective" if name == "free" else "intercept", code)
    return with_option(Finding(code, message, rules=(rule,)), intercept=name)


def other_loss(problem: Problem) -> Finding:
    loss, message = "hinge", "It minimises the hinge loss, C Σ ξ; the loss should be squared."
    if problem.loss == "hinge":
        loss = "squared-hinge"
        message = (
            "It minimises the squared hinge loss, C Σ ξ², as LinearSVC does by default; the loss "
            "should be C Σ ξ."
        )
    return with_option(Finding(loss, message, rules=(Rule("objective", loss),)), loss=loss)


LEAST_SQUARES = Finding(
    "ridge",
    "It is ridge regression on the labels (a least-squares SVM), with the loss Σ (1 − y f)²: rows "
    "beyond the margin are penalised too, and should not be.",
    rules=(Rule("objective", "least squares"),),
)
UNWEIGHTED = Finding(
    "wrong-C",
    "It ignores the sample weights: each row's bound should be C × its weight.",
    rules=(Rule("row weights", "the weights are ignored"),),
)
FLOAT32 = Finding(
    "float32-kernel",
    "It solves the problem with K rounded to float32, as LIBSVM's cache holds it. This problem is "
    "too ill-conditioned for that, and a tighter tolerance does not help: keep K in float64.",
)
HARD_MARGIN = Rule("C", "the hard margin, which any large enough C gives", math.inf)


def usual_Cs(problem: Problem) -> dict[str, float]:
    """What C becomes under the other common ways to write the objective."""
    C, n, ignored = problem.C, problem.n_rows, "1, as when C is ignored"
    if math.isinf(C):
        return {ignored: 1.0} | {f"{10.0**k:g} in place of ∞": 10.0**k for k in range(11)}
    values = {
        "C/n, as when the loss is averaged": C / n,
        "C/2, as when ‖w‖² lacks its ½": C / 2,
        "2C": 2 * C,
        "nC": n * C,
        "C/(2n), as when the loss is averaged and ‖w‖² lacks its ½": C / (2 * n),
        ignored: 1.0,
        "1/C, as when C weighs ‖w‖² and not the loss": 1 / C,
        "1/(nC), as when C is used as Pegasos's λ": 1 / (n * C),
        "1/(2nC), as when C weighs ‖w‖² against a mean loss": 1 / (2 * n * C),
        "C/10": C / 10,
        "10C": 10 * C,
    }
    return {name: value for name, value in values.items() if not math.isclose(value, C)}


def names_of(value: float, usual: dict[str, float], within: float = th.SAME_VALUE) -> list[str]:
    """The usual mistakes that give this value."""
    return [name for name, own in usual.items() if math.isclose(own, value, rel_tol=within)]


def is_round(value: float) -> bool:
    """Whether a person might have typed it. Chance gives such a value about once in a hundred."""
    return math.isclose(value, float(f"{value:.1g}"), rel_tol=th.SAME_VALUE)


def is_usual_C(problem: Problem, used: float) -> bool:
    return is_round(used) or bool(names_of(used, usual_Cs(problem)))


def fitted_rule(about: str, name: str, value: float) -> Rule:
    """`name` has {} for the value, which is rounded so that other cases can share it."""
    short = float(f"{value:.2g}")
    return Rule(about, name.format(f"{short:g}"), short)


def wrong_C(problem: Problem, used: float, what: str = "It solves the problem with") -> Finding:
    rules = [Rule("C", name) for name in names_of(used, usual_Cs(problem))]
    if math.isinf(used):
        rules = [HARD_MARGIN]
    elif math.isinf(problem.C):
        rules.append(fitted_rule("C", "a soft margin", used))
    else:
        rules.append(fitted_rule("C times", "about {} × C", used / problem.C))
        rules.append(fitted_rule("C", "whatever C is given", used))
    message = f"{what} C = {used:.4g} ({HOW}); C should be {problem.C:g}."
    return Finding("wrong-C", message, {"used": used, "C": problem.C}, rules=tuple(rules))


def ridge(added: float) -> Finding:
    message = (
        f"It solves the problem with {added:.3g} added to the diagonal of K. Remove that ridge; "
        "if a QP solver needs one, make it 1e-12 of the largest K."
    )
    return Finding("ridge", message, {"ridge": added}, rules=(fitted_rule("ridge", "", added),))


def wrong_scale(what: str, scale: float, norm: float = math.nan) -> Finding:
    message = (
        f"The right boundary at the wrong scale: {what} is {scale:.4g} times the optimum's, so the "
        f"support vectors have y·f(x) = {scale:.4g} where they should have 1. {HOW}"
    )
    normalised = [Rule("objective", "It has ‖w‖ = 1.")] * is_one(norm)
    rules = (*normalised, fitted_rule("objective", "", scale))
    return Finding("wrong-scale", message, {"scale": scale}, rules=rules)


def is_one(*values: float) -> bool:
    return any(math.isclose(value, 1, rel_tol=th.SAME_VALUE) for value in values)


def class_weights(problem: Problem, negative: float, positive: float) -> tuple[Finding, bool]:
    """For an answer with one C for each class; with whether those balance the classes."""
    totals = [problem.weights[problem.y == sign].sum() for sign in (-1, 1)]
    factors = [negative / problem.C, positive / problem.C]
    is_balanced = all(is_one(2 * f * t / sum(totals)) for f, t in zip(factors, totals, strict=True))
    message = (
        f"It uses C = {positive:.4g} for class +1 and {negative:.4g} for class −1 ({HOW}); "
        f"C should be {problem.C:g} for both."
    )
    rules = [Rule("class weights", "balanced class weights")] * is_balanced
    rules.append(fitted_rule("class weights", "a ratio of {}", positive / negative))
    finding = Finding("wrong-C", message, {"used": positive, "C": problem.C}, rules=tuple(rules))
    if math.isfinite(problem.C) and problem.arguments["class_weight"] is None:
        weights = {c: float(f"{f:.4g}") for c, f in zip(problem.classes, factors, strict=True)}
        finding = with_option(finding, class_weight="balanced" if is_balanced else weights)
    return finding, is_balanced


def count_rows(rows: Iterable[int], shown: int = 3) -> str:
    """Rows for people, who count from 1."""
    numbers = [str(row + 1) for row in rows]
    more = f" and {len(numbers) - shown:,} more" if len(numbers) > shown else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(numbers[:shown])}{more}"
