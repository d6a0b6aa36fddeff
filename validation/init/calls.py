"""The state of the search for the arguments with which to call one function or class."""

from collections.abc import Callable, Collection
from contextlib import suppress

from qp_svm import Problem
from validation.init import forms, kernel_forms
from validation.init.entries import KERNEL_SETTINGS
from validation.init.forms import Args
from validation.init.obstacles import Obstacle
from validation.init.samples import Sample, solvable_with
from validation.init.trials import Trial, Trials
from validation.solvers.placeholders import gamma_of

MAX_TIMEOUTS = 2
ROLES_FOR_C = ("C", "lambda", "penalty")  # the roles of a setting that may take C, in some form


class CallSearch:
    """The state of the search. `trial` is the best call so far, on `samples`, with `kernel`."""

    def __init__(
        self,
        trials: Trials,
        samples_for: Callable[[str], list[Sample]],
        stated_kernel: str | None,
        unrelated: Collection[str],
    ) -> None:
        """The user said that the `unrelated` parameters are no part of the problem."""
        self.trials, self.entry, self.survey = trials, trials.entry, trials.probe.survey
        # the user's --kernel, or the one kernel that their --arg selects
        self.stated_kernel = stated_kernel or kernel_forms.given_kernel(self.entry)
        self._samples_for = samples_for
        self.problem: Problem = samples_for("linear")[0].problem
        takers = self.entry.named(*ROLES_FOR_C) if self.problem.uses("C") else []
        takers = [name for name in takers if name not in unrelated]
        told = [n for n, value in trials.given.items() if "{C}" in value or "{lambda}" in value]
        self.penalty = next(iter(told + takers), "")  # the parameter that takes C
        # Its C, if that is the same for every case. It is infinite for a hard margin.
        self.fixed_C: float | None = None
        for name, value in trials.given.items():
            is_C = name == "C" or (not told and self.entry.role(name) == "C")
            if is_C and name not in unrelated:
                with suppress(ValueError):
                    self.fixed_C, self.penalty = float(value), name
        self.fixed_sigma: float | None = None  # the width of its RBF kernel, if it takes none
        if not ({"sigma", "gamma"} & self.entry.parameters.keys() or self.entry.is_open):
            with suppress(KeyError, ValueError):
                self.fixed_sigma = float(trials.given["sigma"])
        self.needs_more_steps = False  # True if it is optimal with more than its default
        self.kernel, self.kernel_args = "linear", Args()
        self.trial = self.plainest = Trial({})
        self.notes: list[str] = []
        self.plain_args = forms.plain_args(self.entry, self.problem, trials.given)
        if self.stated_kernel == "linear" and not self.selects_kernel:  # `gamma` is something else
            for name in self.entry.named(*KERNEL_SETTINGS):
                self.plain_args.pop(name, None)

    @property
    def samples(self) -> list[Sample]:
        return self.samples_for(self.kernel)

    def samples_for(self, kernel: str) -> list[Sample]:
        samples = self._samples_for(kernel)
        if kernel == "rbf" and self.fixed_sigma is not None:
            samples = [sample.with_gamma(gamma_of(self.fixed_sigma)) for sample in samples]
        if self.fixed_C is None:
            return samples
        solvable = solvable_with(samples, self.fixed_C)
        if not solvable:
            raise Obstacle(
                "We found no parameter for C, and init has no separable sample of this problem. "
                "Give the solver to qp-svm check with --solver."
            )
        return solvable

    def kernel_ways(self, kernel: str) -> tuple[list[Args], list[Args]]:
        """Return `kernel_forms.ways_for`, without the ways that use the parameter that takes C."""
        if kernel == "rbf" and self.fixed_sigma is not None:
            return kernel_forms.ways_without_width(self.entry, self.survey), []
        given, offered = kernel_forms.ways_for(self.entry, self.survey, kernel)
        return (
            [way for way in given if self.penalty not in way],
            [way for way in offered if self.penalty not in way],
        )

    @property
    def unknown(self) -> list[str]:
        """Return the required parameters for which we have no value yet."""
        filled = {*self.plain_args, *self.trials.given, self.penalty}
        filled.update(self.entry.named("X", "y", "test X", "test y"))
        filled.update(self.entry.named("kernel")[:1], self.kernel_args)
        return [n for n, p in self.entry.parameters.items() if p.required and n not in filled]

    @property
    def selects_kernel(self) -> bool:
        """Return True if a parameter, or an expression that the user gave, takes the kernel."""
        is_told = forms.mentions(self.trials.given, "{kernel}", "{kernel_function}", "{K}")
        return is_told or bool(self.entry.named("kernel", "K"))

    @property
    def has_hung(self) -> bool:
        return sum(failure.is_timeout for failure in self.trials.failures) >= MAX_TIMEOUTS

    def choose(self, ways: list[Args]) -> None:
        tried = [self.trial.args, *(self.trial.args | way for way in ways)]
        self.trial = self.trials.best(tried, self.samples)

    def penalties(self) -> tuple[list[Args], list[Args]]:
        """Return the values for C's parameter: some to choose from, and some only to suggest."""
        if not self.penalty or self.penalty in self.trials.given:
            return [{self.penalty: self.trials.given[self.penalty]} if self.penalty else {}], []
        given, offered = forms.penalty_forms(self.entry.role(self.penalty))
        use = self.survey.uses.get(self.penalty.removeprefix("."))
        if use and "double" in use.operations:  # 2·λ·w is the gradient of λ‖w‖²
            given.sort(key=lambda value: not forms.PENALTIES[value].startswith("λ‖w‖²"))
        return [{self.penalty: v} for v in given], [{self.penalty: v} for v in offered]

    def has_effect(self, name: str, trial: Trial) -> bool:
        """Return True if the solver uses the value that we set, and does not overwrite it."""
        return self.reacts_to({name: f"{trial.args[name]} / 7"}, trial)

    def reacts_to(self, changes: Args, trial: Trial) -> bool:
        """Return True if these other arguments change the answers that it gave in `trial`."""
        other = self.trials.run(trial.args | changes, [fit.sample for fit in trial.fits])
        return not other.has_same_answer(trial)

    def confirms_guess(self, way: Args, trial: Trial) -> bool:
        """Return True if the answers show this kernel, and that a guessed width is its width."""
        guessed = way.keys() & set(self.entry.possible_widths)
        return trial.is_confirmed and all(self.has_effect(name, trial) for name in guessed)
