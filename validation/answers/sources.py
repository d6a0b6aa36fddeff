"""Which member of a solver's answers is which part. It is settled once, from all the answers.

1. A member stands for the part that its name says, if it has that part's shape.
2. An attribute that is the same whatever the data gives way to one that is not. A guessed, private
   or nested name gives way to a documented, public one.
3. A tuple's members are told apart by their shapes.
4. Two sources for one part must agree.

No value is compared with the optimum. Where a rule has only a guess to go on, the other way to read
the answer is kept as an alternative, and `validation.verdict.asking` asks if that would matter.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qp_svm import Problem
from validation.answers.answer import Member, Returned
from validation.portable.arrays import is_vector
from validation.portable.names import (
    FUNCTIONS,
    MODELS,
    PACKED,
    RECORDED,
    bare_name,
    speaks_of_b,
)

Sample = tuple[Problem, Returned]
# Each part with the path of its member. A path that starts with a minus sign is negated.
Sources = dict[str, str]

MOST_UNNAMED = 8  # members of a tuple
MOST_READINGS = 6  # of a tuple; with more, it is not judged before its author has said which
# A returned vector under such a name is neither α nor w, whatever its length.
_BY_PRODUCT = re.compile(
    r"hist|loss|cost|obj|trace|slack|^xi$|^e$|err|resid|grad|label|class|margin|interval|iter|time"
)


@dataclass
class Findings:
    """How to read the answers."""

    sources: Sources = field(default_factory=dict)
    alternatives: list[Sources] = field(default_factory=list)
    rivals: list[tuple[str, str]] = field(default_factory=list)  # a part, and a second source
    unread: list[tuple[str, str]] = field(default_factory=list)  # a part, and what could be it
    untried: list[str] = field(default_factory=list)  # the paths of ways to predict


class Seen:
    """One member, in all the answers."""

    def __init__(self, path: str, samples: Sequence[Sample]) -> None:
        self.path, self.samples = path, samples
        self.each = [(p, r.members[path]) for p, r in samples if path in r.members]
        self.member: Member = self.each[0][1]
        self.arrays = [m.value for _, m in self.each if m.value is not None]

    @property
    def is_blank(self) -> bool:
        """Whether it is always None or empty."""
        has_trouble = any(member.trouble for _, member in self.each)
        return not has_trouble and not any(0 not in array.shape for array in self.arrays)

    @property
    def is_constant(self) -> bool:
        """Whether it is an estimator's attribute that is the same whatever the data.

        One answer can show that only of a setting, or of zeros.
        """
        if not self.member.is_kept or self.member.part in ("support_vectors", "kept_x"):
            return False
        values = np.concatenate([array.ravel() for array in self.arrays] or [[]])
        if len(self.samples) == 1:
            return self.member.is_setting or not values.any()
        are_alike = all(np.array_equal(array, self.arrays[0]) for array in self.arrays)
        return are_alike or len(np.unique(values)) == 1

    @property
    def are_labels(self) -> bool:
        values = np.concatenate([array.ravel() for array in self.arrays] or [[]])
        return bool(np.isin(values, (-1, 1)).all() and (values < 0).any())

    @property
    def is_signed(self) -> bool:
        return any(a.size and a.min() < -1e-6 * np.abs(a).max() for a in self.arrays)

    @property
    def kinds(self) -> set[str]:
        """NumPy's letters for its types: "b" for truth values, "i" for counts, "f" for floats."""
        return {array.dtype.kind for array in self.arrays}

    def has_shape_of(self, part: str) -> bool:
        """On most of the answers that show it, since one of them may fit by chance."""
        fits = [
            _has_shape(problem, part, member.value)
            for problem, member in self.each
            if member.value is not None
            if problem.kernel == "linear" or part not in ("w", *PACKED)
        ]
        return 2 * sum(fits) > len(fits)


def _has_shape(problem: Problem, part: str, array: Any) -> bool:
    n, d = problem.n_rows, problem.n_features
    if part == "support_vectors":
        return array.ndim == 2 and array.shape[1] == d and not (d == 1 and array.shape[0] == n)
    if problem.is_multiclass:
        return part == "b" or (part not in PACKED and array.ndim == 2)
    lengths = {"b": [1], "w": [d], "w+b": [d + 1], "b+w": [d + 1]}
    usual = [n, 2 * n] if problem.is_regressor else [n]
    return is_vector(array) and array.size in lengths.get(part, usual)


def find_sources(samples: Sequence[Sample]) -> Findings:
    """`samples` are one solver's answers to problems of one kind."""
    paths = dict.fromkeys(path for _, returned in samples for path in returned.members)
    seen = [Seen(path, samples) for path in paths]
    if samples[0][1].is_listed:
        return Findings({one.member.part: one.path for one in seen})
    return _Finder(samples, seen).findings()


