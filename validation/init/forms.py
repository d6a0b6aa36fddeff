"""The forms in which a solver may want the data, C and the kernel: each as values for `--arg`.

In each list the likeliest form comes first.
"""

import itertools
from collections.abc import Iterator, Sequence

from qp_svm import Problem
from validation.init.entries import Entry
from validation.init.names import kernel_of, part_of, role_of
from validation.init.probing import Parameter, Survey, Thing

Args = dict[str, str]

# X and y. Points to predict get the same form as X.
_DATA = [
    ("{X}", "{y}"),
    ("{X}", "{y}[:, None]"),
    ("np.asmatrix({X})", "np.asmatrix({y}).T"),
    ("np.asmatrix({X})", "np.asmatrix({y})"),
    ("{X}", "{y01}"),
    ("{X}", "{y01}.astype(int)"),
    ("{X}", "{y}.astype(int)"),
    ("{X}.T", "{y}"),
    ("{X}.T", "{y}[None, :]"),
    ("{X}.T", "{y}[:, None]"),
    ("{X}.tolist()", "{y}.tolist()"),
    ("{X}", "{y01}[:, None]"),
    ("__import__('pandas').DataFrame({X})", "__import__('pandas').Series({y})"),
]
# Where one parameter takes both.
_JOINED = [
    "np.c_[{X}, {y}]",
    "np.c_[{y}, {X}]",
    "list(zip({X}, {y}))",
    "{-1: {X}[{y} < 0], 1: {X}[{y} > 0]}",
]
# Each value makes this objective the case's own.
PENALTIES = {
    "{C}": "½‖w‖² + C·(the sum of the losses)",
    "{C} * {n_rows}": "½‖w‖² + C·(the mean loss)",
    "2 * {C}": "‖w‖² + C·(the sum of the losses)",
    "{lambda}": "(λ/2)‖w‖² + the mean loss",
    "{lambda} / 2": "λ‖w‖² + the mean loss",
    "1 / {C}": "(λ/2)‖w‖² + the sum of the losses",
    "0.5 / {C}": "λ‖w‖² + the sum of the losses",
}
# Each value makes this kernel the case's own.
WIDTHS = {
    "{gamma}": "exp(−γ‖x − z‖²)",
    "{sigma}": "exp(−‖x − z‖²/(2σ²))",
    "{gamma} ** -0.5": "exp(−‖x − z‖²/σ²)",
    "1 / {gamma}": "exp(−‖x − z‖²/s)",
    "0.5 / {gamma}": "exp(−‖x − z‖²/(2s))",
}
FIRST_W = [
    f"np.zeros({shape})"
    for shape in ("{n_features}", "({n_features}, 1)", "{n_features} + 1", "({n_features} + 1, 1)")
]
COUNTS = ("100", "1000", "10000", "100000")
RATES = ("0.001", "0.01", "0.1", "0.0001")
# For a required parameter whose name says nothing. Only the optimum confirms one.
BLIND_VALUES = ("1e-05", "1000", "None")
# For a solver that leaves it to its caller to add the column of ones for b.
_WITH_ONES = ("np.c_[np.ones(len({X})), {X}]", "np.c_[{X}, np.ones(len({X}))]")
_SWITCHES = ("display", "soft", "other problem")
_WIDTH = "<width>"
_REQUIRED = {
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
    "nu": "{nu}",
    "gamma": "{gamma}",
    "sigma": "{sigma}",
    "kernel setting": "{sigma}",
    "degree": "{degree}",
    "coef0": "{coef0}",
    "sample_weight": "{sample_weight}",
    "first w": FIRST_W[0],
    "first b": "0.0",
    "first alpha": "np.zeros({n_rows})",
}


def plain_args(entry: Entry, problem: Problem) -> Args:
    """What is given without any search. An optional setting keeps its author's default."""
    args = {}
    for name, role in entry.roles.items():
        parameter = entry.parameters[name]
        is_switched = isinstance(parameter.default, bool) and role in _SWITCHES
        is_switched = is_switched and repr(parameter.default) != _REQUIRED[role]
        is_wanted = role in ("K", "seed") or (role == "nu" and problem.uses("nu"))
        if role in _REQUIRED and (parameter.required or is_wanted or is_switched):
            args[name] = _REQUIRED[role]
        elif parameter.default == "hard" and entry.named("C"):
            args[name] = "'soft'"
    if problem.uses("epsilon") and (tubes := _tube_parameters(entry)):
        args[tubes[0]] = "{epsilon}"
    if problem.uses("nu") and "v" in entry.parameters and not entry.named("nu"):
        args["v"] = "{nu}"
    if "fit_intercept" in entry.parameters:
        args["fit_intercept"] = repr(problem.intercept != "none")
    for keyword, usual in (("svm", "c-svc"), ("intercept", "free"), ("loss", "hinge")):
        if keyword in entry.parameters and getattr(problem, keyword) != usual:
            args[keyword] = repr(getattr(problem, keyword))
    return args


