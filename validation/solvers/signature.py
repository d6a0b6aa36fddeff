"""Which problems a solver's parameters can express, and the values that it is given."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import is_sparse
from qp_svm.errors import BadInput
from qp_svm.problem import SVM_PARAMETERS
from validation.answers.estimators import estimator_of, types_of
from validation.answers.taking import kernel_of
from validation.cases.case import FORMULATION, class_factors, formulation, own_numbers
from validation.portable.arrays import MAX_DENSE_CELLS
from validation.solvers import placeholders
from validation.solvers.names import KERNEL_NAMES
from validation.solvers.parameters import Parameters
from validation.solvers.stating import WORDS, own_problem, said_by, spelt

PROBLEM_PARAMETERS = ("C", "kernel", "gamma", "degree", "coef0", "sample_weight")
SEEDS = ("seed", "random_state")
_NUMBERS = ("C", "gamma", "degree", "coef0")  # a `gamma` that is a function is a step size
MAX_GRAM_ROWS = 10_000  # 800 MB


@dataclass(frozen=True)
class Signature(Parameters):
    """A solver's parameters, as they bear on problems."""

    # About the problems of one run:
    numbers: frozenset[str] = frozenset()  # which of nu and epsilon any of them has
    varied: frozenset[str] = frozenset()  # the keywords of `FORMULATION` in which they differ
    given: frozenset[str] = frozenset()  # the parameters that any of them fills

    def implied(self, said: Mapping[str, Any], on_data: bool = False) -> dict[str, Any]:
        """The keywords of `Problem` that the solver stands for, given what the user `said`.

        An estimator's own ν or ε counts only `on_data`: each of the suite's cases has its own.
        """
        understood = {name for name, _, _ in said_by(self.constants)}
        for name in ("svm", "intercept", "fit_intercept", "loss"):
            keyword = name.removeprefix("fit_")
            if name in self.constants.keys() - understood and keyword not in said:
                raise BadInput(
                    f"{name} = {self.constants[name]!r} may make it another problem: "
                    f"say which with --{keyword} (from Python, suite({keyword}=...))"
                )
        implied = dict(self._own)
        if self._class_weight is not None:
            if "class_weight" in said:
                raise BadInput("give --class-weight or the solver's own class_weight, not both")
            implied["class_weight"] = self._class_weight
        uses = SVM_PARAMETERS.get({**FORMULATION, **implied, **said}["svm"], ())
        numbers = (
            {**self.defaults, **self.constants}
            if on_data and types_of(self.lineage)
            else self.constants
        )
        for name in {"nu", "epsilon"}.intersection(uses, numbers):
            implied |= {} if numbers[name] is None else {name: numbers[name]}
        return implied

    def for_run(self, problems: Sequence[Problem]) -> "Signature":
        """Refuses a solver that is for other problems, or that needs more than these can give."""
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

    def _lacks(self, part: str) -> str:
        return (
            f"no parameter of {self.solver} takes {part}, by its name or as one of its first two "
            f"arguments: give --arg NAME={{{part}}}, or run `{self.init_command}`"
        )

    def at_setting(self, setting: Mapping[str, Any]) -> "Signature":
        """With other values for some of the arguments that the user gave."""
        return replace(self, args={**self.args, **setting}) if setting else self

    def with_args(self, args: Mapping[str, str]) -> "Signature":
        """As if the user had given these too."""
        data = [{n: part for n, part in step.items() if n not in args} for step in self.data]
        parameters = list(dict.fromkeys([*self.parameters, *args]))
        return replace(self, args={**self.args, **args}, parameters=parameters, data=data)

    @cached_property
    def roles(self) -> dict[str, str]:
        """The parameters that are filled by their names, each with what it gets."""
        own = {name: "seed" if name in SEEDS else name for name in sorted(self.given)}
        return own | self.spelling

    @property
    def labels_parameter(self) -> str:
        names = (name for step in self.data for name, part in step.items() if part == "y")
        return next((name for name in names if name.isidentifier()), "")

    @property
    def guesses(self) -> dict[str, str]:
        """The parameters whose names may mislead, each with the `--arg` that leaves it alone."""
        guesses = {}
        for name, role in self.roles.items():
            is_optional = name in self.defaults
            chooses_kernel = role in ("gamma", "degree") and "kernel" not in self.names
            is_other_name = role in ("lambda", "K", "kernel_function") or (role == "C" != name)
            if role == "sigma" or chooses_kernel or (is_other_name and is_optional):
                default = self.defaults.get(name, 0.5)
                if name not in self.args and (default is None or type(default) in (int, float)):
                    guesses[name] = f"{{={default}}}"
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
        """Such as "SVM(C={C}).fit({X}, {y})"."""
        text, calls = self.call_text, []
        rest = [name for name in text if not any(name in step for step in self.steps)]
        attributes = [name for name in rest if name.startswith(".")]
        fixed = [name for name in rest if name in self.fixed_inside and not self.open]
        for step, data in zip(self.steps, self.data, strict=True):
            names = [name for name in step if name in text]
            if step is self.steps[-1]:
                names += [name for name in rest if name not in attributes + fixed]
            is_leading = [
                set(step[: step.index(n) + 1]) <= data.keys() if n in step else False for n in names
            ]
            words = [
                text[n] if lead else f"{n}={text[n]}"
                for n, lead in zip(names, is_leading, strict=True)
            ]
            calls.append(f"({', '.join(words)})")
        name = self.solver.rpartition(":")[2].partition("+")[0].removesuffix(f".{self.method}")
        called = name + f".{self.method}".join(calls)
        called += "".join(f", then .{method}()" for method in self.then)
        called += "".join(f", with {name} = {text[name]}" for name in attributes)
        return called + "".join(f", whose own {name} is {text[name]}" for name in fixed)

    @cached_property
    def takes_all(self) -> bool:
        """As fit(X, y, **options), it names no part of the problem, and is trusted to read all."""
        parts = {*PROBLEM_PARAMETERS, "K", *self.numbers}
        return self.open and not parts & {*self._own_names, *self.told}

    @cached_property
    def names(self) -> frozenset[str]:
        """What it can be told, under our names."""
        return self.told | self._keywords

    @cached_property
    def _keywords(self) -> frozenset[str]:
        """The keywords that it takes in our sense."""
        handed_on = (*PROBLEM_PARAMETERS, *FORMULATION, *self.numbers) * self.takes_all
        loose = self.constants.keys() - set(self.parameters) if self.open else ()
        return frozenset({*self._own_names, *loose, *handed_on}.difference(self.expressions))

    @property
    def _own_names(self) -> set[str]:
        names = set(self.parameters).difference(self.expressions, self.spelling)
        names -= {name for name in _NUMBERS if self.defaults.get(name) == "<function>"}
        return names if self.defaults.get("K") is None else names - {"K"}  # as in K=5 folds

    @property
    def left_alone(self) -> dict[str, Any]:
        """The parameters that keep their defaults, with those. Another problem's are left out."""
        filled = {*self.given, *self.args, *PROBLEM_PARAMETERS, *self.spelling}
        if "svm" in self.given and "svm" in self.parameters:  # then they are no tolerances
            filled |= {"nu", "epsilon"}
        filled.add("intercept_scaling")
        return {name: value for name, value in self.defaults.items() if name not in filled}

    def why_not(self, problem: Problem, precomputed: bool) -> str:
        """Why the solver cannot be told this problem, or "" if it can.

        Few solvers that take `kernel` know "precomputed": they get it only if `precomputed`.
        """
        if reason := next(self._objections(problem), "") or self._why_not_formulation(problem):
            return reason
        if problem.sample_weight is not None and "sample_weight" not in self.names:
            if problem.arguments["sample_weight"] is not None:
                return "the solver takes no sample_weight"
            if "class_weight" not in self.names:
                return "the solver takes neither class_weight nor sample_weight"
        if reason := self._why_not_constants(problem) or self._why_not_data(problem):
            return reason
        if "K" in self.names:
            too_many = problem.n_rows > MAX_GRAM_ROWS
            return f"K is not formed for more than {MAX_GRAM_ROWS:,} rows" if too_many else ""
        return self._why_not_kernel(problem, precomputed)

    def call(self, problem: Problem, seed: int, returns: Sequence[str] = ()) -> dict[str, Any]:
        """All that `portable.calling.attempt` needs for one call, apart from X and y."""
        values, expressions = self._values(problem, seed), dict(self.expressions)
        asked = self.asked.union(*map(placeholders.placeholders_in, returns))
        known = {n: placeholders.value_of(n, problem, seed) for n in asked - {"X", "y"}}
        values |= {n: v for n, v in self.constants.items() if self.open or n in self.parameters}
        if "K" in self._keywords:
            values["K"] = placeholders.value_of("K", problem, seed)
        for name, placeholder in self.spelling.items():
            value = placeholders.value_of(placeholder, problem, seed)
            if placeholder == "kernel_function":
                known[placeholder], expressions[name] = value, f"_{placeholder}"
            else:
                values.setdefault(name, self._as_it_spells(name, value))
        for_C = [name for name in values if self.spelling.get(name, name) == "C"]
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
        """Its ways to predict likely want their points in the form in which it got its rows."""
        texts = [self.args[name] for name in self.expressions]
        if any("X" in step.values() for step in self.data) or "{X}" in texts:
            return "{points}"
        for text in texts:
            if placeholders.placeholders_in(text) == {"X"}:
                return text.replace("{X}", "{points}")
        return "np.array({points})" if "X" in self.told else "{K_points}"

    @property
    def takes_sparse(self) -> bool:
        """Whether sparse rows reach it as such."""
        return self.accepts_sparse or self.wants_sparse

    def _gets_sparse(self, problem: Problem) -> bool:
        is_kept = self.accepts_sparse and is_sparse(problem.X)
        return is_kept or (self.wants_sparse and problem.kernel != "precomputed")

    def _as_it_spells(self, name: str, value: Any) -> Any:
        """A kernel's name as the parameter's default has it, such as "gaussian"."""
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
        """All that it is given but K, the weights and the user's own arguments."""
        numbers = {*own_numbers(problem), *{"C", *self.numbers}.intersection(self.required)}
        names = ["kernel", "gamma", "degree", "coef0", *sorted(numbers)]
        values = {name: getattr(problem, name) for name in names} | dict.fromkeys(SEEDS, seed)
        # The textbook's problem needs no word, but to override a default that says otherwise.
        # Any other default, such as loss=my_function, may be about something else.
        stated = {name for name, _, _ in said_by(self.defaults)} | {*self.required}
        stated |= {n for n, value in formulation(problem).items() if value != FORMULATION[n]}
        if problem.intercept != "free":
            stated.add("fit_intercept")
        if problem.intercept == "penalised" and "intercept_scaling" in self.parameters:
            stated.add("intercept_scaling")
        words = spelt(problem, self.defaults, as_sklearn="fit_intercept" in self.names)
        values |= {name: words[name] for name in WORDS if name in stated}
        return {n: self._as_it_spells(n, v) for n, v in values.items() if n in self._keywords}

    def _objections(self, problem: Problem) -> Iterator[str]:
        """How the solver's class or its arguments make it a solver of another problem."""
        kind = formulation(problem)
        if not {"X", "K"} & (self.told | self.names):
            yield self._lacks("X")
        if (types := types_of(self.lineage)) and problem.svm not in types:
            yield (
                f"{self.lineage[0]} is an estimator of {' or '.join(types)}, and the problem is "
                f"{problem.svm} (from Python, take the cases from suite(svm={types[0]!r}))"
            )
        if "y" not in self.told and problem.svm != "one-class":
            yield self._lacks("y") + ", unless it is for --svm one-class"
        fixed = [
            name
            for name, keyword, value in said_by(self.constants)
            if (kind[keyword] == "none" if value is True else kind[keyword] != value)
        ]
        numbers = [name for name in own_numbers(problem) if name != "C"]
        numbers += ["intercept_scaling"] * (problem.intercept == "penalised")
        fixed += [
            n for n in numbers if n in self.constants and self.constants[n] != getattr(problem, n)
        ]
        for name in fixed:
            yield f"{name} = {self.constants[name]!r} makes it another problem than the case's"
        if self._class_weight is not None and not _is_weighed(problem, self._class_weight):
            yield f"class_weight = {self._class_weight!r} makes it another problem than the case's"

    def _why_not_formulation(self, problem: Problem) -> str:
        """In a run of one formulation, the user has said that it is the solver's."""
        told = set(self.names)
        if problem.intercept == "none" and "fit_intercept" in told:
            told.add("intercept")
        for name, value in formulation(problem).items():
            if name in self.varied - told and value != (FORMULATION | self._own)[name]:
                return f"the cases differ in {name}, and the solver takes no such parameter"
        if math.isinf(problem.C):
            if "lambda" in self.used:
                return "the solver takes λ for C, and no λ states the hard margin"
            is_liblinear = estimator_of(self.lineage).startswith("Linear")
            return "LinearSVC takes no infinite C" if is_liblinear else ""
        for name in own_numbers(problem):
            if name not in self.names:
                so = ", so it gets only hard margins" * (problem.svm == "c-svc")
                return f"the solver takes no {name}{so}"
        return ""

    def _why_not_constants(self, problem: Problem) -> str:
        """A constant for a part of the problem selects the cases that have that value."""
        parts = {*own_numbers(problem), "kernel", *problem.kernel_parameters}
        for name, given in self.constants.items():
            placeholder = self.spelling.get(name, name)
            if placeholder in ("kernel", "kernel_function"):
                fits = KERNEL_NAMES.get(str(given), given) == problem.kernel
            elif name in self.spelling and placeholder in placeholders.CONVENTIONS:
                value = placeholders.value_of(placeholder, problem, 0)
                fits = not parts.issuperset(placeholders.parts_told(placeholder)) or (
                    isinstance(given, int | float) and math.isclose(given, value, rel_tol=1e-9)
                )
            else:
                fits = placeholder not in parts or given == getattr(problem, placeholder)
            if not fits:
                return f"{name} is fixed at {given!r}"
        return ""

    def _why_not_data(self, problem: Problem) -> str:
        if "y01" in self.asked and (problem.is_regressor or problem.is_multiclass):
            return "{y01} is for two classes"
        is_named = problem.kernel_name not in ("precomputed", "callable")
        if "kernel_function" in self.used and not is_named:
            return f"the solver calls its kernel, which therefore cannot be {problem.kernel_name}"
        is_too_large = problem.n_rows * problem.n_features > MAX_DENSE_CELLS
        if is_too_large and not self._gets_sparse(problem):
            return (
                f"X is sparse, and over {MAX_DENSE_CELLS:,} cells are not made dense: give "
                "--sparse (from Python, sparse=True) if the solver takes a SciPy CSR matrix"
            )
        return ""

    def _why_not_kernel(self, problem: Problem, precomputed: bool) -> str:
        if "kernel" not in self.names:
            only = (
                "poly" if "degree" in self.names else "rbf" if "gamma" in self.names else "linear"
            )
            if problem.kernel != only:
                gets = f"so it gets only the {only} kernel"
                return f"the solver takes no kernel or K, {gets}"
        if callable(problem.kernel):
            return "the solver takes no K, which a callable kernel needs"
        if problem.kernel == "precomputed" and not precomputed:
            return "a precomputed kernel needs K, or --kernel precomputed"
        for name in problem.kernel_parameters:
            unseen = problem.kernel == "poly" and name == "gamma" and problem.gamma == 1
            only_sigma = name == "gamma" and problem.kernel != "rbf" and self._has_only_sigma
            if (name not in self.names or only_sigma) and not unseen:
                return f"the solver takes no {name}, which the {problem.kernel} kernel needs"
        return ""

    @property
    def _has_only_sigma(self) -> bool:
        """σ states the γ of no kernel but the RBF."""
        others = {"gamma", "kernel_function"} & (self.used | self._keywords)
        return "sigma" in self.used and not others

    @cached_property
    def _own(self) -> dict[str, Any]:
        """A function's defaults state no problem: it is given the case's in their place."""
        settings = {**self.defaults, **self.constants} if self.lineage else self.constants
        return own_problem(self.lineage, self.parameters, settings)

    @property
    def _class_weight(self) -> Any:
        return self.constants.get("class_weight", self.defaults.get("class_weight"))


def _is_weighed(problem: Problem, class_weight: Any) -> bool:
    """Whether the problem has these class weights."""
    try:
        return np.array_equal(problem.replace(class_weight=class_weight).weights, problem.weights)
    except BadInput:  # they name the classes as the data file did, and the problem has them as ±1
        return class_factors(problem) is not None
