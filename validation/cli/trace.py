"""`qp-svm trace`: textbook SMO, step by step."""

import re
from enum import StrEnum
from fractions import Fraction
from typing import Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli.options import DataOptions, HtmlOption, JsonOption, exact_number, option
from validation.output import progress, require_writable

MAX_STEPS = 200_000


class Algorithm(StrEnum):
    simplified = "simplified"
    platt = "platt"


def trace(
    data: DataOptions,
    pairs: Annotated[
        str | None,
        option("--pairs", "TEXT", 'Your own pairs i,j, from 1: "1,3; 2,3". α_j is clipped.'),
    ] = None,
    algorithm: Annotated[
        Algorithm | None,
        option("--algorithm", "NAME", "platt (the default) or simplified; goes on after --pairs."),
    ] = None,
    alpha: Annotated[
        str | None, option("--alpha", "TEXT", 'The α to start from: "1/4,0,1/4". Default 0.')
    ] = None,
    b: Annotated[str, option("--b", "NUMBER", "The b to start from. Default 0.")] = "0",
    negative_eta: Annotated[
        bool, typer.Option("--negative-eta", help="Write η as 2K_ij − K_ii − K_jj, and subtract.")
    ] = False,
    tol: Annotated[
        str, option("--tol", "NUMBER", "Tolerance on the KKT conditions. Default 0.001.")
    ] = "0.001",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the random choices.")] = 0,
    max_passes: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop simplified after N sweeps with no change."),
    ] = None,
    steps: Annotated[
        int, typer.Option(min=1, max=MAX_STEPS, metavar="N", help="Stop after this many steps.")
    ] = 10_000,
    every_step: Annotated[
        bool, typer.Option("--all", help="Show every step, not the first 20 and the last.")
    ] = False,
    as_json: JsonOption = False,
    html: HtmlOption = None,
) -> None:
    """Show textbook SMO step by step, on your own pairs or on an algorithm's."""
    from qp_svm.problem import require_plain
    from validation.coursework.trace.page import trace_document
    from validation.coursework.trace.record import record
    from validation.reports.showing import show

    require_writable(html, data.inputs)
    if max_passes is not None and algorithm is not Algorithm.simplified:
        raise BadInput("--max-passes needs --algorithm simplified")
    tolerance = float(_bounded("--tol", tol))
    if tolerance <= 0:
        raise BadInput(f"--tol must be above 0, not {tol}")
    start = None if alpha is None else [_bounded("--alpha", x) for x in _items(alpha)]
    loaded = data.load()
    require_plain(loaded.problem, "trace")
    chosen = [] if pairs is None else _read_pairs(pairs, loaded.problem.n_rows)
    algorithm = algorithm or (None if chosen else Algorithm.platt)
    with progress("Tracing"):
        recorded = record(
            loaded.problem,
            chosen,
            algorithm,
            alpha=start,
            b=_bounded("--b", b),
            tol=tolerance,
            seed=seed,
            max_steps=steps,
            max_passes=max_passes,
        )
    eta_sign = -1 if negative_eta else 1
    document = trace_document(recorded, loaded.description, eta_sign, every_step)
    content = {"data": loaded.as_json(), **recorded.as_json(eta_sign)} if as_json else None
    show(document, content, html, data.inputs)


def _bounded(name: str, text: str) -> Fraction:
    from qp_svm.data.limits import MAX_MAGNITUDE

    value = exact_number(name, text)
    if abs(value) > MAX_MAGNITUDE:
        raise BadInput(f"{name}: {text} is past the limit of {MAX_MAGNITUDE:g}")
    return value


def _items(text: str) -> list[str]:
    return re.split(r"[\s,;()\[\]]+", text.strip(" ,;()[]"))


def _read_pairs(text: str, n_rows: int) -> list[tuple[int, int]]:
    groups = [_items(group) for group in re.split(r"[;)\n]", text) if group.strip(" ,")]
    rows = {str(row + 1): row for row in range(n_rows)}
    for group in groups or [[text]]:
        if len(group) != 2 or group[0] == group[1] or not rows.keys() >= set(group):
            raise BadInput(
                f'--pairs: "{",".join(group)}" is not two different points from 1 to {n_rows}; '
                'write pairs as "1,3; 2,3"'
            )
    return [(rows[i], rows[j]) for i, j in groups]
