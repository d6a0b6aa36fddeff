"""The formulations next to a problem's own, and what to say of an answer that solves one."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.problem import INTERCEPTS, LOSSES, SVM_PARAMETERS
from validation.diagnosis import mistakes
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Finding, Rule

Changes = dict[str, Any]  # keywords for `problem.replace`
Findings = tuple[Finding, ...]


def other_formulations(problem: Problem) -> Iterator[tuple[Changes, Findings]]:
    """With another intercept or loss, and then with both; and with other weights."""
    if "loss" in SVM_PARAMETERS[problem.svm]:
        others = [name for name in INTERCEPTS if name != problem.intercept]
        intercepts: list[tuple[Changes, Findings]]
        intercepts = [({"intercept": name}, (mistakes.other_intercept(name),)) for name in others]
        if problem.intercept == "penalised" and problem.intercept_scaling != 1:
            message = "It penalises b by ½b², and so ignores the intercept's scaling."
            finding = Finding("penalised-intercept", message, rules=(Rule("intercept", message),))
            intercepts.append(({"intercept_scaling": 1}, (finding,)))
        (loss,) = set(LOSSES) - {problem.loss}
        losses = [({"loss": loss}, (mistakes.other_loss(problem),))] * math.isfinite(problem.C)
        yield from intercepts + losses
        for (one, its), (other, theirs) in itertools.product(intercepts, losses):
            yield one | other, theirs + its
    if problem.sample_weight is not None:
        yield {"sample_weight": None, "class_weight": None}, (mistakes.UNWEIGHTED,)
    elif problem.svm == "c-svc" and math.isfinite(problem.C):
        counts = np.array([(problem.y < 0).sum(), (problem.y > 0).sum()])
        negative, positive = problem.C * counts.mean() / counts
        yield {"class_weight": "balanced"}, mistakes.class_weights(problem, negative, positive)[:1]


def least_squares(problem: Problem) -> Changes:
    """Regression on the labels, with the squared loss and no tube."""
    data = {"y": problem.y, "sample_weight": problem.sample_weight, "class_weight": None}
    return data | {"svm": "epsilon-svr", "epsilon": 0, "loss": "squared-hinge"}


def other_value(problem: Problem, name: str, used: float) -> Finding:
    """For an answer that is optimal with this C, ν or ε."""
    if name == "C":
        return mistakes.wrong_C(problem, used)
    symbol, right = {"nu": "ν", "epsilon": "ε"}[name], getattr(problem, name)
    message = f"It solves the problem with {symbol} = {used:.3g}; {symbol} should be {right:g}."
    rules = [mistakes.fitted_rule("objective", symbol, used)]
    rules += [mistakes.fitted_rule("objective", f"{symbol} times", used / right)] if right else []
    return Finding(f"wrong-{name}", message, {"used": used, name: right}, rules=tuple(rules))


def other_sign(problem: Problem) -> Finding:
    why = "the classes are swapped"
    if not problem.is_classifier:
        why = "dual_coef should be " + ("α − α*" if problem.is_regressor else "α, and positive")
    message = f"It is the optimum with its sign reversed: {why}."
    return Finding("sign-convention", message, rules=(Rule("objective", why),))


def other_scale(
    problem: Problem, scale: float, rho: float | None, norm: float = math.nan
) -> tuple[Finding, bool]:
    """For an answer that is `scale` times the optimum; with whether that is a usual scale."""
    n, textbooks = float(problem.weights.sum()), {}
    if problem.svm == "one-class":
        textbooks = {
            "Its α sum to 1, as in the textbook; in LIBSVM's scale they sum to νn. Multiply α and "
            "b by νn.": 1 / (problem.nu * n)
        }
    elif problem.svm == "nu-svc" and rho:
        divide = "LIBSVM's scale puts the margin at 1: divide the coefficients and b by ρ"
        textbooks = {
            f"Its margin is at ρ, as in the textbook. {divide}, or return rho beside alpha.": rho,
            f"Its α sum to ν and its margin is at ρ, as in the textbook. {divide}.": rho / n,
        }
    names = mistakes.names_of(scale, textbooks, th.ROUGHLY)
    if problem.is_classifier and not names:
        return mistakes.wrong_scale("f", scale, norm), mistakes.is_one(norm, 2 * scale, scale / 2)
    rules = (
        *(Rule("objective", name) for name in names),
        mistakes.fitted_rule("objective", "", scale),
    )
    message = f"Its f is {scale:.4g} times the optimum's. {HOW}"
    return Finding("wrong-scale", message, {"scale": scale}, rules=rules), bool(names)
