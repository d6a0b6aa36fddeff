"""What people do with a solver, and what a case does not: each check is one small function."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from qp_svm import Problem
from validation.running.results import CaseResult
from validation.running.uses import twins
from validation.running.uses.check import Try
from validation.solvers.solver import Solver
from validation.solvers.use import Use

CHANGED_INPUT = "changed-input"
# Each rises, so that the classes keep their order. As text, 10 would sort before 2.
_TWO_LABELS: tuple[tuple[int, int] | tuple[str, str], ...] = ((2, 10), ("no", "yes"), (0, 1))


def habits(chosen: Sequence[CaseResult], solver: Solver) -> Iterator[Try]:
    for origin in chosen:
        yield _usual_call(origin)
        yield _second_object(origin)
        yield from _integer_y(origin)
        yield from _integer_X(origin)
        if not solver.signature.wants_sparse:
            yield _fortran_order(origin)
    yield from _refits(chosen)
    has_classes = chosen[0].has_classes and chosen[0].case.problem.is_classifier
    if has_classes and _takes_labels_as_they_are(solver):
        yield from _label_values(chosen)


def _takes_labels_as_they_are(solver: Solver) -> bool:
    """False if an --arg or --returns works something out from labels of ±1."""
    is_worked_out = {"y", "y01"} & solver.signature.asked
    return not is_worked_out and not any("{y" in item for item in solver.returns)


def refit(origin: CaseResult, problem: Problem, before: Problem, words: dict[str, str]) -> Try:
    given = "".join(f", with {name}={word!r}" for name, word in words.items())
    done = f"After a fit on {before.n_rows} other rows{given}"
    advice = "Something from the first fit is used again: start each fit anew."
    return Try("refit", origin, problem, Use(before=before, words=words), done, advice, problem)


def _on_its_case(check: str, origin: CaseResult, use: Use, done: str, advice: str) -> Try:
    problem = origin.case.problem
    return Try(check, origin, problem, use, done, advice, control=problem)


def _usual_call(origin: CaseResult) -> Try:
    """Every try watches the caller's arrays. Only this one does nothing else."""
    return _on_its_case(CHANGED_INPUT, origin, Use(), "Called as usual", "")


def _refits(chosen: Sequence[CaseResult]) -> Iterator[Try]:
    """What is left from other data of the same shape fits without an error, so each gets that."""
    for origin in chosen:
        problem = origin.case.problem
        yield refit(origin, problem, twins.other_data(problem), {})
    problem = chosen[0].case.problem
    for other in twins.other_sizes(problem):
        yield refit(chosen[0], problem, other, {})


def _second_object(origin: CaseResult) -> Try:
    use = Use(after=twins.other_data(origin.case.problem))
    done = "Asked after a second model had been fitted on other data"
    advice = "The two share something, such as a class attribute or a global array."
    return _on_its_case("second-object", origin, use, done, advice)


def _integer_y(origin: CaseResult) -> Iterator[Try]:
    problem = origin.case.problem
    if problem.has_y:
        whole = twins.with_whole_targets(problem)
        advice = "An array that takes its type from y, as np.zeros_like(y) does, drops fractions."
        done = "Given y as integers"
        yield Try("integer-y", origin, whole, Use(integers="y"), done, advice, control=whole)


def _integer_X(origin: CaseResult) -> Iterator[Try]:
    for whole in twins.with_whole_points(origin.case.problem):
        done = "Given its points scaled and rounded, as integers"
        advice = "An array that takes its type from X, as np.zeros_like(X) does, drops fractions."
        yield Try("integer-X", origin, whole, Use(integers="X"), done, advice, control=whole)


def _fortran_order(origin: CaseResult) -> Try:
    done = "Given X in Fortran order, as pandas often gives it"
    advice = "np.ascontiguousarray(X) puts any X in C order."
    return _on_its_case("fortran-order", origin, Use(fortran=True), done, advice)


def _label_values(chosen: Sequence[CaseResult]) -> Iterator[Try]:
    for origin, pair in itertools.product(chosen, _TWO_LABELS):
        labels = _continued(pair, len(origin.case.problem.classes))
        problem = twins.with_labels(origin.case.problem, labels)
        done = f"Given the labels {', '.join(map(repr, labels))}"
        advice = "It has classes_, so it should take any labels, and predict those."
        use = Use(own_labels=True)
        yield Try("label-values", origin, problem, use, done, advice, origin.case.problem)


def _continued(pair: tuple[int, int] | tuple[str, str], count: int) -> list[int | str]:
    """That many labels, in rising order."""
    first, last = pair
    if isinstance(last, str):
        return [first, *(last + "s" * extra for extra in range(count - 1))]
    return [first, *(last + 3 * np.arange(count - 1)).tolist()]
