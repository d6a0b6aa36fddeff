"""The forms in which a solver may want its kernel: a word, a tuple, a function or an object."""

import itertools
import re
from collections.abc import Iterator

from validation.init.entries import KERNEL_SETTINGS, Entry
from validation.init.forms import WIDTHS, Args, mentions, without_repeats
from validation.init.names import kernel_of, part_of, role_of
from validation.init.probing import Parameter, Survey, Thing
from validation.solvers.placeholders import as_expression, used_for

KERNELS = ("linear", "rbf", "poly")
_WIDTH = "<width>"  # stands for any of the `WIDTHS`


def _width_forms(role: str) -> tuple[list[str], list[str]]:
    """Return the forms of the RBF width that we may choose, and those that we only suggest.

    The second kind has σ where σ² is usual, which may be a bug.
    """
    usual, odd = list(WIDTHS)[:3], list(WIDTHS)[3:]
    return (usual if role == "gamma" else [*usual[1:], usual[0]]), odd


def ways_for(entry: Entry, survey: Survey, kernel: str) -> tuple[list[Args], list[Args]]:
    """Return the arguments that select this kernel: some to choose from, some only to suggest."""
    if entry.named("K") and not entry.named("kernel"):
        return [{}], []
    ways = _selecting(entry, survey, kernel)
    if kernel == "linear":
        return ways, []
    ways = _with_its_setting(ways, entry, survey, kernel)
    names = [name for p in entry.parameters.values() for name in (p.name, *p.use.keys)]
    names += [p.name for thing in survey.things for p in thing.parameters or ()]
    roles = [role for role in map(role_of, names) if role in ("gamma", "sigma")]
    given, offered = _width_forms(roles[0] if roles else "sigma")
    return _with_widths(ways, given), _with_widths(ways, offered)


def ways_without_width(entry: Entry, survey: Survey) -> list[Args]:
    """Return the arguments that select its RBF kernel, and leave the width to the solver."""
    if entry.is_given_width or entry.is_open:
        return []
    ways = _selecting(entry, survey, "rbf")
    return [way for way in ways if not mentions(way, _WIDTH, "{kernel_function}")]


def _selecting(entry: Entry, survey: Survey, kernel: str) -> list[Args]:
    settings = _settings(entry.roles, kernel)
    for name in entry.named("kernel dictionary") if kernel != "linear" else ():
        settings[name] = _as_settings(entry.parameters[name], kernel)
    if choosers := entry.named("kernel"):
        parameter = entry.parameters[choosers[0]]
        if parameter.name in entry.given:
            return [settings | {parameter.name: entry.given[parameter.name]}]
        return [settings | {parameter.name: v} for v in _kernels(parameter, entry, survey, kernel)]
    return [settings]


def _with_its_setting(ways: list[Args], entry: Entry, survey: Survey, kernel: str) -> list[Args]:
    """Keep the ways that pass the width or the degree.

    Add guesses at which setting is the width.
    """
    if kernel == "rbf" and entry.is_given_width:
        return ways
    needed = _WIDTH if kernel == "rbf" else "{degree}"
    lacking = [way for way in ways if not mentions(way, needed, "{kernel_function}")]
    ways = [way for way in ways if way not in lacking]
    if kernel == "poly" and (has_kernel(entry, survey, kernel) or not entry.named("kernel")):
        ways += [way | {name: needed} for way in lacking for name in entry.settable("degree")]
        ways += lacking  # its degree may be fixed at 2
    if kernel == "rbf" and ("exp" in entry.names or has_kernel(entry, survey, kernel)):
        ways += [way | {name: _WIDTH} for way in lacking for name in entry.possible_widths]
    return ways


def guesses_width(entry: Entry, way: Args) -> bool:
    """Return True if this way passes the RBF width to a setting with an unrelated name."""
    return any(way.get(name, "{degree}") != "{degree}" for name in entry.possible_widths)


def style_of(value: str) -> str:
    """Return how a kernel is written: word, tuple, dictionary or other. A solver uses one style."""
    return value[0] if value[0] in "'({" and value != "{kernel_function}" else "other"


