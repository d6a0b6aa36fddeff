"""Look for a `Fix` for a failed run: copy the solver, search for edits, and test the best ones."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from qp_svm.errors import BadInput
from validation.answers.reading import Reading
from validation.cases import Case
from validation.output import progress
from validation.running.fix import EditedLine, Fix
from validation.running.results import CaseResult, Run
from validation.running.trial import Trial
from validation.solvers.in_worker import InWorker
from validation.solvers.solver import Solver
from validation.watching import rerun
from validation.watching.fixing.bench import Bench, Edits, OutOfBudget, edited_files, parts_given
from validation.watching.fixing.edits.ranking import is_at, ranked_edits
from validation.watching.fixing.edits.slips import fixed_branches, is_safeguard
from validation.watching.fixing.fresh import fresh_cases
from validation.watching.fixing.patch import folder_for, patch_of, shown_change
from validation.watching.fixing.places import Edit, Program, Visit
from validation.watching.fixing.sandbox import SolverCopy
from validation.watching.fixing.scope import Known
from validation.watching.fixing.search import Search

FRESH_CASES = 8
WATCH_SECONDS = 60.0  # This only stops a hang: watching the tiny cases is far quicker.
MOST_VISITS = 4  # A visit is a run on a failing case, to see which lines run.
MOST_FAILING, MOST_PASSING = 12, 6  # At most this many cases guide the search.
FEWEST_ROWS = 8  # On a case with fewer rows, too many wrong edits pass by chance.
VISIT_SECONDS, HANG_SECONDS = 5.0, 0.5  # A visit gets less time if the solver hangs on that case.
VISITS_SHARE = 0.1  # The visits may take this share of the budget.
RESORT_WAIT = 0.25  # After a doubtful edit passes, this share is spent on finding a better one.


def why_no_search(solver: Solver, run: Run) -> str:
    """Return the reason why no edit can be tried for this failed run, or "" if there is none."""
    if not (isinstance(solver, InWorker) and solver.origin["files"]):
        return "the solver is an installed library, and only your own Python files are edited."
    if run.misread is not None:
        return "the solver seems to be called in the wrong way. Change that first."
    if not any(result.failed and not result.fails_in_use for result in run.failures):
        return "no answer of an ordinary call was wrong, and edits are judged only by those."
    return ""


def find_fix(
    solver: Solver, run: Run, trial: Trial, check: Callable[[Solver], Run], budget: float
) -> Fix:
    """`check(solver)` repeats the whole run. `budget` is in seconds of processor time."""
    if reason := why_no_search(solver, run):
        return Fix(f"No edit was tried: {reason}")
    assert isinstance(solver, InWorker)
    # The search does not repeat the use checks, so it cannot see their failures.
    run = replace(run, cases=[result for result in run.cases if not result.fails_in_use])
    with SolverCopy(solver) as copy, progress("Looking for a fix", round(budget)) as advance:
        shown = 0

        def show(spent: float, tries: int) -> None:
            nonlocal shown
            advance(f"looking for a fix: {tries} edits tried", steps=int(spent) - shown)
            shown = int(spent)

        bench = Bench(copy, replace(trial, solver=copy, diagnose=False), run.cases, budget, show)
        try:
            with np.errstate(all="ignore"):  # an edited solver's numbers overflow
                fix = _Fixer(bench, run, check).fix()
        except BadInput as error:
            fix = Fix(f"No edit was tried: {error}")
        return replace(fix, tries=bench.tries, seconds=bench.spent)


class _Found(NamedTuple):
    edits: Edits
    fix: Fix


class _Fixer:
    def __init__(self, bench: Bench, run: Run, check: Callable[[Solver], Run]) -> None:
        self._bench, self._run, self._check = bench, run, check
        self._selected = [result.case for result in run.cases if result.status != "skipped"]
        failing = _guiding([result for result in run.cases if result.failed])
        passing = _guiding([result for result in run.cases if result.passed])
        program = Program(bench.copy.originals, self._visit(failing))
        if not program.places:
            raise BadInput("no numerical statement of its own Python files was seen to run.")
        guides = [result.case for result in failing[:MOST_FAILING] + passing[:MOST_PASSING]]
        self._search = Search(bench, ranked_edits(program, run.findings), guides)
        self._unseen = fresh_cases(bench.trial, guides)
        self._fresh: list[Case] = []

    def _visit(self, failing: list[CaseResult]) -> list[Visit]:
        """Record which lines run. The answers also decide how edited solvers' answers are read."""
        bench, visits, answers = self._bench, [], []
        bench.copy.visits, start = True, None
        for result in failing[:MOST_VISITS]:
            if start is not None and bench.spent - start > VISITS_SHARE * bench.budget:
                break
            bench.copy.limit = HANG_SECONDS if result.status == "timeout" else VISIT_SECONDS
            outcome = bench.trial.call(result.case, result.seed)
            start = start or bench.spent  # The time for loading the copy does not count.
            if outcome.status == "error" and result.status != "error":
                raise BadInput(
                    f"a copy of it does not run in a temporary folder ({outcome.message}). Only "
                    "the small files beside it are copied. If a demo needs more, give --skip-demo."
                )
            if outcome.record is not None:
                known = Known(result.case.problem, result.report)
                visits.append(Visit(result.name, known, outcome.record))
            if outcome.answer is not None:
                answers.append((result.case.problem, outcome.answer))
        bench.copy.visits = False
        bench.trial = replace(bench.trial, reading=Reading(answers))
        return visits

    def fix(self) -> Fix:
        ending = "The time ran out: see --fix-seconds."
        with suppress(OutOfBudget):
            for edits in self._search.candidates():
                if found := self._confirmed(edits):
                    return self._improved(found)
            ending = "All edits were tried."
        return self._partial(ending) or Fix(f"No edit mends it. {ending}")

    def _improved(self, found: _Found) -> Fix:
        """Try to replace each edit that may only hide a fault by one that removes the fault."""
        bench = self._bench
        doubted = [edit for edit in found.edits if edit.kind == "last resort"]
        if has_wrong_step := self._leaves_wrong_step(found.edits):
            doubted += [edit for edit in found.edits if edit.kind == "slip"]
        bench.end_at(bench.spent + RESORT_WAIT * bench.budget)
        with suppress(OutOfBudget):
            for edit in doubted:
                for edits in self._search.in_place_of(edit, found.edits):
                    if not self._leaves_wrong_step(edits) and (better := self._confirmed(edits)):
                        found, has_wrong_step = better, False
                        break
        found = self._plainest(found)
        if has_wrong_step:
            doubt = "But a watched step still goes wrong, so the edit may only hide the fault."
            return replace(found.fix, summary=f"{found.fix.summary} {doubt}")
        return found.fix

    def _plainest(self, found: _Found) -> _Found:
        """Prefer `if False:` to an edit such as `if C < a < C:`, if both give the same answers."""
        score = self._bench.score
        for edit in [one for one in found.edits if one.kind == "slip"]:
            for plain in () if is_safeguard(edit.place) else fixed_branches(edit.place):
                others = [one for one in found.edits if one is not edit]
                if plain.replacements == edit.replacements or any(map(plain.overlaps, others)):
                    continue
                edits = tuple(plain if one is edit else one for one in found.edits)
                if all(score(edits, c).gaps == score(found.edits, c).gaps for c in self._selected):
                    found = self._confirmed(edits) or found
                    break
        return found

    def _confirmed(self, edits: Edits) -> _Found | None:
        """Test the edits on all cases. A case that fails is added to those of the search."""
        if not self._passes(edits, self._selected):
            return None
        self._fresh += islice(self._unseen, FRESH_CASES - len(self._fresh))
        if not self._fresh or not self._passes(edits, self._fresh):
            return None
        edits = self._needed(edits, [*self._search.cases, *self._selected, *self._fresh])
        again = self._run_again(edits)
        passed = [result.case for result in again.cases if _is_right(result)]
        if not (self._mends(again) and set(self._selected) <= set(passed)):
            return None
        if not again.passed:  # A use check failed. Searching on would not help with that.
            codes = ", ".join(finding.code for finding in again.findings)
            summary = (
                f"With this change every answer is right, but the check then finds: {codes}. "
                "So no patch is offered: make the change yourself, and check again."
            )
            return _Found(edits, self._fix(summary, edits, again))
        files = edited_files(edits)
        summary = (
            f"With this change it passes every selected case ({len(passed)}), and "
            f"{len(self._fresh)} fresh ones that the search had not seen."
        )
        folder = folder_for(files)
        fix = replace(
            self._fix(summary, edits, again), patch=patch_of(files, folder), folder=folder
        )
        return _Found(edits, fix)

    def _passes(self, edits: Edits, cases: list[Case]) -> bool:
        for case in cases:
            if not self._bench.score(edits, case).passed:
                if case not in self._search.cases:
                    self._search.cases.append(case)
                if case in self._fresh:
                    self._fresh.remove(case)
                self._search.set_back(edits)
                return False
        return True

    def _leaves_wrong_step(self, edits: Edits) -> bool:
        """Return True if the tracer still sees a wrong step. Later steps may correct its result."""
        if not self._run.watched or all(edit.kind != "slip" for edit in edits):
            return False
        self._bench.copy.edit(edited_files(edits))
        self._bench.copy.limit = None
        failures = [result for result in self._run.cases if result.failed]
        watched, _ = rerun.watch(self._bench.trial, failures, WATCH_SECONDS, briefly=True)
        return bool(watched)

    def _run_again(self, edits: Edits) -> Run:
        """Repeat the whole check in a new process, which earlier edits cannot have changed."""
        copy = self._bench.copy
        copy.close()
        copy.edit(edited_files(edits))
        copy.limit = None
        return self._check(copy)

    def _mends(self, again: Run) -> list[CaseResult]:
        """Return the failures that now pass; none if a case got worse or its answer lost a part."""
        now = {result.name: result for result in again.cases}
        mended = []
        for before in self._run.cases:
            after = now.get(before.name, before)
            is_withheld = _is_right(after) and not parts_given(before) <= parts_given(after)
            if is_withheld or (before.passed and not _is_right(after)):
                return []
            if before.failed and _is_right(after):
                mended.append(before)
        return mended

    def _partial(self, ending: str) -> Fix | None:
        """Return edits that mend some failures, unless they mend so few that it may be chance."""
        failures = [result for result in self._run.cases if result.failed]
        telling = [result for result in failures if not result.case.stress]
        # Right textbook solvers fail stressing cases too, and many edits mend a few of those.
        fewest = 1 if telling else len(failures) / 2
        telling = telling or failures
        for edits in self._search.best_leads():
            guides = [result.case for result in telling if result.case in self._search.cases]
            passed = [case for case in guides if self._bench.score(edits, case).passed]
            if len(passed) < max(2, len(guides) / 3):
                continue
            edits = self._needed(edits, passed)
            again = self._run_again(edits)
            if len(mended := self._mends(again)) >= fewest:
                return self._fix(f"{_shortfall(mended, failures, again)} {ending}", edits, again)
        return None

    def _needed(self, edits: Edits, passed: list[Case]) -> Edits:
        """Drop each edit that is not needed to pass these cases."""
        for edit in reversed(edits):
            fewer = tuple(one for one in edits if one is not edit)
            if fewer and all(self._bench.score(fewer, case).passed for case in passed):
                edits = fewer
        return edits

    def _fix(self, summary: str, edits: Edits, again: Run) -> Fix:
        """Describe the edits. A last resort is listed last, since it is seldom the main fault."""
        changes = (shown_change(file, content) for file, content in edited_files(edits).items())
        lines = tuple(map(self._line, sorted(edits, key=lambda edit: edit.kind == "last resort")))
        mended = tuple(result.name for result in self._mends(again))
        return Fix(summary, lines, "\n".join(changes), mended)

    def _line(self, edit: Edit) -> EditedLine:
        place, why = edit.place, edit.why
        for seen in [finding for finding in self._run.watched if is_at(place, finding)][:1]:
            why = f"{why} Before the edit: {seen.message}"
        line = place.statement.lineno
        return EditedLine(os.fspath(place.file.path), line, place.file.line(line).strip(), why)


