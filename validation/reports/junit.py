"""Write a run as JUnit XML, with one test for each case."""

from collections.abc import Iterator
from xml.etree import ElementTree

from qp_svm.display.as_json import FORMAT_VERSION
from validation.output import plain
from validation.reports.regressions import rate
from validation.running.results import KINDS, CaseResult, Run

_NOT_REACHED = "Not run: --fail-fast stopped at an earlier case."


def junit_xml(run: Run) -> str:
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=f"qp-svm {run.solver}")
    properties = _add(suite, "properties")
    about = {"format_version": str(FORMAT_VERSION), **run.versions, "covers": run.covers}
    about |= {kind: run.counts(kind) or "none" for kind in KINDS}
    about |= {label.lower().replace(" ", "_"): text for label, text in run.contract.lines}
    for name, value in (about | {"terms": run.terms, "summary": run.summary}).items():
        _add(properties, "property", name=name, value=value)
    for result in run.cases:
        seconds = f"{result.seconds:.3f}"
        test = _add(suite, "testcase", classname="qp-svm", name=result.name, time=seconds)
        _add(_add(test, "properties"), "property", name="kind", value=result.case.kind)
        if tag := _tag(run, result):
            text = "\n\n".join(filter(None, _details(run, result)))
            _add(test, tag, text, message=_headline(run, result), type=result.code)
        elif run.changes and (grown := run.changes.grown.get(result.name)):
            _add(test, "system-out", f"Against the baseline: {grown}.")
    for case in run.not_reached:
        test = _add(suite, "testcase", classname="qp-svm", name=case.name)
        _add(test, "skipped", _NOT_REACHED, message=_NOT_REACHED, type="not-run")
    if not run.passed and not suite.findall("*/failure") + suite.findall("*/error"):
        # Add an error. Otherwise a CI server would show a file of skipped tests as a success.
        test = _add(suite, "testcase", classname="qp-svm", name="something was checked")
        _add(test, "error", run.summary, message=run.summary, type="cannot-judge")
    suite.set("tests", str(len(suite.findall("testcase"))))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"*/{tag}"))))
    suite.set("time", f"{sum(result.seconds for result in run.cases):.3f}")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _tag(run: Run, result: CaseResult) -> str:
    """Return the XML tag for a result. A failure that the baseline also had is "skipped"."""
    if result in run.failures:
        return "failure" if result.status in ("failed", "passed") else "error"
    if result.passed:
        return ""
    return "error" if result in run.undecided else "skipped"


def _headline(run: Run, result: CaseResult) -> str:
    if run.changes and result.name in run.changes.worse and not result.failed:
        return f"Worse than the baseline: {run.changes.worse[result.name]}."
    if result.failed and len(run.seeds) > 1:
        return f"{result.message} (seed {result.seed})"
    return result.message


def _details(run: Run, result: CaseResult) -> Iterator[str]:
    """Yield all the details as text. The message is repeated, because GitLab drops attributes."""
    if run.changes and result.name in run.changes.worse:
        yield f"Against the baseline: {run.changes.worse[result.name]}."
    yield result.message
    yield result.where
    if result.flaky:
        yield f"It is flaky: it {rate(result)}."
    if result.status != "skipped" and run.signature is not None:  # a saved answer has no seed
        yield f"It ran with seed {result.seed}. To replay it, give --seed {result.seed}."
    yield result.output
    yield str(run.contract)
    if result.report is not None:
        yield str(result.report)
    if run.shrunk and run.shrunk.origin is result:
        yield run.shrunk.test


def _add(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: str
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {k: _legal(v) for k, v in attributes.items()})
    element.text = _legal(text, keep="\n")
    return element


def _legal(text: str, keep: str = "") -> str:
    """Escape the characters that XML 1.0 forbids: control characters, U+FFFE and U+FFFF."""
    return plain(text, keep).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
