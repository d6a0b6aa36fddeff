"""Read an answer for more than two classes, as one two-class answer for each pair.

Three layouts are known, and names alone tell them apart.

- Ours: `dual_coef` is pairs × rows, `w` pairs × features, and `b` one a pair. The pairs are those
  of `problem.pairs`, and in each the later class is +1.
- LIBSVM's, for an answer that has scikit-learn's `n_support_`: the support vectors are grouped by
  class, and each has a coefficient for every other class. In each pair the earlier class is +1.
- LIBLINEAR's, for `LinearSVC`: a `w` and a `b` for each class, which is +1 against all the rest.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.problem import Pair
from validation.answers import points
from validation.answers.answer import Answer, MulticlassAnswer, Retrial, Returned
from validation.answers.estimators import estimator_of, require_type
from validation.answers.parts import interpret
from validation.answers.support import coef_from_support, question_about_support, rows_by_number

Parts = dict[str, np.ndarray]


def interpret_classes(problem: Problem, returned: Returned) -> MulticlassAnswer:
    """Raises BadInput for a wrong shape."""
    require_type(returned.lineage, problem.svm)
    layout = returned.layout
    against_rest = layout.get("against_rest") or estimator_of(returned.lineage) == "LinearSVC"
    pairs = problem.cached(against_the_rest) if against_rest else problem.pairs
    parts = _with_b_for_each(problem, returned.parts, len(pairs))
    as_libsvm = "n_support_" in layout and not against_rest
    split = _from_libsvm(problem, parts, layout) if as_libsvm else _from_ours(problem, pairs, parts)
    has_scores = as_libsvm and layout.get("decision_function_shape") == "ovr"
    whole = _own_outputs(problem, returned, len(problem.classes if has_scores else pairs))
    if as_libsvm and not has_scores:
        whole = _negated(whole)

    answers, strays = [], []
    for column, (pair, own) in enumerate(zip(pairs, split, strict=True)):
        strays.append(_take_own_rows(pair, own) if not as_libsvm else {})
        if whole.decision_values is not None and whole.probed_rows is None and not has_scores:
            own["decision_values"] = whole.decision_values[pair.rows, column]
        alone = Returned(own, stated_kernel=returned.stated_kernel)
        answers.append(interpret(pair.problem, alone))
    if "support" in parts and (sizes := _sizes_by_row(problem, pairs, answers)) is not None:
        listed = {name: parts[name] for name in parts.keys() & {"support", "alpha", "dual_coef"}}
        whole = replace(whole, question=question_about_support(problem, sizes, listed))
    return MulticlassAnswer(
        **vars(whole),
        pairs=tuple(zip(pairs, answers, strict=True)),
        strays=tuple(strays),
        has_scores=has_scores,
        breaks_ties=has_scores and bool(layout.get("break_ties")),
    )


def _with_b_for_each(problem: Problem, given: Parts, count: int) -> Parts:
    """Return the parts to judge, with one b for each of `count` pairs.

    Raises BadInput if b is missing, or both α and w are.
    """
    parts = dict(given)
    if "rho" in parts and "b" not in parts:
        parts["b"] = -parts.pop("rho")
    if np.array_equal(parts.get("b", 0 if problem.intercept == "none" else np.nan), 0):
        parts["b"] = np.zeros(count)  # LinearSVC without an intercept has one 0 for all
    if problem.kernel != "linear":
        parts.pop("w", None)
    if "b" not in parts or not parts.keys() & {"alpha", "dual_coef", "w"}:
        raise BadInput(
            f"an answer for {len(problem.classes)} classes has to name its parts: dual_coef "
            f"({count} pairs × {problem.n_rows} rows) or w, and b (one for each pair)"
        )
    return parts


def _sizes_by_row(problem: Problem, pairs: list[Pair], answers: list[Answer]) -> np.ndarray | None:
    """Return, for each row, the sum of the absolute values of its coefficients in all pairs."""
    sizes = np.zeros(problem.n_rows)
    for pair, answer in zip(pairs, answers, strict=True):
        if (coef := answer.dual_coef(pair.problem)) is None:
            return None
        sizes[pair.rows] += np.abs(coef)
    return sizes


def against_the_rest(problem: Problem) -> list[Pair]:
    """Return one two-class problem for each class: that class against all others (called None).

    As in LIBLINEAR, a class's weight is used only in that class's own problem. Other rows keep C.
    """
    rows, weighted = np.arange(problem.n_rows), problem.exact.given_weights
    unweighted = problem.arguments["sample_weight"]
    pairs = []
    for place, label in enumerate(problem.classes):
        is_own = problem.y == place
        weights = weighted and np.where(
            is_own, weighted.given, 1 if unweighted is None else unweighted
        )
        own = problem.replace(y=np.where(is_own, 1, -1), sample_weight=weights, class_weight=None)
        pairs.append(Pair((None, label), rows, own))
    return pairs


def _from_ours(problem: Problem, pairs: list[Pair], parts: Parts) -> Iterator[Parts]:
    each = "class" if pairs[0].classes[0] is None else "pair"
    tables = {"b": _shaped(parts["b"].ravel(), "b", (len(pairs),), f"one for each {each}")}
    for name, width, unit in (
        ("alpha", problem.n_rows, "rows"),
        ("dual_coef", problem.n_rows, "rows"),
        ("w", problem.n_features, "features"),
    ):
        if name in parts:
            meaning = f"a row for each {each}, of {width} {unit}"
            tables[name] = _shaped(parts[name], name, (len(pairs), width), meaning)
    if "rho" in parts:
        tables["rho"] = _shaped(parts["rho"].ravel(), "rho", (len(pairs),), "one for each pair")
    for k in range(len(pairs)):
        yield {name: np.array(table[k]) for name, table in tables.items()}


def _take_own_rows(pair: Pair, own: Parts) -> dict[int, float]:
    """Keep only the coefficients of this pair's rows. Returns the others that are not 0."""
    strays: dict[int, float] = {}
    for name in sorted(own.keys() & {"alpha", "dual_coef"}):
        coef, own[name] = own[name], own[name][pair.rows]
        strays |= {int(i): float(coef[i]) for i in np.setdiff1d(np.flatnonzero(coef), pair.rows)}
    return strays


