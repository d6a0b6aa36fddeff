"""Ask the author when a solver misses the optimum, and another convention could explain that.

Another loss, or another meaning of C, may be intended, or it may be a bug. Only the author knows.
Each function raises `Obstacle`, with a command for each answer.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

from qp_svm.errors import BadInput
from validation.init import forms, kernel_forms
from validation.init.calls import CallSearch
from validation.init.forms import Args
from validation.init.names import role_of
from validation.init.obstacles import WRAP, Obstacle, Option, as_options, require_its_numpy
from validation.init.samples import law_of
from validation.init.trials import Trial

_NEIGHBOURS = {"intercept": ("free", "none", "penalised"), "loss": ("hinge", "squared-hinge")}


def ask_about_conventions(search: CallSearch, stated: set[str]) -> None:
    """`stated` has the keywords of the problem that the user gave, such as "intercept"."""
    if search.trial.is_optimal:
        return
    _ask_about_neighbours(search, stated)
    if search.trial.is_near:
        return
    _ask_if_usual_labels_raise(search)
    _ask_about_units(search)
    _ask_about_width(search)
    with_0_and_1 = search.with_0_and_1()
    for trial in filter(None, (search.trial, with_0_and_1)):
        _ask_about_scale_of_C(search, trial)
    if with_0_and_1:
        _ask_about_labels(search, with_0_and_1)
    if search.trial.is_very_alike:  # With another b, it may come nearer to another C by chance.
        require_known_b(search, stated)
    _ask_about_other_forms(search)


def _ask_about_neighbours(search: CallSearch, stated: set[str]) -> None:
    """Ask if the solver finds the optimum of a similar problem, such as one with no b."""
    given, offered = search.penalties()
    for changes in _neighbours(search, stated):
        try:
            changed = {sample: sample.changed(**changes) for sample in search.samples}
            for way in [{}, *given, *offered, *_other_widths(search)]:
                if search.trials.probe.is_out_of_time:
                    return
                trial = search.trials.run(search.trial.args | way, search.samples)
                if trial.is_whole and search.trials.against(trial, changed).is_exact:
                    raise choice(search, changes, {} if way in given else way)
        except BadInput:  # that problem has no optimum
            continue


def _neighbours(search: CallSearch, stated: set[str]) -> Iterator[dict[str, str]]:
    """Yield the similar problems, each as the keywords that differ from the stated problem."""
    problem = search.problem
    free = [name for name in _NEIGHBOURS if name not in stated and problem.uses(name)]
    for values in itertools.product(*(_NEIGHBOURS[name] for name in free)):
        pairs = zip(free, values, strict=True)
        yield {name: value for name, value in pairs if value != getattr(problem, name)}


def _other_widths(search: CallSearch) -> list[Args]:
    return search.kernel_ways("rbf")[1] if search.kernel == "rbf" else []


def _ask_about_units(search: CallSearch) -> None:
    """Ask if it seems to standardise X. It then solves another problem than the one we gave."""
    trial = search.trial
    ours = {
        name: trial.args[name]
        for name in search.entry.named("X")
        if "{X}" in trial.args[name] and name not in search.trials.given
    }
    if forms.mentions(trial.args, "{K}"):  # It may use only K.
        return
    # A hard margin predicts the same in any unit.
    if not (ours and trial.has_trained and (trial.reading.parts or search.penalty)):
        return
    ways = [
        {name: value.replace("{X}", scaled) for name, value in ours.items()}
        for scaled in ("({X} * 8)", "({X} / 8)")
    ]
    others = (search.trials.run(trial.args | way, search.samples) for way in ways)
    if all(map(trial.has_same_answer, others)):
        raise Obstacle(
            f"You must choose. {search.entry.name} gives the same answer for X, 8X and X/8, "
            "which no SVM does. Either it has a bug, or it rescales the features itself. If it "
            "does that, turn it off, in its code or with --arg, and run init again.",
            [Option("If it does not rescale them", as_options(ours))],
        )


def _ask_about_width(search: CallSearch) -> None:
    """Ask if it computes our RBF kernel only with an unusual meaning of the width."""
    for way in () if search.trial.is_confirmed else _other_widths(search):
        if search.trials.run(search.trial.args | way, search.samples).computes_kernel:
            raise choice(search, {}, way, verb="seeks")


def _ask_about_other_forms(search: CallSearch) -> None:
    """Ask if another meaning of C or of the width brings it much nearer, though not all the way.

    It then has a fault in any case, but we would name the wrong one.
    """
    ways = search.penalties()[1] + _other_widths(search)
    if not ways or search.trials.probe.is_out_of_time:
        return
    trials = [search.trials.run(search.trial.args | way, search.samples) for way in ways]
    for way, trial in zip(ways, trials, strict=True):  # With ‖w‖² for ½‖w‖², α is doubled too.
        if trial.own_scale and not search.trial.reading.scales:
            raise choice(search, {}, way, verb="finds a multiple of")
    way, best = min(zip(ways, trials, strict=True), key=lambda pair: pair[1].distance)
    is_on_its_way = best.is_very_alike and best.distance < 0.5 * search.trial.distance
    if best.is_much_nearer_than(search.trial) or (is_on_its_way and best.is_whole):
        raise choice(search, {}, way, verb="comes much nearer to")


def _ask_about_scale_of_C(search: CallSearch, trial: Trial) -> None:
    """Measure the bound on its α, and ask if it is optimal for that C, such as 100·C/n."""
    name = search.penalty
    if not name or name in search.trials.given or not trial.largest_alphas:
        return
    try:
        samples = [sample.with_alpha_at_C for sample in search.samples]
    except BadInput:
        return
    for share in (1, 0.01, 0.0001):  # the value must be so small that some α reaches the bound
        probed = search.trials.run(trial.args | {name: f"{share} * {{C}}"}, samples)
        pairs = zip(probed.largest_alphas, probed.fits, strict=False)
        law = law_of({fit.sample: one / (share * fit.sample.problem.C) for one, fit in pairs})
        if law == "1" or search.trials.probe.is_out_of_time:
            return
        way = trial.args | {name: f"{{C}} / ({law})"}
        if law and search.trials.run(way, search.samples).is_near:
            raise _either(
                f"{search.entry.name} finds the optimum for a C that is {law} times its {name}.",
                as_options(_differing(way, search.trial.args)),
                as_options({name: search.trial.args[name]}),
            )


def _ask_about_labels(search: CallSearch, other: Trial) -> None:
    """We only guessed that it wants ±1. Ask if it does better with 0 and 1."""
    trial = search.trial
    is_better = other.is_very_alike and other.likeness > trial.likeness
    if is_better and len(other.fits) >= len(trial.fits):
        fact = "misses the optimum, and does better with the labels 0 and 1 than with −1 and +1."
        raise _which_labels(search, other.args, fact)
    if other.has_trained and not trial.has_trained:
        fact = "learns nothing with the labels −1 and +1. With 0 and 1 it misses the optimum."
        raise _which_labels(search, other.args, fact)
    predicts_0_and_1 = any(output.gives_0_and_1 for output in trial.outputs.values())
    if predicts_0_and_1 and other.has_trained and not other.has_same_answer(trial):
        fact = "misses the optimum. It predicts 0 and 1, and trains differently on those labels."
        raise _which_labels(search, other.args, fact)


def _ask_if_usual_labels_raise(search: CallSearch) -> None:
    """A solver may run with the labels 0 and 1 only because it then does no work. If so, ask."""
    trial = search.trial
    is_ours = forms.mentions(trial.args, "{y01}") and not forms.mentions(
        search.trials.given, "{y01}"
    )
    if not is_ours or trial.is_very_alike:
        return
    usual = {name: value.replace("{y01}", "{y}") for name, value in trial.args.items()}
    other = search.trials.run(usual, search.samples)
    called = [other.unread.get(one.name) for one in other.predictors if one.expressions]
    if failure := next(filter(None, [other.failure, *called]), None):
        require_its_numpy(failure, search.survey.numpy)
        fact = f"misses the optimum with the labels 0 and 1. With −1 and +1 it ends in {failure}"
        raise _which_labels(search, trial.args, fact)


def _which_labels(search: CallSearch, args: Args, fact: str) -> Obstacle:
    labels = {name: value for name, value in args.items() if "{y01}" in value}
    usual = {name: value.replace("{y01}", "{y}") for name, value in labels.items()}
    return Obstacle(
        f"You must choose. {search.entry.name} {fact}",
        [
            Option("If it expects 0 and 1", as_options(labels)),
            Option("If it expects −1 and +1", as_options(usual)),
        ],
    )


def choice(
    search: CallSearch,
    changes: dict[str, str],
    way: Args,
    usual: Args | None = None,
    verb: str = "finds",
) -> Obstacle:
    """Build the question: is the stated problem meant, or the one that the solver solves?"""
    usual = usual or search.trial.args
    way = _differing(way, usual)
    facts = [f"{name} {value}" for name, value in changes.items()]
    facts += [forms.meaning_of(value) for value in way.values()]
    meant = [word for name, value in changes.items() for word in (f"--{name}", value)]
    stated = [word for name in changes for word in (f"--{name}", getattr(search.problem, name))]
    return _either(
        f"{search.entry.name} {verb} the optimum of another problem than the usual one, with "
        f"{', and '.join(facts)}.",
        (*meant, *as_options(way)),
        (*stated, *as_options({name: usual[name] for name in way})),
    )


def _either(fact: str, if_meant: tuple[str, ...], if_bug: tuple[str, ...]) -> Obstacle:
    options = [Option("If you mean that", if_meant), Option("If it is a bug", if_bug)]
    return Obstacle(f"You must choose. {fact}", options)


def _differing(way: Args, usual: Args) -> Args:
    return {name: value for name, value in way.items() if value != usual.get(name)}


def require_known_margin(search: CallSearch, margin: str | None) -> None:
    """Stop if we only guessed that it solves the hard margin. `margin` is what the user said."""
    if search.fixed_C == math.inf and not search.trial.is_near and margin != "hard":
        raise Obstacle(
            f"You must choose. No parameter of {search.entry.name} was found that takes C, and it "
            "misses the hard margin's optimum. If its code fixes C, give it, as in --arg C=0.5.",
            [Option("If it is for the hard margin", ("--margin", "hard"))],
        )


def require_known_b(search: CallSearch, stated: set[str]) -> None:
    """Ask what b is, if a solver that misses every optimum shows a sign of an unusual one.

    It is wrong or unfinished in any case, but we would name a fault that it does not have.
    """
    if search.trial.is_near or "intercept" in stated or not search.problem.uses("intercept"):
        return
    if fact := _sign_of_unusual_b(search):
        raise Obstacle(
            f"You must choose. {search.entry.name} misses the optimum of the usual SVM, whose b is "
            f"free, and {fact}.",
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
        return "we found no b that it learns"
    if reading.members.get("b", "") == reading.members.get("w"):
        return "it keeps b as an entry of w"
    for intercept, words in (("none", "no b"), ("penalised", "a penalised b")):
        changed = {fit.sample: fit.sample.changed(intercept=intercept) for fit in trial.fits}
        with suppress(BadInput):  # that problem has no optimum
            if search.trials.against(trial, changed).is_much_nearer_than(trial):
                return f"it comes much nearer to the optimum with {words}"
    return ""


def require_known_penalty(search: CallSearch) -> None:
    """Stop if we only guessed how a parameter such as λ relates to C. Books differ on that."""
    name, trial = search.penalty, search.trial
    is_known = not name or name in search.trials.given or search.entry.role(name) == "C"
    if is_known or trial.is_near or trial.is_bounded_by_C:
        return
    raise Obstacle(
        f"You must choose. {search.entry.name} misses the optimum, so its answers do not show "
        f"what {name.removeprefix('.')} means. If another parameter is its C or λ, give that one.",
        [
            Option(f"If it minimises {forms.meaning_of(way[name])}", as_options(way))
            for way in search.penalties()[0]
        ],
    )


def require_known_kernel(search: CallSearch, stated: str | None) -> None:
    """Stop if its kernel may not be the one that we think. `stated` is the user's --kernel."""
    entry, trial = search.entry, search.trial
    is_told = forms.mentions(search.trials.given, "{gamma}", "{sigma}", "{degree}")
    if is_told or stated == search.kernel or trial.is_confirmed or "w" in trial.reading.parts:
        return
    if search.kernel == "poly":
        raise Obstacle(
            f"You must choose. {entry.name} ran only with a polynomial kernel, and its answers do "
            f"not show which one. If it has no γ and its constant is not 1: {WRAP}",
            [Option("If it is (x·z + 1)^degree", ("--kernel", "poly"))],
        )
    if _may_not_be_linear(search) or kernel_forms.guesses_width(entry, search.kernel_args):
        raise Obstacle(
            f"You must choose. {entry.name} seems to have a kernel that is not linear, and we "
            'found no parameter that sets it. If one does, give it, as in --arg "NAME={sigma}". '
            f"If none does: {WRAP}",
            [Option("If its kernel is linear", ("--kernel", "linear"))],
        )


def _may_not_be_linear(search: CallSearch) -> bool:
    """Return True if we assumed a linear kernel, and its code may well have another."""
    entry, uses = search.entry, search.survey.uses
    if kernel_forms.unnamed_kernel(entry, search.survey) in search.kernel_args.values():
        return True
    chooses_kernel = entry.named("kernel", "K") or forms.mentions(search.trial.args, "{K}")
    if search.kernel != "linear" or chooses_kernel:
        return False
    kernels = [name for name in entry.names & uses.keys() if role_of(name) in ("kernel", "K")]
    return "exp" in entry.names or any("has a power" in uses[name].operations for name in kernels)
