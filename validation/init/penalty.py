"""Find out how a solver takes C: by a parameter, by an attribute, or fixed in its code."""

import math

from validation.init import forms
from validation.init.calls import ROLES_FOR_C, CallSearch
from validation.init.names import role_of
from validation.init.trials import CLOSE, Trial

LEAST_C = 0.005  # With a smaller C the optimal f − b is nearly 0, so that any small α seems right.


def choose_C(search: CallSearch) -> None:
    if search.penalty:
        search.choose(search.penalties()[0])
    elif search.problem.uses("C") and not (search.fixed_C and search.trial.is_near):
        search.fixed_C = None
        if not _find_own_name_for_C(search):
            _find_fixed_C(search)


def _find_own_name_for_C(search: CallSearch) -> bool:
    """Try each setting with an unknown name as C or λ.

    Returns True if the answer confirms one.
    """
    settings = [n for n in search.entry.named("") if search.entry.parameters[n].may_be_number]
    settings = [name for name in settings if name not in search.kernel_args]
    attributes = search.entry.settable(*ROLES_FOR_C)
    for name in attributes + settings:
        ways = forms.penalty_forms(search.entry.role(name))[0]
        trial = search.trials.best(
            [search.trial.args | {name: way} for way in ways], search.samples
        )
        if name in attributes:
            is_C = trial.is_read and search.has_effect(name, trial)
        else:
            is_C = trial.is_bounded_by_C or trial.distance < CLOSE
        if is_C:
            search.penalty, search.trial = name, trial
            return True
    return False


def _find_fixed_C(search: CallSearch) -> None:
    """If no parameter takes C, find the C in its code, or assume the hard margin."""
    members = search.trial.fits[0].members
    kept = {m.rpartition(".")[2]: a.item() for m, a in members.items() if a.size == 1}
    for step in search.entry.steps:
        kept = step.global_numbers | step.local_numbers | kept
    own = [value for name, value in kept.items() if role_of(name) == "C" and value > 0]
    search.fixed_C = math.inf if search.problem.kind.can_be_hard else 1.0
    search.trial = search.trials.run(search.trial.args, search.samples)
    for C in [*own[:1], *_largest_alpha(search.trial), 1.0]:
        trial = search.trials.run(search.trial.args, [s.with_C(C) for s in search.samples])
        if not search.trial.is_near and (trial.is_near or C in own):
            search.fixed_C, search.trial = C, trial
            return


def _largest_alpha(trial: Trial) -> list[float]:
    """Return [the largest α on the first sample], to three digits; or [] if there is none."""
    return [float(f"{one:.3g}") for one in trial.largest_alphas[:1] if LEAST_C < one < math.inf]
