"""The derivation's steps from the Gram matrix to the dual program."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from qp_svm.data.arrays import Objects
from qp_svm.derivation import lagrangian, primal
from qp_svm.derivation.setting import Setting, named, squared
from qp_svm.derivation.substitution import linear_terms, ridge, substitution
from qp_svm.display import Block, Formula, Heading, Matrix, say
from qp_svm.display.numbers import Number, Terms, equals, number, total

MOST_ROWS_ELIMINATED = 5
_MATRIX_WIDTH = 62  # this many characters fit across a terminal or a printed page


def gram_matrix(s: Setting) -> Iterator[Block]:
    entry = "x_i·x_j" if s.linear else "K(x_i, x_j)"
    yield say(f"Once $w$ is replaced, the points enter $L$ only through $K_{{ij}} = {entry}$.")
    if not s.few_rows:
        yield say(f"The matrix $K$ has {s.problem.n_rows:,} rows and columns.")
        return
    yield from _matrix("K", np.array(s.gram, dtype=object))
    if s.problem.is_classifier and len(s.y) <= MOST_ROWS_ELIMINATED:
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
    yield from substitution(s)
    yield Heading("The dual program", 2)
    yield from _in_symbols(s)
    if s.few_rows:
        yield from _with_numbers(s)


def _in_symbols(s: Setting) -> Iterator[Block]:
    kernel = "K_{ij}"
    if s.penalised:
        kernel = f"(K_{{ij}} + {number(s.B_squared)})"
        yield say(
            f"Since $({lagrangian.coefficient_sum(s)})^2 = Σ_i Σ_j {s.outline.product}$, the term "
            f"that came from $b$ adds ${number(s.B_squared)}$ to every $K_{{ij}}$."
        )
    terms: Terms = [(1, f"½ Σ_i Σ_j {s.outline.product} {kernel}")]
    if s.squared:
        terms.append((1, ridge(s)))
    terms += [(-sign, term) for sign, term in s.outline.linear]
    constraints = [f"{lagrangian.coefficient_sum(s)} = 0"] if s.free_b else []
    if s.outline.width:
        constraints.append(f"{lagrangian.alpha_sum(s)} = {s.outline.width.rate}")
    yield say("The dual maximises this $L$. That is the same as minimising $D = −L$:")
    yield Formula(
        f"min_{{{_unknowns(s)}}} D({_unknowns(s)}) = {total(terms)}\n"
        f'"subject to" {",  ".join(constraints + _bounds(s, s.C))}'
    )
    if s.capped:
        yield say(f"The upper bound comes from $α_i = {s.C} − μ_i$ and $μ_i ≥ 0$.")
    elif s.squared:
        yield say(
            f"So squared slack adds $1/(2{s.C})$ to the diagonal of $K$, and puts no upper bound "
            "on $α$."
        )


def _with_numbers(s: Setting) -> Iterator[Block]:
    H = s.hessian(s.rows)
    terms = _quadratic_terms(list(map(s.coefficient_name, s.rows)), H)
    if s.problem.is_regressor:
        terms += [(s.ridge(c.row) / 2, squared(c.name("α"))) for c in s.constraints]
    constraints = lagrangian.equalities(s) + _bounds(s, s.C if s.weighted else number(s.price(0)))
    yield say("With the numbers in it, and multiplied out:")
    yield Formula(
        f'D = {total(terms + linear_terms(s, -1))}\n"subject to" {",  ".join(constraints)}'
    )
    if s.is_c_svc and s.free_b and len(s.rows) <= MOST_ROWS_ELIMINATED:
        others, last, M = s.rows[:-1], s.rows[-1], elimination(s)
        rest = total(zip(M[-1], (named("α", i) for i in others), strict=True))
        yield say(f"The equality gives ${named('α', last)} = {rest}$, which leaves")
        yield Formula(f"D = {quadratic(others, M.T @ H @ M, M.sum(axis=0))}")


def _unknowns(s: Setting) -> str:
    return ", ".join(f"α{side.star}" for side in s.sides)


def _bounds(s: Setting, cap: str) -> list[str]:
    alphas = [f"α_i{side.star}" for side in s.sides]
    return [f"0 ≤ {alpha} ≤ {cap}" if s.capped else f"{alpha} ≥ 0" for alpha in alphas]


def elimination(s: Setting) -> Objects:
    """Return the matrix M with α = M a, where a holds the α that are not eliminated.

    With a free b, Σ α y = 0 determines the last α from the others. Otherwise a is all of α.
    """
    y, M = np.array(s.y)[s.rows], np.eye(len(s.rows), dtype=int)
    return (np.vstack([M[:-1, :-1], -y[-1] * y[:-1]]) if s.free_b else M).astype(object)


def quadratic(rows: Sequence[int], H: Objects, p: Sequence[Number], constant: Number = 0) -> str:
    """Write ½ αᵀHα − pᵀα + constant, multiplied out."""
    alpha = [named("α", i) for i in rows]
    linear = [(-c, a) for c, a in zip(p, alpha, strict=True)]
    return total([*_quadratic_terms(alpha, H), *linear, (constant, "")])


def _quadratic_terms(names: Sequence[str], H: Objects) -> Terms:
    squares: Terms = [(H[k, k] * Fraction(1, 2), f"{a}^2") for k, a in enumerate(names)]
    pairs = combinations(range(len(names)), 2)
    return squares + [(H[j, k], names[j] + names[k]) for j, k in pairs]


def value(s: Setting, alpha: Sequence[Number], w_squared: Number) -> tuple[Number, str]:
    """Return the dual's value −D(α), and the text of its calculation. `w_squared` is ‖w(α)‖²."""
    costs = {"½‖w‖^2": w_squared / 2}
    if s.penalised:
        b_over_B_squared = sum(c.sign * alpha[c.place] for c in s.constraints)
        costs[primal.b_cost(s)] = s.B_squared * b_over_B_squared**2 / 2
    if s.squared:
        costs[ridge(s)] = sum(s.ridge(c.row) * alpha[c.place] ** 2 for c in s.constraints) / 2
    gain = sum(target * a for target, a in zip(s.targets, alpha, strict=True) if a)
    result = gain - sum(costs.values())
    working = total([*s.outline.linear, *((-1, cost) for cost in costs)])
    if s.outline.linear:
        parts = [gain]
        if s.problem.uses("epsilon"):  # show the two parts of the gain, Σ y β − ε Σ (α + α*)
            tube = s.problem.exact.epsilon * sum(alpha)
            parts = [gain + tube, tube]
        working += f" = {' − '.join(map(number, [*parts, *costs.values()]))}"
    return result, f"{working} {equals(result)}"
