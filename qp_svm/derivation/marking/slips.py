"""Explain a wrong step that is made of numbers: name a common mistake, or the wrong entry."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from qp_svm.derivation.algebra import Real
from qp_svm.derivation.algebra.reals import ZERO, greatest, least
from qp_svm.derivation.intercept import b_from_row
from qp_svm.derivation.marking import guesses
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip, familiar, more_wrong
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.steps import MATRICES, size_of
from qp_svm.derivation.setting import named
from qp_svm.display.numbers import number, points_text

# A decimal is close if its error is at most this fraction of the step's largest number. Examples
# are 0.166 for 1/6, and 0.24999 for 1/4.
_CLOSE = Fraction(1, 100)

# For each step, this lists mistakes that are undone by multiplying the value by a factor.
_BY_FACTOR: dict[str, dict[str, Fraction | int]] = {
    "b": {"b-sign": -1},
    "objective": {"dual-sign": -1, "missing-half": Fraction(1, 2)},
}


def find_slip(key: Key, work: Work, step: str) -> Slip | None:
    """The likeliest explanation of a wrong step."""
    if step == "support_vectors":
        return _support(key, work)
    try:
        return next(_slips(key, work, step), None)
    except OverflowError:  # the student's numbers are too large to work with
        return None


def _slips(key: Key, work: Work, step: str) -> Iterator[Slip]:
    numbers = work.reals(step)
    # Check the digits first, since a small error in them also looks like a scale near 1.
    yield from _digits(key, work, step)
    if step in ("w", "b"):
        yield from _scale(key, work, step)
    for code, factor in _BY_FACTOR.get(step, {}).items():
        if key.accepts(step, _scaled(numbers, factor)):
            yield familiar(code)
    particular = dict.fromkeys(MATRICES, _matrix) | dict.fromkeys(("margin", "width"), _margin)
    particular |= {"alpha": _alpha, "w": _w, "b": _b, "slack": _slack, "objective": _objective}
    if step in particular:
        yield from particular[step](key, work, step)
    is_an_integer = len(numbers) == 1 and numbers[0].is_rational and numbers[0].low % 1 == 0
    if is_an_integer and numbers[0].widened(Fraction(1, 20)).meets(key.right_values(step)[0]):
        yield familiar("integer-is-exact")
    if step == "b":
        yield from guesses.in_line(key, work, step)


def _digits(key: Key, work: Work, step: str) -> Iterator[Slip]:
    """Explain a step whose only mistake may be too few digits, or wrong last digits."""
    numbers = work.numbers[step]
    if key.accepts(step, [x.rounded for x in numbers]):
        yield familiar("more-digits")
    room = _CLOSE * size_of(step, (x.value for x in numbers))
    # Doubling the interval's width also allows a decimal that was cut off, such as 0.66 for 2/3.
    blurred = [x if x.is_rational else x.widened(max(room, x.radius)) for x in work.reals(step)]
    if step not in MATRICES and key.accepts(step, blurred):
        yield familiar("last-digits")


def _scaled(numbers: Sequence[Real], factor: Fraction | int) -> list[Real]:
    return [x * factor for x in numbers]


def _signed(numbers: Sequence[Real], signs: Sequence[int]) -> list[Real]:
    return [x * sign for x, sign in zip(numbers, signs, strict=True)]


def common_scale(key: Key, work: Work, with_b: bool = True) -> Fraction | None:
    """Return k if the student's w (and b, if `with_b`) is k times the right one, with k ≠ 0, 1."""
    if "w" not in work.numbers or not key.values.w_squared or key.accepts("w", work.reals("w")):
        return None
    pairs = list(zip(work.reals("w"), key.w, strict=True))
    if any(not x.meets(right) for x, right in pairs if right.meets(ZERO)):
        return None
    ratios = [x * right.inverse() for x, right in pairs if not right.meets(ZERO)]
    if not ratios:
        return None
    k = Real(greatest(ratios).low, least(ratios).high)  # the overlap of all the ratios' intervals
    if k.low > k.high or k.meets(ZERO):
        return None
    if (
        with_b
        and "b" in work.numbers
        and not work.reals("b")[0].meets(k * key.right_values("b")[0])
    ):
        return None
    simple = k.middle.limit_denominator(20)
    return simple if k.low <= simple <= k.high else k.middle


