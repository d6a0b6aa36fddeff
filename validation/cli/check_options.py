"""The options of `qp-svm check`, in groups: what is judged, how the run goes, what is written."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from qp_svm.errors import BadInput
from validation.cli.config import ConfigOption
from validation.cli.options import DataOptions, HtmlOption, JsonOption, option
from validation.cli.run_options import (
    SparseOption,
    TermOptions,
    VerboseOption,
    named_files,
    read_arguments,
    read_sweep,
)
from validation.output import require_writable

if TYPE_CHECKING:
    from validation.running.settings import Sweep
    from validation.solvers.solver import Solver


@dataclass(frozen=True)
class SubjectOptions:
    """What is judged: a Python solver, a command or a saved answer."""

    solver: Annotated[
        str | None,
        option("--solver", "FILE:NAME", "A Python function or estimator; or MODULE:NAME."),
    ] = None
    command: Annotated[
        str | None,
        option(
            "--command",
            "TEXT",
            "In any language: './svm {problem} {answer}', or 'svm-train {libsvm_options} {data} "
            "{answer}'.",
        ),
    ] = None
    predict: Annotated[
        str | None,
        option(
            "--predict",
            "TEXT",
            "Judge a command's predictions too: 'svm-predict {points} {answer} {predictions}'.",
        ),
    ] = None
    python: Annotated[
        str | None,
        option("--python", "PATH", "The interpreter for --solver. It needs only NumPy."),
    ] = None
    config: ConfigOption = None  # `ConfiguredCommand` reads this option.
    skip_demo: Annotated[
        bool, option("--skip-demo", None, "Load only the definitions in the solver's file.")
    ] = False
    sparse: SparseOption = False
    answer: Annotated[
        Path | None, option("--answer", "FILE", "For DATA: JSON, or a LIBSVM or LIBLINEAR model.")
    ] = None
    model_labels: Annotated[
        str | None,
        option("--model-labels", "TEXT", "The class for each label of a model: '1:no,2:yes'."),
    ] = None
    arg: Annotated[
        list[str] | None, option("--arg", "NAME=VALUE", "For the solver: tol=1e-3, or box={C}.")
    ] = None
    sweep: Annotated[
        list[str] | None,
        option("--sweep", "NAME=V1,V2", "Like --arg, but run each case with each value."),
    ] = None
    returns: Annotated[
        str | None,
        option("--returns", "PARTS", "The answer's parts: 'alpha,_,b' or 'alpha,b=b_star'."),
    ] = None

    @property
    def is_our_smo(self) -> bool:
        return self.solver is None and self.command is None and self.answer is None

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        if self.answer is not None:
            return [self.answer]
        return named_files(self.solver, self.command) + named_files(None, self.predict)

    def require_consistent(self, data: DataOptions, terms: TermOptions) -> None:
        if [self.solver, self.command, self.answer].count(None) < 2:
            raise BadInput("give only one of --solver, --command and --answer")
        needs_a_solver = self.arg or self.sweep or self.sparse or terms.seeds != 1
        if self.answer is not None and (needs_a_solver or not data.given):
            raise BadInput(
                "--answer needs the DATA that it answers, and takes no --arg, --sweep, --sparse or "
                "--seeds"
            )
        if self.predict is not None and self.command is None:
            raise BadInput("--predict is for a --command")
        if self.model_labels is not None and self.answer is None:
            raise BadInput("--model-labels is for the model file of an --answer")
        if (self.python is not None or self.skip_demo) and self.solver is None:
            raise BadInput("--python and --skip-demo are for a --solver")

    def swept(self) -> "Sweep":
        from validation.running.settings import Sweep

        return Sweep.of(read_sweep(self.sweep or []), read_arguments(self.arg or []))

    def open(self) -> "Solver":
        """Load the solver. With --sweep, it starts at the first setting."""
        from validation.answers import read_returns
        from validation.running.runner import open_solver
        from validation.solvers.in_worker import our_smo

        args = read_arguments(self.arg or []) | self.swept().settings[0]
        parts = read_returns(self.returns)
        if self.is_our_smo:
            return our_smo(args)
        return open_solver(
            self.solver, self.command, args, parts, self.python, self.skip_demo, self.predict
        )


@dataclass(frozen=True)
class FailureOptions:
    """What counts as a failure, and what is done about one."""

    baseline: Annotated[
        Path | None,
        option("--baseline", "FILE", "An earlier --json report: fail only on what got worse."),
    ] = None
    fail_on_growth: Annotated[
        bool,
        option("--fail-on-growth", None, "Also fail on a gap 100 times the baseline's."),
    ] = False
    fail_fast: Annotated[
        bool, option("--fail-fast", None, "Stop at the first case that fails the run.")
    ] = False
    shrink: Annotated[
        float,
        option("--shrink", "SECONDS", "Time to make a failing case small. Default 10; 0: off."),
    ] = 10.0
    watch: Annotated[
        float,
        option("--watch", "SECONDS", "Time to find the faulty line. Default 10; 0: off."),
    ] = 10.0
    fix: Annotated[
        Path | None,
        option("--fix", "FILE", "Try small edits on a copy, and write a patch that passes."),
    ] = None
    fix_seconds: Annotated[
        float, option("--fix-seconds", "SECONDS", "Processor time for --fix. Default 60.")
    ] = 60.0

    def require_consistent(self, subject: SubjectOptions) -> None:
        if self.fix is not None and subject.solver is None:
            raise BadInput("--fix edits Python source, and so is for a --solver")
        if not 0 < self.fix_seconds < math.inf:
            raise BadInput(f"--fix-seconds must be a positive number, not {self.fix_seconds}")


@dataclass(frozen=True)
class OutputOptions:
    """What is shown and written."""

    list_cases: Annotated[
        bool, option("--list", None, "List the cases and their purposes; solve nothing.")
    ] = False
    save: Annotated[
        Path | None, option("--save", "DIR", "Write the cases, and a small failing one, as JSON.")
    ] = None
    as_json: JsonOption = False
    html: HtmlOption = None
    junit: Annotated[Path | None, option("--junit", "FILE", "Also write JUnit XML.")] = None
    gradescope: Annotated[
        Path | None,
        option("--gradescope", "FILE", "Also write Gradescope's results. They hide the optimum."),
    ] = None
    verbose: VerboseOption = False

    def require_writable(self, inputs: list[Path], patch: Path | None) -> None:
        files = {"--html": self.html, "--junit": self.junit, "--gradescope": self.gradescope}
        files["--fix"] = patch
        options: dict[Path, str] = {}
        for name, path in files.items():
            require_writable(path, inputs)
            if path is not None and (other := options.setdefault(path.resolve(), name)) != name:
                raise BadInput(f"{other} and {name} name the same file")
        if self.save is not None and self.save.exists() and not self.save.is_dir():
            raise BadInput(f"cannot save cases in {self.save}: it is not a folder")
