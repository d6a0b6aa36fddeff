"""`qp-svm check`: judge a solver, or a saved answer, against the ground truth."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from validation.cli.check_options import FailureOptions, OutputOptions, SubjectOptions
from validation.cli.config import require_nothing_postponed
from validation.cli.options import DataOptions, Loaded
from validation.cli.run_options import (
    EXIT_STATUS,
    OUR_TOL,
    USERS_TOL,
    CaseOptions,
    TermOptions,
    unwinding_on_sigterm,
)
from validation.output import progress, write_whole

if TYPE_CHECKING:
    from validation.cases import Case
    from validation.running.baseline import Baseline
    from validation.running.results import Run
    from validation.solvers.solver import Solver


def check(
    context: typer.Context,
    data: DataOptions,
    *,
    subject: SubjectOptions,
    terms: TermOptions,
    choice: CaseOptions,
    failure: FailureOptions,
    output: OutputOptions,
) -> None:
    """Judge a solver against the proved optimum: on DATA, or on a suite of cases.

    Without DATA, --svm (which may be all), --intercept, --loss and --class-weight choose the
    problem for the suite, and --kernel selects cases. Without --solver, --command or --answer, our
    own SMO is checked, on every kind of problem, with --strict and --tol 1e-6.
    """
    from validation.reports import showing
    from validation.reports.gradescope import zero_on_error
    from validation.running.baseline import read_baseline

    subject.require_consistent(data, terms)
    failure.require_consistent(subject)
    inputs = [*data.inputs, *subject.inputs, *choice.inputs]
    if failure.baseline is not None:
        inputs.append(failure.baseline)
    output.require_writable(inputs, failure.fix)
    job = _Job(data, subject, terms, choice, failure, output, inputs)
    baseline = read_baseline(failure.baseline, failure.fail_on_growth)

    with ExitStack() as stack:
        if output.gradescope is not None:
            stack.enter_context(zero_on_error(output.gradescope, inputs))
        # Load the solver first: an estimator's parameters say which problem to build.
        solver = job.open_solver(stack)
        loaded, cases = job.load_cases(solver)
        if output.list_cases:
            job.save(cases)
            showing.list_cases(cases, output.as_json)
            return
        if solver is None:
            run = job.judge_answer(loaded, cases[0], baseline)
        else:
            run = job.run_solver(solver, cases, baseline)
        if run.verdict == "passed":
            require_nothing_postponed(context)
    job.report(run, loaded)
    job.save(cases, run)
    if subject.is_our_smo:
        # The user may believe that `init` wrote its file, and take this pass for their own.
        print("No solver was named, so this verdict is on our own SMO.", file=sys.stderr)
    raise typer.Exit(EXIT_STATUS[run.verdict])


@dataclass(frozen=True)
class _Job:
    """The steps of one `check`. Each step imports its own modules, so that --help stays quick."""

    data: DataOptions
    subject: SubjectOptions
    terms: TermOptions
    choice: CaseOptions
    failure: FailureOptions
    output: OutputOptions
    inputs: list[Path]  # the files that no output may replace

    def open_solver(self, stack: ExitStack) -> "Solver | None":
        """Load the solver, or return None if there is nothing to run. `stack` will close it."""
        subject = self.subject
        if subject.answer is not None or (subject.is_our_smo and self.output.list_cases):
            return None
        stack.enter_context(unwinding_on_sigterm())
        solver = stack.enter_context(subject.open())
        self.inputs.extend(solver.files)
        self.output.require_writable(self.inputs, self.failure.fix)
        if subject.sparse:
            solver.give_sparse_rows()
        return solver

    def load_cases(self, solver: "Solver | None") -> tuple[Loaded | None, list["Case"]]:
        from validation.cases.stored import unsaved_cases
        from validation.cli.saved import implied_by

        data, subject, output = self.data, self.subject, self.output
        implied: Mapping[str, Any] = {}
        if subject.answer is not None:
            implied = implied_by(subject.answer, data)
        elif solver is not None:
            implied = solver.signature.implied(data.said(), data.given)
        # Our SMO is checked on every kind of problem. But listed or saved cases are meant for other
        # solvers too, so they keep the usual kind.
        is_for_others = output.list_cases or (output.save is not None and not self.choice.stored)
        every_kind = subject.is_our_smo and not is_for_others
        users_own = [] if solver is None or subject.is_our_smo else [solver]
        loaded, cases = self.choice.load(data, implied, users_own, every_kind, self.terms.seed)
        if output.save is not None:
            # Raise any error about saving now, and not after a long run.
            unsaved_cases(self._to_save(cases), output.save)
        return loaded, cases

    def judge_answer(
        self, loaded: Loaded | None, case: "Case", baseline: "Baseline | None"
    ) -> "Run":
        from validation.answers import read_returns
        from validation.cli.saved import read_saved
        from validation.running.runner import judge_saved

        subject, path = self.subject, self.subject.answer
        assert path is not None and loaded is not None
        tol = self.terms.keywords(USERS_TOL, on_data=True)["tol"]
        with progress("Judging"):
            parts = read_returns(subject.returns)
            saved = read_saved(path, parts, self.data, loaded, subject.model_labels)
            return judge_saved(path, saved, case, tol, self.terms.strict, baseline)

    def run_solver(
        self, solver: "Solver", cases: list["Case"], baseline: "Baseline | None"
    ) -> "Run":
        from qp_svm.solving.sizes import has_precise_size
        from validation.running.runner import run_cases, start_trial
        from validation.watching.fixing.finding import find_fix, why_no_search

        on_data, ours = self.data.given, self.subject.is_our_smo
        # The optimum of a large problem is not known precisely enough for OUR_TOL.
        is_large = on_data and not has_precise_size(cases[0].problem)
        terms = self.terms.keywords(OUR_TOL if ours and not is_large else USERS_TOL, on_data, ours)
        check, failure = partial(run_cases, **terms, sweep=self.subject.swept()), self.failure
        run = check(
            solver=solver,
            cases=cases,
            shrink=failure.shrink,
            watch=failure.watch,
            baseline=baseline,
            # --fix needs to know every failure.
            fail_fast=failure.fail_fast and failure.fix is None,
            check_uses=not on_data,
        )
        if not run.failures:
            return run
        if failure.fix is None:
            return replace(run, can_be_fixed=not why_no_search(solver, run))
        trial = start_trial(solver, cases, run.tol, run.strict, terms["timeout"], excuse_slow=False)
        again = partial(check, cases=cases, shrink=0, baseline=None, check_uses=not on_data)
        fix = find_fix(solver, run, trial, again, failure.fix_seconds)
        if fix.patch:
            write_whole(failure.fix, fix.patch, self.inputs)
            fix = replace(fix, patch_file=failure.fix)
        elif failure.fix.exists():
            old = f"{failure.fix} was not written: that file is from before this run."
            fix = replace(fix, summary=f"{fix.summary} {old}")
        return replace(run, fix=fix)

    def report(self, run: "Run", loaded: Loaded | None) -> None:
        from validation.reports import showing
        from validation.reports.gradescope import gradescope_json
        from validation.reports.junit import junit_xml
        from validation.reports.run import run_document

        output, content = self.output, None
        if output.gradescope is not None:
            write_whole(output.gradescope, gradescope_json(replace(run, fix=None)), self.inputs)
        if output.junit is not None:
            write_whole(output.junit, junit_xml(run), self.inputs)
        if output.as_json:
            content = {**run.as_json(), "data": loaded.as_json() if loaded else None}
        document = run_document(run, loaded.description if loaded else "", output.verbose)
        showing.show(document, content, output.html, self.inputs)

    def save(self, cases: list["Case"], run: "Run | None" = None) -> None:
        from validation.cases import save_cases

        if self.output.save is not None:
            shrunk = [run.shrunk.result.case] if run is not None and run.shrunk else []
            save_cases([*self._to_save(cases), *shrunk], self.output.save, self.inputs)

    def _to_save(self, cases: list["Case"]) -> list["Case"]:
        """Return the cases to save: none, if they were read from the same folder."""
        save, stored = self.output.save, self.choice.stored
        return [] if save and stored and save.resolve() == stored.resolve() else cases
