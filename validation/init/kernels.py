"""The search for a solver's other kernels, once its call is known for one."""

import itertools
import re
from dataclasses import dataclass, field

from validation.init import forms, kernel_forms
from validation.init.calls import CallSearch
from validation.init.conventions import COMPUTES_KERNEL, FINDS_OPTIMUM, choice
from validation.init.forms import Args
from validation.init.kernel_forms import KERNELS
from validation.init.obstacles import Obstacle, Option, as_options, require_its_numpy
from validation.init.samples import TEXTBOOK_POLY, Sample
from validation.init.trials import Trial
from validation.init.width import find_fixed_sigma

_NOT_SET_UP = "we found no call that selects it and sets its parameters"
_NO_WIDTH = (
    "we found no parameter for its width, and did not see it compute exp(−‖x − z‖²/(2σ²)) with a "
    "fixed σ. If a parameter sets it, give that, as in --arg \"NAME={'sigma': {sigma}}\". If its "
    "code fixes σ, give that, as in --arg sigma=0.5"
)
_POLY = {"gamma": 0.7, "coef0": 0.6, "degree": 2}  # unusual values, so no default matches by chance


@dataclass
class Kernels:
    ways: dict[str, Args]  # the arguments that select each kernel to check
    samples: list[Sample]
    fixed: Args = field(default_factory=dict)  # settings that are constants in its code
    notes: list[str] = field(default_factory=list)

    def leave_out(self, kernel: str, why: str) -> None:
        self.notes.append(f"The {kernel} kernel is not checked: {why}.")

    def with_way(self, kernel: str, way: Args) -> "Kernels":
        """Return only the ways, with this one added, to write them into a question."""
        return Kernels(self.ways | {kernel: way}, [])

    def args(self, chooser: str) -> Args:
        """Merge all kernels into one set of arguments.

        `chooser` is the kernel parameter. It gets a table, so that cases of other kernels are
        skipped.
        """
        merged = {}
        for name in dict.fromkeys(name for way in self.ways.values() for name in way):
            values = {kernel: way[name] for kernel, way in self.ways.items() if name in way}
            first, *others = dict.fromkeys(values.values())
            is_any_kernel = "{kernel_function}" in first and len(values) == len(KERNELS)
            if others or (name == chooser and not is_any_kernel):
                rows = (f"{kernel!r}: {values.get(kernel, first)}" for kernel in self.ways)
                merged[name] = "{" + ", ".join(rows) + "}[{kernel}]"
            else:
                merged[name] = first
        return merged | self.fixed


def find_kernels(search: CallSearch) -> Kernels:
    found = Kernels({search.kernel: search.kernel_args}, list(search.samples))
    if search.kernel == "poly":  # it was tried with the textbook's constants, so keep to those
        lacking = [n for n in TEXTBOOK_POLY if not forms.mentions(search.trial.args, f"{{{n}}}")]
        found.fixed = {name: repr(TEXTBOOK_POLY[name]) for name in lacking}
    if not search.entry.named("kernel"):
        return found
    table = kernel_forms.given_table(search.entry)
    wanted = [search.stated_kernel] if search.stated_kernel else KERNELS
    for kernel in (kernel for kernel in wanted if kernel != search.kernel):
        if table is not None and kernel not in table:
            has_it = kernel_forms.has_kernel(search.entry, search.survey, kernel)
            why_not = "the table in your --arg has no entry for it" if has_it else ""
        elif search.trials.probe.is_out_of_time:
            why_not = "the time for the search ran out"
        else:
            why_not = _try_to_add(search, kernel, found)
            if why_not and kernel == "rbf" and find_fixed_sigma(search):
                why_not = _try_to_add(search, kernel, found)
                if why_not and "sigma" not in search.trials.given:
                    search.fixed_sigma = None
        if why_not:
            found.leave_out(kernel, why_not)
    return found


def _try_to_add(search: CallSearch, kernel: str, found: Kernels) -> str:
    """Return "" if the kernel was added or it has none, and else why it cannot be checked."""
    if ways := _ways(search, kernel)[0]:
        return (_add_poly if kernel == "poly" else _add)(search, kernel, ways, found)
    if not kernel_forms.has_kernel(search.entry, search.survey, kernel):
        return ""
    is_selected = kernel == "rbf" and kernel_forms.ways_without_width(search.entry, search.survey)
    return _NO_WIDTH if is_selected and search.fixed_sigma is None else _NOT_SET_UP