class _Finder:
    def __init__(self, samples: Sequence[Sample], seen: list[Seen]) -> None:
        self.problem, self.samples, self.seen = samples[0][0], samples, seen
        self.has_w = any(problem.kernel == "linear" for problem, _ in samples)
        self.found = Findings()
        self.sources = self.found.sources
        self.guessed: list[str] = []  # parts whose member may be something else
        self.optional: list[str] = []  # parts that may be no result, if the rest is a model
        self.changes: list[dict[str, str | None]] = []  # other sources; None leaves a part out

    def findings(self) -> Findings:
        self._model()
        self._b()
        self._other_parts()
        self._functions()
        self._tuple()
        self._unread()
        self.found.alternatives = list(self._alternatives())
        return self.found

    def _named(self, *parts: str) -> list[Seen]:
        return [one for one in self.seen if one.member.part in parts]

    def _take(self, part: str, candidates: list[Seen], signs: dict[str, str] | None = None) -> None:
        """Rule 2, and what follows for the member that is taken."""
        candidates = [one for one in candidates if not one.is_constant] or candidates
        candidates = [one for one in candidates if not one.is_blank] or candidates
        candidates = [one for one in candidates if self._is_plain(one)] or candidates
        if not candidates:
            return
        first = candidates[0]
        source, *rivals = ((signs or {}).get(one.path, "") + one.path for one in candidates)
        self.sources[part] = source
        self.found.rivals += [(part, rival) for rival in rivals]
        self.changes += [{part: rival} for rival in rivals]
        if not self._is_documented(first):
            self.guessed.append(part)
        elif first.member.is_hidden or first.is_constant:
            self.optional.append(part)

    def _is_documented(self, one: Seen) -> bool:
        name = bare_name(one.member.name)
        if name == "weights":  # beside another model, they may be the rows' weights
            models = [other for other in self._named(*MODELS) if other is not one]
            is_alone = not any(not other.is_constant and self._fits(other) for other in models)
            return is_alone and one.has_shape_of("w")
        if name == "offset" and self.problem.kind.b_is_minus_rho:
            return True
        return one.member.is_documented

    def _is_plain(self, one: Seen) -> bool:
        return self._is_documented(one) and not one.member.is_hidden

    def _fits(self, one: Seen) -> bool:
        if one.member.part == "w":
            counts = [[len(a) for a in v.arrays if a.ndim] for v in self._named("support_labels")]
            if bare_name(one.member.name) == "weights" and [a.size for a in one.arrays] in counts:
                return one.has_shape_of("w")  # or else there is one for each support vector
            return one.has_shape_of("w") or one.has_shape_of("w+b")
        return self._could_be_alpha(one)

    def _could_be_alpha(self, one: Seen) -> bool:
        rows = self._named("support", "support_vectors", "kept_x")
        has_support = any(not other.is_blank for other in rows)
        is_vector_ = any(array.ndim for array in one.arrays) and not one.are_labels
        is_flat = self.problem.is_multiclass or all(is_vector(a) or not a.size for a in one.arrays)
        if one.member.part == "dual_coef":  # which is ±1 where every α is at a C of 1
            is_vector_ = any(array.ndim for array in one.arrays)
        return is_vector_ and is_flat and (has_support or one.has_shape_of("alpha"))

    def _model(self) -> None:
        """α, dual_coef and w."""
        named = [one for one in self._named(*MODELS) if one.arrays or not one.is_blank]
        # One number that is called alpha or lambda is a step size or a penalty.
        named = [one for one in named if one.member.part == "w" or not _is_number(one)]
        named = [one for one in named if one.member.part != "w" or self.has_w]
        fitting = [one for one in named if self._fits(one)]
        if any(not one.is_constant for one in fitting):
            fitting = [one for one in fitting if not one.is_constant]
        for part in ("alpha", "dual_coef", "w"):
            own = [one for one in fitting if one.member.part == part]
            if not own:  # a documented name of the wrong shape is an error that will be named
                own = [one for one in named if one.member.part == part and self._is_plain(one)]
                own = [
                    one for one in own if not (fitting and one.member.is_kept and one.is_constant)
                ]
                own = [one for one in own if not (fitting and one.is_blank)]
                if own and own[0].member.is_kept:
                    self.optional.append(part)
            self._take(part, own)
        if not self.sources:  # some solvers call α their weights
            weights = [one for one in self._named("w") if bare_name(one.member.name) == "weights"]
            weights = [one for one in weights if self._could_be_alpha(one) and not one.is_constant]
            self._take("alpha", weights)
        self._doubts_about_model()

    def _doubts_about_model(self) -> None:
        taken = {one.path: one for one in self.seen}
        for part, path in list(self.sources.items()):
            one = taken[path]
            values = np.concatenate([array.ravel() for array in one.arrays] or [[]])
            is_uniform = len(np.unique(values)) == 1 and one.member.is_kept and values.size > 1
            if is_uniform or not values.any():
                self.optional.append(part)
            if part == "w" and one.has_shape_of("w+b"):
                self.sources["w+b"] = self.sources.pop("w")
                self.changes.append({"w+b": None, "b+w": path})
            is_two_class = self.problem.is_classifier and not self.problem.is_multiclass
            if part == "dual_coef" and is_two_class and values.any() and not one.is_signed:
                self.changes.append({"dual_coef": None, "alpha": self.sources.get("alpha", path)})
        if {"alpha", "dual_coef"} <= self.sources.keys():
            self.changes += [{"dual_coef": None}, {"alpha": None}]

    def _b(self) -> None:
        """b, and rho: which is −b, but for a ν-SVC that has both."""

        def usable(part: str) -> list[Seen]:
            named = [one for one in self._named(part) if self._is_plain(one) or not one.is_blank]
            guesses = [one for one in named if not self._is_documented(one)]
            unlikely = [one for one in guesses if one.is_constant or not one.has_shape_of("b")]
            return [one for one in named if one not in unlikely]

        bs, rhos = usable("b"), usable("rho")
        signs = {one.path: "-" for one in rhos}
        if self.problem.kind.b_is_minus_rho:  # scikit-learn's offset_ is the threshold on w·φ(x)
            names = ("offset", "threshold")
            signs |= {one.path: "-" for one in bs if bare_name(one.member.name) in names}
        if not bs or self.problem.kind.divides_by_width:
            self._take("rho", [one for one in rhos if not (bs and one.is_blank)])
            rhos = []
        if "w+b" in self.sources:
            bs, rhos = ([one for one in some if not one.is_constant] for some in (bs, rhos))
        self._take("b", bs + rhos, signs)
        if "b" in self.guessed and not self.sources["b"].startswith("-"):
            self.changes.append({"b": f"-{self.sources['b']}"})
        if any(one.path == self.sources.get("rho") and one.member.is_kept for one in self.seen):
            self.optional.append("rho")  # it is also the usual name of a penalty

    def _other_parts(self) -> None:
        if self.problem.is_regressor and "alpha" in self.sources:
            self._take("alpha_star", [one for one in self._named("alpha_star") if not one.is_blank])
        if self.problem.kind.width_name == "epsilon":
            tubes = [one for one in self._named("epsilon") if one.has_shape_of("b")]
            # A setting of that name is a tolerance. scikit-learn's NuSVR keeps a 0 there.
            unused = [
                one
                for one in tubes
                if one.is_constant and (one.member.is_setting or not np.any(one.arrays))
            ]
            self._take("epsilon", [one for one in tubes if one not in unused])
        for part in RECORDED:
            self._take(part, [one for one in self._named(part) if not one.is_blank])
        self._support()

    def _support(self) -> None:
        """Beside one multiplier a row they are not needed, and only have to be right."""
        path = self.sources.get("alpha", self.sources.get("dual_coef"))
        dual = next((one for one in self.seen if one.path == path), None)
        if dual is None:
            return
        is_by_row = all(
            _has_shape(p, "alpha", m.value) for p, m in dual.each if m.value is not None
        )
        for part in ("support", "support_vectors", "support_labels"):
            named = [one for one in self._named(part) if one.arrays and not _is_number(one)]
            if is_by_row:
                named = [one for one in named if not (one.member.is_kept and one.is_blank)]
            if named:
                best = min(named, key=lambda one: (one.is_blank, not self._is_plain(one)))
                self.sources[part] = best.path
        if not is_by_row and not self.sources.keys() & {"support", "support_vectors"}:
            for part, kept in (("support_vectors", "kept_x"), ("support_labels", "kept_y")):
                for one in self._named(kept):  # it has cut its X and y down to the support vectors
                    if [a.shape[:1] for a in one.arrays] == [(a.size,) for a in dual.arrays]:
                        self.sources.setdefault(part, one.path)

    def _functions(self) -> None:
        by_part: dict[str, list[Seen]] = {part: [] for part in FUNCTIONS}
        for one in self._named(*FUNCTIONS, "function"):
            if any(member.trouble for _, member in one.each):
                self.found.untried.append(one.path)
            elif one.member.part != "function":
                by_part[one.member.part].insert(0, one)
            else:
                by_part["predict" if self._gives_labels(one) else "decision_function"].append(one)
        for part, ways in by_part.items():
            if ways:
                self.sources[part] = ways[0].path
                self.found.rivals += [(part, one.path) for one in ways[1:]]
                if not ways[0].member.is_documented:
                    self.guessed.append(part)

    def _gives_labels(self, one: Seen) -> bool:
        """Whether it gives whole numbers or text even at new points, where f would not."""
        outputs = [output for _, member in one.each for output in member.outputs.values()]
        are_whole = (out.dtype.kind == "U" or (out == out.round()).all() for out in outputs)
        return not self.problem.is_regressor and all(are_whole)

    def _tuple(self) -> None:
        """Rule 3. Beside a part that has a name, a member of its shape is a second source."""
        unnamed = [one for one in self.seen if one.member.is_unnamed and one.kinds != {"b"}]
        fitting = self._by_shape(unnamed)
        has = {"alpha": {"alpha", "dual_coef"}, "w": {"w", "w+b"}, "b": {"b", "rho", "w+b"}}
        named = {part for part, parts in has.items() if parts & self.sources.keys()}
        used = set()
        for part in named:
            paths = [one.path for one in fitting[part] if "f" in one.kinds]
            same = [path for path in paths if self._always_agrees(part, path)]
            used.update(paths)
            if paths and not same and part in self.sources:
                self.found.rivals.append((part, paths[0]))
                self.changes.append({part: paths[0]})
        if self.problem.svm != "c-svc" or self.problem.is_multiclass:
            return  # their answers have to name their parts
        if named & {"w", "b"}:
            fitting["w+b"] = fitting["b+w"] = []
        fitting = {
            part: [one for one in some if one.path not in used and part not in named]
            for part, some in fitting.items()
        }
        readings = _fullest_readings(fitting) if len(unnamed) <= MOST_UNNAMED else []
        if not readings or len(readings) > MOST_READINGS:
            self.found.unread += [(p, one.path) for p, some in fitting.items() for one in some]
            return
        first, *others = (self._with_support(reading, unnamed) for reading in readings)
        self.sources.update(first)
        self.changes += [dict.fromkeys(first) | other for other in others]
        self.found.unread += [
            (part, one.path)
            for part, some in fitting.items()
            for one in some
            if one.path not in first.values() and one.arrays
        ]
        if named & {"alpha", "w"} or "w" in first:  # a vector beside w may be the slacks
            self.optional += [part for part in first if part in ("alpha", "dual_coef") or named]
        counts = [one.path for one in fitting["b"] if one.kinds and "f" not in one.kinds]
        if first.get("b") in counts or ("b" in first and self.problem.intercept == "none"):
            self.optional.append("b")

    def _by_shape(self, unnamed: list[Seen]) -> dict[str, list[Seen]]:
        """For each part, the members that have its shape."""
        fitting = {
            part: [one for one in unnamed if one.has_shape_of(part)]
            for part in ("alpha", "w", *PACKED, "b")
        }
        for part in ("alpha", "w", *PACKED):
            fitting[part] = [one for one in fitting[part] if not one.are_labels or part == "w"]
        if not fitting["alpha"]:
            fitting["alpha"] = [one for one in self._per_vector(unnamed) if not one.are_labels]
        if fitting["alpha"]:  # beside α, a plain number is not the w of one feature
            fitting["w"] = [one for one in fitting["w"] if not _is_number(one)]
        floats = [one for one in fitting["b"] if "f" in one.kinds]
        floats.sort(key=_is_number, reverse=True)  # a vector of one may be the w of one feature
        fitting["b"] = floats or fitting["b"] or [one for one in unnamed if one.is_blank]
        return fitting

    def _vectors(self, unnamed: list[Seen]) -> Seen | None:
        return next((one for one in unnamed if one.has_shape_of("support_vectors")), None)

    def _per_vector(self, unnamed: list[Seen]) -> list[Seen]:
        """The members with one value for each support vector, if the tuple holds those."""
        vectors = self._vectors([one for one in unnamed if not all(map(is_vector, one.arrays))])
        if vectors is None:
            return []
        counts = [len(array) for array in vectors.arrays]
        return [
            one
            for one in unnamed
            if one is not vectors and [array.size for array in one.arrays] == counts
            if not _is_number(one) and all(map(is_vector, one.arrays))
        ]

    def _with_support(self, reading: Sources, unnamed: list[Seen]) -> Sources:
        """Multipliers for the support vectors alone are read with those vectors."""
        per_vector = self._per_vector(unnamed)
        short = next((one for one in per_vector if one.path == reading.get("alpha")), None)
        if short is None or short.has_shape_of("alpha"):
            return reading
        vectors = self._vectors([one for one in unnamed if not all(map(is_vector, one.arrays))])
        assert vectors is not None
        reading = reading | {"support_vectors": vectors.path}
        if short.is_signed:
            reading["dual_coef"] = reading.pop("alpha")
        else:
            for one in per_vector:
                if one.are_labels:
                    reading["support_labels"] = one.path
        return reading

    def _always_agrees(self, part: str, path: str) -> bool:
        source = self.sources.get(part)
        return source is None or all(agree(r, source, path) for _, r in self.samples)

    def _unread(self) -> None:
        """What could be a part that is missing, under a name that we do not know."""
        parts = self.sources.keys()
        used = {path.lstrip("-") for path in self.sources.values()}
        rest = [one for one in self.seen if not one.member.part and one.path not in used]
        if not parts & {"b", "rho", *PACKED, "decision_function", "decision_values"}:
            self.found.unread += [("b", one.path) for one in rest if self._could_be_b(one)]
        returned = [one for one in rest if not one.member.is_kept and not one.member.is_unnamed]
        returned = [one for one in returned if not _BY_PRODUCT.search(bare_name(one.member.name))]
        for part, given in (("alpha", {"alpha", "dual_coef"}), ("w", {"w", *PACKED})):
            if not parts & given and not self.problem.is_multiclass:
                vectors = [one for one in returned if not _is_number(one) and one.kinds != {"b"}]
                self.found.unread += [
                    (part, one.path)
                    for one in vectors
                    if one.has_shape_of(part) and not one.are_labels
                ]

    def _could_be_b(self, one: Seen) -> bool:
        member = one.member
        is_no_number = one.kinds == {"b"} or (member.is_setting and not one.is_blank)
        if speaks_of_b(member.name) or member.path.endswith("()"):
            is_zero = bool(one.arrays) and not any(array.any() for array in one.arrays)
            return not is_no_number and not (self.problem.intercept == "none" and is_zero)
        if self.problem.intercept == "none" or is_no_number:
            return False
        if member.is_unnamed:
            return True
        return one.has_shape_of("b") and "f" in one.kinds and not one.is_constant

    def _alternatives(self) -> Iterator[Sources]:
        if "w+b" in self.sources:
            self.guessed = ["w+b" if part == "w" else part for part in self.guessed]
        doubtful = list(dict.fromkeys(self.guessed + self.optional))
        doubtful = [part for part in doubtful if part in self.sources]
        left_out = [[part] for part in doubtful] + ([doubtful] if len(doubtful) > 1 else [])
        changed = [self.sources | change for change in self.changes]
        for sources in changed:
            yield {part: path for part, path in sources.items() if path is not None}
        for parts in left_out:
            rest = {part: path for part, path in self.sources.items() if part not in parts}
            is_model = rest.keys() & {*MODELS, "decision_function", "decision_values"}
            if is_model or set(parts) <= set(self.guessed):
                yield rest


