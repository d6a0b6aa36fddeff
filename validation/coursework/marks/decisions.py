"""The teacher's decisions: one plain file, to which `mark` only ever adds.

    [Ada Ng] 3fa2c1d0
    b: right
    note: Please write numbers in digits.

The code after a name stands for the files that were handed in. A decision holds only as long as
those stay the same, so a file that is handed in again is looked at again.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from qp_svm.data.numerals import to_fraction
from qp_svm.derivation.marking.steps import step_named
from qp_svm.errors import BadInput
from validation.coursework.marks.files import HandedIn
from validation.coursework.marks.owners import Roster
from validation.output import plain, write_whole

FILE, NOTE, ALL = "file", "note", "all"

_HOW = """\
# Your decisions. Look at review.html, fill in the lines below, and run qp-svm mark again.
# qp-svm only adds to this file.
#
# After a step, write right, wrong, follows (for follow-through credit) or the credit as a number.
# After "file:", write the name of the student's file, or none.
# Under any name you may add: another step, to change its mark; "all: right", for every step that
# waits; and "note: ...", which the student will read.
# The code after a name ties your decisions to the file that was handed in. Leave it as it is.
"""
_HEADING = re.compile(r"\[(.+)\] *([0-9a-f]{8})?")


@dataclass(frozen=True)
class Decision:
    text: str  # empty while it is still to be made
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
    """The teacher must mend it, so nothing is written."""


def code_for(files: Iterable[HandedIn]) -> str:
    return hashlib.sha256(" ".join(sorted(file.digest for file in files)).encode()).hexdigest()[:8]


class Decisions:
    def __init__(self, path: Path, students: list[str]) -> None:
        self.path, self._added = path, ""
        # By the student and the code, and then by the item. No code stands for any files.
        self._made: dict[tuple[str, str | None], dict[str, Decision]] = defaultdict(dict)
        try:
            self._text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        except UnicodeError:
            raise BadDecision(f"{path} is not UTF-8 text: save it as that") from None
        self._read(Roster(students))

    def about(self, student: str, code: str) -> dict[str, Decision]:
        """Those that have been made, by item: a step, FILE, NOTE or ALL."""
        both = (self._made[student, which].items() for which in (None, code))
        return {item: made for items in both for item, made in items if made.text}

    def ask(self, student: str, code: str, comments: Mapping[str, list[str]]) -> None:
        """Add a line to fill in for each item that has none yet, below its comments."""
        new = [item for item in comments if item not in self._made[student, code]]
        if new:
            self._added += f"\n[{student}] {code}\n"
        for item in new:
            self._added += "".join(f"# {plain(line)}\n" for line in comments[item])
            self._added += f"{item}: \n"

    def save(self) -> None:
        if self._added:
            write_whole(self.path, (self._text or _HOW) + self._added)

    def _read(self, roster: Roster) -> None:
        section = None
        for number, line in enumerate(self._text.split("\n"), start=1):
            line, place = line.strip(), f"{self.path}, line {number}"
            if not line or line.startswith("#"):
                continue
            if heading := _HEADING.fullmatch(line):
                if len(students := roster.named(heading[1])) != 1:
                    raise BadDecision(f"{place}: no student is called {heading[1]!r}")
                section = self._made[min(students), heading[2]]
            elif section is None or not (parts := re.fullmatch(r"([^:=]+)[:=](.*)", line)):
                raise BadDecision(f'{place}: write a line such as "b: right", below a [name]')
            else:
                item, text = _item(parts[1].strip(), place), parts[2].strip()
                if text or item not in section:
                    section[item] = Decision(text, place)


def _item(name: str, place: str) -> str:
    try:
        return name.lower() if name.lower() in (FILE, NOTE, ALL) else step_named(name)
    except BadInput as error:
        raise BadDecision(f"{place}: {error}") from None
