"""Find an "old α" that was saved without a copy, and so changes whenever α changes."""

from collections.abc import Iterable

from validation.diagnosis.finding import Finding
from validation.watching.rules.events import Event, Use
from validation.watching.rules.multipliers import Track
from validation.watching.rules.watch import at, show


def old_is_view(events: Iterable[Event], track: Track, consequence: str) -> list[Finding]:
    """Look in these events for α − old. `consequence` is a sentence that says what went wrong."""
    for event in events:
        for use in filter(None, (_view_in(event), _alias_in(event, track))):
            if use.binder is not None:
                value = "" if use.shape else f" as {show(use.value)}"
                message = (
                    f"`{use.name}` is a view and not a copy: it has changed when line "
                    f"{event.statement.line} reads it{value}. {consequence}"
                )
                return [at(use.binder, "old-is-view", message)]
    return []


def _view_in(event: Event) -> Use | None:
    subtracted = {path for paths in event.statement.differences for path in paths}
    views = (use for use in event.reads if use.version and use.version.is_view and not use.shape)
    return next((use for use in views if use.path in subtracted), None)


def _alias_in(event: Event, track: Track) -> Use | None:
    uses = {use.path: use for use in event.reads if use.array in track.arrays}
    for paths in event.statement.differences:
        both = [uses[path] for path in set(paths) if path in uses]
        if len(both) == 2 and both[0].array == both[1].array:
            return max(both, key=lambda use: -1 if use.binder is None else use.binder.time)
    return None
