"""Saved answers: JSON, or a model file of LIBSVM or LIBLINEAR."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.display.as_json import FORMAT_VERSION
from qp_svm.errors import BadInput, TooLarge
from qp_svm.problem import SVM_PARAMETERS
from validation.answers import liblinear, libsvm
from validation.answers.answer import Returned, differs
from validation.answers.model_text import ModelText, Numbering
from validation.answers.taking import take

MAX_BYTES = 256 * 2**20
# Version 2 is for a saved case that is not the usual two-class C-SVC.
FORMAT_VERSIONS = (FORMAT_VERSION, 2)
# The keywords of `Problem` that our own JSON files state, apart from the weights.
STATED = (
    *("svm", "intercept", "intercept_scaling", "loss", "C", "nu", "epsilon"),
    *("kernel", "gamma", "degree", "coef0"),
)


def stated_problem(path: str | PathLike[str]) -> dict[str, Any]:
    """The keywords of `Problem` that a model file, `solve --json` or a saved case records.

    `solve --json` also records its --positive, as "positive".
    """
    with _text_of(Path(path)) as text:
        if model := ModelText.parse(text):
            return _format_of(model).stated(model)
        return _stated_in(_parse_json(text))


def load_answer(
    path: str | PathLike[str],
    problem: Problem,
    returns: Sequence[str] = (),
    numbering: Numbering | None = None,
    given: Collection[str] | None = None,
) -> Returned:
    """Read the answer in a JSON or model file. Raises BadInput if the file is damaged.

    `given` names the problem's keywords that the user gave; None means all. A keyword that neither
    the user nor the model file gives is marked as assumed.
    """
    numbering = numbering or Numbering()
    with _text_of(Path(path)) as text:
        if model := ModelText.parse(text):
            return _read_model(model, problem, numbering, given)
        if numbering.model_labels:
            raise BadInput("--model-labels is for a model of LIBSVM or LIBLINEAR, and this is JSON")
        return _read_json(_parse_json(text), problem, returns)


@contextmanager
def _text_of(path: Path) -> Iterator[str]:
    """Yield the file's text. The file's name is added to any BadInput raised in the block."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"an answer file may hold at most {MAX_BYTES // 2**20} MB")
        yield path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path}: it is not UTF-8 text") from None
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from None


def _format_of(model: ModelText) -> ModuleType:
    return liblinear if "solver_type" in model.header else libsvm


def _read_model(
    model: ModelText, problem: Problem, numbering: Numbering, given: Collection[str] | None
) -> Returned:
    """Read a model file.

    A wrong SVM type is refused; a wrong kernel, loss or intercept gets a note.
    """
    reader = _format_of(model)
    stated = {"intercept": "free", "loss": "hinge"} | reader.stated(model)
    if stated["svm"] != problem.svm:
        raise BadInput(f"the model is of {stated['svm']}, and the problem is {problem.svm}")
    returned, left_open = reader.read(model, problem, numbering), reader.unrecorded(model)
    if "intercept" in left_open and problem.intercept == "free":
        del stated["intercept"]
    if given is not None:
        used = [name for name in SVM_PARAMETERS[problem.svm] if name in left_open]
        returned = replace(returned, assumed=tuple(name for name in used if name not in given))
    options = " ".join(
        f"--{name.replace('_', '-')} {value}"
        for name, value in stated.items()
        if differs({name: value}, problem)
    )
    if not options:
        return returned
    note = f"The model file states another problem: {options}."
    return replace(returned, notes=(*returned.notes, note))


def _read_json(content: Any, problem: Problem, returns: Sequence[str]) -> Returned:
    notes: tuple[str, ...] = ()
    if isinstance(content, dict) and isinstance(content.get("answer"), dict):
        content = content["answer"]
    elif _is_our_solution(content):
        if content["problem"] != problem.describe():
            notes = (f"The file answers another problem: {content['problem'][:200]}.",)
        content = {name: value for name, value in content.items() if name != "parameters"}
        if "pairs" in content:
            content = _joined_pairs(content["pairs"], problem)
    returned = take(problem, content, returns)
    for member in returned.members.values():
        if member.trouble:
            raise BadInput(member.trouble)
    if returned.holds_no_model:
        raise BadInput(f"it holds no answer. {returned.contents}")
    return replace(returned, notes=returned.notes + notes)


def _is_our_solution(content: Any) -> bool:
    """Return True if `qp-svm solve --json` wrote it. Before version 0.3 it has no `parameters`."""
    return (
        isinstance(content, dict) and isinstance(content.get("problem"), str) and "proof" in content
    )


def _joined_pairs(pairs: Any, problem: Problem) -> dict[str, Any]:
    """Join the coefficients of all pairs of classes into one answer."""
    if not isinstance(pairs, list) or len(pairs) != len(problem.pairs):
        raise BadInput(f"its pairs are not those of the data's {len(problem.classes)} classes")
    coef = np.zeros((len(pairs), problem.n_rows))
    try:
        for row, pair in zip(coef, pairs, strict=True):
            row[pair["rows"]] = pair["dual_coef"]
        return {"dual_coef": coef, "b": [pair["b"] for pair in pairs]}
    except (IndexError, KeyError, TypeError, ValueError):
        raise BadInput("each of its pairs needs rows of this data, dual_coef and b") from None


def _stated_in(content: Any) -> dict[str, Any]:
    """Return the problem's keywords, from the output of `solve --json` or from a saved case."""
    names: tuple[str, ...]
    if _is_our_solution(content):
        stated, names = content.get("parameters", {}), (*STATED, "class_weight", "positive")
    elif isinstance(content, dict) and content.keys() >= {"X", "C", "answer"}:
        stated, names = content, STATED
    else:
        return {}
    if not isinstance(stated, dict):
        raise BadInput("its parameters must be a mapping")
    keywords = {name: stated[name] for name in names if name in stated}
    for name, value in keywords.items():
        if name != "class_weight" and not isinstance(value, str | int | float):
            raise BadInput(f"its {name} must be a number or a word")
    return keywords


def _parse_json(text: str) -> Any:
    try:
        content = json.loads(text, parse_float=_number, parse_int=_number)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"it is neither JSON nor a model of LIBSVM or LIBLINEAR ({error.msg}: "
            f"line {error.lineno}, column {error.colno})"
        ) from None
    except RecursionError:
        raise BadInput("its lists are nested too deeply") from None
    if isinstance(content, dict) and content.pop("format_version", 1) not in FORMAT_VERSIONS:
        raise BadInput("its format_version is not 1 or 2, the only ones that we read")
    return content


def _number(text: str) -> float:
    """Parse a JSON number. Integers stay integers, so that a count is not mistaken for b."""
    if math.isinf(number := float(text)):
        raise BadInput(f"the number {text[:40]} is beyond float64's range")
    return int(number) if text.lstrip("-").isdigit() and abs(number) < 2**53 else number
