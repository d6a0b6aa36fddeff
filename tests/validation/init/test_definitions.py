import sys

import pytest

from validation.portable.definitions import FAILED_IMPORTS, first_demo_line, load_definitions

PUBLISHED = '''"""An SVM."""
from __future__ import annotations
import numpy as np
import no_such_plots as plots
EPS = np.finfo(float).eps
KERNELS = {"linear": lambda x, z: np.dot(x, z)}
def fit(X: Undefined, y):
    return KERNELS["linear"](X, y) + EPS
X = np.loadtxt("missing.txt")
first = X[0]
while True:
    plots.show()
'''


@pytest.fixture
def file(tmp_path):
    yield tmp_path / "published.py"
    sys.modules.pop("published", None)


def test_only_imports_definitions_and_settings_are_run(file):
    file.write_text(PUBLISHED)
    module = load_definitions(file, "published")
    assert module.fit([1, 2], [3, 4]) == pytest.approx(11)
    assert not {"X", "first", "plots"} & vars(module).keys()
    assert "no_such_plots" in vars(module)[FAILED_IMPORTS]["plots"]
    assert first_demo_line(file) == 9


def test_a_guarded_demo_is_no_demo(file):
    file.write_text("import sys\nC = 1.0\nif __name__ == '__main__':\n    print(C)\n")
    assert first_demo_line(file) is None
