"""A model's own ways to predict, and the forms in which they may want the points."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from validation.init.entries import Entry
from validation.init.forms import Args
from validation.init.names import bare, part_of, role_of
from validation.init.probing import Routine, Survey

# These are judged, whatever they give.
PREDICTS = re.compile("(svm)?(predict|classify|prediction)(svm|s|labels?|class|classes)?")
DECIDES = re.compile("decisionfunction|project|decision")
# These are only evidence: they are judged if they agree with α, w and b.
_MAY_PREDICT = re.compile(
    ".*(predict|classif|decision|decide|project|output|infer|discrimin|hypothes|forward).*|"
    "[fgh]x?|call|evaluate|eval|score|scores|sign|margin|indicator"
)
_NEVER = re.compile("plot|draw|show|save|write|visual|proba|train|fit|boundary")
_NEW_POINTS = re.compile(".*(test|new|pred|query|unseen).*")
_POINTS = ("{points}", "{point}", "np.asmatrix({point})", "{point}[None, :]", "{point}[:, None]")


@dataclass(frozen=True)
class Holder:
    """What the training gave."""

    expression: str  # for the model
    kind: str  # its class
    functions: list[str]  # those that were returned


@dataclass(frozen=True)
class Predictor:
    name: str
    expressions: list[str]  # the likeliest first; none if a parameter cannot be filled
    is_judged: bool  # whatever it gives

    @property
    def promises_labels(self) -> bool:
        return self.is_judged and PREDICTS.match(bare(self.name)) is not None


def predictors_of(
    entry: Entry, survey: Survey, args: Args, holder: Holder, members: Mapping[str, str]
) -> list[Predictor]:
    """The methods of the model; or if it has none to predict with, the functions of the file.

    `members` has what each part of the answer is made from.
    """
    routines = _routines(entry, survey, holder)
    alike = [name for name in routines if name[0] != "_" and PREDICTS.match(bare(name))]
    judged = [name for name in routines if _has_usual_name(name) or alike == [name]]
    known = {role: args[name] for name, role in entry.roles.items() if role and name in args}
    known |= {"alpha": members.get("dual_coef", ""), **members, "model": holder.expression}
    predictors = []
    for name, routine in routines.items():
        calls = list(_calls(routine, args, known))
        # A function that needs what the solver does not give belongs to another solver.
        if calls or routine.method:
            predictors.append(Predictor(name, calls, name in judged))
    for function in holder.functions:
        expressions = [f"{function}({points})" for points in _point_forms("", known)]
        predictors.append(Predictor(function, expressions, is_judged=True))
    return predictors


def _routines(entry: Entry, survey: Survey, holder: Holder) -> dict[str, Routine]:
    owner = entry.first.owner if entry.method else holder.kind
    likely = [r for r in survey.routines if _may_predict(r) and r not in entry.steps]
    methods = {r.method: r for r in likely if r.method and r.owner == owner}
    return methods or {r.owner: r for r in likely if not r.method and _has_usual_name(r.owner)}


def _has_usual_name(name: str) -> bool:
    return bool(PREDICTS.fullmatch(bare(name)) or DECIDES.fullmatch(bare(name))) and name[0] != "_"


def _may_predict(routine: Routine) -> bool:
    word = bare(routine.method or routine.owner)
    return bool(_MAY_PREDICT.fullmatch(word) and routine.parameters) and not _NEVER.search(word)


def _calls(routine: Routine, args: Args, known: dict[str, str]) -> Iterator[str]:
    """One parameter takes the points. Each other that is required must be known by its name."""
    function = f"{known['model']}.{routine.method}" if routine.method else routine.owner
    names = [p.name for p in routine.parameters if p.required] or [routine.parameters[0].name]
    values = {name: _value(name, args, known) for name in names}
    # It must predict with the kernel that it was trained with.
    optional = [p.name for p in routine.parameters if p.name in args and p.name not in names]
    keywords = [f"{name}={args[name]}" for name in optional if role_of(name) not in ("X", "y")]
    takers = [name for name in names if role_of(name) in ("X", "K", "test X") or not values[name]]
    takers.sort(key=lambda name: (not _NEW_POINTS.fullmatch(bare(name)), name in args))
    for taker, ending in itertools.product(takers, ("", "[0]", "[1]")):
        for points in _point_forms(taker, known):
            given = [points if name == taker else values[name] for name in names]
            if all(given):
                yield f"{function}({', '.join(given + keywords)}){ending}"


def _value(name: str, args: Args, known: dict[str, str]) -> str:
    if role_of(name) == "model" or name == "params":
        return known["model"]
    if role_of(name) == "test y":  # it is for the accuracy
        return "np.ones(len({points}))"
    part = part_of(name)
    if part in ("w", "b", "alpha") and known.get(part):
        return known[part]
    return args.get(name) or known.get(role_of(name), "")


def _point_forms(taker: str, known: dict[str, str]) -> list[str]:
    as_X = known.get("X", "{X}")
    forms = [] if "{y}" in as_X else [as_X.replace("{X}", "{points}")]
    forms += [*_POINTS, "np.asmatrix({points})", "{points}.T"]
    as_K = ["{K_points}", "{K_points}.T"]
    if role_of(taker) == "K" or taker.startswith("K"):
        return as_K
    return list(dict.fromkeys(as_K + forms if "K" in known and "X" not in known else forms))
