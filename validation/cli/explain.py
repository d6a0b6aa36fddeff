"""`qp-svm explain`: the worked derivation, or the marking of a student's work."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli import questions
from validation.cli.options import DataOptions, HtmlOption, JsonOption, option
from validation.output import progress, require_writable, write_whole

if TYPE_CHECKING:
    from qp_svm import Problem
    from qp_svm.derivation.marking import Marking

_REQUIRE = "Steps that may not be blank, as in alpha,w,b. Without it, one right step passes."


def explain(
    data: DataOptions,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    latex: Annotated[Path | None, option("--latex", "FILE", "Also write LaTeX.")] = None,
    feature_map: Annotated[
        str | None, option("--map", "TEXT", 'Work in the space of this φ(x): "x1^2, x1*x2".')
    ] = None,
    model: questions.ModelOption = None,
    at: questions.AtOption = None,
    without: questions.WithoutOption = None,
    leave_one_out: questions.LeaveOneOutOption = False,
    answer: Annotated[
        Path | None, option("--answer", "FILE", "Mark the work in this file: lines, or JSON.")
    ] = None,
    hints: Annotated[
        bool, option("--hints", None, "Say what is wrong in it, with no right value.")
    ] = False,
    require: Annotated[str, option("--require", "STEPS", _REQUIRE)] = "",
    template: Annotated[
        bool, option("--template", None, "Print a file to fill in for --answer.")
    ] = False,
) -> None:
    """Work the problem step by step, or mark a student's work."""
    from qp_svm import derivation
    from qp_svm.derivation import marking
    from qp_svm.derivation.typed_map import with_map
    from qp_svm.display import to_latex
    from validation.reports.showing import show

    has_questions = leave_one_out or {model, at, without} != {None}
    _require_options_agree(answer, template, hints, require, has_questions, html, latex)
    inputs = [*data.inputs, answer, model]
    require_writable(html, inputs)
    require_writable(latex, inputs)
    loaded = data.load()
    if feature_map is not None:
        loaded = replace(loaded, problem=with_map(loaded.problem, feature_map))
    if template:
        sys.stdout.write(marking.template(loaded.problem))
        return

    asked = questions.read(loaded.problem, model, at, without, leave_one_out)
    result: marking.Marking | derivation.Derivation
    with progress("Solving and proving"):
        problem = loaded.problem
        if answer:
            result = _mark(problem, data, answer, require, hints)
        else:
            result = derivation.explain(problem, **asked)
        document = result.document(loaded.description, loaded.dataset.feature_names)
    if latex:
        write_whole(latex, to_latex(document), inputs)
    content = {**result.as_json(), "data": loaded.as_json()} if as_json else None
    show(document, content, html, inputs)
    if isinstance(result, marking.Marking) and not result.passed:
        raise typer.Exit(1)


def _require_options_agree(
    answer: Path | None,
    template: bool,
    hints: bool,
    require: str,
    has_questions: bool,
    html: Path | None,
    latex: Path | None,
) -> None:
    if template and (answer or html or latex):
        raise BadInput("--template prints a blank file, and takes no --answer, --html or --latex")
    if (require or hints) and not answer:
        raise BadInput(f"{'--hints' if hints else '--require'} needs --answer")
    if (answer or template) and has_questions:
        raise BadInput("--model, --at, --without and --leave-one-out do not go with marking")
    if html and latex and os.path.realpath(html) == os.path.realpath(latex):
        raise BadInput("--html and --latex name the same file")


def _mark(
    problem: "Problem", data: DataOptions, path: Path, require: str, hints: bool
) -> "Marking":
    from qp_svm import solve
    from qp_svm.derivation.marking import mark
    from qp_svm.derivation.marking.steps import require_markable

    require_markable(problem)
    work = questions.read_work_file(problem, path)
    required = [name for name in require.split(",") if name.strip()]
    defaults = {"C", *problem.kernel_parameters} - {*data.parameters()}
    return mark(solve(problem), work, required, hints=hints, defaults=defaults)
