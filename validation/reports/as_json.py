"""Turn a report or a run into JSON. It has all that the terminal shows. `--baseline` reads it."""

from dataclasses import asdict
from typing import Any, get_args

from qp_svm import __version__
from qp_svm.display.as_json import versioned
from validation.cases.case import fingerprint
from validation.cases.stored import case_fields
from validation.diagnosis.finding import Finding
from validation.reports.advice import advice
from validation.reports.fix import fix_json
from validation.running.results import KINDS, CaseResult, Run, Status
from validation.solvers.contract import Contract
from validation.verdict import Report

_PAIRS_GAP = "value limit allowance uncertainty passed decides"
_GAP = f"{_PAIRS_GAP} rows"


def report_json(report: Report) -> dict[str, Any]:
    contract = Contract(read=report.answer.read).as_json()
    return versioned({"qp_svm_version": __version__, "contract": contract, **_report_json(report)})


def run_json(run: Run) -> dict[str, Any]:
    shrunk = run.shrunk and {
        **_case_json(run.shrunk.result),
        "finding": _finding_json(run.shrunk.finding) | {"cases": [run.shrunk.result.name]},
        "origin": run.shrunk.origin.name,
        "complete": run.shrunk.complete,
        "has_passed_since": run.shrunk.has_passed_since,
        "case": case_fields(run.shrunk.result.case),
        "test": run.shrunk.test,
    }
    content = {
        **run.versions,
        **_members(run, "passed verdict summary covers solver tol strict seeds"),
        "contract": run.contract.as_json(),
        "counts": {status: run.count(status) for status in get_args(Status)},
        **{
            kind: {status: run.count(status, kind=kind) for status in get_args(Status)}
            for kind in KINDS
        },
        "sweep": {name: list(map(str, values)) for name, values in run.sweep.values.items()},
        "fails_only_with": run.fails_only_with or None,
        "not_reached": [case.name for case in run.not_reached],
        "baseline": run.changes and asdict(run.changes),
        "findings": list(map(_finding_json, run.findings)),
        "fix": fix_json(run.fix),
        "uses": list(map(asdict, run.uses)),
        "watched_cases": list(map(case_fields, run.watched_cases)),
        "advice": advice(run),
        "cases": [_case_json(result) for result in run.cases],
        "shrunk": shrunk,
    }
    return versioned(content)


def _finding_json(finding: Finding) -> dict[str, Any]:
    return _members(finding, "code message cases file line text values rows option")


def _case_json(result: CaseResult) -> dict[str, Any]:
    judged = {} if result.report is None else _report_json(result.report)
    return {
        "name": result.name,
        "setting": {name: str(value) for name, value in result.case.setting.items()},
        "purpose": result.case.reason,
        **_members(result.case, "kind stress"),
        "problem": result.case.problem.describe(),
        "fingerprint": result.case.problem.cached(fingerprint),
        "status": result.status,
        "passed": None if result.status == "skipped" else result.passed,
        **_members(result, "message where output seed flaky seeds_tried seeds_passed"),
        "uses": list(map(asdict, result.uses)),
        "seconds": round(result.seconds, 6),
        "gaps": {},
        "diagnosis": [],
    } | judged


def _report_json(report: Report) -> dict[str, Any]:
    classes = report.problem.classes
    content = {
        **_members(report, "passed verdict reason tol strict unjudged notes"),
        "problem": report.problem.describe(),
        "positive_class": str(classes[1]) if len(classes) == 2 else None,
        "truth": _truth_json(report),
        "given": list(report.answer.parts),
        "gaps": {name: _members(gap, _GAP) for name, gap in report.gaps.items()},
        "diagnosis": [
            _members(one, "code message values rows option")
            | {"pair": _pair_json(one.pair) or None}
            for one in report.diagnosis
        ],
    }
    if report.pairs:
        content["failed_pairs"] = list(map(_pair_json, report.failed_pairs))
        content["pairs"] = [
            {
                "classes": _pair_json(pair),
                **_members(own, "passed verdict reason"),
                "truth": _truth_json(own),
                "gaps": {n: _members(gap, _PAIRS_GAP) for n, gap in own.gaps.items()},
            }
            for pair, own in report.pairs.items()
        ]
    return content


def _truth_json(report: Report) -> dict[str, Any] | None:
    of_one = "" if report.problem.is_multiclass else " b_interval alpha_unique"
    return report.truth and _members(report.truth, "proof objective" + of_one)


def _pair_json(classes: tuple[Any, ...]) -> list[str | None]:
    return [None if label is None else str(label) for label in classes]


def _members(subject: object, names: str) -> dict[str, Any]:
    return {name: getattr(subject, name) for name in names.split()}
