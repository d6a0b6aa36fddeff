"""Choose the iteration limits, step sizes and other numbers for which a solver has no default."""

from validation.init import forms
from validation.init.calls import CallSearch
from validation.init.trials import Trial

# An iteration limit is multiplied by 10 while a fit takes less than this. It is small, since the
# cases of `check` are larger than our samples.
QUICK_SECONDS = 0.05


def choose_tuning(search: CallSearch) -> None:
    """Choose values for required iteration limits, step sizes and unknown parameters.

    An iteration limit is as large as time allows, so that we do not cause an early stop.
    """
    required = [n for n, p in search.entry.parameters.items() if p.required]
    required = [name for name in required if name not in search.trials.given]
    counts = _left_to_us(search, "count")
    for count in forms.COUNTS[1:] if counts else ():
        if search.trial.seconds > QUICK_SECONDS:
            break
        trial = search.trials.run(search.trial.args | dict.fromkeys(counts, count), search.samples)
        if not trial.is_read or trial.seconds > 10 * QUICK_SECONDS:
            break
        # If a higher limit took no longer, the solver stops by itself. Larger cases may need
        # it.
        is_cap = trial.seconds < 3 * search.trial.seconds
        search.trial = trial
        if trial.distance < 1e-3 and not is_cap:
            break
    for name in required:
        if search.entry.roles[name] == "rate":
            search.choose([{name: rate} for rate in forms.RATES])
        elif name in search.unknown:
            search.choose([{name: value} for value in forms.BLIND_VALUES + forms.RATES])


def with_fewer_steps(search: CallSearch, hung: Trial) -> Trial:
    counts = [name for name in search.entry.named("count") if name not in hung.args]
    tolerances = [name for name in search.entry.named("tolerance") if name in hung.args]
    fewer = dict.fromkeys(counts, forms.COUNTS[1]) | dict.fromkeys(tolerances, "0.001")
    trial = search.trials.run(hung.args | fewer, search.samples)
    if not trial.is_read:
        return hung
    if counts:
        search.notes.append(f"With its own {' and '.join(counts)} it did not end in time.")
    return trial


def try_more_steps(search: CallSearch) -> None:
    """Add a note if more iterations, or a smaller tolerance, reach the optimum.

    The author's defaults are still the ones that are checked.
    """
    if search.trial.seconds > QUICK_SECONDS:
        return
    more = {}
    for name in search.entry.named("count", "tolerance"):
        default = search.entry.parameters[name].default
        if name in search.trial.args or type(default) not in (int, float):
            continue
        if search.entry.roles[name] == "count":
            more[name] = repr(default * 100)
        elif default > 1e-5:
            more[name] = "1e-05"
    if more and search.trials.run(search.trial.args | more, search.samples).is_exact:
        search.needs_more_steps = True
        listed = " and ".join(f"{name} = {value}" for name, value in more.items())
        search.notes.append(
            f"With its defaults it missed the optimum of a small case, and with {listed} it "
            "found it. To check it so, write that under [arg]."
        )


def guessed_values(search: CallSearch) -> list[str]:
    """Return the parameters for which our values may not suit every case."""
    rates = _left_to_us(search, "rate")  # A step size is good only with enough steps.
    counts = _left_to_us(search, "count") if rates else _counts_that_stop_it(search)
    return search.unknown + rates + counts + _left_to_us(search, "batch")


def _left_to_us(search: CallSearch, role: str) -> list[str]:
    names = [name for name in search.entry.named(role) if name not in search.trials.given]
    return [name for name in names if search.entry.parameters[name].required]


def _counts_that_stop_it(search: CallSearch) -> list[str]:
    """Return the iteration limits that we chose, if a tenth of them is clearly too few."""
    counts = _left_to_us(search, "count")
    if not (counts and search.trial.is_read):
        return []
    tenth = {name: f"{search.trial.args[name]} // 10" for name in counts}
    shorter = search.trials.run(search.trial.args | tenth, search.samples)
    is_on_its_way = shorter.is_read and search.trial.distance < 0.7 * shorter.distance
    return counts if is_on_its_way and not (shorter.is_near or search.trial.is_exact) else []