def _scale(key: Key, work: Work, step: str) -> Iterator[Slip]:
    k = common_scale(key, work) if "b" in work.numbers else None
    remedy = "Scale it so that $y f(x) = 1$ on the margin."
    if k is not None and step == "b":
        yield Slip.plain("wrong-scale", "It has the same wrong scale as $w$.")
    elif k is not None:
        sides = " The two classes are also on the wrong sides of it." if k < 0 else ""
        what = f"This is the right boundary at the wrong scale.{sides} {remedy}"
        yield Slip("wrong-scale", f"{what} Multiply $w$ and $b$ by ${number(1 / k)}$.", what)
    elif (
        step == "w" and len(work.numbers["w"]) > 1 and (k := common_scale(key, work, with_b=False))
    ):
        way = "right direction at the wrong scale" if k > 0 else "right direction, reversed"
        what = f"This is the {way}. {remedy}"
        yield Slip("wrong-scale", f"{what} Multiply $w$ by ${number(1 / k)}$.", what)


def _matrix(key: Key, work: Work, step: str) -> Iterator[Slip]:
    y, numbers = key.setting.y, work.reals(step)
    if key.accepts(step, _signed(numbers, [a * b for a in y for b in y])):
        yield familiar("labels-in-gram" if step == "gram" else "no-labels")
    first, *others = key.wrong_entries(step, numbers)
    i, j = divmod(first, len(y))
    entry, more = f"The entry in row {i + 1}, column {j + 1}", more_wrong(len(others), "entries")
    right = number(key.matrix(step)[i][j], 9)
    yield Slip("entry", f"{entry} should be ${right}$.{more}", f"{entry} is wrong.{more}")


def _alpha(key: Key, work: Work, step: str) -> Iterator[Slip]:
    alpha = work.reals(step)
    yield from _alpha_but_for_a_factor(key, alpha)
    yield from guesses.in_alpha(key, work)
    yield from _alpha_infeasible(key, alpha)
    if not key.values.ranges_are_quick:
        return
    for i, (x, (low, high)) in enumerate(zip(alpha, key.values.ranges, strict=True)):
        if not x.meets(key.alpha_range(low, high)):
            right = f"from ${number(low)}$ to ${number(high)}$"
            right = f"${number(low, 9)}$" if low == high else right
            first = f"${named('α', i)}$ is the first wrong entry"
            yield Slip("entry", f"{first}: it should be {right}.", f"{first}.")
    yield familiar("mixed-optima")


def _alpha_but_for_a_factor(key: Key, alpha: list[Real]) -> Iterator[Slip]:
    signed = _signed(alpha, key.setting.y)
    if key.accepts("alpha", signed) or key.accepts("alpha", _scaled(signed, -1)):
        yield familiar("signed-alpha")
    # Σ α is the same for every optimum.
    k = sum(x.middle for x in alpha) / Fraction(sum(key.values.alpha))
    for simple in (k.limit_denominator(4), k):
        if simple and key.accepts("alpha", _scaled(alpha, 1 / simple)):
            hint = "Your $α_i$ are in the right proportions, but of the wrong size."
            check = "Check the $½$ in the dual, and that $y f(x) = 1$ on the margin."
            yield Slip(
                "wrong-scale", f"{hint} Multiply each by ${number(1 / simple)}$.", f"{hint} {check}"
            )


def _alpha_infeasible(key: Key, alpha: list[Real]) -> Iterator[Slip]:
    for i, x in enumerate(alpha):
        if x.high < 0 or (math.isfinite(key.cap[i]) and x.low > key.values.upper[i]):
            bound = "below 0" if x.high < 0 else "above its bound $C$"
            yield Slip.plain("box", f"${named('α', i)}$ is {bound}.")
    imbalance = sum(_signed(alpha, key.setting.y), ZERO)
    if key.setting.free_b and not imbalance.meets(ZERO):
        rule = "$Σ_i α_i y_i$ must be 0, and yours is"
        yield Slip("equality", f"{rule} ${number(imbalance.middle)}$.", f"{rule} not.")


def _w(key: Key, work: Work, step: str) -> Iterator[Slip]:
    yield from guesses.in_line(key, work, step)
    if len(work.numbers["w"]) > 1:
        first = named("w", key.wrong_entries(step, work.reals("w"))[0])
        yield Slip.plain("entry", f"${first}$ is the first wrong entry.")


