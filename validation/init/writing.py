"""Write what `qp-svm init` found: as qp-svm.toml, and as a short report."""

import json
import math
import os
import re
import shlex
import subprocess
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from validation.init import POSTPONED
from validation.init.lines import Line
from validation.init.obstacles import Obstacle
from validation.init.settling import Found, arg_value
from validation.output import plain

_WIDTH = 98
_ABOUT_SUITE = 'Cases that a correct textbook SMO passes. "full" adds those that stress it.'


def config_text(found: Found, options: Mapping[str, Any]) -> str:
    """Return the text of qp-svm.toml. `options` has its other keys and values."""
    lines = [
        "# Written by `qp-svm init`. Read it, and correct what is wrong: `qp-svm check` trusts it.",
        "# Each key is an option of `qp-svm check`.",
        *(line for note in found.notes for line in _comment(note)),
        "",
        f"solver = {_value(found.solver)}",
    ]
    if found.skipped:
        lines += _comment(found.skipped)
        lines.append("skip-demo = true")
    if found.timeout:
        lines.append(f"timeout = {found.timeout}  # seconds for each case: the solver is slow")
    if found.fixed_C not in (None, math.inf):
        lines.append(f"C = {found.fixed_C!r}  # every case gets the solver's own C")
    for key, value in options.items():
        lines += _comment(_ABOUT_SUITE) if (key, value) == ("suite", "everyday") else []
        lines.append(f"{key} = {_value(value)}")
    lines += ["", "# How it is called. A name in braces is that part of each case.", "[arg]"]
    lines += _table(found.args, is_python=False)
    if found.returns:
        lines += ["", "# Where its answer is, with f = w·x + b. Nothing else is read.", "[returns]"]
        lines += _table(found.returns, is_python=True)
    return "\n".join(lines) + "\n"


def _table(entries: Sequence[Line], is_python: bool) -> Iterator[str]:
    for line in entries:
        key = line.key if re.fullmatch(r"[A-Za-z0-9_-]+", line.key) else _value(line.key)
        value = line.value if is_python else arg_value(line.value)
        is_plain = type(value) in (bool, int, float) or (isinstance(value, str) and value.isalpha())
        entry = f"{key} = {_value(value if is_plain else line.value)}"
        if line.comment and len(entry) + len(line.comment) < _WIDTH - 4:
            yield f"{entry}  # {plain(line.comment)}"
        else:
            yield from [*_comment(line.comment), entry]


def _value(value: Any) -> str:
    """Write a value as TOML. JSON's strings, numbers, booleans and lists are valid TOML."""
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(plain(text), _WIDTH)]


def report(found: Found, path: str) -> str:
    lines = [f"Solver     {found.solver}"]
    for title, entries in (("Called as", found.args), ("Read", found.returns)):
        for place, line in enumerate(line for line in entries if line.value != POSTPONED):
            comment = f"   ({line.comment})" if line.comment not in ("", *found.questions) else ""
            lines.append(f"{'' if place else title:<11}{line.key} = {line.value}{comment}")
    notes = [found.skipped] if found.skipped else []
    lines += ["", *notes, *found.notes]
    if found.run is not None and not found.questions:
        lines.append(f"Tried on the smallest cases: {found.run.counts(skipped=False)}.")
    if found.questions:
        lines += [f"You must choose. {question}" for question in found.questions]
        lines.append(f"Wrote {path}. Answer there, under [returns], and then run: qp-svm check")
    else:
        lines.append(f"Wrote {path}. Read it, and then run: qp-svm check")
    return "\n".join(map(plain, lines))


def obstacle_text(obstacle: Obstacle, source: str, name: str, words: Sequence[str]) -> str:
    """Return the message, with a command for each choice.

    Each repeats `words`, the user's options.
    """
    lines = obstacle.preface + str(obstacle).splitlines()
    for option in obstacle.options:
        target = ":".join(filter(None, (source, option.name or name)))
        command = ["qp-svm", "init", target, *words, *option.words]
        lines.append(f"  {option.meaning}:  {_as_command(command)}")
    return "\n".join(map(plain, [*lines, "Nothing was written."]))


def _as_command(words: Sequence[str]) -> str:
    if os.name != "nt":
        return " ".join(map(_quoted, words))
    # PowerShell treats braces outside quotes as code.
    quoted = (subprocess.list2cmdline([word]) for word in words)
    return " ".join(f'"{word}"' if "{" in word and word[0] != '"' else word for word in quoted)


def _quoted(word: str) -> str:
    """Quote for a POSIX shell. Around a single quote, double ones are easier to read."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`!\\]', word) else shlex.quote(word)
