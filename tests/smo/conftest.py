from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels


def recomputed_violation(X, y, alpha, C=1.0, sample_weight=1.0, kernel="linear", **options):
    """Return the KKT violation of a feasible α, computed with scikit-learn's kernels."""
    upper = C * np.broadcast_to(sample_weight, len(y))
    assert ((alpha >= 0) & (alpha <= upper)).all()
    assert abs(sum(map(Fraction, alpha * y))) <= 1e-12 * alpha.max()
    support = np.flatnonzero(alpha)
    K = pairwise_kernels(X, X[support], metric=kernel, **options)
    F = y - K @ (alpha * y)[support]
    rises = np.where(y > 0, alpha < upper, alpha > 0)
    falls = np.where(y > 0, alpha > 0, alpha < upper)
    return F[rises].max() - F[falls].min()


def overlapping_classes(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.where(X[:, 0] + X[:, -1] ** 2 + 0.3 * rng.normal(size=n) > 1, 1.0, -1.0)


@pytest.fixture
def violation():
    return recomputed_violation


@pytest.fixture
def classes():
    return overlapping_classes
