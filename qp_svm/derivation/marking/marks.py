"""Mark each step of a student's work, and say why the wrong ones are wrong."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from qp_svm.derivation.marking.constraint_key import constraint_slip
from qp_svm.derivation.marking.formula_slips import formula_follows, formula_slip
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip, familiar
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.rounded_data import key_with_roots, loosened
from qp_svm.derivation.marking.slips import common_scale, find_slip
from qp_svm.derivation.marking.steps import FORMULAS, STEPS
from qp_svm.derivation.marking.trail import Trail

# These steps are computed from earlier numbers, so they inherit the rounding of those numbers.
_WORKED_OUT = ("Q", "w", "b", "slack", "margin", "width", "boundary", "objective")


@dataclass(frozen=True)
class Mark:
    """The mark for one step. If it has a `cause`, the step is neither right nor wrong."""

    step: str
    right: bool
    # Whether a wrong step was computed correctly from an earlier mistake. It is None if this step
    # is right, or if every earlier step is.
    follows: bool | None = None
    slip: Slip | None = None  # the likeliest explanation of a wrong step
    cause: str | None = None  # why it was not read with certainty; this may quote the student
    # The part of a wrong dual that is right.
    right_half: Literal["objective", "constraints"] | None = None

    @property
    def wrong(self) -> bool:
        return not (self.right or self.cause)


def mark_steps(key: Key, work: Work, required: Collection[str] = ()) -> list[Mark]:
    marks: list[Mark] = []
    for step in STEPS:
        if step in work.unreadable:
            marks.append(Mark(step, right=False, cause=work.unreadable[step]))
        elif step in work.values:
            marks.append(_mark_unless_in_doubt(key, work, step, marks))
        elif step in required and work.lines.get(step):
            cause = "it has no value, but a line that was not understood may hold one"
            marks.append(Mark(step, right=False, cause=cause))
    return marks


def right_steps(key: Key, work: Work) -> set[str]:
    right: set[str] = set()
    for step in work.steps:
        if _is_right(key, work, step, "alpha" in right):
            right.add(step)
    return right


def _mark_unless_in_doubt(key: Key, work: Work, step: str, earlier: list[Mark]) -> Mark:
    mark = _mark(key, work, step, earlier)
    for doubt in work.doubts.get(step, ()):
        if doubt.other is None:  # the student may have meant any value
            best, worst = _RIGHT, _WRONG
        else:
            other = replace(work, values=work.values | {step: doubt.other})
            best = worst = _rank(_mark(key, other, step, earlier))
        if (doubt.if_wrong and best > _rank(mark)) or (doubt.if_right and worst < _rank(mark)):
            return Mark(step, right=False, cause=doubt.cause)
    if mark.wrong and not (mark.follows or mark.slip):
        return replace(mark, slip=_slip(key, work, step))
    return mark


_WRONG, _FOLLOWS, _RIGHT = range(3)


def _rank(mark: Mark) -> int:
    return _RIGHT if mark.right else _FOLLOWS if mark.follows else _WRONG


def _mark(key: Key, work: Work, step: str, earlier: list[Mark]) -> Mark:
    right = {mark.step for mark in earlier if mark.right}
    if _is_right(key, work, step, "alpha" in right):
        mark = Mark(step, right=True)
    elif _carries_on_rounding(key, work, step, right):
        mark = Mark(step, right=True, slip=familiar("rounding"))
    elif any(not mark.right and mark.step in work.values for mark in earlier):
        mark = Mark(step, right=False, follows=_follows(key, work, step))
    else:
        mark = Mark(step, right=False)
    if mark.right and step in work.misnamed:
        return Mark(step, right=False, slip=_misnamed(key, step))
    return _with_constraints(key, work, mark) if step == "dual" else mark


def _is_right(key: Key, work: Work, step: str, alpha_is_right: bool) -> bool:
    if _matches(key, work, step, alpha_is_right):
        return True
    meant = key_with_roots(key)
    return meant is not None and _matches(meant, loosened(work), step, alpha_is_right)


def _matches(key: Key, work: Work, step: str, alpha_is_right: bool) -> bool:
    if step in FORMULAS:
        formula = work.formulas[step]
        return not key.compare(step, formula.polynomial, formula.sense).wrong_terms
    if step == "support_vectors":
        return key.accepts_support(
            work.support or (), work.reals("alpha") if alpha_is_right else None
        )
    return key.accepts(step, work.reals(step))


def _carries_on_rounding(key: Key, work: Work, step: str, right: set[str]) -> bool:
    """Whether the step follows exactly from earlier decimals that are right, but rounded."""
    if step in ("margin", "width") and _is_over_a_rounded_norm(key, work, step):
        return True
    is_rounded = (
        not key.accepts(s, [x.itself for x in work.numbers[s]]) for s in right & work.numbers.keys()
    )
    if step not in _WORKED_OUT or not any(is_rounded):
        return False
    sound = replace(work, values={s: work.values[s] for s in (*right, step)})
    if step in FORMULAS:
        return formula_follows(key, sound, step)
    return Trail(key, sound, rounded=False).follows(step)


def _is_over_a_rounded_norm(key: Key, work: Work, step: str) -> bool:
    """Whether the value comes from a correctly rounded ‖w‖, as in "‖w‖ = 0.71, margin = 1.408"."""
    (given,), true_norm = work.reals(step), key.over_norm(1).inverse()
    right = (x.itself for x in work.norms if x.value > 0 and x.real.meets(true_norm))
    return any(given.meets(norm.inverse() * key.conventions.numerator(step)) for norm in right)


def _follows(key: Key, work: Work, step: str) -> bool:
    if step in FORMULAS:
        return formula_follows(key, work, step)
    if step == "b" and common_scale(key, work) is not None:
        return True
    return any(Trail(key, work, rounded).follows(step) for rounded in (False, True))


def _with_constraints(key: Key, work: Work, objective: Mark) -> Mark:
    """Return the mark for a whole dual, given the mark for its objective."""
    formula = work.formulas["dual"]
    if not (formula.constraints or key.conventions.asks_for_constraints):
        return objective
    slip = constraint_slip(key, formula)
    if objective.right:
        return Mark("dual", False, slip=slip, right_half="objective") if slip else objective
    return objective if slip else replace(objective, right_half="constraints")


def _misnamed(key: Key, step: str) -> Slip:
    k = key.conventions.numerator(step)
    text = (
        f"The {step} is ${k}/‖w‖$, and you wrote ${3 - k}/‖w‖$, which is not equal to your value."
    )
    return Slip.plain("wrong-formula", text)


def _slip(key: Key, work: Work, step: str) -> Slip | None:
    if step in FORMULAS:
        return formula_slip(key, work.formulas[step], step)
    return find_slip(key, work, step)
