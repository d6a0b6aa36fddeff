"""Tell the members of a returned tuple apart by their shapes: rule 3 of `sources`."""

import itertools

from qp_svm import Problem
from validation.answers.findings import Findings, Source, Sources
from validation.answers.seen import Seen, agree
from validation.portable.names import PACKED

MOST_UNNAMED = 8  # members of a tuple
MOST_READINGS = 6  # of a tuple; with more, it is not judged before its author has said which
# Each part, with those that give it.
_GIVEN_BY = {"alpha": ("alpha", "dual_coef"), "w": ("w", "w+b"), "b": ("b", "rho", "w+b")}

Fitting = dict[str, list[Seen]]  # for each part, the members that have its shape


def find_by_shape(problem: Problem, seen: list[Seen], found: Findings) -> None:
    """Add to `found`, which already has the parts that are named."""
    unnamed = [one for one in seen if one.member.is_unnamed and not one.is_mask]
    fitting = _fitting(unnamed)
    if problem.intercept == "none":  # b is not missing, so a whole number is a count
        fitting["b"] = [one for one in fitting["b"] if one.has_floats]
    named = [part for part, givers in _GIVEN_BY.items() if found.has(*givers)]
    used = []
    for part in named:
        second_sources = [one for one in fitting[part] if one.has_floats]
        _add_if_rival(part, second_sources, found)
        used += second_sources
    if not (problem.is_classifier and problem.uses("C")) or problem.is_multiclass:
        return  # any other answer has to name its parts
    fitting = _still_open(fitting, named, used)
    chosen = _choose(fitting, unnamed, found)
    _doubt(problem, chosen, fitting, named, found)


def _still_open(fitting: Fitting, named: list[str], used: list[Seen]) -> Fitting:
    """Without the parts that have a name, and without the members that repeat those."""
    settled = [*named, *PACKED] if "w" in named or "b" in named else named
    return {
        part: [] if part in settled else [one for one in members if one not in used]
        for part, members in fitting.items()
    }


def _add_if_rival(part: str, members: list[Seen], found: Findings) -> None:
    """Beside a part that has a name, some returned member of its shape has to agree with it."""
    if not members or part not in found.sources:
        return
    for one in members:
        if all(agree(returned, found.sources[part], one.path) for _, returned in one.samples):
            return
    found.add_rival(part, members[0].path)


def _choose(fitting: Fitting, unnamed: list[Seen], found: Findings) -> Sources:
    """The first reading. The others become changes, and what it leaves out is unread."""
    places = [(part, one) for part, members in fitting.items() for one in members]
    readings = _fullest_readings(fitting) if len(unnamed) <= MOST_UNNAMED else []
    if not 0 < len(readings) <= MOST_READINGS:
        found.unread += [Source(part, one.path) for part, one in places]
        return {}
    first, *others = (_with_support(reading, unnamed) for reading in readings)
    found.sources.update(first)
    found.changes += [dict.fromkeys(first) | other for other in others]
    for part, one in places:
        if one.arrays and one.path not in first.values():
            found.unread.append(Source(part, one.path))
    return first


def _doubt(
    problem: Problem, chosen: Sources, fitting: Fitting, named: list[str], found: Findings
) -> None:
    """Note the chosen members that may be no part of the answer."""
    if "alpha" in named or "w" in named or "w" in chosen:  # a vector beside w may be the slacks
        found.optional += [part for part in chosen if named or part in ("alpha", "dual_coef")]
    counts = [one.path for one in fitting["b"] if one.arrays and not one.has_floats]
    if "b" in chosen and (chosen["b"] in counts or problem.intercept == "none"):
        found.optional.append("b")


def _fitting(unnamed: list[Seen]) -> Fitting:
    fitting = {
        part: [one for one in unnamed if one.has_shape_of(part) and _may_hold(part, one)]
        for part in ("alpha", "w", *PACKED)
    }
    if not fitting["alpha"]:
        fitting["alpha"] = [one for one in _per_vector(unnamed) if not one.are_labels]
    if fitting["alpha"]:  # beside α, a plain number is not the w of one feature
        fitting["w"] = [one for one in fitting["w"] if not one.is_number]
    return fitting | {"b": _fitting_b(unnamed)}


def _may_hold(part: str, one: Seen) -> bool:
    """A w may happen to hold only ±1. Any longer vector of those is the labels."""
    return part == "w" or not one.are_labels


def _fitting_b(unnamed: list[Seen]) -> list[Seen]:
    """Floats; or else whole numbers; or else None."""
    singles = [one for one in unnamed if one.has_shape_of("b")]
    floats = [one for one in singles if one.has_floats]
    floats.sort(key=lambda one: not one.is_number)  # a vector of one may be the w of one feature
    return floats or singles or [one for one in unnamed if one.is_blank and one.path != "returned"]


def _support_vectors(unnamed: list[Seen]) -> Seen | None:
    matrices = (one for one in unnamed if not one.is_flat)
    return next((one for one in matrices if one.has_shape_of("support_vectors")), None)


def _per_vector(unnamed: list[Seen]) -> list[Seen]:
    """The members with one value for each support vector, if the tuple holds those."""
    vectors = _support_vectors(unnamed)
    if vectors is None:
        return []
    counts = [len(array) for array in vectors.arrays]
    flat = [one for one in unnamed if one.is_flat and not one.is_number]
    return [one for one in flat if [array.size for array in one.arrays] == counts]


def _with_support(reading: Sources, unnamed: list[Seen]) -> Sources:
    """Multipliers for the support vectors alone are read with those vectors."""
    per_vector, vectors = _per_vector(unnamed), _support_vectors(unnamed)
    short = next((one for one in per_vector if one.path == reading.get("alpha")), None)
    if vectors is None or short is None or short.has_shape_of("alpha"):
        return reading
    reading = reading | {"support_vectors": vectors.path}
    if short.is_signed:
        reading["dual_coef"] = reading.pop("alpha")
    elif labels := [one for one in per_vector if one.are_labels]:
        reading["support_labels"] = labels[-1].path
    return reading


def _fullest_readings(fitting: Fitting) -> list[Sources]:
    """Those that leave the fewest members unread. α is tried before w, and b last in a vector."""

    def options(*parts: str) -> list[Sources]:
        return [{part: one.path} for part in parts for one in fitting[part]] + [{}]

    readings = []
    for alpha, b, w in itertools.product(options("alpha"), options("b"), options("w", *PACKED)):
        reading = alpha | w | b
        has_two_b = b and w.keys() & set(PACKED)
        if len(set(reading.values())) == len(reading) and not has_two_b:
            readings.append(reading)
    most = max(map(len, readings))
    return [reading for reading in readings if len(reading) == most]
