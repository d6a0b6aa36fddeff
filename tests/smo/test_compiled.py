"""The compiled loops on disk: new processes use a copy of the package whose cache we spoil."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import smo
from smo.__main__ import run_every_loop
from smo.compiled import NOTICE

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


def test_a_new_install_of_the_same_source_keeps_what_was_compiled(package):
    run(package)
    for file in package.rglob("*.py"):
        os.utime(file, (10**9, 10**9))
    assert run(package) == "32.0 loaded"


def test_only_a_terminal_is_told_that_it_compiles(package):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command, environment = (
        [sys.executable, "-B", "-c", SCRIPT],
        os.environ | {"NUMBA_CACHE_DIR": ""},
    )
    options = {"cwd": package.parent, "env": environment, "check": True}
    for _ in "compiled", "loaded":
        subprocess.run(command, stderr=theirs, **options)
    os.write(theirs, b".")
    assert os.read(ours, 1000).decode().count(NOTICE) == 1
    os.close(ours), os.close(theirs)
    shutil.rmtree(package / "__pycache__")
    assert subprocess.run(command, capture_output=True, **options).stderr == b""


def test_the_bits_do_not_depend_on_what_was_compiled_before(tmp_path):
    script = """
import smo, numpy
X = numpy.random.default_rng(0).normal(size=(100, 45))
bits = smo.solve(X, X[:, 0] > 0, kernel="rbf", tol=1e-3).alpha.tobytes().hex()
"""
    run_every_loop()
    exec(script, here := {})
    fresh = run(Path(smo.__file__).parent, script + "print(bits)", NUMBA_CACHE_DIR=str(tmp_path))
    assert fresh == here["bits"]


def test_python_m_smo_leaves_nothing_to_compile():
    script = """
import gc, numba, numpy, scipy.sparse, smo, smo.__main__
def variants():
    loops = [x for x in gc.get_objects() if isinstance(x, numba.core.dispatcher.Dispatcher)]
    return [len(loop.signatures) for loop in loops if loop.__module__.startswith("smo.")]
smo.__main__.run_every_loop()
before = variants()
X = numpy.random.default_rng(1).normal(size=(90, 200))
X.flags.writeable = False
for data in X[:, :3], numpy.asfortranarray(X), scipy.sparse.csc_matrix(X * (X > 1)):
    for kernel in "linear", "rbf", "poly", lambda A, B: A @ B.T:
        for svm in "c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class":
            for tol, classes in (1e-3, 9), (1e-3, 2), (1e-7, 2):
                y = numpy.arange(90) % classes
                result = smo.solve(data, y, 0.1, kernel, svm=svm, nu=0.99, tol=tol)
                result.predict(data), result.predict(data[:1])
print(min(before), sum(variants()) - sum(before))
"""
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, text=True).split() == ["1", "0"]
