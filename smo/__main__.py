"""`python -m smo` compiles every loop, so that no later fit has to wait for one."""

import time

import numpy as np
from scipy import sparse

import smo


def run_every_loop() -> None:
    """Solve small problems that together use every compiled loop, with every argument type."""
    X = np.random.default_rng(0).normal(size=(2600, 150))
    y = X[:, 0] > 0
    for tol in 0.1, 1e-6:  # the first uses float32, the second float64 and Newton steps
        rows = slice(None) if tol > 1e-6 else slice(1500)
        for data in X[:, :2], X, X * (X > 0.5):  # three ways to compute kernel values
            smo.solve(data[rows], y[rows], kernel="rbf", tol=tol)
    smo.solve(X[:500, :2], y[:500])  # uses primal_start.py
    text = sparse.random_array((800, 1000), density=0.01, format="csr", rng=0)
    smo.solve(text, y[:800], tol=0.1)  # uses sweep_start.py

    small, labels = X[:300, :2], np.arange(300) % 3
    smo.solve(small, svm="one-class", kernel="rbf", tol=0.1)
    smo.solve(small @ small.T, labels, kernel="precomputed", tol=0.1)
    smo.solve(small, np.arange(300) % 10, C=1e4, tol=0.01)  # many pairs that need Newton steps
    smo.solve(small, labels, tol=0.1)  # panels in float64
    result = smo.solve(small, labels, kernel="rbf", tol=0.1)
    result.predict(small)
    result.predict(small[:1])


if __name__ == "__main__":
    start = time.perf_counter()
    run_every_loop()
    print(f"smo: every loop is compiled ({time.perf_counter() - start:.1f} s).")
