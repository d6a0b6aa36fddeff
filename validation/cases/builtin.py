"""Build the built-in suites: choose their cases, and state them as the problem that is wanted."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from numbers import Integral
from typing import Any, NamedTuple

from qp_svm import BadInput, Problem
from qp_svm.formulations import ADAPTERS
from qp_svm.problem import Number
from validation.cases.basic import basic_cases, hard_margin_cases
from validation.cases.case import FORMULATION, TEXTBOOK_SUITES, Case, Suite, select
from validation.cases.everyday import FEW_FREE, everyday_cases
from validation.cases.generating import generated_case
from validation.cases.large import large_cases
from validation.cases.nu import nu_svc_cases, one_class_cases
from validation.cases.parameters import parameter_cases
from validation.cases.real import real_cases
from validation.cases.regression import epsilon_svr_cases, nu_svr_cases
from validation.cases.several import multiclass_cases
from validation.cases.synthetic import cases_with_every_alpha_at_C, synthetic_cases
from validation.cases.unusual import unusual_cases
from validation.cases.variants import dealt_variants, restated, variant_cases, with_rbf_gamma

MAX_GENERATED = 10_000
_MANY_ROWS = 300
_ILL_CONDITIONED = ("linear-huge-C", "linear-mixed-units", "wine-raw", "cancer-raw")

# LIBSVM at its default tolerance fails these cases, always or for some orders of the rows. They
# test only a solver's stopping rule and precision, so the thorough suite leaves them out.
BEYOND_LIBSVM = (
    *("linear-tiny-C", "rbf-tiny-C", "linear-huge-C", "wine-raw", "cancer-raw"),
    *("nu-svc-nu-1", "nu-svc-largest-nu", "nu-svc-small-units"),
    *("one-class-three-points", "one-class-linear-small-units", "one-class-rbf-small-nu"),
    *("one-class-rbf-nu-1", "one-class-rbf-small-gamma"),
    *("svr-small-targets", "nu-svr-small-targets"),
)


class Kind(NamedTuple):
    """A kind of problem that has cases of its own."""

    svm: str
    multiclass: bool = False


# Every kind, with its number of generated cases in the thorough suite.
_KINDS = {
    Kind("c-svc"): 168,
    Kind("c-svc", multiclass=True): 14,
    Kind("nu-svc"): 84,
    Kind("nu-svc", multiclass=True): 14,
    Kind("epsilon-svr"): 56,
    Kind("nu-svr"): 56,
    Kind("one-class"): 28,
}
# With svm="all", this many generated cases of each kind also get a variant, such as another loss.
_GENERATED_VARIANTS = 14


def suite(
    which: Suite = "full",
    *,
    svm: str = "c-svc",
    intercept: str = "free",
    loss: str = "hinge",
    intercept_scaling: Number = 1,
    C: Number | None = None,
    nu: Number | None = None,
    epsilon: Number | None = None,
    class_weight: Mapping[Any, Number] | str | None = None,
    gamma: Number | None = None,
    multiclass: bool | None = None,
    generate: int = 0,
    seed: int = 0,
    **selection: Any,
) -> list[Case]:
    """Return the built-in cases, smallest first. They are the same on every call and machine.

    Args:
        which: "basic" is the ordinary cases alone, which any textbook solver passes. "everyday"
            adds cases with no free support vector. "thorough" adds generated and large cases to
            "full", and leaves out the few that LIBSVM cannot pass.
        svm: Each kind of SVM has cases of its own, and "all" is every kind.
        intercept, loss, intercept_scaling, C, nu, epsilon, class_weight: Each case keeps its data,
            and gets these values. The cases that then have no optimum are left out, and so is
            everyday-linear-few-free.
        gamma: Each RBF case gets this γ. Its rows are rescaled, so that K stays the same.
        multiclass: True gives a classifier's cases with more than two classes. With None, the
            thorough suite includes them, and they run if the solver shows that it takes them.
        generate: The number of generated cases to add.
        seed: The seed of the added cases.
        selection: Choose with `kernel`, `name` and `exclude` (names or globs), `min_rows`,
            `max_rows`, `margin` ("hard" or "soft") and `weighted` (True or False).
    """
    changes = _changes(intercept, loss, intercept_scaling, C, nu, epsilon, class_weight)
    kinds = _kinds(svm, bool(multiclass), changes)
    if generate and which in TEXTBOOK_SUITES:
        raise BadInput(f"generated cases are not ordinary, so the {which} suite takes none")
    is_thorough = which == "thorough"
    more = _generated(kinds, generate, seed, after_thorough=is_thorough)
    cases = []
    for kind in kinds:
        cases += _stated_as(_own_cases(kind) + _parameter_cases(kind), changes)
        if svm == "all":
            cases += _own_variants(kind)
        if kind == Kind("c-svc"):
            others = {name: value for name, value in changes.items() if name != "C"}
            cases += _stated_as(variant_cases(others), {} if C is None else {"C": C})
        if is_thorough:
            cases += _stated_as(_thorough_cases(kind), changes)
        if is_thorough and svm == "all":
            cases += _thorough_variants(kind)
    if is_thorough and multiclass is None and not isinstance(class_weight, Mapping):
        cases += _stated_as(_optional_classes(svm), changes)
    if is_thorough:  # "wine-raw.squared" is a variant of "wine-raw", and is left out with it
        cases = [case for case in cases if case.name.partition(".")[0] not in BEYOND_LIBSVM]
    cases += _stated_as(more, changes)
    if gamma is not None:
        cases = [replace(case, problem=with_rbf_gamma(case.problem, gamma)) for case in cases]
    return select(_by_size(cases), which, **selection)


def generated(
    n: int,
    seed: int = 0,
    *,
    svm: str = "c-svc",
    intercept: str = "free",
    loss: str = "hinge",
    intercept_scaling: Number = 1,
    multiclass: bool = False,
    **selection: Any,
) -> list[Case]:
    """Return noisy problems of 40 to 130 rows, on which an SMO takes many more steps than rows.

    Args:
        n: The number of cases, before any selection. A larger n only adds cases at the end.
        seed: The cases are the same on every machine for a seed.
        svm, intercept, loss, intercept_scaling, multiclass, selection: See `suite`. With
            svm="all", the kinds of SVM take turns.
    """
    changes = _changes(intercept, loss, intercept_scaling)
    cases = _generated(_kinds(svm, multiclass, changes), n, seed, after_thorough=False)
    return select(_stated_as(cases, changes), **selection) if cases else []


@cache
def every_name() -> frozenset[str]:
    """Return the names of the cases of all suites."""
    cases = [*suite("full", svm="all"), *suite("thorough", svm="all")]
    return frozenset(case.name for case in cases)


def textbook() -> list[dict[str, Any]]:
    """Return the textbook problems with their published answers, which test our own optima."""
    return json.loads((files("validation.cases") / "textbook.json").read_bytes())


def _changes(
    intercept: str,
    loss: str,
    intercept_scaling: Number,
    C: Number | None = None,
    nu: Number | None = None,
    epsilon: Number | None = None,
    class_weight: Mapping[Any, Number] | str | None = None,
) -> dict[str, Any]:
    """Return the keywords of `Problem` that the user changed. They replace each case's own."""
    given = {"intercept": intercept, "loss": loss, "intercept_scaling": intercept_scaling}
    changes: dict[str, Any] = {name: v for name, v in given.items() if v != FORMULATION[name]}
    optional = {"C": C, "nu": nu, "epsilon": epsilon, "class_weight": class_weight}
    return changes | {name: value for name, value in optional.items() if value is not None}


