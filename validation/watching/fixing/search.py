"""Look for edits that make the solver pass. Try single edits, then add more to those that help.

Most edits are rejected after one run on a small case. "Error" here is `bench.Score.error`, which
measures how far an answer is from passing. `places.Kind` explains "remedy" and "slip".
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from validation.cases import Case
from validation.watching.fixing.bench import NO_ANSWER, Bench, Edits
from validation.watching.fixing.places import Edit

MOST_EDITS = 4
PROBES = 3  # An edit is first tried on at most this many failing cases.
BEAM = 2  # More remedies are added to only this many of the best ones.
HELPS = 0.85  # An edit helps if it leaves less than this share of the error.
CHANGES = 0.05  # A remedy has an effect if it changes the error by more than this share.
STRONG = 0.4  # If an edit leaves less than this share, remedies are added to it at once.
NEARLY = 0.05  # Edits that passed the search's cases but failed another get this share.
BLIND_SLIPS = 40  # This many of the likeliest slips are also tried in pairs, even if none helps.
# The search leaves the remedies, and then the slips, once these shares of the budget are spent.
REMEDIES_END, SLIPS_END = 0.45, 0.7


@dataclass(frozen=True)
class Lead:
    """Edits that helped, and the share of the solver's error that they seem to leave."""

    edits: Edits
    left: float


