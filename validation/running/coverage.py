"""Write the "Covers:" line, which says what a run has tested and what it has not."""

import math
from collections.abc import Iterator

from qp_svm.problem import SVM_PARAMETERS, Problem
from validation.portable.calling import NONE_FOR_INF
from validation.running.results import Run
from validation.solvers.command_signature import CommandSignature
from validation.verdict import Report


def coverage(run: Run) -> str:
    """Return a text such as "linear kernel only; no weights; up to 100 rows; b not judged"."""
    judged = [result for result in run.cases if result.status != "cannot-judge"]
    reports = [result.report for result in judged if result.report is not None]
    if not reports:
        return ""
    problems = [result.case.problem for result in judged if result.passed or result.failed]
    parts = [*_formulations(problems), *_margins_and_kernels(problems)]
    if all(problem.sample_weight is None for problem in problems):
        parts.append("no weights")
    parts.append(f"up to {max(problem.n_rows for problem in problems):,} rows")
    if len(run.cases) > 1 and not any(result.case.stress for result in run.cases):
        parts.append("ordinary cases only")
    parts += _not_judged(run, reports)
    parts += _declined(run)
    parts += _how_it_was_called(run, reports)
    return "; ".join(parts)


def _formulations(problems: list[Problem]) -> list[str]:
    """Name the kinds of problem. The usual two-class C-SVC alone needs no words."""
    names = {problem.formulation_name for problem in problems}
    parts = [name for name in names if name != "c-svc"]
    if len(names) > 1:
        types = {problem.svm for problem in problems}
        parts = [_listed([svm for svm in SVM_PARAMETERS if svm in types])]
        for name in ("intercept", "loss"):
            if len(values := sorted({getattr(problem, name) for problem in problems})) > 1:
                parts.append(f"{name} {_listed(values)}")
    if (most := max(len(problem.classes) for problem in problems)) > 2:
        parts.append(f"up to {most} classes")
    if any(problem.arguments["class_weight"] is not None for problem in problems):
        parts.append("class weights")
    return parts


def _margins_and_kernels(problems: list[Problem]) -> Iterator[str]:
    soft_or_hard = [problem for problem in problems if problem.kind.can_be_hard]
    margins = sorted({"hard" if math.isinf(problem.C) else "soft" for problem in soft_or_hard})
    kinds = {"margin": margins, "kernel": sorted({problem.kernel_name for problem in problems})}
    if only := [f"{names[0]} {kind}" for kind, names in kinds.items() if len(names) == 1]:
        yield f"{_listed(only)} only"
    yield from (f"{_listed(names)} {kind}s" for kind, names in kinds.items() if len(names) > 1)


def _not_judged(run: Run, reports: list[Report]) -> Iterator[str]:
    usable = [report for report in reports if report.gaps]
    for name in dict.fromkeys(name for report in usable for name in report.unjudged):
        lacking = [report for report in usable if name in report.unjudged]
        share = f" on {len(lacking)} of them" if len(lacking) < len(usable) else ""
        has_labels = name == "b" and all("predictions" in one.answer.parts for one in lacking)
        yield f"{name} not judged{share}" + (", except by its labels" if has_labels else "")
    predicted = ("predict" in one.gaps or "predictions" in one.answer.parts for one in reports)
    if isinstance(run.signature, CommandSignature) and not any(predicted):
        yield "predictions not judged (no --predict)"
    if without_truth := [report for report in reports if not report.has_truth]:
        yield f"{len(without_truth)} judged by the KKT conditions alone"


def _declined(run: Run) -> Iterator[str]:
    if declined := [one for one in run.cases if one.status == "skipped" and one.declined]:
        yield f"the solver declined {len(declined)}"
    for status in ("declined", "not-tried"):
        if checks := [use.check for use in run.uses if use.status == status]:
            yield f"uses {status.replace('-', ' ')}: {', '.join(checks)}"


def _how_it_was_called(run: Run, reports: list[Report]) -> Iterator[str]:
    signature = run.signature
    if signature is not None:
        yield from signature.conventions
    if with_None := [report for report in reports if NONE_FOR_INF in report.notes]:
        yield f"C=None in place of inf on {len(with_None)}"
    if signature is not None and signature.left_alone:
        defaults = ", ".join(f"{name}={value}" for name, value in signature.left_alone.items())
        yield f"left at their defaults: {defaults}"
    if run.sweep.values:
        yield f"each with {run.sweep}"


def _listed(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"
