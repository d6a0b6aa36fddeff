"""The options that all commands share, and the code that turns them into a `Problem`.

A command asks for all the data options with one parameter:

    def solve(data: DataOptions, as_json: JsonOption = False, html: HtmlOption = None) -> None:
        loaded = data.load()
"""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qp_svm.data.numerals import to_fraction
from qp_svm.errors import BadInput
from validation.output import plain

if TYPE_CHECKING:
    from qp_svm import Problem
    from validation.readers import Dataset

JsonOption = Annotated[
    bool, typer.Option("--json", help="Print JSON, and nothing else, to standard output.")
]
HtmlOption = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Also write one self-contained page."),
]


def option(name: str, metavar: str | None, text: str, *aliases: str) -> Any:
    """Make a Typer option. Typer shows no default, so the help `text` should state it."""
    return typer.Option(name, *aliases, metavar=metavar, help=text, show_default=False)


@dataclass(frozen=True)
class Loaded:
    """A problem, with the dataset and the file that it came from."""

    problem: "Problem"
    dataset: "Dataset"
    source: Path | None

    @property
    def name(self) -> str:
        return "--points" if self.source is None else str(self.source)

    @property
    def description(self) -> str:
        """One line that says what was read. It has the user's text, so it is not markup."""
        text = self.dataset.describe()
        if self.source is None:
            text = re.sub(r"(?<=\d )row(?=s?[,)])", "point", text)
        return plain(f"{self.name}: {text}")

    def as_json(self) -> dict[str, Any]:
        return {"source": self.source and str(self.source), **self.dataset.as_json()}