def _given_value(entry: Entry) -> str:
    """Return the user's own value for its kernel parameter, or ""."""
    return next((entry.given.get(name, "") for name in entry.named("kernel")), "")


def given_kernel(entry: Entry) -> str | None:
    """Return the kernel that the user's --arg names, if it is the same for every case."""
    value = _given_value(entry)
    if "{kernel" in value:
        return None
    return next(filter(None, map(kernel_of, re.findall(r"\w+", value))), None)


def given_table(entry: Entry) -> list[str] | None:
    """Return the kernels in the user's own table, such as {'linear': 0}[{kernel}], or None."""
    source = as_expression("kernel", _given_value(entry))
    if source is None or used_for("no such kernel", source) is not None:
        return None
    return [kernel for kernel in KERNELS if used_for(kernel, source) is not None]


def has_kernel(entry: Entry, survey: Survey, kernel: str) -> bool:
    """Whether its code names this kernel. An `else` may also give an RBF kernel with no name."""
    if kernel in (given_table(entry) or ()):
        return True
    if kernel == "rbf" and "exp" in entry.names and entry.named("gamma", "sigma"):
        return True
    return kernel in map(kernel_of, [*words_of(entry), *(thing.name for thing in survey.things)])


def words_of(entry: Entry) -> set[str]:
    """Return the texts in its code, and those in the default of its kernel parameter."""
    defaults = [entry.parameters[name].default for name in entry.named("kernel")]
    return entry.texts.union(*map(_words_in, defaults))


def likeliest_kernel(entry: Entry, survey: Survey) -> str:
    """Return the kernel to try first. With no kernel parameter, `gamma` or `degree` suggests it."""
    if table := given_table(entry):
        return table[0]
    has_width = entry.is_given_width or entry.named("gamma", "sigma", "kernel setting")
    if entry.named("kernel", "K"):
        return "rbf" if has_width and _may_lack_linear(entry, survey) else "linear"
    if entry.named("degree") and not (has_width and "exp" in entry.names):
        return "poly"
    return "rbf" if has_width else "linear"


def _may_lack_linear(entry: Entry, survey: Survey) -> bool:
    """Return True if it chooses its kernel by a word, and has a word for RBF but none for linear.

    Its `else` may then give any kernel for our word "linear".
    """
    has_words = bool(entry.texts and entry.named("kernel"))
    has_rbf = has_words and "rbf" in map(kernel_of, words_of(entry))
    return has_rbf and not has_kernel(entry, survey, "linear")


def _with_widths(ways: list[Args], widths: list[str]) -> list[Args]:
    return without_repeats(
        [
            {name: value.replace(_WIDTH, width) for name, value in way.items()}
            for way, width in itertools.product(ways, widths)
        ]
    )


def _settings(roles: dict[str, str], kernel: str) -> Args:
    """Return the arguments for the kernel's parameters, such as gamma and degree."""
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
    """Return the values to try for the kernel parameter.

    The solver's own kernels come first, so that a bug in them is found.
    """
    default = parameter.default
    words = sorted(
        (t for t in words_of(entry) if kernel_of(t) == kernel), key=lambda t: (len(t), t)
    )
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
    if _takes_only_words(parameter):  # Its `else` would take any function for some kernel.
        things = [thing for thing in things if thing.parameters is None]
    by_thing = [value for thing in things for value in _uses_of(thing, kernel)]
    if default is ...:
        own = by_thing + by_word
    else:
        own = by_word + by_thing + (by_tuple if default is None else [])
    ours = _ours(parameter, entry, survey, kernel)
    if methods := parameter.use.methods:  # it wants an object, as in kernel.gram(X, Z)
        given = ", ".join(f"{method}={{kernel_function}}" for method in methods)
        as_object = f"__import__('types').SimpleNamespace({given})"
        ours = [as_object, *ours] if "{kernel_function}" in ours else ours
    if kernel == "linear" and (default_kernel := unnamed_kernel(entry, survey)):
        ours.append(default_kernel)
    return list(dict.fromkeys(own + ours))


