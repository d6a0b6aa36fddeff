"""Build a `Truth` for each kind of proof, from a candidate β and its checked bounds."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from qp_svm.data.arrays import EPSILON, Objects, Vector
from qp_svm.data.rationals import floats, fraction, rational, rationals, working_precision
from qp_svm.formulations import Interval, formulation_of
from qp_svm.formulations.standard import middle
from qp_svm.optima.bounded import BoundedOptima
from qp_svm.optima.enclosed import EnclosedOptima
from qp_svm.optima.exact import ExactOptima
from qp_svm.optima.numerical import NumericalOptima
from qp_svm.problem import Problem
from qp_svm.proof.bounded import FloatBounds, FloatVerifier
from qp_svm.proof.eigenvalue import is_proved_convex
from qp_svm.proof.enclosure import Bounds, bounds_if_convex
from qp_svm.proof.exact import Rejected, verify_optimum
from qp_svm.proof.kernel import LinearKernel, PreciseKernel
from qp_svm.proof.sums import MeasuredSums
from qp_svm.truth.one_problem import Enclosure, Truth
from qp_svm.truth.optimum import ExactAnswer, Optimum, has_clear_rho


class NoWidth(Rejected):
    """We could not prove that a ν-SVC's ρ is above 0, so f cannot be divided by ρ."""


class _Expansion(NamedTuple):
    """The model f − b = Σ_j coef_j K(x, x_j) that a β gives."""

    coef: Vector  # one for each row
    g: Vector  # Σ_j coef_j K(x_i, x_j) for each row i
    w: tuple[Vector, Any] | None  # (numerators, divisor), or None if the kernel is not linear.
    w_squared: Any


def exact_truth(kernel: PreciseKernel, beta: Objects) -> Truth:
    """Return the `Truth` with an "exact" proof. Raise `Rejected` unless β is optimal."""
    form = formulation_of(kernel.problem).exact_form
    gradient, multipliers = verify_optimum(kernel, form, beta)
    objective = (form.p + gradient) @ beta / 2
    optimum = _optimum(kernel.problem, beta, multipliers, 0, objective, _expansion(kernel, beta))
    tight = gradient == form.at_each_variable(map(middle, multipliers))
    held = {"optima": ExactOptima(kernel, form, optimum.alpha, tight), "_kernel": kernel}
    return _truth(kernel.problem, "exact", optimum, exact=ExactAnswer(optimum), **held)


def enclosed_truth(kernel: PreciseKernel, beta: Objects, bounds: Bounds) -> Truth:
    form = formulation_of(kernel.problem).exact_form
    optima = EnclosedOptima(kernel, form, beta, bounds)
    doubt = "the Gram matrix is nearly singular, or we cannot tell which rows are on the margin"
    note = "" if optima.alpha_is_enclosed else doubt
    held = {"optima": optima, "_kernel": kernel, "note": note}
    return _within(kernel.problem, "enclosure", beta, bounds, _expansion(kernel, beta), **held)


def unfinished_truth(
    kernel: PreciseKernel, beta: Objects, indefiniteness: float, note: str
) -> Truth:
    """Return a `Truth` when neither an "exact" nor an "enclosure" proof was reached.

    The bounds are computed as for an enclosure, but are wider, so the proof is "bounded". If K may
    be indefinite, they are only estimates, and the proof is "numerical".
    """
    problem, form = kernel.problem, formulation_of(kernel.problem).exact_form
    bounds, proof = bounds_if_convex(kernel, form, beta), "bounded"
    if not is_proved_convex(kernel):
        sizes, largest = np.abs(floats(beta)), kernel.largest_diagonal(form.rows[form.active])
        blur = EPSILON * float(largest) * sizes.sum() + indefiniteness * sizes.max()
        bounds, proof = replace(bounds, error=bounds.error + rational(blur)), "numerical"
    optima = NumericalOptima(problem, form, beta, bounds, is_proved=proof == "bounded")
    held = {"optima": optima, "_kernel": kernel, "note": note}
    return _within(problem, proof, beta, bounds, _expansion(kernel, beta), **held)


