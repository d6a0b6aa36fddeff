"""Fit one decision function: build its standard form, solve that, and read the answer."""

import math
from dataclasses import replace
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array, Matrix
from smo.core.dual import Dual
from smo.core.loop import Loop
from smo.core.rounds import Rounds
from smo.core.small import Forms, SmallSolver
from smo.errors import Status
from smo.formulations import ADAPTERS
from smo.formulations.adapter import Formulation, Task
from smo.formulations.copies import Copies
from smo.inputs import PARAMETERS
from smo.kernels.features import FeatureGram
from smo.kernels.linear import LinearGram
from smo.training.options import (
    Options,
    effort_on,
    is_for_the_main_loop,
    is_table,
    largest_small,
    rows_before_a_table,
    suits_a_table,
)


class Fit(NamedTuple):
    """The fields of `Result`. With more than two classes, some are stored differently.

    `dual_coef` is sparse, with a column for each pair. `alpha` is too, or it is None if it equals
    |dual_coef|. `w` is sparse if X is. `iterations` has an entry for each pair.
    """

    alpha: Matrix
    dual_coef: Matrix
    w: Matrix
    b: Any
    rho: Any
    epsilon: float | None
    status: Status
    iterations: Any
    violation: float
    objective: float
    allowed: float  # the error in f that tol allows


class Begun(NamedTuple):
    """The α from which the main loop starts, and the steps that were already taken."""

    alpha: Array | None
    steps: int = 0
    given: bool = False  # whether α is the caller's


# The result of trying `SmallSolver`: a fit, or else None and the α to start the main loop from.
_Tried = tuple[Fit | None, Begun]


def fit_function(task: Task, options: Options, alpha: Array | None) -> Fit:
    fit, begun = _try_compiled_solver(task, options, alpha)
    fit = fit or fit_by_main_loop(task, options, begun)
    if not isinstance(task.K, LinearGram):
        return fit
    support = fit.dual_coef.nonzero()[0]
    w, b = task.K.hyperplane(task.rows[support], fit.dual_coef[support], fit.b, fit.allowed)
    return fit._replace(w=w, b=b)


def _try_compiled_solver(task: Task, options: Options, alpha: Array | None) -> _Tried:
    """Try `SmallSolver`, if it is likely to be quicker than the main loop."""
    K, rows, untried = task.K, task.rows[task.upper > 0], Begun(alpha, given=alpha is not None)
    if is_for_the_main_loop(options, few=True):
        return None, untried
    size = len(rows) * (2 if task.svm.is_regressor else 1)
    size += 0 if task.svm.intercept == "free" else 1
    is_small = size <= largest_small(K, options)
    if (K.has_entries_at_hand and is_small) or (is_table(K) and size <= tuning.LARGEST_TRY):
        return _try_as_small(task, options, alpha)
    has_linear_start = isinstance(K, LinearGram) and "nu" not in PARAMETERS[task.svm.name]
    if suits_a_table(K, rows, options) and not (has_linear_start and size > tuning.SET_SIZE):
        if kernel_rows := rows_before_a_table(K, rows, size):
            fit, begun = _try_as_small(task, options, alpha, kernel_rows)
            if fit:
                return fit, begun
        return _try_as_small(replace(task, K=K.as_table(rows)), options, alpha)
    if is_small or (K.has_entries_at_hand and _looks_easy(task, options)):
        return _try_as_small(task, options, alpha)
    return None, untried


def _looks_easy(task: Task, options: Options) -> bool:
    """Return whether a sample of a large C-SVC has very few support vectors."""
    K, n = task.K, len(task.y)
    is_large = n * K.entry_cost > tuning.EASY_WORK and tuning.EASY_SAMPLE < n <= tuning.LARGEST_TRY
    has_quick_sweeps = isinstance(K, LinearGram) and K.rank > tuning.PRIMAL_FEATURES
    if not (is_large and task.svm.name == "c-svc") or has_quick_sweeps:
        return False
    drawn = np.random.default_rng(0).integers(n, size=tuning.EASY_SAMPLE)
    sample = Task(task.svm, K, task.rows[drawn], task.y[drawn], task.upper[drawn])
    if len(np.unique(sample.y[sample.upper > 0])) < 2:
        return False
    fit, _ = _try_as_small(sample, options._replace(max_steps=tuning.EASY_STEPS), None)
    return fit is not None and int(np.count_nonzero(fit.alpha)) <= tuning.LEAST_TRY


