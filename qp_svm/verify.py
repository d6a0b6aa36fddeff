"""Check a certificate that `qp-svm solve --certificate` wrote: python verify.py FILE

This file needs only Python 3.9's standard library, so it runs anywhere. It uses weak duality:

    the dual objective at any feasible α  ≤  the optimum  ≤  the primal objective at any w and b

It computes both sides for the certificate's α and b, with w = Σ coef_i φ(x_i). The claim is proved
if both lie in the interval `objective`. Only exp is not exact, and its error is bounded.
The exit status is 0 if the claim follows, 1 if it does not, and 2 if the file cannot be read.

This file has three parts: the mathematics, reading the certificate, and the verdict.
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from math import comb, inf, lcm
from pathlib import Path
from typing import Any, NamedTuple

# A certificate may come from anyone, so its size is limited. All that qp-svm can prove fits.
MAX_BYTES, MAX_ROWS, MAX_CLASSES, MAX_DEGREE, MAX_DIGITS = 2**28, 2_000_000, 200, 100, 2000
# The most bits in a numerator, or in the common denominator, of the data and of the answer.
MAX_DATA_BITS, MAX_ANSWER_BITS = 12_000, 500_000
ANSWER_KEYS = ("alpha", "b", "rho", "epsilon")
DIGITS = "[0-9]{1,150000}"
NUMERAL = re.compile(rf"(-?{DIGITS}(?:\.[0-9]{{1,999}})?(?:e[+-]?[0-9]{{1,3}})?)(?:/({DIGITS}))?")

Json = dict[str, Any]  # A JSON object, in which every number is kept as text.
Row = dict[int, Any]  # It maps a column to its value. Zeros are left out.
Exact = Any  # A whole number or a Fraction. An objective can also be `inf`.


class Data(NamedTuple):
    X: list[Row]
    y: list[Exact]  # ±1 for two classes, or a regressor's targets
    weights: list[Exact]  # C_i is C times the weight of row i


class Damaged(Exception):
    """The file is not a certificate that can be checked."""


class Unproved(Exception):
    """The certificate can be read, but it does not prove its claim."""


def require(holds: object, otherwise: Exception) -> None:
    if not holds:
        raise otherwise


# ---- The mathematics


class Terms(NamedTuple):
    """The terms in which the five SVMs differ. With f(x) = w·φ(x) + b, each has this form:

    primal:  minimise ½‖w‖² + extra + Σ C_k ξ_k,  where s_k f(x_k) ≥ m_k − ξ_k and ξ_k ≥ 0
    dual:    maximise gain − ½‖w‖²,  where 0 ≤ α_k ≤ C_k and w = Σ s_k α_k φ(x_k)

    There is one constraint k for each row. A regressor has two, one for each side of its tube.
    """

    s: list[int]
    m: list[Exact]
    b: Exact
    gain: Exact = 0
    extra: Exact = 0


class Bounds(NamedTuple):
    dual: Exact
    primal: Exact
    w: Row | None  # for the linear kernel


def formulation(p: Json, answer: Json, alpha: list, y: list, sum_of_C: Exact) -> Terms:
    svm, n, b = p["svm"], len(y), number(answer["b"])
    if svm == "c-svc":
        return Terms(s=y, m=[1] * n, b=b, gain=sum(alpha))
    nu_n = 0 if svm == "epsilon-svr" else positive(p["nu"]) * sum_of_C
    if svm == "nu-svc":  # The certificate gives b divided by ρ.
        rho = positive(answer["rho"])
        require(sum(alpha) >= nu_n, Unproved("the sum of alpha is less than nu n"))
        return Terms(s=y, m=[rho] * n, b=b * rho, extra=-nu_n * rho)
    if svm == "one-class":  # Here ρ = −b.
        require(sum(alpha) == nu_n, Unproved("the sum of alpha is not nu n"))
        return Terms(s=[1] * n, m=[0] * n, b=b, extra=nu_n * b)
    epsilon = number(p["epsilon"] if svm == "epsilon-svr" else answer["epsilon"])
    require(epsilon >= 0, Unproved("epsilon is negative"))
    s, m = [1] * n + [-1] * n, [t - epsilon for t in y] + [-t - epsilon for t in y]
    gain = sum(y[i] * (alpha[i] - alpha[n + i]) for i in range(n))
    if svm == "epsilon-svr":
        return Terms(s, m, b, gain - epsilon * sum(alpha))
    require(sum(alpha) <= nu_n, Unproved("the sum of alpha is more than C nu n"))
    return Terms(s, m, b, gain, extra=nu_n * epsilon)


def bounds(p: Json, data: Data, answer: Json, digits: int) -> Bounds:
    """Return a lower bound on the dual objective, and an upper bound on the primal, at this answer.

    Any error in the kernel is included, so it can only make the bounds wider.
    """
    svm, n = p["svm"], len(data.y)
    is_hard = svm == "c-svc" and p["C"] == "inf"
    C = 1 if is_hard or svm in ("nu-svc", "one-class") else positive(p["C"])
    count = 2 * n if svm.endswith("svr") else n
    alpha = numbers("alpha", answer["alpha"], count, MAX_ANSWER_BITS)
    s, m, b, gain, extra = formulation(p, answer, alpha, data.y, C * sum(data.weights))

    coef: list[Exact] = [sum(s[k] * alpha[k] for k in range(i, len(s), n)) for i in range(n)]
    g, error, w = kernel_sums(p, data.X, coef, digits)  # g_i = w·φ(x_i), to within `error`
    square = sum(coef[i] * g[i] for i in range(n)) + error * sum(map(abs, coef))  # ≥ ‖w‖²
    dual, primal = gain - square / 2, extra + square / 2
    if p["intercept"] == "penalised":
        scaling = positive(p.get("intercept_scaling", "1"))
        dual, primal = dual - (scaling * sum(coef)) ** 2 / 2, primal + (b / scaling) ** 2 / 2
    elif p["intercept"] == "none":
        require(b == 0, Unproved("b is not 0, and the problem has no intercept"))
    elif svm != "one-class":
        require(sum(coef) == 0, Unproved("alpha breaks the dual's equality"))
    # Here w = 0, so multiplying α makes the dual objective as large as we like.
    if is_hard and dual == gain > 0:
        dual = inf
    xi = [max(m[k] - s[k] * (g[k % n] + b) + error, 0) for k in range(len(s))]
    caps = [C * data.weights[k % n] for k in range(len(s))]
    dual, primal = with_loss(dual, primal, alpha, xi, caps, "hard" if is_hard else p["loss"])
    return Bounds(dual, primal, w)


def with_loss(dual: Exact, primal: Exact, alpha: list, xi: list, C: list, loss: str) -> tuple:
    """Check that α is within its bounds. Return both objectives with the loss's terms added."""
    counted = [k for k in range(len(C)) if C[k] > 0]
    for k, a in enumerate(alpha):
        cap = C[k] if loss == "hinge" or C[k] == 0 else inf
        require(0 <= a <= cap, Unproved(f"alpha number {k + 1} is outside its bounds"))
    if loss == "hinge":
        return dual, primal + sum(C[k] * xi[k] for k in counted)
    if loss == "squared-hinge":
        ridge = sum(alpha[k] ** 2 / (4 * C[k]) for k in counted)
        return dual - ridge, primal + sum(C[k] * xi[k] ** 2 for k in counted)
    # After w and b are divided by this, no row needs slack.
    margin = 1 - max(xi[k] for k in counted)
    return dual, primal / margin**2 if margin > 0 else inf


