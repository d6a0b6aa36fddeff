"""Decide which problems can be passed to a solver, and say why the others are skipped."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import is_sparse
from qp_svm.errors import BadInput
from qp_svm.problem import SVM_PARAMETERS
from validation.answers.estimators import estimator_of, types_of
from validation.cases.case import FORMULATION, class_factors, formulation, own_numbers
from validation.portable.arrays import MAX_DENSE_CELLS
from validation.solvers import placeholders
from validation.solvers.names import KERNEL_NAMES
from validation.solvers.parameters import Parameters
from validation.solvers.stating import own_problem, said_by

PROBLEM_PARAMETERS = ("C", "kernel", "gamma", "degree", "coef0", "sample_weight")
_NUMBERS = ("C", "gamma", "degree", "coef0")  # a `gamma` that is a function is a step size
MAX_GRAM_ROWS = 10_000  # 800 MB


@dataclass(frozen=True)
class Abilities(Parameters):
    """A solver's parameters, and which problems they can describe."""

    # These three fields describe all the problems of one run.
    numbers: frozenset[str] = frozenset()  # "nu" and "epsilon", if any problem uses them
    varied: frozenset[str] = frozenset()  # the keywords of `FORMULATION` in which they differ
    given: frozenset[str] = frozenset()  # the parameters that get a value in some problem

    def implied(self, said: Mapping[str, Any], on_data: bool = False) -> dict[str, Any]:
        """Return the keywords of `Problem` that the solver implies. `said` has the user's options.

        An estimator's default ν or ε is used only with the user's data (`on_data`). The suite's
        cases have their own.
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
        if "sigma" in self.fixed_inside:
            implied["gamma"] = placeholders.gamma_of(self.constants["sigma"])
        uses = SVM_PARAMETERS.get({**FORMULATION, **implied, **said}["svm"], ())
        numbers = (
            {**self.defaults, **self.constants}
            if on_data and types_of(self.lineage)
            else self.constants
        )
        for name in {"nu", "epsilon"}.intersection(uses, numbers):
            implied |= {} if numbers[name] is None else {name: numbers[name]}
        return implied

    @cached_property
    def takes_all(self) -> bool:
        """Return True for a solver like fit(X, y, **options). It is given the whole problem."""
        parts = {*PROBLEM_PARAMETERS, "K", *self.numbers}
        return self.open and not parts & {*self._own_names, *self.told}

    @cached_property
    def names(self) -> frozenset[str]:
        """Return the parts of a problem that can be passed to it, by our names, such as "C"."""
        return self.told | self._keywords

    @cached_property
    def _keywords(self) -> frozenset[str]:
        """Return the keywords that it takes with our meaning, such as `gamma` for γ."""
        handed_on = (*PROBLEM_PARAMETERS, *FORMULATION, *self.numbers) if self.takes_all else ()
        loose = self.constants.keys() - set(self.parameters) if self.open else ()
        return frozenset({*self._own_names, *loose, *handed_on}.difference(self.expressions))

    @property
    def _own_names(self) -> set[str]:
        names = set(self.parameters).difference(self.expressions, self.spelling)
        names -= {name for name in _NUMBERS if self.defaults.get(name) == "<function>"}
        # a K with a default, such as K=5 folds, is no kernel matrix
        return names if self.defaults.get("K") is None else names - {"K"}

    def why_not(self, problem: Problem, precomputed: bool) -> str:
        """Return the reason why this problem cannot be passed to the solver, or "" if it can.

        Few solvers that take `kernel` know "precomputed": they get it only if `precomputed`.
        """
        if reason := next(self._objections(problem), "") or self._why_not_formulation(problem):
            return reason
        if problem.sample_weight is not None and "sample_weight" not in self.names:
            if problem.arguments["sample_weight"] is not None:
                return _no_parameter("sample_weight")
            if "class_weight" not in self.names:
                return _no_parameter("class_weight or sample_weight")
        for test in (self._why_not_in_tables, self._why_not_constants, self._why_not_data):
            if reason := test(problem):
                return reason
        if "K" in self.names:
            too_many = problem.n_rows > MAX_GRAM_ROWS
            return f"K is not formed for more than {MAX_GRAM_ROWS:,} rows" if too_many else ""
        return self._why_not_kernel(problem, precomputed)

    @property
    def takes_sparse(self) -> bool:
        """Return True if sparse data is passed to it without being made dense."""
        return self.accepts_sparse or self.wants_sparse

    def _gets_sparse(self, problem: Problem) -> bool:
        is_kept = self.accepts_sparse and is_sparse(problem.X)
        return is_kept or (self.wants_sparse and problem.kernel != "precomputed")

    def _lacks(self, part: str) -> str:
        return (
            f"no parameter of {self.solver} takes {part}, by its name or as one of its first two "
            f"arguments: give --arg NAME={{{part}}}, or run `{self.init_command}`"
        )

    def _objections(self, problem: Problem) -> Iterator[str]:
        """Yield each reason why the solver's class or arguments are for a different problem."""
        kind = formulation(problem)
        if not {"X", "K"} & (self.told | self.names):
            yield self._lacks("X")
        if (types := types_of(self.lineage)) and problem.svm not in types:
            yield (
                f"{self.lineage[0]} is an estimator of {' or '.join(types)}, and the problem is "
                f"{problem.svm} (from Python, take the cases from suite(svm={types[0]!r}))"
            )
        if "y" not in self.told and problem.has_y:
            yield self._lacks("y") + ", unless it is for --svm one-class"
        fixed = [
            name
            for name, keyword, value in said_by(self.constants)
            if (kind[keyword] == "none" if value is True else kind[keyword] != value)
        ]
        numbers = [name for name in own_numbers(problem) if name != "C"]
        if problem.intercept == "penalised":
            numbers.append("intercept_scaling")
        fixed += [
            n for n in numbers if n in self.constants and self.constants[n] != getattr(problem, n)
        ]
        for name in fixed:
            yield f"{name} = {self.constants[name]!r} makes it another problem than the case's"
        if self._class_weight is not None and not _is_weighed(problem, self._class_weight):
            yield f"class_weight = {self._class_weight!r} makes it another problem than the case's"

    def _why_not_formulation(self, problem: Problem) -> str:
        """Return why the formulation cannot be passed, or "".

        If all cases have the same formulation, we assume that it is the one that the solver solves.
        """
        told = set(self.names)
        if problem.intercept == "none" and "fit_intercept" in told:
            told.add("intercept")
        for name, value in formulation(problem).items():
            if name in self.varied - told and value != (FORMULATION | self._own)[name]:
                return f"the cases differ in {name}, and {_no_parameter('that')}"
        if math.isinf(problem.C):
            if "lambda" in self.used:
                return "the solver takes λ for C, and no λ states the hard margin"
            is_liblinear = estimator_of(self.lineage).startswith("Linear")
            return "LinearSVC takes no infinite C" if is_liblinear else ""
        for name in own_numbers(problem):
            if name not in self.names:
                so = ", so it gets only hard margins" if problem.kind.can_be_hard else ""
                return _no_parameter(name) + so
        return ""

    def _why_not_constants(self, problem: Problem) -> str:
        """Return a reason to skip the case if a constant, such as --arg C=1, differs from its
        value.
        """
        parts = {*own_numbers(problem), "kernel", *problem.kernel_parameters}
        applies = {"lambda": "C" in parts, "sigma": problem.kernel == "rbf"}
        for name, given in self.constants.items():
            placeholder = self.spelling.get(name, name)
            if placeholder in ("kernel", "kernel_function"):
                fits = KERNEL_NAMES.get(str(given), given) == problem.kernel
            elif name in {*self.spelling, *self.fixed_inside} and placeholder in applies:
                value = placeholders.value_of(placeholder, problem, 0)
                fits = not applies[placeholder] or (
                    isinstance(given, int | float) and math.isclose(given, value, rel_tol=1e-9)
                )
            else:
                fits = placeholder not in parts or given == getattr(problem, placeholder)
            if not fits:
                return f"the call is only for {name} = {given!r}"
        return ""

    def _why_not_data(self, problem: Problem) -> str:
        if "y01" in self.asked and (problem.is_regressor or problem.is_multiclass):
            return "{y01} is for two classes"
        is_named = problem.kernel_name not in ("precomputed", "callable")
        if "kernel_function" in self.used and not is_named:
            return f"the call passes a kernel function, which cannot be {problem.kernel_name}"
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
                return f"{_no_parameter('the kernel or K')}, so it gets only the {only} kernel"
        if callable(problem.kernel):
            return f"{_no_parameter('K')}, which a callable kernel needs"
        if problem.kernel == "precomputed" and not precomputed:
            return "a precomputed kernel needs K, or --kernel precomputed"
        passed = self._parts_passed_for(problem.kernel)
        for name in problem.kernel_parameters:
            if name in passed:
                continue
            if (problem.kernel, name) != ("poly", "gamma"):
                return f"the call does not pass on the {name} of the {problem.kernel} kernel"
            if problem.gamma != 1:
                return "the call is only for the polynomials whose gamma is 1"
        return ""

    def _parts_passed_for(self, kernel: str) -> set[str]:
        """Return `names`, without what the call passes only for other kernels."""
        used = self.used | self.fixed_inside
        for value in self.args.values():
            used -= placeholders.placeholders_in(value)
        for source in self.expressions.values():
            used |= placeholders.used_for(kernel, source) or set()
        if kernel != "rbf":  # σ describes only the RBF kernel
            used.discard("sigma")
        by_placeholder = {part for name in used for part in placeholders.parts_told(name)}
        otherwise = self._keywords | (self.names - self.told)
        return by_placeholder | otherwise

    def _why_not_in_tables(self, problem: Problem) -> str:
        for name, source in self.expressions.items():
            if placeholders.used_for(problem.kernel_name, source) is None:
                return f"the call gives {name} no value for the {problem.kernel_name} kernel"
        return ""

    @cached_property
    def _own(self) -> dict[str, Any]:
        """Return the keywords of `Problem` that the solver's class and settings imply.

        A function's defaults are ignored.
        """
        settings = {**self.defaults, **self.constants} if self.lineage else self.constants
        return own_problem(self.lineage, self.parameters, settings)

    @property
    def _class_weight(self) -> Any:
        return self.constants.get("class_weight", self.defaults.get("class_weight"))


def _no_parameter(part: str) -> str:
    """The solver may well take this part, under a name that we do not know."""
    return f"we know of no parameter for {part}"


def _is_weighed(problem: Problem, class_weight: Any) -> bool:
    """Whether the problem has these class weights."""
    try:
        return np.array_equal(problem.replace(class_weight=class_weight).weights, problem.weights)
    except BadInput:  # the weights use the file's labels, and the problem uses ±1
        return class_factors(problem) is not None
