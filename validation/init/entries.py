"""Find the "entries": the functions and methods in a file that may be solvers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qp_svm import Problem
from validation.init.names import kernel_of, part_of, role_of
from validation.init.probing import Parameter, Routine, Survey
from validation.portable.names import bare_name

USUAL = (["fit"], ["train"], ["solve"])
_FEEDS = re.compile("data|^(set|init|feed|prepare|build)")
_TRAINS = re.compile("fit|train|solv|smo|sv[mcr]|optimi|learn|pegasos|descent|sgd|dual|primal|qp")
# Functions with these names may draw, write or download. We call one only if the user names it.
_DOES_OTHER_WORK = re.compile(
    "plot|draw|show|visual|load|read|save|write|dump|download|print|test|demo|predict|classify|"
    "score|accura|eval|split|valid|search|tune|generat|loss$|cost$|objective|gradient$|^set"
)
_TASKS = {"regression": "svr|regress", "one-class": "oneclass|ocsvm|svdd"}
# A file often holds other learners too, and a class that joins two-class SVMs into one classifier.
_OTHER_LEARNER = re.compile("ridge|logist|perceptron|rr$|^krr|knn|neighbo|tree|bayes|kmeans|pca")
_MANY_CLASSES = re.compile("onevs|ov[aor]$|^ov[aor]|multi(?!pl)")
_KEYWORD_ROLES = ("C", "lambda", "kernel", "gamma", "sigma", "degree", "coef0")
_FOR_A_NUMBER = ("auto", "scale")  # words that a numeric parameter may take too
KERNEL_SETTINGS = ("gamma", "sigma", "degree", "coef0")


@dataclass(frozen=True, eq=False)
class Entry:
    """A function; or a class, with the method that trains it."""

    first: Routine  # the function, or the constructor
    method: Routine | None = None
    then: Routine | None = None  # the method that trains, if `method` only takes the data
    words: dict[str, str] = field(default_factory=dict)  # arguments such as method="smo"
    given: Mapping[str, str] = field(default_factory=dict)  # the user's --arg values

    @property
    def steps(self) -> list[Routine]:
        return [step for step in (self.first, self.method, self.then) if step]

    @property
    def methods(self) -> list[str]:
        return [step.method for step in self.steps[1:]]

    @property
    def name(self) -> str:
        """Return its name in the form that `--solver` takes."""
        if self.methods in ([], ["fit"]):
            return self.first.owner
        return f"{self.first.owner}.{'+'.join(self.methods)}"

    @property
    def speaks_of_training(self) -> bool:
        return _TRAINS.search(_own_word(self.steps[-1])) is not None

    @property
    def is_open(self) -> bool:
        """Return True if it takes **kwargs."""
        return any(step.is_open for step in self.steps)

    @property
    def is_constructor(self) -> bool:
        """Return True for a class that may train as it is built."""
        return self.method is None and self.first.method == "__init__"

    @property
    def task(self) -> str:
        """Return "regression" or "one-class" if its name says so, and otherwise ""."""
        name = bare_name(self.name)
        return next((task for task, word in _TASKS.items() if re.search(word, name)), "")

    @cached_property
    def texts(self) -> set[str]:
        return {text for step in self.steps for text in step.texts}

    @cached_property
    def names(self) -> set[str]:
        """Return the names of the globals and attributes in it, and in all that it calls."""
        return {name for step in self.steps for name in step.names}

    @property
    def global_arrays(self) -> list[str]:
        return sorted({name for step in self.steps for name in step.global_arrays})

    @property
    def is_given_width(self) -> bool:
        """Return True if the user said which parameter takes the RBF kernel's width."""
        return any("{gamma}" in value or "{sigma}" in value for value in self.given.values())

    @property
    def possible_widths(self) -> list[str]:
        """If no parameter is named like gamma or sigma, return the settings that could be one."""
        if self.is_given_width or self.named(
            "gamma", "sigma", "kernel setting", "kernel dictionary"
        ):
            return []
        settings = [name for name in self.named("") if self.parameters[name].may_be_number]
        shared = self.named("degree") if self.named("kernel") else []  # one number for any kernel
        return self.settable("gamma", "sigma") + settings + shared

    def settable(self, *roles: str) -> list[str]:
        """Return its attributes and globals with these roles, written as ".C"."""
        names = {*self.first.global_numbers, *self.first.unset_globals}
        if self.method:  # an attribute can be set only between the constructor and the training
            names = self.names - vars(np).keys()  # not X.var or np.c_
        names -= self.given.keys()  # That would replace the user's own value.
        return [f".{name}" for role in roles for name in sorted(names) if role_of(name) == role]

    @property
    def takes_data(self) -> bool:
        """Return True if a parameter takes X or K, or the user gave an attribute that does."""
        attributes = [value for name, value in self.given.items() if name.startswith(".")]
        return bool(self.named("X", "K")) or any("{X}" in value for value in attributes)

    @property
    def takes_new_points(self) -> bool:
        """Return True if it predicts as it trains, as `svm(X, y, X_test)` does."""
        required = [self.roles[name] for name, one in self.parameters.items() if one.required]
        return "test X" in required and "test y" not in required

    def role(self, name: str) -> str:
        """Return the role of a parameter, or of an attribute or global such as ".C"."""
        return self.roles[name] if name in self.roles else role_of(name.removeprefix("."))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Return its parameters, including the keywords that it seems to read from **kwargs."""
        named: dict[str, Parameter] = {}
        for parameter in (p for step in self.steps[:2] for p in step.parameters):
            if parameter.required or parameter.name not in named:
                named[parameter.name] = parameter
        if self.is_open:
            named = {p.name: p for step in self.steps for p in step.keywords} | named
            for text in sorted(self.texts - named.keys()):
                if text.isidentifier() and role_of(text) in _KEYWORD_ROLES and len(text) < 8:
                    named[text] = Parameter(text, False, None)
        return named

    @cached_property
    def roles(self) -> dict[str, str]:
        """Return each parameter's role, from its name.

        If names do not tell, X is first and y second.
        """
        roles = self._roles_by_name()
        for name in roles.keys() & self.given.keys():
            roles[name] = _role_if_given(roles[name], self.given[name])
        for part in ("X", "y"):  # an optional second X or y is validation data
            named = [name for name, role in roles.items() if role == part]
            roles.update({name: "" for name in named[1:] if not self.parameters[name].required})
        roles |= self._data_by_place(roles)
        if {"X", "kernel"} <= set(roles.values()):  # it can compute an optional K by itself
            optional = [n for n, p in self.parameters.items() if not p.required]
            roles.update({n: "unused" for n in optional if roles[n] == "K" and n not in self.given})
        return roles

    def _data_by_place(self, roles: dict[str, str]) -> dict[str, str]:
        """Return the parameters that take X and y, where no name says so."""
        lacking = [part for part in ("X", "y") if part not in roles.values()]
        free = self._free_for_data(roles)
        if "X" not in lacking or len(free) >= len(lacking):
            return dict(zip(free, lacking, strict=False))
        # No parameter is left for X, so it may take the kernel matrix in place of the rows.
        matrices = [
            name
            for name, role in roles.items()
            if role == "kernel" and _may_be_matrix(self.parameters[name])
        ]
        if "K" in roles.values():
            matrices = []
        elif not matrices:  # the only free parameter takes X, perhaps with y in the same array
            return dict(zip(free, lacking, strict=False))
        return dict.fromkeys(matrices[:1], "K") | dict(zip(free, lacking[1:], strict=False))

    def _roles_by_name(self) -> dict[str, str]:
        roles = {name: _role(parameter) for name, parameter in self.parameters.items()}
        has_rate, has_C = "rate" in roles.values(), {"C", "lambda"} & set(roles.values())
        if roles.get("alpha") == "":  # `alpha` may be the penalty, as in scikit-learn's SGD
            roles["alpha"] = "penalty" if has_rate and not has_C else ""
        if "k" in roles and "lambda" in roles.values():  # in Pegasos, k is the batch size
            roles["k"] = "batch"
        if "kernel" not in roles.values():  # as in `if name == "rbf":`
            for name, parameter in self.parameters.items():
                if not roles[name] and "rbf" in map(kernel_of, parameter.use.words):
                    roles[name] = "kernel"
        if "C" in roles.values():  # then `l` or `reg` is no penalty
            roles.update({name: "" for name, role in roles.items() if role == "penalty"})
        if "C" in roles and "c" in roles:
            roles["c"] = "coef0"
        if not {"kernel", "degree"} & set(roles.values()):  # then `const` is no polynomial's
            roles.update({name: "" for name, role in roles.items() if role == "coef0"})
        return roles

    def _free_for_data(self, roles: dict[str, str]) -> list[str]:
        leading = [p for step in reversed(self.steps[:2]) for p in step.parameters[:2]]
        # one-letter names such as d, p and T may be data
        weak = ("", "n_features", "degree", "count")
        return [
            p.name
            for p in leading
            if p.name not in self.given
            if p.required and roles[p.name] in weak and (not roles[p.name] or len(p.name) == 1)
        ]

    def named(self, *roles: str) -> list[str]:
        """Return the parameters that have one of these roles, in the order of the roles."""
        return [name for role in roles for name, own in self.roles.items() if own == role]

    def calls(self, other: "Entry") -> bool:
        if other.method and other.first.owner == self.first.owner:
            return other.method is not self.method and other.method.method in self.names
        # It may name another class only to use one of its helper methods.
        return other.first.owner in self.names and set(other.methods) <= self.names


def _role(parameter: Parameter) -> str:
    """Return the role that the parameter's name suggests, if its default value suits that role."""
    role, default = role_of(parameter.name), parameter.default
    if by_use := _role_by_use(parameter, role):
        return by_use
    if default == "precomputed":
        return "unused"
    if parameter.name == "k" and (parameter.required or default is ...):
        return "kernel"
    if role in ("X", "y", "K", "test X", "test y") and default not in (None, ...):
        return ""
    if role in ("C", "lambda", "penalty", "gamma", "sigma", "degree", "coef0"):
        return role if parameter.may_be_number or default in _FOR_A_NUMBER else ""
    if role in ("first errors", "positive label") and not parameter.required:
        return "unused"
    if not role and parameter.required and part_of(parameter.name) in ("w", "b"):
        return f"first {part_of(parameter.name)}"
    word = bare_name(parameter.name)
    is_array = "index" in parameter.use.operations or word in ("alphas", "alpha0")
    if not role and parameter.required and "alph" in word and is_array:
        return "first alpha"
    return role


