"""Does a build change any answer? This is decided without qp-svm's cases, truth or judge.

A build and the unchanged one solve the same random problems. The build changes an answer if it
crashes or hangs, if its model's f differs by more than `LIMIT` × max(1, |f|) at some point, or if
it predicts something else where the unchanged f is not within `LIMIT` of 0.
"""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from mutation_builds import Build, Output
from sklearn.metrics.pairwise import pairwise_kernels

PROBLEMS = 150
LONG_PROBLEMS = 90  # On these further problems, the solver shrinks many times.
LIMIT = 0.02
# The unchanged build also solves each problem with its rows reversed and without shrinking. If that
# moves f by more than this, the problem is not used: a harmless change could move f past LIMIT.
STEADY = LIMIT / 5
HANG_SECONDS = 1  # The unchanged build needs a few milliseconds.
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")  # This is the order of LIBSVM's -t.
N_POINTS = 60


@dataclass(frozen=True)
class Task:
    options: str
    kernel: dict[str, object]  # These are keywords for scikit-learn's pairwise_kernels.
    X: np.ndarray  # For a precomputed kernel, this is the kernel matrix.
    y: np.ndarray
    points: np.ndarray
    is_regression: bool

    @property
    def is_gram(self) -> bool:
        return self.kernel["metric"] == "precomputed"


@dataclass(frozen=True)
class Solved:
    """A task's files, with the unchanged build's answer."""

    task: Task
    data: Path
    points: Path
    output: Output
    f: np.ndarray


