"""Improve a call that gives an answer.

One choice is made at a time, such as the form of X or the kernel. `Trial.beats` compares.
"""

import copy
import math

from validation.init import forms, kernel_forms
from validation.init.calls import CallSearch
from validation.init.forms import Args
from validation.init.obstacles import require_its_numpy, require_old_names
from validation.init.penalty import choose_C
from validation.init.trials import Trial
from validation.init.tuning import choose_tuning, try_more_steps
from validation.init.width import find_fixed_sigma


def improve(search: CallSearch) -> None:
    """Improve the call that `start` found."""
    choose_C(search)
    choose_tuning(search)
    if not search.trial.is_optimal:
        _choose_form(search)
        _choose_kernel(search)
        _choose_fixed_width(search)
        choose_C(search)
        _choose_0_and_1(search)
        _choose_ones(search)
    _choose_labels(search)
    if not search.trial.is_optimal:
        require_old_names(search.trials.failures)
        # the data may be in the wrong form
        if not search.trial.is_near and not search.trial.follows:
            require_its_numpy(search.plainest.failure, search.survey.numpy)
        try_more_steps(search)


def _choose_form(search: CallSearch) -> None:
    """Try the other forms of the data that keep the labels, and that give X where it was."""
    kept = [forms.mentions(search.trial.args, word) for word in ("{y01}", "{K}")]
    ways = forms.data_forms(search.entry, search.problem)
    if not search.entry.named("K"):
        ways = [way for way in ways if forms.mentions(way, "{K}") == kept[1]]
    search.choose([way for way in ways if forms.mentions(way, "{y01}") == kept[0]])


def _choose_kernel(search: CallSearch) -> None:
    """Try other ways to select this kernel.

    Also try the linear one: `gamma` may be a step size.
    """
    rest = {n: v for n, v in search.trial.args.items() if n not in search.kernel_args}
    rest = search.plain_args | rest
    kernels = [search.kernel]
    if not (search.kernel == search.stated_kernel or search.selects_kernel):
        kernels += ["linear", "rbf"] if search.entry.possible_widths else ["linear"]
        kernels.append("poly")
    for kernel in dict.fromkeys(kernels):
        for way in search.kernel_ways(kernel)[0]:
            if search.trial.is_optimal or search.trials.probe.is_out_of_time:
                return
            trial = search.trials.run(rest | way, search.samples_for(kernel))
            is_guess = kernel == "poly" or kernel_forms.guesses_width(search.entry, way)
            if is_guess and (search.trial.follows or not search.confirms_guess(way, trial)):
                continue
            has_only_w = "w" in trial.reading.parts and not search.trial.reading.parts
            if trial.beats(search.trial) or has_only_w:
                search.kernel, search.kernel_args, search.trial = kernel, way, trial


def _choose_fixed_width(search: CallSearch) -> None:
    """With no parameter for the kernel or its width, it may have one fixed RBF kernel."""
    is_told = search.selects_kernel or forms.mentions(search.trial.args, "{K}")
    if not (is_told or search.trial.is_confirmed) and find_fixed_sigma(search):
        search.kernel = "rbf"
        search.trial = search.trials.run(search.trial.args, search.samples)


def as_0_and_1(search: CallSearch) -> Args:
    """Return the arguments that give it the labels 0 and 1, where we chose −1 and +1."""
    if search.trial.is_near or not search.problem.is_classifier:
        return {}
    takers = [name for name in search.entry.named("y", "X") if name not in search.trials.given]
    ours = {name: search.trial.args[name] for name in takers}
    return {name: value.replace("{y}", "{y01}") for name, value in ours.items() if "{y}" in value}


def with_0_and_1(search: CallSearch) -> Trial | None:
    """Return the best call with the labels 0 and 1 in place of −1 and +1, if we may try one."""
    if not (labels := as_0_and_1(search)):
        return None
    args = search.trial.args | labels
    first = search.trials.run(args, search.samples)
    if not first.fits:  # it may hang, so do not try again
        return first
    return search.trials.best([args | way for way in search.penalties()[0]], search.samples)


def _choose_0_and_1(search: CallSearch) -> None:
    """A solver for the labels ±1 cannot come near with 0 and 1: it ignores a row labelled 0."""
    trial = with_0_and_1(search)
    if trial is None or not trial.fits or trial.has_same_answer(search.trial):
        return
    other = copy.copy(search)  # the wrong labels may have misled the choice of the kernel too
    other.trial = trial
    _choose_kernel(other)
    choose_C(other)
    is_only_one_alike = other.trial.is_very_alike and not search.trial.resembles_optimum
    if is_only_one_alike or other.trial.is_much_nearer_than(search.trial):
        search.trial, search.penalty, search.fixed_C = other.trial, other.penalty, other.fixed_C
        search.kernel, search.kernel_args = other.kernel, other.kernel_args


def _choose_ones(search: CallSearch) -> None:
    """Try X with a column of ones.

    Keep that only if it gives the optimum, since any solver runs.
    """
    for way in forms.forms_with_ones(search.entry, search.trial.args):
        if search.trial.is_near or search.kernel != "linear":
            return
        trial = search.trials.run(search.trial.args | way, search.samples)
        members = trial.reading.members  # A b of its own shows that it needs no such column.
        if trial.is_exact and trial.shows_f and members.get("b") in (None, members.get("w")):
            search.trial = trial


def _choose_labels(search: CallSearch) -> None:
    """If the model predicts 0 and 1, and trains the same on those labels, give it those.

    If it also trains the same on 3 and 7, it accepts any labels, and `predict` must return them.
    """
    takers = search.entry.named("y")
    if not search.problem.is_classifier or not search.trial.predicts_0_and_1:
        return

    def trains_alike(labels: str) -> Trial | None:
        args = {name: search.trial.args[name].replace("{y}", labels) for name in takers}
        trial = search.trials.run(search.trial.args | args, search.samples)
        return trial if math.isclose(trial.distance, search.trial.distance, abs_tol=1e-6) else None

    if not trains_alike("(2 * {y} + 5)"):
        search.trial = trains_alike("{y01}") or search.trial
