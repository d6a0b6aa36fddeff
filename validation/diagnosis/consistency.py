"""Find why an answer's w, decision function or predict disagrees with the rest of the answer."""

import math

import numpy as np

from qp_svm import Problem
from validation.answers import Answer
from validation.answers.points import name_point
from validation.diagnosis import thresholds as th
from validation.diagnosis.by_solving import is_constant
from validation.diagnosis.catalogue import wrong_scale
from validation.diagnosis.finding import HOW, Finding, Judged, Rule, name_rows
from validation.diagnosis.kernel_variants import KernelVariants
from validation.diagnosis.weighing import Diagnosis
from validation.measuring import Measurement


def is_inconsistent(_: Rule, case: Judged) -> bool:
    """A rule about predict is contradicted by a case that is inconsistent in another way."""
    return any(finding.code == "inconsistent" for finding in case.diagnosis)


def find_disagreements(
    measured: Measurement, g: np.ndarray, rows: np.ndarray, found: Diagnosis
) -> list[Finding]:
    """Report the parts of the answer that disagree with g, the f − b of its α or w on `rows`."""
    problem, answer, b = measured.problem, measured.answer, measured.b
    if not measured.fails("stationarity"):
        return []
    limit, findings = measured.essential["stationarity"].limit, []
    coef, unit = answer.dual_coef(problem), measured.unit
    if coef is not None and answer.w is not None:
        findings += _w_disagrees(problem, coef, answer.w, limit, unit, found)
    probed = np.arange(problem.n_rows)[answer.probed]
    counted = problem.upper[probed] > 0
    rows, in_g, in_own = np.intersect1d(rows, probed[counted], return_indices=True)
    in_own = np.flatnonzero(counted)[in_own]
    if findings or not rows.size:
        return findings
    f = g[in_g] + (b or 0.0)
    if answer.decision_values is not None:
        own = answer.decision_values[in_own]
        if b is not None and measured.departure(own - f).max() > limit:
            findings.append(_function_disagrees(measured, own, g[in_g], b, rows, found))
        f = own
    if answer.predictions is not None:
        predictions = answer.predictions[in_own]
        if (wrong := measured.contradicted(f, predictions) > limit).any():
            findings += _predict_disagrees(predictions, f, b, rows, wrong, answer, found)
    return findings


def differs_elsewhere(measured: Measurement, found: Diagnosis) -> list[Finding]:
    """Report functions that are right on the training matrix, but wrong on other input."""
    answer = measured.answer
    is_wrong_anyway = measured.fails("decision", "stationarity", "box", "equality", "kkt", "w")
    if is_wrong_anyway or not measured.fails("new_points"):
        return []
    for retrial in answer.retrials[::-1]:
        errors, best = measured.retrial_errors(retrial)
        k = int(errors.argmax())
        if errors[k] <= measured.essential["new_points"].limit:
            continue
        if retrial.where == "new":
            where = f"at {name_point(measured.problem, k)}"
        else:
            row = np.arange(measured.problem.n_rows)[answer.probed][k]
            where = f"for row {row + 1}, when the same rows come in another order,"
        values, signs = retrial.decision_values, retrial.predictions
        truth, on_rows = measured.truth, answer.predictions
        if truth and not answer.has_b and signs is not None and on_rows is not None:
            f = np.concatenate([best, truth.decision_values[answer.probed]])
            if shifted := _another_b(np.concatenate([signs, on_rows]), f - truth.b, truth.b, found):
                return shifted
        gives = [] if values is None else [f"its decision function gives {values[k]:.6g}"]
        gives += [] if signs is None else [f"its predict gives {signs[k]:+.0f}"]
        # Right labels on the rows do not show that f is right there.
        right, code = "It is", "inconsistent"
        if measured.own_f is None:
            right, code = "Its labels are", "not-optimal"
        message = (
            f"{right} right on the training matrix, but {where} {' and '.join(gives)}, where f "
            f"should be {best[k]:.6g}."
        )
        return [Finding(code, message, {"distance": float(errors[k])})]
    return []


def _another_b(predictions: np.ndarray, g: np.ndarray, b: float, found: Diagnosis) -> list[Finding]:
    """For an answer with no b, report `wrong-b` if its predictions are sign(g + another b)."""
    low = (-g[predictions > 0]).max(initial=-np.inf)
    high = (-g[predictions < 0]).min(initial=np.inf)
    if low > high or low <= b <= high:
        return []
    used = f"at least {low:.6g}" if low > b else f"at most {high:.6g}"
    message = f"Its labels fit a b of {used}, and b should be {b:.6g}."
    rule = Rule("", _fits_no_b, value=1)  # with a value, only a few cases may contradict a rule
    finding = Finding("wrong-b", message, {"b": b}, rules=(rule,))
    if np.ptp(predictions) == 0:  # Many faults give one class everywhere, so other cases decide.
        return [finding] if found.agreement and found.support([finding]) else []
    return [finding] if found.allows(finding) else []


def _fits_no_b(rule: Rule, case: Judged) -> bool:
    predictions = case.answer.predictions
    return predictions is not None and np.ptp(predictions) > 0 and is_inconsistent(rule, case)


