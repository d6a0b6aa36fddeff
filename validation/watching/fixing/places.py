"""The statements that may be edited, and what an edit of them is."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from validation.diagnosis.finding import Finding
from validation.portable.copy_worker import project_of
from validation.watching.fixing.safety import editable_statements
from validation.watching.fixing.scope import Known, Scope
from validation.watching.fixing.source import (
    Function,
    Replacement,
    SourceFile,
    called,
    container,
    dotted,
    head_of,
    last_word,
    names_read,
    names_stored,
    number,
)

# A "remedy" mends a fault that SVM solvers often have, such as a b from the wrong rows.
# A "slip" is a small change that any program may need, such as + in place of -.
# A "last resort", such as more steps, may only hide a fault. So any other edit is preferred to it.
Kind = Literal["remedy", "last resort", "slip"]
# Each topic has several edits that do the same job, so only one of them is used at a time.
Topic = Literal["", "b", "errors", "partner", "schedule"]


@dataclass(frozen=True, eq=False)
class Edit:
    place: "Place"  # the statement that is reported as faulty if this edit works
    replacements: tuple[Replacement, ...]
    why: str
    kind: Kind
    rarity: float = 0.0  # rarer edits of one kind are tried later
    topic: Topic = ""
    is_harmless: bool = False  # True if a solver that does not need the edit stays right with it
    is_tuning: bool = False  # True if it only helps a right gradient method to settle sooner
    is_slow: bool = False  # True if the solver will take many times as long

    def blaming(self, place: "Place") -> "Edit":
        return replace(self, place=place)

    def is_part_of(self, other: "Edit") -> bool:
        return set(self.replacements) <= set(other.replacements)

    def overlaps(self, other: "Edit") -> bool:
        if self.topic and self.topic == other.topic:
            return True
        return any(own.overlaps(one) for own in self.replacements for one in other.replacements)


@dataclass(frozen=True, eq=False)
class Place:
    """A numerical statement that ran in a failing case."""

    program: "Program"
    file: SourceFile
    statement: ast.stmt
    function: Function | None
    scope: Scope
    cases: frozenset[str]  # the names of the cases in which it was seen to run

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return head_of(self.statement)

    @cached_property
    def reads(self) -> set[str]:
        return names_read(self.nodes)

    @cached_property
    def stores(self) -> set[str]:
        return names_stored(self.nodes)

    @cached_property
    def neighbours(self) -> list["Place"]:
        """Return all the places in the same function, including this one."""
        places = self.program.places.values()
        return [one for one in places if one.file is self.file and one.function is self.function]

    @property
    def loop(self) -> ast.For | ast.While | None:
        around = self.file.ancestors(self.statement)
        return next((one for one in around if isinstance(one, ast.For | ast.While)), None)

    @property
    def is_in_predict(self) -> bool:
        return bool(re.search("predict|classif|decision", getattr(self.function, "name", "")))

    @property
    def parameters(self) -> set[str]:
        nodes = ast.walk(self.function.args) if self.function else ()
        return {node.arg for node in nodes if isinstance(node, ast.arg)}

    @property
    def stored_nearby(self) -> set[str]:
        """Return the names that its function sets, apart from the variables of `for` loops."""
        assigning = (one for one in self.neighbours if not isinstance(one.statement, ast.For))
        return {name for one in assigning for name in one.stores}

    @cached_property
    def alpha_cells(self) -> list[ast.Subscript]:
        """Return each single α that the statement sets, such as `alpha[i]`."""
        cells = [node for node in self.nodes if isinstance(node, ast.Subscript)]
        return [
            cell
            for cell in cells
            if isinstance(cell.ctx, ast.Store) and self.scope.has_role(container(cell), "alpha")
            if self.scope.form(dotted(getattr(cell.slice, "elts", [cell.slice])[0])) == "whole"
        ]

    @property
    def upper(self) -> str:
        """Return code for C. In many solvers, C = None means that α has no upper bound."""
        C, word = self.scope.C, re.escape(last_word(self.scope.C))
        none = rf"\b{word}( ?= ?None| is | ?[!=]= ?None)|if (not )?[\w.]*\b{word}:"
        return f"({C} or np.inf)" if re.search(none, self.file.text) else C

    def beside(self, other: "Place") -> ast.stmt:
        """Return this statement, or the outermost one around it that does not hold `other` too."""
        shared = set(self.file.ancestors(other.statement))
        around = (self.statement, *self.file.ancestors(self.statement))
        own = [one for one in around if isinstance(one, ast.stmt) and one not in shared]
        return own[-1] if own else self.statement

    def is_at(self, finding: Finding) -> bool:
        lines = {getattr(node, "lineno", None) for node in self.nodes} - {None}
        return finding.line in lines and self.file.path.samefile(finding.file or "")

    def edit(
        self, why: str, *replacements: Replacement, kind: Kind = "remedy", **fields: Any
    ) -> Edit:
        """Make an edit. `np.` in new code becomes the file's name for NumPy, or gets an import."""
        if any(re.search(r"\bnp\.", one.text) for one in replacements):
            if (alias := _numpy_alias(self.file)) is None:
                replacements = (self.above("import numpy as np"), *replacements)
            else:
                replacements = tuple(
                    Replacement(
                        one.file, one.start, one.end, re.sub(r"\bnp\.", f"{alias}.", one.text)
                    )
                    for one in replacements
                )
        return Edit(self, replacements, why, kind, **fields)

    def above(self, lines: str) -> Replacement:
        """Insert lines at the top level, just before the function or class around this place."""
        *_, outermost, _ = self.statement, *self.file.ancestors(self.statement)
        assert isinstance(outermost, ast.stmt)
        return self.file.before(outermost, lines.strip() + "\n\n")

    def new_name(self, name: str) -> str:
        """Return the name, with underscores added if the file uses it already."""
        while re.search(rf"\b{name}\b", self.file.text):
            name += "_"
        return name


