"""Nothing that got worse passes against a baseline unseen, and a flaky case is no pass."""

import json
import math
import time
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest

import qp_svm
from qp_svm import BadInput, Problem
from validation import Case, check_solver, suite
from validation.reports.junit import junit_xml

ONE = Problem([[3, 3], [4, 3], [1, 1], [-20, -20]], [1, 1, -1, -1], C=1)
OTHER = Problem([[0], [1], [3]], [-1, 1, 1], C=10)
CASES = [Case("one", "", ONE), Case("other", "", OTHER)]
optimum = cache(qp_svm.solve)


def solver(change):
    """Right, but for what `change(answer, seed)` does to its answer on ONE."""

    def fit(X, y, C, seed):
        truth = optimum(ONE if len(y) == 4 else OTHER)
        answer = {"alpha": truth.alpha.copy(), "b": truth.b}
        return change(answer, seed) if len(y) == 4 else answer

    return fit


def off(by, on=lambda seed: True):
    return lambda answer, seed: answer | {"b": answer["b"] + by * on(seed)}


def declines(answer, seed):
    raise NotImplementedError("too hard")


def raises(answer, seed):
    raise ValueError("no pair is left")


def run(change, cases=CASES, **options):
    return check_solver(solver(change), cases, shrink=0, **options)


@pytest.fixture
def saved(tmp_path):
    def save(change, cases=CASES, **options):
        (path := tmp_path / "baseline.json").write_text(
            json.dumps(run(change, cases, **options).as_json())
        )
        return path

    return save


def junit(result):
    return ElementTree.fromstring(junit_xml(result)).find("testsuite")


def test_every_report_records_the_versions():
    result = run(off(0))
    content = result.as_json()
    assert content["qp_svm_version"] == qp_svm.__version__
    assert result.cases[0].report.as_json()["qp_svm_version"] == qp_svm.__version__
    assert f"qp-svm {qp_svm.__version__}, suite {content['suite_version']}" in str(result)
    properties = {p.get("name"): p.get("value") for p in junit(result).iter("property")}
    assert result.versions.items() <= properties.items()


def test_the_suites_version_follows_its_problems_alone():
    def version(*cases):
        return run(off(0), cases).versions["suite_version"]

    assert version(*CASES) == version(OTHER, ONE)
    changed = [OTHER.replace(C=11), OTHER.replace(X=[[0], [1], [4]])]
    assert len({version(ONE), version(*CASES), *(version(ONE, one) for one in changed)}) == 4


def test_a_passing_gap_that_grew_a_hundredfold_is_shown_and_can_fail(saved):
    baseline = saved(off(5e-6))
    shown = run(off(5e-3), baseline=baseline)
    assert shown.passed and shown.changes.grown.keys() == {"one"}
    assert "grew from 5e-06 to 0.005" in str(shown) and "hundredfold" in shown.summary
    assert "grew" in junit(shown).find("*/system-out").text
    failed = run(off(5e-3), baseline=baseline, fail_on_growth=True)
    assert failed.verdict == "failed" and "grew from 5e-06" in junit(failed).find("*/failure").text
    with pytest.raises(BadInput, match="needs a baseline"):
        run(off(0), fail_on_growth=True)


@pytest.mark.parametrize(
    ("then", "now", "grown"), [(5e-6, 4e-4, False), (0, 1e-11, False), (0, 1e-6, True)]
)
def test_less_growth_and_rounding_noise_are_not(saved, then, now, grown):
    assert run(off(now), baseline=saved(off(then)), fail_on_growth=True).passed != grown


def test_a_looser_run_is_held_to_the_baselines_limits(saved):
    looser = run(off(5e-3), baseline=saved(off(9e-5), tol=1e-4))
    assert looser.verdict == "failed" and "limit of 0.0001" in looser.changes.worse["one"]
    baseline = saved(off(1e-3), tol=1e-4)
    same = run(off(1e-3), baseline=baseline)
    assert same.passed and not same.changes.better and "tolerance 0.0001" in str(same)
    assert "grew" in run(off(5e-3), baseline=baseline).changes.worse["one"]
    assert run(off(0), baseline=baseline).changes.better == ["one"]


