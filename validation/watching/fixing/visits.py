"""Run the copy on a few cases, to learn which statements run and what their variables hold."""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qp_svm.errors import BadInput
from validation.answers.reading import Reading
from validation.diagnosis.finding import Finding
from validation.running.results import CaseResult
from validation.solvers.solver import Outcome
from validation.watching.fixing.bench import Bench, Edits
from validation.watching.fixing.edits.ranking import guessed, plans_for
from validation.watching.fixing.edits.steps import first_aid
from validation.watching.fixing.places import Edit, Program, Visit
from validation.watching.fixing.scope import Known
from validation.watching.fixing.source import Replacement, parse

MOST_VISITS = 4  # A visit is a run on one case.
VISIT_SECONDS, HANG_SECONDS = 3.0, 0.3  # A visit gets less time if the solver hangs on that case.
VISITS_SHARE = 0.05  # Each round of visits may take this share of the budget.


def program_of(bench: Bench, failing: list[CaseResult], findings: list[Finding]) -> Program:
    """Return the statements that run in failing cases. The answers also settle `bench.trial`."""
    outcomes = _visit(bench, failing, [])
    for result, outcome in outcomes.items():
        if outcome.status == "error" and result.status != "error":
            raise BadInput(
                f"a copy of it does not run in a temporary folder ({outcome.message}). Only "
                "the small files beside it are copied. If a demo needs more, give --skip-demo."
            )
    answers = [(r.case.problem, own.answer) for r, own in outcomes.items() if own.answer]
    bench.trial = replace(bench.trial, reading=Reading(answers))
    visits = _visits(bench, outcomes)
    program = Program(bench.copy.originals, visits, findings) if visits else None
    if program is None or not program.places:
        raise BadInput("no numerical statement of its own Python files was seen to run.")
    # After `row = free[0]` has raised an error, the line that sets b does not run. With 0 it does.
    zeros = [
        place.file.replace(value, "(0" + "\n" * place.file.code(value).count("\n") + ")")
        for place in program.raising
        if isinstance(place.statement, ast.Assign) and (value := place.statement.value)
    ]
    if zeros:
        raised = [result for result in failing if result.status == "error"]
        visits += _visits(bench, _visit(bench, raised[:1], zeros))
        program = Program(bench.copy.originals, visits, findings)
    if aid := _changes(_first_aid(program)):
        more = _visits(bench, _visit(bench, failing, aid))
        wider = Program(bench.copy.originals, visits + more, findings)
        if len(wider.places) > len(program.places):
            wider.first_aid = _first_aid(wider)
            return wider
    return program


def _first_aid(program: Program) -> Edits:
    """Return the edits that may let the solver take whole steps. They keep each line's number."""
    edits: list[Edit] = []
    for place in program.places.values():
        for edit in guessed(first_aid(place)):
            adds_lines = any("\n" in one.text for one in edit.replacements)
            if not adds_lines and not any(map(edit.is_part_of, edits)):
                edits.append(edit)
    return tuple(edits)


def _changes(edits: Edits) -> list[Replacement]:
    return [one for edit in edits for one in edit.replacements]


def planned_edits(bench: Bench, program: Program, results: list[CaseResult]) -> list[Edit]:
    """Note the values at the point of each plan, and return the edits that the plans then give."""
    plans = plans_for(program)
    questions = [plan.question(number) for number, plan in enumerate(plans)]
    valid = list(filter(_is_valid, questions))
    visits = (
        _visits(bench, _visit(bench, results, valid + _changes(program.first_aid))) if valid else []
    )
    edits: list[Edit] = []
    for number, plan in enumerate(plans):
        notes: list[tuple[Known, dict[str, Any]]] = [
            (visit.known, visit.record["notes"][number])
            for visit in visits
            if number in visit.record["notes"]
        ]
        edits += guessed(plan.edits(notes))
    return edits


def _is_valid(question: Replacement) -> bool:
    """A line cannot be inserted everywhere: for example, not before an `elif`."""
    with suppress(SyntaxError):
        return bool(parse(question.file.edited([question])))
    return False


def _visits(bench: Bench, outcomes: dict[CaseResult, Outcome]) -> list[Visit]:
    """Judge each answer anew: a solver that draws random numbers may not repeat its old one."""
    visits = []
    for result, outcome in outcomes.items():
        if outcome.record is not None:
            report = bench.trial.judge(result.case, result.seed, outcome).report
            visits.append(Visit(result.name, Known(result.case.problem, report), outcome.record))
    return visits


def _visit(
    bench: Bench, results: list[CaseResult], changes: list[Replacement]
) -> dict[CaseResult, Outcome]:
    outcomes, start = {}, None
    bench.copy.edit({change.file: change.file.edited(changes) for change in changes})
    bench.copy.visits = True
    for result in results[:MOST_VISITS]:
        if start is not None and bench.spent - start > VISITS_SHARE * bench.budget:
            break
        bench.copy.limit = HANG_SECONDS if result.status == "timeout" else VISIT_SECONDS
        outcomes[result] = bench.trial.call(result.case, result.seed)
        start = start or bench.spent  # The time for loading the copy does not count.
    bench.copy.visits = False
    return outcomes
