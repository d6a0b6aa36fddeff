"""The script under which `qp-svm init` tries a solver: `python probe.py FOLDER SOURCE NAME DEMO`.

It uses the same messages as `worker.py`. First it lists the file's contents; then it answers each
request. DEMO is "skip" or "run". NAME may be empty.
"""

from __future__ import annotations

import importlib
import runpy
import sys
import warnings
from pathlib import Path
from typing import Any


def serve(folder: str, source: str, name: str, demo: str) -> None:
    here = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here.resolve()]
    worker = runpy.run_path(str(here / "worker.py"))
    requests, replies = worker["take_streams"]()
    worker["import_file"](here / "__init__.py", "_qp_svm")
    errors, survey, trying, wire = (
        importlib.import_module(f"_qp_svm.{part}")
        for part in ("errors", "survey", "trying", "wire")
    )
    replies.write(b"\n" + wire.GREETING)
    replies.flush()
    warnings.simplefilter("ignore")

    def reply(message: dict[str, Any]) -> None:
        wire.write(replies, wire.pack(message))

    try:
        module = worker["load"](folder, source, demo == "skip")
        if name:
            worker["look_up"](module, name)  # so that a wrong name is reported
        reply(survey.survey(module, name))
    except BaseException as error:
        return reply({"status": "error", **errors.describe_error(error)})
    trainer = trying.Trainer(module, worker["look_up"])
    while True:
        _, request = wire.unpack(wire.read(requests))
        reply(trainer.answer(*request))


if __name__ == "__main__":
    serve(*sys.argv[1:])
