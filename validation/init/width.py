"""Measure the width of an RBF kernel that no parameter sets.

If a solver computes v = exp(−γ‖x − z‖²) for two rows, then γ = −log(v) / ‖x − z‖². We try each
number v that it was seen to compute with each pair of rows, and look for a γ that many pairs give.
"""

import math

import numpy as np
from scipy.spatial.distance import pdist

from validation.init import kernel_forms
from validation.init.calls import CallSearch
from validation.init.candidates import Fit
from validation.init.forms import Args
from validation.init.obstacles import Obstacle, Option, as_options
from validation.init.samples import Sample
from validation.init.trials import Trials

_SAME = 1e-9  # two values of γ are equal if they differ by less than this share
_ENOUGH_PAIRS = 6
_OTHER_NUMBERS = {"gamma": 0.37, "degree": 4, "coef0": 0.45}


def find_fixed_sigma(search: CallSearch) -> bool:
    """Measure the width of its RBF kernel, if it takes none. Returns True if that is known."""
    for way in kernel_forms.ways_without_width(search.entry, search.survey):
        if search.fixed_sigma is None:
            sample = search.samples_for("rbf")[0]
            search.fixed_sigma = _fixed_sigma(search.trials, search.trial.args | way, sample)
            if search.fixed_sigma is not None:
                _ask_about_unused_width(search)
    return search.fixed_sigma is not None


def _ask_about_unused_width(search: CallSearch) -> None:
    """The width may be fixed only because of a bug: a parameter for it may be ignored."""
    entry = search.entry
    names = [n for n in entry.possible_widths if not entry.role(n) and n not in search.trial.args]
    if names:
        raise Obstacle(
            f"You must choose. The RBF kernel of {entry.name} had σ = {search.fixed_sigma:g} on "
            "all that we gave it, and we found no parameter that sets σ.",
            [
                Option("If σ is meant to be fixed", as_options({"sigma": str(search.fixed_sigma)})),
                *(Option(f"If {n} is meant to be σ", as_options({n: "{sigma}"})) for n in names),
            ],
        )


def _fixed_sigma(trials: Trials, args: Args, sample: Sample) -> float | None:
    """Return the σ of exp(−‖x − z‖²/(2σ²)) that this call uses for any data, or None."""
    X, y = sample.problem.X, sample.problem.y
    X = X / pdist(X).mean()  # With rows far apart, a narrow kernel would give only zeros.
    # A width may be computed from the shape or the size of X, or from any number that we give.
    other = sample.changed(
        X=0.8 * np.c_[X, X[:, 0]][1:], y=y[1:] if sample.problem.has_y else None, **_OTHER_NUMBERS
    )
    gammas = [_gamma_of(fit) for fit in trials.run(args, [sample.changed(X=X), other]).fits]
    if len(gammas) < 2 or not math.isclose(*gammas, rel_tol=_SAME):
        return None
    return float(f"{math.sqrt(0.5 / gammas[0]):.12g}")


def _gamma_of(fit: Fit) -> float:
    """Return the γ of the kernel values that this fit computed, or NaN if it computed none."""
    kept = [array.ravel() for array in fit.members.values()]
    v = np.unique(np.concatenate([fit.seen, *kept]))
    v = v[(v > 0) & (v < 1)]
    distances = pdist(fit.sample.problem.X, "sqeuclidean")
    distances = np.unique(distances[distances > 0].round(12))
    gammas = np.sort(np.outer(-np.log(v), 1 / distances), axis=None)
    votes = np.searchsorted(gammas, gammas * (1 + _SAME)) - np.arange(len(gammas))
    if votes.max(initial=0) < _ENOUGH_PAIRS:
        return math.nan
    return float(gammas[votes.argmax() + votes.max() // 2])
