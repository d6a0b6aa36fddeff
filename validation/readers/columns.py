"""From a table to features and labels."""

from itertools import compress

import numpy as np

from qp_svm.errors import BadInput
from validation.readers import roles
from validation.readers.cells import may_be_missing
from validation.readers.dataset import Dataset, Hints, listed, quoted
from validation.readers.labels import read_labels, title_of, weighed
from validation.readers.table import Column, Table


def dataset_from_table(table: Table, hints: Hints, apart: Column | None = None) -> Dataset:
    """`apart` holds the labels, where the table does not."""
    every = table.columns(hints.decimal)
    label, weights = (
        None if name is None else roles.named_column(every, name, option)
        for name, option in ((hints.own_label, "--label"), (hints.weights, "--weights"))
    )
    left_out = {roles.named_column(every, name, "--ignore"): "--ignore" for name in hints.ignored}
    for column in filter(None, (label, weights)):
        if column in left_out or label is weights:
            raise BadInput(f"{column} can be only one of --label, --weights and --ignore")
    empty = compress(every, (table.cells == "").all(axis=0))
    left_out |= {column: "empty" for column in empty if not column.name and column is not label}
    columns = [column for column in every if column not in left_out and column is not weights]

    fewest = 1 + (hints.holds_labels or label is not None)
    guess_indexes = not (table.format == "points" or hints.keep_indexes)
    for column in columns if guess_indexes else ():
        # With one feature only, 1, 2, 3... is that feature, unless its name says otherwise.
        first = column is columns[0] and len(columns) > fewest
        if column is not label and roles.numbers_the_rows(column, first):
            left_out[column] = "an index"
    columns = [column for column in columns if column not in left_out]
    if len(columns) < fewest:
        raise BadInput("it needs a feature column" + " beside the label" * (fewest - 1))

    label = label or roles.find_label(columns, hints)
    if label and table.names is None and hints.header is None and hints.has_classes:
        _refuse_header_as_class(label)
    _refuse_summary_row(every[0])
    features = [column for column in columns if column is not label]
    X = np.column_stack([column.exact_numbers() for column in features])
    if label and hints.is_one_class:
        left_out[label], label = "--label", None
    if apart:
        _refuse_another_order([c for c, why in left_out.items() if why == "an index"], apart)
    advice = "; if it is not the label, name that with --label" * (hints.label is None)
    labels = read_labels(label or apart, hints, advice * (apart is None))
    notes = [f"{column} ({why})" for column, why in left_out.items()]
    notes = table.notes + [f"left out {listed(notes)}"] * bool(notes)
    if guess_indexes and len(features) > 1 and roles.might_be_an_id(features[0]):
        notes.append(f"{features[0]} is a feature (if an id: --ignore {features[0].index + 1})")
    names = [column.name for column in features] if table.names else None
    return Dataset(
        X, labels, table.format, title_of(label or apart), names, notes, *weighed(weights)
    )


def _refuse_another_order(indexes: list[Column], labels: Column) -> None:
    """Labels from another table go by position, which ids in both must not contradict."""
    theirs = labels.table.cells[:, 0]
    for ours in indexes if labels.index else ():
        if (ours.cells != theirs).any() and set(ours.cells.tolist()) == set(theirs.tolist()):
            raise BadInput(
                f"{ours} has the same ids as the labels' file, in another order: sort the two alike"
            )


def _refuse_summary_row(first: Column) -> None:
    """A spreadsheet's last row of totals would be one more point."""
    word = first.cells[-1]
    is_summary = word.casefold().rstrip("s:") in ("total", "grand total", "sum", "mean", "average")
    if is_summary and (first.cells == word).sum() == 1 and first.distinct > 2:
        raise BadInput(
            f"{first.place(len(first.cells) - 1)}: {quoted(word)} starts a row that sums up the "
            "others: remove it, or if it is data, move it up"
        )


def _refuse_header_as_class(label: Column) -> None:
    """The header 2019,2020,result or 1,2,3 reads as a row whose class no other row has."""
    word = label.cells[0]
    lone = (label.cells == word).sum() == 1 and (label.values == label.values[0]).sum() < 2
    stands_out = len(label.cells) > 2 * label.distinct or word.casefold() in roles.LABEL_NAMES
    if lone and label.distinct > 2 and stands_out and not may_be_missing(word):
        raise BadInput(
            f"{label.place(0)}: no other row has the label {quoted(word)}; "
            "if the row is a header give --header, and otherwise --no-header"
        )
