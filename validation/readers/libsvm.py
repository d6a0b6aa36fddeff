"""LIBSVM text, "label index:value ...", through scikit-learn's reader."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm.data.limits import MAX_CELLS, MAX_FEATURES, require_size
from qp_svm.errors import BadInput, TooLarge
from validation.readers.dataset import Dataset, Hints, counted, quoted, row_name, short
from validation.readers.label_file import labels_apart
from validation.readers.labels import column_of, read_labels, title_of
from validation.readers.source import Text

_ROW = re.compile(r"\s*([^\s;]+\s+)?(qid|-?\d+):[^\s,;:]+(\s|$)")


def is_libsvm(text: Text) -> bool:
    # A row of zeros is a bare label, which shows nothing.
    lines = [line[:1000].partition("#")[0] for _, line in text.head]
    telling = [line for line in lines if len(line.split(None, 1)) > 1 or "," in line or ";" in line]
    return 2 * sum(bool(_ROW.match(line)) for line in telling) > len(telling)


class _Rows(io.RawIOBase):
    """Feeds the library and remembers the place, which its messages leave out."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.lines: list[int] = []
        self.current = ""
        self.comments = 0

    def __iter__(self) -> Iterator[bytes]:
        for number, line in self.text:
            self.current = line.partition("#")[0].strip()
            if self.current:
                self.lines.append(number)
                if "_" in self.current:
                    raise ValueError("the library would read 1_0 as 10")
                yield self.current.encode()
            else:
                self.comments += 1

    def place(self, row: int) -> str:
        return row_name(row, self.lines[row])


def read_libsvm(text: Text, hints: Hints) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    if hints.own_label not in (None, "1", "first") or hints.ignored or hints.weights:
        raise BadInput(
            "--label, --weights and --ignore do not apply to LIBSVM text: "
            "it has no columns, and the label comes first"
        )
    if text.colons > MAX_CELLS:
        raise TooLarge(f"it has more than {MAX_CELLS:,} values, which is the limit")
    rows = _Rows(text)
    try:
        X, y = load_svmlight_file(rows, zero_based=True)
    except (ValueError, OverflowError):
        raise BadInput(f"{rows.place(len(rows.lines) - 1)}: {_fault(rows.current)}") from None
    from_zero = not X.nnz or X.indices.min() == 0
    if not from_zero:
        X = type(X)((X.data, X.indices - 1, X.indptr), (X.shape[0], X.shape[1] - 1))
    if X.shape[1] > MAX_FEATURES:
        row = np.searchsorted(X.indptr, X.indices.argmax(), side="right") - 1
        raise TooLarge(f"{rows.place(row)}: an index is past the limit of {MAX_FEATURES:,}")
    require_size(X.shape[0], X.shape[1], X.nnz)
    for entry in np.flatnonzero(~np.isfinite(X.data))[:1]:
        row = np.searchsorted(X.indptr, entry, side="right") - 1
        raise BadInput(
            f"{rows.place(row)}, feature {X.indices[entry] + 1}: the value is not a finite number"
        )
    is_lone = X.indptr[1] == 0 and (y == y[0]).sum() == 1 and len(np.unique(y)) > 2
    if is_lone and (not hints.has_targets or y[0] == len(y) - 1):  # a target is often alone
        raise BadInput(
            f"{rows.place(0)} is a lone number that is no other row's label: "
            "remove it if it is a count or a title, and otherwise add 1:0 to it"
        )
    own = column_of(y, "the first field", rows.lines)
    label = own if hints.holds_labels else labels_apart(hints, len(y))
    notes = [f"skipped {counted(rows.comments, 'comment line')}"] * bool(rows.comments)
    notes += [f"left out {own}"] * (label is not own)
    serials = None
    if from_zero and hints.precomputed and X.shape[0] != X.shape[1]:
        serials = X[:, 0].toarray().ravel()
        X = _gram_matrix(X, serials, rows)
        notes.append("index 0 is the row's number")
    elif from_zero and not (hints.precomputed or hints.keep_indexes) and _has_row_numbers(X):
        raise BadInput(
            "index 0 numbers the rows, as in LIBSVM's format for a precomputed kernel: "
            "give --kernel precomputed, or keep it as a feature with --ignore none"
        )
    return Dataset(
        X,
        read_labels(label, hints),
        "LIBSVM",
        title_of(label),
        notes=notes,
        first_index=int(not from_zero),
        serials=serials,
    )


def _gram_matrix(X: Any, numbers: np.ndarray, rows: _Rows) -> Any:
    """From rows "0:i 1:K(xi,x1) ... L:K(xi,xL)", in any order and for any of the L points."""
    L = X.shape[1] - 1
    for row in np.flatnonzero(~np.isin(numbers, np.arange(1, L + 1)))[:1]:
        raise BadInput(
            f"{rows.place(row)}: a precomputed kernel needs a square matrix, or rows that start "
            f"with 0:i, where i is the row's own column, from 1 to {L:,}"
        )
    require_size(len(numbers), len(numbers))
    return X[:, numbers.astype(int)]


def _has_row_numbers(X: Any) -> bool:
    """Whether every row starts with 0:i, for an i of its own from 1 to L."""
    return len(np.intersect1d(X[:, 0].toarray(), np.arange(1, X.shape[1]))) == X.shape[0]


def _fault(line: str) -> str:
    """Why the library refused this line."""
    label, *entries = line.split()
    if not _is_float(label):
        return f"the label {quoted(label)} is not a number, as LIBSVM text requires"
    previous = -1
    for entry in entries:
        index, _, value = entry.partition(":")
        if index == "qid":
            continue
        if not (index.isascii() and index.isdigit() and _is_float(value)):
            return f"{quoted(entry)} is not index:value"
        if float(index) > MAX_FEATURES:
            return f"the index {short(index)} is past the limit of {MAX_FEATURES:,}"
        if float(index) <= previous:
            return f"the index {short(index)} follows {previous}, and indexes must rise"
        previous = int(float(index))
    return f"{quoted(line)} is not a label followed by index:value pairs"


def _is_float(text: str) -> bool:
    try:
        float(text.encode())
    except ValueError:
        return False
    return "_" not in text
