import json
import sys
from pathlib import Path

import pytest

from validation.cli import main

SOLVER = """
def fit(X, y, C, b=0, other=0):
    return {"alpha": [0.25, 0, 0.25], "b": b + other}
"""
POINTS = "3,3,+1; 4,3,+1; 1,1,-1"
RIGHT = f'solver = "my.py:fit"\npoints = "{POINTS}"\nshrink = 0\nwatch = 0\n'
ARGS = "[arg]\nb = -1\nother = -1\n"


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(SOLVER)

    def run(config, *arguments):
        if config is not None:
            Path("qp-svm.toml").write_text(config, encoding="utf-8")
        return main(["check", *arguments]), *capsys.readouterr()

    return run


def test_the_file_is_read_when_no_solver_is_given(check):
    status, out, err = check("\ufefftol = 1e-4\nstrict = true\n" + RIGHT + ARGS, "--json")
    report = json.loads(out)
    assert (status, report["tol"], report["strict"]) == (0, 1e-4, True)
    assert report["solver"] == "my.py:fit" and "qp-svm.toml" in err


def test_the_command_line_wins_and_replaces_only_the_arguments_that_it_names(check):
    config = "tol = 1e-4\n" + RIGHT + "[arg]\nb = -1\nother = 5\n"
    status, out, _ = check(config, "--json", "--tol", "0.1", "--arg", "other=-1")
    assert (status, json.loads(out)["tol"]) == (0, 0.1)


def test_data_on_the_command_line_replaces_the_choice_of_cases(check):
    assert check('solver = "my.py:fit"\nsuite = "basic"\n' + ARGS, "--points", POINTS)[0] == 0


def test_the_file_is_not_read_beside_a_solver_unless_it_is_named(check):
    Path("a.json").write_text('{"alpha": [0.25, 0, 0.25], "b": -2}')
    assert check("not TOML", "--answer", "a.json", "--points", POINTS)[0] == 0
    assert check("not TOML", "--help")[0] == 0
    status, out, _ = check(RIGHT, "--answer", "a.json", "--config", "qp-svm.toml", "--json")
    assert (status, json.loads(out)["solver"]) == (0, "a.json")


def test_paths_start_from_the_file(check):
    folder = Path("a folder")
    folder.mkdir()
    Path("my.py").rename(folder / "my.py")
    (folder / "three.csv").write_text("3,3,1\n4,3,1\n1,1,-1\n")
    (folder / "ci.toml").write_text(
        'solver = "my.py:fit"\ndata = "three.csv"\njunit = "out.xml"\narg = ["b=-2"]\n'
        f'python = "{Path(sys.executable).as_posix()}"'
    )
    assert check(None, "--config", str(folder / "ci.toml"))[0] == 0
    assert (folder / "out.xml").exists()


@pytest.mark.parametrize(
    ("config", "facts"),
    [
        (RIGHT + "max_row = 3", ["max_row", "max-rows"]),
        (RIGHT + "[tool]\nx = 3", ["tool"]),
        (RIGHT + 'config = "other.toml"', ["config"]),
        (RIGHT + 'tol = "small"', ["tol", "small"]),
        (RIGHT + "tol = [1, 2]", ["tol", "one value"]),
        (RIGHT + "tol = true", ["tol"]),
        (RIGHT + 'strict = "yes"', ["strict", "yes"]),
        (RIGHT + 'suite = "some"', ["suite", "some"]),
        (RIGHT + "max-rows = 3\nmax_rows = 4", ["max-rows", "twice"]),
        (RIGHT + '[arg]\nb = "?"', ["arg", "b", "?"]),
        ('solver = "C:\\Users\\my.py:fit"', ["line 1", "/"]),
        ("tol = 0.1", ["no solver"]),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(check, config, facts):
    status, _, err = check(config)
    assert status == 2
    assert all(fact in err for fact in ["qp-svm.toml", *facts])


def test_a_file_that_cannot_be_read_is_refused(check):
    status, _, err = check(None, "--config", "missing.toml")
    assert status == 2 and "missing.toml" in err
    Path("qp-svm.toml").write_text(RIGHT, encoding="utf-16")
    status, _, err = check(None)
    assert status == 2 and "UTF-8" in err
