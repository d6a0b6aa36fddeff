"""Model files state their own problem.

Those in `models/` were written by LIBSVM 3.24 and LIBLINEAR 2.3.0, at a tight tolerance.
"""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from qp_svm import Problem, solve
from validation import check
from validation.answers import stated_problem
from validation.cli import main

FOLDER = Path(__file__).with_name("models")
MODELS = {  # the data, and what the file lacks
    "c-svc": ("three", {"-C": 2}),
    "nu-svc": ("three", {"--nu": 0.6}),
    "one-class": ("two", {"--nu": 0.35}),
    "epsilon-svr": ("three", {"-C": 2, "--epsilon": 0.3}),
    "nu-svr": ("three", {"-C": 2, "--nu": 0.3}),
    "gram": ("gram", {"-C": 0.2}),  # seven of ten rows, out of order
    "gram-two": ("gram-two", {"-C": 0.2}),
    "hinge": ("two", {"-C": 0.2}),
    "squared": ("three", {"-C": 0.2}),
    "linear-svr": ("three", {"-C": 0.2, "--epsilon": 4}),
}


def run(name, options=None, model=None, data=None):
    """The exit status, and the report on one line."""
    data = data or FOLDER / f"{MODELS[name][0]}.txt"
    words = [
        str(word)
        for pair in (MODELS[name][1] | (options or {})).items()
        if pair[1]
        for word in pair
    ]
    arguments = ["check", str(data), "--answer", str(model or FOLDER / f"{name}.model"), *words]
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        status = main(arguments)
    return status, " ".join(output.getvalue().split())


def refusal(*arguments, **keywords):
    status, text = run(*arguments, **keywords)
    assert status == 2, text
    return text


def edited(tmp_path, name, edit):
    (tmp_path / name).write_text(edit((FOLDER / name).read_text()))
    return tmp_path / name


@pytest.mark.parametrize("name", MODELS)
def test_it_passes_with_only_what_it_lacks_and_fails_against_another_value(name):
    status, text = run(name, {"--tol": 1e-4})
    assert status == 0 and "assumed" not in text, text
    for option, value in MODELS[name][1].items():
        status, text = run(name, {option: 0.7 * value})
        assert status == 1 and f"wrong-{option.lstrip('-')}" in text, text


def test_a_default_is_said_to_be_assumed(tmp_path):
    status, text = run("nu-svr", {"--nu": None})
    assert status == 1 and "ν = 0.5 assumed: give --nu" in text and "with ν = 0.3" in text
    lopsided = edited(tmp_path, "three.txt", lambda text: text + "7 1:9\n" * 9)
    assert "give --nu" in refusal("nu-svc", {"--nu": None}, data=lopsided)
    (tmp_path / "data").write_text("1 1:3 2:3\n1 1:4 2:3\n-1 1:1 2:1\n")
    (tmp_path / "model").write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\n"
        "nr_sv 1 1\nSV\n0.25 1:3 2:3\n-0.25 1:1 2:1\n"
    )
    status, text = run("c-svc", {"-C": None}, tmp_path / "model", tmp_path / "data")
    assert status == 0 and "C = 1 assumed" in text


def test_an_option_that_contradicts_the_file_is_reported():
    for name, option, value, code in [
        ("c-svc", "--gamma", 0.2, "wrong-kernel"),
        ("nu-svr", "--kernel", "linear", "wrong-kernel"),
        ("hinge", "--intercept", "free", "no-intercept"),
        ("squared", "--loss", "hinge", "squared-hinge"),
    ]:
        status, text = run(name, {option: value})
        assert status == 1 and code in text and f"states another problem: {option}" in text, text
    assert "model is of epsilon-svr, and the problem is nu-svr" in refusal(
        "epsilon-svr", {"--svm": "nu-svr", "--epsilon": None}
    )
    assert "LIBLINEAR model is linear" in refusal("hinge", {"--kernel": "rbf"})


@pytest.mark.parametrize("name", ["nu-svc", "squared"])
def test_comments_and_blank_lines_may_come_first(name, tmp_path):
    model = edited(tmp_path, f"{name}.model", lambda text: f"# made\n\n#today\n{text}")
    assert run(name, model=model)[0] == 0


def test_the_pair_at_fault_is_named_by_its_labels(tmp_path):
    """The file's order is 7, 2, 5, so its second rho is that of 7 and 5."""
    model = edited(tmp_path, "c-svc.model", lambda text: re.sub(r"(rho \S+) \S+", r"\1 0.9", text))
    status, text = run("c-svc", model=model)
    assert status == 1 and "1 of 3 two-class problems failed: classes 5 and 7" in text


@pytest.mark.parametrize("name", ["hinge", "gram-two"])
@pytest.mark.parametrize("positive", [2, 7])
def test_either_class_may_be_called_positive(name, positive):
    assert run(name, {"--positive": positive})[0] == 0


