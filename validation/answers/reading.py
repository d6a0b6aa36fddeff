"""The reading half of a contract: where each part of a solver's answers is, and what to ask."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Answer, Question, Returned
from validation.answers.classes import interpret_classes
from validation.answers.labels import with_labels_decoded
from validation.answers.parts import interpret
from validation.answers.sources import Findings, Sample, Sources, agree, find_sources, value_at
from validation.portable.names import FUNCTIONS, MODELS

WORDS = {
    "alpha": "α",
    "alpha_star": "α*",
    "epsilon": "ε",
    "w+b": "w and then b",
    "b+w": "b and then w",
    "decision_function": "f",
    "predict": "labels",
}
_OUTPUTS = {"decision_function": "decision_values", "predict": "predictions"}
_PREFIXES = {"rows": "", "reordered": "reordered_", "new": "new_"}


class Reading:
    """How one solver's answers are read. Each kind of problem has its own sources."""

    def __init__(self, samples: Sequence[Sample] = ()) -> None:
        by_kind: dict[tuple[str, bool], list[Sample]] = {}
        for sample in samples:
            by_kind.setdefault(_kind(sample[0]), []).append(sample)
        self._findings = {kind: find_sources(some) for kind, some in by_kind.items()}
        self._samples = by_kind

    @property
    def described(self) -> dict[str, str]:
        """Each part with its source, in words."""
        described: dict[str, str] = {}
        for kind, findings in self._findings.items():
            for _, returned in self._samples[kind]:
                described = _described(returned, findings.sources) | described
        return described

    def read(self, problem: Problem, returned: Returned) -> Answer:
        """Raises BadInput for a wrong shape."""
        found = self._findings.get(_kind(problem)) or find_sources([(problem, returned)])
        answers, errors = [], []
        for sources in (found.sources, *found.alternatives):
            try:
                answers.append(_read(problem, returned, sources))
            except BadInput as error:
                errors.append((sources, error))
        question = _question(returned, found)
        if errors and errors[0][0] is found.sources:
            cause = str(errors[0][1])
            answers = [answer for answer in answers if not answer.empty]
            if not answers:
                raise BadInput(f"{cause}. {returned.contents}".removesuffix(". "))
            advice = f"To read it as {in_words(answers[0].read)}, give {answers[0].option}."
            question = Question(f"{cause[0].upper()}{cause[1:]}.", advice, is_contradiction=True)
        first, *others = answers
        if first.empty and question is None:
            question = _if_empty(problem, returned)
        return replace(first, question=first.question or question, alternatives=tuple(others))


def _kind(problem: Problem) -> tuple[str, bool]:
    return problem.svm, problem.is_multiclass


def _read(problem: Problem, returned: Returned, sources: Sources) -> Answer:
    parts, raised = dict(returned.parts), None
    for part, source in sources.items():
        member = returned.members.get(source) or returned.members.get(source.lstrip("-"))
        if member is None:
            continue
        if part in FUNCTIONS:
            raised = raised or member.raised
            parts |= {_PREFIXES[at] + _OUTPUTS[part]: out for at, out in member.outputs.items()}
        elif member.trouble:
            raise BadInput(member.trouble)
        elif (value := value_at(returned, source)) is not None and (value.size or part != "b"):
            parts[part] = value
        elif part == "b" or (part == "rho" and "b" not in sources):
            parts[part] = np.array(np.nan)  # taken for "no b", None would pass on α alone
    if "b" in sources and parts.keys() & set(MODELS):  # it had a b on other cases
        parts.setdefault("b", np.array(np.nan))
    is_probed = parts.keys() & _OUTPUTS.values()
    settled = replace(
        returned, parts=parts, probed_rows=returned.probed_rows if is_probed else None
    )
    answer = (interpret_classes if problem.is_multiclass else interpret)(problem, settled)
    answer = with_labels_decoded(problem, returned, replace(answer, raised=raised))
    question = answer.question
    if question is not None and returned.members:
        question = replace(question, advice=_advice(problem, returned, sources, question))
    return replace(
        answer,
        question=question,
        predicted=returned.predicted,
        contents=returned.contents,
        read=_described(returned, sources),
        option=option_for(returned, sources),
        option_without_b=option_for(returned, {p: s for p, s in sources.items() if p != "b"}),
        is_listed=returned.is_listed,
    )


def _advice(problem: Problem, returned: Returned, sources: Sources, question: Question) -> str:
    """For stray labels, or for a `support` that is not that of the coefficients."""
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
        signs = f"2*np.array({returned.members[path].call})-1"
        return f"If 0 stands for −1, give {option_for(returned, rest | {'predict': signs})}."
    if np.isin(predicted, (-1, 0, 1)).all():
        return without
    as_f = option_for(returned, rest | {"decision_function": path})
    return f"If those are the values of f, give {as_f}."


def _question(returned: Returned, found: Findings) -> Question | None:
    """What its author has to say before an answer can pass, however right it is."""
    sources = found.sources
    for part, rival in found.rivals:
        if not agree(returned, sources[part], rival):
            first, second = shown(sources[part]), shown(rival)
            return Question(
                f"It gives {WORDS.get(part, part)} twice, and {first} differs from {second}.",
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


def _if_empty(problem: Problem, returned: Returned) -> Question | None:
    """An answer with no part is empty, unless it holds arrays that we could not place."""
    arrays = {
        path: member
        for path, member in returned.members.items()
        if member.value is not None and member.value.ndim and not member.is_setting
        if member.part not in ("kept_x", "kept_y")
    }
    unnamed = {path: member for path, member in arrays.items() if member.is_unnamed}
    if unnamed and problem.svm != "c-svc":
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


def _described(returned: Returned, sources: Sources) -> dict[str, str]:
    if not returned.members:
        return dict.fromkeys(returned.parts, "the model file")
    return {
        part: path if returned.is_listed and not _is_plain(path) else shown(path)
        for part, path in sources.items()
    }


def _is_plain(path: str) -> bool:
    return re.fullmatch(r"-?[\w.]+(\[\d+\]|\(\))*", path) is not None


def shown(source: str) -> str:
    """Such as ".alphas", "−.threshold" or "member 2"."""
    sign, path = ("−", source[1:]) if source.startswith("-") else ("", source)
    if path == "returned":
        return f"{sign}what it returns"
    if re.fullmatch(r"returned(\[\d+\])+", path):
        places = [str(int(index) + 1) for index in re.findall(r"\d+", path)]
        return f"{sign}member {'.'.join(places)}"
    return sign + (path if path.startswith("returned") else f".{path.removeprefix('self.')}")


def in_words(read: dict[str, str]) -> str:
    """Such as "α from .alphas, b from −.threshold, labels from .predict"."""
    parts = [f"{WORDS.get(part, part)} from {source}" for part, source in read.items()]
    return ", ".join(parts) or "nothing"


def option_for(returned: Returned, sources: Sources) -> str:
    """The `--returns` that reads just these, in double quotes if a shell would need them."""
    listed = dict(sources)
    places = {f"returned[{index}]": "_" for index in range(returned.tuple_length)}
    if len(places) > 1 and listed and set(listed.values()) <= places.keys():
        items = list((places | {path: part for part, path in listed.items()}).values())
    else:
        is_named = {
            part: path in (part, "returned") and not places for part, path in listed.items()
        }
        items = [part if is_named[part] else f"{part}={path}" for part, path in listed.items()]
    text = ",".join(items)
    return f"--returns {text}" if re.fullmatch(r"[\w,=.+-]*", text) else f'--returns "{text}"'
