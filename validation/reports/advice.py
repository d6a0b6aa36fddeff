"""Hints for failures that may come from how the solver was brought, and not from a fault."""

import math
import re

from validation.portable.calling import KEPT_NOT_RETURNED
from validation.running.results import CaseResult, Run, by_cause
from validation.solvers.placeholders import CONVENTIONS
from validation.solvers.signature import PROBLEM_PARAMETERS, SEEDS, Signature

# What a right solver shows when it is not told the problem in the form that it expects.
_MISUNDERSTOOD = ("wrong-C", "wrong-kernel", "box-violated", "error")
_OTHER_ENVIRONMENT = re.compile(
    r"(ModuleNotFoundError|ImportError|AttributeError: (`np\.|module 'numpy')"
    r"|NameError: name 'mat'|TypeError: only 0-dimensional)"
)


def advice(run: Run) -> list[str]:
    if run.changes is not None and run.changes.worse:
        return []  # leaving cases out would hide the regression
    hints = [hint] if (hint := _how_it_was_called(run)) else []
    judged = [result for result in run.cases if result.passed or result.failed]
    hard = [result for result in judged if math.isinf(result.case.problem.C)]
    elsewhere = {result.cause for result in judged if result not in hard}
    if hard and run.count("passed") and all(r.failed and r.cause not in elsewhere for r in hard):
        hints.append(
            "No hard-margin case passed. These have C = inf: if the solver is not meant for "
            "that, add --margin soft."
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


def _how_it_was_called(run: Run) -> str:
    groups, signature = by_cause(run.failures), run.signature
    if signature is None or not groups:
        return ""
    if run.misread is not None:  # a report on one case shows its findings, and not the run's
        return run.misread.message * (len(run.misread.cases) == 1)
    if signature.other_methods and not run.count("passed"):
        return (
            "The class has no fit, train or solve, so it was only built. If a method trains it, "
            f"name that, as in --solver {signature.solver}.METHOD. It has: "
            f"{', '.join(signature.other_methods)}."
        )
    first = groups[0][0]
    if first.report is not None and KEPT_NOT_RETURNED in first.report.notes:
        return KEPT_NOT_RETURNED
    if _OTHER_ENVIRONMENT.match(first.message):
        return "If it was written for an older NumPy, or has its own environment, give --python."
    data = {name: part for step in signature.data for name, part in step.items()}
    labels = next((name for name, part in data.items() if part == "y"), "y")
    if (
        "y01" not in signature.asked
        and not run.count("passed")
        and all(map(_never_moved, run.failures))
    ):
        return (
            "Every α or w is exactly 0, so it took no step. Its labels were −1 and +1: if it "
            f"expects 0 and 1, give --arg {labels}={{y01}}."
        )
    if kernel := _unknown_kernel(run, signature):
        return (
            f"Every case with the {kernel} kernel ended in an error. It was given that word: if it "
            f"has another, give it, as in --kernel rbf --arg kernel=gaussian."
        )
    if first.code not in _MISUNDERSTOOD:
        return ""
    if "'str' object is not callable" in first.message and "kernel" in signature.given:
        return "If its kernel is a function k(x, z), give --arg kernel={kernel_function}."
    if other := _other_convention(first.code, signature):
        return other
    mistyped = first.message.startswith(("TypeError", "ValueError"))
    if signature.takes_all and (mistyped or run.count("passed")):
        return (
            f"The solver was given every kind of case, with {', '.join(PROBLEM_PARAMETERS)}. If it "
            "does not use them all, a function should name those that it uses, and a command "
            "should exit with 77 on the other cases."
        )
    suspect = mistyped if first.status == "error" else signature.left_alone
    if not suspect or run.watched or len(groups[0]) <= run.count("passed"):
        return ""
    given = [*data.values(), *sorted(signature.given.difference(SEEDS))]
    examples = [f"--arg '{labels}={{y}}[:,None]'", f"--arg {labels}={{y01}}"]
    if first.status != "error":
        examples = [signature.suggest("sigma" if first.code == "wrong-kernel" else "C")]
    return (
        f"Of each problem the solver was given {', '.join(given)}. If it expects another form, or "
        f"under another name, say so, as in {' or '.join(examples)}."
    )


def _unknown_kernel(run: Run, signature: Signature) -> str:
    """A kernel whose name it was given and always raised on, although it answers with another."""
    statuses: dict[str, set[str]] = {}
    for result in run.cases:
        if result.status != "skipped":
            statuses.setdefault(result.case.problem.kernel_name, set()).add(result.status)
    broken = [kernel for kernel, own in statuses.items() if own == {"error"}]
    is_told = "kernel" in signature.given and "kernel" not in {*signature.args, *signature.spelling}
    return broken[0] if is_told and 0 < len(broken) < len(statuses) else ""


def _never_moved(result: CaseResult) -> bool:
    if result.report is None or len(result.case.problem.classes) != 2:
        return False
    parts = [p for p in (result.report.answer.alpha, result.report.answer.w) if p is not None]
    return bool(parts) and not any(part.any() for part in parts)


def _other_convention(code: str, signature: Signature) -> str:
    """λ and σ are each defined in two common ways, and the solver may mean the other."""
    for name, placeholder in signature.spelling.items():
        if placeholder == "lambda" and code in ("wrong-C", "box-violated"):
            return (
                f"{name} was given as {CONVENTIONS[placeholder]}. For λ‖w‖² + the mean loss, give "
                f"--arg {name}={{lambda}}/2; for (λ/2)‖w‖² + the summed loss, --arg {name}=1/{{C}}."
            )
        if placeholder == "sigma" and code == "wrong-kernel":
            return (
                f"{name} was given as {CONVENTIONS[placeholder]}. For exp(−‖x − z‖²/σ²), give "
                f"--arg '{name}={{gamma}}**-0.5'."
            )
    return ""
