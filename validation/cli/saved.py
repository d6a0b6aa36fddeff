"""Read the file for `--answer`. It may state most of its problem, and options give the rest."""

from pathlib import Path
from typing import Any

from validation.answers import Numbering, Returned, load_answer, stated_problem
from validation.answers.model_text import read_model_labels
from validation.cli.options import DataOptions, Loaded


def implied_by(path: Path, data: DataOptions) -> dict[str, Any]:
    """Return the `Problem` keywords that the file states. The user's options override them."""
    stated = stated_problem(path)
    # If --svm differs from the file's, these keywords may be invalid, so drop them. A model file is
    # then refused when it is read.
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
