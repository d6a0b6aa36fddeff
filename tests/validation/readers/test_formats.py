"""LIBSVM text, ARFF and .npz; the size limits; and damaged files of every format."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qp_svm import Problem
from qp_svm.errors import BadInput, TooLarge
from validation.readers import read_points, source

X = np.array([[1.5, 0, 2], [0, 0, 0], [0.1, -3, 0], [4, 5, 6.25]])
Y = np.array([1, -1, -1, 1])

LIBSVM = "+1 1:1.5 3:2\n-1\n-1 1:0.1 2:-3 # a remark\n1 1:4 2:5 3:6.25\n"
ARFF_HEADER = """% remark
@RELATION r
@attribute 'sepal width' numeric
@attribute b real
@attribute c INTEGER
@attribute kind {'a b', größer}
@data
"""
ARFF = ARFF_HEADER + "1.5,0,2,größer\n0,0,0,'a b'\n% remark\n0.1, -3, 0, 'a b'\n4,5,6.25,größer\n"
SPARSE_ARFF = ARFF_HEADER + "{0 1.5,2 2,3 größer}\n{}\n{0 0.1, 1 -3}\n{0 4,1 5,2 6.25,3 größer}\n"
CSV = 'Title\n,a,b,c,class\n0,1.5,0,2,"yes"\n1,0,0,0,no\n2,0.1,-3,0,no\n3,4,5,6.25,yes\n'
SPACED = " 1,5  0 2 1\n 0 0 0 0\n 0,1 -3 0 0\n 4 5 6,25 1\n"


def npz(*arrays, **named):
    file = io.BytesIO()
    np.savez(file, *arrays, **named)
    return file.getvalue()


FILES = {
    "csv": CSV.encode(),
    "spaced": SPACED.encode(),
    "libsvm": LIBSVM.encode(),
    "libsvm from 0": b"1 0:1.5 2:2\n0\n0 0:0.1 1:-3\n1 0:4 1:5 2:6.25\n",
    "libsvm from Windows": ("\ufeff# remark\n" + LIBSVM).replace("\n", "\r\n").encode(),
    "arff": ARFF.encode(),
    "arff with spaces": ARFF.replace(",", " ").encode(),
    "sparse arff": SPARSE_ARFF.encode(),
    "npz": npz(X=X, y=Y),
    "npz unnamed": npz(X, Y[:, None]),
    "npz words": npz(data=X, target=np.array(["b", "a", "a", "b"]), ids=np.arange(4)),
    "npz booleans": npz(X=X, y=Y > 0),
    "npz one table": npz(np.column_stack([X, Y])),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_problem(read, name, pack):
    dataset = read(pack(FILES[name]))
    problem = Problem(dataset.X, dataset.y)
    assert problem.X.tolist() == X.tolist()
    assert problem.y.tolist() == Y.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LIBSVM + "\n1 1:2 2:", r'row 5 \(line 6\): "2:" is not index:value'),
        (LIBSVM + "1 2:1 1:2", "row 5: .*must rise"),
        (LIBSVM + "yes 1:2", 'row 5: the label "yes"'),
        (LIBSVM + "1 2:nan", "row 5, feature 2"),
        (LIBSVM + "1 2:1e999999999", "row 5, feature 2"),
        (LIBSVM + "nan 2:1", "row 5, the first field"),
        (2 * LIBSVM + "3 2:1", "row 9.*3 classes"),
        (LIBSVM + "1 2:1_0", 'row 5: "2:1_0" is not index:value'),
        ("4\n" + LIBSVM, "row 1 is a lone number"),
        (LIBSVM + "1 2000000000:1", "row 5: .*limit"),
        (LIBSVM + "1 99999999999999999999:1", "row 5: .*limit"),
        (ARFF + "1,?,2,größer", r'row 5 \(line 13\), column 2 "b"'),
        (ARFF + "1,2,3,größer,4", "line 13: 5 values for 4 attributes"),
        (SPARSE_ARFF + "{2000000000 1}", "line 12"),
        (ARFF_HEADER, "no rows"),
        ("@attribute a real\n@attribute b {}", "line 2"),
        ("1," + "a" * 5000 + "\n2,b", "row 1: a cell passes the limit"),
        (npz(X=X, y=Y[:2]), "not an array of 4 labels"),
        (npz(X=np.where(X == 5, np.nan, X), y=Y), "row 4, column 2"),
        (npz(X=X, y=Y.astype(object)), "never unpickled"),
        (npz(X=X + 1j, y=Y), "complex"),
        (npz(a=X, b=X, y=Y), "cannot tell which array"),
        (npz(X=X, y=Y)[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_names_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def npz_that_claims(shape):
    header, file = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    return file.getvalue()


def bomb(text, megabytes=2000):
    """Gzip members may follow each other, so this costs one compression."""
    return gzip.compress(text.encode() * (2**20 // len(text))) * megabytes


@pytest.mark.parametrize(
    "make",
    [
        lambda: bomb("1,2,1\n"),
        lambda: bomb("\n"),
        lambda: bomb("1"),
        lambda: bomb("1," * 1000 + "1\n", 210),
        lambda: npz_that_claims((10**6, 10**6)),
    ],
    ids=["rows", "blank lines", "one line", "cells", "npz"],
)
def test_refuses_past_the_limits_in_little_memory(read, make):
    content = make()
    read(LIBSVM)  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match="limit"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 64e6
    finally:
        tracemalloc.stop()


def test_the_byte_limit_counts_decompressed_bytes(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 2**22)
    with pytest.raises(TooLarge, match="bytes"):
        read(bomb("#" * 999 + "\n", 5))


PIECES = [*",;\t \n\r\"'#%{}:@|-./e019\0ÿ", "nan", "1e999999999", "2000000000", "class", "\ufeff"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10**4),
        st.sampled_from([0, 0, 1, 1, 3, 20, 10**4]),
        st.sampled_from(["", *PIECES]).map(str.encode) | st.binary(max_size=3),
    ),
    min_size=1,
    max_size=5,
)
HINTS = st.sampled_from(
    [{}, {}, {}, {"header": True}, {"header": False}, {"positive": "1"}, {"label": "1"}]
)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def damage(content, edits):
    for place, length, piece in edits:
        start = place % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    return content


def assert_usable(reader):
    try:
        dataset = reader()
    except BadInput as error:
        assert str(error)
    else:
        assert dataset.X.shape[0] == len(dataset.y)
        assert len(set(dataset.y.tolist())) == len(dataset.classes) > 1


@SEEDED
@given(st.sampled_from([*FILES.values(), gzip.compress(FILES["csv"], mtime=0)]), EDITS, HINTS)
def test_a_damaged_file_gives_a_result_or_our_error(read, content, edits, hints):
    assert_usable(lambda: read(damage(content, edits), **hints))


@SEEDED
@given(EDITS)
def test_damaged_points_give_a_result_or_our_error(edits):
    text = damage(b"3,3,+1; 4,1/3,+1; 1,1,-1", edits).decode(errors="surrogateescape")
    assert_usable(lambda: read_points(text))


@SEEDED
@given(
    st.sampled_from(",;\t "),
    st.sampled_from([[], [["a", "b", "c"]], [["Title"], ["a", "b", "class"]]]),
    st.integers(0, 7),
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["", "?", "NA", "x", "3 kg", "#N/A"]))),
)
def test_a_damaged_row_is_never_dropped(read, separator, above, row, faults):
    table = [[f"{k * k}.5", f"{-k}.25", ["no", "yes"][k % 2]] for k in range(8)]
    for column, cell in faults[:2]:
        table[row][column] = cell
    try:
        dataset = read("\n".join(separator.join(cells) for cells in above + table))
    except BadInput:
        assert faults
    else:
        assert dataset.X.tolist() == [[k * k + 0.5, float(f"{-k}.25")] for k in range(8)]
