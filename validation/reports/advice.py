"""Hints for failures that may come from how the solver was brought, and not from a fault."""

import math

from validation.running.results import Run


def advice(run: Run) -> list[str]:
    hints = []
    judged = [result for result in run.cases if result.passed or result.failed]
    hard = [result for result in judged if math.isinf(result.case.problem.C)]
    if hard and not any(result.passed for result in hard) and run.count("passed"):
        hints.append(
            "No hard-margin case passed. These have C = inf: if the solver is not meant for "
            "that, add --margin soft."
        )
    if run.count("passed") and run.failures and all(r.status == "timeout" for r in run.failures):
        hints.append("No answer was wrong. --max-rows and --exclude leave out slow cases.")
    if len(run.seeds) > 1 and (late := [r for r in run.failures if r.seed != run.seeds[0]]):
        hints.append(f"The result depends on the seed. Replay one with --seed {late[0].seed}.")
    return hints
