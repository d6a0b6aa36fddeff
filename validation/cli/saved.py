"""`--answer`: a saved answer may state most of its problem, and the options give the rest."""

from pathlib import Path
from typing import Any

from validation.answers import Numbering, Returned, load_answer, stated_problem
from validation.answers.model_text import read_model_labels
from validation.cli.options import DataOptions, Loaded


def implied_by(path: Path, data: DataOptions) -> dict[str, Any]:
    """The keywords of `Problem` that hold unless an option gives another value."""
    stated = stated_problem(path)
    # Under another --svm they may make no problem at all. Reading a model will refuse it.
    is_same_svm = data.parameters(stated).get("svm", "c-svc") == stated.get("svm", "c-svc")
    return stated if is_same_svm else {}


def read_saved(
    path: Path,
    returns: tuple[str, ...],
    data: DataOptions,
    loaded: Loaded,
    model_labels: str | None,
) -> Returned:
    dataset = loaded.dataset
    numbering = Numbering(
        dataset.first_index, dataset.serials, dataset.labels.in_y, read_model_labels(model_labels)
    )
    return load_answer(path, loaded.problem, returns, numbering, given=data.said())
