"""The question for each step, a blank file to fill in, and a correct answer to compare with."""

import json
from collections.abc import Iterable

from qp_svm.derivation.algebra import Real
from qp_svm.derivation.algebra.polynomials import real_text
from qp_svm.derivation.marking.constraint_key import true_constraints_text
from qp_svm.derivation.marking.conventions import USUAL, Conventions
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.polynomial_key import dual, lagrangians
from qp_svm.derivation.marking.steps import MATRICES, require_markable, shape_of, usual_steps
from qp_svm.display import prose, to_text
from qp_svm.display.as_json import FORMAT_VERSION
from qp_svm.display.numbers import number, numbers, root, vector
from qp_svm.display.terminal import math_text
from qp_svm.problem import Problem
from qp_svm.truth import Truth

_MOST_BLANK_ROWS = 12  # for a larger matrix, the template has one blank, not one for each entry
# The template is ASCII, so that saving it with a shell's > works in every encoding.
_IN_ASCII = str.maketrans({"α": "alpha", "ξ": "xi", "‖": "||", "…": "...", "ᵢ": "_i", "ⱼ": "_j"})

_ASKED = {
    "lagrangian": "the Lagrangian, written out in w1, b, a1 and, for slack, xi1 and mu1",
    "gram": "the Gram matrix $K(x_i, x_j)$, without the labels",
    "Q": "the signed matrix $y_i y_j K(x_i, x_j)$",
    "dual": "the dual, written out in a1, a2, …: its objective, then s.t. and its constraints",
    "alpha": "the optimal $α$, one for each point",
    "w": "the optimal $w$",
    "b": "the optimal $b$",
    "b_interval": "the least and the greatest optimal $b$",
    "slack": "each point's slack $ξ$",
    "width": "the margin's width $2/‖w‖$",
    "boundary": "the boundary, as an equation in x1, x2, … at any scale",
    "objective": "the primal objective at the optimum",
}
PRECISION = [
    "Fractions and roots, such as 1/6 or 2*sqrt(5)/5, are exact.",
    "A decimal must be right in every place written: 0.17 or 0.167 for 1/6.",
    "If you round, keep two significant figures or more, and in a formula two places too.",
]


def asked(step: str, conventions: Conventions = USUAL) -> str:
    """Return the words that ask for this step."""
    if step == "margin":
        return f"the margin ${conventions.margin_numerator}/‖w‖$"
    if step == "support_vectors":
        return f"the support vectors: the numbers of the points {conventions.support_rule}"
    return _ASKED[step]


def template(problem: Problem, conventions: Conventions = USUAL) -> str:
    """Return a JSON file with a blank for each usual step. It reveals nothing of the answer."""
    require_markable(problem)
    steps, texts = usual_steps(problem), {}
    for step in steps:
        shape = shape_of(problem, step)
        texts[step] = json.dumps([None] * shape[0] if len(shape) == 1 else None)
        if step in MATRICES and shape[0] <= _MOST_BLANK_ROWS:
            texts[step] = _one_a_line([[None] * shape[1]] * shape[0])
    how = [
        "Fill in any steps, and leave the others null. Keys that start with _ are ignored.",
        "Put formulas, fractions and roots in quotes.",
        *PRECISION,
        "Points count from 1, and f(x) = w.x + b.",
        *(
            f"{step}: {to_text(prose(asked(step, conventions))).translate(_IN_ASCII)}."
            for step in steps
        ),
    ]
    texts = {"format_version": str(FORMAT_VERSION), "_how": _one_a_line(how), **texts}
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in texts.items()) + "\n}\n"


def model_answer(truth: Truth, steps: Iterable[str], conventions: Conventions = USUAL) -> str:
    """Return the right answers to these steps, written as a student might hand them in."""
    key, lines = Key(truth, conventions), []
    for step in steps:
        lines.append(f"{step} = {right_value(key, step)}\n")
    return "".join(lines)


def right_value(key: Key, step: str) -> str:
    """Return the right value of a step, written as a student might type it."""
    return math_text(_right(key, step)).replace("−", "-")


def _right(key: Key, step: str) -> str:
    v = key.values
    match step:
        case "lagrangian":
            return str(lagrangians(key.space)[0])
        case "dual":
            objective = dual(v.problem, key.right_values("Q"))
            return f"min {objective} s.t. {true_constraints_text(key)}"
        case "boundary":
            return f"{key.space.f(key.w, Real.of(v.b))} = 0"
        case "gram" | "Q":
            return f"[{'; '.join(', '.join(map(number, row)) for row in key.matrix(step))}]"
        case "support_vectors":
            rows = key.within_margin() if key.conventions.support_on_margin else v.support
            return ", ".join(str(i + 1) for i in rows)
        case "margin" | "width":
            return (
                root(key.conventions.numerator(step) ** 2 / v.w_squared) if v.w_squared else "inf"
            )
        case "w":
            return vector(list(map(real_text, key.w)), len(key.w))
    values = {"alpha": v.alpha, "slack": v.slack, "b_interval": [v.b_low, v.b_high]}
    entries = values.get(step) or [v.b if step == "b" else v.objective]
    return numbers(entries, len(entries))


def _one_a_line(items: list) -> str:
    return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in items) + "\n  ]"
