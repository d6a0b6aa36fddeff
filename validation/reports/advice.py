"""Hints that follow a run's verdict. Each was tested, or follows from the run's own results."""

import math

from validation.cases.case import EVERYDAY
from validation.running.results import Run

# A correct solver may get these findings if we pass it the problem in the wrong form.
_MISUNDERSTOOD = ("wrong-C", "wrong-kernel", "box-violated", "error", "empty")


def advice(run: Run) -> list[str]:
    if run.changes is not None and run.changes.worse:
        return []  # A hint to leave out cases would hide the regression.
    hints = _about_the_call(run) + list(run.with_more_steps)
    if run.can_be_fixed and run.fix is None:
        hints.append("--fix fix.patch tries small edits on a copy, and offers one if it passes.")
    if run.not_reached:
        return hints  # The other hints are about all failures, but some cases were not run.
    return hints + _about_the_failures(run)


def _about_the_failures(run: Run) -> list[str]:
    """Return hints that say what all the failures have in common, and which option may help."""
    hints = []
    hard = [r for r in run.cases if math.isinf(r.case.problem.C) and r.status != "skipped"]
    if run.count("passed") and run.failures and run.failures == hard:
        hints.append(
            "Only the hard-margin cases failed. These have C = inf: if the solver is not meant "
            "for that, add --margin soft."
        )
    most_rows = max((one.case.problem.n_rows for one in run.cases if one.passed), default=0)
    # A solver that hangs on a case no larger than one that it solves is not merely slow.
    is_too_large = [
        result.status == "timeout" and result.case.problem.n_rows > most_rows
        for result in run.failures
    ]
    if run.count("passed") and run.failures and all(is_too_large):
        hints.append(
            "Every failure is a timeout on more rows than any case that it passed. If it is only "
            "slow, --max-rows and --exclude leave out such cases."
        )
    is_everyday = any(result.name.startswith(EVERYDAY) for result in run.failures)
    if run.fails_only_under_stress and not is_everyday:  # A textbook solver passes those.
        hints.append(
            "It passed every ordinary case that it was given. Textbook solvers fail stressing "
            "cases too: --suite basic leaves them out."
        )
    if len(run.seeds) > 1 and (late := [r for r in run.failures if r.seed != run.seeds[0]]):
        hints.append(f"The result depends on the seed. Replay one with --seed {late[0].seed}.")
    return hints


def _about_the_call(run: Run) -> list[str]:
    if run.fix is not None and run.fix.patch:  # A patch made it pass, so we called it correctly.
        return []
    # `misread` suggests that we read the answer wrongly. A report on one case does not show the
    # run's findings, so add it here.
    if run.misread is not None:
        return [run.misread.message] if len(run.misread.cases) == 1 else []
    if run.tried_hints or run.signature is None or not run.signature.init_command:
        return list(run.tried_hints)
    # The user has already stated the whole call, in the form that `init` writes.
    if run.signature.asked & {"X", "K"}:
        is_confirmed = run.count("passed") or run.watched or not run.failures
        return [] if is_confirmed else ["No case passed. See that the call above is what you mean."]
    misunderstood = sum(result.code in _MISUNDERSTOOD for result in run.failures)
    nothing_ran = run.count("skipped") == len(run.cases)
    is_untrained = run.signature.other_methods and not run.count("passed")
    if nothing_ran or is_untrained or (misunderstood > run.count("passed") and not run.watched):
        return [
            "If the solver is meant to be called or read in another way, "
            f"`{run.signature.init_command}` looks for that way."
        ]
    return []