def _takes_only_words(parameter: Parameter) -> bool:
    """Return True if its code compares this parameter with a kernel's name, and never calls it."""
    use = parameter.use
    return any(map(kernel_of, use.words)) and not (use.methods or "call" in use.operations)


def unnamed_kernel(entry: Entry, survey: Survey) -> str:
    """Return the solver's default kernel function, if its name does not say which kernel it is."""
    defaults = {entry.parameters[name].default_function for name in entry.named("kernel")}
    unnamed = {thing.expression for thing in survey.things if not kernel_of(thing.name)}
    return next((name for name in sorted(defaults) if name in unnamed or name[:3] == "np."), "")


def _ours(parameter: Parameter, entry: Entry, survey: Survey, kernel: str) -> list[str]:
    """Return the values to try for a kernel that the solver's code does not mention."""
    default, is_called = parameter.default, "call" in parameter.use.operations
    takes_word = isinstance(default, str) or (parameter.use.words and not is_called)
    if takes_word:  # we do not read a library's code; and an `else` may mean linear
        is_possible = kernel == "linear" or not entry.texts or has_kernel(entry, survey, kernel)
        return [repr(kernel)] if is_possible else []
    if has_kernel(entry, survey, kernel):
        functions = [thing for thing in survey.things if thing.parameters is not None]
        has_function = any(kernel_of(thing.name) == kernel for thing in functions)
        return ["{kernel_function}"] if is_called and default is None and not has_function else []
    if kernel == "linear":
        ways = ["{kernel_function}", "None"] if default is None else ["{kernel_function}"]
        may_default_to_rbf = is_called and "exp" in entry.names
        return ways if parameter.required or may_default_to_rbf else ways[::-1]
    has_own = any(has_kernel(entry, survey, other) for other in KERNELS)
    return [] if has_own else ["{kernel_function}"]


def _words_in(default: object) -> set[str]:
    items = default.values() if isinstance(default, dict) else default
    listed = items if isinstance(default, tuple | dict) else [default]
    return {item for item in listed if isinstance(item, str)}  # type: ignore[attr-defined]


def _as_dictionary(default: dict[str, object], word: str, kernel: str) -> str:
    values = {key: repr(word if isinstance(v, str) else v) for key, v in default.items()}
    values |= _settings({key: role_of(key) for key in default}, kernel)
    return _written(values)


def _as_settings(parameter: Parameter, kernel: str) -> str:
    """Return a dictionary for a parameter that holds the kernel's settings, such as "sigma"."""
    default = parameter.default if isinstance(parameter.default, dict) else {}
    values = {key: repr(value) for key, value in default.items()}
    values |= _settings(
        {key: _kernel_role(key, kernel, False) for key in parameter.use.keys}, kernel
    )
    return _written(values)


def _written(values: Args) -> str:
    return "{" + ", ".join(f"{key!r}: {value}" for key, value in values.items()) + "}"


def _uses_of(thing: Thing, kernel: str) -> Iterator[str]:
    """Yield the ways to pass an object as the kernel: itself, with its settings filled in, or
    called.
    """
    yield thing.expression
    if thing.parameters is None:
        return
    own = [p for p in thing.parameters if p.name != "self"]
    takes_points = sum(p.required and not _kernel_role(p.name, kernel, False) for p in own[:2]) == 2
    rest = own[2:] if takes_points else own
    roles = {p.name: _kernel_role(p.name, kernel, len(rest) == 1) for p in rest}
    settings = [f"{name}={value}" for name, value in _settings(roles, kernel).items()]
    if not takes_points:
        yield f"{thing.expression}({', '.join(settings)})"
    elif settings:
        yield f"lambda x, z: {thing.expression}(x, z, {', '.join(settings)})"


def _kernel_role(name: str, kernel: str, is_alone: bool) -> str:
    """Return the role of a kernel function's parameter.

    Here c is the constant, and d the degree.
    """
    role = {"c": "coef0", "d": "degree", "dim": "degree", "dimension": "degree"}.get(
        name.lower(), role_of(name)
    )
    if part_of(name) == "b":
        role = "coef0"
    if role in KERNEL_SETTINGS and not (is_alone and kernel == "rbf"):
        return role
    return "kernel setting" if is_alone else ""
