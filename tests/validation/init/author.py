"""A solver's author, who runs `qp-svm init` and `qp-svm check` in an empty folder."""

import shlex
import textwrap
import tomllib
from pathlib import Path

from validation.cli import main

FEW = ["--case", "basic-linear-ends", "--case", "basic-rbf-five-rows"]
READY, BAD_INPUT, ASKED = 0, 2, 3
PASSED, FAILED = 0, 1

LINEAR = """
class SVM:
    def __init__(self, C=1.0):
        self.C = C
    def fit(self, X, y):
        self.alpha, self.w, self.b = solve_linear(X, y, self.C)
    def predict(self, X):
        return np.sign(X @ self.w + self.b)
"""


class Author:
    def __init__(self, capsys):
        self.capsys = capsys

    def init(self, source, *options, target="my.py"):
        header = "import numpy as np\nimport core\nfrom core import solve_dual, solve_linear\n"
        Path("my.py").write_text(header + textwrap.dedent(source), encoding="utf-8")
        return self.run("init", target, *(options or FEW))

    def run(self, *words):
        status = main(words)
        self.said = "".join(self.capsys.readouterr())
        return status

    def check(self):
        return self.run("check", "--shrink", "0", "--watch", "0", "--timeout", "inf")

    def paste(self, place):
        """Run one of the commands that were offered."""
        commands = [line.partition(":  qp-svm ")[2] for line in self.said.splitlines()]
        assert any(commands), self.said
        return self.run(*shlex.split(list(filter(None, commands))[place]))

    @property
    def file(self):
        return tomllib.loads(Path("qp-svm.toml").read_text(encoding="utf-8"))
