"""Call a solver once, and turn whatever comes of it into plain data."""

from __future__ import annotations

import random
import time
from bdb import BdbQuit
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from .arguments import BadExpression, UnknownKernel, as_given, make_arguments
from .errors import describe_error, is_own_raise
from .handing import Setting, hand_over
from .members import as_numbers, describe_contents
from .recording import Recorder, Unfinished
from .subject import Subject
from .using import OnlyOneModel, User

NONE_FOR_INF = "It was given C=None for the hard margin, since it broke on C=inf."


def attempt(
    subject: Subject,
    X: Any,
    y: np.ndarray,
    call: dict[str, Any],
    seed: int,
    Z: Any,
    returns: Sequence[str],
) -> dict[str, Any]:
    """Call the solver, and return the fields of an `Outcome`. `Signature.call` describes `call`.

    To record the run, set call["watch"] to the limits of a `Recorder`. For a use check, set
    call["user"] to the arguments of a `User`; an exception then gives the status "skipped".
    """

    def once(call: dict[str, Any]) -> dict[str, Any]:
        if not call.get("watch"):
            return _attempt(subject, X, y, call, seed, Z, returns, nullcontext())
        recorder = Recorder(subject.module, **call["watch"])
        try:
            fields = _attempt(subject, X, y, call, seed, Z, returns, recorder)
        except Unfinished:
            fields = {"status": "timeout"}
        return {**fields, "record": recorder.record()}

    fields = once(call)
    if call["if_inf_breaks"] and _broke(fields, call["C_defaults_to_None"]):
        replaced = call["if_inf_breaks"]
        values = {**call["values"], **replaced}
        expressions = {n: text for n, text in call["expressions"].items() if n not in replaced}
        again = once({**call, "values": values, "expressions": expressions})
        if "answer" in again:
            again["answer"]["notes"] = (NONE_FOR_INF,)
            return again
    if fields.pop("raised", False) and "user" in call:
        fields.update(status="skipped", declined=True)
    return fields


def _broke(fields: dict[str, Any], expects_None: bool) -> bool:
    """Return True if the solver cannot handle C=inf, so that C=None is worth trying.

    That is so if it raised an error, or if it returned NaN and its default for C is None.
    """
    if "answer" not in fields:
        return "raised" in fields
    arrays = [
        member["value"]
        for member in fields["answer"]["members"]
        if member["part"] in ("alpha", "dual_coef", "w", "b") or member.get("is_unnamed")
        if member.get("value") is not None
    ]
    return expects_None and any(np.isnan(array).any() for array in arrays)


def _attempt(
    subject: Subject,
    X: Any,
    y: np.ndarray,
    call: dict[str, Any],
    seed: int,
    Z: Any,
    returns: Sequence[str],
    recorder: Any,
) -> dict[str, Any]:
    random.seed(seed)
    np.random.seed(seed)
    module = subject.namespace
    user = User(**call["user"]) if "user" in call else None
    try:
        values, data = make_arguments(call, X, y, module, dict if user is None else user.lend_data)
        labels = _labels_given(y, values, call["expressions"])
        start = time.perf_counter()
        with recorder:
            if user is None:
                model, returned = subject.solve(values, data)
            else:
                model, returned = user.solve(subject, values, data, seed)
        seconds = time.perf_counter() - start
    except BdbQuit:  # the user left the debugger
        raise
    except UnknownKernel as error:
        return {"status": "skipped", "message": str(error)}
    except BadExpression as error:
        return {"status": "error" if user is None else "skipped", "message": str(error)}
    except OnlyOneModel as error:
        return {"status": "cannot-judge", "message": str(error)}
    except (Exception, SystemExit) as error:
        if isinstance(error, NotImplementedError) and is_own_raise(error, subject.module):
            message = f"the solver declined: {error}".rstrip(": ")
            return {"status": "skipped", "message": message, "declined": True}
        return {"status": "error", "raised": True, **describe_error(error)}

    known = dict(call["known"], y=y.copy())
    if any("{X}" in item for item in returns):
        known["X"] = as_given(X, call["sparse"])
    setting = Setting(
        X, Z, call["kernel"], known, call["has_columns"], call["form"], call["sparse"], module
    )
    if user is not None:
        setting.lend = user.lend_points
    try:
        answer = hand_over(model, returned, returns, setting)
    except Exception as error:
        contents = describe_contents(model, returned)
        return {"status": "error", "message": f"Its answer cannot be read: {error}. {contents}"}
    return {
        "status": "answered",
        "answer": {**answer, "labels": labels},
        "seconds": seconds,
        "changed": () if user is None else tuple(user.changed()),
    }


def _labels_given(y: np.ndarray, values: dict[str, Any], expressions: dict[str, str]) -> np.ndarray:
    """Return the label that the solver gets for each class. An `--arg` may have changed them."""
    classes, first_rows = np.unique(y, return_index=True)
    for name, source in expressions.items():
        given = as_numbers(values[name]) if "_y" in source else None
        if given is not None and given.size == len(y):
            labels = given.ravel()[first_rows]
            if np.array_equal(labels[np.searchsorted(classes, y)], given.ravel()):
                return labels
        if "_y01" in source:
            return np.array([0.0, 1.0])
    return classes
