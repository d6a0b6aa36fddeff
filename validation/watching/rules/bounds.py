"""Check L and H, the limits between which an SMO step keeps α_j. If one is wrong, find its line."""

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import among, same, wrong
from validation.watching.rules.watch import at, show


def bounds_in(flow: Flow, pair: Pair, events: list[Event]) -> list[Number]:
    """Return the numbers that may be L and H: those that this step computed from α and C alone."""
    dual, found = pair.dual, {}
    a_i, a_j = pair.alpha[pair.i], pair.alpha[pair.j]
    makings = [a_i, a_j, a_i + a_j, a_i - a_j, *dual.C[list(pair.rows)], 0, 1]
    numbers = (
        number
        for event in events
        for number in flow.inputs(event)
        if number.use.path not in (*event.statement.dividends, *event.statement.divisors)
    )
    for number in numbers:
        origin = flow.fresh_origin(number)
        is_alpha = _alpha_rows(flow, pair, [number])
        if flow.is_fresh(origin) and not is_alpha and not origin.use.is_argument:
            inputs = [one.value for one in flow.inputs(origin.line)]
            is_label = flow.is_label(origin, dual.y)
            if (
                all(among(value, makings) for value in inputs)
                and not is_label
                and not flow.rests_on_kernel(origin)
            ):
                # One `return` may give both ends, and they may be equal.
                is_returned = origin.use.slot < 0 and not number.use.is_argument
                name = number.use.path if is_returned else origin.use.path
                found[origin.line, name, origin.value] = origin
    # Some solvers limit the step by the room that each α has, and never work out L and H.
    rows = [_alpha_rows(flow, pair, flow.inputs(bound.line)) for bound in found.values()]
    return [] if {pair.i} in rows and {pair.j} in rows else list(found.values())


def _alpha_rows(flow: Flow, pair: Pair, numbers: list[Number]) -> set[int]:
    """Return the rows of the pair whose α is among these numbers."""
    return {
        one.cell[0]
        for number in numbers
        for one in flow.copies(number)
        if one.use.shape == (pair.dual.n,) and among(one.value, pair.alpha[list(pair.rows)])
    }


def wrong_bounds(pair: Pair, bounds: list[Number]) -> list[Finding]:
    """Compare `bounds`, the limits that the solver used for α_j, with the right L and H."""
    if not 0 < len(bounds) <= 2:
        return []
    L, H = pair.ends()
    first, last = sorted((bounds[0], bounds[-1]), key=lambda number: number.line.time)
    # Either number may be L. Choose the way that gives fewer faults; in a tie, L comes first.
    readings = [[(first, "L", L), (last, "H", H)], [(last, "L", L), (first, "H", H)]]
    faults = min(
        ([one for one in ends if wrong(one[0].value, one[2])] for ends in readings), key=len
    )
    if not faults or first is last:
        return []
    found = [
        at(
            bound.line,
            "wrong-bound",
            f"{name} for α_{pair.j + 1}, paired with α_{pair.i + 1}, is {show(bound.value)} and "
            f"should be {show(right)}: {_formula(name, pair)}.",
            pair.rows,
            had=bound.value,
            right=right,
        )
        for bound, name, right in faults
    ]
    other_L, other_H = pair.ends(-pair.s)
    test = next((e for e in first.line.lead_up() if e.statement.kind == "test"), None)
    if test and same(first.value, other_L) and same(last.value, other_H):
        have, taken = ("equal", "differing") if pair.s > 0 else ("differing", "equal")
        message = (
            f"The labels of {pair.name} are {have}, but L = {show(other_L)} and H = "
            f"{show(other_H)} are those for {taken} ones. They should be {show(L)} and {show(H)}."
        )
        found.insert(0, at(test, "wrong-bound", message, pair.rows))
    return found[:2]


def _formula(name: str, pair: Pair) -> str:
    if pair.s > 0:
        formula = "max(0, α_i + α_j − C_i)" if name == "L" else "min(C_j, α_i + α_j)"
    else:
        formula = "max(0, α_j − α_i)" if name == "L" else "min(C_j, C_i + α_j − α_i)"
    is_uniform = pair.dual.C[pair.i] == pair.dual.C[pair.j]
    formula = formula.replace("C_i", "C").replace("C_j", "C") if is_uniform else formula
    return f"{formula}, with α_i = {show(pair.alpha[pair.i])} and α_j = {show(pair.alpha[pair.j])}"
