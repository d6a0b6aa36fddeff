"""Read LIBSVM text, "label index:value ...", with scikit-learn's reader."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from qp_svm.data.limits import MAX_CELLS, MAX_FEATURES, require_size
from qp_svm.errors import BadInput, TooLarge
from validation.readers.classes import read_labels
from validation.readers.dataset import Dataset, Hints, Question, counted, quoted, row_name, short
from validation.readers.label_file import labels_apart
from validation.readers.source import Text
from validation.readers.table import column_of

_ROW = re.compile(r"\s*([^\s;]+\s+)?(qid|-?\d+):[^\s,;:]+(\s|$)")


def is_libsvm(text: Text) -> bool:
    # A row of zeros is written as a label alone. It does not show the format, so we skip it.
    lines = [line[:1000].partition("#")[0] for _, line in text.head]
    telling = [line for line in lines if len(line.split(None, 1)) > 1 or "," in line or ";" in line]
    return 2 * sum(bool(_ROW.match(line)) for line in telling) > len(telling)


class _Rows(io.RawIOBase):
    """Gives lines to scikit-learn, and records line numbers, which its error messages lack."""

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
    if hints.own_label not in (None, "1", "first") or hints.ignored or hints.weights or hints.kept:
        raise BadInput(
            "--label, --weights, --ignore and --keep do not apply to LIBSVM text: "
            "it has no columns, and the label comes first"
        )
    if text.colons > MAX_CELLS:
        raise TooLarge(f"it has more than {MAX_CELLS:,} values, which is the limit")
    rows = _Rows(text)
    X, y, first_index = _load(rows)
    _refuse_a_count_on_top(X, y, rows, hints)
    own = column_of(y, "the first field", rows.lines)
    label = own if hints.holds_labels else labels_apart(hints, len(y))
    notes = [f"skipped {counted(rows.comments, 'comment line')}"] if rows.comments else []
    if label is not own:
        notes.append(f"left out {own}")
    serials = None
    if first_index == 0 and hints.precomputed and X.shape[0] != X.shape[1]:
        serials = X[:, 0].toarray().ravel()
        X = _gram_matrix(X, serials, rows)
        notes.append("index 0 is the row's number")
    elif first_index == 0 and not (hints.precomputed or hints.keeps_ids) and _has_row_numbers(X):
        readings = {"a precomputed kernel": "--kernel precomputed", "a feature": "--ignore none"}
        raise Question("column", "index 0 numbers the rows", readings)
    labels = read_labels(label, hints)
    return Dataset(X, labels, "LIBSVM", notes=notes, first_index=first_index, serials=serials)


def _load(rows: _Rows) -> tuple[Any, np.ndarray, int]:
    """Return the sparse features, the labels, and the index of the first feature (0 or 1)."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(rows, zero_based=True)
    except (ValueError, OverflowError):
        raise BadInput(f"{rows.place(len(rows.lines) - 1)}: {_fault(rows.current)}") from None
    first_index = 1 if X.nnz and X.indices.min() > 0 else 0
    if first_index:
        X = type(X)((X.data, X.indices - 1, X.indptr), (X.shape[0], X.shape[1] - 1))

    def place(entry: int) -> str:
        return rows.place(int(np.searchsorted(X.indptr, entry, side="right")) - 1)

    if X.shape[1] > MAX_FEATURES:
        limit = f"the limit of {MAX_FEATURES:,}"
        raise TooLarge(f"{place(X.indices.argmax())}: an index is past {limit}")
    require_size(X.shape[0], X.shape[1], X.nnz)
    if not np.isfinite(X.data).all():
        entry = int(np.isfinite(X.data).argmin())
        feature = X.indices[entry] + 1
        raise BadInput(f"{place(entry)}, feature {feature}: the value is not a finite number")
    return X, y, first_index


def _refuse_a_count_on_top(X: Any, y: np.ndarray, rows: _Rows, hints: Hints) -> None:
    is_lone = X.indptr[1] == 0 and (y == y[0]).sum() == 1 and len(np.unique(y)) > 2
    # In regression, a label that no other row has is normal.
    if is_lone and (not hints.has_targets or y[0] == len(y) - 1):
        raise BadInput(
            f"{rows.place(0)} is a lone number that is no other row's label: "
            "remove it if it is a count or a title, and otherwise add 1:0 to it"
        )


def _gram_matrix(X: Any, numbers: np.ndarray, rows: _Rows) -> Any:
    """Return the kernel matrix of rows "0:i 1:K(xi,x1) ... L:K(xi,xL)". Any i may be absent."""
    L = X.shape[1] - 1
    if not (fits := np.isin(numbers, np.arange(1, L + 1))).all():
        row = int(fits.argmin())
        raise BadInput(
            f"{rows.place(row)}: a precomputed kernel needs a square matrix, or rows that start "
            f"with 0:i, where i is the row's own column, from 1 to {L:,}"
        )
    require_size(len(numbers), len(numbers))
    return X[:, numbers.astype(int)]


def _has_row_numbers(X: Any) -> bool:
    """Whether every row starts with "0:i", where the i are different valid column numbers."""
    return len(np.intersect1d(X[:, 0].toarray(), np.arange(1, X.shape[1]))) == X.shape[0]


def _fault(line: str) -> str:
    """Return the reason why scikit-learn refused this line."""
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
