"""Targets, several classes, no labels, weights and labels apart: the same in every format."""

import io
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy.io import savemat
from scipy.sparse import csc_array

from qp_svm import BadInput, Problem
from validation.readers import Hints, read_points

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(3, 2, (12, 2)).round(2)
TARGETS = RANDOM.normal(50, 20, 12).round(1)
THREE, TWO = np.array([3, 1, 2] * 4), np.array([1, -1, -1] * 4)
WEIGHTS = np.array([1, 0.5, 2, 0] * 3)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def mat(**arrays):
    return saved(savemat, arrays)


def xlsx(**sheets):
    book = Workbook()  # whose own first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def rows(*columns):
    return np.column_stack(columns).tolist()


def csv(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in rows(*columns))


def arff(*columns):
    names = "".join(f"@attribute c{k} real\n" for k in range(len(rows(*columns)[0])))
    return f"{names}@data\n{csv(*columns)}"


TABLES = {
    "csv": csv,
    "arff": arff,
    "npy": lambda *columns: saved(np.save, rows(*columns)),
    "npz": lambda *columns: saved(np.savez, rows(*columns)),
    "mat": lambda *columns: mat(data=rows(*columns)),
    "xlsx": lambda *columns: xlsx(data=rows(*columns)),
}
APART = {
    "libsvm": lambda X, y: "".join(f"{t} 1:{a} 2:{b}\n" for a, b, t in rows(X, y)),
    "npz apart": lambda X, y: saved(np.savez, X=X, y=y),
    "mat apart": lambda X, y: mat(X=X, y=y),  # a row vector
    "mat sparse": lambda X, y: mat(fea=csc_array(X), gnd=y[:, None]),
}
FORMATS = TABLES | APART


def assert_reads(dataset, y, **parameters):
    assert Problem(dataset.X, dataset.y, **parameters).X.tolist() == X.tolist()
    assert dataset.y is None if y is None else dataset.y.tolist() == y.tolist()


@pytest.mark.parametrize("name", FORMATS)
def test_classes_and_targets(read, name):
    assert_reads(read(FORMATS[name](X, THREE)), THREE)
    assert_reads(read(FORMATS[name](X, TARGETS), svm="nu-svr"), TARGETS, svm="nu-svr")
    against = read(FORMATS[name](X, THREE), positive="2")
    assert (Problem(X, against.y).y > 0).tolist() == (THREE == 2).tolist()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("y", [TARGETS, (10 * TARGETS).round()])
def test_targets_never_become_classes(read, name, y):
    with pytest.raises(BadInput, match="--svm epsilon-svr"):
        read(FORMATS[name](X, y))


def test_saying_c_svc_makes_whole_numbers_classes(read):
    codes = np.array([10, 200, 3000, 40000, 5, 6, 7] + [8] * 5)
    assert len(read(csv(X, codes), label="last", svm="c-svc").classes) == 8


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("y", [TWO, THREE, np.ones(12)])
def test_a_label_column_never_becomes_a_one_class_feature(read, name, y):
    for place, content in (("3", TABLES[name](X, y)), ("1", TABLES[name](y, X))):
        with pytest.raises(BadInput, match=f"column {place}.*--label none"):
            read(content, svm="one-class")
        assert_reads(read(content, svm="one-class", label=place), None, svm="one-class")
        assert read(content, svm="one-class", label="none").X.shape == (12, 3)
    assert_reads(read(TABLES[name](X), svm="one-class"), None, svm="one-class")


@pytest.mark.parametrize("name", APART)
def test_one_class_leaves_out_labels_that_stand_apart(read, name):
    dataset = read(APART[name](X, TWO), svm="one-class")
    assert_reads(dataset, None, svm="one-class")
    assert "left out" in dataset.describe()


def test_one_class_asks_about_a_name_but_not_a_coordinate(read):
    with pytest.raises(BadInput, match='"target" may be labels'):
        read("a,b,target\n" + csv(X, TARGETS), svm="one-class")
    assert read("x,y\n" + csv(X), svm="one-class").X.shape == (12, 2)


@pytest.mark.parametrize(
    ("content", "hints"),
    [
        (csv(TARGETS), {}),
        ("height\n" + csv(TARGETS), {}),
        (csv(TARGETS).replace(".", ","), {"decimal": "comma"}),
        (pd.Series(TARGETS, name="height").to_csv(), {}),
        (pd.Series(TARGETS).to_csv(index=False), {"header": True}),
        (saved(np.save, TARGETS), {}),
    ],
)
def test_one_column_is_enough_for_one_class(read, content, hints):
    assert read(content, svm="one-class", **hints).X.tolist() == rows(TARGETS)


def test_typed_points():
    targets = read_points("1,1/3; 2,5; 3,0.1", Hints(svm="epsilon-svr"))
    assert Problem(targets.X, targets.y, svm="nu-svr").exact.y[0] == Fraction(1, 3)
    assert read_points("0,0,a; 1,0,b; 0,1,c").classes == ("a", "b", "c")
    assert read_points("1,2,3.0; 1,2,3.1; 1,2,3.2", Hints(svm="one-class")).X.shape == (3, 3)
    for text in ("3,3,+1; 4,3,+1; 1,1,-1", "1,3,3.5; 1,4,3; -1,1,1"):
        with pytest.raises(BadInput, match="may be labels"):
            read_points(text, Hints(svm="one-class"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y,z\n" + csv(X, TARGETS), "--label"),
        ("0,1,2\n" + csv(X, TARGETS), "--header.*--no-header"),
        (csv(X, TARGETS) + "1,2,?\n", "row 13, column 3: .*missing"),
        ("1.5,2,yes\n2.5,1,no\n", '"yes" is not a number, as targets must be'),
    ],
)
def test_doubtful_targets(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content, svm="epsilon-svr")


