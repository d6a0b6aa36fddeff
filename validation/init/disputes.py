"""Ask about a part that disagrees with the rest of the answer, if that need not be a bug.

We read such a part only by its name or its shape, and a guess must not decide the verdict. So its
line is left out, and the author is asked about it if the rest passes.
"""

from collections.abc import Iterator

import numpy as np

from validation.init import UNANSWERED
from validation.init.candidates import NEAR, SAME
from validation.init.choosing import Output, output_distance
from validation.init.lines import Doubt, Line
from validation.init.predictors import ENDINGS
from validation.init.trials import Trial

_MEANINGS = {"predict": "the class that f gives", "decision_function": "f itself"}


def without_disputed(
    trial: Trial, lines: list[Line], doubts: list[Doubt]
) -> tuple[list[Line], list[Doubt]]:
    """Return the lines without the disputed ones, and the doubts with a question about each."""
    if not trial.reading.f or not trial.fits[0].sample.problem.is_classifier:
        return lines, doubts
    outputs = {
        line.key: output
        for line in lines
        for output in trial.outputs.values()
        if line.key in _MEANINGS and output.expression in line.value
    }
    facts = dict([*_about_functions(trial, outputs), *_about_parts(trial, outputs)])
    asked = {doubt.replaces for doubt in doubts}
    disputed = [line for line in lines if line.key in facts.keys() - asked]
    for line in disputed:
        meaning = _MEANINGS.get(line.key, f"the {line.key} of f")
        question = (
            f'{facts[line.key]} If it is meant to be {meaning}, write "{line.value}". '
            "If it is something else, remove the line."
        )
        doubts = [*doubts, Doubt(question, Line(line.key, UNANSWERED), line.key)]
    return [line for line in lines if line not in disputed], doubts


def _about_functions(trial: Trial, outputs: dict[str, Output]) -> Iterator[tuple[str, str]]:
    """Yield the key of each function that may give something else than f, with what we saw."""
    for key, output in outputs.items():
        if output.follows(trial.reading.f):
            continue
        if not output.gives_classes and _has_same_boundary(output, trial.reading.f):
            yield key, f"{output.name} has the same boundary as f = w·x + b, but other values."
        elif output.expression.endswith(ENDINGS[1:]):
            yield key, f"{output.expression} does not agree with the f that we compute."


def _has_same_boundary(scores: Output, f: list[np.ndarray]) -> bool:
    """Return True for scores such as −f, the distance f/‖w‖, or a probability."""

    def splits_alike(own: np.ndarray, f: np.ndarray) -> bool:
        clear = abs(f) > SAME
        return any(np.ptp(np.sign((own - cut) * f)[clear]) == 0 for cut in (0, 0.5) if clear.any())

    # f without its b is a bug, even where b is too small to change a class.
    is_shifted = all(np.ptp(own - one) < SAME for own, one in zip(scores.values, f, strict=True))
    return not is_shifted and all(map(splits_alike, scores.values, f))


def _about_parts(trial: Trial, outputs: dict[str, Output]) -> Iterator[tuple[str, str]]:
    """If it predicts as the optimum does, then parts that do not may be for other coordinates.

    For example, a solver that centres X keeps the b of the centred rows.
    """
    reading = trial.reading
    optimal = [key for key, one in outputs.items() if output_distance(one, trial.fits) < NEAR]
    if not optimal or any(outputs[key].follows(reading.f) for key in optimal):
        return
    main = next(iter(reading.parts))
    errors = {main: reading.distance, "b": reading.b_distance}
    wrong = [part for part, error in errors.items() if error >= NEAR]
    wrong += [key for key, output in outputs.items() if wrong and output.follows(reading.f)]
    for key in wrong:
        yield key, f"{outputs[optimal[0]].name} agrees with the optimum, but its {key} does not."
