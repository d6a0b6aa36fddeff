"""Register the commands, and turn their errors into exit statuses."""

import errno
import functools
import importlib
import io
import os
import stat
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from qp_svm import __version__
from qp_svm.errors import BadInput, SolverFailed
from validation.cli.config import ConfiguredCommand
from validation.cli.init import InitCommand
from validation.cli.options import with_option_groups
from validation.output import plain

# Each command is a function in its own module: `solve` is in solve.py.
COMMANDS = ("solve", "verify", "init", "check", "compare", "explain", "trace", "sheet", "mark")
_KINDS: dict[str, type[TyperCommand]] = {"init": InitCommand, "check": ConfiguredCommand}

BAD_INPUT, CANNOT_JUDGE, CRASHED, INTERRUPTED, PIPE_CLOSED = 2, 3, 70, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run `qp-svm` with these arguments and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The default encoding may have no α, so use UTF-8 for files and pipes. A terminal keeps
            # its encoding, and gets an escape for each character that it lacks.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    named = [name for name in COMMANDS if name in arguments[:1]]
    try:
        _build_app(named or COMMANDS)(arguments, prog_name="qp-svm")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else CRASHED
    except (Exception, KeyboardInterrupt) as error:
        return _report(error)
    return 0


def _build_app(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in commands:
        command = getattr(importlib.import_module(f"validation.cli.{name}"), name)
        app.command(name, cls=_KINDS.get(name))(_guarded(with_option_groups(command)))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"qp-svm {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Is my SVM solver right? Proved optima, worked derivations, and a verdict with its cause.

    Exit status: 0 passed, 1 a check failed, 2 bad input or usage, 3 cannot judge, 70 our bug.
    """


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Catch errors before Typer does. Typer would give some status 1, which means "failed"."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            try:
                command(**arguments)
            finally:
                sys.stdout.flush()
        except (typer.Exit, typer.BadParameter):
            raise
        except SystemExit as stop:
            # Rich exits in this way when the output pipe is closed.
            if isinstance(stop.__context__, BrokenPipeError):
                raise typer.Exit(PIPE_CLOSED) from None
            raise
        except (Exception, KeyboardInterrupt) as error:
            raise typer.Exit(_report(error)) from None

    return run


def _is_closed_pipe(error: OSError) -> bool:
    """Whether our output pipe was closed. Windows reports that as EINVAL with no file name."""
    if os.name == "nt" and (error.errno, error.filename) == (errno.EINVAL, None):
        return stat.S_ISFIFO(os.fstat(1).st_mode)
    return isinstance(error, BrokenPipeError)


def _report(error: BaseException) -> int:
    """Tell the user what happened, and return the exit status for it."""
    match error:
        case KeyboardInterrupt():
            status, message = INTERRUPTED, "interrupted"
        case OSError() if _is_closed_pipe(error):
            # Send further output nowhere. Otherwise Python prints an error when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return PIPE_CLOSED
        case OSError(filename=str(name), strerror=str(cause)):
            status, message = BAD_INPUT, f"{name}: {cause}"
        case BadInput() | OSError():
            status, message = BAD_INPUT, str(error)
        case MemoryError():
            status, message = BAD_INPUT, "the problem does not fit in this machine's memory"
        case SolverFailed():
            status, message = CANNOT_JUDGE, str(error)
        case _:
            traceback.print_exception(error)
            status, message = CRASHED, "internal error: a bug in qp-svm, and not a verdict"
    print(f"qp-svm: {plain(message)}", file=sys.stderr)
    return status
