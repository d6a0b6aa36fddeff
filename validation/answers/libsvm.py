"""LIBSVM model files.

The coefficients are dual_coef and b = −rho. In each pair of classes, the one that comes *first* on
the `label` line is +1. Support vectors keep 8 digits and no row numbers. C, ν and ε are not saved.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from qp_svm import Problem
from qp_svm.data.matrices import Matrix, row_bytes
from qp_svm.errors import BadInput
from qp_svm.kernels import kernel_sum
from validation.answers.answer import Returned
from validation.answers.model_text import ModelText, Numbering, finite, whole, words
from validation.answers.support import coef_from_support
from validation.portable.arrays import to_points
from validation.portable.functions import probed_rows

TYPES = {
    "c_svc": "c-svc",
    "nu_svc": "nu-svc",
    "one_class": "one-class",
    "epsilon_svr": "epsilon-svr",
    "nu_svr": "nu-svr",
}
KERNELS = {  # LIBSVM's name: ours, and the parameters that the file must state
    "linear": ("linear", ()),
    "polynomial": ("poly", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
FIELDS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
_ROUNDED = (
    "The model's support vectors are rounded rows of the data. Its decision function is computed "
    "from them as they stand, as LIBSVM does.",
)
Entries = list[tuple[list[int], list[float]]]  # each support vector's indexes and values


def stated(model: ModelText) -> dict[str, Any]:
    """The keywords of `Problem` that the file records."""
    return {"svm": model.choice("svm_type", TYPES), **_kernel(model)}


def unrecorded(model: ModelText) -> tuple[str, ...]:
    """Return the keywords of `Problem` that the file does not record."""
    return "C", "nu", "epsilon"


def read(model: ModelText, problem: Problem, numbering: Numbering) -> Returned:
    model.require_only(FIELDS, "LIBSVM")
    kernel, k = _kernel(model), model.count_classes(problem)
    if (kernel["kernel"] == "precomputed") != (problem.kernel == "precomputed"):
        raise BadInput("either both or neither of the model and the problem must be precomputed")
    coef, entries = _parse(model, k - 1)
    counts = _counts(model, problem, k)
    pairs = k * (k - 1) // 2
    _require_loadable(model, pairs)
    b = -np.array(model.numbers("rho", pairs))
    places = model.places(problem, numbering) if problem.is_classifier else np.array([1, 0])
    parts: dict[str, Any]
    if problem.kernel == "precomputed":
        parts = {"support": _rows(model, entries, problem, numbering.serials)}
    else:
        parts = {"support_vectors": _vectors(model, entries, problem, numbering.first_index)}
    vectors, own, layout, models_f = parts.get("support_vectors"), {}, {}, None
    if problem.is_multiclass:
        layout = {"n_support_": counts, "places": places}
        parts |= {"dual_coef": coef, "b": b}
        sign = -1.0  # `_by_pair` makes the earlier class +1, but we need the later class as +1
        coef, b = _by_pair(coef, b, counts, places)
    else:
        sign = 1.0 if places[0] == 1 else -1.0
        if vectors is None or not entries:
            rows = parts.get("support", np.zeros(0, int))
            by_row = np.bincount(rows, sign * coef[0], problem.n_rows).astype(float)
        else:
            by_row = coef_from_support(problem, sign * coef[0], True, vectors, None)
        parts = {"dual_coef": by_row, "b": sign * b}
    if vectors is not None and entries:
        models_f = partial(_own_function, kernel, vectors, sign * coef, sign * b)
        if _are_rounded(problem, vectors):
            own = _on_rows(problem, models_f)
    notes = _ROUNDED if own else ()
    return Returned(
        parts | own, layout=layout, stated_kernel=kernel, notes=notes, models_f=models_f
    )


def _kernel(model: ModelText) -> dict[str, Any]:
    kernel, parameters = model.choice("kernel_type", KERNELS)
    keywords = {"kernel": kernel}
    for name in parameters:
        (keywords[name],) = (
            model.whole_numbers(name, 1) if name == "degree" else model.numbers(name, 1)
        )
    return keywords


def _require_loadable(model: ModelText, pairs: int) -> None:
    """Check the unused header lines too: LIBSVM fails if their numbers are malformed."""
    counts = {"gamma": 1, "coef0": 1, "probA": pairs, "probB": pairs, "prob_density_marks": 10}
    for name, count in counts.items():
        if name in model.header:
            model.field(name, count, float, "real")  # LIBSVM accepts nan here
    if "degree" in model.header:
        model.whole_numbers("degree", 1)


def _counts(model: ModelText, problem: Problem, k: int) -> np.ndarray:
    """Return each class's number of support vectors. LIBSVM uses only that many lines."""
    (total,), held = model.whole_numbers("total_sv", 1), len(model.lines)
    if total != held:
        raise BadInput(f"the model promises {total} support vectors but holds {held}")
    if held > problem.n_rows:
        raise BadInput("the model has more support vectors than the data has rows")
    counts = model.whole_numbers("nr_sv", k) if problem.is_classifier else [total]
    if min(counts) < 0 or sum(counts) != total:
        raise BadInput(
            f"the model's nr_sv, {' '.join(map(str, counts))}, must be counts that sum to its "
            f"total_sv, {total}: LIBSVM predicts from the lines that nr_sv counts"
        )
    return np.array(counts)