def _role_by_use(parameter: Parameter, by_name: str) -> str:
    """Return the role that the solver's code shows for this parameter, or ""."""
    use, default = parameter.use, parameter.default
    if "call" in use.operations and (by_name == "K" or (not by_name and parameter.required)):
        return "kernel"
    if "limit" in use.operations and parameter.required and not by_name:
        return "count"
    names_a_kernel = isinstance(default, dict) and any(isinstance(v, str) for v in default.values())
    if any(role_of(key) in KERNEL_SETTINGS for key in use.keys) and not names_a_kernel:
        return "kernel dictionary" if by_name in ("", "kernel", "kernel setting") else ""
    is_exponent = "exponent" in use.operations and parameter.may_be_number
    return "degree" if is_exponent and by_name in ("", "n_features", "n_rows") else ""


def _may_be_matrix(parameter: Parameter) -> bool:
    return parameter.required and not parameter.use.words and "call" not in parameter.use.operations


def _role_if_given(role: str, value: str) -> str:
    """The user's value, and not the name, says whether a parameter takes X, y or K."""
    for part, placeholder in (("K", "{K}"), ("X", "{X}"), ("y", "{y}"), ("y", "{y01}")):
        if placeholder in value:
            return role if role.startswith(("test", "first")) else part
    return "" if role in ("X", "y", "K") else role


