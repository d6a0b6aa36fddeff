"""The steps that a sheet sets, what each is worth, and what marked work earns."""

import math
from collections.abc import Mapping
from fractions import Fraction

from qp_svm.data.numerals import to_fraction
from qp_svm.derivation.marking import STEPS, Marking
from qp_svm.derivation.marking.steps import step_named, why_not
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

MAX_WORTH = 1000

Scheme = Mapping[str, Fraction]  # each step's worth, in the order of the derivation


def read_scheme(text: str, problem: Problem) -> Scheme:
    """From "dual:2, alpha:2, w, b". With no text, the steps that most exercises ask for."""
    if not text.strip():
        text = "alpha, b, support_vectors, margin"
        text += ", w" if problem.kernel == "linear" else ", boundary"
        text += ", slack" * math.isfinite(problem.C)
    scheme: dict[str, Fraction] = {}
    for item in filter(str.strip, text.split(",")):
        name, colon, number = item.partition(":")
        step, worth = step_named(name), to_fraction(number) if colon else Fraction(1)
        if step in scheme:
            raise BadInput(f"{step} is listed twice")
        if reason := why_not(problem, step):
            raise BadInput(f"{step} cannot be set: {reason}")
        if not 0 < worth <= MAX_WORTH:
            raise BadInput(f"a step is worth more than 0, and at most {MAX_WORTH}")
        scheme[step] = worth
    if not scheme:
        raise BadInput("no step is listed")
    return {step: scheme[step] for step in STEPS if step in scheme}


def earned(marking: Marking | None, scheme: Scheme, follow_through: Fraction) -> Scheme:
    """A right step earns its worth, and one that follows from earlier ones a share of it."""
    shares = dict.fromkeys(scheme, Fraction(0))
    if marking is not None:
        # From α = 0 or w = 0, everything else would follow with no work.
        given = (marking.work.numbers.get(step) for step in ("alpha", "w"))
        is_empty = any(xs and not any(x.value for x in xs) for xs in given)
        for mark in marking.marks:
            follows = bool(mark.follows) and not is_empty
            shares[mark.step] = Fraction(1) if mark.right else follow_through * follows
    return {step: worth * shares[step] for step, worth in scheme.items()}


def credit_text(credit: Fraction | int) -> str:
    return f"{float(credit):.4f}".rstrip("0").removesuffix(".")