def _is_number(one: Seen) -> bool:
    return bool(one.arrays) and all(array.ndim == 0 for array in one.arrays)


def _fullest_readings(fitting: dict[str, list[Seen]]) -> list[Sources]:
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


def value_at(returned: Returned, source: str) -> Any:
    """The array that a source stands for, or None."""
    is_negated = source not in returned.members
    member = returned.members.get(source[1:] if is_negated else source)
    if member is None or member.value is None or (is_negated and not source.startswith("-")):
        return None
    value = member.value.astype(float) if member.value.dtype.kind in "biu" else member.value
    return -value if is_negated else value


def agree(returned: Returned, first: str, second: str) -> bool:
    """Whether two sources give the same values, to six digits. A missing one gives no other."""
    one, other = (returned.members.get(source) for source in (first, second))
    if one is not None and other is not None and (one.outputs or other.outputs):
        pairs = [(one.outputs.get(key), other.outputs.get(key)) for key in one.outputs]
    else:
        pairs = [(value_at(returned, first), value_at(returned, second))]
    return all(_are_close(a, b) for a, b in pairs if a is not None and b is not None)


def _are_close(a: np.ndarray, b: np.ndarray) -> bool:
    if a.size != b.size or "U" in (a.dtype.kind, b.dtype.kind):
        return np.array_equal(a, b)
    scale = max(np.abs(np.nan_to_num(a)).max(initial=0), 1e-6)
    return np.allclose(a.ravel(), b.ravel(), rtol=0, atol=1e-6 * scale, equal_nan=True)
