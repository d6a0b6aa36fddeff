"""Choose which of a model's arrays are α, w and b.

Of the candidates for g and for b in f(x) = g(x) + b, one pair is chosen. The evidence, strongest
first:

1. the model's own predictions follow from them, which holds for a wrong solver too;
2. their names;
3. they are near the optimum's.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from validation.init.candidates import (
    NEAR,
    SAME,
    Candidate,
    Fit,
    Hints,
    offsets_for,
    offsets_of,
    slopes_of,
)
from validation.init.names import part_of
from validation.init.rivals import rivals_of_b, rivals_of_g
from validation.init.samples import Sample
from validation.portable.names import bare_name

# A member with an unknown name is taken for w or α only if its error in g is below this.
_ROUGHLY = 0.3

FOLLOWS, AGREES, NAMED, OPTIMAL, SHAPE = "follows", "agrees", "named", "optimal", "shape"
DIFFERS = "differs"  # named like w or α, but disagrees with the rest of the answer


@dataclass(frozen=True, eq=False)
class Output:
    """What one of the model's predict or decision functions returns at each sample's points."""

    expression: str
    name: str
    values: list[np.ndarray]

    @property
    def gives_labels(self) -> bool:
        return all(np.isin(values, (-1, 0, 1)).all() for values in self.values)

    @property
    def gives_classes(self) -> bool:
        """Return True if it gives labels, or at most two values (as a wrong solver may)."""
        return self.gives_labels or all(len(np.unique(values)) <= 2 for values in self.values)

    @property
    def gives_0_and_1(self) -> bool:
        return set(np.concatenate(self.values)) == {0, 1}

    @property
    def gives_minus_1(self) -> bool:
        return -1 in np.concatenate(self.values)

    def follows(self, f: Sequence[np.ndarray]) -> bool:
        pairs = list(zip(self.values, f, strict=True))
        if not any(np.ptp(own) > 0 and np.ptp(f) > SAME for own, f in pairs):
            return False  # a constant output, or a constant f, would match by chance
        if self.gives_labels:
            return all((((own > 0) == (f > 0)) | (abs(f) < SAME)).all() for own, f in pairs)
        return all(np.allclose(own, f, rtol=SAME, atol=SAME) for own, f in pairs)


@dataclass(frozen=True)
class Reading:
    parts: dict[str, str] = field(default_factory=dict)
    evidence: dict[str, str] = field(default_factory=dict)  # why each part was chosen
    members: dict[str, str] = field(default_factory=dict)  # the member behind each part
    f: list[np.ndarray] = field(default_factory=list)  # f at each sample's points
    # If g is a multiple of the optimal g, the factor on each sample. It is near 1 for the optimum.
    scales: dict[Sample, float] = field(default_factory=dict)
    distance: float = math.inf  # the largest error in g
    b_distance: float = 0.0
    has_b: bool = False  # True if b was read, and is not always 0
    is_balanced: bool = False  # True if α was read and Σ α·y = 0, as a free b demands
    is_sign_unusual: bool = False  # True if b is read from a `rho` or `offset_`, and not negated
    is_named: bool = False  # True if the name of g's source says that it is w or α
    is_sign_guessed: bool = False  # True if b is negated only because that is nearer the optimum
    # For each part, other members that could be that part. Only the author can decide.
    rivals: dict[str, list[str]] = field(default_factory=dict)

    @property
    def alpha_member(self) -> str:
        """Return the member that holds α or α·y, or "" if none was read."""
        return self.members.get("alpha") or self.members.get("dual_coef", "")


def read(fits: Sequence[Fit], outputs: Sequence[Output], hints: Hints) -> Reading:
    slopes, offsets = slopes_of(fits, hints), offsets_of(fits, hints)
    best = _best_pair(slopes, offsets, fits, outputs, hints)
    if best is None:
        telling = [output for output in outputs if not output.gives_classes] or outputs
        return Reading(distance=min((output_distance(o, fits) for o in telling), default=math.inf))
    g, b = best
    follows = _agreement(g, b, outputs) > 0
    # One tiny sample may fit by chance, and so may a b whose g is wrong.
    gap = distance(g.values, fits) if len(fits) > 1 else math.inf
    chosen = [(g, _evidence(follows, g, gap))]
    if b.parts:
        chosen.append((b, _evidence(follows, b, max(gap, _b_distance(b, fits)))))
    is_b_settled = follows or bool(b.parts) or fits[0].sample.problem.intercept == "none"
    rivals = {
        "b": rivals_of_b(b, is_b_settled, offsets, hints),
        g.part: rivals_of_g(g, slopes, hints),
    }
    linear = slopes_of([fit for fit in fits if fit.sample.problem.kernel == "linear"], hints)
    for other, evidence in _other_form(g, b, linear, fits, hints):
        chosen.append((other, evidence))
        rivals[other.part] = rivals_of_g(other, linear, hints)
    return Reading(
        parts={part: expression for c, _ in chosen for part, expression in c.parts},
        evidence={c.part: evidence for c, evidence in chosen},
        members={c.part: c.member for c, _ in chosen},
        f=_sum(g, b),
        scales=_scales(g, fits),
        distance=distance(g.values, fits),
        b_distance=_b_distance(b, fits) if b.parts or follows else 0.0,
        has_b=bool(b.parts) and any(b.values),
        is_balanced=any(c.is_balanced for c, _ in chosen),
        is_named=g.is_named,
        is_sign_unusual=_has_unusual_sign(b, fits, hints),
        is_sign_guessed=not follows and _has_unexplained_sign(b, hints),
        rivals=rivals,
    )


def _best_pair(
    slopes: list[Candidate],
    offsets: list[Candidate],
    fits: Sequence[Fit],
    outputs: Sequence[Output],
    hints: Hints,
) -> tuple[Candidate, Candidate] | None:
    """Return the best (g, b) among the pairs with any evidence for them, or None."""
    is_only = len({g.member for g in slopes}) == 1 and slopes[0].member.startswith("returned")
    pairs = []
    for g in slopes:
        is_likely = is_only or _is_likely(g, fits)
        for b in offsets_for(g, offsets, fits):
            if g.is_negated and not b.is_negated:  # a model with its classes swapped negates both
                continue
            if _agreement(g, b, outputs) or (is_likely and _may_be_b(b, fits, hints)):
                pairs.append((g, b))
    return max(pairs, key=lambda pair: _rank(pair[0], pair[1], fits, outputs, hints), default=None)


def _agreement(g: Candidate, b: Candidate, outputs: Sequence[Output]) -> int:
    """Count the model's outputs that match g + b. Scores count twice: they say more than labels."""
    f = _sum(g, b)
    return sum(1 if output.gives_labels else 2 for output in outputs if output.follows(f))


