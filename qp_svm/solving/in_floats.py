"""Find the optimum with a "bounded" proof. Searching and checking alternate, both in float64."""

from __future__ import annotations

import logging
import math
from contextlib import suppress
from typing import Any

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.formulations import formulation_of
from qp_svm.kernels import kernel_sum
from qp_svm.problem import Problem
from qp_svm.proof.bounded import FloatVerifier
from qp_svm.proof.exact import Rejected
from qp_svm.search.feasible import Merged, feasible
from qp_svm.search.working_set import improve, violation
from qp_svm.solving.levels import bounded_truth
from qp_svm.truth import Truth

# The first search stops at this KKT violation, relative to the gradient's size. Its own sums are
# only this accurate.
FIRST_VIOLATION = 1e-9
MOST_TURNS = 4

log = logging.getLogger("qp_svm")


def start_as_floats(start: Any) -> Floats:
    """Convert the user's start to floats. NaN and infinite values become 0."""
    try:
        return np.nan_to_num(np.asarray(start, dtype=float), nan=0, posinf=0, neginf=0)
    except (TypeError, ValueError, OverflowError):
        raise BadInput("start must be numbers that fit an array of floats") from None


def read_start(problem: Problem, start: Any) -> Floats:
    """Turn the user's guess at α into a signed β, clipped to its bounds."""
    form, alpha = formulation_of(problem).form, start_as_floats(start).ravel()
    # A regressor's guess may be one number for each row: the difference of its two multipliers.
    if problem.is_regressor and len(alpha) == problem.n_rows:
        alpha = formulation_of(problem).alpha_from(np.clip(alpha, -problem.upper, problem.upper))[0]
    if len(alpha) != len(form):
        raise BadInput(
            f"start must have one α for each of {problem.n_rows:,} rows, not {len(alpha):,}"
        )
    return np.clip(alpha, 0, np.minimum(form.upper, 1e100)) * form.sign


def search_and_bound(
    problem: Problem, start: Floats | None, note: str, within: float = 0.0
) -> Truth:
    """Search until f's error is at most `within` × `Truth.unit`, or as small as float64 allows.

    Raises `Unbounded` if the search finds no hard margin.
    """
    formulation = formulation_of(problem)
    merged, verifier = Merged(formulation.form, problem.first_copy), FloatVerifier(formulation)
    form = merged.form

    def gradient_at(beta: Floats) -> Floats:
        return form.p - form.Q_times(beta, kernel_sum(problem, form.by_row(beta, problem.n_rows)))

    with np.errstate(all="ignore"):
        beta = feasible(form, np.zeros(len(form)) if start is None else merged.gather(start))
        gradient = gradient_at(beta)
        # The dual objective is not above 0, so β = 0 is at least as good a start.
        if not any(form.sums) and not beta @ (form.p + gradient) > 0:
            beta, gradient = 0 * beta, form.p
        noise = FIRST_VIOLATION * max(np.abs(form.p).max(), np.abs(gradient).max())
        truths = []
        for _ in range(MOST_TURNS):
            beta = improve(problem, form, beta, gradient, noise)
            log.info("bounding the optimum")
            with suppress(Rejected):
                bounds = verifier.bound(merged.spread(beta))
                gradient, noise = merged.pick(bounds.gradient), 2 * bounds.noise
                truths.append(truth := bounded_truth(verifier, bounds, note))
                is_narrow = truth.decision_error <= within * truth.unit
                if is_narrow or violation(form, beta, gradient) <= 2 * noise:
                    break
            has_stalled = len(truths) > 1 and 2 * truths[-1].w_error > truths[-2].w_error
            if not truths or has_stalled:
                break
    if not truths:
        raise no_truth(problem, note)
    return min(truths, key=lambda truth: truth.decision_error)


def no_truth(problem: Problem, note: str) -> SolverFailed:
    if math.isinf(problem.C):
        sought, advice = "a hard margin", "use a finite C"
    elif problem.kind.divides_by_width:
        sought, advice = "a ρ above 0", "use a larger ν"
    else:
        return SolverFailed(f"the bounds overflow float64 ({note}); scale the data or C down")
    return SolverFailed(f"could not tell whether {sought} exists ({note}); {advice}")


def bound(problem: Problem, alpha: Any) -> Truth | None:
    """Return the bounds on the optimum that this α's duality gap proves, or None if it proves none.

    There is no search, so there is no limit on the problem's size.
    """
    verifier = FloatVerifier(formulation_of(problem))
    with suppress(Rejected), np.errstate(all="ignore"):
        bounds = verifier.bound(read_start(problem, alpha))
        return bounded_truth(verifier, bounds, "it uses only the answer's own duality gap")
    return None
