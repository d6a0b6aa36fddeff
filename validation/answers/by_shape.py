"""Find α, w and b in a returned tuple by their shapes. This is rule 3 in `sources.py`."""

import itertools

from qp_svm import Problem
from validation.answers.findings import Findings, Source, Sources
from validation.answers.seen import Seen, agree
from validation.portable.names import PACKED

MOST_UNNAMED = 8  # the most items that a tuple may have and still be read by shape
MOST_READINGS = 6  # If a tuple can be read in more ways than this, we ask its author.
# For α, w and b: the parts that contain the same information.
_GIVEN_BY = {"alpha": ("alpha", "dual_coef"), "w": ("w", "w+b"), "b": ("b", "rho", "w+b")}

Fitting = dict[str, list[Seen]]  # for each part, the members that have its shape


def find_by_shape(problem: Problem, seen: list[Seen], found: Findings) -> None:
    """Add the parts of a tuple to `found`, which already holds the parts that have names."""
    unnamed = [one for one in seen if one.member.is_unnamed and not one.is_mask]
    fitting = _fitting(unnamed)
    # this problem has no b, so an integer is probably an iteration count
    if problem.intercept == "none":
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
    """Return `fitting` without the parts that have a name, and the members that repeat them."""
    settled = [*named, *PACKED] if "w" in named or "b" in named else named
    return {
        part: [] if part in settled else [one for one in members if one not in used]
        for part, members in fitting.items()
    }


def _add_if_rival(part: str, members: list[Seen], found: Findings) -> None:
    """If a part has a name, one of the returned values of the same shape must agree with it."""
    if not members or part not in found.sources:
        return
    for one in members:
        if all(agree(returned, found.sources[part], one.path) for _, returned in one.samples):
            return
    found.add_rival(part, members[0].path)


def _choose(fitting: Fitting, unnamed: list[Seen], found: Findings) -> Sources:
    """Return the likeliest reading. Record the other readings, and the members that it skips."""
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
    """Mark as optional each chosen member that may not belong to the answer at all."""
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
    if fitting["alpha"]:  # if α is there, a single number is b, and not a w of length 1
        fitting["w"] = [one for one in fitting["w"] if not one.is_number]
    return fitting | {"b": _fitting_b(unnamed)}


def _may_hold(part: str, one: Seen) -> bool:
    """A vector of ±1 is taken for the labels. Only a w may hold such values by chance."""
    return part == "w" or not one.are_labels


def _fitting_b(unnamed: list[Seen]) -> list[Seen]:
    """Return the members that could be b: floats if there are any, else integers, else a None."""
    singles = [one for one in unnamed if one.has_shape_of("b")]
    floats = [one for one in singles if one.has_floats]
    # a vector of length 1 may be w, so it comes last
    floats.sort(key=lambda one: not one.is_number)
    return floats or singles or [one for one in unnamed if one.is_blank and one.path != "returned"]


def _support_vectors(unnamed: list[Seen]) -> Seen | None:
    matrices = (one for one in unnamed if not one.is_flat)
    return next((one for one in matrices if one.has_shape_of("support_vectors")), None)


def _per_vector(unnamed: list[Seen]) -> list[Seen]:
    """Return the members with one value for each support vector, if the tuple has those vectors."""
    vectors = _support_vectors(unnamed)
    if vectors is None:
        return []
    counts = [len(array) for array in vectors.arrays]
    flat = [one for one in unnamed if one.is_flat and not one.is_number]
    return [one for one in flat if [array.size for array in one.arrays] == counts]


def _with_support(reading: Sources, unnamed: list[Seen]) -> Sources:
    """If α is given only for the support vectors, add those vectors to the reading."""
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
    """Return the readings that use the most members. α comes before w, and [w, b] before [b, w]."""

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
