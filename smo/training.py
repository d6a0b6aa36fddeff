"""Fit each function that the inputs call for: state its form, run the core, and read the answer."""

import math
from dataclasses import replace
from itertools import combinations
from operator import add
from typing import Any, NamedTuple

import numpy as np

from smo import tuning
from smo.aliases import Array
from smo.core.loop import Loop
from smo.core.rounds import Rounds
from smo.errors import BadNu, Status
from smo.formulations import ADAPTERS
from smo.formulations.adapter import Task
from smo.formulations.copies import Copies
from smo.formulations.small import Attempt, attempt_all
from smo.inputs import Inputs, read_count, read_positive
from smo.kernels.gram import FeatureGram, Gram, LinearGram, open_gram
from smo.threads import Threads

_STATUSES = list(Status)  # from the best to the worst


class Options(NamedTuple):
    tol: float
    max_steps: int  # for each function
    cache_bytes: float
    shrinking: bool
    verbose: bool
    largest_unit: float = math.inf  # of tol; at 1, tol also bounds the violation as it stands
    wants_objective: bool = True


class Fit(NamedTuple):
    """One function, as in `Result`, but with `alpha` and `dual_coef` only for its own `rows`."""

    rows: Array
    alpha: Array
    dual_coef: Array
    w: Array | None
    b: float
    rho: float | None
    epsilon: float | None
    status: Status
    iterations: int
    violation: float
    objective: float


def read_options(
    n: int, tol: Any, max_iter: Any, cache_size: Any, shrinking: bool, verbose: bool
) -> Options:
    default = max(tuning.MAX_STEPS, tuning.MAX_STEPS_PER_ROW * n)
    max_steps = default if max_iter is None else read_count("max_iter", max_iter)
    cache_bytes = read_positive("cache_size", cache_size) * 2**20
    return Options(read_positive("tol", tol), max_steps, cache_bytes, shrinking, verbose)


def train(inputs: Inputs, options: Options, alpha: Array | None = None) -> list[Fit]:
    """One fit, or one for each pair of classes. `alpha` is a start, shaped as `Result.alpha`."""
    svm = inputs.svm
    with Threads() as threads:
        balanced = svm.intercept == "free" and svm.name != "one-class"
        K = open_gram(inputs.kernel, inputs.X, threads, balanced=balanced)
        if len(inputs.classes) > 2:
            return _fit_pairs(inputs, K, options, alpha)
        task = Task(svm, K, np.arange(len(inputs.y)), inputs.y, inputs.upper)
        attempts = {} if alpha is not None else _attempts(inputs, K, [(task.rows, task.y)], options)
        return [_finish(task, attempts[0], options) if attempts else _fit(task, options, alpha)]


def worst_status(fits: list[Fit]) -> Status:
    return max([fit.status for fit in fits], key=_STATUSES.index)


def _fit_pairs(inputs: Inputs, K: Gram, options: Options, alpha: Array | None) -> list[Fit]:
    labels = inputs.classes.tolist()
    members = [np.flatnonzero(inputs.y == place) for place in range(len(labels))]
    pairs, signs = list(combinations(range(len(labels)), 2)), np.array([-1.0, 1.0])
    problems = [
        (np.concatenate([earlier, later]), signs.repeat([len(earlier), len(later)]))
        for earlier, later in combinations(members, 2)
    ]
    attempts = {} if alpha is not None else _attempts(inputs, K, problems, options)

    def fit_pair(k: int) -> Fit:
        (earlier, later), (rows, y) = pairs[k], problems[k]
        task = Task(inputs.svm, K, rows, y, inputs.upper[rows])
        if k in attempts:
            return _finish(task, attempts[k], options)
        try:
            return _fit(task, options, None if alpha is None else alpha[k, rows])
        except BadNu as error:
            raise BadNu(f"classes {labels[earlier]} and {labels[later]}: {error}") from None

    # A large pair shares its own work out. A kernel function may not be safe in threads.
    size, fits = 2 * len(inputs.y) / len(labels), {}
    left = [k for k in range(len(pairs)) if not (k in attempts and attempts[k].converged)]
    suits_threads = tuning.PAIR_WORTH_A_THREAD <= size <= tuning.WHOLE_SET and len(left) > 1
    if suits_threads and isinstance(K, FeatureGram) and not options.verbose:
        fits = dict(zip(left, K.threads.map(lambda k: fit_pair(left[k]), len(left)), strict=True))
    return [fits[k] if k in fits else fit_pair(k) for k in range(len(pairs))]


