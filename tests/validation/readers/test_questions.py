"""Where a file allows several readings it is a question, and each option on offer gives its own."""

import io
import pickle
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array, eye_array
from sklearn.datasets import load_breast_cancer

from qp_svm.errors import BadInput, TooLarge
from validation.readers import Question, matlab

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(0, 2, (2, 12)).round(2).tolist()
FLAG, Y, THREE = [0, 1] * 6, [0, 0, 1] * 4, [1, 2, 3] * 4
SEX = ["m", "f"] * 6
SAMPLED = (RANDOM.permutation(90)[:12]).tolist()
PRESSURE = ["120/70", "130/85", "118/79"] * 4
SECTIONS = ["1.1", "1.10", "1.2"] * 4
GERMAN = ["353", "2.325", "467", "82"] * 3


def csv(header, *columns, sep=","):
    rows = [sep.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header, *rows])


def saved(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def mat(format="5", **arrays):
    return saved(savemat, arrays, format=format)


def xlsx(*columns, names=False):
    frame = pd.DataFrame(dict(enumerate(columns)))
    return saved(frame.to_excel, index=False, header=names)


# Each case: the file, the user's options, the code, and for each option on offer (features, y).
QUESTIONS = {
    "pandas' joined header": (
        csv("0,1,0", A, B, Y),
        "",
        "header",
        {"--header": ([A, B], Y), "--no-header": ([[0, *A], [1, *B]], [0, *Y])},
    ),
    "pandas' joined header, in a workbook, with two columns": (
        xlsx(A, Y, names=[0, 0]),
        "",
        "header",
        {"--header": ([A], Y), "--no-header": ([[0, *A]], [0, *Y])},
    ),
    "pandas' joined header, regression": (
        csv("0,0", A, B),
        "--svm nu-svr",
        "header",
        {"--header": ([A], B), "--no-header": ([[0, *A]], [0, *B])},
    ),
    "pandas' header, of three joined tables": (
        csv("0,1,2,0,1,0", THREE, FLAG, Y, THREE, Y, FLAG),
        "--label last",
        "header",
        {
            "--header": ([THREE, FLAG, Y, THREE, Y], FLAG),
            "--no-header": (
                [[0, *THREE], [1, *FLAG], [2, *Y], [0, *THREE], [1, *Y]],
                [0, *FLAG],
            ),
        },
    ),
    "two years": (
        csv("2019,2020", SAMPLED, THREE),
        "--svm nu-svr",
        "header",
        {"--header": ([SAMPLED], THREE), "--no-header": ([[2019, *SAMPLED]], [2020, *THREE])},
    ),
    "some of pandas' columns": (
        csv("7,3,1", A, B, Y),
        "",
        "header",
        {"--header": ([A, B], Y), "--no-header": ([[7, *A], [3, *B]], [1, *Y])},
    ),
    "a title, or a short header": (
        csv("My data", SAMPLED, A, Y, sep=" "),
        "--keep 1",
        "header",
        {"--header": ([SAMPLED, A], Y), "--no-header": ([SAMPLED, A], Y)},
    ),
    "class_id": (
        csv("age,bmi,smoker,class_id", A, B, FLAG, THREE),
        "",
        "column",
        {
            "--ignore class_id": ([A, B], FLAG),
            "--keep class_id": ([A, B, THREE], FLAG),
            "--label class_id": ([A, B, FLAG], THREE),
        },
    ),
    **{
        f"a shuffled index headed {name}": (
            csv(f"{name},a,note,outcome", SAMPLED, A, SEX, Y),
            "--ignore note",
            "column",
            {f"--ignore note,{handle}": ([A], Y), f"--keep {handle}": ([SAMPLED, A], Y)},
        )
        for name, handle in (("rownames", "rownames"), ("X", "X"), ("编号", "1"))
    },
    "two values first and last": (
        csv("Survived,Age,Fare,Sex", Y, A, B, FLAG),
        "",
        "label",
        {"--label Survived": ([A, B, FLAG], Y), "--label Sex": ([Y, A, B], FLAG)},
    ),
    "two values in the middle and last": (
        csv("Age,Survived,Fare,Sex", A, Y, B, FLAG),
        "",
        "label",
        {"--label Survived": ([A, B, FLAG], Y), "--label Sex": ([A, Y, B], FLAG)},
    ),
    "two values first, and words last": (
        csv("Survived,Age,Fare,Sex", Y, A, B, SEX),
        "",
        "label",
        {"--label Survived --ignore Sex": ([A, B], Y), "--label Sex": ([Y, A, B], SEX)},
    ),
    "a passenger's class": (
        csv("class,age,survived", THREE, A, Y),
        "",
        "label",
        {"--label class": ([A, Y], THREE), "--label survived": ([THREE, A], Y)},
    ),
    "a label in the middle": (
        csv("", A, Y, B),
        "",
        "label",
        {"--label 2": ([A, B], Y), "--svm epsilon-svr --label 3": ([A, Y], B)},
    ),
    "four classes first": (
        csv("", [0, 1, 2, 3] * 3, A, B),
        "",
        "label",
        {
            "--label 1": ([A, B], [0, 1, 2, 3] * 3),
            "--svm epsilon-svr --label 3": ([[0, 1, 2, 3] * 3, A], B),
        },
    ),
    "dummies of 0 and 1 last": (
        csv("price,age,sex_f,sex_m", A, B, FLAG[::-1], FLAG),
        "--svm nu-svr",
        "label",
        {
            "--label price": ([B, FLAG[::-1], FLAG], A),
            "--label age": ([A, FLAG[::-1], FLAG], B),
            "--label sex_m": ([A, B, FLAG[::-1]], FLAG),
        },
    ),
    "numbers for names": (
        csv("0,1,2", Y, A, FLAG),
        "--header",
        "label",
        {"--label @1": ([A, FLAG], Y), "--label 3": ([Y, A], FLAG)},
    ),
    "a dummy last": (
        csv("age,sick,sex_m", A, Y, [bool(flag) for flag in FLAG]),
        "",
        "label",
        {"--label sick": ([A, FLAG], Y), "--label sex_m": ([A, Y], ["False", "True"] * 6)},
    ),
    "two columns of one name": (
        csv("a,a,b", Y, FLAG, A),
        "--label a",
        "name",
        {"--label @1": ([FLAG, A], Y), "--label @2": ([Y, A], FLAG)},
    ),
    **{
        f"thousands between {sep!r}": (
            csv("", GERMAN, Y, sep=sep),
            "",
            "decimal",
            {
                "--decimal point": ([[353, 2.325, 467, 82] * 3], Y),
                "--decimal comma": ([[353, 2325, 467, 82] * 3], Y),
            },
        )
        for sep in "\t;, "
    },
    "thousands in a workbook's text": (
        xlsx(GERMAN, A, Y),
        "",
        "decimal",
        {
            "--decimal point": ([[353, 2.325, 467, 82] * 3, A], Y),
            "--decimal comma": ([[353, 2325, 467, 82] * 3, A], Y),
        },
    ),
    "blood pressure": (
        csv("age,bp,sick", A, PRESSURE, Y),
        "",
        "fraction",
        {"--fractions": ([A, [12 / 7, 26 / 17, 118 / 79] * 4], Y), "--ignore bp": ([A], Y)},
    ),
    "days of the year": (
        csv("age,day,sick", A, ["1/5", "2/7", "3/11"] * 4, Y),
        "",
        "fraction",
        {"--fractions": ([A, [1 / 5, 2 / 7, 3 / 11] * 4], Y), "--ignore day": ([A], Y)},
    ),
    "sections": (
        csv("a,section", A, SECTIONS),
        "--label section",
        "classes",
        {"--text-labels": ([A], SECTIONS), "--number-labels": ([A], [1.1, 1.1, 1.2] * 4)},
    ),
    "two arrays of labels": (
        mat(X=np.transpose([A, B]), sick=Y, sex=FLAG),
        "",
        "label",
        {"--label sick": ([A, B], Y), "--label sex": ([A, B], FLAG)},
    ),
}


def columns_and_labels(dataset):
    X = dataset.X.toarray() if hasattr(dataset.X, "toarray") else dataset.X
    return X.astype(float).T.tolist(), dataset.y.tolist()


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_option_on_offer_gives_its_reading(read, as_hints, name):
    content, given, code, expected = QUESTIONS[name]
    with pytest.raises(Question) as raised:
        read(content, **as_hints(given))
    question = pickle.loads(pickle.dumps(raised.value))
    assert (question.code, list(question.readings.values())) == (code, list(expected))
    for options, reading in expected.items():
        assert options in str(question) and str(question) == str(raised.value)
        assert columns_and_labels(read(content, **as_hints(f"{given} {options}"))) == reading


def test_the_breast_cancer_data_joined_by_pandas(read):
    X, y = load_breast_cancer(return_X_y=True)
    content = pd.concat([pd.DataFrame(X), pd.Series(y)], axis=1).to_csv(index=False)
    with pytest.raises(Question, match="--header"):
        read(content)
    assert np.array_equal(read(content, header=True).X, X)


def with_a_string(content, name):
    """MATLAB saves a string as an object of class 17, with no dimensions, and then a workspace."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("<II", matlab_class, 0))

    one_by_one = element(5, struct.pack("<ii", 1, 1))
    nameless = element(14, flags(13) + one_by_one + element(1, b"") + element(6, bytes(4)))
    names = b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string"))
    return content + element(14, flags(17) + names + nameless) + nameless


X = np.transpose([A, B])
FLAGS = [FLAG, Y[::-1]]
THOUSANDTHS = [1.234, 353, 2.5] * 4
PLAIN = {
    "get_dummies": (
        pd.get_dummies(pd.DataFrame({"a": A, "target": Y, "sex": SEX})).to_csv(index=False),
        {},
        [A, FLAG, [1, 0] * 6],
    ),
    "R's TRUE and FALSE, no header": (csv("", A, ["FALSE", "TRUE"] * 6, Y), {}, [A, FLAG]),
    "booleans in a workbook": (xlsx(A, [False, True] * 6, Y), {}, [A, FLAG]),
    "short fractions": (csv("", ["1/3", "2", "-5/2"] * 4, Y), {}, [[1 / 3, 2, -2.5] * 4]),
    "a workbook's numbers": (xlsx(THOUSANDTHS, Y), {"decimal": "comma"}, [THOUSANDTHS]),
    "an array's numbers": (
        saved(np.save, np.transpose([THOUSANDTHS, Y])),
        {"decimal": "comma"},
        [THOUSANDTHS],
    ),
    "-v4": (mat("4", X=X, y=Y), {}, [A, B]),
    "-v4, sparse": (mat("4", X=csc_array(X), y=Y), {}, [A, B]),
    "sparse logical": (mat(X=csc_array(np.transpose(FLAGS) > 0), y=Y), {}, FLAGS),
    "a string beside X and y": (with_a_string(mat(X=X, y=Y), "note"), {}, [A, B]),
    "a note beside one table": (mat(data=np.transpose([A, B, Y]), note="Lab 3"), {}, [A, B]),
}


@pytest.mark.parametrize("name", PLAIN)
def test_needs_no_question(read, name):
    content, hints, features = PLAIN[name]
    assert columns_and_labels(read(content, **hints)) == (features, Y)


@pytest.mark.parametrize(
    ("content", "hints", "facts"),
    [
        (mat(X=X.T, y=Y), {}, r'"X" \(2, 12\) is features × rows'),
        (mat(fea=X.T, gnd=Y), {"label": "gnd"}, "features × rows"),
        (with_a_string(mat(X=X), "y"), {}, '"y" is a MATLAB string'),
        (with_a_string(mat(X=X), "species"), {}, '"species" is a MATLAB string'),
        (with_a_string(mat(X=X, sex=FLAG), "species"), {}, '"species".*--label sex'),
        (csv("a,b,y", A, ["True", "NA"] * 6, Y), {}, r"row 2 \(line 3\), column 2.*missing"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_names_the_cause(read, content, hints, facts):
    with pytest.raises(BadInput, match=facts):
        read(content, **hints)


def test_a_large_sparse_logical_counts_only_its_non_zeros(read):
    n = 11_000
    assert n * n > matlab.SMALL
    assert read(mat(X=eye_array(n, dtype=bool, format="csc"), y=np.arange(n) % 2)).X.nnz == n


def test_a_damaged_mat_file_is_refused_and_we_live_on(read):
    content = mat(X=X, y=Y)
    assert columns_and_labels(read(content)) == ([A, B], Y)
    doubles = struct.pack("<II", 9, X.nbytes)  # SciPy looks the type up without a check
    with pytest.raises(BadInput, match="damaged"):
        read(content.replace(doubles, struct.pack("<II", 0x7FFF, X.nbytes)))


def test_a_sparse_index_outside_its_array_is_refused(read):
    content = mat(X=csc_array(X), y=Y)
    with pytest.raises(BadInput, match="damaged"):
        read(content.replace(struct.pack("<3i", 9, 10, 11), struct.pack("<3i", 9, 10, 10**9)))


@pytest.mark.parametrize("row", [b"<row><c><v>1</v></c></row>", b"<x:row></x:row>"])
def test_a_workbook_with_too_many_rows_is_refused_before_it_is_parsed(read, monkeypatch, row):
    small, file = zipfile.ZipFile(io.BytesIO(xlsx(A, Y))), io.BytesIO()
    rows = row * 2_200_000
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as large:
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
    monkeypatch.setattr("openpyxl.load_workbook", None)
    with pytest.raises(TooLarge, match="2,000,000 rows"):
        read(file.getvalue())
