"""Turn what a solver returned into the `Answer` that is judged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Answer, Question, Returned
from validation.answers.classes import interpret_classes
from validation.answers.findings import Sources
from validation.answers.labels import with_labels_decoded
from validation.answers.parts import interpret
from validation.answers.questions import advice_for, question_about, question_if_empty
from validation.answers.seen import Sample, value_at
from validation.answers.sources import find_sources
from validation.answers.wording import described, in_words, option_for
from validation.portable.names import FUNCTIONS, MODELS

_OUTPUTS = {"decision_function": "decision_values", "predict": "predictions"}
_PREFIXES = {"rows": "", "reordered": "reordered_", "new": "new_"}


class Reading:
    """Reads one solver's answers. The parts are located once for each kind of problem."""

    def __init__(self, samples: Sequence[Sample] = ()) -> None:
        by_kind: dict[tuple[str, bool], list[Sample]] = {}
        for sample in samples:
            by_kind.setdefault(_kind(sample[0]), []).append(sample)
        self._findings = {kind: find_sources(some) for kind, some in by_kind.items()}
        self._samples = by_kind

    @property
    def described(self) -> dict[str, str]:
        """Return where each part was found, as text."""
        words: dict[str, str] = {}
        for kind, findings in self._findings.items():
            for _, returned in self._samples[kind]:
                words = described(returned, findings.sources) | words
        return words

    def read(self, problem: Problem, returned: Returned) -> Answer:
        """Return the answer, with any question about it. Raises BadInput for a wrong shape."""
        found = self._findings.get(_kind(problem)) or find_sources([(problem, returned)])
        answers, errors = [], []
        for sources in (found.sources, *found.alternatives):
            try:
                answers.append(_read(problem, returned, sources))
            except BadInput as error:
                errors.append((sources, error))
        question = question_about(returned, found)
        if errors and errors[0][0] is found.sources:
            cause = str(errors[0][1])
            answers = [answer for answer in answers if not answer.empty]
            if not answers:
                raise BadInput(f"{cause}. {returned.contents}".removesuffix(". "))
            advice = f"To read it as {in_words(answers[0].read)}, give {answers[0].option}."
            question = Question(f"{cause[0].upper()}{cause[1:]}.", advice, is_contradiction=True)
        first, *others = answers
        if first.empty and question is None:
            question = question_if_empty(problem, returned)
        return replace(first, question=first.question or question, alternatives=tuple(others))


def _kind(problem: Problem) -> tuple[str, bool]:
    return problem.svm, problem.is_multiclass


def _parts_from(returned: Returned, sources: Sources) -> dict[str, np.ndarray]:
    parts = dict(returned.parts)
    for part, source in sources.items():
        member = returned.members.get(source) or returned.members.get(source.lstrip("-"))
        if member is None:
            continue
        if part in FUNCTIONS:
            parts |= {_PREFIXES[at] + _OUTPUTS[part]: out for at, out in member.outputs.items()}
        elif member.trouble:
            raise BadInput(member.trouble)
        elif (value := value_at(returned, source)) is not None and (value.size or part != "b"):
            parts[part] = value
        elif part == "b" or (part == "rho" and "b" not in sources):
            parts[part] = np.array(np.nan)  # a b of None must fail, and not count as "no b given"
    # it gave b on other cases, so a missing b fails here
    if "b" in sources and parts.keys() & set(MODELS):
        parts.setdefault("b", np.array(np.nan))
    return parts


def _read(problem: Problem, returned: Returned, sources: Sources) -> Answer:
    parts = _parts_from(returned, sources)
    functions = [returned.members.get(sources[part]) for part in sources if part in FUNCTIONS]
    raised = next((member.raised for member in functions if member and member.raised), None)
    is_probed = parts.keys() & _OUTPUTS.values()
    settled = replace(
        returned, parts=parts, probed_rows=returned.probed_rows if is_probed else None
    )
    answer = (interpret_classes if problem.is_multiclass else interpret)(problem, settled)
    answer = with_labels_decoded(problem, returned, replace(answer, raised=raised))
    question = answer.question
    if question is not None and returned.members:
        question = replace(question, advice=advice_for(problem, returned, sources, question))
    return replace(
        answer,
        question=question,
        predicted=returned.predicted,
        contents=returned.contents,
        read=described(returned, sources),
        option=option_for(returned, sources),
        option_without_b=option_for(returned, {p: s for p, s in sources.items() if p != "b"}),
        is_listed=returned.is_listed,
    )
