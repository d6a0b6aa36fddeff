"""Check a certificate that `qp-svm solve --certificate` wrote: python verify.py FILE

It needs only the standard library of Python 3.9, so copy it anywhere. It rests on weak duality:

    the dual objective at any feasible α  ≤  the optimum  ≤  the primal objective at any w and b

It works out both sides for the certificate's α and b, with w = Σ coef_i φ(x_i). The claim follows
if both are within `objective`. All arithmetic is exact, except exp, whose error is bounded.
The exit status is 0 if the claim follows, 1 if it does not, and 2 if the file cannot be read.
"""

from __future__ import annotations

import json
import re
import sys
import time
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from math import inf, lcm
from pathlib import Path
from typing import Any

# A certificate is untrusted. These limits are above all that qp-svm can prove.
MAX_BYTES, MAX_ROWS, MAX_CLASSES, MAX_DEGREE, MAX_DIGITS = 2**28, 2_000_000, 200, 100, 2000
MAX_DATA_BITS, MAX_ANSWER_BITS = 12_000, 500_000  # of numbers over their common denominator
DIGITS = "[0-9]{1,150000}"
NUMERAL = re.compile(rf"(-?{DIGITS}(?:\.[0-9]{{1,999}})?(?:e[+-]?[0-9]{{1,3}})?)(?:/({DIGITS}))?")

Json = dict[str, Any]  # with every number as text
Row = dict[int, Any]  # from a column to its value, without the zeros
Exact = Any  # a whole number or a Fraction; or `inf`, for an objective


class Damaged(Exception):
    """The file is not a certificate that can be checked."""


class Unproved(Exception):
    """The claim does not follow."""


def require(holds: object, otherwise: Exception) -> None:
    if not holds:
        raise otherwise


# ---- The mathematics


def formulation(p: Json, answer: Json, alpha: list, y: list, total: Exact) -> tuple:
    """(s, m, gain, extra, b) for each of the five problems. `total` is Σ C_i.

    α_k is the multiplier of the constraint s_k f(x_k) ≥ m_k − ξ_k, and a regressor has two for each
    row. `gain` is the dual's linear term, and `extra` is the primal's term in ρ, ε or b.
    """
    svm, n, b = p["svm"], len(y), number(answer["b"])
    if svm == "c-svc":
        return y, [1] * n, sum(alpha), 0, b
    nu_n = 0 if svm == "epsilon-svr" else positive(p["nu"]) * total
    if svm == "nu-svc":  # its b is given divided by ρ
        rho = positive(answer["rho"])
        require(sum(alpha) >= nu_n, Unproved("the sum of alpha is less than nu n"))
        return y, [rho] * n, 0, -nu_n * rho, b * rho
    if svm == "one-class":
        require(sum(alpha) == nu_n, Unproved("the sum of alpha is not nu n"))
        return [1] * n, [0] * n, 0, nu_n * b, b
    epsilon = number((p if svm == "epsilon-svr" else answer)["epsilon"])
    require(epsilon >= 0, Unproved("epsilon is negative"))
    s, m = [1] * n + [-1] * n, [t - epsilon for t in y] + [-t - epsilon for t in y]
    gain = sum(y[i] * (alpha[i] - alpha[n + i]) for i in range(n))
    if svm == "epsilon-svr":
        return s, m, gain - epsilon * sum(alpha), 0, b
    require(sum(alpha) <= nu_n, Unproved("the sum of alpha is more than C nu n"))
    return s, m, gain, nu_n * epsilon, b


