"""Edits for a solver whose answers are right, but which fails a use check such as `refit`."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from validation.running.results import Run
from validation.running.uses import with_uses_checked
from validation.watching.fixing.bench import Bench, Edits
from validation.watching.fixing.places import Edit, Place, Program
from validation.watching.fixing.source import called

_RESET = "A second fit would start from what the first one left. The edit starts each fit anew."
_OWN_COPY = "The edit works on a copy of the array, which holds floats whatever the caller gave."


def edits_for_uses(bench: Bench, program: Program, edits: Edits, run: Run) -> Edits:
    """`run` checked the solver with `edits`. Return further edits that mend its use checks."""
    failed = {use.check for use in run.uses if use.status == "failed"}
    origins = [replace(result, status="passed", uses=()) for result in run.failures]

    def passes(more: Edits) -> bool:
        bench.load(edits + more)
        results = with_uses_checked(bench.trial, origins, fail_fast=True)
        uses = [use for result in results for use in result.uses]
        passed = {use.check for use in uses if use.status == "passed"}
        return failed <= passed and not any(result.failed for result in results)

    more = tuple(one for one in _remedies(program, failed) if not any(map(one.overlaps, edits)))
    if not more or not passes(more):
        return ()
    for edit in reversed(more):
        fewer = tuple(one for one in more if one is not edit)
        if fewer and passes(fewer):
            more = fewer
    return more


def _remedies(program: Program, checks: set[str]) -> Iterator[Edit]:
    """Yield edits for the failed `checks`. Each adds a line at the start of a public function."""
    names = {called(node) for place in program.places.values() for node in place.nodes}
    for definition in program.definitions:
        function = definition.statement
        assert isinstance(function, ast.FunctionDef)
        places = program.inside(function)[1:]
        first = next((one for one in places if one.statement in function.body), None)
        if first is None or not (first.scope.runs_once or function.name not in names):
            continue
        if checks & {"refit", "second-object"} and function.name != "__init__":
            yield from _resets(first, places)
        if checks & {"changed-input", "integer-X", "integer-y"}:
            yield from _own_copies(first)


def _resets(first: Place, places: list[Place]) -> Iterator[Edit]:
    """Repeat each line of `__init__` that sets an attribute which this function changes."""
    program = first.program
    if not first.scope.named("y", by_row=True):
        return
    reached = [one for place in places for one in (place, *program.reached_from(place))]
    for constructor in program.functions_named("__init__"):
        for start in program.inside(constructor.statement)[1:]:
            given = start.parameters - {"self"}
            changing = [one for one in reached if _changes(one, start.stores)]
            if changing and isinstance(start.statement, ast.Assign) and not start.reads & given:
                line = first.file.before(first.statement, start.file.code(start.statement))
                yield first.edit(_RESET, line).blaming(changing[0])


def _changes(place: Place, names: set[str]) -> bool:
    """Return True if the statement builds on an old value, as `w += x` or `rows.append(x)` do."""
    builds = isinstance(place.statement, ast.AugAssign) or bool(place.reads & names)
    is_call = isinstance(place.statement, ast.Expr)
    return builds and (is_call or bool(place.stores & names) or isinstance(place.statement, ast.If))


def _own_copies(first: Place) -> Iterator[Edit]:
    for name in sorted(first.parameters):
        variable = first.scope.variables.get(name)
        if variable and variable.is_array and variable.form in ("vector", "column", "matrix"):
            line = first.file.before(first.statement, f"{name} = np.array({name}, dtype=float)")
            yield first.edit(_OWN_COPY, line)
