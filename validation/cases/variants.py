"""Variants of cases: the same data with another intercept, loss, ν or class weights."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qp_svm import BadNu, NotSeparable, Problem, truth_of
from qp_svm.problem import Number
from validation.cases.case import FORMULATION, Case, Row, cases_from
from validation.cases.shapes import scaled
from validation.cases.synthetic import OVERLAP

# With a free b, the equality Σα y = 0 makes the data's distance from the origin harmless. Without
# it, coordinate descent takes half a million steps or more on these cases.
_SLOW_WITHOUT_FREE_B = (
    *("one-dimension", "linear-small-units", "linear-far-from-origin", "linear-sixty-rows"),
    *("rbf-small-gamma", "iris-raw", "classes-iris-raw"),
    *("svr-far-from-origin", "svr-rbf-small-gamma"),
)
# The variants that svm="all" adds. Each key becomes the ending of a name: "wine-raw.squared".
_VARIANTS: dict[str, dict[str, Any]] = {
    "no-intercept": {"intercept": "none"},
    "penalised": {"intercept": "penalised"},
    "squared": {"loss": "squared-hinge"},
    "squared-penalised": {
        "loss": "squared-hinge",
        "intercept": "penalised",
        "intercept_scaling": 3,
    },
    "balanced": {"class_weight": "balanced"},
}


def dealt_variants(cases: list[Case], with_their_own: bool = True) -> list[Case]:
    """Return one variant of each case. The cases take the `_VARIANTS` in turn, which saves time.

    `with_their_own` adds the special cases of `variant_cases`.
    """
    problem, variants = cases[0].problem, []
    for turn, (ending, changes) in enumerate(_VARIANTS.items()):
        applies = problem.is_classifier if "class_weight" in changes else problem.uses("loss")
        if not applies:
            continue
        varied = [restated(case, **changes) for case in cases[turn :: len(_VARIANTS)]]
        if with_their_own and problem.is_plain:
            varied += variant_cases(changes)
        variants += [replace(case, name=f"{case.name}.{ending}") for case in varied if case]
    return variants


def restated(case: Case, **changes: Any) -> Case | None:
    """Return the case with these changes, or None if it then has no margin and so no optimum."""
    if not changes:
        return case
    problem = case.problem.replace(**changes)
    if problem.may_lack_margin:
        try:
            truth_of(problem)
        except (NotSeparable, BadNu):
            return None
    slow = case.slow or (problem.intercept != "free" and case.name in _SLOW_WITHOUT_FREE_B)
    reason = f"Restated from a case with this purpose: {case.reason}"
    return replace(case, reason=reason, problem=problem, slow=slow)


def with_rbf_gamma(problem: Problem, gamma: Number) -> Problem:
    """Give an RBF problem this γ, and rescale X so that K, and so the optimum, stays the same."""
    if problem.kernel != "rbf":
        return problem
    changed = problem.replace(gamma=gamma)
    return changed.replace(X=problem.X * math.sqrt(problem.gamma / changed.gamma))


def variant_cases(changes: Mapping[str, Any]) -> list[Case]:
    """Return cases for the mistakes that only a C-SVC with another intercept or loss can make."""
    stated = FORMULATION | dict(changes)
    rays = np.array([[1, 1], [2, 2], [3, 3], [1, 0]]), np.r_[1, -1, 1, -1]
    mirrored = np.array([[1, 2], [-1, -2], [2, -1], [-2, 1]]), np.r_[1, 1, -1, -1]
    rows: list[Row] = []
    if stated["intercept"] != "free":
        rows += [
            ("one-ray", "Both classes lie on one ray from the origin.", rays, {"C": 2}),
            ("mirrored", "With each x, −x is in the same class: w = 0.", mirrored, {}),
            ("off-centre", "Centring the data changes the answer.", scaled(OVERLAP, 1, 3), {}),
        ]
    if stated["loss"] != "hinge":
        X, y = OVERLAP
        outlier = np.vstack([X, [6, 6]]), np.r_[y, -1]
        rows.append(("alpha-above-C", "α is 2Cξ, and has no upper bound.", outlier, {"C": 0.5}))
    return list(cases_from("linear", rows, **stated))
