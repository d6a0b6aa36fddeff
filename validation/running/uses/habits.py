"""The use checks for things that people do with any solver. Each check is one small function."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from validation.running.results import CaseResult
from validation.running.uses import twins
from validation.running.uses.check import Try
from validation.solvers.solver import Solver
from validation.solvers.use import Use

CHANGED_INPUT = "changed-input"
_DENSE_X = "dense-X"
# The second label of each pair is the larger, so the classes keep their order. The pair 2 and 10
# catches a solver that sorts numbers as text.
_TWO_LABELS: tuple[tuple[int, int] | tuple[str, str], ...] = ((2, 10), ("no", "yes"), (0, 1))


def habits(chosen: Sequence[CaseResult], solver: Solver) -> Iterator[Try]:
    for origin in chosen:
        yield _usual_call(origin)
        yield _second_object(origin)
        yield from _integer_y(origin)
        yield from integer_X(origin, origin.case.problem)
        yield _fortran_order(origin)
    yield from _refits(chosen)
    has_classes = chosen[0].has_classes and chosen[0].case.problem.is_classifier
    if has_classes and _takes_labels_as_they_are(solver):
        yield from _label_values(chosen)


def pixels(passed: Sequence[CaseResult]) -> Iterator[Try]:
    """Give X as uint8, if it looks like pictures. Only the thorough suite has such cases."""
    for origin in passed:
        if twins.holds_pixels(origin.case.problem):
            done = "Given X as uint8, as pictures often are"
            advice = "Products and differences overflow in that type: convert X to float first."
            yield _on_its_case("integer-X", origin, Use(integers="pixels"), done, advice)


def sparse_and_dense(chosen: Sequence[CaseResult], tries: Sequence[Try]) -> Iterator[Try]:
    """Return the tries for a solver that is checked with --sparse.

    Such a solver often has other code for a dense X. If it is right on one dense X, then it takes
    arrays too, and each of `tries` is made with both forms.
    """
    yield from (one for one in tries if one.use.order != "fortran")
    for origin in chosen:
        yield replace(_dense_X(origin), is_optional=True)
        done = "Given sparse rows whose indexes are not sorted, as X[:, columns] gives them"
        advice = "X.sorted_indices() sorts them."
        yield _on_its_case("unsorted-indexes", origin, Use(order="unsorted"), done, advice)
    for one in [*map(_dense_X, chosen), *tries]:
        done = one.done if one.use.dense else f"{one.done} (with a dense X)"
        use = replace(one.use, dense=True)
        yield replace(one, use=use, done=done, requires=(*one.requires, _DENSE_X))


def _dense_X(origin: CaseResult) -> Try:
    advice = "If it is meant to take arrays too, also check it without --sparse."
    return _on_its_case(_DENSE_X, origin, Use(dense=True), "Given X as a dense array", advice)


def _takes_labels_as_they_are(solver: Solver) -> bool:
    """Return False if an --arg or --returns uses the labels, since it expects them to be ±1."""
    is_worked_out = {"y", "y01"} & solver.signature.asked
    return not is_worked_out and not any("{y" in item for item in solver.returns)


def refit(origin: CaseResult, problem: Problem, before: Problem, words: dict[str, str]) -> Try:
    given = "".join(f", with {name}={word!r}" for name, word in words.items())
    done = f"After a fit on {before.n_rows} other rows{given}"
    advice = "Something is kept from the first fit, such as α, a cache or a random generator."
    return Try("refit", origin, problem, Use(before=before, words=words), done, advice, problem)


def _on_its_case(check: str, origin: CaseResult, use: Use, done: str, advice: str) -> Try:
    problem = origin.case.problem
    return Try(check, origin, problem, use, done, advice, control=problem)


def _usual_call(origin: CaseResult) -> Try:
    """Every try looks whether the solver changed its input. This try does nothing else."""
    return _on_its_case(CHANGED_INPUT, origin, Use(), "Called as usual", "")


def _refits(chosen: Sequence[CaseResult]) -> Iterator[Try]:
    """Fit first on other data of the same shape, since old arrays then raise no error.

    One case also gets a first fit on more rows, and one on fewer rows.
    """
    for origin in chosen:
        problem = origin.case.problem
        yield refit(origin, problem, twins.other_data(problem), {})
    problem = chosen[0].case.problem
    for other in twins.other_sizes(problem):
        yield refit(chosen[0], problem, other, {})


def _second_object(origin: CaseResult) -> Try:
    use = Use(after=twins.with_other_parameters(twins.other_data(origin.case.problem)))
    done = "Asked after a second model had been fitted, with other data and parameters"
    advice = "The two share something, such as a class attribute or a global array."
    return _on_its_case("second-object", origin, use, done, advice)


def _integer_y(origin: CaseResult) -> Iterator[Try]:
    problem = origin.case.problem
    if problem.has_y:
        whole = twins.with_whole_targets(problem)
        advice = "An array that takes its type from y, as np.zeros_like(y) does, drops fractions."
        done = "Given y as integers"
        yield Try("integer-y", origin, whole, Use(integers="y"), done, advice, control=whole)


def integer_X(origin: CaseResult, problem: Problem, besides: str = "") -> Iterator[Try]:
    """`besides` tells the user how `problem` differs from the case, if it does."""
    for whole in twins.with_whole_points(problem):
        done = f"Given its points scaled and rounded, as integers{besides}"
        advice = "An array that takes its type from X, as np.zeros_like(X) does, drops fractions."
        yield Try("integer-X", origin, whole, Use(integers="X"), done, advice, control=whole)


def _fortran_order(origin: CaseResult) -> Try:
    done = "Given X in Fortran order, as pandas often gives it"
    advice = "np.ascontiguousarray(X) puts any X in C order."
    return _on_its_case("fortran-order", origin, Use(order="fortran"), done, advice)


def _label_values(chosen: Sequence[CaseResult]) -> Iterator[Try]:
    for origin, pair in itertools.product(chosen, _TWO_LABELS):
        usual = origin.case.problem
        labels = _continued(pair, len(usual.classes))
        problem, use = twins.with_labels(usual, labels), Use(own_labels=True)
        done = f"Given the labels {', '.join(map(repr, labels))}"
        advice = "It has classes_, so it should take any labels, and predict those."
        yield Try("label-values", origin, problem, use, done, advice, control=usual)
        if pair == _TWO_LABELS[0]:
            again = refit(origin, usual, twins.other_data(usual), {})
            use, done = replace(again.use, own_labels=True), f"{again.done}, with other labels"
            yield replace(again, problem=problem, use=use, done=done, requires=("label-values",))


def _continued(pair: tuple[int, int] | tuple[str, str], count: int) -> list[int | str]:
    """Return `count` labels in rising order, of which `pair` are the first two."""
    first, last = pair
    if isinstance(last, str):
        return [first, *(last + "s" * extra for extra in range(count - 1))]
    return [first, *(last + 3 * np.arange(count - 1)).tolist()]
