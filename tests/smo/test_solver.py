"""The paths that only larger problems take, and what `solve` promises its caller."""

import _thread
import math
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_info, threadpool_limits

import smo

RBF = {"kernel": "rbf", "gamma": 0.3}


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize(
    ("d", "options"),
    [
        (4, {"C": 10}),
        (4, {"C": 10, **RBF}),
        (4, {"kernel": "poly", "gamma": 0.3, "degree": 3, "coef0": 1}),
        (4, {"kernel": "sigmoid", "gamma": 0.1, "coef0": 0}),
        (200, {"kernel": "rbf", "gamma": 0.002}),
    ],
)
def test_every_row_meets_tol_shrunk_or_not(d, options, tol, classes, violation):
    X, y = classes(2100, d)
    result = smo.solve(X, y, tol=tol, cache_size=4, **options)
    assert violation(X, y, result.alpha, **options) <= tol


@pytest.mark.parametrize("options", [{}, RBF])
def test_copies_and_weights_share_out_within_their_own_bounds(options, classes, violation):
    X, y = classes(2500, 3)
    X, weight = X.round() * (abs(X) > 1), np.arange(2500) % 4 * 0.3
    result = smo.solve(sparse.csr_array(X), y, sample_weight=weight, **options)
    assert violation(X, y, result.alpha, sample_weight=weight, **options) <= 1e-6


def test_precomputed_callable_and_unshrunk_runs_agree(classes):
    X, y = classes(900, 3)
    expected = smo.solve(X, y, **RBF, shrinking=False).alpha
    by_function = smo.solve(X, y, kernel=lambda A, B: rbf_kernel(A, B, gamma=0.3))
    by_table = smo.solve(rbf_kernel(X, gamma=0.3), y, kernel="precomputed")
    np.testing.assert_allclose([by_function.alpha, by_table.alpha], [expected] * 2, atol=1e-7)


def test_overlap_is_found_among_many_rows(classes):
    with pytest.warns(smo.NotConverged, match="not separable"):
        smo.solve(*classes(3000, 5), C=math.inf)


def test_a_start_at_the_optimum_takes_no_step_and_any_other_is_repaired(classes, violation):
    X, y = classes(300, 3)
    best = smo.solve(X, y, **RBF)
    assert smo.solve(X, y, **RBF, alpha=best.alpha, tol=1e-3).iterations == 0
    start = np.full(300, 7.0)
    assert violation(X, y, smo.solve(X, y, **RBF, alpha=start).alpha, **RBF) <= 1e-6
    assert (start == 7).all()


def test_the_same_input_gives_the_same_bits_on_any_threads(classes):
    X, y = classes(2500, 4)
    settings, threads = threadpool_info(), threading.active_count()

    def train(_=None):
        return smo.solve(X, y, **RBF, tol=1e-3).alpha.tobytes()

    with ThreadPoolExecutor(2) as pool:
        answers = set(pool.map(train, range(2)))
    assert (threadpool_info(), threading.active_count()) == (settings, threads)
    with threadpool_limits(1):
        assert answers == {train()}
    assert X.flags.writeable


