"""Call a user's function or estimator, and put what it raises into words.

The worker process loads this file by its path, so it imports none of our packages.
"""

import copy
import inspect
import random
import sysconfig
import traceback
from bdb import BdbQuit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CASE_PARAMETERS = ("C", "kernel", "gamma", "degree", "coef0", "K", "sample_weight", "seed")

_KERNEL_PARAMETERS = ("gamma", "degree", "coef0")
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_OURS = str(Path(__file__).parents[1]) + "/"


class Step:
    """A function, constructor or `fit` method, and the parameters that it names."""

    def __init__(self, function: Callable[..., Any], skip: int) -> None:
        """The first `skip` positional parameters (self, X, y) are not ours to fill by name."""
        parameters = list(inspect.signature(function).parameters.values())
        kinds = {p.kind for p in parameters}
        positional = [p for p in parameters if p.kind in _POSITIONAL]
        self.fits = len(positional) >= skip or inspect.Parameter.VAR_POSITIONAL in kinds
        self.open = inspect.Parameter.VAR_KEYWORD in kinds
        named = positional[skip:] + [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        self.named = {p.name: p for p in named}

    def call(self, function: Callable[..., Any], data: tuple, values: dict[str, Any]) -> Any:
        values = dict(values)
        only = [p for p in self.named.values() if p.kind is p.POSITIONAL_ONLY]
        leading = [values.pop(p.name, p.default) for p in only]
        return function(*data, *leading, **values)


class Subject:
    """A function of X and y, or an estimator with `fit` (or `train`) as a class or an instance."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.method = next((m for m in ("fit", "train") if callable(getattr(target, m, 0))), None)
        self.kept: dict[str, Any] = {}  # an instance's own settings
        self.fit: Step | None = None
        self.data_first = True
        if self.method is None:
            if not callable(target):
                raise TypeError(f"it is a {type(target).__name__}, not a function or an estimator")
            self.first = Step(target, skip=2)
        else:
            self._inspect_estimator(self.method)
        if not self.first.fits:
            raise TypeError("its first two arguments must take X and y")
        self.named = self.first.named | (self.fit.named if self.fit else {})
        # As in SVM(kernel=linear_kernel): such a solver calls its kernel, and knows no names.
        kernel = self.named.get("kernel")
        default = None if kernel is None or kernel.default is kernel.empty else kernel.default
        self.calls_kernel = callable(default)

    def _inspect_estimator(self, method: str) -> None:
        is_class = inspect.isclass(self.target)
        self.kind = self.target if is_class else type(self.target)
        takes_self = is_class and inspect.isfunction(inspect.getattr_static(self.kind, method))
        self.fit = Step(getattr(self.target, method), skip=2 + takes_self)
        self.data_first = not self.fit.fits  # as in SVM(X, y, C).fit()
        if self.data_first:
            self.fit = Step(getattr(self.target, method), skip=takes_self)
        self.first = Step(self.kind, skip=2 * self.data_first)
        if is_class:
            return
        for name in self.first.named:
            found = [key for key in (name, f"_{name}") if hasattr(self.target, key)]
            if found:
                self.kept[name] = getattr(self.target, found[0])
            elif name not in CASE_PARAMETERS:
                raise TypeError(f"the instance does not keep its {name}, so give its class")

    def describe(self) -> dict[str, Any]:
        unset = [name for name, p in self.named.items() if p.default is p.empty]
        return {
            "names": [*self.named, *_KERNEL_PARAMETERS * self.calls_kernel],
            "required": [name for name in unset if name not in self.kept],
            "open": any(step.open for step in (self.first, self.fit) if step),
        }

    def solve(self, X: np.ndarray, y: np.ndarray, values: dict[str, Any]) -> list[Any]:
        """The things that may hold the answer, likeliest first."""
        if self.calls_kernel:
            kernel = _kernel_function(*(values[name] for name in ("kernel", *_KERNEL_PARAMETERS)))
            unnamed = set(_KERNEL_PARAMETERS) - self.named.keys()
            values = {n: v for n, v in values.items() if n not in unnamed} | {"kernel": kernel}
        if self.fit is None:
            returned = self.first.call(self.target, (X, y), values)
            return [returned if returned is not None else getattr(self.target, "__self__", None)]
        for_fit = {
            name: value
            for name, value in values.items()
            if name in self.fit.named or not (name in self.first.named or self.first.open)
        }
        settings = {n: v for n, v in values.items() if n in self.first.named or n not in for_fit}
        if inspect.isclass(self.target) or (settings and not hasattr(self.target, "set_params")):
            settings = copy.deepcopy(self.kept) | settings
            model = self.first.call(self.kind, (X, y) if self.data_first else (), settings)
        else:
            model = copy.deepcopy(self.target)
            if settings:
                model.set_params(**settings)
        data = () if self.data_first else (X, y)
        returned = self.fit.call(getattr(model, str(self.method)), data, for_fit)
        return [model] if returned is None or returned is model else [model, returned]


def _kernel_function(name: str, gamma: float, degree: int, coef0: float) -> Callable[..., Any]:
    """k(x, z) for two rows, or for two matrices of rows. Further arguments are ignored."""
    if name not in ("linear", "poly", "rbf", "sigmoid"):
        raise NotImplementedError(f"it calls its kernel, which therefore cannot be {name}")

    def kernel(x: Any, z: Any, *_: Any, **__: Any) -> Any:
        x, z = np.asarray(x), np.asarray(z)
        if name == "rbf":
            squares = [((z - row) ** 2).sum(axis=-1) for row in np.atleast_2d(x)]
            return np.exp(-gamma * np.reshape(squares, x.shape[:-1] + z.shape[:-1]))
        if name == "linear":
            return x @ z.T
        inner = gamma * (x @ z.T) + coef0
        return inner**degree if name == "poly" else np.tanh(inner)

    return kernel


def attempt(
    subject: Subject,
    flatten: Callable[[Any, np.ndarray], dict[str, Any]],
    X: np.ndarray,
    y: np.ndarray,
    values: dict[str, Any],
    seed: int,
) -> dict[str, Any]:
    """Solve once. The result holds the fields of an `Outcome`, as plain data."""
    random.seed(seed)
    np.random.seed(seed)
    try:
        holders = subject.solve(X.copy(), y.copy(), copy.deepcopy(values))
        try:
            for holder in holders:
                answer = flatten(holder, X)
                if answer.keys() & {"alpha", "dual_coef", "w"}:
                    break
            else:
                answer = answer if len(holders) == 1 or answer else flatten(holders[0], X)
        except ValueError as error:
            return {"status": "error", "message": f"Its answer cannot be read: {error}"}
    except BdbQuit:  # the user left the debugger
        raise
    except NotImplementedError as error:
        return {"status": "skipped", "message": f"the solver declined: {error}".rstrip(": ")}
    except (Exception, SystemExit) as error:
        return {"status": "error", **describe_error(error)}
    return {"status": "answered", "answer": answer}


def describe_error(error: BaseException) -> dict[str, str]:
    """The error, and the deepest line of the user's own code that led to it."""
    if isinstance(error, SyntaxError) and error.filename:
        where = f"{error.filename}:{error.lineno}: {(error.text or '').strip()[:200]}"
        return {"message": f"{type(error).__name__}: {error.msg}", "where": where}
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, "<frozen"))
    ]
    own = [f for f in frames if not f.filename.startswith(_LIBRARIES) and f.line] or frames
    where = f"{own[-1].filename}:{own[-1].lineno}: {(own[-1].line or '')[:200]}" if own else ""
    text = " ".join(str(error).split())[:500]
    return {"message": f"{type(error).__name__}: {text}".rstrip(": "), "where": where}
