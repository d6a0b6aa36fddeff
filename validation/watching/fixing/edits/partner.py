"""Edits for an SMO that stalls because row i gets a *partner* j with which it cannot move."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.source import Replacement, called, dotted
from validation.watching.fixing.terms import Plan, Terms

_WHY = (
    "Only one partner is tried for a row. If a bound stops that pair, the row stays wrong although "
    "another partner could mend it. The edit takes the partner with which it can move furthest."
)
_BEST_PARTNER = '''
def {name}(i, alpha, y, scores, C):
    """Return the row j with which row i can make most progress. `scores` holds f without b."""
    gap = (scores[i] - y[i]) - (scores - y)  # E_i - E_j, for each j
    room_i = np.where(y[i] * gap > 0, alpha[i], C - alpha[i])
    room_j = np.where(y * gap > 0, C - alpha, alpha)
    progress = np.abs(gap) * np.min([np.abs(gap), room_i, room_j], axis=0)
    progress[i] = -1
    return int(np.argmax(progress))
'''


def partner_plans(place: Place) -> Iterator[Plan]:
    """`place` is the last statement of a step that sets an α."""
    steps = [one for one in place.neighbours if one.alpha_cells]
    if place not in steps[-1:] or place.function is None:
        return
    cells = [cell.slice for one in steps for cell in one.alpha_cells]
    rows = {dotted(getattr(cell, "elts", [cell])[0]) for cell in cells}
    if not rows <= place.parameters:
        yield from _in_place_of_choice(steps[0], rows)
        return
    calls = [
        (caller, call, [one for one in call.args if caller.scope.form(dotted(one)) == "whole"])
        for caller in place.program.places.values()
        for call in caller.nodes
        if isinstance(call, ast.Call) and called(call) == place.function.name
    ]
    if any(_tries_all(caller, given) for caller, _, given in calls):
        return
    for caller, call, given in calls:
        if len(given) == 2 and caller.scope.C:
            yield _after_failure(caller, call, given)
            yield from _in_place_of_choice(caller, set(map(dotted, given)))


def _tries_all(caller: Place, rows: list[ast.expr]) -> bool:
    """Return True if the call is in a loop over the partners, so that no partner is left out."""
    loops = [one for one in caller.file.ancestors(caller.statement) if isinstance(one, ast.For)]
    looped, names = {dotted(loop.target) for loop in loops}, set(map(dotted, rows))
    return len(names) == 2 and bool(names & looped) and names <= looped | caller.parameters


def _edit(place: Place, *changes: Replacement) -> Edit:
    helper = place.above(_BEST_PARTNER.format(name=place.new_name("best_partner")))
    return place.edit(_WHY, helper, *changes, topic="partner", is_harmless=True)


def _choice(place: Place, i: str, terms: Terms) -> str:
    arguments = f"{i}, {terms.alpha}, {terms.y}, {terms.scores}, {place.upper}"
    return f"{place.new_name('best_partner')}({arguments})"


def _in_place_of_choice(step: Place, rows: set[str]) -> Iterator[Plan]:
    """Choose j again. If the old statement gave E_j too, compute that in the same way as E_i."""
    position = step.neighbours.index(step)
    choosing = [one for one in step.neighbours[:position] if one.stores & rows]
    if len(rows) != 2 or not choosing or not step.scope.C:
        return
    file, choice, statement = step.file, choosing[-1], choosing[-1].beside(step)
    if rows <= choice.stores or not isinstance(choice.statement, ast.Assign):
        return
    i, j = sorted(rows, key=lambda row: row in choice.stores)
    later = [one for one in step.neighbours if file.start(one.statement) > file.end(statement)]
    stored = {name for one in step.program.inside(statement) for name in one.stores}
    needed = stored & {name for one in later for name in one.reads}
    again = [_like(choice, name, i, j) for name in sorted(needed - {j})]

    def write(terms: Terms) -> Iterator[Edit]:
        scores = choice.new_name("row_scores")
        best = _choice(choice, i, replace(terms, scores=scores))
        lines = "\n".join(filter(None, [f"{scores} = {terms.scores}", f"{j} = {best}", *again]))
        if all(again) and choice.program.may_rewrite(statement):
            yield _edit(choice, file.replace_lines(statement, statement, lines))
        else:
            yield _edit(choice, file.after(statement, lines))

    yield Plan(choice, partial(file.before, statement), write)


def _like(choice: Place, name: str, i: str, j: str) -> str:
    """For the name "Ej", return "Ej = error(j)" if the function has "Ei = error(i)"; or else ""."""
    for one in choice.neighbours:
        if isinstance(one.statement, ast.Assign) and i in one.reads and j not in one.reads:
            twin = dotted(one.statement.targets[0])
            if twin != name and SequenceMatcher(None, twin, name).ratio() >= 0.5:
                return f"{name} = {one.file.code_with(one.statement.value, {i: j})}"
    return ""


def _after_failure(caller: Place, call: ast.Call, rows: list[ast.expr]) -> Plan:
    """Change `step(i, j)` to `step(i, j) or step(i, best)`. Either argument may be the partner."""
    file, rows = caller.file, sorted(rows, key=lambda row: dotted(row) in caller.stored_nearby)

    def write(terms: Terms) -> Iterator[Edit]:
        for i, j in (rows, rows[::-1]):
            start = file.text[file.start(call) : file.start(j)]
            end = file.text[file.end(j) : file.end(call)]
            both = f"{file.code(call)} or {start}{_choice(caller, dotted(i), terms)}{end}"
            is_whole = isinstance(file.parents[call], ast.stmt)
            yield _edit(caller, file.replace(call, both if is_whole else f"({both})"))

    return Plan(caller, partial(file.before, caller.statement), write)
