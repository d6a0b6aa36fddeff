"""What judging one answer found: the gaps, the verdict and the diagnosis."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from qp_svm.display import Page, to_html_fragment
from validation.diagnosis.finding import Agreement, Finding
from validation.measuring import Gap

if TYPE_CHECKING:
    import numpy as np

    from qp_svm import Problem
    from validation.answers import Answer

Verdict = Literal["passed", "failed", "cannot-judge"]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The judgement of one answer to one problem.

    With more than two classes, `pairs` has a report for each pair of classes, with that pair's own
    row numbers. `gaps` then has the worst value of any pair. `gaps` and `diagnosis` use the row
    numbers of the whole data.
    """

    problem: Problem  # as it was judged
    answer: Answer  # as it was read
    truth: Any  # the proved optimum (a Truth or a OneVsOne), or None
    verdict: Verdict
    reason: str  # why, in one line
    tol: float  # the largest error allowed, as a fraction of the margin (or a regressor's unit)
    strict: bool  # True if α and b must be within `tol` too
    gaps: dict[str, Gap] = field(default_factory=dict)  # the measured errors, by name
    diagnosis: list[Finding] = field(default_factory=list)  # likeliest first
    notes: list[str] = field(default_factory=list)  # how it was read, and what was not judged
    decision_values: np.ndarray | None = None  # the answer's f on the training rows
    b: float | None = None  # the b in those values: the answer's, or the best b if it gave none
    pairs: dict[tuple[Any, ...], Report] = field(default_factory=dict)  # None is "the rest"
    agreement: Agreement | None = None  # what the other cases of the run showed about the cause

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def failed_gaps(self) -> list[Gap]:
        return [gap for gap in self.gaps.values() if gap.decides and gap.failed]

    @property
    def failed_pairs(self) -> list[tuple[Any, ...]]:
        """Return the pairs of classes that failed, the worst first."""
        failed = [classes for classes, own in self.pairs.items() if own.verdict == "failed"]
        return sorted(failed, key=lambda classes: -self.pairs[classes].excess)

    @property
    def excess(self) -> float:
        """Return the worst failed gap divided by its limit; infinite if no gap failed."""
        return max((gap.value / gap.limit for gap in self.failed_gaps), default=math.inf)

    @property
    def has_truth(self) -> bool:
        """Return False if there was no proved optimum, and only the KKT conditions were used."""
        return all(own.truth is not None for own in self.pairs.values() or [self])

    @property
    def kkt_violators(self) -> list[int]:
        """Return the indexes (from 0) of the rows that violate the KKT conditions by too much."""
        gap = self.gaps.get("kkt")
        if gap is None or gap.by_row is None:
            return []
        return (gap.by_row > gap.limit).nonzero()[0].tolist()

    @property
    def unjudged(self) -> list[str]:
        """Return the names of the parts that were not judged, such as "α" or "b"."""
        answer = next(iter(self.pairs.values()), self).answer
        on_rows_only = answer.parts.keys() <= {"b", "decision_values", "predictions"}
        absent = {
            "α": answer.alpha is None,
            "b": not answer.has_b,
            "f at new points": on_rows_only and "new_points" not in self.gaps,
        }
        untried = [f"its {name}" for name in self.answer.untried]
        return [name for name, is_absent in absent.items() if is_absent] + untried

    def __bool__(self) -> bool:
        """Be true only for a pass, so that `assert check(...)` cannot succeed by accident."""
        return self.passed

    def as_json(self) -> dict[str, Any]:
        from validation.reports.as_json import report_json

        return report_json(self)

    def __rich__(self) -> Page:
        from validation.reports.answer import report_document

        return Page(report_document(self))

    def __str__(self) -> str:
        return str(self.__rich__())

    def __repr__(self) -> str:
        codes = "".join(f", {finding.code}" for finding in self.diagnosis)
        return f"<Report {self.verdict}: {self.reason}{codes}>"

    def _repr_html_(self) -> str:
        return to_html_fragment(self.__rich__().document)

    def plot(self, ax: Any = None) -> Any:
        """Draw the answer over the optimum on Matplotlib axes."""
        from validation.reports.pictures import scene

        return scene(self).plot(ax)
