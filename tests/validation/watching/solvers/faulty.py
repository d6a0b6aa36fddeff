"""Solvers with the faults that people really write. Each faulty line ends in `# fault`."""

import random

import numpy as np


def _pairs(K, y, C):
    """The right α."""
    v, low, high = np.zeros(len(y)), np.where(y > 0, 0, -C), np.where(y > 0, C, 0)
    for _ in range(2000):
        rest = y - K @ v
        i, j = np.where(v < high, rest, -np.inf).argmax(), np.where(v > low, rest, np.inf).argmin()
        if rest[i] - rest[j] < 1e-6:
            break
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        step = min((rest[i] - rest[j]) / eta, high[i] - v[i], v[j] - low[j])
        v[i], v[j] = v[i] + step, v[j] - step
    return v * y


def mean_b(X, y, C):
    alpha = _pairs(X @ X.T, y, C)
    support = alpha > 1e-5  # fault
    w = X.T @ (alpha * y)
    b = np.mean(y[support] - X[support] @ w)  # fault
    return {"alpha": alpha, "b": b}


def first_b(X, y, C):
    alpha = _pairs(X @ X.T, y, C)
    a, rows, labels = alpha[alpha > 0], X[alpha > 0], y[alpha > 0]
    b = labels[0] - (a * labels) @ rows @ rows[0]  # fault
    return {"alpha": alpha, "b": b}


def exact_bounds(X, y, C):
    alpha = np.clip(_pairs(X @ X.T, y, C), 1e-9, C - 1e-9)  # as an interior-point method leaves it
    free = (alpha > 0) & (alpha < C)  # fault
    return {"alpha": alpha, "b": (y - X @ X.T @ (alpha * y))[free].sum() / free.sum()}


def midway_b(X, y, C):
    alpha = _pairs(X @ X.T, y, C)
    scores = X @ X.T @ (alpha * y)
    b = -(scores[y < 0].max() + scores[y > 0].min()) / 2  # fault
    return {"alpha": alpha, "b": b}


class KeepsSupport:
    """It stores no kernel matrix, and raises an error if no support vector is free."""

    def __init__(self, C):
        self.C = C

    def similarity(self, scale, x, z):
        return scale * x @ z

    def fit(self, X, y):
        found = _pairs(np.array([[self.similarity(1, x, z) for z in X] for x in X]), y, self.C)
        self.alpha, kept = found, found > 0
        a, rows, signs = found[kept], X[kept], y[kept]
        first = np.flatnonzero(a < 0.9 * self.C)[0]  # fault
        self.b = signs[first] - (a * signs) @ rows @ rows[first]


def _optimum(*data, **settings):
    from qp_svm import Problem, solve

    return solve(Problem(*data, **settings))


def svr_mean_b(X, y, C, epsilon):
    coef = _optimum(X, y, C=C, epsilon=epsilon, svm="epsilon-svr").dual_coef
    b = np.mean(y - X @ X.T @ coef)  # fault
    return {"dual_coef": coef, "b": b}


def one_class_lowest_b(K, nu):
    alpha = _optimum(K, nu=nu, svm="one-class", kernel="precomputed").alpha
    b = -(K @ alpha).min()  # fault
    return {"alpha": alpha, "b": b}


def _step(alpha, y, K, C, i, j, gap):
    """Whether the pair moved. `gap` is E_i − E_j."""
    if y[i] == y[j]:
        low, high = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
    else:
        low, high = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
    move = min(high, max(low, alpha[j] + y[j] * gap / (K[i, i] + K[j, j] - 2 * K[i, j]))) - alpha[j]
    alpha[i] -= y[i] * y[j] * move
    alpha[j] += move
    return abs(move) > 1e-5


def _error(alpha, y, K, k):
    return K[k] @ (alpha * y) - y[k]


def one_partner(X, y, C):
    K, alpha, changed = X @ X.T, np.zeros(len(y)), True
    while changed:
        changed = False
        for i in range(len(y)):
            E_i = _error(alpha, y, K, i)
            widest = -1
            for k in range(len(y)):
                E_k = _error(alpha, y, K, k)
                width = abs(E_i - E_k)
                if k != i and width > widest:
                    j, E_j, widest = k, E_k, width  # fault
            changed |= _step(alpha, y, K, C, i, j, E_i - E_j)
    return {"alpha": alpha}


