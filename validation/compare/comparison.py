"""Several runs on the same cases, and the figures by which they can be set side by side."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from qp_svm.display import Page, to_html_fragment
from validation.running.results import CaseResult, Run


@dataclass(frozen=True)
class Distance:
    """How far an answer is from the optimum: its largest deciding gap."""

    value: float
    resolution: float  # what rounding and the truth's own error could account for

    @property
    def is_resolved(self) -> bool:
        return self.value > self.resolution

    @property
    def shown(self) -> float:
        """The value; or where that is too small to measure, the most that it could be."""
        return self.value if self.is_resolved else self.value + self.resolution

    def __str__(self) -> str:
        return f"{'' if self.is_resolved else '≤ '}{self.shown:.1e}"


def distance(result: CaseResult) -> Distance | None:
    """None without an answer that could be judged; infinite for one that is not finite."""
    if result.report is None or result.status not in ("passed", "failed"):
        return None
    gaps = [gap for gap in result.report.gaps.values() if gap.decides]
    return Distance(
        max((gap.value for gap in gaps), default=math.inf),
        max((gap.allowance + gap.uncertainty for gap in gaps), default=0.0),
    )


@dataclass(frozen=True, eq=False)
class Entry:
    """One solver at one setting."""

    solver: str  # unlike any other solver's name in the comparison
    setting: Mapping[str, Any]  # the swept argument and its value, if there is one
    run: Run
    is_command: bool  # then its times include starting a process

    @property
    def setting_text(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.setting.items())

    @property
    def label(self) -> str:
        return f"{self.solver} {self.setting_text}".rstrip()

    @cached_property
    def distances(self) -> dict[int, Distance]:
        """By the case's place in the run."""
        found = enumerate(map(distance, self.run.cases))
        return {place: one for place, one in found if one is not None}


@dataclass(frozen=True)
class Figures:
    """Of one entry, over the cases that all answered."""

    median_distance: Distance
    worst_distance: Distance
    seconds: float


@dataclass(frozen=True)
class Conclusion:
    """One thing that was observed of one solver."""

    code: str
    solver: str
    message: str
    cases: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare_solvers` found. Print it for the report."""

    entries: list[Entry]  # one for each solver and setting
    conclusions: tuple[Conclusion, ...] = ()  # whether each is slow or wrong, in words

    @property
    def runs(self) -> list[Run]:
        return [entry.run for entry in self.entries]

    @property
    def by_solver(self) -> dict[str, list[Entry]]:
        solvers: dict[str, list[Entry]] = {}
        for entry in self.entries:
            solvers.setdefault(entry.solver, []).append(entry)
        return solvers

    @cached_property
    def shared(self) -> list[int]:
        """The places of the cases that every entry answered. One that answered none is ignored.

        Over any other cases, a solver would look better for skipping the hard ones.
        """
        answered = [set(entry.distances) for entry in self.entries if entry.distances]
        return sorted(set.intersection(*answered)) if answered else []

    def figures(self, entry: Entry) -> Figures | None:
        if not (self.shared and entry.distances):
            return None
        distances = sorted((entry.distances[place] for place in self.shared), key=lambda d: d.shown)
        seconds = sum(entry.run.cases[place].seconds for place in self.shared)
        return Figures(distances[len(distances) // 2], distances[-1], seconds)

    @property
    def verdict(self) -> Literal["passed", "failed", "cannot-judge"]:
        """The worst of any run."""
        verdicts = {run.verdict for run in self.runs}
        if "failed" in verdicts:
            return "failed"
        return "passed" if verdicts == {"passed"} else "cannot-judge"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def summary(self) -> str:
        total = len(self.runs)
        runs = "runs" if total > 1 else "run"
        return f"{sum(run.passed for run in self.runs)} of {total} {runs} passed"

    def __bool__(self) -> bool:
        """So that `assert compare_solvers(...)` cannot pass by accident."""
        return self.passed

    def as_json(self) -> dict[str, Any]:
        from validation.reports.comparison import comparison_json

        return comparison_json(self)

    def __rich__(self) -> Page:
        from validation.reports.comparison import comparison_document

        return Page(comparison_document(self))

    def __str__(self) -> str:
        return str(self.__rich__())

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict}: {self.summary}>"

    def _repr_html_(self) -> str:
        return to_html_fragment(self.__rich__().document)