def _tube_parameters(entry: Entry) -> list[str]:
    known = [*entry.parameters, *entry.settable("tolerance")]
    return [name for name in ("epsilon", "eps", "ε", "e", "tube", ".epsilon") if name in known]


def data_forms(entry: Entry, problem: Problem) -> list[Args]:
    for_X, for_y = entry.named("X"), entry.named("y")
    if problem.has_y and not for_y:
        return [dict.fromkeys(for_X, form) for form in _JOINED + _by_key(entry)]
    required = {name for name, parameter in entry.parameters.items() if parameter.required}
    for_X += [name for name in entry.named("test X") if name in required]
    for_y += [name for name in entry.named("test y") if name in required]
    forms = [
        dict.fromkeys(for_X, X) | dict.fromkeys(for_y, y)
        for X, y in _DATA
        if problem.is_classifier or not ("y01" in y or "int" in y)
    ]
    return _without_repeats(forms)


def _by_key(entry: Entry) -> list[str]:
    """The data in a dictionary, under the keys that its code names."""
    parts = {"X": "{X}", "test X": "{X}", "y": "{y}", "test y": "{y}"}
    keys = [key for key in sorted(entry.texts) if role_of(key) in parts]
    items = ", ".join(f"{key!r}: {parts[role_of(key)]}" for key in keys)
    return ["{" + items + "}"] if "{X}" in items and "{y}" in items else []


def forms_with_ones(entry: Entry, args: Args) -> list[Args]:
    takers = [name for name in entry.named("X") if args.get(name) == "{X}"]
    return [dict.fromkeys(takers, form) for form in _WITH_ONES] if takers else []


def penalty_forms(role: str) -> tuple[list[str], list[str]]:
    """The values that a parameter of this role may be given, and those that are only offered.

    C means C: a solver that is right for twice its C may have a bug, and only its author knows.
    """
    like_C, like_lambda = list(PENALTIES)[:3], list(PENALTIES)[3:]
    if role == "C":
        return like_C[:1], like_C[1:] + like_lambda
    if role == "lambda":
        return like_lambda, like_C
    return like_C[:1] + like_lambda, like_C[1:]


def width_forms(role: str) -> tuple[list[str], list[str]]:
    """As `penalty_forms`. A missing square or an inverse may be a bug, so it is only offered."""
    usual, odd = list(WIDTHS)[:3], list(WIDTHS)[3:]
    return (usual if role == "gamma" else [*usual[1:], usual[0]]), odd


def kernel_forms(entry: Entry, survey: Survey, kernel: str) -> tuple[list[Args], list[Args]]:
    """The ways to ask for this kernel; and more, with the widths that are only offered."""
    settings = _settings(entry.roles, kernel)
    ways = [settings]
    if takers := entry.named("K"):  # beside X, it may be the function
        return [{}, *([{takers[0]: "{kernel_function}"}] if entry.named("X") else [])], []
    if choosers := entry.named("kernel"):
        parameter = entry.parameters[choosers[0]]
        ways = [settings | {parameter.name: v} for v in _kernels(parameter, entry, survey, kernel)]
    if kernel == "linear":
        return ways, []
    needed = _WIDTH if kernel == "rbf" else "{degree}"
    lacking = [way for way in ways if not mentions(way, needed, "{kernel_function}")]
    ways = [way for way in ways if way not in lacking]
    if kernel == "rbf" and ("exp" in entry.names or has_kernel(entry, survey, kernel)):
        ways += [way | {name: _WIDTH} for way in lacking for name in entry.possible_widths]
    names = [*entry.parameters, *(p.name for t in survey.things for p in t.parameters or ())]
    roles = [role for role in map(role_of, names) if role in ("gamma", "sigma")]
    given, offered = width_forms(roles[0] if roles else "sigma")
    return _with_widths(ways, given), _with_widths(ways, offered)


def guesses_width(entry: Entry, way: Args) -> bool:
    """Whether it gives the RBF's width to something that is not named for it."""
    return bool(way.keys() & set(entry.possible_widths))


def style_of(value: str) -> str:
    """A solver that takes one kernel as a word, a tuple or a dictionary takes them all so."""
    return value[0] if value[0] in "'({" else "other"


def has_kernel(entry: Entry, survey: Survey, kernel: str) -> bool:
    """Whether its code names this kernel."""
    return kernel in map(kernel_of, [*entry.texts, *(thing.name for thing in survey.things)])


def meaning_of(value: str) -> str:
    """The objective or the kernel for which an argument has this value."""
    meanings = PENALTIES | WIDTHS
    return meanings.get(value) or next(
        (meanings[key] for key in sorted(meanings, key=len, reverse=True) if key in value), value
    )


def mentions(args: Args, *words: str) -> bool:
    return any(word in value for value in args.values() for word in words)


