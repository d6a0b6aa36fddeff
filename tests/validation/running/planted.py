"""A right estimator, and a subclass for each bug that a first fit on small floats hides."""

import numpy as np


def smo(K, y, upper):
    """In the variables v = y·α. Returns v and b."""
    low, high = np.where(y > 0, 0, -upper), np.where(y > 0, upper, 0)
    v, residual = np.zeros(len(y)), y.astype(float)
    while True:
        i = np.argmax(np.where(v < high, residual, -np.inf))
        violation = np.where(v > low, residual[i] - residual, -np.inf)
        if violation.max() < 1e-5:
            return v, residual[i] - violation.max() / 2
        curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
        j = np.argmax(violation / np.sqrt(curvature))
        step = min(violation[j] / curvature[j], high[i] - v[i], v[j] - low[j])
        v[i], v[j] = min(v[i] + step, high[i]), max(v[j] - step, low[j])
        residual -= step * (K[i] - K[j])


class Right:
    def __init__(self, C=1.0, kernel="rbf", gamma="scale", coef0=0.0, class_weight=None):
        self.C, self.kernel, self.gamma, self.coef0 = C, kernel, gamma, coef0
        self.class_weight = class_weight

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self._points = self._read(X)
        self._gamma = self._gamma_for(self._points)
        signs = self._signs(y)
        upper = self._upper(y, np.ones(len(y)) if sample_weight is None else sample_weight)
        v, self.b = smo(self._gram(), signs, upper)
        self._keep(v, y)
        return self

    @property
    def dual_coef(self):
        return self._v

    def decision_function(self, Z):
        return self._kernel(Z, self._points) @ self.dual_coef + self.b

    def predict(self, Z):
        return self.classes_[np.where(self.decision_function(Z) > 0, 1, 0)]

    def _read(self, X):
        return np.array(X, dtype=float)

    def _signs(self, y):
        return np.where(y == self.classes_[1], 1.0, -1.0)

    def _gamma_for(self, X):
        if isinstance(self.gamma, str):
            return {"scale": 1 / (X.shape[1] * X.var()), "auto": 1 / X.shape[1]}[self.gamma]
        return self.gamma

    def _factors(self, y):
        if self.class_weight == "balanced":
            return [len(y) / 2 / np.sum(y == label) for label in self.classes_]
        return [(self.class_weight or {}).get(label, 1) for label in self.classes_]

    def _upper(self, y, weights):
        return self.C * weights * np.where(y == self.classes_[0], *self._factors(y))

    def _gram(self):
        return self._kernel(self._points, self._points)

    def _kernel(self, A, B):
        products = A @ B.T
        if self.kernel == "linear":
            return products
        if self.kernel == "rbf":
            squares = (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * products
            return np.exp(-self._gamma * squares)
        if self.kernel == "sigmoid":
            return np.tanh(self._gamma * products + self.coef0)
        raise ValueError(f"unknown kernel {self.kernel}")

    def _keep(self, v, y):
        self._v = v


class KeepsItsGram(Right):
    def _gram(self):
        if len(getattr(self, "_K", ())) != len(self._points):
            self._K = super()._gram()
        return self._K


class KeepsItsGamma(Right):
    def _gamma_for(self, X):
        self.gamma = super()._gamma_for(X)
        return self.gamma


class KeepsItsClasses(Right):
    def fit(self, X, y):
        earlier = getattr(self, "classes_", np.unique(y))
        super().fit(X, y).classes_ = earlier
        return self


class SharesItsGamma(Right):
    def _gram(self):
        SharesItsGamma._gamma = vars(self).pop("_gamma")
        return super()._gram()


class SharesItsCoefficients(Right):
    def _keep(self, v, y):
        SharesItsCoefficients._v = v


class ScalesTheWeights(Right):
    def _upper(self, y, weights):
        weights *= self.C
        return super()._upper(y, weights) / self.C


class SpoilsThePoints(Right):
    def decision_function(self, Z):
        values = super().decision_function(Z)
        Z *= Z
        return values


class AlphaLikeY(Right):
    def _keep(self, v, y):
        self._v = np.zeros(len(y), dtype=float if y.dtype.kind == "U" else y.dtype)
        self._v[:] = v


class GramLikeX(Right):
    def _read(self, X):
        return X.copy()

    def _gram(self):
        return super()._gram().astype(self._points.dtype)


class KeepsTheTypeOfX(Right):
    def _read(self, X):
        return X.copy()


class TakesSparseRows(Right):
    def decision_function(self, Z):
        return super().decision_function(Z.toarray() if hasattr(Z, "toarray") else Z)

    def _read(self, X):
        return self._read_sparse(X) if hasattr(X, "toarray") else super()._read(X)

    def _read_sparse(self, X):
        return X.toarray().astype(float)


class ExpectsSortedIndexes(TakesSparseRows):
    def _read_sparse(self, X):
        rows = X.sorted_indices()
        rows.data = X.data
        return super()._read_sparse(rows)


class ReadsMemoryInOrder(Right):
    def _read(self, X):
        return X.ravel(order="K").reshape(X.shape).astype(float)


class ReadsArraysInOrder(TakesSparseRows, ReadsMemoryInOrder):
    pass


class PredictsSigns(Right):
    def predict(self, Z):
        return np.where(self.decision_function(Z) > 0, 1, -1)


class ScalesByStd(Right):
    def _gamma_for(self, X):
        return 1 / (X.shape[1] * X.std()) if self.gamma == "scale" else super()._gamma_for(X)


class BalancesWithoutHalf(Right):
    def _factors(self, y):
        factors = super()._factors(y)
        return [2 * factor for factor in factors] if self.class_weight == "balanced" else factors


class SwapsClassWeights(Right):
    def _factors(self, y):
        return super()._factors(y)[::-1]


class RefusesIntegers(Right):
    def _read(self, X):
        if X.dtype.kind != "f":
            raise TypeError("X must hold floats")
        return super()._read(X)


class DropsTheLastBlock(Right):
    def decision_function(self, Z):
        values = super().decision_function(Z)
        if len(Z) > 2048:
            values[len(Z) // 2048 * 2048 :] = 0
        return values


class Reads128Features(Right):
    def _kernel(self, A, B):
        return super()._kernel(A[:, :128], B[:, :128])


class SigmoidWithoutCoef0(Right):
    def _kernel(self, A, B):
        return np.tanh(self._gamma * A @ B.T)


class TakesAnyKernelForLinear(Right):
    def _kernel(self, A, B):
        return A @ B.T


class HasNoSigmoid(Right):
    def _kernel(self, A, B):
        if self.kernel == "sigmoid":
            raise ValueError("unknown kernel")
        return super()._kernel(A, B)


def with_short_indexes(X, y, C):
    """For sparse rows."""
    rows = X.copy()
    rows.indices = rows.indices.astype(np.uint16).astype(np.int32)
    v, b = smo((rows @ rows.T).toarray(), y, np.full(len(y), C))
    return {"dual_coef": v, "b": b}


def with_stale_cache(X, y, C, gamma):
    """Its cache of 64 kernel rows forgets to note which row a slot has been given to."""
    K = np.exp(-gamma * ((X[:, None] - X) ** 2).sum(axis=2))
    slots = np.arange(len(y)) % 64
    v, b = smo(K[np.ix_(slots, slots)], y, np.full(len(y), C))
    return {"dual_coef": v, "b": b}