@dataclass(frozen=True)
class DataOptions:
    """The data options as the user typed them. None means that an option was not given."""

    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="DATA",
            help="CSV, TSV, columns, LIBSVM text, ARFF, .xlsx, .mat, .npy or .npz.",
            show_default=False,
        ),
    ] = None
    points: Annotated[
        str | None,
        option("--points", "TEXT", 'In place of DATA, label last: "3,3,+1; 4,3,+1; 1,1/3,-1".'),
    ] = None
    svm: Annotated[
        str | None,
        option("--svm", "NAME", "c-svc (the default), nu-svc, epsilon-svr, nu-svr or one-class."),
    ] = None
    intercept: Annotated[
        str | None,
        option("--intercept", "NAME", "free (the default), none (b = 0) or penalised (adds ½b²)."),
    ] = None
    intercept_scaling: Annotated[
        str | None,
        option("--intercept-scaling", "NUMBER", "A penalised b's constant feature. Default 1."),
    ] = None
    loss: Annotated[
        str | None, option("--loss", "NAME", "hinge (the default) or squared-hinge.")
    ] = None
    nu: Annotated[
        str | None, option("--nu", "NUMBER", "ν of nu-svc, nu-svr and one-class. Default 0.5.")
    ] = None
    epsilon: Annotated[
        str | None, option("--epsilon", "NUMBER", "ε of epsilon-svr. Default 0.1.")
    ] = None
    class_weight: Annotated[
        str | None,
        option("--class-weight", "TEXT", 'Factors on C: "-1:0.5,1:1", or balanced.'),
    ] = None
    C: Annotated[
        str | None,
        option("-C", "NUMBER", "Penalty for slack; inf for the hard margin. Default 1.", "--C"),
    ] = None
    kernel: Annotated[
        str | None,
        option("--kernel", "NAME", "linear (the default), poly, rbf, sigmoid or precomputed."),
    ] = None
    gamma: Annotated[
        str | None,
        option("--gamma", "NUMBER", "The kernel's γ: a number, scale (the default) or auto."),
    ] = None
    degree: Annotated[int | None, option("--degree", "N", "d in (γ x·z + coef0)^d. Default 3.")] = (
        None
    )
    coef0: Annotated[
        str | None, option("--coef0", "NUMBER", "The constant of poly and sigmoid. Default 0.")
    ] = None
    label: Annotated[
        str | None,
        option(
            "--label", "COLUMN", "The label column: a name, a number from 1, first, last or none."
        ),
    ] = None
    labels: Annotated[
        Path | None, option("--labels", "FILE", "The labels or targets, where DATA has none.")
    ] = None
    weights: Annotated[
        str | None, option("--weights", "COLUMN", "The column that holds each row's weight.")
    ] = None
    sheet: Annotated[
        str | None, option("--sheet", "NAME", "The sheet of an .xlsx file that has several.")
    ] = None
    positive: Annotated[
        str | None, option("--positive", "CLASS", "The class that is +1, against all the rest.")
    ] = None
    not_missing: Annotated[
        str | None,
        option("--not-missing", "LABELS", "Labels such as None that are classes, with commas."),
    ] = None
    ignore: Annotated[
        str | None,
        option("--ignore", "COLUMNS", "Columns to leave out: names or numbers, with commas."),
    ] = None
    keep: Annotated[
        str | None,
        option("--keep", "COLUMNS", "Columns that are features, though they look like ids."),
    ] = None
    header: Annotated[
        bool | None,
        typer.Option(
            "--header/--no-header",
            help="Whether the first row names the columns. Default: detect it.",
            show_default=False,
        ),
    ] = None
    comments: Annotated[
        bool | None,
        typer.Option(
            "--comments/--no-comments",
            help="Whether rows that start with #, % or // are skipped. Default: ask if in doubt.",
            show_default=False,
        ),
    ] = None
    decimal: Annotated[
        str | None,
        option("--decimal", "MARK", "point or comma, where 1.234 or 1,234 could be either."),
    ] = None
    fractions: Annotated[
        bool, option("--fractions", None, "Read a cell such as 120/70 as a fraction.")
    ] = False
    text_labels: Annotated[
        bool | None,
        option("--text-labels/--number-labels", None, "Whether 1.1 and 1.10 are two classes."),
    ] = None
    encoding: Annotated[
        str, option("--encoding", "NAME", "The text encoding of DATA. Default UTF-8.")
    ] = "utf-8"

    @property
    def given(self) -> bool:
        """Whether the user gave any data. `check` can run without data."""
        return self.path is not None or self.points is not None

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        return [path for path in (self.path, self.labels) if path is not None]

    def said(self) -> dict[str, Any]:
        """Return the `Problem` keywords that the user gave. Numbers are exact fractions."""
        from validation.readers.classes import read_weight_pairs

        infinite = dict.fromkeys(("inf", "+inf", "infinity", "∞"), math.inf)
        given = {
            "svm": _word(self.svm),
            "intercept": _word(self.intercept),
            "intercept_scaling": _number("--intercept-scaling", self.intercept_scaling, {}),
            "loss": _word(self.loss),
            "nu": _number("--nu", self.nu, {}),
            "epsilon": _number("--epsilon", self.epsilon, {}),
            "class_weight": None
            if self.class_weight is None
            else read_weight_pairs(self.class_weight),
            "C": _number("-C", self.C, infinite),
            "kernel": self.kernel and self.kernel.lower(),
            "gamma": _number("--gamma", self.gamma, {"scale": "scale", "auto": "auto"}),
            "degree": self.degree,
            "coef0": _number("--coef0", self.coef0, {}),
        }
        return {name: value for name, value in given.items() if value is not None}

    def parameters(self, implied: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the user's `Problem` keywords, with `implied` (from a solver or model) as
        defaults.
        """
        given = self.said()
        parameters = {**(implied or {}), **given}
        self._refuse_unused(given, parameters)
        return parameters

    def load(self, implied: Mapping[str, Any] | None = None) -> Loaded:
        from qp_svm import Problem
        from validation.readers import Hints, read_data, read_points
        from validation.readers.classes import weights_by_label

        parameters = self.parameters(implied)
        typed = {f.name: getattr(self, f.name) for f in fields(Hints) if hasattr(self, f.name)}
        typed |= {
            "svm": parameters.get("svm"),
            "precomputed": parameters.get("kernel") == "precomputed",
        }
        if (positive := parameters.pop("positive", None)) and self.positive is None:
            # A file from `solve --json` records the positive class.
            typed["positive"] = str(positive)
        hints = Hints(**typed)
        if self.path is not None and self.points is not None:
            raise BadInput("give a data file or --points, not both")
        if self.path is not None:
            dataset = read_data(self.path, hints)
        elif self.points is not None:
            dataset = read_points(self.points, hints)
        else:
            raise BadInput('give a data file, or --points "3,3,+1; 4,3,+1; 1,1,-1"')
        if isinstance(weights := parameters.get("class_weight"), Mapping):
            parameters["class_weight"] = weights_by_label(weights, dataset.labels)
        problem = Problem(dataset.X, dataset.y, sample_weight=dataset.sample_weight, **parameters)
        return Loaded(problem, dataset, self.path)

    def _refuse_unused(self, given: dict[str, Any], parameters: dict[str, Any]) -> None:
        """Refuse an option that this problem does not use. Ignoring it would mislead the user."""
        from qp_svm.formulations import ADAPTERS

        unused = [name for name in ("gamma", "degree", "coef0") if name in given]
        if unused and self.kernel is None and parameters.get("kernel", "linear") == "linear":
            raise BadInput(f"--{unused[0]} needs --kernel: the default, linear, does not use it")
        svm = parameters.get("svm", "c-svc")
        if svm not in ADAPTERS and (svm != "all" or self.given):
            raise BadInput(f"--svm is one of {', '.join(ADAPTERS)}, not {svm!r}")
        for name in _OPTIONS_OF_SOME_SVMS:
            users = _svms_that_use(name)
            if getattr(self, name) is not None and svm not in users:
                flag = "-C" if name == "C" else f"--{name.replace('_', '-')}"
                raise BadInput(
                    f"{svm} does not use {flag}, which is for --svm {' or '.join(users)}"
                )
        if "intercept_scaling" in given and parameters.get("intercept") != "penalised":
            raise BadInput("--intercept-scaling needs --intercept penalised")


_OPTIONS_OF_CLASSIFIERS = ("class_weight", "positive", "not_missing", "text_labels")
_OPTIONS_OF_SOME_SVMS = (
    "C",
    "nu",
    "epsilon",
    "intercept",
    "loss",
    *_OPTIONS_OF_CLASSIFIERS,
    "labels",
)


def _svms_that_use(name: str) -> list[str]:
    from qp_svm.formulations import ADAPTERS

    if name in _OPTIONS_OF_CLASSIFIERS:
        return [svm for svm, kind in ADAPTERS.items() if kind.task == "classification"]
    if name == "labels":
        return [svm for svm, kind in ADAPTERS.items() if kind.task != "one-class"]
    return [svm for svm, kind in ADAPTERS.items() if name in kind.parameters]


def _word(text: str | None) -> str | None:
    """Accept LIBSVM's and scikit-learn's spellings too, such as "nu_svc" and "penalized"."""
    return text and text.strip().lower().replace("_", "-").replace("penalized", "penalised")


def _number(name: str, text: str | None, words: dict[str, Any]) -> Any:
    """Parse an option as an exact number, or as one of the special `words`, such as "inf"."""
    return None if text is None else words.get(text.strip().lower()) or exact_number(name, text)


def exact_number(name: str, text: str) -> Fraction:
    """Parse `text` as a fraction. An error message starts with the option's `name`."""
    try:
        return to_fraction(text)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let `command` take a dataclass of options, such as `DataOptions`, as one parameter.

    Typer sees one parameter for each field. We rebuild the dataclass before calling `command`.
    """
    own = inspect.signature(command, eval_str=True).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = own[name].annotation(**{key: arguments.pop(key) for key in group})
        command(**arguments)

    shown: list[inspect.Parameter] = []
    for name, parameter in own.items():
        shown += groups[name].values() if name in groups else [parameter]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in shown]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
