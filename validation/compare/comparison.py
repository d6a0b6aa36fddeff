"""The result of a comparison: several runs on the same cases, with their errors and times."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from qp_svm.display import Page, to_html_fragment
from validation.running.results import CaseResult, Run


@dataclass(frozen=True)
class Distance:
    """How far an answer is from the optimum: the largest of its gaps that affect the verdict."""

    value: float
    resolution: float  # A smaller value may come from rounding or from the proved optimum's error.

    @property
    def is_resolved(self) -> bool:
        return self.value > self.resolution

    @property
    def shown(self) -> float:
        """The value to show. If the value is too small to measure, this is an upper bound."""
        return self.value if self.is_resolved else self.value + self.resolution

    def __str__(self) -> str:
        return f"{'' if self.is_resolved else '≤ '}{self.shown:.1e}"


def distance(result: CaseResult) -> Distance | None:
    """Return the distance, or None if no answer was judged. It is infinite for a NaN answer."""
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

    solver: str  # a name that is unique in the comparison
    setting: Mapping[str, Any]  # the argument of --sweep and its value, or {}
    run: Run
    is_command: bool  # A command's times include starting a process.

    @property
    def setting_text(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.setting.items())

    @property
    def label(self) -> str:
        return f"{self.solver} {self.setting_text}".rstrip()

    @cached_property
    def distances(self) -> dict[int, Distance]:
        """Maps the index of each judged case to its distance."""
        found = enumerate(map(distance, self.run.cases))
        return {place: one for place, one in found if one is not None}


@dataclass(frozen=True)
class Figures:
    """The errors and the total time of one entry, on the cases that all entries answered."""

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
        """The indexes of the cases that all entries answered. Entries with no answer are ignored.

        We compare only on these cases. Otherwise a solver would look better if it skipped the hard
        ones.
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
        """The worst verdict of all the runs."""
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
        """Be true only if all runs passed, so that `assert compare_solvers(...)` works."""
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
