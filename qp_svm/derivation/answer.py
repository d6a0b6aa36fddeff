"""A short summary of the answer. It is shown before the steps, and in a terminal after them too."""

import math
from collections.abc import Iterator, Mapping

from qp_svm.derivation import outcome
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.display import Block, Inline, Paragraph, Strong, Table, prose
from qp_svm.display.document import Faint, spans
from qp_svm.display.numbers import Number, equals, number, numbers, points_text, total
from qp_svm.display.summary import proof_paragraph
from qp_svm.errors import NotSeparable


def answer(
    s: Setting, solution: Solved | NotSeparable, asked: Mapping[str, Inline]
) -> Iterator[Block]:
    """Yield the summary. `asked` holds one line for each extra question, such as --at."""
    if isinstance(solution, NotSeparable):
        where = "through the origin " if s.no_b else ""
        text = f" No {'hyperplane' if s.linear else 'boundary'} {where}separates the classes."
        yield Paragraph([Strong("There is no hard margin.", "warning"), text])
        lines = dict(asked)
    else:
        lines = {name: prose(text) for name, text in facts(s, solution).items()} | dict(asked)
    if lines:
        yield Table((), [[prose(name), text] for name, text in lines.items()], "ll")
    if isinstance(solution, Solved):
        rounding = Faint(" Numbers that are not short fractions are rounded to 6 digits.")
        yield Paragraph([*spans(proof_paragraph(solution.truth).text), rounding])


def facts(s: Setting, v: Solved) -> dict[str, str]:
    """Return the optimum's main numbers by name, as text with $mathematics$ in it."""
    lines = {}
    if s.problem.is_regressor:
        if terms := outcome.polynomial(s, v):
            lines["$f(x)$"] = f"${total(terms)}$"
    elif left := outcome.boundary(s, v):
        lines["boundary"] = f"${left} = 0$"
    lines |= _unknowns(s, v)
    if s.few_rows:
        others = ", among others" if v.truth.alpha_unique is False else ""
        lines |= {f"${name}$": f"${numbers(a)}${others}" for name, a in s.split(v.alpha).items()}
    lines["support vectors"] = points_text(v.rows[i] for i in v.support)
    if s.problem.is_classifier:
        name = "margin $1/‖w‖$" if s.is_c_svc else "margin $ρ/‖w‖$"
        lines[name] = f"${v.over_norm(1).removeprefix('= ')}$"
    lines["objective"] = f"${equals(v.objective).removeprefix('= ')}$"
    return lines


def _unknowns(s: Setting, v: Solved) -> dict[str, str]:
    lines = {}
    if w := v.w_text(v.scale):
        lines["$w$"] = f"${w}$"
    if not s.no_b:
        lines["$b$"] = _one_of(v.b * v.scale, v.b_low * v.scale, v.b_high * v.scale)
    if width := s.outline.width:
        lines[f"${width.name}$"] = _one_of(v.t, v.t_low, v.t_high)
        if v.t_low != v.t_high and not s.no_b:  # the optimal b then depends on ρ or ε
            lines["$b$"] = f"${number(v.b * v.scale)}$, with this ${width.name}$"
    if s.problem.kind.divides_by_width:
        if w:
            lines["$w/ρ$"] = f"${v.w_text()}$, as in LIBSVM and the picture"
        lines["$b/ρ$"] = f"${number(v.b)}$"
    return lines


def _one_of(chosen: Number, low: Number, high: Number) -> str:
    text = f"${number(chosen)}$"
    if low == high:
        return text
    if math.isinf(high):
        return f"{text}, or any larger value"
    return f"{text}, or any in $[{number(low)}, {number(high)}]$"
