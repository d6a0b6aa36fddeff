"""Send a command's report to standard output, and to an HTML file if one is asked for."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from qp_svm.display import Document, print_document, to_html
from qp_svm.display.as_json import json_text
from validation.cases import Case
from validation.output import plain, write_whole


def show(
    document: Document,
    content: Mapping[str, Any] | None,
    html: Path | None,
    inputs: Iterable[Path | None],
) -> None:
    """Print `content` as JSON, or the document if `content` is None. Also write any `html` file."""
    try:
        if content is None:
            print_document(document)
        else:
            sys.stdout.write(json_text(content))
    finally:  # Write the file even if the output pipe was closed, as by `| head`.
        if html is not None:
            write_whole(html, to_html(document), inputs)


def list_cases(cases: list[Case], as_json: bool) -> None:
    rows = [
        {"name": c.name, "problem": c.problem.describe(), "purpose": c.reason}
        | {"kind": c.kind, "stress": c.stress}
        for c in cases
    ]
    lines = (
        f"{plain(c.name)}  ({plain(c.problem.describe())})  {c.kind}"
        + (f": {c.stress}" if c.stress else "")
        + f"\n    {plain(c.reason)}\n"
        for c in cases
    )
    sys.stdout.write(json_text({"cases": rows}) if as_json else "".join(lines))