class Stalling:
    """An SMO with faults that hide each other."""

    def __init__(self, C):
        self.C = C

    def fit(self, X, y):
        self.K, self.y, self.alpha = X @ X.T, y, np.zeros(len(y))
        self.errors = -1.0 * y
        for _ in range(200):
            if not sum(self.examine(i) for i in range(len(y))):
                break
        self.b = -np.mean(self.errors)  # fault

    def examine(self, i):
        j = int(np.argmax(np.abs(self.errors - self.errors[i])))
        return self.step(i, j)  # fault

    def step(self, i, j):
        moved = self.alpha.copy()
        gap = self.errors[i] - self.errors[j]
        if i == j or not _step(moved, self.y, self.K, self.C, i, j, gap):
            return False
        self.alpha[i], self.alpha[j] = moved[i], moved[j]
        self.errors[j] = 0.0  # fault
        return True


def near_bounds(X, y, C):
    """It goes wrong if an α is a tiny way from its bound."""
    right, alpha = _pairs(X @ X.T, y, C), np.zeros(len(y))
    for i in range(len(y)):
        new = abs(right[i] - 1e-12)  # fault
        alpha[i] = new
    return {"alpha": np.where(np.isin(alpha, [0, C]) | (right % C > 1e-9), alpha, C / 2)}


class KeepsOldW:
    def __init__(self, C):
        self.C, self.rounds = C, 0
        self.w = 0.0

    def fit(self, X, y):
        self.alpha = _pairs(X @ X.T, y, self.C)
        self.w += X.T @ (self.alpha * y)  # fault


def changes_X(X, y, C):
    alpha = _pairs(X @ X.T, y, C)  # fault
    X[:] = 0
    return {"alpha": alpha}


def _label(alpha, y, K, k):
    return np.sign(K[k] @ (alpha * y)).astype(int)


def errors_from_signs(X, y, C):
    K, alpha = X @ X.T, np.zeros(len(y))
    for _ in range(60):
        for i in range(len(y)):
            j = (i + random.randrange(1, len(y))) % len(y)
            gap = (_label(alpha, y, K, i) - y[i]) - (_label(alpha, y, K, j) - y[j])  # fault
            _step(alpha, y, K, C, i, j, gap)
    return {"alpha": alpha}


def half_step(X, y, C):
    K, alpha = X @ X.T, np.zeros(len(y))
    for _ in range(60):
        for i in range(len(y)):
            j = (i + random.randrange(1, len(y))) % len(y)
            old, moved = alpha[j], alpha.copy()
            _step(moved, y, K, C, i, j, _error(alpha, y, K, i) - _error(alpha, y, K, j))
            alpha[j] = moved[j]
            if abs(alpha[j] - old) < 0.01:  # fault
                continue
            alpha[i] = moved[i]
    return {"alpha": alpha}


def bounds_from_new(X, y, C):
    K, alpha = X @ X.T, np.zeros(len(y))
    for _ in range(60):
        for i in range(len(y)):
            j = (i + random.randrange(1, len(y))) % len(y)
            old, s = alpha[j], y[i] * y[j]
            gap = _error(alpha, y, K, i) - _error(alpha, y, K, j)
            alpha[j] += y[j] * gap / (K[i, i] + K[j, j] - 2 * K[i, j])
            L = max(0, alpha[j] + s * alpha[i] - C * (s > 0))  # fault
            H = min(C, alpha[j] + s * alpha[i] + C * (s < 0))
            if L == H:
                continue
            alpha[j] = min(H, max(L, alpha[j]))
            alpha[i] += s * (old - alpha[j])
    return {"alpha": alpha}


def sorted_rows(X, y, C):
    rows, labels = X[np.argsort(y)], np.sort(y)
    alpha = _pairs(rows @ rows.T, labels, C)
    w = rows.T @ (alpha * labels)
    b = np.mean(labels - rows @ w)  # fault
    return {"w": w, "b": b}


def summed_b(X, y, C):
    K = X @ X.T
    alpha = _pairs(K, y, C)
    b = 0
    for k in range(len(y)):
        b += y[k] - K[k] @ (alpha * y)
    b /= len(y)  # fault
    w = 0
    if len(X):
        for k in range(len(y)):
            w = w + alpha[k] * y[k] * X[k]
    return {"w": w, "b": b}


