"""ARFF as Weka reads it, or a refusal. Each reading here was checked against Weka 3.6.14."""

import numpy as np
import pytest

from qp_svm.errors import BadInput
from validation.readers import arff as reader


def arff(row, a="a numeric", label="class {p,q}"):
    return (
        f"@relation r\n@attribute {a}\n@attribute b real\n@attribute {label}\n@data\n1,1,q\n{row}"
    )


@pytest.mark.parametrize(
    ("content", "features", "label"),
    [
        (arff("3,3,p%c"), [3, 3], "p"),
        (arff("3,3,p % it's"), [3, 3], "p"),
        (arff("3,3,'5%' % c", label="class {'5%',q}"), [3, 3], "5%"),
        (arff("3,3,p", "a numeric % cm", "class {p,q} % x"), [3, 3], "p"),
        (arff("{1 3,2 p}", r"'it\'s' {1,0}"), [1, 3], "p"),
        (arff("{1 3}", label=r"class {'it\'s',q}"), [0, 3], "it's"),
        (arff("{}"), [0, 0], "p"),
        (arff("{0 3 1 3 2 p}"), [3, 3], "p"),
        (arff("2.5,3,p", "a integer"), [2.5, 3], "p"),
        (arff("3,3,p", "a integer [1,10]"), [3, 3], "p"),
        (arff("3,3,p", "a\tnumeric", "class{p q}"), [3, 3], "p"),
        (arff("3\t3\tp"), [3, 3], "p"),
        (arff("'3' , 3,'p',"), [3, 3], "p"),
        (arff("3,3,p", label="class string"), [3, 3], "p"),
    ],
)
def test_reads_as_weka_does(read, content, features, label):
    dataset = read(content)
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1, 1], features], ["q", label])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (arff("3,3,p {2}"), "line 7: .*weight"),
        (arff("3,3,p,{2}"), "line 7: .*weight"),
        (arff("{0 3}, {2}"), "line 7: .*weight"),
        ("Title\n" + arff("3,3,p"), "line 1: expected @attribute"),
        (arff("3,3,z"), 'line 7: "z" is not a value that its @attribute declares'),
        (arff("3,3,'9%'"), 'line 7: "9%" is not a value'),
        (arff("3,3,?"), "row 2 .*the label is missing"),
        (arff("3,,p"), "line 7: 2 values for 3 attributes"),
        (arff("3,3,'p"), "line 7: a quote is not closed"),
        (arff("1_0,3,p"), 'row 2 .*"1_0"'),
        (arff("{0 1,0 2}"), "line 7: the indexes must rise"),
        (arff("{0 1,2}"), "line 7: a sparse row is pairs"),
        (arff("{0 5}", label="class string"), "line 7: .*string attribute"),
        (arff("3,3,p", "b numeric"), "line 3: .*same name"),
        (arff("{0 3}", label="class {{p,q}"), "line 4: the type"),
        (arff("{-1 3}"), "line 7: a sparse row is pairs"),
        (arff("3,3,p", "a relational"), "line 2: the type"),
        (arff("3,3,p").replace("@data\n", "@data "), "line 5: the rows must start below"),
        (arff("{0 3}").replace("@attribute b", "@atribute b"), "line 3: expected @attribute"),
    ],
)
def test_names_the_cause(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def test_a_declared_class_is_never_missing(read):
    dataset = read(arff("2,2,p\n3,3,none", label="class {p,q,none}"), positive="p")
    assert dataset.classes == ("none, q", "p")


def test_names_lose_their_quotes_and_escapes(read):
    assert read(arff("3,3,p", r"'it\'s a' real")).feature_names == ["it's a", "b"]


def test_a_date_can_be_left_out(read):
    content = arff("'2001-04-03 12:12',3,p", 'a date "yyyy-MM-dd HH:mm"')
    assert read(content, ignore="a").X.tolist() == [[1], [3]]


def bag_of_words(rows=30, words=40, first="@attribute id numeric"):
    """Sparse, with the class in the middle, a nominal 0/1 word, and one whose default is 1."""
    random = np.random.default_rng(0)
    kinds = {20: "class {ham,spam}", 22: "w22 {0,1}", 23: "w23 {1,0}"}
    lines = ["@relation r", first]
    lines += [f"@attribute {kinds.get(k, f'w{k} numeric')}" for k in range(1, words)] + ["@data"]
    for row in range(rows):
        given = {k: random.integers(1, 9) / 2 for k in random.choice(words, 6, replace=False)}
        given |= {0: row + 1, 20: "spam", 22: 1, 23: 0}
        kept = [k for k in sorted(given) if row % 3 or k not in kinds]
        lines.append("{" + ", ".join(f"{k} {given[k]}" for k in kept) + "}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "hints",
    [{}, {"ignore": "w9, 12", "weights": "w30"}, {"ignore": "none", "label": "21"}],
    ids=str,
)
def test_a_large_sparse_file_reads_as_a_small_one_does(read, hints, monkeypatch):
    content = bag_of_words() + "\n31," + ",".join("ham" if k == 20 else "1" for k in range(1, 40))
    small = read(content, **hints)
    monkeypatch.setattr(reader, "MAX_SMALL_CELLS", 0)
    large = read(content, **hints)
    assert np.array_equal(large.X.toarray(), small.X) and np.array_equal(large.y, small.y)
    assert np.array_equal(large.sample_weight, small.sample_weight)
    assert (large.describe(), large.feature_names) == (small.describe(), small.feature_names)


@pytest.mark.parametrize("value", ["?", "inf", "abc", "1_0", "'1,234'"])
def test_a_large_sparse_file_names_a_value_that_is_no_number(read, value, monkeypatch):
    monkeypatch.setattr(reader, "MAX_SMALL_CELLS", 0)
    with pytest.raises(BadInput, match=r'line 73: "w9" is .* not a finite number'):
        read(bag_of_words() + f"\n{{0 31, 9 {value}}}")


def test_the_limit_counts_a_sparse_files_non_zeros(read):
    dataset = read(bag_of_words(rows=4000, words=30_000))
    assert dataset.X.shape == (4000, 29_998) and dataset.X.nnz < 40_000
