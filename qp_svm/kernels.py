"""Kernels in float64.

linear   K(x, z) = x·z
poly     K(x, z) = (γ x·z + coef0)^degree
rbf      K(x, z) = exp(−γ ‖x − z‖²)
sigmoid  K(x, z) = tanh(γ x·z + coef0)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from qp_svm.data.arrays import (
    EPSILON,
    Floats,
    Indices,
    Numbers,
    entry_rounding,
    read_matrix,
    require_symmetric,
)
from qp_svm.data.limits import MAX_SMALL_CELLS
from qp_svm.data.matrices import (
    Matrix,
    centre_of,
    dense,
    for_products,
    in_tiles,
    is_sparse,
    mean_row,
    minus_row,
    most_terms,
    products,
    row_products,
    slices,
)
from qp_svm.errors import BadInput, IndefiniteKernel

if TYPE_CHECKING:
    from qp_svm.problem import Problem

TILE_HEIGHT, TILE_WIDTH = 256, 2048
# While γ‖x − centre‖² is below this, the quick formula for distances loses only about 2 of K's 16
# digits.
FAR = 100
UNDERFLOW = 750  # exp(−t) is 0 in float64 for any larger t


def gram(problem: Problem, Z: Any = None, columns: Any = None) -> Floats:
    """Return K(z, x_j) for the rows z of Z (by default X) and the training rows j in `columns`."""
    points = problem.X if Z is None else read_points(problem, Z).floats
    columns = np.arange(problem.n_rows) if columns is None else np.asarray(columns, int)
    K = np.empty((points.shape[0], len(columns)))
    for rows, places, tile in _tiles(problem, points, columns):
        K[rows, places] = tile
    return K


def diagonal(problem: Problem, Z: Matrix | None = None) -> Floats:
    """Return K(z, z) for each row z of Z. X is used if Z is None or the kernel is precomputed."""
    X = problem.X if Z is None or problem.kernel == "precomputed" else Z
    if problem.kernel == "precomputed":
        return X.diagonal().copy()
    if problem.kernel == "rbf":
        return np.ones(X.shape[0])
    if callable(problem.kernel):
        tiles = (dense(X[rows]) for rows in slices(X.shape[0], TILE_HEIGHT))
        return np.concatenate([_block(problem, tile, tile).diagonal() for tile in tiles])
    return _of_products(problem, row_products(X, X))


def radius(problem: Problem) -> float:
    """Return R, the data's radius in feature space. A change δ of w moves f by about ‖δ‖R."""
    counted = problem.upper > 0
    squares = np.abs(diagonal(problem)[counted])
    if problem.kernel == "linear" and problem.intercept == "free" and problem.has_y:
        X = problem.X  # A free b cancels any shift of the data, so measure R from the mean row.
        if is_sparse(X):
            # Centre it roughly first, or the sum below could lose digits by cancellation.
            X = minus_row(X, centre_of(X))
            centre = mean_row(X, counted)
            squares = np.abs(row_products(X, X) - 2 * (X @ centre) + centre @ centre)[counted]
        else:
            centre = mean_row(X, counted)
            squares = in_tiles(X, lambda tile: np.square(tile - centre).sum(axis=1))[counted]
    return float(np.sqrt(squares.max())) or 1.0


def kernel_sum(problem: Problem, coef: Floats, Z: Any = None) -> Floats:
    """Return Σ_j coef_j K(z, x_j) for the rows z of Z (by default X), without storing all of K."""
    points = problem.X if Z is None else read_points(problem, Z).floats
    if problem.kernel == "linear":
        return points @ (coef @ problem.X)
    return _sum_of_tiles(problem, points, coef, np.positive)


def kernel_sum_magnitude(problem: Problem, coef: Floats, Z: Any = None) -> Floats:
    """Return `kernel_sum` with every term made positive. Its rounding error grows with this."""
    points = problem.X if Z is None else read_points(problem, Z).floats
    if problem.kernel == "linear":
        support = np.flatnonzero(coef)
        sizes = np.abs(coef[support]) @ abs(problem.X[support])
        return in_tiles(points, lambda tile: abs(tile) @ sizes)
    return _sum_of_tiles(problem, points, np.abs(coef), np.abs)


def read_points(problem: Problem, Z: Any) -> Numbers:
    """Read new points Z, and check that they have as many columns as the training data."""
    Z_numbers = read_matrix(Z, "Z", may_be_sparse=problem.kernel != "precomputed")
    if (width := Z_numbers.floats.shape[1]) != problem.n_features:
        each = "training row" if problem.kernel == "precomputed" else "feature"
        raise BadInput(f"Z has {width} columns, not {problem.n_features}: one for each {each}")
    return Z_numbers


def is_semidefinite_by_theory(problem: Problem) -> bool:
    if problem.kernel == "poly":
        return problem.exact.coef0 >= 0
    return problem.kernel in ("linear", "rbf")


