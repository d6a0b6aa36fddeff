"""Find a model's predict and decision functions, and the forms of input that they may want."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from validation.init.candidates import Fit
from validation.init.entries import Entry
from validation.init.forms import Args
from validation.init.names import part_of, role_of
from validation.init.probing import Parameter, Survey
from validation.portable.names import bare_name

# Functions with these names are always judged.
PREDICTS = re.compile("(svm)?(predict|classify|prediction)(svm|s|labels?|class|classes)?")
DECIDES = re.compile("decisionfunction|project|decision")
# Functions with these names may do something else. They help us to find α, w and b.
_MAY_PREDICT = re.compile(
    ".*(predict|classif|decision|decide|project|output|infer|discrimin|hypothes|forward).*|"
    "[fgh]x?|call|evaluate|eval|score|scores|sign|margin|indicator"
)
_NEVER = re.compile("plot|draw|show|save|write|visual|proba|train|fit|boundary")
# A call may give more than one value for each point: a column for each class, or a pair of arrays.
ENDINGS = ("", "[:, 1:]", "[0]", "[1]")
_NEW_POINTS = re.compile(".*(test|new|pred|query|unseen).*")
_POINTS = ("{points}", "{point}", "np.asmatrix({point})", "{point}[None, :]", "{point}[:, None]")


@dataclass(frozen=True)
class Holder:
    """The model that training produced, and the functions that it offers."""

    expression: str  # "self" or "returned"
    methods: dict[str, list[dict[str, Any]]]  # such as "self.predict", with its parameters
    functions: list[str]  # the functions that training returned
    adopted: list[str]  # the methods that are really functions such as predict(model, X)
    # With --returns: each function that it lists, and the placeholder that it takes, or "".
    listed: dict[str, str] | None


@dataclass(frozen=True)
class Predictor:
    name: str
    expressions: list[str]  # calls to try, in order; none if an argument is unknown
    is_judged: bool  # True if it is judged even when it disagrees with the answer
    may_be_foreign: bool = False  # True if it may belong to another solver in the file
    is_recorded: bool = False  # True if it is no call, but values that training returned

    @property
    def promises_labels(self) -> bool:
        return self.is_judged and PREDICTS.match(bare_name(self.name)) is not None


def predictors_of(
    entry: Entry, survey: Survey, args: Args, holder: Holder, members: Mapping[str, str]
) -> list[Predictor]:
    """Return the model's ways to predict. If it has none, use the functions in the file.

    `members` maps each part of the answer, such as "w", to its expression.
    """
    known = {role: args[name] for name, role in entry.roles.items() if role and name in args}
    defaults = {n: p.default for n, p in entry.parameters.items() if p.default not in (None, ...)}
    known |= {f"default {name}": repr(value) for name, value in defaults.items()}
    known |= {"alpha": members.get("dual_coef", ""), **members, "model": holder.expression}
    if holder.listed is not None:
        return [_listed(part, takes, known) for part, takes in holder.listed.items()]
    predictors = _of_model(entry, holder, args, known)
    for function in holder.functions:
        expressions = [f"{function}({points})" for points in _point_forms("", known)]
        predictors.append(Predictor(function, expressions, is_judged=True))
    return predictors or _of_file(entry, survey, args, known)


def _listed(part: str, takes: str, known: dict[str, str]) -> Predictor:
    forms = [f"{{{takes}}}"] if takes else _point_forms("", known)
    return Predictor(part, [f"listed.{part}({points})" for points in forms], is_judged=True)


def recorded_in(fits: Sequence[Fit]) -> list[Predictor]:
    """Return the values that training returned for the points that it was given to predict."""
    return [
        Predictor(member, [member], is_judged=False, is_recorded=True)
        for member in fits[0].members
        if member.startswith("returned")
        if all(np.size(fit.members.get(member, ())) == len(fit.sample.points) for fit in fits)
    ]


def _of_model(entry: Entry, holder: Holder, args: Args, known: dict[str, str]) -> list[Predictor]:
    calls = {}
    for function, fields in holder.methods.items():
        name, parameters = function.partition(".")[2], [Parameter(**own) for own in fields]
        if _may_predict(name, parameters) and name not in entry.methods:
            calls[name] = list(_calls(function, parameters, args, known))
            if name in holder.adopted:
                direct = f"{name}({function.partition('.')[0]}, "
                calls[name] = [call.replace(f"{function}(", direct, 1) for call in calls[name]]
    alike = [name for name in calls if name[0] != "_" and PREDICTS.match(bare_name(name))]
    return [
        Predictor(name, own, is_judged=_has_usual_name(name) or alike == [name])
        for name, own in calls.items()
    ]


def _of_file(entry: Entry, survey: Survey, args: Args, known: dict[str, str]) -> list[Predictor]:
    functions = [
        routine
        for routine in survey.routines
        if not routine.method and routine not in entry.steps
        if _may_predict(routine.owner, routine.parameters)
        if _has_usual_name(routine.owner) or "predict" in bare_name(routine.owner)
    ]
    for_labels = [
        routine for routine in functions if not DECIDES.fullmatch(bare_name(routine.owner))
    ]
    predictors = []
    for routine in functions:
        name = routine.owner
        is_judged = _has_usual_name(name) and (routine not in for_labels or len(for_labels) == 1)
        calls = list(_calls(name, routine.parameters, args, known))
        # A function that needs what the solver does not give may belong to another solver.
        is_judged = is_judged and bool(calls)
        predictors.append(Predictor(name, calls, is_judged, may_be_foreign=not is_judged))
    return predictors


def _has_usual_name(name: str) -> bool:
    word = bare_name(name)
    return bool(PREDICTS.fullmatch(word) or DECIDES.fullmatch(word)) and not name.startswith("_")


def _may_predict(name: str, parameters: Sequence[Parameter]) -> bool:
    word = bare_name(name)
    return bool(_MAY_PREDICT.fullmatch(word) and parameters) and not _NEVER.search(word)


def _calls(
    function: str, parameters: Sequence[Parameter], args: Args, known: dict[str, str]
) -> Iterator[str]:
    """Yield the calls to try. One parameter gets the points; the others are filled by name."""
    names = [p.name for p in parameters if p.required] or [parameters[0].name]
    values = {name: _value(name, args, known) for name in names}
    roles = [role_of(name) for name in names]
    if roles == ["X", "y"]:  # y belongs to the points, so it computes an accuracy
        return
    keywords = _keywords(function, [p.name for p in parameters if p.name not in names], args, known)
    takers = [name for name in names if role_of(name) in ("X", "K", "test X") or not values[name]]
    takers = [name for name in takers if part_of(name) not in ("w", "b")]
    takers.sort(key=lambda name: (not _NEW_POINTS.fullmatch(bare_name(name)), name in args))
    for taker, ending in itertools.product(takers, ENDINGS):
        for points in _point_forms(taker, known):
            given = [points if name == taker else values[name] for name in names]
            if all(given):
                yield f"{function}({', '.join(given + keywords)}){ending}"


def _keywords(function: str, optional: list[str], args: Args, known: dict[str, str]) -> list[str]:
    """Return the optional arguments to give. It must predict with the kernel of its training."""
    keywords = []
    for name in optional:
        if name in args and role_of(name) not in ("X", "y"):
            keywords.append(f"{name}={args[name]}")
        elif part_of(name) == "b" and known.get("b") and "." not in function:
            keywords.append(f"{name}={known['b']}")  # as in predict(X, w, b=0); a model knows its b
    return keywords


def _value(name: str, args: Args, known: dict[str, str]) -> str:
    if role_of(name) == "model" or (name == "params" and name not in args):
        return known["model"]
    if role_of(name) == "test y":  # it needs test labels only to compute an accuracy
        return "np.ones(len({points}))"
    part = part_of(name)
    if part in ("w", "b", "alpha") and known.get(part):
        return known[part]
    return args.get(name) or known.get(f"default {name}") or known.get(role_of(name), "")


def _point_forms(taker: str, known: dict[str, str]) -> list[str]:
    as_X = known.get("X", "{K}")
    forms = [] if "{y}" in as_X or "{K}" in as_X else [as_X.replace("{X}", "{points}")]
    forms = [form.replace("{n_rows}", "len({points})") for form in forms]
    if as_X == "{X}.tolist()":  # `x + [1]` would run on an array too, with another meaning
        forms.append("{point}.tolist()")
    forms += [*_POINTS, "np.asmatrix({points})", "{points}.T"]
    as_K = ["{K_points}", "{K_points}.T"]
    if role_of(taker) == "K" or taker.startswith("K"):
        return as_K
    return list(dict.fromkeys(as_K + forms if "{K}" in as_X else forms))
