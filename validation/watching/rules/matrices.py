"""Compare the quadratic program (QP) that a solver gave to cvxopt with each right way to state it.

minimise ½xᵀPx + qᵀx   subject to  Gx ≤ h,  Ax = b

The objective may be scaled, and each constraint scaled, repeated or put in any order.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from qp_svm.data.matrices import dense
from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event, Use
from validation.watching.rules.tolerances import WRONG, all_same
from validation.watching.rules.watch import Watch, at, show

_NO_BOUND = 1e3  # An upper bound this many times the largest α is treated as infinity.


@dataclass(frozen=True)
class _Program:
    P: np.ndarray
    q: np.ndarray
    inequalities: np.ndarray  # the rows of [G h]
    equalities: np.ndarray  # the rows of [A b]
    meanings: tuple[str, str, str, str] = ("", "", "", "")


@dataclass(frozen=True)
class _Fault:
    part: str
    what: str
    had: float = np.nan
    right: float = np.nan


def wrong_matrices(watch: Watch) -> list[Finding]:
    """Report wrong matrices, if the solver calls cvxopt exactly once and then fails."""
    if len(watch.history.qps) != 1 or watch.ending not in ("failed", "raised"):
        return []
    call, parts = watch.history.qps[0]
    given = _given(parts)
    if given is None or _got_optimum(watch):
        return []
    rights = [right for right in _programs(watch) if right.q.shape == given.q.shape]
    faults = min((_faults(given, right, watch) for right in rights), key=len, default=[])
    if len(faults) > 2:  # The solver probably states the SVM in a form that we do not know.
        return []
    found = []
    for fault in faults:
        values = {} if np.isnan(fault.right) else {"had": fault.had, "right": fault.right}
        maker = _maker(watch, parts.get(fault.part), call) or call
        if fault.part == "P":
            maker = _source_of_P(watch, maker)
        found.append(at(maker, "wrong-qp", f"In the QP given to cvxopt, {fault.what}.", **values))
    return found


def _got_optimum(watch: Watch) -> bool:
    """Return True if the optimal α or w appears in the run. The QP must then have been right."""
    truth, order = watch.truth, watch.order
    optima = [truth.alpha[order], truth.dual_coef[order], *([] if truth.w is None else [truth.w])]
    # The answer counts too: the QP's own variables may be a multiple of α.
    held = [*watch.history.arrays(), *([] if watch.alpha is None else [watch.alpha])]
    return any(all_same(array, best, WRONG) for array in held for best in optima)


def _given(parts: dict[str, Use | None]) -> _Program | None:
    values = {name: use.value for name, use in parts.items() if use is not None}
    if len(values) < len(parts) or not {"P", "q"} <= values.keys():
        return None
    size = np.size(values["q"])
    try:
        inequalities, equalities = (
            np.column_stack([np.reshape(values[M], (-1, size)), np.ravel(values[v])])
            if M in values
            else np.empty((0, size + 1))
            for M, v in ("Gh", "Ab")
        )
        lower = np.tril(np.reshape(values["P"], (size, size)))  # cvxopt reads only this half.
    except (ValueError, KeyError):  # cvxopt's own error names the shape that it wants
        return None
    return _Program(lower + np.tril(lower, -1).T, np.ravel(values["q"]), inequalities, equalities)


def _programs(watch: Watch) -> Iterator[_Program]:
    K, y, C, n = watch.dual.K, watch.dual.y, watch.dual.C, watch.dual.n
    capped = np.isfinite(C)
    for sign, P_is, q_is in ((y * y, "y_i y_j K_ij", "−1"), (y, "K_ij", "−y"), (-y, "K_ij", "y")):
        D = np.diag(sign)  # α = Dx
        box = np.vstack([np.column_stack([-D, 0 * y]), np.column_stack([D, C])[capped]])
        meanings = P_is, q_is, "0 ≤ α ≤ C" if capped.all() else "α ≥ 0", "Σ yα = 0"
        Q = np.outer(sign * y, sign * y) * K
        yield _Program(Q, -sign, box, np.append(sign * y, 0)[None], meanings)
    if watch.problem.kernel != "linear":
        return
    X = dense(watch.problem.X)[watch.order]
    d, m = X.shape[1], n * capped.all()
    P = np.diag(np.r_[np.ones(d), np.zeros(1 + m)])
    q = np.r_[np.zeros(d + 1), C[:m]]
    blocks = np.split(np.arange(d + 1 + m), [d, d + 1])
    meanings = "1 for w and 0 elsewhere", "C for ξ and 0 elsewhere", "y(w·x + b) ≥ 1 − ξ, ξ ≥ 0", ""
    for b_sign in (1, -1):
        margins = np.column_stack([-y[:, None] * X, -b_sign * y, -np.eye(n)[:, :m], -np.ones(n)])
        slacks = np.column_stack([np.zeros((m, d + 1)), -np.eye(m), np.zeros(m)])
        for order in map(np.concatenate, permutations(blocks)):
            rows = np.vstack([margins, slacks])[:, [*order, -1]]
            yield _Program(P[np.ix_(order, order)], q[order], rows, rows[:0], meanings)


def _faults(given: _Program, right: _Program, watch: Watch) -> list[_Fault]:
    return [*_objective_faults(given, right), *_constraint_faults(given, right, watch)]


def _objective_faults(given: _Program, right: _Program) -> Iterator[_Fault]:
    P = given.P
    for a in right.equalities[:, :-1]:  # where Σ yα = 0, a constant added to K changes nothing
        excess = (P - right.P) / np.outer(a, a)
        P = right.P if all_same(excess, np.full_like(excess, excess[0, 1]), WRONG) else P
    scales = [1.0, *(_ratio(had, want) for had, want in ((given.q, right.q), (P, right.P)))]

    def faults(scale: float) -> Iterator[_Fault]:
        for name, had, want, meaning in zip(
            "Pq", (P, given.q), (right.P, right.q), right.meanings, strict=False
        ):
            if not all_same(had / scale, want, WRONG):
                off = np.nan_to_num(np.abs(had / scale - want), nan=np.inf)
                off = np.tril(off) if name == "P" else off  # the half that the solver really gave
                cell: Any = np.unravel_index(off.argmax(), off.shape)
                what = (
                    f"For this problem, {name}[{', '.join(map(str, cell))}] is {show(had[cell])} "
                    f"and should be {show(scale * want[cell])} ({name} is {meaning})"
                )
                yield _Fault(name, what, had[cell], scale * want[cell])

    yield from min((list(faults(scale)) for scale in scales if scale > 0), key=len)


def _ratio(had: np.ndarray, right: np.ndarray) -> float:
    return float((had * right).sum() / (right * right).sum()) if right.any() else 0.0


def _constraint_faults(given: _Program, right: _Program, watch: Watch) -> Iterator[_Fault]:
    """Compare the constraints. A solver may state an equality as two inequalities."""
    had = _normalised(np.vstack([given.inequalities, given.equalities, -given.equalities]))
    sides = _normalised(np.vstack([right.equalities, -right.equalities]))
    wanted = _normalised(right.inequalities)
    if not _within(sides, had).all():
        if not len(given.equalities):
            yield _Fault("A", f"there are no A and b. A free intercept needs {right.meanings[3]}")
        else:
            row, want = given.equalities[0], right.equalities[0]
            if _within(_normalised(np.append(row[:-1], 0)[None]), sides).all():
                yield _Fault("b", f"b is {show(row[-1])} and should be 0", row[-1], 0)
            else:
                yield _Fault(
                    "A", f"A is ({_listed(row[:-1])}) and should be ({_listed(want[:-1])})"
                )
    rows = _normalised(given.inequalities)
    is_slack = rows[:, -1] > _NO_BOUND * watch.truth.alpha.max()
    extra = np.flatnonzero(~_within(rows, np.vstack([wanted, sides])) & ~is_slack)
    missing = np.flatnonzero(~_within(wanted, had))
    if not len(missing) and not len(extra):
        return
    meaning = f"Gx ≤ h should state {right.meanings[2]}"
    if not len(extra):
        row = right.inequalities[missing[0]]
        yield _Fault("G", f"G and h lack the row {_inequality(row)}: {meaning}")
        return
    k = int(extra[0])
    row = given.inequalities[k]
    twins = [m for m in missing if all_same(rows[k, :-1], wanted[m, :-1], WRONG)]
    if twins:
        bound = wanted[twins[0], -1] * np.abs(row[:-1]).max()
        what = f"row {k} of G and h says {_inequality(row)}, and its h should be {show(bound)}"
        yield _Fault("h", f"{what}: {meaning}", row[-1], bound)
    else:
        yield _Fault("G", f"row {k} of G and h says {_inequality(row)}: {meaning}")


def _normalised(rows: np.ndarray) -> np.ndarray:
    sizes = np.abs(rows[:, :-1]).max(axis=1, keepdims=True)
    return rows / np.where(sizes > 0, sizes, 1)


def _within(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isclose(rows[:, None], others[None], rtol=WRONG, atol=WRONG).all(axis=2).any(axis=1)


def _listed(values: np.ndarray) -> str:
    return ", ".join(map(show, values))


def _inequality(row: np.ndarray) -> str:
    terms = [f"{show(value)}·x[{k}]" for k, value in enumerate(row[:-1]) if value]
    return f"{' + '.join(terms) or '0'} ≤ {show(row[-1])}"


def _source_of_P(watch: Watch, maker: Event) -> Event:
    """Follow P back through each matrix that is wrong already, such as a wrong K."""
    K, labels = watch.dual.K, np.outer(watch.dual.y, watch.dual.y)
    rights = K, labels, labels * K, np.eye(len(K)), np.diag(watch.dual.y)
    for use in maker.reads:
        is_wrong = use.shape == K.shape and not any(all_same(use.value, one) for one in rights)
        if is_wrong and np.ptp(use.value) and (earlier := _maker(watch, use, maker)):
            return _source_of_P(watch, earlier)
    return maker


def _maker(watch: Watch, use: Use | None, call: Event) -> Event | None:
    """Return the first event that wrote an array with these numbers."""
    if use is None:
        return None
    makers = (
        event
        for event in watch.history.events
        if event.time < call.time
        for written in event.writes
        if written.array and np.array_equal(written.value, use.value, equal_nan=True)
    )
    return next(makers, None)
