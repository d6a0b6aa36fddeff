"""The derivation's middle steps: the Lagrangian, and where its derivatives are 0."""

from collections.abc import Iterator

from qp_svm.derivation import primal
from qp_svm.derivation.outline import Side
from qp_svm.derivation.setting import Setting
from qp_svm.display import Block, Formula, say
from qp_svm.display.numbers import Terms, number, times, total


def lagrangian(s: Setting) -> Iterator[Block]:
    if len(s.sides) == 1:
        and_mu = ", and its $ξ_i ≥ 0$ a multiplier $μ_i ≥ 0$" if s.capped else ""
        yield say(f"Give each point's constraint a multiplier $α_i ≥ 0${and_mu}:")
    else:
        and_mu = ", and $ξ_i, ξ_i^* ≥ 0$ the multipliers $μ_i, μ_i^* ≥ 0$" if s.capped else ""
        yield say(f"Give each point's two constraints the multipliers $α_i, α_i^* ≥ 0${and_mu}:")
    letters = "αμ" if s.capped else "α"
    multipliers = ", ".join(letter + side.star for letter in letters for side in s.sides)
    terms = [f"Σ_i {times_surplus(s, side)}" for side in s.sides]
    if s.capped:
        terms += [f"Σ_i μ_i{side.star} ξ_i{side.star}" for side in s.sides]
    variables = primal.variables(s)
    yield Formula(f"L({variables}, {multipliers}) = {primal.cost(s)} − {' − '.join(terms)}")
    if s.written_out:
        yield Formula("\n".join(_written_out(s)))
    minimum, maximum = f"min_{{{variables}}}", f"max_{{{multipliers} ≥ 0}}"
    yield say(
        "Maximising $L$ over the multipliers gives the primal objective where every constraint "
        "holds, and $∞$ where one does not. So the primal is min-max, and the dual is max-min. "
        "Max-min can never exceed min-max. Here the objective is convex and the constraints are "
        "linear, so the two are equal whenever the constraints can be met:"
    )
    yield Formula(f"{minimum} {maximum} L = {maximum} {minimum} L")


def times_surplus(s: Setting, side: Side) -> str:
    """Write α_i times its constraint in the form "… ≥ 0", as in α_i[y_i f(x_i) − 1 + ξ_i]."""
    slack = "" if s.hard else f" + ξ_i{side.star}"
    return f"α_i{side.star}[{side.surplus.format(f=s.f_i)}{slack}]"


def _written_out(s: Setting) -> Iterator[str]:
    yield f"L = {total(primal.objective(s))}"
    for c in s.constraints:
        slack = (0 if s.hard else 1, c.name("ξ"))
        surplus = total([(primal.signed_f(s, c), ""), *primal.edge_terms(s, c, -1), slack])
        mu = f" − {c.product('μ', 'ξ')}" if s.capped else ""
        yield f"  − {c.name('α')}[{surplus}]{mu}"


def stationarity(s: Setting) -> Iterator[Block]:
    if s.problem.is_regressor:
        yield say("To keep the formulas short, write $β_i = α_i − α_i^*$.")
    yield say("At the inner minimum every derivative of $L$ is 0:")
    yield Formula("\n".join(_conditions(s)))
    if s.problem.intercept != "free":
        cause = "there is no $b$" if s.no_b else "$b$ is penalised"
        yield say(f"Since {cause}, the usual condition ${coefficient_sum(s)} = 0$ does not appear.")
    if not s.few_rows:
        return
    lines = [f"{w} = {total(terms)}" for w, terms in w_in_multipliers(s).items()]
    if s.penalised:
        lines.append(f"b = {total(s.coefficients(s.B_squared))}")
    yield say("With the numbers in them:")
    yield Formula("\n".join([*lines, *equalities(s)]))


def _conditions(s: Setting) -> Iterator[str]:
    def condition(variable: str, derivative: str, result: str) -> str:
        return f"{{∂L}}/{{∂{variable}}} = {derivative} = 0  ⇒  {result}"

    yield condition("w", f"w − {w_sum(s)}", f"w = {w_sum(s)}")
    if s.free_b:
        yield condition("b", f"−{coefficient_sum(s)}", f"{coefficient_sum(s)} = 0")
    elif s.penalised:
        slope = total([(1 / s.B_squared, "b"), (-1, coefficient_sum(s))])
        yield condition("b", slope, f"b = {b_from_alpha(s)}")
    if width := s.outline.width:
        slope = total([(-width.direction, width.rate), (width.direction, alpha_sum(s))])
        yield condition(width.name, slope, f"{alpha_sum(s)} = {width.rate}")
    for side in s.sides:
        xi, alpha, mu = (f"{letter}_i{side.star}" for letter in "ξαμ")
        if s.capped:
            yield condition(xi, f"{s.C} − {alpha} − {mu}", f"{alpha} = {s.C} − {mu} ≤ {s.C}")
        elif s.squared:
            yield condition(xi, f"2{s.C} {xi} − {alpha}", f"{xi} = {{{alpha}}}/{{2{s.C}}}")


def w_sum(s: Setting) -> str:
    """Write the sum that equals w. For a classifier it is Σ α_i y_i x_i."""
    return f"Σ_i {s.outline.coefficient} {s.x_i}"


def coefficient_sum(s: Setting) -> str:
    return f"Σ_i {s.outline.coefficient}"


def alpha_sum(s: Setting) -> str:
    return f"Σ_i {s.both_sides('α_i')}"


def b_from_alpha(s: Setting) -> str:
    """Write a penalised b in terms of α."""
    return total([(s.B_squared, coefficient_sum(s))])


def w_in_multipliers(s: Setting) -> dict[str, Terms]:
    """Map each coordinate of w to its sum over the points. A long w is kept as one vector."""
    pairs = [(i, s.y[i], s.coefficient_name(i)) for i in s.rows]
    if not s.written_out:
        return {"w": [(y, f"{name} {s.image(i)}") for i, y, name in pairs]}
    features = {i: s.features(i) or [] for i in s.rows}
    return {
        w: [(times(y, features[i][k]), name) for i, y, name in pairs]
        for k, w in enumerate(primal.w_symbols(s))
    }


def equalities(s: Setting) -> list[str]:
    """Write the dual's equality constraints with this problem's numbers."""
    lines = [f"{total(s.coefficients())} = 0"] if s.free_b else []
    if s.outline.width:
        lines.append(f"{' + '.join(c.name('α') for c in s.constraints)} = {number(s.width_rate)}")
    return lines