class Reference:
    def __init__(self, unchanged: Build, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        tasks = [*map(_task, range(PROBLEMS)), *map(_long_task, range(LONG_PROBLEMS))]
        solved = (_solve(unchanged, task, folder / str(k)) for k, task in enumerate(tasks))
        self.solved = [one for one in solved if one is not None]

    def changed_answer(self, build: Build) -> str:
        """Describe the first answer that the build changes, or return ""."""
        for one in self.solved:
            output = build.run(one.task.options, one.data, one.points, HANG_SECONDS)
            if output != one.output and (how := _difference(one, output)):
                return f"{how}: {one.data.name} {one.task.options}"
        return ""


def _solve(unchanged: Build, task: Task, stem: Path) -> Solved | None:
    data, points, backwards = (stem.with_suffix(end) for end in (".data", ".points", ".back"))
    lines = _lines(task.X, task.y, task.is_gram)
    data.write_text("".join(lines))
    backwards.write_text("".join(reversed(lines)))
    points.write_text("".join(_lines(task.points, np.zeros(N_POINTS), task.is_gram)))
    output = unchanged.run(task.options, data, points, HANG_SECONDS)
    other = unchanged.run(f"{task.options} -h 0", backwards, points, HANG_SECONDS)
    if output.status or other.status:  # LIBSVM refuses some problems, as when ν is too large.
        return None
    f = _decision_values(task, output.model)
    is_steady = _distance(_decision_values(task, other.model), f) <= STEADY
    return Solved(task, data, points, output, f) if is_steady else None


def _difference(known: Solved, output: Output) -> str:
    if output.status:
        return "hangs" if output.ran_out_of_time else "crashes"
    try:
        distance = _distance(_decision_values(known.task, output.model), known.f)
        now, then = (np.array(one.predictions.split(), float) for one in (output, known.output))
        if known.task.is_regression:
            predicts_alike = _distance(now, then) <= LIMIT
        else:
            predicts_alike = (now == then)[np.abs(known.f).min(axis=1) > LIMIT].all()
    except (ValueError, IndexError, KeyError):
        return "writes a damaged file"
    if not distance <= LIMIT:
        return f"moves f by {distance:.2g}"
    return "" if predicts_alike else "predicts otherwise"


def _distance(f: np.ndarray, known: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return float((np.abs(f - known) / np.maximum(np.abs(known), 1)).max())


def _task(number: int) -> Task:
    """Make one random problem. Together they have every SVM, kernel, sparsity and cache size."""
    chance = np.random.RandomState(number)
    svm, kernel = number % 5, KERNELS[number // 5 % 5]
    n_rows, n_features = int(12 * 20 ** chance.rand()), chance.randint(2, 12)
    if kernel == "precomputed":
        n_rows = min(n_rows, 60)  # Its file has n_rows² numbers.
    Z = chance.normal(size=(n_rows + N_POINTS, n_features)).round(2)
    Z *= chance.rand(*Z.shape) < chance.choice([0.4, 0.8, 1])
    X, points = Z[:n_rows], Z[n_rows:]
    if chance.rand() < 0.2:
        X[-3:] = X[:3]
    y = np.sin(X @ chance.normal(size=n_features) / 2) + 0.3 * chance.normal(size=n_rows)
    options = f"-s {svm} -t {KERNELS.index(kernel)} -m {chance.choice([0.001, 100])} "
    # With a large C, the sigmoid kernel has several local optima, and any of them is right.
    C = 0.05 * (20 if kernel == "sigmoid" else 1000) ** chance.rand()
    options += f"-c {C:.3g} -n {chance.uniform(0.2, 0.7):.2f} "
    options += f"-p {chance.uniform(0, 0.4):.2f}"
    if svm < 2:
        n_classes = min(chance.choice([2, 2, 2, 3, 5, 18]), n_rows // 4)
        labels = chance.permutation([-1, 1, *range(2, n_classes)])
        y = labels[y.argsort().argsort() * n_classes // n_rows]
        options += chance.choice(["", " -w1 3", " -w-1 2.5 -w1 0.5"])
    task = Task(options, {"metric": kernel}, X, y, points, is_regression=svm > 2)
    if kernel == "precomputed":
        gram = pairwise_kernels(Z, X, metric="laplacian").round(8)
        return replace(task, X=gram[:n_rows], points=gram[n_rows:])
    gamma = round(chance.uniform(0.3, 2) / n_features / (5 if kernel == "sigmoid" else 1), 4)
    degree, coef0 = chance.randint(2, 5), round(chance.uniform(0, 1), 2)
    return replace(
        task,
        options=f"{options} -g {gamma} -d {degree} -r {coef0}",
        kernel={"metric": kernel, "gamma": gamma, "degree": degree, "coef0": coef0},
    )


def _long_task(number: int) -> Task:
    chance = np.random.RandomState(PROBLEMS + number)
    svm, n_rows = (0, 0, 0, 1, 3, 4)[number % 6], chance.randint(60, 160)
    Z = chance.normal(size=(n_rows + N_POINTS, chance.randint(2, 5))).round(2)
    X, points = Z[:n_rows], Z[n_rows:]
    y = X[:, 0] + chance.normal(size=n_rows)
    options = f"-s {svm} -t 2 -g 0.5 -m {chance.choice([0.001, 0.02, 100])} "
    options += f"-c {chance.randint(20, 200) / (1 if svm == 0 else 10)} -n 0.7"
    kernel: dict[str, object] = {"metric": "rbf", "gamma": 0.5}
    return Task(options, kernel, X, y if svm > 2 else np.where(y > 0, 1, -1), points, svm > 2)


def _lines(X: np.ndarray, y: np.ndarray, is_gram: bool) -> list[str]:
    lines = []
    for number, (row, label) in enumerate(zip(X.tolist(), y.tolist(), strict=True), 1):
        words = [f"{index}:{value}" for index, value in enumerate(row, 1) if value or is_gram]
        start = f"{label} 0:{number}" if is_gram else str(label)
        lines.append(" ".join([start, *words]) + "\n")
    return lines


def _decision_values(task: Task, model: bytes) -> np.ndarray:
    """Return f with a row for each point, and a column for each sorted pair of labels."""
    head, _, body = model.decode().partition("\nSV\n")
    header = {words[0]: words[1:] for words in map(str.split, head.splitlines())}
    rho, width = np.array(header["rho"], float), int(header["nr_class"][0]) - 1
    lines = [line.split() for line in body.splitlines()]
    coef = np.array([words[:width] for words in lines], float).reshape(len(lines), width)
    K = _kernel_values(task, [words[width:] for words in lines])
    with np.errstate(all="ignore"):
        if "label" not in header:
            return K @ coef - rho
        labels, pairs = list(map(int, header["label"])), {}
        owner = np.repeat(range(len(labels)), list(map(int, header["nr_sv"])))
        for place, (i, j) in enumerate(itertools.combinations(range(len(labels)), 2)):
            f = K @ np.select([owner == i, owner == j], [coef[:, j - 1], coef[:, i]]) - rho[place]
            first, second = sorted((labels[i], labels[j]))
            pairs[first, second] = f if first == labels[i] else -f
    return np.column_stack([pairs[key] for key in sorted(pairs)])


def _kernel_values(task: Task, vectors: list[list[str]]) -> np.ndarray:
    """Return K with a row for each point, and a column for each vector of index:value words."""
    if task.is_gram or not vectors:
        return task.points[:, [int(words[0].removeprefix("0:")) - 1 for words in vectors]]
    dense = np.zeros((len(vectors), task.X.shape[1]))
    for row, words in zip(dense, vectors, strict=True):
        for index, value in (word.split(":") for word in words):
            row[int(index) - 1] = float(value)
    return pairwise_kernels(task.points, dense, filter_params=True, **task.kernel)
