"""Check that a student's constraints allow exactly the same α as the true dual's.

The two sets are compared by linear programs, so every equivalent way to write them is right.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qp_svm.derivation.algebra import Polynomial, Variable
from qp_svm.derivation.algebra.polynomials import in_order
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip
from qp_svm.derivation.marking.polynomial_key import prices
from qp_svm.derivation.marking.reading.constraints import Constraint
from qp_svm.derivation.marking.reading.typed_formula import Formula
from qp_svm.derivation.setting import named

# Each constraint is scaled so that its largest coefficient is 1. This tolerance is larger than the
# error of the linear programs.
_TOLERANCE = 1e-6


def constraint_slip(key: Key, dual: Formula) -> Slip | None:
    """Return the mistake in the constraints of a student's dual, or None if they are right."""
    if not dual.constraints:
        return Slip.plain("missing-constraint", "The dual's constraints are missing.")
    true, n = dict(_true_constraints(key)), key.truth.problem.n_rows
    for constraint in dual.constraints:
        if not _is_implied(constraint, list(true.values()), n):
            text = f"Your constraint ${_text(constraint)}$ is not one of the dual's."
            return Slip.plain("false-constraint", text)
    given = list(dual.constraints)
    if any(Variable("α", i + 1) not in dual.itself.variables for i in key.setting.rows):
        # The student used Σ α y = 0 to eliminate an α, and need not write that equality again.
        given += [constraint for constraint in true.values() if constraint.is_equality]
    for name, constraint in true.items():
        if not _is_implied(constraint, given, n):
            hint = "A constraint is missing."
            return Slip("missing-constraint", f"The constraint ${name}$ is missing.", hint)
    return None


def true_constraints_text(key: Key) -> str:
    """Return the true dual's constraints as the text of a formula."""
    true = dict(_true_constraints(key))
    parts = [_text(constraint) for constraint in true.values() if constraint.is_equality]
    for i, C in prices(key.truth.problem).items():
        alpha = named("α", i)
        parts.append(f"0 ≤ {alpha} ≤ {C}" if key.setting.capped else f"{alpha} ≥ 0")
    return ", ".join(parts)


def _true_constraints(key: Key) -> Iterator[tuple[str, Constraint]]:
    """Yield the name and the constraint, for each constraint of the true dual."""
    rows, y = prices(key.truth.problem), key.setting.y
    alpha = {i: Polynomial.variable("α", i + 1) for i in rows}
    if key.setting.free_b:
        yield "Σ_i α_i y_i = 0", Constraint(Polynomial.sum(alpha[i] * y[i] for i in rows), True)
    for i, C in rows.items():
        yield f"{named('α', i)} ≥ 0", Constraint(alpha[i], False)
        if C is not None and key.setting.capped:
            yield f"{named('α', i)} ≤ C", Constraint(Polynomial.constant(C) - alpha[i], False)


def _is_implied(constraint: Constraint, others: list[Constraint], n: int) -> bool:
    """Whether every α that meets the others meets this constraint too."""
    from scipy.optimize import linprog

    known = np.array([row for other in others for row in _rows(other, n)])
    for row in _rows(constraint, n):
        # Minimise the constraint's left side. Requiring that side to be ≥ −1 keeps it bounded.
        A, b = -np.vstack([known, row])[:, :n], np.append(known[:, n], row[n] + 1)
        least = linprog(row[:n], A_ub=A, b_ub=b, bounds=(None, None))
        if not least.success or least.fun + row[n] < -_TOLERANCE:
            return False
    return True


def _rows(constraint: Constraint, n: int) -> list[np.ndarray]:
    """Return the constraint as rows (c, d) that mean c·α + d ≥ 0. An equality gives two rows."""
    polynomial = constraint.polynomial
    row = [polynomial[(Variable("α", i + 1),)].middle for i in range(n)] + [polynomial[()].middle]
    largest = max(map(abs, row)) or 1
    scaled = np.array([float(c / largest) for c in row])
    return [scaled, -scaled] if constraint.is_equality else [scaled]


def _text(constraint: Constraint) -> str:
    """Write the constraint with every α on the left, and a positive first coefficient."""
    polynomial, sign = constraint.polynomial, "=" if constraint.is_equality else "≥"
    if polynomial.terms and polynomial[in_order(polynomial.terms)[0]].middle < 0:
        polynomial, sign = -polynomial, sign.replace("≥", "≤")
    left = replace(polynomial, terms={m: c for m, c in polynomial.terms.items() if m})
    return f"{left} {sign} {Polynomial.constant(-polynomial[()])}"