def test_indexes_count_as_in_the_data_file(tmp_path):
    """No support vector has an index 0, and yet the file counts from 0."""
    (tmp_path / "data").write_text("1 1:1\n1 0:5 1:4\n-1 1:-1\n")
    model = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    (tmp_path / "model").write_text(model + "nr_sv 1 1\nSV\n0.5 1:1\n-0.5 1:-1\n")
    assert run("c-svc", {}, tmp_path / "model", tmp_path / "data")[0] == 0
    from_zero = edited(
        tmp_path, "c-svc.model", lambda t: t.replace(" 1:", " 0:").replace(" 2:", " 1:")
    )
    assert "count from 1 to 2" in refusal("c-svc", model=from_zero)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("hinge", "L2R_L1LOSS_SVC_DUAL", "L2R_LR", "solver_type is 'L2R_LR'"),
        ("hinge", "label 7 2", "label 3 4", "--model-labels=3:2,4:7"),
        ("hinge", "nr_feature 2", "nr_feature 3", "3 features"),
        ("squared", "bias 2", "bias -1", "promises 2 lines"),
        ("c-svc", "nr_sv ", "nr_sv 9", "total_sv"),
        ("gram-two", "nr_sv ", "nr_sv 1", "total_sv"),
        ("gram-two", "nr_sv ", "nr_sv -", "total_sv"),
        ("gram-two", "nr_sv ", "probA ", "'nr_sv'"),
        ("one-class", "rho ", "rho inf\nprobA ", "and has 'rho inf'"),
        ("one-class", "rho ", "made today\nrho ", "'made'"),
        ("one-class", "rho ", "rho 1\nrho ", "two lines 'rho'"),
        ("one-class", "nr_class 2", "rho 1\nnr_class 2", "'nr_class' above"),
        ("one-class", "nr_class 2", "nr_class 1", "nr_class is 1"),
        ("linear-svr", "nr_class 2", "nr_class 3", "nr_class is 3"),
        ("one-class", "SV\n", "SV\n\n", "line 8"),
        ("one-class", " 1:", " 2:", "must rise"),
        ("c-svc", " 1:", " 1:0_", "in numbers"),
        ("nu-svc", "degree 2", "degree 2e0", "whole"),
        ("hinge", "label 7 2", "label 7.0 2.0", "whole"),
        ("hinge", "label 7 2", "label 7 7", "twice"),
        ("gram", "0:9", "0:2", "0:i of a row of this data"),
    ],
)
def test_what_does_not_fit_is_refused(name, old, new, cause, tmp_path):
    assert cause in refusal(
        name, model=edited(tmp_path, f"{name}.model", lambda text: text.replace(old, new))
    )


@pytest.mark.parametrize("line", ["coef0 null", "degree 2.5", "probA 1 2", "probB x"])
def test_an_unused_line_that_libsvm_cannot_load_is_refused(line, tmp_path):
    def with_line(line):
        return edited(tmp_path, "gram-two.model", lambda t: t.replace("nr_sv", f"{line}\nnr_sv"))

    assert line in refusal("gram-two", model=with_line(line))
    assert run("gram-two", model=with_line(f"{line.split()[0]} 2"))[0] == 0


def test_indexes_that_descend_are_refused(tmp_path):
    model = edited(tmp_path, "c-svc.model", lambda t: re.sub(r"(1:\S+) (2:\S+)", r"\2 \1", t))
    assert "must rise" in refusal("c-svc", model=model)


@pytest.mark.parametrize("name", ["c-svc", "gram-two", "hinge", "squared"])
def test_other_labels_need_the_users_word(name, tmp_path):
    """The data's are 2, 5 and 7."""

    def recoded(text):
        codes = str.maketrans("257", "123")
        return re.sub(r"label .*", lambda line: line[0].translate(codes), text)

    model = edited(tmp_path, f"{name}.model", recoded)
    advice = re.search(r"--model-labels=(\S+)", refusal(name, model=model))[1]
    assert run(name, {"--model-labels": advice}, model)[0] == 0
    swapped = advice.translate(str.maketrans("27", "72"))
    assert run(name, {"--model-labels": swapped}, model)[0] != 0
    for wrong in ("1:2", "1:2,2:2,3:2", "1:2,1:7", "one"):
        assert "--model-labels" in refusal(name, {"--model-labels": wrong}, model)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_models_function_is_that_of_its_rounded_support_vectors(classes, tmp_path):
    """LIBSVM saves 8 digits, which is too few for a column of Unix seconds."""
    for start, verdict in ((0.123456789, "passed"), (1.7e9, "failed")):
        X, labels = start + np.array([[1.0], [40.0], [1030.0]])[:classes], range(classes)
        problem = Problem(X, labels, C=9, kernel="rbf", gamma=1e-3)
        truth = solve(problem)
        coef = -np.reshape(truth.dual_coef, (-1, classes))
        pairs = [(0,), (0,)] if classes == 2 else [(0, 1), (0, 2), (1, 2)]
        lines = [
            "svm_type c_svc\nkernel_type rbf\ngamma 0.001",
            f"nr_class {classes}\ntotal_sv {classes}\nnr_sv{' 1' * classes}",
            f"rho {' '.join(map(str, np.ravel(truth.b)))}\nlabel {' '.join(map(str, labels))}\nSV",
            *(f"{' '.join(map(str, coef[own, i]))} 1:{X[i, 0]:.8g}" for i, own in enumerate(pairs)),
        ]
        (tmp_path / "model").write_text("\n".join(lines) + "\n")
        report = check(problem, tmp_path / "model")
        assert report.verdict == verdict and "rounded" in " ".join(report.notes)


