"""Generated and large cases, and the thorough suite that they make."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm

from qp_svm import BadInput, truth_of
from qp_svm.formulations import ADAPTERS
from qp_svm.kernels import gram
from validation import check, check_solver, generated, load_cases, suite
from validation.cases.case import fingerprint, suite_version
from validation.cli.app import main
from validation.running.results import excess

FILE = Path(__file__).parents[1] / "running" / "planted.py"
PLANTED = runpy.run_path(str(FILE))


def run_of(name, pattern, **options):
    cases = suite("thorough", name=pattern)
    return check_solver(PLANTED[name], cases, shrink=0, watch=0, **options)


def libsvm_on(problem, **options):
    names = [*problem.kernel_parameters, *{"C", "nu", "epsilon"} & {*problem.kind.parameters}]
    settings = {name: getattr(problem, name) for name in names}
    model = getattr(svm, problem.kind.sklearn_class)(kernel=problem.kernel, **settings, **options)
    return model.fit(problem.X, problem.y, sample_weight=problem.sample_weight)


def test_the_cases_are_the_same_on_every_machine():
    """Baselines hold their fingerprints. These values must not change between releases."""
    assert suite_version(generated(70, 3, svm="all")) == "ed58f10ff6dc"
    assert suite_version(suite("thorough", name=["large-?*", "wide-*", "far-*"])) == "3c62fedb7555"


def test_a_seed_fixes_each_case_whatever_their_number():
    def prints(cases):
        return [fingerprint(case.problem) for case in cases]

    assert prints(generated(9, 1))[:4] == prints(generated(4, 1))
    assert len({*prints(generated(9, 1)), *prints(generated(9, 2))}) == 18
    assert {case.problem.svm for case in generated(7, 0, svm="all")} == ADAPTERS.keys()
    assert {case.problem.intercept for case in generated(2, intercept="none")} == {"none"}
    assert generated(0) == []
    for n, seed in [(-1, 0), (10**9, 0), (2.5, 0), (1, -1), (1, "a")]:
        with pytest.raises(BadInput):
            generated(n, seed)


@pytest.mark.parametrize("kind", ADAPTERS)
def test_libsvm_takes_many_steps_and_passes_with_room_to_spare(kind):
    steps = []
    for case in generated(7, 11, svm=kind):
        model = libsvm_on(case.problem)
        report = check(case.problem, model)
        assert max(excess(gap) for gap in report.gaps.values() if gap.decides) < 0.5, case
        steps.append(np.max(model.n_iter_) / case.problem.n_rows)
    assert max(steps) > 3


def test_thorough_is_the_full_suite_with_more_and_without_what_libsvm_fails():
    full, thorough = suite(), suite("thorough")
    left_out = [case for case in full if case.name not in {one.name for one in thorough}]
    assert "linear-tiny-C" in map(str, left_out) and len(left_out) == 5
    more = suite("thorough", generate=3)
    assert len({fingerprint(case.problem) for case in more}) == len(thorough) + 3


@pytest.mark.parametrize(
    ("name", "pattern", "options"),
    [
        ("DropsTheLastBlock", "large-linear", {}),
        ("Reads128Features", "wide-rbf", {}),
        ("SigmoidWithoutCoef0", "sigmoid*", {}),
        ("SwapsClassWeights", "basic-class-weights-rbf", {}),
        ("with_short_indexes", "far-indexes-linear", {"sparse": True}),
    ],
)
def test_each_kind_of_case_catches_its_bug(name, pattern, options):
    assert run_of(name, pattern, **options).verdict == "failed"


@pytest.mark.parametrize("name", ["HasNoSigmoid", "TakesAnyKernelForLinear"])
def test_a_solver_need_not_take_the_sigmoid_kernel_or_sparse_rows(name):
    run = run_of(name, ["sigmoid*", "far-indexes-*"])
    assert run.count("skipped") == len(run.cases) == 5


def test_only_one_sigmoid_case_is_indefinite():
    for case in suite("thorough", svm="all", kernel="sigmoid"):
        is_definite = np.linalg.eigvalsh(gram(case.problem)).min() > 0.005
        assert is_definite == (case.needs == "sigmoid"), case.name


@pytest.mark.parametrize("number", [83, 139])
def test_a_singular_precomputed_case_can_be_judged_strictly(number):
    (case,) = suite("thorough", name=f"generated-0-{number}")
    truth = truth_of(case.problem)
    assert check(case.problem, {"alpha": truth.alpha, "b": truth.b}, 1e-6, strict=True).passed


def test_a_solver_may_refuse_a_negative_eta_but_not_silently_stop_there():
    def status(on_negative_eta):
        def fit(X, y, C, kernel, gamma, coef0):
            K = np.tanh(gamma * X @ X.T + coef0)
            if K[0, 0] + K[1, 1] < 2 * K[0, 1] and on_negative_eta:
                return on_negative_eta()
            model = svm.SVC(C=C, kernel=kernel, gamma=gamma, coef0=coef0).fit(X, y)
            alpha = np.zeros(len(y))
            alpha[model.support_] = abs(model.dual_coef_[0])
            return {"alpha": alpha, "b": model.intercept_[0]}

        cases = suite("thorough", name=["sigmoid-negative-eta", "sigmoid"])
        return check_solver(fit, cases, shrink=0, watch=0).cases[0].status

    def decline():
        raise NotImplementedError

    assert status(None) == "passed"
    assert status(decline) == status(lambda: 1 / 0) == "skipped"
    assert status(lambda: {"alpha": np.zeros(2), "b": 0.0}) == "failed"


def test_several_classes_go_to_a_solver_that_shows_that_it_takes_them():
    class Sixteen(svm.SVC):
        def predict(self, X):
            return self.classes_[np.searchsorted(self.classes_, super().predict(X)) % 16]

    names = ["basic-linear-overlap", "classes-four", "classes-seventeen-linear"]
    run = check_solver(Sixteen, suite("thorough", name=names), shrink=0, watch=0, fail_fast=True)
    assert [result.status for result in run.cases] == ["passed", "passed", "failed"]
    assert [result.status for result in run_of("Right", names).cases][1:] == ["skipped"] * 2
    assert all(case.problem.is_plain for case in suite("thorough", multiclass=False))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_b_of_0_shows_where_no_row_is_free(kernel):
    (case,) = suite("thorough", name=f"{kernel}-b-interval-off-0")
    truth = truth_of(case.problem)
    assert (truth.alpha == case.problem.C).all()
    assert check(case.problem, {"alpha": truth.alpha, "b": 0}).verdict == "failed"


def test_a_generated_failure_is_shrunk_and_saved(tmp_path, capsys):
    command = ["check", "--solver", f"{FILE}:with_stale_cache", "--generate", "1", "--seed", "2"]
    options = ["--case", "generated", "--shrink", "1", "--watch", "0", "--json"]
    assert main([*command, *options, "--save", str(tmp_path)]) == 1
    (case,) = generated(1, 2)
    assert json.loads(capsys.readouterr().out)["shrunk"]["origin"] == case.name
    assert fingerprint(case.problem) in {fingerprint(one.problem) for one in load_cases(tmp_path)}


@pytest.mark.parametrize(
    "options",
    [
        ["--suite", "basic", "--generate", "2"],
        ["--suite", "thorough", "--points", "0,1; 1,-1"],
        ["--generate", "2", "--points", "0,1; 1,-1"],
        ["--generate", "-2"],
    ],
)
def test_options_that_do_not_go_together(options):
    assert main(["check", "--list", *options]) == 2


@pytest.mark.parametrize("kind", ADAPTERS)
def test_the_basic_suite_shows_ignored_weights_and_a_wrong_coef0(kind):
    def shows(cases, **changes):
        for case in cases:
            wrong = truth_of(case.problem.replace(**changes))
            if not check(
                case.problem, {"dual_coef": wrong.dual_coef, "b": wrong.b}, diagnose=False
            ):
                return True
        return False

    for kernel in ("linear", "rbf"):
        assert shows(suite("basic", svm=kind, kernel=kernel, weighted=True), sample_weight=None)
    for coef0 in (0, 1):
        assert shows(suite("basic", svm=kind, kernel="poly"), coef0=coef0)