def kernel_sums(p: Json, X: list[Row], coef: list[Exact], digits: int) -> tuple:
    """Return (g, error, w), where g_i is within `error` of Σ_j coef_j K(x_i, x_j)."""
    q = denominator([value for x in X for value in x.values()], MAX_DATA_BITS)
    r = denominator(coef, MAX_ANSWER_BITS)
    rows = [{f: int(value * q) for f, value in x.items()} for x in X]  # whole numbers are faster
    totals: dict[Any, int] = {}
    for x, c in zip(rows, coef):
        if c:  # Equal rows are merged into one term.
            totals[frozenset(x.items())] = totals.get(frozenset(x.items()), 0) + int(c * r)
    support = [(dict(x), c) for x, c in totals.items() if c]
    if p["kernel"] == "linear":
        w: Row = {}
        for z, c in support:
            w.update({f: w.get(f, 0) + c * value for f, value in z.items()})
        g = [Fraction(dot(x, w), r * q * q) for x in rows]
        return g, 0, {f: Fraction(value, r * q) for f, value in w.items()}
    K, unit, K_error = kernel(p, q, digits)
    g, start = [], time.monotonic()
    for x in rows:
        g.append(Fraction(sum(c * K(x, z) for z, c in support), r * unit))
        if len(g) == 1 and (seconds := (time.monotonic() - start) * len(rows)) > 10:
            step = f"The kernel of {len(rows):,} rows and {len(support):,} support vectors"
            print(f"{step} will take about {seconds / 60:,.1f} minutes.", file=sys.stderr)
    return g, K_error * Fraction(sum(abs(c) for _, c in support), r), None