@pytest.mark.parametrize("name", [*TABLES, "arrays"])
def test_weights(read, name):
    content = mat(X=X, y=TWO, w=WEIGHTS) if name == "arrays" else TABLES[name](X, TWO, WEIGHTS)
    dataset = read(content, weights="w" if name == "arrays" else "last")
    assert_reads(dataset, TWO)
    assert dataset.sample_weight.tolist() == WEIGHTS.tolist()
    assert "weights: " in dataset.describe()


def test_bad_weights(read):
    with pytest.raises(BadInput, match=r"row 1, column 4: the weight -1 is negative"):
        read(csv(X, TWO, -WEIGHTS), weights="4")
    with pytest.raises(BadInput, match="only one of"):
        read(csv(X, TWO), weights="3", label="3")
    with pytest.raises(BadInput, match="do not apply to LIBSVM"):
        read(APART["libsvm"](X, TWO), weights="1")


LABEL_FILES = {
    "column": csv(THREE),
    "row": " ".join(map(str, THREE)),
    "header": "Lab 3\nkind\n" + csv(THREE),
    "pandas": pd.Series(THREE).to_csv(),
    "named": "a,label,b\n" + csv(TWO, THREE, TWO),
    "npy": saved(np.save, THREE),
    "mat": mat(labels=THREE, n=12),
    "xlsx": xlsx(y=[["class"], *rows(THREE)]),
}


@pytest.mark.parametrize("labels", LABEL_FILES)
@pytest.mark.parametrize("name", ["csv", "npy", "xlsx"])
def test_labels_in_a_second_file(read, tmp_path, name, labels):
    content, path = LABEL_FILES[labels], tmp_path / "y"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert_reads(read(TABLES[name](X), labels=path), THREE)


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (csv(X), csv(THREE[1:]), "--labels .*it has 11 rows, and the data has 12"),
        (csv(X), "1\n" + csv(THREE), "it has 13 rows"),
        (csv(X), "yes\n" + "yes\nno\n" * 6, "it has 13 rows"),
        (csv(X), csv(THREE, TWO), "--label 1.*--label 2"),
        ("a,b,class\n" + csv(X, TWO), csv(THREE), "--ignore class.*--keep class"),
        (pd.DataFrame(X, columns=["a", "b"]).to_csv(), pd.Series(TWO)[::-1].to_csv(), "order"),
    ],
)
def test_labels_that_do_not_fit(read, tmp_path, data, labels, message):
    (tmp_path / "y").write_text(labels)
    with pytest.raises(BadInput, match=message):
        read(data, labels=tmp_path / "y")


def test_labels_with_spaces_and_matlab_cells(read, tmp_path):
    words = ["Iris setosa", "Iris virginica"] * 6
    (tmp_path / "y").write_text("\n".join(words))
    assert read(csv(X), labels=tmp_path / "y").y.tolist() == words
    assert read(mat(meas=X, species=np.array(words, dtype=object))).y.tolist() == words


def test_naming_the_labels_picks_out_the_features(read):
    content = mat(Xtrain=X[:8], ytrain=TWO[:8], Xtest=X, ytest=TWO)
    with pytest.raises(BadInput, match=r'"Xtrain" \(8, 2\).*"ytest" \(1, 12\).*--label'):
        read(content)
    assert_reads(read(content, label="ytest"), TWO)
    alike = mat(X=X + 1, y=-TWO, Xval=X, yval=TWO)
    with pytest.raises(BadInput, match="--ignore"):
        read(alike, label="yval")
    assert_reads(read(alike, label="yval", ignore="X"), TWO)


def test_sheets(read):
    table = [["Lab 3"], [], [None, "id", "a", "b", "class"]]
    table += [[None, f"P{k}", *row] for k, row in enumerate(rows(X, TWO))]
    assert_reads(read(xlsx(data=table)), TWO)
    content = xlsx(train=rows(X), test=rows(X[:5]), y=rows(TWO), whole=table[:9])
    with pytest.raises(BadInput, match=r"--sheet train.*--sheet test.*--sheet whole"):
        read(content)
    assert_reads(read(content, label="y"), TWO)
    assert read(content, sheet="whole").X.tolist() == X[:6].tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xlsx(data=[*rows(X, TWO), [1, "=A1", 1]]), "row 13, column 2: the value is missing"),
        (xlsx(data=rows(X, TWO))[:-40], "cut short"),
        (xlsx(), "empty"),
        (mat(X=X, y=TWO)[:-40], "cut short"),
        (mat(data={"X": X, "y": TWO}), "a structure"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (saved(np.save, X.astype(object)), "never unpickled"),
        (saved(np.save, np.ones((2, 2, 2))), "not rows by columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)
