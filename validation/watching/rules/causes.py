"""Apply the rules to several recorded runs, and merge what they find into one short list."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.finishing import wrong_finish
from validation.watching.rules.matrices import wrong_matrices
from validation.watching.rules.multipliers import Track, find_alpha
from validation.watching.rules.steps import broken_step, wrong_start
from validation.watching.rules.tolerances import wrong
from validation.watching.rules.views import old_is_view
from validation.watching.rules.watch import Watch

_MOST_FINDINGS = 2
# These findings are less sure. All inputs of the step looked right, so they name the line that
# used those inputs.
_USES = ("wrong-clip", "wrong-step", "left-box", "dual-fell")
_REORDERED = "The rows are numbered in the order that the solver gave them."
_MOST_STEPS = 200  # Later steps of a run are too small to show a fault.


def find_lines(watches: Sequence[Watch], steps_only: bool) -> list[Finding]:
    """Return findings that name a line, the likeliest first.

    Each run gives only its first broken rule, since later errors may follow from the first. For
    the same reason, we look at how a run ended only if no step of any run was wrong.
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
    return _merged(found)


def _first_break(watch: Watch, track: Track) -> list[Finding]:
    found, previous = wrong_start(watch, track), None
    for step in [step for step in track.steps if step.moved][:_MOST_STEPS]:
        if broken := broken_step(step, track, previous):
            return found + broken
        previous = step
    return found


def _never_changing(watch: Watch, track: Track) -> list[Finding]:
    """Look for a stopping test that compares α with itself, and so stops the solver too soon."""
    so = "The difference is always 0, and the solver ended short of the optimum."
    is_short = watch.ending == "failed" and wrong(watch.dual.W(track.last), watch.truth.objective)
    since = track.steps[-1].writes[-1][0].time
    return old_is_view(watch.history.events[since:], track, so) if is_short else []


def _merged(found: dict[Watch, list[Finding]]) -> list[Finding]:
    """Keep one finding for each line. The lines that most runs name first are listed first."""
    firsts: dict[object, Finding] = {}
    scores: dict[object, float] = {}
    for watch, findings in found.items():
        for rank, finding in enumerate(findings):
            if finding.rows and np.any(watch.order != np.arange(watch.dual.n)):
                finding = replace(finding, message=f"{finding.message} {_REORDERED}")
            key = finding.file, finding.line
            first = firsts.setdefault(key, finding)
            if first.code in _USES and finding.code not in _USES:  # this one says more
                first = finding
            firsts[key] = replace(first, cases=tuple(dict.fromkeys([*first.cases, watch.name])))
            scores[key] = scores.get(key, 0) + 1 / (1 + rank)
    ranked = [firsts[key] for key in sorted(firsts, key=lambda key: -scores[key])]
    # By chance, a wrong L or H may equal the right one for the other pair of labels. Then the `if`
    # that chose the formula is blamed. If any run blames the formula itself, we believe that run.
    if any(own[0].code == "wrong-bound" and own[0].values for own in found.values() if own):
        ranked = [one for one in ranked if one.code != "wrong-bound" or one.values]
    # If one run shows a wrong input, do not blame a line that, in another run, only used it.
    return ([one for one in ranked if one.code not in _USES] or ranked)[:_MOST_FINDINGS]
