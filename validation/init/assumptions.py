"""Ask the author about what we only assumed: the margin, the kernel, b, and the meaning of λ.

An optimal answer confirms these. A wrong one does not, so our assumption might be its cause.
Each function raises `Obstacle`, with a command for each answer.
"""

import math
from contextlib import suppress

from qp_svm.errors import BadInput
from validation.init import forms, kernel_forms
from validation.init.calls import ROLES_FOR_C, CallSearch
from validation.init.names import role_of
from validation.init.obstacles import WRAP, Obstacle, Option, as_options
from validation.init.tuning import guessed_values
from validation.solvers.placeholders import KERNEL, placeholders_in

_MAY_BE_FIXED = ("C", "sigma", "class_weight", *KERNEL)


def guessed_parameters(search: CallSearch) -> list[str]:
    """Return the parameters whose values we only guessed. They must not cause a failure."""
    guessed = guessed_values(search)
    suits_it = not search.trial.failure and (search.trial.follows or not search.plainest.fits)
    is_form_known = suits_it or search.trial.is_very_alike
    for name in search.entry.named("X"):  # a solver may run on the wrong form by chance
        value = search.trial.args[name]
        is_guess = value == "{K}" or (value != "{X}" and not is_form_known)
        if is_guess and name not in search.trials.given:
            guessed.append(name)
    are_labels_known = search.trial.is_very_alike or search.trial.predicts_0_and_1
    if search.plainest.is_whole and not are_labels_known:
        ours = [name for name in search.entry.named("y") if name not in search.trials.given]
        guessed += [name for name in ours if "{y01}" in search.trial.args[name]]
    has_no_name = search.penalty in search.entry.named("") and not search.trial.is_bounded_by_C
    if has_no_name and search.penalty not in search.trials.given:
        guessed.insert(0, search.penalty)
    for name in search.entry.named("kernel"):  # any function that it calls may be its kernel
        is_only_called = "call" in search.entry.parameters[name].use.operations
        if is_only_called and not role_of(name.upper()) and name not in search.trials.given:
            guessed.append(name)
    tubes = forms.tube_parameters(search.entry) if search.problem.uses("epsilon") else []
    if len(tubes) > 1 and not forms.mentions(search.trials.given, "{epsilon}"):
        guessed += tubes
    return guessed


def require_usable_args(search: CallSearch) -> None:
    """Stop at an --arg that would not reach the solver, or that fixes λ and so fits few cases."""
    entry = search.entry
    for name, value in search.trials.given.items():
        is_constant = not placeholders_in(value)
        describes_code = is_constant and name in _MAY_BE_FIXED
        if not (name in entry.parameters or name[0] == "." or entry.is_open or describes_code):
            raise Obstacle(
                f"{entry.name} has no parameter {name}. If that is an attribute or a global, give "
                f'--arg ".{name}=VALUE". A value that is fixed in its code must be a plain number.'
            )
        if name == search.penalty and is_constant and search.fixed_C is None:
            raise Obstacle(
                f'Each case has its own C, so {name} must depend on it, as in --arg "{name}='
                f'{{lambda}}". If it is no part of the problem, give --arg "{name}={{={value}}}".'
            )


def require_known_margin(search: CallSearch, margin: str | None) -> None:
    """Stop if we only guessed that it solves the hard margin. `margin` is what the user said."""
    if search.fixed_C == math.inf and not search.trial.is_near and margin != "hard":
        raise Obstacle(
            f"You must choose. No parameter of {search.entry.name} was found that takes C, and it "
            "misses the hard margin's optimum. If its code fixes C, give that number, as in "
            "--arg C=0.5.",
            [] if margin else [Option("If it is for the hard margin", ("--margin", "hard"))],
        )


def require_known_b(search: CallSearch, stated: set[str]) -> None:
    """Ask what b is, if a solver that misses every optimum shows a sign of an unusual one.

    It is wrong or unfinished in any case, but we would name a fault that it does not have.
    """
    if search.trial.is_near or "intercept" in stated or not search.problem.uses("intercept"):
        return
    if fact := _sign_of_unusual_b(search):
        raise Obstacle(
            f"You must choose. As we call and read it, {search.entry.name} misses the optimum of "
            f"the usual SVM, whose b is free, and {fact}.",
            [
                Option("If it has no b", ("--intercept", "none")),
                Option("If b is penalised like w", ("--intercept", "penalised")),
                Option("If b is free", ("--intercept", "free")),
            ],
        )


