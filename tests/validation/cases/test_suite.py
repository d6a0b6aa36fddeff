import json
import math
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import qp_svm
import validation
from qp_svm.errors import BadInput
from validation.cases import Case, load_cases, save_cases, suite, textbook
from validation.cases.case import fingerprint
from validation.verdict import truth_of

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_cases_are_many_named_explained_and_mostly_small():
    cases = suite()
    names = [case.name for case in cases]
    assert len(set(names)) == len(names) >= 60
    assert all(re.fullmatch(r"[A-Za-z0-9][\w.-]*", name) for name in names)
    assert all(case.reason.endswith(".") for case in cases)
    assert {entry["name"] for entry in textbook()} < set(names)
    assert len({fingerprint(case.problem) for case in cases}) == len(cases)
    sizes = [case.problem.n_rows for case in cases]
    assert sizes == sorted(sizes)
    assert sum(size <= 30 for size in sizes) >= 60
    assert {case.problem.kernel for case in cases} == {"linear", "poly", "rbf", "precomputed"}


def test_selection():
    assert [case.name for case in suite(name="xor")] == ["xor"]  # a whole name, not a part
    assert {case.name for case in suite(name="*xor")} == {"xor", "linear-xor"}
    assert len(suite(name=["cancer", "wine"], exclude="*-rbf")) == 5
    assert {case.problem.C for case in suite(margin="hard")} == {math.inf}
    assert {c.problem.n_rows for c in suite(kernel="rbf", min_rows=13, max_rows=14)} == {13, 14}
    assert all("weights" in case.name for case in suite(weighted=True))
    for selection in ({"name": "nonesuch"}, {"max_rows": 1}, {"margin": "firm"}):
        with pytest.raises(BadInput):
            suite(**selection)


def test_cases_are_what_their_names_say():
    for case in suite(name="*no-free-vector"):
        low, high = truth_of(case.problem).b_interval
        assert low < high
    for case in suite(name="*outliers-at-ends"):
        truth = truth_of(case.problem)
        assert (truth.alpha[truth.support[[0, -1]]] == case.problem.C).all()
    for case in suite(name=["*duplicates", "linear-grid-ties"]):
        assert truth_of(case.problem).alpha_unique is False
    for case in suite(name=["*tiny-C", "linear-large-units", "hard-large-units"]):
        assert truth_of(case.problem).alpha.max() < 1e-5
    assert all(case.problem.n_features > case.problem.n_rows for case in suite(name="*-wide"))


def test_five_line_suite_runs_under_xdist(tmp_path):
    """Each of xdist's workers builds the suite for itself, and they must agree."""
    (tmp_path / "my_svm.py").write_text((EXAMPLES / "my_svm.py").read_text())
    (tmp_path / "test_it.py").write_text(
        "import pytest, validation, my_svm\n"
        'cases = validation.suite(kernel="linear", weighted=False, max_rows=8)\n'
        '@pytest.mark.parametrize("case", cases, ids=str)\n'
        "def test_optimal(case):\n"
        "    p = case.problem; validation.assert_optimal(p, my_svm.fit(p.X, p.y, p.C))\n"
    )
    command = [sys.executable, "-m", "pytest", "-q", "-n", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"{len(suite(kernel='linear', max_rows=8))} passed" in done.stdout, done.stdout


def test_saved_cases_come_back_the_same_with_exact_answers(tmp_path):
    cases = suite(name=["xor", "zero-w", "weights-rbf", "precomputed-laplacian"])
    save_cases(cases, tmp_path)
    again = {case.name: fingerprint(case.problem) for case in load_cases(tmp_path)}
    assert again == {case.name: fingerprint(case.problem) for case in cases}
    saved = json.loads((tmp_path / "xor.json").read_text())
    assert (saved["format_version"], saved["C"]) == (1, "inf")
    assert saved["answer"]["exact"]["alpha"] == ["1/8"] * 4
    assert validation.check(suite(name="xor")[0].problem, saved["answer"]).passed


def test_fractions_survive_and_names_stay_inside_the_folder(tmp_path):
    problem = qp_svm.Problem([["1/3"], [2]], [0, 1], C="2/3")
    names = ["../../up", "..\\up", "a/b", "A_b", "x" * 999, "\0"]
    paths = save_cases([Case(name, "", problem) for name in names], tmp_path / "in")
    assert sorted(paths) == sorted(tmp_path.rglob("*.json"))
    assert len({path.name.lower() for path in paths}) == len(names)
    loaded = load_cases(tmp_path / "in")
    assert {case.name for case in loaded} == set(names)
    assert loaded[0].problem.exact.X[0, 0] == Fraction(1, 3) == loaded[0].problem.exact.C / 2


def test_a_stored_answer_is_not_trusted(tmp_path):
    (path,) = save_cases(suite(name="two-points"), tmp_path)
    wrong = {"alpha": [1, 1], "b": 0}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"answer": wrong}))
    cases = load_cases(tmp_path)
    assert not validation.check_solver(lambda X, y: wrong, cases, shrink=0).passed
    assert validation.check_solver(lambda X, y: (np.full(2, 0.4), -2.2), cases).passed


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        '{"format_version": 3, "X": [[0], [1]], "y": [1, -1], "C": 1}',
        '{"format_version": 1, "X": [[0], [1]], "y": [1, -1]}',
        '{"format_version": 1, "X": [[0], [1]], "y": [1, -1], "C": 1e999999999}',
        '{"format_version": 1, "X": [[0], [1, 2]], "y": [1, -1], "C": 1}',
        '{"format_version": 1, "X": {}, "y": null, "C": []}',
        '{"format_version": 1, "X": [[0], [1]], "y": [1, -1], "C": 1, "name": 3}',
    ],
    ids=range(9),
)
def test_damaged_case_files_are_named(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(BadInput, match=r"bad\.json"):
        load_cases(tmp_path)


def test_one_list_of_exclusions_serves_several_suites():
    listed = ["rbf-tiny-C", "svr-*", "large-poly", "generated-0-1000", "shrunk-wrong-b-0a1b2c"]
    assert suite("basic", exclude=listed) == suite("basic")
    left_out = set(suite("thorough")) - set(suite("thorough", exclude=listed))
    assert [case.name for case in left_out] == ["large-poly"]
    with pytest.raises(BadInput, match="nonesuch"):
        suite("basic", exclude="nonesuch")
