"""The programs in examples/peers.py state the right problem, for either of the manual's solvers."""

from pathlib import Path

import pytest

from validation import check_solver, suite

PEERS = Path(__file__).parents[3] / "examples" / "peers.py"
CASES = suite(name=["li-hang-example", "linear-overlap", "poly-cubic", "rbf-six-points"])


@pytest.mark.parametrize("backend", ["OSQP", "CLARABEL"])
@pytest.mark.parametrize(("program", "passes"), [("dual", 4), ("primal", 2)])
def test_each_program_passes(program, passes, backend):
    run = check_solver(f"{PEERS}:{program}", CASES, args={"backend": backend})
    assert run.passed and run.count("passed") == passes, str(run)
