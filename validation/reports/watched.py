"""Show the lines that the line tracer saw go wrong."""

from collections.abc import Iterable, Iterator

from qp_svm import Problem
from qp_svm.display import Block, Paragraph, Strong
from qp_svm.display.document import Faint, Section
from validation.diagnosis.finding import Finding
from validation.output import plain
from validation.reports.causes import place_of
from validation.running.results import Run

_MAY_BE_ELSEWHERE = "The mistake itself may be on another line."


def watched_blocks(run: Run, findings: Iterable[Finding]) -> Iterator[Block]:
    shown = {result.name for result in run.cases}
    problems = {case.name: case.problem for case in run.watched_cases}
    for finding in findings:
        body: list[Block] = [Paragraph(f"{place_of(finding)}: {plain(finding.text)}", wrap=False)]
        body.append(Paragraph(plain(finding.message)))
        body.append(Paragraph(Faint(_MAY_BE_ELSEWHERE)))
        case = finding.cases[0]
        if case not in shown and (options := _options(problems[case])):
            body.append(Paragraph(Faint(f"{case} is {options}"), wrap=False))
        shown.add(case)
        about = Faint(f"  seen on {plain(case)}")
        yield Section([Strong(finding.code, "warning"), about], body)


def _options(problem: Problem) -> str:
    """Return the options that state this problem, or "" if it can be given only in a file."""
    if problem.kernel == "precomputed" or problem.sample_weight is not None:
        return ""
    rows = (",".join(f"{v:g}" for v in (*x, y)) for x, y in zip(problem.X, problem.y, strict=True))
    numbers = [f"--{name} {getattr(problem, name):g}" for name in problem.kernel_parameters]
    kernel = [f"--kernel {problem.kernel}", *numbers] if numbers else []
    return " ".join([f'--points="{"; ".join(rows)}"', f"-C {problem.C:g}", *kernel])
