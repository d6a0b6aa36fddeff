"""`--predict` judges a program's own predictions, and a crash names its signal."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from qp_svm import BadInput, Problem
from validation import check_solver
from validation.solvers.printed import error_line, excerpt

PYTHON = f'"{sys.executable}" -S'
TRAIN = f"{PYTHON} train.py {{data}} {{answer}} {{libsvm_options}}"
PREDICT = f"{PYTHON} predict.py {{points}} {{answer}} {{predictions}}"
X = np.random.default_rng(0).normal(size=(9, 3)).round(2)
RBF = {"C": 3, "kernel": "rbf", "gamma": 0.5}
TWO_CLASSES = Problem(X, [1, -1, 1, 1, -1, -1, 1, -1, 1], **RBF)
REGRESSION = Problem(X, X[:, 0] - X[:, 1], svm="epsilon-svr", epsilon=0.1, **RBF)

PREDICTOR = """
import math, sys
def point(words):
    return {int(word.split(":")[0]): float(word.split(":")[1]) for word in words}
head, vectors = open(sys.argv[2]).read().split("SV\\n")
rho = float(head.split("rho ")[1].split()[0])
with open(sys.argv[3], "w") as out:
    for line in open(sys.argv[1]):
        z, f = point(line.split()[1:]), -rho
        for coef, *words in map(str.split, vectors.splitlines()):
            x = point(words)
            distance = sum((x.get(i, 0) - z.get(i, 0)) ** 2 for i in x.keys() | z.keys())
            f += float(coef) * math.exp(-0.5 * distance)
        print(f if "svr" in head else 1 if f > 0 else -1, file=out)
"""


def model_text(problem):
    if problem.is_regressor:
        fitted, head = SVR(**RBF, tol=1e-8).fit(X, problem.y), "svm_type epsilon_svr\nnr_class 2\n"
    else:
        fitted = SVC(**RBF, tol=1e-8).fit(X, problem.y)
        head = "svm_type c_svc\nnr_class 2\nlabel 1 -1\nnr_sv {1} {0}\n".format(*fitted.n_support_)
    head += f"kernel_type rbf\ngamma 0.5\ntotal_sv {len(fitted.support_)}\n"
    lines = [
        f"{coef} 1:{x[0]} 2:{x[1]} 3:{x[2]}\n"
        for coef, x in zip(fitted.dual_coef_[0], fitted.support_vectors_, strict=True)
    ]
    return f"{head}rho {-fitted.intercept_[0]}\nSV\n{''.join(reversed(lines))}"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Train writes the right answer; `predictor` is the source of the program that predicts."""
    monkeypatch.chdir(tmp_path)

    def check(problem, predictor=PREDICTOR, answer=None, predict=PREDICT, **options):
        Path("model").write_text(answer or model_text(problem))
        Path("train.py").write_text(
            "import sys; open(sys.argv[2], 'w').write(open('model').read())"
        )
        Path("predict.py").write_text(predictor)
        return check_solver(command=TRAIN, predict=predict, cases=problem, shrink=0, **options)

    return check


@pytest.mark.parametrize("problem", [TWO_CLASSES, REGRESSION], ids=["labels", "values"])
def test_a_kernel_that_is_wrong_only_for_other_sparsity_fails(check, problem):
    right = check(problem)
    assert right.passed and "predictions not judged" not in right.covers
    wrong = check(problem, PREDICTOR.replace("x.keys() | z.keys()", "z"))
    assert [finding.code for finding in wrong.findings] == ["wrong-prediction"]
    assert [gap.name for gap in wrong.cases[0].report.failed_gaps] == ["predict"]


def test_without_it_the_verdict_says_so_and_a_baseline_misses_it(check):
    Path("baseline.json").write_text(json.dumps(check(REGRESSION).as_json()))
    run = check(REGRESSION, predict=None, baseline="baseline.json")
    assert "predictions not judged" in run.covers and "--predict" in run.changes.worse["problem-1"]


@pytest.mark.parametrize(
    ("old", "new", "code", "fact"),
    [
        ("else -1", "else 0", "wrong-prediction", "predicts 0"),
        ("else -1", "else math.nan", "wrong-prediction", "predicts nan"),
        ("else -1", "else 'no'", "error", "'no'"),
        ("open(sys.argv[1])", "list(open(sys.argv[1]))[:5]", "error", "5 lines"),
        ("import math, sys", "raise SystemExit", "error", "no file"),
        ("import math, sys", "raise SystemExit(77)", "error", "status 77"),
    ],
)
def test_predictions_that_cannot_be_read_never_pass(check, old, new, code, fact):
    (finding,) = check(TWO_CLASSES, PREDICTOR.replace(old, new)).findings
    assert finding.code == code and fact in finding.message


def test_the_vote_of_several_classes_is_judged(check):
    problem = Problem([[0], [2], [4]], [0, 1, 2], C=10)
    answer = json.dumps({"w": [[1], [0.5], [1]], "b": [-1, -1, -3]})
    predictor = """import sys
xs = [float(line.partition(":")[2] or 0) for line in open(sys.argv[1])]
open(sys.argv[3], "w").writelines(f"{(x > 1) + (x > %s)}\\n" for x in xs)"""
    assert check(problem, predictor % 3, answer).passed
    assert check(problem, predictor % 2.2, answer).findings[0].code == "wrong-prediction"


def test_an_answer_without_b_cannot_vouch_for_predictions(check):
    problem, answer = Problem([[0], [2]], [-1, 1]), json.dumps({"alpha": [0.5, 0.5]})
    ones = "import sys; open(sys.argv[3], 'w').writelines('1\\n' for _ in open(sys.argv[1]))"
    assert check(problem, ones, answer).verdict == "cannot-judge"


@pytest.mark.parametrize(
    ("predict", "fact"),
    [("echo {points} {answer}", "must hold"), ("nonesuch {points} {answer} {predictions}", "run")],
)
def test_a_predict_command_that_cannot_run_is_bad_input(check, predict, fact):
    with pytest.raises(BadInput, match=fact):
        check(TWO_CLASSES, predict=predict)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("start", ["exec ", "true && "], ids=["alone", "under the shell"])
def test_a_crash_names_its_signal(check, start):
    predictor = "import os, signal; os.kill(os.getpid(), signal.SIGSEGV)"
    run = check(TWO_CLASSES, predictor, predict=f"{start}{PREDICT}; exit $?")
    assert "SIGSEGV" in run.cases[0].message and "--predict" in run.cases[0].message


def test_a_sanitizers_summary_is_the_cause():
    summary = "SUMMARY: AddressSanitizer: heap-use-after-free cache.cpp:31 in column"
    dump = [f"=>0x{row:x}: fa fa" for row in range(30)]
    lines = ["==7==ERROR: AddressSanitizer: on address 0x60a", summary, *dump]
    assert error_line(lines) == excerpt(lines)[-1] == summary
