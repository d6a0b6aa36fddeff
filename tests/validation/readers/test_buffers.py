"""No row is lost or repeated where a buffer, a sample or a block ends."""

import gzip

import numpy as np
import pytest

from qp_svm import Problem
from qp_svm.data import limits
from qp_svm.errors import TooLarge
from validation.readers import source, table

ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {0,1}\n@data\n"
FORMATS = {
    "commas": ("", "{a},{b},{y}"),
    "header": ("a,b,c\n", "{a},{b},{y}"),
    "marked ids": ("id;a;b;c\n", "#{b};{a};{b};{y}"),
    "spaces": ("", "{a} {b} {y}"),
    "libsvm": ("", "{y} 1:{a} 2:{b}"),
    "arff": (ARFF, "{a},{b},{y}"),
    "sparse arff": (ARFF, "{{0 {a},1 {b},2 {y}}}"),
}
every_format = pytest.mark.parametrize("name", FORMATS)


def file(name, n, end="\n", length=0):
    """n rows. With a length, both the header and each row are padded to it, line end included."""
    top, form = FORMATS[name]
    lines = [form.format(a=k + 0.5, b=k, y=k % 2) for k in range(n)]
    if top:
        lines.insert(0, top.rstrip("\n"))
    return "".join(line.ljust(length - 1) + "\n" for line in lines).replace("\n", end)


def assert_whole(dataset, n):
    problem = Problem(dataset.X, dataset.y)
    k = np.arange(n)
    assert np.array_equal(problem.X, np.column_stack([k + 0.5, k]))
    assert np.array_equal(problem.y, 2 * (k % 2) - 1)


@every_format
@pytest.mark.parametrize("shift", [-1, 0, 1])
@pytest.mark.parametrize("n", [1024, 1025, 2049])
def test_a_line_that_ends_where_a_chunk_does(read, name, shift, n):
    content = file(name, n, length=source._CHUNK // 1024)
    content = content.replace(" \n", " " * (1 + shift) + "\n", 1)
    assert_whole(read(content), n)
    assert_whole(read(content.rstrip()), n)


@every_format
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_chunks_and_blocks_of_every_size(read, monkeypatch, name, end):
    content = file(name, 9, end)
    for size in range(1, 40):
        monkeypatch.setattr(source, "_CHUNK", size)
        monkeypatch.setattr(table, "_BLOCK_CELLS", size)
        assert_whole(read(content), 9)
        assert_whole(read(gzip.compress(content.rstrip().encode())), 9)


@every_format
def test_rows_around_the_end_of_the_sample(read, monkeypatch, name):
    for n in range(source.HEAD_LINES - 6, source.HEAD_LINES + 3):
        assert_whole(read(file(name, n)), n)
    monkeypatch.setattr(source, "HEAD_LENGTH", 800)
    for n in range(6, 11):
        assert_whole(read(file(name, n, length=100)), n)


@pytest.mark.parametrize("more", [0, 1, 2])
def test_rows_around_the_end_of_a_block(read, more):
    n = table._BLOCK_CELLS // 3 + more
    assert_whole(read(file("commas", n)), n)


@every_format
def test_the_row_limit_counts_rows_and_not_headers_or_blank_lines(read, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_ROWS", 20)
    assert_whole(read(file(name, 20, "\n \n")), 20)
    with pytest.raises(TooLarge, match="21 rows"):
        read(file(name, 21, "\n \n"))
