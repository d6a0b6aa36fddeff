"""Write a failure as a pytest test."""

import math
from typing import Any

from validation.cases.case import FORMULATION, own_numbers
from validation.cases.stored import problem_fields
from validation.running.results import CaseResult
from validation.running.trial import Trial


def pasteable_test(trial: Trial, failure: CaseResult, code: str) -> str:
    """Return a test that calls the solver with the run's own arguments, seed and tolerance."""
    problem = failure.case.problem
    fields = problem_fields(problem, exact=True)
    if callable(problem.kernel):
        fields["kernel"] = _Code(getattr(problem.kernel, "__name__", "kernel"))
    if math.isinf(problem.C):
        fields["C"] = _Code('float("inf")')
    shown = ["X", "y"] if problem.has_y else ["X"]
    shown += [name for name, usual in FORMULATION.items() if fields.get(name, usual) != usual]
    shown += [*own_numbers(problem), "kernel", *problem.kernel_parameters]
    shown += ["sample_weight", "class_weight"]
    imported, solver = trial.solver.source()
    options = {
        **trial.solver.options,
        "args": {**trial.solver.signature.args, **failure.case.setting} or None,
        "returns": ",".join(trial.solver.returns) or None,
        "seeds": [failure.seed] if failure.seed else None,
        "tol": trial.tol,
        "strict": trial.strict or None,
        "shrink": 0,
    }
    arguments = _keywords({name: fields.get(name) for name in shown if name != "X"})
    lines = [
        "import qp_svm, validation",
        *([imported] if imported else []),
        "",
        f"def test_{code.replace('-', '_').lower()}():",
        f"    X = {_literal(fields['X'])}",
        f"    problem = qp_svm.Problem(X, {arguments})",
        f"    run = validation.check_solver({solver}, cases=[problem], {_keywords(options)})",
        "    assert run.passed, str(run)",
    ]
    return "\n".join(lines) + "\n"


def _keywords(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_literal(v)}" for name, v in values.items() if v is not None)


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


class _Code(str):
    """Text that is written without quotes."""

    __repr__ = str.__str__
