"""Time smo against LIBSVM, scikit-learn-intelex and LIBLINEAR, and print the table.

    python benchmarks/speed.py DATA_FOLDER
    python benchmarks/speed.py DATA_FOLDER --only a9a many-classes --peers LIBSVM

The method is in README.md. intelex is left out unless it is installed. The solvers use every
core that they are given: on a larger machine, start this under `taskset -c 0,1`.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.svm import LinearSVC
from speed_accuracy import violation
from speed_baseline import Baseline
from speed_problems import ALL, GROUPS, Benchmark
from threadpoolctl import threadpool_info

import smo
from smo.kernel import Kernel, dense
from smo.kernels.opening import open_gram
from smo.threads import Threads

TOL, TIGHT_TOL = 1e-3, 1e-9
MOST_RUNS, MOST_TOLS = 20, 3
# A job is repeated until its runs add up to the first time. A run over the second is not repeated.
ENOUGH_SECONDS, ONE_RUN_SECONDS = 1.2, 3
MISSED = " †"
PEERS = ("LIBSVM", "intelex", "LIBLINEAR")
MODULES = {"smo": "smo", "LIBSVM": "sklearn.svm", "intelex": "sklearnex.svm"}
HEADINGS = {"baseline": "Baseline", "tight": "smo, tol 1e-9", "floor": "Floor"}
# A solver gets sparse data if the share of non-zeros is below this, and dense data otherwise.
SPARSE_BELOW = {"smo": 0.15, "baseline": 0.15, "LIBSVM": 0.15, "intelex": 0.01, "LIBLINEAR": 1.0}

Job = Callable[[], Any]
Fit = Callable[[dict[str, Any], Any, np.ndarray], Any]


class Run(NamedTuple):
    job: Job
    seconds: list[float]
    accurate: bool = True


class Time(NamedTuple):
    seconds: float
    accurate: bool


Times = dict[str, Time]


def fit(solver: str, estimator: str, settings: dict[str, Any], X: Any, y: np.ndarray) -> Any:
    if solver == "LIBLINEAR":
        options = {"loss": "hinge", "max_iter": 10**6, "random_state": 0}
        return LinearSVC(C=settings["C"], tol=settings["tol"], **options).fit(X, y)
    if estimator == "penalised":
        return smo.solve(X, y, intercept="penalised", **settings)
    cache = {} if solver == "smo" else {"cache_size": 2000}
    return getattr(import_module(MODULES[solver]), estimator)(**cache, **settings).fit(X, y)


def timed(job: Job) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def accurate_run(
    target: float, solver: str, train: Fit, problem: Benchmark, X: Any, y: np.ndarray
) -> Run:
    """Return a run at the loosest tol whose recomputed violation is at most `target`.

    If no tol that is tried reaches it, return the run at tol = target, marked as inaccurate.
    """
    given = X if X.nnz <= SPARSE_BELOW[solver] * math.prod(X.shape) else X.toarray()
    # LIBLINEAR gives no α. On a grid, LIBSVM's float32 cache misses the target at the largest C.
    trusted = solver == "LIBLINEAR" or (solver == "LIBSVM" and len(problem.settings) > 1)

    def train_all(tol: float) -> list[Any]:
        return [train(settings | {"tol": tol}, given, y) for settings in problem.settings]

    if solver not in PEERS:
        train_all(target)  # compiles what this problem needs
    tol, missed = target, []
    for _ in range(MOST_TOLS):
        job: Job = partial(train_all, tol)
        seconds, models = timed(job)
        if problem.predicts:
            job = partial(models[0].predict, given)
            if solver not in PEERS:
                job()  # compiles the loops for predicting
            return Run(job, [timed(job)[0]])
        answers = zip(problem.settings, models, strict=True)
        worst = 0 if trusted else max(violation(problem.estimator, *a, X, y) for a in answers)
        if worst <= target:
            return Run(job, [seconds])
        missed.append(Run(job, [seconds], accurate=False))
        tol *= 0.9 * target / worst
    return missed[0]


def best_times(runs: dict[str, Run]) -> Times:
    """Return each job's shortest time. The jobs take turns, so that a slowdown affects them all."""
    for turn in range(MOST_RUNS - 1):
        for job, seconds, _ in runs.values():
            if sum(seconds) < (ENOUGH_SECONDS if turn else ONE_RUN_SECONDS):
                seconds.append(timed(job)[0])
    return {name: Time(min(run.seconds), run.accurate) for name, run in runs.items()}