def _sign_of_unusual_b(search: CallSearch) -> str:
    trial, reading = search.trial, search.trial.reading
    if not trial.has_trained:
        return ""
    if reading.parts and not (reading.has_b or reading.is_balanced):
        return f"{reading.parts['b']} stayed 0" if "b" in reading.parts else "we found no b"
    if reading.members.get("b", "") == reading.members.get("w"):
        return "we read b as an entry of w"
    for intercept, words in (("none", "no b"), ("penalised", "a penalised b")):
        changed = {fit.sample: fit.sample.changed(intercept=intercept) for fit in trial.fits}
        with suppress(BadInput):  # that problem has no optimum
            if search.trials.against(trial, changed).is_much_nearer_than(trial):
                return f"it comes much nearer to the optimum with {words}"
    return ""


def require_C_that_matters(search: CallSearch) -> None:
    """Ask if the parameter that we take for C has no effect, and may be something else."""
    name, entry, trial = search.penalty, search.entry, search.trial
    if trial.is_near or name not in entry.named("C") or name in search.trials.given:
        return
    others = [other for other in entry.named(*ROLES_FOR_C) if other != name]
    is_doubtful = bool(others) or name == "c"  # a polynomial's constant is often called c
    if not (is_doubtful and trial.has_trained):
        return
    tiny = search.trials.run(trial.args | {name: "{C} / 1000"}, search.samples)
    if not tiny.has_same_answer(trial):
        return
    default = entry.parameters[name].default
    is_plain = type(default) in (int, float) and math.isfinite(default)
    unrelated = {name: f"{{={default if is_plain else 1}}}"}
    raise Obstacle(
        f"You must choose. On our samples, {entry.name} gives the same answer if {name} is a "
        "thousand times smaller.",
        [
            Option(f"If {name} is meant to be C", as_options({name: "{C}"})),
            Option("If it is something else, or is not used", as_options(unrelated)),
        ],
    )


def require_known_penalty(search: CallSearch) -> None:
    """Stop if we only guessed how a parameter such as λ relates to C. Books differ on that."""
    name, trial = search.penalty, search.trial
    is_known = not name or name in search.trials.given or search.entry.role(name) == "C"
    if is_known or trial.is_near or trial.is_bounded_by_C:
        return
    given, offered = search.penalties()
    raise Obstacle(
        f"You must choose. As we call and read it, {search.entry.name} misses the optimum, so we "
        f"cannot tell what {name.removeprefix('.')} means. If another parameter is its C or λ, "
        "give that one.",
        [
            Option(f"If it minimises {forms.meaning_of(way[name])}", as_options(way))
            for way in given + (offered if search.entry.role(name) != "lambda" else [])
        ],
    )


def require_known_kernel(search: CallSearch) -> None:
    """Stop if its kernel may not be the one that we think."""
    entry, trial, stated = search.entry, search.trial, search.stated_kernel
    is_told = forms.mentions(search.trials.given, "{kernel}", "{gamma}", "{sigma}", "{degree}")
    is_told = is_told or (search.kernel == "rbf" and search.fixed_sigma is not None)
    if is_told or stated == search.kernel or trial.is_confirmed or "w" in trial.reading.parts:
        return
    if search.kernel == "poly":
        raise Obstacle(
            f"You must choose. {entry.name} may have a polynomial kernel, but its answers do "
            f"not show which one. If it has no γ and its constant is not 1: {WRAP}",
            [Option("If it is (x·z + 1)^degree", ("--kernel", "poly"))],
        )
    if entry.named("gamma", "sigma") and not (stated or search.selects_kernel):
        raise Obstacle(
            f"You must choose. {entry.name} takes {entry.named('gamma', 'sigma')[0]}, and its "
            f"answers do not show which kernel it has. If it is neither of these: {WRAP}",
            [
                Option(f"If it is meant to be {name}", ("--kernel", name))
                for name in ("rbf", "linear")
            ],
        )
    if _may_not_be_linear(search) or kernel_forms.guesses_width(entry, search.kernel_args):
        if_fixed = "If it is an RBF kernel with a fixed σ, give that, as in --arg sigma=0.5. "
        raise Obstacle(
            f"You must choose. {entry.name} may have a kernel that is not linear, and we "
            'found no parameter that sets it. If one does, give it, as in --arg "NAME={sigma}". '
            f"{'' if entry.is_open else if_fixed}Otherwise: {WRAP}",
            [Option("If its kernel is linear", ("--kernel", "linear"))],
        )


def _may_not_be_linear(search: CallSearch) -> bool:
    """Return True if we assumed a linear kernel, and its code may well have another."""
    entry, uses = search.entry, search.survey.uses
    if kernel_forms.unnamed_kernel(entry, search.survey) in search.kernel_args.values():
        return True
    chooses_kernel = search.selects_kernel or forms.mentions(search.trial.args, "{K}")
    if search.kernel != "linear" or chooses_kernel:
        return False
    kernels = [name for name in entry.names & uses.keys() if role_of(name) in ("kernel", "K")]
    return "exp" in entry.names or any("has a power" in uses[name].operations for name in kernels)
