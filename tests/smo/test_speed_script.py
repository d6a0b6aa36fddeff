import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import speed

    monkeypatch.setattr(speed, "MOST_RUNS", 2)
    return speed


def test_the_table_has_a_checked_row_for_each_problem(
    speed, classes, tmp_path, monkeypatch, capsys
):
    dump_svmlight_file(*classes(60, 3), str(tmp_path / "a9a"))
    monkeypatch.setattr(sys, "argv", ["speed", str(tmp_path), "--peers", "LIBSVM", "LIBLINEAR"])
    speed.main()
    printed = capsys.readouterr()
    assert [line.split()[1] for line in printed.out.splitlines()[4:]] == ["a9a", "a9a-linear"]
    assert "not reached" not in printed.out
    assert "magic: left out" in printed.err


def test_an_inaccurate_answer_gets_no_time(speed, classes, monkeypatch):
    X, y = classes(60, 3)
    fit = speed.fit
    monkeypatch.setattr(speed, "fit", lambda *given: fit(*given[:-1], tol=0.5))
    run = speed.accurate_job(1e-3, "LIBSVM", speed.ALL["a9a"], csr_array(X), y)
    assert np.isnan(speed.best_times({"LIBSVM": run})["LIBSVM"])
