"""The steps that can be marked, the names that students give them, and where each applies."""

import difflib
import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from qp_svm.data.spelling import GREEK, respell
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.marking.space import MAX_COORDINATES, MAX_TERMS, space_of
from qp_svm.errors import BadInput
from qp_svm.problem import Problem

MAX_MATRIX_POINTS = 200
MAX_FORMULA_POINTS = 20

# This maps each step's name to its title, in the order of the derivation.
STEPS = {
    "lagrangian": "Lagrangian",
    "gram": "Gram matrix",
    "Q": "Q",
    "dual": "dual",
    "alpha": "α",
    "w": "w",
    "b": "b",
    "b_interval": "interval of b",
    "support_vectors": "support vectors",
    "slack": "slack",
    "margin": "margin",
    "width": "width",
    "boundary": "boundary",
    "objective": "objective",
}
FORMULAS = ("lagrangian", "dual", "boundary")
MATRICES = ("gram", "Q")

_OTHER_NAMES = {
    "lagrangian": "l lp lagrange lagrangefunction lagrangean primallagrangian",
    "gram": "k g grammatrix kernelmatrix",
    "Q": "h qd qmatrix signedmatrix signedgram signedgrammatrix",
    "dual": "d ld dualobjective dualfunction dualproblem",
    "alpha": "α a λ alphas lambdas multipliers lagrangemultipliers",
    "w": "θ ω weights weight weightvector normalvector",
    "b": "w0 θ0 β0 ω0 bias biasterm intercept offset",
    "b_interval": "intervalofb",
    "support_vectors": "support sv svs sv's s.v. supportvector",
    "slack": "ξ ζ ε slacks slackvariables",
    "margin": "geometricmargin halfwidth 1/‖w‖ frac{1}{‖w‖}",
    "width": "marginwidth widthofmargin fullwidth totalwidth fullmargin totalmargin "
    "2/‖w‖ frac{2}{‖w‖}",
    "boundary": "decisionboundary hyperplane separatinghyperplane line curve classifier "
    "decisionfunction",
    "objective": "primal primalobjective objectivevalue",
}
_BY_NAME = {
    name: step
    for step, others in _OTHER_NAMES.items()
    for name in (step.lower().replace("_", ""), *others.split())
}
ENTRY_LETTERS = {"alpha": "aαλ", "w": "wθβω", "slack": "ξζε"}
_FILLERS = re.compile(
    r"\b(?:the|optimal|opt|star|final|so|hence|thus|and|(?:min|max)(?:imi[sz]e)?)\b"
)
# These words may follow a name, as in "b from point 1", "α values" or "margin γ".
_WORDS_AFTER = re.compile(
    r" (?:(?:of|for|from|using|via|by|at|with) [\w ]+|values?|vector|term|indices|points|numbers"
    r"|set|size|(?<=\w{4} )(?:[^\W\dxy]|gamma|rho))$",
    re.IGNORECASE,
)
_GREEK_WORD = re.compile(rf"\b({'|'.join(GREEK)})(?![a-z])")


class Target(NamedTuple):
    """The step, or the one entry of a step, that a student's name refers to."""

    step: str
    entry: int | None = None  # 2 for a name such as α2; None for a whole step


def step_named(name: str) -> str:
    """Return the step that a name means. Case, separators and stars (as in w*) are ignored."""
    target = target_of(respell(name[:80]))
    if target is None or target.entry is not None:
        raise BadInput(unknown_step(name))
    return target.step


def unknown_step(name: str) -> str:
    near = difflib.get_close_matches(name[:40].lower(), STEPS, n=1)
    advice = f"did you mean {near[0]}?" if near else f"the steps are {', '.join(STEPS)}"
    return f"unknown step {name[:40]!r}: {advice}"


def target_of(name: str) -> Target | None:
    """Return the step or entry that a name means, or None. The name has been through `respell`."""
    name = _GREEK_WORD.sub(lambda word: GREEK[word[1]], name.lower().replace("*", ""))
    name = _FILLERS.sub("", re.sub(r"(min|max)_(\{[^{}]*\}|\w)", "", name)).strip()
    if called := re.fullmatch(r"([^(\[]*)[(\[](.*)[)\]]", name):
        return _with_brackets(called[1].strip(), called[2])
    return _plain(name)


def target_in_words(name: str) -> Target | None:
    """Like `target_of`, for a name with more words after it, such as "b from point 1"."""
    short = _WORDS_AFTER.sub("", name, count=1)
    return target_of(short) if short != name else None


