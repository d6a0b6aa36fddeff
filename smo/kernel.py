"""The kernel function in plain float64, named and parameterised as in scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from smo import tuning
from smo.aliases import Array, KernelLike, Matrix
from smo.errors import BadInput

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def dense(A: Matrix) -> Array:
    return A.toarray() if sparse.issparse(A) else np.asarray(A)


def absolute(A: Matrix) -> Matrix:
    """Return |A| for a CSR or CSC array, sharing its indices. SciPy's `abs` would copy them."""
    return type(A)((np.abs(A.data), A.indices, A.indptr), A.shape)


def squared_norms(A: Matrix) -> Array:
    if sparse.issparse(A):
        return np.asarray(A.multiply(A).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", A, A)


def tiles(index: Array, length: int) -> Iterator[slice]:
    """Return slices of this length that together cover the array."""
    return (slice(start, start + length) for start in range(0, len(index), length))


def require_symmetric(K: Matrix, name: str) -> None:
    """Raise an error unless K is symmetric and finite.

    To read K only once, this compares Kv with Kᵀv for one random vector v.
    """
    probe = np.random.default_rng(0).normal(size=K.shape[0])
    with np.errstate(all="ignore"):
        if sparse.issparse(K):
            right, left = K @ probe, probe @ K
        else:
            right, left = np.empty(len(K)), np.zeros(len(K))
            for part in tiles(probe, 1 + tuning.CACHED_ENTRIES // len(K)):
                right[part] = K[part] @ probe
                left += probe[part] @ K[part]
        size = max(np.abs(right).max(), np.abs(K.diagonal()).max() * np.linalg.norm(probe))
    if not (np.isfinite(right).all() and np.isfinite(left).all()):
        raise BadInput(f"{name} holds NaN or infinity, or values too large for float64")
    if np.abs(right - left).max() > tuning.ASYMMETRY * size:
        raise BadInput(f"{name} must be symmetric: K(x, z) = K(z, x)")


@dataclass(frozen=True)
class Kernel:
    """A kernel and its parameters.

    linear: x·z
    poly: (γ x·z + coef0)^degree
    rbf: exp(−γ‖x − z‖²)
    sigmoid: tanh(γ x·z + coef0)
    """

    name: KernelLike
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def matrix(
        self, Z: Matrix, X: Matrix, columns: Array | list[int] | slice = slice(None)
    ) -> Array:
        """Return K(Z, X[columns]). For "precomputed", Z holds kernel values against all of X."""
        if self.name == "precomputed":
            return dense(Z[:, columns])
        X = X[columns]
        if callable(self.name):
            K = dense(self.name(Z, X)).astype(float, copy=False)
            if K.shape != (Z.shape[0], X.shape[0]):
                raise BadInput(
                    f"the kernel function returned shape {K.shape} "
                    f"for {Z.shape[0]} rows against {X.shape[0]}"
                )
            return K
        if self.name == "rbf":
            return np.exp(-self.gamma * _squared_distances(Z, X))
        return self.of_products(dense(Z @ X.T))

    def of_products(self, products: Array) -> Array:
        """Return K from the products x·z, for the linear, polynomial and sigmoid kernels."""
        if self.name == "linear":
            return products
        inner = self.gamma * products + self.coef0
        return inner**self.degree if self.name == "poly" else np.tanh(inner)


def _squared_distances(Z: Matrix, X: Matrix) -> Array:
    if not (sparse.issparse(Z) or sparse.issparse(X)):
        from scipy.spatial.distance import cdist

        return cdist(Z, X, "sqeuclidean")
    norms = squared_norms(Z)[:, None] + squared_norms(X)
    distances = norms - 2 * dense(Z @ X.T)
    # That formula loses digits for two rows that are near each other. Subtract those rows directly.
    rows, columns = np.nonzero(distances < norms / tuning.STEEP)
    Z, X = sparse.csr_array(Z), sparse.csr_array(X)
    for part in tiles(rows, tuning.TILE_ROWS):
        distances[rows[part], columns[part]] = squared_norms(Z[rows[part]] - X[columns[part]])
    return distances
