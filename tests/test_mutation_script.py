"""The rules by which `benchmarks/mutation.py` changes a line, and says that an answer changed."""

from pathlib import Path

import numpy as np
import pytest

SOURCE = """\
int before = 1;
class Cache
total += a[i] * b; /* x < y
x > y */
info("%d", n + 1);
if (size < 2) // size > 0
class QMatrix
int after = 1;
"""


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")


def test_changes_are_seeded_and_touch_one_line_of_code_in_the_part(monkeypatch):
    import mutation_changes

    monkeypatch.setattr(mutation_changes, "PARTS", {"cache": [("class Cache", "class QMatrix")]})
    monkeypatch.setattr(mutation_changes, "TURN", ("cache",))
    drawn = [list(mutation_changes.draw_changes(SOURCE, seed)) for seed in range(60)]
    assert drawn[0] == list(mutation_changes.draw_changes(SOURCE, 0))
    assert all(sorted(change.line for change in changes) == [3, 6] for changes in drawn)
    assert {change.new for changes in drawn for change in changes} == {
        *("total -= a[i] * b;", "total = a[i] * b;", "total += a[j] * b;", "total += a[i] / b;"),
        *(";", "if (size <= 2)", "if (size > 2)", "if (size < 1)"),
    }


@pytest.mark.parametrize(
    ("rho", "predictions", "status", "change"),
    [
        (b"1.001", b"1 -1", 0, ""),
        (b"1.1", b"1 -1", 0, "moves f"),
        (b"nan", b"1 -1", 0, "moves f"),
        (b"1", b"1 1", 0, "predicts otherwise"),
        (b"one", b"1 -1", 0, "damaged"),
        (b"1", b"", 139, "crashes"),
    ],
)
def test_what_changes_an_answer(rho, predictions, status, change):
    from mutation_builds import Output
    from mutation_reference import Solved, Task, _difference

    model = b"nr_class 2\nrho %s\nlabel -1 1\nnr_sv 1 0\nSV\n1 1:2\n"
    points = np.array([[0.0], [3.0]])
    task = Task("", {"metric": "linear"}, points, np.ones(2), points, is_regression=False)
    known = Solved(task, Path(), Path(), Output(0, model % b"1", b"1 -1"), np.array([[-1], [5]]))
    found = _difference(known, Output(status, model % rho, predictions))
    assert change in found and bool(found) == bool(change)
