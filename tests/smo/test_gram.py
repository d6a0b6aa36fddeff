"""The compiled kernel loops, against the plain formulas."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from smo.kernel import Kernel
from smo.kernels.cache import RowCache
from smo.kernels.opening import open_gram
from smo.threads import Threads

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.02),
    Kernel("poly", 0.05, 5, 1.0),
    Kernel("poly", 0.05, 0, 0.0),
    Kernel("sigmoid", 0.03, coef0=-0.5),
]


def mixed_columns(n, dense_columns, seed):
    rng = np.random.default_rng(seed)
    rare = rng.normal(size=(n, 40)) * (rng.random((n, 40)) < 0.02)
    return np.hstack([rare, rng.normal(size=(n, dense_columns)) / 3 + 0.2])


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize(
    "dense_columns", [0, 3, 110, 200], ids=["sparse", "mixed", "strips", "blas"]
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_blocks_and_sums_match_scikit_learns_kernels(kernel, dense_columns, container):
    X, Z = mixed_columns(101, dense_columns, 0), mixed_columns(70, dense_columns, 1)
    options = {"gamma": kernel.gamma, "degree": kernel.degree or 1, "coef0": kernel.coef0}
    expected = pairwise_kernels(Z, X, metric=kernel.name, filter_params=True, **options)
    expected = expected if kernel.degree else np.ones_like(expected)
    np.testing.assert_allclose(kernel.matrix(container(Z), container(X)), expected, atol=1e-12)

    rows, columns, coef = np.arange(70), np.arange(101), np.linspace(-1, 1, 101)
    with Threads() as threads:
        gram = open_gram(kernel, container(X), threads, container(Z))
        K = gram.block(rows, columns)
        np.testing.assert_allclose(K, expected, atol=1e-12)
        np.testing.assert_allclose(gram.sum(rows, columns, coef), K @ coef, atol=1e-11)
        many = sparse.random_array((101, 4), density=0.3, format="csr", rng=0)
        np.testing.assert_allclose(gram.sum(rows, columns, many), K @ many, atol=1e-11)
        np.testing.assert_allclose(gram.extended_sum(rows, columns, coef), K @ coef, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_two_rows_at_once_give_the_bits_of_one_at_a_time(dtype, monkeypatch):
    X, every, blocks = mixed_columns(101, 5, 0), np.arange(101), []
    X[::3] *= 30  # these rows need another formula than the row next to them
    for two in False, True:
        monkeypatch.setattr("smo.kernels.panels.HAS_ROOM_FOR_TWO", two)
        blocks.append(open_gram(Kernel("rbf", 0.05), X, Threads()).block(every, every, dtype))
    np.testing.assert_array_equal(*blocks)
    np.testing.assert_allclose(blocks[0], pairwise_kernels(X, metric="rbf", gamma=0.05), atol=1e-4)


@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_partly_filled_wide_rows_are_right_across_strips_and_tiles(dtype, atol):
    rng = np.random.default_rng(0)
    X = rng.random((2200, 300)) * (rng.random((2200, 300)) < np.linspace(0.05, 0.6, 300))
    A = sparse.csr_array(X[:, ::-1])
    backwards = sparse.csr_array((A.data, 299 - A.indices, A.indptr), X.shape)  # unsorted
    rows, columns, coef = rng.choice(2200, 700), rng.permutation(2200), rng.normal(size=2200)
    K = pairwise_kernels(X[rows], X[columns], metric="rbf", gamma=0.02)
    with Threads() as threads:
        for given in X, backwards:
            gram = open_gram(Kernel("rbf", 0.02), given, threads)
            assert gram._strips
            np.testing.assert_allclose(gram.block(rows, columns, dtype), K, atol=atol)
            sums = gram.sum(rows, columns, coef, dtype)
            np.testing.assert_allclose(sums, K @ coef, atol=20 * atol)


@pytest.mark.parametrize(("dtype", "limit"), [(np.float64, 850), (np.float32, 71)])
def test_exp_is_good_to_a_few_ulps_and_then_zero(dtype, limit):
    x = np.append(np.arange(0, limit**0.5, 1 / 64), 1000)  # squares are exact
    X = np.concatenate([x, -x[1:]])[:, None]
    with Threads() as threads:
        gram = open_gram(Kernel("rbf", math.log(2)), X, threads)
        K = gram.block(np.arange(1), np.arange(len(x)), dtype)[0]
    np.testing.assert_allclose(K, np.exp2(-(x**2)), rtol=4 * np.finfo(dtype).eps)


def test_the_row_cache_is_right_through_evictions_and_shrinking():
    rng, active = np.random.default_rng(0), np.arange(120)
    X, kernel = mixed_columns(120, 3, 0), Kernel("rbf", 0.5)
    K = kernel.matrix(X, X)
    with Threads() as threads:
        cache = RowCache(open_gram(kernel, X, threads), active, np.float64, size=8 * 120 * 20)
        for turn in range(40):
            rows = rng.choice(active[:45], rng.integers(1, 30))  # with repeats
            coef = rng.normal(size=len(rows))
            expected = K[active][:, rows] @ coef
            np.testing.assert_allclose(cache.sum(active, rows, coef), expected, atol=1e-12)
            np.testing.assert_allclose(cache.block(active[:60], rows), K[active[:60]][:, rows])
            if turn % 10 == 9:
                kept = np.flatnonzero(rng.random(len(active)) < 0.8)
                active = active[kept]
                cache.shrink(active)


def test_a_zero_diagonal_does_not_hide_rounding():
    K = np.eye(3) * 100 - 100
    with Threads() as threads:
        gram = open_gram(Kernel("precomputed"), K, threads)
        assert (gram.column_scale**2 >= 100).all()


@pytest.mark.parametrize("name", ["rbf", "poly"])
def test_new_rows_may_use_columns_that_the_vectors_leave_empty(name):
    X, Z = (sparse.random_array((n, 5000), density=0.002, format="csr", rng=n) for n in (30, 20))
    Z = sparse.csr_array(Z + X[:20])
    expected = pairwise_kernels(Z, X, metric=name, gamma=0.3, coef0=1, filter_params=True)
    for given in Z, Z.toarray():
        K = open_gram(Kernel(name, 0.3, 3, 1.0), X, Threads(), given)
        np.testing.assert_allclose(K.block(np.arange(20), np.arange(30)), expected, rtol=1e-13)
        np.testing.assert_allclose(K.whole_row(7), expected[7], rtol=1e-13)


def test_a_kernel_function_is_never_given_no_rows():
    X, every = mixed_columns(9, 3, 0), np.arange(9)
    cache = RowCache(open_gram(Kernel(pairwise_kernels), X, Threads()), every, np.float64, 1e6)
    cache.sum(every, every, np.ones(9))  # now no row is missing from the cache
    np.testing.assert_allclose(cache.block(every, every), X @ X.T, atol=1e-12)
