"""Mark each step of a student's work, and find the first that went wrong."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.slips import Slip, common_scale, find_slip
from qp_svm.derivation.marking.trail import Trail
from qp_svm.derivation.marking.work import Work, step_named, steps_of
from qp_svm.display import Document, prose, to_html_fragment, to_text
from qp_svm.display.terminal import blocks_text
from qp_svm.errors import BadInput

if TYPE_CHECKING:
    from qp_svm import Truth


@dataclass(frozen=True)
class Mark:
    step: str
    right: bool
    follows: bool | None = None  # from the earlier numbers; only for a wrong step after the first
    slip: Slip | None = None


@dataclass(frozen=True, repr=False)
class Marking:
    key: Key
    work: Work
    marks: list[Mark]  # of the steps filled in, in the derivation's order
    missing: list[str]  # required, but left blank

    @property
    def first_wrong(self) -> Mark | None:
        return next((mark for mark in self.marks if not mark.right), None)

    @property
    def passed(self) -> bool:
        return bool(self.marks) and not self.missing and self.first_wrong is None

    @property
    def blank(self) -> list[str]:
        return [step for step in steps_of(self.key.truth.problem) if step not in self.work.steps]

    def __bool__(self) -> bool:
        """So that `assert mark(...)` cannot pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        return blocks_text(self._document().blocks)

    def _repr_html_(self) -> str:
        return to_html_fragment(self._document())

    def _document(self) -> Document:
        from qp_svm.derivation.marking.page import marking_document

        return marking_document(self)

    def as_json(self) -> dict[str, Any]:
        steps = [
            {
                "step": mark.step,
                "right": mark.right,
                "follows": mark.follows,
                "code": mark.slip and mark.slip.code,
                "message": mark.slip and to_text(prose(mark.slip.message)),
            }
            for mark in self.marks
        ]
        later = [mark.follows for mark in self.marks if mark.follows is not None]
        return {
            "passed": self.passed,
            "first_wrong": self.first_wrong and self.first_wrong.step,
            "later_steps_follow": all(later) if later else None,
            "steps": steps,
            "blank": self.blank,
            "missing": self.missing,
            "proof": self.key.truth.proof,
        }


def mark(truth: Truth, work: Work, required: Collection[str] = ()) -> Marking:
    """Raises `SolverFailed` if the truth is too inaccurate to mark against."""
    possible, required = steps_of(truth.problem), set(map(step_named, required))
    if impossible := required.difference(possible):
        raise BadInput(f"{min(impossible)} is required, but is not marked on this problem")
    key = Key(truth)
    marks: list[Mark] = []
    for step in work.steps:
        if _is_right(key, work, step, marks):
            marks.append(Mark(step, right=True))
            continue
        follows = None if all(earlier.right for earlier in marks) else _follows(key, work, step)
        marks.append(Mark(step, False, follows, None if follows else find_slip(key, work, step)))
    return Marking(key, work, marks, [s for s in possible if s in required - {*work.steps}])


def _is_right(key: Key, work: Work, step: str, earlier: list[Mark]) -> bool:
    if step != "support_vectors":
        return key.accepts(step, work.numbers[step])
    alpha = work.numbers["alpha"] if Mark("alpha", right=True) in earlier else None
    return key.optimum(alpha, work.support) is not None


def _follows(key: Key, work: Work, step: str) -> bool:
    if step == "b" and common_scale(key, work) is not None:
        return True
    return any(Trail(key, work, rounded).follows(step) for rounded in (False, True))
