"""Find the student who owns each file, from the names in its path and on its first line.

    Canvas       ngada_LATE_1234_56789_work.txt
    Moodle       Ada Ng_1234_assignsubmission_file/work.txt
    Blackboard   Week 5_ang12_attempt_2027-03-01-10-00-00_work.txt, and a receipt with the name

The whole name must be present. A name that is only similar does not match.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from validation.coursework.marks.files import HandedIn, from_page
from validation.coursework.names import match_key, name_words

_CANVAS = re.compile(r"(.+?)(?:_late)?_\d+_(?:\d+_(.+)|text\.html|link\.html)", re.IGNORECASE)
_MOODLE = re.compile(r"(.+)_\d+_assignsubmission_[a-z]+_?(.*)")
_BLACKBOARD = re.compile(r"(.+_attempt_\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_RECEIPT_NAME = re.compile(r"[^:\n]{1,30}: (.{1,200}) \((.{1,100})\)\s*$", re.MULTILINE)
_RECEIPT_TEXT = re.compile(r"^Submission Field:(.*?)^Comments:", re.MULTILINE | re.DOTALL)
_NO_RECEIPT_TEXT = "There is no student submission text data"
_NAME_LINE = re.compile(
    r"\W*(?:SVM exercise for |_?(?:full |student )?(?:name|student)\W{0,3}[:=])(.{1,200})",
    re.IGNORECASE,
)
_ENDINGS = re.compile(r"(\.(txt|json|md|tex|docx?|pdf))+$|\.\w{1,5}$", re.IGNORECASE)
# These words may stand beside a name. Any other word might be part of another person's name.
_NO_NAME = re.compile(
    r".*\d.*|svm|hw|homework|assignment|exercise|sheet|week|answers?|solutions?|submission"
    r"|work|final|copy|late|new|corrected|revised|resubmission|resubmit|of"
)


class Roster:
    """The students' names, indexed by every accepted spelling."""

    def __init__(self, students: list[str]) -> None:
        self._exactly = {match_key(student): student for student in students}
        self._spelt: dict[str, set[str]] = defaultdict(set)
        # A teacher may list a second Ada Ng as "Ada Ng 2", but the course site writes "Ada Ng".
        self._without_numbers: dict[str, set[str]] = defaultdict(set)
        for student in students:
            words = name_words(student)
            for spelling in _spellings(words):
                self._spelt[spelling].add(student)
            for spelling in _spellings([word for word in words if not word.isdecimal()]):
                self._without_numbers[spelling].add(student)

    def named(self, text: str) -> set[str]:
        """Return the students whose name this text may be."""
        if student := self._exactly.get(match_key(text)):
            return {student}
        words = name_words(text)[:12]
        if whole := self._without_numbers.get("".join(words)) or self._spelt.get("".join(words)):
            return whole
        found = set()
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                name = "".join(words[start:end])
                could_be_a_count = name.isdecimal() and len(name) < 5
                if not could_be_a_count and all(
                    map(_NO_NAME.fullmatch, words[:start] + words[end:])
                ):
                    found |= self._spelt.get(name, set())
        return found


def _spellings(words: list[str]) -> list[str]:
    """Return each rotation of the words, since a family name of several words may come first."""
    return ["".join(words[k:] + words[:k]) for k in range(len(words))]


@dataclass
class Sorted:
    """The files, by student."""

    own: dict[str, list[HandedIn]] = field(default_factory=lambda: defaultdict(list))
    # These files could belong to several students. Each is mapped to those students.
    disputed: dict[HandedIn, list[str]] = field(default_factory=dict)
    unclaimed: list[HandedIn] = field(default_factory=list)


def sort_by_student(files: list[HandedIn], students: list[str]) -> Sorted:
    roster, result = Roster(students), Sorted()
    files, receipts = _without_receipts(files)
    for file in files:
        names = [*_names_in_path(file.path, receipts), *_name_in_text(file.text or "")]
        evidence = [found for name in names if (found := roster.named(name))]
        agreed = set.intersection(*evidence) if evidence else set()
        if len(agreed) == 1:
            result.own[agreed.pop()].append(file)
            continue
        result.unclaimed.append(file)
        if evidence:
            result.disputed[file] = sorted(set.union(*evidence))
            # Give it to the student who handed it in.
            for student in evidence[0] if not agreed else ():
                result.own[student].append(file)
    return result


def _without_receipts(files: list[HandedIn]) -> tuple[list[HandedIn], dict[str, list[str]]]:
    """Separate Blackboard's receipts from the files. Return the files and each receipt's names.

    Blackboard adds a receipt to each attempt. Any text that the student typed into the site is in
    the receipt, and is kept as a file.
    """
    kept, receipts = [], {}
    attempts = [_BLACKBOARD.fullmatch(PurePosixPath(file.path).name) for file in files]
    with_files = {attempt[1] for attempt in attempts if attempt and attempt[2]}
    for file, attempt in zip(files, attempts, strict=True):
        names = _RECEIPT_NAME.match(file.text or "")
        if not (attempt and names) or attempt[2]:
            kept.append(file)
            continue
        receipts[attempt[1]] = [names[1], names[2]]
        typed = _RECEIPT_TEXT.search(file.text or "")
        if typed and _NO_RECEIPT_TEXT not in typed[1]:
            is_a_page = re.search("</?(?:p|br|div)", typed[1])
            kept.append(from_page(file, typed[1]) if is_a_page else replace(file, text=typed[1]))
        elif attempt[1] not in with_files:
            kept.append(replace(file, text=None, fault="it is a receipt, with no file beside it"))
    return kept, receipts


def _names_in_path(path: str, receipts: dict[str, list[str]]) -> Iterator[str]:
    """Yield each text in the path that may be a student's name, the course site's own first."""
    *folders, file_name = path.split("/")
    for part in (*folders, file_name):
        if moodle := _MOODLE.fullmatch(part):
            # Join the words as Canvas does, so that all students with this name match.
            yield "".join(name_words(moodle[1]))
            part = moodle[2]
        elif blackboard := _BLACKBOARD.fullmatch(part):
            yield from receipts.get(blackboard[1], ())
            yield blackboard[1].rpartition("_attempt_")[0].rpartition("_")[2]  # the user name
            part = blackboard[2] or ""
        elif canvas := _CANVAS.fullmatch(part):
            yield canvas[1]
            part = canvas[2] or ""
        if part:
            yield (stem := _ENDINGS.sub("", part))
            if len(pieces := stem.split(" - ")) > 1:  # as in "Ada Ng - my answers"
                yield from pieces


def _name_in_text(text: str) -> Iterator[str]:
    """Yield the name in a "Name: ..." line or the form's title, or else the first line."""
    lines = [line for line in text[:2000].splitlines() if line.strip()][:3]
    named = [found[1] for line in lines if (found := _NAME_LINE.match(line))]
    yield from (name.strip() for name in named or lines[:1])
