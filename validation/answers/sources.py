"""Decide which member is which part (α, w, b, ...). This is done once, using all the answers.

1. A member stands for the part that its name says, if it has that part's shape.
2. An attribute that is the same whatever the data gives way to one that is not. A guessed, private
   or nested name gives way to a documented, public one.
3. A tuple's members are told apart by their shapes.
4. Two sources for one part must agree.

No value is compared with the optimum here. If a rule has to guess, the other readings are kept.
`validation.verdict.asking` then asks the author, if the guess would change the verdict.
"""

import re
from collections.abc import Sequence

from qp_svm import Problem
from validation.answers.by_name import ByName
from validation.answers.by_shape import find_by_shape
from validation.answers.findings import Findings, Source
from validation.answers.seen import Sample, Seen
from validation.portable.names import FUNCTIONS, PACKED, speaks_of_b

# A returned vector under such a name is neither α nor w, whatever its length.
_BY_PRODUCT = re.compile(
    r"hist|loss|cost|obj|trace|slack|^xi$|^e$|err|resid|grad|label|class|margin|interval|iter|time"
)


def find_sources(samples: Sequence[Sample]) -> Findings:
    """Locate the parts. `samples` are one solver's answers to problems of one kind."""
    paths = dict.fromkeys(path for _, returned in samples for path in returned.members)
    seen = [Seen(path, samples) for path in paths]
    problem, first = samples[0]
    if first.is_listed or not seen:
        return Findings({one.member.part: one.path for one in seen})
    found = Findings()
    ByName(seen, found).find()
    _find_functions(problem, seen, found)
    find_by_shape(problem, seen, found)
    _find_unread(problem, seen, found)
    return found


def _find_functions(problem: Problem, seen: list[Seen], found: Findings) -> None:
    """Find its predict and decision function. For another name, its output shows which it is."""
    by_part: dict[str, list[Seen]] = {part: [] for part in FUNCTIONS}
    for one in seen:
        if one.member.part not in (*FUNCTIONS, "function"):
            continue
        if any(member.trouble for _, member in one.each):
            found.untried.append(one.path)
        elif one.member.part in FUNCTIONS:
            by_part[one.member.part].insert(0, one)
        elif _gives_labels(one) and not problem.is_regressor:
            by_part["predict"].append(one)
        else:
            by_part["decision_function"].append(one)
    for part, ways in by_part.items():
        if ways:
            found.sources[part] = ways[0].path
            found.rivals += [Source(part, one.path) for one in ways[1:]]
            if not ways[0].member.is_documented:
                found.guessed.append(part)


def _gives_labels(one: Seen) -> bool:
    """Return True if it returns only integers or text, even at new points. f would not do that."""
    outputs = [output for _, member in one.each for output in member.outputs.values()]
    return all(out.dtype.kind == "U" or (out == out.round()).all() for out in outputs)


def _find_unread(problem: Problem, seen: list[Seen], found: Findings) -> None:
    """Record the members with unknown names that could be a missing α, w or b."""
    used = {path.lstrip("-") for path in found.sources.values()}
    rest = [one for one in seen if not one.member.part and one.path not in used]
    if not found.has("b", "rho", *PACKED, "decision_function", "decision_values"):
        found.unread += [Source("b", one.path) for one in rest if _could_be_b(problem, one)]
    for part, givers in (("alpha", ("alpha", "dual_coef")), ("w", ("w", *PACKED))):
        if not found.has(*givers) and not problem.is_multiclass:
            found.unread += [Source(part, one.path) for one in rest if _could_be_vector(part, one)]


def _could_be_vector(part: str, one: Seen) -> bool:
    """Only returned values with a name are considered: an estimator keeps many other vectors."""
    if one.member.is_kept or one.member.is_unnamed or _BY_PRODUCT.search(one.name):
        return False
    return one.has_shape_of(part) and not (one.is_number or one.is_mask or one.are_labels)


def _could_be_b(problem: Problem, one: Seen) -> bool:
    member, has_no_b = one.member, problem.intercept == "none"
    if one.is_mask or (member.is_setting and not one.is_blank):
        return False
    if speaks_of_b(member.name) or member.path.endswith("()"):
        is_zero = bool(one.arrays) and not one.values.any()
        return not (has_no_b and is_zero)
    if has_no_b:
        return False
    return member.is_unnamed or (one.has_shape_of("b") and one.has_floats and not one.is_constant)
