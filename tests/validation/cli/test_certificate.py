"""`solve --certificate`, and the lone checker. Set GRID_CASES to run more, and the whole suite."""

import decimal
import json
import os
import runpy
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import qp_svm
import validation
from qp_svm import Problem, verify
from qp_svm.data import limits
from qp_svm.data.numerals import fraction_text, to_fraction
from validation.cli import main
from validation.reports.certificate import certificate_text

GRIDS = runpy.run_path(str(Path(__file__).parents[2] / "qp_svm" / "test_formulation_grids.py"))
CASES = int(os.environ.get("GRID_CASES", "8"))
POINTS = ["--points", "3,3,+1; 4,3,+1; 1,1,-1"]


def certificate_of(problem):
    return json.loads(certificate_text(problem), parse_int=str, parse_float=str)


def confirm(problem):
    """Its certificate is accepted, and is refused once its claim is made false."""
    certificate = certificate_of(problem)
    lines = verify.verify(certificate)
    if certificate["objective"] == ["inf", "inf"]:
        assert "not separable" in lines[1]
        false_claims = [
            {"objective": ["0", "1e300"]},
            {"problem": certificate["problem"] | {"C": "1"}},
        ]
    else:
        low, high = map(to_fraction, certificate["objective"])
        speck = Fraction(1, 10**60)
        false_claims = [
            {"objective": [fraction_text(high + speck), "inf"]},
            {"objective": [fraction_text(low - 1), fraction_text(low - speck)]},
        ]
    for claim in false_claims:
        with pytest.raises(verify.Unproved):
            verify.verify(certificate | claim)
    return certificate


@pytest.mark.parametrize("name", [*GRIDS["FORMULATIONS"], "plain"])
def test_grid_problems(name):
    for seed in range(CASES):
        X, y, options = GRIDS["grid_problem"]("class weights" if name == "plain" else name, seed)
        options |= {"class_weight": None} if name == "plain" else {}
        options |= {"kernel": "rbf", "gamma": "1/3"} if seed % 4 == 3 else {}
        try:
            confirm(Problem(X, y, **options))
        except qp_svm.BadNu:
            continue
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


