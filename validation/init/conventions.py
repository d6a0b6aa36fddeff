"""Ask the author when a solver misses the optimum, and another convention could explain that.

Another loss, or another meaning of C, may be intended, or it may be a bug. Only the author knows.
Each function raises `Obstacle`, with a command for each answer.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from qp_svm.errors import BadInput
from validation.init import forms
from validation.init.assumptions import guessed_parameters, require_known_b
from validation.init.calls import CallSearch
from validation.init.forms import Args
from validation.init.improving import as_0_and_1, with_0_and_1
from validation.init.obstacles import Obstacle, Option, as_options, require_its_numpy
from validation.init.samples import law_of
from validation.init.trials import Trial

FINDS_OPTIMUM, COMPUTES_KERNEL = "finds the optimum", "computes the values of our kernel"
_NEIGHBOURS = {"intercept": ("free", "none", "penalised"), "loss": ("hinge", "squared-hinge")}
# These values turn off a term or a factor, or make a second C equal to the first.
_NEUTRAL_VALUES = ("0", "1", "{C}")


def ask_about_conventions(search: CallSearch, stated: set[str]) -> None:
    """`stated` has the keywords of the problem that the user gave, such as "intercept"."""
    if search.trial.is_optimal:
        return
    _ask_about_neighbours(search, stated)
    if search.trial.is_near:
        return
    _ask_about_settings(search)
    _ask_if_usual_labels_raise(search)
    _ask_about_units(search)
    _ask_about_width(search)
    relabelled = with_0_and_1(search)
    for trial in filter(None, (search.trial, relabelled)):
        _ask_about_scale_of_C(search, trial)
    if relabelled:
        _ask_about_labels(search, relabelled)
    if search.trial.is_very_alike:  # With another b, it may come nearer to another C by chance.
        require_known_b(search, stated)
    if not guessed_parameters(search):  # With a wrong guess, it may come nearer by chance.
        _ask_about_other_forms(search)


def _ask_about_neighbours(search: CallSearch, stated: set[str]) -> None:
    """Ask if the solver finds the optimum of a similar problem, such as one with no b."""
    given, offered = search.penalties()
    for changes in _neighbours(search, stated):
        try:
            changed = {sample: sample.changed(**changes) for sample in search.samples}
            for way in [{}, *given, *offered, *_other_widths(search), as_0_and_1(search)]:
                if search.trials.probe.is_out_of_time:
                    return
                trial = search.trials.run(search.trial.args | way, search.samples)
                if trial.is_whole and search.trials.against(trial, changed).is_exact:
                    raise choice(search, changes, {} if way in given else way)
        except BadInput:  # that problem has no optimum
            continue


def _neighbours(search: CallSearch, stated: set[str]) -> Iterator[dict[str, Any]]:
    """Yield the similar problems, each as the keywords that differ from the stated problem."""
    problem = search.problem
    free = [name for name in _NEIGHBOURS if name not in stated and problem.uses(name)]
    for values in itertools.product(*(_NEIGHBOURS[name] for name in free)):
        pairs = zip(free, values, strict=True)
        yield {name: value for name, value in pairs if value != getattr(problem, name)}
    may_be_penalised = "intercept" in free or problem.intercept == "penalised"
    if may_be_penalised and "intercept_scaling" not in stated:
        for size in _possible_constant_features(search):
            yield {"intercept": "penalised", "intercept_scaling": size}


def _possible_constant_features(search: CallSearch) -> Iterator[float]:
    """Yield each default above 1 that affects the answer. As a constant feature it cheapens b."""
    for name in search.entry.named(""):
        size = search.entry.parameters[name].default
        if type(size) in (int, float) and size > 1 and name not in search.trial.args:
            other = search.trials.run(search.trial.args | {name: "1"}, search.samples)
            if not other.has_same_answer(search.trial):
                yield size


def _other_widths(search: CallSearch) -> list[Args]:
    return search.kernel_ways("rbf")[1] if search.kernel == "rbf" else []


def _ask_about_settings(search: CallSearch) -> None:
    """Ask if it is optimal with another value of a setting that we do not know.

    Such a setting may change the problem, as a share of the rows kept for validation does.
    """
    for name in search.entry.named("", "penalty", "lambda", "coef0"):
        parameter = search.entry.parameters[name]
        if name in search.trial.args or not isinstance(parameter.default, int | float):
            continue
        is_switch = isinstance(parameter.default, bool)
        for value in [repr(not parameter.default)] if is_switch else _NEUTRAL_VALUES:
            if search.trials.probe.is_out_of_time:
                return
            trial = search.trials.run(search.trial.args | {name: value}, search.samples)
            if trial.is_whole and trial.is_near:
                # Its own C is repeated, or a second parameter with {C} would take its place.
                kept = {n: v for n, v in trial.args.items() if n == search.penalty and "{" in value}
                raise Obstacle(
                    f"You must choose. {search.entry.name} finds the optimum with {name} = "
                    f"{value}, and not with its default {parameter.default}.",
                    [
                        Option(
                            "If that setting changes the problem", as_options(kept | {name: value})
                        ),
                        Option("If it should not", as_options({name: f"{{={parameter.default}}}"})),
                    ],
                )


def _ask_about_units(search: CallSearch) -> None:
    """Ask if it seems to standardise X. It then solves another problem than the one we gave."""
    trial = search.trial
    ours = {
        name: trial.args[name]
        for name in search.entry.named("X")
        if "{X}" in trial.args[name] and name not in search.trials.given
    }
    # It may use only K, or only the X that the user gave it.
    if forms.mentions(trial.args, "{K}") or forms.mentions(search.trials.given, "{X}"):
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
        what = "answer" if trial.shows_f else "labels"
        raise Obstacle(
            f"You must choose. On our samples, {search.entry.name} gives the same {what} for X, 8X "
            "and X/8. That may be a bug. Or it may rescale the features, or compute its kernel's "
            "width from them. If so, turn that off, in its code or with --arg, and run init again.",
            [Option("If it does neither", as_options(ours))],
        )


def _ask_about_width(search: CallSearch) -> None:
    """Ask if it computes our RBF kernel only with an unusual meaning of the width."""
    for way in () if search.trial.is_confirmed else _other_widths(search):
        if search.trials.run(search.trial.args | way, search.samples).computes_kernel:
            raise choice(search, {}, way, seen=COMPUTES_KERNEL)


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
            raise choice(search, {}, way, seen="finds a multiple of the optimum")
    way, best = min(zip(ways, trials, strict=True), key=lambda pair: pair[1].distance)
    if search.penalty in way and search.trial.is_bounded_by_C:  # So its C is the usual one.
        return
    is_on_its_way = best.is_very_alike and best.distance < min(1, 0.5 * search.trial.distance)
    if best.is_whole and (best.is_much_nearer_than(search.trial) or is_on_its_way):
        raise choice(search, {}, way, seen="comes much nearer to the optimum")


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
        fact = "gives a constant f with the labels −1 and +1. With 0 and 1 it misses the optimum."
        raise _which_labels(search, other.args, fact)
    if trial.predicts_0_and_1 and other.has_trained and not other.has_same_answer(trial):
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
    called = [other.unread.get(name) for name in trial.outputs]  # those that ran with 0 and 1
    if failure := next(filter(None, [other.failure, *called]), None):
        require_its_numpy(failure, search.survey.numpy)
        fact = f"misses the optimum with the labels 0 and 1. With −1 and +1 it ends in {failure}"
        raise _which_labels(search, trial.args, fact)


def _which_labels(search: CallSearch, args: Args, fact: str) -> Obstacle:
    labels = {name: value for name, value in args.items() if "{y01}" in value}
    usual = {name: value.replace("{y01}", "{y}") for name, value in labels.items()}
    return Obstacle(
        f"You must choose. On our samples, {search.entry.name} {fact}",
        [
            Option("If it expects 0 and 1", as_options(labels)),
            Option("If it expects −1 and +1", as_options(usual)),
        ],
    )


def choice(
    search: CallSearch,
    changes: dict[str, Any],
    way: Args,
    usual: Args | None = None,
    seen: str = FINDS_OPTIMUM,
) -> Obstacle:
    """Build the question: is the stated problem meant, or the one that the solver solves?"""
    usual = usual or search.trial.args
    way = _differing(way, usual)
    facts = [f"{name} {value}" for name, value in changes.items()]
    facts += [forms.meaning_of(value) for value in way.values()]
    meant = _as_flags(changes)
    stated = _as_flags({name: getattr(search.problem, name) for name in changes})
    condition = f" for {' '.join(meant)}" if changes else ""
    condition += f" if we give it {forms.as_text(way)}" if way else ""
    return _either(
        f"On our samples, {search.entry.name} {seen}{condition}. So it may be meant for another "
        f"problem than we assumed, with {', and '.join(facts)}.",
        (*meant, *as_options(way)),
        (*stated, *as_options({name: usual[name] for name in way})),
    )


def _as_flags(keywords: dict[str, Any]) -> list[str]:
    if keywords.get("intercept", "penalised") != "penalised":  # only then has b a scaling
        keywords = {name: value for name, value in keywords.items() if name != "intercept_scaling"}
    flags = ((f"--{name.replace('_', '-')}", str(value)) for name, value in keywords.items())
    return [word for flag in flags for word in flag]


def _either(fact: str, if_meant: tuple[str, ...], if_bug: tuple[str, ...]) -> Obstacle:
    options = [Option("If you mean that", if_meant), Option("If it is a bug", if_bug)]
    return Obstacle(f"You must choose. {fact}", options)


def _differing(way: Args, usual: Args) -> Args:
    return {name: value for name, value in way.items() if value != usual.get(name)}
