"""Judge the output of a --predict command. It must agree with the model that the solver wrote.

The model is compared with the optimum elsewhere. Here we compare only with the model, so any point
is a fair test, even a point far from the data.
"""

from dataclasses import dataclass, replace

import numpy as np

from qp_svm.data.matrices import Matrix
from qp_svm.kernels import kernel_sum, kernel_sum_magnitude
from validation.answers.answer import MulticlassAnswer, Predicted
from validation.diagnosis.finding import Finding
from validation.measuring import MEANINGS, Gap
from validation.measuring.yardstick import RESOLVED, ROUNDING
from validation.verdict.report import Report
from validation.verdict.vote import Vote, least_error

_MOST_FEATURES_SHOWN = 6


@dataclass(frozen=True)
class _Model:
    """The model's f at the points. Each array is points × pairs of classes."""

    f: np.ndarray
    noise: np.ndarray  # how far rounding alone can move f


@dataclass(frozen=True)
class _Comparison:
    errors: np.ndarray  # one error for each point
    expected: np.ndarray  # the label that the model gives, or a regressor's value


def with_predictions_judged(report: Report, diagnose: bool) -> Report:
    predicted = report.answer.predicted
    if predicted is None or not report.gaps:
        return report
    model = _model_at_points(report, predicted)
    if model is None:
        reason = "its predictions cannot be judged unless its answer gives b, and α or w"
        return replace(report, verdict="cannot-judge", reason=reason) if report.passed else report
    compared = _compare(report, predicted, model)
    errors = np.nan_to_num(compared.errors, nan=np.inf, posinf=np.inf)
    gap = Gap("predict", MEANINGS["predict"], float(errors.max()), report.tol)
    report = replace(report, gaps=report.gaps | {gap.name: gap})
    if gap.passed:
        return report
    worst = int(errors.argmax())
    message = (
        f"Its predictions do not follow from its own model at {np.sum(errors > gap.limit)} of "
        f"{len(errors)} points. At {_shown(predicted.points, worst)} it predicts "
        f"{predicted.values[worst]:.6g}, and the model gives {compared.expected[worst]:.6g}."
    )
    findings = [Finding("wrong-prediction", message)] if diagnose else []
    if report.verdict == "failed":
        return replace(report, diagnosis=report.diagnosis + findings)
    return replace(report, verdict="failed", reason="over the limit: predict", diagnosis=findings)


def _model_at_points(report: Report, predicted: Predicted) -> _Model | None:
    answer, Z = report.answer, predicted.points
    if isinstance(answer, MulticlassAnswer):
        parts = [(pair.problem, pair.rows, own) for pair, own in answer.pairs]
    else:
        parts = [(report.problem, np.arange(report.problem.n_rows), answer)]
    values, magnitudes = [], []
    for problem, rows, own in parts:
        at, coef = Z[:, rows] if problem.kernel == "precomputed" else Z, own.dual_coef(problem)
        if own.b is None:
            return None
        if coef is not None:
            values.append(kernel_sum(problem, coef, at) + own.b)
            magnitudes.append(kernel_sum_magnitude(problem, coef, at) + abs(own.b))
        elif own.w is not None:
            values.append(at @ own.w + own.b)
            magnitudes.append(abs(at) @ np.abs(own.w) + abs(own.b))
        else:
            return None
    f = np.column_stack(values) if predicted.models_f is None else predicted.models_f
    return _Model(f, RESOLVED * ROUNDING * np.column_stack(magnitudes))


def _compare(report: Report, predicted: Predicted, model: _Model) -> _Comparison:
    if isinstance(report.answer, MulticlassAnswer):
        return _compare_votes(Vote(report.problem, report.answer), predicted, model)
    f, noise, values = model.f[:, 0], model.noise[:, 0], predicted.values
    unit = report.truth.unit if report.truth else 1.0
    if report.problem.is_regressor:
        sizes = np.maximum(np.abs(f - np.median(f)), unit)
        return _Comparison(np.maximum(np.abs(values - f) - noise, 0) / sizes, f)
    expected = np.where(f > 0, 1.0, -1.0)
    errors = np.where((values != expected) & (np.abs(f) > noise), np.abs(f) / _sizes(f, unit), 0)
    return _Comparison(np.where(np.isin(values, (-1, 1)), errors, np.inf), expected)


def _compare_votes(vote: Vote, predicted: Predicted, model: _Model) -> _Comparison:
    labels = np.arange(vote.later.shape[1])
    if predicted.class_order is not None:  # a tie goes to the first class in the model's own order
        labels = predicted.class_order
        vote.earlier, vote.later = vote.earlier[:, labels], vote.later[:, labels]
    is_label = predicted.values[:, None] == labels
    chosen, sizes = is_label.argmax(axis=1), _sizes(model.f, 1.0)
    errors = least_error(vote.may_win, model.f, sizes, model.noise, chosen)
    return _Comparison(np.where(is_label.any(axis=1), errors, np.inf), labels[vote.winner(model.f)])


def _sizes(f: np.ndarray, unit: float) -> np.ndarray:
    """Return what errors are divided by. It shrinks if every |f| is small, as with a tiny C.

    Otherwise any label would be within the tolerance.
    """
    return np.maximum(np.abs(f), np.minimum(np.abs(f).max(axis=0), unit))


def _shown(points: Matrix, place: int) -> str:
    """Describe a point for a message, in the form that the command received it."""
    if isinstance(points, np.ndarray):
        return f"line {place + 1} of {{points}}"
    row = points[[place]]
    words = [f"{index + 1}:{value:.4g}" for index, value in zip(row.indices, row.data, strict=True)]
    if len(words) > _MOST_FEATURES_SHOWN:
        words[_MOST_FEATURES_SHOWN:] = ["…"]
    return f"the point {' '.join(words)}" if words else "the point with no features"
