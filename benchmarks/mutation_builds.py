"""Build LIBSVM from a changed svm.cpp, and run a build within limits. It needs a POSIX shell."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = ("svm-train", "svm-predict")
KILLED = (128 + 9, 128 + 24)  # The shell reports SIGKILL and SIGXCPU with these statuses.


@dataclass(frozen=True)
class Output:
    status: int
    model: bytes
    predictions: bytes

    @property
    def ran_out_of_time(self) -> bool:
        return self.status in KILLED


@dataclass(frozen=True)
class Build:
    folder: Path

    def commands(self, seconds: int) -> tuple[str, str]:
        """Return the commands to train and to predict.

        They limit processor time, so a build does not time out just because the machine is busy.
        """
        limits = f"ulimit -c 0; ulimit -f 100000; ulimit -t {seconds}"
        train, predict = (shlex.quote(str(self.folder / name)) for name in PROGRAMS)
        return f"{limits}; {train}", f"{limits}; {predict}"

    def run(self, options: str, data: Path, points: Path, seconds: int) -> Output:
        model, predictions = data.parent / "model", data.parent / "predictions"
        for path in (model, predictions):
            path.write_bytes(b"")
        train, predict = self.commands(seconds)
        line = (
            f"{train} -q {options} {data.name} model || exit; "
            f"{predict} -q {points.name} model predictions || exit"
        )
        quiet = subprocess.DEVNULL
        status = subprocess.call(line, shell=True, cwd=data.parent, stdout=quiet, stderr=quiet)
        return Output(status, model.read_bytes(), predictions.read_bytes())


def build(source: str, command: str, copy: Path, folder: Path) -> Build | None:
    """Run `command` in `copy`, our copy of the checkout. Return None if it does not compile."""
    if not (folder / PROGRAMS[-1]).exists():
        (copy / "svm.cpp").write_text(source)
        for name in (*PROGRAMS, "svm.o"):
            (copy / name).unlink(missing_ok=True)
        if subprocess.run(command, shell=True, cwd=copy, capture_output=True).returncode:
            return None
        folder.mkdir(parents=True, exist_ok=True)
        for name in PROGRAMS:
            shutil.move(copy / name, folder / name)
    return Build(folder)