def kernel(p: Json, q: int, digits: int) -> tuple[Callable[[Row, Row], int], int, Exact]:
    """Return (K, unit, error) for the polynomial or the RBF kernel.

    K takes two rows that were multiplied by q, and K(x, z) / unit is within `error` of the kernel's
    true value. Weak duality needs a positive semidefinite kernel, which both of these are.
    """
    gamma = positive(p["gamma"]) / q**2
    if p["kernel"] == "poly":
        degree, coef0 = whole(p["degree"], 0, MAX_DEGREE), number(p["coef0"])
        require(coef0 >= 0, Unproved("with a negative coef0 the kernel may be indefinite"))
        u = denominator([gamma, coef0], 3 * MAX_DATA_BITS)
        a, c = int(gamma * u), int(coef0 * u)
        return lambda x, z: (a * dot(x, z) + c) ** degree, u**degree, 0
    decimal = Context(prec=digits)

    def rbf(x: Row, z: Row) -> int:
        distance = sum((x.get(f, 0) - z.get(f, 0)) ** 2 for f in x.keys() | z.keys())
        t = decimal.divide(gamma.numerator * distance, gamma.denominator)
        return int(decimal.scaleb(decimal.exp(decimal.minus(t)), digits))

    # Python rounds t and exp(−t) correctly, and `int` rounds once more. Each of these three errors
    # is under 10/10^digits.
    return rbf, 10**digits, Fraction(30, 10**digits)


def dot(x: Row, z: Row) -> int:
    return sum(value * z.get(f, 0) for f, value in x.items())


# ---- Reading the file


@lru_cache(maxsize=2**16)
def number(text: str) -> Fraction:
    found = NUMERAL.fullmatch(text.lower()) if isinstance(text, str) else None
    if found is None or Decimal(found[2] or 1) == 0:
        raise Damaged(f"{ascii(text)[:40]} is not a number that can be read")
    return Fraction(Decimal(found[1])) / Fraction(Decimal(found[2] or 1))


def positive(text: str) -> Fraction:
    require(number(text) > 0, Damaged(f"{text[:40]} must be above 0"))
    return number(text)


def whole(text: str, least: int, most: int) -> int:
    fits = number(text).denominator == 1 and least <= number(text) <= most
    require(fits, Damaged(f"{text[:40]} is not a whole number from {least} to {most}"))
    return int(number(text))


def numbers(name: str, texts: Any, count: int, bits: int = MAX_DATA_BITS) -> list[Fraction]:
    fits = isinstance(texts, list) and len(texts) == count
    require(fits, Damaged(f"{name} must be a list of {count:,} numbers"))
    denominator(values := [number(text) for text in texts], bits)
    return values


