"""Build the [returns] table of qp-svm.toml, and the questions for the author about it."""

from dataclasses import replace

from qp_svm import Problem
from validation.init import UNANSWERED
from validation.init.candidates import NEAR
from validation.init.choosing import AGREES, DIFFERS, NAMED, SHAPE
from validation.init.disputes import without_disputed
from validation.init.lines import EVIDENCE, Doubt, Line
from validation.init.predicting import ways_to_predict
from validation.init.trials import CLOSE, Trial
from validation.portable.names import bare_name


def returns_of(trial: Trial, is_regressor: bool) -> tuple[list[Line], list[Doubt]]:
    reading = trial.reading
    differing = [part for part, evidence in reading.evidence.items() if evidence == DIFFERS]
    lines = [
        Line(part, expression, EVIDENCE.get(reading.evidence.get(part, ""), ""))
        for part, expression in reading.parts.items()
        if part not in differing
    ]
    lines += _by_documented_name(trial)
    doubts = []
    for part in differing:
        question = (
            f"Read as {part}, {reading.parts[part]} describes another classifier than the rest of "
            f"the answer. If it is meant to be {part}, write it. If it is something else, or has "
            "another scale or order, remove the line."
        )
        doubts.append(Doubt(question, Line(part, UNANSWERED), part))
    for part, rivals in reading.rivals.items():
        if rivals and part in reading.parts:
            question = f"Which is {part}: {' or '.join([reading.parts[part], *rivals])}? Write it."
        elif rivals:
            question = f"Is b {' or '.join(rivals)}? Write it, or remove the line if it has no b."
        else:
            continue
        doubts.append(Doubt(question, Line(part, UNANSWERED), part))
    if reading.is_sign_guessed:
        minus_b = reading.parts["b"]
        question = (
            f"{minus_b[1:]} is nearer to the optimal −b than to b. If your f is w·x − b, write "
            f'"{minus_b}". If it is w·x + b, write "{minus_b[1:]}".'
        )
        doubts.append(Doubt(question, Line("b", UNANSWERED), "b", could_cause_failure=True))
    if reading.is_sign_unusual:
        b = reading.parts["b"]
        question = f'By its name {b} is −b, but it equals b. If you mean that, write "{b}".'
        doubts.append(Doubt(question, Line("b", UNANSWERED), "b"))
    own_lines, own_doubts = ways_to_predict(trial, is_regressor)
    lines += own_lines
    if "dual_coef" not in differing and _are_primal_coefficients(trial):
        lines = _as_function(lines, trial.fits[0].sample.problem)
    if factor := _textbook_factor(trial):
        lines = [_scaled(line, factor) for line in lines]
    doubts += own_doubts + _about_guesses(trial, lines)
    return without_disputed(trial, lines, doubts)


def _about_guesses(trial: Trial, lines: list[Line]) -> list[Doubt]:
    """Ask the author to confirm if nothing shows that we called and read the solver correctly."""
    if trial.is_near or not lines:
        return []
    main = lines[0]
    if law := trial.own_scale:
        question = (
            f"{main.value} is {law} times the optimum's {main.key}. If you mean that scale, divide "
            f'each part that has it, as in "np.divide({main.value}, {law})". If it is a bug, write '
            f'"{main.value}".'
        )
        return [Doubt(question, Line(main.key, UNANSWERED), main.key, could_cause_failure=True)]
    if _has_guessed_b_in_w(trial):
        both = f"np.ravel({trial.reading.members['w']})"
        question = (
            f"We cannot tell which entry of {both} is b. "
            f'If it is the first, w is "{both}[1:]" and '
            f'b is "{both}[0]". If it is the last, w is "{both}[:-1]" and b is "{both}[-1]".'
        )
        return [Doubt(question, Line(p, UNANSWERED), p, could_cause_failure=True) for p in "wb"]
    if not trial.resembles_optimum and not _is_understood(trial, main):
        fact = (
            "What we read does not even resemble the optimum. That may be a bug, or a wrong call "
            "under [arg], or a part with another meaning."
        )
    elif trial.reading.evidence.get(main.key) == SHAPE:
        fact = f"Only its length suggests that `{main.value}` is {main.key}."
    else:
        return []
    question = f'{fact} Correct what is wrong, and if this is its {main.key}, write "{main.value}".'
    return [Doubt(question, Line(main.key, UNANSWERED), main.key, could_cause_failure=True)]


