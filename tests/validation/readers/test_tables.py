"""Delimited files: the clean result, or a message that names the cause."""

import gzip
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.readers import Hints, read_points

RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(3, 2, 12).round(3), RANDOM.normal(0, 2, 12).round(2)])
Y = np.array([1, -1, -1] * 4)
HEADER = "width,height,outcome\n"


def rows(form="{a},{b},{y}\n", labels=("-1", "1")):
    return "".join(
        form.format(a=a, b=b, y=labels[int(y > 0)], k=k, id=9173 * (k + 5) % 1000)
        for k, ((a, b), y) in enumerate(zip(X, Y, strict=True))
    )


def assert_clean(dataset):
    problem = Problem(dataset.X, dataset.y)
    assert problem.X.tolist() == X.tolist()
    assert problem.y.tolist() == Y.tolist()


FRAME = pd.DataFrame({"width": X[:, 0], "height": X[:, 1], "outcome": Y})
UNNAMED = pd.DataFrame(np.column_stack([X, Y]))
SAME = {
    "no header": rows(),
    "header": HEADER + rows(),
    "byte-order mark": "\ufeff" + rows(),
    "crlf": (HEADER + rows()).replace("\n", "\r\n"),
    "cr": (HEADER + rows()).replace("\n", "\r"),
    "cr cr lf": (HEADER + rows()).replace("\n", "\r\r\n"),
    "gzip": gzip.compress(rows().encode()),
    "tabs": rows("{a}\t{b}\t{y}\n"),
    "tabs that pad": rows("{a}\t{b}\t{y}\n").replace("\t-", "\t\t-"),
    "tabs and spaces": rows("{a} {b}\t{y}\n"),
    "padded": rows("{a:9} {b:9} {y:>3} \n"),
    "padded, names with spaces": "sepal width  sepal height  class\n" + rows("{a:9} {b:9} {y}\n"),
    "padded, title of three words": "My first data\nu v w\n" + rows("{a} {b} {y}\n"),
    "bars": rows("{a}|{b}|{y}\n"),
    "quotes": rows('"{a}" , "{b}","{y}"\n'),
    "space after comma": rows("{a}, {b}, {y}\n"),
    "tab after comma": rows("{a},\t{b},\t{y}\n"),
    "trailing separator": rows("{a},{b},{y},\n") + ",,,\n",
    "starts in column B": ",width,height,outcome\n" + rows(",{a},{b},{y}\n"),
    "blank rows": "\n" + rows("{a},{b},{y}\n  \n"),
    "decimal commas": rows("{a};{b};{y}\n").replace(".", ","),
    "decimal commas, tabs": rows("{a}\t{b}\t{y}\n").replace(".", ","),
    "decimal commas, spaces": rows("{a} {b} {y}\n").replace(".", ","),
    "decimal commas, quoted": rows('"{a}","{b}",{y}\n').replace(".", ","),
    "signs for labels": rows(labels=("-", "+")),
    "a name that starts like a comment": "% fat,class,height\n" + rows("{a},{y},{b}\n"),
    "an id that starts like a comment": "#id,u,v,w\n" + rows("{id},{a},{b},{y}\n"),
    "a name with a line break": 'u,class,"height\n(cm)"\n' + rows("{a},{y},{b}\n"),
    "minus sign": rows().replace("-", "−"),
    "title": "Lab 3, spring 2024\n\n" + HEADER + rows(),
    "title, padded by a spreadsheet": "Lab 3,,\n,,\n" + HEADER + rows(),
    "title that is a number": "2024,,\n" + HEADER + rows(),
    "title, no header": "Measurements\n" + rows(),
    "title, semicolons": "Messung, Mai\na;b;c\n" + rows("{a};{b};{y}\n"),
    "title with a stray quote": '"Lab 3\n' + HEADER + rows(),
    "comments": "# made 2024-01-02 12:30\n% by me\n" + rows() + "# end\n",
    "savetxt header": "# label,a,b\n" + rows("{y},{a},{b}\n"),
    "fence and sep": "```csv\nsep=,\n" + rows() + "```\n",
    "other scripts": "宽度,высота,κλάση\n" + rows(labels=("нет", "是")),
    "years for names": "2019,2020,class\n" + rows(),
    "years for names, words": "2019,2020,class\n" + rows(labels=("no", "yes")),
    "0/1": rows(labels=("0", "1")),
    "1/2": rows(labels=("1", "2")),
    "9/10": rows(labels=("9", "10")),
    "1 and 1.0 and +1": rows().replace(",1\n", ",1.0\n", 1).replace(",1\n", ",+1\n", 1),
    "labels with spaces": rows("{a}\t{b}\t{y}\n", ("class 1", "class 2")),
    "labels y and n": rows(labels=("n", "y")),
    "label first": rows("{y},{a},{b}\n"),
    "label first, words": "kind,a,b\n" + rows("{y},{a},{b}\n", ("cupcake", "muffin")),
    "label by name": "a, Target ,b\n" + rows("{a},{y},{b}\n"),
    "y is a coordinate": "x,y,colour\n" + rows(),
    "y is a coordinate, beside class": "x,y,class\n" + rows(),
    "pandas index": FRAME.to_csv(),
    "pandas index, shuffled": FRAME.set_index(RANDOM.permutation(12) * 7).to_csv(),
    "pandas index, twice": ",Unnamed: 0," + HEADER + rows("{k},{id},{a},{b},{y}\n"),
    "pandas index, no header": FRAME.to_csv(header=False),
    "pandas index, shuffled, no header": FRAME.set_index(np.arange(12) * 5 % 12).to_csv(
        header=False
    ),
    "pandas index, label first": FRAME[["outcome", "width", "height"]].to_csv(),
    "pandas numbers for names": UNNAMED.to_csv(index=False),
    "pandas numbers and index": UNNAMED.to_csv(),
    "pandas to_string": FRAME.to_string(),
    "R row names": '"a" "b" "c"\n' + rows('"{k}" {a} {b} {y}\n'),
    "id": "User ID," + HEADER + rows("{id},{a},{b},{y}\n"),
    "id in words": "PatientId," + HEADER + rows("P{id},{a},{b},{y}\n"),
    "id last": "a,b,outcome,id\n" + rows("{a},{b},{y},{id}\n"),
    "hash column": "#," + HEADER + rows("{k},{a},{b},{y}\n"),
    "ids with #": "id," + HEADER + rows("#{id},{a},{b},{y}\n"),
    "ids with # and a space": "id," + HEADER + rows("# {id},{a},{b},{y}\n"),
    "ids with #, below a title": "Lab 3\nid," + HEADER + rows("#{id},{a},{b},{y}\n"),
    "ids with %": "id," + HEADER + rows("%A{id},{a},{b},{y}\n"),
    "ids with //, spaces": "id a b c\n" + rows("//host/{id} {a} {b} {y}\n"),
    "ids with #, below remarks": "# Lab 3\n#id,u,v,w\n" + rows("#{id},{a},{b},{y}\n"),
    "rows commented out": rows() + "# 1,2,1\n#1.5,2,1\n%-1,2,1\n",
    "rows commented out, spaces": "# 1 2 1\n#Run 3\n" + rows("{a} {b} {y}\n") + "#1.5 2 1\n",
    "remarks with commas": "#rows,12\n" + HEADER + "# cm, cm, sign\n" + rows() + "# C = 1, 10\n",
    "hundreds of comments": "# remark 1\n" * 500 + HEADER + rows(),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(read, name):
    assert_clean(read(SAME[name]))


REFUSED = {
    "empty": ("", "the file is empty"),
    "header only": (HEADER, "no rows of data"),
    "one column": ("1\n2\n3\n", "one column only"),
    "missing": (HEADER + rows() + "1,,1\n", r'row 13 \(line 14\), column 2 "height": .*missing'),
    "missing label": (rows() + "1,2,\n", "row 13, column 3: the label is missing"),
    "unknown label": (rows(labels="ab") + "1,2,?\n", "row 13, column 3: the label"),
    "nan": (rows() + "nan,2,1\n", "row 13, column 1: .*non-finite"),
    "huge": (rows() + "1,1e999999999,1\n", "row 13, column 2: .*too large"),
    "underscore": (rows() + "1_0,2,1\n", "row 13, column 1"),
    "zero denominator": (rows() + "1/0,2,1\n", "row 13, column 1"),
    "text feature": ("a,b,class\n" + rows("{a},red,{y}\n"), 'column 2 "b": "red" is text'),
    "short row": (rows() + "1,1\n", "row 13 has 2 columns, where the table has 3"),
    "long row": (rows() + "1,1,1,1\n", "row 13 has 4 columns"),
    "short first row": ("1,1\n" + rows(), "row 1 has 2 columns"),
    "long first row": ("1,1,1,1\n" + rows(), "row 1 has 4 columns"),
    "first row dirty": ("about 3,2,1\n" + rows(), 'line 1, column 1: "about 3"'),
    "first row all missing": ("n/a,n/a,n/a\n" + rows(), "row 1, column"),
    "first row all NA": ("NA,NA,NA\n" + rows(), "row 1, column"),
    "first row only a label": ("abc,def,yes\n" + rows(labels=("no", "yes")), "row 1, column 1"),
    "first row a spreadsheet error": ("#DIV/0!,2,1\n" + rows(), "row 1, column 1"),
    "row of words under the header": (HEADER + "abc,def,ghi\n" + rows(), r"row 1 \(line 2\)"),
    "header repeated": (2 * (HEADER + rows()), r"row 13 \(line 14\)"),
    "header too short": ("a,b\n" + rows(), "line 1 looks like a header of 2 columns"),
    "decimal commas unquoted": (HEADER + rows().replace(".", ","), "header of 3 columns"),
    "stray quotes": (rows(labels=("a", "b")).replace(",b\n", ',"b\n', 2), "spelt"),
    "one class": (rows(labels="11"), "one class only"),
    "three classes": (rows() + "1,2,5\n", "row 13.*3 classes give --svm c-svc"),
    "Yes and yes": (rows(labels=("no", "yes")) + "1,2,Yes\n", 'row 13.*"Yes" is spelt "yes"'),
    "two label names": ("a,class,target\n" + rows(), "--label"),
    "x, y and a label": ("x,y,out\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "--label"),
    "header as a class": ("2019,2020,result\n" + rows(labels="ab"), "--header"),
    "header of numbers as a class": ("1,2,3\n" + rows(), "--header"),
    "header, or a class named y": ("2,3,y\n" + rows(labels="ab"), "--header"),
    "first value missing": (",0,1\n" + "1,1,0\n0,1,1\n" * 4, "line 1, column 1: .*missing"),
    "first row all None": ("None,None,None\n" + rows(), "row 1, column"),
    "totals": ("id,a,b,c\n" + rows("P{k},{a},{b},{y}\n") + "Total,36,2,1", "row 13.*sums up"),
    "two tables": ("a,c\n1,1\n2,-1\n" + HEADER + rows(), "line 2 looks like a row"),
    "thousands or decimals": ("758;0\n2.341;1\n1.359;0\n", 'row 2, column 1: "2.341".*--decimal'),
    "thousands or decimals, comma": ("758;0\n2,341;1\n1,359;0\n", "--decimal"),
    "thousands, tabs": ("2,341\t1\n1,359\t0\n", "--decimal"),
    "both marks": ("0,5;0\n4.288;1\n2,25;0\n", "row 2, column 1.*--decimal"),
    "both marks, plainly": ("0,5;0\n0.25;1\n2,25;0\n", "row 2, column 1.*decimal comma"),
    "not UTF-8": (("Größe,b,c\n" + rows()).encode("cp1252"), "--encoding"),
    "UTF-16": (rows().encode("utf-16-le"), "--encoding"),
    "cut gzip": (gzip.compress(rows().encode())[:-9], "cut short"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_names_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(BadInput, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "hints"),
    [
        (rows("{a},{y},{b}\n"), {"label": "2"}),
        ("a,Kind,b\n" + rows("{a},{y},{b}\n"), {"label": "kind"}),
        (("Größe,b,c\n" + rows()).encode("cp1252"), {"encoding": "cp1252"}),
        (rows().encode("utf-16"), {"encoding": "utf-16"}),
        ("2019,2020,2021\n" + rows(), {"header": True}),
        ("Lab 3,,\n2019,2020,result\n" + rows(labels="ab"), {"header": True}),
        ("a,b\n" + rows(), {"header": False}),
        ("# u v w\n" + rows("{a} {b} {y}\n"), {"header": True}),
        ("# 2019,2020,2021\n" + rows(), {"header": True}),
        ("a,c\n1,1\n2,-1\n" + HEADER + rows(), {"header": True}),
        ("u v w\n" + rows("{id} {a} {b} {y}\n"), {"header": True}),
        (rows() + "#1,2,1\n", {"comments": True}),
        (rows("#{id},{a},{b},{y}\n"), {"ignore": "1"}),
        ("a,b,note,c\n" + rows("{a},{b},fine,{y}\n"), {"ignore": "note"}),
        (rows(labels=("5", "3")), {"positive": "3.0"}),
        (rows(labels=("c", "b")).replace(",c\n", ",a\n", 3), {"positive": "B"}),
    ],
)
def test_options_settle_it(read, content, hints):
    assert_clean(read(content, **hints))


def test_decimal_option_and_plain_thousands(read):
    content = "758;0\n2.341;1\n"
    assert read(content, decimal="comma").X.tolist() == [[758], [2341]]
    assert read(content, decimal="point").X.tolist() == [[758], [2.341]]
    assert read("1.234,5;0\n2.341;1\n").X.tolist() == [[1234.5], [2341]]
    assert read("1,234;0\n2,341;1\n").X.tolist() == [[1.234], [2.341]]


def test_a_counting_feature_is_kept(read):
    assert read("1,5,1\n2,3,1\n3,0,-1\n").X.shape == (3, 2)
    assert read(rows("{k},{y}\n"), header=False).X.shape == (12, 1)
    assert read("x1,x2,y\n" + rows("{k},{a},{y}\n")).X.shape == (12, 2)
    assert read("index,b,y\n" + rows()).X.shape == (12, 2)  # such as a refractive index
    assert read(FRAME.to_csv(), ignore="none").X.shape == (12, 3)


@pytest.mark.parametrize(
    "content",
    ["0,1,1\n2,2,+1\n3,3,-1\n", "0,1,2,3,4,1\n1,1,1,1,1,1\n2,0,1,1,1,-1\n"],
)
def test_a_first_row_that_starts_0_1_is_data(read, content):
    assert read(content).X[:, 0].size == 3


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("marked", ["#7", "#A7", "#7.1", "%7", "//7"])
@pytest.mark.parametrize("row", [0, 5, 11])
def test_asks_whether_a_marked_line_among_rows_is_one(read, separator, marked, row):
    lines = rows("P{id},{a},{b},{y}\n").splitlines()
    lines[row] = marked + "," + lines[row].partition(",")[2]
    content = "\n".join(["id,a,b,c", *lines]).replace(",", separator)
    with pytest.raises(BadInput, match=f"line {row + 2} could be a comment.*--no-comments"):
        read(content)
    assert_clean(read(content, comments=False))
    assert read(content, comments=True).X.tolist() == np.delete(X, row, 0).tolist()


@pytest.mark.parametrize("damaged", ["#7,1.5,1", "#7,?,?,?", "#7,1,2,3,1"])
@pytest.mark.parametrize("hints", [{}, {"comments": False}])
def test_a_damaged_row_with_a_marked_id_is_not_a_comment(read, damaged, hints):
    with pytest.raises(BadInput, match="line 14"):
        read("id," + HEADER + rows("P{id},{a},{b},{y}\n") + damaged, **hints)


def test_a_measurement_is_no_label_even_with_positive(read):
    with pytest.raises(BadInput, match="--label"):
        read(rows("{a},{b},{id}\n"), positive="865")


def test_says_what_was_read(read):
    dataset = read("Lab 3\n," + HEADER + rows("{k},{a},{b},{y}\n", ("no", "yes")), positive="no")
    assert dataset.describe() == (
        '12 rows, 2 features; label: column 4 "outcome"; '
        "+1 is class no (8 rows), −1 is class yes (4 rows); "
        "header on line 2; skipped 1 title or comment line (1); left out column 1 (an index)"
    )
    assert dataset.feature_names == ["width", "height"]


def test_a_file_and_an_array_are_the_same_exact_problem(read):
    values = RANDOM.normal(size=(200, 3)) * 10.0 ** RANDOM.integers(-30, 30, (200, 3))
    labels = np.arange(200) % 2
    for form in ("{!r}", "{:.18e}"):
        text = "".join(
            ",".join(map(form.format, row)) + f",{label}\n"
            for row, label in zip(values.tolist(), labels, strict=True)
        )
        assert (Problem(read(text).X, labels).exact.X == Problem(values, labels).exact.X).all()


@pytest.mark.parametrize(
    "text", ["3,1/3,+1; -4,0.1,-1", "(3, 1 / 3, +1); (−4, 0.1, −1);", "3 1/3 yes\n-4 .1 no"]
)
def test_points_stay_exact(text):
    dataset = read_points(text)
    problem = Problem(dataset.X, dataset.y)
    assert problem.exact.X.tolist() == [[3, Fraction(1, 3)], [-4, Fraction(1, 10)]]
    assert problem.y.tolist() == [1, -1]


def test_long_numbers_that_a_float_would_merge(read):
    typed = read_points("0.30000000000000001,1; 0.3,-1")
    saved = read("10000000000000001,1\n1e16,-1\n")
    for dataset, gap in ((typed, Fraction(1, 10**17)), (saved, 1)):
        [[first], [second]] = Problem(dataset.X, dataset.y).exact.X
        assert first - second == gap


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "two points"), ("1,1,1; 2,-1", "row 2 has 2"), ("a,1,1; 2,2,-1", "row 1, column 1")],
)
def test_bad_points(text, message):
    with pytest.raises(BadInput, match=f"--points: .*{message}"):
        read_points(text)