class Search:
    def __init__(self, bench: Bench, edits: Sequence[Edit], cases: list[Case]) -> None:
        """Edits are tried on `cases`, the smallest first. The caller may add more cases later."""
        self._bench, self.cases = bench, cases
        self._remedies = [edit for edit in edits if edit.kind != "slip"]
        self._slips = [edit for edit in edits if edit.kind == "slip"]
        self._visited = {name for edit in edits for name in edit.place.cases}
        self.leads: dict[Edits, Lead] = {}
        self._built_on: set[Edits] = set()
        self._hung: list[Edit] = []

    def candidates(self) -> Iterator[Edits]:
        """Yield edits that pass all of `cases`, the likeliest first. Raises OutOfBudget."""
        root, untried = Lead((), 1.0), iter(self._slips)
        yield from self._with_remedies(root, self._until(REMEDIES_END))
        yield from self._add_each(root, untried, self._until(SLIPS_END))
        yield from self._follow_leads(self._until(0.9))
        yield from self._add_each(root, untried, self._until(1))
        yield from self._follow_leads(self._until(1))
        yield from self._blind_pairs(self._remedies)
        for edit in self._hung:
            yield from self._try(root, (edit,), is_patient=True)
        yield from self._blind_pairs(self._slips[:BLIND_SLIPS])

    def in_place_of(self, resort: Edit, edits: Edits) -> Iterator[Edits]:
        """Yield passing edits in which `resort` is replaced. Try edits of its own line first."""
        others = Lead(tuple(edit for edit in edits if edit is not resort), 1.0)
        better = [edit for edit in [*self._remedies, *self._slips] if edit.kind != "last resort"]
        better.sort(key=lambda edit: edit.place is not resort.place)
        return self._add_each(others, iter(better), self._until(1))

    def set_back(self, edits: Edits) -> None:
        """Note that these edits failed another case. The search may still add edits to them."""
        self.leads[edits] = Lead(edits, NEARLY)

    def best_leads(self) -> list[Edits]:
        return [lead.edits for lead in self._best(list(self.leads.values()), PROBES)]

    def _until(self, share: float) -> Callable[[], bool]:
        return lambda: self._bench.spent < share * self._bench.budget

    def _with_remedies(self, start: Lead, has_time: Callable[[], bool]) -> Iterator[Edits]:
        """Add remedies one after another, since a solver often has several common faults."""
        beam = [start]
        while beam and len(beam[0].edits) < MOST_EDITS:
            for lead in beam:
                yield from self._add_each(lead, iter(self._remedies), has_time)
            bases = [lead.edits for lead in beam]
            beam = self._best([one for one in self.leads.values() if one.edits[:-1] in bases], BEAM)

    def _follow_leads(self, has_time: Callable[[], bool]) -> Iterator[Edits]:
        """Add edits to each lead, the best first. Each lead gets half of the time that is left."""
        while has_time():
            waiting = [one for one in self.leads.values() if one.edits not in self._built_on]
            best = self._best([one for one in waiting if len(one.edits) < MOST_EDITS], 1)
            if not best:
                return
            self._built_on.add(best[0].edits)
            has_share = self._until((self._bench.spent / self._bench.budget + 1) / 2)
            helpful = [one.edits[-1] for one in self._best(list(self.leads.values()), 10)]
            yield from self._add_each(best[0], iter(helpful), has_share)
            yield from self._with_remedies(best[0], has_share)
            yield from self._add_each(best[0], iter(self._slips), has_share)

    def _blind_pairs(self, edits: list[Edit]) -> Iterator[Edits]:
        for first, second in combinations(edits, 2):
            if not first.overlaps(second):
                yield from self._try(Lead((), 1.0), (first, second))

    @staticmethod
    def _best(leads: list[Lead], count: int) -> list[Lead]:
        """Return the best leads. Two with the same error are usually one edit, so keep just one."""
        distinct: dict[float, Lead] = {}
        for lead in leads:
            distinct.setdefault(round(lead.left, 3), lead)
        return sorted(distinct.values(), key=lambda lead: lead.left)[:count]

    def _add_each(
        self, lead: Lead, edits: Iterator[Edit], has_time: Callable[[], bool]
    ) -> Iterator[Edits]:
        while has_time() and (edit := next(edits, None)):
            if edit not in lead.edits and not any(map(edit.overlaps, lead.edits)):
                yield from self._try(lead, (edit,))

    def _try(self, lead: Lead, more: Edits, is_patient: bool = False) -> Iterator[Edits]:
        edits, left = lead.edits + more, self._probed(lead, more, is_patient)
        # Mending one fault of several may make the answer worse, as when a solver starts to move.
        is_telling = len(edits) == 1 and more[0].kind == "remedy" and abs(left - 1) > CHANGES
        if left >= HELPS and not (is_telling and left < math.inf):
            return
        if left == 0:
            left = self._share_left(lead, edits)
        self.leads[edits] = Lead(edits, lead.left * left)
        if left == 0:
            yield edits
        elif left < STRONG and len(edits) < MOST_EDITS:
            yield from self._add_each(self.leads[edits], iter(self._remedies), self._until(1))

    def _probed(self, lead: Lead, more: Edits, is_patient: bool) -> float:
        """Return the share of the lead's error that `more` leaves; inf if there is no answer."""
        bench, edits = self._bench, lead.edits + more
        is_remedy = len(more) == 1 and more[0].kind != "slip"
        before = after = 0.0
        for count, case in enumerate(self._probes(lead, more[0])):
            is_hurried = not (is_patient or is_remedy or count)
            score = bench.score(edits, case, hurry=lead.edits if is_hurried else None)
            if score.ran_out and is_hurried and len(edits) == 1:
                self._hung.append(more[0])
            if score.error == NO_ANSWER and not count:
                return math.inf
            before, after = before + bench.score(lead.edits, case).error, after + score.error
            # A remedy is always tried on a second case, since the first may not show its effect.
            if after > HELPS * before and (count or not is_remedy):
                break
        return after / before if before else math.inf

    def _probes(self, lead: Lead, edit: Edit) -> Iterator[Case]:
        """Yield a few cases that still fail. Skip kernels for which the edited line did not run."""
        found = 0
        unreached = self._visited - edit.place.cases
        kernels = {case.problem.kernel for case in self.cases if case.name in unreached}
        kernels -= {case.problem.kernel for case in self.cases if case.name in edit.place.cases}
        for case in self.cases:
            if found < PROBES and case.problem.kernel not in kernels:
                self._bench.require_budget()
                if not self._bench.score(lead.edits, case).passed:
                    found += 1
                    yield case

    def _share_left(self, lead: Lead, edits: Edits) -> float:
        """Return the share of the lead's error that the edits leave, over all the cases."""
        errors = {lead.edits: 0.0, edits: 0.0}
        for case in self.cases:
            self._bench.require_budget()
            for one in errors:
                errors[one] += self._bench.score(one, case).error
        return errors[edits] / errors[lead.edits]
