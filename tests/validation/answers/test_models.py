"""Model files state their own problem.

Those in `models/` were written by LIBSVM 3.24 and LIBLINEAR 2.3.0, at a tight tolerance.
"""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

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
        ("hinge", "label 7 2", "label 3 4", "labels, 3 4, are not the data's"),
        ("hinge", "nr_feature 2", "nr_feature 3", "3 features"),
        ("squared", "bias 2", "bias -1", "promises 2 lines"),
        ("c-svc", "nr_sv ", "nr_sv 9", "shape"),
        ("one-class", "rho ", "rho inf\nwas ", "and has 'rho inf'"),
        ("gram", "0:9", "0:2", "0:i of a row of this data"),
    ],
)
def test_what_does_not_fit_is_refused(name, old, new, cause, tmp_path):
    assert cause in refusal(
        name, model=edited(tmp_path, f"{name}.model", lambda text: text.replace(old, new))
    )


def test_what_a_file_states():
    assert stated_problem(FOLDER / "nu-svc.model") == {
        "svm": "nu-svc",
        "kernel": "poly",
        "degree": 2,
        "gamma": 0.5,
        "coef0": 1,
    }
    assert stated_problem(FOLDER / "squared.model")["intercept_scaling"] == 2
