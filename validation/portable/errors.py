"""Describe a solver's exception, and tell whether the solver itself or a library raised it."""

from __future__ import annotations

import dis
import os
import sysconfig
import traceback
from pathlib import Path

OURS = str(Path(__file__).parents[1]) + os.sep
_PACKAGES = (OURS, *(str(Path(OURS).with_name(name)) + os.sep for name in ("qp_svm", "smo")))
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def is_users_file(file: str) -> bool:
    """Return True if the file is not part of qp-svm, Python or an installed library."""
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not file.startswith((*_PACKAGES, "<frozen", *_LIBRARIES))


def describe_error(error: BaseException) -> dict[str, str]:
    """Return the error's message, and the deepest line of the user's code in its traceback."""
    if isinstance(error, SyntaxError) and error.filename:
        where = f"{error.filename}:{error.lineno}: {(error.text or '').strip()[:200]}"
        return {"message": f"{type(error).__name__}: {error.msg}", "where": where}
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((OURS, "<frozen"))
    ]
    own = [f for f in frames if not f.filename.startswith(_LIBRARIES) and f.line] or frames
    where = f"{own[-1].filename}:{own[-1].lineno}: {(own[-1].line or '')[:200]}" if own else ""
    text = " ".join(str(error).split())[:500]
    return {"message": f"{type(error).__name__}: {text}".rstrip(": "), "where": where}


def is_own_raise(error: BaseException, module: str) -> bool:
    """Return True if a `raise` in the solver's own code, in `module`, made this error.

    Only then can NotImplementedError skip a case. From a library, it is a failure.
    """
    last = error.__traceback__
    assert last is not None
    while last.tb_next is not None:
        last = last.tb_next
    code, raised_in = last.tb_frame.f_code, last.tb_frame.f_globals.get("__name__", "")
    if dis.opname[code.co_code[last.tb_lasti]] != "RAISE_VARARGS":
        return False
    same_package = raised_in.partition(".")[0] == module.partition(".")[0]
    in_library = code.co_filename.startswith((*_LIBRARIES, "<frozen"))
    return same_package or not in_library or code.co_filename.startswith(OURS)
