"""The rules of one SMO step: both α move, within the box, to the best point on their line."""

from dataclasses import replace
from itertools import islice

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event
from validation.watching.rules.explaining import Working, wrong_formula
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.multipliers import Step, Track
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import HANDOUT_STEP, among, same, wrong
from validation.watching.rules.views import old_is_view
from validation.watching.rules.watch import Watch, at, show


def wrong_start(watch: Watch, track: Track) -> list[Finding]:
    """Report a first α with Σ yα ≠ 0. SMO steps never change that sum, so it stays wrong."""
    first, last = (float(watch.dual.y @ a) for a in (track.steps[0].before, track.last))
    if watch.ending == "passed" or not wrong(first, 0) or not wrong(last, 0):
        return []
    message = f"α starts with Σ yα = {show(first)}. It should be 0: no pair step changes that sum."
    return [at(track.start[0], "wrong-start", message, had=first, right=0)]


def broken_step(step: Step, track: Track, previous: Step | None) -> list[Finding]:
    """Report what is wrong with one step.

    A step that keeps the constraints and raises the dual objective is reported only if it used a
    wrong number.
    """
    if not 0 < len(step.moved) <= 2:
        return []
    if dropped := _dropped_partner(step, track):
        return dropped
    if not any(wrong(step.after[k], step.before[k]) for k in step.moved):
        return []
    harm, pair = step.harm, step.pair
    if pair is None:
        return [at(step.writes[-1][0], *harm, step.moved)] if harm else []
    flow = step.flow(pair.rows)
    # α_j is the one whose new value was worked out first. α_i follows from it.
    pair, other = sorted((pair, pair.swapped), key=lambda one: _made_at(step, flow, one.j, track))
    astray = [one for one in (pair, other) if wrong(step.after[one.j], one.new)]
    if not astray or not (harm or step.watch.is_generic):
        return []
    is_tied = _made_at(step, flow, pair.j, track) == _made_at(step, flow, other.j, track)
    if len(astray) == 1 and wrong(step.imbalance, 0) and (astray[0] is other or is_tied):
        return _wrong_partner(step, astray[0], track)
    return _explained(step, Working(flow, pair, [event for event, _ in step.writes], previous))


def _explained(step: Step, working: Working) -> list[Finding]:
    """Find out why α_j did not move to the right value."""
    harm = step.harm
    found = working.wrong_inputs(is_harmful=bool(harm))
    if not found and (harm or not _has_right_ends(working)):
        found = working.wrong_ends()
    if not harm:
        return found
    if not found:
        found = _last_resort(step, working, harm)
    return [replace(found[0], message=f"{found[0].message} {harm[1]}"), *found[1:]]


def _has_right_ends(working: Working) -> bool:
    """Return True if the step computed the right L and H. It may then stop earlier on purpose."""
    flow = working.flow
    made = [n.value for event in working.events for n in flow.outputs(event) if not n.cell]
    return any(all(among(end, made) for end in pair.ends()) for pair in working.pairs)


def _last_resort(step: Step, working: Working, harm: tuple[str, str]) -> list[Finding]:
    """None of the step's numbers was seen to be wrong, so the fault is in how they were used."""
    if working.unclipped is not None:
        return _wrong_clip(step, working, *working.unclipped)
    if working.division is not None and working.proposal is not None:
        return [wrong_formula(working.division, *working.proposal)]
    pair = working.pair
    had, line = (
        step.after[pair.j],
        working.division or (step.writes_to(pair.j) or step.writes)[0][0],
    )
    message = (
        f"α_{pair.j + 1} goes from {show(pair.alpha[pair.j])} to {show(had)} and should go to "
        f"{show(pair.new)}, with E_i − E_j = {show(pair.gap)} and η = {show(pair.eta)}."
    )
    return [at(line, harm[0], message, pair.rows, had=had, right=pair.new)]


def _wrong_clip(step: Step, working: Working, pair: Pair, target: Number) -> list[Finding]:
    flow, had, (L, H) = working.flow, step.after[pair.j], pair.ends()
    message = (
        f"α_{pair.j + 1} = {show(pair.target)} becomes {show(had)}. Clipped to [L, H] = "
        f"[{show(L)}, {show(H)}] it should be {show(pair.new)}."
    )
    copies = [n for n in flow.copies(_written(step, flow, pair.j))[::-1] if not n.use.is_argument]
    lines = [n.line for n in copies if n.line.time > target.reader.time]
    made = (n.value for event in working.clippings for n in flow.outputs(event) if not n.cell)
    is_clipped = any(same(value, pair.new) for value in made)  # and the result is then not used
    # α_j was never clipped, so report the line that should have clipped it.
    if same(had, pair.target) and not is_clipped:
        holding = (
            e for e in working.clippings if among(pair.new, (n.value for n in flow.inputs(e)))
        )
        lines = [*islice(holding, 1), *lines]
    line = next(iter([*lines, *working.clippings]), target.reader)
    suspects = _clipping_suspects(line, lines, is_unclipped=same(had, pair.target))
    return [at(one, "wrong-clip", message, pair.rows, had=had, right=pair.new) for one in suspects]