def _numpy_alias(file: SourceFile) -> str | None:
    aliases = (
        alias for one in file.tree.body if isinstance(one, ast.Import) for alias in one.names
    )
    return next((alias.asname or "numpy" for alias in aliases if alias.name == "numpy"), None)


@dataclass(frozen=True)
class Visit:
    """What ran on one failing case, as `portable.visiting.Visitor` gives it."""

    case: str
    known: Known
    record: dict[str, Any]


class Program:
    """The solver's own files, and their places from the first line to the last."""

    def __init__(
        self, originals: dict[str, Path], visits: Sequence[Visit], findings: Sequence[Finding] = ()
    ) -> None:
        """`originals` maps the path of each copy to the path of the user's file."""
        self.problem, self.findings = visits[0].known.problem, findings
        self.first_aid: tuple[Edit, ...] = ()  # Some of the places run only with these edits.
        files: dict[str, SourceFile] = {}
        # A large library on PYTHONPATH looks like the user's own code, and is slow to read.
        ran = {os.path.abspath(name) for visit in visits for name in visit.record["lines"]}
        projects = {project_of(path) for copy, path in originals.items() if copy in ran}
        projects = {one for one in projects if not any(one.glob("*.dist-info"))}  # pip put it there
        for copy, path in originals.items():
            if projects.intersection(path.parents):
                with suppress(SyntaxError, ValueError, OSError):  # such as a compiled module
                    files[copy] = SourceFile(path)
        self.files = list(files.values())
        self._editable = editable_statements(self.files)
        self.places: dict[ast.stmt, Place] = {}
        self._inside: dict[ast.AST, list[Place]] = {}
        for copy, file in files.items():
            self._add_places(file, copy, visits)
        errors = [finding for finding in findings if finding.code == "error"]
        self.raising = {place for place in self.places.values() if any(map(place.is_at, errors))}

    def _add_places(self, file: SourceFile, copy: str, visits: Sequence[Visit]) -> None:
        scopes: dict[Function | None, Scope] = defaultdict(Scope)
        ran: dict[ast.AST, set[str]] = defaultdict(set)
        statements = [node for node in ast.walk(file.tree) if isinstance(node, ast.stmt)]
        statements.sort(key=file.start)
        for visit in visits:
            by_file = visit.record["lines"].items()
            lines = {n for name, own in by_file if os.path.abspath(name) == copy for n in own}
            for node in _run(file, statements, lines):
                ran[node].add(visit.case)
            for seen in visit.record["functions"]:
                if os.path.abspath(seen["file"]) == copy:
                    function = _function_at(statements, seen["line"])
                    scopes[function].add(seen, visit.known)
        for statement in statements:
            if statement in ran and statement in self._editable:
                function = file.function_of(statement)
                self.places[statement] = Place(
                    self, file, statement, function, scopes[function], frozenset(ran[statement])
                )

    def may_rewrite(self, statement: ast.stmt) -> bool:
        """Return True if the statement may be replaced together with the blocks under it."""
        inner = (node for node in ast.walk(statement) if isinstance(node, ast.stmt))
        return statement in self.places and all(
            node in self._editable or _is_print(node) for node in inner
        )

    def inside(self, statement: ast.AST) -> list[Place]:
        """Return the places in a statement and in the blocks under it, in the file's order."""
        if statement not in self._inside:
            nodes = set(ast.walk(statement))
            self._inside[statement] = [one for own, one in self.places.items() if own in nodes]
        return self._inside[statement]

    def reached_from(self, place: Place) -> list[Place]:
        """Return the places in the functions that this one calls, directly or through others."""
        reached, names = [place], set[str]()
        for one in reached:  # The list grows during the loop.
            for name in sorted(set(map(called, one.nodes)) - names - {""}):
                names.add(name)
                for helper in self.functions_named(name):
                    reached += self.inside(helper.statement)
        return reached[1:]

    def only_computes(self, caller: Place, call: ast.Call) -> bool:
        """Return True for a call of a helper or a kernel that seems to leave the model as it is."""
        name, helpers = dotted(call.func), self.functions_named(called(call))
        if not helpers:
            is_own = "." in name or name in caller.parameters | caller.stored_nearby
            return is_own and caller.scope.form(name) == "function"
        inside = self.inside(helpers[0].statement)
        returns = any(isinstance(one.statement, ast.Return) for one in inside)
        return returns and not any(
            isinstance(one.statement, ast.While)
            or one.alpha_cells
            or any(isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) for n in one.nodes)
            for place in inside
            for one in (place, *self.reached_from(place))
        )

    def functions_named(self, name: str) -> list[Place]:
        """Return the `def` of each function that has this name and ran."""
        return [one for one in self.definitions if getattr(one.statement, "name", "") == name]

    @cached_property
    def definitions(self) -> list[Place]:
        return [place for own, place in self.places.items() if isinstance(own, ast.FunctionDef)]


