import json
from fractions import Fraction
from importlib.resources import files

import pytest

import qp_svm
from qp_svm.derivation.marking import mark, read_work

TEXTBOOK = json.loads(files("validation.cases").joinpath("textbook.json").read_text("utf-8"))


@pytest.fixture(params=TEXTBOOK, ids=lambda entry: entry["name"])
def entry(request):
    given, answer = request.param["problem"], request.param["answer"]
    return {**given, **answer, "problem": qp_svm.Problem(**given)}


@pytest.fixture(scope="session")
def textbook():
    return {entry["name"]: qp_svm.Problem(**entry["problem"]) for entry in TEXTBOOK}


@pytest.fixture(scope="session")
def marked():
    """Mark JSON text, or a dict in which fractions stand for their strings."""

    def marked(problem, work, required=()):
        truth = problem if isinstance(problem, qp_svm.Truth) else qp_svm.solve(problem)
        text = work if isinstance(work, str) else json.dumps(work, default=Fraction.__str__)
        return mark(truth, read_work(truth.problem, text), required)

    return marked
