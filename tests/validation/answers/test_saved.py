"""Saved answers: JSON and LIBSVM model files, whole and damaged."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qp_svm import BadInput, Problem
from validation import check
from validation.answers import load_answer, stated_problem
from validation.readers import read_data

X = [[0.123456789012, 0], [0, 1.5], [2, 2.25], [3, 1], [2, 2.25]]
PROBLEM = Problem(X, [0, 0, 1, 1, 1], C=0.75, kernel="rbf", gamma=0.5)
# As svm-train 3.37 writes it for this problem: class 0 comes first, so it is LIBSVM's +1.
MODEL = """\
svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 5
rho 0.092478465521708103
label 0 1
nr_sv 2 3
SV
0.75 1:0.12345679
0.75 2:1.5
-0.050020045076366204 1:2 2:2.25
-0.69997995492363385 1:3 2:1
-0.75 1:2 2:2.25
"""
THREE = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
JSON = '{"format_version": 1, "alpha": ["1/4", 0, 0.25], "w": [0.5, "1/2"], "b": -2}'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "answer"

    def load(text, problem):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_answer(path, problem)

    return load


def test_json_with_fractions_a_byte_order_mark_or_a_wrapper(load):
    long = json.dumps({"w": ["5" * 5000 + "/" + "1" * 5000 + "0"] * 2, "b": -2})
    for text in (JSON, "\ufeff" + JSON, f'{{"answer": {JSON}}}', "[[0.25, 0, 0.25], -2]", long):
        assert check(THREE, load(text, THREE), tol=1e-12).passed


@pytest.mark.parametrize("token", ["NaN", "null", "Infinity"])
def test_a_saved_nan_is_the_solvers_fault_not_the_files(load, token):
    answer = load(f'{{"alpha": [0.25, {token}, 0.25], "b": -2}}', THREE)
    assert check(THREE, answer).diagnosis[0].code == "not-finite"


def test_a_model_whose_first_label_is_the_negative_class(load):
    for text in (MODEL, MODEL.replace("\n", "\r\n")):
        answer = load(text, PROBLEM)
        assert check(PROBLEM, answer).passed and (answer.parts["dual_coef"] * PROBLEM.y).min() >= 0


def test_a_model_whose_classes_have_since_been_renamed_needs_the_users_word(tmp_path):
    (path := tmp_path / "model").write_text(MODEL)
    for y, word in (([*"aabbb"], {0: "a", 1: "b"}), ([1, 1, -1, -1, -1], "0:+1,1:-1")):
        problem = PROBLEM.replace(y=y)
        with pytest.raises(BadInput, match="model_labels="):
            check(problem, path)
        assert check(problem, path, model_labels=word).passed


def test_a_model_trained_with_other_settings_is_diagnosed(load):
    for change, code, used in (({"gamma": 0.07}, "wrong-kernel", 0.5), ({"C": 3}, "wrong-C", 0.75)):
        problem = PROBLEM.replace(**change)
        finding = check(problem, load(MODEL, problem)).diagnosis[0]
        assert (finding.code, finding.values["used"]) == (code, used)


def test_a_precomputed_model_numbers_its_rows_from_one(load):
    problem = Problem(THREE.X @ THREE.X.T, THREE.y, kernel="precomputed")
    header = "svm_type c_svc\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\n"
    assert check(problem, load(header + "nr_sv 1 1\nSV\n0.25 0:1 \n-0.25 0:3 \n", problem)).passed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "neither JSON nor"),
        ("{}", "holds no answer"),
        (b"\xff\xfe", "UTF-8"),
        ("[" * 100_000, "nested"),
        ('{"alpha": [1, 2, 3, 4, 5], "b": 1e999999999}', "range"),
        ('{"alpha": [1, 2, 3, 4, 5], "b": "1/0"}', "not a number"),
        ('{"format_version": 3}', "format_version"),
        (MODEL[:-4], "cut short"),
        (MODEL[: MODEL.rindex("\n", 0, -1) + 1], "promises"),
        (MODEL.replace("nr_class 2", "nr_class 3"), "3 classes"),
        (MODEL.replace("c_svc", "epsilon_svr"), "is of epsilon-svr"),
        (MODEL.replace("2:1.5", "2000000000:1.5"), "index outside"),
        (MODEL.replace("2:1.5", "2:1e999999999"), "line 11"),
        (MODEL.replace("2:1.5", "2:1.6"), "not a row of the data"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_damaged_file_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(BadInput, match=f"answer: .*{cause}"):
        load(text, PROBLEM)


PIECES = [
    "",
    " ",
    "\n",
    "-",
    "0",
    "9" * 30,
    ":",
    "[",
    "]",
    '"',
    "nan",
    "1e308",
    "1e-320",
    "/",
    "\0",
]
fuzzed = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def with_three_classes(name, C):
    model = Path(__file__).with_name("models") / name
    data = read_data(model.with_name("three.txt"))
    return model.read_text(), Problem(data.X, data.y, C, **stated_problem(model))


SEVERAL = [with_three_classes("c-svc.model", 2), with_three_classes("squared.model", 0.2)]


@fuzzed
@given(
    st.sampled_from([(MODEL, PROBLEM), (JSON, THREE), *SEVERAL]),
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 4), st.sampled_from(PIECES)), max_size=3
    ),
)
def test_random_damage_gives_a_report_or_our_own_error(load, saved, edits):
    text, problem = saved
    for place, length, piece in edits:
        place %= len(text)
        text = text[:place] + piece + text[place + length :]
    assert_report_or_clear_error(load, text, problem)


NAMES = "alpha b w rho dual_coef support support_vectors support_labels X y unnamed notes"
NAMES += " decision_values predictions probed_rows answer n_support_ classes_ break_ties"
leaves = st.sampled_from([0, 1, -1, 2, 0.25, 1e308, None, True, "1/3", "x", {}])
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3), max_leaves=7)


@fuzzed
@given(
    st.dictionaries(st.sampled_from(NAMES.split()), values, max_size=4) | values,
    st.sampled_from(
        [
            THREE,
            Problem([[1], [-1]], ["a", "b"]),
            THREE.replace(kernel="rbf"),
            THREE.replace(y=[0, 1, 2]),
        ]
    ),
)
def test_any_json_gives_a_report_or_our_own_error(load, content, problem):
    assert_report_or_clear_error(load, json.dumps(content), problem)


def assert_report_or_clear_error(load, text, problem):
    try:
        report = check(problem, load(text, problem))
    except BadInput as error:
        assert "\n" not in str(error)
    else:
        assert bool(report.diagnosis) == str(report).startswith("FAILED")


def test_a_null_b_is_nan_and_not_an_answer_without_b(load):
    report = check(THREE, load('{"alpha": [0.25, 0, 0.25], "w": null, "b": null}', THREE))
    assert not report.passed and report.diagnosis[0].code == "not-finite"
    assert check(THREE, load('{"alpha": [0.25, 0, 0.25], "w": null}', THREE)).passed


@pytest.mark.parametrize(
    "text",
    [
        '{"alpha": [0.25, 0, 0.25], "intercept_": B}',
        '{"support_vectors": [[3, 3], [1, 1]], "dual_coef": [0.25, -0.25], "rho": RHO}',
        "[[0.25, 0, 0.25], B]",
        "[[0.25, 0, 0.25], null, B]",
        "[[0.25, 0, 0.25], null, [B]]",
    ],
)
def test_a_null_b_is_nan_in_every_shape_of_answer(load, text):
    right, null = (
        text.replace("RHO", rho).replace("B", b) for rho, b in [("2", "-2"), ["null"] * 2]
    )
    assert check(THREE, load(right, THREE)).passed
    assert check(THREE, load(null, THREE)).diagnosis[0].code == "not-finite"
