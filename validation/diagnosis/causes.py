"""Put the findings together: α (or w) is examined first, then b, then the answer's other parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from validation.answers import Answer
from validation.diagnosis import consistency, multipliers
from validation.diagnosis.dual_neighbours import DualGuess, DualNeighbours
from validation.diagnosis.evidence import LARGEST_MISFIT, NO_INTERCEPT, PENALISED_INTERCEPT, Guess
from validation.diagnosis.intercept import wrong_b
from validation.verdict.gaps import Measurement
from validation.verdict.report import Finding, Gap

FITTING = ("box", "equality", "kkt", "decision")
WILD = 1e100


@dataclass
class Findings:
    """Causes come first. Symptoms of them, and other readings of the same evidence, follow."""

    causes: list[Finding] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)

    def add(self, findings: list[Finding]) -> None:
        self.causes += findings[:1]
        self.others += findings[1:]

    def add_guesses(self, guesses: Sequence[Guess]) -> None:
        """The best guess; and where a second fits equally well, that too."""
        if not guesses:
            return
        self.causes += guesses[0].findings
        codes = {finding.code for finding in guesses[0].findings}
        rivals = [
            g.findings[0]
            for g in guesses
            if len(g.findings) == 1 and g.findings[0].code not in codes
        ]
        self.others += [replace(r, message=f"Or, as good a fit: {r.message}") for r in rivals[:1]]

    def ordered(self) -> list[Finding]:
        first: dict[str, Finding] = {}
        for finding in self.causes + self.others:
            first.setdefault(finding.code, finding)
        return list(first.values())


def find_causes(measured: Measurement, failed: list[Gap]) -> list[Finding]:
    """The findings for an answer that failed on these gaps, likeliest first; never none."""
    found = Findings()
    if max(np.abs(part).max() for part in measured.answer.parts.values()) > WILD:
        return [Finding("diverged", f"It holds numbers beyond {WILD:g}: the solver has diverged.")]
    if measured.answer.alpha is not None:
        _examine_dual(measured, found)
    else:
        _examine_primal(measured, found)
    return found.ordered() or [_not_optimal(measured, failed)]


def _examine_dual(measured: Measurement, found: Findings) -> None:
    measured = _undo_reporting_faults(measured, found)
    problem, answer, g = measured.problem, measured.answer, measured.model.g_alpha
    assert answer.alpha is not None and g is not None
    alone = measured.of(Answer(alpha=answer.alpha))
    alpha_is_right = not _fails(alone, *FITTING)
    neighbours = DualNeighbours(problem, answer.alpha, g, answer.stated_kernel)
    guesses = [] if alpha_is_right else neighbours.best(measured.tol, answer.b)
    guess = guesses[0] if guesses else neighbours.as_given
    found.add_guesses(guesses)
    explained_b = _examine_feasibility(alone, neighbours, guess, answer.b, found)
    disagreements = _disagreements(measured, guess.g * guess.scale, neighbours.rows)
    scaled = any(finding.code == "wrong-scale" for finding in [*disagreements, *guess.findings])
    if answer.has_b and not (explained_b or scaled):
        found.add(_examine_b(measured, neighbours, guess, alpha_is_right))
    if not (alpha_is_right and (found.causes or disagreements)):
        _examine_progress(alone, neighbours, guess, found)
    found.add(disagreements)


def _examine_progress(
    alone: Measurement, neighbours: DualNeighbours, guess: DualGuess, found: Findings
) -> None:
    """A feasible α that is not optimal, even for the problem that it aims at, is unfinished."""
    problem, alpha, tol = alone.problem, neighbours.whole_alpha, alone.tol
    if _fails(alone, "equality") or guess.signed:
        return
    low, high = guess.b_range
    if guess.findings and (low - high) / guess.scale > 2 * max(tol, 1e-3):
        rows, seen = neighbours.rows, guess.g + guess.ridge * neighbours.alpha * neighbours.y
        pair = multipliers.stopped_early(
            alpha[rows], guess.upper[rows], neighbours.y, seen, rows, tol
        )
        found.causes.append(pair)
        return
    # On a few rows an unfinished α fits some fitted value too, and most of all a scale.
    near_scale = guess.scale != 1 and guess.scale < 1.5
    doubtful = guess.caution > 1 or (not guess.tested and (not guess.usual or near_scale))
    if _fails(alone, "box") or (guess.findings and not doubtful):
        return
    assert alone.model.g_alpha is not None
    rows = np.arange(problem.n_rows)
    pair = multipliers.stopped_early(
        alpha, problem.upper, problem.y, alone.model.g_alpha, rows, tol
    )
    if pair.values["violation"] > 0:
        weak = not guess.usual and (not guess.tested or len(guess.findings) > 1)
        first = weak and abs(np.log(guess.scale)) < 0.2
        found.causes.insert(0 if first else len(found.causes), pair)


def _undo_reporting_faults(measured: Measurement, found: Findings) -> Measurement:
    """Mend what happened to α after solving, so that what remains can be seen."""
    answer, truth = measured.answer, measured.truth
    assert answer.alpha is not None
    alpha, findings = multipliers.undo_signs(answer.alpha, measured.problem.y, measured.tol)
    if findings:
        found.add(findings)
        measured = measured.of(replace(answer, alpha=alpha))
    if truth is None or not _fails(measured.of(Answer(alpha=alpha)), *FITTING):
        return measured
    assert measured.model.g_alpha is not None
    restored, findings = multipliers.undo_truncation(truth, alpha, measured.model.g_alpha, answer.b)
    if not findings:
        return measured
    found.add(findings)
    if _fails(measured, "equality"):
        found.others.append(multipliers.equality_violated(measured.problem, alpha))
    # Its b may have been made from the cut α, and is a second fault only if further off than that.
    moved = np.abs(measured.model.g_alpha - truth.decision_values + truth.b).max()
    b = answer.b if answer.b is not None and abs(answer.b - truth.b) > 3 * moved else None
    return measured.of(Answer(alpha=truth.nearest_optimum(restored), b=b))


def _examine_feasibility(
    alone: Measurement,
    neighbours: DualNeighbours,
    guess: DualGuess,
    b: float | None,
    found: Findings,
) -> bool:
    """Add the findings on Σαy and on the box. Returns whether they account for b too."""
    problem, alpha, cause = alone.problem, neighbours.whole_alpha, None
    if _fails(alone, "equality"):
        equality = multipliers.equality_violated(problem, alpha)
        low, high = guess.b_range
        slack = min(2 * guess.misfit + alone.tol, LARGEST_MISFIT)
        # Without a free b there is no such constraint: then b is 0, or Σαy if it is penalised.
        fixings = [(0.0, NO_INTERCEPT), (equality.values["sum"], PENALISED_INTERCEPT)]
        for fixed, finding in sorted(fixings, key=lambda fixing: abs(fixing[0] - (b or 0.0))):
            is_given = b is not None and abs(b - fixed) <= 1e-6 * abs(fixed)
            fits = max(low - fixed, fixed - high) <= slack
            open_b = (b is None or abs(b - fixed) <= slack) and "start" not in equality.values
            if cause is None and ((is_given and (fits or fixed != 0)) or (fits and open_b)):
                cause = finding
        found.add([cause, equality] if cause else [equality])
        needs_b = alone.truth is not None and np.prod(alone.truth.b_interval) > alone.tol**2
        if not cause and b == 0 and needs_b and "start" not in equality.values:
            message = "b is exactly 0 too: without an intercept, the dual has no such constraint."
            found.others.append(replace(NO_INTERCEPT, message=message))
    if (box := alone.essential["box"]).failed and box.by_row is not None:
        finding = multipliers.box_violated(problem, alpha, box.by_row - box.limit)
        (found.others if guess.findings else found.causes).append(finding)
    return cause is not None


def _examine_b(
    measured: Measurement, neighbours: DualNeighbours, guess: DualGuess, alpha_is_right: bool
) -> list[Finding]:
    """b is at fault if it lies clearly outside what the rows ask for, given this α."""
    b, truth, tol = measured.model.b, measured.truth, measured.tol
    assert b is not None
    low, high = guess.b_range
    if alpha_is_right and truth is not None:
        # With data far from the origin, a small error in w moves the b that goes with it.
        shift = float(np.median(truth.decision_values[neighbours.rows] - truth.b - guess.g))
        low, high = (end + shift for end in truth.b_interval)
    error = max(min(low, high) - b, b - max(low, high))
    spread = 0.0 if alpha_is_right else (low - high) / 2
    # An α that is infeasible, and far from optimal even so, says nothing about b.
    lost = guess.misfit > LARGEST_MISFIT and _fails(measured, "box", "equality")
    if lost or not error > max(tol / 2 + measured.rounding, spread):
        return []
    right = (low, high) if low <= high else (low / 2 + high / 2,) * 2
    if alpha_is_right and truth is not None and abs(shift) <= tol:
        right = truth.b_interval
    return wrong_b(b, right, neighbours.y, guess.g, neighbours.alpha, neighbours.rows)


def _examine_primal(measured: Measurement, found: Findings) -> None:
    from validation.diagnosis.primal_neighbours import PrimalNeighbours

    problem, answer, truth, tol = measured.problem, measured.answer, measured.truth, measured.tol
    model, rows = measured.model, np.arange(measured.problem.n_rows)
    g = model.f if model.g_w is None else model.g_w
    if g is None:
        return
    disagreements = _disagreements(measured, g, rows)
    if truth is not None and _fails(measured, "decision", "w", "b"):
        b = model.b if answer.w is not None and answer.has_b else None
        neighbours = PrimalNeighbours(truth, g, answer.w, b)
        w_is_right = neighbours.error <= tol + measured.rounding
        guesses = [] if w_is_right else neighbours.best(tol)
        low, high = guesses[0].b_range if guesses else truth.b_interval
        misfit = guesses[0].misfit if guesses else neighbours.error
        found.add_guesses(guesses)
        if b == 0 and not guesses and min(max(low, -high), misfit / 5) > tol:
            message = f"b is exactly 0 and should be {truth.b:.6g}, and w is not optimal either."
            found.add([replace(NO_INTERCEPT, message=message, values={"b": truth.b})])
        if answer.w is None and w_is_right:  # decision values alone: b is their offset
            b = float(np.median(g - truth.decision_values)) + truth.b
            g = g - b
            b = 0.0 if abs(b) < 1e-3 * tol else b
        # A small error in w, far from the origin, moves the b that goes with it.
        drift = 0.0 if guesses else float(np.median(truth.decision_values - truth.b - g))
        if b is not None and max(low + drift - b, b - high - drift) > max(tol / 2, 3 * misfit):
            found.add(wrong_b(b, (low, high), problem.y, g, None, rows))
            if misfit > tol + measured.rounding and not guesses:
                message = f"Apart from b, it is {misfit:.3g} from the optimum, for no usual cause."
                found.causes.append(Finding("not-optimal", message))
    found.add(disagreements)


def _disagreements(measured: Measurement, g: np.ndarray, rows: np.ndarray) -> list[Finding]:
    """Where the answer's other parts depart from g, its f − b as trained, on `rows`."""
    problem, answer, b = measured.problem, measured.answer, measured.model.b
    if not _fails(measured, "stationarity"):
        return []
    limit, findings = measured.essential["stationarity"].limit, []
    if answer.alpha is not None and answer.w is not None:
        findings += consistency.w_disagrees(problem, answer.alpha, answer.w, limit)
    probed = np.arange(problem.n_rows)[answer.probed]
    counted = problem.upper[probed] > 0
    rows, in_g, in_own = np.intersect1d(rows, probed[counted], return_indices=True)
    in_own = np.flatnonzero(counted)[in_own]
    if findings or not rows.size:
        return findings
    f = g[in_g] + (b or 0.0)
    if answer.decision_values is not None:
        own = answer.decision_values[in_own]
        if b is not None and np.abs(own - f).max() > limit:
            findings.append(consistency.function_disagrees(problem, answer, own, g[in_g], b, rows))
        f = own
    if answer.predictions is not None:
        predictions = answer.predictions[in_own]
        if (wrong := measured.contradicted(f, predictions) > limit).any():
            findings += consistency.predict_disagrees(predictions, f, b, rows, wrong)
    return findings


def _fails(measured: Measurement, *names: str) -> bool:
    gaps = measured.gaps if {"w", "b"} & set(names) else measured.essential
    return any(name in gaps and gaps[name].failed for name in names)


def _not_optimal(measured: Measurement, failed: list[Gap]) -> Finding:
    """No cause is shown, so say only what is known."""
    worst = max(failed, key=lambda gap: gap.value / gap.limit)
    primal = measured.gaps.get("primal")
    excess = f", and its objective is off by {primal.value:.2%}" if primal else ""
    return Finding(
        "not-optimal",
        f"The gap '{worst.name}' is {worst.value:.3g}{excess}. None of the usual faults accounts "
        "for that; the solver may simply not have converged.",
        rows=worst.rows,
    )