def _parse(model: ModelText, width: int) -> tuple[np.ndarray, Entries]:
    """Return the coefficients (`width` × support vectors), and each vector's indexes and values."""
    coef, entries = np.empty((width, len(model.lines))), []
    for k, (number, line) in enumerate(model.lines):
        cells = words(line)
        try:
            coef[:, k] = np.reshape([finite(word) for word in cells[:width]], width)
            split = [word.split(":") for word in cells[width:]]
            indexes, values = [whole(i) for i, _ in split], [finite(value) for _, value in split]
        except ValueError:
            start = "coefficient" if width == 1 else f"{width} coefficients, and"
            raise BadInput(f"line {number} is not '{start} index:value …' in numbers") from None
        if any(later <= earlier for earlier, later in itertools.pairwise(indexes)):
            raise BadInput(f"the indexes in line {number} must rise, or LIBSVM misreads them")
        entries.append((indexes, values))
    return coef, entries


def _are_rounded(problem: Problem, vectors: Any) -> bool:
    """Whether any support vector is not exactly a row of the data."""
    rows, own = csr_array(problem.X), csr_array(vectors)
    both = vstack([rows, own], format="csr")
    both.eliminate_zeros()
    keys = [hash(key) for key in row_bytes(both)]
    return not set(keys[problem.n_rows :]) <= set(keys[: problem.n_rows])


def _by_pair(
    coef: np.ndarray, b: np.ndarray, counts: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients (pairs × support vectors), and b for each pair of classes.

    The pairs are in the data's order of classes. In each pair, the earlier class is +1.
    """
    owner, pairs = np.repeat(np.arange(len(counts)), counts), {}
    for (i, j), own_b in zip(itertools.combinations(range(len(counts)), 2), b, strict=True):
        sign = 1.0 if places[i] < places[j] else -1.0
        values = np.select([owner == i, owner == j], [coef[j - 1], coef[i]])
        pairs[min(places[i], places[j]), max(places[i], places[j])] = sign * values, sign * own_b
    table, bs = zip(*(pairs[key] for key in sorted(pairs)), strict=True)
    return np.array(table), np.array(bs)


def _own_function(
    kernel: dict[str, Any], vectors: Any, coef: np.ndarray, b: np.ndarray, points: Matrix
) -> np.ndarray:
    """The f that LIBSVM computes, from the support vectors as the file has them."""
    stored = Problem(vectors, svm="one-class", **kernel)  # only its points and its kernel are used
    with np.errstate(all="ignore"):
        return np.column_stack([kernel_sum(stored, own, points) for own in coef]) + b


def _on_rows(problem: Problem, models_f: Callable[[Matrix], np.ndarray]) -> dict[str, Any]:
    """Return the model's f on the training rows. With several classes it has LIBSVM's sign."""
    rows = probed_rows(problem.n_rows)
    f = models_f(problem.X if rows is None else problem.X[rows])
    values = -f if problem.is_multiclass else f
    return {"decision_values": values} | ({} if rows is None else {"probed_rows": rows})


def _vectors(model: ModelText, entries: Entries, problem: Problem, first: int | None) -> Any:
    """Return the support vectors as a matrix.

    Their feature indexes start at `first`. If that is None they start at 1, unless one of them is
    0.
    """
    if first is None:
        first = 0 if any(0 in indexes for indexes, _ in entries) else 1
    d = problem.n_features
    for (number, _), (indexes, _) in zip(model.lines, entries, strict=True):
        if not all(first <= index < first + d for index in indexes):
            raise BadInput(
                f"line {number} has an index outside the data's features, "
                f"which count from {first} to {first + d - 1}"
            )
    ends = np.cumsum([0, *(len(indexes) for indexes, _ in entries)])
    columns = np.array([index - first for indexes, _ in entries for index in indexes], int)
    values = np.array([value for _, values in entries for value in values], float)
    return to_points(csr_array((values, columns, ends), (len(entries), d)))


def _rows(model: ModelText, entries: Entries, problem: Problem, serials: Any) -> np.ndarray:
    """For a precomputed kernel, return the data row that each support vector's `0:i` refers to."""
    serials = np.arange(1, problem.n_rows + 1) if serials is None else serials
    row_of = {float(serial): row for row, serial in enumerate(serials)}
    if len(row_of) < len(serials):
        raise BadInput("two rows of the data have the same 0:i, so the model's could mean either")
    for (number, _), (indexes, values) in zip(model.lines, entries, strict=True):
        if indexes != [0] or values[0] not in row_of:
            raise BadInput(f"line {number} does not end in the 0:i of a row of this data")
    return np.array([row_of[values[0]] for _, values in entries], int)
