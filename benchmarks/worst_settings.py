"""The settings on which `worst.py` compares smo with LIBSVM: some chosen, and some random."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

CLASSIFIERS = "SVC", "NuSVC"


@dataclass(frozen=True)
class Setting:
    """Clouds of points with a spread of 1, one for each class. A regressor fits a wavy target."""

    classes: int = 100
    rows: int = 1000
    features: int = 2
    apart: float = 8.0  # about the distance between two clouds' centres
    estimator: str = "SVC"
    options: dict[str, Any] = field(default_factory=dict)
    filled: float = 1.0  # the share of entries that is not 0; below 0.2, X is sparse
    weights: str = "none"  # or "one zero", "uneven" or "bootstrap"
    skewed: bool = False  # whether the classes differ much in size
    seed: int = 0

    def __str__(self) -> str:
        shown = {name: getattr(value, "__name__", value) for name, value in self.options.items()}
        options = ", ".join(f"{name}={value}" for name, value in shown.items())
        notes = [
            f"{self.rows:,} × {self.features:,}",
            f"{self.classes} {'skewed ' if self.skewed else ''}clouds {self.apart:g} apart",
        ]
        if self.filled < 1:
            notes.append(f"{self.filled:.1%} filled")
        if self.weights != "none":
            notes.append(f"weights {self.weights}")
        return f"{self.estimator}({options}); {', '.join(notes)}"

    def data(self) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """X, y and the sample weights."""
        random, n, d = np.random.default_rng(self.seed), self.rows, self.features
        y = np.arange(n) % self.classes
        if self.skewed:
            odds = 1 / np.arange(1, self.classes + 1)
            y[n // 2 :] = random.choice(self.classes, n - n // 2, p=odds / odds.sum())
        centres = random.normal(size=(self.classes, d)) * self.apart / (2 * d * self.filled) ** 0.5
        X: Any = centres[y] + random.normal(size=(n, d))
        if self.filled < 1:
            X *= random.random((n, d)) < self.filled
        if "SVR" in self.estimator:
            along = X @ random.normal(size=d)
            y = np.sin(2 * along / along.std()) + 0.1 * random.normal(size=n)
        if self.options.get("kernel") == "precomputed":
            X = rbf_kernel(X, gamma=1 / (d * X.var()))
        elif self.filled < 0.2:
            X = sparse.csr_matrix(X)
        weights = {
            "none": None,
            "one zero": np.append(0.0, np.ones(n - 1)),
            "uneven": random.uniform(0.5, 2, n),
            "bootstrap": np.where(np.arange(n) < self.classes, 1.0, random.poisson(size=n)),
        }
        return X, y, weights[self.weights]


def _with(setting: Setting, **options: Any) -> Setting:
    return replace(setting, options=setting.options | options)


def chosen() -> list[Setting]:
    """Return settings in which a solver's overhead is likely to take most of its time."""
    blobs, far = Setting(), Setting(30, 9000, apart=300)
    wide = [replace(blobs, features=d) for d in (95, 96, 128, 512)]
    text = Setting(50, 1000, 20_000, filled=0.003)
    return [
        *wide,
        _with(wide[-1], kernel="linear"),
        blobs,
        replace(blobs, weights="one zero"),
        replace(blobs, weights="bootstrap"),
        replace(blobs, estimator="NuSVC"),
        *(_with(blobs, kernel=name) for name in ("precomputed", "poly", "sigmoid", rbf_kernel)),
        _with(blobs, tol=1e-7),
        _with(blobs, C=1e4),
        _with(blobs, kernel="linear", C=100),
        _with(blobs, class_weight="balanced"),
        far,
        _with(far, kernel="linear"),
        _with(replace(far, classes=8, rows=4000, features=256), kernel="linear"),
        _with(replace(far, classes=10, rows=30_000), kernel="linear"),
        _with(replace(far, classes=2, rows=100_000, features=10), kernel="linear"),
        replace(far, classes=3, rows=60_000, features=5),
        _with(replace(far, classes=2, rows=3000), kernel="precomputed"),
        _with(Setting(2, 4000, 150, apart=20), kernel="precomputed"),
        _with(Setting(3, 1000, 400, apart=100), kernel="linear", C=0.01),
        Setting(1, 400, 1500, estimator="NuSVR", options={"kernel": "linear", "C": 0.01}),
        text,
        _with(text, kernel="linear"),
        Setting(300, 900, 10),
        Setting(2, 300, 5000),
        Setting(1, 20_000, estimator="OneClassSVM", options={"nu": 0.001}),
        Setting(1, 20_000, estimator="SVR", options={"epsilon": 1.0}),
    ]


def drawn(seed: int) -> Setting:
    """Return a random setting, small enough that LIBSVM usually takes under a second."""
    random = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    estimator = pick("SVC", "SVC", "SVC", "SVC", "NuSVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
    kernel = pick("rbf", "rbf", "rbf", "linear", "linear", "poly", "sigmoid", "precomputed")
    features, filled = pick(2, 5, 20, 60, 150, 400, 1500), pick(1.0, 1.0, 1.0, 0.4, 0.05)
    classes = pick(2, 2, 3, 5, 10, 30, 80, 150) if estimator in CLASSIFIERS else pick(1, 3)
    rows = min(pick(500, 1000, 2000, 4000), 600_000 // features)
    options: dict[str, Any] = {"kernel": kernel}
    if estimator in ("SVC", "SVR", "NuSVR"):
        options["C"] = pick(0.01, 0.1, 1) if kernel == "linear" else pick(0.1, 1, 10, 100)
    if estimator not in ("SVC", "SVR"):
        options["nu"] = pick(0.05, 0.2, 0.5)
    return Setting(
        classes=classes,
        rows=max(rows, 4 * classes),
        features=features,
        apart=pick(2, 5, 20, 100),
        estimator=estimator,
        options=options,
        filled=filled if features >= 60 else 1.0,
        weights=pick("none", "none", "none", "uneven", "bootstrap"),
        skewed=estimator == "SVC" and pick(False, True),
        seed=seed,
    )