def test_liblinear_does_not_record_its_option_R(tmp_path):
    """Both files are as LIBLINEAR writes them for -s 2 -B 1, with -R and without."""
    (tmp_path / "data").write_text("1 1:3\n-1 1:1\n")
    head = "solver_type L2R_L2LOSS_SVC\nnr_class 2\nlabel 1 -1\nnr_feature 1\nbias 1\nw\n"
    for intercept, weights in (("free", "0.8\n-1.6\n"), ("penalised", "0.48780488\n-0.7804878\n")):
        (tmp_path / "model").write_text(head + weights)
        files = tmp_path / "model", tmp_path / "data"
        status, text = run("hinge", {"-C": 1}, *files)
        assert status == (intercept == "free") and "penalised intercept assumed" in text
        status, text = run("hinge", {"-C": 1, "--intercept": intercept}, *files)
        assert status == 0 and "assumed" not in text and "another problem" not in text
    assert "assumed" not in run("squared")[1]  # -R needs a bias of 1


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("two", "--kernel rbf"),
        ("two", "--kernel poly --degree 2 --gamma 1/3 --coef0 1 -C 1/7 --class-weight 7:1/3"),
        ("two", "--intercept penalised --intercept-scaling 3 --loss squared-hinge"),
        ("two", "--kernel rbf -C inf"),
        ("two", "--svm one-class --nu 0.3"),
        ("two", "--svm nu-svc --nu 0.6 --kernel rbf"),
        ("three", "--svm nu-svr --nu 0.3 -C 3"),
        ("three", "--svm epsilon-svr --epsilon 0.7"),
        ("three", "--kernel rbf -C 5 --class-weight balanced"),
    ],
)
def test_our_own_solution_states_its_problem(data, options, tmp_path, capsys):
    data, saved = str(FOLDER / f"{data}.txt"), tmp_path / "solution.json"
    assert main(["solve", data, *options.split(), "--json"]) == 0
    saved.write_text(capsys.readouterr().out)
    assert main(["check", data, "--answer", str(saved), "--tol", "1e-9"]) == 0
    assert "another problem" not in capsys.readouterr().out
    assert main(["check", data, "--answer", str(saved), "--kernel", "rbf", "--gamma", "9"]) == 1
    assert "another problem" in " ".join(capsys.readouterr().out.split())


def test_our_own_solution_states_its_positive_class(tmp_path, capsys):
    points, saved = ["--points", "3,a; 4,a; 1,b; 0,c; -1,c; 2,b"], tmp_path / "solution.json"
    assert main(["solve", *points, "--positive", "a", "--json"]) == 0
    saved.write_text(capsys.readouterr().out)
    assert main(["check", *points, "--answer", str(saved)]) == 0
    assert main(["check", *points, "--answer", str(saved), "--positive", "c"]) == 1


def test_model_labels_may_name_classes_that_are_equal_as_numbers(tmp_path):
    model = tmp_path / "model"
    header = "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 2\nnr_feature 1\nbias -1\n"
    model.write_text(f"{header}w\n1\n")
    data = ["--points", "1,1.1; -1,1.10", "--label", "2", "--text-labels"]
    command = ["check", *data, "--answer", str(model)]
    assert main([*command, "-C", "1", "--model-labels", "1:1.1,2:1.10"]) == 0
    assert main([*command, "-C", "1", "--model-labels", "1:1.10,2:1.1"]) == 1


def test_what_a_file_states():
    assert stated_problem(FOLDER / "nu-svc.model") == {
        "svm": "nu-svc",
        "kernel": "poly",
        "degree": 2,
        "gamma": 0.5,
        "coef0": 1,
    }
    assert stated_problem(FOLDER / "squared.model")["intercept_scaling"] == 2