def distance(g: Sequence[np.ndarray], fits: Sequence[Fit]) -> float:
    """Return the largest difference between this g and the optimal g, in units of the margin."""
    gaps = []
    for own, fit in _of_first_kernel(g, fits):
        best = fit.sample.g
        if fit.sample.problem.kind.divides_by_width and own.any():  # a ν-SVC may not divide by ρ
            own = own * np.linalg.norm(best) / np.linalg.norm(own)
        gaps.append(np.abs(own - best).max() / fit.sample.truth.unit)
    return float(np.nan_to_num(np.max(gaps), nan=math.inf, posinf=math.inf))


def _of_first_kernel(
    values: Sequence[np.ndarray], fits: Sequence[Fit]
) -> list[tuple[np.ndarray, Fit]]:
    """Keep only the fits with the first kernel, so that a bug in another does not count."""
    kernel = fits[0].sample.problem.kernel
    pairs = zip(values, fits, strict=True)
    return [(own, fit) for own, fit in pairs if fit.sample.problem.kernel == kernel]


def _scales(g: Candidate, fits: Sequence[Fit]) -> dict[Sample, float]:
    scales = {}
    for own, fit in _of_first_kernel(g.values, fits):
        best = fit.sample.g
        scales[fit.sample] = scale = float(own @ best / (best @ best))
        if not np.abs(own - scale * best).max() < NEAR * scale * fit.sample.truth.unit:
            return {}
    return scales if len(scales) > 1 else {}  # one tiny sample may fit by chance


def output_distance(output: Output, fits: Sequence[Fit]) -> float:
    """Return the largest error in f that these predictions show.

    A label shows an error only if it is not the optimum's. Then f is off by |f*| or more.
    """
    g = []
    for own, fit in zip(output.values, fits, strict=True):
        best = fit.sample.g + fit.sample.truth.b
        f = np.where((own > 0) == (best > 0), best, 0) if output.gives_labels else own
        g.append(f - fit.sample.truth.b)
    return distance(g, fits)


def _b_distance(b: Candidate, fits: Sequence[Fit]) -> float:
    gaps = []
    for own, fit in _of_first_kernel(b.values, fits):
        low, high = fit.sample.truth.b_interval
        gaps.append(max(low - own, own - high, 0) / fit.sample.truth.unit)
    return float(np.nan_to_num(np.max(gaps), nan=math.inf, posinf=math.inf))


def _sum(g: Candidate, b: Candidate) -> list[np.ndarray]:
    return [slope + offset for slope, offset in zip(g.values, b.values, strict=True)]


