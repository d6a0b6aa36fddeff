"""Every size in tuning.py changes nothing but speed.

Each is set so low, and then so high, that a small problem lies on either side of it. The answers
are judged by the plain formulas, in the unit that the manual gives for `tol`.
"""

import re
import sys
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import smo
from smo import tuning
from smo.threads import Threads

TOL, HUGE, ROWS = 1e-3, 10**9, 180
LARGE = {
    "WHOLE_SET": 40,
    "SET_SIZE": 24,
    "SMALL": 40,
    "TINY": 0,
    "LARGEST_TRY": 0,
    "NARROW_SET": 30,
    "TABLE_ROWS": 0,
}
# name: (kernel, features, the share of them that is filled, tol, other thresholds)
SETTINGS = {
    "small": ("rbf", 3, 1, TOL, {"SMALL_STEPS_EACH": 0, "HANDOVER_STEPS": 0}),
    "handed over": ("rbf", 3, 1, TOL, {"SMALL_STEPS_EACH": 0, "SMALL_STEPS": 5}),
    "rough": ("rbf", 3, 1, TOL, {"TINY": 0}),
    "local": (
        "rbf",
        3,
        1,
        TOL,
        LARGE | {"MANY_FREE": 0, "FAR_SHARE": 1, "NEIGHBOURS": 10, "STRANGERS": 2},
    ),
    "by rows": ("rbf", 12, 1, TOL, {"WORTH_CACHING": 0, "TABLE_ROWS": 0}),
    "to a table": ("rbf", 12, 1, TOL, {"WORTH_CACHING": 0, "ROWWISE_WORK": 0}),
    "patient": ("precomputed", 3, 1, TOL, {"SMALL_STEPS": 0, "HANDOVER_STEPS": 0}),
    "tried": ("rbf", 3, 1, TOL, {"WHOLE_SET": 40, "EASY_SAMPLE": 20, "ROWWISE_WORK": 0}),
    "few steps": ("rbf", 3, 1, TOL, LARGE | {"ROUND_STEPS_EACH": 0, "CHECK_STEPS_EACH": 0}),
    "tight": ("rbf", 3, 1, 1e-7, {}),
    "large": ("rbf", 3, 1, TOL, LARGE | {"SHRINK_FROM": 10, "WORTH_A_THREAD": 1e4}),
    "tight, large": ("rbf", 3, 1, 1e-7, LARGE | {"SMALL": HUGE}),
    "wide": ("rbf", 12, 1, TOL, LARGE | {"WORTH_CACHING": 0, "BLAS_WIDTH": 0}),
    "half filled": ("rbf", 12, 0.4, TOL, LARGE | {"WORTH_CACHING": 0}),
    "sparse": ("rbf", 12, 0.4, TOL, LARGE),
    "steep": ("rbf", 12, 0.4, TOL, LARGE | {"STEEP": 1e-3, "DENSE_GROWTH": 0, "DENSE_CELLS": 0}),
    "table": ("precomputed", 3, 1, TOL, LARGE | {"BATCH_BYTES": 1}),
    "linear": ("linear", 3, 1, TOL, LARGE | {"PRIMAL_ROWS": 10}),
    "pairs": ("rbf", 3, 1, 1e-7, {"WORTH_A_THREAD": HUGE}),
}
# threshold: (setting, a low value, a high one)
SIZES = {
    "SMALL": ("tight", 0, HUGE),
    "TINY": ("small", 0, HUGE),
    "FEW_PAIRS": ("tight", 0, HUGE),
    "FEW_LANES": ("rough", 0, HUGE),
    "ROWWISE_WORK": ("by rows", 0, HUGE),
    "TABLE_ROWS": ("by rows", 0, HUGE),
    "TRY_SHARE": ("to a table", 0, 1),
    "TABLE_PATIENCE": ("patient", 0, HUGE),
    "HANDOVER_STEPS": ("handed over", 0, HUGE),
    "LARGEST_TRY": ("tried", 0, 1000),
    "LEAST_TRY": ("tried", 1, HUGE),
    "SAMPLE_PAIRS": ("tried", 1, HUGE),
    "EASY_WORK": ("tried", 0, HUGE),
    "BATCH_VARIABLES": ("rough", 1, HUGE),
    "BATCH_VALUES": ("rough", 1, HUGE),
    "FEW_POINTS": ("rough", 0, HUGE),
    "CACHED_ENTRIES": ("table", 1, HUGE),
    "NARROW_WIDTH": ("large", 0, HUGE),
    "NARROW_SET": ("large", 0, 100),
    "MANY_FREE": ("local", 0, HUGE),
    "NEIGHBOURS": ("local", 4, HUGE),
    "STRANGERS": ("local", 1, 8),
    "SET_SIZE": ("large", 16, 1000),
    "WHOLE_SET": ("large", 20, 1000),
    "LARGEST_SET": ("large", 8, 1000),
    "SHRINK_FROM": ("large", 0, HUGE),
    "LARGEST_NEWTON_SET": ("tight, large", 16, HUGE),
    "ROUND_STEPS": ("few steps", 5, HUGE),
    "SMALL_STEPS": ("small", 5, HUGE),
    "CHECK_STEPS": ("few steps", 30, HUGE),
    "WORTH_CACHING": ("large", 0, HUGE),
    "WORTH_A_THREAD": ("large", 1000, HUGE),
    "PAIR_WORTH_A_THREAD": ("pairs", 0, HUGE),
    "LONGEST_CALL": ("large", 1e4, HUGE),
    "DENSE_FILL": ("sparse", 0, 1),
    "DENSE_GROWTH": ("steep", 0, HUGE),
    "DENSE_CELLS": ("steep", 0, HUGE),
    "MEDIAN_SAMPLE": ("small", 1, HUGE),
    "MOSTLY_EMPTY": ("sparse", 0, HUGE),
    "PACKED_WIDTH": ("large", 0, HUGE),
    "BLAS_WIDTH": ("wide", 0, HUGE),
    "TILE_COLUMNS": ("table", 7, HUGE),
    "TILE_ROWS": ("table", 7, HUGE),
    "BLAS_TILE_COLUMNS": ("wide", 7, HUGE),
    "BLAS_TILE_ROWS": ("wide", 7, HUGE),
    "STRIP_ROWS": ("half filled", 7, HUGE),
    "STRIP_FILL": ("half filled", 0, 2),
    "LEAST_BATCH": ("table", 1, HUGE),
    "BATCH_BYTES": ("table", 1, HUGE),
    "PRIMAL_ROWS": ("linear", 0, HUGE),
    "PRIMAL_FEATURES": ("linear", 0, HUGE),
    "ROWS_PER_FEATURE": ("linear", 0, HUGE),
    # These only change the order in which memory is used, which Python does not see.
    "FILL_ROWS": ("large", 1, HUGE),
    "STRIP_LINES": ("half filled", 1, HUGE),
}
UNSEEN = {"FILL_ROWS", "STRIP_LINES"}
SVMS = {"c-svc": {}, "nu-svc": {"nu": 0.4}, "epsilon-svr": {}, "nu-svr": {}, "one-class": {}}


