"""Grade one student. If anything was not read with certainty, the teacher must decide it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from qp_svm.derivation.marking import Mark, Marking, Work, mark
from qp_svm.derivation.marking.reading.lines import lines_in
from qp_svm.derivation.marking.reading.statements import statements_on
from qp_svm.derivation.marking.reading.work import read_any_work
from qp_svm.errors import BadInput
from validation.coursework.marks.credit import Share, shares
from validation.coursework.marks.decisions import (
    ALL,
    FILE,
    NOTE,
    BadDecision,
    Decision,
    Decisions,
    code_for,
)
from validation.coursework.marks.files import HandedIn
from validation.coursework.marks.owners import Sorted
from validation.coursework.sheets.keys import Sheet
from validation.output import plain

MARKED, REVIEW, MISSING, NOT_MARKED = "marked", "review", "missing", "not marked"


@dataclass
class Grade:
    student: str
    sheet: Sheet | None  # None if the key cannot be used, which is not the student's fault
    files: list[HandedIn] = field(default_factory=list)  # the files that are graded
    marking: Marking | None = None
    remark: str = ""  # a note on the whole submission, such as why it was not marked
    credits: dict[str, Fraction] = field(default_factory=dict)  # each decided step's points
    reasons: dict[str, str] = field(default_factory=dict)  # why a step got its points, if needed
    # What the teacher must decide, and why. The key is a step, or FILE for "which file to mark?".
    questions: dict[str, str] = field(default_factory=dict)
    decided: set[str] = field(default_factory=set)  # the steps that the teacher marked
    teachers_note: str = ""
    code: str = ""  # the hash of the files that the questions are about
    decisions_lapsed: bool = False  # true if the teacher's decisions were about other files

    @property
    def status(self) -> str:
        if self.sheet is None:
            return NOT_MARKED
        if self.questions:
            return REVIEW
        return MARKED if self.files or self.decided else MISSING

    @property
    def marks(self) -> dict[str, Mark]:
        """The mark of each step, in the order of the derivation."""
        return {} if self.marking is None else {mark.step: mark for mark in self.marking.marks}

    @property
    def questions_by_cause(self) -> dict[str, list[str]]:
        items: dict[str, list[str]] = {}
        for item, cause in self.questions.items():
            items.setdefault(cause, []).append(item)
        return items

    @property
    def score(self) -> Fraction | None:
        has_one = self.status in (MARKED, MISSING)
        return sum(self.credits.values(), Fraction(0)) if has_one else None


class Grader:
    def __init__(
        self, files: Sorted, decisions: Decisions, follow_through: Fraction, hints: bool
    ) -> None:
        self.files, self.decisions = files, decisions
        self.follow_through, self.hints = follow_through, hints
        self.chosen: dict[str, list[HandedIn]] = {}  # the files that the teacher chose
        self.unclaimed = files.unclaimed

    def follow_choices(self, students: Iterable[str]) -> None:
        """Give each student the file that the teacher named, if they named one."""
        every = [*self.files.unclaimed, *(x for own in self.files.own.values() for x in own)]
        for student in students:
            if decision := self.decisions.about(student, [self._choices_code(student)]).get(FILE):
                self.chosen[student] = _named(decision, every)
        taken = {file for files in self.chosen.values() for file in files}
        self.unclaimed = [file for file in self.files.unclaimed if file not in taken]

    def _choices_code(self, student: str) -> str:
        """Return the hash of the files among which the teacher is asked to choose."""
        return code_for(self.files.own[student] or self.files.unclaimed)

    def grade(self, sheet: Sheet) -> Grade:
        student = sheet.student
        grade = Grade(student, sheet, self.chosen.get(student, self.files.own[student]))
        readings = {file: _read(sheet, file) for file in grade.files}
        grade.code = code_for(grade.files) if grade.files else self._choices_code(student)
        codes = [self._choices_code(student), code_for(grade.files)]
        made = self.decisions.about(student, codes)
        grade.decisions_lapsed = self.decisions.have_lapsed(student, codes)
        if student not in self.chosen and (doubt := self._whose_file(grade, readings)):
            # A teacher who has marked every step by hand need not name a file.
            if ALL not in made and not made.keys() >= sheet.scheme.keys():
                grade.questions[FILE] = doubt
                return grade
            found = dict.fromkeys(sheet.scheme, Share(None, doubt))
        else:
            found = self._shares(grade, sheet, readings)
        self._settle(grade, sheet, found, made)
        return grade

    def _whose_file(self, grade: Grade, readings: dict[HandedIn, Work | str]) -> str:
        """Return why it is not certain which file to mark, or "" if it is certain."""
        if not grade.files and self.unclaimed:
            return "no file has this student's name, and some files have no owner"
        for file in grade.files:
            if students := self.files.disputed.get(file):
                return f"{file.name} has the names of {' and '.join(students)}"
        works = [x for x in readings.values() if isinstance(x, Work) and _has_content(x)]
        if self.unclaimed and all(_is_blank(file, x) for file, x in readings.items()):
            return "no step is filled in, and some files have no owner"
        if any(_answers(work) != _answers(works[0]) for work in works):
            return f"{len(works)} files were handed in, and their answers differ"
        return ""

    def _shares(
        self, grade: Grade, sheet: Sheet, readings: dict[HandedIn, Work | str]
    ) -> dict[str, Share]:
        found = dict.fromkeys(sheet.scheme, Share(Fraction(0)))
        works = [x for x in readings.values() if isinstance(x, Work) and _has_content(x)]
        faults = [
            f"{file.name}: {reading if isinstance(reading, str) else file.fault}"
            for file, reading in readings.items()
            if isinstance(reading, str) or file.fault
        ]
        if works:
            grade.marking = mark(sheet.problem, works[0], sheet.scheme, hints=self.hints)
            found |= shares(grade.marking, self.follow_through)
        elif not faults:
            grade.remark = "no step is filled in" if grade.files else "no file was handed in"
        if faults:  # an unreadable file may hold the missing answers
            found = {s: x if x.earned == 1 else Share(None, faults[0]) for s, x in found.items()}
            grade.remark = faults[0]
        return found

    def _settle(
        self, grade: Grade, sheet: Sheet, found: dict[str, Share], made: dict[str, Decision]
    ) -> None:
        for item in made.keys() - {FILE, NOTE, ALL, *sheet.scheme}:
            raise BadDecision(f"{made[item].place}: the sheet does not ask for {item}")
        grade.teachers_note = made[NOTE].text if NOTE in made else ""
        for step, worth in sheet.scheme.items():
            share = found[step]
            if decision := made.get(step) or (made.get(ALL) if share.earned is None else None):
                grade.credits[step] = decision.credit(worth, self.follow_through)
                grade.decided.add(step)
            elif share.earned is None:
                grade.questions[step] = share.reason
            else:
                grade.credits[step], grade.reasons[step] = worth * share.earned, share.reason


def _named(decision: Decision, files: list[HandedIn]) -> list[HandedIn]:
    if decision.text.lower() == "none":
        return []
    name = decision.text.strip('"').replace("\\", "/")
    paths = {file: plain(file.name).replace("\\", "/") for file in files}
    found = [file for file, path in paths.items() if path == name]
    found = found or [file for file, path in paths.items() if path.endswith(f"/{name}")]
    if len(found) != 1:
        fault = "several files are" if found else "no file that was handed in is"
        raise BadDecision(f"{decision.place}: {fault} called {decision.text[:200]!r}")
    return found


def _read(sheet: Sheet, file: HandedIn) -> Work | str:
    """Return the work in a file, or a text that says why it cannot be read."""
    if file.text is None:
        return file.fault
    try:
        work = read_any_work(sheet.problem, file.text, sheet.conventions)
        if not _has_content(work) and _has_other_text(file.text):
            return "it names no step"
    except BadInput as error:
        return str(error)
    return work


def _has_content(work: Work) -> bool:
    return bool(work.values or work.unreadable or any(work.lines.values()))


def _is_blank(file: HandedIn, reading: Work | str) -> bool:
    return isinstance(reading, Work) and not _has_content(reading) and not file.fault


def _has_other_text(text: str) -> bool:
    """Whether the text holds anything more than a blank form."""
    return any(any(map(str.isalnum, x.text)) and not statements_on(x) for x in lines_in(text))


def _answers(work: Work) -> object:
    """Return a value that is equal for two files if they give the same answers."""
    unread = {step: [line.typed for line in work.lines[step]] for step in work.unreadable}
    return work.values, work.doubts, work.misnamed, unread, {s for s in work.lines if work.lines[s]}
