"""With more than two classes, check the vote, and the model's own predict and decision function.

They are checked at the training rows of all classes, and at new points.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.kernels import kernel_sum
from validation.answers.answer import Answer, MulticlassAnswer, Retrial
from validation.answers.points import name_point, new_points
from validation.diagnosis.finding import Finding, name_pair
from validation.measuring import MEANINGS, Gap
from validation.measuring.conditions import F_FACTOR, W_FACTOR
from validation.measuring.expansion import at_answers_scale
from validation.measuring.optimal_b import nearest_shift
from validation.measuring.yardstick import RESOLVED, SMALL_F_UNITS, from_truth
from validation.portable.functions import probed_rows
from validation.verdict.report import Report
from validation.verdict.vote import Vote, least_error


@dataclass(frozen=True)
class Measured:
    """A gap, with what to say if it fails."""

    gap: Gap
    finding: Finding


@dataclass(frozen=True)
class Points:
    """f at some points, as points × pairs: `own` from the answer, `best` from the optimum."""

    rows: np.ndarray | None  # the training row of each point, or None for the new points
    own: np.ndarray
    best: np.ndarray | None


class AcrossPairs:
    """Measures the gaps that involve all pairs. `reports` is in the order of `answer.pairs`."""

    def __init__(
        self, problem: Problem, answer: MulticlassAnswer, reports: Sequence[Report]
    ) -> None:
        self.problem, self.answer, self.reports = problem, answer, reports
        self.vote, self.tol, self.strict = Vote(problem, answer), reports[0].tol, reports[0].strict
        self.pairs = [pair for pair, _ in answer.pairs]
        self.noise = np.array([_noise(report) for report in reports])
        self.ranges = np.array([_range(report) for report in reports])
        self.vote_unit = 1.0

    def measured(self) -> Iterator[Measured]:
        problem, answer = self.problem, self.answer
        has_outputs = answer.decision_values is not None or answer.predictions is not None
        rows = answer.probed_rows if has_outputs else probed_rows(problem.n_rows)
        rows = np.arange(problem.n_rows) if rows is None else rows
        counted = problem.upper[rows] > 0
        old = self._points(problem.X[rows[counted]], rows[counted])
        new = self._points(new_points(problem), None)
        self.vote_unit = self._unit_of_vote(old.best)
        yield from self._outputs("stationarity", old, answer, counted)
        for retrial in answer.retrials:
            if retrial.where == "new":
                yield from self._outputs("new_points", new, retrial, slice(None))
            else:
                yield from self._outputs("new_points", old, retrial, counted)
        for points in (old, new):
            yield from self._against_optimum(points, self.vote.winner(points.own), "its pairs give")

    def _points(self, Z: Any, rows: np.ndarray | None) -> Points:
        own, best = [], []
        for pair, report in zip(self.pairs, self.reports, strict=True):
            at = Z[:, pair.rows] if self.problem.kernel == "precomputed" else Z
            answer, truth = report.answer, report.truth
            own.append(_g(pair.problem, answer.w, answer.dual_coef(pair.problem), at) + answer.b)
            if truth is not None and report.decision_values is not None:
                truth = at_answers_scale(truth, answer)
                errors = (report.decision_values - truth.decision_values)[pair.problem.upper > 0]
                b = truth.b + nearest_shift(truth, errors)
                best.append(_g(pair.problem, truth.w, truth.dual_coef, at) + b)
        return Points(
            rows, np.column_stack(own), np.column_stack(best) if len(best) == len(own) else None
        )

    def _outputs(
        self, name: str, points: Points, given: Answer | Retrial, kept: np.ndarray | slice
    ) -> Iterator[Measured]:
        """Compare the model's functions with its α or w.

        `kept` selects their values at `points`.
        """
        if given.decision_values is not None:
            yield self._decision_function(name, points, given.decision_values[kept])
        if given.predictions is not None:
            yield self._predict(name, points, given.predictions[kept])
            yield from self._against_optimum(points, given.predictions[kept], "its predict gives")

    def _decision_function(self, name: str, points: Points, values: np.ndarray) -> Measured:
        f, sizes = points.own, np.maximum(np.abs(points.own), 1)
        # If the optimal f is nearly constant, use its range as the unit, or any function would
        # pass.
        spans = self.ranges * W_FACTOR / (F_FACTOR if name == "new_points" else 1)
        units = np.where(W_FACTOR * self.ranges < 1, spans, sizes)
        pair: tuple[Any, ...] = ()
        if self.answer.has_scores:
            errors = least_error(self.vote.may_score, f, units, self.noise * sizes, values)
            k = int(errors.argmax())
            said = f"{_shown(values[k])}, where its pairs' f are {_shown(-f[k])} as 'ovo'"
        else:
            table = np.nan_to_num(np.abs(values - f) / units, nan=np.inf, posinf=np.inf)
            errors = table.max(axis=1)
            k = int(errors.argmax())
            column = int(table[k].argmax())
            pair = self.pairs[column].classes
            said = f"f = {values[k, column]:.6g}, where its coefficients give {f[k, column]:.6g}"
        message = f"its decision function gives {said}."
        return self._measured(name, points, errors, "inconsistent", message, pair)

    def _predict(self, name: str, points: Points, chosen: np.ndarray) -> Measured:
        f, sizes = points.own, np.maximum(np.abs(points.own), 1)
        # If every |f| is small, as with a tiny C, use a smaller unit, or any vote would pass.
        units = np.maximum(np.abs(f), np.minimum(np.abs(f).max(axis=0), 1))
        errors = least_error(self.vote.may_win, f, units, self.noise * sizes, chosen)
        k = int(errors.argmax())
        message = f"its predict gives {self._class(chosen[k])}, where {self._outcome(f[k])}"
        return self._measured(name, points, errors, "wrong-vote", message)

    def _against_optimum(self, points: Points, chosen: np.ndarray, who: str) -> Iterator[Measured]:
        if (best := points.best) is None:
            return
        sizes = self._vote_sizes(best)
        errors = least_error(self.vote.may_win, best, sizes, 0 * sizes, chosen)
        k = int(errors.argmax())
        own, right = points.own[k], best[k]
        differs = (own * right < 0) | self.vote.against_rest
        column = int(np.argmax(differs * np.abs(own - right)))
        winner = self._class(self.vote.winner(best[[k]])[0])
        message = f"{who} {self._class(chosen[k])}, and the optimum {winner}."
        pair = self.pairs[column].classes if differs.any() else ()
        if pair:
            message += f" There f is {own[column]:.6g}, and should be {right[column]:.6g}."
        yield self._measured("vote", points, errors, "wrong-vote", message, pair)

    def _vote_sizes(self, best: np.ndarray) -> np.ndarray:
        """Return what an error in each pair's f is divided by, when that error changes the vote."""
        if self.vote_unit < 1:
            best = best - best.mean(axis=1, keepdims=True)
        return np.maximum(np.abs(best), self.vote_unit)

    def _unit_of_vote(self, best: np.ndarray | None) -> float:
        """Return the unit for errors in the vote, which is usually the margin, 1.

        It is smaller for one class against the rest, if the classes' optimal f are all close.
        """
        if best is None or not self.vote.against_rest:
            return 1.0
        size = float(np.abs(best - best.mean(axis=1, keepdims=True)).mean())
        least = RESOLVED * self.noise.max() + 2 * self._truths_error()
        return min(1.0, SMALL_F_UNITS * size) if size > least else 1.0

    def _truths_error(self) -> float:
        return max(report.truth.decision_error for report in self.reports if report.truth)

    def _measured(
        self, name: str, points: Points, errors: np.ndarray, code: str, message: str, pair: Any = ()
    ) -> Measured:
        k, rows = int(errors.argmax()), points.rows
        factor = 1.0 if self.strict or name == "stationarity" else F_FACTOR
        gap = Gap(
            name, MEANINGS[name], float(errors[k]), self.tol * factor, float(self.noise.max())
        )
        if name == "vote":
            unsure = min(self._truths_error() / self.vote_unit, gap.value)
            gap = replace(gap, uncertainty=unsure, allowance=gap.allowance / self.vote_unit)
        if rows is None:
            finding = Finding(code, f"At {name_point(self.problem, k)}, {message}")
        else:
            gap = replace(gap, by_row=np.bincount(rows, errors, self.problem.n_rows))
            order = ", when the rows come in another order" if name == "new_points" else ""
            finding = Finding(code, f"At row {rows[k] + 1}{order}, {message}", rows=gap.rows)
        if pair:
            title = name_pair(pair)
            finding = replace(finding, message=f"For {title}: {finding.message}", pair=pair)
        return Measured(gap, finding)

    def _class(self, place: int) -> str:
        return f"class {self.problem.classes[place]}"

    def _outcome(self, f: np.ndarray) -> str:
        """Describe, for a message, which class the model's own pairs choose at one point."""
        vote = self.vote
        if vote.against_rest:
            return f"its f is largest for {self._class(int(f.argmax()))}."
        (counts,) = vote.counts(f[None])
        tied = np.flatnonzero(counts == counts.max()).tolist()
        if len(tied) == 1:
            return f"its own pairs vote for {self._class(tied[0])}."
        rule = "the one whose f sum highest" if vote.breaks_ties else "the first, as in LIBSVM"
        return f"its own pairs tie {' with '.join(map(self._class, tied))}. A tie goes to {rule}."


def _g(problem: Problem, w: np.ndarray | None, coef: Any, Z: Any) -> np.ndarray:
    """Return f − b at the points Z, from w if there is one, and else from the coefficients."""
    return kernel_sum(problem, coef, Z) if w is None else Z @ w


def _noise(report: Report) -> float:
    """How far rounding alone can move a pair's f."""
    gap = report.gaps.get("decision") or report.gaps.get("kkt")
    if gap is None:
        return 0.0
    return gap.allowance if report.truth else gap.allowance + gap.uncertainty


def _range(report: Report) -> float:
    """Return the range of a pair's optimal f, but at least enough to cover rounding.

    The result is infinite if the optimal w may be 0.
    """
    truth = report.truth
    if truth is None or not truth.w_norm > 2 * truth.w_error or not from_truth(truth).f_range:
        return np.inf
    yardstick = from_truth(truth)
    return max(yardstick.f_range, (yardstick.single_rounding + _noise(report)) / report.tol)


def _shown(values: np.ndarray) -> str:
    return np.array2string(values, 1000, 4, separator=", ", threshold=10)
