"""Edits for a wrong b. Once α is right, b follows from the scores (f without b) of all the rows."""

import ast
from collections.abc import Iterator
from functools import partial

import numpy as np

from validation.cases.stress import stress_of
from validation.watching.fixing.places import Edit, Place, Program
from validation.watching.fixing.scope import NAMES_OF_B
from validation.watching.fixing.source import (
    called,
    dotted,
    head_of,
    last_word,
    names_read,
    names_stored,
    parse,
)
from validation.watching.fixing.terms import Plan, Terms

_WHY = (
    "Only a row with 0 < α < C lies on the margin, and there may be no such row. The edit takes "
    "the b with the least loss once α is final, which is right in every case."
)
_HINGE = '''
def {name}(y, scores):
    """Return the b with the least hinge loss. `scores` holds f without b, for every row."""
    wanted = np.sort(y - scores)  # Each of these values of b puts one row on the margin.
    positives = np.sum(y > 0)  # The loss falls until b has passed this many of them.
    return (wanted[positives - 1] + wanted[positives]) / 2
'''
_TUBE = '''
def {name}(y, scores, epsilon):
    """Return the b with the least loss. `scores` holds f without b, for every row."""
    return np.median([y - scores - epsilon, y - scores + epsilon])
'''
_ONE_CLASS = '''
def {name}(scores, nu):
    """Return the b that leaves a share nu of the rows outside. `scores` holds f without b."""
    return -np.sort(scores)[int(np.ceil(nu * len(scores))) - 1]
'''
# For each kind of SVM: the function that gives b, and the role of its last argument, if it has one.
_FORMULAS = {
    "c-svc": (_HINGE, ""),
    "epsilon-svr": (_TUBE, "epsilon"),
    "one-class": (_ONE_CLASS, "nu"),
}


def intercept_plans(program: Program) -> Iterator[Plan]:
    """Yield a plan for the last statement that sets b, in each function that runs only once."""
    if program.problem.svm not in _FORMULAS or program.problem.intercept != "free":
        return
    sites: list[_Site] = []
    for function in (definition.statement for definition in program.definitions):
        places = [one for one in program.inside(function) if one.function is function]
        if places and places[0].scope.runs_once:
            sites += _sites(places)
    for site in sorted(sites, key=lambda one: one.source.function is not one.place.function):
        insert = site.place.file.before if site.is_replaced else site.place.file.after
        yield Plan(site.place, partial(insert, site.last), site.edits, is_after_training=True)


def _sites(places: list[Place]) -> Iterator["_Site"]:
    """`places` are those of one function. If it returns b, that `return` is a site too."""
    last_ones: dict[str, Place] = {}
    for place in places:
        last_ones |= {b: place for b in _bs(place) if _setters(place, b)}
        if _returns_b(place):
            last_ones[""] = place
    for b, place in last_ones.items():
        assert place.function is not None
        around = (place.statement, *place.file.ancestors(place.statement))
        outermost = next(one for one in place.function.body if one in around)
        if b:
            yield _Site(place, b, outermost)
        # This may be a branch such as `if no_free_rows: b = 0`.
        if not place.loop and (not b or outermost is not place.statement):
            yield _Site(place, b, place.statement)


def _returns_b(place: Place) -> bool:
    """Return True if the statement computes and returns a value that the caller takes as b."""
    statement, name = place.statement, getattr(place.function, "name", "")
    if not isinstance(statement, ast.Return) or dotted(statement.value or statement):
        return False
    users = [one for one in place.program.places.values() if name in map(called, one.nodes)]
    return any(one.stores and one.stores <= set(_bs(one)) for one in users)


def _bs(place: Place) -> list[str]:
    """Return the names that may be b. If an error left b with no value, only its name shows it."""
    unset = sorted(place.stores - place.scope.variables.keys())
    return place.scope.named("b") + [one for one in unset if NAMES_OF_B.fullmatch(last_word(one))]


def _setters(place: Place, b: str) -> list[Place]:
    """Return the statements that set b when this one runs, also in the functions that it calls."""
    if b in place.stores:
        return [place]
    attribute = f".{last_word(b)}"
    reached = place.program.reached_from(place) if "." in b else []
    return [one for one in reached if any(name.endswith(attribute) for name in one.stores)]


def _deciding_setter(place: Place, b: str) -> Place:
    """Return the last statement that sets b, or in an SMO step the first of its three cases.

    The last case, b = (b1 + b2) / 2, does not decide b if some row is free.
    """
    last = _setters(place, b)[-1]
    choice = last.file.parents[last.statement]
    if not isinstance(choice, ast.If) or stress_of(place.program.problem):
        return last
    outer = last.file.parents[choice]
    first = (
        outer.body[-1] if isinstance(outer, ast.If) and outer.orelse == [choice] else last.statement
    )
    found = place.program.places.get(first, last)
    return found if found.stores == last.stores else last


