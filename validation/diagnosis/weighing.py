"""Which guesses at the cause are stated, and in which order one answer's findings are shown."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from qp_svm import Problem
from validation.diagnosis import thresholds as th
from validation.diagnosis.catalogue import Mistake
from validation.diagnosis.finding import HOW, Agreement, Finding, Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class Guess:
    """That the solver made these mistakes, and how well that explains its answer."""

    mistakes: tuple[Mistake, ...] = ()
    misfit: float  # the answer's error, if that were the problem
    tested: bool = True  # enough rows bear on it that it could not fit by chance
    is_blind: bool = False  # the answer would fit almost any mistake of this kind

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(mistake.finding for mistake in self.mistakes)

    @property
    def usual(self) -> bool:
        return all(mistake.usual for mistake in self.mistakes)


AnyGuess = TypeVar("AnyGuess", bound=Guess)
Test = Callable[..., Guess | None]  # from mistakes to a guess; None if they make no problem


@dataclass
class Diagnosis:
    """One answer's findings, while they are being collected."""

    tol: float
    agreement: Agreement | None = None  # None for an answer that is judged alone
    causes: list[Finding] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)  # symptoms, and rival explanations
    fits: set[Rule] = field(default_factory=set)  # every rule that fits the answer, stated or not

    @property
    def knows_a_cause(self) -> bool:
        """Whether the run agrees on something other than a formula for b."""
        counts = (self.agreement or {}).items()
        return any(count >= th.ENOUGH_CASES for rule, count in counts if rule.about != "b")

    def is_exact(self, guess: Guess) -> bool:
        return guess.misfit <= max(self.tol, th.FINISHED)

    def choose(self, guesses: Iterable[AnyGuess], error: float) -> list[AnyGuess]:
        """Those that may be stated and explain the error about as well as any, the best first."""
        fitting = [guess for guess in guesses if guess.misfit < _most_that_fits(error)]
        for guess in fitting:
            if not guess.is_blind:
                self.fits.update(rule for finding in guess.findings for rule in finding.rules)
        stated = [guess for guess in fitting if self._may_be_stated(guess, error)]
        good = _as_good_as(min((guess.misfit for guess in stated), default=0.0), error)

        def rank(guess: Guess) -> tuple[float, ...]:
            count = len(guess.mistakes)
            in_a_run = count if self.agreement else 0
            support = self.support(guess.findings)
            return in_a_run, -support, not guess.usual, count, max(guess.misfit, good / 2)

        return sorted((guess for guess in stated if guess.misfit <= good), key=rank)

    def _may_be_stated(self, guess: Guess, error: float) -> bool:
        """Several cases must fit a guess, unless this answer shows it and none contradicts it.

        An answer shows a guess that leaves little of the error, and is two of these three: usual,
        tested and exact.
        """
        support = self.support(guess.findings)
        if guess.is_blind:  # then only other cases can have shown it
            return self.agreement is not None and support >= 1
        merits = [guess.usual, guess.tested, self.is_exact(guess)]
        is_shown = merits.count(True) >= 2 and guess.misfit < th.LITTLE_LEFT * error
        return support >= (1 if is_shown else th.ENOUGH_CASES)

    def support(self, findings: Iterable[Finding]) -> float:
        """On how many cases the weakest of these rests; 0 if the run contradicts it."""
        if (agreement := self.agreement) is None:
            return 1
        counts = (max(agreement.get(r, 0) for r in one.rules) for one in findings if one.rules)
        return min(counts, default=math.inf)

    def allows(self, finding: Finding) -> bool:
        """Record that the finding's rules fit, and say whether the run allows any of them."""
        self.fits.update(finding.rules)
        return bool(finding.rules and self.support([finding]))

    def add(self, findings: Sequence[Finding]) -> None:
        """A cause, and then its symptoms."""
        self.causes += findings[:1]
        self.others += findings[1:]

    def best_and_rival(self, chosen: list[AnyGuess]) -> list[AnyGuess]:
        """The first guess; and a second of another kind, if the run supports it as well."""
        for rival in chosen[1:]:
            first = chosen[0].findings[0]
            is_new = len(rival.findings) == 1 and rival.findings[0].code != first.code
            if is_new and self.support(rival.findings) >= self.support([first]):
                return [chosen[0], rival]
        return chosen[:1]

    def add_guesses(self, guesses: Sequence[Guess]) -> None:
        """A guess, and then its rival."""
        for best in guesses[:1]:
            first, *rest = best.findings
            near = "" if self.is_exact(best) else f" That is so to within {best.misfit:.2g}."
            self.causes += [replace(first, message=first.message + near), *rest]
        self.others += [as_rival(rival.findings[0]) for rival in guesses[1:]]

    def ordered(self) -> list[Finding]:
        """The finished findings: the causes first, and one for each code."""
        first: dict[str, Finding] = {}
        for finding in self.causes + [replace(one, follows=True) for one in self.others]:
            finding = self._unless_finished(finding)
            first.setdefault(finding.code, self._with_its_rule(finding))
        return [replace(finding, fits=frozenset(self.fits)) for finding in first.values()]

    def _unless_finished(self, finding: Finding) -> Finding:
        """`stopped-early` becomes `not-optimal` where the run shows that there is more to it."""
        reasons = [rule.name for rule in self.agreement or () if rule.about == "progress"]
        if finding.code != "stopped-early" or not reasons:
            return finding
        return replace(finding, code="not-optimal", message=f"{finding.message} {reasons[0]}")

    def _with_its_rule(self, finding: Finding) -> Finding:
        """Keep its best supported rule. The message also names each formula that ties with it."""
        best: list[Rule] = []
        if self.allows(finding):
            counts = {rule: (self.agreement or {}).get(rule, 0) for rule in finding.rules}
            best = [rule for rule, count in counts.items() if count == max(counts.values())]
        named = best[:1] + [rule for rule in best[1:] if not rule.value]
        message = finding.message.replace(HOW, _either([rule.name for rule in named]))
        return replace(finding, message=" ".join(message.split()), rules=tuple(best[:1]))