def _is_right(result: CaseResult) -> bool:
    """Return True if the answer was right, even if a use check failed afterwards."""
    return result.passed or result.fails_in_use


def _shortfall(mended: list[CaseResult], failures: list[CaseResult], again: Run) -> str:
    if len(mended) == len(failures):
        return "This change mends every failure, but fresh cases do not confirm it. No patch."
    text = (
        f"This change mends {len(mended)} of the {len(failures)} failures and breaks no case. "
        "It does not mend them all, so no patch is offered."
    )
    if again.fails_only_under_stress:
        text += " Only stressing cases still fail: --suite basic leaves those out."
    return text


def _guiding(results: list[CaseResult]) -> list[CaseResult]:
    """Order cases for the search: small ones first, and each kernel in turn.

    Stressing cases are left out, unless there are no others.
    """
    ordinary = [result for result in results if not result.case.stress]

    def cost(result: CaseResult) -> tuple[bool, bool, int]:
        rows = result.case.problem.n_rows
        return result.status == "timeout", rows < FEWEST_ROWS, rows

    by_kernel: dict[str, list[CaseResult]] = {}
    for result in sorted(ordinary or results, key=cost):
        by_kernel.setdefault(result.case.problem.kernel_name, []).append(result)
    return list(_in_turn(by_kernel))


def _in_turn(groups: dict[str, list[CaseResult]]) -> Iterator[CaseResult]:
    for turn in zip_longest(*groups.values()):
        yield from filter(None, turn)
