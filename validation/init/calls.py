"""Search for the arguments with which to call one function or class.

One choice is made at a time, such as the form of X or the meaning of C. `Trial.beats` compares.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.init import forms, kernel_forms
from validation.init.choosing import NEAR
from validation.init.forms import Args
from validation.init.names import role_of
from validation.init.obstacles import (
    WRAP,
    Obstacle,
    Option,
    require_its_numpy,
    require_old_names,
)
from validation.init.samples import Sample
from validation.init.trials import Trial, Trials

MAX_TIMEOUTS = 2
# An iteration limit is multiplied by 10 while a fit takes less than this. It is small, since the
# cases of `check` are larger than our samples.
QUICK_SECONDS = 0.05
_NEIGHBOURS = {"intercept": ("free", "none", "penalised"), "loss": ("hinge", "squared-hinge")}


class CallSearch:
    """The state of the search. `trial` is the best call so far, on `samples`, with `kernel`."""

    def __init__(self, trials: Trials, samples_for: Callable[[str], list[Sample]]) -> None:
        self.trials, self.entry, self.survey = trials, trials.entry, trials.probe.survey
        self._samples_for = samples_for
        self.problem: Problem = samples_for("linear")[0].problem
        takers = self.entry.named("C", "lambda", "penalty") if self.problem.uses("C") else []
        told = [n for n, value in trials.given.items() if "{C}" in value or "{lambda}" in value]
        self.penalty = next(iter(told + takers), "")  # the parameter that takes C
        # its C if no parameter takes one; infinite for a hard margin
        self.fixed_C: float | None = None
        self.kernel, self.kernel_args = "linear", Args()
        self.trial = self.plainest = Trial({})
        self.notes: list[str] = []
        self._plain_args = forms.plain_args(self.entry, self.problem, trials.given)

    @property
    def samples(self) -> list[Sample]:
        return self.samples_for(self.kernel)

    def samples_for(self, kernel: str) -> list[Sample]:
        samples = self._samples_for(kernel)
        if self.fixed_C is None:
            return samples
        solvable = [s.with_C(self.fixed_C) for s in samples if s.with_C(self.fixed_C).has_optimum]
        if not solvable:
            raise Obstacle(
                f"{self.entry.name} takes no C, and init has no separable sample of this problem. "
                "Give the solver to qp-svm check with --solver."
            )
        return solvable

    def kernel_ways(self, kernel: str) -> tuple[list[Args], list[Args]]:
        """Return `kernel_forms.ways_for`, without the ways that use the parameter that takes C."""
        given, offered = kernel_forms.ways_for(self.entry, self.survey, kernel)
        return (
            [way for way in given if self.penalty not in way],
            [way for way in offered if self.penalty not in way],
        )

    @property
    def unknown(self) -> list[str]:
        """Return the required parameters for which we have no value yet."""
        filled = {*self._plain_args, *self.trials.given, self.penalty}
        filled.update(self.entry.named("X", "y", "test X", "test y"))
        filled.update(self.entry.named("kernel")[:1], self.kernel_args)
        return [n for n, p in self.entry.parameters.items() if p.required and n not in filled]

    @property
    def has_hung(self) -> bool:
        return sum(failure.is_timeout for failure in self.trials.failures) >= MAX_TIMEOUTS

    def start(self, kernels: list[str]) -> bool:
        """Look for any call that gives an answer. Returns True if one was found."""
        if not self.penalty and self.problem.uses("C") and self.unknown:
            self.penalty = self.unknown[0]
        for kernel, way, args in self._first_calls(kernels):
            trial = self.trials.run(args, self.samples_for(kernel))
            self.plainest = self.plainest if self.plainest.args else trial
            has_hung = self.has_hung and not trial.fits
            if trial.is_read or has_hung or not self.trial.args:
                self.kernel, self.kernel_args, self.trial = kernel, way, trial
            if has_hung:
                self.trial = self._with_fewer_steps(trial)
            if trial.is_read or has_hung or self.trials.probe.is_out_of_time:
                break
        return self.trial.is_read

    def finish(self, stated: set[str]) -> None:
        """Improve the call that `start` found.

        `stated` has the problem's keywords that the user gave.
        """
        self._choose_C()
        self._choose_tuning()
        if not self.trial.is_optimal:
            self._choose(forms.data_forms(self.entry, self.problem))
            self._choose_kernel()
            self._choose_C()
            self._choose_ones()
        self._choose_labels()
        if not self.trial.is_optimal:
            require_old_names(self.trials.failures)
            # the data may be in the wrong form
            if not self.trial.is_near and not self.trial.follows:
                require_its_numpy(self.plainest.failure, self.survey.numpy)
            self._ask_about_neighbours(stated)
            self._ask_about_labels()
            self._try_more_steps()

    @property
    def guessed(self) -> list[str]:
        """Return the parameters whose values we only guessed. They must not cause a failure."""
        rates = [name for name in self.entry.named("rate") if self.entry.parameters[name].required]
        guessed = self.unknown + [name for name in rates if name not in self.trials.given]
        has_no_name = self.penalty in self.entry.named("") and not _is_bounded_by_C(self.trial)
        if has_no_name and self.penalty not in self.trials.given:
            guessed.insert(0, self.penalty)
        tubes = forms.tube_parameters(self.entry) if self.problem.uses("epsilon") else []
        if len(tubes) > 1 and not forms.mentions(self.trials.given, "{epsilon}"):
            guessed += tubes
        return guessed

    def _first_calls(self, kernels: list[str]) -> Iterator[tuple[str, Args, Args]]:
        plain = dict(self._plain_args)
        if self.penalty:
            plain[self.penalty] = self._penalties()[0][0][self.penalty]
        has_chooser = bool(self.entry.named("kernel", "K"))
        has_width = bool(self.entry.named("gamma", "sigma", "kernel setting"))
        has_width = has_width or forms.mentions(self.trials.given, "{gamma}", "{sigma}")
        if not has_chooser:  # no kernel parameter: guess the kernel from `gamma` or `degree`
            first = "poly" if self.entry.named("degree") else "rbf" if has_width else "linear"
            kernels = sorted(kernels, key=lambda kernel: kernel != first)
        data_forms = forms.data_forms(self.entry, self.problem)
        # Every form of the data is tried before the next kernel. An RBF kernel may run on a form
        # on which the linear one raises an error, as `x * z.T` does unless x is an np.matrix.
        choices = itertools.product(kernels, data_forms, forms.FIRST_W, forms.BLIND_VALUES)
        for kernel, data, start, value in choices:
            blind = dict.fromkeys(self.unknown, value)
            blind |= dict.fromkeys(self.entry.named("first w"), start)
            for way in self.kernel_ways(kernel)[0]:
                yield kernel, way, plain | blind | data | way

    def _with_fewer_steps(self, hung: Trial) -> Trial:
        counts = [name for name in self.entry.named("count") if name not in hung.args]
        tolerances = [name for name in self.entry.named("tolerance") if name in hung.args]
        fewer = dict.fromkeys(counts, forms.COUNTS[1]) | dict.fromkeys(tolerances, "0.001")
        trial = self.trials.run(hung.args | fewer, self.samples)
        if not trial.is_read:
            return hung
        if counts:
            self.notes.append(f"With its own {' and '.join(counts)} it did not end in time.")
        return trial

    def _try_more_steps(self) -> None:
        """Add a note if more iterations, or a smaller tolerance, reach the optimum.

        The author's defaults are still the ones that are checked.
        """
        if self.trial.seconds > QUICK_SECONDS:
            return
        more = {}
        for name in self.entry.named("count", "tolerance"):
            default = self.entry.parameters[name].default
            if name in self.trial.args or type(default) not in (int, float):
                continue
            if self.entry.roles[name] == "count":
                more[name] = repr(default * 100)
            elif default > 1e-5:
                more[name] = "1e-05"
        if more and self.trials.run(self.trial.args | more, self.samples).is_exact:
            listed = " and ".join(f"{name} = {value}" for name, value in more.items())
            self.notes.append(
                f"With its defaults it missed the optimum of a small case, and with {listed} it "
                "found it. To check it so, write that under [arg]."
            )

    def _choose_ones(self) -> None:
        """Try X with a column of ones.

        Keep that only if it gives the optimum, since any solver runs.
        """
        for way in forms.forms_with_ones(self.entry, self.trial.args):
            if self.trial.is_near or self.kernel != "linear":
                return
            if (trial := self.trials.run(self.trial.args | way, self.samples)).is_exact:
                self.trial = trial

    def _choose(self, ways: list[Args]) -> None:
        tried = [self.trial.args, *(self.trial.args | way for way in ways)]
        self.trial = self.trials.best(tried, self.samples)

    def _penalties(self) -> tuple[list[Args], list[Args]]:
        """Return the values for C's parameter: those that we may choose, and those that we only
        suggest.
        """
        if not self.penalty or self.penalty in self.trials.given:
            return [{self.penalty: self.trials.given[self.penalty]} if self.penalty else {}], []
        given, offered = forms.penalty_forms(self.entry.roles.get(self.penalty, "C"))
        return [{self.penalty: v} for v in given], [{self.penalty: v} for v in offered]

    def _choose_C(self) -> None:
        if self.penalty:
            self._choose(self._penalties()[0])
        elif self.problem.uses("C") and not (self.fixed_C and self.trial.is_near):
            self.fixed_C = None
            if not self._find_own_name_for_C():
                self._find_fixed_C()

    def _find_own_name_for_C(self) -> bool:
        """Try each setting with an unknown name as C or λ.

        Returns True if the answer confirms one.
        """
        settings = [n for n in self.entry.named("") if self.entry.parameters[n].may_be_number]
        settings = [name for name in settings if name not in self.kernel_args]
        attributes = self.entry.settable("C")
        if self.entry.method:  # keep only the attributes that the fitted model has
            attributes = [n for n in attributes if f"self{n}" in self.trial.fits[0].members]
        for name in attributes + settings:
            ways = forms.penalty_forms("C" if name in attributes else "")[0]
            trial = self.trials.best([self.trial.args | {name: way} for way in ways], self.samples)
            is_global = not self.entry.method
            is_kept = name in attributes and (is_global or _holds_C(trial, f"self{name}"))
            if is_kept or _is_bounded_by_C(trial) or trial.distance < 0.25:
                self.penalty, self.trial = name, trial
                return True
        return False

    def _find_fixed_C(self) -> None:
        """If no parameter takes C, find the C in its code, or assume the hard margin."""
        members = self.trial.fits[0].members
        kept = {m.rpartition(".")[2]: a.item() for m, a in members.items() if a.size == 1}
        for step in self.entry.steps:
            kept = step.global_numbers | step.local_numbers | kept
        own = [value for name, value in kept.items() if role_of(name) == "C" and value > 0]
        self.fixed_C = math.inf if self.problem.kind.can_be_hard else 1.0
        self.trial = self.trials.run(self.trial.args, self.samples)
        for C in [*own[:1], *_largest_alpha(self.trial), 1.0]:
            trial = self.trials.run(self.trial.args, [s.with_C(C) for s in self.samples])
            if not self.trial.is_near and (trial.is_near or C in own):
                self.fixed_C, self.trial = C, trial
                return

    def _choose_tuning(self) -> None:
        """Choose values for required iteration limits, step sizes and unknown parameters.

        An iteration limit is as large as time allows, so that we do not cause an early stop.
        """
        required = [n for n, p in self.entry.parameters.items() if p.required]
        required = [name for name in required if name not in self.trials.given]
        counts = [name for name in required if self.entry.roles[name] == "count"]
        for count in forms.COUNTS[1:] if counts else ():
            if self.trial.seconds > QUICK_SECONDS:
                break
            trial = self.trials.run(self.trial.args | dict.fromkeys(counts, count), self.samples)
            if not trial.is_read or trial.seconds > 10 * QUICK_SECONDS:
                break
            # If a higher limit took no longer, the solver stops by itself. Larger cases may need
            # it.
            is_cap = trial.seconds < 3 * self.trial.seconds
            self.trial = trial
            if trial.distance < 1e-3 and not is_cap:
                break
        for name in required:
            if self.entry.roles[name] == "rate":
                self._choose([{name: rate} for rate in forms.RATES])
            elif name in self.unknown:
                self._choose([{name: value} for value in forms.BLIND_VALUES + forms.RATES])

    def _choose_kernel(self) -> None:
        """Try other ways to select this kernel.

        Also try the linear one: `gamma` may be a step size.
        """
        rest = {n: v for n, v in self.trial.args.items() if n not in self.kernel_args}
        rest = self._plain_args | rest
        kernels = [self.kernel]
        if not self.entry.named("kernel", "K"):
            kernels += ["linear", "rbf"] if self.entry.possible_widths else ["linear"]
        for kernel in dict.fromkeys(kernels):
            for way in self.kernel_ways(kernel)[0]:
                if self.trial.is_optimal or self.trials.probe.is_out_of_time:
                    return
                trial = self.trials.run(rest | way, self.samples_for(kernel))
                if kernel_forms.guesses_width(self.entry, way) and not trial.is_confirmed:
                    continue
                has_only_w = "w" in trial.reading.parts and not self.trial.reading.parts
                if trial.beats(self.trial) or has_only_w:
                    self.kernel, self.kernel_args, self.trial = kernel, way, trial

    def _choose_labels(self) -> None:
        """If the model predicts 0 and 1, give it the labels 0 and 1, where it trains the same on
        them.

        If it also trains the same on 3 and 7, it accepts any labels, and `predict` must return
        them.
        """
        takers, outputs = self.entry.named("y"), self.trial.outputs.values()
        if not self.problem.is_classifier or not any(o.gives_0_and_1 for o in outputs):
            return

        def trains_alike(labels: str) -> Trial | None:
            args = {name: self.trial.args[name].replace("{y}", labels) for name in takers}
            trial = self.trials.run(self.trial.args | args, self.samples)
            return (
                trial if math.isclose(trial.distance, self.trial.distance, abs_tol=1e-6) else None
            )

        if not trains_alike("(2 * {y} + 5)"):
            self.trial = trains_alike("{y01}") or self.trial

    def _ask_about_labels(self) -> None:
        """We only guessed that it wants ±1. Ask if it does better with 0 and 1."""
        takers = [name for name in self.entry.named("y") if name not in self.trials.given]
        usual = {name: self.trial.args[name] for name in takers}
        if self.trial.is_near or not self.problem.is_classifier or not forms.mentions(usual, "{y}"):
            return
        other = {name: value.replace("{y}", "{y01}") for name, value in usual.items()}
        trial = self.trials.run(self.trial.args | other, self.samples)
        if len(trial.fits) >= len(self.trial.fits) and trial.distance < self.trial.distance - NEAR:
            raise Obstacle(
                f"You must choose. {self.entry.name} misses the optimum, and does better with the "
                "labels 0 and 1 than with −1 and +1.",
                [
                    Option("If it expects 0 and 1", _as_options(other)),
                    Option("If it expects −1 and +1", _as_options(usual)),
                ],
            )

    def _ask_about_neighbours(self, stated: set[str]) -> None:
        """Ask the author if the solver finds the optimum of a similar problem, such as one with no
        b.

        That may be intended, or it may be a bug.
        """
        given, offered = self._penalties()
        ways = [{}, *given, *offered]
        if self.kernel == "rbf":
            ways += self.kernel_ways("rbf")[1]
        for changes in self._neighbours(stated):
            try:
                changed = {sample: sample.changed(**changes) for sample in self.samples}
                for way in ways:
                    if self.trials.probe.is_out_of_time:
                        return
                    trial = self.trials.run(self.trial.args | way, self.samples)
                    if trial.is_whole and self.trials.against(trial, changed).is_exact:
                        raise self.choice(changes, {} if way in given else way)
            except BadInput:  # that problem has no optimum
                continue

    def _neighbours(self, stated: set[str]) -> Iterator[dict[str, str]]:
        """Yield the similar problems, each as the keywords that differ from the stated problem."""
        free = [name for name in _NEIGHBOURS if name not in stated and self.problem.uses(name)]
        for values in itertools.product(*(_NEIGHBOURS[name] for name in free)):
            pairs = zip(free, values, strict=True)
            yield {name: value for name, value in pairs if value != getattr(self.problem, name)}

    def choice(self, changes: dict[str, str], way: Args, usual: Args | None = None) -> Obstacle:
        """Build the question: is the stated problem meant, or the one that the solver solves?"""
        usual = usual or self.trial.args
        way = {name: value for name, value in way.items() if value != usual.get(name)}
        facts = [f"{name} {value}" for name, value in changes.items()]
        facts += [forms.meaning_of(value) for value in way.values()]
        meant = [word for name, value in changes.items() for word in (f"--{name}", value)]
        stated = [word for name in changes for word in (f"--{name}", getattr(self.problem, name))]
        meant += _as_options(way)
        stated += _as_options({name: usual[name] for name in way})
        return Obstacle(
            f"You must choose. {self.entry.name} finds the optimum of another problem than the "
            f"usual one, with {', and '.join(facts)}.",
            [Option("If you mean that", tuple(meant)), Option("If it is a bug", tuple(stated))],
        )

    def require_known_kernel(self) -> None:
        """Stop if the solver seems to have an RBF kernel whose width we cannot set."""
        is_told = forms.mentions(self.trials.given, "{gamma}", "{sigma}")
        if is_told or self.trial.is_confirmed or "w" in self.trial.reading.parts:
            return
        is_untold = self.kernel == "linear" and not self.entry.named("kernel", "K")
        if (is_untold and "exp" in self.entry.names) or kernel_forms.guesses_width(
            self.entry, self.kernel_args
        ):
            raise Obstacle(
                f"{self.entry.name} seems to have an RBF kernel, and no parameter was found that "
                "sets its width. If one does, give it with --arg NAME={gamma} or "
                f"--arg NAME={{sigma}}. If none does: {WRAP}"
            )


def _as_options(args: Args) -> tuple[str, ...]:
    return tuple(word for name, value in args.items() for word in ("--arg", f"{name}={value}"))


def _holds_C(trial: Trial, member: str) -> bool:
    held = [np.array_equal(fit.members.get(member, ()), fit.sample.problem.C) for fit in trial.fits]
    return bool(held) and all(held)


def _largest_alpha(trial: Trial) -> list[float]:
    """Return [the largest α on the first sample], to three digits; or [] if there is none."""
    member = trial.reading.members.get("alpha") or trial.reading.members.get("dual_coef")
    largest = np.abs(trial.fits[0].members[member]).max(initial=0) if member else 0
    return [float(f"{largest:.3g}")] if 0 < largest < math.inf else []


def _is_bounded_by_C(trial: Trial) -> bool:
    return bool(trial.fits) and _largest_alpha(trial) == [trial.fits[0].sample.problem.C]
