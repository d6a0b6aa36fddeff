"""`qp-svm explain`: the worked derivation, or the marking of a student's work."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qp_svm.errors import BadInput
from validation.cli import questions
from validation.cli.conventions import MarginIsOption, SupportIsOption
from validation.cli.options import DataOptions, HtmlOption, JsonOption, Loaded, option
from validation.output import progress, require_writable, write_whole

if TYPE_CHECKING:
    from qp_svm import Problem
    from qp_svm.derivation.marking import Conventions, Marking
    from qp_svm.derivation.typed_kernel import NotAKernel, TypedKernel
    from qp_svm.display import Document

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
        bool, option("--hints", None, "Say what is wrong, but hide the right values.")
    ] = False,
    require: Annotated[str, option("--require", "STEPS", _REQUIRE)] = "",
    margin_is: MarginIsOption = "1/w",
    support_is: SupportIsOption = "alpha",
    template: Annotated[
        bool, option("--template", None, "Print a file to fill in for --answer.")
    ] = False,
) -> None:
    """Work the problem step by step, or mark a student's work.

    Here --kernel also takes a polynomial, such as "(1 + x·z)^2", and says whether it is a kernel.
    """
    from qp_svm import derivation
    from qp_svm.derivation import marking
    from qp_svm.derivation.marking.conventions import USUAL, conventions_from
    from qp_svm.derivation.typed_kernel import NotAKernel, read_kernel

    has_questions = leave_one_out or {model, at, without} != {None}
    _require_options_agree(answer, template, hints, require, has_questions, html, latex)
    conventions = conventions_from(margin_is, support_is)
    if conventions != USUAL and not (answer or template):
        raise BadInput("--margin-is and --support-is need --answer")
    inputs = [*data.inputs, answer, model]
    require_writable(html, inputs)
    require_writable(latex, inputs)
    output = _Output(html, latex, inputs)
    data, formula = _without_formula(data, feature_map)
    try:
        if formula is not None and not (data.given or answer or template or has_questions):
            output.show_kernel(read_kernel(formula), as_json)
            return
        loaded = _load(data, formula, feature_map)
    except NotAKernel as refusal:
        output.show_kernel(refusal, as_json)
        raise
    if template:
        sys.stdout.write(marking.template(loaded.problem, conventions))
        return

    asked = questions.read(loaded.problem, model, at, without, leave_one_out)
    result: marking.Marking | derivation.Derivation
    with progress("Solving and proving"):
        problem = loaded.problem
        if answer:
            result = _mark(problem, data, answer, require, hints, conventions)
        else:
            result = derivation.explain(problem, **asked)
        document = result.document(loaded.description, loaded.dataset.feature_names)
    output.show(document, {**result.as_json(), "data": loaded.as_json()} if as_json else None)
    if isinstance(result, marking.Marking) and not result.passed:
        raise typer.Exit(1 if result.verdict == "failed" else 3)


@dataclass(frozen=True)
class _Output:
    html: Path | None
    latex: Path | None
    inputs: list[Path | None]  # the files that no output may replace

    def show(self, document: "Document", content: dict[str, Any] | None) -> None:
        from qp_svm.display import to_latex
        from validation.reports.showing import show

        if self.latex:
            write_whole(self.latex, to_latex(document), self.inputs)
        show(document, content, self.html, self.inputs)

    def show_kernel(self, verdict: "TypedKernel | NotAKernel", as_json: bool) -> None:
        from qp_svm.display import Document

        content = {"kernel": verdict.as_json()} if as_json else None
        self.show(Document("Is this a kernel?", verdict.blocks()), content)


def _without_formula(data: DataOptions, feature_map: str | None) -> tuple[DataOptions, str | None]:
    """Take a formula out of --kernel. Return the other options, and the formula or None."""
    from qp_svm.problem import KERNELS

    if data.kernel is None or data.kernel.lower() in KERNELS:
        return data, None
    cause = f"--kernel {data.kernel[:40]!r} is not one of {', '.join(KERNELS)}"
    if feature_map is not None:
        raise BadInput(f"{cause}, and a formula does not go with --map: give one or the other")
    if {data.gamma, data.degree, data.coef0} != {None}:
        raise BadInput(f"{cause}, and a formula takes no --gamma, --degree or --coef0")
    return replace(data, kernel=None), data.kernel


def _load(data: DataOptions, formula: str | None, feature_map: str | None) -> Loaded:
    from qp_svm.derivation.typed_kernel import with_kernel
    from qp_svm.derivation.typed_map import with_map

    loaded = data.load()
    if formula is not None:
        return replace(loaded, problem=with_kernel(loaded.problem, formula))
    if feature_map is not None:
        return replace(loaded, problem=with_map(loaded.problem, feature_map))
    return loaded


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
    problem: "Problem",
    data: DataOptions,
    path: Path,
    require: str,
    hints: bool,
    conventions: "Conventions",
) -> "Marking":
    from qp_svm.derivation.marking import mark
    from qp_svm.derivation.marking.steps import require_markable

    require_markable(problem)
    work = questions.read_work_file(problem, path, conventions, data.encoding)
    required = [name for name in require.split(",") if name.strip()]
    defaults = {"C", *problem.kernel_parameters} - {*data.parameters()}
    return mark(problem, work, required, hints=hints, defaults=defaults)