def test_a_gap_that_only_a_strict_baseline_judged_still_counts(saved):
    far = Problem([[-1.0], [1.0], [1.0001]], [-1, 1, 1], C=10)

    def judged(alpha, **options):
        return check_solver(lambda X, y, C: {"alpha": alpha, "b": 0}, far, shrink=0, **options)

    baseline = saved(off(0))
    baseline.write_text(json.dumps(judged([0.5, 0.5, 0], strict=True).as_json()))
    assert judged([0.5, 0.25, 0.25]).passed
    assert "alpha" in judged([0.5, 0.25, 0.25], baseline=baseline).changes.worse["problem-1"]


@pytest.mark.parametrize(
    ("then", "now", "words"),
    [
        (off(1), declines, "was failed, is skipped"),
        (raises, declines, "was error, is skipped"),
        (off(0), declines, "was passed, is skipped"),
        (off(1), lambda answer, _: {"alpha": answer["alpha"]}, "no longer be measured"),
        (off(0), lambda answer, _: {"w": [0.5, 0.5], "b": answer["b"]}, "no longer gives α"),
        (off(1), off(math.nan), "no longer be measured"),
        (off(9), lambda a, _: {"alpha": a["alpha"] - [0, 0.01, 0, 0], "b": a["b"] + 9}, "box grew"),
    ],
)
def test_ways_to_hide_a_loss(saved, then, now, words):
    result = run(now, baseline=saved(then))
    assert result.verdict == "failed" and words in result.changes.worse["one"]
    assert words in "".join(junit(result).find("testcase[@name='one']").itertext())


def test_a_solver_that_stops_giving_b_is_worse(saved):
    baseline = saved(off(1), CASES[:1])
    result = run(lambda answer, _: {"alpha": answer["alpha"]}, CASES[:1], baseline=baseline)
    assert "no longer gives b" in result.changes.worse["one"]


def test_a_wrong_answer_cannot_hide_behind_a_question(saved):
    def with_stray_labels(by):
        return lambda answer, _: off(by)(answer, 0) | {"predictions": [7, 7, 8, 8]}

    baseline = saved(with_stray_labels(0))
    assert json.loads(baseline.read_text())["cases"][0]["status"] == "cannot-judge"
    assert run(with_stray_labels(0), baseline=baseline).passed
    assert "one" in run(with_stray_labels(48), baseline=baseline).changes.worse


def test_what_the_run_leaves_out_is_said(saved):
    result = run(off(0), CASES[1:], baseline=saved(off(0), seeds=3))
    assert result.changes.missing == ["one"] and result.summary.endswith("1 not run")
    assert "2 of its 3 seeds were not tried" in str(result)
    assert "one was error, and is failed" in str(run(off(1), baseline=saved(raises)))


def test_one_problem_under_two_names_keeps_each_status(saved):
    weighted = [
        Case("by class", "", ONE.replace(class_weight={1: 2, -1: 1})),
        Case("by row", "", ONE.replace(sample_weight=[2, 2, 1, 1])),
    ]

    def fit(X, y, C, class_weight=None):
        truth = qp_svm.solve(Problem(X, y, C, class_weight=class_weight))
        return {"alpha": truth.alpha, "b": truth.b}

    baseline = saved(off(0))
    baseline.write_text(json.dumps(check_solver(fit, weighted).as_json()))
    again = check_solver(fit, weighted, baseline=baseline)
    assert again.passed and again.count("passed", "skipped") == 2 and not again.changes.new


