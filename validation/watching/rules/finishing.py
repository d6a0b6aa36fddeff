"""Find the line where a solver that has the optimal α computes a wrong w or b from it."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event
from validation.watching.rules.tolerances import AT_BOUND, FAR, all_same, among
from validation.watching.rules.watch import Watch, at, show


def wrong_finish(watch: Watch) -> list[Finding]:
    answer, truth = watch.answer, watch.truth
    if watch.ending != "failed" or answer is None or not watch.history.complete:
        return []
    alpha = _optimal_alpha(watch)
    if alpha is None:
        return []
    if answer.w is not None and truth.w is not None and not all_same(answer.w, truth.w, FAR):
        had, right = (", ".join(map(show, w)) for w in (answer.w, truth.w))
        message = f"α is optimal, but this gives w = ({had}). It should be Σ α y x = ({right})."
        maker = _maker(watch, answer.w)
        return [at(maker, "wrong-w", message)] if maker else []
    b = answer.b
    if b is None or b == 0 or abs(b - truth.b) <= FAR or not watch.dual.free(alpha).any():
        return []
    maker = _maker(watch, b) or _maker(watch, -b)
    # SMO updates b in each step. That b may follow the textbook's formula and still not be optimal.
    wanted = -watch.dual.F(alpha)
    running = [(p + q) / 2 for p, q in combinations_with_replacement(wanted, 2)]
    if maker is None or (_is_in_search(watch, maker, alpha) and among(b, running, FAR / 10)):
        return []
    message = (
        f"α is optimal, but this leads to b = {show(b)} in f = w·x + b. It should be "
        f"{show(truth.b)}, which is y − Σ α y K on each row with 0 < α < C."
    )
    return [at(maker, "wrong-b", message, had=b, right=truth.b)]


def _is_in_search(watch: Watch, event: Event, alpha: np.ndarray) -> bool:
    """Return True if the event is in a loop that may still have been changing α."""
    loops = {lap.loop for lap in event.laps()}
    for earlier in watch.history.events[: event.time]:
        if any(
            use.shape == alpha.shape and (abs(use.value) == alpha).all() for use in earlier.writes
        ):
            return any(lap.loop in loops for lap in earlier.laps())
    return bool(loops) and not watch.history.qps


def _optimal_alpha(watch: Watch) -> np.ndarray | None:
    """Return the solver's α, if it is so near the optimum that it shows the rows at 0 or C."""
    dual, best = watch.dual, watch.truth.alpha[watch.order]
    allowed = np.where(dual.free(best), FAR / 10, AT_BOUND)
    held = [*watch.history.arrays(), *([] if watch.alpha is None else [watch.alpha])]
    if watch.alpha is not None and not all_same(watch.alpha, best, FAR):
        return None
    near = (np.abs(a) for a in held[::-1] if a.shape == best.shape)
    return next((alpha for alpha in near if (np.abs(alpha - best) <= allowed).all()), None)


def _maker(watch: Watch, value: Any) -> Event | None:
    """Return the event that computed this value, and not a later one that only copied it."""

    def writes_it(event: Event) -> bool:
        return any(
            use.shape == np.shape(value) and np.array_equal(use.value, value, equal_nan=True)
            for use in event.writes
        )

    event = next((event for event in watch.history.events[::-1] if writes_it(event)), None)
    while event is not None:
        uses = [*event.received, *event.reads]
        # An argument was made before the call, as b is in `return Model(w, b)`.
        uses += [one for use in uses if use.is_argument and use.binder for one in use.binder.reads]
        sources = [use.version.event if use.shape and use.version else use.binder for use in uses]
        earlier = [one for one in sources if one and one.time < event.time and writes_it(one)]
        if not earlier:
            return event
        event = earlier[0]
    return None
