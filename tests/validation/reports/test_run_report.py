"""One document for a run, as the terminal, the page and JSON show it."""

import io
import json
import math

import pytest
from rich.console import Console

import qp_svm
import validation
from qp_svm.derivation import explain
from qp_svm.display import Page, print_document, to_html
from validation.reports.run import run_document

PROBLEM = qp_svm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)


def fit(X, y, C):
    if len(y) == 2:
        raise RuntimeError("a solver that is broken, and says so in a line that is rather long")
    return {"alpha": qp_svm.solve(qp_svm.Problem(X, y, C)).alpha, "b": 7}


@pytest.fixture(scope="module")
def run():
    cases = [
        validation.Case("one\nPASSED", "Its purpose.", PROBLEM),
        validation.Case("two", "", PROBLEM.replace(C=2)),
        validation.Case("three", "", PROBLEM.take([0, 2])),
    ]
    return validation.check_solver(fit, cases, watch=0)


def terminal(run, **options):
    text = io.StringIO()
    print_document(run_document(run), Console(file=text, **options))
    return text.getvalue()


@pytest.mark.parametrize("width", [30, 100])
def test_the_terminal_wraps_all_but_what_must_stay_on_one_line(run, width):
    text = terminal(run, width=width)
    assert f"\n\n{run.shrunk.test}\n" in text
    *lines, last = text.replace(run.shrunk.test, "").splitlines()
    assert last == f"FAILED  {run.summary}. Covers: {run.covers}"
    [where] = [line for line in lines if len(line) > width]
    assert where.startswith("  at ") and where.endswith('rather long")')
    assert not [line for line in lines if line.endswith(" ") or line.startswith("PASSED")]


def test_the_terminal_has_colours(run):
    assert "\x1b[1;31mFAILED" in terminal(run, force_terminal=True, color_system="standard")


def test_the_page_adds_pictures_and_detail(run):
    text, page = str(run), to_html(run_document(run))
    assert all(words in text and words in page for words in ("exact answer", "A test to paste"))
    for detail in ("<svg", "Its purpose.", "Every case", "worst rows"):
        assert detail in page and detail not in text


def test_every_as_json_is_versioned_and_spells_infinity_alike(run):
    wild = validation.check(PROBLEM, {"alpha": [1e308] * 3, "b": 0})
    flat = explain(qp_svm.Problem([[0], [1], [2]], [1, -1, 1]))
    assert wild.gaps["kkt"].value == math.inf
    assert wild.as_json()["gaps"]["kkt"]["value"] == flat.as_json()["margin"] == "inf"
    for content in (subject.as_json() for subject in (wild, flat, run)):
        assert json.loads(json.dumps(content, allow_nan=False)) == content
        assert content["format_version"] == 1


def test_a_failing_report_starts_with_the_cause_and_fits_a_screen():
    def fit(X, y, C):
        truth = qp_svm.truth_of(qp_svm.Problem(X, y, C))
        return {"alpha": truth.alpha, "b": (y - X @ truth.w).mean()}

    run = validation.check_solver(fit, validation.suite(max_rows=16, exclude="slow"), watch=300)
    lines = terminal(run, width=100).splitlines()
    assert lines[2].startswith("FAILED  wrong-b at ")
    assert len(lines) - len(run.contract.lines) <= 40
    assert [line.split()[0] for line in lines[3:5]] == ["ordinary", "stressing"]
    assert "margin conditions" not in str(run)
    assert "margin conditions" in to_html(run_document(run))
    assert "margin conditions" in str(Page(run_document(run, verbose=True)))
