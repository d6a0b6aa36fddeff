"""Hints beside a run's verdict. Each has been tried, or follows from the run's own results."""

import math

from validation.running.results import Run

# What a right solver shows when it is not told the problem in the form that it expects.
_MISUNDERSTOOD = ("wrong-C", "wrong-kernel", "box-violated", "error", "empty")


def advice(run: Run) -> list[str]:
    if run.changes is not None and run.changes.worse:
        return []  # leaving cases out would hide the regression
    hints = _about_the_call(run) + list(run.with_more_steps)
    if run.can_be_fixed and run.fix is None:
        hints.append("--fix fix.patch tries small edits on a copy, and offers one that passes.")
    if run.not_reached:
        return hints  # the other hints speak of all its failures
    return hints + _about_the_failures(run)


def _about_the_failures(run: Run) -> list[str]:
    """What all the failures have in common, and the option that follows from it."""
    hints = []
    hard = [r for r in run.cases if math.isinf(r.case.problem.C) and r.status != "skipped"]
    if run.count("passed") and run.failures and run.failures == hard:
        hints.append(
            "Only the hard-margin cases failed. These have C = inf: if the solver is not meant "
            "for that, add --margin soft."
        )
    if run.count("passed") and run.failures and all(r.status == "timeout" for r in run.failures):
        hints.append("No answer was wrong. --max-rows and --exclude leave out slow cases.")
    if run.fails_only_under_stress:
        hints.append(
            "It passed every ordinary case that it was given. Textbook solvers fail stressing "
            "cases too: --suite basic leaves them out."
        )
    if len(run.seeds) > 1 and (late := [r for r in run.failures if r.seed != run.seeds[0]]):
        hints.append(f"The result depends on the seed. Replay one with --seed {late[0].seed}.")
    return hints


def _about_the_call(run: Run) -> list[str]:
    if run.fix is not None and run.fix.patch:  # so it was called in the right way
        return []
    if run.misread is not None:  # a report on one case shows its findings, and not the run's
        return [run.misread.message] if len(run.misread.cases) == 1 else []
    if run.tried_hints or run.signature is None or not run.signature.init_command:
        return list(run.tried_hints)
    if run.signature.asked & {"X", "K"}:  # its whole call is spelt out, as `init` writes it
        return []
    misunderstood = sum(result.code in _MISUNDERSTOOD for result in run.failures)
    nothing_ran = run.count("skipped") == len(run.cases)
    is_untrained = run.signature.other_methods and not run.count("passed")
    if nothing_ran or is_untrained or (misunderstood > run.count("passed") and not run.watched):
        return [
            "If the solver is meant to be called or read in another way, "
            f"`{run.signature.init_command}` looks for that way."
        ]
    return []
