"""Each gap catches an answer spoilt in that way, and has the value that its formula gives."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from qp_svm import BadInput, NotSeparable, Problem
from validation import assert_optimal, check
from validation.verdict import truth_of

THREE = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
OPTIMUM = {"alpha": [0.25, 0, 0.25], "w": [0.5, 0.5], "b": -2}
TWINS = Problem([[1], [1], [-1]], [1, 1, -1], C=1)  # α₁ + α₂ = ½, shared in any way


def failing(problem, answer, **options):
    return {gap.name for gap in check(problem, answer, **options).failed_gaps}


def overlapping(n=30, seed=0, **options):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 3, 1, -1)
    return Problem((rng.normal(size=(n, 2)) + 0.8 * y[:, None]).round(2), y, **options)


def test_the_optimum_has_every_gap_and_all_are_zero():
    report = check(THREE, OPTIMUM, tol=1e-12, strict=True)
    assert report.passed and not report.diagnosis
    assert " ".join(report.gaps) == (
        "box equality kkt stationarity decision w b alpha primal dual duality"
    )
    assert max(gap.value for gap in report.gaps.values()) < 1e-15


@pytest.mark.parametrize(
    ("name", "change", "value", "worst"),
    [
        ("box", {"alpha": [0.3, -0.05, 0.25]}, 0.2, 1),
        ("equality", {"alpha": [0.25, 0, 0.2]}, 0.2, None),
        ("kkt", {"b": -1.9}, 0.1, 0),
        ("stationarity", {"w": [0.6, 0.5]}, 0.4, 1),
        ("decision", {"w": [0.6, 0.5]}, 0.3, 0),
        ("w", {"w": [0.55, 0.55]}, 0.1, None),
        ("b", {"b": -2.2}, 0.1, None),
        ("alpha", {"alpha": [0.2, 0.05, 0.25]}, 0.2, 1),
        ("primal", {"b": -1.9}, 0.4, None),
        ("dual", {"alpha": [0.125, 0, 0.125]}, 0.25, None),
        ("duality", {"b": -1.9}, 0.4, None),
    ],
)
def test_a_gap_measures_its_fault(name, change, value, worst):
    report = check(THREE, OPTIMUM | change, strict=True)
    gap = report.gaps[name]
    assert gap.value == pytest.approx(value) and not gap.passed and not report.passed
    assert worst is None or worst in gap.rows[:2]


def test_box_alone_catches_an_infeasible_alpha_with_the_right_classifier():
    assert "box" in failing(TWINS, {"alpha": [0.75, -0.25, 0.5], "b": 0})
    assert check(TWINS, {"alpha": [0.75, -0.25, 0.5], "b": 0}).gaps["decision"].passed


def test_alpha_is_judged_against_the_set_of_optima():
    for share in (0, 0.1, 0.5):
        assert check(TWINS, {"alpha": [share, 0.5 - share, 0.5], "b": 0}, 1e-12, True).passed


def test_an_ill_conditioned_alpha_fails_only_when_strict():
    problem = Problem([[1, 0], [1.001, 0], [-1, 0]], [1, 1, -1])
    answer = {"alpha": [0, 0.5, 0.5], "b": 0}
    assert check(problem, answer).passed
    assert failing(problem, answer, strict=True) == {"alpha"}


def test_a_numerical_truth_holds_alpha_to_its_bounds_off_the_margin():
    points = np.array([[1, 0], [1.001, 0], [-1, 0]])
    problem = Problem(points @ points.T, [1, 1, -1], kernel="precomputed")
    assert truth_of(problem).proof == "numerical"
    assert check(problem, {"alpha": [0.5, 0, 0.5], "b": 0}, strict=True).passed
    assert failing(problem, {"alpha": [0, 0.5, 0.5], "b": 0}, strict=True) == {"alpha"}


def test_an_enclosure_that_does_not_bound_alpha_fails_no_optimum(monkeypatch):
    monkeypatch.setattr("qp_svm.solving.precise.MAX_PRECISION", 256)
    problem = Problem([[0], [-2], [1], [2]], [-1, 1, 1, 1], kernel="rbf", gamma=1e-40)
    report = check(problem, {"alpha": [1, 1 / 3, 2 / 3, 0], "b": 1}, strict=True)
    assert report.truth.proof == "enclosure" and report.gaps["alpha"].value > 0.1
    assert report.passed


def test_the_truth_of_another_problem_is_refused():
    with pytest.raises(BadInput, match="another Problem"):
        check(THREE.replace(C=0.1), OPTIMUM, truth=truth_of(THREE))


def test_b_is_judged_against_its_interval():
    problem = Problem([[1], [-1]], [1, -1], C=0.25)
    passes = [check(problem, ([0.25, 0.25], b), 1e-9, True).passed for b in (-0.6, -0.5, 0.5, 0.6)]
    assert passes == [False, True, True, False]


def test_gaps_that_the_answer_cannot_express_are_absent():
    assert set(check(THREE, {"w": [0.5, 0.5], "b": -2}).gaps) == {"decision", "w", "b", "primal"}
    report = check(THREE, {"alpha": OPTIMUM["alpha"]})
    assert report.passed and report.b == -2 and "b" not in report.gaps
    assert any("No b" in note for note in report.notes)


def test_a_zero_w_has_no_relative_gap_but_is_still_judged():
    xor = Problem([[1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0]], [1, 1, -1, -1])
    report = check(xor, {"w": [1e-9, 0, 0], "b": 0.3}, strict=True)
    assert report.passed and "w" not in report.gaps
    assert failing(xor, {"w": [0, 0, 5], "b": 0}) == {"decision"}


def test_a_w_that_is_wrong_off_the_span_of_the_rows_fails():
    problem = Problem([[1, 0], [-1, 0]], [1, -1])
    assert failing(problem, {"alpha": [0.5, 0.5], "w": [1, 3], "b": 0}) == {"stationarity", "w"}
    assert failing(problem, {"w": [1, 3], "b": 0}) == {"w"}


def test_a_tiny_C_hides_neither_a_wrong_w_nor_a_wrong_predict():
    problem = Problem([[1], [-1]], [1, -1], C=1e-6)
    right = {"alpha": [1e-6, 1e-6], "b": 0}
    assert check(problem, right | {"w": [2e-6], "predictions": [1, -1]}).passed
    assert failing(problem, right | {"w": [-2e-6]}) == {"stationarity", "decision", "w"}
    assert failing(problem, right | {"predictions": [-1, 1]}) == {"stationarity"}


def test_a_light_row_is_held_to_its_own_bound():
    problem = overlapping(sample_weight=[1e-3] + [1] * 29, C=1)
    problem = problem.replace(y=np.r_[1, problem.y[1:]])  # now row 0 is on the wrong side
    truth = truth_of(problem)
    assert truth.alpha[0] == 1e-3
    assert "box" in failing(problem, (np.r_[3e-3, truth.alpha[1:]], truth.b))
    assert "kkt" in failing(problem, (np.r_[0, truth.alpha[1:]], truth.b))


def test_a_row_of_weight_zero_has_no_condition_but_must_have_no_alpha():
    problem = Problem([[1], [-1], [-1e6]], [1, -1, 1], sample_weight=[1, 1, 0])
    assert check(problem, {"alpha": [0.501, 0.501, 0], "b": 0}).passed
    assert "box" in failing(problem, {"alpha": [0.5, 0.6, 0.1], "b": 0})


def test_predictions_alone_can_fail_but_never_pass():
    assert check(THREE, {"predictions": [1, 1, -1]}).verdict == "cannot-judge"
    assert check(THREE, {"predictions": [1, -1, -1]}).verdict == "failed"


def test_a_large_C_inflates_the_primal_gap_but_fails_nothing():
    report = check(THREE.replace(C=1e9), OPTIMUM | {"b": -2 + 1e-6})
    assert report.passed and report.gaps["primal"].value > 1000


def test_rounding_that_swamps_the_margin_cannot_be_judged():
    problem = overlapping(C=1e15)
    truth = truth_of(problem)
    report = check(problem, {"alpha": truth.alpha, "b": truth.b})
    assert report.verdict == "cannot-judge" and "swamps" in report.reason
    assert check(problem, {"w": truth.w, "b": truth.b}, tol=1e-9).passed  # w loses nothing


def test_rbf_data_far_from_the_origin_raises_no_false_alarm():
    problem = overlapping(kernel="rbf", gamma=1, C=100)
    problem = problem.replace(X=problem.X + 1e7)  # float64 now holds the decimals to 1e-9 only
    truth = truth_of(problem)
    report = check(problem, (truth.alpha, truth.b), tol=1e-9)
    assert report.passed and report.gaps["decision"].allowance < 1e-5


def test_a_truth_too_inaccurate_for_the_tolerance_cannot_judge():
    rough = replace(truth_of(THREE), decision_error=1e-4)
    assert check(THREE, OPTIMUM, truth=rough).passed
    assert check(THREE, OPTIMUM, tol=1e-6, truth=rough).verdict == "cannot-judge"


def test_a_hard_margin_that_does_not_exist_is_refused():
    with pytest.raises(NotSeparable):
        check(overlapping(C=math.inf), np.ones(30))


@pytest.mark.parametrize("tol", [0, -1, math.nan, math.inf, "tight"])
def test_a_bad_tolerance_is_refused(tol):
    with pytest.raises(BadInput, match="tol"):
        check(THREE, OPTIMUM, tol)


def test_assert_optimal_raises_with_the_report():
    assert assert_optimal(THREE, OPTIMUM).passed
    with pytest.raises(AssertionError, match=r"(?s)FAILED.*wrong-b.*should be -2.*kkt"):
        assert_optimal(THREE, OPTIMUM | {"b": 0})


def test_the_json_is_strict_and_counts_rows_from_zero():
    content = check(THREE, OPTIMUM | {"alpha": [0.3, -0.05, 0.25]}).as_json()
    assert content["format_version"] == 1 and content["gaps"]["box"]["rows"] == [1]
    overflowed = check(THREE, {"alpha": [1e308, 1e308, 1e308], "b": 0}).as_json()
    assert json.loads(json.dumps(overflowed, allow_nan=False))["verdict"] == "failed"


def test_the_text_counts_rows_from_one_and_keeps_labels_as_text():
    problem = THREE.replace(y=["[red]\x1b", "[red]\x1b", "A"])
    text = str(check(problem, OPTIMUM | {"alpha": [0.3, -0.05, 0.25]}))
    assert "[red]\\x1b" in text and "\x1b" not in text and "rounding allowance" in text
    assert next(line for line in text.splitlines() if "0 ≤ α ≤ C" in line).endswith("FAIL  2")


def test_an_answer_may_be_the_path_of_a_file(tmp_path):
    problem, path = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), tmp_path / "answer.json"
    path.write_text('{"alpha": ["1/4", 0, "1/4"], "b_star": -2}')
    assert check(problem, path).verdict == "cannot-judge"
    assert check(problem, str(path), returns="alpha,b=b_star").passed


def test_recorded_values_are_for_all_rows_where_a_function_would_be_sampled(monkeypatch):
    monkeypatch.setattr("validation.portable.functions.PROBE_ALL_UP_TO", 2)
    problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    answer = {"alpha": [0.25, 0, 0.25], "b": -2, "predict": lambda Z: np.sign(Z.sum(axis=1) - 4)}
    assert check(problem, answer | {"decision_values": [1, 1.5, -1]}).passed
    assert not check(problem, answer | {"decision_values": [1, 2.5, -1]}).passed
