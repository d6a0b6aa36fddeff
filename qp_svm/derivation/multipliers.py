"""The steps that solve the dual: α is found from the KKT conditions, and then w from α."""

from collections.abc import Iterator, Mapping

from qp_svm.derivation import lagrangian, primal
from qp_svm.derivation.outline import Side
from qp_svm.derivation.route import Route
from qp_svm.derivation.setting import MOST_ROWS, Constraint, Setting
from qp_svm.derivation.solved import Solved
from qp_svm.display import Block, Formula, say
from qp_svm.display.numbers import Number, Terms, chain, equals, number, numbers, points_text, total


def alpha(s: Setting, v: Solved) -> Iterator[Block]:
    route = Route(s, v)
    yield from route.by_calculus
    yield from _kkt_cases(s)
    yield from route.by_guessing
    if v.is_symmetric:
        yield say(
            "More than one $α$ is optimal here. We take the symmetric one, which has the least "
            f"sum of squares. It has {_cases_chosen(s, v)}."
        )
    else:
        which = "This" if v.truth.alpha_unique is False else "The"
        yield say(f"{which} optimum has {_cases_chosen(s, v)}.")
    if s.few_rows and any(map(v.is_free, s.constraints)):
        f = f"f(x_i) = Σ_j {s.outline.coefficient.replace('_i', '_j')} K_{{ij}}{s.plus_constant}"
        yield say(
            "Each multiplier that is strictly between its bounds gives an equation, in which "
            f"${f}$. The conditions from stationarity must hold too:"
        )
        yield Formula("\n".join(_equations(s, v)))
        yield say("Their solution is" if v.truth.alpha_unique else "A solution is")
    yield from _solution(s, v)


def _cases_chosen(s: Setting, v: Solved) -> str:
    cases = {}
    for side in s.sides:
        own = [c for c in s.constraints if c.star == side.star]
        cases[s.free(side.star)] = [c.row for c in own if v.is_free(c)]
        cases[f"α_i{side.star} = {s.C}"] = [c.row for c in own if v.is_at_cap(c)]
        cases[f"α_i{side.star} = 0"] = [c.row for c in own if not v.alpha[c.place]]
    return "; ".join(f"${case}$ for {points_text(rows)}" for case, rows in cases.items() if rows)


def _solution(s: Setting, v: Solved) -> Iterator[Block]:
    if s.few_rows:
        lines = [f"{name}{s.best} = {numbers(values)}" for name, values in s.split(v.alpha).items()]
        if s.problem.is_regressor:
            lines.append(f"β = α − α^* = {numbers(v.coef)}")
        yield Formula("\n".join(lines))
    elif 0 < len(v.support) <= MOST_ROWS:
        values = (f"{s.coefficient_name(i)} = {number(v.by_row[i])}" for i in v.support)
        yield Formula(",  ".join(values))
    test = "β_i ≠ 0" if s.problem.is_regressor else "α_i > 0"
    if v.support:
        yield say(f"The support vectors, those with ${test}$, are {points_text(v.support)}.")
    else:
        yield say(f"No point has ${test}$, so there is no support vector.")


def _kkt_cases(s: Setting) -> Iterator[Block]:
    zeros, cases = [], []
    for side in s.sides:
        holds, fails = ("≥", "≤") if side.direction > 0 else ("≤", "≥")
        zeros.append(lagrangian.times_surplus(s, side))
        cases.append(f"α_i{side.star} = 0  ⇒  {side.value} {holds} {side.edge}")
        cases.append(f"{s.free(side.star)}  ⇒  {side.value} = {free_value(s, side)}")
        if s.capped:
            zeros.append(f"μ_i{side.star} ξ_i{side.star}")
            cases.append(f"α_i{side.star} = {s.C}  ⇒  {side.value} {fails} {side.edge}")
    yield say(
        "At the optimum, a multiplier is 0 or else its constraint holds with equality. This is "
        "called complementary slackness:"
    )
    yield Formula(",  ".join(f"{zero} = 0" for zero in zeros))
    yield say("Together with stationarity, it gives the KKT cases:")
    yield Formula("\n".join(cases))


def free_value(s: Setting, side: Side) -> str:
    """Write the value of y_i f(x_i), or of f(x_i), when α_i is strictly between its bounds."""
    if not s.squared:
        return side.edge
    return total([(1, side.edge), (-side.direction, f"{{α_i{side.star}}}/{{2{s.C}}}")])


def _equations(s: Setting, v: Solved) -> Iterator[str]:
    """Yield the equations for the free α. Each α that is at a bound is replaced by its value."""
    free = list(filter(v.is_free, s.constraints))
    at_cap = list(filter(v.is_at_cap, s.constraints))

    def weighted_sum(weights: Mapping[Constraint, Number], others: Terms) -> str:
        known = sum(weights[c] * v.alpha[c.place] for c in at_cap)
        return total([*((weights[c], c.name("α")) for c in free), *others, (known, "")])

    for c in free:
        kernels = {k: k.sign * s.gram[c.row][k.row] for k in s.constraints}
        left = weighted_sum(kernels, [] if s.no_b else [(1, "b")])
        right = total([*primal.edge_terms(s, c, c.sign), (-c.sign * s.ridge(c.row), c.name("α"))])
        yield f'{left} = {right}  "(point {c.row + 1})"'
    if s.free_b:
        yield f"{weighted_sum({c: c.sign for c in s.constraints}, [])} = 0"
    elif s.penalised:
        yield f"b = {weighted_sum({c: s.B_squared * c.sign for c in s.constraints}, [])}"
    if s.outline.width:
        yield f"{weighted_sum(dict.fromkeys(s.constraints, 1), [])} = {number(s.width_rate)}"


def w(s: Setting, v: Solved) -> Iterator[Block]:
    name = f"w{s.best}"
    steps = [f"{name} = {lagrangian.w_sum(s)}"]
    if len(v.support) <= MOST_ROWS and (s.few_features or not s.linear):
        steps.append(_combination(s, {i: v.coef[i] * v.scale for i in v.support}))
    if coordinates := v.w_text(v.scale):
        steps.append(coordinates)
    else:
        yield say("It lies in feature space, and stays a sum. Only its length is needed.")
    square = f"{name}·{name}" if coordinates else f"Σ_i Σ_j {s.outline.product} K_{{ij}}"
    yield Formula(f"{chain(steps)}\n‖{name}‖^2 = {square} {equals(v.w_squared * v.scale**2)}")


def _combination(s: Setting, coefficients: dict[int, Number]) -> str:
    """Write Σ α_i y_i x_i with this problem's numbers."""

    def image(i: int) -> str:
        if not s.few_features:
            return s.image(i)
        point = f"({s.point_text(i).strip('()')})"
        return point if s.linear else f"φ{point}"

    return total((c, image(i)) for i, c in coefficients.items())
