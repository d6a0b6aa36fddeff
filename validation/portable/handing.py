"""Convert a solver's answer to plain data, and call its predict and decision functions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arguments import kernel_function
from .arrays import to_array, to_labels
from .errors import describe_error
from .functions import Function, Probe, probed_rows
from .listed import Scope, listed_members, points_in
from .members import (
    Member,
    describe_contents,
    find_members,
    layout_of,
    lineage_of,
    with_getters_called,
)
from .names import GRAM_NAMES, MODELS, RECORDED, bare_name


@dataclass
class Setting:
    """What is known of the problem that an answer is for."""

    X: Any
    Z: Any  # new points
    kernel: tuple[str, float, int, float]  # its name, γ, degree and coef0
    known: dict[str, Any]  # the values of the placeholders in --returns
    has_columns: bool  # whether there are more than two classes
    # How the solver was given its rows, as an expression of {points} or {K_points}.
    form: str = "{points}"
    as_sparse: bool = False
    module: Any = None
    items: Any = None  # the only input for its functions, if they cannot take new points
    lend: Function | None = None  # makes the copy of the points that its functions get


def hand_over(
    model: Any, returned: Any, returns: Sequence[str], setting: Setting
) -> dict[str, Any]:
    """Return the fields of a `Returned`.

    Raises ValueError if a part in `returns` cannot be read.
    """
    scope = Scope(model, returned, setting.known, setting.module)
    found = find_members(model, returned)
    left_out = []
    if returns:
        members = listed_members(returns, scope, found, has_w=setting.kernel[0] == "linear")
        used = {word for member in members for word in re.findall(r"\w+", member["path"])}
        ways = [member["name"] for member in found if "function" in member and "name" in member]
        left_out = [name for name in ways if name not in used]
    else:
        members = list(with_getters_called(found))

    rows = None
    if any(map(_is_way_to_predict, members)):
        rows = _rows_to_try(members, setting)
        X = setting.X if rows is None else setting.X[rows]
        probe = Probe(X, setting.Z, setting.as_sparse, setting.has_columns, setting.lend)
        members = [
            _tried(one, probe, scope, setting, bool(returns)) if _is_way_to_predict(one) else one
            for one in members
        ]
    holder = returned if model is None else model
    return {
        "members": members,
        "is_listed": bool(returns),
        "untried": left_out,
        "probed_rows": rows,
        "tuple_length": len(returned) if isinstance(returned, (tuple, list)) else 0,
        "lineage": lineage_of(type(holder)),
        "layout": {**layout_of(returned), **layout_of(holder)},
        "contents": describe_contents(model, returned),
    }


def _is_way_to_predict(member: Member) -> bool:
    return "function" in member or "expression" in member


def _rows_to_try(members: list[Member], setting: Setting) -> np.ndarray | None:
    """Return the rows to predict, or None for all. A sample is enough if α or w is given too."""
    parts = {member["part"] for member in members if member.get("value") is not None}
    if parts & set(MODELS) and not parts & set(RECORDED) and setting.items is None:
        return probed_rows(setting.X.shape[0])
    return None


def _tried(member: Member, probe: Probe, scope: Scope, setting: Setting, is_listed: bool) -> Member:
    """Call a function, and return its member with `outputs`, `raised` or `trouble` added."""
    member = dict(member)
    function, expression = member.pop("function", None), member.pop("expression", "")
    if function is not None:
        parameter = _only_parameter(function)
        if parameter is None and not is_listed:
            return {**member, "trouble": "takes more than the points"}
        takes_K = parameter == "K" or re.fullmatch(GRAM_NAMES, bare_name(parameter or ""))
        form = "{K_points}" if takes_K else setting.form
        # we can only guess which form of the points it wants
        if form != "{points}" and not is_listed:
            expression = f"{member['path']}({form})"
            member.update(path=expression, is_documented=False)
    try:
        if setting.items is not None:
            return {**member, "outputs": {"rows": to_labels(function(setting.items))}}
        placeholder = points_in(expression)
        if placeholder:
            function = _of_points(scope.compiled(expression), placeholder, setting)
        outputs = probe.outputs(function, member["part"], by_row=placeholder == "point")
    except (Exception, SystemExit) as error:
        raised = describe_error(error)
        if not member["is_documented"]:
            return {**member, "trouble": f"raised {raised['message']}"}
        name = member["part"].replace("_", " ")
        where = f"in its {name}, tried on the training rows and on new points"
        return {**member, "raised": {**raised, "message": f"{raised['message']} ({where})"}}
    call = expression or member["path"] + ("({point})" if probe.took_rows else "({points})")
    return {**member, "outputs": outputs, "call": call}


def _only_parameter(function: Any) -> str | None:
    """Return the name of the first parameter, or None if the function needs more arguments."""
    try:
        return next(iter(inspect.signature(function).bind(None).arguments))
    except TypeError:
        return None
    except ValueError:  # compiled code need not state its parameters
        return ""


def _of_points(evaluate: Any, placeholder: str, setting: Setting) -> Any:
    """Turn an expression with {points}, {point} or {K_points} into a function of the points."""

    def function(points: Any) -> Any:
        name = setting.kernel[0]
        if placeholder == "K_points" and name == "callable":
            raise ValueError("{K_points} is not known for a callable kernel")
        if placeholder == "K_points" and name != "precomputed":
            rows = np.asarray(to_array(setting.X))
            points = kernel_function(*setting.kernel)(to_array(points), rows)
        return evaluate(**{placeholder: points})

    return function
