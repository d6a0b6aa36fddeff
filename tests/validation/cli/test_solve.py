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


LINE = ["--points", "0,0; 1,1.2; 2,1.7; 3,3.5"]
FOUR = ["--points", "1,1; 3,1; -1,-1; -3,-1"]
CLASSES = ["--points", "0,0,a; 1,0,b; 0,1,c; 2,2,c"]


def test_a_regressors_intervals(capsys):
    page = solve(capsys, *LINE, "--svm", "nu-svr")
    assert all(text in page for text in ["[−1/20, 1/4]", "[1/10, 2/5]", "−1 21/10 below the tube"])
    content = solve(capsys, *LINE, "--svm", "nu-svr", "--json")
    assert (content["dual_coef"], content["epsilon_interval"]) == ([0, 0, -1, 1], [0.1, 0.4])
    assert content["exact"]["epsilon"] == "1/4"


def test_an_interval_with_no_end(capsys):
    largest = [*FOUR, "--svm", "nu-svc", "--nu", "1"]
    assert "24; any value of at least 24 is optimal" in solve(capsys, *largest)
    content = solve(capsys, *largest, "--json")
    assert content["rho_interval"] == [24, "inf"]
    assert content["exact"]["rho_interval"] == ["24", "inf"]
    one = ["--points", "1.5; 2.5", "--svm", "one-class", "--nu", "1", "--json"]
    assert solve(capsys, *one)["b_interval"] == ["-inf", -10]
    assert solve(capsys, *one, "--kernel", "rbf")["enclosure"]["b_low"] is None


def test_several_classes_are_shown_pair_by_pair(capsys):
    page = solve(capsys, *CLASSES)
    assert "b c 3 exact 11/10 −1/5 3" in page and "3: rows 2, 3 and 4" in page
    last = solve(capsys, *CLASSES, "--json")["pairs"][-1]
    assert (last["classes"], last["rows"], last["b"]) == (["b", "c"], [1, 2, 3], -0.2)


def test_the_witness_with_no_intercept(capsys):
    page = solve(capsys, "--points", "1,1; 2,-1", "--intercept", "none", "-C", "inf", status=2)
    assert "Σ λᵢ yᵢ xᵢ = 0" in page and "convex" not in page


def test_weights_reach_the_problem(capsys):
    clash = ["--points", "0,2,no; 0,1,yes", "--weights", "2", "--json"]
    assert solve(capsys, *clash)["b"] == -1
    assert solve(capsys, *clash, "--class-weight", "yes:3")["b"] == 1
    assert solve(capsys, *clash, "--class-weight", "yes:3", "--positive", "no")["b"] == -1
    assert solve(capsys, *clash, "--class-weight", "balanced")["b_interval"] == [-1, 1]


@pytest.mark.parametrize("points", ["0,0; 1,1; 2,1; 3,0; 4,2; 5,2", "0,1,0; 1,1,1; 2,0,1; 3,3,2"])
@pytest.mark.parametrize(
    ("options", "caption"),
    [
        ("--svm epsilon-svr --loss squared-hinge", "and the support vectors"),
        ("--svm nu-svr --kernel rbf", "and the support vectors"),
        ("--svm one-class --label last --kernel rbf", "The region"),
        ("--svm c-svc", "wins the vote"),
    ],
)
def test_each_formulation_has_a_picture(capsys, tmp_path, points, options, caption):
    solve(capsys, "--points", points, *options.split(), "--html", str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert caption in page and page.count("<figure") == 1 + ("vote" not in caption)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve --nu 0.3", "c-svc does not use --nu"),
        ("solve --svm nu-svr --epsilon 0", "nu-svr does not use --epsilon"),
        ("solve --svm nu-svc -C 2", "does not use -C"),
        ("solve --svm one-class --intercept none", "does not use --intercept"),
        ("solve --svm nu-svr --loss hinge", "does not use --loss"),
        ("solve --svm epsilon-svr --positive 1", "does not use --positive"),
        ("solve --svm one-class --class-weight balanced", "does not use --class-weight"),
        ("solve --intercept-scaling 2", "needs --intercept penalised"),
        ("solve --svm svr", "--svm is one of"),
        ("solve --class-weight 2:1", "no such class"),
        ("solve --class-weight 1=2", "CLASS:WEIGHT"),
        ("solve --svm nu-svc --nu 0.9", "ν = 0.9 is infeasible"),
        ("trace --intercept none", "trace takes only"),
    ],
)
def test_refusals(capsys, arguments, message):
    assert main([*arguments.split(), "--points", "1,1; 3,1; -1,-1"]) == 2
    assert message in capsys.readouterr().err