def entries_of(
    survey: Survey, name: str, given: Mapping[str, str], problem: Problem
) -> list[list[Entry]]:
    """Return two lists of entries: those named like training code, and others that take data."""
    entries = [replace(entry, given=given) for entry in _named(survey, name)]
    if "." in name or (name and len(entries) == 1):
        return [entries]
    entries = [entry for entry in entries if name or not _is_other_learner(entry)]
    entries += _fed_then_trained(entries)
    entries = [entry for entry in entries if entry.takes_data and not _is_helper(entry)]
    usual = {e.first.owner for e in entries if e.methods[-1:] in USUAL}
    first = [entry for entry in entries if _is_first_rank(entry, entry.first.owner in usual)]
    first += [e for e in entries if e.first.owner not in usual and _trains_when_built(e, first)]
    return [_best_suited(first, problem), [entry for entry in entries if entry not in first]]


def _trains_when_built(entry: Entry, trainers: list[Entry]) -> bool:
    return entry.is_constructor and any(map(entry.calls, trainers))


def _best_suited(entries: list[Entry], problem: Problem) -> list[Entry]:
    """Prefer the entries whose names fit the problem: a regressor, or one with or without ν."""
    entries = [e for e in entries if (e.task or "classification") == problem.kind.task] or entries
    return [e for e in entries if problem.uses("nu") == _takes_nu(e, problem)] or entries


