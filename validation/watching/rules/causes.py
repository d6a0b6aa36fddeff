"""Put the rules in order, and make one short list from several watched runs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.explaining import Working
from validation.watching.rules.finishing import wrong_finish
from validation.watching.rules.intercept import wrong_update
from validation.watching.rules.matrices import wrong_matrices
from validation.watching.rules.multipliers import Track, find_alpha
from validation.watching.rules.skips import Standstill, gates_of
from validation.watching.rules.steps import broken_step, wrong_start
from validation.watching.rules.tolerances import wrong
from validation.watching.rules.views import old_is_view
from validation.watching.rules.watch import Watch

_MOST_FINDINGS = 2
_USES = ("wrong-clip", "wrong-step", "left-box", "dual-fell")
_MOST_STEPS = 200  # of one run; later ones are too small to show anything


def find_lines(
    watches: Sequence[Watch], failing: Collection[str], steps_only: bool
) -> list[Finding]:
    """The likeliest first. `failing` names all the cases that the solver failed, watched or not.

    Each run gives its first broken rule, since all that follows may be the consequence. For the
    same reason, how a run ended is looked at only if no step of any run was wrong.
    """
    watches = [watch for watch in watches if watch.order is not None]
    generic = [watch for watch in watches if watch.is_generic]
    with np.errstate(all="ignore"):  # a faulty solver's numbers overflow
        tracks = find_alpha(watches)
        found = {w: _first_break(w, track) for w, track in tracks.items() if w.is_well_scaled}
        if steps_only:
            return _merged(found)
        if not any(found.values()):
            found = {watch: wrong_matrices(watch) or wrong_finish(watch) for watch in generic}
        if not any(found.values()):
            found = {w: _never_changing(w, track) for w, track in tracks.items()}
        if not any(found.values()):
            gates = gates_of(tracks.values())
            ends = {watch: Standstill(watch, tracks.get(watch), gates) for watch in watches}
            found = {watch: end.findings(explains_run=False) for watch, end in ends.items()}
            if {watch.name for watch, own in found.items() if own} >= set(failing):
                found = {watch: end.findings(explains_run=True) for watch, end in ends.items()}
    return _merged(found)


def _first_break(watch: Watch, track: Track) -> list[Finding]:
    return wrong_start(watch, track) + next(filter(None, _breaks(watch, track)), [])


def _breaks(watch: Watch, track: Track) -> Iterator[list[Finding]]:
    last, previous = None, None
    for step in [step for step in track.steps if step.moved][:_MOST_STEPS]:
        yield broken_step(step, track, previous)
        if len(step.moved) == 2 and step.pair is not None:
            roots = [event for event, _ in step.writes]
            working = Working(step.flow(step.moved), step.pair, roots, previous)
            if last is not None:
                yield wrong_update(*last, working, track)
            last = step, working
        else:
            last = None
        previous = step
    if last is not None and np.array_equal(last[0].after, track.last) and watch.history.complete:
        yield wrong_update(*last, None, track)


def _never_changing(watch: Watch, track: Track) -> list[Finding]:
    """A test of convergence that compares α with itself."""
    so = "The difference is always 0, and the solver ended short of the optimum."
    is_short = watch.ending == "failed" and wrong(watch.dual.W(track.last), watch.truth.objective)
    since = track.steps[-1].writes[-1][0].time
    return old_is_view(watch.history.events[since:], track, so) if is_short else []


def _merged(found: dict[Watch, list[Finding]]) -> list[Finding]:
    """One finding a line. A line ranks by the runs that name it, and by how early they do."""
    firsts: dict[object, Finding] = {}
    scores: dict[object, float] = {}
    for watch, findings in found.items():
        for rank, finding in enumerate(findings):
            key = finding.file, finding.line
            first = firsts.setdefault(key, finding)
            firsts[key] = replace(first, cases=tuple(dict.fromkeys([*first.cases, watch.name])))
            scores[key] = scores.get(key, 0) + 1 / (1 + rank)
    ranked = [firsts[key] for key in sorted(firsts, key=lambda key: -scores[key])]
    ranked = [one for one in ranked if one.line is not None] or ranked
    # A wrong L or H may equal that for the other labels by chance, and so accuse the `if` that
    # chose its formula. One run in which it does not clears that `if`.
    if any(own[0].code == "wrong-bound" and own[0].values for own in found.values() if own):
        ranked = [one for one in ranked if one.code != "wrong-bound" or one.values]
    # Where one run shows a wrong input, the line that only used it in another is not at fault.
    return ([one for one in ranked if one.code not in _USES] or ranked)[:_MOST_FINDINGS]
