"""Mark each step of a student's work, and say why the wrong ones are."""

from dataclasses import dataclass

from qp_svm.derivation.marking.formula_slips import formula_follows, formula_slip, wrong_formulas
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.messages import Slip
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.slips import common_scale, find_slip
from qp_svm.derivation.marking.steps import FORMULAS, STEPS
from qp_svm.derivation.marking.trail import Trail


@dataclass(frozen=True)
class Mark:
    step: str
    right: bool
    follows: bool | None = None  # from the earlier numbers; only for a wrong step after the first
    slip: Slip | None = None
    cause: str | None = None  # why it could not be read; this may quote the student, so is no prose


def right_steps(key: Key, work: Work) -> set[str]:
    right: set[str] = set()
    for step in work.steps:
        if step in FORMULAS:
            is_right = not wrong_formulas(key, work, step)
        elif step == "support_vectors":
            alpha = work.reals("alpha") if "alpha" in right else None
            is_right = key.optimum(alpha, work.support) is not None
        else:
            is_right = key.accepts(step, work.reals(step))
        if is_right:
            right.add(step)
    return right


def mark_steps(key: Key, work: Work) -> list[Mark]:
    right, marks, has_gone_wrong = right_steps(key, work), [], False
    for step in STEPS:
        if step in work.unreadable:
            marks.append(Mark(step, right=False, cause=work.unreadable[step]))
        elif step in right:
            marks.append(Mark(step, right=True))
        elif step in work.steps:
            follows = _follows(key, work, step) if has_gone_wrong else None
            marks.append(Mark(step, False, follows, None if follows else _slip(key, work, step)))
            has_gone_wrong = True
    return marks


def _follows(key: Key, work: Work, step: str) -> bool:
    if step in FORMULAS:
        return all(formula_follows(key, work, step, f) for f in wrong_formulas(key, work, step))
    if step == "b" and common_scale(key, work) is not None:
        return True
    return any(Trail(key, work, rounded).follows(step) for rounded in (False, True))


def _slip(key: Key, work: Work, step: str) -> Slip | None:
    if step in FORMULAS:
        return formula_slip(key, wrong_formulas(key, work, step)[0], step)
    return find_slip(key, work, step)