def bounds(p: Json, X: list[Row], y: list[Exact], v: list[Exact], answer: Json) -> tuple:
    """(dual, primal, w) for one problem with weights v. w is None unless the kernel is linear."""
    svm, n = p["svm"], len(y)
    is_hard = svm == "c-svc" and p["C"] == "inf"
    C = 1 if is_hard or svm in ("nu-svc", "one-class") else positive(p["C"])
    alpha = numbers(answer["alpha"], 2 * n if svm.endswith("svr") else n, MAX_ANSWER_BITS)
    s, m, gain, extra, b = formulation(p, answer, alpha, y, C * sum(v))

    coef = [sum(s[k] * alpha[k] for k in range(i, len(s), n)) for i in range(n)]
    g, error, w = kernel_sums(p, X, coef, answer["digits"])  # g_i = w·φ(x_i), to within `error`
    square = sum(coef[i] * g[i] for i in range(n)) + error * sum(map(abs, coef))  # ‖w‖², or more
    dual, primal = gain - square / 2, extra + square / 2
    if p["intercept"] == "penalised":
        scaling = positive(p.get("intercept_scaling", "1"))
        dual, primal = dual - (scaling * sum(coef)) ** 2 / 2, primal + (b / scaling) ** 2 / 2
    elif p["intercept"] == "none":
        require(b == 0, Unproved("b is not 0, and the problem has no intercept"))
    elif svm != "one-class":
        require(sum(coef) == 0, Unproved("alpha breaks the dual's equality"))
    if is_hard and dual == gain > 0:  # w is 0, so the dual grows without end along multiples of α
        dual = inf
    xi = [max(m[k] - s[k] * (g[k % n] + b) + error, 0) for k in range(len(s))]
    caps = [C * v[k % n] for k in range(len(s))]
    dual, primal = with_loss(dual, primal, alpha, xi, caps, "hard" if is_hard else p["loss"])
    return dual, primal, w


def with_loss(dual: Exact, primal: Exact, alpha: list, xi: list, C: list, loss: str) -> tuple:
    """Both objectives with their terms for the slacks ξ, once α is seen to be within its bounds."""
    counted = [k for k in range(len(C)) if C[k] > 0]
    for k, a in enumerate(alpha):
        is_within = 0 <= a <= C[k] or (a > 0 and C[k] > 0 and loss != "hinge")
        require(is_within, Unproved(f"alpha number {k + 1} is outside its bounds"))
    if loss == "hinge":
        return dual, primal + sum(C[k] * xi[k] for k in counted)
    if loss == "squared-hinge":
        ridge = sum(alpha[k] ** 2 / (4 * C[k]) for k in counted)
        return dual - ridge, primal + sum(C[k] * xi[k] ** 2 for k in counted)
    margin = 1 - max(xi[k] for k in counted)  # w and b, divided by this, need no slack
    return dual, primal / margin**2 if margin > 0 else inf


def kernel_sums(p: Json, X: list[Row], coef: list[Exact], digits: int) -> tuple:
    """(g, error, w), where g_i is within `error` of Σ_j coef_j K(x_i, x_j)."""
    q = denominator([value for x in X for value in x.values()], MAX_DATA_BITS)
    r = denominator(coef, MAX_ANSWER_BITS)
    rows = [{f: int(value * q) for f, value in x.items()} for x in X]  # whole numbers are faster
    totals: dict[Any, int] = {}
    for x, c in zip(rows, coef):
        if c:  # equal rows are one term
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
            size = f"{len(rows):,} rows and {len(support):,} support vectors"
            print(f"This will take about {seconds / 60:,.1f} minutes: {size}.", file=sys.stderr)
    return g, K_error * Fraction(sum(abs(c) for _, c in support), r), None