def _kinds(svm: str, multiclass: bool, changes: Mapping[str, Any]) -> list[Kind]:
    if svm == "all":
        if changes or multiclass:
            unwanted = min(changes or ["multiclass"])
            raise BadInput(f"svm 'all' has every kind of case, and takes no {unwanted}")
        return list(_KINDS)
    if svm not in ADAPTERS:
        raise BadInput(f"svm is one of {', '.join(ADAPTERS)} and all, not {svm!r}")
    for name in ("C", "epsilon", "nu"):
        if name in changes and name not in ADAPTERS[svm].parameters:
            raise BadInput(f"{svm} does not use {name}")
    if multiclass and ADAPTERS[svm].task != "classification":
        raise BadInput(f"{svm} has no classes, and so no multiclass cases")
    return [Kind(svm, multiclass)]


def _stated_as(cases: Iterable[Case], changes: dict[str, Any]) -> list[Case]:
    # The few-free case is fair to a textbook SMO only as it stands.
    stated = (restated(case, **changes) for case in cases if not changes or case.name != FEW_FREE)
    return [case for case in stated if case is not None]


def _generated(kinds: list[Kind], n: int, seed: int, after_thorough: bool) -> list[Case]:
    """The kinds take turns. `after_thorough` skips the cases that the thorough suite has."""
    if not (isinstance(n, Integral) and 0 <= n <= MAX_GENERATED):
        raise BadInput(f"0 to {MAX_GENERATED:,} cases can be generated, not {n!r}")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise BadInput(f"a seed is a whole number, 0 or more, not {seed!r}")
    cases = []
    for turn in range(n):
        number, place = divmod(turn, len(kinds))
        kind = kinds[place]
        if after_thorough:
            number += _KINDS[kind]
        cases.append(generated_case(kind.svm, kind.multiclass, seed, number))
    return cases