@pytest.mark.parametrize("options", [{}, RBF])
def test_sparse_input_stays_sparse_and_no_square_matrix_is_formed(options, violation):
    X = sparse.random_array((6000, 100_000), density=5e-5, format="csr", rng=0)
    y = np.where(np.arange(6000) % 3, -1.0, 1.0)
    smo.solve(X[:2100], y[:2100], tol=0.1, **options)  # compiles
    tracemalloc.start()
    result = smo.solve(X, y, tol=1e-3, cache_size=10, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # the matrix would take 288 MB
    assert result.converged
    assert X.data.flags.writeable


def test_empty_columns_cost_nothing(classes):
    X, y = classes(50, 3)
    narrow = sparse.csr_array(X)
    columns = narrow.indices.astype(np.int64) * 10**11
    wide = sparse.csr_array((narrow.data, columns, narrow.indptr), shape=(50, 10**12))
    f, expected = (smo.solve(A, y, **RBF).decision_function(A) for A in (wide, X))
    np.testing.assert_allclose(f, expected)


def test_ctrl_c_stops_it(classes, monkeypatch, request):
    # A background job starts with SIGINT ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    monkeypatch.setattr("builtins.print", lambda *text, **options: _thread.interrupt_main())
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        smo.solve(*classes(3000, 4), **RBF, verbose=True)
    assert threading.active_count() == threads


@pytest.mark.parametrize(("asked", "count"), [("1", 1), ("3,2", 3), ("99", 8), ("", 8), ("0", 8)])
def test_omp_num_threads_holds_where_no_blas_is_seen(asked, count, monkeypatch):
    monkeypatch.setattr(smo.threads, "_blas", lambda: SimpleNamespace(lib_controllers=[]))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert smo.threads.Threads().count == count


def test_pairs_of_classes_on_threads_give_the_same_bits_and_the_first_error(classes):
    X, y = classes(2400, 4)
    y, threads = y + (X[:, 1] > 0), threading.active_count()
    together = smo.solve(X, y, **RBF, tol=1e-3)
    with threadpool_limits(1):
        assert smo.solve(X, y, **RBF, tol=1e-3).alpha.tobytes() == together.alpha.tobytes()
    with pytest.raises(smo.BadNu, match=r"classes -1\.0 and 1\.0"):
        smo.solve(X, y, **RBF, svm="nu-svc", nu=0.9)
    assert threading.active_count() == threads


def test_a_job_on_another_thread_is_stopped_when_one_fails():
    def job(k):
        while k:
            threads.stop_if_asked()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), smo.threads.Threads() as threads:
        threads.map(job, 3)


LATE_FIT = """
import threading, numpy as np, smo, smo.threads
smo.threads.Threads.count = 2
X = np.random.default_rng(0).normal(size=(3000, 4))

def fit():
    threading.main_thread().join()
    print(smo.solve(X, X[:, 0] > 0, kernel="rbf", tol=1e-3).status)

threading.Thread(target=fit).start()
"""


def test_a_fit_may_outlive_the_main_thread():
    assert subprocess.check_output([sys.executable, "-c", LATE_FIT], text=True) == "converged\n"


def test_the_caller_does_the_work_if_no_thread_will_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(smo.threads.Threads, "count", 4)
    with smo.threads.Threads() as threads:
        assert threads.map(str, 3) == ["0", "1", "2"]


@pytest.mark.parametrize("cache_size", [1e-300, 1e-3, 1e300])
@pytest.mark.parametrize("width", [3, 200])
def test_any_cache_size_will_do(cache_size, width, classes, violation):
    (X, y), options = classes(1000, width), {"kernel": "rbf", "gamma": 1 / width}
    result = smo.solve(X, y, tol=1e-3, cache_size=cache_size, **options)
    assert violation(X, y, result.alpha, **options) <= 1e-3


@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("svm", ["c-svc", "epsilon-svr"])
def test_wide_sparse_rows_are_solved_by_sweeps_with_few_steps_left(svm, intercept, monkeypatch):
    X = normalize(sparse.random_array((1500, 4000), density=0.005, format="csr", rng=0))
    y = np.sign(X @ np.random.default_rng(0).normal(size=4000) + 0.5)
    options = {"svm": svm, "intercept": intercept, "tol": 1e-11}
    swept = smo.solve(X, y, **options)
    monkeypatch.setattr("smo.formulations.adapter.Formulation.guess", lambda *_: None)
    stepped = smo.solve(X, y, **options)
    np.testing.assert_allclose(swept.dual_coef, stepped.dual_coef, atol=1e-8)
    assert swept.converged and swept.iterations < stepped.iterations / 100


