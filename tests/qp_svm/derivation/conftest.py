import json
from importlib.resources import files

import pytest

import qp_svm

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
    return qp_svm.mark
