"""Run the use checks. An exception declines a check, and a silently wrong answer fails it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qp_svm import Problem
from qp_svm.data.matrices import is_sparse
from qp_svm.errors import BadInput
from validation.answers.reading import Reading
from validation.cases import Case
from validation.diagnosis.finding import Finding
from validation.running.attempts import FIRST_TIMEOUT
from validation.running.declining import kinds_of
from validation.running.results import USE_STATUSES, CaseResult, UseResult, excess
from validation.running.trial import Trial
from validation.running.uses.check import Try
from validation.running.uses.habits import CHANGED_INPUT, habits, pixels, sparse_and_dense
from validation.running.uses.offers import offers
from validation.solvers.solver import Outcome
from validation.solvers.use import Use

MOST_CASES = 3  # the checks in `habits` use this many cases of each kind of SVM
MOST_ROWS = 200
FEWEST_ROWS = 8  # with fewer, a wrong answer is often right by luck
# A failure must repeat with this many seeds, while the usual call passes with each. Otherwise a
# solver that draws random numbers could fail by bad luck, and we would blame the use.
SEEDS_TO_CONFIRM = 4
MADE_UP_WORD = "no-such-word"


def with_uses_checked(
    trial: Trial, results: Sequence[CaseResult], fail_fast: bool = False
) -> list[CaseResult]:
    """Return the results with their `uses` filled in. A failed use check fails its case."""
    # A solver that fails ordinary cases may pass others by luck, which even rounding can change.
    is_erratic = any(result.failed and not result.case.stress for result in results)
    checker = _Checker(replace(trial, diagnose=False), is_erratic)
    for one in _tries(trial, results):
        with trial.solver.set_to(one.origin.case.setting):
            checker.run(one)
        if fail_fast and checker.failed:
            break
    return [_with_uses(result, checker.found.get(result, {})) for result in results]


def _tries(trial: Trial, results: Sequence[CaseResult]) -> Iterator[Try]:
    passed = [one for one in results if one.passed and one.case.setting == results[0].case.setting]
    by_kind: dict[tuple[str, bool], list[CaseResult]] = {}
    for result in sorted(filter(_is_small, passed), key=_unfitness):
        problem = result.case.problem
        by_kind.setdefault((problem.svm, problem.is_multiclass), []).append(result)
    for own in by_kind.values():
        chosen, signature = _most_varied(own), trial.solver.signature
        tries = [*habits(chosen, trial.solver), *pixels(own), *offers(own, signature)]
        yield from sparse_and_dense(chosen, tries) if signature.wants_sparse else tries


def _is_small(result: CaseResult) -> bool:
    problem = result.case.problem
    return problem.n_rows <= MOST_ROWS and not is_sparse(problem.X) and not result.case.slow


def _unfitness(result: CaseResult) -> tuple[bool, ...]:
    """Return a key that sorts the most suitable cases first. It is the same in every run."""
    case, problem = result.case, result.case.problem
    return bool(case.stress), problem.n_features == 1, problem.n_rows < FEWEST_ROWS


def _most_varied(passed: list[CaseResult]) -> list[CaseResult]:
    """Choose a few suitable cases, which differ as much as possible in kernel and weights."""
    is_fit = [one for one in passed if _unfitness(one) == _unfitness(passed[0])]
    left = list(is_fit if len(is_fit) >= MOST_CASES else passed[:MOST_CASES])
    chosen: list[CaseResult] = []
    seen: set[tuple[str, object]] = set()
    while left and len(chosen) < MOST_CASES:
        kernels = {one.case.problem.kernel_name for one in chosen}
        fresh = [one for one in left if one.case.problem.kernel_name not in kernels] or left
        best = max(fresh, key=lambda one: len(_features(one.case.problem) - seen))
        seen |= _features(best.case.problem)
        chosen.append(best)
        left.remove(best)
    return chosen


def _features(problem: Problem) -> set[tuple[str, object]]:
    """Return what the problem has, such as its kernel, sample weights or class weights."""
    has_own_weights = problem.arguments["sample_weight"] is not None
    kinds = (kinds_of(problem) - {("weights", True)}) | {("weights", has_own_weights)}
    return {(name, value) for name, value in kinds if value and name != "degree"}


def _with_uses(result: CaseResult, uses: dict[str, UseResult]) -> CaseResult:
    if not uses:
        return result
    result = replace(result, uses=tuple(uses.values()))
    findings = [Finding(use.check, use.message) for use in result.uses if use.status == "failed"]
    if not findings:
        return result
    assert result.report is not None
    reason = "its answer is right on the usual call, but a use check fails"
    report = replace(result.report, verdict="failed", reason=reason, diagnosis=findings)
    message = findings[0].message
    return replace(result, status="failed", message=message, report=report, seeds_passed_besides=0)


class _Checker:
    def __init__(self, trial: Trial, is_erratic: bool) -> None:
        self.trial, self._is_erratic = trial, is_erratic
        self.found: dict[CaseResult, dict[str, UseResult]] = {}  # each check's worst result
        self.failed: set[str] = set()
        self._faulty_words: set[str] = set()
        self._controls: dict[tuple[Problem, int], CaseResult] = {}

    def run(self, one: Try) -> None:
        words = set(one.use.words.values())
        # One failure of a check is enough. If a word such as "scale" did not work on a first fit,
        # then a refit with it would show nothing new.
        if one.check in self.failed or (one.check == "refit" and words & self._faulty_words):
            return
        if not all(map(self._has_passed, one.requires)):
            return
        if self.trial.solver.signature.why_not(one.problem, self.trial.precomputed):
            return
        try:
            found = self._result(one)
        except BadInput:  # a problem that was made from a case may have no optimum
            found = UseResult(one.check, "not-tried", "No case suited it.")
        if found is not None and one.check != CHANGED_INPUT:
            self._record(one.origin, found)
        if found is None or found.status != "passed":
            self._faulty_words |= words

    def _has_passed(self, check: str) -> bool:
        statuses = [uses[check].status for uses in self.found.values() if check in uses]
        return max(statuses, key=USE_STATUSES.index, default="") == "passed"

    def _result(self, one: Try) -> UseResult | None:
        seed = one.origin.seed
        has_new_control = one.control not in (None, one.origin.case.problem)
        if has_new_control and not (control := self._control(one, seed)).passed:
            return self._without_control(one, control)
        result = self._call(one, one.problem, one.use, seed)
        if result.passed:
            return UseResult(one.check, "passed")
        if result.report is None and result.status == "cannot-judge":
            return UseResult(one.check, "not-tried", result.message)
        if result.report is None and not self._answers_the_other_problem(one):
            return UseResult(one.check, "not-tried", "It gives no answer on the other data.")
        if result.status == "skipped":
            message = f"{one.done}, it raises {result.message}"
            return None if one.guessed else UseResult(one.check, "declined", message)
        if one.is_optional:
            return UseResult(one.check, "not-tried", f"{one.done}, {_what_went_wrong(one, result)}")
        if one.guessed and not self._refuses_a_made_up_word(one):
            message = f"It takes any word for {one.guessed}, so it need not know this one."
            return UseResult(one.check, "not-tried", message)
        if not self._fails_again(one, result):
            return UseResult(one.check, "not-tried", "Its answers there depend on the seed.")
        if self._is_erratic:
            doubt = "But the usual call fails other cases, and this may be the same fault."
            one = replace(one, advice=doubt)
        return UseResult(one.check, "failed", f"{one.done}, {_what_went_wrong(one, result)}")

    def _without_control(self, one: Try, control: CaseResult) -> UseResult:
        about = f"a problem of {one.control.describe()}" if one.control else ""
        if control.status == "skipped":
            return UseResult(
                one.check, "declined", f"On {about}, even the usual call raises {control.message}"
            )
        return UseResult(one.check, "not-tried", f"It does not pass the usual call on {about}.")

    def _answers_the_other_problem(self, one: Try) -> bool:
        """Return False if the solver raises or hangs on the data of the extra fit, even alone."""
        other = one.use.before or one.use.after
        if other is None:
            return True
        use = Use(words=one.use.words, dense=one.use.dense)
        outcome = self.trial.solver.use(other, one.origin.seed, self._timeout(), use)
        return outcome.answer is not None

    def _refuses_a_made_up_word(self, one: Try) -> bool:
        use = Use(words={one.guessed: MADE_UP_WORD})
        return self._call(one, one.problem, use, one.origin.seed).status == "skipped"

    def _fails_again(self, one: Try, first: CaseResult) -> bool:
        count = 1 if first.status == "timeout" else SEEDS_TO_CONFIRM
        seeds = [(first.seed + step) % 2**32 for step in range(count)]
        if one.control is not None and not all(self._control(one, seed).passed for seed in seeds):
            return False
        return not any(self._call(one, one.problem, one.use, seed).passed for seed in seeds[1:])

    def _control(self, one: Try, seed: int) -> CaseResult:
        assert one.control is not None
        if (one.control, seed) not in self._controls:
            self._controls[one.control, seed] = self._call(one, one.control, Use(), seed)
        return self._controls[one.control, seed]

    def _call(self, one: Try, problem: Problem, use: Use, seed: int) -> CaseResult:
        """Call the solver, and judge its answer. An exception gives the status "skipped"."""
        trial, case = self.trial, Case(one.origin.name, "", problem)
        trial.require_optimum(problem)
        for other in filter(None, (use.before, use.after)):
            trial.require_optimum(other)
        outcome = trial.solver.use(problem, seed, self._timeout(), use)
        self._note_changes(one, outcome)
        result = trial.judge(case, seed, outcome)
        if result.passed or outcome.answer is None:
            return result
        if raised := _raised_in_predicting(outcome, result):
            return CaseResult(case, "skipped", raised)
        # Without an intercept, the solver may give no b. So this answer is read by itself.
        if problem.intercept != one.origin.case.problem.intercept:
            alone = replace(trial, reading=Reading([(problem, outcome.answer)]))
            return alone.judge(case, seed, outcome)
        return result

    def _timeout(self) -> float:
        """Allow time for two fits, and for a solver that compiles again when X has another type."""
        timeout = self.trial.timeout
        if timeout is None or (self.trial.solver.may_compile and self.trial.excuse_slow):
            return max(FIRST_TIMEOUT, 2 * (timeout or 0))
        return 2 * timeout

    def _note_changes(self, one: Try, outcome: Outcome) -> None:
        if outcome.changed and CHANGED_INPUT not in self.failed:
            message = (
                f"{one.done}, it changes {' and '.join(outcome.changed)}. The caller still needs "
                "the same values, in the same shape: work on a copy."
            )
            self._record(one.origin, UseResult(CHANGED_INPUT, "failed", message))
        elif outcome.answer is not None and not outcome.changed:
            self._record(one.origin, UseResult(CHANGED_INPUT, "passed"))

    def _record(self, origin: CaseResult, found: UseResult) -> None:
        uses = self.found.setdefault(origin, {})
        both = uses.get(found.check, found), found
        uses[found.check] = max(both, key=lambda use: USE_STATUSES.index(use.status))
        if found.status == "failed":
            self.failed.add(found.check)


def _raised_in_predicting(outcome: Outcome, result: CaseResult) -> str:
    """Return the message of an exception in predicting, or "". A wrong answer also gives ""."""
    assert outcome.answer is not None
    for member in () if result.status == "failed" else outcome.answer.members.values():
        if member.raised:
            return member.raised["message"]
        if member.trouble.startswith("raised ") and member.path in result.message:
            return member.trouble.removeprefix("raised ")
    return ""


def _what_went_wrong(one: Try, result: CaseResult) -> str:
    gap = result.worst_gap
    if result.status == "failed" and gap is not None and excess(gap) > 1:
        seen = f"it fails: the gap {gap.name} is {gap.value:.2g}, over {gap.limit:.2g}."
    else:
        seen = f"it does not pass. {result.message[0].upper()}{result.message[1:].rstrip('.')}."
    usual = "With the usual call, that problem passes." if one.control is not None else ""
    return " ".join(filter(None, (seen, usual, one.advice)))
