"""`python -m smo` compiles every loop, so that no later fit has to wait for one."""

import time

import numpy as np
from scipy import sparse

import smo


def run_every_loop() -> None:
    """Small problems that between them reach each compiled loop, with each type that it takes."""
    X = np.random.default_rng(0).normal(size=(2600, 150))
    y = X[:, 0] > 0
    for tol in 0.1, 1e-6:  # in float32, and in float64 with Newton steps
        rows = slice(None) if tol > 1e-6 else slice(1500)
        for data in X[:, :2], X, X * (X > 0.5):  # narrow, cached, and by strips
            smo.solve(data[rows], y[rows], kernel="rbf", tol=tol)
    smo.solve(X[:500, :2], y[:500])  # starts from the primal
    text = sparse.random_array((800, 1000), density=0.01, format="csr", rng=0)
    smo.solve(text, y[:800], tol=0.1)  # starts from sweeps

    small, labels = X[:300, :2], np.arange(300) % 3
    smo.solve(small, svm="one-class", kernel="rbf", tol=0.1)
    smo.solve(small @ small.T, labels, kernel="precomputed", tol=0.1)
    smo.solve(small, np.arange(300) % 10, C=1e4, tol=0.01)  # many pairs that need Newton steps
    result = smo.solve(small, labels, kernel="rbf", tol=0.1)
    result.predict(small)
    result.predict(small[:1])


if __name__ == "__main__":
    start = time.perf_counter()
    run_every_loop()
    print(f"smo: every loop is compiled ({time.perf_counter() - start:.1f} s).")
