"""Measure what `smo.solve` costs besides time: compilation, and memory at ten times ijcnn1's rows.

python benchmarks/footprint.py DATA_FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from speed_problems import ALL

import smo

# Small problems that between them reach the compiled loops, in both precisions.
EVERY_LOOP = """
import numpy as np, smo
X = np.random.default_rng(0).normal(size=(2100, 150))
y = X[:, 0] > 0
smo.solve(X, y, kernel="rbf", tol=0.1)
smo.solve(X * (X > 0.5), y, kernel="rbf", tol=0.1)
smo.solve(X[:500, :2], y[:500], C=100)
for kernel in "rbf", "linear":
    smo.solve(X[:200, :2], y[:200], kernel=kernel, tol=0.1)
smo.solve(X[:99, :2], np.arange(99) % 3, kernel="rbf").predict(X[:9, :2])
"""


def start_up_times() -> list[float]:
    """Seconds for a new process to run every loop, with Numba's cache empty and then filled."""
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", EVERY_LOOP], env=environment, check=True)
            times.append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ijcnn1, at any depth")
    folder = parser.parse_args().folder
    X, y = ALL["ijcnn1"].load(folder)
    cold, warm = start_up_times()
    print(f"A new process takes {cold:.1f} s with an empty cache, and then {warm:.1f} s.")

    # The noise keeps the copies from being merged.
    X, y = np.tile(X.toarray(), (10, 1)), np.tile(y, 10)
    X += np.random.default_rng(0).normal(scale=0.01, size=X.shape)
    print(f"{len(X):,} rows, {X.nbytes / 2**20:.0f} MB; cache_size 200 MB")
    for name in "ijcnn1-linear", "ijcnn1":
        smo.solve(X[::100], y[::100], tol=1e-3, **ALL[name].options)  # loads the compiled loops
        tracemalloc.start()  # sees every array: the compiled loops allocate none
        start = time.perf_counter()
        result = smo.solve(X, y, tol=1e-3, **ALL[name].options)
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name}: {result.status} in {seconds:.1f} s, with a peak of {peak / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
