"""Which of a Python solver's parameters take X and y.

A solver is called in steps: a function in one, an estimator by its constructor and then its `fit`.
Names decide. Where they say nothing, X comes first and y second.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from validation.solvers import placeholders
from validation.solvers.names import meaning

_NOT_DATA = (*placeholders.WORDS, "K", "sample_weight")


@dataclass(frozen=True)
class Parameter:
    name: str
    positional: bool
    required: bool
    is_setting: bool  # whether it has a default other than None, which data never has


Step = Sequence[Parameter]


def bind_data(steps: Sequence[Step], args: Mapping[str, Any]) -> list[dict[str, str]]:
    """Return, for each step, the parameters that take "X" or "y". Those in `args` are skipped."""
    *earlier, last = data = [_by_name(step, args, step is steps[-1]) for step in steps]
    for own in earlier:
        for name in list(own):  # in SVM(features).fit(X, y), `features` is a number, not X
            if own[name] in last.values() and name not in last:
                del own[name]
    asked = {name for value in args.values() for name in placeholders.placeholders_in(value)}
    placed = {part for name in asked for part in placeholders.parts_told(name)}
    placed.update(*(bound.values() for bound in data))

    home = _home(steps, data)
    is_only_args = [p.name for p in steps[home][:1]] == ["*1"]  # as when a decorator hides `fit`
    if not (is_only_args and "K" in placed):
        _bind_by_place(steps[home], data[home], args, placed)
    _bind_optional(steps[home], data[home], args, placed)
    return data


def _bind_by_place(
    step: Step, bound: dict[str, str], args: Collection[str], placed: set[str]
) -> None:
    """Add the first parameter as X and the second as y, where those parts are not yet `placed`."""
    has_K = "K" in placed or any(p.name == "K" or meaning(p.name) == "K" for p in step)
    first, second, *_ = *(p for p in step if p.positional), None, None

    def is_free(p: Parameter) -> bool:
        return p.name not in {*args, *bound} and not _is_known(p, step)

    if first and "X" not in placed:
        if is_free(first):
            bound[first.name] = "X"
        elif second and bound.get(first.name) == "y" and is_free(second) and not has_K:
            bound[second.name] = "X"
    if second and "y" not in placed and is_free(second) and not second.is_setting:
        bound[second.name] = "y"


def _bind_optional(
    step: Step, bound: dict[str, str], args: Collection[str], placed: set[str]
) -> None:
    """Find optional parameters for X and y, as in fit(C, tol, X=None, y=None)."""
    for p in step:
        part = meaning(p.name)
        is_wanted = part in {"X", "y"} - placed - set(bound.values())
        if is_wanted and p.name not in args and not p.is_setting:
            bound[p.name] = part


def _by_name(step: Step, args: Collection[str], trains: bool) -> dict[str, str]:
    """Return the first parameter named like X, and the first named like y.

    A parameter counts if it is required, or is one of the first two in the step that `trains`.
    """
    found: dict[str, str] = {}
    for place, p in enumerate(step):
        may_be_data = p.required or (trains and place < 2 and not p.is_setting)
        if may_be_data and p.name not in args and (part := meaning(p.name)) in ("X", "y"):
            found.setdefault(part, p.name)
    return {name: part for part, name in found.items()}


def _home(steps: Sequence[Step], data: Sequence[Mapping[str, str]]) -> int:
    """Return the index of the step that takes the data: by name, or else by what is required."""
    if named := [place for place, bound in enumerate(data) if bound]:
        return named[-1]
    first, last = (
        [p for p in step if p.positional and not _is_known(p, step)]
        for step in (steps[0], steps[-1])
    )
    if any(not p.is_setting for p in last[1:2]) and last[0].required:
        return len(steps) - 1
    # The constructor takes the data in SVM(A, t, C).fit(), SVM(A, t, C).train(passes) and SVM(A,
    # nu).fit(tol=1e-3).
    needs_both = sum(p.required for p in first[:2]) == 2
    return 0 if needs_both or all(p.is_setting for p in last[:1]) else len(steps) - 1


def _is_known(p: Parameter, step: Step) -> bool:
    """Return True if the name means something other than X or y.

    Next to C, `c` may be the classes.
    """
    part = meaning(p.name)
    is_doubled = any(other.name == part for other in step)
    return p.name in _NOT_DATA or (part not in ("", "X", "y") and not is_doubled)
