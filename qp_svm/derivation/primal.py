"""The derivation's first steps: from the data and the goal to the primal program."""

from collections.abc import Iterator, Sequence

from qp_svm.derivation.outline import Side
from qp_svm.derivation.setting import MOST_ROWS, Constraint, Setting, coordinate, squared
from qp_svm.display import Block, Formula, Inline, Math, Table, say
from qp_svm.display.numbers import Number, Terms, datum, label, number, points_text, total, vector
from qp_svm.display.summary import MOST_ROWS_SHOWN


def data(s: Setting) -> Iterator[Block]:
    problem = s.problem
    if not s.linear:
        yield from _kernel(s)
    if problem.n_rows <= MOST_ROWS_SHOWN:
        yield _points(s)
    if s.weighted and problem.uses("C"):
        yield say("A point's weight multiplies $C$, which gives it a price $C_i$ of its own.")
    elif s.weighted:
        yield say("A point's weight $v_i$ is the price of its slack.")
    if ignored := sorted(set(range(problem.n_rows)) - set(s.rows)):
        yield say(f"A point of weight 0 has no constraint, and $α = 0$: {points_text(ignored)}.")
    if not s.few_rows:
        count = f"{problem.n_rows:,} points"
        if problem.is_classifier:
            count = f"{s.y.count(1):,} points with $y = +1$ and {s.y.count(-1):,} with $y = −1$"
        yield say(
            f"There are {count}. With more than {MOST_ROWS} points, the programs are stated "
            "without their numbers, and the solution is summarised."
        )


def _points(s: Setting) -> Table:
    problem, shown = s.problem, range(s.problem.n_rows)
    columns: dict[str, list[str]] = {}
    if s.few_features:
        columns["x_i"] = [s.point_text(i) for i in shown]
    if problem.is_classifier:
        columns["y_i"] = list(map(label, s.y))
    elif problem.is_regressor:
        columns["y_i"] = list(map(datum, problem.exact.y))
    if s.weighted:
        columns[s.C] = [datum(s.price(i)) for i in shown]
    if s.feature_map and s.written_out:
        columns["φ(x_i)"] = [vector(s.features(i) or []) for i in shown]
    rows: list[list[Inline]] = [
        [str(i + 1), *(Math(column[i]) for column in columns.values())] for i in shown
    ]
    return Table([Math("i"), *map(Math, columns)], rows, "r" + "l" * len(columns))


def _kernel(s: Setting) -> Iterator[Block]:
    problem, exact = s.problem, s.problem.exact
    inner = total([(datum(exact.gamma), "x·z"), (datum(exact.coef0), "")])
    formulas = {
        "poly": f" = ({inner})^{problem.degree}",
        "rbf": f" = exp({total([(datum(-exact.gamma), '‖x − z‖^2')])})",
        "sigmoid": f" = tanh({inner})",
    }
    yield say("The kernel is a dot product between the points' images under a feature map $φ$:")
    yield Formula("K(x, z) = φ(x)·φ(z)" + formulas.get(problem.kernel_name, ""))
    if s.feature_map:
        pairing = "Multiplying it out, and pairing the terms in $x$ with those in $z$, gives"
        yield say(pairing if problem.kernel == "poly" else "Here the map is")
        yield Formula(s.feature_map.definition())
    else:
        yield say("The dual needs only $K$, so $φ$ is never written out.")


def largest_margin(s: Setting) -> Iterator[Block]:
    space = "" if s.linear else ", in feature space,"
    origin = ": with no intercept, the hyperplane goes through the origin" if s.no_b else ""
    yield say(
        f"The classifier is $sign f(x)$, with $f(x) = w·{s.x}{s.plus_b}${origin}. Point $i$ has "
        "the functional margin $y_i f(x_i)$, which is positive when the point is on its own side. "
        f"Its geometric margin $y_i f(x_i)/‖w‖$ is its signed distance{space} from the hyperplane "
        "$f(x) = 0$. We want the smallest geometric margin to be as large as it can be:"
    )
    yield Formula(f"max_{{{_w_and_b(s)}}} min_i {{y_i({s.f_i})}}/{{‖w‖}}")


