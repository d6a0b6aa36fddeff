"""The answer at a glance, which comes before the steps."""

from collections.abc import Iterator, Mapping

from qp_svm.derivation import outcome
from qp_svm.derivation.setting import Setting
from qp_svm.display import Block, Inline, Paragraph, Strong, Table, prose
from qp_svm.display.document import Faint, spans
from qp_svm.display.numbers import equals, number, numbers, points_text
from qp_svm.display.summary import proof_paragraph
from qp_svm.display.values import Values
from qp_svm.errors import NotSeparable


def answer(
    s: Setting, solution: Values | NotSeparable, asked: Mapping[str, Inline]
) -> Iterator[Block]:
    """`asked` has a line on each further question."""
    if isinstance(solution, NotSeparable):
        where = "through the origin " if s.no_b else ""
        text = f" No {'hyperplane' if s.linear else 'boundary'} {where}separates the classes."
        yield Paragraph([Strong("There is no hard margin.", "warning"), text])
        lines = dict(asked)
    else:
        lines = {name: prose(text) for name, text in facts(s, solution).items()} | dict(asked)
    if lines:
        yield Table((), [[prose(name), text] for name, text in lines.items()], "ll")
    if isinstance(solution, Values):
        rounding = Faint(" Numbers that are not short fractions are rounded to 6 digits.")
        yield Paragraph([*spans(proof_paragraph(solution.truth).text), rounding])


def facts(s: Setting, v: Values) -> dict[str, str]:
    """An optimum's main numbers, as `prose`."""
    lines = {}
    if left := outcome.boundary(s, v):
        lines["boundary"] = f"${left} = 0$"
    if w := s.w_text(v.w, v.coef):
        lines["$w$"] = f"${w}$"
    if not s.no_b:
        lines["$b$"] = f"${number(v.b)}$"
        if v.b_low != v.b_high:
            lines["$b$"] += f", or any in $[{number(v.b_low)}, {number(v.b_high)}]$"
    if s.few_rows:
        others = ", among others" if v.truth.alpha_unique is False else ""
        lines["$α$"] = f"${numbers(v.alpha)}${others}"
    lines["support vectors"] = points_text(v.rows[i] for i in v.support)
    lines["margin $1/‖w‖$"] = f"${v.over_norm(1).removeprefix('= ')}$"
    lines["objective"] = f"${equals(v.objective).removeprefix('= ')}$"
    return lines