def _attempts(inputs: Inputs, K: Gram, problems: list[Any], options: Options) -> dict[int, Attempt]:
    """At those problems that are small, plain C-SVCs, and need no Newton steps or long double."""
    svm, upper = inputs.svm, inputs.upper
    plain = (svm.name, svm.intercept, svm.loss) == ("c-svc", "free", "hinge") and upper.min() > 0
    loose = options.tol > tuning.TIGHT and not options.verbose
    if not (plain and loose and isinstance(K, FeatureGram) and K.rows_on_demand):
        return {}
    most = tuning.PRIMAL_ROWS if isinstance(K, LinearGram) else tuning.WHOLE_SET
    most = min(most, int((options.cache_bytes / 8) ** 0.5))
    rounding = tuning.EPS * most * float(upper.max()) * float(K.column_scale.max()) ** 2
    fewest = tuning.TINY if len(problems) <= tuning.FEW_PAIRS else 0
    small = [k for k, (rows, _) in enumerate(problems) if fewest < len(rows) <= most]
    if not (small and rounding < tuning.NOISE_SHARE * options.tol):
        return {}
    limits = options.tol, options.max_steps, options.wants_objective
    made = attempt_all(K, [problems[k] for k in small], upper, *limits)
    return dict(zip(small, made, strict=True))


def _finish(task: Task, attempt: Attempt, options: Options) -> Fit:
    beta, converged, steps, b, violation, objective = attempt
    if not converged:
        return _fit(task, options, np.abs(beta), steps)
    w, b = _hyperplane(task, beta, b, options.tol)
    ending = Status.CONVERGED, steps, violation, objective
    return Fit(task.rows, np.abs(beta), beta, w, b, None, None, *ending)


def _hyperplane(task: Task, coef: Array, b: float, tol: float) -> tuple[Any, float]:
    """w, if the kernel is linear; and b for the input, from that of the data as K sees it."""
    if not isinstance(task.K, LinearGram):
        return None, b
    support = np.flatnonzero(coef)
    return task.K.hyperplane(task.rows[support], coef[support], b, tol)


def _fit(task: Task, options: Options, alpha: Array | None, steps: int = 0) -> Fit:
    limits = options.max_steps, options.cache_bytes, options.shrinking, options.verbose
    rounds = Rounds(*limits, task.K.threads, steps)
    copies = None
    if isinstance(task.K, FeatureGram) and len(task.y) > tuning.WHOLE_SET:
        copies = Copies.find(task.K.data, task)
    fit = _solve(task, rounds, options, alpha, copies)
    if options.verbose:
        print(f"{fit.status} after {fit.iterations} steps: objective {fit.objective:.10g}")
    return fit


def _solve(task: Task, rounds: Rounds, options: Options, alpha: Any, copies: Copies | None) -> Fit:
    n, merged = len(task.y), task
    if copies:
        merged = replace(task, merged_upper=copies.merge(task.upper))
        if alpha is not None:
            alpha = np.concatenate([copies.merge(half) for half in alpha.reshape(-1, n)])
    formulation = ADAPTERS[task.svm.name](merged)
    form = formulation.form
    form.unit = lambda *at: min(formulation.unit(*at), options.largest_unit)
    start = formulation.start(formulation.guess(options.tol) if alpha is None else alpha)
    loop = Loop(form, start, rounds, options.tol)
    status, dual, checks = loop.run(), loop.dual, loop.checks

    alpha = formulation.alpha(dual.beta)
    if copies:
        alpha = np.concatenate([copies.share_out(half, task) for half in alpha.reshape(-1, n)])
        if status is Status.CONVERGED and checks.coarse:
            # Sharing out rounds α, and here even its last digit may move the gradient by tol.
            return _solve(task, rounds, options, alpha, copies=None)
    levels = list(map(add, loop.levels(status), formulation.offsets))
    b, scale, rho, epsilon = formulation.read_out(dual, levels, status)
    signed = alpha * formulation.signs
    coef = signed[:n] + signed[n:] if task.svm.is_regressor else signed
    w, shifted_b = _hyperplane(task, coef, b * scale, checks.allowed)
    if w is not None:
        w, b = w / scale, shifted_b / scale
    violation = max(dual.violation(), 0.0) / checks.unit
    objective = math.nan
    if options.wants_objective:
        objective = checks.precise_objective() + float(np.dot(formulation.offsets, form.sums))
    ending = status, rounds.steps, violation, objective
    return Fit(task.rows, alpha, coef / scale, w, b, rho, epsilon, *ending)
