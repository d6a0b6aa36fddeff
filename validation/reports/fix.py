"""Show what `--fix` found: the change, why it is right, and how to apply it."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qp_svm.display import Block, Code, Paragraph, Strong
from qp_svm.display.document import Faint, Section
from validation.output import plain
from validation.reports.causes import place_at
from validation.running.fix import Fix


def fix_blocks(fix: Fix | None) -> Iterator[Block]:
    if fix is None:
        return
    body: list[Block] = []
    for edited in fix.lines:
        where = place_at(edited.file, edited.line)
        body.append(Paragraph(f"{where}: {plain(edited.text)}", wrap=False))
        body.append(Paragraph(plain(edited.why)))
    if fix.change:
        body.append(Code(plain(fix.change, keep="\n")))
    body.append(Paragraph(plain(fix.summary)))
    if fix.patch_file is not None:
        body.append(Paragraph(plain(_how_to_apply(fix.patch_file, fix.folder)), wrap=False))
    title = Strong("Tested fix", "good")
    if not fix.patch:
        if_none_mended = "No fix, but a lead" if fix.lines else "No fix"
        title = Strong("Partial fix" if fix.mended else if_none_mended, "warning")
    yield Section([title, Faint(f"  edits tried: {fix.tries:,}, in {fix.seconds:.0f} s")], body)


def _how_to_apply(patch: Path, folder: Path | None) -> str:
    if folder == Path.cwd().resolve():
        return f"To apply it: git apply {shlex.quote(patch.as_posix())}"
    return f"To apply it, in {folder}: git apply {shlex.quote(patch.resolve().as_posix())}"


def fix_json(fix: Fix | None) -> dict[str, Any] | None:
    if fix is None:
        return None
    return {
        "mends_all": bool(fix.patch),
        "summary": fix.summary,
        "lines": [vars(edited) for edited in fix.lines],
        "change": fix.change,
        "mended": fix.mended,
        "patch_file": None if fix.patch_file is None else str(fix.patch_file),
        "apply_in": None if fix.folder is None else str(fix.folder),
        "tries": fix.tries,
        "seconds": round(fix.seconds, 3),
    }
