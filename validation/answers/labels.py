"""The one place where the labels that a model predicts are decoded.

`predict` has to return the labels that `fit` was given. They become ±1, or for more than two
classes their places among the classes. Anything else is a question.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from qp_svm import Problem
from qp_svm.kernels import kernel_sum
from validation.answers.answer import Answer, Question, Returned
from validation.answers.points import new_points
from validation.portable.arrays import to_labels

A = TypeVar("A", bound=Answer)
SIGNS = np.array([-1.0, 1.0])
TIE = 1e-6  # np.sign gives 0 where f is 0. An f this small, for the size of its terms, may be that
_MOST_SHOWN = 4


def with_labels_decoded(problem: Problem, returned: Returned, answer: A) -> A:
    """`answer` with its predictions decoded; or without them, and with a question."""
    everywhere = [answer.predictions, *(retrial.predictions for retrial in answer.retrials)]
    outputs = [predictions for predictions in everywhere if predictions is not None]
    if not outputs:
        return answer
    predicted = np.concatenate(outputs)
    labels = _labels(problem, returned, predicted)
    is_stray = ~np.isin(predicted, labels)
    if predicted.dtype.kind == "f" and not problem.is_multiclass:
        is_stray &= np.isfinite(predicted)  # which is judged, and fails
        if np.array_equal(labels, SIGNS) and not predicted[is_stray].any() and is_stray.any():
            is_stray &= not _zeros_are_ties(problem, answer, predicted)

    def decoded(values: np.ndarray | None) -> np.ndarray | None:
        if values is None or is_stray.any():
            return None
        if problem.is_multiclass:
            return (values[:, None] == labels).argmax(axis=1)
        signs = np.where(values == labels[0], -1.0, 1.0)
        return signs if values.dtype.kind == "U" else np.where(np.isfinite(values), signs, np.nan)

    kept = [replace(one, predictions=decoded(one.predictions)) for one in answer.retrials]
    kept = [one for one in kept if one.predictions is not None or one.decision_values is not None]
    answer = replace(answer, predictions=decoded(answer.predictions), retrials=tuple(kept))
    if not is_stray.any():
        return answer
    fact = f"Its predict returns {_shown(predicted)}, and the labels are {_shown(labels)}."
    return replace(answer, question=Question(fact, is_contradiction=True, predicted=predicted))


def _labels(problem: Problem, returned: Returned, predicted: np.ndarray) -> np.ndarray:
    """Those that we gave it; or else its own `classes_`; or else the problem's."""
    if not problem.is_classifier:
        return SIGNS
    if returned.labels is not None:
        return to_labels(returned.labels)
    own = returned.layout.get("classes_", ())
    if len(own) == len(problem.classes):
        return np.sort(own)
    classes = to_labels(list(problem.classes))
    # It may have been fitted on `problem.y`. Only a −1 that is no class shows that.
    are_signs = predicted.dtype.kind == "f" and not problem.is_multiclass
    if are_signs and np.isin(predicted, (-1, 0, 1)).all() and not np.isin(predicted, classes).all():
        return SIGNS if -1 in predicted or 0 not in predicted else classes
    return classes


def signs_of_support(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """The labels that a model keeps for its support vectors: the problem's own, ±1, or 0 and 1."""
    classes = to_labels(list(problem.classes or SIGNS))
    is_own = np.isin(labels, classes).all() and len(np.unique(labels)) == 2
    return np.where(labels == classes[1] if is_own else labels > 0, 1.0, -1.0)


def _zeros_are_ties(problem: Problem, answer: Answer, predicted: np.ndarray) -> bool:
    """Whether its own f is 0 at each point where it predicts 0."""
    trials = [("rows", answer.predictions, answer.decision_values)]
    trials += [(one.where, one.predictions, one.decision_values) for one in answer.retrials]
    for where, predictions, f in trials:
        if predictions is None or predictions.all():
            continue
        if f is None:
            f = _f_at(problem, answer, where)
        if f is None:  # then go by the values: 0 and one label may be another coding
            return len(np.unique(predicted)) != 2
        if np.abs(f[predictions == 0]).max() > TIE * max(1.0, np.abs(f).max()):
            return False
    return True


def _f_at(problem: Problem, answer: Answer, where: str) -> np.ndarray | None:
    """From its w or α, and b: at the "new" points, or else at the rows that were probed."""
    if answer.b is None or not answer.finite:
        return None
    points = new_points(problem) if where == "new" else problem.X[answer.probed]
    if answer.w is not None:
        return points @ answer.w + answer.b
    coef = answer.dual_coef(problem)
    return None if coef is None else kernel_sum(problem, coef, points) + answer.b


def _shown(values: np.ndarray) -> str:
    distinct = np.unique(values).tolist()
    words = [repr(value[:20]) if isinstance(value, str) else f"{value:g}" for value in distinct]
    if len(words) > _MOST_SHOWN:
        return f"{', '.join(words[:_MOST_SHOWN])} and other values"
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
