"""The last steps: each point's role, the classifier, and the check that primal equals dual."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from qp_svm.derivation import duality, primal
from qp_svm.derivation.algebra import Monomial
from qp_svm.derivation.algebra.polynomials import monomial_text
from qp_svm.derivation.setting import MOST_ROWS, Setting, coordinate, named
from qp_svm.derivation.solved import Solved
from qp_svm.display import Block, Formula, Inline, Math, Table, say
from qp_svm.display.numbers import (
    Number,
    cell,
    chain,
    datum,
    equals,
    factor,
    label,
    number,
    points_text,
    root,
    total,
)
from qp_svm.display.summary import MOST_ROWS_SHOWN
from qp_svm.display.values import Values


def kkt_case(s: Setting, v: Values, i: int) -> str:
    if v.alpha[i] == 0:
        return "α = 0"
    if not s.capped:
        return "α > 0"
    return "α = C" if v.alpha[i] == v.upper[i] else "0 < α < C"


def role(v: Values, i: int) -> str:
    return f"support vector, {v.places[i]}" if v.by_row[i] else v.places[i]


def roles(s: Setting, v: Values) -> Iterator[Block]:
    rows = list(range(len(s.y)))
    if len(rows) > MOST_ROWS_SHOWN:
        counts = Counter((kkt_case(s, v, i), role(v, i)) for i in rows).most_common()
        summary: list[list[Inline]] = [[f"{n:,}", Math(case), text] for (case, text), n in counts]
        yield Table(["points", "KKT case", "role"], summary, "rll")
        rows = [*v.free, *v.bounded][:MOST_ROWS]
        which = "The" if len(rows) == len(v.support) else f"{len(rows)} of the {len(v.support):,}"
        yield say(f"{which} support vectors are listed next.")
    yield say("The functional margin is $y f(x)$, and the geometric one $y f(x)/‖w‖$.")

    def geometric(margin: Number) -> Inline:
        return Math(root(margin**2 / v.w_squared, margin)) if v.w_squared else "none"

    columns: dict[str, Sequence[Inline]] = {
        "$α$": [cell(v.alpha[i]) for i in rows],
        "functional": [cell(v.margins[i]) for i in rows],
        "geometric": [geometric(v.margins[i]) for i in rows],
        "slack $ξ$": [cell(v.slack[i]) for i in rows],
        "KKT case": [Math(kkt_case(s, v, i)) for i in rows],
        "role": [role(v, i) for i in rows],
    }
    if s.hard:
        del columns["slack $ξ$"]
    yield s.table(rows, columns, "r" * (len(columns) - 2) + "ll")


def points(s: Setting, v: Solved) -> Iterator[Block]:
    """Yield the table of points for an SVM other than the C-SVC, which uses `roles`."""
    rows = list(range(len(s.y)))
    if len(rows) > MOST_ROWS_SHOWN:
        counts = Counter(role(v, i) for i in rows).most_common()
        yield Table(["points", "role"], [[f"{n:,}", text] for text, n in counts], "rl")
        rows = [*v.free, *v.bounded][:MOST_ROWS]
        if not rows:
            return
        yield say(f"These are {len(rows)} of the {len(v.support):,} support vectors:")
    else:
        yield say("Each point meets its KKT case:")
    columns: dict[str, Sequence[Inline]] = {}
    for name, alpha in s.split(v.alpha).items():
        columns[f"${name}$"] = [cell(alpha[i]) for i in rows]
    value = "$y f(x)$" if s.problem.is_classifier else "$f(x)$"
    columns[value] = [cell(s.y[i] * v.f[i] * v.scale) for i in rows]
    for side, slack in zip(s.sides, s.split(v.slacks).values(), strict=True):
        columns[f"$ξ{side.star}$"] = [cell(slack[i]) for i in rows]
    columns["role"] = [role(v, i) for i in rows]
    yield s.table(rows, columns, "r" * (len(columns) - 1) + "l")
    if s.problem.uses("nu") and not s.weighted:
        at_cap = [c for c in s.constraints if v.is_at_cap(c)]
        used = [c for c in s.constraints if v.alpha[c.place]]
        yield say(
            "The dual's constraints show what $ν$ means. At most $νn$ multipliers are at their "
            f"upper bound, and at least $νn$ are above 0. Here ${len(at_cap)} ≤ "
            f"{number(s.problem.exact.nu * len(s.y))} ≤ {len(used)}$."
        )


def width(s: Setting, v: Values) -> Iterator[Block]:
    if not v.w_squared:
        yield say("With $w = 0$ there is no hyperplane, and the margin $1/‖w‖$ is infinite.")
        return
    yield say(
        "The margin is the distance from the hyperplane to either edge $f(x) = ±1$, and its width "
        f"is the distance between the edges{'' if s.linear else ', both in feature space'}:"
    )
    yield Formula(
        f'"margin" = {{1}}/{{‖w^*‖}} {v.over_norm(1)}\n"width" = {{2}}/{{‖w^*‖}} {v.over_norm(2)}'
    )


def function(s: Setting, v: Solved) -> Iterator[Block]:
    """Yield the formula for f(x), and say how it gives a prediction."""
    general = f"w{s.best}·x" if s.linear else f"Σ_i {s.outline.coefficient} K(x_i, x)"
    steps = [f"f(x) = {general}{s.plus_constant}{'' if s.no_b else s.best}"]
    if not s.linear and len(v.support) <= MOST_ROWS:
        kernels = [(v.coef[i] * v.scale, _kernel_at(s, i)) for i in v.support]
        steps.append(total([*kernels, (v.b * v.scale, "")]))
    if terms := polynomial(s, v):
        steps.append(total((c * v.scale, symbol) for c, symbol in terms))
    count = s.problem.n_features
    if count > 1 and s.few_features and (terms or s.problem.kernel == "poly"):
        yield say(f"For a new point $x = ({', '.join(named('x', k) for k in range(count))})$:")
    yield Formula(chain(steps))
    if s.problem.is_classifier:
        yield from _classifier(s, v)
    elif s.problem.is_regressor:
        yield say("The prediction at a new point $x$ is $f(x)$.")
    else:
        yield say("A new point $x$ is inside the region if $f(x) ≥ 0$, and otherwise an outlier.")


def divided_by_rho(s: Setting, v: Solved) -> Iterator[Block]:
    yield say(
        "Dividing $w$ and $b$ by $ρ$ moves no boundary, and puts the margin's edges at "
        "$f(x) = ±1$, as in the C-SVC. LIBSVM, scikit-learn and our pictures use that scale:"
    )
    lines = [f"{{w}}/{{ρ}} = {w}"] if (w := v.w_text()) else []
    lines += [f"{{b}}/{{ρ}} {equals(v.b)}", f'"margin" = {{ρ}}/{{‖w‖}} {v.over_norm(1)}']
    yield Formula("\n".join(lines))


def _classifier(s: Setting, v: Values) -> Iterator[Block]:
    if not v.w_squared:
        yield say(
            f"It is constant, so the classifier gives ${label(1 if v.b >= 0 else -1)}$ everywhere."
        )
    else:
        left = boundary(s, v) or "f(x)"
        name = "hyperplane" if s.linear else "boundary"
        yield say(f"The {name}, and the classifier, in which $sign 0 = +1$:")
        yield Formula(f"{left} = 0\nh(x) = sign({left})")
    yield say(f"It misclassifies {points_text(misclassified(s, v.margins))}.")


def misclassified(s: Setting, margins: Sequence[Number]) -> list[int]:
    return [i for i in s.rows if margins[i] < 0 or (margins[i] == 0 and s.y[i] < 0)]


def boundary(s: Setting, v: Values) -> str | None:
    """Write the left side of the boundary's equation, or None unless it is a short polynomial."""
    terms = polynomial(s, v)
    return total(_in_whole_numbers(terms)) if any(c for c, symbol in terms if symbol) else None


