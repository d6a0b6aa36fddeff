"""SMO in plain lists, with the most violating pair and a cache of w·x − y for every row."""


def dot(u, v):
    return sum(p * q for p, q in zip(u, v, strict=True))


def most_violating(a, y, F, C):
    up = [k for k in range(len(a)) if (a[k] < C if y[k] > 0 else a[k] > 0)]
    down = [k for k in range(len(a)) if (a[k] > 0 if y[k] > 0 else a[k] < C)]
    return min(up, key=F.__getitem__), max(down, key=F.__getitem__)


def ends(a, y, i, j, C):
    if y[i] == y[j]:
        low = max(0.0, a[i] + a[j] - C)
        high = min(C, a[i] + a[j])
    else:
        low = max(0.0, a[j] - a[i])
        high = min(C, C + a[j] - a[i])
    return low, high


def fit(X, y, C, tol=1e-5, most_steps=20000):
    X, y, n = X.tolist(), [int(label) for label in y], len(y)
    K = [[dot(p, q) for q in X] for p in X]
    a = [0.0] * n
    F = [-label for label in y]
    for _ in range(most_steps):
        i, j = most_violating(a, y, F, C)
        gap = F[j] - F[i]
        if gap < tol:
            break
        low, high = ends(a, y, i, j, C)
        curvature = K[i][i] + K[j][j] - 2 * K[i][j]
        target = a[j] - y[j] * gap / max(curvature, 1e-12)
        new_j = max(low, min(high, target))
        new_i = a[i] + y[i] * y[j] * (a[j] - new_j)
        new_i = 0.0 if abs(new_i) < 1e-12 else C if abs(new_i - C) < 1e-12 else new_i
        move_i = y[i] * (new_i - a[i])
        move_j = y[j] * (new_j - a[j])
        a[i] = new_i
        a[j] = new_j
        for k in range(n):
            F[k] += move_i * K[i][k] + move_j * K[j][k]
    b = -(F[i] + F[j]) / 2
    return {"alpha": a, "b": b}