def measure(problem: Benchmark, folder: Path, peers: list[str], baseline: Baseline | None) -> Times:
    X, y = problem.load(folder)
    solvers: dict[str, Fit] = {
        solver: partial(fit, solver, problem.estimator)
        for solver in ("smo", *peers)
        if solver in ("smo", *problem.peers)
    }
    if baseline and problem.estimator != "penalised":
        solvers["baseline"] = partial(baseline.fit, problem.estimator)
    runs = {name: accurate_run(TOL, name, train, problem, X, y) for name, train in solvers.items()}
    if "tight" in problem.extras:
        runs["tight"] = accurate_run(TIGHT_TOL, "smo", solvers["smo"], problem, X, y)
    with Threads() as threads:
        if "floor" in problem.extras:
            # The floor is the time of smo's own loop for all n × (support vectors) kernel values.
            (model,) = runs["smo"].job()
            gram = open_gram(Kernel("rbf", model.gamma), X, threads)
            terms = model.support_.astype(int), dense(model.dual_coef_)[0]
            floor = partial(gram.sum, np.arange(len(y)), *terms)
            runs["floor"] = Run(floor, [timed(floor)[0]])
        return best_times(runs)


def ratio(times: Times, name: str) -> float:
    """Return this time divided by smo's. For the floor, return smo's time divided by it."""
    multiple = times[name].seconds / times["smo"].seconds
    return 1 / multiple if name == "floor" else multiple


def cell(times: Times, name: str) -> str:
    if name not in times:
        return ""
    multiple = "" if name == "smo" else f" ({ratio(times, name):.1f}×)"
    return f"{times[name].seconds:.3g}{multiple}{'' if times[name].accurate else MISSED}"


def mean_cell(rows: list[Times], name: str) -> str:
    """Return the geometric mean of a column's ratios, as text."""
    rows = [times for times in rows if name in times]
    if name == "smo" or not rows:
        return ""
    accurate = all(times[name].accurate and times["smo"].accurate for times in rows)
    multiple = statistics.geometric_mean(ratio(times, name) for times in rows)
    digits = 2 if multiple < 10 else 1
    return f"**{multiple:.{digits}f}×**{'' if accurate else MISSED}"


def table(results: dict[str, Times], peers: list[str]) -> str:
    names = [
        name for name in ("smo", *peers, *HEADINGS) if any(name in t for t in results.values())
    ]
    lines = [["Problem", *(HEADINGS.get(n, n) for n in names)], ["---"] + ["---:"] * len(names)]
    for label, group in GROUPS.items():
        lines += [[p, *(cell(results[p], n) for n in names)] for p in group if p in results]
        if label != "text" and group.keys() <= results.keys():
            lines.append(
                [f"**{label}**", *(mean_cell([results[p] for p in group], n) for n in names)]
            )
    text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    note = (
        f"\n\n{MISSED.strip()} Missed the accuracy at each tol tried. The time is at the loosest."
    )
    return text + note if MISSED in text else text


def plot(results: dict[str, Times], peers: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.2 + 0.26 * len(results)), layout="constrained")
    axes = figure.subplots()
    for solver, marker in zip(["smo", *peers], "osD^", strict=False):
        seconds = [t[solver].seconds if solver in t else math.nan for t in results.values()]
        axes.plot(seconds, list(results), marker, label=solver)
    axes.set(xscale="log", xlabel="seconds")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds the LIBSVM files, at any depth")
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, *ALL], default=list(GROUPS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--baseline", type=Path, help="also time the smo in this checkout")
    parser.add_argument("--plot", type=Path, help="also draw the times into this file")
    args = parser.parse_args()
    if "intelex" in args.peers and not find_spec("sklearnex"):
        print("No intelex column: pip install scikit-learn-intelex", file=sys.stderr)
        args.peers.remove("intelex")

    results, baseline = {}, args.baseline and Baseline(args.baseline)
    names = [name for chosen in args.only for name in GROUPS.get(chosen, [chosen])]
    for name in names:
        try:
            results[name] = measure(ALL[name], args.folder, args.peers, baseline)
        except FileNotFoundError as error:
            print(f"{name}: left out: {error}", file=sys.stderr)
        else:
            done = ", ".join(f"{solver} {cell(results[name], solver)}" for solver in results[name])
            print(f"{name}: {done}", file=sys.stderr, flush=True)
    if baseline:
        baseline.close()
    if not any(ALL[name].file for name in results) and any(ALL[name].file for name in names):
        parser.error(f"none of the problems' files is under {args.folder}")
    kernels = {info["architecture"] for info in threadpool_info() if "architecture" in info}
    print(f"Seconds on {Threads().count} threads; BLAS kernel: {', '.join(kernels) or 'unknown'}\n")
    print(table(results, args.peers))
    if args.plot:
        plot(results, args.peers, args.plot)


if __name__ == "__main__":
    main()
