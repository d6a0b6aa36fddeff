"""Cases as JSON files, for test suites in any language."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qp_svm import OneVsOne, Problem
from qp_svm.data.limits import MAX_CELLS
from qp_svm.data.matrices import dense, is_sparse
from qp_svm.data.numerals import fraction_text, to_fraction
from qp_svm.display.as_json import FORMAT_VERSION, json_text, pairs_json, truth_json
from qp_svm.errors import BadInput, IndefiniteKernel, SolverFailed, TooLarge
from validation.answers import new_points
from validation.answers.files import MAX_BYTES
from validation.cases.case import FORMULATION, Case, class_factors, fingerprint, own_numbers
from validation.output import write_whole
from validation.verdict.truths import strongest_truth

# Programs that read version 1 know only the two-class C-SVC. They must refuse any other problem.
OTHER_PROBLEMS_VERSION = 2
# A file lists every zero, so we refuse sparse data with more cells than this for each value.
MAX_CELLS_PER_NONZERO = 10

_PROBLEM_KEYS = (
    *("X", "y", "C", "kernel", "gamma", "degree", "coef0", "sample_weight"),
    *(*FORMULATION, "nu", "epsilon", "class_weight"),
)


def problem_fields(
    problem: Problem, exact: bool = False, sparse_rows: bool = False
) -> dict[str, Any]:
    """Return the keywords of `Problem`, as data for JSON.

    With `exact`, a number that a float cannot hold becomes text, such as "1/3". The labels are
    those in `problem.y`. Class weights are not multiplied into `sample_weight`. With `sparse_rows`,
    each row of a sparse X becomes a dict from column to value.
    """
    given = problem.arguments
    if sparse_rows and is_sparse(X := problem.X):
        given["X"] = [
            dict(zip(X.indices[a:b].tolist(), X.data[a:b].tolist(), strict=True))
            for a, b in pairwise(X.indptr)
        ]
    else:
        require_listable(problem)
        given["X"] = dense(given["X"])
    given["y"] = given["y"] if problem.is_regressor else problem.y.astype(int)
    given["class_weight"] = class_factors(problem)
    unused = {"nu", "epsilon"}.difference(own_numbers(problem))
    unused |= {"intercept_scaling"} if problem.intercept != "penalised" else set()
    unused |= {"class_weight"} if given["class_weight"] is None else set()
    fields = {key: _plain(given[key], exact) for key in _PROBLEM_KEYS if key not in unused}
    return fields | {"kernel": problem.kernel_name}


def require_listable(problem: Problem) -> None:
    """Raise TooLarge if X is large and mostly zeros, since our JSON files list every zero."""
    X, cells = problem.X, problem.n_rows * problem.n_features
    if is_sparse(X) and cells > min(MAX_CELLS, MAX_CELLS_PER_NONZERO * X.nnz):
        raise TooLarge(
            f"a problem file or a saved case lists every cell, and this sparse data has {cells:,} "
            f"for {X.nnz:,} values: keep it in its own file, and give a command {{data}} (LIBSVM "
            "text) in place of {problem}"
        )


def version_of(fields: Mapping[str, Any], problem: Problem) -> dict[str, int]:
    """Return the format version of a file that holds these fields."""
    is_old = problem.is_plain and "class_weight" not in fields
    return {"format_version": FORMAT_VERSION if is_old else OTHER_PROBLEMS_VERSION}


def _plain(value: Any, exact: bool) -> Any:
    if isinstance(value, Fraction):
        return (
            float(value)
            if not exact or to_fraction(float(value)) == value
            else fraction_text(value)
        )
    if isinstance(value, dict):
        return {key: _plain(item, exact) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return [_plain(item, exact) for item in value] if value.dtype == object else value.tolist()
    return value


def save_cases(cases: Iterable[Case], folder: Path, inputs: Iterable[Path] = ()) -> list[Path]:
    """Write each case, with its proved answer, to a file named after it. No file is replaced."""
    unsaved = unsaved_cases(cases, folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path, case in unsaved.items():
        write_whole(path, json_text(case_fields(case)), inputs)
    return list(unsaved)


def unsaved_cases(cases: Iterable[Case], folder: Path) -> dict[Path, Case]:
    """Return the cases that are not saved yet, by path. Refuses to replace a different case."""
    unsaved, taken = {}, set()
    for case in cases:
        if case.needs:  # a saved case is run on every solver, and this one is only for some
            continue
        require_listable(case.problem)
        stem = re.sub(r"[^\w.-]+", "_", case.name).lstrip(".-")[:60] or "case"
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        if not (path := folder / f"{stem}.json").exists():
            unsaved[path] = case
        elif not _holds(path, case):
            raise BadInput(
                f"will not replace {path}, which holds something other than the case "
                f"{case.name}: move it, or save to another folder"
            )
    return unsaved


def _holds(path: Path, case: Case) -> bool:
    try:
        return fingerprint(_read_case(path).problem) == fingerprint(case.problem)
    except BadInput:
        return False


def case_fields(case: Case) -> dict[str, Any]:
    about = {"name": case.name, "reason": case.reason, "slow": case.slow}
    about |= {"kind": case.kind, "stress": case.stress}
    stated = {**problem_fields(case.problem, exact=True), "new_points": new_points(case.problem)}
    return {**version_of(stated, case.problem), **about, **stated, "answer": _answer(case.problem)}


def _answer(problem: Problem) -> dict[str, Any] | None:
    try:
        truth = strongest_truth(problem)
    except (IndefiniteKernel, TooLarge, SolverFailed):
        return None
    if isinstance(truth, OneVsOne):
        answer = pairs_json(truth, truth_json) | {"dual_coef": truth.dual_coef, "b": truth.b}
        answer["decision_values"] = truth.decision_function(problem.X)
    else:
        answer = truth_json(truth) | {"decision_values": truth.decision_values}
    return answer | {"new_decision_values": truth.decision_function(new_points(problem))}


def case_files(location: Path) -> list[Path]:
    if not location.exists():
        raise BadInput(f"there is no folder {location}")
    paths = sorted(location.glob("*.json")) if location.is_dir() else [location]
    if not paths:
        raise BadInput(f"{location} holds no .json file")
    return paths


def load_cases(location: str | PathLike[str]) -> list[Case]:
    """Read the cases in a folder or one file, smallest first. Stored answers are not read."""
    cases: dict[str, Case] = {}
    for path in case_files(Path(location)):
        case = _read_case(path)
        if case.name in cases:
            raise BadInput(f"{path}: another file there is also named {case.name[:80]!r} inside")
        cases[case.name] = case
    return sorted(cases.values(), key=lambda case: case.problem.n_rows)


def _read_case(path: Path) -> Case:
    content = read_versioned(path)
    if missing := [key for key in ("X", "y", "C") if key not in content]:
        raise BadInput(f"{path} is not a saved case: it has no {missing[0]}")
    name, reason = content.get("name", path.stem), content.get("reason", "")
    if not (name and isinstance(name, str) and isinstance(reason, str)):
        raise BadInput(f"{path}: its name and reason must be text")
    try:
        problem = Problem(**{key: content[key] for key in _PROBLEM_KEYS if key in content})
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return Case(name, reason, problem, slow=content.get("slow") is True)


def read_versioned(path: Path) -> dict[str, Any]:
    """Read a JSON file that qp-svm wrote. Raises BadInput if its format version is unknown."""
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(f"{path} is larger than {MAX_BYTES // 2**20} MB")
    try:
        content = json.loads(path.read_bytes(), parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not readable JSON: {error}") from None
    versions = (FORMAT_VERSION, OTHER_PROBLEMS_VERSION)
    if not isinstance(content, dict) or content.get("format_version") not in versions:
        raise BadInput(f"{path} is not a file of ours with format_version 1 or 2")
    return content


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"{text[:40]} is beyond float64's range")
    return number
