"""Translate between a formulation and a solver's parameters, such as `loss` and `fit_intercept`.

A parameter called `nu` or `epsilon` may be a tolerance, so no formulation is ever read from those.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.problem import INTERCEPTS, SVM_PARAMETERS
from validation.answers.estimators import LOSSES, problem_keywords, types_of
from validation.cases.case import FORMULATION, formulation

# What each value of each parameter means. True means an intercept of any kind.
_MEANINGS: dict[str, dict[Any, Any]] = {
    "svm": {name: name for name in SVM_PARAMETERS},
    "intercept": {name: name for name in INTERCEPTS} | {False: "none", True: True},
    "fit_intercept": {False: "none", True: True},
    "loss": LOSSES | {"squared-hinge": "squared-hinge"},
}
WORDS = (*_MEANINGS, "intercept_scaling")


def said_by(settings: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """(parameter, keyword of `Problem`, value) for each setting whose meaning is known."""
    return [
        (name, name.removeprefix("fit_"), _MEANINGS[name][value])
        for name, value in settings.items()
        if name in _MEANINGS and isinstance(value, str | bool) and value in _MEANINGS[name]
    ]


def own_problem(
    lineage: Sequence[str], names: Sequence[str], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The keywords of `FORMULATION` that an estimator's class and these settings state."""
    if settings.get("penalty") in ("l1", "elasticnet"):
        raise BadInput(f"penalty = {settings['penalty']!r} is no problem that qp-svm can state")
    stated = {key: value for _, key, value in said_by(settings) if value is not True}
    if (types := types_of(lineage)) and "svm" not in stated:
        takes_nu = "nu" in names and "epsilon" not in names
        stated["svm"] = "nu-svr" if "nu-svr" in types and takes_nu else types[0]
    stated |= problem_keywords(lineage, settings)
    if "intercept_scaling" in settings:
        stated["intercept_scaling"] = settings["intercept_scaling"]
    return {name: value for name, value in stated.items() if name in FORMULATION}


def spelt(problem: Problem, defaults: Mapping[str, Any], as_sklearn: bool) -> dict[str, Any]:
    """Return the problem's value for each of `WORDS`, in the style of the solver's defaults."""
    words = formulation(problem) | {"fit_intercept": problem.intercept != "none"}
    if isinstance(defaults.get("intercept"), bool):
        words["intercept"] = words["fit_intercept"]
    usual = str(defaults.get("loss"))
    if "_" in usual or (as_sklearn and usual != "squared-hinge"):
        of_tube = problem.is_regressor and usual != "hinge"
        loss = "epsilon_insensitive" if of_tube else "hinge"
        words["loss"] = loss if problem.loss == "hinge" else f"squared_{loss}"
    return words