def test_the_label_that_sorts_last_is_positive():
    result = smo.solve([[0], [2]], ["b", "a"], C=math.inf)
    assert (result.w.tolist(), result.b, result.objective) == ([-1], 1, 0.5)
    assert result.predict([[0.5], [1], [3]]).tolist() == ["b", "b", "a"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[0], [math.nan]]}, "NaN"),
        ({"X": [0, 1]}, "rows × features"),
        ({"X": [["a"], ["b"]]}, "real numbers"),
        ({"X": [[1j], [2]]}, "real numbers"),
        ({"X": [[1e200], [-1e200]]}, "too large"),
        ({"y": [1, 1]}, "1 class"),
        ({"y": [0, 1, 1]}, "one label for each"),
        ({"y": [0, math.nan]}, "NaN"),
        ({"C": 0}, "C must"),
        ({"C": math.nan}, "C must"),
        ({"tol": -1}, "tol must"),
        ({"max_iter": 1.5}, "max_iter must"),
        ({"kernel": "cosine"}, "kernel must"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "precomputed", "X": [[1, 0], [1, 1]]}, "symmetric"),
        ({"kernel": lambda A, B: np.ones(3)}, "returned shape"),
        ({"kernel": lambda A, B: A @ B.T * math.nan}, "returned NaN"),
        ({"kernel": lambda A, B: A @ (B + 1).T}, "symmetric"),
        ({"gamma": -1}, "gamma must"),
        ({"degree": 1.5}, "degree must"),
        ({"sample_weight": [1, -1]}, "negative"),
        ({"sample_weight": [1, 0]}, "class 1 has a sample weight of zero"),
        ({"alpha": [1]}, "alpha must"),
        ({"alpha": [1, 1], "svm": "nu-svr"}, r"shape of the result's, \(4,\)"),
        ({"svm": "svr"}, "svm must be one of"),
        ({"svm": "nu-svc", "intercept": "none"}, "no choice of intercept"),
        ({"svm": "one-class", "nu": 1.5}, "nu must"),
        ({"svm": "one-class", "sample_weight": [0, 0]}, "every row has a sample weight of zero"),
        ({"svm": "epsilon-svr", "epsilon": -1}, "epsilon must"),
        ({"svm": "epsilon-svr", "y": None}, "needs y"),
        ({"svm": "epsilon-svr", "class_weight": "balanced"}, "no classes"),
        ({"svm": "nu-svr", "C": math.inf}, "C must"),
        ({"class_weight": {2: 1}}, "class_weight names 2"),
        ({"X": [[0], [1], [2]], "y": [0, 0.5, 1]}, "epsilon-svr"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(smo.BadInput, match=cause):
        smo.solve(**{"X": [[0], [1]], "y": [0, 1]} | change)


def edited(container, part, value):
    X = container(np.eye(2))
    getattr(X, part)[1] = value
    return X


@pytest.mark.parametrize(
    "X",
    [
        sparse.csr_array(([1], [10**8], [0, 1, 1]), shape=(2, 2)),
        sparse.csc_array(([1], [10**8], [0, 1, 1]), shape=(2, 2)),
        sparse.csr_array(([], [], [0, 10**8, 0]), shape=(2, 2)),
        edited(sparse.coo_array, "row", 10**8),
        edited(sparse.coo_matrix, "col", -5),
        edited(sparse.lil_array, "rows", [10**8]),
    ],
    ids=["csr", "csc", "no entries", "coo row", "coo column", "lil"],
)
def test_sparse_indices_out_of_range_are_refused(X):
    model = smo.SVC().fit(np.eye(2), [0, 1])
    trainers = smo.solve, smo.platt, smo.SVC().fit, smo.SVC(kernel=lambda A, B: A @ B.T).fit
    predictors = model.predict, smo.solve(np.eye(2), [0, 1]).predict
    for use in *(partial(train, y=[0, 1]) for train in trainers), *predictors:
        with pytest.raises(smo.BadInput, match="not a valid sparse matrix"):
            use(X)
