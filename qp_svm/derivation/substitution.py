"""Derive the dual by putting the stationarity conditions into the Lagrangian L, one at a time.

L is split into one group of terms for each primal variable. Each line then rewrites one group.
The same lines are shown twice: in symbols, and with the problem's numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from qp_svm.derivation import lagrangian, primal
from qp_svm.derivation.setting import Setting, squared
from qp_svm.display import Block, Formula, Heading, say
from qp_svm.display.numbers import Terms, number, times, total


@dataclass(frozen=True)
class Rewrite:
    """One line of working: the terms that hold `variable` become `terms`, for this `reason`."""

    variable: str
    reason: str
    terms: Terms


@dataclass(frozen=True)
class Working:
    multiplied_out: Terms
    groups: dict[str, Terms]  # the terms by their primal variable; "" has those with none
    rewrites: list[Rewrite]

    def blocks(self) -> Iterator[Block]:
        groups = dict(self.groups)

        def L() -> Formula:
            return Formula(f"L = {total(term for terms in groups.values() for term in terms)}")

        yield say("Multiply out the brackets:")
        yield Formula(f"L = {total(self.multiplied_out)}")
        yield say("Collect the terms of each primal variable:")
        yield L()
        for rewrite in self.rewrites:
            groups[rewrite.variable] = rewrite.terms
            yield say(f"{rewrite.reason}:")
            yield L()


def substitution(s: Setting) -> Iterator[Block]:
    yield say("Put the stationarity conditions into $L$, one at a time, until only $α$ is left.")
    yield Heading("In symbols", 2)
    yield from _in_symbols(s).blocks()
    if s.few_rows:
        yield Heading("With the numbers", 2)
        yield from _with_numbers(s).blocks()


def ridge(s: Setting) -> str:
    """Write the term Σ α_i²/(4C), which squared slack subtracts from the dual objective."""
    return f"Σ_i {{{s.both_sides('α_i', power=2, brackets=False)}}}/{{4{s.C}}}"


def _in_symbols(s: Setting) -> Working:
    coefficient, w_sum = s.outline.coefficient, lagrangian.w_sum(s)
    sum_of_coefficients, alpha_sum = lagrangian.coefficient_sum(s), lagrangian.alpha_sum(s)
    expanded: Terms = [(1, primal.cost(s)), (-1, f"Σ_i {coefficient} w·{s.x_i}")]
    groups: dict[str, Terms] = {"w": [(1, "½‖w‖^2"), (-1, f"w·{w_sum}")]}
    rewrites = []

    if not s.no_b:
        expanded.append((-1, f"Σ_i {coefficient} b"))
        groups["b"] = [(-1, f"b {sum_of_coefficients}")]
    if s.free_b:
        reason = f"The term in $b$ vanishes, because ${sum_of_coefficients} = 0$"
        rewrites.append(Rewrite("b", reason, []))
    elif s.penalised:
        groups["b"].insert(0, (1, primal.b_cost(s)))
        rewrites.append(_penalised_b(s, lagrangian.b_from_alpha(s), sum_of_coefficients))

    if width := s.outline.width:
        expanded.append((width.direction, f"{alpha_sum} {width.name}"))
        groups[width.name] = [(width.direction, f"{width.name}({alpha_sum} − {width.rate})")]
        reason = f"The term in ${width.name}$ vanishes, because ${alpha_sum} = {width.rate}$"
        rewrites.append(Rewrite(width.name, reason, []))

    expanded += s.outline.linear
    groups["ξ"] = []
    for side in s.sides:
        xi, alpha, mu = (f"{letter}_i{side.star}" for letter in "ξαμ")
        if s.capped:
            expanded += [(-1, f"Σ_i {alpha} {xi}"), (-1, f"Σ_i {mu} {xi}")]
            groups["ξ"].append((1, f"Σ_i ({s.C} − {alpha} − {mu}){xi}"))
        elif s.squared:
            expanded.append((-1, f"Σ_i {alpha} {xi}"))
            groups["ξ"].append((1, f"Σ_i ({s.C} {xi} − {alpha}){xi}"))
    if s.capped:
        zeros = " and ".join(f"${s.C} − α_i{side.star} − μ_i{side.star} = 0$" for side in s.sides)
        rewrites.append(Rewrite("ξ", f"The slack terms vanish, because {zeros}", []))
    elif s.squared:
        slacks = " and ".join(f"$ξ_i{side.star} = α_i{side.star}/(2{s.C})$" for side in s.sides)
        rewrites.append(Rewrite("ξ", f"Put {slacks} into the slack terms", [(-1, ridge(s))]))

    reason = f"The sum ${w_sum}$ is $w$ itself, so the second term is $w·w = ‖w‖^2$"
    rewrites += _w_terms(reason, "‖w‖^2")
    reason = f"Write $‖w‖^2 = w·w$ with the sum in place of each $w$. Each ${s.dot}$ is $K_{{ij}}$"
    rewrites.append(Rewrite("w", reason, [(-1, f"½ Σ_i Σ_j {s.outline.product} K_{{ij}}")]))
    return Working(expanded, groups | {"": list(s.outline.linear)}, rewrites)


def _with_numbers(s: Setting) -> Working:
    sums = {w: total(terms) for w, terms in lagrangian.w_in_multipliers(s).items()}
    coefficients, w_squared = total(s.coefficients()), primal.w_squared(s)
    dot = "" if s.written_out else "·"
    groups: dict[str, Terms] = {"w": [(1, f"½{w_squared}")]}
    groups["w"] += [(-1, f"{w}{dot}({terms})") for w, terms in sums.items()]
    rewrites = []

    if s.free_b:
        groups["b"] = [(-1, f"b({coefficients})")]
        rewrites.append(Rewrite("b", f"The term in $b$ vanishes, because ${coefficients} = 0$", []))
    elif s.penalised:
        groups["b"] = [(1, primal.b_cost(s)), (-1, f"b({coefficients})")]
        rewrites.append(_penalised_b(s, total(s.coefficients(s.B_squared)), coefficients))

    if width := s.outline.width:
        alphas, rate = " + ".join(c.name("α") for c in s.constraints), number(s.width_rate)
        groups[width.name] = [(width.direction, f"{width.name}({alphas} − {rate})")]
        reason = f"The term in ${width.name}$ vanishes, because ${alphas} = {rate}$"
        rewrites.append(Rewrite(width.name, reason, []))

    if not s.hard:
        groups["ξ"], rewrite = _slack_with_numbers(s)
        rewrites.append(rewrite)

    if s.written_out:
        first, so_on = next(iter(sums)), ", and so on" if len(sums) > 1 else ""
        reason = f"By stationarity, the bracket after ${first}$ is equal to ${first}${so_on}"
        squares = " + ".join(f"({terms})^2" for terms in sums.values())
        in_alpha = f"½[{squares}]" if len(sums) > 1 else f"½{squares}"
    else:
        reason, in_alpha = "By stationarity, the bracket is equal to $w$", f"½‖{sums['w']}‖^2"
    rewrites += _w_terms(reason, w_squared)
    rewrites.append(Rewrite("w", "Write $w$ in terms of the multipliers", [(-1, in_alpha)]))
    return Working(_multiplied_out(s), groups | {"": linear_terms(s)}, rewrites)


def linear_terms(s: Setting, sign: int = 1) -> Terms:
    """The terms of L that hold no primal variable, with their numbers, times `sign`."""
    return [(sign * c.target, c.name("α")) for c in s.constraints]


def _penalised_b(s: Setting, b: str, coefficients: str) -> Rewrite:
    return Rewrite(
        "b", f"Put $b = {b}$ into its terms", [(-s.B_squared / 2, f"({coefficients})^2")]
    )


def _w_terms(reason: str, w_squared: str) -> list[Rewrite]:
    return [
        Rewrite("w", reason, [(1, f"½{w_squared}"), (-1, w_squared)]),
        Rewrite("w", "Add those two terms, using $½ − 1 = −½$", [(-1, f"½{w_squared}")]),
    ]


def _slack_with_numbers(s: Setting) -> tuple[Terms, Rewrite]:
    """Return the terms of L that hold slack, and the line of working that rewrites them."""
    group: Terms = []
    for c in s.constraints:
        price, alpha, xi = s.price(c.row), (-1, c.name("α")), c.name("ξ")
        terms: Terms = [(price, xi), alpha]
        if s.capped:
            terms = [(price, ""), alpha, (-1, c.name("μ"))]
        group.append((1, f"({total(terms)}){xi}"))
    if s.capped:
        return group, Rewrite(
            "ξ", "The slack terms vanish, because each of their brackets is 0", []
        )
    left: Terms = [(-s.ridge(c.row) / 2, squared(c.name("α"))) for c in s.constraints]
    return group, Rewrite("ξ", f"Replace each slack by its multiplier over $2{s.C}$", left)


def _multiplied_out(s: Setting) -> Terms:
    """Return L multiplied out: the objective, then −α_i times each term of each constraint."""
    terms = primal.objective(s)
    for c in s.constraints:
        if s.written_out:
            features = zip(s.features(c.row) or [], primal.w_symbols(s), strict=True)
            inside: Terms = [(times(-c.sign, x), w) for x, w in features]
        else:
            inside = [(-c.sign, f"w·{s.image(c.row)}")]
        if not s.no_b:
            inside.append((-c.sign, "b"))
        inside += primal.edge_terms(s, c)
        if not s.hard:
            inside.append((-1, c.name("ξ")))
        gap = " " if c.star else ""  # in a terminal, α*w would look like a product
        terms += [(size, f"{c.name('α')}{gap}{symbol}".strip()) for size, symbol in inside]
        if s.capped:
            terms.append((-1, c.product("μ", "ξ")))
    return terms