def require_semidefinite(problem: Problem, every: int = 1) -> float:
    """Refuse a kernel whose Gram matrix has a clearly negative eigenvalue.

    Return how far the smallest eigenvalue is below 0, which is then only rounding error. To save
    time, `every=10` tests only every tenth row.
    """
    if is_semidefinite_by_theory(problem):
        return 0.0
    rows = np.flatnonzero(problem.upper)[::every]
    K = gram(problem, problem.X[rows], rows)
    require_symmetric(K)
    lowest = float(np.linalg.eigvalsh((K + K.T) / 2)[0])
    # An error of ε |K_ij| in each entry moves an eigenvalue by at most ε ‖K‖ (Frobenius).
    if lowest < -max(entry_rounding(K), len(K) * EPSILON) * np.linalg.norm(K):
        raise IndefiniteKernel(lowest)
    return max(-lowest, 0.0)


def _sum_of_tiles(problem: Problem, Z: Matrix, coef: Floats, each: Any) -> Floats:
    sums, columns = np.zeros(Z.shape[0]), np.flatnonzero(coef)
    for rows, places, K in _tiles(problem, Z, columns):
        sums[rows] += each(K, out=K) @ coef[columns[places]]
    return sums


def _tiles(problem: Problem, Z: Matrix, columns: Indices) -> Iterator[tuple[slice, slice, Floats]]:
    """Yield K(z, x_j) in blocks, as (slice of Z's rows, slice of `columns`, a new array)."""
    prepare = dense if callable(problem.kernel) else for_products
    for places in slices(len(columns), TILE_WIDTH):
        X = None if problem.kernel == "precomputed" else prepare(problem.X[columns[places]])
        height = TILE_HEIGHT * (TILE_WIDTH // len(columns[places]))
        height = min(height, max(TILE_HEIGHT, TILE_HEIGHT * TILE_WIDTH // Z.shape[1]))
        for rows in slices(Z.shape[0], height):
            if X is None:
                yield rows, places, Z[rows, columns[places]]
            else:
                yield rows, places, _block(problem, prepare(Z[rows]), X)


def _block(problem: Problem, Z: Matrix, X: Matrix) -> Floats:
    if callable(problem.kernel):
        K, shape = problem.kernel(Z, X), (len(Z), len(X))
        if np.shape(K) != shape:
            raise BadInput(
                "kernel(A, B) must return a value for each row of A and each row of B: "
                f"shape {shape}, not {np.shape(K)}"
            )
        return read_matrix(K, "the kernel function's result", may_be_sparse=False).floats.copy()
    if problem.kernel == "rbf":
        exponents = _squared_distances(Z, X, problem.gamma)
        with np.errstate(over="ignore"):
            exponents *= -problem.gamma
        return np.exp(exponents, out=exponents)
    return _of_products(problem, products(Z, X))


def _of_products(problem: Problem, dots: Floats) -> Floats:
    if problem.kernel == "linear":
        return dots
    inner = problem.gamma * dots + problem.coef0
    return inner**problem.degree if problem.kernel == "poly" else np.tanh(inner)


def _squared_distances(Z: Matrix, X: Matrix, gamma: float) -> Floats:
    """Return ‖z − x‖² for each row of Z and each row of X.

    Let a = z − centre and b = x − centre. The formula ‖a‖² + ‖b‖² − 2a·b is fast, but its error in
    K grows with γ‖b‖². So if a row is far from the centre, we compute z − x directly.
    """
    centre = centre_of(X)
    A, B = minus_row(Z, centre), minus_row(X, centre)
    a_squared, b_squared = row_products(A, A)[:, None], row_products(B, B)
    is_far = b_squared > FAR / gamma
    if is_far.any() and not (is_sparse(Z) or is_sparse(X)):
        from scipy.spatial.distance import cdist

        return cdist(Z, X, "sqeuclidean")
    distances = products(-2 * A, B)
    distances += a_squared
    distances += b_squared
    if is_far.any():
        rounding = EPSILON * (most_terms(A) + most_terms(B)) * (a_squared + b_squared)
        i, j = np.nonzero(is_far & (distances - rounding < UNDERFLOW / gamma))
        distances[i, j] = _distances_of_pairs(Z, X, i, j)
    return np.maximum(distances, 0, out=distances)


def _distances_of_pairs(Z: Matrix, X: Matrix, i: Indices, j: Indices) -> Floats:
    """Return ‖Z[i] − X[j]‖² for each pair of an index in i and the matching index in j."""
    from scipy.sparse import csr_array

    Z, X, distances = csr_array(Z), csr_array(X), np.empty(len(i))
    for pairs in slices(len(i), MAX_SMALL_CELLS // (most_terms(Z) + most_terms(X) + 1) + 1):
        differences = Z[i[pairs]] - X[j[pairs]]
        distances[pairs] = row_products(differences, differences)
    return distances
