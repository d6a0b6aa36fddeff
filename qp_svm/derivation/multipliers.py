"""The derivation's solving steps: α*, and from it w* and b*."""

from collections.abc import Iterator

from qp_svm.derivation import duality
from qp_svm.derivation.route import Route
from qp_svm.derivation.setting import MOST_ROWS, Setting, named
from qp_svm.derivation.symmetric import has_symmetric_form
from qp_svm.display import Block, Formula, say
from qp_svm.display.numbers import (
    Number,
    chain,
    equals,
    factor,
    number,
    numbers,
    points_text,
    total,
)
from qp_svm.display.values import Values


def alpha(s: Setting, v: Values) -> Iterator[Block]:
    route = Route(s, v)
    yield from route.by_calculus
    yield from _kkt_cases(s)
    zero = sorted(set(s.rows) - set(v.support))
    groups = {s.free: v.free, f"α_i = {s.C}": v.bounded, "α_i = 0": zero}
    choice = "; ".join(f"${case}$ for {points_text(rows)}" for case, rows in groups.items() if rows)
    yield from route.by_guessing
    if has_symmetric_form(v.truth):
        yield say(
            "More than one $α$ is optimal here. We take the symmetric one, which has the least "
            f"$Σ_i α_i^2$. It has {choice}."
        )
    else:
        yield say(f"The optimum has {choice}.")
    if s.few_rows and v.free:
        f = "f(x_i) = Σ_j α_j y_j K_{ij}" + s.plus_b
        target = f"y_i({_on_margin(s)})" if s.squared else "y_i"
        yield say(f"Where ${s.free}$, ${f}$ must equal ${target}$:")
        yield Formula("\n".join(_equations(s, v)))
        yield say("Their solution is" if v.truth.alpha_unique else "A solution is")
    if s.few_rows:
        yield Formula(f"α^* = {numbers(v.alpha)}")
    elif len(v.support) <= MOST_ROWS:
        yield Formula(",  ".join(f"{named('α', i)} = {number(v.alpha[i])}" for i in v.support))
    yield say(f"The support vectors, those with $α_i > 0$, are {points_text(v.support)}.")


def _kkt_cases(s: Setting) -> Iterator[Block]:
    cases = ["α_i = 0  ⇒  y_i f(x_i) ≥ 1", f"{s.free}  ⇒  y_i f(x_i) = {_on_margin(s)}"]
    reason = f"$α_i[y_i f(x_i) − 1{' + ξ_i' * (not s.hard)}] = 0$"
    if s.capped:
        cases.append(f"α_i = {s.C}  ⇒  y_i f(x_i) ≤ 1")
        reason += " and $μ_i ξ_i = 0$"
    yield say(f"At the optimum {reason} (complementary slackness), which gives the KKT cases:")
    yield Formula("\n".join(cases))


def _on_margin(s: Setting) -> str:
    """y_i f(x_i) at a free support vector."""
    return f"1 − {{α_i}}/{{2{s.C}}}" if s.squared else "1"


def _equations(s: Setting, v: Values) -> Iterator[str]:
    """The free support vectors' equations, and b's, with the α at their bounds filled in."""
    for i in v.free:
        unknown = [(s.y[j] * s.gram[i][j], named("α", j)) for j in v.free]
        known = sum(v.alpha[j] * s.y[j] * s.gram[i][j] for j in v.bounded)
        left = total([*unknown, (int(not s.no_b), "b"), (known, "")])
        right = total([(s.y[i], ""), (-s.y[i] * s.ridge(i), named("α", i))])
        yield f'{left} = {right}  "(point {i + 1})"'
    known = sum(v.alpha[j] * s.y[j] for j in v.bounded)
    terms = [*((s.y[j], named("α", j)) for j in v.free), (known, "")]
    if s.free_b:
        yield f"{total(terms)} = 0"
    elif s.penalised:
        yield f"b = {total((s.B_squared * c, symbol) for c, symbol in terms)}"


def w(s: Setting, v: Values) -> Iterator[Block]:
    steps = [f"w^* = Σ_i α_i y_i {s.x_i}"]
    coefficients = {i: v.alpha[i] * s.y[i] for i in v.support}
    if len(v.support) <= MOST_ROWS and (s.few_features or not s.linear):
        steps.append(_combination(s, coefficients))
    if coordinates := s.w_text(v.w, v.coef):
        steps.append(coordinates)
    else:
        yield say("It lies in feature space, and stays a sum. Only its length is needed.")
    square = "w^*·w^*" if s.linear or s.feature_map else "Σ_i Σ_j α_i α_j y_i y_j K_{ij}"
    yield Formula(f"{chain(steps)}\n‖w^*‖^2 = {square} {equals(v.w_squared)}")


def _combination(s: Setting, coefficients: dict[int, Number]) -> str:
    """Σ α_i y_i x_i with the numbers in it."""

    def image(i: int) -> str:
        if not s.few_features:
            return f"φ({named('x', i)})"
        point = f"({s.point_text(i).strip('()')})"
        return point if s.linear else f"φ{point}"

    return total((c, image(i)) for i, c in coefficients.items())


def b(s: Setting, v: Values) -> Iterator[Block]:
    product = "w^*·x_i" if s.linear else "Σ_j α_j y_j K_{ij}"
    if s.no_b:
        yield say("This problem has no intercept: $b = 0$.")
    elif s.penalised:
        yield say("Stationarity gave $b$ in terms of $α$, just as it gave $w$:")
        terms = total((s.B_squared * v.alpha[i] * s.y[i], "") for i in v.support)
        added = f" = {terms}" * (1 < len(v.support) <= MOST_ROWS)
        yield Formula(f"b^* = {duality.b_from_alpha(s)}{added} {equals(v.b)}")
    elif v.free:
        yield from _b_from_a_point(s, v, product)
    else:
        yield from _b_from_bounds(s, v, product)


def _b_from_a_point(s: Setting, v: Values, product: str) -> Iterator[Block]:
    i = b_row(v)
    case = f"is strictly between 0 and ${s.C}$" if s.capped else "is positive"
    f_i, target = s.y[i] * (1 - s.ridge(i) * v.alpha[i]), "y_i"
    so = "the point lies on the margin, and $f(x_i) = y_i$"
    if s.squared:
        target = f"y_i({_on_margin(s)})"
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
        f"No point has $0 < α_i < {s.C}$, so no equation fixes $b$. Each point's KKT case gives "
        f"an inequality instead, with the bound $y_i − {product}$. The tightest two are"
    )
    # A row with α = 0 needs y b ≥ y t, and one with α = C needs y b ≤ y t.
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
    """The first free support vector, preferring one that is proved to be on the margin."""
    return min(set(v.free) & set(v.truth.on_margin.tolist()) or v.free)


def b_from_row(v: Values, i: int) -> Number:
    """y_i − w·x_i: the b that would put row i on the margin."""
    return v.b + v.y[i] * (1 - v.margins[i])
