"""What to ask about a solver's answer. Each question holds the options that answer it."""

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Question, Returned
from validation.answers.findings import Findings, Sources
from validation.answers.seen import agree
from validation.answers.wording import WORDS, option_for, shown
from validation.portable.names import FUNCTIONS, MODELS


def advice_for(problem: Problem, returned: Returned, sources: Sources, question: Question) -> str:
    """Return the advice for a predict with unknown labels, or a `support` that contradicts α."""
    predicted = question.predicted
    if predicted is None:
        rest = {part: path for part, path in sources.items() if not part.startswith("support")}
        return f"To judge it without that, give {option_for(returned, rest)}."
    path = sources.get("predict", "")
    rest = {part: path for part, path in sources.items() if "predict" not in part}
    without = f"To judge it without its labels, give {option_for(returned, rest)}."
    if not path or predicted.dtype.kind == "U" or problem.is_multiclass:
        return without
    if np.isin(predicted, (0, 1)).all():
        signs = f"2.0*np.array({returned.members[path].call})-1"
        return f"If 0 stands for −1, give {option_for(returned, rest | {'predict': signs})}."
    if np.isin(predicted, (-1, 0, 1, 2)).all():  # these are classes, and not values of f
        return without
    as_f = option_for(returned, rest | {"decision_function": path})
    return f"If those are the values of f, give {as_f}."


def question_about(returned: Returned, found: Findings) -> Question | None:
    """Return the first question that the author must answer before it can pass, or None."""
    sources = found.sources
    for part, rival in found.rivals:
        if not agree(returned, sources[part], rival):
            first, second = shown(sources[part]), shown(rival)
            return Question(
                f"Both {first} and {second} could be its {WORDS.get(part, part)}, and they differ.",
                f"If the first is meant, give {option_for(returned, sources)}. "
                f"If the second, give {option_for(returned, sources | {part: rival})}.",
                is_contradiction=True,
            )
    for path in found.untried:
        trouble = returned.members[path].trouble if path in returned.members else ""
        return Question(
            f"Its {path} was not judged: it {trouble or 'could not be called on every case'}.",
            "`qp-svm init` looks for the way to call it. "
            f"To judge the rest without it, give {option_for(returned, sources)}.",
        )
    for part, path in found.unread:
        if not sources.keys() & {*MODELS, *FUNCTIONS, "decision_values"}:
            return None
        others = {name: source for name, source in sources.items() if name != part}
        return Question(
            f"Its {shown(path).lstrip('.')} was not read, and could be {WORDS.get(part, part)}.",
            f"If it is, give {option_for(returned, others | {part: path})}. "
            f"If not, give {option_for(returned, sources)}.",
        )
    return None


def question_if_empty(problem: Problem, returned: Returned) -> Question | None:
    """For an answer in which no part was found: ask about its arrays, if it has any."""
    arrays = {
        path: member
        for path, member in returned.members.items()
        if member.value is not None and member.value.ndim and 0 not in member.value.shape
        if member.part not in ("kept_x", "kept_y") and not member.is_setting
    }
    unnamed = {path: member for path, member in arrays.items() if member.is_unnamed}
    if unnamed and not (problem.is_classifier and problem.uses("C")):
        raise BadInput(
            f"an answer for {problem.svm} has to name its parts: return a dictionary with "
            "dual_coef (or w) and b, or list them as in --returns dual_coef,b"
        )
    lengths = (problem.n_rows, problem.n_features, problem.n_features + 1)
    if unnamed and not any(np.size(member.value) in lengths for member in unnamed.values()):
        shapes = ", ".join(f"{shown(p)} has shape {np.shape(m.value)}" for p, m in unnamed.items())
        raise BadInput(
            f"cannot tell what the answer's arrays are: {shapes}; α needs {problem.n_rows} values "
            f"and w {problem.n_features}. {returned.contents}"
        )
    if not arrays or returned.is_listed:
        return None
    advice = f"{returned.contents} `qp-svm init` looks for them."
    return Question("Its α or w was not found by name or by shape.", advice)
