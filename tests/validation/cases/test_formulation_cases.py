"""The cases of the other formulations: that they are what they say, and that they can be saved."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import random_array

from qp_svm import BadInput, Problem, truth_of
from qp_svm.truth.one_vs_one import votes
from validation import check
from validation.answers import new_points
from validation.cases import Case, load_cases, save_cases, suite
from validation.cases.case import fingerprint

ALL = suite(svm="all")


def truths(*patterns):
    cases = [case for case in suite(svm="all", name=patterns) if "." not in case.name]
    assert cases
    return [truth_of(case.problem) for case in cases]


def test_nothing_said_is_the_textbooks_problem():
    assert len(suite()) == 127 and all(case.problem.is_plain for case in suite())


def test_a_C_is_given_to_every_case_that_has_one():
    assert {case.problem.C for case in suite("everyday", C=0.7)} == {0.7}
    assert {case.problem.C for case in suite(intercept="none", C=0.7, max_rows=5)} == {0.7}
    assert "linear-mirrored" not in map(str, suite(intercept="none", C=float("inf"), max_rows=4))
    with pytest.raises(BadInput, match="one-class does not use C"):
        suite(svm="one-class", C=0.7)


def test_every_kind_is_named_and_explained():
    assert len({case.name for case in ALL}) == len(ALL)
    assert all(case.reason.endswith(".") for case in ALL)
    kinds = {(case.problem.formulation_name, case.problem.is_multiclass) for case in ALL}
    assert len(kinds) == 5 + 5 + 5 + 2 + 1 + 1


def test_degenerate_cases_are_so():
    for truth in truths("svr-no-free-vector", "svr-all-inside", "one-class-rbf-no-free-vector"):
        assert truth.b_interval[0] < truth.b_interval[1]
    for truth in truths("nu-sv?-no-free-vector", "*-interval", "nu-svr-whole-share"):
        assert truth.width_interval[0] < truth.width_interval[1]
    for truth in truths("*nu-1", "nu-svc-largest-nu"):
        assert truth.rho_interval[1] == math.inf
    for truth in truths("*svr-zero-w", "*equal-targets", "*origin-inside", "svr-tube-just-fits"):
        assert truth.w_norm == 0
    for truth in truths("nu-svr-zero-epsilon", "nu-svr-largest-nu"):
        assert truth.epsilon == 0
    for truth in truths("*sv?-duplicates", "*sv?-grid-ties", "one-class-*-duplicates"):
        assert truth.alpha_unique is False
    [truth] = truths("classes-tied-vote")
    assert (
        (votes(truth.problem, truth.decision_function(new_points(truth.problem))) == 1).all(1).any()
    )


def test_a_restated_suite_leaves_out_what_has_no_optimum():
    hard = {case.name for case in suite(margin="hard")}
    kept = suite(intercept="none", margin="hard")
    assert "li-hang-example" in hard - {case.name for case in kept}
    assert all(truth_of(case.problem).b == 0 for case in kept)
    names = {case.name for case in suite(svm="nu-svc", nu=0.7)}
    assert "nu-svc-overlap" in names and "nu-svc-imbalance" not in names


@pytest.mark.parametrize(
    "kind",
    [
        {"svm": "svr"},
        {"nu": 0.3},
        {"svm": "one-class", "intercept": "none"},
        {"svm": "nu-svr", "class_weight": "balanced"},
        {"svm": "nu-svr", "multiclass": True},
        {"svm": "all", "loss": "squared-hinge"},
    ],
)
def test_what_a_formulation_does_not_use_is_refused(kind):
    with pytest.raises(BadInput):
        suite(**kind)


def test_fingerprints_tell_formulations_apart():
    X, y = [[0], [1], [3]], [1, -1, 1]
    kinds = [{}, {"intercept": "none"}, {"intercept": "penalised"}, {"loss": "squared-hinge"}]
    kinds += [{"intercept": "penalised", "intercept_scaling": 2}, {"class_weight": {1: 2}}]
    kinds += [{"svm": "epsilon-svr", "epsilon": e} for e in (0, 1)]
    kinds += [{"svm": s, "nu": nu} for s in ("nu-svc", "nu-svr", "one-class") for nu in (0.1, 0.2)]
    assert len({fingerprint(Problem(X, y, **kind)) for kind in kinds}) == len(kinds)
    assert fingerprint(Problem(X, y, nu=0.1, epsilon=3)) == fingerprint(Problem(X, y))


def test_sparse_data_has_the_fingerprint_of_its_dense_form():
    X, y = random_array((2100, 2100), density=1e-3, rng=0), np.arange(2100) % 2
    assert fingerprint(Problem(X, y)) == fingerprint(Problem(X.toarray(), y))


@pytest.mark.parametrize(
    "problem",
    [
        Problem([[0], [1], [3]], ["1/3", 2, 5], svm="epsilon-svr", epsilon="1/7", intercept="none"),
        Problem([[0], [1], [3]], [1, 2, 5], svm="nu-svr", nu=0.4, C=3),
        Problem([[1], [2], [3]], svm="one-class", nu=1, kernel="rbf"),
        Problem([[0], [1], [3]], list("abb"), class_weight={"a": "1/3"}, sample_weight=[1, 2, 3]),
        Problem([[0], [1], [3], [4]], list("cabb"), svm="nu-svc", class_weight="balanced"),
        Problem([[0], [1]], [0, 1], intercept="penalised", intercept_scaling=3),
    ],
    ids=str,
)
def test_saved_cases_keep_their_formulation_from_an_old_reader(tmp_path, problem):
    [path] = save_cases([Case("one", "", problem)], tmp_path)
    [case], saved = load_cases(tmp_path), json.loads(path.read_text())
    assert saved["format_version"] == 2
    assert fingerprint(case.problem) == fingerprint(problem)
    assert case.problem.exact.upper == problem.exact.upper
    assert (case.problem.exact.y[0] == Fraction(1, 3)) == (problem.svm == "epsilon-svr")
    assert check(case.problem, saved["answer"], strict=True).passed
