"""The problems that the SMO is timed on."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale


@dataclass(frozen=True)
class Benchmark:
    file: str  # empty for generated text
    settings: list[dict[str, Any]]  # each is fitted once
    estimator: str = "SVC"  # or "penalised", for LIBLINEAR's own problem
    peers: tuple[str, ...] = ("LIBSVM", "intelex")
    extras: tuple[str, ...] = ()  # smo's other columns
    standardise: bool = False
    divisor: float = 1
    rows: int | None = None
    predicts: bool = False  # whether it times predicting the training rows, and not training

    @property
    def options(self) -> dict[str, Any]:
        """The first setting, as keywords of `smo.solve`."""
        return {"kernel": "rbf"} | self.settings[0]

    def load(self, folder: Path) -> tuple[Any, np.ndarray]:
        """Return sparse X and y, from a LIBSVM file anywhere under the folder."""
        X, y = _read(self.file, folder) if self.file else _text_like_rcv1()
        X, y = X[: self.rows] / self.divisor, y[: self.rows]
        if self.standardise:
            X, y = sparse.csr_matrix(scale(X.toarray())), scale(y) if "SVR" in self.estimator else y
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # for LIBSVM
        return X, y


def _read(name: str, folder: Path) -> tuple[Any, np.ndarray]:
    found = [path for end in ("", ".gz") for path in sorted(folder.rglob(name + end))]
    if not found:
        raise FileNotFoundError(f"no {name} or {name}.gz under {folder}")
    return load_svmlight_file(str(found[0]))


def _text_like_rcv1(n: int = 20_000, words: int = 100, d: int = 47_000) -> tuple[Any, np.ndarray]:
    """Generate text data: words follow Zipf's law, and labels come from a noisy hyperplane."""
    random, odds = np.random.default_rng(0), np.arange(1, d + 1) ** -1.05
    places = np.arange(n).repeat(words), random.choice(d, n * words, p=odds / odds.sum())
    X = TfidfTransformer().fit_transform(sparse.csr_matrix((np.ones(n * words), places), (n, d)))
    return X.sorted_indices(), np.sign(scale(X @ random.normal(size=d)) + random.normal(0, 0.3, n))


def _rbf(file: str, C: float, gamma: float, divisor: float = 1) -> Benchmark:
    extras = "tight", "floor"
    return Benchmark(file, [{"C": C, "gamma": gamma}], extras=extras, divisor=divisor)


def _linear(file: str, C: float) -> Benchmark:
    peers, extras = ("LIBSVM", "intelex", "LIBLINEAR"), ("tight",)
    return Benchmark(file, [{"C": C, "kernel": "linear"}], peers=peers, extras=extras)


def _standardised(file: str, estimator: str, **settings: float) -> Benchmark:
    peers = ("LIBSVM",) if estimator == "OneClassSVM" else ("LIBSVM", "intelex")
    return Benchmark(file, [settings], estimator, peers, standardise=True)


def _grid(file: str, **options: Any) -> Benchmark:
    powers = product(range(-5, 16, 2), range(-15, 4, 2))
    settings = [{"C": 2.0**c, "gamma": 2.0**g} for c, g in powers]
    return Benchmark(file, settings, peers=("LIBSVM",), **options)


_MANY, _SETTING = ("letter26", "pendigits", "vehicle"), [{"C": 10, "gamma": 0.1}]
GROUPS = {
    "two-class-rbf": {
        "magic": _rbf("magic", 10, 0.1),
        "letter": _rbf("letter", 16, 4),
        "mnist10k": _rbf("mnist10k", 10, 0.02, divisor=255),
        "ijcnn1": _rbf("ijcnn1", 32, 2),
        "a9a": _rbf("a9a", 1, 0.05),
        "w8a": _rbf("w8a", 5, 0.05),
    },
    "two-class-linear": {
        "ijcnn1-linear": _linear("ijcnn1", 1),
        "a9a-linear": _linear("a9a", 0.05),
        "w8a-linear": _linear("w8a", 1),
    },
    "many-classes": {name: Benchmark(name, _SETTING, standardise=True) for name in _MANY},
    "predicting": {
        f"{name}-predict": Benchmark(name, _SETTING, standardise=True, predicts=True)
        for name in _MANY
    },
    "other-types": {
        "epsilon-svr": _standardised("housing", "SVR", C=10, gamma=0.5, epsilon=0.1),
        "nu-svr": _standardised("housing", "NuSVR", C=10, gamma=0.5, nu=0.5),
        "nu-svc": _standardised("magic", "NuSVC", nu=0.3, gamma=0.1),
        "one-class": _standardised("magic", "OneClassSVM", nu=0.1, gamma=0.1),
    },
    "small-grids": {
        "sonar-grid": _grid("sonar_scale"),
        "heart-grid": _grid("heart_scale"),
        "ionosphere-grid": _grid("ionosphere_scale"),
        "diabetes-grid": _grid("diabetes", standardise=True, rows=500),
    },
    "text": {
        "text-linear": _linear("text", 1),
        "rcv1-shaped": Benchmark("", [{"C": 1, "kernel": "linear"}], "penalised", ("LIBLINEAR",)),
    },
}
RBF = GROUPS["two-class-rbf"]
ALL = {name: problem for group in GROUPS.values() for name, problem in group.items()}
