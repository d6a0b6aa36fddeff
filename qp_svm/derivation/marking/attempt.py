"""Build the student's own boundary, to be drawn in the picture."""

from functools import partial

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.data.feature_kernel import FeatureKernel
from qp_svm.derivation.algebra import Polynomial
from qp_svm.derivation.marking.key import Key
from qp_svm.derivation.marking.marks import Mark
from qp_svm.derivation.marking.reading.work import Work
from qp_svm.display.pictures import Attempt
from qp_svm.kernels import kernel_sum
from qp_svm.problem import Problem

_VISIBLE = 0.02  # the picture shows a broken KKT condition only if its error is above this


def attempt_in(key: Key, work: Work, marks: list[Mark]) -> Attempt | None:
    """Return the boundary that the student's w (or α) and b give, or None if there is none.

    The student's equation of the boundary is used instead if those numbers are missing, or if the
    equation is wrong and the numbers are not.
    """
    problem = key.truth.problem
    given = {
        step: np.array([x.value for x in work.numbers[step]], dtype=float)
        for step in work.numbers.keys() & {"alpha", "w", "b"}
    }
    wrong = {mark.step for mark in marks if mark.wrong}
    has_f = given.keys() & {"alpha", "w"} and ("b" in given or key.setting.no_b)
    if "boundary" in work.formulas and (not has_f or wrong & {"boundary", *given} == {"boundary"}):
        curve = work.formulas["boundary"].itself
        return Attempt(partial(_on_points, problem, curve), has_margins=False)
    if not has_f:
        return None

    def f(Z: Floats) -> Floats:
        if "w" in given:
            return _images(problem, Z) @ given["w"] + given.get("b", 0)
        return kernel_sum(problem, given["alpha"] * problem.y, Z) + given.get("b", 0)

    with np.errstate(all="ignore"):
        alpha, values = given.get("alpha"), f(problem.X)
    if alpha is None or not wrong & {*given}:
        return Attempt(f, alpha, values)
    slack = alpha * [float(key.setting.ridge(i)) for i in range(len(alpha))]
    beyond, cap = problem.y * values - 1 + slack, key.cap
    short, over = (beyond < -_VISIBLE) & (alpha < cap), (beyond > _VISIBLE) & (alpha > 0)
    outside_box = (alpha < 0) | (alpha > cap * (1 + _VISIBLE))
    return Attempt(f, alpha, values, np.flatnonzero(short | over | outside_box).tolist())


def _images(problem: Problem, Z: Floats) -> Floats:
    return problem.kernel.images(Z) if isinstance(problem.kernel, FeatureKernel) else Z


def _on_points(problem: Problem, curve: Polynomial, Z: Floats) -> Floats:
    points = _images(problem, Z) if min(curve.variables).letter == "z" else Z
    terms = (
        float(c.middle) * points[:, [max(v.subscript - 1, 0) for v in monomial]].prod(axis=1)
        for monomial, c in curve.terms.items()
    )
    return sum(terms, np.zeros(len(Z)))
