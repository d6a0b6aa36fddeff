"""Run the job of docs/ci.md on many builds. The optima are proved only once, to save time."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mutation_builds import Build, Output

import validation
from validation.cases.case import suite_version
from validation.cases.generating import MOST_ROWS
from validation.running.baseline import fails_the_run, read_baseline
from validation.running.results import CaseResult
from validation.running.runner import start_trial
from validation.running.settings import Sweep
from validation.solvers import libsvm_input
from validation.solvers.command import Command
from validation.solvers.command_points import points_to_predict

SWEEP = Sweep({"m": [0.001, 100]})
TOL = 1e-2
SECONDS = 10  # This limit on processor time takes the place of the job's --timeout.
PATIENCE = 600  # The limit by the clock is long, so that a busy machine causes no timeout.
TRAIN = "-m {m} {libsvm_options} {data} {answer}"
PREDICT = "{points} {answer} {predictions}"


@dataclass(frozen=True)
class _Step:
    """One case at one setting, with its input files."""

    case: validation.Case
    options: str
    data: Path
    points: Path

    def run(self, build: Build) -> Output:
        return build.run(self.options, self.data, self.points, SECONDS)


class Job:
    """Compares builds with the unchanged build's baseline, which it keeps in `folder`."""

    def __init__(self, unchanged: Build, folder: Path) -> None:
        self.cases = validation.suite("thorough", svm="all")
        self.version = suite_version(self.cases)
        path = folder / f"baseline-{self.version}.json"
        if not path.exists():
            path.write_text(json.dumps(self._whole_run(unchanged).as_json()))
        baseline = read_baseline(path)
        assert baseline is not None
        self.baseline = baseline
        self._files = tempfile.TemporaryDirectory()
        self._unchanged = unchanged
        self._known: dict[
            str, Output
        ] = {}  # The unchanged build's output for each step is kept here.
        # The order changes only the time. The longer generated cases catch the most for their cost.
        self._steps = sorted(
            self._prepare(unchanged), key=lambda step: abs(step.case.problem.n_rows - MOST_ROWS)
        )

    def _whole_run(self, build: Build) -> validation.Run:
        train, predict = build.commands(SECONDS)
        return validation.check_solver(
            command=f"{train} {TRAIN}",
            predict=f"{predict} {PREDICT}",
            cases=self.cases,
            sweep=SWEEP.values,
            timeout=PATIENCE,
            shrink=0,
        )

    def _prepare(self, unchanged: Build) -> Iterator[_Step]:
        signature = _command(unchanged).signature.for_run([case.problem for case in self.cases])
        for number, case in enumerate(self.cases):
            problem = case.problem
            if signature.why_not(problem, precomputed=True):
                continue
            data, points = (Path(self._files.name, f"{number}.{end}") for end in ("data", "points"))
            data.write_text("".join(libsvm_input.data_lines(problem)))
            to_predict = problem.cached(points_to_predict)
            points.write_text("".join(libsvm_input.point_lines(problem, to_predict)))
            for variant in SWEEP.variants(case):
                options = f"-m {variant.setting['m']} {libsvm_input.options(problem)}"
                yield _Step(variant, options, data, points)

    def catches(self, build: Build) -> str:
        """Describe one case on which the job would fail this build, or return ""."""
        trial = start_trial(_command(build), self.cases, TOL, False, PATIENCE, excuse_slow=False)
        trial, judged = replace(trial, diagnose=False), None
        for step in self._steps:
            output = step.run(build)
            # Equal output gets an equal verdict, so there is no need to judge it again.
            if output == self._of_unchanged(step) or (step.data, output) == judged:
                continue
            if output.ran_out_of_time:
                result = CaseResult(step.case, "timeout")
            else:
                result, judged = trial.once(step.case, seed=0), (step.data, output)
            if self._stops_a_pass(result):
                self._steps.remove(step)
                self._steps.insert(0, step)  # This case is likely to catch the next build too.
                return f"{result.name}: {_how(result)}"
        return ""

    def _of_unchanged(self, step: _Step) -> Output:
        if step.case.name not in self._known:
            self._known[step.case.name] = step.run(self._unchanged)
        return self._known[step.case.name]

    def _stops_a_pass(self, result: CaseResult) -> bool:
        earlier = self.baseline.find(result.case)
        was_undecided = earlier is not None and earlier.status == "cannot-judge"
        is_newly_undecided = result.status == "cannot-judge" and not was_undecided
        return is_newly_undecided or fails_the_run(result, self.baseline, TOL)


def _how(result: CaseResult) -> str:
    """Describe a failure with its largest gap, which shows how clear the failure is."""
    if gap := result.worst_gap:
        return f"{result.status}, {gap.name} is {gap.value:.2g}"
    return f"{result.status}. {result.message}".strip()


def _command(build: Build) -> Command:
    train, predict = build.commands(SECONDS)
    return Command(f"{train} {TRAIN}", SWEEP.settings[0], (), f"{predict} {PREDICT}")