def test_suite_cases():
    cases = validation.suite(svm="all", max_rows=None if "GRID_CASES" in os.environ else 14)
    for case in cases if "GRID_CASES" in os.environ else cases[::5]:
        if case.problem.kernel != "precomputed":
            try:
                confirm(case.problem)
            except Exception as error:
                error.add_note(case.name)
                raise


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("svm", ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"])
def test_a_bounded_truth_of_sparse_rows(monkeypatch, kernel, svm):
    monkeypatch.setattr("qp_svm.data.arrays.MAX_SMALL_CELLS", 0)
    monkeypatch.setattr(limits, "MAX_PRECISE_CELLS", 0)
    monkeypatch.setattr("validation.verdict.truths._start", lambda problem: None)
    rng = np.random.default_rng(0)
    X = (1 + rng.normal(size=(30, 4))) * (rng.random((30, 4)) < 0.7)
    y = np.sign(X[:, 0] - 0.7 + 0.3 * rng.normal(size=30))
    certificate = confirm(Problem(sparse.csr_array(X), y, svm=svm, kernel=kernel, nu=0.6))
    low, high = map(to_fraction, certificate["objective"])
    assert isinstance(certificate["problem"]["X"][0], dict) and 0 < high - low < 1e-3 * abs(high)


@pytest.fixture
def written(tmp_path):
    assert main(["solve", *POINTS, "-C", "inf", "--certificate", str(tmp_path / "proof.json")]) == 0
    return tmp_path / "proof.json"


def changed(path, **changes):
    content = json.loads(path.read_text())
    problem = content["problem"] | changes.pop("problem", {})
    path.write_text(json.dumps(content | changes | {"problem": problem}))
    return str(path)


def test_the_checker_runs_alone_anywhere(written, tmp_path):
    content = json.loads(written.read_text())
    assert (content["alpha"], content["b"]) == (["1/4", "0", "1/4"], "-2")
    assert content["objective"] == ["1/4"] * 2 and content["qp_svm_version"] == qp_svm.__version__
    alone = [sys.executable, "-I", "-S", "-O", shutil.copy(verify.__file__, tmp_path), str(written)]
    result = subprocess.run(alone, capture_output=True, text=True, check=True)
    assert "objective is 1/4" in result.stdout and "w1 is 1/2, w2 is 1/2" in result.stdout
    changed(written, b="-3")
    assert subprocess.run(alone, capture_output=True).returncode == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"alpha": ["1/4", "0", "1/3"]},
        {"alpha": ["1/2", "-1/4", "1/4"]},
        {"alpha": ["0", "0", "0"], "objective": ["inf", "inf"]},
        {"b": "-2.000000000000000000001"},
        {"problem": {"C": 0.2}},
        {"problem": {"y": [1, -1, -1]}},
        {"problem": {"X": [[3, 3], [2, 3], [1, 1]]}},
        {"problem": {"intercept": "none"}},
        {"problem": {"intercept": "penalised"}},
        {"problem": {"sample_weight": [0, 1, 1]}},
        {"problem": {"kernel": "poly", "degree": 1, "gamma": 1, "coef0": -1}},
    ],
    ids=str,
)
def test_a_claim_that_does_not_follow_gives_status_1(written, changes):
    assert main(["verify", changed(written, **changes)]) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"format_version": 9},
        {"alpha": ["1/4"]},
        {"alpha": "025"},
        {"alpha": [True, None, []]},
        {"b": "1e999999999"},
        {"b": "1/0"},
        {"b": float("nan")},
        {"objective": "01"},
        {"objective": ["1/4"]},
        {"digits": 10**9},
        {"problem": {"kernel": "sigmoid"}},
        {"problem": {"kernel": "poly", "degree": 10**6}},
        {"problem": {"kernel": "rbf", "gamma": -1}},
        {"problem": {"svm": "nu-svc"}},
        {"problem": {"C": -1}},
        {"problem": {"sample_weight": [1, -1, 1]}},
        {"problem": {"sample_weight": [1, 1, 0]}},
        {"problem": {"class_weight": {"0": 2}}},
        {"problem": {"X": [[3, 3], [4], [1, 1]]}},
        {"problem": {"X": [[3, 3], [4, "1/" + "7" * 9000], [1, 1]]}},
        {"problem": {"X": [1, 2, 3]}},
    ],
    ids=lambda changes: str(changes)[:50],
)
def test_a_damaged_certificate_gives_status_2(written, changes, capsys):
    assert main(["verify", changed(written, **changes)]) == 2
    assert "cannot be checked" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"[" * 10**5, b"\xff\xfe\xfd", b'{"a": 1}'], ids=len
)
def test_a_file_that_is_no_certificate_gives_status_2(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert main(["verify", str(tmp_path / "file")]) == 2


def test_an_oversized_file_is_refused(written, monkeypatch, capsys):
    monkeypatch.setattr(verify, "MAX_BYTES", 100)
    assert main(["verify", str(written)]) == 2 and "larger" in capsys.readouterr().err


def test_numbers_that_overflow_are_refused(written, monkeypatch):
    monkeypatch.setattr(decimal.DefaultContext, "Emax", 100)  # so that short numbers reach it
    assert main(["verify", changed(written, b="1e999", problem={"C": 1})]) == 2


def test_the_largest_C_has_a_certificate():
    confirm(Problem([[0], [0], [1]], [1, -1, 1], 1e149, "rbf", sample_weight=[1e5, 1e5, 1]))


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([1, 1, -1, -1], {"svm": "nu-svc"}, "not divided by rho"),
        ([1, 1, -1, -1], {"C": "inf", "intercept": "none"}, "not separable without an intercept"),
        ([0, 1, 0, 2], {"C": "inf"}, "Two of the classes are not separable"),
        ([0, 1, 0, 2], {}, "sum over the pairs"),
    ],
)
def test_it_says_which_problem_its_sentences_are_about(y, options, words):
    lines = verify.verify(certificate_of(Problem([[1], [2], [4], [5]], y, **options)))
    assert words in " ".join(lines)


def test_a_long_check_says_how_long_it_will_take(monkeypatch, capsys):
    certificate = certificate_of(Problem([[0], [1]], [0, 1], kernel="rbf"))
    monkeypatch.setattr(verify.time, "monotonic", iter([0, 90]).__next__)
    verify.verify(certificate)
    monkeypatch.undo()
    assert "3.0 minutes" in capsys.readouterr().err


def test_data_that_is_not_separable_has_a_certificate_too(tmp_path, capsys):
    proof = str(tmp_path / "proof.json")
    assert main(["solve", "--points", "0,1; 1,-1; 2,1", "-C", "inf", "--certificate", proof]) == 2
    capsys.readouterr()
    assert main(["verify", proof]) == 0 and "not separable" in capsys.readouterr().out


def test_the_path_in_json(capsys):
    assert main(["solve", "--points", "1,1,1; -1,1,-1; 1,-1,-1", "--path", "--json"]) == 0
    small, large = json.loads(capsys.readouterr().out)["path"]
    assert (small["C"], large["C"]) == (["0", "1"], ["1", "inf"])
    assert small["alpha_slope"] == large["alpha"] == ["1", "1/2", "1/2"]
