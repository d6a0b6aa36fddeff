"""Platt's SMO as a class: an error cache for the free rows, and f = w·x − threshold."""

import numpy as np


class SVM:
    def __init__(self, C=1.0, kernel="linear", gamma=1.0, tol=1e-4, eps=1e-8):
        self.C, self.kernel, self.gamma, self.tol, self.eps = C, kernel, gamma, tol, eps

    def k(self, p, q):
        if self.kernel == "linear":
            return self.X[p] @ self.X[q]
        return np.exp(-self.gamma * np.sum((self.X[p] - self.X[q]) ** 2))

    def is_free(self, p):
        return 0 < self.alpha[p] < self.C

    def error(self, p):
        if self.is_free(p):
            return self.cache[p]
        output = (self.alpha * self.y) @ self.K[p] - self.thresh
        return output - self.y[p]

    def take_step(self, i1, i2):
        if i1 == i2:
            return False
        alph1, alph2 = self.alpha[i1], self.alpha[i2]
        y1, y2 = self.y[i1], self.y[i2]
        E1 = self.error(i1)
        E2 = self.error(i2)
        s = y1 * y2
        if s < 0:
            L = max(0.0, alph2 - alph1)
            H = min(self.C, self.C + alph2 - alph1)
        else:
            L = max(0.0, alph1 + alph2 - self.C)
            H = min(self.C, alph1 + alph2)
        if L >= H:
            return False
        k11 = self.K[i1, i1]
        k12 = self.K[i1, i2]
        k22 = self.K[i2, i2]
        eta = k11 + k22 - 2 * k12
        if eta > 0:
            a2 = alph2 + y2 * (E1 - E2) / eta
            a2 = min(max(a2, L), H)
        else:
            a2 = H if y2 * (E1 - E2) > 0 else L
        if abs(a2 - alph2) < self.eps * (a2 + alph2 + self.eps):
            return False
        a1 = alph1 + s * (alph2 - a2)
        a1 = 0.0 if a1 < 1e-12 else self.C if a1 > self.C - 1e-12 else a1
        t1 = y1 * (a1 - alph1)
        t2 = y2 * (a2 - alph2)
        b1 = E1 + t1 * k11 + t2 * k12 + self.thresh
        b2 = E2 + t1 * k12 + t2 * k22 + self.thresh
        if 0 < a1 < self.C:
            new = b1
        elif 0 < a2 < self.C:
            new = b2
        else:
            new = (b1 + b2) / 2
        shift = new - self.thresh
        self.thresh = new
        self.cache[i1], self.cache[i2] = E1, E2
        for p in range(len(self.y)):
            if self.is_free(p) or p in (i1, i2):
                self.cache[p] += t1 * self.K[i1, p] + t2 * self.K[i2, p] - shift
        self.alpha[i1] = a1
        self.alpha[i2] = a2
        return True

    def examine(self, i2):
        E2 = self.error(i2)
        r2 = E2 * self.y[i2]
        if (r2 < -self.tol and self.alpha[i2] < self.C) or (r2 > self.tol and self.alpha[i2] > 0):
            free = [p for p in range(len(self.y)) if self.is_free(p)]
            if len(free) > 1:
                i1 = max(free, key=lambda p: abs(self.cache[p] - E2))
                if self.take_step(i1, i2):
                    return 1
            for i1 in [*np.random.permutation(free), *np.random.permutation(len(self.y))]:
                if self.take_step(i1, i2):
                    return 1
        return 0

    def fit(self, X, y):
        if self.kernel not in ("linear", "rbf"):
            raise NotImplementedError(self.kernel)
        self.X, self.y, n = X, y, len(y)
        self.K = np.array([[self.k(p, q) for q in range(n)] for p in range(n)])
        self.alpha = np.zeros(n)
        self.cache = np.zeros(n)
        self.thresh = 0.0
        changed, examine_all = 0, True
        while changed or examine_all:
            changed = 0
            for p in range(n):
                if examine_all or self.is_free(p):
                    changed += self.examine(p)
            examine_all = not examine_all and not changed
        return {"alpha": self.alpha, "b": -self.thresh}