def behind_a_view(X, y, C):
    """The last two lines of its step never run, until the first fault is mended."""
    K, alpha = X @ X.T, np.zeros((len(y), 1))
    for _ in range(60):
        for i in range(len(y)):
            j = (i + random.randrange(1, len(y))) % len(y)
            old, moved = alpha[j], alpha.flatten()  # fault
            _step(moved, y, K, C, i, j, _error(moved, y, K, i) - _error(moved, y, K, j))
            alpha[j] = moved[j]
            if alpha[j] == old:
                continue
            alpha[i] -= y[i] * y[j] * (old - alpha[j])  # fault
    return {"alpha": alpha}


def hurried(X, y, C, max_iter=1):
    K, alpha = X @ X.T, np.zeros(len(y))
    for _ in range(max_iter):
        for i, j in zip(*np.triu_indices(len(y), 1), strict=True):
            _step(alpha, y, K, C, i, j, _error(alpha, y, K, i) - _error(alpha, y, K, j))
    return {"alpha": alpha}


def zero_errors(X, y, C):
    K, alpha = X @ X.T, np.zeros(len(y))
    errors = np.zeros(len(y))  # fault
    for _ in range(60):
        for i in range(len(y)):
            j, old = (i + random.randrange(1, len(y))) % len(y), alpha.copy()
            _step(alpha, y, K, C, i, j, errors[i] - errors[j])
            errors += K @ ((alpha - old) * y)
    return {"alpha": alpha}


def integer_errors(X, y, C):
    K, alpha, y = X @ X.T, np.zeros(len(y)), np.where(y > 0, 1, -1)
    errors = -y  # fault
    for _ in range(60):
        for i in range(len(y)):
            j = (i + random.randrange(1, len(y))) % len(y)
            _step(alpha, y, K, C, i, j, errors[i] - errors[j])
            errors[:] = K @ (alpha * y) - y
    return {"alpha": alpha}


def stale_errors(X, y, C):
    K, alpha, errors = X @ X.T, np.zeros(len(y)), -1.0 * y
    for _ in range(60):
        for i in range(len(y)):
            j, moved = (i + random.randrange(1, len(y))) % len(y), alpha.copy()
            _step(moved, y, K, C, i, j, errors[i] - errors[j])
            alpha[:] = moved
            for k in np.flatnonzero((alpha > 0) & (alpha < C)):  # fault
                errors[k] = _error(alpha, y, K, k)  # fault
    return {"alpha": alpha}


def box_of_one(X, y, C, nu):
    """A ν-SVR. `a` holds α and then α*, and each half sums to Cνn/2."""
    K, n = X @ X.T, len(y)
    a, signs = np.full(2 * n, C * nu / 2), np.repeat([1.0, -1.0], n)
    for _ in range(1500):
        slope = signs * np.tile(K @ (a[:n] - a[n:]) - y, 2)
        for half in (signs > 0, signs < 0):
            up = np.where(half & (a < 1), slope, np.inf)  # fault
            down = np.where(half & (a > 0), slope, -np.inf)
            i, j = up.argmin(), down.argmax()
            if down[j] - up[i] > 1e-6:
                eta = K[i % n, i % n] + K[j % n, j % n] - 2 * K[i % n, j % n]
                step = min((down[j] - up[i]) / eta, 1 - a[i], a[j])  # fault
                a[i], a[j] = a[i] + step, a[j] - step
                break
        else:
            break
    return {"dual_coef": a[:n] - a[n:]}


def label_as_marker(X, y, C):
    signs = np.unique(y, return_inverse=True)[1].astype(float)
    signs[signs == 1] = 0.0  # fault
    signs[signs == 0] = 2.0
    return {"alpha": _pairs(X @ X.T, 1 - signs, C)}


def fixed_step(X, y, C, rate=0.01, epochs=1000):
    w, b, alpha = np.zeros(X.shape[1]), 0.0, 1 / C  # alpha is no step size here
    for _ in range(epochs):
        pull = y * (y * (X @ w + b) < 1)
        w, b = w - rate * (alpha * w - pull @ X), b + rate * pull.sum()
        if not pull.any():
            break
    return {"w": w, "b": b}


def two_slips(X, y, C):
    alpha = _pairs(X @ X.T, y, C)
    free = (alpha > 1e-6) & (alpha < C - 1e-6)
    w = -X.T @ (alpha * y)  # fault
    b = np.mean(y[free] + X[free] @ X.T @ (alpha * y))  # fault
    return {"alpha": alpha, "w": w, "b": b}
