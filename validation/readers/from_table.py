"""Turn a table into a dataset. Each column is the label, the weights, a feature or left out."""

import numpy as np

from qp_svm.errors import BadInput
from validation.readers.classes import read_labels
from validation.readers.dataset import Dataset, Hints, listed, quoted
from validation.readers.id_columns import find_ids
from validation.readers.label_column import choose_label, require_no_label
from validation.readers.table import Column, Table

_AN_ID = "an index"


def dataset_from_table(table: Table, hints: Hints, apart: Column | None = None) -> Dataset:
    """Build the dataset. `apart` holds the labels if they come from another file or sheet."""
    every = table.columns(hints)
    told = _as_told(table, every, hints)
    label, weights = (_told_with(option, told) for option in ("--label", "--weights"))
    untold, left_out = _leave_out(every, told, hints)
    _refuse_summary_row(every[0])
    is_guess = label is None and hints.holds_labels
    if is_guess and not untold:
        raise BadInput("no column is left for the label")
    if is_guess:
        label = choose_label(untold, hints)
    elif label is None:
        require_no_label(untold, hints)
    features = [c for c in every if c not in left_out and c is not label and c is not weights]
    if not features:
        raise BadInput("no column is left for the features")

    X = np.column_stack([column.features() for column in features])
    if label and hints.is_one_class:
        left_out[label], label = "--label", None
    if apart:
        _refuse_another_order(left_out, apart)
    labels = read_labels(label or apart, hints, is_guess)
    names = [column.name for column in features] if table.names else None
    dataset = Dataset(X, labels, table.format, names, table.notes + _notes(left_out))
    return weights.as_weights_of(dataset) if weights else dataset


def _as_told(table: Table, every: list[Column], hints: Hints) -> dict[Column, str]:
    """Map each column that the user named to the option that named it."""
    named = [("--label", hints.own_label), ("--weights", hints.weights)]
    named += [("--ignore", name) for name in hints.ignored]
    named += [("--keep", name) for name in hints.kept]
    told: dict[Column, str] = {}
    for option, name in named:
        if name is not None:
            column = every[table.find(name, option)]
            if told.setdefault(column, option) != option:
                raise BadInput(f"{column} can be only one of {told[column]} and {option}")
    return told


def _told_with(option: str, told: dict[Column, str]) -> Column | None:
    return next((column for column in told if told[column] == option), None)


def _leave_out(
    every: list[Column], told: dict[Column, str], hints: Hints
) -> tuple[list[Column], dict[Column, str]]:
    """Return the columns whose use is still open, and the left-out columns with their reasons."""
    left_out = {column: option for column, option in told.items() if option == "--ignore"}
    untold = []
    for column in every:
        if column not in told and not column.name and (column.cells == "").all():
            left_out[column] = "empty"
        elif column not in told:
            untold.append(column)
    if untold and every[0].table.format != "points" and not hints.keeps_ids:
        kept = [column for column, option in told.items() if option == "--keep"]
        left_out |= dict.fromkeys(find_ids(untold, kept, hints), _AN_ID)
    return [column for column in untold if column not in left_out], left_out


def _notes(left_out: dict[Column, str]) -> list[str]:
    reasons = [f"{column} ({reason})" for column, reason in left_out.items()]
    return [f"left out {listed(reasons)}"] if reasons else []


def _refuse_another_order(left_out: dict[Column, str], labels: Column) -> None:
    """Refuse labels whose file has the same ids in another order: rows are matched by position."""
    if labels.index == 0:
        return
    theirs = labels.table.cells[:, 0]
    for ours in (column for column in left_out if left_out[column] == _AN_ID):
        if (ours.cells != theirs).any() and set(ours.cells.tolist()) == set(theirs.tolist()):
            raise BadInput(
                f"{ours} has the same ids as the labels' file, in another order: sort the two alike"
            )


def _refuse_summary_row(first: Column) -> None:
    """Refuse a last row such as "Total". It would otherwise be read as one more point."""
    word = first.cells[-1]
    is_summary = word.casefold().rstrip("s:") in ("total", "grand total", "sum", "mean", "average")
    if is_summary and (first.cells == word).sum() == 1 and first.distinct > 2:
        raise BadInput(
            f"{first.place(len(first.cells) - 1)}: {quoted(word)} starts a row that sums up the "
            "others: remove it, or if it is data, move it up"
        )
