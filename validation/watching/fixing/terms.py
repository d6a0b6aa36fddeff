"""Find code that gives y, α and the scores at one point of the solver, however it is spelled.

A row's *score* is its f without b. We run the solver once, and note at that point the value of each
variable and of some calls of its own functions. Then we combine those values, and keep the
combinations that give the right numbers.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from qp_svm.data.matrices import dense
from validation.portable.visiting import NOTE
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.scope import Known
from validation.watching.fixing.source import Replacement, dotted, names_read

_MOST_LABELS = 3  # The labels of the support vectors look like y, if every row is one.
WITHIN = 0.01  # Two arrays are taken as equal if they differ by this share of their size.
# If code has these words, an edit must not assume the linear kernel, even if every case has it.
_OTHER_KERNELS = re.compile(r"rbf|gauss|radial|poly|sigma|gamma", re.IGNORECASE)


@dataclass(frozen=True)
class Terms:
    """Code for three flat arrays, with one entry for each row. It is "" if none was found."""

    y: str
    alpha: str = ""
    scores: str = ""


@dataclass(frozen=True, eq=False)
class Plan:
    """An edit that can be written only when the `Terms` at its point are known."""

    place: Place  # a statement in the function that will be edited
    insert: Callable[[str], Replacement]  # inserts a line at that point
    write: Callable[[Terms], Iterator[Edit]]
    is_after_training: bool = False

    def question(self, number: int) -> Replacement:
        """Return a line that notes the values at this point. See `portable.visiting.Visitor`."""
        calls = ", ".join(f"{code!r}: lambda: {code}" for code in _calls_for_all_rows(self.place))
        return self.insert(f"{NOTE}({number}, {{{calls}}})")

    def edits(self, notes: Sequence[tuple[Known, dict[str, Any]]]) -> Iterator[Edit]:
        """`notes` has the values for each case. The terms must be right on most of the cases."""
        found = Counter(
            terms
            for known, note in notes
            if not known.problem.is_multiclass
            for terms in _Values(self, known, note).terms()
        )
        for terms, count in found.most_common(2 if self.is_after_training else 1):
            if count == max(found.values()):
                yield from self.write(terms)


def _calls_for_all_rows(place: Place) -> list[str]:
    """Return code that repeats the solver's own calls, such as `kernel(a, b)`, for every row."""
    program, found = place.program, list[str]()
    for other in program.places.values():
        for call in other.nodes:
            if isinstance(call, ast.Call) and program.only_computes(other, call):
                found += _for_all_rows(place, other, call)
    return list(dict.fromkeys(found))


def _for_all_rows(place: Place, caller: Place, call: ast.Call) -> Iterator[str]:
    def is_point(argument: ast.expr) -> bool:
        if dotted(argument) in caller.stores and not caller.scope.form(dotted(argument)):
            return True  # It is the variable of a comprehension.
        names = names_read(ast.walk(argument))
        return any(caller.scope.has_role(one, role) for one in names for role in ("X", "point"))

    def written(old: list[ast.expr], *new: str) -> str:
        changes = dict(zip(old, new, strict=True))
        given = [changes.get(one) or ast.unparse(one) for one in call.args]
        return f"{ast.unparse(call.func)}({', '.join([*given, *map(ast.unparse, call.keywords)])})"

    points = list(filter(is_point, call.args))
    rows = [one for one in call.args if caller.scope.form(dotted(one)) == "whole"]
    for y in place.scope.named("y", by_row=True)[:2]:
        every = f"in range(len({y}))"
        if len(rows) == 2:
            yield f"[[{written(rows, 'row', 'other')} for other {every}] for row {every}]"
        for row in rows[:2]:
            yield f"[{written([row], 'row')} for row {every}]"
    for X in place.scope.named("X", by_row=True)[:2]:
        for point in points if len(points) == 1 else ():
            yield from (written([point], X), f"[{written([point], 'row')} for row in {X}]")
        for Z in [X, *place.scope.named("X", by_row=False)[:2]] if len(points) == 2 else ():
            yield written(points, X, Z)
            yield f"[{written(points, 'row', Z)} for row in {X}]"
            yield f"[{written(points, Z, 'row')} for row in {X}]"
            yield f"[[{written(points, 'row', 'other')} for other in {Z}] for row in {X}]"