def _ways(search: CallSearch, kernel: str) -> tuple[list[Args], list[Args]]:
    """Return `CallSearch.kernel_ways`, but only in the style (word, tuple, ...) that has worked."""
    chooser = search.entry.named("kernel")[0]
    known = search.kernel_args[chooser]

    def alike(ways: list[Args]) -> list[Args]:
        style = kernel_forms.style_of(known)
        return [
            way for way in ways if known == "None" or kernel_forms.style_of(way[chooser]) == style
        ]

    given, offered = search.kernel_ways(kernel)
    return alike(given), alike(offered)


def _best(search: CallSearch, ways: list[Args], samples: list[Sample]) -> tuple[Args, Trial]:
    calls = [search.trial.args | way for way in ways]
    trial = search.trials.best(calls, samples)
    return next(
        (way, trial)
        for way, call in zip(ways, calls, strict=True)
        if call | search.trials.given == trial.args
    )


def _add(search: CallSearch, kernel: str, ways: list[Args], found: Kernels) -> str:
    """Add this kernel to `found`. Returns "", or the reason why it cannot be checked."""
    samples = search.samples_for(kernel)
    way, trial = _best(search, ways, samples)
    is_offered = kernel_forms.has_kernel(search.entry, search.survey, kernel)
    if not is_offered and not trial.is_confirmed:
        return ""  # it has no such kernel
    if not trial.is_near and (offered := _ways(search, kernel)[1]):
        other_way, other = _best(search, offered, samples)
        if other.is_exact or (other.computes_kernel and not trial.is_confirmed):
            usual = next((one for one in ways if one.keys() == other_way.keys()), way)
            seen = FINDS_OPTIMUM if other.is_exact else COMPUTES_KERNEL
            meant, usual = (_in_table(search, kernel, one, found) for one in (other_way, usual))
            raise choice(search, {}, meant, usual, seen)
    usual_way, usual_trial = _best(search, ways[:1], samples)
    if usual_trial.is_whole and not trial.is_confirmed:  # The other way was nearer only by chance.
        way, trial = usual_way, usual_trial
    if kernel_forms.guesses_width(search.entry, way) and not search.confirms_guess(way, trial):
        names = " or ".join(search.entry.possible_widths)
        return f'no answer shows that {names} is its width. If it is, give --arg "NAME={{sigma}}"'
    return _add_as_it_is(search, kernel, way, trial, samples, found)


def _in_table(search: CallSearch, kernel: str, way: Args, found: Kernels) -> Args:
    """Return `way`, with a value for the kernel parameter that keeps the other kernels too."""
    chooser = search.entry.named("kernel")[0]
    return way | {chooser: found.with_way(kernel, way).args(chooser)[chooser]}


def _add_as_it_is(
    search: CallSearch, kernel: str, way: Args, trial: Trial, samples: list[Sample], found: Kernels
) -> str:
    """Add this kernel even if its answers are wrong, unless our call may be the cause.

    Returns "", or the reason why it cannot be checked.
    """
    is_users_call = search.entry.named("kernel")[0] in search.trials.given
    if not is_users_call and (doubt := _doubt_about_call(search, kernel, way, trial)):
        return doubt
    found.ways[kernel] = way
    found.samples += [fit.sample for fit in trial.fits]
    return ""


def _doubt_about_call(search: CallSearch, kernel: str, way: Args, trial: Trial) -> str:
    word = way[search.entry.named("kernel")[0]]
    is_width_known = kernel == "rbf" and search.fixed_sigma is not None
    is_its_word = not search.entry.texts or kernel in kernel_forms.words_of(search.entry)
    is_our_word = word == repr(kernel) and not is_its_word
    if is_our_word and not trial.is_confirmed:
        return _NOT_SET_UP
    if trial.failure and not trial.fits:
        require_its_numpy(trial.failure, search.survey.numpy)
        # We are sure of our call only if the kernel is a word. A `raise` may mean "not supported".
        if not word.startswith("'") or re.search(
            "raise |assert |NoneType|KeyError", str(trial.failure)
        ):
            return _what_came_of(way, trial)
    elif not trial.is_confirmed:
        is_call_known = search.trial.is_near or is_width_known
        if not is_call_known or forms.mentions(way, "{kernel_function}"):
            return _what_came_of(way, trial)
    return ""


