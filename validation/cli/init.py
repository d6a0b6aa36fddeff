"""`qp-svm init`: find out how a solver is called and read, and write that to qp-svm.toml."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from qp_svm.errors import BadInput
from validation.cli.config import CONFIG, typed_options
from validation.cli.options import DataOptions, option
from validation.cli.run_options import (
    EXIT_STATUS,
    CaseOptions,
    read_arguments,
    unwinding_on_sigterm,
)
from validation.output import progress, require_writable

_OF_THE_PROBLEM = ("svm", "intercept", "intercept_scaling", "loss", "nu", "epsilon")
_CHOOSE_CASES = {"suite", "case", "cases", "min-rows", "generate"}


class InitCommand(TyperCommand):
    """The `init` command.

    It hides the options that need a data file, and records what was typed.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        unused = DataOptions.__annotations__.keys() - {*_OF_THE_PROBLEM, "class_weight", "kernel"}
        self.params = [parameter for parameter in self.params if parameter.name not in unused]
        self._unused = {name: getattr(DataOptions, name) for name in unused}

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = typed_options(self, ctx, args)
        rest = super().parse_args(ctx, args)
        ctx.params.update(self._unused)
        return rest


def init(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="FILE[:NAME]", help="A Python file; with NAME, one function or class in it."
        ),
    ],
    data: DataOptions,
    *,
    python: Annotated[
        str | None, option("--python", "PATH", "The solver's interpreter. It needs only NumPy.")
    ] = None,
    arg: Annotated[
        list[str] | None, option("--arg", "NAME=VALUE", "An argument that is not to be searched.")
    ] = None,
    returns: Annotated[
        str | None, option("--returns", "PARTS", "Where the answer is, if init cannot find it.")
    ] = None,
    choice: CaseOptions,
) -> None:
    """Find out how a solver is called and where its answer is, and write qp-svm.toml.

    It runs the solver on a few small cases. After it, `qp-svm check` needs no options.
    Exit status: 0 the file is ready, 2 bad input, 3 you must choose or change something.
    """
    from validation.answers import read_returns
    from validation.init.obstacles import Obstacle
    from validation.init.search import search
    from validation.init.settling import Request
    from validation.init.writing import config_text, obstacle_text, report
    from validation.solvers.placeholders import as_expression, gamma_of

    if os.path.lexists(CONFIG):
        raise BadInput(f"{CONFIG} exists already, and is not replaced: edit it, or delete it first")
    require_writable(CONFIG)
    if data.said().get("svm") == "all":
        raise BadInput("init tries one kind of problem: give --svm with its name")
    source, name = _split(target)
    typed = {key: value for key, value in context.meta["typed"].items() if key != "data"}
    options = {key: value for key, value in typed.items() if key != "arg"}
    if not options.keys() & _CHOOSE_CASES:
        options["suite"], choice = "everyday", replace(choice, which="everyday")

    arguments = read_arguments(arg or [])

    def cases(fixed_C: float | None, fixed_sigma: float | None) -> list[Any]:
        own: dict[str, Any] = {} if fixed_sigma is None else {"gamma": gamma_of(fixed_sigma)}
        if arguments.get("class_weight") == "balanced":
            own["class_weight"] = "balanced"
        if fixed_C == math.inf:
            return replace(choice, margin=choice.margin or "hard").load(data, own, [])[1]
        return choice.load(replace(data, C=str(fixed_C)) if fixed_C else data, own, [])[1]

    cases(None, None)  # refuses a bad selection now, and not after the search
    kind = {key: value for key, value in data.said().items() if key in _OF_THE_PROBLEM}
    for key, value in arguments.items():
        as_expression(key, value)  # refuses an unknown placeholder
    given = {key: _as_expression(value) for key, value in arguments.items()}
    unrelated = {
        key
        for key, value in arguments.items()
        if str(value).startswith("{=") or value in (None, math.inf)  # as C is for a hard margin
    }
    kernel = data.said().get("kernel")
    request = Request(
        source,
        name,
        python,
        given,
        unrelated,
        read_returns(returns),
        kind,
        kernel,
        choice.margin,
        choice.multiclass,
        cases,
    )
    try:
        with unwinding_on_sigterm(), progress("Trying the solver"):
            found = search(request)
    except Obstacle as obstacle:
        print(obstacle_text(obstacle, source, name, _as_words(typed)))
        raise typer.Exit(EXIT_STATUS["cannot-judge"]) from None
    text = config_text(found, {key: _as_setting(key, value) for key, value in options.items()})
    with CONFIG.open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    print(report(found, str(CONFIG)))
    raise typer.Exit(EXIT_STATUS["cannot-judge" if found.questions else "passed"])


def _split(target: str) -> tuple[str, str]:
    """Split FILE:NAME into its two parts. A Windows path such as C:/my.py has a colon too."""
    source, _, name = target.rpartition(":")
    if not source or not re.fullmatch(r"\w+(\.\w+(\+\w+)?)?", name) or os.path.isfile(target):
        source, name = target, ""
    source = os.path.expanduser(source)
    is_module = name and not source.endswith(".py") and re.fullmatch(r"\w+(\.\w+)*", source)
    if not is_module and not os.path.isfile(source):
        raise BadInput(f"there is no solver file {source}")
    if source.endswith(".ipynb"):
        raise BadInput(f"{source} is a notebook: export it as a Python file")
    return source, name


def _as_expression(value: Any) -> str:
    """Return the value of an `--arg` as a Python expression. Placeholders are kept."""
    if isinstance(value, str) and (unrelated := re.fullmatch(r"\{=(.+)\}", value)):
        return unrelated[1]
    if value == math.inf:
        return "np.inf"
    return value if isinstance(value, str) and re.search(r"\{\w+\}", value) else repr(value)


def _as_setting(key: str, typed: Any) -> Any:
    if key in ("python", "cases"):
        return Path(typed).as_posix()
    return int(typed) if isinstance(typed, str) and typed.isdecimal() else typed


def _as_words(typed: dict[str, Any]) -> list[str]:
    words: list[str] = []
    for key, value in typed.items():
        for item in value if isinstance(value, list) else [value]:
            words += [f"--{key}"] if item is True else [f"--{key}", item]
    return words