@cache
def data(features, filled, rows=ROWS, copies=60):
    """Three classes, and noisy targets. The last rows are copies of one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)) * (rng.random((rows, features)) < filled) + (filled == 1)
    X[-copies:] = X[-1]
    targets = X[:, 0] + X[:, 1] + 0.2 * rng.normal(size=rows)
    targets[-copies:] = targets[-1]
    return X, targets, np.argsort(np.argsort(targets[:-copies])) * 3 // (rows - copies)


def violation(svm, K, y, alpha, rho):
    """Return one function's violation, relative to the same size as tol. C = 1 and ε = 0.1."""
    signs = np.repeat([1, -1], len(y)) if "svr" in svm else y
    beta = alpha * signs
    g = np.tile(K @ beta.reshape(-1, len(y)).sum(axis=0), len(beta) // len(y))
    gradient, unit = -g, rho
    if svm == "c-svc":
        gradient, unit = y - g, 1
    elif "svr" in svm:
        gradient, unit = np.tile(y, 2) - g - 0.1 * signs, np.abs(y - np.median(y)).mean()
    elif svm == "one-class":
        distances = K.diagonal() - 2 * g / beta.sum() + beta @ g / beta.sum() ** 2
        unit = max(np.ptp(g), beta.mean() * distances.max())
    assert ((alpha >= 0) & (alpha <= 1)).all()
    assert beta.sum() == pytest.approx(len(y) / 2 if svm == "one-class" else 0, abs=1e-9)
    rises, falls = (
        np.where(signs > 0, alpha < 1, alpha > 0),
        np.where(signs > 0, alpha > 0, alpha < 1),
    )
    groups = [signs > 0, signs < 0] if svm.startswith("nu") else [signs != 0]
    return max(gradient[own & rises].max() - gradient[own & falls].min() for own in groups) / unit


def judged_answer(svm, kernel, X, targets, labels, tol):
    """Solve, check the status, the violation and the predictions, and return α."""
    K = pairwise_kernels(
        X, metric="linear" if kernel == "linear" else "rbf", gamma=0.5, filter_params=True
    )
    given = K if kernel == "precomputed" else sparse.csr_array(X)
    y = np.ones(len(X)) if svm == "one-class" else targets
    if "svc" in svm:
        y = np.append(labels, np.ones(len(X) - len(labels), int))
    result = smo.solve(given, y, kernel=kernel, gamma=0.5, svm=svm, tol=tol, **SVMS[svm])
    if "svc" in svm:
        violations = []
        for k, pair in enumerate(combinations(range(3), 2)):
            own, rho = np.isin(y, pair), 1 if svm == "c-svc" else result.rho[k]
            signs = np.where(y[own] == pair[1], 1, -1)
            violations.append(violation(svm, K[own][:, own], signs, result.alpha[k, own], rho))
    else:
        violations = [violation(svm, K, y, result.alpha, None)]
    assert result.converged and max(violations) <= tol
    assert result.violation == pytest.approx(max(0, *violations), abs=tol / 1000)
    f = K @ result.dual_coef.T + result.b
    np.testing.assert_allclose(result.decision_function(given), f, atol=1e-9)
    np.testing.assert_allclose(result.decision_function(given[:2]), f[:2], atol=1e-9)
    if "svc" in svm:
        votes = (f >= 0) @ np.eye(3)[[1, 2, 2]] + (f < 0) @ np.eye(3)[[0, 0, 1]]
        assert result.predict(given).tolist() == votes.argmax(axis=1).tolist()
    if svm == "c-svc":  # two classes take another path
        signs = np.where(y == 0, -1, 1)
        two = smo.solve(given, signs, kernel=kernel, gamma=0.5, tol=tol)
        assert two.converged and violation(svm, K, signs, two.alpha, 1) <= tol
    return result.alpha


def path_and_answers(kernel, features, filled, tol):
    """Return the names of the smo functions that were called, and the bytes of each α."""
    calls, folder = [], str(Path(smo.__file__).parent)

    def note(frame, event, argument):
        if frame.f_code.co_filename.startswith(folder):
            calls.append(frame.f_code.co_name)

    tracer = sys.gettrace()
    sys.settrace(note)
    try:
        alphas = [judged_answer(svm, kernel, *data(features, filled), tol) for svm in SVMS]
    finally:
        sys.settrace(tracer)
    return calls, [alpha.tobytes() for alpha in alphas]


@pytest.mark.parametrize("name", SIZES)
def test_a_size_changes_nothing_but_speed(name, monkeypatch):
    setting, low, high = SIZES[name]
    *problem, others = SETTINGS[setting]
    monkeypatch.setattr(Threads, "count", 2 if "THREAD" in name else 1)
    for other, value in others.items():
        monkeypatch.setattr(tuning, other, value)
    runs = []
    for value in low, high:
        monkeypatch.setattr(tuning, name, value)
        runs.append(path_and_answers(*problem))
    assert name in UNSEEN or runs[0] != runs[1], "the problem does not lie on both sides"


def test_every_size_is_tried():
    section = Path(tuning.__file__).read_text("utf-8").split("# Sizes")[1].split("\n\n# ")[0]
    assert set(re.findall(r"\b[A-Z_]{4,}\b(?=[A-Z_, ]* = )", section)) == set(SIZES)


@pytest.mark.parametrize("svm", ["epsilon-svr", "nu-svr", "one-class"])
def test_merging_thousands_of_copies_leaves_the_unit_of_tol_as_it_was(svm):
    rows = tuning.WHOLE_SET + 1
    judged_answer(svm, "rbf", *data(3, 1, rows, copies=rows - 100), TOL)
