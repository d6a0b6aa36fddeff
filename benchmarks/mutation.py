"""Measure the suite itself: how many one-line changes to LIBSVM does the job of docs/ci.md catch?

    python benchmarks/mutation.py LIBSVM_CHECKOUT WORK_FOLDER

The checkout is only read. Builds and results are kept in the work folder, so a measurement that
was stopped can continue. benchmarks/README.md gives the method.
"""

import argparse
import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mutation_builds import Build, build
from mutation_changes import PARTS, Change, draw_changes, with_double_cache, with_first_order_rule
from mutation_job import Job
from mutation_reference import Reference

BUILD = "make svm-train svm-predict CFLAGS=-O1"
OTHER_BUILD = "make svm-train svm-predict CFLAGS='-O3 -march=native'"


@dataclass(frozen=True)
class Mutant:
    change: Change
    build: Build
    changed_answer: str  # This says how it changes an answer, or is "" if it changes none.


class Workshop:
    """Makes builds in the work folder, and remembers there what was found out about each."""

    def __init__(self, checkout: Path, folder: Path, command: str) -> None:
        self.source, self.command = (checkout / "svm.cpp").read_text(), command
        self.folder = folder.resolve() / _digest(self.source, command)
        self._copy, self._file = self.folder / "checkout", self.folder / "results.json"
        if not self._copy.exists():
            shutil.copytree(checkout, self._copy, ignore=shutil.ignore_patterns(".git"))
        self._results = json.loads(self._file.read_text()) if self._file.exists() else {}
        self.unchanged = self.required_build(self.source, command)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.unchanged, self.folder / "reference")

    @cached_property
    def job(self) -> Job:
        return Job(self.unchanged, self.folder)

    def build(self, source: str, command: str) -> Build | None:
        name = _digest(source, command)

        def attempt() -> str:
            return "" if build(source, command, self._copy, self.folder / name) else "failed"

        return None if self._remembered(f"build {name}", attempt) else Build(self.folder / name)

    def required_build(self, source: str, command: str) -> Build:
        made = build(source, command, self._copy, self.folder / _digest(source, command))
        if made is None:
            raise SystemExit(f"`{command}` fails in {self._copy}")
        return made

    def changed_answer(self, build: Build) -> str:
        key = f"reference {build.folder.name}"
        return self._remembered(key, lambda: self.reference.changed_answer(build))

    def caught(self, build: Build) -> str:
        key = f"suite {self.job.version} {build.folder.name}"
        return self._remembered(key, lambda: self.job.catches(build))

    def _remembered(self, key: str, find: Callable[[], str]) -> str:
        if key not in self._results:
            self._results[key] = find()
            draft = self._file.with_suffix(".draft")
            draft.write_text(json.dumps(self._results, indent=1))
            draft.replace(self._file)
        return self._results[key]


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


def make_mutants(workshop: Workshop, count: int, seed: int) -> list[Mutant]:
    """Build the first `count` changes that compile. A mutant is a build with one change."""
    mutants = []
    for change in draw_changes(workshop.source, seed):
        if made := workshop.build(change.applied_to(workshop.source), workshop.command):
            mutants.append(Mutant(change, made, workshop.changed_answer(made)))
            print(f"line {change.line}: {mutants[-1].changed_answer or 'no change'}", flush=True)
        if len(mutants) == count:
            break
    return mutants


def survivors_of(workshop: Workshop, mutants: list[Mutant]) -> list[Mutant]:
    survivors = []
    for mutant in mutants:
        if mutant.changed_answer:
            caught = workshop.caught(mutant.build)
            print(f"line {mutant.change.line}: {caught or 'SURVIVES'}", flush=True)
            if not caught:
                survivors.append(mutant)
    return survivors


def false_alarms(workshop: Workshop, other_command: str) -> dict[str, str]:
    """Return why the job fails each harmless build, or "" for a build that passes."""
    source, command = workshop.source, workshop.command
    builds = {
        "no change": workshop.required_build(source + "\n", command),
        "other compiler flags": workshop.required_build(source, other_command),
        "a cache of doubles": workshop.required_build(with_double_cache(source), command),
        "another working-set rule": workshop.required_build(with_first_order_rule(source), command),
    }
    return {name: workshop.caught(made) for name, made in builds.items()}


def show(mutants: list[Mutant], survivors: list[Mutant], alarms: dict[str, str]) -> None:
    harmful = [mutant for mutant in mutants if mutant.changed_answer]
    columns = {"changes": mutants, "change an answer": harmful, "survive": survivors}
    counts = [Counter(mutant.change.part for mutant in some) for some in columns.values()]
    print(f"\n| Part | {' | '.join(columns)} |\n|---|---|---|---|")
    for part in PARTS:
        print(f"| {part} | {' | '.join(str(count[part]) for count in counts)} |")
    print(f"\nCaught {len(harmful) - len(survivors)} of {len(harmful)} that change an answer.")
    for mutant in survivors:
        change = mutant.change
        print(f"\nLine {change.line} survives. It {mutant.changed_answer}")
        print(f"- {change.old}\n+ {change.new}")
    print()
    for name, alarm in alarms.items():
        print(f"With {name}: {f'FALSE ALARM, {alarm}' if alarm else 'passed'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a folder with LIBSVM's svm.cpp")
    parser.add_argument("folder", type=Path, help="for builds and results, outside the checkout")
    parser.add_argument("--count", type=int, default=160, help="how many changes")
    parser.add_argument("--seed", type=int, default=0, help="which changes")
    parser.add_argument("--build", default=BUILD, help="makes svm-train and svm-predict")
    parser.add_argument("--other-build", default=OTHER_BUILD, help="the same with other flags")
    given = parser.parse_args()
    if not (given.checkout / "svm.cpp").is_file():
        parser.error(f"{given.checkout} has no svm.cpp")
    if given.folder.resolve().is_relative_to(given.checkout.resolve()):
        parser.error("the work folder must be outside the checkout")
    if given.count < 1:
        parser.error("--count must be at least 1")
    workshop = Workshop(given.checkout, given.folder, given.build)
    mutants = make_mutants(workshop, given.count, given.seed)
    survivors = survivors_of(workshop, mutants)
    show(mutants, survivors, false_alarms(workshop, given.other_build))


if __name__ == "__main__":
    main()