def _has_guessed_b_in_w(trial: Trial) -> bool:
    members, evidence = trial.reading.members, trial.reading.evidence
    is_in_w = "w" in members and members["w"] == members.get("b")
    is_like_optimum = trial.distance < CLOSE or bool(trial.reading.scales)
    return is_in_w and not (is_like_optimum or trial.follows or AGREES in evidence.values())


def _is_understood(trial: Trial, main: Line) -> bool:
    """Return True if no other kernel or order of the rows could explain an answer that is far off.

    That is so if its predictions follow from the answer, if it is a w, or if its α never moved.
    """
    if main.value.startswith("-"):
        return False
    is_linear_or_idle = main.key == "w" or not any(trial.largest_alphas)
    return trial.follows or (trial.reading.is_named and is_linear_or_idle)


def _are_primal_coefficients(trial: Trial) -> bool:
    """Return True if its coefficients v give f = K·v + b, but are not the dual's α·y.

    A solver of the primal problem finds such a v. If K is singular, v need not lie in α's bounds.
    """
    member = trial.reading.members.get("dual_coef", "")
    has_support = trial.reading.parts.keys() & {"support", "support_vectors"}
    if not member or has_support or "dual" in member.lower():
        return False
    for fit in trial.fits:
        v, problem = fit.members[member].ravel(), fit.sample.problem
        room = NEAR * fit.sample.truth.alpha.max()
        has_wrong_sign = problem.is_classifier and (v * problem.y).min() < -room
        has_bound = problem.uses("C") and problem.loss != "squared-hinge"
        if has_wrong_sign or (trial.is_near and has_bound and abs(v).max() > problem.C + room):
            return True
    return False


def _as_function(lines: list[Line], problem: Problem) -> list[Line]:
    """Replace the line for `dual_coef` by one for the function that those coefficients give."""
    values = {line.key: line.value for line in lines}
    rest = [line for line in lines if line.key != "dual_coef"]
    if "decision_function" in values:
        return rest
    K = "{K_points}"
    if problem.intercept == "penalised" and "b" not in values:  # b comes from a constant feature
        K = f"({K} + {problem.intercept_scaling**2:g})"
    f = f"{K} @ np.ravel({values['dual_coef']})"
    f += f" + np.ravel({values['b']})" if "b" in values else ""
    return [
        Line("decision_function", f, "its coefficients are not α·y, so we judge them through f"),
        *rest,
    ]


def _textbook_factor(trial: Trial) -> str:
    """Return the factor that converts α to our scale, or "" if none is needed.

    In textbooks, a ν-SVM's α sums to 1 or to ν. In LIBSVM and here, it sums to ν·n.
    """
    member, problem = trial.reading.members.get("alpha"), trial.fits[0].sample.problem
    if member is None or problem.uses("C"):
        return ""
    total = trial.fits[0].members[member].sum()
    factors = {"{nu} * {n_rows}": 1, "{n_rows}": problem.nu}
    return next((text for text, own in factors.items() if abs(total - own) < 1e-3), "")


def _scaled(line: Line, factor: str) -> Line:
    is_scaled = line.key in ("alpha", "w", "b", "rho", "decision_function")
    return replace(line, value=f"np.multiply({line.value}, {factor})") if is_scaled else line


def _by_documented_name(trial: Trial) -> list[Line]:
    """Return lines for the model's `support`, ρ or ε, so that they are judged too."""
    kind, parts = trial.fits[0].sample.problem.kind, trial.reading.parts
    wanted = {kind.width_name} - {""}
    # If all of α goes with its own copy of X, then `support` counts in that order of the rows.
    alpha, first = trial.reading.alpha_member, trial.fits[0]
    has_all_rows = alpha and first.members[alpha].size == first.sample.problem.n_rows
    if alpha and not (has_all_rows and "support_vectors" in parts):
        wanted.add("support")
    found: dict[str, str] = {}
    for member, array in trial.fits[0].members.items():
        name = member.rstrip("']").rpartition(".")[2].rpartition("'")[2]
        is_of_its_type = (array.dtype.kind in "iu") == (bare_name(name) == "support")
        is_used = member in trial.reading.members.values() or name.startswith("_")
        if bare_name(name) in wanted - parts.keys() and is_of_its_type and not is_used:
            found[bare_name(name)] = member
    if kind.divides_by_width and "dual_coef" in parts:  # dual_coef is already divided by ρ
        found.pop(kind.width_name, None)
    return [Line(part, member, EVIDENCE[NAMED]) for part, member in found.items()]