def _what_came_of(way: Args, trial: Trial) -> str:
    result = "did not show that kernel" if trial.fits else f"ended in {trial.failure}"
    call = forms.as_text({name: trial.args[name] for name in way})
    return f"our call, with {call}, {result}. That may be a bug, or a wrong call"


def _add_poly(search: CallSearch, kernel: str, ways: list[Args], found: Kernels) -> str:
    """Add the polynomial kernel. Many solvers have no γ in it, and a fixed constant such as 1."""
    general = search.samples_for(kernel)[0].changed(**_POLY)
    way, trial = _best(search, ways, [general])
    if own := _its_polynomial(search, ways, way, general):
        way, trial = own
        sample = trial.fits[0].sample
        if sample.problem.gamma == 1:
            way = _without_gamma(way, found)
        if sample.problem.coef0 != _POLY["coef0"]:
            found.fixed["coef0"] = f"{sample.problem.coef0:g}"
        if not _takes(search, way, "degree"):
            found.fixed["degree"] = f"{sample.problem.degree:g}"
        return _add_as_it_is(search, kernel, way, trial, [sample], found)
    if all(forms.mentions(way, f"{{{name}}}") for name in _POLY):
        if _ignores_gamma(search, way, trial):
            way, general = _without_gamma(way, found), general.changed(gamma=1)
            _ask_about_polynomial(search, way, found)
            trial = search.trials.run(search.trial.args | way, [general])
        return _add_as_it_is(search, kernel, way, trial, [general], found)
    has_own = kernel_forms.has_kernel(search.entry, search.survey, kernel)
    return _what_came_of(way, trial) if has_own else ""


def _its_polynomial(
    search: CallSearch, ways: list[Args], way: Args, general: Sample
) -> tuple[Args, Trial] | None:
    """Try the usual polynomials. Return the call and the trial that show which one it has."""
    # It may take a `gamma` only for its RBF kernel. A `coef0` that it takes must be used.
    coef0s = [_POLY["coef0"]] if _takes(search, way, "coef0") else [_POLY["coef0"], 1, 0]
    degrees = [2] if _takes(search, way, "degree") else [2, 3]
    following = []
    for degree, coef0, gamma in itertools.product(degrees, coef0s, (_POLY["gamma"], 1)):
        sample = general.changed(gamma=gamma, coef0=coef0, degree=degree)
        own_way, own = _best(search, ways, [sample])
        if own.is_near or own.computes_kernel:
            return own_way, own
        if own.follows and not search.trial.is_near:
            following.append((own_way, own))
    return following[0] if len(following) == 1 else None  # labels may fit several polynomials


def _ask_about_polynomial(search: CallSearch, way: Args, found: Kernels) -> None:
    """No answer showed which polynomial it has. Its γ may be 1, or depend on the data."""
    chooser = search.entry.named("kernel")[0]
    if chooser not in search.trials.given:
        with_poly = found.with_way("poly", way).args(chooser)
        raise Obstacle(
            f"You must choose. With {chooser} = {way[chooser]}, {search.entry.name} did not react "
            "to γ, and we did not see it compute (x·z + coef0)^degree.",
            [
                Option("If it is meant to be that", as_options(with_poly)),
                Option("To leave that kernel out", as_options(found.args(chooser))),
            ],
        )


def _without_gamma(way: Args, found: Kernels) -> Args:
    """Pass 1 in place of {gamma}. `check` then gives it only the polynomials whose γ is 1."""
    for_rbf = {n: v for n, v in found.ways.get("rbf", {}).items() if "{gamma}" in v}
    return {name: value.replace("{gamma}", "1") for name, value in (for_rbf | way).items()}


def _takes(search: CallSearch, way: Args, name: str) -> bool:
    """Return True if `way`, or the user's own arguments, pass this number of the kernel."""
    return forms.mentions(way | search.trials.given, f"{{{name}}}", "{kernel_function}")


def _ignores_gamma(search: CallSearch, way: Args, trial: Trial) -> bool:
    """Return True if its answer is the same with another γ, which may be only for its RBF."""
    changed = {name: value.replace("{gamma}", "(2 * {gamma})") for name, value in way.items()}
    return bool(trial.fits) and not search.reacts_to(changed, trial)
