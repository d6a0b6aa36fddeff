"""The estimators of another checkout of this project, run in a process of its own."""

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
    estimator, settings, new = pickle.load(sys.stdin.buffer)
    data = new or data
    if estimator:
        model = getattr(smo, estimator)(**settings).fit(*data)
        pickle.dump((model.support_, model.dual_coef_), sys.stdout.buffer)
    else:
        pickle.dump(model.predict(data[0]), sys.stdout.buffer)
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

    def fit(self, estimator: str, settings: dict[str, Any], X: Any, y: Any) -> SimpleNamespace:
        support, dual_coef = self._ask(estimator, settings, None if X is self._X else (X, y))
        self._X = X
        return SimpleNamespace(support_=support, dual_coef_=dual_coef, predict=self._predict)

    def _predict(self, X: Any) -> Any:
        """Predict the training rows with the model that was fitted last."""
        assert X is self._X
        return self._ask(None, None, None)

    def _ask(self, *request: Any) -> Any:
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        self._process.communicate()
