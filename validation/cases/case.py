"""A case is a named problem. This file defines it, and selects cases from a list."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any, Literal, get_args

import numpy as np

from qp_svm import Problem
from qp_svm.data.limits import MAX_CELLS
from qp_svm.data.matrices import dense, slices
from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput
from validation.cases.stress import HARD_MARGIN, stress_of

# The keywords of `Problem` that say which formulation it is, with their defaults.
FORMULATION: dict[str, Any] = {
    "svm": "c-svc",
    "intercept": "free",
    "loss": "hinge",
    "intercept_scaling": 1,
}

Suite = Literal["full", "basic", "everyday", "thorough"]
EVERYDAY = "everyday"  # also the start of the names of the cases that this suite adds to "basic"
TEXTBOOK_SUITES = ("basic", EVERYDAY)  # these are parts of the full suite
Need = Literal["", "sparse rows", "sigmoid", "indefinite kernel", "several classes"]
# Matches the name of a generated or a shrunk case. There are too many such names to list them.
_OF_ONE_RUN = re.compile(r"[a-z-]*generated-\d+-\d+|shrunk-.+-[0-9a-f]{6}")

Row = tuple[str, str, tuple[Any, Any], dict[str, Any]]  # name, reason, X and y, and parameters


@dataclass(frozen=True)
class Case:
    """A problem, with the reason why it is worth solving."""

    name: str
    reason: str = field(repr=False)
    problem: Problem = field(repr=False)
    slow: bool = field(default=False, repr=False)  # a correct textbook SMO may need minutes
    # In a sweep, the values that the solver's own arguments have for this case.
    setting: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    # An ability that not every solver has. A solver that lacks it skips the case.
    needs: Need = field(default="", repr=False)

    @property
    def stress(self) -> str:
        """Say in a few words why a solver with no bug may fail it. An ordinary case gives ""."""
        return self.problem.cached(stress_of)

    @property
    def kind(self) -> Literal["ordinary", "stressing"]:
        return "stressing" if self.stress else "ordinary"

    def __str__(self) -> str:
        return self.name


def cases_from(prefix: str, rows: Iterable[Row], **usual: Any) -> Iterator[Case]:
    """Make a case from each row of a table. `usual` holds default parameters for all of them."""
    for name, reason, data, parameters in rows:
        yield Case(f"{prefix}-{name}", reason, Problem(*data, **usual | parameters))


def prefix_of(svm: str, multiclass: bool) -> str:
    """Return the start of the names of that problem's cases, such as "nu-svc-classes-"."""
    prefix = {"c-svc": "", "epsilon-svr": "svr-"}.get(svm, f"{svm}-")
    return f"{prefix}classes-" if multiclass else prefix


def formulation(problem: Problem) -> dict[str, Any]:
    """Return the problem's `FORMULATION` keywords. The scaling is 1 unless b is penalised."""
    scaling = {} if problem.intercept == "penalised" else {"intercept_scaling": 1}
    return {name: getattr(problem, name) for name in FORMULATION} | scaling


def own_numbers(problem: Problem) -> list[str]:
    """Return those of the names C, nu and epsilon that the problem uses."""
    return [name for name in ("C", "nu", "epsilon") if problem.uses(name)]


def class_factors(problem: Problem) -> dict[int, Fraction] | None:
    """Return each class's weight, or None. The keys are the labels that a solver gets."""
    given = problem.arguments["class_weight"]
    if given is None:
        return None
    y, own = problem.y.astype(int), problem.arguments["sample_weight"]
    rows = {int(y[row]): row for row in np.flatnonzero(problem.upper)}
    weights = problem.exact.weights
    return {
        label: weights[row] / (1 if own is None else to_fraction(own[row]))
        for label, row in sorted(rows.items())
    }


