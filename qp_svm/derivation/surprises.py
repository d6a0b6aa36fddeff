"""Find what is unusual about a solution, and explain it with this problem's numbers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qp_svm.derivation.intercept import b_from_row
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.display import Block, Formula, Math, Paragraph, Table, say
from qp_svm.display.numbers import Number, cell, equals, number, numbers, points_text
from qp_svm.display.pictures import Scene
from qp_svm.display.witness import witness_blocks
from qp_svm.errors import NotSeparable, SolverFailed, TooLarge
from qp_svm.solving import solve_one

# To decide whether the data is separable takes a second solve, so it is done only up to these
# sizes.
_MOST_ROWS_LINEAR, _MOST_ROWS_OTHERWISE = 2000, 300


@dataclass(frozen=True)
class Surprise:
    code: str  # its name in JSON, such as "b-interval"
    title: str
    blocks: list[Block]
    scene: Scene | None = None  # a picture to show with it


def surprises(s: Setting, v: Solved) -> list[Surprise]:
    finders = [_another_alpha]
    if s.is_c_svc:
        finders += [_b_interval, _zero_w, _separability, _idle_on_margin, _b_average]
    return [surprise for find in finders for surprise in find(s, v)]


def no_hard_margin(s: Setting, error: NotSeparable) -> Surprise:
    """Explain why the data has no hard margin."""
    cancel = "$w$ cancels" if s.no_b else "$w$ and $b$ cancel"
    why = say(
        f"Multiply each constraint of the primal by its point's $λ$ and add them up: {cancel}, "
        "and $0 ≥ 2$ is left. So the primal has no feasible point. The dual has no "
        "minimum: along $α = tλ$, $D = −2t$. Use a finite $C$, or a kernel that separates the data."
    )
    return _not_separable(s, error, why)


def _not_separable(s: Setting, error: NotSeparable, so: Paragraph) -> Surprise:
    title = "The data is not separable" + (" through the origin" if s.no_b else "")
    scene = Scene(s.problem, witness=error)
    is_new = scene.has_hulls and not s.hard  # a hard margin's page already shows the hulls
    blocks = [*witness_blocks(s.problem, error, "point"), so]
    return Surprise("not-separable", title, blocks, scene if is_new else None)


def _another_alpha(s: Setting, v: Solved) -> Iterator[Surprise]:
    if v.truth.alpha_unique is not False:
        return
    blocks: list[Block] = [
        say(
            "There is only one optimal $w$, but there is more than one way to write it as a sum "
            "over the points. Every optimal $α$ gives the same $w$, $b$ and objective, though its "
            "support vectors may differ."
        )
    ]
    moving = []
    if v.ranges_are_quick:
        moving = [c for c in s.constraints if len(set(v.ranges[c.place])) > 1]
    if moving and s.few_rows:
        if v.symmetric_alpha and not v.is_symmetric:
            which, other = (
                "the symmetric one, which has the least sum of squares",
                v.symmetric_alpha,
            )
        else:
            which, other = "another", _optimum_far_from(v, moving[0].place)
        lines = (f"{name} = {numbers(values)}" for name, values in s.split(other).items())
        ranges = [[Math(c.name("α")), *map(cell, v.ranges[c.place])] for c in moving]
        blocks += [
            say(f"Here is {which}, and the range of each multiplier that can vary:"),
            Formula("\n".join(lines)),
            Table(["", "least", "greatest"], ranges),
        ]
    elif moving:
        blocks.append(say(f"It can vary in {points_text(sorted({c.row for c in moving}))}."))
    yield Surprise("another-alpha", "Another α is equally right", blocks)


def _optimum_far_from(v: Solved, k: int) -> Sequence[Number]:
    """Return another optimal α, with α_k at the end of its range that is further from v's α_k."""
    low, high = v.truth.exact_alpha_range()[k]
    far_end = high if 2 * v.alpha[k] <= low + high else low
    pinned = [far_end if j == k else None for j in range(len(v.alpha))]
    other = v.truth.optimum_within(pinned, pinned) or []
    return other if v.truth.exact else [float(alpha) for alpha in other]