def _is_print(statement: ast.stmt) -> bool:
    """Return True for a call of `print`, and for a docstring."""
    if not isinstance(statement, ast.Expr):
        return False
    call = statement.value
    return not isinstance(call, ast.Call) or dotted(call.func) == "print"


def _run(file: SourceFile, statements: list[ast.stmt], lines: set[int]) -> Iterator[ast.AST]:
    """Yield the statements that ran, their `def`s, and the top-level constants that they read."""
    read: set[str] = set()
    for statement in statements:
        head, function = head_of(statement), file.function_of(statement)
        own_lines = {getattr(node, "lineno", 0) for node in head}
        if function is not None and lines & own_lines:
            yield from (statement, function)
            read |= {name.rpartition(".")[2] for name in names_read([*head, *head_of(function)])}
    for statement in statements:
        is_constant = isinstance(statement, ast.Assign) and number(statement.value) is not None
        is_outside = file.function_of(statement) is None
        if is_constant and is_outside and names_stored(head_of(statement)) & read:
            yield statement


def _function_at(statements: list[ast.stmt], line: int) -> Function | None:
    functions = [one for one in statements if isinstance(one, Function)]
    around = [one for one in functions if one.lineno <= line <= (one.end_lineno or 0)]
    return around[-1] if around else None