def polynomial(s: Setting, v: Values) -> list[tuple[Any, str]]:
    """Return f(x) as (coefficient, monomial) terms, or [] unless it is a short polynomial."""
    if phi := s.feature_map:
        mix = phi.mix((v.coef[i], s.point(i)) for i in v.support or [0])
        sums: dict[Monomial, Any] = {}
        for weight, size, p in zip(phi.weights, mix, phi.polynomials, strict=True):
            if p.degree == 0 and s.free_b:
                continue  # this term is a multiple of Σ α y, which is 0 apart from rounding
            for monomial, coefficient in p.terms.items():
                sums[monomial] = sums.get(monomial, 0) + weight * size * coefficient.low
        sums[()] = sums.get((), 0) + v.b
        return [(sums[m], monomial_text(m)) for m in sorted(sums, key=len, reverse=True)]
    if v.w is None or not s.few_features:
        return []
    return [*((c, coordinate("x", k, len(v.w))) for k, c in enumerate(v.w)), (v.b, "")]


def _in_whole_numbers(terms: list[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """Multiply the terms by a positive number, if that makes their coefficients small integers."""
    if not all(isinstance(c, Fraction) for c, _ in terms):
        return terms
    scale = Fraction(
        math.lcm(*(c.denominator for c, _ in terms)), math.gcd(*(c.numerator for c, _ in terms))
    )
    scaled = [(c * scale, symbol) for c, symbol in terms]
    return scaled if all(abs(c) < 10**4 for c, _ in scaled) else terms


def _kernel_at(s: Setting, i: int) -> str:
    """Write K(x_i, x) with the numbers of point i."""
    problem, exact = s.problem, s.problem.exact
    if not s.few_features or problem.kernel not in ("poly", "rbf"):
        return f"K({named('x', i)}, x)"
    if problem.kernel == "rbf":
        return f"exp({total([(datum(-exact.gamma), f'‖x − {factor(s.point_text(i))}‖^2')])})"
    linear = [
        (exact.gamma * c, coordinate("x", k, problem.n_features)) for k, c in enumerate(s.point(i))
    ]
    return f"({total([*linear, (exact.coef0, '')])})^{problem.degree}"


def strong_duality(s: Setting, v: Solved) -> Iterator[Block]:
    w_squared = v.w_squared * v.scale**2
    parts = primal.cost_terms(s, w_squared, v.b, v.slacks, v.t)
    steps = [primal.cost(s)]
    if len(parts) > 1:
        steps.append(" + ".join(map(number, parts)).replace("+ −", "− "))
    D = "−D(α^*)" if s.is_c_svc else "−D"
    yield Formula(
        f'"primal:"  {" = ".join(steps)} {equals(sum(parts))}\n'
        f'"dual:"  {D} = {duality.value(s, v.alpha, w_squared)[1]}'
    )
    yield say(
        "No feasible primal value is below a feasible dual value, so equal values prove both "
        "optimal."
    )
