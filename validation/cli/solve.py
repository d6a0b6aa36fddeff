"""`qp-svm solve`: the ground truth."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from validation.cli.options import DataOptions, HtmlOption, JsonOption
from validation.output import print_json, progress, require_writable, write_whole

if TYPE_CHECKING:
    from qp_svm import Truth
    from qp_svm.display import Block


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
) -> None:
    """Print the proved optimum, and say what it leaves open."""
    import qp_svm
    from qp_svm.display import Document, Heading, Paragraph, print_document, to_html
    from qp_svm.display.as_json import truth_json, witness_json
    from qp_svm.display.pictures import Scene
    from qp_svm.display.summary import truth_blocks
    from qp_svm.display.values import Values
    from qp_svm.display.witness import witness_blocks

    require_writable(html, data.inputs)
    loaded = data.load()
    problem, truth, refusal = loaded.problem, None, None
    blocks: list[Block] = [Paragraph(f"{loaded.description}\n{problem.describe()}")]
    content: dict[str, Any] = {"data": loaded.as_json(), "problem": problem.describe()}
    with progress("Solving and proving"):
        try:
            truth = qp_svm.solve(problem)
        except qp_svm.NotSeparable as error:
            refusal = error
            blocks += [Heading("No hard margin exists"), *witness_blocks(problem, error)]
            content |= {"error": str(error), **witness_json(error)}
        else:
            values = Values(truth)
            blocks += truth_blocks(values, ranges, all_rows)
            if as_json:
                content |= truth_json(truth, ranges or values.ranges_are_quick)
            if smallest_c:
                _add_smallest_C(truth, blocks, content)

    if html:
        figures = Scene(problem, truth, feature_names=loaded.dataset.feature_names).figures()
        write_whole(html, to_html(Document("Ground truth", [*blocks, *figures])), data.inputs)
    if as_json:
        print_json(content)
    else:
        print_document(Document("Ground truth", blocks))
    if refusal:
        raise refusal


def _add_smallest_C(truth: "Truth", blocks: list["Block"], content: dict[str, Any]) -> None:
    from fractions import Fraction

    from qp_svm import NotSeparable
    from qp_svm.display import say
    from qp_svm.display.as_json import witness_json
    from qp_svm.display.numbers import equals
    from qp_svm.display.witness import witness_blocks
    from qp_svm.numerals import fraction_text

    try:
        C = truth.smallest_C()
    except NotSeparable as error:
        blocks.append(say("No $C$ gives a hard margin, because the data is not separable."))
        blocks += witness_blocks(truth.problem, error)
        content |= {"smallest_C": None, **witness_json(error)}
        return
    blocks.append(
        say(f"The smallest $C$ that gives the hard-margin answer is $C {equals(C, 12)}$.")
    )
    content |= {"smallest_C": float(C), "separable": True}
    if content.get("exact") and isinstance(C, Fraction):
        content["exact"]["smallest_C"] = fraction_text(C)
