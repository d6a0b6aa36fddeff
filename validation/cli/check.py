"""`qp-svm check`: judge a solver, or a saved answer, against the ground truth."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from qp_svm.errors import BadInput
from validation.cli.config import ConfigOption
from validation.cli.options import DataOptions, HtmlOption, JsonOption, option
from validation.cli.run_options import (
    EXIT_STATUS,
    OUR_TOL,
    USERS_TOL,
    CaseOptions,
    SparseOption,
    TermOptions,
    VerboseOption,
    named_files,
    read_arguments,
    unwinding_on_sigterm,
)
from validation.output import progress, require_writable, write_whole


def check(
    data: DataOptions,
    *,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    solver: Annotated[
        str | None,
        option("--solver", "FILE:NAME", "A Python function or estimator; or MODULE:NAME."),
    ] = None,
    command: Annotated[
        str | None,
        option(
            "--command",
            "TEXT",
            "In any language: './svm {problem} {answer}', or 'svm-train {libsvm_options} {data} "
            "{answer}'.",
        ),
    ] = None,
    python: Annotated[
        str | None,
        option("--python", "PATH", "The interpreter for --solver. It needs only NumPy."),
    ] = None,
    config: ConfigOption = None,  # read by ConfiguredCommand
    skip_demo: Annotated[
        bool, option("--skip-demo", None, "Load only the definitions in the solver's file.")
    ] = False,
    sparse: SparseOption = False,
    answer: Annotated[
        Path | None, option("--answer", "FILE", "For DATA: JSON, or a LIBSVM or LIBLINEAR model.")
    ] = None,
    model_labels: Annotated[
        str | None,
        option("--model-labels", "TEXT", "The class that each label of a model is: '1:no,2:yes'."),
    ] = None,
    arg: Annotated[
        list[str] | None, option("--arg", "NAME=VALUE", "For the solver: tol=1e-3, or box={C}.")
    ] = None,
    returns: Annotated[
        str | None,
        option("--returns", "PARTS", "The answer's parts: 'alpha,_,b' or 'alpha,b=b_star'."),
    ] = None,
    terms: TermOptions,
    shrink: Annotated[
        float,
        option("--shrink", "SECONDS", "Time for reducing a failure. Default 10; 0 for none."),
    ] = 10.0,
    watch: Annotated[
        float,
        option("--watch", "SECONDS", "Time for finding a failure's line. Default 10; 0 for none."),
    ] = 10.0,
    choice: CaseOptions,
    list_cases: Annotated[
        bool, option("--list", None, "List the cases and their purposes; solve nothing.")
    ] = False,
    save: Annotated[
        Path | None, option("--save", "DIR", "Write the cases, and a shrunk one, as JSON.")
    ] = None,
    junit: Annotated[Path | None, option("--junit", "FILE", "Also write JUnit XML.")] = None,
    gradescope: Annotated[
        Path | None,
        option("--gradescope", "FILE", "Also write Gradescope's results, with no optimum."),
    ] = None,
    baseline: Annotated[
        Path | None,
        option("--baseline", "FILE", "An earlier --json report: fail only on what got worse."),
    ] = None,
    fail_on_growth: Annotated[
        bool,
        option("--fail-on-growth", None, "Also fail on a gap 100 times the baseline's."),
    ] = False,
    verbose: VerboseOption = False,
) -> None:
    """Judge a solver against the proved optimum: on DATA, or on a suite of cases.

    Without DATA, --svm (also: all), --intercept, --loss and --class-weight say which problem the
    suite is run as, and --kernel selects cases. Without --solver, --command or --answer, the
    solver is our SMO, on every kind of problem, strictly and to 1e-6.
    """
    from qp_svm.solving.sizes import has_precise_size
    from validation.answers import read_returns
    from validation.cases import save_cases
    from validation.cases.stored import unsaved_cases
    from validation.cli.saved import implied_by, read_saved
    from validation.reports import showing
    from validation.reports.gradescope import gradescope_json, zero_on_error
    from validation.reports.junit import junit_xml
    from validation.reports.run import run_document
    from validation.running.baseline import read_baseline
    from validation.running.runner import judge_saved, open_solver, run_cases
    from validation.solvers.in_worker import our_smo

    if sum(choice is not None for choice in (solver, command, answer)) > 1:
        raise BadInput("give only one of --solver, --command and --answer")
    if answer is not None and (not data.given or arg or sparse or terms.seeds != 1):
        raise BadInput(
            "--answer needs the DATA that it answers, and takes no --arg, --sparse or --seeds"
        )
    if model_labels is not None and answer is None:
        raise BadInput("--model-labels is for the model file of an --answer")
    if (python is not None or skip_demo) and solver is None:
        raise BadInput("--python and --skip-demo are for a --solver")
    ours = solver is None and command is None and answer is None
    inputs = [*data.inputs, *filter(None, (answer, baseline)), *named_files(solver, command)]
    inputs += choice.inputs
    outputs = {"--html": html, "--junit": junit, "--gradescope": gradescope}
    _require_outputs(outputs, save, inputs)
    earlier = read_baseline(baseline, fail_on_growth)
    args, parts = read_arguments(arg or []), read_returns(returns)

    with ExitStack() as stack:
        if gradescope is not None:
            stack.enter_context(zero_on_error(gradescope, inputs))
        # The solver comes first, since an estimator says which problem DATA or the suite is.
        implied = {} if answer is None else implied_by(answer, data)
        if answer is None and not (ours and list_cases):
            stack.enter_context(unwinding_on_sigterm())
            opened = (
                our_smo(args)
                if ours
                else open_solver(solver, command, args, parts, python, skip_demo)
            )
            inputs += stack.enter_context(opened).files
            _require_outputs(outputs, save, inputs)
            if sparse:
                opened.give_sparse_rows()
            implied = opened.signature.implied(data.said(), data.given)
        # A list or a folder of cases is for other solvers too, which did not ask for every kind.
        every_kind = ours and not list_cases and (save is None or choice.stored is not None)
        loaded, cases = choice.load(data, implied, [] if ours or answer else [opened], every_kind)
        # The truth of a large problem is only bounded, and too wide for the tighter tolerance.
        is_large = data.given and not has_precise_size(cases[0].problem)
        agreed = terms.keywords(OUR_TOL if ours and not is_large else USERS_TOL, data.given, ours)
        # Cases that were read from the folder are in it already.
        is_source = save and choice.stored and save.resolve() == choice.stored.resolve()
        unsaved = [] if is_source else cases
        if save is not None:
            unsaved_cases(unsaved, save)  # refuses now, and not after a long run
        if list_cases:
            if save is not None:
                save_cases(unsaved, save, inputs)
            showing.list_cases(cases, as_json)
            return
        if answer is not None:
            with progress("Judging"):
                assert loaded is not None
                saved = read_saved(answer, parts, data, loaded, model_labels)
                run = judge_saved(answer, saved, cases[0], agreed["tol"], terms.strict, earlier)
        else:
            run = run_cases(opened, cases, **agreed, shrink=shrink, watch=watch, baseline=earlier)
    if gradescope is not None:
        write_whole(gradescope, gradescope_json(run), inputs)
    if junit is not None:
        write_whole(junit, junit_xml(run), inputs)
    content = {**run.as_json(), "data": loaded and loaded.as_json()} if as_json else None
    document = run_document(run, loaded.description if loaded else "", verbose)
    showing.show(document, content, html, inputs)
    if save is not None:
        save_cases([*unsaved, run.shrunk.result.case] if run.shrunk else unsaved, save, inputs)
    raise typer.Exit(EXIT_STATUS[run.verdict])


def _require_outputs(files: dict[str, Path | None], save: Path | None, inputs: list[Path]) -> None:
    """`files` has the path that each option names."""
    options: dict[Path, str] = {}
    for name, path in files.items():
        require_writable(path, inputs)
        if path is not None and (other := options.setdefault(path.resolve(), name)) != name:
            raise BadInput(f"{other} and {name} name the same file")
    if save is not None and save.exists() and not save.is_dir():
        raise BadInput(f"cannot save cases in {save}: it is not a folder")
