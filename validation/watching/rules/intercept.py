"""The rule for a running b: after a step, it puts a free row of the pair on its margin."""

from itertools import permutations

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event
from validation.watching.rules.explaining import Working
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.multipliers import Step, Track
from validation.watching.rules.tolerances import WRONG, among, same, wrong
from validation.watching.rules.views import old_is_view
from validation.watching.rules.watch import at, show


def bs_in(working: Working) -> list[float]:
    """The b in a step's errors. There are two readings, as E may be f − y or y − f."""
    F, (i, j) = working.pair.F, working.pair.rows
    found = [
        float(sign * first.value - F[i])
        for first, second in permutations(working.errors, 2)
        for sign in (1, -1)
        if same(sign * (first.value - second.value), F[i] - F[j])
    ]
    return [] if among(0, found) else found


def is_sound(b: float, step: Step) -> bool:
    """Whether a right solver may have this b after this step."""
    dual, rows = step.watch.dual, step.moved
    wanted = -dual.F(step.after)[rows]
    is_between = wanted.min() - WRONG <= b <= wanted.max() + WRONG
    if is_between and not dual.free(step.after)[rows].any():
        return True
    return any(not wrong(b, sound) for sound in dual.sound_bs(step.after))


def wrong_update(
    step: Step, own: Working, following: Working | None, track: Track
) -> list[Finding]:
    """b is known by its value: in the errors of the `following` step, or else in the answer."""
    answer, flow = step.watch.answer, own.flow
    bs = bs_in(following) if following else [answer.b] if answer and answer.b else []
    if not bs or any(is_sound(b, step) for b in bs):
        return []
    begin = own.division.time if own.division else step.writes[0][0].time
    written = [
        (number, b)
        for event in flow.history.events[begin + 1 : step.end + 1]
        for number in flow.outputs(event)
        for b in bs
        if not number.cell and not number.use.is_argument and among(number.value, [b])
    ]
    if not written or any(among(b, bs_in(own)) for _, b in written):
        return []
    number, b = written[0]
    dual, rows = step.watch.dual, step.moved
    wanted = -dual.F(step.after)
    free = [k for k in rows if dual.free(step.after)[k]]
    right = wanted[free[0]] if free else wanted[rows].mean()
    sign = 1 if same(number.value, b) else -1  # Platt keeps the threshold −b
    because = (
        f"which puts the free row {free[0] + 1} on its margin" if free else "the mean of b₁ and b₂"
    )

    def finding(event: Event, had: float, right: float, because: str) -> Finding:
        message = (
            f"After the step on {own.pair.name}, this gives {show(had)} and should give "
            f"{show(right)}, {because}."
        )
        return at(event, "wrong-b-update", message, rows, had=had, right=right)

    so = f"After the step on {own.pair.name}, b is {show(b)} and should be {show(right)}."
    if view := old_is_view(flow.behind([number.line], tests=False), track, so):
        return view
    if is_sound(-b, step):
        return _sign_conflict(following, number, b) if following and step.watch.is_generic else []
    if among(b, [*wanted[rows], wanted[rows].mean()]):
        chosen = [n for n, _ in written if not among(b, wanted[rows]) or n.reader.statement.copies]
        line = (chosen or [number])[0].reader
        test = next((e for e in line.lead_up() if e.statement.kind == "test"), None)
        if not _spoils_answer(step):
            return []
        found = [finding(line, number.value, sign * right, because)]
        if test is not None and test.next is line:
            message = f"This test chooses that b, with {_state(step)}."
            found.append(at(test, "wrong-b-update", message, rows))
        return found
    number = _wrong_half(flow, number, list(wanted[rows]))
    makings = [error.value for error in own.errors] + bs_in(own)
    is_update = any(
        among(one.value, [*makings, *wanted[rows]]) or one.use.slot in _slots(own.errors)
        for one in flow.inputs(number.line)
    )
    if not (is_update and step.watch.is_generic) and not _spoils_answer(step):
        return []
    if number is not written[0][0]:
        k = min(
            rows, key=lambda k: among(wanted[k], (n.value for n in flow.inputs(written[0][0].line)))
        )
        right, because = wanted[k], f"which puts row {k + 1} on its margin"
    return [finding(number.line, number.value, sign * right, because)]


def _slots(numbers: list[Number]) -> set[int]:
    return {number.use.slot for number in numbers}


def _state(step: Step) -> str:
    return " and ".join(f"α_{k + 1} = {show(step.after[k])}" for k in sorted(step.moved))


def _wrong_half(flow: Flow, mean: Number, wanted: list[float]) -> Number:
    """Where (b₁ + b₂)/2 is right in itself, it is b₁ or b₂ that is wrong."""
    inputs = flow.inputs(mean.line)
    if len(inputs) == 2 and same(mean.value, (inputs[0].value + inputs[1].value) / 2):
        return next((flow.origin(n) for n in inputs if not among(n.value, wanted)), mean)
    return mean


def _sign_conflict(following: Working, made: Number, b: float) -> list[Finding]:
    message = (
        f"The errors here have b = {show(b)}, and should have {show(-b)}. Line "
        f"{made.line.statement.line} computed {show(made.value)}: of the two lines, one takes "
        "f = w·x + b and the other f = w·x − b."
    )
    flow = following.flow
    readers = (
        event
        for event in following.events
        if any(n.value == made.value and not n.cell for n in flow.inputs(event))
        and not event.statement.copies
        and not event.passed
    )
    reader = next(readers, None)
    if reader is None:
        return []
    other = f"This gives {show(made.value)}. Line {reader.statement.line} takes the other sign."
    return [
        at(reader, "wrong-b-update", message, had=b, right=-b),
        at(made.line, "wrong-b-update", other, had=made.value, right=-made.value),
    ]


def _spoils_answer(step: Step) -> bool:
    """A running b only guides the search, unless it is also the one returned."""
    watch = step.watch
    if watch.ending != "failed" or watch.answer is None or watch.answer.b is None:
        return False
    alpha = watch.alpha if watch.alpha is not None else watch.truth.alpha[watch.order]
    return not among(watch.answer.b, watch.dual.sound_bs(alpha), 10 * WRONG)
