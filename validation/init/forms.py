"""The forms in which a solver may want the data and C, written as values for `--arg`.

In each list the likeliest form comes first.
"""

import re
from collections.abc import Sequence

from qp_svm import Problem
from validation.init.entries import Entry
from validation.init.names import role_of
from validation.init.probing import Parameter

Args = dict[str, str]

# Pairs of forms for X and y. The points to predict get the same form as X.
_DATA = [
    ("{X}", "{y}"),
    ("{X}", "{y}[:, None]"),
    ("np.asmatrix({X})", "np.asmatrix({y}).T"),
    ("np.asmatrix({X})", "np.asmatrix({y})"),
    ("np.asmatrix({X})", "{y}"),
    ("{X}", "{y01}"),
    ("{X}", "{y01}.astype(int)"),
    ("{X}", "{y}.astype(int)"),
    ("{X}.T", "{y}"),
    ("{X}.T", "{y}[None, :]"),
    ("{X}.T", "{y}[:, None]"),
    ("{X}.T", "{y01}"),
    ("{X}.tolist()", "{y}.tolist()"),
    ("{X}", "{y01}[:, None]"),
    ("{X}", "__import__('pandas').Series({y})"),
    ("__import__('pandas').DataFrame({X})", "__import__('pandas').Series({y})"),
    ("{K}", "{y}"),
    ("{K}", "{y}[:, None]"),
]
# A parameter called K beside X may be the kernel matrix, the kernel, or a constant feature.
_FOR_K = ("{K}", "{kernel_function}", "1")
# Forms for a single parameter that takes both X and y.
_JOINED = [
    "np.c_[{X}, {y}]",
    "np.c_[{y}, {X}]",
    "list(zip({X}, {y}))",
    "{-1: {X}[{y} < 0], 1: {X}[{y} > 0]}",
]
# If a solver minimises the objective on the right, the value on the left gives it our problem.
PENALTIES = {
    "{C}": "½‖w‖² + C·(the sum of the losses)",
    "{C} * {n_rows}": "½‖w‖² + C·(the mean loss)",
    "2 * {C}": "‖w‖² + C·(the sum of the losses)",
    "{lambda}": "(λ/2)‖w‖² + the mean loss",
    "{lambda} / 2": "λ‖w‖² + the mean loss",
    "1 / {C}": "(λ/2)‖w‖² + the sum of the losses",
    "0.5 / {C}": "λ‖w‖² + the sum of the losses",
}
# If a solver uses the formula on the right, the value on the left gives it our RBF kernel.
WIDTHS = {
    "{gamma}": "exp(−γ‖x − z‖²)",
    "{sigma}": "exp(−‖x − z‖²/(2σ²))",
    "{gamma} ** -0.5": "exp(−‖x − z‖²/σ²)",
    "1 / {gamma}": "exp(−‖x − z‖²/s)",
    "0.5 / {gamma}": "exp(−‖x − z‖²/(2s))",
    "2 * {gamma}": "exp(−γ‖x − z‖²/2)",
}
FIRST_W = [
    f"np.zeros({shape})"
    for shape in ("{n_features}", "({n_features}, 1)", "{n_features} + 1", "({n_features} + 1, 1)")
]
COUNTS = ("100", "1000", "10000", "100000")
RATES = ("0.001", "0.01", "0.1", "0.0001")
# Values for a required parameter with an unknown name. One is kept only if it gives the optimum.
BLIND_VALUES = ("1e-05", "1000", "None", "1", "{}")
# Forms for a solver that expects X to have a column of ones, for b.
_WITH_ONES = ("np.c_[np.ones(len({X})), {X}]", "np.c_[{X}, np.ones(len({X}))]")
_SWITCHES = ("display", "soft", "other problem")
_REQUIRED = {
    "C": "{C}",
    "K": "{K}",
    "tolerance": "1e-05",
    "count": COUNTS[0],
    "rate": RATES[0],
    "display": "False",
    "other problem": "False",
    "soft": "True",
    "seed": "{seed}",
    "batch": "{n_rows}",
    "n_rows": "{n_rows}",
    "n_features": "{n_features}",
    "n_classes": "2",
    "positive label": "1",
    "kernel dictionary": "{}",
    "nu": "{nu}",
    "gamma": "{gamma}",
    "sigma": "{sigma}",
    "kernel setting": "{sigma}",
    "degree": "{degree}",
    "coef0": "{coef0}",
    "sample_weight": "{sample_weight}",
    "first w": FIRST_W[0],
    "first b": "0.0",
    "first errors": "-{y}",
    "first alpha": "np.zeros({n_rows})",
}


def plain_args(entry: Entry, problem: Problem, given: Args) -> Args:
    """Return the arguments that need no search. Optional settings keep their defaults."""
    args = {}
    for name, role in entry.roles.items():
        parameter = entry.parameters[name]
        if role in _REQUIRED and _needs_a_value(parameter, role, problem):
            args[name] = _REQUIRED[role]
        elif name == "class_weight" and parameter.default == "balanced":
            args[name] = "None"  # `check` gives it weights on the cases that have some
        elif parameter.default == "hard" and entry.named("C"):
            args[name] = "'soft'"
    return args | _formulation_args(entry, problem, given)


