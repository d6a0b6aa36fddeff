"""Test whether an answer is optimal for a C that differs from class to class."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from validation.answers.answer import Answer, MulticlassAnswer
from validation.diagnosis import catalogue
from validation.diagnosis import thresholds as th
from validation.diagnosis.catalogue import Mistake
from validation.diagnosis.finding import Agreement, Finding
from validation.diagnosis.weighing import Diagnosis
from validation.measuring import Measurement


def largest_by_class(problem: Problem, coef: np.ndarray) -> list[float]:
    """Return the largest α / weight in class −1 and in class +1."""
    per_weight = np.abs(coef) / np.where(problem.weights > 0, problem.weights, np.inf)
    return [float(per_weight[problem.y == sign].max()) for sign in (-1, 1)]


def Cs_by_class(
    problem: Problem, largest: list[float], fits: Callable[[list[float]], bool]
) -> Mistake | None:
    """Find the C for each class with which an answer is optimal, from each class's largest α.

    `fits(Cs)` says whether the answer is optimal with these C. Return None if no such C are found,
    or if one C for all classes works too.
    """
    if math.isinf(problem.C) or not fits(largest) or fits([max(largest)] * len(largest)):
        return None
    if fits(balanced := catalogue.balanced_Cs(problem)):
        return catalogue.class_weights(problem, balanced)
    Cs, at_least = list(largest), []
    # If no α of a class is held back by its bound, the true bound may be higher.
    for place, C in enumerate(largest):
        if fits([*Cs[:place], problem.C, *Cs[place + 1 :]]):
            Cs[place] = problem.C
        elif fits([*Cs[:place], th.RANGE_FACTORS[0] * C, *Cs[place + 1 :]]):
            at_least.append(place)
    if set(Cs) == {problem.C}:
        return None
    mistake = catalogue.class_weights(problem, Cs, at_least)
    return replace(mistake, usual=all(catalogue.is_round(C / problem.C) for C in Cs))


def of_all_pairs(
    problem: Problem, answer: MulticlassAnswer, tol: float, agreement: Agreement | None
) -> list[Finding]:
    """For more than two classes, report `wrong-C` if class weights make every pair optimal."""
    has_caps = problem.uses("C") and problem.loss == "hinge" and not answer.against_rest
    if not has_caps or problem.arguments["class_weight"] is not None:
        return []
    largest, places = [0.0] * len(problem.classes), []
    for pair, own in answer.pairs:
        if (coef := own.dual_coef(pair.problem)) is None or not own.finite:
            return []
        places.append([problem.classes.index(label) for label in pair.classes])
        for place, cap in zip(places[-1], largest_by_class(pair.problem, coef), strict=True):
            largest[place] = max(largest[place], cap)
    if not 1 / th.DIVERGED < min(largest) <= max(largest) < th.DIVERGED:
        return []

    @functools.cache
    def pair_fits(number: int, *Cs: float) -> bool:
        pair, own = answer.pairs[number]
        weighted = pair.problem.replace(**catalogue.with_class_Cs(pair.problem, Cs))
        alone = Answer(alpha=own.alpha, b=own.b)
        measured = Measurement(weighted, alone, None, th.CLEARLY * th.FINISHED)
        return all(gap.passed for gap in measured.essential.values())

    def fits(Cs: list[float]) -> bool:
        return all(pair_fits(number, Cs[i], Cs[j]) for number, (i, j) in enumerate(places))

    found, mistake = Diagnosis(tol, agreement), Cs_by_class(problem, largest, fits)
    if mistake and found.allows(mistake.finding):
        found.add([mistake.finding])
    return found.ordered()
