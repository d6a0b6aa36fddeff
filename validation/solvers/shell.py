"""What differs between the shells that run a command: /bin/sh, and cmd.exe on Windows."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

_IS_WINDOWS = os.name == "nt"
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # ${C} is the shell's own variable
_PLAIN_WORD = re.compile(r"[\w.+/:@-]+")
_PLAIN_WINDOWS_PATH = re.compile(r"[\w.:~\\-]+")
_FOLDER = "QP_SVM_FOLDER"
_CMD_WORDS = ("call", "cd", "copy", "echo", "exit", "for", "if", "pushd", "set", "start", "type")


def names_in(template: str) -> set[str]:
    return set(_PLACEHOLDER.findall(template))


def is_plain(word: str) -> bool:
    """Return True if the word has no character that is special to any shell."""
    return _PLAIN_WORD.fullmatch(word) is not None


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """Make a temporary folder. Except on Windows, its path never needs quotes in a shell."""
    parent = tempfile.gettempdir()
    parent = parent if _IS_WINDOWS or shlex.quote(parent) == parent else "/tmp"
    # Windows may hold a file for a moment after the process that had it open has gone.
    return tempfile.TemporaryDirectory(prefix="qp-svm-", dir=parent, ignore_cleanup_errors=True)


def fill(template: str, values: Mapping[str, str | Path]) -> tuple[str, dict[str, str]]:
    """Fill in the placeholders.

    Returns the command, and the environment variables that it needs.
    """
    variables = {}

    def filled(found: re.Match[str]) -> str:
        value = values.get(found[1], found[0])
        if isinstance(value, str) or not _IS_WINDOWS or _PLAIN_WINDOWS_PATH.fullmatch(str(value)):
            return str(value)
        # The path has the user's name, which may have special characters. A quoted variable is
        # safe.
        variables[_FOLDER] = str(value.parent)
        quote = "" if template.count('"', 0, found.start()) % 2 else '"'
        return f"{quote}%{_FOLDER}%\\{value.name}{quote}"

    return _PLACEHOLDER.sub(filled, template), variables


def could_not_run(template: str, status: int) -> bool:
    """Whether the shell, and not the solver, gave this status."""
    if not _IS_WINDOWS:
        return status in (126, 127)  # "cannot execute" and "not found"
    # cmd.exe gives 1 for a program that it does not find, as a solver that fails may.
    program = re.split(r'"' if template.startswith('"') else r"\s", template.strip('" '))[0]
    is_own_word = program.lower() in _CMD_WORDS or program.startswith(("(", "@", "%"))
    return status == 9009 or (status == 1 and not is_own_word and not shutil.which(program))
