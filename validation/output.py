"""Output helpers for every layer: safe file writing, safe text and a progress bar."""

import logging
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from qp_svm.errors import BadInput


def plain(text: object, keep: str = "") -> str:
    """Return the text with control characters escaped, except newlines or tabs in `keep`."""
    if str(text).isprintable():  # This common case avoids a slow import.
        return str(text)
    from qp_svm.display.document import visible

    spelt = {ord(c): ascii(c)[1:-1] for c in "\n\t\u2028\u2029" if c not in keep}
    return visible(str(text)).translate(spelt)


def require_writable(path: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an output path that cannot be written, or that is one of the input files."""
    if path is None:
        return
    if path.is_dir():
        raise BadInput(f"cannot write {path}: it is a folder")
    if path.exists():
        if any(given and given.exists() and path.samefile(given) for given in inputs):
            raise BadInput(f"will not write over {path}: it is an input")
        if not os.access(path, os.W_OK):
            raise BadInput(f"cannot write {path}: it is read-only")
        if not path.is_file():
            return
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise BadInput(f"cannot write {path}: its folder is read-only")


def write_whole(path: Path, text: str | bytes, inputs: Iterable[Path | None] = ()) -> None:
    """Write the file completely or not at all. Never overwrite one of `inputs`."""
    require_writable(path, inputs)
    content = text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".qp-svm-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a progress bar on standard error, if that is a terminal. `total` may be unknown.

    Yields `advance(description=None, steps=1)`.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        BarColumn(),
        TaskProgressColumn("{task.completed}/{task.total}"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(plain(description), total=total)

        def advance(description: str | None = None, steps: int = 1) -> None:
            bar.update(task, advance=steps, description=description and plain(description))

        # Show qp_svm's log messages beside the bar, so the user can follow a long proof.
        log, handler = logging.getLogger("qp_svm"), logging.Handler()
        handler.emit = lambda record: advance(record.getMessage(), steps=0)  # type: ignore[method-assign]
        level = log.level
        log.addHandler(handler)
        log.setLevel(level if bar.disable else logging.INFO)
        try:
            yield advance
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
