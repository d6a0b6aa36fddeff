"""`--python`: the solver's own interpreter, and what crosses to it.

Set OLD_PYTHON to an interpreter with an old NumPy to try one for real.
"""

import ast
import os
import pickletools
import shutil
import sys
import venv
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from qp_svm.errors import BadInput
from validation import check_solver, suite
from validation.portable import wire

EXAMPLE = Path(__file__).parents[3] / "examples" / "my_svm.py"
CASES = suite(name=["two-points", "li-hang-example", "small-C-misclassifies"])


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment with nothing in it."""
    folder = tmp_path_factory.mktemp("an environment")
    venv.create(folder, symlinks=os.name != "nt")
    return folder


@pytest.fixture
def only_numpy(tmp_path, monkeypatch):
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        if os.name == "nt":  # links need a privilege there, and Wine lacks what `copy2` calls
            shutil.copytree(part, tmp_path / part.name, copy_function=shutil.copyfile)
        else:
            os.symlink(part, tmp_path / part.name)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_its_interpreter_needs_only_numpy(bare, only_numpy, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('a banner', end='')")
    (solver := tmp_path / "solver.py").write_text(
        f"{EXAMPLE.read_text(encoding='utf-8')}\n"
        "import importlib.util\nassert not importlib.util.find_spec('scipy')",
        encoding="utf-8",
    )
    assert check_solver(f"{solver}:fit", CASES, python=bare).count("passed") == 3
    run = check_solver(f"{solver}:fit_mean_b", CASES, python=bare, shrink=1)
    assert not run.passed and f"python={str(bare)!r}" in run.shrunk.test


def test_an_interpreter_that_cannot_serve_is_bad_input(bare, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with pytest.raises(BadInput, match=r"with NumPy: .*No module named 'numpy'"):
        check_solver(f"{EXAMPLE}:fit", CASES, python=bare)
    with pytest.raises(BadInput, match="no program"):
        check_solver(f"{EXAMPLE}:fit", CASES, python=bare / "nonesuch")
    with pytest.raises(BadInput, match="given by name"):
        check_solver(lambda X, y: None, CASES, python=bare)


@pytest.mark.skipif("OLD_PYTHON" not in os.environ, reason="needs another interpreter")
def test_an_old_python_gives_the_same_results():
    ours, theirs = (
        check_solver(f"{EXAMPLE}:fit_mean_b", CASES, python=python, shrink=0).as_json()
        for python in (None, os.environ["OLD_PYTHON"])
    )
    assert [case["message"] for case in ours["cases"]] == [c["message"] for c in theirs["cases"]]
    assert ours.get("findings") == theirs.get("findings")


def test_arrays_travel_whole_and_without_the_names_of_their_libraries():
    arrays = [np.arange(6.0).reshape(2, 3).T, np.array(np.nan), np.array(["α", "bc"]), np.ones(0)]
    arrays += [np.array([True]), np.float32(0.1), np.array([None, 1])]
    rows = sparse.coo_matrix([[0, 1.5], [0, 0]])
    packed = wire.pack({1: arrays, "rows": rows})
    words = {str(argument) for _, argument, _ in pickletools.genops(packed)}
    assert not [word for word in words if word.startswith(("numpy", "scipy"))]
    message = wire.unpack(packed)
    assert repr(message[1]) == repr(arrays) and message[1][0].flags.writeable
    assert message["rows"].toarray().tolist() == [[0, 1.5], [0, 0]]


def test_sparse_rows_arrive_dense_where_there_is_no_scipy(monkeypatch):
    packed = wire.pack(sparse.csr_array([[0, 1.5], [0, 0], [2, 3]]))
    monkeypatch.setitem(sys.modules, "scipy", None)
    assert wire.unpack(packed).tolist() == [[0, 1.5], [0, 0], [2, 3]]


@pytest.mark.parametrize(
    "file", sorted(Path(wire.__file__).parent.glob("*.py")), ids=lambda f: f.name
)
def test_portable_code_keeps_to_python_3_8(file):
    """Its grammar, and the newer habits that parse there and fail only when they run."""
    source = file.read_text(encoding="utf-8")
    for node in ast.walk(ast.parse(source, feature_version=(3, 8))):
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func).rpartition(".")[2]
            assert called not in ("removeprefix", "removesuffix", "pairwise"), node.lineno
            assert called != "zip" or not node.keywords, node.lineno
            if called in ("isinstance", "issubclass"):
                assert not isinstance(node.args[1], ast.BinOp), node.lineno
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            assert not {type(node.left), type(node.right)} & {ast.Dict, ast.DictComp}, node.lineno
    assert "def " not in source or "from __future__ import annotations" in source
