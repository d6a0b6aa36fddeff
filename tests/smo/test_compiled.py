"""The compiled loops on disk: new processes use a copy of the package whose cache we spoil."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import smo

# A loop that compiles quickly, and takes part of its code from another file.
LOOP = """
from smo.compiled import compiled
from smo.kernels.lanes import load, total

@compiled
def add_up(array):
    return total(load(array, 0))
"""
SCRIPT = """
import numpy, smo.loop
total = smo.loop.add_up(numpy.ones(32))
print(total, "loaded" if smo.loop.add_up.dispatcher.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(smo.__file__).parent, tmp_path / "smo", ignore=ignore)
    (package / "loop.py").write_text(LOOP)
    return package


def run(package, script=SCRIPT, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def test_an_edit_to_another_file_is_compiled_in(package):
    assert [run(package), run(package)] == ["32.0 compiled", "32.0 loaded"]
    (lanes,) = package.rglob("lanes.py")
    lanes.write_bytes(lanes.read_bytes().replace(b"fadd(low, high", b"fmul(low, high"))
    assert run(package) == "1.0 compiled"


def test_a_damaged_file_is_replaced(package):
    run(package)
    (file,) = package.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in b"", whole[: len(whole) // 2], whole[:300] + bytes(500) + whole[800:]:
        file.write_bytes(damaged)
        assert run(package) == "32.0 compiled"
    assert run(package) == "32.0 loaded"


def test_a_file_that_can_be_neither_read_nor_written_is_done_without(package):
    run(package)
    (file,) = package.rglob("*.nbc")
    file.unlink()
    file.mkdir()  # permissions would not stop root
    assert run(package) == "32.0 compiled"


def test_a_full_disk_is_done_without(package):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(package, no_room + SCRIPT) == "32.0 compiled"
    assert run(package) == "32.0 compiled"


def test_an_install_with_no_writable_folder_works(package):
    blocked = package / "__pycache__"
    blocked.touch()  # not even root can make a folder where a file is
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(package, **homes) == "32.0 compiled"
