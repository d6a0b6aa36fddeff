"""Write edits as a patch that `git apply` takes, whatever the files' encodings and line ends."""

import difflib
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from validation.watching.fixing.source import SourceFile

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def folder_for(files: Iterable[SourceFile]) -> Path:
    """Return the folder in which to apply the patch: the working folder, if it holds every file."""
    paths, here = [file.path.resolve() for file in files], Path.cwd().resolve()
    if all(path.is_relative_to(here) for path in paths):
        return here
    return Path(os.path.commonpath([path.parent for path in paths]))


def patch_of(edited: Mapping[SourceFile, bytes], folder: Path) -> bytes:
    """With no `diff --git` line, git reads the paths from the folder in which it is run."""
    lines: list[bytes] = []
    for file, content in edited.items():
        path = file.path.resolve().relative_to(folder).as_posix()
        old, new = (io.BytesIO(one).readlines() for one in (file.content, content))
        lines += difflib.diff_bytes(
            difflib.unified_diff, old, new, _quoted(f"a/{path}"), _quoted(f"b/{path}")
        )
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _quoted(path: str) -> bytes:
    """Quote a path in git's way, if it has a space, a quote or a letter that is not ASCII."""
    raw = os.fsencode(path)
    is_plain = [32 < byte < 127 and byte not in b'"\\' for byte in raw]
    if all(is_plain):
        return raw
    spelt = (chr(b) if plain else f"\\{b:03o}" for b, plain in zip(raw, is_plain, strict=True))
    return f'"{"".join(spelt)}"'.encode()


def shown_change(file: SourceFile, content: bytes) -> str:
    """Return only the lines that differ, for people to read."""
    old, new = file.text.splitlines(), file.decoded(content).splitlines()
    shown = []
    for kind, first, last, new_first, new_last in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if kind != "equal":
            shown.append(f"{file.path.name}:{first + 1}")
            shown += [f"- {line}" for line in old[first:last]]
            shown += [f"+ {line}".rstrip() for line in new[new_first:new_last]]
    return "\n".join(shown).expandtabs(4)
