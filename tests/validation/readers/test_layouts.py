"""Tables as pandas, NumPy, openpyxl, SciPy and R write them: none is misread without a question.

`LAYOUTS=12000 pytest -s -k no_layout` tries more, and prints the counts.

No layout here is the same, byte for byte, as a plain file that means something else. So where the
last column looks like labels, an unnamed label is not in the middle, and has at most three classes.
"""

import csv
import io
import os
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from openpyxl import Workbook
from scipy.io import savemat

from qp_svm.errors import BadInput
from validation.readers import Question

LAYOUTS = int(os.environ.get("LAYOUTS", "300"))
FEATURES = {
    "floats": lambda rng, n: rng.normal(0, 3, n),
    "one decimal": lambda rng, n: rng.uniform(0, 8, n).round(1),
    "three decimals": lambda rng, n: rng.uniform(1, 400, n).round(3),
    "counts": lambda rng, n: rng.integers(0, 12, n),
    "ages": lambda rng, n: rng.integers(18, 80, n),
    "salaries": lambda rng, n: rng.integers(300, 9000, n),
    "flags": lambda rng, n: rng.permutation(n) % 2,
    "booleans": lambda rng, n: rng.permutation(n) % 2 == 0,
}
MEASURED = ["floats", "one decimal"]
CLASSES = [(-1, 1), (0, 1), (1, 2), (0, 1, 2), (1, 2, 3), ("no", "yes"), ("a", "b", "c")]
CLASSES += [(0.0, 1.0), (False, True)]
NAMES = ["age", "bmi", "Fare", "height", "width", "dose", "score", "mass"]
INDEXES = {
    "from 0": lambda rng, n: np.arange(n),
    "from 1": lambda rng, n: np.arange(n) + 1,
    "shuffled": lambda rng, n: rng.permutation(n),
    "a sample": lambda rng, n: rng.permutation(5 * n)[:n],
    "joined": lambda rng, n: np.arange(n) % ((n + 1) // 2),
}


@dataclass
class Layout:
    frame: pd.DataFrame  # the features and the label, as they are to be written
    X: np.ndarray
    y: np.ndarray
    header: bool
    index: bool
    hints: dict
    is_plain: bool


def draw(seed):
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    n, width = pick.choice([6, 12, 20, 40, 40, 230]), pick.choice([1, 2, 2, 3, 4, 8])
    kinds = pick.choices(pick.choice([MEASURED, list(FEATURES)]), k=width)
    columns = [FEATURES[kind](rng, n) for kind in kinds]
    is_regression = pick.random() < 0.25
    if is_regression:
        y = FEATURES[pick.choice(["floats", "one decimal", "salaries"])](rng, n)
    else:
        y = np.resize(pick.choice(CLASSES), n)
        y = np.sort(y) if pick.random() < 0.3 else rng.permutation(y)

    header = pick.choice([None, None, "words", "words", "x1", "pandas", "concat", "years", "mixed"])
    name = pick.choice(["outcome", "Survived", "species", "class_id", "class", "target", "y"])
    has_usual_name = header in ("words", "x1") and name in ("class", "target", "y")
    places = [width] * 3
    if has_usual_name:
        places += [0, width // 2]
    elif not is_regression:
        places += [0, width // 2] if kinds[-1] == "floats" else [0]
    place = pick.choice(places)
    names = {
        "x1": [f"x{k + 1}" for k in range(width)],
        "concat": list(range(width)),
        "mixed": pick.choice([list(range(width)), NAMES[:width]]),
    }.get(header, NAMES[:width])
    names.insert(place, 0 if header == "concat" or (header == "mixed" and names[0]) else name)
    if header in ("pandas", "years"):
        names = [k + (2019 if header == "years" else 0) for k in range(width + 1)]

    frame = pd.DataFrame(dict(enumerate([*columns[:place], y, *columns[place:]])))
    frame.columns = names
    index = pick.choice([None] * 5 + list(INDEXES))
    if n < 10 and index in ("a sample", "joined") and "floats" not in kinds:
        index = None  # a few rows of whole numbers are an exercise
    if index:
        title = pick.choice([None, None, None, "rownames", "X", "id", "Unnamed: 0", "编号"])
        frame.index = pd.Index(INDEXES[index](rng, n), name=title)
    has_plain_index = not index or (frame.index.name is None if header else "from" in index)
    is_plain = set(kinds) <= set(MEASURED) and place == width and n > 10 and has_plain_index
    is_plain &= header in (None, "words", "x1") and name != "class_id"
    # A first row of whole numbers alone could be a header.
    is_plain &= header is not None or any(column[0] % 1 for column in columns)
    hints = {"svm": "epsilon-svr"} if is_regression else {}
    X = np.column_stack(columns).astype(float)
    return Layout(frame, X, y, header is not None, index is not None, hints, is_plain), pick


def rows_of(layout):
    """As Python's values, with the index and the header if the layout has them."""
    frame = layout.frame
    rows = [list(row) for row in frame.itertuples(index=layout.index, name=None)]
    if layout.header:
        rows.insert(0, [frame.index.name, *frame.columns] if layout.index else list(frame.columns))
    return rows


def saved(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def by_pandas(layout, pick):
    sep, decimal = pick.choice([",.", ",.", ",.", "\t.", "\t,", ";,", ";.", " ."])
    if sep == " " and layout.index:  # then the header is one word short, as a title may be
        layout.is_plain = False
    return layout.frame.to_csv(index=layout.index, header=layout.header, sep=sep, decimal=decimal)


def by_pandas_to_excel(layout, pick):
    return saved(layout.frame.to_excel, index=layout.index, header=layout.header)


def by_openpyxl(layout, pick):
    book = Workbook()
    for row in pick.choice([[], [], [["Lab 3"], []]]) + rows_of(layout):
        book.active.append(row)
    return saved(book.save)


def by_r(layout, pick):
    """write.csv quotes names, row names and words, and writes 1.0 as 1. write.csv2 is German."""
    sep, mark = pick.choice([",.", ",.", ";,"])

    def cell(value, is_name):
        if is_name or isinstance(value, str):
            return f'"{"" if value is None else value}"'
        return str(value).upper() if isinstance(value, bool) else f"{value:.15g}".replace(".", mark)

    return "".join(
        sep.join(
            cell(value, (layout.header and i == 0) or (layout.index and k == 0))
            for k, value in enumerate(row)
        )
        + "\n"
        for i, row in enumerate(rows_of(layout))
    )


def by_a_german_spreadsheet(layout, pick):
    def cell(value):
        if isinstance(value, int | float) and not isinstance(value, bool):
            return f"{value:,}".translate(str.maketrans(",.", ".,"))
        return value

    rows, text = rows_of(layout), io.StringIO()
    first = int(layout.header)
    body = [[cell(value) for value in row] for row in rows[first:]]
    csv.writer(text, delimiter=pick.choice("\t;")).writerows(rows[:first] + body)
    layout.is_plain = False
    return text.getvalue()


def by_numpy_or_scipy(layout, pick):
    if layout.y.dtype.kind == "U":
        return saved(np.savez, X=layout.X, y=layout.y)
    rows = rows_of(layout)
    layout.y = layout.y.astype(float)
    table = np.array(rows[int(layout.header) :], float)
    writers = [
        lambda: saved(np.savez, X=layout.X, y=layout.y),
        lambda: saved(savemat, {"X": layout.X, "y": layout.y}, format=pick.choice("45")),
    ]
    if layout.header:
        top = ",".join("" if name is None else str(name) for name in rows[0])
        options = {"header": top, "comments": "", "encoding": "utf-8"}
        writers += [lambda: saved(np.savetxt, table, delimiter=",", **options)] * 2
    else:
        writers += [
            lambda: saved(np.savetxt, table, fmt=pick.choice(["%.18e", "%.15g"])),
            lambda: saved(np.save, table),
            lambda: saved(savemat, {"data": table}),
        ]
    return pick.choice(writers)()


WRITERS = [by_pandas] * 4 + [by_r, by_numpy_or_scipy] * 2
WRITERS += [by_pandas_to_excel, by_openpyxl, by_a_german_spreadsheet]


def is_right(dataset, layout):
    if dataset.X.shape != layout.X.shape or not np.allclose(dataset.X, layout.X, 1e-13, 0):
        return False
    if layout.y.dtype.kind in "Ub":
        return [str(y).lower() for y in dataset.y] == [str(y).lower() for y in layout.y]
    return dataset.y.dtype != object and np.allclose(dataset.y, layout.y, 1e-13, 0)


def outcome(read, as_hints, content, layout, hints, depth=0):
    """Right, misread, refused, or "asked" if the options on offer lead to the right reading."""
    try:
        return "right" if is_right(read(content, **hints), layout) else "misread"
    except Question as question:
        answers = [hints | as_hints(options) for options in question.readings.values()]
        assert depth < 6 and hints not in answers, "an option must settle its question"
        later = (outcome(read, as_hints, content, layout, answer, depth + 1) for answer in answers)
        return "asked" if any(each in ("right", "asked") for each in later) else "not offered"
    except BadInput:
        return "refused"


def test_no_layout_is_misread_and_plain_ones_need_no_option(read, as_hints):
    counts, faults = Counter(), []
    for seed in range(LAYOUTS):
        layout, pick = draw(seed)
        content = pick.choice(WRITERS)(layout, pick)
        result = outcome(read, as_hints, content, layout, layout.hints)
        counts[result, "plain" if layout.is_plain else "other"] += 1
        if result in ("misread", "not offered") or (layout.is_plain and result != "right"):
            faults.append((seed, result))
    print(sorted(counts.items()))
    assert not faults
    assert counts["right", "other"] + counts["asked", "other"] > 20 * counts["refused", "other"]
