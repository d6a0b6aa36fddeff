"""The problems that the SMO is timed on, and a check of an answer that owes nothing to a solver."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel


@dataclass(frozen=True)
class Benchmark:
    file: str
    C: float
    gamma: float | None = None  # None for the linear kernel
    divisor: float = 1

    @property
    def options(self) -> dict[str, Any]:
        if self.gamma is None:
            return {"C": self.C, "kernel": "linear"}
        return {"C": self.C, "kernel": "rbf", "gamma": self.gamma}

    def load(self, folder: Path) -> tuple[Any, np.ndarray]:
        """Sparse rows and ±1 labels, from a LIBSVM file anywhere under the folder."""
        found = [path for end in ("", ".gz") for path in sorted(folder.rglob(self.file + end))]
        if not found:
            raise FileNotFoundError(f"no {self.file} or {self.file}.gz under {folder}")
        X, y = load_svmlight_file(str(found[0]))
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for LIBSVM
        return X / self.divisor, np.where(y == y.max(), 1.0, -1.0)

    def violation(self, X: Any, y: np.ndarray, alpha: np.ndarray) -> float:
        """That of the most violating pair, recomputed from the data."""
        beta, support = alpha * y, np.flatnonzero(alpha)
        if self.gamma is None:
            f = X @ (beta @ X)
        else:
            X = X.toarray()
            tiles, columns = np.array_split(X, 1 + len(X) // 512), X[support]
            f = np.concatenate([rbf_kernel(Z, columns, self.gamma) @ beta[support] for Z in tiles])
        # Some solvers leave α a rounding error away from its bound.
        below_C, above_0 = alpha < self.C * (1 - 1e-12), alpha > self.C * 1e-12
        rises, falls = np.where(y > 0, below_C, above_0), np.where(y > 0, above_0, below_C)
        return float((y - f)[rises].max() - (y - f)[falls].min())


RBF = {
    "magic": Benchmark("magic", 10, 0.1),
    "letter": Benchmark("letter", 16, 4),
    "mnist10k": Benchmark("mnist10k", 10, 0.02, divisor=255),
    "ijcnn1": Benchmark("ijcnn1", 32, 2),
    "a9a": Benchmark("a9a", 1, 0.05),
    "w8a": Benchmark("w8a", 5, 0.05),
}
LINEAR = {
    "ijcnn1-linear": Benchmark("ijcnn1", 1),
    "a9a-linear": Benchmark("a9a", 0.05),
    "w8a-linear": Benchmark("w8a", 1),
}
OTHERS = {"text-linear": Benchmark("text", 1), "heart_scale": Benchmark("heart_scale", 1, 1 / 13)}
ALL = RBF | LINEAR | OTHERS
