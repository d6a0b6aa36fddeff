"""The derivation's middle steps: from the Lagrangian to the dual program."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from qp_svm.data.arrays import Objects
from qp_svm.derivation import primal
from qp_svm.derivation.setting import Setting, named
from qp_svm.display import Block, Formula, Matrix, say
from qp_svm.display.numbers import Number, equals, number, total

MOST_ROWS_ELIMINATED = 5
_MATRIX_WIDTH = 62  # characters that fit a terminal or a printed page


def lagrangian(s: Setting) -> Iterator[Block]:
    and_mu = ", and its $ξ_i ≥ 0$ a multiplier $μ_i ≥ 0$" * s.capped
    yield say(f"Give each point's constraint a multiplier $α_i ≥ 0${and_mu}:")
    variables, multipliers = primal.variables(s), "α, μ" if s.capped else "α"
    yield Formula(
        f"L({variables}, {multipliers}) = {primal.cost(s)} "
        f"− Σ_i α_i[y_i({s.f_i}) − 1{' + ξ_i' * (not s.hard)}]{' − Σ_i μ_i ξ_i' * s.capped}"
    )
    if s.written_out:
        lines = [f"L = {primal.objective(s)}"]
        for i in s.rows:
            slack = f" + {named('ξ', i)}" * (not s.hard)
            its_sign = f" − {named('μ', i)}{named('ξ', i)}" * s.capped
            lines.append(f"  − {named('α', i)}[{primal.margin(s, i)} − 1{slack}]{its_sign}")
        yield Formula("\n".join(lines))
    minimum, maximum = f"min_{{{variables}}}", f"max_{{{multipliers} ≥ 0}}"
    yield say(
        "Maximising $L$ over the multipliers gives the primal objective where every constraint "
        "holds, and $∞$ where one does not. So the primal is min-max, and the dual is max-min. "
        "Max-min can never exceed min-max; here the objective is convex and the constraints are "
        "linear, so if they can be met the two are equal:"
    )
    yield Formula(f"{minimum} {maximum} L = {maximum} {minimum} L")


def stationarity(s: Setting) -> Iterator[Block]:
    yield say("At the inner minimum every derivative of $L$ is 0:")
    lines = [f"{{∂L}}/{{∂w}} = w − Σ_i α_i y_i {s.x_i} = 0  ⇒  w = Σ_i α_i y_i {s.x_i}"]
    if s.free_b:
        lines.append("{∂L}/{∂b} = −Σ_i α_i y_i = 0  ⇒  Σ_i α_i y_i = 0")
    elif s.penalised:
        slope = total([(1 / s.B_squared, "b")])
        lines.append(f"{{∂L}}/{{∂b}} = {slope} − Σ_i α_i y_i = 0  ⇒  b = {b_from_alpha(s)}")
    if s.capped:
        lines.append(f"{{∂L}}/{{∂ξ_i}} = {s.C} − α_i − μ_i = 0  ⇒  α_i = {s.C} − μ_i ≤ {s.C}")
    elif s.squared:
        lines.append(f"{{∂L}}/{{∂ξ_i}} = 2{s.C} ξ_i − α_i = 0  ⇒  ξ_i = {{α_i}}/{{2{s.C}}}")
    yield Formula("\n".join(lines))
    if not s.free_b:
        cause = "no $b$" if s.no_b else "$b$ penalised"
        yield say(f"With {cause}, nothing asks for $Σ_i α_i y_i = 0$.")
    lines = []
    for k, w in enumerate(primal.w_symbols(s) if s.written_out else []):
        terms = ((_signed(s.y[i], (s.features(i) or [])[k]), named("α", i)) for i in s.rows)
        lines.append(f"{w} = {total(terms)}")
    if s.few_rows and s.free_b:
        lines.append(balance(s))
    elif s.few_rows and s.penalised:
        lines.append(f"b = {total((s.B_squared * s.y[i], named('α', i)) for i in s.rows)}")
    if lines:
        yield say("With the numbers in them:")
        yield Formula("\n".join(lines))


def _signed(y: int, text: str) -> str:
    return text if y > 0 else text[1:] if text.startswith("−") else "−" + text


def balance(s: Setting) -> str:
    """Σ α_i y_i = 0, written out."""
    return total((s.y[i], named("α", i)) for i in s.rows) + " = 0"


def b_from_alpha(s: Setting) -> str:
    """A penalised b."""
    return total([(s.B_squared, "Σ_i α_i y_i")])


def gram_matrix(s: Setting) -> Iterator[Block]:
    entry = "x_i·x_j" if s.linear else "K(x_i, x_j)"
    yield say(f"Once $w$ is replaced, the points enter $L$ only through $K_{{ij}} = {entry}$.")
    if not s.few_rows:
        yield say(f"The matrix $K$ has {s.problem.n_rows:,} rows and columns.")
        return
    yield from _matrix("K", np.array(s.gram, dtype=object))
    if len(s.y) <= MOST_ROWS_ELIMINATED:
        yield say("With the labels in it, $Q_{ij} = y_i y_j K_{ij}$:")
        yield from _matrix("Q", np.outer(s.y, s.y) * np.array(s.gram, dtype=object))


def _matrix(name: str, values: Objects) -> Iterator[Block]:
    entries, n = [list(map(number, row)) for row in values], len(values)
    step = max(1, _MATRIX_WIDTH // (2 + max(len(entry) for row in entries for entry in row)))
    for start in range(0, n, step):
        if step < n:
            yield say(f"Columns {start + 1} to {min(start + step, n)}:")
        yield Matrix(name, [row[start : start + step] for row in entries])


def dual(s: Setting) -> Iterator[Block]:
    kernel = f"(K_{{ij}} + {number(s.B_squared)})" if s.penalised else "K_{ij}"
    square, ridge = f"½ Σ_i Σ_j α_i α_j y_i y_j {kernel}", _ridge(s)
    yield say(
        "Put the stationarity conditions into $L$. Only $α$ is left, and what there is to "
        f"maximise is $Σ_i α_i − {square}{ridge and ' − ' + ridge}$. With its sign changed:"
    )
    box = f"0 ≤ α_i ≤ {s.C}" if s.capped else "α_i ≥ 0"
    yield Formula(
        f"min_α D(α) = {square}{ridge and ' + ' + ridge} − Σ_i α_i\n"
        f'"subject to" {"Σ_i α_i y_i = 0,  " * s.free_b}{box}'
    )
    if s.squared:
        yield say(
            f"So squared slack adds $1/(2{s.C})$ to the diagonal of $K$, and puts no upper bound "
            "on $α$."
        )
    if not s.few_rows:
        return
    if s.capped and not s.weighted:
        box = f"0 ≤ α_i ≤ {number(s.problem.exact.C or 0)}"
    H, n = s.hessian(s.rows), len(s.rows)
    constraints = f"{balance(s)},  {box}" if s.free_b else box
    yield say("With the numbers in it:")
    yield Formula(f'D = {quadratic(s.rows, H, [1] * n)}\n"subject to" {constraints}')
    if s.free_b and n <= MOST_ROWS_ELIMINATED:
        (*others, last), M = s.rows, elimination(s)
        rest = total(zip(M[-1], (named("α", i) for i in others), strict=True))
        yield say(f"The equality gives ${named('α', last)} = {rest}$, which leaves")
        yield Formula(f"D = {quadratic(others, M.T @ H @ M, M.sum(axis=0))}")


def _ridge(s: Setting) -> str:
    return f"Σ_i {{α_i^2}}/{{4{s.C}}}" * s.squared


def elimination(s: Setting) -> Objects:
    """M, where α = Ma. With a free b, a is all of α but the last, which the equality gives."""
    y, M = np.array(s.y)[s.rows], np.eye(len(s.rows), dtype=int)
    return (np.vstack([M[:-1, :-1], -y[-1] * y[:-1]]) if s.free_b else M).astype(object)


def quadratic(rows: Sequence[int], H: Objects, p: Sequence[Number], constant: Number = 0) -> str:
    """½ αᵀHα − pᵀα + constant, multiplied out."""
    alpha = [named("α", i) for i in rows]
    squares = [(H[k, k] * Fraction(1, 2), f"{a}^2") for k, a in enumerate(alpha)]
    pairs = combinations(range(len(rows)), 2)
    products = [(H[j, k], alpha[j] + alpha[k]) for j, k in pairs]
    linear = ((-c, a) for c, a in zip(p, alpha, strict=True))
    return total([*squares, *products, *linear, (constant, "")])


def value(s: Setting, alpha: Sequence[Number], w_squared: Number) -> tuple[Number, str]:
    """−D(α), and its working. `w_squared` is that of w = Σ α_i y_i x_i."""
    costs = {"½‖w‖^2": w_squared / 2}
    if s.penalised:
        costs[primal.b_cost(s)] = s.B_squared * sum(alpha[i] * s.y[i] for i in s.rows) ** 2 / 2
    if s.squared:
        costs[_ridge(s)] = sum(s.ridge(i) * alpha[i] ** 2 for i in s.rows) / 2
    result = sum(alpha) - sum(costs.values())
    added = " − ".join(map(number, [sum(alpha), *costs.values()]))
    return result, f"Σ_i α_i − {' − '.join(costs)} = {added} {equals(result)}"