def _plain(name: str) -> Target | None:
    bare = re.sub(r"[\s_]|(?<=[a-z]{2})-(?=[a-z]{2})|(?<=_)\{(?=\w+\}$)|(?<=[a-z])\}$", "", name)
    if bare in _BY_NAME:
        return Target(_BY_NAME[bare])
    for step, letters in ENTRY_LETTERS.items():
        if re.fullmatch(f"[{letters}][0-9]{{1,6}}", bare):
            return Target(step, int(bare[1:]))
    *words, symbol = name.split() or [""]
    # A name may be followed by its symbol, as in "bias b".
    if symbol in _BY_NAME and _BY_NAME.get("".join(words)) == _BY_NAME[symbol]:
        return Target(_BY_NAME[symbol])
    return None


def _with_brackets(name: str, inside: str) -> Target | None:
    """Return the step for a name with brackets, such as (w1, w2), W(α) or "margin (1/‖w‖)"."""
    listed = re.findall(r"\w+", inside)
    if not listed:
        return None
    if not name:
        for step, letters in ENTRY_LETTERS.items():
            in_order = all(x[0] in letters and x[1:] == str(k) for k, x in enumerate(listed, 1))
            if in_order:
                return Target(step)
        return None
    if inside.isdecimal() and (entry := _plain(name + inside)) and entry.entry is not None:
        return entry  # α(2), or α[2]
    if len(name) > 1 or max(map(len, listed)) > 3:  # the brackets hold a remark
        return _plain(name)
    if name not in "qk" and all(x[0] in ENTRY_LETTERS["alpha"] for x in listed):
        return Target("dual")
    if name in "fghy" and all(x[0] in "xyz" for x in listed):
        return Target("boundary")
    return _plain(name) if name in "lqk" else None


def require_markable(problem: Problem) -> None:
    if not problem.kind.can_be_hard or problem.is_multiclass:
        kind = f"{len(problem.classes)} classes" if problem.is_multiclass else problem.svm
        raise BadInput(f"marking takes only the two-class C-SVC, not {kind}")


def why_not(problem: Problem, step: str) -> str | None:
    """Return the reason why this step cannot be marked on this problem, or None if it can."""
    has_w = problem.kernel == "linear" or isinstance(problem.kernel, FeatureMap)
    if step in ("w", "lagrangian") and not has_w:
        return "it is marked only for the linear kernel or a --map, which give w's entries an order"
    most = dict.fromkeys(MATRICES, MAX_MATRIX_POINTS)
    most |= dict.fromkeys(("lagrangian", "dual"), MAX_FORMULA_POINTS)
    if problem.n_rows > most.get(step, math.inf):
        return f"it is marked for at most {most[step]} points"
    if step in ("lagrangian", "boundary") and space_of(problem) is None:
        return (
            f"it is marked only where f(x) is a polynomial of at most {MAX_COORDINATES} "
            f"variables and {MAX_TERMS} terms"
        )
    return None


def steps_of(problem: Problem) -> list[str]:
    """The steps that can be marked on this problem."""
    return [step for step in STEPS if not why_not(problem, step)]


def usual_steps(problem: Problem) -> list[str]:
    """Return the steps that can be marked on this problem and are worth asking for."""
    idle = {"b_interval"}
    if math.isinf(problem.C):
        idle.add("slack")
    if problem.intercept == "none":
        idle.add("b")
    return [step for step in steps_of(problem) if step not in idle]


def shape_of(problem: Problem, step: str) -> tuple[int, ...]:
    """Return the shape of a step's numbers: (n,) for α, (n, n) for Q, and () for b."""
    n, phi = problem.n_rows, problem.kernel
    d = len(phi.weights) if isinstance(phi, FeatureMap) else problem.n_features
    shapes = {"gram": (n, n), "Q": (n, n), "alpha": (n,), "slack": (n,), "w": (d,)}
    return (shapes | {"b_interval": (2,)}).get(step, ())


def titles(steps: list[str]) -> str:
    """Join the titles of the steps, as in "α, w and b"."""
    *others, last = (STEPS[step] for step in steps)
    return f"{', '.join(others)} and {last}" if others else last


def size_of(step: str, values: Iterable[Fraction]) -> Fraction:
    """Return the size with which an error in a step is compared: the step's largest number.

    For b and the slacks the size is at least 1, since they appear in y f(x) = 1 − ξ.
    """
    largest = max(abs(value) for value in values)
    return max(largest, Fraction(1)) if step in ("b", "b_interval", "slack") else largest
