"""The step that finds b from α. It also finds ρ or ε, if the problem solves for one."""

from collections.abc import Iterator

from qp_svm.derivation import lagrangian
from qp_svm.derivation.multipliers import free_value
from qp_svm.derivation.setting import MOST_ROWS, Constraint, Setting, named
from qp_svm.derivation.solved import Solved
from qp_svm.display import Block, Formula, say
from qp_svm.display.numbers import Number, chain, equals, factor, number, numbers, total
from qp_svm.display.values import Values


def b(s: Setting, v: Solved) -> Iterator[Block]:
    product = "w^*·x_i" if s.linear else "Σ_j α_j y_j K_{ij}"
    if s.problem.intercept == "none":
        yield say("This problem has no intercept: $b = 0$.")
    elif s.penalised:
        yield say("Stationarity gave $b$ in terms of $α$, just as it gave $w$:")
        steps = [f"b{s.best}", lagrangian.b_from_alpha(s)]
        if 1 < len(v.support) <= MOST_ROWS:
            steps.append(total((s.B_squared * v.coef[i], "") for i in v.support))
        yield Formula(f"{' = '.join(steps)} {equals(v.b)}")
    elif not s.is_c_svc:
        yield from _b_and_width(s, v)
    elif v.free:
        yield from _b_from_a_point(s, v, product)
    else:
        yield from _b_from_bounds(s, v, product)


def _b_and_width(s: Setting, v: Solved) -> Iterator[Block]:
    """Find b, and ρ or ε, for an SVM other than the C-SVC.

    Once w is known, each constraint has one unknown quantity: b, b ± ρ, b ± ε or ρ.
    """
    names = {sign: _unknown(s, sign) for sign in (1, -1)}
    about: dict[str, list[Constraint]] = {}
    for c in s.constraints:
        about.setdefault(names[c.sign], []).append(c)
    text = "Now $w$ is known. A multiplier that is strictly between its bounds gives an equation."
    if not all(any(map(v.is_free, own)) for own in about.values()):
        text += (
            " Where there is no such multiplier, the other KKT cases give inequalities. Only the "
            "tightest of those are shown."
        )
    yield say(text)
    yield Formula("\n".join(line for name, own in about.items() for line in _facts(v, name, own)))
    values = [] if s.no_b else [f"$b {equals(v.b * v.scale)}$"]
    if s.outline.width:
        values.append(f"${s.outline.width.name} {equals(v.t)}$")
    if v.b_low == v.b_high and v.t_low == v.t_high:
        yield say(f"So {' and '.join(values)}.")
    else:
        yield say(f"More than one solution is optimal. We take {' and '.join(values)}.")


def _unknown(s: Setting, sign: int) -> str:
    """Write the unknowns of a constraint with this sign as one left side, such as "b − ρ"."""
    width = s.outline.width
    moved = [(-sign * width.direction, width.name)] if width else []
    return total([(0 if s.no_b else 1, "b"), *moved])


def _facts(v: Solved, unknown: str, constraints: list[Constraint]) -> Iterator[str]:
    """Yield an equation for `unknown`, or else its tightest bounds, from these constraints."""
    s = v.setting

    def f_at_edge(c: Constraint) -> Number:
        return c.sign * (c.target - s.ridge(c.row) * v.alpha[c.place])

    def bound(c: Constraint) -> Number:
        return f_at_edge(c) - v.w_times(c.row)

    def line(c: Constraint, relation: str) -> str:
        left, sign = unknown, 1
        if unknown.startswith("−"):  # write the line in terms of ρ, not −ρ
            left, sign = unknown.removeprefix("−"), -1
            relation = {"≥": "≤", "≤": "≥", "=": "="}[relation]
        right = total([(sign * f_at_edge(c), ""), (-sign, f"w·{s.image(c.row)}")])
        return f'{left} {relation} {right} {equals(sign * bound(c))}  "(point {c.row + 1})"'

    if free := list(filter(v.is_free, constraints)):
        yield line(free[0], "=")
        return
    # If α = 0, the constraint holds without slack. If α is at its upper bound, the opposite
    # inequality holds. So each constraint gives a lower or an upper bound.
    lower: list[Constraint] = []
    upper: list[Constraint] = []
    for c in constraints:
        is_lower = (v.alpha[c.place] == 0) == (c.sign > 0)
        (lower if is_lower else upper).append(c)
    if lower:
        yield line(max(lower, key=bound), "≥")
    if upper:
        yield line(min(upper, key=bound), "≤")


def _b_from_a_point(s: Setting, v: Values, product: str) -> Iterator[Block]:
    i = b_row(v)
    case = f"is strictly between 0 and ${s.C}$" if s.capped else "is positive"
    f_i, target = s.y[i] * (1 - s.ridge(i) * v.alpha[i]), "y_i"
    so = "the point lies on the margin, and $f(x_i) = y_i$"
    if s.squared:
        target = f"y_i({free_value(s, s.sides[0])})"
        so = f"$f(x_i) = {target} {equals(f_i)}$"
    yield say(
        f"Take point {i + 1}: ${named('α', i)} = {number(v.alpha[i])}$ {case}, so {so}. Any other "
        "such point gives the same $b$."
    )
    steps = [f"b^* = {target} − {product}"]
    if v.w is not None and s.few_features:
        steps.append(f"{number(f_i)} − {factor(numbers(v.w))}·{factor(s.point_text(i))}")
    elif s.few_rows:
        terms = ((v.alpha[j] * s.y[j], "×" + factor(number(s.gram[i][j]))) for j in v.support)
        steps.append(f"{number(f_i)} − ({total(terms)})")
    steps.append(f"{number(f_i)} − {factor(number(f_i - v.b))} {equals(v.b)}")
    yield Formula(chain(steps))


def _b_from_bounds(s: Setting, v: Values, product: str) -> Iterator[Block]:
    yield say(
        f"No point has $0 < α_i < {s.C}$, so no equation gives $b$. Each point's KKT case gives "
        f"an inequality instead, with the bound $y_i − {product}$. The tightest two are"
    )
    # Let t be the b that puts a row on the margin. Then α = 0 needs y b ≥ y t, and α = C needs y b
    # ≤ y t.
    from_below = {i: (v.alpha[i] == 0) == (s.y[i] > 0) for i in s.rows}
    low = max((i for i in s.rows if from_below[i]), key=lambda i: b_from_row(v, i))
    high = min((i for i in s.rows if not from_below[i]), key=lambda i: b_from_row(v, i))
    yield Formula(
        f'b ≥ {number(v.b_low)}  "(point {low + 1})"\nb ≤ {number(v.b_high)}  "(point {high + 1})"'
    )
    if v.b_low == v.b_high:
        yield say(f"They meet, so $b^* {equals(v.b)}$.")
    else:
        yield say(f"Every $b$ between them is optimal. We take the middle, $b^* {equals(v.b)}$.")


def b_row(v: Values) -> int:
    """Return the first free support vector, preferring one that is proved to be on the margin."""
    return min(set(v.free) & set(v.truth.on_margin.tolist()) or v.free)


def b_from_row(v: Values, i: int) -> Number:
    """Return y_i − w·x_i, which is the b that would put row i on the margin."""
    return v.b + v.y[i] * (1 - v.margins[i])
