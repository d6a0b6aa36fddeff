"""Decide which rules the cases of a run agree on. A rule is a mistake, such as "uses C/n".

On a small problem, an answer may match a wrong C or a wrong formula for b by chance. A real mistake
is made on every case. So each rule that matches one answer is tested on all the others.
"""

from collections.abc import Sequence

import numpy as np

from qp_svm.kernels import kernel_sum
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import Agreement, Judged, Rule


def agree(cases: Sequence[tuple[frozenset[Rule], Judged]]) -> Agreement:
    """Return the rules that the run supports. Each case is (its matching rules, its report).

    A rule that matches one or two cases is dropped if any case contradicts it. A rule that matches
    more may miss some, because a second fault or low accuracy can hide the first fault.
    """
    agreement = {}
    with np.errstate(all="ignore"):
        for rule in frozenset().union(*(fits for fits, _ in cases)):
            others = [judged for fits, judged in cases if rule not in fits]
            support, against = len(cases) - len(others), sum(_is_against(rule, o) for o in others)
            misses = th.MISSES_IF_FITTED if 0 < rule.value < np.inf else th.MISSES_IF_USUAL
            if against <= (misses * support if support >= th.ENOUGH_CASES else 0):
                agreement[rule] = support
    return agreement


def beyond_stopping(ordinary: Sequence[Judged]) -> Rule | None:
    """Return evidence that the solver has a fault and did not only stop early, or None."""
    early = [one for one in ordinary if any(f.code == "stopped-early" for f in one.diagnosis)]
    if len(kernels := {one.problem.kernel_name for one in early}) == 1:
        (kernel,) = kernels
        others = [one for one in ordinary if one.problem.kernel_name != kernel]
        is_every_case = len(early) + len(others) == len(ordinary)
        if is_every_case and min(len(early), sum(map(_has_right_alpha, others))) >= th.ENOUGH_CASES:
            text = f"That happens on every ordinary case with the {kernel} kernel, and on no other"
            return _doubt(f"{text}: check how it computes that kernel.")
    if any(_dual_objective(one) < -th.DUST * one.truth.objective for one in early if one.truth):
        text = (
            "On some case of this run, its dual objective even ends below 0, its value at α = 0. "
            "If it starts from α = 0, check the step, or the objective that it is given."
        )
        return _doubt(text)
    return None


def _has_right_alpha(one: Judged) -> bool:
    return one.answer.alpha is not None and all(f.code == "wrong-b" for f in one.diagnosis)


def _dual_objective(one: Judged) -> float:
    """Return Σα − ½‖w‖² for a two-class C-SVC with hinge loss and free b. Otherwise NaN."""
    problem, coef = one.problem, one.answer.dual_coef(one.problem)
    if coef is None or not problem.is_plain:
        return np.nan
    return float(coef @ problem.y - coef @ kernel_sum(problem, coef) / 2)


def _is_against(rule: Rule, case: Judged) -> bool:
    """Whether this case, whose findings do not name the rule, contradicts the rule."""
    if case.truth is None or not case.answer.finite or case.answer.empty:
        return False
    is_in_range = any("low" in one.values and rule in one.fits for one in case.diagnosis)
    return not is_in_range and bool(rule.would_show(rule, case))


def _doubt(text: str) -> Rule:
    return Rule(text, _never, about="progress")


def _never(_: Rule, __: Judged) -> bool:
    return False
