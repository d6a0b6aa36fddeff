"""Write a run as Gradescope's results.json, with one point for each case.

Students read this file, so it must not reveal the optimum. A finding's message may reveal it ("b
should be −2"), and so may a gap. So we copy neither. Each cause gets a fixed sentence, the name of
the mistake if that needs no number, and the line of the student's code.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qp_svm.errors import BadInput
from validation.diagnosis.finding import Finding
from validation.diagnosis.intercept import HOW_TO_FIND_B
from validation.output import plain, write_whole
from validation.reports.causes import place_of
from validation.running.causes import causes_of
from validation.running.results import CaseResult, Run

MOST_CAUSES = 3
# "text" stops a student's error message from being read as HTML. Standard output is hidden because
# it shows the optimum.
_FORMATS = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
_SETTINGS = _FORMATS | {"stdout_visibility": "hidden"}

IN_WORDS = {
    "wrong-b": "b is wrong.",
    "stopped-early": "α is feasible, but not optimal.",
    "fails-at-setting": "It is right with one of its settings, and wrong with another.",
    "not-optimal": "It is not the optimum, for none of the usual reasons.",
    "equality-violated": "α breaks the dual's equality constraint.",
    "box-violated": "α is outside its bounds.",
    "wrong-C": "It solves the problem with another C.",
    "wrong-nu": "It solves the problem with another ν.",
    "wrong-epsilon": "It solves the problem with another ε.",
    "wrong-kernel": "It uses another kernel matrix.",
    "float32-kernel": "It solves the problem with K rounded to float32.",
    "sign-convention": "A sign is reversed. Here f = w·x + b, and each α is at least 0.",
    "no-intercept": "It has no intercept.",
    "penalised-intercept": "It penalises b like a weight.",
    "free-intercept": "Its b is free, and should not be.",
    "squared-hinge": "It squares the hinge loss.",
    "hinge": "It does not square the hinge loss.",
    "ridge": "It adds a ridge to K, or is a least-squares SVM.",
    "wrong-scale": "It has the right boundary at the wrong scale.",
    "truncated-alpha": "α has been rounded, or its small entries set to 0.",
    "inconsistent": "Its w, decision function or predict disagrees with the rest of it.",
    "wrong-vote": "It predicts a class that the pairs do not vote for.",
    "wrong-prediction": "Its predictions do not follow from its own model.",
    "not-finite": "It holds a NaN or an infinity.",
    "other-labels": "It does not expect the labels as a vector of −1 and +1.",
    "diverged": "It has diverged.",
    "empty": "It holds no α, w or decision function.",
    "unpaired-step": "A step moves one α, and not its partner to match.",
    "old-is-view": "An old α is a view of α, and not a copy.",
    "wrong-eta": "η is wrong.",
    "wrong-error": "An error E is wrong.",
    "stale-error": "A cached error is out of date when it is used.",
    "wrong-bound": "L or H is wrong.",
    "wrong-step": "The new α is wrong before it is clipped.",
    "wrong-clip": "The new α is not clipped to [L, H].",
    "left-box": "A step takes α outside its bounds.",
    "dual-fell": "A step lowers the dual objective.",
    "wrong-start": "α breaks the equality constraint from the start.",
    "wrong-qp": "A matrix that it gives to cvxopt is wrong.",
    "wrong-w": "w does not follow from α.",
    "changed-input": "It changes an array that belongs to its caller.",
    "refit": "A second fit is wrong: something from the first is used again.",
    "second-object": "Fitting a second model changes the first.",
    "integer-y": "It is wrong when y is an array of integers.",
    "integer-X": "It is wrong when X is an array of integers.",
    "fortran-order": "It is wrong when X is in Fortran order.",
    "dense-X": "It is right on sparse rows, and wrong on a dense array.",
    "unsorted-indexes": "It is wrong when the indexes of a sparse row are not sorted.",
    "label-values": "It has classes_, and is wrong with other labels than −1 and +1.",
    "gamma-word": "It is wrong with gamma='scale' or gamma='auto'.",
    "balanced-weights": "It is wrong with class_weight='balanced'.",
    "other-intercept": "It is wrong when it is told to have no intercept.",
    "intercept-scaling": "It is wrong with another intercept_scaling.",
    "other-loss": "It is wrong with its other loss.",
}
_NAMES_ITS_WAY = ("wrong-b", "wrong-C", "wrong-kernel", "equality-violated", "inconsistent")


def gradescope_json(run: Run) -> str:
    """Return results.json. A case that the solver has no parameters for earns no point."""
    tests = [_test(result) for result in run.cases if _was_given(result)]
    score = sum(test["score"] for test in tests)
    lines = [f"{score} of {len(run.cases)} cases passed.", plain(run.contract, keep="\n")]
    lines += [_in_words(finding) for finding in run.findings[:MOST_CAUSES]]
    reasons = Counter(result.message for result in run.cases if not _was_given(result))
    lines += [f"{count} not run, for no points: {plain(why)}" for why, count in reasons.items()]
    return _results(score, "\n\n".join(lines), tests)


@contextmanager
def zero_on_error(path: Path, inputs: list[Path]) -> Iterator[None]:
    """If the run cannot finish, for example on an import error, write a score of 0 and why."""
    try:
        yield
    except BaseException as error:
        why = plain(error, keep="\n") if isinstance(error, BadInput) else "the check did not finish"
        write_whole(path, _results(0, f"Nothing could be graded: {why}", []), inputs)
        raise


def _results(score: int, output: str, tests: list[dict[str, Any]]) -> str:
    return json.dumps({"score": score, "output": output, **_SETTINGS, "tests": tests}, indent=2)


def _was_given(result: CaseResult) -> bool:
    return result.status != "skipped" or result.declined


def _test(result: CaseResult) -> dict[str, Any]:
    lines = [f"{result.case.problem.describe()} ({result.case.kind})"]
    if result.failed:
        lines += [_in_words(finding, advise=False) for _, finding in causes_of(result)]
    # This message is about the student's own answer, so it is safe to show.
    elif not result.passed:
        lines.append(f"{result.status}: {plain(result.message)}")
    if result.flaky:
        lines.append(f"It passed with {result.seeds_passed} of {result.seeds_tried} seeds.")
    return {
        "name": plain(result.name),
        "score": int(result.passed),
        "max_score": 1,
        "status": "passed" if result.passed else "failed",
        "output": "\n".join(lines),
    }


def _in_words(finding: Finding, advise: bool = True) -> str:
    # These messages are the solver's exception or the time limit, so they are safe to show.
    is_own = finding.code in ("error", "timeout")
    parts = [f"{finding.code}:", finding.message if is_own else IN_WORDS.get(finding.code, "")]
    for rule in finding.rules if finding.code in _NAMES_ITS_WAY else ():
        if not rule.value:
            parts.append(rule.name if rule.name.endswith(".") else f"({rule.name})")
    if advise and finding.message.endswith(HOW_TO_FIND_B):
        parts.append(HOW_TO_FIND_B)
    where = f"\n  at {place_of(finding)}: {plain(finding.text)}" if finding.line else ""
    return plain(" ".join(filter(None, parts))).removesuffix(":") + where
