"""The use checks for values of a solver's parameters that no case gives, such as gamma="scale".

A parameter that the user has set with --arg is left alone.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from qp_svm import Problem
from validation.cases.stress import stress_of
from validation.running.results import CaseResult
from validation.running.uses import twins
from validation.running.uses.check import Try
from validation.running.uses.habits import integer_X, refit
from validation.solvers.signature import Signature
from validation.solvers.stating import said_by
from validation.solvers.use import Use

_GAMMA_WORDS = {"scale": "1 / (features × X.var())", "auto": "1 / features"}
_LOSSES = {"hinge": "C Σ ξ", "squared-hinge": "C Σ ξ²"}
_CASES_FOR_A_VALUE = 2


def offers(passed: Sequence[CaseResult], signature: Signature) -> Iterator[Try]:
    """Yield the tries. `passed` holds small cases of one kind of SVM, the most suitable first."""
    if _names(signature, "gamma"):
        yield from _gamma_words(passed, signature)
    if _names(signature, "class_weight"):
        yield from _balanced(passed)
    if passed[0].case.problem.uses("loss"):
        yield from _no_intercept(passed, signature)
        yield from _intercept_scaling(passed, signature)
        yield from _other_loss(passed, signature)


def _names(signature: Signature, name: str) -> bool:
    return name in signature.parameters and name not in {*signature.args, *signature.spelling}


def _gamma_words(passed: Sequence[CaseResult], signature: Signature) -> Iterator[Try]:
    with_gamma = [one for one in passed if "gamma" in one.case.problem.kernel_parameters]
    with_gamma.sort(key=lambda one: one.case.problem.kernel != "rbf")
    for origin, word in itertools.product(with_gamma[:_CASES_FOR_A_VALUE], _GAMMA_WORDS):
        problem, words = twins.with_gamma_word(origin.case.problem, word), {"gamma": word}
        done = f"Given gamma={word!r}, on other points"
        advice = (
            f"In scikit-learn that word means {_GAMMA_WORDS[word]}, here {problem.gamma:.4g}. "
            "If it means something else in this solver, give --arg gamma={gamma}."
        )
        guessed = "" if signature.defaults.get("gamma") == word else "gamma"
        yield Try("gamma-word", origin, problem, Use(words=words), done, advice, problem, guessed)
        yield refit(origin, problem, twins.other_data(problem), words)


def _balanced(passed: Sequence[CaseResult]) -> Iterator[Try]:
    """Only a C-SVC is tried, since scikit-learn's NuSVC accepts class weights but ignores them."""
    uneven = [one for one in passed if _is_uneven(one.case.problem)]
    words = {"class_weight": "balanced"}
    for origin in uneven[:_CASES_FOR_A_VALUE]:
        problem = origin.case.problem.replace(class_weight="balanced")
        control = twins.with_weights_as_numbers(problem)
        done = "Given class_weight='balanced'"
        advice = (
            "In scikit-learn that word weighs each class by rows / (classes × its own rows). If "
            "this solver has no such word, give --arg class_weight=None."
        )
        yield Try("balanced-weights", origin, problem, Use(words=words), done, advice, control)
        yield refit(origin, problem, twins.other_data(problem), words)


def _is_uneven(problem: Problem) -> bool:
    """Return True if "balanced" is likely to move the optimum.

    Problems with sample weights are left out, since libraries differ on what it means there.
    """
    if not problem.kind.can_be_hard or problem.sample_weight is not None:
        return False
    weights = problem.replace(class_weight="balanced").weights
    return problem.C < 3 and weights.max() > 1.15 * weights.min()


def _no_intercept(passed: Sequence[CaseResult], signature: Signature) -> Iterator[Try]:
    if name := _switch_for("intercept", signature):
        for origin, problem in _ordinary_twins(passed, intercept="none"):
            done, advice = f"Told by {name} to have no intercept", _to_leave(name, signature)
            yield Try("other-intercept", origin, problem, Use(), done, advice)


def _intercept_scaling(passed: Sequence[CaseResult], signature: Signature) -> Iterator[Try]:
    if _names(signature, "intercept_scaling"):
        penalised = [one for one in passed if one.case.problem.intercept == "penalised"]
        for scaling in (2.5, 0.5):
            for origin, problem in _ordinary_twins(penalised, intercept_scaling=scaling):
                done = f"Given intercept_scaling={scaling}"
                advice = f"The penalty on b should be ½(b / {scaling})²."
                yield Try("intercept-scaling", origin, problem, Use(), done, advice)
                # Solvers put this number into X, as a new column.
                yield from integer_X(origin, problem, f", and intercept_scaling={scaling}")


def _other_loss(passed: Sequence[CaseResult], signature: Signature) -> Iterator[Try]:
    if not _switch_for("loss", signature):
        return
    own = passed[0].case.problem
    if own.loss == "hinge":
        loss, words = "squared-hinge", ["squared_hinge", "squared-hinge"]
    else:
        loss, words = "hinge", ["hinge"]
    if own.is_regressor:
        words.append(words[0].replace("hinge", "epsilon_insensitive"))
    for (origin, problem), word in itertools.product(_ordinary_twins(passed, loss=loss), words):
        use = Use(words={"loss": word})
        advice = f"In scikit-learn that word means {_LOSSES[loss]}. {_to_leave('loss', signature)}"
        yield Try("other-loss", origin, problem, use, f"Given loss={word!r}", advice, None, "loss")


def _switch_for(keyword: str, signature: Signature) -> str:
    """Return the parameter that sets this keyword, such as fit_intercept for intercept; or ""."""
    names = [name for name, stated, _ in said_by(signature.defaults) if stated == keyword]
    return next((name for name in names if _names(signature, name)), "")


def _to_leave(name: str, signature: Signature) -> str:
    return f"To judge only its default, give --arg {name}={signature.defaults[name]}."


def _ordinary_twins(
    passed: Sequence[CaseResult], **changes: Any
) -> list[tuple[CaseResult, Problem]]:
    """Apply the changes to ordinary cases, and return the first few that stay ordinary."""
    found = []
    for origin in (one for one in passed if not one.case.stress):
        problem = origin.case.problem
        if all(getattr(problem, name) != value for name, value in changes.items()):
            twin = problem.replace(**changes)
            if not twin.cached(stress_of):
                found.append((origin, twin))
        if len(found) == _CASES_FOR_A_VALUE:
            break
    return found