def _from_libsvm(problem: Problem, parts: Parts, layout: dict[str, Any]) -> list[Parts]:
    """Split an answer in LIBSVM's layout into pairs of classes.

    For the pair (i, j), row j − 1 of dual_coef holds class i's coefficients, and row i class j's.
    """
    k, pairs = len(problem.classes), problem.pairs
    places = layout.get("places", np.arange(k))  # a model file has its own order of the classes
    counts = _shaped(layout["n_support_"], "n_support_", (k,), "one for each class")
    coef = parts.get("dual_coef", np.empty(0))
    if counts.dtype.kind not in "iu" or counts.min() < 0:
        raise BadInput("the answer's n_support_ must hold whole numbers, none below 0")
    _shaped(coef, "dual_coef", (k - 1, int(counts.sum())), "classes − 1 × support vectors")
    owner = np.repeat(np.arange(k), counts)
    tables = list(_from_ours(problem, pairs, {n: parts[n] for n in ("b", "w") if n in parts}))
    rows, vectors = _support(problem, parts, places[owner])
    index = {pair: n for n, pair in enumerate(itertools.combinations(range(k), 2))}
    split: list[Parts] = [{} for _ in pairs]
    for (i, j), table in zip(index, tables, strict=True):
        n = index[min(places[i], places[j]), max(places[i], places[j])]
        pair, sign = pairs[n], 1.0 if places[i] > places[j] else -1.0
        values = sign * np.select([owner == i, owner == j], [coef[j - 1], coef[i]])
        used = np.flatnonzero(values)
        own: np.ndarray
        if rows is not None:
            own = np.bincount(np.searchsorted(pair.rows, rows[used]), values[used], len(pair.rows))
        elif used.size:
            own = coef_from_support(pair.problem, values[used], True, vectors[used], None)
        else:
            own = np.zeros(len(pair.rows))
        split[n] = {name: sign * value for name, value in table.items()} | {"dual_coef": own}
    return split


def _support(problem: Problem, parts: Parts, places: np.ndarray) -> tuple[np.ndarray | None, Any]:
    """Return (row numbers, None) if `support` identifies the rows, or else (None, vectors)."""
    vectors = parts.get("support_vectors")
    if vectors is not None and vectors.shape != (len(places), problem.n_features):
        vectors = None
    numbers = parts.get("support")
    rows = None if numbers is None else rows_by_number(problem, places, vectors, numbers)
    if rows is not None and np.array_equal(problem.y[rows], places):
        return rows, None
    if vectors is None:
        raise BadInput(
            f"the answer's {len(places)} support vectors need their points (support_vectors_) "
            "or their row numbers (support_), class by class as n_support_ counts them"
        )
    return None, vectors


def _own_outputs(problem: Problem, returned: Returned, width: int) -> Answer:
    """Return the model's own outputs: `width` decision values and a label for each point."""
    parts, probed = returned.parts, returned.probed_rows
    counts = dict.fromkeys(("", "reordered_"), problem.n_rows if probed is None else len(probed))
    counts["new_"] = points.count_for(problem)
    outputs = {}
    for prefix, count in counts.items():
        values, classes = (parts.get(prefix + name) for name in ("decision_values", "predictions"))
        if values is not None:
            if values.dtype.kind == "U":
                raise BadInput("the answer's decision function returns text, not numbers")
            _shaped(values, "decision function", (count, width), f"{width} values for each point")
        if classes is not None:
            _shaped(classes, "predict", (count,), "one class for each point")
        outputs[prefix] = values, classes
    return Answer(
        decision_values=outputs[""][0],
        predictions=outputs[""][1],
        probed_rows=probed,
        retrials=tuple(
            Retrial(where, *outputs[f"{where}_"])
            for where in ("reordered", "new")
            if any(output is not None for output in outputs[f"{where}_"])
        ),
        untried=tuple(returned.untried),
        notes=returned.notes,
        assumed=returned.assumed,
    )


def _negated(answer: Answer) -> Answer:
    def negated(holder: Any) -> Any:
        values = holder.decision_values
        return holder if values is None else replace(holder, decision_values=-values)

    return replace(negated(answer), retrials=tuple(map(negated, answer.retrials)))


def _shaped(array: np.ndarray, name: str, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    if array.shape != shape:
        raise BadInput(f"the answer's {name} has shape {array.shape}; expected {shape}: {meaning}")
    return array