def with_ranges(
    guesses: list[AnyGuess], problem: Problem, error: float, test: Test
) -> list[AnyGuess]:
    """Give each guess its ranges, and drop the guesses that then explain nothing.

    A guess explains nothing if the right value fits as well as the wrong one. A whole range of γ
    often fits by chance (a large γ makes K the identity), so it is kept only if no other guess is.
    """

    def fits_right_value(mistake: Mistake) -> bool:
        values = mistake.finding.values
        return "low" in values and values["low"] <= values[mistake.parameter] <= values["high"]

    def is_range_of_gamma(mistake: Mistake) -> bool:
        return mistake.parameter == "gamma" and "low" in mistake.finding.values

    ranged = [_with_ranges(guess, problem, error, test) for guess in guesses]
    kept = [guess for guess in ranged if not all(map(fits_right_value, guess.mistakes))]
    return [guess for guess in kept if not any(map(is_range_of_gamma, guess.mistakes))] or kept


def _with_ranges(guess: AnyGuess, problem: Problem, error: float, test: Test) -> AnyGuess:
    """The guess, with a range in place of each value that clearly different ones fit as well."""
    limit = min(_as_good_as(guess.misfit, error), _most_that_fits(error))

    def widened(mistake: Mistake) -> Mistake:
        def fits(value: float) -> bool:
            other = test(*(one.at(value) if one is mistake else one for one in guess.mistakes))
            return other is not None and other.misfit <= limit

        value = mistake.changes.get(mistake.parameter, 0.0)
        step = th.RANGE_FACTORS[0]
        if not (0 < value < math.inf and (fits(value / step) or fits(value * step))):
            return mistake
        return mistake.over(problem, _end_of_range(fits, value, -1), _end_of_range(fits, value, 1))

    return replace(guess, mistakes=tuple(map(widened, guess.mistakes)))


def _end_of_range(fits: Callable[[float], bool], value: float, direction: int) -> float:
    """The last value that fits, going down (−1) or up (+1) from one that does."""
    inside = value
    for factor in th.RANGE_FACTORS:
        outside = value * factor**direction
        if not fits(outside):
            break
        inside = outside
    else:
        return math.inf if direction > 0 else 0.0
    for _ in range(th.RANGE_HALVINGS):
        middle = math.sqrt(inside * outside)
        inside, outside = (middle, outside) if fits(middle) else (inside, middle)
    return inside


def _most_that_fits(error: float) -> float:
    return min(th.MOST_LEFT * error, th.LARGEST_MISFIT)


def _as_good_as(misfit: float, error: float) -> float:
    """The largest misfit that is not clearly worse than this one."""
    return th.CLEARLY * misfit + min(th.FORMULA_LEFT * error, th.FINISHED)


def _either(names: list[str]) -> str:
    """Names are whole sentences, or else phrases."""
    shown, has_more = names[: th.LISTED_FORMULAS], len(names) > th.LISTED_FORMULAS
    if shown and shown[0].endswith("."):
        return " Or: ".join(shown) + (" Other formulas give the same here." if has_more else "")
    return "; or ".join(shown) + ("; or others" if has_more else "")


def as_rival(finding: Finding) -> Finding:
    return replace(finding, message=f"Or, as good a fit: {finding.message}")
