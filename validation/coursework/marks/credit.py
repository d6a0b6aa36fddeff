"""Decide how much credit each marked step earns, or why the teacher must decide.

Follow-through is partial credit for a wrong step that was computed correctly from an earlier
mistake.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from qp_svm.derivation.marking import STEPS, Mark, Marking
from qp_svm.derivation.marking.slips import common_scale
from qp_svm.derivation.marking.trail import Trail

_HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Share:
    """The fraction of a step's points that is earned. None if the teacher must decide."""

    earned: Fraction | None
    reason: str = ""


def shares(marking: Marking, follow_through: Fraction) -> Iterator[tuple[str, Share]]:
    """Yield the credit for each step that the sheet asks for and the student filled in."""
    start, waiting = _starting_point(marking, follow_through), None
    for mark in (mark for mark in marking.marks if mark.step in marking.required):
        share = _share(marking, mark, start)
        if waiting and mark.wrong and share.earned is not None:
            share = Share(None, f"its credit depends on what you decide about {STEPS[waiting]}")
        # Later steps wait for an undecided step, except for these two: when α is given, nothing is
        # computed from them.
        if share.earned is None and mark.step not in ("support_vectors", "boundary"):
            waiting = waiting or mark.step
        yield mark.step, share


def _share(marking: Marking, mark: Mark, following: Share) -> Share:
    """Return one step's credit. `following` is what it earns if it follows from a mistake."""
    if mark.right:
        return Share(Fraction(1))
    if mark.cause:
        return Share(None, mark.cause)
    if mark.slip and mark.slip.code == "last-digits":
        return Share(None, "it is very near the right value, but its last digits are not right")
    if mark.right_half == "objective":
        return Share(_HALF)
    share = following if mark.follows else Share(Fraction(0))
    asked = marking.key.conventions.asks_for_constraints
    if mark.right_half == "constraints" and asked and share.earned is not None:
        return Share(_HALF + _HALF * share.earned)
    return share


def _starting_point(marking: Marking, follow_through: Fraction) -> Share:
    """Return what a step earns if it follows from the student's α or w.

    Follow-through rewards real work that has a mistake. Numbers that were simply invented earn
    nothing, and in an unclear case the teacher decides.
    """
    trail, wrong = Trail(marking.key, marking.work), {m.step for m in marking.marks if m.wrong}
    w = marking.work.numbers.get("w")
    if w and "w" in wrong and not any(x.value for x in w):
        return Share(Fraction(0), "a step computed from a wrong w = 0 earns nothing")
    if trail.alpha and "alpha" in wrong:
        return _from_alpha(marking, trail, follow_through)
    if w and "w" in wrong and not trail.alpha and not _could_be_a_slip(marking, trail):
        return Share(
            None, "it follows from a w that does not separate the classes, and there is no α"
        )
    return Share(follow_through)


def _from_alpha(marking: Marking, trail: Trail, follow_through: Fraction) -> Share:
    alpha, key = trail.given["alpha"], marking.key
    used = [i for i, a in enumerate(alpha) if a.middle]
    if used and trail.is_feasible(alpha):
        is_a_guess = len({a.middle for a in alpha}) == 1 and len(set(key.values.alpha)) > 1
        if is_a_guess:
            return Share(None, "it follows from an α that gives every point the same value")
        return Share(follow_through)
    has_both_classes = len({trail.y[i] for i in used}) == 2 or not key.setting.free_b
    true = key.values.alpha
    has_a_right_entry = any(  # an α at C does not count, since it is easy to guess
        alpha[i].meets(key.alpha_range(true[i], true[i])) for i in used if i in key.values.free
    )
    is_worked = trail.is_balanced(alpha) or has_a_right_entry or used == key.values.support
    if used and has_both_classes and is_worked:
        return Share(None, "it follows from an α that breaks the dual's constraints")
    return Share(Fraction(0), "a step computed from an α that the dual forbids earns nothing")


def _could_be_a_slip(marking: Marking, trail: Trail) -> bool:
    """Whether a wrong w is the right one at another scale, or at least separates the classes."""
    if common_scale(marking.key, marking.work, with_b=False):
        return True
    g = [x.middle for x in trail.g_from_w()]
    negative, positive = ([g[i] for i in trail.rows if trail.y[i] == y] for y in (-1, 1))
    if trail.setting.hard:
        return min(positive) > max(negative)
    return sum(positive) / len(positive) > sum(negative) / len(negative)