def _try_as_small(
    task: Task, options: Options, alpha: Array | None, kernel_rows: int | None = None
) -> _Tried:
    formulation = ADAPTERS[task.svm.name](task)
    form, beta = formulation.form, None if alpha is None else formulation.given_start(alpha)
    beta = formulation.start(None) if beta is None else beta
    largest_unit = min(formulation.fixed_unit, options.largest_unit)
    forms = Forms.of(form, beta, formulation.unit_kind, largest_unit)
    effort = effort_on(task.K, np.array([len(beta)]), options, True, kernel_rows)
    outcome = SmallSolver(task.K, task.rows[task.upper > 0]).solve(forms, effort)
    steps, reached = int(outcome.steps[0]), formulation.alpha(beta)
    if not outcome.proved[0]:
        return None, Begun(reached, steps) if outcome.precise[0] else Begun(None, steps)
    dual = Dual.whole(form, beta, forms.point.gradient)
    unit = min(formulation.unit(beta, dual.gradient), options.largest_unit)
    violation = float(outcome.violation[0] * outcome.unit[0] / unit)
    levels = [float(level[0]) for level in outcome.levels[: formulation.n_groups]]
    ending = _Ending(Status.CONVERGED, steps, violation, float(outcome.objective[0]))
    return _read(formulation, dual, reached, levels, options.tol * unit, ending), Begun(None)


def fit_by_main_loop(task: Task, options: Options, begun: Begun) -> Fit:
    limits = options.max_steps, options.cache_bytes, options.shrinking, options.verbose
    rounds = Rounds(*limits, task.K.threads, begun.steps)
    copies = None
    if isinstance(task.K, FeatureGram) and len(task.y) > tuning.WHOLE_SET:
        copies = Copies.find(task.K.data, task)
    fit = _solve(task, rounds, options, begun, copies)
    if options.verbose:
        print(f"{fit.status} after {fit.iterations} steps: objective {fit.objective:.10g}")
    return fit


def _solve(
    task: Task, rounds: Rounds, options: Options, begun: Begun, copies: Copies | None
) -> Fit:
    n, merged, alpha = len(task.y), task, begun.alpha
    if copies:
        merged = replace(task, merged_upper=copies.merge(task.upper))
        if alpha is not None:
            alpha = np.concatenate([copies.merge(half) for half in alpha.reshape(-1, n)])
    formulation = ADAPTERS[task.svm.name](merged)
    form = formulation.form
    form.unit = lambda *at: min(formulation.unit(*at), options.largest_unit)
    loop = Loop(form, _start(formulation, alpha, begun.given, options.tol), rounds, options.tol)
    status, dual, checks = loop.run(), loop.dual, loop.checks
    del form.unit  # it makes a reference cycle, which would keep K in memory after the fit

    alpha = formulation.alpha(dual.beta)
    if copies:
        alpha = np.concatenate([copies.share_out(half, task) for half in alpha.reshape(-1, n)])
        if status is Status.CONVERGED and checks.coarse:
            # Dividing α among equal rows adds rounding errors. Here those may exceed tol, so solve
            # again without merging.
            return _solve(task, rounds, options, Begun(alpha), copies=None)
    levels = loop.levels(status)
    violation = max(dual.violation(), 0.0) / checks.unit if checks.unit else math.inf
    objective = checks.precise_objective() if options.wants_objective else math.nan
    ending = _Ending(status, rounds.steps, violation, objective)
    return _read(formulation, dual, alpha, levels, checks.allowed, ending)


def _start(formulation: Formulation, alpha: Array | None, given: bool, tol: float) -> Array:
    beta = None
    if alpha is not None:
        beta = formulation.given_start(alpha) if given else formulation.start(alpha)
    guess = formulation.guess(tol, beta)
    return formulation.start(guess) if beta is None or guess is not None else beta


class _Ending(NamedTuple):
    status: Status
    steps: int
    violation: float
    objective: float  # the objective of the standard form


def _read(
    formulation: Formulation,
    dual: Dual,
    alpha: Array,
    levels: list[float],
    allowed: float,
    ending: _Ending,
) -> Fit:
    """Build the fit, without w. Its b is for the data in K, which may have been centred."""
    task, offsets = formulation.task, formulation.offsets
    b, scale, rho, epsilon = formulation.read_out(
        dual, list(map(add, levels, offsets)), ending.status
    )
    signed, n = alpha * formulation.signs, len(task.y)
    coef = signed[:n] + signed[n:] if task.svm.is_regressor else signed
    objective = ending.objective + sum(map(mul, offsets, formulation.form.sums))
    status, steps, violation, _ = ending
    return Fit(
        alpha,
        coef / scale,
        None,
        b,
        rho,
        epsilon,
        status,
        steps,
        violation,
        objective,
        allowed / scale,
    )
