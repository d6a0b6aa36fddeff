"""Find α, w, b and the other parts by their names. These are rules 1 and 2 in `sources.py`."""

from collections.abc import Collection

import numpy as np

from validation.answers.findings import Findings, Source
from validation.answers.seen import Seen, has_shape
from validation.portable.arrays import is_vector
from validation.portable.names import MODELS, RECORDED


class ByName:
    """Adds to `found` each part that can be recognised by a member's name."""

    def __init__(self, seen: list[Seen], found: Findings) -> None:
        self.seen, self.found, self.sources = seen, found, found.sources
        samples = seen[0].samples
        self.problem = samples[0][0]
        self.has_w = any(problem.kernel == "linear" for problem, _ in samples)

    def find(self) -> None:
        self._find_model()
        for part, path in list(self.sources.items()):
            self._doubt_model(part, self._at(path))
        if "alpha" in self.sources and "dual_coef" in self.sources:
            self.found.changes += [{"dual_coef": None}, {"alpha": None}]
        self._find_b()
        if self.problem.is_regressor and "alpha" in self.sources:
            self._take("alpha_star", self._filled("alpha_star"))
        if self.problem.kind.width_name == "epsilon":
            self._take("epsilon", [one for one in self._named("epsilon") if _may_be_tube(one)])
        for part in RECORDED:
            self._take(part, self._filled(part))
        if dual := self.sources.get("alpha", self.sources.get("dual_coef")):
            self._find_support(self._at(dual))

    def _named(self, *parts: str) -> list[Seen]:
        return [one for one in self.seen if one.member.part in parts]

    def _filled(self, *parts: str) -> list[Seen]:
        return [one for one in self._named(*parts) if not one.is_blank]

    def _at(self, path: str) -> Seen:
        return next(one for one in self.seen if one.path == path)

    def _take(self, part: str, candidates: list[Seen], negated: Collection[Seen] = ()) -> None:
        """Choose the best candidate as the source of `part`.

        Equally good ones must agree with it.
        """
        candidates = [one for one in candidates if not one.is_constant] or candidates
        candidates = [one for one in candidates if not one.is_blank] or candidates
        candidates = [one for one in candidates if self._is_plain(one)] or candidates
        candidates = [one for one in candidates if self._is_public(one)] or candidates
        if not candidates:
            return
        self.sources[part], *rivals = (
            f"-{one.path}" if one in negated else one.path for one in candidates
        )
        for rival in rivals:
            self.found.add_rival(part, rival)
        first = candidates[0]
        if not self._is_documented(first):
            self.found.guessed.append(part)
        elif first.member.is_hidden or first.is_constant:
            self.found.optional.append(part)

    def _is_documented(self, one: Seen) -> bool:
        if one.name == "weights":  # if there is also an α or a w, these may be sample weights
            models = [other for other in self._named(*MODELS) if other is not one]
            is_alone = not any(not other.is_constant and self._fits(other) for other in models)
            return is_alone and one.has_shape_of("w")
        if one.name == "offset" and self.problem.kind.b_is_minus_rho:
            return True
        return one.member.is_documented

    def _is_plain(self, one: Seen) -> bool:
        return self._is_documented(one) and not one.member.is_hidden

    def _is_public(self, one: Seen) -> bool:
        """Return True for a documented name with no private step, such as `b` or `model.b`."""
        return self._is_documented(one) and not _is_private(one)

    def _fits(self, one: Seen) -> bool:
        """Return True if the member has the right shape for the part that its name suggests."""
        if one.member.part != "w":
            return self._could_be_alpha(one)
        counts = [[len(a) for a in v.arrays if a.ndim] for v in self._named("support_labels")]
        if one.name == "weights" and [array.size for array in one.arrays] in counts:
            return one.has_shape_of("w")  # otherwise they are the weights of the support vectors
        return one.has_shape_of("w") or one.has_shape_of("w+b")

    def _could_be_alpha(self, one: Seen) -> bool:
        if not any(array.ndim for array in one.arrays):
            return False
        if one.are_labels and one.member.part != "dual_coef":  # y·α is ±1 too, if every α is C = 1
            return False
        is_flat = self.problem.is_multiclass or all(is_vector(a) or not a.size for a in one.arrays)
        has_support = bool(self._filled("support", "support_vectors", "kept_x"))
        return is_flat and (has_support or one.has_shape_of("alpha"))

    def _find_model(self) -> None:
        """Find α, dual_coef and w."""
        named = [one for one in self._named(*MODELS) if self._may_be_model(one)]
        fitting = self._deciding([one for one in named if self._fits(one)])
        for part in ("alpha", "dual_coef", "w"):
            own = [one for one in fitting if one.member.part == part]
            self._take(part, own or self._misshapen(part, named, has_model=bool(fitting)))
        if not self.sources:  # some solvers call α their weights
            weights = [one for one in self._named("w") if one.name == "weights"]
            self._take(
                "alpha", [w for w in weights if self._could_be_alpha(w) and not w.is_constant]
            )

    def _deciding(self, members: list[Seen]) -> list[Seen]:
        """Drop the constant members if others vary, and the private ones if one is public."""
        varying = [one for one in members if not one.is_constant]
        if any(map(self._is_public, varying)):
            return [one for one in varying if not _is_private(one)]
        return varying or members

    def _may_be_model(self, one: Seen) -> bool:
        if not one.arrays and one.is_blank:
            return False
        if one.member.part == "w":
            return self.has_w
        return not one.is_number  # one number that is called alpha is a step size or a penalty

    def _misshapen(self, part: str, named: list[Seen], has_model: bool) -> list[Seen]:
        """Return the members with a documented name but a wrong shape, to report the error."""
        own = [one for one in named if one.member.part == part and self._is_plain(one)]
        if has_model:
            own = [one for one in own if not one.is_constant and not one.is_blank]
        if own and own[0].member.is_kept:
            self.found.optional.append(part)
        return own

    def _doubt_model(self, part: str, one: Seen) -> None:
        """Record the other things that this member could mean, such as b before w in one vector."""
        values, found = one.values, self.found
        is_uniform = one.member.is_kept and values.size > 1 and len(np.unique(values)) == 1
        if is_uniform or not values.any():
            found.optional.append(part)
        if part == "w" and one.has_shape_of("w+b"):
            self.sources["w+b"] = self.sources.pop("w")
            found.guessed = ["w+b" if other == "w" else other for other in found.guessed]
            found.changes.append({"w+b": None, "b+w": one.path})
        is_two_class = self.problem.is_classifier and not self.problem.is_multiclass
        if part == "dual_coef" and is_two_class and values.any() and not one.is_signed:
            found.changes.append({"dual_coef": None, "alpha": self.sources.get("alpha", one.path)})

    def _find_b(self) -> None:
        """Find b and rho. Usually rho is −b. In a ν-SVC that has both, rho is the margin ρ."""
        for_b = [one for one in self._named("b") if self._may_be_b(one)]
        for_rho = [one for one in self._named("rho") if self._may_be_b(one)]
        negated = list(for_rho)
        if self.problem.kind.b_is_minus_rho:  # scikit-learn's offset_ is the threshold on w·φ(x)
            negated += [one for one in for_b if one.name in ("offset", "threshold")]
        if for_b and not self.problem.kind.divides_by_width:
            for_b += for_rho
        else:
            self._take_rho(for_rho, is_beside_b=bool(for_b))
        if "w+b" in self.sources:
            for_b = [one for one in for_b if not one.is_constant]
        self._take("b", for_b, negated)
        if "b" in self.found.guessed and not self.sources["b"].startswith("-"):
            self.found.changes.append({"b": f"-{self.sources['b']}"})
        if not self.problem.is_multiclass:
            self._add_nested_rivals(for_b)

    def _add_nested_rivals(self, for_b: list[Seen]) -> None:
        """A public b in an inner object, such as `.model.b`, has to agree with the outer b."""
        for one in for_b:
            is_nested = one.member.is_hidden and self._is_public(one)
            is_result = one.values.any() and (len(one.arrays) == 1 or len(set(one.values)) > 1)
            if is_nested and is_result and one.has_shape_of("b") and one.path != self.sources["b"]:
                self.found.rivals.append(Source("b", one.path))

    def _take_rho(self, candidates: list[Seen], is_beside_b: bool) -> None:
        self._take("rho", [one for one in candidates if not (is_beside_b and one.is_blank)])
        if "rho" in self.sources and self._at(self.sources["rho"]).member.is_kept:
            self.found.optional.append("rho")  # rho is also a common name for a penalty

    def _may_be_b(self, one: Seen) -> bool:
        if self._is_documented(one):
            return self._is_plain(one) or not one.is_blank
        return not one.is_blank and not one.is_constant and one.has_shape_of("b")

    def _find_support(self, dual: Seen) -> None:
        """Find the support vectors.

        If α has a value for every row, they are only checked against α.
        """
        is_by_row = all(
            has_shape(problem, "alpha", member.value)
            for problem, member in dual.each
            if member.value is not None
        )
        for part in ("support", "support_vectors", "support_labels"):
            named = [one for one in self._named(part) if one.arrays and not one.is_number]
            if is_by_row:
                named = [one for one in named if _may_list_support(one, dual)]
            if named:
                best = min(named, key=lambda one: (one.is_blank, not self._is_plain(one)))
                self.sources[part] = best.path
        if not is_by_row and not self.found.has("support", "support_vectors"):
            self._find_kept_support(dual)

    def _find_kept_support(self, dual: Seen) -> None:
        """Look for an X and a y attribute that hold only the support vectors."""
        counts = [(array.size,) for array in dual.arrays]
        for part, kept in (("support_vectors", "kept_x"), ("support_labels", "kept_y")):
            for one in self._named(kept):
                if [array.shape[:1] for array in one.arrays] == counts:
                    self.sources.setdefault(part, one.path)


def _is_private(one: Seen) -> bool:
    return one.path.startswith("_") or "._" in one.path


def _may_list_support(one: Seen, dual: Seen) -> bool:
    """Return False for an attribute that is never filled, or is private beside a public α."""
    if _is_private(one) and not _is_private(dual):
        return False
    is_one_value = len(np.unique(one.values)) == 1 and one.member.part == "support_vectors"
    return not (one.member.is_kept and (is_one_value or not one.values.any()))


def _may_be_tube(one: Seen) -> bool:
    """Return True if this member may be the ε that a ν-SVR found.

    A constant setting called epsilon is a tolerance. scikit-learn's NuSVR always keeps a 0 there.
    """
    is_unused = one.is_constant and (one.member.is_setting or not one.values.any())
    return one.has_shape_of("b") and not is_unused