@cache
def _own_cases(kind: Kind) -> list[Case]:
    families = {
        "c-svc": (_textbook_cases, synthetic_cases, basic_cases, real_cases),
        "nu-svc": (nu_svc_cases,),
        "epsilon-svr": (epsilon_svr_cases,),
        "nu-svr": (nu_svr_cases,),
        "one-class": (one_class_cases,),
    }
    if kind.multiclass:
        cases = list(multiclass_cases(kind.svm))
    else:
        cases = [case for family in families[kind.svm] for case in family()]
    return _by_size(map(_mark_slow, cases))


@cache
def _parameter_cases(kind: Kind) -> list[Case]:
    """These are kept out of `_own_cases`, since a case's place in that list decides its variant."""
    cases = list(parameter_cases(kind.svm, kind.multiclass))
    return [*cases, *everyday_cases(), *hard_margin_cases()] if kind == Kind("c-svc") else cases


@cache
def _own_variants(kind: Kind) -> list[Case]:
    return dealt_variants([case for case in _own_cases(kind) if not case.slow])


@cache
def _thorough_cases(kind: Kind) -> list[Case]:
    """Return what the thorough suite adds. `_thorough_variants` needs the generated cases first."""
    cases = _generated([kind], _KINDS[kind], seed=0, after_thorough=False)
    cases += map(_mark_slow, large_cases(kind.svm, kind.multiclass))
    if not kind.multiclass:
        cases += unusual_cases(kind.svm)
    return [*cases, *cases_with_every_alpha_at_C()] if kind == Kind("c-svc") else cases


def _optional_classes(svm: str) -> list[Case]:
    """Return the cases with more than two classes, marked so that other solvers skip them."""
    kind = Kind(svm, multiclass=True)
    if kind not in _KINDS:
        return []
    cases = _own_cases(kind) + _parameter_cases(kind) + _thorough_cases(kind)
    return [replace(case, needs="several classes") for case in cases]


@cache
def _thorough_variants(kind: Kind) -> list[Case]:
    return dealt_variants(_thorough_cases(kind)[:_GENERATED_VARIANTS], with_their_own=False)


def _textbook_cases() -> Iterator[Case]:
    for entry in textbook():
        yield Case(entry["name"], entry["reason"], Problem(**entry["problem"]))


def _by_size(cases: Iterable[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: case.problem.n_rows)


def _mark_slow(case: Case) -> Case:
    return replace(case, slow=case.name in _ILL_CONDITIONED or case.problem.n_rows > _MANY_ROWS)