def fixed_scale(s: Setting) -> Iterator[Block]:
    yield say(
        f"Multiplying {'$w$' if s.no_b else '$w$ and $b$'} by any one positive number moves no "
        "hyperplane and changes no geometric margin. So for a hyperplane that separates the "
        "classes, we may choose the scale at which the smallest functional margin is 1. The "
        "smallest geometric margin is then $1/‖w‖$:"
    )
    yield Formula(
        f'max_{{{_w_and_b(s)}}} {{1}}/{{‖w‖}}  "subject to" y_i({s.f_i}) ≥ 1  "for every" i'
    )
    yield say("To maximise $1/‖w‖$ is to minimise $½‖w‖^2$, which is convex and smooth.")


def goal(s: Setting) -> Iterator[Block]:
    """Yield the first step, which states the goal, for an SVM other than the C-SVC."""
    yield say("The function to find is")
    yield Formula(f"f(x) = w·{s.x}{s.plus_constant}")
    yield from map(say, s.outline.goal)


def program(s: Setting) -> Iterator[Block]:
    if s.penalised:
        effect = " So the margin need not be the widest." if s.is_c_svc else ""
        yield say(
            "Here $b$ comes from the weight of one more feature, which is "
            f"${datum(s.problem.exact.intercept_scaling)}$ at every point. That weight is "
            f"penalised like the others, which adds ${b_cost(s)}$.{effect}"
        )
    if not s.hard:
        yield say(_soft_margin(s) if s.is_c_svc else _parameters(s))
    constraints = [_with_slack(s, side) for side in s.sides]
    if s.capped:
        constraints += [f"ξ_i{side.star} ≥ 0" for side in s.sides]
    yield Formula(f'min_{{{variables(s)}}} {cost(s)}\n"subject to" {",  ".join(constraints)}')
    if not s.written_out:
        return
    turned = ", and every constraint written with $≥$" if s.problem.is_regressor else ""
    yield say(f"With the numbers in it{turned}:")
    lines = [f'"minimise" {total(objective(s))}', '"subject to"']
    for c in s.constraints:
        edge = total([*edge_terms(s, c), (0 if s.hard else -1, c.name("ξ"))])
        lines.append(f'  {signed_f(s, c)} ≥ {edge}  "(point {c.row + 1})"')
    if s.capped:
        lines.append(f"  {', '.join(c.name('ξ') for c in s.constraints)} ≥ 0")
    yield Formula("\n".join(lines))


_NO_NEGATIVE_SLACK = (
    "A negative slack would only tighten the constraint and add to the cost, so we do not need "
    "the constraint $ξ_i ≥ 0$"
)


def _soft_margin(s: Setting) -> str:
    C = "C_i" if s.weighted else f"C = {datum(s.price(0))}"
    price = f"at {'its own' if s.weighted else 'the'} price ${C}$ a unit"
    if s.squared:
        price = f"at the cost of its square times ${C}$. {_NO_NEGATIVE_SLACK}"
    return (
        "There may be no such hyperplane, or only a narrow margin. A soft margin lets point "
        f"$i$ fall short by a slack $ξ_i$, {price}:"
    )


def _parameters(s: Setting) -> str:
    problem, exact = s.problem, s.problem.exact
    given = {"C": ("C", exact.C or 0), "nu": ("ν", exact.nu), "epsilon": ("ε", exact.epsilon)}
    values = [
        f"${symbol} = {datum(x)}$" for name, (symbol, x) in given.items() if problem.uses(name)
    ]
    text = f"Here {' and '.join(values)}."
    if width := s.outline.width:
        meaning = "The sum of the weights" if s.weighted else "The number of points"
        text += (
            f" {meaning} is $n = {number(sum(exact.weights))}$, so ${width.rate} = "
            f"{number(s.width_rate)}$. Some books divide by $n$; this is the scale of LIBSVM."
        )
    return f"{text} Slack is squared. {_NO_NEGATIVE_SLACK}." if s.squared else text


