"""The script behind docs/peers.md recomputes errors by itself, and must agree with the harness."""

import runpy
from pathlib import Path

import pytest

from validation import check, suite
from validation.verdict import truth_of

PEERS = Path(__file__).parents[3] / "examples" / "peers.py"


@pytest.mark.parametrize("name", ["linear-overlap", "rbf-no-free-vector", "poly-cubic"])
def test_recomputed_errors_match_the_gaps(name):
    errors = runpy.run_path(str(PEERS))["errors"]
    problem = suite(name=name)[0].problem
    truth = truth_of(problem)
    assert max(errors(problem, {"alpha": truth.alpha, "b": truth.b}, truth).values()) < 1e-12
    spoilt = {"alpha": truth.alpha * (1.1 + problem.y / 20), "b": truth.b + 1}
    gaps = check(problem, spoilt, diagnose=False).gaps
    for gap, error in errors(problem, spoilt, truth).items():
        assert error > 1e-2 and error == pytest.approx(gaps[gap].value, rel=1e-6)