def _w_disagrees(
    problem: Problem, coef: np.ndarray, w: np.ndarray, limit: float, unit: float, found: Diagnosis
) -> list[Finding]:
    implied = problem.X.T @ coef
    formula = "Σ α y x" if problem.is_classifier else "Σ dual_coef x"
    error, size = float(np.linalg.norm(w - implied)), float(np.linalg.norm(implied))
    on_rows = float(np.abs(problem.X @ (w - implied))[problem.upper > 0].max()) / unit
    if error <= limit * size and on_rows <= limit:
        return []
    scale = float(w @ implied) / size**2 if size else 0.0
    if scale and np.linalg.norm(w - scale * implied) < th.FORMULA_LEFT * error:
        if math.isclose(scale, -1, rel_tol=th.ROUGHLY):
            return [Finding("sign-convention", f"w is −{formula}: its sign is reversed.")]
        scaled = wrong_scale("w", scale, float(np.linalg.norm(w)), of=formula)
        if scale > 0 and problem.is_classifier and found.allows(scaled):
            return [scaled]
    cause = ""
    unsigned = np.linalg.norm(w - problem.X.T @ (coef * problem.y)) < th.FORMULA_LEFT * error
    if unsigned and problem.is_classifier:
        cause = " It is Σ α x: the labels are left out."
    elif on_rows <= limit and error > size * limit:
        cause = " The training rows hardly see the difference, but new points will."
    shown = np.array2string(implied, precision=4, threshold=6, separator=", ")
    message = f"w is {error:.3g} away from {formula} = {shown}, whose length is {size:.3g}.{cause}"
    return [Finding("inconsistent", message, {"distance": error})]


def _function_disagrees(
    measured: Measurement,
    own: np.ndarray,
    g: np.ndarray,
    b: float,
    rows: np.ndarray,
    found: Diagnosis,
) -> Finding:
    """Explain why the answer's decision values, `own`, differ from the g + b of its α or w."""
    answer, errors = measured.answer, np.abs(own - g - b)
    close, worst = th.FORMULA_LEFT * float(errors.max()), int(errors.argmax())
    variants = {"subtracts b": g - b, "leaves out b": g, "adds another b": g + np.mean(own - g)}
    cause = next((text for text, f in variants.items() if np.abs(own - f).max() < close), None)
    if is_constant(own) and not is_constant(g):
        cause = "is constant"
    if cause is None:
        if np.abs(own + g + b).max() < close:
            return Finding("sign-convention", "Its decision function is −f: its sign is reversed.")
        scale = float(own @ (g + b) / ((g + b) @ (g + b)))
        is_scaled = scale > 0 and np.abs(own - scale * (g + b)).max() < close
        scaled = wrong_scale("its decision function", scale, of="w·x + b")
        if is_scaled and measured.problem.is_classifier and found.allows(scaled):
            return scaled
        if other := _function_of_another_kernel(measured, own - b, rows, close, found):
            return other
    return Finding(
        "inconsistent",
        f"Its decision function {cause or 'differs from our f'}: it gives {own[worst]:.6g} for row "
        f"{rows[worst] + 1}, where we compute {g[worst] + b:.6g} from {_sources_of_f(answer)}.",
        {"distance": float(errors.max())},
        (int(rows[worst]),),
    )


def _sources_of_f(answer: Answer) -> str:
    main = "w" if answer.alpha is None else "α"
    return f"its {main} and {'the b that fits best' if answer.b is None else 'b'}"


def _function_of_another_kernel(
    measured: Measurement, own_g: np.ndarray, rows: np.ndarray, close: float, found: Diagnosis
) -> Finding | None:
    """Report `wrong-kernel` if α with another kernel gives `own_g` on `rows`, within `close`."""
    problem, answer = measured.problem, measured.answer
    if (coef := answer.dual_coef(problem)) is None:
        return None
    some = slice(None, None, len(rows) * np.count_nonzero(coef) // th.MAX_ENTRIES + 1)
    kernels = KernelVariants(problem, coef, rows[some])

    def misfit(g: np.ndarray) -> float:
        return float(np.nan_to_num(np.abs(own_g[some] - g).max(), nan=np.inf))

    for variant in kernels.candidates(misfit, answer.stated_kernel):
        if misfit(kernels.g(variant)) < min(close, th.LARGEST_MISFIT * measured.unit):
            finding = kernels.finding(variant, "Its decision function uses")
            if found.allows(finding):
                return finding
    return None


def _predict_disagrees(
    predictions: np.ndarray,
    f: np.ndarray,
    b: float | None,
    rows: np.ndarray,
    wrong: np.ndarray,
    answer: Answer,
    found: Diagnosis,
) -> list[Finding]:
    """Explain the predictions that contradict the sign of f. `wrong` marks them among `rows`.

    If the answer has no b, then f uses the b that fits best. The solver's own b is unknown.
    """
    listed = rows[np.argsort(-np.abs(f) * wrong, kind="stable")[: wrong.sum()]].tolist()
    if not answer.has_b and b is not None and (shifted := _another_b(predictions, f - b, b, found)):
        return shifted
    variants = {}
    if b and answer.has_b:
        variants = {"subtracts b": f - 2 * b, "leaves out b": f - b}
    variants = {"has the classes swapped": -f, **variants}
    rules = tuple(
        Rule(f"That fits a predict that {text}.", is_inconsistent)
        for text, other_f in variants.items()
        if min(predictions * other_f) >= 0 and np.ptp(predictions) > 0
    )
    whose = (
        "its own f(x)"
        if answer.decision_values is not None
        else f"the f(x) that we compute from {_sources_of_f(answer)},"
    )
    message = f"Its predict contradicts the sign of {whose} in {name_rows(listed)}. {HOW}"
    findings = [Finding("inconsistent", message, rows=tuple(listed[: th.LISTED_ROWS]), rules=rules)]
    if (predictions * f <= 0).all():
        findings.append(Finding("sign-convention", "predict should give +1 where f(x) ≥ 0."))
    return findings
