"""The one place where the labels that a model predicts are decoded.

`predict` must return the labels that `fit` was given. They are converted to ±1, or to class indexes
if there are more than two classes. If it returns anything else, we ask the author.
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
# np.sign(f) is 0 where f is 0, and (np.sign(f) + 1) / 2 is ½. We accept that as a label where |f|
# is below this fraction of max |f|.
TIE = 1e-6
_TIES = {(-1, 1): 0.0, (0, 1): 0.5}
_MOST_SHOWN = 4


def with_labels_decoded(problem: Problem, returned: Returned, answer: A) -> A:
    """Return `answer` with its labels decoded. If they are not the labels, attach a question."""
    everywhere = [answer.predictions, *(retrial.predictions for retrial in answer.retrials)]
    outputs = [predictions for predictions in everywhere if predictions is not None]
    if not outputs:
        return answer
    predicted = np.concatenate(outputs)
    labels = _labels(problem, returned, predicted)
    is_stray = ~np.isin(predicted, labels)
    if predicted.dtype.kind == "f" and not problem.is_multiclass:
        is_stray &= np.isfinite(predicted)  # NaN and infinity raise no question: they fail later
        tie = _TIES.get(tuple(labels))
        if tie is not None and set(predicted[is_stray]) == {tie}:
            is_stray &= not _are_ties(problem, answer, predicted, tie)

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
    """Return the labels to expect: those we gave it, else its `classes_`, else the problem's."""
    if not problem.is_classifier:
        return SIGNS
    if returned.labels is not None:
        return to_labels(returned.labels)
    own = returned.layout.get("classes_", ())
    if len(own) == len(problem.classes):
        return np.sort(own)
    classes = to_labels(list(problem.classes))
    # The model may have been fitted on ±1. We assume so only if it predicts −1 or +1 and that is
    # not one of the problem's classes.
    are_signs = predicted.dtype.kind == "f" and not problem.is_multiclass
    if are_signs and np.isin(predicted, (-1, 0, 1)).all() and not np.isin(predicted, classes).all():
        return SIGNS if -1 in predicted or 0 not in predicted else classes
    return classes


def signs_of_support(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Convert the support vectors' labels to ±1. They may be the problem's classes, or 0 and 1."""
    classes = to_labels(list(problem.classes or SIGNS))
    is_own = np.isin(labels, classes).all() and len(np.unique(labels)) == 2
    return np.where(labels == classes[1] if is_own else labels > 0, 1.0, -1.0)


def _are_ties(problem: Problem, answer: Answer, predicted: np.ndarray, tie: float) -> bool:
    """Return True if the model's f is 0 at each point where it predicts `tie`."""
    trials = [("rows", answer.predictions, answer.decision_values)]
    trials += [(one.where, one.predictions, one.decision_values) for one in answer.retrials]
    for where, predictions, f in trials:
        if predictions is None or tie not in predictions:
            continue
        if f is None:
            f = _f_at(problem, answer, where)
        if f is None:  # f is unknown: only two different values suggest labels such as 0 and 1
            return tie == 0 and len(np.unique(predicted)) != 2
        if np.abs(f[predictions == tie]).max() > TIE * max(1.0, np.abs(f).max()):
            return False
    return True


def _f_at(problem: Problem, answer: Answer, where: str) -> np.ndarray | None:
    """Compute f from w or α, and b: at the new points if `where` is "new", else at the rows."""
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
