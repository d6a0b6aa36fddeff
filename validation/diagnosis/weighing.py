"""Decide which guesses at the cause are reported, and put one answer's findings in order."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from qp_svm import Problem
from validation.diagnosis import thresholds as th
from validation.diagnosis.catalogue import Mistake
from validation.diagnosis.finding import HOW, Agreement, Finding, Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class Guess:
    """A guess that the solver made these mistakes, and how well it explains the answer."""

    mistakes: tuple[Mistake, ...] = ()
    misfit: float  # the answer's error on the problem that these mistakes give
    tested: bool = True  # whether enough rows support it that a chance match is unlikely
    is_blind: bool = False  # whether the answer would match almost any mistake of this kind

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(mistake.finding for mistake in self.mistakes)

    @property
    def usual(self) -> bool:
        return all(mistake.usual for mistake in self.mistakes)


AnyGuess = TypeVar("AnyGuess", bound=Guess)
# Turns mistakes into a guess, or into None if they give no valid problem.
Test = Callable[..., Guess | None]


@dataclass
class Diagnosis:
    """One answer's findings, while they are being collected."""

    tol: float
    agreement: Agreement | None = None  # None for an answer that is judged alone
    causes: list[Finding] = field(default_factory=list)
    # effects of the causes, and alternative explanations
    others: list[Finding] = field(default_factory=list)
    # every rule that matches the answer, even if it is not reported
    fits: set[Rule] = field(default_factory=set)

    @property
    def knows_a_cause(self) -> bool:
        """Whether the run agrees on something other than a formula for b."""
        counts = (self.agreement or {}).items()
        return any(count >= th.ENOUGH_CASES for rule, count in counts if rule.about != "b")

    def is_exact(self, guess: Guess) -> bool:
        return guess.misfit <= max(self.tol, th.FINISHED)

    def choose(self, guesses: Iterable[AnyGuess], error: float) -> list[AnyGuess]:
        """Return the guesses that may be reported and match about as well as the best, in order."""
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
        """Whether there is enough evidence to report this guess.

        Usually several cases must match it. One is enough if no case contradicts it, it removes
        nearly all the error, and it is at least two of these three: usual, tested and exact.
        """
        support = self.support(guess.findings)
        if guess.is_blind:  # This answer is no evidence, so other cases must support the guess.
            return self.agreement is not None and support >= 1
        merits = [guess.usual, guess.tested, self.is_exact(guess)]
        is_shown = merits.count(True) >= 2 and guess.misfit < th.LITTLE_LEFT * error
        return support >= (1 if is_shown else th.ENOUGH_CASES)

    def support(self, findings: Iterable[Finding]) -> float:
        """Return how many cases support the least supported finding; 0 if the run refutes it."""
        if (agreement := self.agreement) is None:
            return 1
        counts = (max(agreement.get(r, 0) for r in one.rules) for one in findings if one.rules)
        return min(counts, default=math.inf)

    def allows(self, finding: Finding) -> bool:
        """Record that the finding's rules match, and return whether the run supports one."""
        self.fits.update(finding.rules)
        return bool(finding.rules and self.support([finding]))

    def add(self, findings: Sequence[Finding]) -> None:
        """Add the first finding as a cause, and the others as its effects."""
        self.causes += findings[:1]
        self.others += findings[1:]

    @contextmanager
    def supposing(self, premise: str) -> Iterator[None]:
        """Start each finding of this block with `premise`, which says how we changed the answer."""
        earlier = {*map(id, self.causes + self.others)}
        yield
        for findings in (self.causes, self.others):
            findings[:] = [
                one if id(one) in earlier else replace(one, message=premise + one.message)
                for one in findings
            ]

    def best_and_rival(self, chosen: list[AnyGuess]) -> list[AnyGuess]:
        """Return the first guess, and one of another kind if the run supports that one equally."""
        for rival in chosen[1:]:
            first = chosen[0].findings[0]
            is_new = len(rival.findings) == 1 and rival.findings[0].code != first.code
            if is_new and self.support(rival.findings) >= self.support([first]):
                return [chosen[0], rival]
        return chosen[:1]

    def add_guesses(self, guesses: Sequence[Guess]) -> None:
        """Add the first guess as a cause, and any other as an alternative."""
        for best in guesses[:1]:
            doubt = f"A guess, which matches to within {best.misfit:.2g} only: "
            doubt = "" if self.is_exact(best) else doubt
            self.causes += [replace(one, message=doubt + one.message) for one in best.findings]
        self.others += [as_rival(rival.findings[0]) for rival in guesses[1:]]

    def ordered(self) -> list[Finding]:
        """Return the final findings: causes first, and at most one for each code."""
        first: dict[str, Finding] = {}
        for finding in self.causes + [replace(one, follows=True) for one in self.others]:
            finding = self._unless_finished(finding)
            first.setdefault(finding.code, self._with_its_rule(finding))
        return [replace(finding, fits=frozenset(self.fits)) for finding in first.values()]

    def _unless_finished(self, finding: Finding) -> Finding:
        """Change `stopped-early` to `not-optimal` if the run shows that there is a real fault."""
        reasons = [rule.name for rule in self.agreement or () if rule.about == "progress"]
        if finding.code != "stopped-early" or not reasons:
            return finding
        return replace(finding, code="not-optimal", message=f"{finding.message} {reasons[0]}")

    def _with_its_rule(self, finding: Finding) -> Finding:
        """Keep the finding's best supported rule. Its message names the tied formulas too."""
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
    """Widen each guessed value to a range where needed, and drop guesses that explain nothing.

    A guess explains nothing if the right value is in its range. A range of γ often matches by
    chance (a large γ makes K the identity), so it is kept only if there is no other guess.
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
    """Replace each guessed value by a range, if clearly different values match equally well."""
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
    """Return the last value that fits, searching down (direction −1) or up (+1) from `value`."""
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
    """Return the largest misfit that is not clearly worse than `misfit`."""
    return th.CLEARLY * misfit + min(th.FORMULA_LEFT * error, th.FINISHED)


def _either(names: list[str]) -> str:
    """Join alternatives with "or". The names are either all sentences or all phrases."""
    shown, has_more = names[: th.LISTED_FORMULAS], len(names) > th.LISTED_FORMULAS
    if shown and shown[0].endswith("."):
        return " Or: ".join(shown) + (" Other formulas give the same here." if has_more else "")
    return "; or ".join(shown) + ("; or others" if has_more else "")


def as_rival(finding: Finding) -> Finding:
    return replace(finding, message=f"Or, as good a fit: {finding.message}")
