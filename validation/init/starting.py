"""Find a first call that gives an answer."""

import itertools
import math
from collections.abc import Iterator

from validation.init import forms, kernel_forms
from validation.init.calls import ROLES_FOR_C, CallSearch
from validation.init.forms import Args
from validation.init.penalty import choose_C
from validation.init.samples import solvable_with
from validation.init.trials import Trial
from validation.init.tuning import with_fewer_steps


def start(search: CallSearch) -> bool:
    """Look for any call that gives an answer. Returns True if one was found."""
    if not search.penalty and search.problem.uses("C") and search.unknown:
        search.penalty = search.unknown[0]
    _try_first_calls(search)
    needs_C = not search.penalty and search.problem.uses("C") and not search.has_hung
    if needs_C and not search.trial.is_read and (own := search.entry.settable(*ROLES_FOR_C)):
        search.penalty = own[0]  # it may not run until that attribute or global is set
        _try_first_calls(search)
    if search.trial.fits and search.penalty:
        choose_C(search)  # an array with an unknown name may be read only if it is optimal
    return search.trial.is_read


def _try_first_calls(search: CallSearch) -> None:
    for kernel, way, args in _first_calls(search):
        trial = search.trials.run(args, search.samples_for(kernel))
        search.plainest = search.plainest if search.plainest.args else trial
        if trial.failure and search.plainest.is_whole and not search.has_hung:
            continue  # It runs without an error on the plain data, so this form is not its own.
        if kernel == "poly" and not _may_be_poly(search, trial):
            continue
        has_hung = search.has_hung and not trial.fits
        is_first_to_run = trial.fits and not search.trial.fits
        if trial.is_read or has_hung or is_first_to_run or not search.trial.args:
            search.kernel, search.kernel_args, search.trial = kernel, way, trial
        if is_first_to_run and not trial.is_read and _is_optimal_for_hard_margin(search):
            break
        if has_hung:
            search.trial = with_fewer_steps(search, trial)
        if trial.is_read or has_hung or search.trials.probe.is_out_of_time:
            break


def _may_be_poly(search: CallSearch, trial: Trial) -> bool:
    """Any solver runs on a polynomial's samples, so something else must suggest that kernel."""
    is_suggested = search.stated_kernel == "poly" or search.entry.named("kernel", "K", "degree")
    return bool(is_suggested) or trial.is_confirmed


def _is_optimal_for_hard_margin(search: CallSearch) -> bool:
    """A solver that takes no C may be read only on the hard margin. If so, keep that trial."""
    if search.penalty or not search.problem.kind.can_be_hard:
        return False
    trial = search.trials.run(search.trial.args, solvable_with(search.samples, math.inf))
    if trial.is_near:
        search.fixed_C, search.trial = math.inf, trial
    return trial.is_near


def _first_calls(search: CallSearch) -> Iterator[tuple[str, Args, Args]]:
    plain = dict(search.plain_args)
    if search.penalty:
        plain[search.penalty] = search.penalties()[0][0][search.penalty]
    first = search.stated_kernel or kernel_forms.likeliest_kernel(search.entry, search.survey)
    kernels = sorted(kernel_forms.KERNELS, key=lambda kernel: kernel != first)
    data_forms = forms.data_forms(search.entry, search.problem)
    # Every form of the data is tried before the next kernel. An RBF kernel may run on a form
    # on which the linear one raises an error, as `x * z.T` does unless x is an np.matrix.
    pairs = list(itertools.product(kernels, data_forms))
    if not (search.stated_kernel or search.entry.named("kernel", "K")):
        pairs.insert(1, ("linear", data_forms[0]))  # its `gamma` may be a step size
    choices = itertools.product(pairs, forms.FIRST_W, forms.BLIND_VALUES)
    for (kernel, data), first_w, value in choices:
        blind = dict.fromkeys(search.unknown, value)
        blind |= dict.fromkeys(search.entry.named("first w"), first_w)
        for way in search.kernel_ways(kernel)[0]:
            yield kernel, way, plain | blind | data | way