def _b_interval(s: Setting, v: Solved) -> Iterator[Surprise]:
    if v.b_low != v.b_high:
        text = (
            f"Every $b$ in $[{number(v.b_low)}, {number(v.b_high)}]$ is optimal. Moving the "
            "boundary within that range adds as much slack cost to one class as it takes from the "
            "other. Two right solvers can therefore disagree on $b$, and on some predictions."
        )
        yield Surprise("b-interval", "b is an interval", [say(text)])


def _zero_w(s: Setting, v: Solved) -> Iterator[Surprise]:
    if not v.w_squared:
        text = (
            "The classes overlap so much that no direction lowers the cost of slack. The best "
            "classifier ignores $x$."
        )
        if not s.penalised:
            text += " A larger $C$ does not change that."
        yield Surprise("zero-w", "The optimum has w = 0", [say(text)])


def _separability(s: Setting, v: Solved) -> Iterator[Surprise]:
    if s.hard:
        return
    short = [i for i in s.rows if v.slack[i]]
    if not short:
        text = "No point needs slack: this is the hard-margin answer, as it is at any larger $C$."
        yield Surprise("hard-margin-reached", "C is large enough for the hard margin", [say(text)])
        return
    if len(s.y) > (_MOST_ROWS_LINEAR if s.linear else _MOST_ROWS_OTHERWISE):
        ask = "--smallest-C" if s.capped else "-C inf"
        yield _unknown(f"on this many points, ask with qp-svm solve {ask}")
        return
    try:
        hard = solve_one(s.problem.replace(C=math.inf))
    except NotSeparable as error:
        yield _not_separable(s, error, say("Some point needs slack, however large $C$ is."))
    except (SolverFailed, TooLarge) as error:
        yield _unknown(str(error))
    else:
        if s.squared:
            text = (
                "The data is separable, yet every support vector has some slack, since $ξ_i = "
                f"α_i/(2{s.C})$. As $C$ grows the optimum nears the hard margin, and never "
                "reaches it."
            )
            yield Surprise("squared-slack", "Squared slack is never all 0", [say(text)])
            return
        wrong = [i for i in short if v.margins[i] < 0]
        harm = (
            f"misclassifies {points_text(wrong)}"
            if wrong
            else f"leaves slack in {points_text(short)}"
        )
        text = (
            f"The data is separable, yet this optimum {harm}: at this $C$, slack costs less than "
            "the longer $w$ that would avoid it. The smallest $C$ that gives the hard-margin "
            f"answer is $C {equals(hard.smallest_C())}$."
        )
        yield Surprise("small-C", "C is too small for the hard margin", [say(text)])


def _unknown(why: str) -> Surprise:
    text = f"Whether the data is separable was not worked out: {why}."
    return Surprise("separability-unknown", "Is the data separable?", [Paragraph(text)])


def _idle_on_margin(s: Setting, v: Solved) -> Iterator[Surprise]:
    idle = [i for i in v.truth.on_margin.tolist() if v.alpha[i] == 0]
    if idle and not s.squared:
        text = (
            f"Here $α_i = 0$ for {points_text(idle)}, although $y_i f(x_i) = 1$. The KKT "
            "conditions put every free support vector on the margin; they do not make every point "
            "on the margin a support vector."
        )
        yield Surprise("on-margin-without-alpha", "On the margin, yet α = 0", [say(text)])


def _b_average(s: Setting, v: Solved) -> Iterator[Surprise]:
    if not s.free_b:
        return
    average = sum(b_from_row(v, i) for i in v.support) / len(v.support)
    if v.free and any(v.slack[i] for i in v.bounded) and number(average) != number(v.b):
        text = (
            f"A support vector with $α_i = {s.C}$ need not lie on the margin, so it says nothing "
            f"exact about $b$. Averaging over all support vectors gives ${number(average)}$, not "
            f"${number(v.b)}$."
        )
        yield Surprise("b-average", "b does not come from every support vector", [say(text)])