class _Values:
    """The values that were noted at one point on one case, by the code that gives each."""

    def __init__(self, plan: Plan, known: Known, note: dict[str, Any]) -> None:
        self._plan, self._known, self._n = plan, known, known.problem.n_rows
        self._scope = plan.place.scope
        self._numbers: dict[str, float] = {}
        self._vectors: dict[str, np.ndarray] = {}
        self._matrices: dict[str, np.ndarray] = {}
        self._alphas: list[str] = []
        self._calls: list[str] = []
        for code, value in note["values"].items():
            if value is not None:
                self._add(code, np.asarray(value), is_array=code in note["arrays"])
        self._alphas.sort(key=self._unfitness)
        order = self._order_of_rows()
        self._K = known.K[np.ix_(order, order)] if known.K.size else known.K
        self._y = known.problem.y[order]
        self._order = order

    def _order_of_rows(self) -> np.ndarray:
        """Return the order in which the solver holds the rows. It may sort or shuffle them."""
        X, orders = dense(self._known.problem.X), []
        for matrix in self._matrices.values() if self._known.K.size else ():
            if matrix.shape == X.shape:
                orders.append(cdist(matrix, X).argmin(axis=1))
                if not np.array_equal(matrix, X[orders[-1]]) or len(set(orders[-1])) < self._n:
                    orders.pop()
        usual = np.arange(self._n)
        return (
            usual if not orders or any(np.array_equal(one, usual) for one in orders) else orders[0]
        )

    def _unfitness(self, alpha: str) -> tuple[bool, ...]:
        """Return a key that sorts the current α of all rows first."""
        is_old = bool(re.search("old|prev", alpha))
        is_foreign = "._" in alpha and not re.search(r"self\._\w+\)?$", alpha)  # as `x._value` is
        return is_old, is_foreign, len(self._vectors[alpha]) != self._n, "self." not in alpha

    def _add(self, code: str, value: np.ndarray, is_array: bool) -> None:
        squeezed = np.squeeze(value)
        if squeezed.ndim == 0:
            self._numbers[code] = float(squeezed)
        elif squeezed.ndim == 1:
            flat = code if is_array and value.ndim == 1 else f"np.ravel({code})"
            self._vectors[flat] = squeezed
            if self._scope.has_role(code, "alpha"):
                self._alphas.append(flat)
            elif "(" in code:
                self._calls.append(flat)
        elif value.ndim == 2:
            self._matrices[code if is_array else f"np.array({code})"] = value
        elif squeezed.ndim == 2:
            self._matrices[f"np.squeeze({code})"] = squeezed

    def terms(self) -> Iterator[Terms]:
        """Yield the ways that give the right scores, the plainest and quickest first."""
        problem = self._known.problem
        signs = (1, -1) if problem.is_classifier else (1,)
        labels = [
            (code, sign)
            for sign in signs
            for code, value in self._vectors.items()
            if "(" not in code.removeprefix("np.ravel(") and np.array_equal(value, sign * self._y)
        ]
        for y, sign in labels[:_MOST_LABELS] if problem.has_y else [("", 1)]:
            if self._plan.is_after_training:
                yield from self._matching(Terms(y), sign * self._known.scores[self._order])
                continue
            for alpha in [code for code in self._alphas if len(self._vectors[code]) == self._n][:1]:
                if self._K.size:
                    wanted = self._K @ (self._vectors[alpha] * self._vectors[y])
                    yield from self._matching(Terms(y, alpha), wanted)

    def _matching(self, terms: Terms, wanted: np.ndarray) -> Iterator[Terms]:
        for code, value in self._ways(terms.y, is_moved=bool(wanted.any())):
            for factor in (1, 0.5, 2):  # Some solvers keep twice or half the usual α.
                if _are_near(factor * value, wanted):
                    yield replace(terms, scores=code if factor == 1 else f"{factor} * ({code})")
                    break

    def _ways(self, y: str, is_moved: bool) -> Iterator[tuple[str, np.ndarray]]:
        """Yield code that may give the scores, with its value. If α is 0, values prove little."""
        K, labels = self._K, self._vectors.get(y, np.ones(self._n))
        matrices = [code for code, value in self._matrices.items() if len(value) == self._n]
        if not is_moved:
            matrices = [code for code in matrices if _are_near(self._matrices[code], K)]
        stored = [code for code in matrices if "(" not in code.removeprefix("np.array(")]
        for code in stored:
            yield from self._products(code, self._matrices[code], y)
            if y and _are_near(self._matrices[code], K * np.outer(labels, labels)):
                for product, value in self._products(code, self._matrices[code], ""):
                    yield f"{y} * ({product})", labels * value
        if is_moved:
            yield from self._from_functions(y)
        yield from self._linear(y, is_moved)
        for code in sorted(set(matrices) - set(stored), key=lambda code: (code.count("["), code)):
            yield from self._products(code, self._matrices[code], y)

    @cached_property
    def _indexes(self) -> dict[str, np.ndarray]:
        """Return the variables that may select the support vectors, as lists of rows."""
        found = {}
        for code, value in self._vectors.items():
            if value.dtype == bool and len(value) == self._n:
                found[code] = np.flatnonzero(value)
            elif len(value) <= self._n and set(value) <= set(range(self._n)):
                found[code] = value.astype(int)
        return found

    def _products(self, name: str, matrix: np.ndarray, y: str) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the matrix times α·y, for all rows or only for the support vectors."""
        vectors = self._vectors
        others = [code for code in vectors if code not in (*self._alphas, *self._calls, y)]
        signs = [y] + [code for code in others if set(vectors[code]) <= {-1, 1}]
        for alpha in self._alphas:
            size = len(vectors[alpha])
            if size == matrix.shape[1]:
                for sign in [one for one in signs if y and len(vectors[one]) == size][:1]:
                    yield f"{name} @ ({alpha} * {sign})", matrix @ (vectors[alpha] * vectors[sign])
                if vectors[alpha].any():
                    yield f"{name} @ {alpha}", matrix @ vectors[alpha]
            for index, rows in self._indexes.items() if matrix.shape[1] == self._n else ():
                if len(rows) == size:
                    part, code = matrix[:, rows] * vectors[alpha], f"{name}[:, {index}]"
                    yield f"{code} @ {alpha}", part.sum(axis=1)
                    if y:
                        yield f"{code} @ ({alpha} * {y}[{index}])", part @ vectors[y][rows]

    def _from_functions(self, y: str) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the solver's own f, or its own errors f − y, with b taken out."""
        shifts = {"": 0.0}
        for b in [name for name in self._scope.named("b") if name in self._numbers]:
            number = b if np.ndim(self._scope.variables[b].value) < 2 else f"np.ravel({b})"
            if self._numbers[b]:
                shifts |= {f" - {number}": -self._numbers[b], f" + {number}": self._numbers[b]}
        for code in [one for one in self._calls if len(self._vectors[one]) == self._n]:
            for text, shift in shifts.items() if len(shifts) > 1 else ():
                yield f"{code}{text}", self._vectors[code] + shift
                if y:
                    yield f"{code}{text} + {y}", self._vectors[code] + shift + self._vectors[y]

    def _linear(self, y: str, is_moved: bool) -> Iterator[tuple[str, np.ndarray]]:
        """Yield X·w and X·Xᵀ·(α·y). With other kernels, only a w that the old b used is allowed."""
        place, shape = self._plan.place, (self._n, self._known.problem.n_features)
        is_only_linear = _is_only_linear(place)
        for name, X in self._matrices.items():
            if X.shape != shape or not _are_near(X @ X.T, self._K):
                continue
            for code, w in (
                self._vectors.items() if is_moved and self._plan.is_after_training else ()
            ):
                if len(w) == X.shape[1] and (is_only_linear or code in place.reads):
                    yield f"{name} @ {code}", X @ w
            if is_only_linear:
                yield from self._products(f"{name} @ {name}.T", X @ X.T, y)


def _is_only_linear(place: Place) -> bool:
    """Return True if the place's class or function, and its helpers, name no other kernel."""
    *_, outermost, _ = place.statement, *place.file.ancestors(place.statement)
    helpers = [one for own in place.neighbours for one in place.program.reached_from(own)]
    nodes = [*ast.walk(outermost), *(node for one in helpers for node in one.nodes)]
    if any(isinstance(node, ast.arg) and "kern" in node.arg.lower() for node in nodes):
        return False
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    words = [*map(dotted, nodes), *(text for text in map(str, texts) if " " not in text)]
    return not any(map(_OTHER_KERNELS.search, words))


def _are_near(values: np.ndarray, wanted: np.ndarray) -> bool:
    if values.shape != wanted.shape:
        return False
    return bool(np.abs(values - wanted).max() <= WITHIN * np.abs(wanted).max())
