"""Choose one reading for all of a solver's answers, or ask.

1. Keep the readings whose shapes fit the most answers.
2. Of those, keep the ones that leave the fewest arrays unread that could be a part.
3. If several remain, take the first in a fixed order. Another is taken only if it comes nearer
   to the optimum on several cases, or if what it leaves out is shown to be a by-product.

An unread array that could be a part, or too little evidence in step 3, leaves a question, and
then no answer can pass.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers import Answer, Returned
from validation.answers.classes import interpret_classes
from validation.answers.reading import describe, interpret
from validation.answers.readings import NAMED_W, Reading, fits, precedence, readings
from validation.answers.unread import Unread, unread
from validation.portable.flatten import PACKED

ENOUGH_CASES = 3  # a fit on one or two small cases may be a coincidence

Sample = tuple[Problem, Returned]
# How far an answer is from passing: 1 if it does not fail, else its worst gap over its limit.
Distance = Callable[[Problem, Answer], float]


@dataclass(frozen=True)
class Choice:
    reading: Reading = ()
    question: str = ""
    listed: tuple[str, ...] = ()  # the `returns` that says the same, if shapes had to tell

    def read(self, problem: Problem, returned: Returned) -> Answer:
        try:
            if problem.is_multiclass:
                return interpret_classes(problem, returned)
            answer = interpret(problem, returned, self.reading)
        except BadInput as error:
            raise BadInput(f"{error}. {returned.contents}".removesuffix(". ")) from None
        answer = replace(answer, contents=returned.contents)
        stated = describe(self.reading)
        notes = (f"{stated[0].upper()}{stated[1:]}.",) if stated else ()
        return replace(answer, notes=notes + answer.notes, question=self.question)


def choose(samples: Sequence[Sample], distance: Distance) -> Choice:
    samples = [sample for sample in samples if not sample[0].is_multiclass]  # read by name alone
    choice = _choose(samples, distance)
    if not describe(choice.reading):
        return choice
    return replace(choice, listed=_as_returns(samples[0][1], choice.reading))


def _choose(samples: Sequence[Sample], distance: Distance) -> Choice:
    pool: dict[Reading, int] = {}
    for sample in samples:
        with suppress(BadInput):  # reading that answer will say so
            pool |= dict.fromkeys(readings(*sample), 0)
    if not pool:
        return Choice()
    pool = {reading: sum(fits(*sample, reading) for sample in samples) for reading in pool}
    fitting = [reading for reading, count in pool.items() if count == max(pool.values())]
    fitting.sort(key=lambda reading: precedence(samples[0][1], reading))
    left = {reading: _left_unread(samples, reading) for reading in fitting}
    doubts = {r: sum(not (i.shown_to_be or i.is_needless) for i in left[r]) for r in fitting}
    first, *rivals = [reading for reading in fitting if doubts[reading] == min(doubts.values())]
    if not rivals:
        return Choice(first, _question(samples[0][1], first, left[first]))

    distances = np.array([[_distance(s, r, distance) for r in (first, *rivals)] for s in samples])
    ((best, votes),) = Counter(distances.argmin(axis=1).tolist()).most_common(1)
    chosen = (first, *rivals)[best]
    question = _question(samples[0][1], chosen, left[chosen])
    if chosen == first or votes >= ENOUGH_CASES or len(left[chosen]) > len(left[first]):
        return Choice(chosen, question)
    if (distances[:, best] > 1).all():  # wrong in any reading
        is_packed = all(part in PACKED for _, part in (*first, *chosen))
        return Choice(chosen if is_packed else first, question)
    either = (
        f"Its shapes allow two readings: {describe(first) or 'as named'}; or {describe(chosen)}."
    )
    return Choice(chosen, question or f"{either} {_how_to_say(samples[0][1], chosen)}")


def _distance(sample: Sample, reading: Reading, distance: Distance) -> float:
    try:
        return distance(sample[0], interpret(*sample, reading))
    except BadInput:
        return math.inf


def _left_unread(samples: Sequence[Sample], reading: Reading) -> list[Unread]:
    """The arrays that could be a part in most of the answers where that part is open."""
    findings: dict[tuple[str, str], list[Unread | None]] = {}
    for problem, returned in samples:
        with suppress(BadInput), np.errstate(all="ignore"):
            answer = interpret(problem, returned, reading)
            for item, could_be in unread(problem, returned, reading, answer):
                findings.setdefault((item.place, item.part), []).append(item if could_be else None)
    left = []
    for found in findings.values():
        if 2 * len(items := list(filter(None, found))) > len(found):
            left.append(Counter(items).most_common(1)[0][0])
    return left


def _question(returned: Returned, reading: Reading, left: list[Unread]) -> str:
    """Being equal to the objective does not excuse the only number that could be b."""
    has_b = "b" in returned.parts or any(part in ("b", *PACKED) for _, part in reading)
    for item in left:
        needs_b = not (has_b or item.is_needless)
        if not item.shown_to_be or (item.shown_to_be == "the objective" and needs_b):
            equals = f", though it equals {item.shown_to_be}" * bool(item.shown_to_be)
            found = f"Its {item.place} was not read, and could be {item.part}{equals}."
            if item.place in returned.members or not returned.parts:
                return f"{found} {_how_to_say(returned, reading)}"
            read = [part for part in ("alpha", "dual_coef", "w", "b") if part in returned.parts]
            others = ",".join(part for part in read if part != item.part)
            return (
                f"{found} If it is {item.part}, name it so, or give "
                f"--returns {others},{item.part}={item.place} (from Python, returns=). "
                f"If not, give --returns {','.join(read)} to judge only that."
            )
    return ""


def _how_to_say(returned: Returned, reading: Reading) -> str:
    example = ",".join(_as_returns(returned, reading))
    how = f", or as in --returns {example} (from Python, returns=), where _ is not judged"
    return (
        f"Say what it returns: in a dictionary with the keys alpha, w and b{how * bool(example)}."
    )


def _as_returns(returned: Returned, reading: Reading) -> tuple[str, ...]:
    """The list that a user would give for this reading; empty if none can say it."""
    named = dict(reading)
    if len(named) == 1 and named.get(NAMED_W) in PACKED:
        return (named[NAMED_W],)
    if returned.parts or "multipliers" in named.values() or not named.keys() <= {*returned.places}:
        return ()
    return tuple(named.get(place, "_") for place in returned.places)
