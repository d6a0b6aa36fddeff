"""Report changes from the baseline, and flaky cases, which pass with only some seeds."""

from validation.running.results import CaseResult, Run

_MOST_NAMED = 8


def regression_lines(run: Run) -> list[tuple[str, str]]:
    lines = [("flaky", f"{result.name}: {rate(result)}") for result in run.cases if result.flaky]
    if (changes := run.changes) is None:
        return lines
    lines += [("worse", f"{name}: {how}") for name, how in changes.worse.items()]
    grown = [(name, how) for name, how in changes.grown.items() if name not in changes.worse]
    lines += [("grown", f"{name}: {how}") for name, how in grown]
    named = {
        "better": changes.better,
        "new, failing": [r.name for r in run.cases if r.failed and r.name in changes.new],
        "not run": _some(changes.missing),
    }
    lines += [(label, ", ".join(names)) for label, names in named.items() if names]
    lines += [("baseline", caveat) for caveat in changes.caveats]
    if grown:
        lines.append(("hint", "--fail-on-growth fails a case whose gap has grown."))
    return lines


def rate(result: CaseResult) -> str:
    """Say how often a flaky case passed. The percentage is rounded down, so it is never 100."""
    passed, tried = result.seeds_passed, result.seeds_tried
    return (
        f"passed with {passed} of {tried} seeds ({100 * passed // tried}%), "
        f"and not with seed {result.seed}"
    )


def _some(names: list[str]) -> list[str]:
    more = len(names) - _MOST_NAMED
    return names if more <= 1 else [*names[:_MOST_NAMED], f"and {more} more"]
