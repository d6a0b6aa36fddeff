"""Describe a call that differs from our usual one, such as a second fit or integer data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from qp_svm import Problem
from validation.solvers.signature import Signature


@dataclass(frozen=True)
class Use:
    """By default it is the usual call: a first fit, on floats in C order."""

    # "X" or "y" passes that array as int64, and "pixels" passes X as uint8. It must be whole.
    integers: Literal["", "X", "y", "pixels"] = ""
    # "fortran" stores a dense X by columns, and "unsorted" reverses each row of a sparse X.
    order: Literal["", "fortran", "unsorted"] = ""
    dense: bool = False  # whether X is an array, although the run has --sparse
    own_labels: bool = False  # whether y holds the problem's own classes, in place of ±1
    # words in place of numbers: gamma="scale"
    words: Mapping[str, str] = field(default_factory=dict)
    before: Problem | None = None  # the same object is first fitted on this
    after: Problem | None = None  # a second model is fitted on this, before the first predicts


class Request(NamedTuple):
    """The data and the call that `portable.calling.attempt` takes."""

    X: Any
    y: np.ndarray
    call: dict[str, Any]


def request_for(
    signature: Signature, problem: Problem, seed: int, returns: Sequence[str], use: Use
) -> Request:
    def fit_of(problem: Problem) -> Request:
        call = signature.call(problem, seed, returns)
        call["values"] |= use.words
        if use.dense:
            call["sparse"] = False
        return Request(problem.X, problem.y, call)

    X, y, call = fit_of(problem)
    if use.integers == "X":
        X = X.astype(np.int64)
        _make_integer("K", call)
    if use.integers == "pixels":
        X = X.astype(np.uint8)
    if use.integers == "y":
        y = y.astype(np.int64)
        _make_integer("y01", call)
    if use.own_labels:
        label_of = dict(zip(np.unique(y).tolist(), problem.classes, strict=True))
        y = np.array([label_of[sign] for sign in y.tolist()])
        if isinstance(weights := call["values"].get("class_weight"), dict):
            call["values"]["class_weight"] = {label_of[sign]: w for sign, w in weights.items()}
    others = {"before": use.before, "after": use.after}
    user = {when: fit_of(other)._asdict() for when, other in others.items() if other is not None}
    return Request(X, y, call | {"user": user | {"order": use.order}})


def _make_integer(placeholder: str, call: dict[str, Any]) -> None:
    """Make this array int64 too, if its values are whole. For integer X, K = X @ X.T would be."""
    for values in (call["values"], call["known"]):
        array = values.get(placeholder)
        if isinstance(array, np.ndarray) and np.array_equal(array, array.round()):
            values[placeholder] = array.astype(np.int64)
