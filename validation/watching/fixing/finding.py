"""Look for a `Fix` for a failed run: copy the solver, search for edits, and test the best ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from qp_svm.errors import BadInput
from validation.cases import Case
from validation.diagnosis.finding import Finding
from validation.output import progress
from validation.running.fix import Fix
from validation.running.results import Run
from validation.running.trial import Trial
from validation.solvers.in_worker import InWorker
from validation.solvers.solver import Solver
from validation.watching import longer, rerun
from validation.watching.fixing.bench import Bench, Edits, OutOfBudget, edited_files, parts_given
from validation.watching.fixing.edits.ranking import ranked_edits
from validation.watching.fixing.edits.slips import fixed_branches, is_safeguard
from validation.watching.fixing.fresh import fresh_cases
from validation.watching.fixing.ordering import guiding, telling
from validation.watching.fixing.patch import folder_for, patch_of
from validation.watching.fixing.places import Edit
from validation.watching.fixing.sandbox import SolverCopy
from validation.watching.fixing.score import is_right
from validation.watching.fixing.search import Search
from validation.watching.fixing.uses import edits_for_uses
from validation.watching.fixing.visits import planned_edits, program_of
from validation.watching.fixing.wording import Wording, shown

FRESH_CASES = 8
WATCH_SECONDS = 60.0  # This only stops a hang: watching the tiny cases is far quicker.
LONGER_SHARE = 0.5  # Trying its own settings may take this share of the budget, in addition.
FIRST_CASES = 4  # The search starts with this many failing cases.
RESORT_WAIT = 0.2  # After a doubtful edit passes, this share is spent on finding a better one.


def why_no_search(solver: Solver, run: Run) -> str:
    """Return the reason why no edit can be tried for this failed run, or "" if there is none."""
    if not (isinstance(solver, InWorker) and solver.origin["files"]):
        return "the solver is an installed library, and only your own Python files are edited."
    if run.misread is not None:
        return "the solver seems to be called in the wrong way. Change that first."
    return ""


def find_fix(
    solver: Solver, run: Run, trial: Trial, check: Callable[[Solver], Run], budget: float
) -> Fix:
    """`check(solver)` repeats the whole run. `budget` is in seconds of processor time."""
    if reason := why_no_search(solver, run):
        return Fix(f"No edit was tried: {reason}")
    if options := longer.options_that_pass(trial, run, LONGER_SHARE * budget):
        return Fix(f"No edit is needed. It only stops too soon: with {options} it passes.")
    assert isinstance(solver, InWorker)
    with SolverCopy(solver) as copy, progress("Looking for a fix", round(budget)) as advance:
        done = 0

        def show(spent: float, tries: int) -> None:
            nonlocal done
            advance(f"looking for a fix: {tries} edits tried", steps=int(spent) - done)
            done = int(spent)

        bench = Bench(copy, replace(trial, solver=copy, diagnose=False), run.cases, budget, show)
        try:
            with np.errstate(all="ignore"):  # an edited solver's numbers overflow
                fix = _Fixer(bench, run, check).fix()
        except BadInput as error:
            fix = Fix(f"No edit was tried: {error}")
        return replace(fix, tries=bench.tries, seconds=bench.spent)


class _Fixer:
    def __init__(self, bench: Bench, run: Run, check: Callable[[Solver], Run]) -> None:
        self._bench, self._run, self._check = bench, run, check
        self._wrong = guiding([one for one in run.cases if one.failed and not is_right(one)])
        right = guiding(list(filter(is_right, run.cases)))
        others = [result for result in run.cases if result.status != "skipped"]
        ordered = list(dict.fromkeys([*self._wrong, *right, *others]))
        self._selected = [result.case for result in ordered]
        self._program = program_of(bench, telling(self._wrong or run.failures), run.findings)
        answering = telling([result for result in ordered if result.report is not None])
        noted = list(dict.fromkeys([*answering[:3], *ordered[:1]]))
        edits = ranked_edits(self._program, planned_edits(bench, self._program, noted))
        self._search = Search(bench, edits, [result.case for result in self._wrong[:FIRST_CASES]])
        self._words = Wording(bench, self._search, run, self._breaks_a_step)
        # Half of the fresh cases or more resemble those that failed.
        models = [*(self._wrong * FIRST_CASES)[:FIRST_CASES], *self._wrong[FIRST_CASES:], *right]
        self._unseen = fresh_cases(bench.trial, [result.case for result in models])
        self._fresh: list[Case] = []
        self._watched: dict[Edits, Sequence[Finding]] = {}

    def fix(self) -> Fix:
        ending = "The time ran out: see --fix-seconds."
        with suppress(OutOfBudget):
            for edits in self._search.candidates(has_suspect=bool(self._run.watched)):
                found = self._fewest_that_pass(edits)
                if found is not None and (fix := self._confirmed(self._improved(found))):
                    return fix
            ending = "All edits were tried."
        nearest = self._words.partial(self._wrong, ending) or self._words.lead(ending)
        return nearest or Fix(f"No edit mends it. {ending}")

    def _fewest_that_pass(self, edits: Edits) -> Edits | None:
        """Return those of the edits that are needed to pass all cases; None if some case fails."""
        while self._passes(edits):
            fewer = self._search.needed(edits, self._search.cases)
            if self._passes(fewer):
                return fewer
        return None

    def _passes(self, edits: Edits) -> bool:
        """Test the edits on all cases. A case that fails is added to those of the search."""
        for case in self._all_cases():
            if not self._bench.score(edits, case).passed:
                self._search.add_case(case)
                if case in self._fresh:
                    self._fresh.remove(case)
                return False
        return bool(self._fresh)

    def _all_cases(self) -> Iterator[Case]:
        yield from (*reversed(self._search.cases), *self._selected)
        self._fresh += islice(self._unseen, FRESH_CASES - len(self._fresh))
        yield from self._fresh

    def _improved(self, edits: Edits) -> Edits:
        """Try to replace each edit that may only hide a fault by one that removes the fault."""
        bench, has_wrong_step = self._bench, self._leaves_wrong_step(edits)
        budget, bench.budget = bench.budget, bench.spent + RESORT_WAIT * bench.budget
        with suppress(OutOfBudget):
            for old in [edit for edit in edits if has_wrong_step or self._may_hide_slip(edit)]:
                for other in self._search.in_place_of(old, edits, partial(_is_better, old)):
                    if self._passes(other) and not self._leaves_wrong_step(other):
                        edits = other
                        break
        bench.budget = budget
        return self._plainest(edits)

    def _may_hide_slip(self, edit: Edit) -> bool:
        """A new b, or new errors, would also hide a slip in the old formula for them."""
        if edit.topic == "errors":
            return bool(self._run.watched)
        return edit.topic == "b" or (edit.kind == "last resort" and not edit.topic)

    def _plainest(self, edits: Edits) -> Edits:
        """Prefer `if False:` to an edit such as `if C < a < C:`, if both give the same answers."""
        score = self._bench.score
        for edit in [one for one in edits if one.kind == "slip"]:
            for plain in () if is_safeguard(edit.place) else fixed_branches(edit.place):
                others = [one for one in edits if one is not edit]
                if plain.replacements == edit.replacements or any(map(plain.overlaps, others)):
                    continue
                other = tuple(plain if one is edit else one for one in edits)
                cases = self._all_cases()
                if all(score(other, one, edits).gaps == score(edits, one).gaps for one in cases):
                    edits = other
                    break
        return edits

    def _leaves_wrong_step(self, edits: Edits) -> bool:
        """Return True if the tracer still sees a wrong step. Later steps may correct its result."""
        are_slips = all(edit.kind == "slip" for edit in edits)
        return bool(self._run.watched and are_slips and self._wrong_steps(edits))

    def _breaks_a_step(self, edits: Edits) -> bool:
        """Return True if the tracer sees a wrong step at a line that was right before its edit.

        Such an edit only disturbs the solver, which may then pass by chance.
        """
        places = [edit.place for edit in edits if edit.kind == "slip"]
        unseen = [place for place in places if not any(map(place.is_at, self._run.watched))]
        lines = {(place.file.path.name, place.statement.lineno) for place in unseen}
        steps = self._wrong_steps(edits) if lines else ()
        return any((Path(step.file or "").name, step.line) in lines for step in steps)

    def _wrong_steps(self, edits: Edits) -> Sequence[Finding]:
        """Watch the edited solver. Remedies may use steps that the tracer does not know."""
        if not edits or any(edit.kind == "remedy" for edit in edits):
            return ()
        if edits not in self._watched:
            self._bench.load(edits)
            steps, _ = rerun.watch(self._bench.trial, self._wrong, WATCH_SECONDS, briefly=True)
            self._watched[edits] = steps
        return self._watched[edits]

    def _confirmed(self, edits: Edits) -> Fix | None:
        """Repeat the whole check with the edits. Return None if an answer is then wrong."""
        if not self._passes(edits):  # Some fresh cases may have been replaced since the last test.
            return None
        if self._breaks_a_step(edits):
            return None
        doubt = ""
        if self._leaves_wrong_step(edits):
            doubt = " But a watched step still goes wrong, so the edit may only hide the fault."
        again = self._run_again(edits)
        if not self._has_right_answers(again):
            return None
        if unlucky := self._bench.passed_by_luck(edits, again.cases):
            self._search.add_case(unlucky)
            return None
        ordered = self._words.by_effect(edits)
        if more := edits_for_uses(self._bench, self._program, edits, again):
            later = self._run_again(edits + more)
            if later.passed and self._has_right_answers(later) and self._passes(edits + more):
                edits, ordered, again = edits + more, ordered + more, later
        mended = [result for result in self._run.failures if again.passed or result in self._wrong]
        if not again.passed:
            codes = ", ".join(finding.code for finding in again.findings)
            if not edits:
                return Fix(f"No edit mends it. Its answers are right, but it fails: {codes}.")
            summary = (
                f"With this change every answer is right, but the check then finds: {codes}. "
                "So no patch is offered: make the change yourself, and check again."
            )
            return self._words.fix(summary, ordered, edits, mended)
        if not edits:
            return Fix("No edit was needed: a copy of it passes. Its answers may depend on chance.")
        if all(edit.is_tuning for edit in edits):
            summary = (
                "No fault was found: it only settles slowly. With this change it passes every "
                f"selected case, and {len(self._fresh)} fresh ones."
            )
            return Fix(" ".join([summary, *(edit.why for edit in edits)]), change=shown(edits))
        files = edited_files(edits)
        summary = (
            f"With this change it passes every selected case ({len(self._selected)}), and "
            f"{len(self._fresh)} fresh ones that the search had not seen.{doubt}"
        )
        fix, folder = self._words.fix(summary, ordered, edits, mended), folder_for(files)
        return replace(fix, patch=patch_of(files, folder), folder=folder)

    def _run_again(self, edits: Edits) -> Run:
        """Run the check in a new process, which earlier edits cannot have changed."""
        self._bench.copy.close()
        self._bench.load(edits)
        return self._check(self._bench.copy)

    def _has_right_answers(self, again: Run) -> bool:
        """Return True if each selected case has a right answer, with all the parts that it had."""
        now = {result.name: result for result in again.cases}
        return all(
            is_right(now[before.name]) and parts_given(before) <= parts_given(now[before.name])
            for before in self._run.cases
            if before.status != "skipped"
        )


def _is_better(old: Edit, new: Edit) -> bool:
    """Return True if `new` would be a better fix than `old`, because it is nearer to the fault."""
    if old.kind != "remedy":
        return new.kind != "last resort"
    variables = old.place.reads | old.place.stores
    is_near = new.place in old.place.neighbours and bool(new.place.stores & variables)
    return new.kind == "slip" and (is_near or new.place is old.place)
