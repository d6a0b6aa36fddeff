"""The values that a solver is given for a problem, and that call as text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.taking import kernel_of
from validation.cases.case import FORMULATION, class_factors, formulation, own_numbers
from validation.solvers import placeholders
from validation.solvers.abilities import PROBLEM_PARAMETERS, Abilities
from validation.solvers.names import KERNEL_NAMES
from validation.solvers.stating import WORDS, said_by, spelt

SEEDS = ("seed", "random_state")


@dataclass(frozen=True)
class Signature(Abilities):
    """How a solver is called: which value each of its parameters gets."""

    def for_run(self, problems: Sequence[Problem]) -> "Signature":
        """Return the signature for these problems.

        Raises BadInput if the solver is for other problems, or a required parameter has no value.
        """
        kinds = [formulation(problem) for problem in problems]
        bound = replace(
            self,
            numbers=frozenset(name for p in problems for name in own_numbers(p)) - {"C"},
            varied=frozenset(n for n in FORMULATION if len({kind[n] for kind in kinds}) > 1),
        )
        objections = [next(bound._objections(problem), "") for problem in problems]
        if all(objections) if bound.varied else any(objections):  # a mixed run skips the others
            raise BadInput(next(filter(None, objections)))
        given = {name for problem in problems for name in bound._values(problem, 0)}
        given |= {"K", "class_weight", "sample_weight"} & bound._keywords
        given |= self.spelling.keys()
        if missing := [name for name in self.required if name not in {*given, *self.args}]:
            raise BadInput(bound._needs(missing))
        return replace(bound, given=frozenset(given))

    def _needs(self, missing: Sequence[str]) -> str:
        options = " ".join(f"--arg {name}=VALUE" for name in missing)
        message = f"{self.solver} needs {', '.join(missing)}: give {options} (from Python, args=)"
        if {"nu", "epsilon"}.intersection(missing):
            message += ", or --svm if it solves another problem than c-svc"
        return f"{message}. `{self.init_command}` looks for the values"

    def at_setting(self, setting: Mapping[str, Any]) -> "Signature":
        """Return a copy with other values for some of the user's arguments."""
        return replace(self, args={**self.args, **setting}) if setting else self

    def with_args(self, args: Mapping[str, str]) -> "Signature":
        """Return a copy with these extra arguments, as if the user had given them."""
        data = [{n: part for n, part in step.items() if n not in args} for step in self.data]
        parameters = list(dict.fromkeys([*self.parameters, *args]))
        return replace(self, args={**self.args, **args}, parameters=parameters, data=data)

    @cached_property
    def roles(self) -> dict[str, str]:
        """Map each parameter that is filled by its name to the placeholder that it gets."""
        own = {name: "seed" if name in SEEDS else name for name in sorted(self.given)}
        return own | self.spelling

    @property
    def labels_parameter(self) -> str:
        names = (name for step in self.data for name, part in step.items() if part == "y")
        return next((name for name in names if name.isidentifier()), "")

    @property
    def guesses(self) -> dict[str, str]:
        """Return the parameters whose names we may have misread, each with an `--arg` that undoes
        that.
        """
        guesses = {}
        for name, role in self.roles.items():
            is_optional = name in self.defaults
            chooses_kernel = role in ("gamma", "degree") and "kernel" not in self.names
            is_other_name = role in ("lambda", "K", "kernel_function") or (role == "C" != name)
            if role == "sigma" or chooses_kernel or (is_other_name and is_optional):
                default = self.defaults.get(name, 0.5)
                if name not in self.args and not str(default).startswith("<"):  # as in <function>
                    guesses[name] = f"{{={default!r}}}"
        return guesses

    @cached_property
    def call_text(self) -> dict[str, str]:
        """Each parameter that is given a value, with that value as `--arg` would write it."""
        data = {name: f"{{{part}}}" for step in self.data for name, part in step.items()}
        named = {name: f"{{{role}}}" for name, role in self.roles.items()}
        given = {name: repr(value) for name, value in self.constants.items()}
        return data | named | given | {name: self.args[name] for name in self.expressions}

    @property
    def called_as(self) -> str:
        """Return the call as text, such as "SVM(C={C}).fit({X}, {y})"."""
        text = self.call_text
        rest = [name for name in text if not any(name in step for step in self.steps)]
        attributes = [name for name in rest if name.startswith(".")]
        fixed = [name for name in rest if name in self.fixed_inside and not self.open]
        calls = [self._arguments(place) for place in range(len(self.steps))]
        loose = [name for name in rest if name not in attributes + fixed]
        calls[self.open_step] += [f"{name}={text[name]}" for name in loose]
        name = self.solver.rpartition(":")[2].partition("+")[0].removesuffix(f".{self.method}")
        called = name + f".{self.method}".join(f"({', '.join(words)})" for words in calls)
        called += "".join(f", then .{method}()" for method in self.then)
        called += "".join(f", where .{name}(…) is {name}(model, …)" for name in self.functions)
        called += "".join(f", with {name} = {text[name]}" for name in attributes)
        return called + "".join(f", only for {name} = {text[name]}" for name in fixed)

    def _arguments(self, place: int) -> list[str]:
        """Return one step's arguments as text. X and y have no keyword if they come first."""
        words, is_leading = [], True
        for name in self.steps[place]:
            is_leading = is_leading and name in self.data[place]
            if name in self.call_text:
                words.append(
                    self.call_text[name] if is_leading else f"{name}={self.call_text[name]}"
                )
        return words

    @property
    def left_alone(self) -> dict[str, Any]:
        """Return the settings that keep their defaults, such as tol.

        Parts of the problem are left out.
        """
        filled = {*self.given, *self.args, *PROBLEM_PARAMETERS, *self.spelling}
        # with `svm`, nu and epsilon are not tolerances
        if "svm" in self.given and "svm" in self.parameters:
            filled |= {"nu", "epsilon"}
        filled.add("intercept_scaling")
        return {name: value for name, value in self.defaults.items() if name not in filled}

    def call(self, problem: Problem, seed: int, returns: Sequence[str] = ()) -> dict[str, Any]:
        """All that `portable.calling.attempt` needs for one call, apart from X and y."""
        values, expressions = self._values(problem, seed), dict(self.expressions)
        asked = self.asked.union(*map(placeholders.placeholders_in, returns))
        known = {n: placeholders.value_of(n, problem, seed) for n in asked - {"X", "y"}}
        for name, value in self.constants.items():  # The others describe constants in its code.
            if self.open or name in self.parameters or name.startswith("."):
                values[name] = value
        if "K" in self._keywords:
            values["K"] = placeholders.value_of("K", problem, seed)
        for name, placeholder in self.spelling.items():
            value = placeholders.value_of(placeholder, problem, seed)
            if placeholder == "kernel_function":
                known[placeholder], expressions[name] = value, f"_{placeholder}"
            else:
                values.setdefault(name, self._as_it_spells(name, value))
        for_C = [name for name in values if self.spelling.get(name, name) == "C"]
        for_C += [name for name, source in expressions.items() if source == "_C"]
        sparse = self._gets_sparse(problem)
        return {
            "data": self.data,  # for each step, which parameters take X and y
            "values": values | self.weights(problem),
            "expressions": expressions,
            "known": known,  # the placeholders that the expressions use
            "sparse": sparse,
            "form": self._form_of_points,
            "kernel": kernel_of(problem),
            "has_columns": problem.is_multiclass,
            "if_inf_breaks": dict.fromkeys(for_C) if math.isinf(problem.C) else {},
            "C_defaults_to_None": any(self.defaults.get(name, 0) is None for name in for_C),
        }

    @property
    def _form_of_points(self) -> str:
        """Return the form of the points to predict.

        We assume that it is the form in which it got X.
        """
        texts = [self.args[name] for name in self.expressions]
        if any("X" in step.values() for step in self.data) or "{X}" in texts:
            return "{points}"
        for text in texts:
            if placeholders.placeholders_in(text) == {"X"}:
                return text.replace("{X}", "{points}")
        return "np.array({points})" if "X" in self.told else "{K_points}"

    def _as_it_spells(self, name: str, value: Any) -> Any:
        """Return a kernel's name in the spelling of the parameter's default, such as "gaussian"."""
        default = str(self.defaults.get(name))
        return default if isinstance(value, str) and KERNEL_NAMES.get(default) == value else value

    def weights(self, problem: Problem) -> dict[str, Any]:
        """Class weights go to `class_weight` if it has that, and else into `sample_weight`."""
        weights: dict[str, Any] = {"sample_weight": problem.sample_weight}
        has_own = "class_weight" in self._keywords and "sample_weight" not in self.asked
        if has_own and (factors := class_factors(problem)):
            own = problem.arguments["sample_weight"]
            weights["sample_weight"] = None if own is None else own.astype(float)
            weights["class_weight"] = {label: float(factor) for label, factor in factors.items()}
            # Libraries differ on whether "balanced" counts the rows by their weights.
            if own is None and isinstance(problem.arguments["class_weight"], str):
                weights["class_weight"] = "balanced"
        elif "class_weight" in self.required:
            weights["class_weight"] = None
        if "sample_weight" not in self._keywords:
            del weights["sample_weight"]
        elif weights["sample_weight"] is None:
            del weights["sample_weight"]
            if "sample_weight" in self.required:
                weights["sample_weight"] = np.ones(problem.n_rows)
        return weights

    def _values(self, problem: Problem, seed: int) -> dict[str, Any]:
        """Return the keyword arguments, except K, the weights and the user's own."""
        numbers = {*own_numbers(problem), *{"C", *self.numbers}.intersection(self.required)}
        names = ["kernel", "gamma", "degree", "coef0", *sorted(numbers)]
        values = {name: getattr(problem, name) for name in names} | dict.fromkeys(SEEDS, seed)
        # For the usual C-SVC we pass `loss` and the like only if the default names another
        # formulation. An unknown default, such as loss=my_function, may mean something else, and is
        # kept.
        stated = {name for name, _, _ in said_by(self.defaults)} | {*self.required}
        stated |= {n for n, value in formulation(problem).items() if value != FORMULATION[n]}
        if problem.intercept != "free":
            stated.add("fit_intercept")
        if problem.intercept == "penalised" and "intercept_scaling" in self.parameters:
            stated.add("intercept_scaling")
        words = spelt(problem, self.defaults, as_sklearn="fit_intercept" in self.names)
        values |= {name: words[name] for name in WORDS if name in stated}
        return {n: self._as_it_spells(n, v) for n, v in values.items() if n in self._keywords}
