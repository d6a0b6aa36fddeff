"""`qp-svm verify`: check a certificate, with the stand-alone checker in `qp_svm/verify.py`."""

from pathlib import Path
from typing import Annotated

import typer


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From solve --certificate.")],
) -> None:
    """Check a certificate by weak duality. The status is 0 only if its claim follows."""
    from qp_svm.verify import main

    raise typer.Exit(main(file))
