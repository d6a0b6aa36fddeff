"""Notice work that is right for a textbook's parameters, but was marked with the defaults.

For example, the student solved the hard margin and forgot to give -C inf.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from qp_svm.derivation.marking.guesses import MAX_POINTS_SOLVED_AGAIN
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.marks import Mark, right_steps
from qp_svm.derivation.marking.messages import Slip
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.derivation.marking.steps import STEPS, titles, why_not
from qp_svm.errors import BadInput, SolverFailed
from qp_svm.problem import Problem
from qp_svm.solving import solve_one


class _Textbook(NamedTuple):
    value: float
    words: str
    option: str


# The value that textbooks give each parameter.
TEXTBOOK = {
    "C": _Textbook(math.inf, "the hard margin", "-C inf"),
    "gamma": _Textbook(1, "$γ = 1$", "--gamma 1"),
    "coef0": _Textbook(1, "coef0 = 1", "--coef0 1"),
    "degree": _Textbook(2, "degree 2", "--degree 2"),
}


def with_other_problem(
    problem: Problem, work: Work, marks: list[Mark], defaults: Collection[str]
) -> list[Mark]:
    """Return the marks, with a note if textbook values for `defaults` make more steps right."""
    right = {mark.step for mark in marks if mark.right}
    if right == {*work.steps} or problem.n_rows > MAX_POINTS_SOLVED_AGAIN:
        return marks
    best = right
    changed: tuple[str, ...] = ()
    for names, now_right in _tried(problem, work, defaults):
        if now_right >= right and len(now_right) > len(best):
            best, changed = now_right, names
        if best == {*work.steps}:
            break
    mended = [step for step in STEPS if step in best - right]
    if not mended:
        return marks
    what = "Your work is" if best == {*work.steps} else f"Your {titles(mended)} would be"
    words = " and ".join(TEXTBOOK[name].words for name in changed)
    options = " ".join(TEXTBOOK[name].option for name in changed)
    slip = Slip.plain(
        "other-problem",
        f"{what} right for {words}, which the command did not ask for. "
        f"If that is the exercise, add {options}.",
    )
    return [
        replace(mark, slip=slip if mark.step == mended[0] else None)
        if mark.step in mended
        else mark
        for mark in marks
    ]


def _tried(
    problem: Problem, work: Work, defaults: Collection[str]
) -> Iterator[tuple[tuple[str, ...], set[str]]]:
    """Yield each set of changed parameters, and the steps that are then right. Fewest first."""
    names = [
        name
        for name in ("C", *problem.kernel_parameters)
        if name in defaults and getattr(problem, name) != TEXTBOOK[name].value
    ]
    for count in range(1, len(names) + 1):
        for changed in combinations(names, count):
            with suppress(BadInput, SolverFailed):  # for example, no hard margin exists
                other = problem.replace(**{name: TEXTBOOK[name].value for name in changed})
                if not any(why_not(other, step) for step in work.steps):
                    yield changed, right_steps(Key(solve_one(other), work.conventions), work)