def _clipping_suspects(line: Event, lines: list[Event], is_unclipped: bool) -> list[Event]:
    """Return the statements to blame. If `line` is in a helper, its call may be wrong too."""
    test = line.previous
    suspect = test if test and _takes_what_it_tested(line, test) else line
    if line.caller is None or line.caller not in lines:
        return [suspect]
    if suspect.statement.kind == "test":
        return [line.caller, suspect]
    if not _is_guarded(line) or is_unclipped:
        return [line.caller] if line.statement.copies else [line, line.caller]
    return [suspect]


def _takes_what_it_tested(line: Event, test: Event) -> bool:
    """Recognise `if a > H: a = H`. If the result is wrong there, the test is to blame."""
    is_body = test.statement.kind == "test" and test.outcome
    return is_body and {use.slot for use in line.reads} <= {use.slot for use in test.reads}


def _made_at(step: Step, flow: Flow, row: int, track: Track) -> float:
    """Return the time at which the row's new α was computed, or inf if it was not computed."""
    writes = step.writes_to(row)
    if not writes:
        return np.inf
    event, use = writes[0]
    chain = flow.copies(flow.number(use, (row,), event))
    if any(number.use.array in track.arrays for number in chain[1:]):
        return np.inf
    # If it was clipped, count the time of the clipping, and not the earlier time of L or H.
    chosen = next(
        (n for n in chain if not n.line.statement.copies or _is_guarded(n.line)), chain[-1]
    )
    return chosen.line.time


def _is_guarded(event: Event) -> bool:
    return event.previous is not None and event.previous.statement.kind == "test"


def _written(step: Step, flow: Flow, row: int) -> Number:
    event, use = (step.writes_to(row) or step.writes)[-1]
    return flow.number(use, (row,), event)


def _source(flow: Flow, number: Number, right: float) -> Event:
    """Return the statement that computed a wrong number, not one that copied or clipped it."""
    number = flow.fresh_origin(number)
    while True:
        inputs = [n for n in flow.inputs(number.line) if flow.is_fresh(n) or n.cell]
        if (
            len(inputs) != 1
            or same(inputs[0].value, right)
            or not flow.is_fresh(inputs[0])
            or inputs[0].line.time >= number.line.time
        ):
            return number.line
        number = flow.fresh_origin(inputs[0])


def _dropped_partner(step: Step, track: Track) -> list[Finding]:
    """Look for a step that writes one α, and then leaves before it writes the other."""
    j, last = step.moved[0], step.writes[-1][0]
    move = step.after[j] - step.before[j]
    if len(step.moved) > 1 or not abs(move) > HANDOUT_STEP or step.pair is None:
        return []
    i = sum(step.pair.rows) - j
    event = last.next
    while event is not None and event.lap is last.lap and not step.writes_to(i):
        branches = event.statement.branches
        if branches and branches["gives_up"][event.outcome]:
            message = (
                f"α_{j + 1} has moved by {show(move)}, and this gives up the step before α_{i + 1} "
                f"has moved by {show(-step.pair.s * move)} to match. Σ yα is no longer what it was."
            )
            so = f"That line then gives up the step, with α_{j + 1} moved and α_{i + 1} not."
            found = at(event, "unpaired-step", message, (i, j), had=0, right=-step.pair.s * move)
            return old_is_view([event], track, so) or [found]
        event = event.next
    return []


def _wrong_partner(step: Step, pair: Pair, track: Track) -> list[Finding]:
    """Report a step in which α_i moved to the right value, and α_j did not."""
    i, j, flow = pair.i, pair.j, step.flow(pair.rows)
    had, values = step.after[j], {"had": step.after[j], "right": pair.new}
    what = (
        f"α_{i + 1} goes from {show(step.before[i])} to {show(step.after[i])}, so α_{j + 1} should "
        f"go from {show(step.before[j])} to {show(pair.new)}"
    )
    if not step.writes_to(j):
        message = f"{what}. Nothing in this step writes it."
        return [at(step.writes[-1][0], "unpaired-step", message, pair.rows, **values)]
    written = _written(step, flow, j)
    what += f". It {'stays at' if had == step.before[j] else 'goes to'} {show(had)}."
    is_old = any(n.use.array in track.arrays for n in flow.copies(written)[1:])
    made, other_made = (flow.origin(_written(step, flow, row)).line.time for row in (j, i))
    is_clear = sum(not n.cell and n.value == had for n in flow.inputs(written.line)) == 1
    is_other = (
        is_clear and made <= other_made and any(same(had, a) for a in (pair.target, step.after[i]))
    )
    is_mixed_up = is_old or (had != step.before[j] and is_other)
    line = (
        written.reader
        if is_mixed_up and written.reader.statement.copies
        else _source(flow, written, pair.new)
    )
    return old_is_view([line], track, what) or [
        at(line, "unpaired-step", what, pair.rows, **values)
    ]