def _needs_a_value(parameter: Parameter, role: str, problem: Problem) -> bool:
    if role in _SWITCHES and isinstance(parameter.default, bool):
        return repr(parameter.default) != _REQUIRED[role]
    is_always_given = role in ("K", "seed", "n_classes")
    return parameter.required or is_always_given or (role == "nu" and problem.uses("nu"))


def _formulation_args(entry: Entry, problem: Problem, given: Args) -> Args:
    args = {}
    tubes = tube_parameters(entry)
    if problem.uses("epsilon") and tubes and not mentions(given, "{epsilon}"):
        args[tubes[0]] = "{epsilon}"
    if problem.uses("nu") and "v" in entry.parameters and not entry.named("nu"):
        args["v"] = "{nu}"
    if "fit_intercept" in entry.parameters:
        args["fit_intercept"] = repr(problem.intercept != "none")
    for keyword, usual in (("svm", "c-svc"), ("intercept", "free"), ("loss", "hinge")):
        if keyword in entry.parameters and getattr(problem, keyword) != usual:
            args[keyword] = repr(getattr(problem, keyword))
    return args


def tube_parameters(entry: Entry) -> list[str]:
    """Return the parameters that may take a regressor's ε. The longest name is the likeliest."""
    names = [name for name in entry.parameters if re.fullmatch("eps.*|.*_eps.*|ε|e|tube", name)]
    attributes = [name for name in entry.settable("tolerance") if name == ".epsilon"]
    return sorted(names, key=len, reverse=True) or attributes


def data_forms(entry: Entry, problem: Problem) -> list[Args]:
    for_X = entry.named("X")
    if problem.has_y and not entry.named("y"):
        tests = [name for name in entry.named("test X") if entry.parameters[name].required]
        return [dict.fromkeys(for_X + tests, form) for form in _JOINED + _by_key(entry)]
    pairs = [(X, y) for X, y in _DATA if problem.is_classifier or not ("y01" in y or "int" in y)]
    if not (for_X and (for_K := entry.named("K"))):
        return without_repeats([_data_form(entry, X, y) for X, y in pairs])
    forms = [_data_form(entry, X, y) for X, y in pairs if X != "{K}"]
    return without_repeats([form | {for_K[0]: value} for value in _FOR_K for form in forms])


def _data_form(entry: Entry, X: str, y: str) -> Args:
    """Return the arguments for the data. Test data is given only if it is required."""
    points = X.replace("{X}", "{points}") if entry.takes_new_points else X
    values = {"X": X, "y": y, "test X": points, "test y": y}
    return {
        name: values[role]
        for role in values
        for name in entry.named(role)
        if role in ("X", "y") or entry.parameters[name].required
    }


def _by_key(entry: Entry) -> list[str]:
    """Return a form with X and y in a dictionary, using the keys found in the solver's code."""
    parts = {"X": "{X}", "test X": "{X}", "y": "{y}", "test y": "{y}"}
    looked_up = {key for name in entry.named("X") for key in entry.parameters[name].use.keys}
    keys = [key for key in sorted(entry.texts | looked_up) if role_of(key) in parts]
    items = ", ".join(f"{key!r}: {parts[role_of(key)]}" for key in keys)
    return ["{" + items + "}"] if "{X}" in items and "{y}" in items else []


def forms_with_ones(entry: Entry, args: Args) -> list[Args]:
    takers = [name for name in entry.named("X") if args.get(name) == "{X}"]
    return [dict.fromkeys(takers, form) for form in _WITH_ONES] if takers else []


def penalty_forms(role: str) -> tuple[list[str], list[str]]:
    """Return the values for a penalty parameter: those we may choose, and those we only suggest.

    A parameter called C always gets C. If the solver is right only with 2C, that may be a bug.
    """
    like_C, like_lambda = list(PENALTIES)[:3], list(PENALTIES)[3:]
    if role == "C":
        return like_C[:1], like_C[1:] + like_lambda
    if role == "lambda":
        return like_lambda, like_C
    return like_C[:1] + like_lambda, like_C[1:]


def meaning_of(value: str) -> str:
    """Return the objective or the kernel formula that this argument's value implies."""
    meanings = PENALTIES | WIDTHS | {"{y01}": "the labels 0 and 1"}
    return meanings.get(value) or next(
        (meanings[key] for key in sorted(meanings, key=len, reverse=True) if key in value), value
    )


def as_text(args: Args) -> str:
    return ", ".join(f"{name} = {value}" for name, value in args.items())


def mentions(args: Args, *words: str) -> bool:
    return any(word in value for value in args.values() for word in words)


def without_repeats(forms: Sequence[Args]) -> list[Args]:
    return [form for place, form in enumerate(forms) if form not in forms[:place]]
