"""The parts of a page of marked work. With hints, none of them shows the optimum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from qp_svm.derivation.algebra.polynomials import real_text
from qp_svm.derivation.marking.attempt import attempt_in
from qp_svm.derivation.marking.constraint_key import true_constraints_text
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.marks import Mark
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.slips import expected_support
from qp_svm.derivation.marking.steps import FORMULAS, MATRICES, STEPS, titles, usual_steps
from qp_svm.display import Block, Formula, Inline, Math, Matrix, Paragraph, Strong, Table, prose
from qp_svm.display.document import Section, spans
from qp_svm.display.numbers import Number, equals, number, numbers, points_text, vector
from qp_svm.display.pictures import Scene

_MOST_STRAYS = 8
_MOST_TERMS_IN_A_CELL, _MOST_TERMS_SHOWN, _MOST_MATRIX_ROWS = 4, 100, 8


@dataclass(frozen=True)
class MarkedPage:
    key: Key
    work: Work
    marks: list[Mark]
    hints: bool

    def verdict(self, verdict: str, missing: list[str]) -> Paragraph:
        marks, problem = self.marks, self.key.truth.problem
        count = f"{sum(mark.right for mark in marks)} of {len(marks) + len(missing)}"
        lines = [f"  Steps right: {count}."]
        if first := next((mark for mark in marks if mark.wrong), None):
            lines[0] += f" The first wrong step is: {STEPS[first.step]}."
        lists = {"Required, but blank": missing}
        lists["Not understood, and so neither right nor wrong"] = [m.step for m in marks if m.cause]
        if verdict == "passed":
            given = {mark.step for mark in marks}
            lists["Left blank, and not marked"] = [
                s for s in usual_steps(problem) if s not in given
            ]
        lines += [f"{title}: {titles(steps)}." for title, steps in lists.items() if steps]
        if self.work.strays:
            lines.append("Some of the file could not be read: see below.")
        words = {"passed": Strong("PASSED", "good"), "failed": Strong("FAILED", "bad")}
        return Paragraph([words.get(verdict, Strong("NOT JUDGED", "warning")), "\n".join(lines)])

    def table(self) -> Table:
        rows = [[STEPS[m.step], verdict_of(m), self.yours(m.step)] for m in self.marks]
        return Table(["step", "mark", "yours"], rows, "lll")

    def reason(self, mark: Mark) -> Inline:
        if mark.slip:
            return prose(mark.slip.hint if self.hints else mark.slip.message)
        return f"It could not be read with certainty: {mark.cause}." if mark.cause else ""

    def reasons(self) -> Iterator[Block]:
        """Yield a section for each step that needs explaining, and one for what was not marked."""
        for mark in self.marks:
            if blocks := self.explanation(mark):
                yield Section(Strong(STEPS[mark.step]), blocks)
        notes = self.work.strays[:_MOST_STRAYS]
        if unlisted := len(self.work.strays[_MOST_STRAYS:]):
            notes.append(f"and {unlisted} more")
        if notes:
            yield Section(Strong("Not marked"), [Paragraph("\n".join(notes))])

    def explanation(self, mark: Mark) -> list[Block]:
        """Explain why the step is not right, and say what it should be."""
        step, reason = mark.step, self.reason(mark)
        if not reason and mark.follows:
            reason = "It follows from your earlier steps."
        blocks: list[Block] = [Paragraph(reason)] if reason else []
        if not mark.wrong:
            return blocks
        if mark.right_half == "constraints":
            blocks.insert(0, Paragraph("Your constraints are right."))
        if step in FORMULAS and mark.right_half != "objective":
            blocks += self._yours_in_full(step)
        if self.hints:
            return blocks
        if step in FORMULAS:
            return [*blocks, *self._right_formula(mark)]
        if step in MATRICES:
            return [*blocks, *self._right_matrix(step)]
        should = prose(f"It should be {self._right_numbers(step)}.")
        return [Paragraph([*spans(reason), " ", *should] if reason else should)]

    def figures(self, feature_names: Sequence[str] | None = None) -> Sequence[Block]:
        truth = None if self.hints else self.key.truth
        attempt = attempt_in(self.key, self.work, self.marks)
        return Scene(self.key.truth.problem, truth, attempt, feature_names).figures()

    def yours(self, step: str) -> Inline:
        """Return the student's value as it was read, made short enough for a table."""
        if step not in self.work.values:
            return ""
        if step == "support_vectors":
            return points_text(sorted(self.work.support or ()))
        if step in MATRICES:
            return "{0} × {0}".format(len(self.key.values.y))
        if step in FORMULAS:
            formula = self.work.formulas[step]
            if len(formula.itself.terms) > _MOST_TERMS_IN_A_CELL:
                return f"{len(formula.itself.terms)} terms"
            return Math(_formula_text(step, str(formula.itself), formula.sense))
        return Math(vector([x.text for x in self.work.numbers[step][:20]]))

    def _yours_in_full(self, step: str) -> Iterator[Block]:
        """Show the student's whole formula, if it was too long for the table."""
        formula = self.work.formulas[step]
        if _MOST_TERMS_IN_A_CELL < len(formula.itself.terms) <= _MOST_TERMS_SHOWN:
            yield Paragraph("Multiplied out, yours is")
            yield Formula(_formula_text(step, str(formula.itself), formula.sense))

    def _right_matrix(self, step: str) -> Iterator[Block]:
        if len(self.key.values.y) <= _MOST_MATRIX_ROWS:
            entries = [list(map(number, row)) for row in self.key.matrix(step)]
            yield from (Paragraph("It should be"), Matrix(step.replace("gram", "K"), entries))

    def _right_formula(self, mark: Mark) -> Iterator[Block]:
        if mark.right_half == "objective":
            yield Paragraph("Your objective is right. The constraints should be")
            yield Formula(true_constraints_text(self.key))
            return
        formula = self.work.formulas[mark.step]
        right = self.key.compare(mark.step, formula.polynomial, formula.sense).right
        if 0 < len(right.terms) <= _MOST_TERMS_SHOWN:
            yield Paragraph("It should be")
            yield Formula(_formula_text(mark.step, str(right), formula.sense))

    def _right_numbers(self, step: str) -> str:
        v = self.key.values
        interval = f"$[{number(v.b_low, 9)}, {number(v.b_high, 9)}]$"
        match step:
            case "alpha":
                others = "" if v.truth.alpha_unique else ", or any other optimum"
                return f"${self._unlike_yours(step, v.alpha)}${others}"
            case "w" if v.w:
                return f"${self._unlike_yours(step, v.w)}$"
            case "w":
                texts = list(map(real_text, self.key.w))
                if any("." in text for text in texts):  # some entry is too long to show exactly
                    return f"${self._unlike_yours(step, [float(x.middle) for x in self.key.w])}$"
                return f"${vector(texts)}$"
            case "slack":
                at = "" if v.b_low == v.b_high else f" for $b = {number(v.b)}$"
                return f"${self._unlike_yours(step, v.slack)}${at}"
            case "support_vectors":
                return points_text(expected_support(self.key, self.work))
            case "b_interval":
                return interval
            case "b" if v.b_low != v.b_high:
                return f"any in {interval}"
            case "margin" | "width":
                return f"${v.over_norm(self.key.conventions.numerator(step)).removeprefix('= ')}$"
        return f"${equals(v.b if step == 'b' else v.objective, 9).removeprefix('= ')}$"

    def _unlike_yours(self, step: str, right: Sequence[Number]) -> str:
        """Write the right values. Use more digits if six would look the same as the student's."""
        pairs = zip(self.work.numbers[step], right, strict=True)
        if all(abs(x.value - Fraction(true)) <= abs(Fraction(true)) / 10**5 for x, true in pairs):
            return vector([number(true, 16) for true in right])
        return numbers(right)


def verdict_of(mark: Mark) -> Strong:
    if mark.cause:
        return Strong("not understood", "warning")
    if mark.right:
        return Strong("right", "good")
    if mark.right_half:
        return Strong("half right", "warning")
    if mark.slip and mark.slip.code == "more-digits":
        return Strong("too few digits", "bad")
    return Strong("wrong, but follows", "warning") if mark.follows else Strong("wrong", "bad")


def _formula_text(step: str, polynomial: str, sense: str) -> str:
    if step == "boundary":
        return f"sign({polynomial})" if sense else f"{polynomial} = 0"
    return f"{sense}  {polynomial}".strip()
