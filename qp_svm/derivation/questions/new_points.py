"""Answer `--at`: compute f and the class at new points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qp_svm.data.arrays import Numbers, read_matrix
from qp_svm.data.limits import require_at_most
from qp_svm.derivation.questions.predictions import Prediction, predict
from qp_svm.derivation.questions.reply import Reply, unanswered
from qp_svm.derivation.setting import MOST_ROWS, Setting
from qp_svm.display import Block, Formula, Inline, Math, Table, prose, say
from qp_svm.display.document import Span
from qp_svm.display.numbers import (
    Number,
    cell,
    datum,
    equals,
    factor,
    label,
    number,
    root,
    total,
    vector,
)
from qp_svm.display.pictures import Scene
from qp_svm.display.values import Values
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

MAX_POINTS = 1000
_MOST_AT_A_GLANCE = 4
_TITLE = "New points"


def read(problem: Problem, points: Any) -> Numbers:
    Z = read_matrix(points, "the new points", may_be_sparse=False)
    count, width = Z.floats.shape
    if not count:
        raise BadInput("there are no new points")
    require_at_most("new points", count, MAX_POINTS, "explain")
    if width != problem.n_features:
        each = "training point" if problem.kernel == "precomputed" else "feature"
        raise BadInput(
            f"a new point needs {problem.n_features}, not {width}, coordinates: one for each "
            f"{each}, and no label"
        )
    return Z


def reply(s: Setting, v: Values | None, Z: Numbers) -> Reply:
    if v is None:
        return unanswered(_TITLE, "new points")
    found = predict(v.truth, Z)
    blocks: list[Block] = [say("Put each point into $f$. The sign of $f$ gives its class.")]
    if len(found) <= MOST_ROWS and s.few_features:
        pairs = zip(Z.exact(), found, strict=True)
        blocks.append(Formula("\n".join(_working(s, v, z, one.f) for z, one in pairs)))
    blocks += table(s, Z, found, v.w_squared)
    glance = {
        f"at ${name}$": [Math(f"f = {number(one.f)}"), ", class ", *class_text(s, one)]
        for name, one in zip(_names(s, Z), found, strict=True)
    }
    scene = Scene(s.problem, v.truth, new_points=Z.floats)
    shown = glance if len(found) <= _MOST_AT_A_GLANCE else {}
    return Reply(_TITLE, shown, blocks, as_json(s, Z, found), scene)


def table(s: Setting, Z: Numbers, found: Sequence[Prediction], w_squared: Number) -> list[Block]:
    """Make a table of each new point's f, its class and its distance from the boundary."""
    columns: dict[str, Sequence[Inline]] = {
        "new point": list(map(Math, _names(s, Z))),
        "$f(x)$": [cell(one.f) for one in found],
    }
    if any(one.low != one.high for one in found):
        columns["over all optimal $b$"] = [
            Math(f"[{number(p.low)}, {number(p.high)}]") for p in found
        ]
    if w_squared:
        space = "" if s.linear else " in feature space"
        columns[f"distance{space}"] = [Math(root(one.f**2 / w_squared)) for one in found]
    columns["class"] = [class_text(s, one) for one in found]
    rows = list(zip(*columns.values(), strict=True))
    blocks: list[Block] = [
        Table(list(map(prose, columns)), rows, "l" + "r" * (len(columns) - 2) + "l")
    ]
    return blocks + conventions(found)


def conventions(found: Sequence[Prediction]) -> list[Block]:
    """Explain how a class was chosen when f = 0, or when the class depends on the choice of b."""
    notes = []
    if any(one.f == 0 for one in found):
        notes.append("A point with $f = 0$ is on the boundary, and by convention gets $+1$.")
    if any(one.depends_on_b for one in found):
        notes.append(
            "Where $b$ is an interval we take its middle; another optimal $b$ would put some "
            "point on the boundary, or across it."
        )
    return [say(" ".join(notes))] if notes else []


def class_text(s: Setting, found: Prediction) -> list[Span]:
    """Write the class as ±1, followed by its name in the data if that is different."""
    name = str(s.problem.classes[1 if found.sign > 0 else 0])
    is_sign = name.removeprefix("+").removesuffix(".0") == str(found.sign)
    own = [] if is_sign else [f" ({name})"]
    return [label(found.sign), *own, *prose(found.doubt)]


def as_json(s: Setting, Z: Numbers, found: Sequence[Prediction]) -> list[dict[str, Any]]:
    labels = s.problem.labels(np.array([one.sign for one in found]))
    return [
        {"x": z, "label": name, **one.as_json()}
        for z, name, one in zip(Z.floats, labels.tolist(), found, strict=True)
    ]


def _names(s: Setting, Z: Numbers) -> list[str]:
    if not s.few_features:
        return [f"z_{k + 1}" for k in range(len(Z.floats))]
    return [vector(list(map(datum, z))) for z in Z.exact()]


def _working(s: Setting, v: Values, z: Any, f: Number) -> str:
    """Write the calculation of f(z), with its numbers if there are few enough."""
    point = vector(list(map(datum, z)))
    terms: list[tuple[Number, str]] = []
    if v.w is not None:
        terms = [(w, "×" + factor(datum(x))) for w, x in zip(v.w, z, strict=True)]
    elif len(v.support) <= MOST_ROWS:
        terms = [(v.coef[i], "×" + factor(number(s.kernel_at(z, i)))) for i in v.support]
    general = f"Σ_i α_i y_i K(x_i, x){s.plus_b} = " if v.w is None else ""
    worked = f" = {general}{total([*terms, (v.b, '')])}" if terms else ""
    return f"f({point.strip('()')}){worked} {equals(f)}"