def _source(place: Place) -> Place:
    """Follow `b = new_b` or `b = helper()` back to the statement that computes the value."""
    value, raising = getattr(place.statement, "value", None), place.program.raising
    earlier = place.neighbours[: place.neighbours.index(place)]
    if feeding := [one for one in earlier if one in raising and one.stores & place.reads]:
        return feeding[-1]
    if value is None or isinstance(place.statement, ast.AugAssign):
        return place
    if setting := [one for one in earlier if one.stores & _passed_on(place, value)]:
        return _source(setting[-1])
    for helper in place.program.functions_named(called(value))[:1]:
        inside = place.program.inside(helper.statement)
        if place not in place.program.reached_from(place):  # A recursive call would never end.
            return next((one for one in inside if one in raising), None) or _source(inside[-1])
    return place


def _passed_on(place: Place, value: ast.expr) -> set[str]:
    """Return {"new_b"} for the value `new_b`, and also for `alpha, new_b`."""
    if not isinstance(value, ast.Tuple):
        return {dotted(value)}
    return set(map(dotted, value.elts)).intersection(place.scope.named("b"))


class _Site:
    """The statement `last`, in which b gets its last value at `place`.

    `b` is "" if `place` returns that value.
    """

    def __init__(self, place: Place, b: str, last: ast.stmt) -> None:
        assert place.function is not None
        self.place, self._b, self.last = place, b, last
        self._body = place.function.body if last in place.function.body else [last]
        self.source = _source(_deciding_setter(place, b) if b else place)
        self.is_replaced = not b or self._only_sets(last, {b})

    def _only_sets(self, statement: ast.stmt, names: set[str]) -> bool:
        """Return True if the statement changes no variable that is needed, apart from `names`."""
        nodes = list(ast.walk(statement))
        later = self._body[self._body.index(self.last) + 1 :]
        others = names_stored(nodes) - names
        if others and self.last not in getattr(self.place.function, "body", ()):
            return False
        if any("." in name or self._is_needed(name, later) for name in others):
            return False
        calls_helpers = any(isinstance(one, ast.Expr | ast.Return | ast.While) for one in nodes)
        return not calls_helpers and self.place.program.may_rewrite(statement)

    def _is_needed(self, name: str, statements: list[ast.stmt]) -> bool:
        """Return True if the statements read the variable before they give it a new value."""
        for statement in statements:
            stored = names_stored(head_of(statement))
            is_renewed = isinstance(statement, ast.For | ast.Assign) and name in stored
            nodes = head_of(statement) if is_renewed else list(ast.walk(statement))
            added_to = (dotted(one.target) for one in nodes if isinstance(one, ast.AugAssign))
            if name in {*names_read(nodes), *added_to}:
                return True
            if is_renewed:
                return False
        return False

    def edits(self, terms: Terms) -> Iterator[Edit]:
        place, file = self.place, self.place.file
        helper, role = _FORMULAS[place.program.problem.svm]
        if role and not place.scope.named(role):
            return
        name, scores = place.new_name("best_intercept"), place.new_name("row_scores")
        arguments = filter(None, [terms.y, scores, *place.scope.named(role)[:1]])
        value = f"{name}({', '.join(arguments)})"
        old = place.scope.variables.get(self._b)
        if old is not None and np.ndim(old.value):
            value = f"np.reshape({value}, {np.shape(old.value)})"
        # Some solvers have f = w·x − b, or swap the two classes.
        for sign in ("-", "") if place.scope.signs_of(self._b) == "-" else ("", "-"):
            line = f"{self._b} = {sign}{value}" if self._b else f"return {sign}{value}"
            line = f"{scores} = {terms.scores}\n{line}"
            changes = [file.after(self.last, line)]
            if self.is_replaced:
                unused = map(file.remove, self._unused(line))
                changes = [*unused, file.replace_lines(self.last, self.last, line)]
            edit = place.edit(_WHY, place.above(helper.format(name=name)), *changes, topic="b")
            yield edit.blaming(self.source)

    def _unused(self, line: str) -> Iterator[ast.stmt]:
        """Yield the earlier statements that served only the old b, which `line` replaces."""
        position = self._body.index(self.last)
        kept = [*parse(line).body, *self._body[position + 1 :]]
        served = names_read(ast.walk(self.last)) | names_stored(ast.walk(self.last))
        for statement in reversed(self._body[:position]):
            stored = names_stored(ast.walk(statement))
            names = {self._b} | {name for name in stored if "." not in name}
            is_unused = bool(stored & served) and not any(self._is_needed(n, kept) for n in stored)
            if is_unused and self._only_sets(statement, names):
                served |= names_read(ast.walk(statement))
                yield statement
            else:
                kept.insert(0, statement)
