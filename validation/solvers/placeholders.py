"""Placeholders: the parts of a problem that an `--arg` or a command asks for, as in {C}."""

import ast
import difflib
import functools
import math
import re
from collections.abc import Callable
from typing import Any

from qp_svm import Problem
from qp_svm.errors import BadInput
from qp_svm.kernels import gram
from validation.answers.taking import kernel_of

KERNEL = ("kernel", "gamma", "degree", "coef0")
# The placeholders whose value is one word or number. A --command can use these too.
WORDS = ("C", "lambda", "sigma", *KERNEL, "nu", "epsilon", "seed", "n_rows", "n_features")
ALL = (*WORDS, "X", "y", "y01", "K", "sample_weight", "kernel_function")
# Placeholders that give a part of the problem in another form: {lambda} gives C, for example.
_STAND_INS = {"lambda": ("C",), "sigma": ("gamma",), "y01": ("y",), "kernel_function": KERNEL}
CONVENTIONS = {
    "lambda": "λ = 1/(nC), for (λ/2)‖w‖² + the mean loss",
    "sigma": "σ = 1/√(2γ), for exp(−‖x − z‖²/(2σ²))",
}
_DERIVED: dict[str, Callable[[Problem], Any]] = {
    "lambda": lambda p: 1 / (float(p.weights.sum()) * p.C),
    "sigma": lambda p: math.sqrt(0.5 / p.gamma),
    "y01": lambda p: (p.y + 1) / 2,
    "K": gram,
    "sample_weight": lambda p: p.weights,
    # The solver's process makes the function.
    "kernel_function": kernel_of,
}
_BRACED = re.compile(r"\{([A-Za-z_]\w*)\}")
_UNRELATED = re.compile(r"\{=(.+)\}")  # a value that is no part of the problem, whatever its name


def value_of(placeholder: str, problem: Problem, seed: int) -> Any:
    if placeholder in _DERIVED:
        return _DERIVED[placeholder](problem)
    return seed if placeholder == "seed" else getattr(problem, placeholder)


def gamma_of(sigma: Any) -> float:
    """Return the γ of an RBF kernel whose σ the user gave. Rounding turns 0.9999999999… into 1."""
    if type(sigma) not in (int, float) or not 1e-100 < sigma < 1e100:
        raise BadInput(f"sigma is the width of its RBF kernel: a number above 0, not {sigma!r}")
    return float(f"{0.5 / sigma**2:.10g}")


def parts_told(placeholder: str) -> tuple[str, ...]:
    """The parts of the problem that a solver learns from it."""
    return _STAND_INS.get(placeholder, (placeholder,))


def placeholders_in(value: Any) -> set[str]:
    return set(_BRACED.findall(value)).intersection(ALL) if isinstance(value, str) else set()


def as_expression(name: str, value: Any) -> str | None:
    """Return an argument as Python source, with `_C` for {C}. Returns None for a constant."""
    if not isinstance(value, str):
        return None
    used, unrelated = placeholders_in(value), _UNRELATED.fullmatch(value)
    if not used and not unrelated:
        if _BRACED.fullmatch(value):
            near = difflib.get_close_matches(value[1:-1].lower(), [p.lower() for p in ALL], 1)
            likely = [f"{{{p}}}" for p in ALL if [p.lower()] == near]
            advice = f"did you mean {likely[0]}?" if likely else "docs/calling.md lists them"
            raise BadInput(f"--arg {name}={value}: there is no such placeholder; {advice}")
        return None
    text = unrelated[1] if unrelated else value
    source = _BRACED.sub(
        lambda found: f"_{found[1]}" if found[1] in ALL else found[0], text
    ).strip()
    if not _is_expression_of(source, {f"_{placeholder}" for placeholder in used}):
        raise BadInput(
            f"--arg {name}={value}: with a placeholder it must be a Python expression, such as "
            "{lambda}/2 or ('rbf', {sigma}), and the placeholder cannot stand inside quotes"
        )
    return source


@functools.cache  # it is asked for every case
def used_for(kernel: str, source: str) -> frozenset[str] | None:
    """Return the placeholders that an expression from `as_expression` passes for this kernel.

    Of a table such as {'linear': …, 'rbf': …}[{kernel}], only this kernel's entry counts. If there
    is no such entry, return None.
    """
    part = ast.parse(source, mode="eval").body
    match part:
        case ast.Subscript(ast.Dict(keys, values), ast.Name("_kernel")):
            words = [key.value for key in keys if isinstance(key, ast.Constant)]
            if len(words) == len(keys):
                if kernel not in words:
                    return None
                part = values[words.index(kernel)]
    variables = _variables_in(part)
    return frozenset(name for name in ALL if f"_{name}" in variables)


def _is_expression_of(source: str, variables: set[str]) -> bool:
    try:
        tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return variables <= _variables_in(tree)


def _variables_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
