"""Look for edits that make the solver pass a few cases. Add more edits to those that help.

Most edits are rejected after one run on a small case. `score` explains "error", and `places.Kind`
explains "remedy" and "slip". A *lead* is a set of edits that helped, but was not enough.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, takewhile

from validation.cases import Case
from validation.watching.fixing.bench import Bench, Edits
from validation.watching.fixing.places import Edit, Place
from validation.watching.fixing.score import NO_ANSWER

HELPS = 0.85  # An edit helps if it leaves less than this share of the error.
HARMS = 1.1  # An edit harms if it makes the error more than this many times as large.
NOISE = 1.5  # Even a harmless edit may make the error this many times as large, by chance.
STRONG = 0.4  # A lead is strong if it leaves less than this share of the solver's error.
SLOWER = 3  # A remedy that does not help must not make the solver this many times slower.
ROUNDS = 3  # All remedies are tried this often, since one may help only after another.
MOST_IN_VAIN = 2  # After more steps have not helped this often, still more are not tried.
MOST_SLIPS = 3  # in one lead
LIKELY_SLIPS = 30  # This many slips are tried before the remedies, and at the end in pairs.
RARE = 2  # A slip with this rarity is not among the likely ones.

Until = Callable[[], bool]  # It returns False when the time for this part of the search is over.


class Search:
    def __init__(self, bench: Bench, edits: Sequence[Edit], cases: list[Case]) -> None:
        """Edits are tried on `cases`, which all fail at first. The caller may add more later."""
        self._bench, self.cases = bench, cases
        self._remedies = [edit for edit in edits if edit.kind != "slip"]
        self._slips = [edit for edit in edits if edit.kind == "slip"]
        self.first_aid = edits[0].place.program.first_aid if edits else ()
        self._visited = {name for edit in edits for name in edit.place.cases}
        self._first_error = self.error(())
        self._leads: dict[Edits, float] = {}  # For each lead: the share of the error that is left.
        self._hung: list[Edit] = []
        self._in_vain: Counter[Place] = Counter()  # how often more steps did not help there

    def candidates(self, has_suspect: bool) -> Iterator[Edits]:
        """Yield edits that pass all of `cases`, the likeliest first. Raises OutOfBudget.

        Remedies come first, unless a line is suspected: a slip may pass by hiding the real fault.
        """
        untried, followed = iter(self._slips), set[Edits]()
        if not self._first_error:
            yield ()
        likely = [slip for slip in self._slips[:LIKELY_SLIPS] if slip.rarity < RARE]
        for slip in takewhile(lambda _: self._until(0.1)(), likely if has_suspect else []):
            yield from self._try((), (slip,))
        start = self._without_contradiction(self.first_aid, self._until(0.5))
        yield from self._noted(start) if start else ()
        yield from self._with_remedies(start, self._until(0.6))
        for share, worst in ((0.8, STRONG), (1, 1)):
            yield from self._follow_leads(followed, worst, count=1)
            yield from self._with_slips(start, untried, self._until(share))
            yield from self._follow_leads(followed, HELPS, count=3)
        yield from self._follow_leads(followed, 1, count=len(self._leads))
        for slip in self._hung:
            yield from self._try((), (slip,), is_hurried=False)
        for pair in combinations(self._slips[:LIKELY_SLIPS], 2):
            yield from () if pair[0].overlaps(pair[1]) else self._try((), pair)

    def add_case(self, case: Case) -> None:
        if case not in self.cases:
            self.cases.append(case)

    def in_place_of(
        self, old: Edit, edits: Edits, is_wanted: Callable[[Edit], bool]
    ) -> Iterator[Edits]:
        """Yield passing edits in which another edit replaces `old`. Its own line is tried first."""
        others = tuple(edit for edit in edits if edit is not old)
        better = [edit for edit in [*self._remedies, *self._slips] if is_wanted(edit)]
        for edit in sorted(better, key=lambda edit: edit.place is not old.place):
            if edit is not old and not any(map(edit.overlaps, others)):
                yield from self._try(others, (edit,))

    def best_leads(self) -> list[Edits]:
        """Return the leads, the best first. Of two with the same error, only one is kept."""
        distinct: dict[float, Edits] = {}
        for edits, left in self._leads.items():
            distinct.setdefault(round(left, 3), edits)
        return [distinct[left] for left in sorted(distinct)]

    def error(self, edits: Edits, like: Edits | None = None) -> float:
        """Return the mean error over `cases`."""
        scores = [self._bench.score(edits, case, like) for case in self.cases]
        return sum(score.error for score in scores) / max(len(scores), 1)

    def is_telling(self, edits: Edits) -> bool:
        """Return True if the edits help more than chance would. Many slips help a little."""
        if all(edit.is_tuning or edit.kind == "last resort" for edit in edits):
            return False  # A right solver comes nearer with these too.
        slips = [edit for edit in edits if edit.kind == "slip"]
        if slips and all(slip.place.is_in_predict for slip in slips) and self._contradicting(()):
            return not self._contradicting(edits)
        return self.error(edits) < (STRONG if slips else HELPS) * self.error(())

    def passes(self, edits: Edits) -> int:
        return len(self.cases) - len(self._failing(edits))

    def needed(self, edits: Edits, cases: list[Case]) -> Edits:
        """Drop each edit without which the solver does as well on each of `cases`."""
        score, whole = self._bench.score, edits
        order = sorted(edits, key=lambda edit: edit.is_slow)
        for edit in reversed(order):  # Slow edits go first, and then the latest.
            fewer = tuple(one for one in edits if one is not edit)
            if fewer and all(
                score(fewer, case, edits).error <= HARMS * score(whole, case).error
                for case in reversed(cases)
            ):
                edits = fewer
        return edits

    def _until(self, share: float) -> Until:
        return lambda: self._bench.spent < share * self._bench.budget

    def _contradicting(self, edits: Edits) -> list[Case]:
        """Return the cases in which the parts of its answer disagree, or it gives no answer."""
        scores = {case: self._bench.score(edits, case) for case in self.cases}
        if not edits:
            return [case for case, score in scores.items() if score.contradicts_itself]
        return [c for c, one in scores.items() if one.contradicts_itself or one.error == NO_ANSWER]

    def _without_contradiction(self, base: Edits, has_time: Until) -> Edits:
        """Add up to two slips with which its `predict` follows from its w, however wrong w is."""
        edits = base
        for _ in range(2 if self._contradicting(()) else 0):
            for case in self._contradicting(edits)[:1]:
                slips = [one for one in self._slips if one.place.is_in_predict]
                slips = [one for one in slips if not any(map(one.overlaps, edits))]
                errors = {
                    (*edits, slip): self._bench.score((*edits, slip), case, edits, True).error
                    for slip in takewhile(lambda _: has_time(), slips)
                }
                least = min(errors.values(), default=0.0)
                best = [one for one in errors if errors[one] == least]
                edits = min(best[:LIKELY_SLIPS], key=self.error, default=edits)
        return base if self._contradicting(edits) else edits

    def _follow_leads(self, followed: set[Edits], worst: float, count: int) -> Iterator[Edits]:
        """Add edits to the best leads. Each lead gets half of the time that is left."""
        for _ in range(count):
            for lead in [one for one in self.best_leads() if one not in followed][:1]:
                if self._leads[lead] < worst:
                    has_time = self._until((self._bench.spent / self._bench.budget + 1) / 2)
                    followed.update([lead, base := self.needed(lead, self.cases)])
                    helpful = [one[-1] for one in self.best_leads()[:10] if one[-1].kind == "slip"]
                    yield from self._with_remedies(base, has_time)
                    yield from self._with_slips(base, [*helpful, *self._slips], has_time)

    def _with_slips(self, base: Edits, slips: Iterable[Edit], has_time: Until) -> Iterator[Edits]:
        """Try each slip. If one gives the best lead so far, add the remedies to it at once."""
        if sum(edit.kind == "slip" for edit in base) >= MOST_SLIPS:
            return
        # A gradient method shows a slip only once it settles. Use its quickest schedule for that.
        for schedule in [one for one in self._remedies if one.topic == "schedule"][:1]:
            if schedule.is_harmless and schedule not in base:
                base = _switched(base, schedule)
        slips = iter(slips)
        while has_time() and (slip := next(slips, None)):
            if not any(slip.overlaps(edit) or slip is edit for edit in base):
                best = min([STRONG, *self._leads.values()])
                yield from self._try(base, (slip,))
                if self._leads.get((*base, slip), math.inf) < HELPS * best:
                    yield from self._with_remedies((*base, slip), has_time)

    def _try(self, base: Edits, more: Edits, is_hurried: bool = True) -> Iterator[Edits]:
        """Many slips make a solver hang, so at first they get little time."""
        self._bench.require_budget()
        for case in self._probes(base, more[0], self._failing(base))[:1]:
            score = self._bench.score(base + more, case, base, is_hurried)
            if score.ran_out and is_hurried and len(base + more) == 1:
                self._hung.append(more[0])
            if score.error < min(HELPS * self._bench.score(base, case).error, NO_ANSWER):
                yield from self._noted(base + more)

    def _with_remedies(self, edits: Edits, has_time: Until) -> Iterator[Edits]:
        """Add each remedy that does no harm, since several faults may hide each other.

        Afterwards `needed` drops those that were not needed.
        """
        if edits and edits[-1].kind == "slip":
            self._in_vain.clear()
        for _ in range(ROUNDS):
            start = edits
            waiting = [one for one in self._remedies if one not in {*self.first_aid} & {*edits}]
            failing = self._failing(edits)
            while waiting and has_time():
                remedy = waiting.pop(0)
                if remedy.is_slow and self._in_vain[remedy.place] >= MOST_IN_VAIN:
                    continue
                tried = _switched(edits, remedy)
                left = self._left(edits, tried, self._probes(edits, remedy, failing)[:2])
                if left < HELPS and self._left(edits, tried, self.cases) < 1:
                    edits = tried
                    yield from self._noted(edits)
                    failing = self._failing(edits)
                    self._in_vain.clear()
                    # α may be right now, so try the edits of b again.
                    waiting = sorted({*waiting, *self._for_b(edits)}, key=self._remedies.index)
                    continue
                if remedy.is_slow:
                    self._in_vain[remedy.place] += MOST_IN_VAIN if left == 1 else 1
                if left < NOISE and self._adds_no_harm(edits, tried, failing[0]):
                    edits = tried
            if edits == start:
                return

    def _for_b(self, edits: Edits) -> list[Edit]:
        return [one for one in self._remedies if one.topic == "b" and one not in edits]

    def _noted(self, edits: Edits) -> Iterator[Edits]:
        """Keep the edits as a lead. If they pass, yield them: the caller may then add a case."""
        if not self._failing(edits):
            yield edits
        if edits and self._failing(edits):
            self._leads[edits] = self.error(edits) / self._first_error

    def _failing(self, edits: Edits) -> list[Case]:
        return [case for case in self.cases if not self._bench.score(edits, case).passed]

    def _probes(self, base: Edits, edit: Edit, failing: list[Case]) -> list[Case]:
        """Return the failing cases on which the edit may show an effect."""
        if edit.topic == "b":
            return [case for case in failing if not self._bench.score(base, case).has_wrong_alpha]
        unreached = self._visited - edit.place.cases
        kernels = {case.problem.kernel for case in self.cases if case.name in unreached}
        kernels -= {case.problem.kernel for case in self.cases if case.name in edit.place.cases}
        return [case for case in failing if case.problem.kernel not in kernels]

    def _left(self, base: Edits, tried: Edits, cases: list[Case]) -> float:
        """Return the share of the error that is left, on those cases whose error has changed."""
        before = after = 0.0
        for case in cases:
            old = self._bench.score(base, case).error
            new = self._bench.score(tried, case, base).error
            if new == NO_ANSWER != old and not before:
                return math.inf
            if new != old:
                before, after = before + old, after + new
        if not cases or (after and not before):
            return math.inf
        return after / before if before else 1.0

    def _adds_no_harm(self, base: Edits, tried: Edits, case: Case) -> bool:
        """Return True if `tried` only adds a harmless edit, and gives an answer nearly as fast."""
        if len(tried) <= len(base) or not tried[-1].is_harmless:
            return False
        old, new = (self._bench.score(one, case, base) for one in (base, tried))
        return new.error < NO_ANSWER and new.seconds < SLOWER * old.seconds + 0.05


def _switched(edits: Edits, remedy: Edit) -> Edits:
    """Take the remedy out if it is among the edits. Else add it, in place of any that overlap."""
    if remedy in edits:
        return tuple(one for one in edits if one is not remedy)
    return (*(one for one in edits if not one.overlaps(remedy)), remedy)
