"""Run one call of a solver on the samples, and read its answers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from validation.init.candidates import NEAR, Fit, Hints, with_columns
from validation.init.choosing import FOLLOWS, Output, Reading, read
from validation.init.entries import Entry
from validation.init.forms import Args, as_text
from validation.init.predictors import Holder, Predictor, predictors_of, recorded_in
from validation.init.probing import Probe
from validation.init.samples import Sample, law_of

# Correlations with the optimal f. The first suggests a correct call; the second is seldom chance.
_RESEMBLES, _VERY_ALIKE = 0.5, 0.9
CLOSE = 0.25  # An error in f below this is seldom chance, although it fails.
_OTHER_SCALE = 0.05  # A factor nearer to 1 than this is an error, and no convention.
_SAME_ANSWER = 1e-4  # relative to the range of f
_ENOUGH_VALUES = 3  # This many right values of a kernel are no chance.


@dataclass(frozen=True)
class Failure:
    message: str
    where: str = ""
    is_timeout: bool = False
    call: str = ""  # the arguments that it was given, or the call that was to predict

    def __str__(self) -> str:
        return f"{self.message} ({self.where})" if self.where else self.message


@dataclass(frozen=True)
class Trial:
    args: Args
    fits: list[Fit] = field(default_factory=list)
    failure: Failure | None = None  # the error on the first sample that gave no answer
    reading: Reading = field(default_factory=Reading)
    outputs: dict[str, Output] = field(default_factory=dict)  # by the predictor's name
    predictors: list[Predictor] = field(default_factory=list)
    unread: dict[str, Failure] = field(default_factory=dict)  # the predictors that gave nothing

    @property
    def distance(self) -> float:
        return self.reading.distance

    @property
    def is_read(self) -> bool:
        return bool(self.reading.parts) or math.isfinite(self.distance)

    @property
    def is_whole(self) -> bool:
        """Return True if it answered on more than one sample. One tiny sample may fit by chance."""
        return len(self.fits) > 1

    @property
    def is_near(self) -> bool:
        """Return True if its w or α is optimal. b is not considered."""
        return self.distance < NEAR

    @property
    def is_optimal(self) -> bool:
        return self.is_near and self.reading.b_distance < NEAR

    @property
    def is_exact(self) -> bool:
        """Return True if both f − b and b are within the tolerance of `check`."""
        return max(self.distance, self.reading.b_distance) < NEAR / 2

    @property
    def has_trained(self) -> bool:
        """Whether f differs from point to point."""
        outputs = [values for output in self.outputs.values() for values in output.values]
        return any((values != values[0]).any() for values in self.reading.f + outputs)

    @property
    def gives_scores(self) -> bool:
        return any(not output.gives_classes for output in self.outputs.values())

    @property
    def shows_f(self) -> bool:
        """Return False if only labels were read. Many different f give the same labels."""
        return self.gives_scores or bool(self.reading.parts)

    @property
    def predicts_0_and_1(self) -> bool:
        return any(output.gives_0_and_1 for output in self.outputs.values())

    @property
    def likeness(self) -> float:
        """Return the correlation of its f with the optimal f on the first sample, or else 0."""
        own = self.reading.f[:1] or [output.values[0] for output in self.outputs.values()]
        found = [np.corrcoef(f, self.fits[0].sample.g)[0, 1] for f in own]  # NaN for a constant f
        return float(np.nan_to_num(found).max(initial=0))

    @property
    def resembles_optimum(self) -> bool:
        return self.likeness > _RESEMBLES

    @property
    def is_very_alike(self) -> bool:
        return self.likeness > _VERY_ALIKE

    @property
    def largest_alphas(self) -> list[float]:
        """Return the largest |α| on each sample. The list is empty if no α was read."""
        member = self.reading.alpha_member
        alphas = [fit.members[member] for fit in self.fits if member in fit.members]
        return [float(np.abs(alpha).max(initial=0)) for alpha in alphas]

    @property
    def is_bounded_by_C(self) -> bool:
        """Return True if its largest α on the first sample is that sample's C."""
        return any(
            math.isclose(largest, self.fits[0].sample.problem.C, rel_tol=1e-3)
            for largest in self.largest_alphas[:1]
        )

    def has_same_answer(self, other: "Trial") -> bool:
        own, others = (
            [*trial.reading.f, *(v for output in trial.outputs.values() for v in output.values)]
            for trial in (self, other)
        )
        return len(own) == len(others) and all(
            np.array_equal(a, b, equal_nan=True) or np.abs(a - b).max() < _SAME_ANSWER * np.ptp(a)
            for a, b in zip(own, others, strict=True)
        )

    @property
    def own_scale(self) -> str:
        """Return the factor, such as "2" or "1 / {C}", if its answer is a multiple of the optimum.

        Any scale gives the same labels. But scores, and an array named w, promise the usual scale.
        So does one named α, apart from the factors of some books: 2, ½, and those with C or n.
        """
        law = law_of(self.reading.scales)
        if all(abs(scale - 1) < _OTHER_SCALE for scale in self.reading.scales.values()):
            return ""
        if self.gives_scores:
            return ""
        is_from_a_book = "w" not in self.reading.parts and (law in ("2", "0.5") or "{" in law)
        return law if is_from_a_book or not self.reading.is_named else ""

    @property
    def follows(self) -> bool:
        """Whether its own predictions follow from the parts that were read."""
        return FOLLOWS in self.reading.evidence.values()

    @property
    def computes_kernel(self) -> bool:
        """Return True if it was seen to compute the right kernel. Even a wrong solver may do so."""
        return any(map(_computes_kernel, self.fits[:1]))  # The second sample is too tiny to tell.

    @property
    def is_confirmed(self) -> bool:
        """Whether anything shows that it has the kernel that we asked for."""
        return self.is_near or self.follows or self.computes_kernel or bool(self.reading.scales)

    @property
    def seconds(self) -> float:
        return max((fit.seconds for fit in self.fits), default=0.0)

    def is_much_nearer_than(self, other: "Trial") -> bool:
        return len(self.fits) >= len(other.fits) and self.distance < min(
            CLOSE, 0.5 * other.distance
        )

    def beats(self, other: "Trial") -> bool:
        """Return True if this call is clearly better.

        A wrong solver may be a little nearer by chance.
        """
        if self.is_read != other.is_read or len(self.fits) != len(other.fits):
            return (self.is_read, len(self.fits)) > (other.is_read, len(other.fits))
        if self.is_near != other.is_near:
            return self.is_near
        is_either_close = min(self.distance, other.distance) < CLOSE
        if bool(self.reading.scales) != bool(other.reading.scales) and not is_either_close:
            return bool(self.reading.scales)
        if not self.is_near and self.computes_kernel != other.computes_kernel:
            return self.computes_kernel
        if self.follows != other.follows:
            return self.follows
        if self.is_near:
            return self.is_optimal and not other.is_optimal
        if self.is_very_alike and not other.resembles_optimum:
            return True
        return self.distance < min(CLOSE, 0.7 * other.distance)