def test_a_released_baseline_is_compared_in_its_own_absolute_measure(saved):
    """A longer w moves f by 22 × 0.5 at the last row, where f* is −22."""

    def longer(by):
        return lambda answer, _: {"w": np.full(2, 0.5 * (1 + by)), "b": -2 * (1 + by)}

    baseline = saved(longer(0.5))
    content = json.loads(baseline.read_text())
    del content["qp_svm_version"]
    gaps = content["cases"][0]["gaps"]
    content["cases"][0]["gaps"] = {"decision": gaps["decision"] | {"value": 11.0}}
    baseline.write_text(json.dumps(content))
    assert run(longer(0.5), baseline=baseline).passed
    assert run(longer(1.5), baseline=baseline).changes.worse == {
        "one": "decision grew from 11 to 33"
    }


@pytest.mark.parametrize("unlucky", [(0, 4, 7), (2, 4, 7)], ids=["the first seed", "a later one"])
def test_a_case_that_passes_only_sometimes_is_flaky(unlucky):
    result = run(off(1, on=unlucky.__contains__), seeds=10)
    assert (result.verdict, result.count("passed")) == ("failed", 1)
    assert "1 flaky" in result.summary and "passed with 7 of 10 seeds (70%)" in str(result)
    flaky, steady = result.as_json()["cases"]
    keys = "flaky", "seeds_passed", "seeds_tried", "seed", "passed"
    assert [flaky[key] for key in keys] == [True, 7, 10, unlucky[0], False]
    assert flaky["diagnosis"][0]["code"] == "wrong-b"
    assert (steady["flaky"], steady["seeds_passed"]) == (False, 10)
    text = junit(result).find("*/failure").text
    assert "flaky" in text and f"--seed {unlucky[0]}" in text


def test_a_case_that_always_fails_is_not_flaky():
    assert "flaky" not in str(run(off(1), seeds=3))


def test_declining_with_some_seeds_is_no_pass():
    result = run(lambda answer, seed: declines(answer, seed) if seed == 1 else answer, seeds=3)
    assert result.verdict == "cannot-judge" and result.cases[0].flaky


def test_timeouts_end_the_seeds_of_a_case():
    result = run(lambda *_: time.sleep(5), CASES[:1], seeds=50, timeout=0.05)
    assert (result.cases[0].status, result.cases[0].seeds_tried) == ("timeout", 3)


@pytest.mark.parametrize(("failing", "worse"), [(2, False), (4, False), (5, True), (10, True)])
def test_a_known_flaky_case_is_worse_once_it_fails_over_twice_as_often(saved, failing, worse):
    baseline = saved(off(1, on=lambda seed: seed < 2), seeds=10)
    result = run(off(1, on=lambda seed: seed < failing), seeds=10, baseline=baseline)
    assert (result.passed, result.count("passed")) == (not worse, 1)


def test_fewer_seeds_do_not_mend_a_flaky_case(saved):
    flaky = off(1, on=lambda seed: seed == 2)
    assert not run(flaky, baseline=saved(flaky, seeds=3)).changes.better


def test_junit_has_the_error_and_the_seed_in_the_text():
    text = junit(run(raises, seeds=[41])).find("*/error").text
    assert all(part in text for part in ("ValueError: no pair is left", "seed 41", __file__))
    skipped = junit(check_solver(solver(off(0)), suite(name="xor"))).find("*/skipped")
    assert "kernel" in skipped.text


def test_a_run_that_got_worse_is_not_advised_to_leave_cases_out(saved):
    cases = [*suite("basic", kernel="linear")[:1], *suite(name="linear-tiny-C")]

    def fit(X, y, C, shift=0.0):
        truth = qp_svm.solve(Problem(X, y, C))
        return {"alpha": truth.alpha, "b": truth.b + shift * (C < 0.01)}

    baseline = saved(off(0))
    baseline.write_text(json.dumps(check_solver(fit, cases).as_json()))
    options = {"args": {"shift": 5.0}, "shrink": 0, "watch": 0}
    assert "--suite basic" in str(check_solver(fit, cases, **options).as_json()["advice"])
    worse = check_solver(fit, cases, baseline=baseline, **options)
    assert worse.changes.worse and not worse.as_json()["advice"]
