"""`qp-svm.toml`: the options of `qp-svm check`, kept in a file.

Each key is an option's name. The file is turned into words of the command line, so an option means
the same in both places.
"""

import difflib
import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from qp_svm.errors import BadInput
from validation.cli.options import option
from validation.init import POSTPONED, UNANSWERED
from validation.output import plain

CONFIG = Path("qp-svm.toml")
ConfigOption = Annotated[
    Path | None,
    option("--config", "FILE", "Options in TOML. Default: qp-svm.toml, if no solver is given."),
]

_SUBJECTS = {"solver", "command", "answer"}
_DATA = {"data", "points"}
_SELECTION = {"suite", "case", "exclude", "min-rows", "max-rows", "margin", "multiclass", "cases"}


class ConfiguredCommand(TyperCommand):
    """A command that takes from the file each option that the command line does not give."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = options_by_key(self)
        typed = typed_options(self, ctx, args)
        path = Path(typed["config"]) if "config" in typed else CONFIG
        is_wanted = "config" in typed or (CONFIG.exists() and not typed.keys() & _SUBJECTS)
        if not is_wanted or {"-h", "--help"} & set(args):
            return super().parse_args(ctx, args)

        settings = read_config(path, options)
        if not (settings.keys() | typed.keys()) & _SUBJECTS:
            # Otherwise our own SMO would be checked, and its pass be taken for the user's.
            raise BadInput(f"{path} names no solver, command or answer")
        if isinstance(returns := settings.get("returns"), dict) and "returns" not in typed:
            ctx.meta["postponed"] = [part for part in returns if returns[part] == POSTPONED]
            settings["returns"] = {p: text for p, text in returns.items() if text != POSTPONED}
        overridden, words = _overridden(typed), []
        for key, value in settings.items():
            try:
                own = list(_as_words(key, value, options[key], path.parent))
                # Parsed alone, so that a bad value is reported with its key.
                super().parse_args(self.context_class(self, parent=ctx.parent), list(own))
            except BadInput as error:
                raise BadInput(f"{path}: {key}: {error}") from None
            except typer.BadParameter as error:
                raise BadInput(f"{path}: {key} = {value!r}: {error.message}") from None
            if key not in overridden:
                words += _without_names_in(typed, own) if key in ("arg", "sweep") else own
        print(f"Options are read from {plain(path)}.", file=sys.stderr)
        return super().parse_args(ctx, [*words, *args])


def require_nothing_postponed(context: typer.Context) -> None:
    """Refuse a pass while the file has a part that the author has not settled."""
    if parts := context.meta.get("postponed"):
        raise BadInput(
            f'the rest passes, but under [returns] {parts[0]} is still "{POSTPONED}": the comment '
            "above it says what to write"
        )


def options_by_key(command: Any) -> dict[str, Any]:
    """Return a command's options by their long names, without "--". The argument DATA is "data"."""
    options = {}
    for parameter in command.params:
        long_names = [name[2:] for name in parameter.opts if name.startswith("--")]
        options[long_names[0] if long_names else "data"] = parameter
    return options


def typed_options(command: Any, ctx: Any, args: list[str]) -> dict[str, Any]:
    """Return the options on the command line, by key, with their values as they were typed."""
    values, _, _ = command.make_parser(ctx).parse_args(list(args))
    typed = {key: values.get(parameter.name) for key, parameter in options_by_key(command).items()}
    return {key: value for key, value in typed.items() if isinstance(value, str | list | bool)}


def read_config(path: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text: save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f"{path} is not valid TOML: {error}. Text stands in quotes, and a path is written "
            "with /, on Windows too"
        ) from None
    settings = {}
    for spelt, value in written.items():
        key = spelt.replace("_", "-")
        if key not in options or key == "config":
            near = difflib.get_close_matches(key.lower().strip("-"), options.keys() - {"config"}, 1)
            advice = f"did you mean {near[0]}?" if near else "see qp-svm check --help"
            raise BadInput(f"{path}: {spelt} is not an option of qp-svm check; {advice}")
        if key in settings:
            raise BadInput(f"{path} gives {key} twice")
        settings[key] = value
    return settings


def _overridden(typed: Mapping[str, Any]) -> set[str]:
    """Return the file's keys that the command line overrides.

    `arg` and `sweep` are merged by name.
    """
    keys = typed.keys() - {"arg", "sweep"}
    if typed.keys() & _SUBJECTS:
        keys |= _SUBJECTS
    if typed.keys() & {"command", "answer"}:
        keys |= {"python", "skip-demo"}
    if typed.keys() & {"solver", "answer"}:
        keys.add("predict")
    if typed.keys() & _DATA:
        keys |= _DATA | _SELECTION
    if typed.keys() & {"case", "cases"}:  # a case that is asked for by name may be in any suite
        keys.add("suite")
    return keys


def _without_names_in(typed: Mapping[str, Any], words: list[str]) -> list[str]:
    """Drop the file's --arg and --sweep words for each NAME on the command line."""
    names = {pair.partition("=")[0] for key in ("arg", "sweep") for pair in typed.get(key, ())}
    return [word for word in words if word.split("=")[1] not in names]


def _as_words(key: str, value: Any, parameter: Any, folder: Path) -> Iterator[str]:
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise BadInput(f"it takes true or false, not {value!r}")
        yield from [f"--{key}"] if value else parameter.secondary_opts
        return
    texts = list(_as_texts(key, value))
    if key == "returns" and not parameter.multiple:
        texts = [",".join(texts)]
    elif key == "class-weight" and isinstance(value, dict):
        texts = [",".join(f"{label}:{factor}" for label, factor in value.items())]
    elif isinstance(value, list | dict) and not parameter.multiple:
        raise BadInput("it takes one value, not a list or a table")
    for text in texts:
        located = _relative_to(folder, text, key, parameter.metavar)
        yield os.path.join(os.curdir, located) if key == "data" else f"--{key}={located}"


def _as_texts(key: str, value: Any) -> Iterator[str]:
    """Yield a setting's values as text. Each entry of a table becomes NAME=VALUE."""
    if isinstance(value, dict):
        for name, entry in value.items():
            if key == "sweep" and isinstance(entry, list):
                entry = ",".join(map(str, entry))
            yield f"{name}={_answered(entry, name)}"
    elif isinstance(value, list):
        yield from (_answered(entry, "an entry") for entry in value)
    elif isinstance(value, bool):
        raise BadInput("it takes a value, not true or false")
    else:
        yield _answered(value, "it")


def _answered(value: Any, name: str) -> str:
    if value == UNANSWERED:
        raise BadInput(f'{name} is still "{UNANSWERED}": the comment above it says what to write')
    return str(value)


def _relative_to(folder: Path, text: str, key: str, metavar: str | None) -> str:
    """Make a path relative to the folder of qp-svm.toml. Other text is returned unchanged."""
    if metavar in ("FILE", "DIR", "DATA"):
        return str(folder / os.path.expanduser(text))
    source, _, name = text.rpartition(":")
    if key == "solver" and (source.endswith(".py") or (folder / source).is_file()):
        return f"{folder / os.path.expanduser(source)}:{name}"
    is_program_name = Path(text).name == text and not (folder / text).exists()
    if key == "python" and not is_program_name:
        return str((folder / os.path.expanduser(text)).absolute())
    return text