def _with_slack(s: Setting, side: Side) -> str:
    constraint = side.constraint.format(f=s.f_i)
    if s.hard:
        return constraint
    return f"{constraint} {'−' if '≥' in constraint else '+'} ξ_i{side.star}"


def _w_and_b(s: Setting) -> str:
    return "w" if s.no_b else "w, b"


def variables(s: Setting) -> str:
    """Write the primal's unknowns, such as "w, b, ξ"."""
    names = [_w_and_b(s)]
    if s.outline.width:
        names.append(s.outline.width.name)
    if not s.hard:
        names += [f"ξ{side.star}" for side in s.sides]
    return ", ".join(names)


def cost(s: Setting) -> str:
    """Write the primal objective in symbols."""
    terms: Terms = [(1, "½‖w‖^2")]
    if s.penalised:
        terms.append((1, b_cost(s)))
    if width := s.outline.width:
        terms.append((-width.direction, width.rate + width.name))
    if not s.hard:
        terms.append((1, slack_cost(s)))
    return total(terms)


def b_cost(s: Setting) -> str:
    """Write the objective's term for a penalised b."""
    return "½b^2" if s.B_squared == 1 else total([(1 / (2 * s.B_squared), "b^2")])


def slack_cost(s: Setting) -> str:
    slack = s.both_sides("ξ_i", power=2 if s.squared else 1)
    if s.weighted:
        return f"Σ_i {s.C} {slack}"
    return f"C Σ_i {slack}" if s.problem.uses("C") else f"Σ_i {slack}"


def cost_terms(
    s: Setting, w_squared: Number, b: Number, slack: Sequence[Number], width: Number = 0
) -> list[Number]:
    """Return the value of each term of `cost`. `slack` has one entry for each entry of α."""
    terms = [w_squared / 2]
    if s.penalised:
        terms.append(b * b / (2 * s.B_squared))
    if s.outline.width:
        terms.append(-s.width_direction * s.width_rate * width)
    if not s.hard:
        power = 2 if s.squared else 1
        terms.append(sum(s.price(c.row) * slack[c.place] ** power for c in s.constraints))
    return terms


def w_symbols(s: Setting) -> list[str]:
    """Return the names w_1, w_2, …, for a primal that is shown with its numbers."""
    count = len(s.features(0) or [])
    return [coordinate("w", k, count) for k in range(count)]


def w_squared(s: Setting) -> str:
    """Write ‖w‖², or (w_1² + w_2² + …) if the primal is shown with its numbers."""
    if not s.written_out:
        return "‖w‖^2"
    squares = " + ".join(map(squared, w_symbols(s)))
    return f"({squares})" if "+" in squares else squares


def objective(s: Setting) -> Terms:
    """Return the terms of the primal objective, with this problem's numbers."""
    terms: Terms = [(1, f"½{w_squared(s)}")]
    if s.penalised:
        terms.append((1, b_cost(s)))
    if width := s.outline.width:
        terms.append((-width.direction * s.width_rate, width.name))
    for c in s.constraints:
        terms.append((s.price(c.row), squared(c.name("ξ")) if s.squared else c.name("ξ")))
    return terms


def signed_f(s: Setting, c: Constraint) -> str:
    """Write the left side of a constraint, ±(w·x_i + b), with its point's numbers."""
    terms: Terms = list(zip(s.features(c.row) or [], w_symbols(s), strict=True))
    value = total([*terms, (0 if s.no_b else 1, "b")])
    if c.sign > 0 or value == "0":
        return value
    return "−b" if value == "b" else f"−({value})"


def edge_terms(s: Setting, c: Constraint, sign: int = 1) -> Terms:
    """Return the terms on the right side of a constraint, without its slack, times `sign`."""
    terms: Terms = [(sign * c.target, "")]
    if width := s.outline.width:
        terms.append((sign * width.direction, width.name))
    return terms
