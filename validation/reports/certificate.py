"""Write a certificate: the problem, in the format of a saved case, and claims about its optimum."""

import json

from qp_svm import NotSeparable, Problem, TooLarge, Truth, __version__
from qp_svm.certificate import claim_fields, require_certifiable
from qp_svm.display.as_json import versioned
from qp_svm.verify import MAX_BYTES
from validation.cases.stored import problem_fields
from validation.verdict.truths import strongest_truth_of_one


def certificate_text(problem: Problem) -> str:
    require_certifiable(problem)
    parts = [pair.problem for pair in problem.pairs] if problem.is_multiclass else [problem]
    results = [_truth_or_witness(part) for part in parts]
    content = {
        "qp_svm_version": __version__,
        "problem": problem_fields(problem, exact=True, sparse_rows=True),
        **claim_fields(problem, results),
    }
    lines = (
        f" {json.dumps(key)}: {json.dumps(value)}" for key, value in versioned(content).items()
    )
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise TooLarge(f"the certificate would be larger than {MAX_BYTES // 2**20} MB")
    return text


def _truth_or_witness(problem: Problem) -> Truth | NotSeparable:
    try:
        return strongest_truth_of_one(problem)
    except NotSeparable as witness:
        return witness
