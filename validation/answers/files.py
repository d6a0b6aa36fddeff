"""Saved answers: JSON, or a LIBSVM model file."""

import json
import math
from os import PathLike
from pathlib import Path
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput, TooLarge
from validation.answers.answer import Answer
from validation.answers.flatten import SPELLINGS, bare_name
from validation.answers.libsvm import read_model
from validation.answers.reading import read_answer

MAX_BYTES = 256 * 2**20
_INTERCEPT_NAMES = (*SPELLINGS["b"].split(), "rho")


def load_answer(path: str | PathLike[str], problem: Problem) -> Answer:
    """The answer in a file, whose kind is told from its content. Raises BadInput if damaged."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"an answer file may hold at most {MAX_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith("svm_type"):
            return read_model(text, problem)
        answer = read_answer(problem, _null_b_as_nan(_parse_json(text)))
        if answer.empty:
            raise BadInput("it holds no answer: expected alpha, w or dual_coef, with b")
        return answer
    except UnicodeDecodeError:
        raise BadInput(f"{path}: it is not UTF-8 text") from None
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from None


def _parse_json(text: str) -> Any:
    try:
        content = json.loads(text, parse_float=_number, parse_int=_number)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"it is neither JSON nor a LIBSVM model ({error.msg}: line {error.lineno}, "
            f"column {error.colno})"
        ) from None
    except RecursionError:
        raise BadInput("its lists are nested too deeply") from None
    if not isinstance(content, dict):
        return content
    if content.get("format_version", 1) != 1:
        raise BadInput("its format_version is not 1, the only one that this version reads")
    return content["answer"] if isinstance(content.get("answer"), dict) else content


def _null_b_as_nan(content: Any) -> Any:
    """JavaScript writes NaN as null. Taken for "no b", that would pass on α alone."""
    if isinstance(content, dict):
        return {
            key: math.nan if value is None and bare_name(key) in _INTERCEPT_NAMES else value
            for key, value in content.items()
        }
    if isinstance(content, list) and not any(map(_could_be_b, content)):
        return [math.nan if member is None else member for member in content]
    return content


def _could_be_b(member: Any) -> bool:
    while isinstance(member, list) and len(member) == 1:
        [member] = member
    return isinstance(member, float | str)


def _number(text: str) -> float:
    if math.isinf(number := float(text)):
        raise BadInput(f"the number {text[:40]} is beyond float64's range")
    return number
