"""`qp-svm solve`: the ground truth."""

from pathlib import Path
from typing import Annotated

import typer

from validation.cli.options import DataOptions, HtmlOption, JsonOption
from validation.output import progress, require_writable, write_whole


def solve(
    data: DataOptions,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    ranges: Annotated[
        bool,
        typer.Option("--ranges", help="Find each α's range even with many rows on the margin."),
    ] = False,
    smallest_c: Annotated[
        bool,
        typer.Option(
            "--smallest-C", "--smallest-c", help="Find the least C that gives the hard margin."
        ),
    ] = False,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="List every row of a large problem.")
    ] = False,
    every_c: Annotated[
        bool, typer.Option("--path", help="Give the optimum for every C, as exact formulas.")
    ] = False,
    certificate: Annotated[
        Path | None,
        typer.Option("--certificate", metavar="FILE", help="Write a proof for qp-svm verify."),
    ] = None,
) -> None:
    """Print the proved optimum, and say which of its values are not unique."""
    from validation.reports.certificate import certificate_text
    from validation.reports.showing import show
    from validation.reports.solution import Solution, parameters_json, solution_of

    require_writable(html, data.inputs)
    require_writable(certificate, data.inputs)
    if html and certificate and html.resolve() == certificate.resolve():
        raise typer.BadParameter("--html and --certificate name the same file")
    loaded = data.load()
    with progress("Solving and proving"):
        if certificate:
            write_whole(certificate, certificate_text(loaded.problem), data.inputs)
        found = solution_of(loaded.problem, ranges, smallest_c, every_c)
        document = found.document(loaded.description, loaded.dataset.feature_names, all_rows)
        content = None
        if as_json:
            parameters = parameters_json(loaded.problem, data.said().get("class_weight"))
            if data.positive is not None:
                parameters["positive"] = data.positive
            content = {"data": loaded.as_json(), "parameters": parameters, **found.as_json()}
    show(document, content, html, data.inputs)
    if isinstance(found, Solution) and found.witness and not (found.values or found.path):
        raise found.witness