@pytest.mark.parametrize(
    "text",
    ["+1,3,3; +1,4,3; -1,1,1", "1,3,3; 1,4,3; 0,1,1", "1,3,0; -1,4,1", "+1,3,1; -1,4,-1"],
)
@pytest.mark.parametrize("positive", [None, "1"])
def test_points_with_the_label_first_are_not_solved_for_the_last(text, positive):
    with pytest.raises(BadInput, match=r"--label 1;.*--label 3"):
        read_points(text, Hints(positive=positive))
    assert read_points(text, Hints(label="first")).X[:2, 0].tolist() == [3, 4]
    assert read_points(text, Hints(label="last")).X[:2, 1].tolist() == [3, 4]


@pytest.mark.parametrize(
    "text", ["1,1,-1; 1,-1,1; -1,1,1", "0,0,0; 0,1,1; 1,0,1", "+1,0,b; -1,0,a", "3,1,2; 5,1,4"]
)
def test_points_keep_the_label_last(text):
    assert read_points(text).label_column == "column 3"


def test_says_which_class_is_positive(read):
    assert "classes +1 (4 rows) and −1 (8 rows)" in read(rows()).describe()
    against = read(rows() + "1,2,5\n", positive="5").describe()
    assert "+1 is class 5 (1 row), −1 is classes -1, 1 (12 rows)" in against


@pytest.mark.parametrize("name", ["-1", "0", "!", "\x01"])
def test_the_problem_knows_the_chosen_class_by_its_name(read, name):
    dataset = read(rows(labels=("1", name)), positive=name)
    problem = Problem(dataset.X, dataset.y).replace(C=2)
    assert (problem.classes[1], problem.y.tolist()) == (name, Y.tolist())


def test_header_option_takes_no_row_for_a_header_that_looks_like_a_comment(read):
    assert_clean(read("# of rooms,height,outcome\n" + rows(), header=True))


def test_positive_takes_a_bare_sign(read):
    dataset = read(rows(labels=("+", "-")), positive="-")
    assert_clean(dataset)
