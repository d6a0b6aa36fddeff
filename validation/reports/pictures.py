"""Draw an answer and the optimum in one picture."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qp_svm.display import Figure
from qp_svm.display.pictures import Attempt, Scene
from qp_svm.kernels import kernel_sum
from validation.verdict import Report


def figures(report: Report) -> list[Figure]:
    """Return the pictures. For several classes, draw the vote if possible, and the worst pair."""
    whole = scene(report)
    has_more = whole.problem.is_multiclass and report.pairs
    return whole.figures() + (figures(_worst_pair(report)) if has_more else [])


def scene(report: Report) -> Scene:
    if report.problem.is_multiclass:
        return _vote(report)
    violators = report.kkt_violators
    worst = [row for row in report.gaps["kkt"].rows if row in violators] if violators else []
    attempt = Attempt(
        _decision_function(report),
        report.answer.alpha,
        _judged_values(report),
        list(dict.fromkeys([*worst, *violators])),
    )
    return Scene(report.problem, report.truth, attempt if report.answer.finite else None)


def _vote(report: Report) -> Scene:
    whole = Scene(report.problem, report.truth)
    if not report.pairs:
        return whole
    if not whole.has_boundary or getattr(report.answer, "against_rest", False):
        return scene(_worst_pair(report))
    each = list(filter(None, map(_decision_function, report.pairs.values())))
    if len(each) < len(report.pairs) or not report.answer.finite:
        return whole
    return replace(whole, attempt=Attempt(lambda Z: np.column_stack([f(Z) for f in each])))


def _worst_pair(report: Report) -> Report:
    return report.pairs[next(iter(report.failed_pairs or report.pairs))]


def _judged_values(report: Report) -> np.ndarray | None:
    """Return the f that the KKT gap uses: from α, even if the answer's function disagrees."""
    problem, own = report.problem, report.gaps.get("stationarity")
    coef = report.answer.dual_coef(problem)
    if coef is None or own is None or own.passed:
        return report.decision_values
    with np.errstate(all="ignore"):  # A very wrong answer may overflow.
        return kernel_sum(problem, coef) + (report.b or 0.0)


def _decision_function(report: Report) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return the answer's f as a function of any points, or None if it cannot be computed."""
    problem, answer, b = report.problem, report.answer, report.b or 0.0
    w, coef, values = answer.w, answer.dual_coef(problem), answer.decision_values
    is_line = problem.kernel == "linear" and problem.n_features <= 2
    # If the answer's own function is a straight line on the rows, draw that line.
    if values is not None and is_line and answer.finite:
        affine = np.column_stack([problem.X[answer.probed], np.ones(len(values))])
        fitted, _, rank, _ = np.linalg.lstsq(affine, values)
        if rank == len(fitted) and np.allclose(affine @ fitted, values, rtol=1e-4, atol=1e-4):
            w, b = fitted[:-1], fitted[-1]
    if w is not None:
        return lambda Z: Z @ w + b
    return None if coef is None else lambda Z: kernel_sum(problem, coef, Z) + b