def _with_widths(ways: list[Args], widths: list[str]) -> list[Args]:
    return _without_repeats(
        [
            {name: value.replace(_WIDTH, width) for name, value in way.items()}
            for way, width in itertools.product(ways, widths)
        ]
    )


def _settings(roles: dict[str, str], kernel: str) -> Args:
    """The values of the kernel's own parameters."""
    values = {
        "linear": {},
        "rbf": {"gamma": _WIDTH, "sigma": _WIDTH, "kernel setting": _WIDTH},
        "poly": {name: f"{{{name}}}" for name in ("gamma", "degree", "coef0")},
    }[kernel]
    if kernel == "poly" and "degree" not in roles.values():
        values["kernel setting"] = "{degree}"
    if kernel == "rbf" and {"gamma", "sigma"} <= set(roles.values()):
        values |= {"gamma": "{gamma}"}
    return {name: values[role] for name, role in roles.items() if role in values}


def _kernels(parameter: Parameter, entry: Entry, survey: Survey, kernel: str) -> list[str]:
    """The solver's own kernels, so that a bug in one shows; ours only if it has none."""
    default = parameter.default
    texts = entry.texts | _words_in(default)
    words = sorted((t for t in texts if kernel_of(t) == kernel), key=lambda t: (len(t), t))
    setting = {"linear": "0", "rbf": _WIDTH, "poly": "{degree}"}[kernel]
    by_tuple = [f"({word!r}, {setting})" for word in words]
    if isinstance(default, tuple):
        return by_tuple
    if isinstance(default, dict):
        return [_as_dictionary(default, word, kernel) for word in words]
    if isinstance(default, int):
        return ["False", "True"] if isinstance(default, bool) else ["0", "1", "2"]
    by_word = [repr(word) for word in words]
    things = [thing for thing in survey.things if kernel_of(thing.name) == kernel]
    by_thing = [value for thing in things for value in _uses_of(thing, kernel)]
    if default is ...:
        own = by_thing + by_word
    else:
        own = by_word + by_thing + (by_tuple if default is None else [])
    return list(dict.fromkeys(own + _ours(default, entry, survey, kernel)))


def _ours(default: object, entry: Entry, survey: Survey, kernel: str) -> list[str]:
    """For a kernel that its code does not name."""
    if isinstance(default, str):  # a library's code is not read; and an `else` may mean linear
        return [repr(kernel)] if kernel == "linear" or not entry.texts else []
    if has_kernel(entry, survey, kernel):
        return []
    if kernel == "linear":
        return ["None", "{kernel_function}"] if default is None else ["{kernel_function}"]
    has_own = any(has_kernel(entry, survey, other) for other in ("linear", "rbf", "poly"))
    return [] if has_own else ["{kernel_function}"]


def _words_in(default: object) -> set[str]:
    items = default.values() if isinstance(default, dict) else default
    listed = items if isinstance(default, tuple | dict) else [default]
    return {item for item in listed if isinstance(item, str)}  # type: ignore[attr-defined]


def _as_dictionary(default: dict[str, object], word: str, kernel: str) -> str:
    values = {key: repr(word if isinstance(v, str) else v) for key, v in default.items()}
    values |= _settings({key: role_of(key) for key in default}, kernel)
    return "{" + ", ".join(f"{key!r}: {value}" for key, value in values.items()) + "}"


def _uses_of(thing: Thing, kernel: str) -> Iterator[str]:
    """As it is; as a function k(x, z) with its settings filled in; or called, as a factory."""
    yield thing.expression
    if thing.parameters is None:
        return
    own = [p for p in thing.parameters if p.name != "self"]
    takes_points = sum(p.required and not _kernel_role(p, kernel, False) for p in own[:2]) == 2
    rest = own[2:] if takes_points else own
    roles = {p.name: _kernel_role(p, kernel, len(rest) == 1) for p in rest}
    settings = [f"{name}={value}" for name, value in _settings(roles, kernel).items()]
    if not takes_points:
        yield f"{thing.expression}({', '.join(settings)})"
    elif settings:
        yield f"lambda x, z: {thing.expression}(x, z, {', '.join(settings)})"


def _kernel_role(parameter: Parameter, kernel: str, is_alone: bool) -> str:
    """Inside a kernel, c is its constant and d its degree; and a lone setting is the main one."""
    role = {"c": "coef0", "d": "degree", "dim": "degree", "dimension": "degree"}.get(
        parameter.name.lower(), role_of(parameter.name)
    )
    if part_of(parameter.name) == "b":
        role = "coef0"
    if role in ("gamma", "sigma", "degree", "coef0") and not (is_alone and kernel == "rbf"):
        return role
    return "kernel setting" if is_alone else ""


def _without_repeats(forms: Sequence[Args]) -> list[Args]:
    return [form for place, form in enumerate(forms) if form not in forms[:place]]
