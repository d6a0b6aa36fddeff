"""The parts of a page of marked work. With hints, none of them shows the optimum."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from qp_svm.derivation.algebra.polynomials import real_text
from qp_svm.derivation.marking.attempt import attempt_in
from qp_svm.derivation.marking.formula_slips import wrong_formulas
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.marks import Mark
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.slips import expected_support
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, STEPS, titles, usual_steps
from qp_svm.display import (
    Block,
    Formula,
    Inline,
    Math,
    Matrix,
    Paragraph,
    Strong,
    Table,
    prose,
)
from qp_svm.display.document import Section, spans
from qp_svm.display.numbers import equals, number, numbers, points_text, vector
from qp_svm.display.pictures import Scene

_MOST_STRAYS = 8
_MOST_TERMS_IN_A_CELL, _MOST_TERMS_SHOWN, _MOST_MATRIX_ROWS = 4, 100, 8


@dataclass(frozen=True)
class MarkedPage:
    key: Key
    work: Work
    marks: list[Mark]
    hints: bool

    def verdict(self, passed: bool, missing: list[str]) -> Paragraph:
        marks, problem = self.marks, self.key.truth.problem
        count = f"{sum(mark.right for mark in marks)} of {len(marks) + len(missing)}"
        lines = [f"  Steps right: {count}."]
        if first := next((mark for mark in marks if not mark.right), None):
            lines[0] += f" The first wrong step is: {STEPS[first.step]}."
        lists = {"Required, but blank": missing}
        if passed:
            given = {mark.step for mark in marks}
            lists["Left blank, and not marked"] = [
                s for s in usual_steps(problem) if s not in given
            ]
        lines += [f"{title}: {titles(steps)}." for title, steps in lists.items() if steps]
        if self.work.strays:
            lines.append("Some of the file could not be read: see below.")
        word = Strong("PASSED", "good") if passed else Strong("FAILED", "bad")
        return Paragraph([word, "\n".join(lines)])

    def table(self, credits: Mapping[str, str] | None = None) -> Table:
        """With `credits`, each step that has one is listed, whether it was given or not."""
        marks, rows = {mark.step: mark for mark in self.marks}, []
        for step in (step for step in STEPS if step in {*marks, *(credits or ())}):
            mark = marks.get(step)
            credit = [credits.get(step, "not set")] if credits else []
            yours = self._yours(step) if step in self.work.steps else ""
            rows.append([STEPS[step], _verdict(mark), *credit, yours])
        return Table(["step", "mark", *["credit"] * bool(credits), "yours"], rows, "llll")

    def reason(self, mark: Mark) -> Inline:
        if mark.slip:
            return prose(mark.slip.hint if self.hints else mark.slip.message)
        return f"It could not be read: {mark.cause}." if mark.cause else ""

    def reasons(self) -> Iterator[Block]:
        """A section for each step that is not right, and for whatever was not marked."""
        for mark in (mark for mark in self.marks if not mark.right):
            follows = "It follows from your earlier steps." if mark.follows else ""
            said, more = list(spans(self.reason(mark) or follows)), []
            if mark.step in self.work.steps:
                more = list(self._in_full(mark.step))
                if mark.step in (*FORMULAS, *MATRICES) and not self.hints:
                    more += self._right_in_full(mark.step)
                elif not self.hints:
                    said += prose(
                        f"{' ' * any(said)}It should be {self._right_numbers(mark.step)}."
                    )
            if blocks := [*[Paragraph(said)] * any(said), *more]:
                yield Section(Strong(STEPS[mark.step]), blocks)
        notes = self.work.strays[:_MOST_STRAYS]
        if unlisted := len(self.work.strays[_MOST_STRAYS:]):
            notes.append(f"and {unlisted} more")
        notes += [
            f"the constraints after your {STEPS[step]}"
            for step, forms in self.work.formulas.items()
            if any(form.has_constraints for form in forms)
        ]
        if notes:
            yield Section(Strong("Not marked"), [Paragraph("\n".join(notes))])

    def figures(self, feature_names: Sequence[str] | None = None) -> Sequence[Block]:
        truth = None if self.hints else self.key.truth
        attempt = attempt_in(self.key, self.work, self.marks)
        return Scene(self.key.truth.problem, truth, attempt, feature_names).figures()

    def _yours(self, step: str) -> Inline:
        if step == "support_vectors":
            return points_text(sorted(self.work.support or ()))
        if step in MATRICES:
            return "{0} × {0}".format(len(self.key.values.y))
        if step in FORMULAS:
            given = self.work.formulas[step][-1].itself
            if len(given.terms) > _MOST_TERMS_IN_A_CELL:
                return f"{len(given.terms)} terms"
            return Math(_formula_text(step, str(given), self.work.formulas[step][-1].sense))
        return Math(vector([x.text for x in self.work.numbers[step][:20]]))

    def _in_full(self, step: str) -> Iterator[Block]:
        """A formula that is too long for the table, or one of several."""
        if step in FORMULAS:
            form, several = (
                wrong_formulas(self.key, self.work, step)[0],
                self.work.formulas[step][1:],
            )
            count = len(form.itself.terms)
            if (several or count > _MOST_TERMS_IN_A_CELL) and count <= _MOST_TERMS_SHOWN:
                yield Paragraph("Multiplied out, yours is")
                yield Formula(_formula_text(step, str(form.itself), form.sense))

    def _right_in_full(self, step: str) -> Iterator[Block]:
        key = self.key
        if step in MATRICES:
            if len(key.values.y) <= _MOST_MATRIX_ROWS:
                entries = [list(map(number, row)) for row in key.matrix(step)]
                yield from (Paragraph("It should be"), Matrix(step.replace("gram", "K"), entries))
        else:
            form = wrong_formulas(key, self.work, step)[0]
            right = key.compare(step, form.polynomial, form.sense).right
            if 0 < len(right.terms) <= _MOST_TERMS_SHOWN:
                yield Paragraph("It should be")
                yield Formula(_formula_text(step, str(right), form.sense))

    def _right_numbers(self, step: str) -> str:
        v = self.key.values
        interval = f"$[{number(v.b_low, 9)}, {number(v.b_high, 9)}]$"
        match step:
            case "alpha":
                return f"${numbers(v.alpha)}$" + ", or any other optimum" * (
                    not v.truth.alpha_unique
                )
            case "w":
                return f"${numbers(v.w) if v.w else vector(list(map(real_text, self.key.w)))}$"
            case "slack":
                return f"${numbers(v.slack)}$" + f" for $b = {number(v.b)}$" * (v.b_low != v.b_high)
            case "support_vectors":
                return points_text(expected_support(self.key, self.work))
            case "b_interval":
                return interval
            case "b" if v.b_low != v.b_high:
                return f"any in {interval}"
            case "margin" | "width":
                return f"${v.over_norm(1 if step == 'margin' else 2).removeprefix('= ')}$"
        return f"${equals(v.b if step == 'b' else v.objective, 9).removeprefix('= ')}$"


def _verdict(mark: Mark | None) -> Strong:
    if mark is None or mark.cause:
        return Strong("unreadable" if mark else "blank", "bad")
    if mark.right:
        return Strong("right", "good")
    if mark.slip and mark.slip.code == "more-digits":
        return Strong("too few digits", "bad")
    return Strong("wrong, but follows", "warning") if mark.follows else Strong("wrong", "bad")


def _formula_text(step: str, polynomial: str, sense: str) -> str:
    if step == "boundary":
        return f"sign({polynomial})" if sense else f"{polynomial} = 0"
    return f"{sense}  {polynomial}".strip()
