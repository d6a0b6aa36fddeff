"""Answer `--without`: show what changes when some points are taken away."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from qp_svm.data.arrays import Numbers
from qp_svm.derivation.answer import facts
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.questions import new_points
from qp_svm.derivation.questions.predictions import predict, rows_of
from qp_svm.derivation.questions.reply import Reply
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.derivation.typed_map import w_json
from qp_svm.display import Block, Inline, Table, prose, say
from qp_svm.display.as_json import truth_json
from qp_svm.display.numbers import numbers, points_text
from qp_svm.display.pictures import Attempt, Scene
from qp_svm.display.values import Values
from qp_svm.errors import BadInput, NotSeparable
from qp_svm.problem import Problem
from qp_svm.solving import solve_one
from qp_svm.truth import Truth

_ROUNDING = 1e-12  # the relative error allowed in comparing truths that are not exact
_MOST_NAMED = 5
_CHANGES = {
    "nothing": "nothing changes",
    "b": "$w$ stays, but the optimal $b$ changes",
    "margin": "the boundary stays, but its margin changes",
    "boundary": "the boundary changes",
    "separable": "the data becomes separable",
    "still-not-separable": "there is still no hard margin",
}


def read(problem: Problem, rows: Collection[int]) -> list[int]:
    """Check the rows to take away, and return them sorted. They count from 0."""
    n = problem.n_rows
    if not len(rows) or not all(isinstance(i, Integral) and 0 <= i < n for i in rows):
        raise BadInput(f"name one or more of the {n:,} points to leave out")
    gone = sorted(set(map(int, rows)))
    kept = np.setdiff1d(np.flatnonzero(problem.upper), gone)
    if len(set(problem.y[kept])) < 2:
        raise BadInput(f"without {points_text(gone)}, a class has no point left")
    return gone


def reply(s: Setting, v: Solved | None, gone: list[int], Z: Numbers | None) -> Reply:
    kept = np.delete(np.arange(len(s.y)), gone).tolist()
    rest = Setting(s.problem.take(kept))
    name = f"without {points_text(gone) if len(gone) <= _MOST_NAMED else f'{len(gone):,} points'}"
    title = name.capitalize()
    try:
        new = Solved(rest, solve_one(rest.problem, v.truth.alpha[kept] if v else None), kept)
    except NotSeparable:
        change = "still-not-separable"
        text = _CHANGES[change]
        content = {"rows": gone, "change": change, "changed": False}
        return Reply(title, {name: text}, [say(f"{title}, {text}.")], content)
    change = _change(v, new, kept) if v else "separable"
    verdict = _CHANGES[change]
    if change in ("nothing", "b", "margin") and not new.truth.exact:
        verdict += ", to within rounding"
    blocks: list[Block] = [say(f"{title}, {verdict}. {_why(v, gone, change)}".strip())]
    blocks.append(_side_by_side(s, v, rest, new, name))

    columns = kept if s.problem.kernel == "precomputed" else None
    left_out = predict(new.truth, rows_of(s.problem.exact.points, gone, columns))
    wrong = [i for i, found in zip(gone, left_out, strict=True) if found.sign != s.y[i]]
    blocks.append(say(f"Of those left out, the new classifier misclassifies {points_text(wrong)}."))
    blocks += new_points.conventions(left_out)
    content = {"rows": gone, "change": change, "changed": change != "nothing"}
    content |= _in_the_whole(new.truth, kept, len(s.y)) | {"misclassified": wrong}
    if Z is not None:
        found = predict(new.truth, rows_of(Z, range(len(Z.floats)), columns))
        blocks.append(say("At the new points it gives:"))
        blocks += new_points.table(s, Z, found, new.w_squared)
        content["at"] = new_points.as_json(s, Z, found)
    attempt = Attempt(new.truth.decision_function, whose="new")
    scene = Scene(s.problem, v and v.truth, attempt, left_out=gone)
    return Reply(title, {name: prose(verdict)}, blocks, content, scene)


def _change(old: Values, new: Values, kept: list[int]) -> str:
    """Return the key of `_CHANGES` that says how the classifier changed.

    The old w and the new w′ are compared through w·w′ = Σ_j coef′_j w·φ(x_j), which works for any
    kernel. Here g is the old f − b at each point.
    """
    exact = old.truth.exact and new.truth.exact
    g: Any = old.truth.decision_values - old.truth.b
    if old.truth.exact and exact:
        g = [f - old.b for f in old.truth.exact.decision_values]
    product: Any = sum(new.coef[k] * g[kept[k]] for k in new.support)

    error = 0.0 if exact else _ROUNDING + 4 * (old.truth.decision_error + new.truth.decision_error)
    size = new.truth.alpha.sum()  # this is at least ‖w′‖², and it multiplies any error in g

    def is_w_times(k: Any) -> bool:
        return abs(new.w_squared - 2 * k * product + k * k * old.w_squared) <= error * size

    def is_b_times(k: Any) -> bool:
        ends: list[Any] = [(old.b_low, new.b_low), (old.b_high, new.b_high)]
        return all(abs(k * a - b) <= error * (1 + abs(b)) for a, b in ends)

    if is_w_times(1):
        return "nothing" if is_b_times(1) else "b"
    if product > 0 and old.w_squared and is_w_times(k := product / old.w_squared) and is_b_times(k):
        return "margin"
    return "boundary"


def _why(old: Values | None, gone: list[int], change: str) -> str:
    if old is None:
        return ""
    used = [i for i in gone if old.alpha[i]]
    if not used:
        why = "A point with $α = 0$ has no part in $w$."
        if change == "b":
            why += " But with no free support vector, such a point can still bound $b$."
        return why
    had = f"$α > 0$ at {points_text(used)}"
    if change in ("nothing", "b"):
        return f"The optimum had {had}, but the other points give the same $w$ with another $α$."
    return f"The optimum had {had}."


def _side_by_side(s: Setting, old: Solved | None, rest: Setting, new: Solved, name: str) -> Table:
    columns = {"with every point": facts(s, old)} if old else {}
    columns[name] = facts(rest, new)
    if s.few_rows:  # show 0 for the removed points, so that the two α line up
        columns[name]["$α$"] = f"${numbers(_spread(new.alpha, new.rows, len(s.y), 0))}$"
    names = dict.fromkeys(line for column in columns.values() for line in column)
    rows: list[list[Inline]] = [
        [prose(line), *(prose(column.get(line, "")) for column in columns.values())]
        for line in names
    ]
    return Table(["", *columns], rows, "lll")


def _spread(values: Sequence[Any], kept: Sequence[int], n: int, nothing: Any) -> list[Any]:
    """A value for each of the n points, with `nothing` for those that were taken away."""
    given = dict(zip(kept, values, strict=True))
    return [given.get(i, nothing) for i in range(n)]


def _in_the_whole(truth: Truth, kept: list[int], n: int) -> dict[str, Any]:
    """Return the new optimum as JSON, with the rows numbered as in the whole problem."""
    content = truth_json(truth)
    if isinstance(truth.problem.kernel, FeatureMap):
        content |= w_json(truth.problem.kernel, truth, content["exact"])

    def pick(part: dict[str, Any], nothing: Any) -> dict[str, Any]:
        same = {name: part[name] for name in ("objective", "w", "b", "b_interval")}
        return same | {"alpha": _spread(part["alpha"], kept, n, nothing)}

    return pick(content, 0.0) | {
        "margin": content["margin"],
        "support": [kept[k] for k in content["support"]],
        "proof": content["proof"],
        "exact": content["exact"] and pick(content["exact"], "0"),
    }
