"""A solver for --command, in plain Python with no library: easy to carry to any language.

qp-svm check --command 'python3 examples/command_svm.py {problem} {answer}' --max-rows 12
"""

import json
import math
import sys


def kernel(problem: dict, x: list[float], z: list[float]) -> float:
    if problem["kernel"] == "rbf":
        return math.exp(-problem["gamma"] * math.dist(x, z) ** 2)
    return sum(a * b for a, b in zip(x, z, strict=True))


def solve(problem: dict) -> dict:
    """SMO on the most violating pair, in the variables v = y·α."""
    X, y, C = problem["X"], problem["y"], float(problem["C"])  # C may be "inf"
    rows = range(len(y))
    K = [[kernel(problem, x, z) for z in X] for x in X]
    low, high = [0 if label > 0 else -C for label in y], [C if label > 0 else 0 for label in y]
    v, residual = [0.0] * len(y), list(y)
    while True:
        i = max((k for k in rows if v[k] < high[k]), key=residual.__getitem__)
        j = min((k for k in rows if v[k] > low[k]), key=residual.__getitem__)
        violation = residual[i] - residual[j]
        if violation < 1e-6:
            return {"alpha": [abs(value) for value in v], "b": residual[i] - violation / 2}
        curvature = max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-100)
        step = min(violation / curvature, high[i] - v[i], v[j] - low[j])
        v[i], v[j] = min(v[i] + step, high[i]), max(v[j] - step, low[j])
        residual = [residual[k] - step * (K[k][i] - K[k][j]) for k in rows]


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        problem = json.load(file)
    if problem["kernel"] not in ("linear", "rbf") or problem["sample_weight"] is not None:
        print("only the linear and RBF kernels, without weights")
        sys.exit(77)  # "skip this case"
    with open(sys.argv[2], "w") as file:
        json.dump(solve(problem), file)
