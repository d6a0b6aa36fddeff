"""`smo.SVC` from another checkout of this project, run in a process of its own."""

import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# The data is sent only when it changes, so that the time of a later fit does not include that.
_SERVER = """
import pickle, sys
sys.path.insert(0, sys.argv[1])
import smo
while sys.stdin.buffer.peek():
    settings, new = pickle.load(sys.stdin.buffer)
    data = new or data
    model = smo.SVC(**settings).fit(*data)
    pickle.dump((model.support_, model.dual_coef_), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


class Baseline:
    def __init__(self, checkout: Path) -> None:
        if not (checkout / "smo").is_dir():
            raise FileNotFoundError(f"{checkout} is not a checkout of this project")
        command = [sys.executable, "-c", _SERVER, str(checkout)]
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._X = None

    def fit(self, settings: dict[str, Any], X: Any, y: Any) -> SimpleNamespace:
        pickle.dump((settings, None if X is self._X else (X, y)), self._process.stdin)
        self._process.stdin.flush()
        self._X = X
        support, dual_coef = pickle.load(self._process.stdout)
        return SimpleNamespace(support_=support, dual_coef_=dual_coef)

    def close(self) -> None:
        self._process.communicate()