class Trials:
    """Runs calls of one function or class, and caches the results."""

    def __init__(self, probe: Probe, entry: Entry) -> None:
        self.probe, self.entry = probe, entry
        # The user's own arguments replace any that we try.
        self.given = {name: repr(word) for name, word in entry.words.items()} | dict(entry.given)
        self.failures: list[Failure] = []
        subtracted = {n for n, use in probe.survey.uses.items() if "subtract" in use.operations}
        self._hints = Hints(entry.steps[-1].returned_names, subtracted)
        self._done: dict[tuple[object, ...], Trial] = {}
        self._too_slow: list[Sample] = []

    def run(self, args: Args, samples: Sequence[Sample]) -> Trial:
        args = args | self.given
        call = (*sorted(args.items()), *samples)
        if call not in self._done:
            self._done[call] = self._run(f"{self.entry.name} {len(self._done)}", args, samples)
        return self._done[call]

    def best(self, ways: Sequence[Args], samples: Sequence[Sample]) -> Trial:
        """Return the first call that finds the optimum, or else the best by `Trial.beats`."""
        best = self.run(ways[0], samples)
        for way in ways[1:]:
            # If it is given K, only its predictions show whether its own kernel is the same.
            if (
                best.is_optimal and (best.follows or not best.outputs)
            ) or self.probe.is_out_of_time:
                break
            if (trial := self.run(way, samples)).beats(best):
                best = trial
        return best

    def against(self, trial: Trial, changed: Mapping[Sample, Sample]) -> Trial:
        """Return the same answers, compared with the optima of other problems on the same data."""
        fits = [replace(fit, sample=changed[fit.sample]) for fit in trial.fits]
        reading = read(fits, list(trial.outputs.values()), self._hints)
        return replace(trial, fits=fits, reading=reading)

    def _run(self, key: str, args: Args, samples: Sequence[Sample]) -> Trial:
        fits, failure, holder = [], None, None
        quick = [sample for sample in samples if sample not in self._too_slow]
        slow = []
        for place, sample in enumerate(quick or samples):
            own_key = f"{key} {place}"
            reply = self.probe.train(own_key, self.entry.name, self._taken(args), sample)
            if "members" in reply:
                members = with_columns(reply["members"], self._hints)
                fits.append(Fit(sample, own_key, members, reply["seconds"], reply["seen"]))
                holder = Holder(**reply["holder"])
                continue
            self.failures.append(_failure(reply, as_text(self._taken(args))))
            failure = failure or self.failures[-1]
            if self.failures[-1].is_timeout:
                slow.append(sample)
        if slow and fits:  # the timeout ended the process and lost the models: train again
            self._too_slow += slow
            return self._run(key, args, samples)
        if holder is None:
            return Trial(args, failure=failure)
        return self._read(Trial(args, fits, failure), holder)

    def _taken(self, args: Args) -> Args:
        """Return the arguments that the solver takes.

        The others only describe constants in its code.
        """
        if self.entry.is_open:
            return args
        return {n: v for n, v in args.items() if n in self.entry.parameters or n.startswith(".")}

    def _read(self, trial: Trial, holder: Holder) -> Trial:
        # A function such as predict(X, w, b) needs a first reading before it can be tried.
        members = read(trial.fits, [], self._hints).members
        predictors = predictors_of(self.entry, self.probe.survey, trial.args, holder, members)
        if self.entry.takes_new_points:
            predictors += recorded_in(trial.fits)
        results = {p.name: self._output(p, trial.fits) for p in predictors}
        outputs = {name: r for name, r in results.items() if isinstance(r, Output)}
        unread = {name: r for name, r in results.items() if isinstance(r, Failure)}
        reading = read(trial.fits, list(outputs.values()), self._hints)
        return replace(
            trial, reading=reading, outputs=outputs, predictors=predictors, unread=unread
        )

    def _output(self, predictor: Predictor, fits: list[Fit]) -> Output | Failure:
        """Return the output of the first call that gives one number a point, or the failure."""
        failures = []
        for expression in predictor.expressions:
            result = self._evaluate(expression, predictor.name, fits)
            if isinstance(result, Failure):
                failures.append(result)
                if result.is_timeout:
                    break
                continue
            if expression.endswith(")[0]") and not result.gives_classes:  # as in (scores, labels)
                second = self._evaluate(
                    expression.removesuffix("[0]") + "[1]", predictor.name, fits
                )
                return second if isinstance(second, Output) and second.gives_classes else result
            return self._for_square_K(result, fits)
        return failures[0] if failures else Failure("it has parameters that we cannot fill")

    def _for_square_K(self, output: Output, fits: list[Fit]) -> Output:
        """Some solvers turn K if its shape is wrong. Only a square K shows which way they want."""
        call = output.expression
        if "{K_points}" not in call or "{K_points}.T" in call:
            return output

        def is_same_in_two_batches(expression: str) -> bool:
            batches = (f"{{K_points}}[{rows}]" for rows in (":-{n_rows}", "-{n_rows}:"))
            calls = (f"np.ravel({expression.replace('{K_points}', K)})" for K in batches)
            joined = self._evaluate(f"np.r_[{', '.join(calls)}]", output.name, fits)
            return isinstance(joined, Output) and all(
                map(np.allclose, joined.values, output.values)
            )

        turned = call.replace("{K_points}", "{K_points}.T")
        if is_same_in_two_batches(call) or not is_same_in_two_batches(turned):
            return output
        return replace(output, expression=turned)

    def _evaluate(self, expression: str, name: str, fits: list[Fit]) -> Output | Failure:
        values = []
        for fit in fits:
            reply = self.probe.predict(fit.key, expression, fit.sample)
            if "values" not in reply:
                return _failure(reply, expression)
            values.append(reply["values"])
        return Output(expression, name, values)


def _computes_kernel(fit: Fit) -> bool:
    problem, gram = fit.sample.problem, fit.sample.K[: fit.sample.problem.n_rows]
    square = [array for array in fit.members.values() if array.size == gram.size]
    if any(np.allclose(array.ravel(), gram.ravel()) for array in square):
        return True
    if problem.kernel == "linear":  # Other kernels compute x·z on their way.
        return False
    values = np.unique(np.abs(gram))
    telling = values[(values > 1e-9) & (values.round(3) != values.round(9))]  # not 0, 1 or 0.25
    matches = sum(np.isclose(fit.seen, value, rtol=1e-9, atol=0).any() for value in telling)
    return matches >= _ENOUGH_VALUES


def _failure(reply: dict[str, str], call: str) -> Failure:
    return Failure(reply["message"], reply.get("where", ""), reply["status"] == "timeout", call)
