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

_METHODS = ("fit", "train", "solve")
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
        self.needs = [p.name for p in positional if p.default is p.empty]
        self.open = inspect.Parameter.VAR_KEYWORD in kinds
        named = positional[skip:] + [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        self.named = {p.name: p for p in named}

    def call(self, function: Callable[..., Any], data: tuple, values: dict[str, Any]) -> Any:
        values = dict(values)
        only = [p for p in self.named.values() if p.kind is p.POSITIONAL_ONLY]
        leading = [values.pop(p.name, p.default) for p in only]
        return function(*data, *leading, **values)


class Subject:
    """A function of X and y, or an estimator with one of `_METHODS`: a class or an instance."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.method = next((m for m in _METHODS if callable(getattr(target, m, 0))), None)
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
        self.defaults = {n: p.default for n, p in self.named.items() if p.default is not p.empty}
        self.defaults |= self.kept
        # As in SVM(kernel=linear_kernel): such a solver calls its kernel, and knows no names.
        self.calls_kernel = callable(self.defaults.get("kernel"))

    def _inspect_estimator(self, method: str) -> None:
        is_class = inspect.isclass(self.target)
        self.kind = self.target if is_class else type(self.target)
        takes_self = is_class and inspect.isfunction(inspect.getattr_static(self.kind, method))
        self.fit = Step(getattr(self.target, method), skip=2 + takes_self)
        # As in SVM(X, y, C).fit(), or SVM(X, y, C).fit(max_iter=100, tol=1e-3).
        wanted = set(_constructor(self.kind, skip=0).needs[:2]) - set(CASE_PARAMETERS)
        takes_data = len(self.fit.needs) > takes_self
        self.data_first = not self.fit.fits or (len(wanted) == 2 and not takes_data)
        if self.data_first:
            self.fit = Step(getattr(self.target, method), skip=takes_self)
        self.first = _constructor(self.kind, skip=2 * self.data_first)
        if is_class:
            return
        if "C" not in self.first.named and (inner := _wrapped_estimator(self.target)):
            raise TypeError(
                f"it is a {self.kind.__name__} around the SVM, and may change the problem: "
                f"give its {inner} alone"
            )
        for name in self.first.named:
            found = [key for key in (name, f"_{name}") if hasattr(self.target, key)]
            if found:
                self.kept[name] = getattr(self.target, found[0])
            elif name not in CASE_PARAMETERS:
                raise TypeError(f"the instance does not keep its {name}, so give its class")

    def describe(self) -> dict[str, Any]:
        return {
            "names": [*self.named, *_KERNEL_PARAMETERS * self.calls_kernel],
            "required": [name for name in self.named if name not in self.defaults],
            "text_defaults": {n: str(v) for n, v in self.defaults.items() if isinstance(v, str)},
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


def _constructor(kind: type, skip: int) -> Step:
    """One that takes only *args and **kwargs hands them to its base class, which names them."""
    for base in kind.__mro__:
        if "__init__" in vars(base) and inspect.isfunction(base.__init__):  # type: ignore[misc]
            step = Step(base, skip)
            if step.named or not step.open:
                return step
    return Step(kind, skip)


def _wrapped_estimator(model: Any) -> str:
    """The name of the step that has a C, in a scikit-learn pipeline or search; or else ""."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return next((name.removesuffix("__C") for name in settings if name.endswith("__C")), "")


def _kernel_function(name: str, gamma: float, degree: int, coef0: float) -> Callable[..., Any]:
    """k(x, z) for two rows, or for two matrices of rows. Further arguments are ignored."""
    if name not in ("linear", "poly", "rbf", "sigmoid"):
        raise NotImplementedError(f"it calls its kernel, which therefore cannot be {name}")

    def kernel(x: Any = None, z: Any = None, *_: Any, **__: Any) -> Any:
        if z is None:  # called as a factory: k = kernel(gamma=gamma)
            return kernel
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
