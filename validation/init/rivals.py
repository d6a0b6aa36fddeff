"""Find the other members that claim to be a part of the answer, and differ from the chosen one.

We choose the members that fit best. Without this second look, a wrong one beside a right one would
never be judged.
"""

import numpy as np

from validation.init.candidates import NEAR, Candidate, Hints
from validation.init.names import part_of
from validation.portable.names import part_named


def rivals_of_g(g: Candidate, slopes: list[Candidate], hints: Hints) -> list[str]:
    """Return the other public sources for this w or α.

    Beside a public source, only a documented name counts, or an array that training returned.
    """

    def claims(other: Candidate) -> bool:
        is_filled = np.ptp(other.values[0]) > 0
        if other.part != g.part or other.member == g.member or not (other.is_public and is_filled):
            return False
        is_documented = part_named(hints.name_of(other.member))[1]
        is_handed_out = other.is_returned and g.member.startswith("self")
        if is_handed_out and g.part == "w":  # nothing else has one entry for each feature
            return True
        return other.is_named and (is_documented or is_handed_out or not g.is_public)

    def is_alike(other: Candidate) -> bool:
        is_same = np.allclose(other.values[0], g.values[0], atol=NEAR)
        return is_same and other.is_negated == g.is_negated

    alike = {other.member for other in slopes if is_alike(other)}
    return sorted({other.member for other in slopes if claims(other)} - alike)


def rivals_of_b(
    b: Candidate, is_settled: bool, offsets: list[Candidate], hints: Hints
) -> list[str]:
    """Return the other public numbers that could be b.

    If `is_settled`, a number counts only if it is named like b, or training returned it beside the
    b that the model keeps.
    """
    own = (b.member, b.member.removesuffix("[1]"))  # b may be one of a pair, for the two classes
    stored = np.negative(b.values) if b.is_negated else np.array(b.values)

    def is_same_b(other: Candidate, part: str) -> bool:
        may_be_opposite = not b.is_public or "minus b" in (part, part_of(hints.name_of(b.member)))
        signs = (1, -1) if may_be_opposite else (1,)
        return any(np.allclose(other.values, sign * stored, atol=NEAR) for sign in signs)

    def is_rival(other: Candidate) -> bool:
        part = part_of(hints.name_of(other.member))
        if other.member in own or other.is_negated or not other.is_public:
            return False
        if np.ptp(other.values) == 0 or part == "by-product":
            return False
        if b.parts and is_same_b(other, part):
            return False
        is_handed_out = other.is_returned and b.member.startswith("self")
        return part == "b" or is_handed_out or not is_settled

    return list(dict.fromkeys(other.member for other in offsets if is_rival(other)))