def denominator(values: list[Exact], bits: int) -> int:
    """Return the values' common denominator. Refuse very long numbers, which would be too slow."""
    common, too_long = 1, Damaged(f"its numbers need more than {bits:,} bits")
    for numerator, below in {(value.numerator, value.denominator) for value in values}:
        common = lcm(common, below)
        require(max(common, abs(numerator)).bit_length() <= bits, too_long)
    return common


def read_rows(table: Any) -> list[Row]:
    """A row is a list, or an object from column numbers to values. Zeros are left out."""
    require(isinstance(table, list) and 0 < len(table) <= MAX_ROWS, Damaged("X has a wrong size"))
    widths = {len(x) for x in table if isinstance(x, list)}
    require(len(widths) <= 1, Damaged("the rows of X differ in length"))
    cells = (enumerate(x) if isinstance(x, list) else x.items() for x in table)
    return [{int(f): number(text) for f, text in row if number(text)} for row in cells]


def read_problem(stated: Json) -> Json:
    p = {"svm": "c-svc", "intercept": "free", "loss": "hinge", **stated}
    has_choices = p["svm"] in ("c-svc", "epsilon-svr")
    for key, choices in {
        "svm": ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"],
        "kernel": ["linear", "poly", "rbf"],
        "intercept": ["free", "none", "penalised"] if has_choices else ["free"],
        "loss": ["hinge", "squared-hinge"] if has_choices else ["hinge"],
    }.items():
        require(p[key] in choices, Damaged(f"{key} must be one of: {', '.join(choices)}"))
    return p


def read_data(p: Json) -> Data:
    X, n = read_rows(p["X"]), len(p["X"])
    y = [Fraction(1)] * n if p["svm"] == "one-class" else numbers("y", p["y"], n)
    weights = [Fraction(1)] * n
    if p.get("sample_weight") is not None:
        weights = numbers("sample_weight", p["sample_weight"], n)
    if p.get("class_weight") is not None:
        factors = {number(label): positive(f) for label, f in p["class_weight"].items()}
        require(factors.keys() <= set(y), Damaged("class_weight names a class that is not in y"))
        weights = [weights[i] * factors.get(y[i], 1) for i in range(n)]
    require(min(weights) >= 0 and max(weights) > 0, Damaged("a weight is negative, or all are 0"))
    return Data(X, y, weights)


def two_class_problems(data: Data, answer: Json) -> Iterator[tuple[Data, Json]]:
    """Yield each pair of classes, with its part of the answer. The larger label is +1."""
    rows_of: dict[Exact, list[int]] = {}
    for i, label in enumerate(data.y):
        rows_of.setdefault(label, []).append(i)
    require(2 <= len(rows_of) <= MAX_CLASSES, Damaged(f"y must hold 2 to {MAX_CLASSES} classes"))
    for rows in rows_of.values():
        require(any(data.weights[i] for i in rows), Damaged("every row of a class has weight 0"))
    count = comb(len(rows_of), 2)
    if count == 1:
        answer = {key: [value] for key, value in answer.items()}
    for key, values in answer.items():
        fits = isinstance(values, list) and len(values) == count
        require(fits, Damaged(f"{key} must have an entry for each of the {count} pairs of classes"))
    for k, (minus, plus) in enumerate(combinations(sorted(rows_of), 2)):
        rows = sorted(rows_of[minus] + rows_of[plus])
        signs = [1 if data.y[i] == plus else -1 for i in rows]
        pair = Data([data.X[i] for i in rows], signs, [data.weights[i] for i in rows])
        yield pair, {key: values[k] for key, values in answer.items()}


# ---- The verdict, and what follows from it


