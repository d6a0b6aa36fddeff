"""From a table to a dataset: each column is the label, the weights, left out, or a feature."""

import numpy as np

from qp_svm.errors import BadInput
from validation.readers.classes import read_labels
from validation.readers.dataset import Dataset, Hints, listed, quoted
from validation.readers.id_columns import find_ids
from validation.readers.label_column import choose_label, require_no_label
from validation.readers.table import Column, Table


def dataset_from_table(table: Table, hints: Hints, apart: Column | None = None) -> Dataset:
    """`apart` holds the labels, where the table does not."""
    every = table.columns(hints)
    label = _named(table, every, hints.own_label, "--label")
    weights = _named(table, every, hints.weights, "--weights")
    ignored = {every[table.find(name, "--ignore")] for name in hints.ignored}
    kept = {every[table.find(name, "--keep")] for name in hints.kept}
    told = [column for column in (label, weights, *ignored, *kept) if column]
    if twice := [column for column in told if told.count(column) > 1]:
        raise BadInput(f"{twice[0]} can be only one of --label, --weights, --ignore and --keep")

    left_out = {column: "--ignore" for column in every if column in ignored}
    untold = [column for column in every if column not in told]
    left_out |= {c: "empty" for c in untold if not c.name and (c.cells == "").all()}
    untold = [column for column in untold if column not in left_out]
    needs_label = hints.holds_labels and label is None
    fewest = (2 if needs_label else 1) - len(kept)
    may_have_ids = untold and table.format != "points" and not hints.keeps_ids
    ids = find_ids(untold, fewest, hints) if may_have_ids else []
    left_out |= dict.fromkeys(ids, "an index")
    untold = [column for column in untold if column not in left_out]
    if len(untold) < fewest or (needs_label and not untold):
        beside = " beside the label" if hints.holds_labels else ""
        raise BadInput(f"it needs a feature column{beside}")

    _refuse_summary_row(every[0])
    if needs_label:
        label = choose_label(untold, hints)
    elif label is None:
        require_no_label(untold, hints)
    features = sorted({*untold, *kept} - {label}, key=lambda column: column.index)
    X = np.column_stack([column.features() for column in features])
    if label and hints.is_one_class:
        left_out[label], label = "--label", None
    if apart:
        _refuse_another_order(ids, apart)
    notes = list(table.notes)
    if left_out:
        notes.append("left out " + listed([f"{c} ({why})" for c, why in left_out.items()]))
    labels = read_labels(label or apart, hints, is_guess=needs_label)
    names = [column.name for column in features] if table.names else None
    dataset = Dataset(X, labels, table.format, names, notes)
    return weights.as_weights_of(dataset) if weights else dataset


def _named(table: Table, columns: list[Column], name: str | None, option: str) -> Column | None:
    return None if name is None else columns[table.find(name, option)]


def _refuse_another_order(ids: list[Column], labels: Column) -> None:
    """Labels from another table go by position, which ids in both must not contradict."""
    if labels.index == 0:
        return
    theirs = labels.table.cells[:, 0]
    for ours in ids:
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
