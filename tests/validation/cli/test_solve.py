import json

import pytest

from validation.cli import main

ISLR = ["--points", "3,4,1; 2,2,1; 4,4,1; 1,4,1; 2,1,-1; 4,3,-1; 4,1,-1", "-C", "inf"]
XOR = ["--points", "0,0,1; 1,1,1; 0,1,-1; 1,0,-1"]


def solve(capsys, *arguments, status=0):
    assert main(["solve", *arguments]) == status
    printed = capsys.readouterr().out
    return json.loads(printed) if "--json" in arguments else " ".join(printed.split())


def test_the_whole_set_of_optima_is_printed(capsys):
    page = solve(capsys, *ISLR, "--smallest-C")
    expected = ["Proof: exact", "(−2, 2)", "√2/4", "not unique", "4: rows 2, 3, 5 and 6", "[0, 3]"]
    assert all(text in page for text in [*expected, "C = 5/2"])


def test_an_interval_of_b_is_printed(capsys):
    assert "interval [−1/2, 1/2]" in solve(capsys, "--points", "1,1; -1,-1", "-C", "1/4")


def test_json_has_floats_with_their_fractions(capsys):
    content = solve(capsys, *ISLR, "--smallest-C", "--json")
    assert (content["objective"], content["w"], content["b"]) == (4, [-2, 2], 1)
    assert (content["proof"], content["on_margin"]) == ("exact", [1, 2, 4, 5])
    assert content["exact"]["alpha_range"][1] == ["1", "4"]
    assert (content["smallest_C"], content["exact"]["smallest_C"]) == (2.5, "5/2")


@pytest.mark.parametrize("data", [ISLR, [*XOR, "--kernel", "rbf"]])
def test_json_is_an_answer_that_check_passes(capsys, tmp_path, data):
    path = tmp_path / "answer.json"
    path.write_text(json.dumps(solve(capsys, *data, "--json")))
    assert main(["check", *data, "--answer", str(path), "--strict"]) == 0


def test_many_margin_rows_get_their_ranges_on_request(capsys):
    data = ["--points", "1,1; " * 101 + "-1,-1", "--json"]
    assert solve(capsys, *data)["alpha_range"] is None
    assert solve(capsys, *data, "--ranges")["alpha_range"][0] == [0, 0.5]
    assert "--ranges" in solve(capsys, *data[:2])
    assert "102 −1" in solve(capsys, *data[:2], "--all-rows")


def test_an_undecided_tie_is_reported(capsys):
    # Equal rows with both labels give w = 0, and balls cannot show that f is exactly 1.
    page = solve(capsys, "--points", "0,1; 0,1; 0,-1; 1,1", "--kernel", "rbf")
    assert "undecided ties 1: row 4" in page


def test_an_unproved_truth_says_so(capsys):
    page = solve(capsys, "--points", "2,1,1; 1,2,-1", "--kernel", "precomputed")
    assert all(text in page for text in ("Proof: numerical", "duality gap", "not claimed"))


def test_inseparable_data_gets_its_witness(capsys, tmp_path):
    page = tmp_path / "page.html"
    assert "= (1/2, 1/2)" in solve(capsys, *XOR, "-C", "inf", "--html", str(page), status=2)
    assert "convex hulls" in page.read_text("utf-8")
    content = solve(capsys, *XOR, "--smallest-C", "--json")
    assert (content["smallest_C"], content["witness"]["exact"]) == (None, ["1/2"] * 4)
