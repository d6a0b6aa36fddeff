"""`qp-svm compare`: several solvers, or one at several settings, side by side."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qp_svm.errors import BadInput
from validation.cli.options import DataOptions, HtmlOption, JsonOption, option
from validation.cli.run_options import (
    EXIT_STATUS,
    USERS_TOL,
    CaseOptions,
    SparseOption,
    TermOptions,
    VerboseOption,
    named_files,
    read_arguments,
    read_literal,
    unwinding_on_sigterm,
)
from validation.output import require_writable

if TYPE_CHECKING:
    from validation.compare.entrants import Entrant

Repeated = list[str] | None


def compare(
    data: DataOptions,
    *,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    solver: Annotated[
        Repeated, option("--solver", "FILE:NAME", "A Python solver, as for check. Repeat it.")
    ] = None,
    command: Annotated[
        Repeated, option("--command", "TEXT", "A solver in any language. Repeat it.")
    ] = None,
    sweep: Annotated[
        Repeated, option("--sweep", "[N:]NAME=V1,V2", "A run for each value: tol=1e-1,1e-3,1e-6.")
    ] = None,
    arg: Annotated[Repeated, option("--arg", "[N:]NAME=VALUE", "One more argument.")] = None,
    returns: Annotated[Repeated, option("--returns", "[N:]PARTS", "The answer's parts.")] = None,
    python: Annotated[
        Repeated, option("--python", "[N:]PATH", "The interpreter for --solver.")
    ] = None,
    sparse: SparseOption = False,
    terms: TermOptions,
    choice: CaseOptions,
    verbose: VerboseOption = False,
) -> None:
    """Set solvers side by side: cases passed, distance from the optimum, and time.

    Cases are chosen as for check. An option that starts with N: is for the Nth solver alone,
    counting each --solver and then each --command. The status is 0 only if every run passed.
    """
    from validation.compare.entrants import compare_cases, implied_by_all, open_all
    from validation.reports import showing
    from validation.reports.comparison import comparison_document

    brought = [(name, None) for name in solver or ()] + [(None, line) for line in command or ()]
    if not brought:
        raise BadInput("give a --solver or a --command; ours is --solver smo:solve")
    if (python or sparse) and not solver:
        raise BadInput("--python and --sparse are for a --solver")
    count = len(brought)
    args, sweeps = _dealt("--arg", arg, count), _dealt("--sweep", sweep, count)
    parts, pythons = _dealt("--returns", returns, count), _dealt("--python", python, count)
    entrants = [
        _entrant(name, line, args[k], sweeps[k], parts[k], pythons[k], sparse)
        for k, (name, line) in enumerate(brought)
    ]
    inputs = [*data.inputs, *choice.inputs]
    for name, line in brought:
        inputs += named_files(name, line)
    require_writable(html, inputs)
    with unwinding_on_sigterm(), open_all(entrants) as opened:
        inputs += [file for one in opened for file in one.solver.files]
        require_writable(html, inputs)
        implied = implied_by_all(opened, data.said(), data.given)
        solvers = [one.solver for one in opened]
        loaded, cases = choice.load(data, implied, solvers, seed=terms.seed)
        comparison = compare_cases(opened, cases, **terms.keywords(USERS_TOL, data.given))
    content = None
    if as_json:
        content, read = comparison.as_json(), {"data": loaded and loaded.as_json()}
        content["runs"] = [run | read for run in content["runs"]]
    document = comparison_document(comparison, loaded.description if loaded else "", verbose)
    showing.show(document, content, html, inputs)
    raise typer.Exit(EXIT_STATUS[comparison.verdict])


def _dealt(flag: str, texts: Repeated, count: int) -> list[list[str]]:
    """Return this option's values for each solver: first the common ones, then its "N:" ones."""
    for_all, own = [], list[list[str]]([] for _ in range(count))
    for text in texts or ():
        if not (numbered := re.fullmatch(r"([0-9]{1,6}):(.*)", text, re.DOTALL)):
            for_all.append(text)
        elif 1 <= int(numbered[1]) <= count:
            own[int(numbered[1]) - 1].append(numbered[2])
        else:
            raise BadInput(f"{flag} {text}: the solvers are numbered from 1 to {count}")
    return [for_all + texts for texts in own]


def _entrant(
    solver: str | None,
    command: str | None,
    args: list[str],
    sweeps: list[str],
    returns: list[str],
    pythons: list[str],
    sparse: bool,
) -> "Entrant":
    from validation.answers import read_returns
    from validation.compare.entrants import Entrant

    if len(sweeps) > 1:
        raise BadInput(f"give one --sweep for {solver or command}")
    return Entrant(
        solver,
        command,
        read_arguments(args),
        dict(map(_read_sweep, sweeps)),
        read_returns(returns[-1] if returns else None),
        pythons[-1] if pythons and solver else None,
        sparse and command is None,
    )


def _read_sweep(text: str) -> tuple[str, list[Any]]:
    name, _, listed = text.partition("=")
    values = [value.strip() for value in listed.split(",")]
    if not name.isidentifier() or not all(values):
        raise BadInput(f"--sweep takes NAME=VALUE,VALUE, as in tol=1e-1,1e-3,1e-6, not {text!r}")
    return name, list(map(read_literal, values))