def verify(certificate: Json) -> list[str]:
    """Return sentences that say what a certificate proves. Raise `Unproved` if its claim fails."""
    require(certificate.get("format_version") == "1", Damaged("its format_version is not 1"))
    p, claim = read_problem(certificate["problem"]), certificate["objective"]
    require(isinstance(claim, list) and len(claim) == 2, Damaged("objective must be [low, high]"))
    low, high = (inf if end == "inf" else number(end) for end in claim)
    data, digits = read_data(p), whole(certificate.get("digits", "60"), 1, MAX_DIGITS)
    whole_answer = {key: value for key, value in certificate.items() if key in ANSWER_KEYS}
    has_classes = p["svm"].endswith("svc")
    problems = two_class_problems(data, whole_answer) if has_classes else [(data, whole_answer)]
    found = [bounds(p, part, answer, digits) for part, answer in problems]

    duals, primals = [one.dual for one in found], [one.primal for one in found]
    dual, primal = (inf if inf in side else sum(side) for side in (duals, primals))
    proved = f"between {shown(dual, ROUND_FLOOR)} and {shown(primal, ROUND_CEILING)}"
    require(low <= dual and primal <= high, Unproved(f"alpha and b only prove it is {proved}"))
    headline = f"The claim follows ({p['svm']}, {p['kernel']} kernel, {len(data.y):,} rows)."
    if dual == inf:
        classes = "The classes" if len(found) == 1 else "Two of the classes"
        how = " without an intercept" if p["intercept"] == "none" else ""
        return [headline, f"{classes} are not separable{how}: there is no hard margin."]
    return [headline, *consequences(dual, primal, proved), *about_w(p, found)]


def consequences(dual: Exact, primal: Exact, proved: str) -> list[str]:
    """Say what the two objectives prove about the optimal objective, w and f.

    The dual contains the term −½‖w‖², so ½‖w − w*‖² ≤ primal − dual, where w* is the optimal w. The
    Cauchy–Schwarz inequality turns this into a bound on f.
    """
    if dual == primal:
        return [f"The optimal objective is {shown(dual)}. This alpha, w and b are optimal."]
    if primal == inf:
        return [f"The optimal objective is {proved}. Nothing follows for w or f."]
    square, three_digits = 2 * (primal - dual), Context(prec=3, rounding=ROUND_CEILING)
    root = three_digits.sqrt(three_digits.divide(square.numerator, square.denominator))
    error = three_digits.next_plus(root)  # `sqrt` may have rounded down, so go one step up.
    return [
        f"The optimal objective is {proved}.",
        f"w is within {error} of the optimal w.",
        f"At any x, f(x) - b is within {error} * sqrt(K(x, x)) of the optimum's.",
    ]


def about_w(p: Json, found: list[Bounds]) -> Iterator[str]:
    if len(found) > 1:
        yield "The objective is the sum over the pairs of classes. Each pair has its own w and f."
    elif (w := found[0].w) is not None:
        first = ", ".join(f"w{f + 1} is {shown(w[f])}" for f in sorted(w)[:10])
        yield f"Here {first or 'w is 0'}{', and so on' if len(w) > 10 else ''}."
    if p["svm"] == "nu-svc":
        yield "This w, b and f are not divided by rho. So b is the file's b times rho."


def shown(x: Exact, rounding: str | None = None) -> str:
    if x == inf or max(abs(x.numerator), x.denominator) < 10**12:
        return str(x)
    text = str(Context(prec=20, rounding=rounding).divide(x.numerator, x.denominator))
    return text if rounding else f"about {text}"


def main(path: str | Path) -> int:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        require(len(content) <= MAX_BYTES, Damaged(f"it is larger than {MAX_BYTES // 2**20} MB"))
        lines = verify(json.loads(content, parse_int=str, parse_float=str, parse_constant=str))
    except Unproved as error:
        print(f"The claim about the objective does not follow: {error}.")
        return 1
    except KeyError as error:
        cause = f"it has no {error}"
    except (Damaged, OSError, json.JSONDecodeError, UnicodeError) as error:
        cause = str(error)
    except (ArithmeticError, MemoryError):
        cause = "its numbers are too large or too many"
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"a part of it has the wrong form ({ascii(str(error))[:100]})"
    else:
        print("\n".join(lines))
        return 0
    print(f"This certificate cannot be checked: {cause}.", file=sys.stderr)
    return 2


if __name__ == "__main__":
    if len(sys.argv) != 2:
        print("Usage: python verify.py CERTIFICATE", file=sys.stderr)
        sys.exit(2)
    sys.exit(main(sys.argv[1]))
