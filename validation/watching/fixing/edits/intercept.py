"""Edits for a wrong b. Only a *free* row, with 0 < α < C, lies on the margin and so gives b."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from validation.portable.names import TRAINING_METHODS
from validation.watching.fixing.edits.settings import is_tolerance
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.scope import NAMES_OF_B
from validation.watching.fixing.source import (
    Replacement,
    called,
    container,
    dotted,
    head_of,
    last_word,
    names_read,
    names_stored,
    number,
)

_ONLY_FREE = "Only a row with 0 < α < C lies on the margin, so only such a row gives b."
_NEVER_EXACT = "A numerical α is seldom exactly 0 or C, so the test needs some room."
_FROM_KKT = '''
def {name}(alpha, y, scores, C):
    """b from the KKT conditions. `scores` holds f without b, for the same rows."""
    alpha, y = np.ravel(alpha), np.ravel(y)
    wanted = y - np.ravel(scores)
    small = 1e-4 * alpha.max()
    free = (alpha > small) & (alpha < C - small)
    if free.any():
        return np.median(wanted[free])
    at_least = (alpha <= small) == (y > 0)
    return (wanted[at_least].max() + wanted[~at_least].min()) / 2
'''
_MOST_WAYS = 6
# If a file has these words, an edit must not assume the linear kernel, even if every case has it.
_OTHER_KERNELS = re.compile(r"rbf|gauss|radial|poly|sigma|gamma", re.IGNORECASE)


def intercept_remedies(place: Place) -> Iterator[Edit]:
    yield from _free_test(place)
    for alpha in place.scope.named("alpha"):
        yield from _mean_over_free(place, alpha)
        yield from _sum_over_free(place, alpha)
        yield from _one_free_row(place, alpha)
    yield from _from_kkt(place)


def _upper(place: Place) -> str:
    """Return code for C. In many solvers, C = None means that α has no upper bound."""
    C = place.scope.C
    if not C:
        return "np.inf"
    word = re.escape(last_word(C))
    may_be_None = re.search(
        rf"\b{word}( ?= ?None| is | ?[!=]= ?None)|if (not )?[\w.]*\b{word}:", place.file.text
    )
    return f"({C} or np.inf)" if may_be_None else C


def _flat(place: Place, name: str) -> str:
    """Return code that gives the variable as a flat NumPy array, even if it is a list or column."""
    is_plain = place.scope.form(name) == "vector" and place.scope.variables[name].is_array
    return name if is_plain else f"np.ravel({name})"


def _free_rows(place: Place, alpha: str) -> str:
    sizes = _flat(place, alpha)
    if place.scope.variables[alpha].value.min() < -1e-3:  # A regressor's α − α* can be negative.
        sizes = f"np.abs({sizes})"
    return f"({sizes} > 1e-4) & ({sizes} < 0.999 * {_upper(place)})"


def _is_about_alpha(place: Place, node: ast.AST) -> bool:
    """Return True if the node is α, an entry of α, or the variable of a loop over α."""
    if isinstance(node, ast.Call) and called(node) in ("abs", "ravel", "flatten", "array", "float"):
        inner = node.args[0] if node.args else getattr(node.func, "value", node.func)
        return _is_about_alpha(place, inner)
    name = container(node).removesuffix(".A")
    if place.scope.has_role(name, "alpha"):
        return True
    loops = [
        one
        for one in ast.walk(place.function or node)
        if isinstance(one, ast.For | ast.comprehension)
    ]
    over = [loop.iter for loop in loops if name in names_stored(ast.walk(loop.target))]
    return any(
        place.scope.has_role(one, "alpha") for it in over for one in names_read(ast.walk(it))
    )


class _BoundTest(NamedTuple):
    """A comparison of α with its bounds, 0 and C."""

    test: ast.Compare
    alpha: ast.expr
    lows: list[ast.expr]  # 0, or a small threshold
    highs: list[ast.expr]  # C, or C minus a small threshold


def _bound_tests(place: Place) -> Iterator[_BoundTest]:
    for node in place.nodes:
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Eq | ast.NotEq):
            sides = [node.left, *node.comparators]
            lows = [one for one in sides if number(one) == 0 or is_tolerance(place, one)]
            highs = [one for one in sides if place.scope.C in names_read(ast.walk(one))]
            for alpha in [one for one in sides if _is_about_alpha(place, one)][:1]:
                yield _BoundTest(node, alpha, [one for one in lows if one is not alpha], highs)


def _free_test(place: Place) -> Iterator[Edit]:
    """Mend a test for free rows. `α > 0` accepts α = C, and `0 < α < C` accepts α = 1e-9."""
    file, tests = place.file, list(_bound_tests(place))
    raised = [file.replace(node, "1e-4") for one in tests for node in one.lows]
    lowered = [
        file.replace(node, f"0.999 * {place.scope.C}") for one in tests for node in one.highs
    ]
    for one in tests if place.scope.C and raised and not lowered else ():
        value, upper = file.operand(one.alpha), f"0.999 * {_upper(place)}"
        both = f"({value} > 1e-4) & ({value} < {upper})"
        if isinstance(file.parents[one.test], ast.If | ast.BoolOp | ast.comprehension):
            both = f"1e-4 < {value} < {upper}"
        yield place.edit(_ONLY_FREE, file.replace(one.test, both))
    if raised or lowered:
        yield place.edit(_NEVER_EXACT, *raised, *lowered)


def _bs_stored(place: Place) -> list[str]:
    """If the statement raised an error, b has no value yet and only its name shows what it is."""
    return [
        name
        for name in sorted(place.stores)
        if place.scope.has_role(name, "b")
        or (name not in place.scope.variables and NAMES_OF_B.fullmatch(last_word(name)))
    ]


def _may_give_b(place: Place) -> bool:
    return bool(_bs_stored(place)) or isinstance(place.statement, ast.Return)


def _mean_over_free(place: Place, alpha: str) -> Iterator[Edit]:
    file = place.file
    for node in place.nodes if _may_give_b(place) else ():
        if isinstance(node, ast.Call) and called(node) in ("mean", "average", "median"):
            values = node.args[0] if node.args else getattr(node.func, "value", node)
            free = place.new_name("free")
            yield place.edit(
                _ONLY_FREE,
                file.before(place.statement, f"{free} = {_free_rows(place, alpha)}"),
                file.replace(node, f"np.mean(np.ravel({file.code(values)})[{free}])"),
            )


def _sum_over_free(place: Place, alpha: str) -> Iterator[Edit]:
    """Mend a loop that averages b over all support vectors. This statement is its division."""
    file, statement = place.file, place.statement
    divisions = [one for one in place.nodes if isinstance(getattr(one, "op", None), ast.Div)]
    block = file.block_of(statement)
    loops = [one for one in block[: block.index(statement)] if isinstance(one, ast.For)]
    if not (divisions and loops and _may_give_b(place) and loops[-1] in place.program.places):
        return
    loop, division = loops[-1], divisions[0]
    divisor = division.value if isinstance(division, ast.AugAssign) else getattr(division, "right")  # noqa: B009
    index = dotted(getattr(loop.target, "elts", [loop.target])[0])
    free = place.new_name("free")
    yield place.edit(
        _ONLY_FREE,
        file.before(loop, f"{free} = {_free_rows(place, alpha)}"),
        file.before(loop.body[0], f"if not {free}[{index}]:\n    continue"),
        file.replace(divisor, f"{free}.sum()"),
    )


def _one_free_row(place: Place, alpha: str) -> Iterator[Edit]:
    """Take b from a free row, in place of the first support vector or that with the largest α."""
    file, sizes = place.file, _flat(place, alpha)
    freest = f"np.argmax(np.minimum({sizes}, {_upper(place)} - {sizes}))"
    why = f"{_ONLY_FREE} The edit takes the row whose α is furthest from both bounds."
    for node in place.nodes:
        if called(node) == "argmax" and alpha in names_read(ast.walk(node)) and not place.loop:
            yield place.edit(why, file.replace(node, freest))
    yield from _in_place_of_first(place, freest, why)


def _in_place_of_first(place: Place, freest: str, why: str) -> Iterator[Edit]:
    """Replace the index 0, in the statements that compute b or in one whose result they use."""
    file = place.file
    for_b = [one for one in place.neighbours if _may_give_b(one) and _first_entries(one)]
    if not _first_entries(place) or place in for_b[1:]:
        return
    if place not in for_b and not any(
        place.stores & one.reads for one in place.neighbours if _may_give_b(one)
    ):
        return
    row = place.new_name("free_row")
    zeros = [zero for one in (for_b if place in for_b else [place]) for zero in _first_entries(one)]
    start = file.before(place.loop or place.statement, f"{row} = {freest}")
    yield place.edit(why, start, *(file.replace(zero, row) for zero in zeros))
    if place not in for_b and isinstance(place.statement, ast.Assign):
        yield place.edit(why, file.replace(place.statement.value, freest))


def _first_entries(place: Place) -> list[ast.AST]:
    """Return the 0 in each `a[0]` or `K[:, 0]`, and the -1 in each `a[-1]`."""
    return [
        index
        for node in place.nodes
        if isinstance(node, ast.Subscript) and last_word(container(node)) != "shape"
        if not isinstance(node.value, ast.Call)
        for index in getattr(node.slice, "elts", [node.slice])
        if number(index) in (0, -1)
    ]


def _from_kkt(place: Place) -> Iterator[Edit]:
    """Compute b again from α, after the last statement of this function that sets b."""
    name = place.new_name("intercept_from_kkt")
    why = f"{_ONLY_FREE} The edit works b out from those rows, once α is final."
    helper = place.above(_FROM_KKT.format(name=name))
    for b in _bs_stored(place):
        if any(b in one.stores for one in place.neighbours[place.neighbours.index(place) + 1 :]):
            continue
        for end in _ends(place, b):
            for arguments in list(_ways_to_score(end))[:_MOST_WAYS]:
                for sign in ("", "-"):
                    line = f"{b} = {sign}{name}({arguments}, {_upper(end)})"
                    setting = _setting_b(end, b, line)
                    yield place.edit(why, helper, setting, kind="last resort")


def _ends(place: Place, b: str) -> Iterator[Place]:
    """Yield statements after which α may be final. For `self.b`, they may be in another method."""
    places, file = place.program.places, place.file
    if place.function is None or place.function.name == "__init__":
        return
    outermost = next(
        s for s in (place.statement, *file.ancestors(place.statement)) if s in place.function.body
    )
    if outermost in places:
        yield places[outermost]
    for other in places.values() if "." in b else ():
        is_main = isinstance(other.statement, ast.While | ast.For) and other.loop is None
        is_elsewhere = other.file is file and other.function is not place.function
        if is_main and is_elsewhere and other.scope.has_role(b, "b") and _trains(other):
            yield other


def _trains(place: Place) -> bool:
    """Return True for a `while` loop, and for any loop in a method with a name such as `fit`."""
    name = getattr(place.function, "name", "")
    return isinstance(place.statement, ast.While) or name in TRAINING_METHODS


def _setting_b(end: Place, b: str, line: str) -> Replacement:
    """Put `line` in place of the statements that only compute b. If there are none, add it."""
    file, block = end.file, end.file.block_of(end.statement)

    def only_sets_b(statement: ast.stmt) -> bool:
        simple = [
            one
            for one in ast.walk(statement)
            if isinstance(one, ast.Assign | ast.AugAssign | ast.Expr)
        ]
        is_b = [names_stored(head_of(one)) == {b} for one in simple]
        return bool(is_b) and all(is_b) and end.program.may_rewrite(statement)

    if not only_sets_b(end.statement):
        return file.after(end.statement, line)
    first = block.index(end.statement)
    while first > 0 and only_sets_b(block[first - 1]):
        first -= 1
    return file.replace_lines(block[first], end.statement, line)


def _ways_to_score(place: Place) -> Iterator[str]:
    """Yield code for the arguments α, y and scores: for all rows, then for the support vectors."""
    scope = place.scope
    for by_row in (True, False):
        for alpha in scope.named("alpha", by_row)[:2]:
            for y in scope.named("y", by_row)[:1]:
                weights = f"({_flat(place, alpha)} * {_flat(place, y)})"
                scores = [f"{K} @ {weights}" for K in kernel_matrices(place, by_row)]
                for P in scope.named("yyK", by_row)[:1]:
                    scores.append(f"{_flat(place, y)} * (np.array({P}) @ {_flat(place, alpha)})")
                yield from (f"{alpha}, {y}, {one}" for one in scores)


def kernel_matrices(place: Place, by_row: bool) -> list[str]:
    """Return code that may give the kernel matrix, from the solver's own matrix or kernel."""
    scope, text = place.scope, place.file.text
    if stored := scope.named("K", by_row):
        return [f"np.asarray({stored[0]})"]
    kernels = [n for n in scope.variables if scope.form(n) == "function" and "kern" in n.lower()]
    kernels = [name for name in kernels if f"{name}(" in text][:2]
    for X in scope.named("X", by_row)[:1]:
        if kernels or _OTHER_KERNELS.search(text):
            return [f"np.array([[{name}(x, z) for z in {X}] for x in {X}])" for name in kernels]
        return [f"np.inner({X}, {X})"]
    return []
