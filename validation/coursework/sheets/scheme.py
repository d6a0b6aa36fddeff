"""The marking scheme: the steps that a sheet asks for, and the points for each."""

from collections.abc import Mapping
from fractions import Fraction

from qp_svm.data.numerals import to_fraction
from qp_svm.derivation.marking import STEPS
from qp_svm.derivation.marking.steps import step_named, usual_steps, why_not
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

MAX_WORTH = 1000

Scheme = Mapping[str, Fraction]  # each step's points, in the order of the derivation


def read_scheme(text: str, problem: Problem) -> Scheme:
    """Read a scheme such as "dual:2, alpha:2, w, b". An empty text gives the usual steps."""
    if not text.strip():
        usual = usual_steps(problem)
        steps: list[str] = [
            step for step in ("alpha", "w", "b", "support_vectors", "slack") if step in usual
        ]
        if "w" not in usual and "boundary" in usual:
            steps.append("boundary")
        text = ", ".join([*steps, "margin"])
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


def credit_text(credit: Fraction | int) -> str:
    return f"{float(credit):.4f}".rstrip("0").removesuffix(".")