def kernel(p: Json, q: int, digits: int) -> tuple:
    """(K, unit, error). For rows multiplied by q, K(x, z) / unit is within `error` of the kernel.

    Weak duality needs a positive semidefinite kernel, and these two are.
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

    # Python rounds t and exp(−t) correctly. With `int`, that is three errors of under 10/10^digits.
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
    require(number(text) > 0, Damaged(f"{text[:40]} stands where a number above 0 must"))
    return number(text)


def whole(text: str, least: int, most: int) -> int:
    fits = number(text).denominator == 1 and least <= number(text) <= most
    require(fits, Damaged(f"{text[:40]} is not a whole number from {least} to {most}"))
    return int(number(text))


def numbers(texts: Any, count: int, bits: int = MAX_DATA_BITS) -> list[Fraction]:
    require(isinstance(texts, list) and len(texts) == count, Damaged(f"a list must hold {count}"))
    denominator(values := [number(text) for text in texts], bits)
    return values


def denominator(values: list[Exact], bits: int) -> int:
    """Their common denominator. Very long numbers are refused, since they could take for ever."""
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


def two_class_problems(p: Json) -> list[tuple[list[Row], list[Exact], list[Exact]]]:
    """(X, y, weights) for each pair of classes, or for the one problem that has no classes."""
    X, n = read_rows(p["X"]), len(p["X"])
    y = [Fraction(1)] * n if p["svm"] == "one-class" else numbers(p["y"], n)
    v = numbers(["1"] * n if p.get("sample_weight") is None else p["sample_weight"], n)
    if p.get("class_weight") is not None:
        factors = {number(label): positive(f) for label, f in p["class_weight"].items()}
        v = [v[i] * factors.get(y[i], 1) for i in range(n)]
    require(min(v) >= 0 and max(v) > 0, Damaged("a weight is negative, or all are 0"))
    if not p["svm"].endswith("svc"):
        return [(X, y, v)]
    require(2 <= len(set(y)) <= MAX_CLASSES, Damaged(f"y must hold 2 to {MAX_CLASSES} classes"))
    rows_of = {label: [i for i in range(n) if y[i] == label] for label in sorted(set(y))}
    problems = []
    for minus, plus in combinations(rows_of, 2):
        rows = sorted(rows_of[minus] + rows_of[plus])
        signs = [1 if y[i] == plus else -1 for i in rows]
        problems.append(([X[i] for i in rows], signs, [v[i] for i in rows]))
    return problems


def verify(certificate: Json) -> list[str]:
    """What follows from a certificate, in sentences. Raises `Unproved` if its claim does not."""
    require(certificate.get("format_version") == "1", Damaged("its format_version is not 1"))
    p = read_problem(certificate["problem"])
    require(isinstance(certificate["objective"], list), Damaged("objective must be [low, high]"))
    low, high = (inf if end == "inf" else number(end) for end in certificate["objective"])
    problems, digits = two_class_problems(p), whole(certificate.get("digits", "60"), 1, MAX_DIGITS)
    parts = {key: certificate[key] for key in certificate.keys() & {"alpha", "b", "rho", "epsilon"}}
    found = []
    for k, (X, y, v) in enumerate(problems):  # with more than two classes, one value for each pair
        answer = parts
        if len(problems) > 1:
            has_all = all(type(a) is list and len(a) == len(problems) for a in answer.values())
            require(has_all, Damaged("each part of the answer must have one entry for each pair"))
            answer = {key: values[k] for key, values in answer.items()}
        found.append(bounds(p, X, y, v, answer | {"digits": digits}))
    duals, primals, ws = zip(*found)
    dual, primal = (inf if inf in side else sum(side) for side in (duals, primals))
    proved = f"between {shown(dual, ROUND_FLOOR)} and {shown(primal, ROUND_CEILING)}"
    require(low <= dual and primal <= high, Unproved(f"alpha and b only put it {proved}"))
    name = f"{p['svm']}, {p['kernel']} kernel, {len(p['X']):,} rows"
    return [f"The claim follows ({name}).", *consequences(dual, primal, proved, ws)]


def consequences(dual: Exact, primal: Exact, proved: str, ws: tuple) -> list[str]:
    """The primal holds ½‖w‖², so ½‖w − w*‖² ≤ primal − dual. Cauchy–Schwarz carries that to f."""
    if dual == inf:
        return ["The classes are not separable: no w and b give a hard margin."]
    if dual == primal:
        lines = [f"The optimal objective is {shown(dual)}. This alpha, w and b are optimal."]
    elif primal == inf:
        lines = [f"The optimal objective is {proved}. Nothing follows for w or f."]
    else:
        root = Context(prec=3).sqrt(Decimal(shown(2 * (primal - dual), ROUND_CEILING, exact=False)))
        e = Context(prec=3).next_plus(root)
        lines = [f"The optimal objective is {proved}.", f"w is within {e} of the optimal w."]
        lines += [f"At any x, f(x) - b is within {e} * sqrt(K(x, x)) of the optimum's."]
    if len(ws) == 1 and ws[0] is not None:
        first = ", ".join(f"w{f + 1} is {shown(ws[0][f])}" for f in sorted(ws[0])[:10])
        lines += [f"Here {first or 'w is 0'}{', and so on' if len(ws[0]) > 10 else ''}."]
    return lines


def shown(x: Exact, rounding: str | None = None, exact: bool = True) -> str:
    if x == inf or (exact and max(abs(x.numerator), x.denominator) < 10**12):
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
