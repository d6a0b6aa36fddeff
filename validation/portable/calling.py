"""Call a solver once, and turn whatever comes of it into plain data."""

from __future__ import annotations

import random
import sys
import time
from bdb import BdbQuit
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from .arguments import BadExpression, make_arguments
from .contents import describe_contents
from .errors import describe_error, is_own_raise
from .flatten import flatten
from .recording import Recorder, Unfinished
from .subject import Subject

NONE_FOR_INF = "It was given C=None for the hard margin, since it broke on C=inf."
KEPT_NOT_RETURNED = (
    "What it keeps was judged, and not what it returns, which may hold another b. To judge that, "
    "list its members, as in --returns w,b,_."
)


def attempt(
    subject: Subject,
    X: Any,
    y: np.ndarray,
    call: dict[str, Any],
    seed: int,
    Z: Any,
    returns: Sequence[str],
) -> dict[str, Any]:
    """The fields of an `Outcome`. `Signature.call` describes the `call`.

    To have the run recorded, add "watch" to the call: the limits of a `Recorder`.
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
        values = {**call["values"], **call["if_inf_breaks"]}
        again = once({**call, "values": values})
        if "answer" in again:
            again["answer"]["notes"] = (NONE_FOR_INF, *again["answer"].get("notes", ()))
            return again
    fields.pop("raised", None)
    return fields


def _broke(fields: dict[str, Any], expects_None: bool) -> bool:
    """Whether it raised; or gave NaN, and by its default it expects None. A number is an answer."""
    if "answer" not in fields:
        return "raised" in fields
    answer = fields["answer"]
    arrays = [answer["parts"].get(name) for name in ("alpha", "dual_coef", "w", "b")]
    arrays = [array for array in arrays + list(answer["members"].values()) if array is not None]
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
    try:
        given = make_arguments(call, X, y, sys.modules.get(subject.module))
        start = time.perf_counter()
        with recorder:
            model, returned = subject.solve(*given)
        seconds = time.perf_counter() - start
    except BdbQuit:  # the user left the debugger
        raise
    except BadExpression as error:
        return {"status": "error", "message": str(error)}
    except (Exception, SystemExit) as error:
        if isinstance(error, NotImplementedError) and is_own_raise(error, subject.module):
            return {"status": "skipped", "message": f"the solver declined: {error}".rstrip(": ")}
        return {"status": "error", "raised": True, **describe_error(error)}

    def read(raw: Any, returns: Sequence[str] = ()) -> dict[str, Any]:
        return flatten(raw, X, Z, returns, call["points"])

    contents = describe_contents(model, returned)
    try:
        answer = _read_either(read, model, returned, returns)
    except Exception as error:
        return {"status": "error", "message": f"Its answer cannot be read: {error}. {contents}"}
    answer["layout"].setdefault("classes_", np.unique(y))  # the labels that it was given
    return {"status": "answered", "answer": {**answer, "contents": contents}, "seconds": seconds}


def _read_either(
    read: Callable[..., dict[str, Any]], model: Any, returned: Any, returns: Sequence[str]
) -> dict[str, Any]:
    """An estimator may keep its answer, return it, or do some of each."""
    if model is None or returned is None:
        return read(returned if model is None else model, returns)
    if returns:
        try:
            return read(returned, returns)
        except ValueError:
            return read(model, returns)
    kept, given = read(model), read(returned)
    if not kept["parts"].keys() & {"alpha", "dual_coef", "w"}:
        return given if given["parts"] or not kept["parts"].keys() - {"b"} else _both(kept, given)
    if "b" not in kept["parts"]:
        return _both(kept, given)
    b, numbers = kept["parts"]["b"], [*given["parts"].values(), *given["members"].values()]
    others = [n for n in numbers if n is not None and n.size == 1 and n.dtype.kind == "f"]
    differs = len(numbers) > 1 and others and not any(np.any(n == b) for n in others)
    return {**kept, "notes": (KEPT_NOT_RETURNED,)} if differs else kept


def _both(kept: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    merged = {key: {**given[key], **kept[key]} for key in ("parts", "members", "others")}
    return {**kept, **merged}