def bounded_truth(verifier: FloatVerifier, bounds: FloatBounds, note: str) -> Truth:
    problem, form = verifier.problem, verifier.form
    proof = "numerical" if isinstance(verifier.sums, MeasuredSums) else "bounded"
    w = None if bounds.w is None else (bounds.w, 1.0)
    expansion = _Expansion(form.by_row(bounds.beta, problem.n_rows), bounds.g, w, bounds.w_squared)
    optima = BoundedOptima(verifier.exact_form, bounds.beta, bounds)
    held = {"optima": optima, "_kernel": verifier.sums, "note": note}
    return _within(problem, proof, bounds.beta, bounds, expansion, **held)


def _expansion(kernel: PreciseKernel, beta: Objects) -> _Expansion:
    coef = formulation_of(kernel.problem).exact_form.by_row(beta, kernel.problem.n_rows)
    with working_precision(kernel.precision):
        g = rationals(kernel.times(coef))
    w = kernel.w(coef) if isinstance(kernel, LinearKernel) else None
    return _Expansion(coef, g, w, (coef * g).sum())


def _within(
    problem: Problem, proof: str, beta: Any, bounds: Any, expansion: _Expansion, **held: Any
) -> Truth:
    """Build a `Truth` from error bounds.

    An interval of λ that is narrower than its error becomes one point. The objective and ‖w‖ become
    0 if their bounds include 0.
    """
    error, low, high, w_error = bounds.error, bounds.dual, bounds.primal, bounds.w_error
    multipliers = [
        (middle(ends),) * 2 if None not in ends and ends[1] - ends[0] <= 2 * error else ends
        for ends in bounds.multipliers
    ]
    objective = (low + high) / 2 if beta.dtype == float else low
    if low <= 0 <= high:
        objective = 0 * low
    optimum = _optimum(problem, beta, multipliers, error, objective, expansion)
    if optimum.own_w_squared <= w_error * w_error:
        optimum, w_error = replace(optimum, own_w_squared=0 * error), 2 * w_error
    offset_error = getattr(bounds, "offset_error", 0)
    optimum = replace(optimum, error=error, offset_error=offset_error, w_error=w_error)
    gap = float(abs(high - low) / (max(abs(low), abs(high)) or 1))
    truth = _truth(problem, proof, optimum, **held, duality_gap=gap)
    if proof == "numerical":
        return truth
    ends = (_around(end, truth.b_error) for end in optimum.readout.b_interval)
    return replace(truth, enclosure=Enclosure((_fraction(low), _fraction(high)), *ends))


def _around(value: Any, error: float) -> tuple[Fraction, Fraction] | None:
    if value is None:
        return None
    return _fraction(value) - _fraction(error), _fraction(value) + _fraction(error)


def _fraction(value: Any) -> Fraction:
    return fraction(value) if isinstance(value, fmpq) else Fraction(value)


def _optimum(
    problem: Problem,
    beta: Any,
    multipliers: list[Interval],
    error: Any,
    objective: Any,
    expansion: _Expansion,
) -> Optimum:
    """Build the `Optimum` for this β. `error` bounds the error of the multipliers λ."""
    formulation = formulation_of(problem)
    if formulation.divides_by_width and not has_clear_rho(multipliers, error):
        raise NoWidth
    readout = formulation.read_out(beta, multipliers)
    alpha = formulation.form.sign * beta
    coef, g, w, w_squared = expansion
    return Optimum(formulation, alpha, multipliers, readout, objective, coef, g, w, w_squared)


def _truth(problem: Problem, proof: Any, optimum: Optimum, **fields: Any) -> Truth:
    return Truth(problem, proof, **optimum.rounded(), _optimum=optimum, **fields)