def _b(key: Key, work: Work, step: str) -> Iterator[Slip]:
    v, (b,) = key.values, work.reals(step)
    if key.setting.no_b:
        yield Slip.plain("no-intercept", "This problem has no intercept.")
    if v.b_low != v.b_high or not key.setting.free_b:
        return
    average = sum(b_from_row(v, i) for i in v.support) / len(v.support)
    if key.setting.capped and b.meets(Real.of(average)):
        yield familiar("b-average")
    for i in key.setting.rows if key.setting.few_rows else ():
        if b.meets(Real.of(b_from_row(v, i))):
            yield Slip(
                "b-row",
                f"That is the $b$ from point {i + 1}, which is not on the margin.",
                "You took $b$ from a point that is not on the margin.",
            )


def _slack(key: Key, work: Work, step: str) -> Iterator[Slip]:
    numbers = work.reals(step)
    if any(x.high < 0 for x in numbers):
        yield familiar("negative-slack")
    if wrong := key.wrong_entries(step, numbers):
        first = f"The first wrong slack is point {wrong[0] + 1}'s"
        margin = number(key.values.margins[wrong[0]])
        rule = "$ξ = max(0, 1 − y f(x))$"
        yield Slip(
            "entry", f"{first}: there $y f(x) = {margin}$, and {rule}.", f"{first}. Use {rule}."
        )
    yield familiar("mixed-slacks")


def _margin(key: Key, work: Work, step: str) -> Iterator[Slip]:
    (given,) = work.reals(step)
    k = key.conventions.numerator(step)
    rule = f"The {step} is ${k}/‖w‖$."
    if k == 1 and given.meets(key.over_norm(2)):
        yield Slip.plain("width-for-margin", f"That is the width $2/‖w‖$. {rule}")
    if k == 2 and given.meets(key.over_norm(1)):
        yield Slip.plain("margin-for-width", f"That is $1/‖w‖$, which is half of it. {rule}")
    norms = {"": key.over_norm(1).inverse()} if key.values.w_squared else {}
    if "w" in work.numbers:
        norms[" for your $w$"] = sum((x * x for x in work.reals("w")), ZERO).sqrt()
    for whose, norm in norms.items():
        square = norm * norm
        if square.low > 0:
            mistaken = {"‖w‖": norm, "‖w‖^2": square, "½‖w‖^2": square * Fraction(1, 2)}
            mistaken |= {f"{top}/‖w‖^2": square.inverse() * top for top in (1, 2)}
            for name in (name for name, value in mistaken.items() if given.meets(value)):
                yield Slip.plain("norm-for-margin", f"That is ${name}${whose}. {rule}")


def _objective(key: Key, work: Work, step: str) -> Iterator[Slip]:
    if not key.setting.hard and work.reals(step)[0].meets(Real.of(key.values.w_squared / 2)):
        yield familiar("missing-slack")


def _support(key: Key, work: Work) -> Slip:
    rows = work.support or frozenset()
    if key.accepts_support(rows, None):
        return familiar("other-optimum")
    if max(rows) + 1 < len(key.values.y) and key.accepts_support({row + 1 for row in rows}, None):
        return familiar("counted-from-0")
    right = set(expected_support(key, work))
    extra, missing = sorted(rows - right), sorted(right - rows)
    if not missing and set(extra) <= set(key.truth.on_margin.tolist()):
        rule = "On the margin is not enough"
        message = f"{rule}: $α = 0$ for {points_text(extra)}."
        return Slip("on-margin", message, f"{rule}: a support vector needs $α > 0$.")
    changes = [
        f"{verb} {points_text(which)}"
        for verb, which in (("add", missing), ("remove", extra))
        if which
    ]
    hint = f"The support vectors are the points {key.conventions.support_rule}."
    entry = Slip("entry", " and ".join(changes).capitalize() + ".", hint)
    return next(guesses.in_support(key, rows), entry)


def expected_support(key: Key, work: Work) -> list[int]:
    """Return the support vectors of the student's α if it is optimal, and otherwise of our α."""
    if key.conventions.support_on_margin:
        return key.within_margin()
    optimum = key.optimum(work.reals("alpha")) if "alpha" in work.numbers else None
    return key.support_of(optimum) if optimum else key.values.support
