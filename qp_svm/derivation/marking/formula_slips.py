"""Explain a wrong formula, and check whether it follows from the student's earlier steps.

A slip is a mistake, with the words that explain it to the student.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from qp_svm.derivation.algebra import Monomial, Polynomial, Real
from qp_svm.derivation.algebra.polynomials import monomial_text, real_text
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip, familiar, more_wrong
from qp_svm.derivation.marking.polynomial_key import (
    Comparison,
    compare_boundary,
    compare_dual,
    dual,
)
from qp_svm.derivation.marking.reading.typed_formula import Formula
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.reading.written import Written
from qp_svm.derivation.marking.steps import MAX_MATRIX_POINTS

_IF_ROUNDED = (
    " If you rounded, give each decimal two places and two significant figures, or more: a "
    "shorter one is taken as exact."
)


def formula_slip(key: Key, formula: Formula, step: str) -> Slip:
    given = formula.polynomial
    if step == "boundary" and not key.values.w_squared:
        message = "The optimum has $w = 0$, and so no boundary."
        return Slip("term", message, "Work out $w$ again.")
    if formula.sense and not key.compare(step, given).wrong_terms:
        return familiar("dual-sense" if step == "dual" else "sides")
    term = _first_wrong_term(key.compare(step, given, formula.sense), formula, step)
    for code, comparison in _mistaken(key, formula, step):
        if not comparison.wrong_terms:
            slip = familiar(code)
            return Slip(code, f"{slip.message} {term.message}", f"{slip.hint} {term.hint}")
    if not key.compare(step, formula.loosely, formula.sense).wrong_terms:
        return Slip(term.code, term.message + _IF_ROUNDED, term.hint + _IF_ROUNDED)
    return term


def formula_follows(key: Key, work: Work, step: str) -> bool:
    comparisons = _from_earlier_steps(key, work, step, work.formulas[step])
    return any(not comparison.wrong_terms for comparison in comparisons)


def _first_wrong_term(comparison: Comparison, formula: Formula, step: str) -> Slip:
    first, *others = comparison.wrong_terms
    term = f"${monomial_text(first)}$" if first else "the constant"
    point = next((v.subscript for v in first if v.letter in "αμ"), None)
    if step == "lagrangian" and point:
        term += f", from point {point}'s constraint"
    if step == "boundary" and formula.sense != "sign":
        term += ", with all terms on the left"
    right = comparison.right[first]
    should = real_text(right)
    if step == "boundary" and not first and right.high - right.low > abs(right.middle) / 10**6:
        should = f"{real_text(Real.of(right.low))}$ to ${real_text(Real.of(right.high))}"
    start = f"{comparison.form}, the" if comparison.form else "The"
    where = f"first wrong term is {term}"
    values = f"its coefficient is ${real_text(formula.itself[first])}$, and should be ${should}$"
    more = more_wrong(len(others), "terms")
    # The hint for a boundary does not say whether its scale is right: that would reveal w.
    hint = f"{'The' if step == 'boundary' else start} {where}.{more}"
    return Slip("term", f"{start} {where}: {values}.{more}", hint)


def _mistaken(key: Key, formula: Formula, step: str) -> Iterator[tuple[str, Comparison]]:
    """For each common mistake, compare the student's formula with what that mistake gives."""
    problem, given = key.truth.problem, formula.polynomial
    if step == "lagrangian":
        L = key.compare(step, given).right
        factors: dict[str, Callable[[Monomial], int]] = {
            "missing-half": lambda m: 2 if all(v.letter == "w" for v in m) else 1,
            "constraint-sign": lambda m: -1 if any(v.letter in "αμ" for v in m) else 1,
            "missing-mu": lambda m: 0 if any(v.letter == "μ" for v in m) else 1,
        }
        yield from ((code, Comparison(given, _reweighted(L, k))) for code, k in factors.items())
    elif step == "dual":
        D = dual(problem, key.right_values("Q"))
        duals = {
            "missing-half": _reweighted(D, lambda m: 2 if len(m) == 2 else 1),
            "cross-terms": _reweighted(D, lambda m: Fraction(1, 2) if len(set(m)) == 2 else 1),
            "no-labels": dual(problem, key.right_values("gram")),
        }
        if key.setting.squared:
            duals["missing-ridge"] = dual(problem.replace(loss="hinge"), key.right_values("Q"))
        for code, mistaken in duals.items():
            yield code, compare_dual(problem, given, mistaken, formula.sense)


def _reweighted(p: Polynomial, factor: Callable[[Monomial], int | Fraction]) -> Polynomial:
    return Polynomial.collect((m, c * Real.of(factor(m))) for m, c in p.terms.items())


def _from_earlier_steps(key: Key, work: Work, step: str, formula: Formula) -> Iterator[Comparison]:
    problem, given, numbers = key.truth.problem, formula.polynomial, work.numbers
    if step == "dual":
        signs = [Real.of(a * b) for a in key.setting.y for b in key.setting.y]
        own = {"Q": _as_written(numbers.get("Q", []))}
        own["gram"] = list(map(Real.__mul__, signs, _as_written(numbers.get("gram", []))))
        for Q in filter(None, own.values()):
            yield compare_dual(problem, given, dual(problem, Q), formula.sense)
    elif step == "boundary":
        letter = min(given.variables).letter
        bs = [*_as_written(numbers["b"]), numbers["b"][0].real] if "b" in numbers else []
        for w in _own_ws(key, work):
            for b in bs or key.right_values("b"):
                yield compare_boundary(given, key.space.f(w, b, letter), formula.sense)


def _own_ws(key: Key, work: Work) -> Iterator[list[Real]]:
    numbers = work.numbers
    if "w" in numbers:
        yield _as_written(numbers["w"])
        yield [x.real for x in numbers["w"]]
    if "alpha" in numbers and key.truth.problem.n_rows <= MAX_MATRIX_POINTS:
        yield key.space.w_from(_as_written(numbers["alpha"]))
    if "w" not in numbers and ("alpha" not in numbers or key.accepts("alpha", work.reals("alpha"))):
        yield key.w


def _as_written(numbers: list[Written]) -> list[Real]:
    return [x.itself for x in numbers]
