"""Find where smo does worst against LIBSVM, in training and in predicting one row.

    python benchmarks/worst.py
    python benchmarks/worst.py --random 200 --seed 1000

Times are CPU seconds on one thread. The method is in README.md.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from typing import Any, NamedTuple

from sklearn import svm
from speed_accuracy import violation
from threadpoolctl import threadpool_limits
from worst_settings import Setting, chosen, drawn

import smo

NOTICEABLE = 0.01  # a setting counts only if LIBSVM trains for more seconds than this
MOST_RUNS, ENOUGH_SECONDS = 7, 0.3
PREDICTIONS = 10  # timed together, since one is too quick for the clock
CHECKED_PAIRS = 20


class Times(NamedTuple):
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


class Row(NamedTuple):
    setting: Setting
    fit: Times
    predict: Times
    accurate: bool


def least_times(ours: Callable[[], Any], theirs: Callable[[], Any]) -> Times:
    """Return each job's shortest time. The jobs take turns, so that a slowdown affects both."""
    runs: dict[Any, list[float]] = {ours: [], theirs: []}
    for _ in range(MOST_RUNS):
        for job, seconds in runs.items():
            if sum(seconds) < ENOUGH_SECONDS:
                start = time.process_time()
                job()
                seconds.append(time.process_time() - start)
    return Times(min(runs[ours]), min(runs[theirs]))


def measure(setting: Setting) -> Row:
    X, y, weight = setting.data()
    ours, theirs = (getattr(module, setting.estimator)(**setting.options) for module in (smo, svm))
    ours.fit(X, y, weight).predict(row := X[:1])  # compiles what this setting needs
    fit = least_times(lambda: ours.fit(X, y, weight), lambda: theirs.fit(X, y, weight))
    several = least_times(
        lambda: [ours.predict(row) for _ in range(PREDICTIONS)],
        lambda: [theirs.predict(row) for _ in range(PREDICTIONS)],
    )
    predict = Times(several.ours / PREDICTIONS, several.theirs / PREDICTIONS)
    stated = ours.get_params() | {"gamma": ours._gamma}
    worst = violation(setting.estimator, stated, ours, X, y, weight, CHECKED_PAIRS)
    return Row(setting, fit, predict, worst <= ours.tol)


def measure_drawn(first_seed: int) -> Iterator[Row]:
    for seed in count(first_seed):
        try:
            yield measure(drawn(seed))
        except smo.BadNu as error:  # then there is no answer to time
            print(f"left out: {drawn(seed)}: {error}", flush=True)


def line(row: Row) -> str:
    fit, predict = row.fit, row.predict
    cells = [
        f"{row.setting}{'' if row.accurate else ' †'}",
        *(f"{1e3 * seconds:.1f}" for seconds in fit),
        f"{fit.ratio:.2f}",
        *(f"{1e6 * seconds:.0f}" for seconds in predict),
        f"{predict.ratio:.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def summary(rows: list[Row]) -> str:
    slow = [row for row in rows if row.fit.theirs > NOTICEABLE]
    lines = [f"{len(rows)} settings; {sum(not row.accurate for row in rows)} missed tol (†)."]
    for title, ratios in (
        ("Training, where LIBSVM takes over 10 ms", [(r.fit.ratio, str(r.setting)) for r in slow]),
        ("Predicting one row", [(r.predict.ratio, str(r.setting)) for r in rows]),
    ):
        if ratios:
            mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
            worst, where = max(ratios)
            lines.append(
                f"{title} ({len(ratios)}): smo takes {mean:.2f} of its time on average, "
                f"and {worst:.2f} at worst, on {where}."
            )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--random", type=int, default=50, help="how many settings to draw")
    parser.add_argument("--seed", type=int, default=0, help="of the first drawn setting")
    parser.add_argument("--only-random", action="store_true", help="leave out the chosen settings")
    args = parser.parse_args()
    print("| Setting | smo, ms | LIBSVM, ms | Ratio | One row: smo, µs | LIBSVM, µs | Ratio |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    rows = []
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a fit that did not converge is marked instead
        named = map(measure, [] if args.only_random else chosen())
        for row in chain(named, islice(measure_drawn(args.seed), args.random)):
            rows.append(row)
            print(line(row), flush=True)
    print(f"\n{summary(rows)}")


if __name__ == "__main__":
    main()
