"""Turn edits into a `Fix`: order their lines, and say what they achieve if they do not pass."""

import os
from collections.abc import Callable, Iterable

from validation.running.fix import EditedLine, Fix
from validation.running.results import CaseResult, Run
from validation.watching.fixing.bench import Bench, Edits, edited_files
from validation.watching.fixing.patch import shown_change
from validation.watching.fixing.places import Edit
from validation.watching.fixing.score import is_right
from validation.watching.fixing.search import Search

PARTIAL_LEADS = 2  # If nothing passes, this many of the best leads are tried on all cases.


class Wording:
    def __init__(
        self, bench: Bench, search: Search, run: Run, breaks_a_step: Callable[[Edits], bool]
    ) -> None:
        self._bench, self._search, self._run = bench, search, run
        self._breaks_a_step = breaks_a_step

    def partial(self, wrong: list[CaseResult], ending: str) -> Fix | None:
        """Return edits that mend some failures, unless they mend so few that it may be chance."""
        score, failures = self._bench.score, [r for r in self._run.failures if not is_right(r)]
        # Right textbook solvers fail stressing cases too, and many edits mend a few of those.
        is_stress = all(result.case.stress for result in failures)
        fewest = len(wrong) / (2 if is_stress else 4)
        leads = {lead: self._search.passes(lead) for lead in self._search.best_leads()[:10]}
        for lead in sorted(filter(leads.get, leads), key=lambda one: -leads[one])[:PARTIAL_LEADS]:
            passed = [case for case in self._search.cases if score(lead, case).passed]
            edits = self._search.needed(lead, passed)
            mended = [result for result in wrong if score(edits, result.case).passed]
            if len(mended) < fewest or all(edit.is_tuning for edit in edits):
                continue
            mended = [result for result in failures if score(edits, result.case).passed]
            right = [result.case for result in self._run.cases if is_right(result)]
            broken = sum(not score(edits, case).passed for case in right)
            if len(mended) - broken >= max(2, fewest) and not self._breaks_a_step(edits):
                summary = f"{_shortfall(mended, failures, broken)} {ending}"
                return self.fix(summary, self.by_effect(edits), edits, mended)
        return None

    def lead(self, ending: str) -> Fix | None:
        """Return edits that mend too little, but have a clear effect.

        A step that was seen to go wrong is better evidence, so then no lead is shown.
        """
        if self._run.watched:
            return None
        edits, effect = self._search.first_aid, "it then runs statements that it never reached"
        for lead in self._search.best_leads()[:1]:
            needed = self._search.needed(lead, self._search.cases)
            if self._search.is_telling(needed) and not self._breaks_a_step(needed):
                edits, effect = needed, "its answers then come nearer to the optimum"
        summary = (
            f"This change does not mend it, but {effect}. The line may hold one of several "
            f"faults, and the change itself may be wrong. {ending}"
        )
        return self.fix(summary, self.by_effect(edits), edits, ()) if edits else None

    def by_effect(self, edits: Edits) -> Edits:
        """Put first the edit without which the error is largest.

        But a line that was seen to go wrong comes before all others, and a mere setting comes last.
        """

        def rank(edit: Edit) -> tuple[bool, bool, float]:
            is_setting = edit.is_tuning or (edit.kind == "last resort" and not edit.topic)
            was_seen = any(map(edit.place.is_at, self._run.watched))
            others = tuple(one for one in edits if one is not edit)
            return is_setting, not was_seen, -self._search.error(others, edits)

        return tuple(sorted(edits, key=rank)) if len(edits) > 1 else edits

    def fix(self, summary: str, ordered: Edits, edits: Edits, mended: Iterable[CaseResult]) -> Fix:
        names = tuple(result.name for result in mended)
        return Fix(summary, tuple(map(self._line, ordered)), shown(edits), names)

    def _line(self, edit: Edit) -> EditedLine:
        place, why = edit.place, edit.why
        for seen in list(filter(place.is_at, self._run.watched))[:1]:
            why = f"{why} Before the edit: {seen.message}"
        line = place.statement.lineno
        return EditedLine(os.fspath(place.file.path), line, place.file.line(line).strip(), why)


def shown(edits: Edits) -> str:
    return "\n".join(shown_change(file, content) for file, content in edited_files(edits).items())


def _shortfall(mended: list[CaseResult], failures: list[CaseResult], broken: int) -> str:
    left = [result for result in failures if result not in mended]
    if not left and not broken:
        return "This change mends every failure, but fresh cases do not confirm it. No patch."
    text = (
        f"This change mends {len(mended)} of the {len(failures)} failures, and breaks "
        f"{broken or 'none'} of the cases that passed. So no patch is offered."
    )
    if not broken and all(result.case.stress for result in left):
        text += " Only stressing cases still fail: --suite basic leaves those out."
    return text
