"""When a guess at the cause is stated, and the order in which one answer's findings are shown."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Agreement, Finding, Rule


@dataclass(frozen=True, eq=False, kw_only=True)
class Guess:
    """A neighbouring problem that the solver may have solved instead."""

    findings: tuple[Finding, ...] = ()
    misfit: float  # the answer's error, were that the problem
    usual: bool = True  # a known mistake, and not a value fitted to the answer
    tested: bool = True  # enough rows bear on it that it could not fit by chance


AnyGuess = TypeVar("AnyGuess", bound=Guess)


@dataclass
class Findings:
    """Causes come first. Symptoms of them, and other readings of the same evidence, follow."""

    tol: float
    agreement: Agreement | None = None  # None for an answer that is judged alone
    causes: list[Finding] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)
    fits: set[Rule] = field(default_factory=set)  # stated or not

    @property
    def knows_a_cause(self) -> bool:
        """Whether the run agrees on something other than a formula for b."""
        counts = (self.agreement or {}).items()
        return any(count >= th.ENOUGH_CASES for rule, count in counts if rule.about != "b")

    def is_exact(self, guess: Guess) -> bool:
        return guess.misfit <= max(self.tol, th.FINISHED)

    def choose(self, guesses: Iterable[AnyGuess], error: float) -> list[AnyGuess]:
        """Those that may be stated and explain the error about as well as any, the best first.

        The run has to bear a guess out. Or else, if the run has nothing against it, the guess must
        leave little of the error, and be two of these: usual, tested and exact.
        """
        limit = min(th.MOST_LEFT * error, th.LARGEST_MISFIT)
        fitting = [guess for guess in guesses if guess.misfit < limit]
        self.fits.update(r for guess in fitting for one in guess.findings for r in one.rules)

        def may_be_stated(guess: Guess) -> bool:
            shown = guess.usual + guess.tested + self.is_exact(guess) >= 2
            shown &= guess.misfit < th.LITTLE_LEFT * error
            return self.support(guess.findings) >= (1 if shown else th.ENOUGH_CASES)

        stated = list(filter(may_be_stated, fitting))
        least = min((guess.misfit for guess in stated), default=0.0)
        good = th.CLEARLY * least + min(th.FORMULA_LEFT * error, th.FINISHED)
        tied = [guess for guess in stated if guess.misfit <= good]
        return sorted(
            tied,
            key=lambda guess: (
                len(guess.findings) if self.agreement else 0,
                -self.support(guess.findings),
                not guess.usual,
                len(guess.findings),
                max(guess.misfit, good / 2),
            ),
        )

    def support(self, findings: Iterable[Finding]) -> float:
        """On how many cases the weakest of these rests; 0 if the run contradicts it."""
        if (agreement := self.agreement) is None:
            return 1
        counts = (max(agreement.get(r, 0) for r in one.rules) for one in findings if one.rules)
        return min(counts, default=math.inf)

    def allows(self, finding: Finding) -> bool:
        """For a finding that is no guess: whether it has a rule that is not contradicted."""
        self.fits.update(finding.rules)
        return bool(finding.rules and self.support([finding]))

    def add(self, findings: Sequence[Finding]) -> None:
        self.causes += findings[:1]
        self.others += findings[1:]

    def add_guesses(self, guesses: Sequence[Guess]) -> None:
        """The best guess; and where nothing tells it from a second, that too."""
        if not guesses:
            return
        first, *rest = guesses[0].findings
        if not self.is_exact(guesses[0]):
            near = f" That is so to within {guesses[0].misfit:.2g}."
            first = replace(first, message=first.message + near)
        self.causes += [first, *rest]
        for rival in guesses[1:]:
            is_new = len(rival.findings) == 1 and rival.findings[0].code != first.code
            if is_new and self.support(rival.findings) >= self.support([first]):
                self.others.append(as_rival(rival.findings[0]))
                break

    def ordered(self) -> list[Finding]:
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
        """Keep the best supported of its rules, and put that one's name into the message."""
        rules: tuple[Rule, ...] = ()
        if self.allows(finding):
            rules = (max(finding.rules, key=lambda rule: (self.agreement or {}).get(rule, 0)),)
        how = "".join(rule.name for rule in rules)
        return replace(
            finding, message=" ".join(finding.message.replace(HOW, how).split()), rules=rules
        )


def as_rival(finding: Finding) -> Finding:
    return replace(finding, message=f"Or, as good a fit: {finding.message}")
