"""Search for the arguments with which to call one function or class.

One choice is made at a time, such as the form of X or the meaning of C. `Trial.beats` compares.
"""

import copy
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress

from qp_svm import Problem
from validation.init import forms, kernel_forms
from validation.init.forms import Args
from validation.init.names import role_of
from validation.init.obstacles import Obstacle, require_its_numpy, require_old_names
from validation.init.samples import Sample
from validation.init.trials import CLOSE, Trial, Trials
from validation.init.width import fixed_sigma
from validation.solvers.placeholders import gamma_of

MAX_TIMEOUTS = 2
# An iteration limit is multiplied by 10 while a fit takes less than this. It is small, since the
# cases of `check` are larger than our samples.
QUICK_SECONDS = 0.05
LEAST_C = 0.005  # With a smaller C the optimal f − b is nearly 0, so that any small α seems right.
_FOR_C = ("C", "lambda", "penalty")  # the roles of a setting that may take C, in some form


class CallSearch:
    """The state of the search. `trial` is the best call so far, on `samples`, with `kernel`."""

    def __init__(
        self, trials: Trials, samples_for: Callable[[str], list[Sample]], stated_kernel: str | None
    ) -> None:
        self.stated_kernel = stated_kernel  # the user's --kernel
        self.trials, self.entry, self.survey = trials, trials.entry, trials.probe.survey
        self._samples_for = samples_for
        self.problem: Problem = samples_for("linear")[0].problem
        takers = self.entry.named(*_FOR_C) if self.problem.uses("C") else []
        told = [n for n, value in trials.given.items() if "{C}" in value or "{lambda}" in value]
        self.penalty = next(iter(told + takers), "")  # the parameter that takes C
        # Its C, if that is the same for every case. It is infinite for a hard margin.
        self.fixed_C: float | None = None
        with suppress(KeyError, ValueError):
            self.fixed_C = float(trials.given["C"])  # the user said so
            self.penalty = "C"
        self.fixed_sigma: float | None = None  # the width of its RBF kernel, if it takes none
        if "sigma" not in self.entry.parameters and not self.entry.is_open:
            with suppress(KeyError, ValueError):
                self.fixed_sigma = float(trials.given["sigma"])
        self.kernel, self.kernel_args = "linear", Args()
        self.trial = self.plainest = Trial({})
        self.notes: list[str] = []
        self._plain_args = forms.plain_args(self.entry, self.problem, trials.given)

    @property
    def samples(self) -> list[Sample]:
        return self.samples_for(self.kernel)

    def samples_for(self, kernel: str) -> list[Sample]:
        samples = self._samples_for(kernel)
        if kernel == "rbf" and self.fixed_sigma is not None:
            samples = [sample.with_gamma(gamma_of(self.fixed_sigma)) for sample in samples]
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
        if kernel == "rbf" and self.fixed_sigma is not None:
            return kernel_forms.ways_without_width(self.entry, self.survey), []
        given, offered = kernel_forms.ways_for(self.entry, self.survey, kernel)
        return (
            [way for way in given if self.penalty not in way],
            [way for way in offered if self.penalty not in way],
        )

    def find_fixed_sigma(self) -> bool:
        """Measure the width of its RBF kernel, if it takes none. Returns True if that is known."""
        for way in kernel_forms.ways_without_width(self.entry, self.survey):
            if self.fixed_sigma is None:
                sample = self.samples_for("rbf")[0]
                self.fixed_sigma = fixed_sigma(self.trials, self.trial.args | way, sample)
        return self.fixed_sigma is not None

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

    def start(self) -> bool:
        """Look for any call that gives an answer. Returns True if one was found."""
        if not self.penalty and self.problem.uses("C") and self.unknown:
            self.penalty = self.unknown[0]
        self._try_first_calls()
        needs_C = not self.penalty and self.problem.uses("C") and not self.has_hung
        if needs_C and not self.trial.is_read and (own := self.entry.settable(*_FOR_C)):
            self.penalty = own[0]  # it may not run until that attribute or global is set
            self._try_first_calls()
        if self.trial.fits and self.penalty:
            self._choose_C()  # an array with an unknown name may be read only if it is optimal
        return self.trial.is_read

    def _try_first_calls(self) -> None:
        for kernel, way, args in self._first_calls():
            trial = self.trials.run(args, self.samples_for(kernel))
            self.plainest = self.plainest if self.plainest.args else trial
            if trial.failure and self.plainest.is_whole and not self.has_hung:
                continue  # It runs without an error on the plain data, so this form is not its own.
            has_hung = self.has_hung and not trial.fits
            is_first_to_run = trial.fits and not self.trial.fits
            if trial.is_read or has_hung or is_first_to_run or not self.trial.args:
                self.kernel, self.kernel_args, self.trial = kernel, way, trial
            if has_hung:
                self.trial = self._with_fewer_steps(trial)
            if trial.is_read or has_hung or self.trials.probe.is_out_of_time:
                break

    def finish(self) -> None:
        """Improve the call that `start` found."""
        self._choose_C()
        self._choose_tuning()
        if not self.trial.is_optimal:
            self._choose_form()
            self._choose_kernel()
            self._choose_fixed_width()
            self._choose_C()
            self._choose_0_and_1()
            self._choose_ones()
        self._choose_labels()
        if not self.trial.is_optimal:
            require_old_names(self.trials.failures)
            # the data may be in the wrong form
            if not self.trial.is_near and not self.trial.follows:
                require_its_numpy(self.plainest.failure, self.survey.numpy)
            self._try_more_steps()

    @property
    def guessed_values(self) -> list[str]:
        """Return the parameters for which our values may not suit every case."""
        rates = self._left_to_us("rate")  # A step size is good only with enough steps.
        counts = self._left_to_us("count") if rates else self._counts_that_stop_it()
        return self.unknown + rates + counts

    def _left_to_us(self, role: str) -> list[str]:
        names = [name for name in self.entry.named(role) if name not in self.trials.given]
        return [name for name in names if self.entry.parameters[name].required]

    def _counts_that_stop_it(self) -> list[str]:
        """Return the iteration limits that we chose, if a tenth of them is clearly too few."""
        counts = self._left_to_us("count")
        if not (counts and self.trial.is_read):
            return []
        tenth = {name: f"{self.trial.args[name]} // 10" for name in counts}
        shorter = self.trials.run(self.trial.args | tenth, self.samples)
        is_on_its_way = shorter.is_read and self.trial.distance < 0.7 * shorter.distance
        return counts if is_on_its_way and not (shorter.is_near or self.trial.is_exact) else []

    @property
    def guessed(self) -> list[str]:
        """Return the parameters whose values we only guessed. They must not cause a failure."""
        guessed = self.guessed_values
        suits_it = not self.trial.failure and (self.trial.follows or not self.plainest.fits)
        is_form_known = suits_it or self.trial.is_very_alike
        for name in self.entry.named("X"):  # a solver may run on the wrong form by chance
            value = self.trial.args[name]
            is_guess = value == "{K}" or (value != "{X}" and not is_form_known)
            if is_guess and name not in self.trials.given:
                guessed.append(name)
        has_no_name = self.penalty in self.entry.named("") and not self.trial.is_bounded_by_C
        if has_no_name and self.penalty not in self.trials.given:
            guessed.insert(0, self.penalty)
        tubes = forms.tube_parameters(self.entry) if self.problem.uses("epsilon") else []
        if len(tubes) > 1 and not forms.mentions(self.trials.given, "{epsilon}"):
            guessed += tubes
        return guessed

    def _first_calls(self) -> Iterator[tuple[str, Args, Args]]:
        plain = dict(self._plain_args)
        if self.penalty:
            plain[self.penalty] = self.penalties()[0][0][self.penalty]
        first = self.stated_kernel or kernel_forms.likeliest_kernel(self.entry, self.survey)
        kernels = sorted(kernel_forms.KERNELS, key=lambda kernel: kernel != first)
        data_forms = forms.data_forms(self.entry, self.problem)
        # Every form of the data is tried before the next kernel. An RBF kernel may run on a form
        # on which the linear one raises an error, as `x * z.T` does unless x is an np.matrix.
        pairs = list(itertools.product(kernels, data_forms))
        if not (
            self.stated_kernel or self.entry.named("kernel", "K")
        ):  # its `gamma` may be a step size
            pairs.insert(1, ("linear", data_forms[0]))
        choices = itertools.product(pairs, forms.FIRST_W, forms.BLIND_VALUES)
        for (kernel, data), start, value in choices:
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

    def _choose_form(self) -> None:
        """Try the other forms of the data that keep the labels, and that give X where it was."""
        kept = [forms.mentions(self.trial.args, word) for word in ("{y01}", "{K}")]
        ways = forms.data_forms(self.entry, self.problem)
        if not self.entry.named("K"):
            ways = [way for way in ways if forms.mentions(way, "{K}") == kept[1]]
        self._choose([way for way in ways if forms.mentions(way, "{y01}") == kept[0]])

    def with_0_and_1(self) -> Trial | None:
        """Return the best call with the labels 0 and 1 in place of −1 and +1, if we may try one."""
        takers = [name for name in self.entry.named("y", "X") if name not in self.trials.given]
        usual = {name: self.trial.args[name] for name in takers if "{y}" in self.trial.args[name]}
        if self.trial.is_near or not self.problem.is_classifier or not usual:
            return None
        args = self.trial.args | {name: v.replace("{y}", "{y01}") for name, v in usual.items()}
        first = self.trials.run(args, self.samples)
        if not first.fits:  # it may hang, so do not try again
            return first
        return self.trials.best([args | way for way in self.penalties()[0]], self.samples)

    def _choose_0_and_1(self) -> None:
        """A solver for the labels ±1 cannot come near with 0 and 1: it ignores a row labelled 0."""
        trial = self.with_0_and_1()
        if trial is None or not trial.fits or trial.has_same_answer(self.trial):
            return
        other = copy.copy(self)  # the wrong labels may have misled the choice of the kernel too
        other.trial = trial
        other._choose_kernel()
        other._choose_C()
        is_only_one_alike = other.trial.is_very_alike and not self.trial.resembles_optimum
        if is_only_one_alike or other.trial.is_much_nearer_than(self.trial):
            self.trial, self.penalty, self.fixed_C = other.trial, other.penalty, other.fixed_C
            self.kernel, self.kernel_args = other.kernel, other.kernel_args

    def penalties(self) -> tuple[list[Args], list[Args]]:
        """Return the values for C's parameter: those that we may choose, and those that we only
        suggest.
        """
        if not self.penalty or self.penalty in self.trials.given:
            return [{self.penalty: self.trials.given[self.penalty]} if self.penalty else {}], []
        given, offered = forms.penalty_forms(self.entry.role(self.penalty))
        use = self.survey.uses.get(self.penalty.removeprefix("."))
        if use and "double" in use.operations:  # 2·λ·w is the gradient of λ‖w‖²
            given.sort(key=lambda value: not forms.PENALTIES[value].startswith("λ‖w‖²"))
        return [{self.penalty: v} for v in given], [{self.penalty: v} for v in offered]

    def _choose_C(self) -> None:
        if self.penalty:
            self._choose(self.penalties()[0])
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
        attributes = self.entry.settable(*_FOR_C)
        for name in attributes + settings:
            ways = forms.penalty_forms(self.entry.role(name))[0]
            trial = self.trials.best([self.trial.args | {name: way} for way in ways], self.samples)
            if name in attributes:
                is_C = trial.is_read and self._has_effect(name, trial)
            else:
                is_C = trial.is_bounded_by_C or trial.distance < CLOSE
            if is_C:
                self.penalty, self.trial = name, trial
                return True
        return False

    def _has_effect(self, name: str, trial: Trial) -> bool:
        """Return True if the solver uses the value that we set, and does not overwrite it."""
        changed = trial.args | {name: f"{trial.args[name]} / 7"}
        other = self.trials.run(changed, [fit.sample for fit in trial.fits])
        return not other.has_same_answer(trial)

    def confirms_guess(self, way: Args, trial: Trial) -> bool:
        """Return True if the answers show this kernel, and that a guessed width is its width."""
        guessed = way.keys() & set(self.entry.possible_widths)
        return trial.is_confirmed and all(self._has_effect(name, trial) for name in guessed)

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
        counts = self._left_to_us("count")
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
        if not (self.kernel == self.stated_kernel or self.entry.named("kernel", "K")):
            kernels += ["linear", "rbf"] if self.entry.possible_widths else ["linear"]
            kernels.append("poly")
        for kernel in dict.fromkeys(kernels):
            for way in self.kernel_ways(kernel)[0]:
                if self.trial.is_optimal or self.trials.probe.is_out_of_time:
                    return
                trial = self.trials.run(rest | way, self.samples_for(kernel))
                is_guess = kernel == "poly" or kernel_forms.guesses_width(self.entry, way)
                if is_guess and (self.trial.follows or not self.confirms_guess(way, trial)):
                    continue
                has_only_w = "w" in trial.reading.parts and not self.trial.reading.parts
                if trial.beats(self.trial) or has_only_w:
                    self.kernel, self.kernel_args, self.trial = kernel, way, trial

    def _choose_fixed_width(self) -> None:
        """With no parameter for the kernel or its width, it may have one fixed RBF kernel."""
        is_told = self.entry.named("kernel", "K") or forms.mentions(self.trial.args, "{K}")
        if not (is_told or self.trial.is_confirmed) and self.find_fixed_sigma():
            self.kernel = "rbf"
            self.trial = self.trials.run(self.trial.args, self.samples)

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


def _largest_alpha(trial: Trial) -> list[float]:
    """Return [the largest α on the first sample], to three digits; or [] if there is none."""
    return [float(f"{one:.3g}") for one in trial.largest_alphas[:1] if LEAST_C < one < math.inf]
