import sys
from pathlib import Path

import pytest
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file

ROOT = Path(__file__).parents[2]


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import speed

    monkeypatch.setattr(speed, "MOST_RUNS", 2)
    return speed


def test_the_table_has_a_checked_row_for_each_problem(
    speed, classes, tmp_path, monkeypatch, capsys
):
    X, y = classes(60, 3)
    for name, target in (
        ("a9a", y),
        ("magic", y),
        ("housing", X[:, 0]),
        ("vehicle", y + (X[:, 1] > 0)),
    ):
        dump_svmlight_file(X, target, str(tmp_path / name))
    names = [
        "a9a",
        "a9a-linear",
        "vehicle",
        "vehicle-predict",
        "epsilon-svr",
        "nu-svr",
        "nu-svc",
        "one-class",
    ]
    options = "--peers", "LIBSVM", "LIBLINEAR", "--baseline", str(ROOT), "--only", "letter", *names
    monkeypatch.setattr(sys, "argv", ["speed", str(tmp_path), *options])
    speed.main()
    printed = capsys.readouterr()
    assert [line.split()[1] for line in printed.out.splitlines()[4:]] == [*names, "**other-types**"]
    assert "Baseline" in printed.out and "†" not in printed.out
    assert "letter: left out" in printed.err


@pytest.mark.parametrize(
    "name", ["a9a", "vehicle", "epsilon-svr", "nu-svr", "nu-svc", "one-class", "rcv1-shaped"]
)
def test_an_inaccurate_answer_is_marked(name, speed, classes):
    (X, y), problem = classes(400, 3), speed.ALL[name]
    y = y + (X[:, 1] > 0) if name == "vehicle" else y

    def row(**spoilt):
        def train(settings, *data):
            return speed.fit("smo", problem.estimator, settings | spoilt, *data)

        run = speed.accurate_run(1e-3, "smo", train, problem, csr_array(X), y)
        return speed.table({name: speed.best_times({"smo": run})}, [])

    assert "†" in row(tol=0.5) and "†" not in row()


def test_the_worst_ratio_is_reported_at_checked_accuracy(speed, monkeypatch):
    import worst
    from worst_settings import Setting, chosen, drawn

    monkeypatch.setattr(worst, "MOST_RUNS", 1)
    settings = [*chosen(), *map(drawn, range(50))]
    assert len(set(map(str, settings))) >= 60 and drawn(3) == drawn(3)
    setting = Setting(5, 200, 3, estimator="NuSVC", options={"kernel": "poly"}, weights="bootstrap")
    row = worst.measure(setting)
    rows = [row._replace(fit=worst.Times(*times)) for times in [(1, 8), (2, 1), (9e-3, 1e-3)]]
    assert row.accurate and "0.50 of its time on average, and 2.00 at worst" in worst.summary(rows)
    monkeypatch.setattr(worst, "violation", lambda *_: 0.1)
    assert "†" in worst.line(worst.measure(setting))
