"""List all edits in the order of trying. Those nearest to a suspected line come first."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from validation.watching.fixing.edits.bounds import free_test, onto_bounds
from validation.watching.fixing.edits.descent import descent_remedies
from validation.watching.fixing.edits.intercept import intercept_plans
from validation.watching.fixing.edits.partner import partner_plans
from validation.watching.fixing.edits.settings import settings
from validation.watching.fixing.edits.slips import slips
from validation.watching.fixing.edits.stating import stating_remedies
from validation.watching.fixing.edits.steps import refresh_plans, step_remedies
from validation.watching.fixing.places import Edit, Place, Program
from validation.watching.fixing.source import called, last_word
from validation.watching.fixing.terms import Plan

FAR = 3  # A statement's distance is 1 if a suspected line uses its result, and so on up to this.
_MOST_TWINS = 6
_Guess = TypeVar("_Guess", Plan, Edit)
_REMEDIES = (step_remedies, stating_remedies, free_test, descent_remedies, settings)


def plans_for(program: Program) -> list[Plan]:
    plans = guessed(intercept_plans(program))
    for place in program.places.values() if program.problem.svm == "c-svc" else ():
        plans += guessed(refresh_plans(place)) + guessed(partner_plans(place))
    return plans


def guessed(guesses: Iterator[_Guess]) -> list[_Guess]:
    """Collect plans or edits. They rest on guesses about the code, and a guess may not fit at all.

    The search then goes on without the rest of them.
    """
    found: list[_Guess] = []
    with suppress(LookupError, ValueError):
        found.extend(guesses)
    return found


def ranked_edits(program: Program, planned: Sequence[Edit]) -> list[Edit]:
    """`planned` are the edits that `plans_for(program)` gave. Their order is kept."""
    distance = _distances(program, _suspects(program))
    # Rounding α is the smallest remedy for a stalled SMO, so it comes first.
    first = [edit for place in program.places.values() for edit in guessed(onto_bounds(place))]
    edits: list[Edit] = []
    for place in program.places.values():
        if place.function is not None and not isinstance(place.statement, ast.FunctionDef):
            edits += [edit for propose in _REMEDIES for edit in guessed(propose(place))]
        edits += guessed(slips(place))
    edits += _twins([edit for edit in edits if edit.kind == "slip"])

    def rank(edit: Edit) -> tuple[int, float]:
        kind = ("remedy", "last resort", "slip").index(edit.kind)
        return kind, distance.get(edit.place, FAR) + edit.rarity

    distinct: dict[object, Edit] = {}
    for edit in [*program.first_aid, *first, *planned, *sorted(edits, key=rank)]:
        distinct.setdefault(edit.replacements, edit)
    return list(distinct.values())


def _twins(edits: list[Edit]) -> Iterator[Edit]:
    """Combine equal edits in one statement or function, since a mistake is often copied."""
    groups: dict[object, list[Edit]] = defaultdict(list)
    for edit in edits:
        if len(edit.replacements) == 1:
            place, only = edit.place, edit.replacements[0]
            change = place.file.text[only.start : only.end], only.text
            groups[place, change].append(edit)
            groups[place.function, change].append(edit)
    for group in groups.values():
        pairs = [group[k : k + 2] for k in range(len(group) - 1)]
        for twins in [group, *pairs] if 1 < len(group) <= _MOST_TWINS else ():
            first, *others = twins
            if not any(one.overlaps(other) for one in twins for other in twins if one is not other):
                replacements = tuple(one.replacements[0] for one in twins)
                why = f"{first.why.removesuffix('.')}, in {len(others) + 1} places."
                yield Edit(first.place, replacements, why, "slip", first.rarity + 1.5)


def _suspects(program: Program) -> list[Place]:
    """Return the lines that findings name, and those that compute the part that is wrong."""
    places, findings = program.places.values(), program.findings
    named = [place for place in places if any(map(place.is_at, findings))]
    codes = [finding.code for finding in findings[:1]]
    if "wrong-b" in codes:
        named += [p for p in places if any(p.scope.has_role(name, "b") for name in p.stores)]
    if "wrong-kernel" in codes:
        named += [p for p in places if "exp" in map(called, p.nodes) or _is_in_kernel(p)]
    if "wrong-C" in codes or "box-violated" in codes:
        named += [p for p in places if p.scope.C in p.reads]
    return named


def _is_in_kernel(place: Place) -> bool:
    return place.function is not None and "kern" in place.function.name.lower()


def _distances(program: Program, suspects: list[Place]) -> dict[Place, int]:
    distance, latest = dict.fromkeys(suspects, 0), suspects
    for steps in range(1, FAR):
        latest = [
            place
            for place in program.places.values()
            if place not in distance and any(_feeds(place, reader) for reader in latest)
        ]
        distance |= dict.fromkeys(latest, steps)
    return distance


def _feeds(place: Place, reader: Place) -> bool:
    """Return True if `place` computes a value that `reader` uses, or decides whether it runs."""
    if place.function is reader.function:
        is_around = place.statement in reader.file.ancestors(reader.statement)
        return is_around or bool(place.stores & reader.reads)
    if place.function is not None and place.function.name in map(called, reader.nodes):
        return True
    attributes = {last_word(name) for name in place.stores if "." in name}
    return bool(attributes & {last_word(name) for name in reader.reads if "." in name})
