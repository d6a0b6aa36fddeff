"""Measure smo's time to compile, its memory, and its time from a given start.

python benchmarks/footprint.py DATA_FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from speed_problems import ALL
from worst import least_times
from worst_settings import Setting

import smo

ROOT = Path(__file__).resolve().parents[1]
PARTS = "first-fit", "classes", "classes-tenfold", "starts", "compiling", "rows"
FIRST_FIT = """
import time, smo.estimators
from sklearn.datasets import load_iris
X, y = load_iris(return_X_y=True)
start = time.process_time()
smo.SVC().fit(X, y)
print(time.process_time() - start)
"""


def first_fit(checkout: Path) -> float:
    """Return the CPU seconds to fit iris in a new process, with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout)}
        command = [sys.executable, "-c", FIRST_FIT]
        return float(subprocess.check_output(command, cwd=checkout, env=environment))


def compile_everything() -> list[float]:
    """Return the seconds for `python -m smo`: with an empty cache, and then with a full one."""
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.check_output([sys.executable, "-m", "smo"], cwd=ROOT, env=environment)
            times.append(time.perf_counter() - start)
    return times


def traced(title: str, job: Callable[[], Any]) -> Any:
    tracemalloc.start()  # sees every array: the compiled loops allocate none
    start, result = time.perf_counter(), job()
    seconds, (kept, peak) = time.perf_counter() - start, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    sizes = f"a peak of {peak / 2**20:.0f} MB, of which {kept / 2**20:.0f} are kept"
    print(f"  {title}: {seconds:.1f} s, {sizes}", flush=True)
    return result


def many_classes(rows: int) -> None:
    X, y, _ = Setting(classes=150, rows=rows, features=20, apart=20).data()
    print(f"150 classes, {rows:,} × 20 rows ({X.nbytes / 2**20:.0f} MB); cache_size 50 MB")
    smo.SVC().fit(X[:6000], y[:6000]).predict(X[:9])  # loads the compiled loops
    traced("solve", lambda: smo.solve(X, y, kernel="rbf", tol=1e-3, cache_size=50))
    model = traced("SVC.fit", lambda: smo.SVC(cache_size=50).fit(X, y))
    traced(f"SVC.predict on {rows * 2 // 5:,} rows", lambda: model.predict(X[: rows * 2 // 5]))


def many_rows(folder: Path) -> None:
    """Measure memory on ten copies of ijcnn1, with noise added so that no rows are merged."""
    X, y = ALL["ijcnn1"].load(folder)
    X, y = np.tile(X.toarray(), (10, 1)), np.tile(y, 10)
    X += np.random.default_rng(0).normal(scale=0.01, size=X.shape)
    print(f"{len(X):,} rows ({X.nbytes / 2**20:.0f} MB); cache_size 200 MB")
    for name in "ijcnn1-linear", "ijcnn1":
        smo.solve(X[::100], y[::100], tol=1e-3, **ALL[name].options)  # loads the compiled loops
        traced(name, partial(smo.solve, X, y, tol=1e-3, **ALL[name].options))


def warm_starts(folder: Path) -> None:
    print("CPU time from a given α, as a multiple of the time from none")
    for name in "magic", "letter", "ijcnn1", "a9a-linear", "text-linear":
        X, y = ALL[name].load(folder)
        solve = partial(smo.solve, X, y, tol=1e-3, **ALL[name].options)
        C = solve.keywords["C"]
        starts = {f"C × {factor}": solve(C=C * factor).alpha for factor in (0.01, 0.1, 0.5, 4)}
        starts["random"] = np.random.default_rng(0).uniform(0, C, len(y))
        ratios = {
            title: least_times(partial(solve, alpha=alpha), solve).ratio
            for title, alpha in starts.items()
        }
        print(
            f"  {name}:", ", ".join(f"{t} {ratio:.2f}" for t, ratio in ratios.items()), flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the LIBSVM files, at any depth")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--baseline", type=Path, help="also time the first fit in this checkout")
    args = parser.parse_args()
    if "first-fit" in args.only:
        for checkout in filter(None, [ROOT, args.baseline]):
            print(f"The first fit takes {first_fit(checkout):.1f} s in {checkout}", flush=True)
    if "classes" in args.only:
        many_classes(15_000)
    if "classes-tenfold" in args.only:
        many_classes(150_000)
    if "starts" in args.only:
        warm_starts(args.folder)
    if "compiling" in args.only:
        cold, warm = compile_everything()
        print(f"`python -m smo` takes {cold:.1f} s, and then {warm:.1f} s.", flush=True)
    if "rows" in args.only:
        many_rows(args.folder)


if __name__ == "__main__":
    main()
