"""`qp-svm sheet`: a different exercise for each student."""

from pathlib import Path
from typing import Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli.options import exact_number, option
from validation.output import plain, progress

_NAMES = typer.Argument(metavar="NAMES", help="A student on each line.", show_default=False)
_STEPS = 'What to ask for, with its worth: "dual:2,alpha:2,w,b". Default: α, w, b, and so on.'


def sheet(
    names: Annotated[Path, _NAMES],
    out: Annotated[Path, option("--out", "DIR", "Gets questions/, solutions/ and key/.")],
    seed: Annotated[str, option("--seed", "TEXT", "The same seed gives the same problems.")],
    size: Annotated[int, option("--size", "N", "Points in a problem, 2 to 12. Default 4.")] = 4,
    features: Annotated[int, option("--features", "N", "1, 2 (the default) or 3.")] = 2,
    margin: Annotated[
        str | None, option("--margin", "KIND", "hard (the default), or soft, with C = 1.")
    ] = None,
    C: Annotated[str | None, option("-C", "NUMBER", "A soft margin at this price.", "--C")] = None,
    kernel: Annotated[
        str, option("--kernel", "NAME", "linear (the default), or poly for (x·z + 1)².")
    ] = "linear",
    steps: Annotated[str, option("--steps", "STEPS", _STEPS)] = "",
) -> None:
    """Set a different problem for each student, with its solution and key."""
    from validation.coursework.names import read_names
    from validation.coursework.sheets.folder import draw_sheets, write_sheets
    from validation.coursework.sheets.problems import Recipe

    if margin not in (None, "hard", "soft"):
        raise BadInput(f"--margin is hard or soft, not {margin!r}")
    C = C or ("1" if margin == "soft" else "inf")
    price = None if C.lower() in ("inf", "infinity", "∞") else exact_number("-C", C)
    if margin and (margin == "hard") != (price is None):
        raise BadInput(f"--margin {margin} does not go with -C {C}")
    recipe, students = Recipe(size, features, kernel.lower(), price), read_names(names)
    with progress("Drawing and proving"):
        sheets = draw_sheets(students, out, seed, recipe, steps)
    with progress("Writing", len(sheets)) as advance:
        written = write_sheets(sheets, out, advance)
    kept = f" {len(sheets) - written} had theirs already." * (written < len(sheets))
    asked = ", ".join(sheets[0].scheme)
    print(f"Set {written} problem{'s' * (written != 1)}.{kept} Asked for: {asked}.")
    print(plain(f"Hand out {out / 'questions'}. Keep {out / 'solutions'} and {out / 'key'}."))
