"""Read the teacher's decisions from one text file. `mark` adds to it, and never removes a line.

    [Ada Ng] 3fa2c1d0
    b: right
    note: Please write numbers in digits.

The code after a name is a hash of the files that the student handed in. A decision applies only
while those files stay the same, so a new submission is reviewed again.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from qp_svm.data.numerals import to_fraction
from qp_svm.derivation.marking.steps import step_named
from qp_svm.errors import BadInput
from validation.coursework.marks.files import HandedIn
from validation.coursework.marks.owners import Roster
from validation.output import plain

FILE, NOTE, ALL = "file", "note", "all"

_HOW = """\
# Your decisions. Look at review.html, fill in the lines below, and run qp-svm mark again.
# qp-svm only adds to this file.
#
# After a step, write right, wrong, follows (for follow-through credit) or the credit as a number.
# After "file:", write the name of the student's file, or none.
# Under any name you may add: another step, to change its mark; "all: right", for every step that
# waits; and "note: ...", which the student will read.
# The id after a name identifies the files that you decided about. Do not change it.
"""
_HEADING = re.compile(r"\[(.+)\] *([0-9a-f]{8})?")


@dataclass(frozen=True)
class Decision:
    student: str
    code: str | None  # the hash of the files it applies to; None means any files
    item: str  # a step, FILE, NOTE or ALL
    text: str  # empty if the teacher has not decided yet
    place: str  # the file and the line, for a message

    def credit(self, worth: Fraction, follow_through: Fraction) -> Fraction:
        word = self.text.partition("#")[0].strip().lower()
        shares = {"right": Fraction(1), "wrong": Fraction(0), "follows": follow_through}
        if word in shares:
            return worth * shares[word]
        try:
            credit = to_fraction(word)
        except BadInput:
            credit = Fraction(-1)
        if not 0 <= credit <= worth:
            raise BadDecision(
                f"{self.place}: write right, wrong, follows or a number from 0 to {worth}, "
                f"not {self.text[:40]!r}"
            )
        return credit


class BadDecision(BadInput):
    """A line of the decisions file is invalid. Nothing is written until the teacher corrects it."""


def code_for(files: Iterable[HandedIn]) -> str:
    return hashlib.sha256(" ".join(sorted(file.digest for file in files)).encode()).hexdigest()[:8]


class Decisions:
    def __init__(self, path: Path, students: list[str]) -> None:
        self.path, self._added = path, ""
        try:
            text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        except UnicodeError:
            raise BadDecision(f"{path} is not UTF-8 text: save it as that") from None
        self._by_student: dict[str, list[Decision]] = {student: [] for student in students}
        for decision in _read(text, path, Roster(students)):
            self._by_student[decision.student].append(decision)

    def about(self, student: str, codes: Collection[str]) -> dict[str, Decision]:
        """Return the student's decisions by item. The last one counts, but notes are joined."""
        made: dict[str, Decision] = {}
        for decision in self._by_student[student]:
            if decision.text and decision.code in (None, *codes):
                if decision.item == NOTE and NOTE in made:
                    decision = replace(decision, text=f"{made[NOTE].text} {decision.text}")
                made[decision.item] = decision
        return made

    def have_lapsed(self, student: str, codes: Collection[str]) -> bool:
        """Whether the teacher gave this student marks or notes, but only for other files."""
        made = [x for x in self._by_student[student] if x.text and x.code and x.item != FILE]
        return bool(made) and not any(decision.code in codes for decision in made)

    def ask(self, student: str, code: str, comments: Mapping[str, list[str]]) -> None:
        """Add a blank line for the teacher to fill in, below its comments, for each new item."""
        asked = {x.item for x in self._by_student[student] if x.code == code}
        new = [item for item in comments if item not in asked]
        if new:
            self._added += f"\n[{student}] {code}\n"
        for item in new:
            self._added += "".join(f"# {plain(line)}\n" for line in comments[item])
            self._added += f"{item}: \n"

    def save(self) -> None:
        if self._added:
            # Appending keeps whatever the teacher saved while the class was being marked.
            with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(self._added if file.tell() else _HOW + self._added)


def _read(text: str, path: Path, roster: Roster) -> Iterator[Decision]:
    student = code = None
    for number, line in enumerate(text.split("\n"), start=1):
        line, place = line.strip(), f"{path}, line {number}"
        if not line or line.startswith("#"):
            continue
        if heading := _HEADING.fullmatch(line):
            if len(students := roster.named(heading[1])) != 1:
                raise BadDecision(f"{place}: no student is called {heading[1]!r}")
            student, code = min(students), heading[2]
        elif student is None or not (parts := re.fullmatch(r"([^:=]+)[:=](.*)", line)):
            raise BadDecision(f'{place}: write a line such as "b: right", below a [name]')
        else:
            yield Decision(student, code, _item(parts[1].strip(), place), parts[2].strip(), place)


def _item(name: str, place: str) -> str:
    try:
        return name.lower() if name.lower() in (FILE, NOTE, ALL) else step_named(name)
    except BadInput as error:
        raise BadDecision(f"{place}: {error}") from None
