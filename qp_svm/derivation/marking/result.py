"""The result of marking: the marks and the verdict, which can be shown as a page or as JSON."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qp_svm.derivation.marking.conventions import conventions_from
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.marks import Mark, mark_steps
from qp_svm.derivation.marking.other_problems import with_other_problem
from qp_svm.derivation.marking.page import MarkedPage
from qp_svm.derivation.marking.reading.work import Work, read_work
from qp_svm.derivation.marking.steps import require_markable, step_named, steps_of, why_not
from qp_svm.display import Document
from qp_svm.display.as_json import versioned
from qp_svm.display.html import to_html_fragment
from qp_svm.display.summary import about
from qp_svm.display.terminal import blocks_text, to_text
from qp_svm.errors import BadInput
from qp_svm.problem import Problem
from qp_svm.solving import truth_of_one
from qp_svm.truth import Truth


@dataclass(frozen=True, repr=False)
class Marking:
    """Marked work. Printing it shows each step's mark, and why the wrong ones are wrong.

    Attributes:
        key: What the work was compared with.
        work: What was read.
        marks: The marks of the steps that were filled in, in the order of the derivation.
        missing: The steps that were required, but left blank.
        hints: If true, nothing that it shows holds a right value.
        required: The steps that could not be left blank.
    """

    key: Key
    work: Work
    marks: list[Mark]
    missing: list[str]
    hints: bool = False
    required: frozenset[str] = frozenset()

    @property
    def first_wrong(self) -> Mark | None:
        return next((mark for mark in self.marks if mark.wrong), None)

    @property
    def verdict(self) -> Literal["passed", "failed", "review"]:
        """It is "review" if nothing is known to be wrong, but something was not understood."""
        if self.first_wrong or self.missing:
            return "failed"
        # A value under an unknown name may be a wrong step. That does not matter if the required
        # steps are listed, since all of them are present here.
        has_strays = self.work.strays and not self.required
        if has_strays or not self.marks or any(mark.cause for mark in self.marks):
            return "review"
        return "passed"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def blank(self) -> list[str]:
        given = {mark.step for mark in self.marks}
        return [step for step in steps_of(self.key.truth.problem) if step not in given]

    @property
    def page(self) -> MarkedPage:
        return MarkedPage(self.key, self.work, self.marks, self.hints)

    def __bool__(self) -> bool:
        """A marking is true only if it passed, so `assert mark(...)` cannot pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        return blocks_text(self.document().blocks)

    def _repr_html_(self) -> str:
        return to_html_fragment(self.document())

    def document(
        self, description: str = "", feature_names: Sequence[str] | None = None
    ) -> Document:
        """Build the page of marks. `description` says where the data came from."""
        page = self.page
        figures = page.figures(feature_names)
        blocks = [
            page.verdict(self.verdict, self.missing),
            page.table(),
            *figures[:1],
            *page.reasons(),
            *figures[1:],
            about(self.key.truth.problem, description, "point"),
        ]
        return Document("Your work, with hints" if self.hints else "Your work, marked", blocks)

    def as_json(self) -> dict[str, Any]:
        steps = [
            {
                "step": mark.step,
                "right": mark.right,
                "follows": mark.follows,
                "code": "unreadable" if mark.cause else mark.slip and mark.slip.code,
                "message": to_text(self.page.reason(mark)) or None,
            }
            for mark in self.marks
        ]
        later = [mark.follows for mark in self.marks if mark.follows is not None]
        content = {
            "passed": self.passed,
            "verdict": self.verdict,
            "first_wrong": self.first_wrong and self.first_wrong.step,
            "later_steps_follow": all(later) if later else None,
            "steps": steps,
            "blank": self.blank,
            "missing": self.missing,
            "unread": self.work.strays,
            "proof": self.key.truth.proof,
        }
        return versioned(content)


def mark(
    problem: Problem | Truth,
    work: str | bytes | Mapping[str, object] | Work,
    required: Collection[str] = (),
    *,
    hints: bool = False,
    margin_is: str = "1/w",
    support_is: str = "alpha",
    defaults: Collection[str] = (),
) -> Marking:
    """Mark a student's work on a two-class SVM, step by step, against the proved optimum.

    >>> problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=float("inf"))
    >>> mark(problem, "w = (1/2, 1/2), b = -2").passed
    True

    Args:
        problem: The exercise, or its `Truth` from `qp_svm.solve`.
        work: What the student wrote. This is text with lines such as "b = -2", the bytes of
            such a file, JSON, or a dict such as {"w": [0.5, "1/2"], "b": -2}.
        required: The steps that may not be left blank, such as ["alpha", "w", "b"]. Without
            them, one right step is enough to pass.
        hints: Say what is wrong, but show no right value.
        margin_is: What the course calls the margin: "1/w" for 1/‖w‖, or "2/w" for 2/‖w‖.
        support_is: What makes a point a support vector: "alpha" for α > 0, or "margin" for
            lying on the margin or inside it. A `Work` has these two conventions already.
        defaults: Which of "C", "gamma", "coef0" and "degree" were left at their defaults. Work
            that is right only for a textbook's usual values of these is wrong, with a note.

    Returns:
        The marks. Print them, or read `verdict`, `marks` and `first_wrong`.

    Raises:
        BadInput: Not one step can be read, or the problem has no optimum.
        SolverFailed: The optimum is not known precisely enough to mark against.
    """
    truth = problem if isinstance(problem, Truth) else None
    problem = problem.problem if isinstance(problem, Truth) else problem
    if isinstance(work, Mapping):
        work = json.dumps(dict(work), default=_as_json)
    if not isinstance(work, Work):
        work = read_work(problem, work, conventions_from(margin_is, support_is))
    required = set(map(step_named, required))
    require_markable(problem)
    for step in sorted(required):
        if reason := why_not(problem, step):
            raise BadInput(f"{step} is required, but {reason}")
    key = Key(truth or truth_of_one(problem), work.conventions)
    marks = with_other_problem(problem, work, mark_steps(key, work, required), defaults)
    missing = [step for step in steps_of(problem) if step in required - {m.step for m in marks}]
    return Marking(key, work, marks, missing, hints, frozenset(required))


def _as_json(value: object) -> object:
    """Turn an array into a list, and a fraction into text, for JSON."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