def _takes_nu(entry: Entry, problem: Problem) -> bool:
    """A class with both C and ν solves either problem."""
    return bool(entry.named("nu")) and (problem.uses("nu") or not entry.named("C"))


def is_for_many_classes(entry: Entry) -> bool:
    """Return True if its name is like OneVsRest."""
    return _MANY_CLASSES.search(bare_name(entry.first.owner)) is not None


def variants_of(entry: Entry) -> list[Entry]:
    """Return one entry for each value of a required parameter such as `method`: "smo", "qp", ..."""
    for name in entry.named(""):
        words = [word for word in entry.parameters[name].use.words if word not in _FOR_A_NUMBER]
        if words and entry.parameters[name].required and name not in entry.given:
            return [replace(entry, words={name: word}) for word in words]
    return [entry]


def _named(survey: Survey, name: str) -> list[Entry]:
    """Return entries that match "", "function", "Class", "Class.method" or "Class.feed+train"."""
    routines = {(routine.owner, routine.method): routine for routine in survey.routines}
    wanted, _, methods = name.partition(".")
    if methods:
        steps = [routines.get((wanted, step)) for step in ("__init__", *methods.split("+"))]
        return [Entry(*steps)] if all(steps) else []  # type: ignore[arg-type]
    return [
        Entry(routine)
        if method in ("", "__init__")
        else Entry(routines[owner, "__init__"], routine)
        for (owner, method), routine in routines.items()
        if wanted in ("", owner)
    ]


def _fed_then_trained(entries: list[Entry]) -> list[Entry]:
    """Return the entries with two calls, such as `model.set_data(X, y)` and `model.train()`."""
    trainers = [e for e in entries if e.method and e.speaks_of_training and not e.named("X", "K")]
    return [
        replace(feeder, then=trainer.method)
        for trainer in trainers
        for feeder in entries
        if trainer.method and not any(p.required for p in trainer.method.parameters)
        if feeder.first is trainer.first and _FEEDS.search(bare_name("".join(feeder.methods)))
    ]


def _is_other_learner(entry: Entry) -> bool:
    name = bare_name(entry.first.owner)
    return bool(_OTHER_LEARNER.search(name)) and not re.search("sv[mcr]|smo", name)


def _own_word(routine: Routine) -> str:
    """Return its bare name. Python puts the class's name in front of a method such as __step."""
    return bare_name(routine.method.removeprefix(f"_{routine.owner}__") or routine.owner)


def _is_helper(entry: Entry) -> bool:
    last = entry.steps[-1]
    starts = entry.named("first w", "first b", "first alpha")
    needs_an_answer = any(parameter.name in starts for parameter in last.parameters)
    if entry.is_constructor:
        return needs_an_answer  # it only holds the state
    word = _own_word(last)
    takes_a_row = any(p.name in ("i", "j", "i1", "i2") for p in last.parameters)
    is_getter = word.startswith("get") and (entry.method or not entry.named("C", "lambda"))
    if _DOES_OTHER_WORK.search(word) or takes_a_row or is_getter or "self" in entry.parameters:
        return True
    is_aside = needs_an_answer or last.method.startswith("_") or "kernel" in word
    return is_aside and not _TRAINS.search(word)


def _is_first_rank(entry: Entry, has_usual_method: bool) -> bool:
    """Whether this is probably the solver. If its class has `fit`, no other method counts."""
    return entry.methods[-1:] in USUAL if has_usual_method else entry.speaks_of_training
