import shlex
from dataclasses import fields

import pytest
import typer

from validation.cli.options import DataOptions, with_option_groups
from validation.readers import Hints, matlab, read_data


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read this text, or these bytes, as a data file."""
    path = tmp_path_factory.mktemp("readers") / "data"

    def read(content, **hints):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(path, Hints(**hints))

    return read


@pytest.fixture(scope="session")
def as_hints():
    """Options as they would be pasted, through the command line's own parser."""
    app, parsed = typer.Typer(add_completion=False), []

    def keep(data: DataOptions) -> None:
        parsed.append(data)

    app.command()(with_option_groups(keep))
    command = typer.main.get_command(app)

    def as_hints(options):
        command.main(shlex.split(options), standalone_mode=False)
        data = parsed.pop()
        given = {f.name: getattr(data, f.name, f.default) for f in fields(Hints)}
        return {name: value for name, value in given.items() if value != getattr(Hints(), name)}

    return as_hints


@pytest.fixture(autouse=True)
def mat_files_in_this_process(request, monkeypatch):
    """A new process for each file is slow. Tests with "damaged" in their name use the real one."""

    def read_here(stream, wanted=""):
        stream.seek(0)
        return matlab.read_variables(stream.read(), wanted)

    if "damaged" not in request.node.name:
        monkeypatch.setattr(matlab, "read_apart", read_here)