def fingerprint(problem: Problem) -> str:
    """Return a hash of the problem. Baselines store it, so it must not change between releases."""
    numbers = [getattr(problem, name) for name in problem.kernel_parameters]
    words = [problem.kernel_name]
    if not problem.is_plain:
        numbers += [getattr(problem, name) for name in own_numbers(problem)]
        numbers.append(formulation(problem)["intercept_scaling"])
        words.append(problem.formulation_name)
    digest = hashlib.sha256(" ".join(words + [f"{number:.12g}" for number in numbers]).encode())
    X = problem.X
    if X.shape[0] * X.shape[1] > MAX_CELLS:
        rows: Iterable[Any] = [X.indptr, X.indices, X.data]
    else:  # a dense X and an equal sparse X must give the same hash
        rows = (dense(X[tile]) for tile in slices(X.shape[0], 1 + 2**20 // X.shape[1]))
    for array in itertools.chain(rows, (problem.y, problem.upper)):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def suite_version(cases: Iterable[Case]) -> str:
    """Return a hash of all the problems. The cases' names and order do not change it."""
    fingerprints = sorted(case.problem.cached(fingerprint) for case in cases)
    return hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()[:12]


def select(
    cases: Iterable[Case],
    which: Suite = "full",
    *,
    kernel: str | None = None,
    name: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    min_rows: int = 0,
    max_rows: int | None = None,
    margin: Literal["hard", "soft"] | None = None,
    weighted: bool | None = None,
) -> list[Case]:
    """Return the cases that meet every given condition. Raises BadInput if there are none.

    "basic" keeps the ordinary cases. With margin="hard", it keeps the cases whose only difficulty
    is the hard margin. "everyday" also keeps its own few cases.
    """
    if which not in get_args(Suite):
        raise BadInput(f"a suite is 'full', 'basic', 'everyday' or 'thorough', not {which!r}")
    if margin not in (None, "hard", "soft"):
        raise BadInput(f"margin must be 'hard' or 'soft', not {margin!r}")
    cases = list(cases)
    wanted = _named(cases, name) if name else {case.name for case in cases}
    wanted -= _excluded(cases, exclude)
    ordinary = ("", HARD_MARGIN) if margin == "hard" else ("",)

    def is_in_suite(case: Case) -> bool:
        is_its_own = which == EVERYDAY and case.name.startswith(EVERYDAY)
        return which not in TEXTBOOK_SUITES or is_its_own or case.stress in ordinary

    chosen = [
        case
        for case in cases
        if case.name in wanted
        and kernel in (None, case.problem.kernel)
        and min_rows <= case.problem.n_rows <= (math.inf if max_rows is None else max_rows)
        and margin in (None, "hard" if math.isinf(case.problem.C) else "soft")
        and weighted in (None, case.problem.sample_weight is not None)
        and is_in_suite(case)
    ]
    if not chosen:
        raise BadInput(f"none of the {len(cases)} cases fits the selection")
    return chosen


def _named(cases: list[Case], patterns: str | Sequence[str]) -> set[str]:
    """Return the matching names. A pattern is a whole name, "slow", a glob or a part of a name."""
    names = {case.name for case in cases}
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern == "slow" and pattern not in names:
            found |= {case.name for case in cases if case.slow}
        elif matches := _like(pattern, names):
            found |= matches
        else:
            raise BadInput(f"no case has a name like {pattern!r}")
    return found


def _excluded(cases: list[Case], patterns: str | Sequence[str]) -> set[str]:
    """Return the names to leave out. A pattern for a case of another suite is not an error."""
    from validation.cases.builtin import BEYOND_LIBSVM, every_name  # it imports this file

    names, found = {case.name for case in cases}, set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern in names or pattern == "slow":
            found |= _named(cases, pattern)
        elif _OF_ONE_RUN.fullmatch(pattern) or pattern in BEYOND_LIBSVM:
            continue  # this is a whole name, so it must not match a part of a longer name
        elif matches := _like(pattern, names):
            found |= matches
        elif not _like(pattern, every_name()):
            raise BadInput(f"no case has a name like {pattern!r}, here or in another suite")
    return found


def _like(pattern: str, names: Set[str]) -> set[str]:
    return (
        {name for name in names if name == pattern}
        or {name for name in names if fnmatchcase(name, pattern)}
        or {name for name in names if pattern in name}
    )