def _rank(
    g: Candidate, b: Candidate, fits: Sequence[Fit], outputs: Sequence[Output], hints: Hints
) -> tuple[float, ...]:
    """Return a key for sorting the pairs (g, b). The best pair has the largest key."""
    follows = _agreement(g, b, outputs)
    # Round, so that two copies of the same answer tie and the simpler expression wins.
    nearness = [-round(gap, 2) for gap in (distance(g.values, fits), _b_distance(b, fits))]
    text = "".join(expression for _, expression in g.parts + b.parts)
    is_handed_out = [c.member.startswith("returned") for c in (g, b)]
    return (
        follows > 0 and min(nearness) >= -NEAR,  # its other outputs may have another sign
        follows,
        g.is_named,
        b.is_named,
        bool(b.parts) and not follows,
        *nearness,
        -text.count("._"),
        _naming_support(g, hints),
        -len(g.parts),
        -[g.is_negated, b.is_negated].count(True),
        is_handed_out.count(True),
        -len(text),
    )


def _is_likely(g: Candidate, fits: Sequence[Fit]) -> bool:
    is_like_optimum = distance(g.values, fits) < _ROUGHLY or bool(_scales(g, fits))
    return not g.is_negated and (g.is_named or is_like_optimum)


def _may_be_b(b: Candidate, fits: Sequence[Fit], hints: Hints) -> bool:
    """Return True if this may be b, when no prediction confirms it."""
    if not b.parts:
        return True
    if b.is_named and _has_unexplained_sign(b, hints):
        as_stored = replace(b, values=[-value for value in b.values])
        return _b_distance(b, fits) < max(_ROUGHLY, _b_distance(as_stored, fits) / 2)
    return b.is_named or _b_distance(b, fits) < NEAR


def _has_unexplained_sign(b: Candidate, hints: Hints) -> bool:
    """Return True if b is negated, and neither its name nor the code says that f = w·x − b."""
    if not b.is_negated:
        return False
    name = hints.name_of(b.member)
    return part_of(name) != "minus b" and name not in hints.subtracted


def _has_unusual_sign(b: Candidate, fits: Sequence[Fit], hints: Hints) -> bool:
    """LIBSVM's `rho` is −b, and so is the `offset_` of scikit-learn's one-class SVM."""
    if not b.parts or b.is_negated or not b.is_public:
        return False
    name = bare_name(hints.name_of(b.member))
    return name == "rho" or (name == "offset" and not fits[0].sample.problem.has_y)


def _evidence(follows: bool, candidate: Candidate, gap: float) -> str:
    if follows:
        return FOLLOWS
    if gap < NEAR:
        return OPTIMAL
    return NAMED if candidate.is_named else SHAPE


def _other_form(
    g: Candidate, b: Candidate, slopes: list[Candidate], fits: Sequence[Fit], hints: Hints
) -> list[tuple[Candidate, str]]:
    """If w was chosen, find an α too, and the other way round, so that both are judged.

    `slopes` are the candidates on the fits with a linear kernel.
    """
    places = [k for k, fit in enumerate(fits) if fit.sample.problem.kernel == "linear"]
    linear = [fits[k] for k in places]
    is_w = g.part == "w"

    def agrees(other: Candidate) -> bool:
        pairs = zip(other.values, places, strict=True)
        is_zero = not any(own.any() for own in other.values)
        room = NEAR * min(1, max(np.abs(own).max() for own in g.values))  # g may be nearly 0
        return not is_zero and all(np.allclose(own, g.values[k], atol=room) for own, k in pairs)

    others = [other for other in slopes if (other.part == "w") != is_w]
    others = [other for other in others if b.is_negated or not other.is_negated]
    others = [other for other in others if agrees(other) or _is_handed_out(other, linear)]
    if not others:
        return []
    other = max(others, key=lambda c: (agrees(c), c.is_named, -len(c.parts), -len(c.member)))
    if agrees(other):
        return [(other, AGREES)]
    is_unmistakable = bare_name(hints.name_of(other.member)) in ("w", "coef", "alpha", "alphas")
    # Another scale, or an α in another order of the rows, may be meant. So we ask about those.
    may_be_reordered = is_w and not other.is_balanced
    if is_unmistakable and not may_be_reordered and not _is_multiple(other, g, places):
        return [(other, NAMED)]
    return [(replace(other, parts=other.parts[:1]), DIFFERS)]


def _is_multiple(other: Candidate, g: Candidate, places: list[int]) -> bool:
    """Return True if `other` is a positive multiple of g on each of these fits."""
    pairs = zip(other.values, places, strict=True)
    return all(np.corrcoef(own, g.values[k])[0, 1] > 1 - 1e-6 for own, k in pairs)


def _is_handed_out(g: Candidate, fits: Sequence[Fit]) -> bool:
    """Return True for a public member that is named like w or α, and that training has filled."""
    is_filled = any(len(np.unique(fit.members[g.member])) > 1 for fit in fits)
    return g.is_named and g.is_public and not g.is_negated and is_filled


def _naming_support(g: Candidate, hints: Hints) -> int:
    """Count the sources with a name like "sv" or "support".

    If every row is a support vector, only such names show that α is for the support vectors alone.
    """
    names = [source + hints.name_of(source) for _, source in g.parts[1:]]
    return sum(re.search("sv|supp", name.lower()) is not None for name in names)
