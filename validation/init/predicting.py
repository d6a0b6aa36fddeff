"""Choose which of a model's ways to predict are judged, and ask about the doubtful ones."""

from dataclasses import replace

import numpy as np

from validation.init import UNANSWERED
from validation.init.candidates import SAME
from validation.init.choosing import AGREES, NAMED, Output
from validation.init.forms import mentions
from validation.init.lines import EVIDENCE, Doubt, Line
from validation.init.predictors import DECIDES, Predictor
from validation.init.trials import Trial
from validation.portable.names import bare_name

# The keys for values that training returned, in place of the keys for functions.
_RECORDED = {"decision_function": "decision_values", "predict": "predictions"}


def ways_to_predict(trial: Trial, is_regressor: bool) -> tuple[list[Line], list[Doubt]]:
    chosen = _choose_predictors(trial, is_regressor)
    lines = {
        part: Line(part, output.expression, EVIDENCE[AGREES if _follows(output, trial) else NAMED])
        for part, (_, output) in chosen.items()
    }
    doubts = _about_unread(trial) + _about_foreign(trial) + _about_signs(trial, lines)
    if "predict" in chosen and not is_regressor:
        doubts += _about_0_and_1(trial, *chosen["predict"], lines)
    elif "predict" not in chosen and chosen:
        doubts += _about_scores(*chosen["decision_function"], lines)
    for part, (predictor, _) in chosen.items():
        if predictor.is_recorded:
            key = _RECORDED[part]
            lines[part] = replace(lines[part], key=key)
            doubts = [
                _with_key(doubt, key) if doubt.replaces == part else doubt for doubt in doubts
            ]
    return list(lines.values()), doubts + _about_recorded(trial)


def _with_key(doubt: Doubt, key: str) -> Doubt:
    return replace(doubt, line=replace(doubt.line, key=key), replaces=key)


def _ran(trial: Trial) -> list[tuple[Predictor, Output]]:
    return [(p, trial.outputs[p.name]) for p in trial.predictors if p.name in trial.outputs]


def _follows(output: Output, trial: Trial) -> bool:
    return bool(trial.reading.f) and output.follows(trial.reading.f)


def _choose_predictors(trial: Trial, is_regressor: bool) -> dict[str, tuple[Predictor, Output]]:
    """Choose the function to judge as `predict`, and the one to judge as `decision_function`."""
    ran = _ran(trial)
    # Put first a function that disagrees with the answer. If we chose a correct function, the
    # faulty one would never be judged.
    ran.sort(key=lambda pair: not pair[0].promises_labels)
    ran.sort(key=lambda pair: (not pair[0].is_judged, _follows(pair[1], trial)))
    chosen: dict[str, tuple[Predictor, Output]] = {}
    for predictor, output in ran:
        is_the_answer = not trial.reading.parts and (predictor.is_recorded or not chosen)
        is_useful = is_the_answer or _follows(output, trial)
        if predictor.is_judged or (is_useful and not predictor.name.startswith("_")):
            decides = DECIDES.fullmatch(bare_name(predictor.name)) and not output.gives_labels
            gives_scores = decides or not (output.gives_classes or is_regressor)
            part = "decision_function" if gives_scores else "predict"
            chosen.setdefault(part, (predictor, output))
    return chosen


def _about_scores(predictor: Predictor, output: Output, lines: dict[str, Line]) -> list[Doubt]:
    if not predictor.promises_labels:
        return []
    fact = f"{output.expression} gives scores, and not labels"
    lines["decision_function"] = Line("decision_function", output.expression, fact)
    question = (
        f"{fact}. If you mean that, name its line decision_function. If not, name it predict."
    )
    return [Doubt(question, Line("predict", output.expression), "decision_function")]


def _about_0_and_1(
    trial: Trial, predictor: Predictor, output: Output, lines: dict[str, Line]
) -> list[Doubt]:
    """Ask if it predicts 0 and 1 for the labels −1 and +1, or the other way round."""
    labels = f"np.asarray({output.expression})"
    if not mentions(trial.args, "{y01}") and output.gives_0_and_1:
        fact, decoded = "gives 0 and 1 for the labels −1 and +1", f"2.0 * {labels} - 1"
    elif mentions(trial.args, "{y01}") and output.gives_labels and output.gives_minus_1:
        fact, decoded = "gives −1 and +1 for the labels 0 and 1", f"({labels} + 1) / 2"
    else:
        return []
    lines["predict"] = Line("predict", decoded, f"it {fact}")
    question = (
        f'{predictor.name} {fact}. If you mean that, its line must be "{decoded}". If not, it '
        f'must be "{output.expression}".'
    )
    return [Doubt(question, Line("predict", output.expression), "predict")]


def _about_foreign(trial: Trial) -> list[Doubt]:
    """Ask if something may be the solver's way to predict, and nothing agrees with its answer."""
    ran = [(predictor, output) for predictor, output in _ran(trial) if not predictor.is_recorded]
    is_flat = all(np.ptp(f) < SAME for f in trial.reading.f)  # then any labels agree with it
    if is_flat or any(p.is_judged or _follows(one, trial) for p, one in ran):
        return []
    outputs = [
        output
        for p, output in ran
        if p.may_be_foreign or (output.gives_labels and not p.is_judged and p.name[0] != "_")
    ]
    if not outputs:
        return []
    question = (
        f"{outputs[0].expression} does not agree with the f that we compute. If it is this "
        "solver's way to predict, write it. If it is something else, remove the line."
    )
    return [Doubt(question, Line("predict", UNANSWERED), "predict")]


def _about_recorded(trial: Trial) -> list[Doubt]:
    """Ask about values that training returned for the points, if they do not match its answer."""
    doubts = []
    for predictor, output in _ran(trial):
        if predictor.is_recorded and trial.reading.parts and not _follows(output, trial):
            key = "predictions" if output.gives_classes else "decision_values"
            question = (
                f"{output.expression} does not agree with the f that we compute. If it holds the "
                f"{key}, write it. If it is something else, remove the line."
            )
            doubts.append(Doubt(question, Line(key, UNANSWERED), key))
    return doubts


def _about_signs(trial: Trial, lines: dict[str, Line]) -> list[Doubt]:
    """Ask if a `decision_function` gives only labels."""
    output = trial.outputs.get("decision_function")
    if output is None or not output.gives_labels or "decision_function" in lines:
        return []
    question = "decision_function gives labels, and not scores. If you mean that, remove the line."
    return [Doubt(question, Line("decision_function", UNANSWERED), "decision_function")]


def _about_unread(trial: Trial) -> list[Doubt]:
    """Ask about each predict method that we could not call. The solver must not pass unasked."""
    doubts = []
    for predictor in trial.predictors:
        if predictor.is_judged and predictor.name in trial.unread:
            decides = DECIDES.fullmatch(bare_name(predictor.name))
            part = "decision_function" if decides else "predict"
            failure = trial.unread[predictor.name]
            fact = f"We cannot fill the parameters of {predictor.name}."
            if failure.call:
                fact = (
                    f"None of our calls of {predictor.name} worked on every sample. The first, "
                    f"{failure.call}, ended in {failure}. That may be a bug, or a wrong call."
                )
            question = (
                f"{fact} Write the right call, with {{points}} for the rows; or remove the line, "
                "and it is not judged."
            )
            doubts.append(Doubt(question, Line(part, UNANSWERED), part))
    return doubts
