"""Plant one-line faults in the solvers beside this file, and see which line each is given.

python tests/validation/watching/mutating.py planted|mechanical [N [FILE.py:NAME ...]]

With N, only every Nth mutant is run.
"""

import ast
import re
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from runpy import run_path

from validation import check_solver, suite

HERE = Path(__file__).parent
SOLVERS = ("simplified.py:fit", "platt.py:SVM", "lists.py:fit", "dual_qp.py:fit")
CASES = (
    "li-hang-example",
    "one-point-both-labels",
    "bounded-vectors",
    "rbf-six-points",
    "linear-one-feature",
    "linear-C-7",
    "linear-C-0.3",
    "rbf-rings",
)


@dataclass(frozen=True)
class Mutant:
    solver: str
    line: int
    text: str  # in place of that line
    kind: str = "planted"

    def __str__(self):
        return f"{Path(self.solver).name}:{self.line} {self.text.strip()}"

    @property
    def source(self):
        lines = source_of(self.solver).splitlines()
        lines[self.line - 1] = self.text
        return "\n".join(lines) + "\n"


def source_of(solver):
    return (HERE / "solvers" / solver.partition(":")[0]).read_text(encoding="utf-8")


def planted():
    for entry in (HERE / "mutants.txt").read_text(encoding="utf-8").splitlines():
        if entry.startswith("[") and " ==> " not in entry:
            solver = entry.strip("[]")
        elif entry and not entry.startswith("#"):
            old, new = entry.replace("\\n", "\n").split(" ==> ")
            source = source_of(solver)
            line = source[: source.index(old)].count("\n") + 1
            yield Mutant(solver, line, source.replace(old, new, 1).splitlines()[line - 1])


OPERATORS = [
    *[(" + ", " - "), (" - ", " + "), (" * ", " / "), (" / ", " * "), (" += ", " -= ")],
    *[(" -= ", " += "), (" < ", " > "), (" > ", " < "), (" >= ", " < "), (" <= ", " > ")],
    *[(" == ", " != "), (" != ", " == "), (" and ", " or "), (" or ", " and ")],
    *[("min(", "max("), ("max(", "min(")],
]
INDICES = [("i", "j"), ("i1", "i2"), ("p", "q")]


def mechanical(solver):
    """Every change of one operator, constant or index, and every dropped statement."""
    source = source_of(solver)
    lines, tree = source.splitlines(), ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    nodes = {node for function in functions for top in function.body for node in ast.walk(top)}
    found = set()

    def change(kind, line, start, end, new):
        found.add(Mutant(solver, line, lines[line - 1][:start] + new + lines[line - 1][end:], kind))

    for line in {node.lineno for node in nodes if hasattr(node, "lineno")}:
        for old, new in OPERATORS:
            for match in re.finditer(re.escape(old), lines[line - 1].partition("#")[0]):
                change("operator", line, *match.span(), new)
    for node in nodes:
        if getattr(node, "lineno", 0) != getattr(node, "end_lineno", 1):
            continue
        span = node.lineno, node.col_offset, node.end_col_offset
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            change("constant", *span, str(node.value + 1))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            for pair in INDICES:
                if node.id in pair:
                    change("index", *span, pair[1 - pair.index(node.id)])
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.Continue | ast.Break | ast.Return):
            change("dropped", *span, "pass")
    return sorted(found, key=lambda mutant: (mutant.line, mutant.text))


def check(source, solver, folder, cases, timeout=2, **options):
    path = Path(folder) / Path(solver.partition(":")[0]).name
    path.write_text(source, encoding="utf-8")
    target = run_path(str(path))[solver.partition(":")[2]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "the watched run")
        return check_solver(target, cases, shrink=0, timeout=timeout, **options)


@cache
def cases_passed_by(solver):
    """So that a mutant fails by its fault, and not by the weakness of its method."""
    cases = [case for case in suite(max_rows=20) if case.name in CASES]
    with tempfile.TemporaryDirectory() as folder:
        run = check(source_of(solver), solver, folder, cases, watch=0)
    return [result.case for result in run.cases if result.passed]


def run_of(mutant, folder):
    """On the first case that it fails, which saves waiting for a hang on each of the others."""
    for case in cases_passed_by(mutant.solver):
        if (
            run := check(mutant.source, mutant.solver, folder, case, timeout=1, watch=300)
        ).failures:
            break
    return run


def lines_that_count(mutant):
    """The faulty line, and those that read what it assigns or returns."""
    tree = ast.parse(source_of(mutant.solver))
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    spanning = [node for node in statements if node.lineno <= mutant.line <= node.end_lineno]
    faulty = max(spanning, key=lambda node: node.lineno)
    function = [node for node in spanning if isinstance(node, ast.FunctionDef)][-1]

    def names(node, context):
        head = [getattr(node, "test", None) or getattr(node, "iter", node)]
        parts = [p for top in head for p in ast.walk(top) if hasattr(p, "ctx")]
        chosen = (part for part in parts if isinstance(part.ctx, context))
        return {ast.unparse(part).partition("[")[0] for part in chosen}

    made = {function.name, f"self.{function.name}"} if isinstance(faulty, ast.Return) else set()
    made |= names(faulty, ast.Store)
    lines = {faulty.lineno}
    for node in statements:
        is_local = function.lineno <= node.lineno <= function.end_lineno
        used = set() if hasattr(node, "name") else made & names(node, ast.Load)
        if any(is_local or "." in name or name == function.name for name in used):
            lines.add(node.lineno)
    return lines


def grade(mutant, run):
    if not run.failures:
        return "passes"
    named = [finding.line for finding in run.findings[:2] if finding.line]
    if mutant.line in named:
        return "faulty line"
    if lines_that_count(mutant) & set(named):
        return "line that uses it"
    if any(finding.line for finding in run.watched):
        return "other line"
    return "raises" if all(result.status == "error" for result in run.failures) else "no line"


def main(which, every="1", *solvers):
    if which == "planted":
        mutants = [mutant for mutant in planted() if mutant.solver in (solvers or SOLVERS)]
    else:
        mutants = [mutant for solver in solvers or SOLVERS for mutant in mechanical(solver)]
    counts = Counter()
    for mutant in mutants[:: int(every)]:
        with tempfile.TemporaryDirectory() as folder:
            run = run_of(mutant, folder)
        counts[outcome := grade(mutant, run)] += 1
        found = [(finding.code, finding.line) for finding in run.watched]
        print(f"{outcome:17} {mutant}  {found}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
