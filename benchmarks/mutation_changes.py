"""One-line changes to LIBSVM's svm.cpp, drawn by fixed rules and a seed."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

# Each pair of patterns matches the first line of a piece of svm.cpp, and the line after its end.
PARTS = {
    "cache": [(r"class Cache", r"class QMatrix"), (r"class SVC_Q", r"\S.*\bsolve_c_svc\(")],
    "kernels": [(r"\S.*\bpowi\(", r"#define"), (r"class QMatrix", r"class Solver\b")],
    "solver": [(r"class Solver\b", r"class SVC_Q")],
    "formulations": [
        (r"\S.*\bsolve_c_svc\(", r"\S.*\bsigmoid_train\("),
        (r"\S.*\bsvm_group_classes\(", r"\S.*\bsvm_cross_validation\("),
    ],
    "prediction": [(r"\S.*\bsvm_predict_values\(", r"\S.*\bsvm_predict_probability\(")],
}
# The changes are drawn from the parts in this order, again and again.
TURN = ("solver", "cache", "solver", "kernels", "solver", "formulations", "solver", "prediction")

_AFTER_A_VALUE = r"(?<=[\w)\]])"
RULES = [
    (r"(?<![<>-])<(?![<=])", "<="),
    (r"(?<![<>-])>(?![>=])", ">="),
    (r"(?<![<>-])<(?![<=])", ">"),
    (r"(?<![<>-])>(?![>=])", "<"),
    (r"<=", ">"),
    (r">=", "<"),
    (r"==", "!="),
    (r"!=", "=="),
    (r"&&", "||"),
    (r"\|\|", "&&"),
    (r"!(?!=)", ""),
    (r"(?<!\+)\+(?![+=])", "-"),
    (r"(?<!-)-(?![-=>])", "+"),
    (_AFTER_A_VALUE + r"( ?)\*\1(?=[\w(])", " / "),
    (r"/(?!=)", "*"),
    (r"\+=", "-="),
    (r"-=", "+="),
    (r"[+*/]=", "="),
    (r"(?<![\w.])0(?![\w.])", "1"),
    (r"(?<![\w.])1(\.0)?(?![\w.])", "0"),
    (r"(?<![\w.])2(\.0)?(?![\w.])", "1"),
    (r"\bmin\b", "max"),
    (r"\bmax\b", "min"),
    (r"\btrue\b", "false"),
    (r"\bfalse\b", "true"),
    (r"(?<=[\[(,])i(?=[\]),])", "j"),
    (r"(?<=[\[(,])j(?=[\]),])", "i"),
    (r"^(?!return\b)(\w[^ (]*\(.*\)|[^ (]+ ?[-+*/]?= .*|(\+\+|--)[^ ]+|[^ ]+(\+\+|--));$", ";"),
]
# We do not change lines that only print, free memory, or compute probability estimates.
_LEFT_OUT = re.compile(r"^#|\b(info|fprintf|free|delete)\b|probability|prob[AB_]")


@dataclass(frozen=True)
class Change:
    part: str
    line: int  # The first line is 1.
    old: str
    new: str

    def applied_to(self, source: str) -> str:
        lines = source.split("\n")
        lines[self.line - 1] = self.new
        return "\n".join(lines)


def draw_changes(source: str, seed: int) -> Iterator[Change]:
    """Yield changes to different lines, in a random order. Some of them will not compile."""
    chance, lines = random.Random(seed), _without_comments(source).split("\n")
    queues = {}
    for part, spans in PARTS.items():
        numbers = [number for start, end in spans for number in _between(lines, start, end)]
        chance.shuffle(numbers)
        choices = [list(_changes_to(part, number, lines[number - 1].strip())) for number in numbers]
        queues[part] = [chance.choice(changes) for changes in choices if changes]
    for part in itertools.cycle(TURN):
        if not any(queues.values()):
            return
        if queues[part]:
            yield queues[part].pop()


def _without_comments(source: str) -> str:
    """Remove the comments but keep their line breaks, so that each line keeps its number."""
    comment = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
    return comment.sub(lambda found: "\n" * found[0].count("\n"), source)


def _between(lines: list[str], start: str, end: str) -> range:
    """Return the numbers of the lines from the pattern `start` up to `end`. The first is 1."""
    first = next((n for n, line in enumerate(lines) if re.match(start, line)), len(lines))
    for last in range(first + 1, len(lines)):
        if re.match(end, lines[last]):
            return range(first + 1, last + 1)
    raise SystemExit(f"svm.cpp has no part from {start!r} to {end!r}: is it LIBSVM 3?")


def _changes_to(part: str, number: int, line: str) -> Iterator[Change]:
    if _LEFT_OUT.search(line):
        return
    for pattern, replacement in RULES:
        for found in re.finditer(pattern, line):
            new = line[: found.start()] + replacement + line[found.end() :]
            yield Change(part, number, line, new)


def with_double_cache(source: str) -> str:
    return _replaced(source, r"float(?= Qfloat)", "double")


def with_first_order_rule(source: str) -> str:
    """Make each step choose its second variable by the gradient alone, as older SMOs do."""
    return _replaced(source, r"(?m)^(\s*obj_diff = .*)/\w+;", r"\1;")


def _replaced(source: str, pattern: str, replacement: str) -> str:
    changed, count = re.subn(pattern, replacement, source)
    if not count:
        raise SystemExit(f"svm.cpp has nothing like {pattern!r}: is it LIBSVM 3?")
    return changed
