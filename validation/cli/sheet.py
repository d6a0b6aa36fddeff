"""`qp-svm sheet`: a different exercise for each student, or the teacher's own for all."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli.conventions import MarginIsOption, SupportIsOption
from validation.cli.options import DataOptions, exact_number, option
from validation.output import plain, progress

_NAMES = typer.Argument(metavar="NAMES", help="A student on each line.", show_default=False)
_STEPS = 'The steps and their points: "dual:2,alpha:2,w,b". Default: α, w, b, and so on.'
_POINTS = 'Your own problem for the whole class, label last: "3,3,+1; 4,3,+1; 1,1,-1".'


def _own(name: str, metavar: str, text: str) -> object:
    return option(name, metavar, f"For your own problem: {text}")


def sheet(
    names: Annotated[Path, _NAMES],
    out: Annotated[Path, option("--out", "DIR", "Gets questions/, solutions/ and key/.")],
    seed: Annotated[
        str | None, option("--seed", "TEXT", "The same seed draws the same problems.")
    ] = None,
    size: Annotated[
        int | None, option("--size", "N", "Points in a drawn problem, 2 to 12. Default 4.")
    ] = None,
    features: Annotated[int | None, option("--features", "N", "1, 2 (the default) or 3.")] = None,
    margin: Annotated[
        str | None, option("--margin", "KIND", "hard (the default), or soft, with C = 1.")
    ] = None,
    C: Annotated[
        str | None, option("-C", "NUMBER", "Use a soft margin with this C.", "--C")
    ] = None,
    kernel: Annotated[
        str, option("--kernel", "NAME", "linear (the default), or poly for (x·z + 1)².")
    ] = "linear",
    steps: Annotated[str, option("--steps", "STEPS", _STEPS)] = "",
    margin_is: MarginIsOption = "1/w",
    support_is: SupportIsOption = "alpha",
    points: Annotated[str | None, option("--points", "TEXT", _POINTS)] = None,
    data: Annotated[Path | None, option("--data", "FILE", "The same, from a data file.")] = None,
    feature_map: Annotated[str | None, _own("--map", "TEXT", 'φ(x), as "x1^2, x1*x2".')] = None,
    gamma: Annotated[str | None, _own("--gamma", "NUMBER", "γ of poly or rbf. Default 1.")] = None,
    degree: Annotated[int | None, _own("--degree", "N", "poly's degree. Default 2.")] = None,
    coef0: Annotated[str | None, _own("--coef0", "NUMBER", "poly's constant. Default 1.")] = None,
    intercept: Annotated[
        str | None, _own("--intercept", "NAME", "free, none or penalised.")
    ] = None,
    loss: Annotated[str | None, _own("--loss", "NAME", "hinge or squared-hinge.")] = None,
) -> None:
    """Set a different problem for each student, or your own for all, with solutions and keys."""
    from qp_svm.derivation.marking.conventions import conventions_from
    from validation.coursework.names import read_names
    from validation.coursework.sheets.folder import copy_sheets, draw_sheets, write_sheets
    from validation.coursework.sheets.problems import Recipe

    C, kernel = _price(margin, C), kernel.lower()
    conventions, students = conventions_from(margin_is, support_is), read_names(names)
    with progress("Solving and proving"):
        if points is not None or data is not None:
            if {size, features} != {None}:
                raise BadInput("--size and --features are for drawn problems, not for your own")
            given = DataOptions(path=data, points=points, C=C, intercept=intercept, loss=loss)
            problem = _with_kernel(given, kernel, gamma, degree, coef0).load().problem
            sheets = copy_sheets(students, out, problem, feature_map, steps, conventions)
        elif {feature_map, gamma, degree, coef0, intercept, loss} != {None}:
            raise BadInput(
                "--map, --gamma, --degree, --coef0, --intercept and --loss need --points"
            )
        elif seed is None:
            raise BadInput("give --seed to draw problems, or --points to set your own")
        else:
            shape = {"size": size, "features": features}
            price = None if C == "inf" else exact_number("-C", C)
            recipe = Recipe(
                **{k: v for k, v in shape.items() if v is not None}, kernel=kernel, C=price
            )
            sheets = draw_sheets(students, out, seed, recipe, steps, conventions)
    with progress("Writing", len(sheets)) as advance:
        written = write_sheets(sheets, out, advance)
    _report(written, len(sheets), list(sheets[0].scheme), out)


def _price(margin: str | None, C: str | None) -> str:
    """Return C as text. It is "inf" for the hard margin."""
    if margin not in (None, "hard", "soft"):
        raise BadInput(f"--margin is hard or soft, not {margin!r}")
    C = C or ("1" if margin == "soft" else "inf")
    is_hard = C.lower() in ("inf", "infinity", "∞")
    if margin and (margin == "hard") != is_hard:
        raise BadInput(f"--margin {margin} does not go with -C {C}")
    return "inf" if is_hard else C


def _with_kernel(
    given: DataOptions, kernel: str, gamma: str | None, degree: int | None, coef0: str | None
) -> DataOptions:
    """Set the kernel, with textbook defaults such as (x·z + 1)², not those of scikit-learn."""
    if kernel not in ("linear", "poly", "rbf"):
        raise BadInput(f"a sheet's kernel is linear, poly or rbf, not {kernel!r}")
    if kernel != "linear":
        gamma = gamma or "1"
    if kernel == "poly":
        degree, coef0 = 2 if degree is None else degree, coef0 or "1"
    return replace(given, kernel=kernel, gamma=gamma, degree=degree, coef0=coef0)


def _report(written: int, students: int, steps: list[str], out: Path) -> None:
    count = "1 problem" if written == 1 else f"{written} problems"
    kept = f" {students - written} had theirs already." if written < students else ""
    print(f"Set {count}.{kept} Asked for: {', '.join(steps)}.")
    print(plain(f"Hand out {out / 'questions'}. Keep {out / 'solutions'} and {out / 'key'}."))
