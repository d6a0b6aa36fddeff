"""Which rules the cases of a run agree on.

A small answer fits some wrong C, or some formula for b, by chance. A solver that really follows a
rule follows it on every case, so each rule that fits one answer is tried against all the others.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from qp_svm import Problem
from qp_svm.kernels import kernel_sum
from validation.answers import Answer
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import Agreement, Finding, Rule
from validation.diagnosis.intercept import Rows, formulas_for_b
from validation.diagnosis.mistakes import usual_Cs
from validation.diagnosis.multipliers import constant_starts, is_rounded


class Judged(Protocol):
    """What is needed here of a `Report`."""

    @property
    def problem(self) -> Problem: ...
    @property
    def answer(self) -> Answer: ...
    @property
    def truth(self) -> Any: ...
    @property
    def diagnosis(self) -> list[Finding]: ...


def agree(cases: Sequence[tuple[frozenset[Rule], Judged]]) -> Agreement:
    """From each case's rules that fit, and its two-class report: the rules that stand.

    A rule that fits one or two cases falls if any other contradicts it. One that fits more may miss
    some, since a solver can have a second fault, or be too rough to show the first.
    """
    agreement = {}
    with np.errstate(all="ignore"):
        for rule in frozenset().union(*(fits for fits, _ in cases)):
            others = [judged for fits, judged in cases if rule not in fits]
            support, against = len(cases) - len(others), sum(_against(rule, others))
            misses = th.MISSES_IF_FITTED if 0 < rule.value < np.inf else th.MISSES_IF_USUAL
            if against <= misses * support * (support >= th.ENOUGH_CASES):
                agreement[rule] = support
    return agreement


def beyond_stopping(ordinary: Sequence[Judged]) -> Rule | None:
    """What the ordinary cases show against the solver's merely having stopped too soon."""
    early = [one for one in ordinary if any(f.code == "stopped-early" for f in one.diagnosis)]
    for kernel in dict.fromkeys(one.problem.kernel_name for one in early):
        own = sum(one.problem.kernel_name == kernel for one in ordinary)
        is_all = own == len(early) and all(one.problem.kernel_name == kernel for one in early)
        others = [one for one in ordinary if one.problem.kernel_name != kernel]
        if is_all and min(own, sum(map(_has_right_alpha, others))) >= th.ENOUGH_CASES:
            text = f"That happens on every ordinary case with the {kernel} kernel, and on no other"
            return Rule("progress", f"{text}: check how it computes that kernel.")
    if any(_dual_objective(one) < -th.DUST * one.truth.objective for one in early if one.truth):
        text = (
            "In this run its dual objective even ends below the 0 that α = 0 has, which steps that "
            "each improve it cannot do: check the step, or the objective that it is given."
        )
        return Rule("progress", text)
    return None


def _has_right_alpha(one: Judged) -> bool:
    return one.answer.alpha is not None and all(f.code == "wrong-b" for f in one.diagnosis)


def _dual_objective(one: Judged) -> float:
    """Σα − ½‖w‖², for the plain C-SVC; NaN for another problem."""
    problem, coef = one.problem, one.answer.dual_coef(one.problem)
    if coef is None or not problem.is_plain:
        return np.nan
    return float(coef @ problem.y - coef @ kernel_sum(problem, coef) / 2)


def _against(rule: Rule, others: list[Judged]) -> Iterator[bool]:
    for other in others:
        if other.truth is not None and other.answer.finite and not other.answer.empty:
            yield bool(_would_show(rule, other))


def _would_show(rule: Rule, other: Judged) -> Any:
    """Whether a solver that followed the rule would have answered this case otherwise."""
    problem, answer, truth = other.problem, other.answer, other.truth
    match rule.about:
        case "b":
            return answer.b is not None and _misses_b(rule, problem, answer, truth.alpha)
        case "start":
            return answer.alpha is not None and rule not in constant_starts(problem, answer.alpha)
        case "digits":
            return answer.alpha is not None and not is_rounded(answer.alpha, int(rule.value))
        case "C" | "C times":
            fitted = rule.value * (problem.C if rule.about == "C times" else 1)
            used = fitted or usual_Cs(problem).get(rule.name, problem.C)
            return _binds(other, min(used, problem.C)) and not np.isclose(used, problem.C, atol=0)
        case "class weights":
            return problem.weights @ problem.y != 0 and _binds(other, problem.C)
        case "row weights":
            return problem.sample_weight is not None and _binds(other, problem.C)
        case "intercept":
            return np.prod(truth.b_interval) > th.FINISHED
        case "ridge":
            return rule.value * truth.alpha.max() > th.LARGEST_MISFIT
        case "predict":
            return any(finding.code == "inconsistent" for finding in other.diagnosis)
        case "objective":
            return truth.w_norm > 0
    return rule.about == f"{problem.kernel_name} kernel"


def _binds(other: Judged, C: float) -> bool:
    reached = np.abs(other.truth.dual_coef) > (1 - th.DUST) * C * other.problem.weights
    return bool(other.problem.loss != "hinge" or reached.any())


def _misses_b(rule: Rule, problem: Problem, answer: Answer, alpha: np.ndarray) -> bool:
    """`alpha` is the optimum's, for an answer that has none."""
    if (coef := answer.dual_coef(problem)) is not None:
        g = kernel_sum(problem, coef)
    elif answer.w is not None:
        g = problem.X @ answer.w
    else:
        return False
    b, rows = answer.b or 0.0, Rows(problem.y, g, alpha if answer.alpha is None else answer.alpha)
    misses = [abs(value - b) for own, value in formulas_for_b(rows, b) if own == rule]
    return bool(min(misses, default=0.0) > th.FINISHED * max(1, abs(b)))
