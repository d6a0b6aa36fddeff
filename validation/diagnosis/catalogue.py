"""The catalogue of mistakes: other problems that a solver may solve in place of the given one.

Each entry says how the problem differs, and what to tell the user. Its rules say on which other
cases the same mistake would be visible: that is what the functions named `..._shows` test. `by_kkt`
and `by_solving` test an answer against the entries. To add a mistake, write its entry here and try
it in those two modules.
"""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.problem import INTERCEPTS
from validation.diagnosis import thresholds as th
from validation.diagnosis.finding import HOW, Finding, Judged, Rule, fitted_rule
from validation.diagnosis.kernel_variants import KernelVariants, Variant, shows_its_kernel
from validation.measuring import Measurement

SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε", "gamma": "γ"}
OPTION_ADVICE = " If that is meant, give "


@dataclass(frozen=True, eq=False)
class Mistake:
    """One way in which the problem that was solved differs from the given one."""

    finding: Finding
    changes: dict[str, Any] = field(default_factory=dict)  # keywords for `problem.replace`
    usual: bool = True  # True for a known mistake or a round number, False for a fitted value
    parameter: str = ""  # the key in `changes` whose value the finding names
    scale: float = 1.0  # the answer is this multiple of the changed problem's optimum
    kernel: Variant | None = None  # the wrong kernel that the solver used, if any
    K_factor: float = 1.0  # the solver multiplied K by this
    ridge: float = 0.0  # the solver added this to the diagonal of K

    def at(self, value: float) -> "Mistake":
        """Return the same mistake with another value of its parameter."""
        kernel = self.kernel and replace(self.kernel, gamma=value)
        return replace(self, changes=self.changes | {self.parameter: value}, kernel=kernel)

    def over(self, problem: Problem, low: float, high: float) -> "Mistake":
        """Return the mistake with a message that gives a range of values, and no formula."""
        name, symbol = self.parameter, SYMBOLS[self.parameter]
        right, span = getattr(problem, name), f"from about {low:.2g} to {high:.2g}"
        if not low or math.isinf(high):
            span = f"from about {low:.2g} up" if low else f"up to about {high:.2g}"
        message = (
            f"It solves the problem with any {symbol} {span}, so it does not show which {symbol} "
            f"it used; {symbol} should be {right:g}."
        )
        values = {"low": low, "high": high, name: right}
        return replace(self, finding=Finding(self.finding.code, message, values))


def joint_changes(mistakes: Sequence[Mistake]) -> dict[str, Any]:
    return {name: value for one in mistakes for name, value in one.changes.items()}


# Another C, ν or ε.


def usual_Cs(problem: Problem) -> dict[str, float]:
    """Return the values that C gets under other common forms of the objective, likeliest first."""
    C, n, ignored = problem.C, problem.n_rows, "1, as when C is ignored"
    if math.isinf(C):
        return {ignored: 1.0} | {f"{10.0**k:g} in place of ∞": 10.0**k for k in range(11)}
    values = {
        "C/n, as when the loss is averaged": C / n,
        "C/2, as when ‖w‖² lacks its ½": C / 2,
        "2C": 2 * C,
        "nC": n * C,
        "C/(2n), as when the loss is averaged and ‖w‖² lacks its ½": C / (2 * n),
        ignored: 1.0,
        "1/C, as when C weighs ‖w‖² and not the loss": 1 / C,
        "1/(nC), as when C is used as Pegasos's λ": 1 / (n * C),
        "1/(2nC), as when C weighs ‖w‖² against a mean loss": 1 / (2 * n * C),
        "C/10": C / 10,
        "10C": 10 * C,
    }
    return {name: value for name, value in values.items() if not math.isclose(value, C)}


def other_C(problem: Problem, used: float, what: str = "It solves the problem with") -> Mistake:
    names = _names_of(used, usual_Cs(problem), th.SAME_VALUE)
    rules = [Rule(name, _C_shows) for name in names]
    if math.isinf(used):
        rules = [_HARD_MARGIN]
    elif math.isinf(problem.C):
        rules.append(fitted_rule("a soft margin", _C_shows, used))
    else:
        rules.append(fitted_rule("about {} × C", _multiple_of_C_shows, used / problem.C))
        rules.append(fitted_rule("whatever C is given", _C_shows, used))
    message = f"{what} C = {used:.4g} ({HOW}); C should be {problem.C:g}."
    finding = Finding("wrong-C", message, {"used": used, "C": problem.C}, rules=tuple(rules))
    return Mistake(finding, {"C": used}, is_round(used) or bool(names), parameter="C")


def no_upper_bound(problem: Problem, largest: float) -> Mistake:
    message = (
        f"α reaches {largest:.4g}, above C = {problem.C:g}: it solves the hard-margin problem, "
        "as when the upper bound is not applied."
    )
    values = {"largest": largest, "C": problem.C}
    finding = Finding("box-violated", message, values, rules=(_HARD_MARGIN,))
    return Mistake(finding, {"C": 2 * largest})


def other_value(problem: Problem, name: str, used: float) -> Mistake:
    """Return the mistake of using the value `used` for `name`: "C", "nu" or "epsilon"."""
    if name == "C":
        return other_C(problem, used)
    symbol, right = SYMBOLS[name], getattr(problem, name)
    message = f"It solves the problem with {symbol} = {used:.3g}; {symbol} should be {right:g}."
    rules = [fitted_rule(symbol, _has_w, used)]
    if right:
        rules.append(fitted_rule(f"{symbol} times", _has_w, used / right))
    finding = Finding(f"wrong-{name}", message, {"used": used, name: right}, rules=tuple(rules))
    return Mistake(finding, {name: used}, is_round(used), parameter=name)


def _C_shows(rule: Rule, case: Judged) -> bool:
    C = case.problem.C
    used = rule.value or usual_Cs(case.problem).get(rule.name, C)
    return _is_reached(min(used, C), case) and not np.isclose(used, C, atol=0)


def _multiple_of_C_shows(rule: Rule, case: Judged) -> bool:
    return _C_shows(rule._replace(value=rule.value * case.problem.C), case)


def _is_reached(C: float, case: Judged) -> bool:
    """Whether this C would change the case's optimum. With the squared loss, every C does."""
    reached = np.abs(case.truth.dual_coef) > (1 - th.DUST) * C * case.problem.weights
    return bool(case.problem.loss != "hinge" or reached.any())


def _has_w(_: Rule, case: Judged) -> bool:
    return case.truth.w_norm > 0


_HARD_MARGIN = Rule("the hard margin, which any large enough C gives", _C_shows, math.inf)


# Other weights.


def balanced_Cs(problem: Problem) -> list[float]:
    """The C of each class that gives every class the same total weight."""
    totals = np.array([problem.weights[problem.y == label].sum() for label in np.unique(problem.y)])
    return (problem.C * totals.mean() / totals).tolist()


def class_weights(problem: Problem, Cs: Sequence[float], at_least: Sequence[int] = ()) -> Mistake:
    """The mistake of a C for each class. `at_least` lists classes whose C may also be larger."""
    is_balanced = all(is_one(C / own) for C, own in zip(Cs, balanced_Cs(problem), strict=True))
    names = ("−1", "+1") if problem.classes == (-1, 1) else problem.classes
    each = [
        f"C {'≥' if place in at_least else '='} {C:.4g} for class {name}"
        for place, (name, C) in enumerate(zip(names, Cs, strict=True))
    ]
    message = f"It uses {', '.join(each)} ({HOW}); C should be {problem.C:g} for each."
    rules = [Rule("balanced class weights", _imbalance_shows)] if is_balanced else []
    ratio = "a ratio of {}" if len(Cs) == 2 and not at_least else "class weights"
    rules.append(fitted_rule(ratio, _imbalance_shows, Cs[-1] / Cs[0]))
    finding = Finding("wrong-C", message, {"used": Cs[-1], "C": problem.C}, rules=tuple(rules))
    if math.isfinite(problem.C) and problem.arguments["class_weight"] is None:
        factors = {
            c: float(f"{C / problem.C:.4g}") for c, C in zip(problem.classes, Cs, strict=True)
        }
        finding = _with_option(finding, "class_weight", "balanced" if is_balanced else factors)
        if is_balanced:
            built_in = " If the solver has no parameter for it, give --arg class_weight=balanced."
            finding = replace(finding, message=finding.message + built_in)
    return Mistake(finding, with_class_Cs(problem, Cs), is_balanced)


def with_class_Cs(problem: Problem, Cs: Sequence[float]) -> dict[str, Any]:
    places = np.searchsorted(np.unique(problem.y), problem.y)
    return {"C": 1, "sample_weight": np.array(Cs)[places] * problem.weights, "class_weight": None}


def _imbalance_shows(_: Rule, case: Judged) -> bool:
    return case.problem.weights @ case.problem.y != 0 and _is_reached(case.problem.C, case)


def _weights_show(_: Rule, case: Judged) -> bool:
    return case.problem.sample_weight is not None and _is_reached(case.problem.C, case)


_UNWEIGHTED = Mistake(
    Finding(
        "wrong-C",
        "It solves the problem without its sample weights. A row's bound should be C × its weight.",
        rules=(Rule("the weights are ignored", _weights_show),),
    ),
    {"sample_weight": None, "class_weight": None},
)


# Another intercept or loss.


def other_formulations(problem: Problem) -> Iterator[tuple[Mistake, ...]]:
    """Yield these mistakes: another intercept, another loss, both, and other weights."""
    if problem.uses("loss"):
        intercepts = list(_other_intercepts(problem))
        yield from ((intercept,) for intercept in intercepts)
        if math.isfinite(problem.C):
            yield (other_loss(problem),)
            yield from ((other_loss(problem), intercept) for intercept in intercepts)
    if problem.sample_weight is not None:
        yield (_UNWEIGHTED,)
    elif problem.kind.can_be_hard and math.isfinite(problem.C):
        balanced = class_weights(problem, balanced_Cs(problem))
        yield (replace(balanced, changes={"class_weight": "balanced"}),)


def _other_intercepts(problem: Problem) -> Iterator[Mistake]:
    messages = {
        "none": "b fixed at 0. That problem's dual has no Σ α y = 0.",
        "penalised": "b penalised like a weight, ½(‖w‖² + b²), as with a column of ones or "
        "LinearSVC.",
        "free": "a free b, which costs nothing.",
    }
    for name in INTERCEPTS:
        if name != problem.intercept:
            code = "no-intercept" if name == "none" else f"{name}-intercept"
            rules = (Rule(code, _has_w if name == "free" else needs_b),)
            message = f"Its w is optimal for the problem with {messages[name]}"  # its b may not be
            finding = _with_option(Finding(code, message, rules=rules), "intercept", name)
            yield Mistake(finding, {"intercept": name})
    if problem.intercept == "penalised" and problem.intercept_scaling != 1:
        message = "It penalises b by ½b², and so ignores the intercept's scaling."
        finding = Finding("penalised-intercept", message, rules=(Rule(message, needs_b),))
        yield Mistake(finding, {"intercept_scaling": 1})


def needs_b(_: Rule, case: Judged) -> bool:
    """Whether every optimal b is clearly not 0."""
    low, high = case.truth.b_interval
    return low * high > th.FINISHED


def other_loss(problem: Problem) -> Mistake:
    loss, message = "hinge", "Its answer is optimal for the hinge loss; the loss should be squared."
    if problem.loss == "hinge":
        loss = "squared-hinge"
        message = (
            "Its answer is optimal for the squared hinge loss, C Σ ξ², which is LinearSVC's "
            "default; the loss should be C Σ ξ."
        )
    finding = Finding(loss, message, rules=(Rule(loss, _has_w),))
    return Mistake(_with_option(finding, "loss", loss), {"loss": loss})


def least_squares(problem: Problem) -> Mistake:
    """The mistake of regression on the labels, with the squared loss and ε = 0."""
    message = (
        "Its answer is that of ridge regression on the labels (a least-squares SVM), with the loss "
        "Σ (1 − y f)². That penalises rows beyond the margin too, which an SVM does not."
    )
    changes = {"svm": "epsilon-svr", "epsilon": 0, "loss": "squared-hinge", "y": problem.y}
    changes |= {"sample_weight": problem.sample_weight, "class_weight": None}
    return Mistake(Finding("ridge", message, rules=(Rule("least squares", _has_w),)), changes)


# Another K.


def other_kernel(kernels: KernelVariants, variant: Variant) -> Mistake:
    usual = bool(variant.how) or is_round(variant.gamma)
    mistake = Mistake(kernels.finding(variant), usual=usual, kernel=variant)
    if replace(variant, gamma=kernels.right.gamma, how=()) != kernels.right:
        return mistake
    return replace(mistake, changes={"gamma": variant.gamma}, parameter="gamma")


def misplaced_halves() -> Iterator[Mistake]:
    for factor, how in ((2.0, "lacks its ½"), (0.5, "is halved twice")):
        message = (
            f"It solves the problem with K multiplied by {factor:g}, as when the dual's term "
            f"½ ΣΣ α α y y K {how}."
        )
        rules = (Rule(how, _multiple_of_K_shows),)
        finding = Finding("wrong-kernel", message, {"factor": factor}, rules=rules)
        yield Mistake(finding, K_factor=factor)


def _multiple_of_K_shows(rule: Rule, case: Judged) -> bool:
    return _has_w(rule, case) and shows_its_kernel(case)


def ridge(added: float) -> Mistake:
    message = (
        f"It solves the problem with {added:.3g} added to the diagonal of K. Remove that ridge; "
        "if a QP solver needs one, make it 1e-12 of the largest K."
    )
    rules = (fitted_rule("", _ridge_shows, added),)
    is_power_of_ten = math.isclose(added, 10 ** round(math.log10(added)), rel_tol=th.ROUGHLY)
    finding = Finding("ridge", message, {"ridge": added}, rules=rules)
    return Mistake(finding, usual=is_power_of_ten, ridge=added)


def _ridge_shows(rule: Rule, case: Judged) -> bool:
    return rule.value * case.truth.alpha.max() > th.LARGEST_MISFIT


FLOAT32 = Mistake(
    Finding(
        "float32-kernel",
        "It solves the problem with K rounded to float32, as LIBSVM's cache holds it. This problem "
        "is too ill-conditioned for that, and a tighter tolerance does not help: keep K in "
        "float64.",
    )
)


# The right optimum, reported with another sign or scale.


def other_sign(problem: Problem) -> Mistake:
    why = "the classes are swapped"
    if not problem.is_classifier:
        why = "dual_coef is " + ("α* − α, and not α − α*" if problem.is_regressor else "−α")
    message = f"Its w is the optimum's with the sign reversed, as when {why}."
    return Mistake(Finding("sign-convention", message, rules=(Rule(why, _has_w),)), scale=-1.0)


def other_scale(measured: Measurement, scale: float, norm: float, sign: float = 1.0) -> Mistake:
    """The mistake of a w that is `sign` × `scale` times the optimum's. `norm` is its length."""
    problem, truth = measured.problem, measured.truth
    assert truth is not None and measured.f is not None
    names = _names_of(scale, _textbook_scales(problem, truth.rho), th.ROUGHLY)
    if problem.is_classifier and not names:
        low, high = truth.b_interval
        b = truth.b + np.median(sign * measured.f / scale - truth.decision_values)
        is_b_scaled = low - th.LARGEST_MISFIT <= b <= high + th.LARGEST_MISFIT
        finding = wrong_scale("f" if is_b_scaled else "w", scale, norm)
        return Mistake(finding, usual=is_one(norm, 2 * scale, scale / 2), scale=scale)
    rules = (*(Rule(name, _has_w) for name in names), fitted_rule("", _has_w, scale))
    message = f"Its f is {scale:.4g} times the optimum's. {HOW}"
    finding = Finding("wrong-scale", message, {"scale": scale}, rules=rules)
    return Mistake(finding, usual=bool(names), scale=scale)


def _textbook_scales(problem: Problem, rho: float | None) -> dict[str, float]:
    """Map a message to each factor by which a textbook's optimum differs from LIBSVM's."""
    n = float(problem.weights.sum())
    if not problem.has_y:
        text = "Its α sum to 1, as in the textbook; in LIBSVM's scale they sum to νn."
        return {f"{text} Multiply α and b by νn.": 1 / (problem.nu * n)}
    if not (problem.kind.divides_by_width and rho):
        return {}
    divide = "LIBSVM's scale puts the margin at 1: divide the coefficients and b by ρ"
    return {
        f"Its margin is at ρ, as in the textbook. {divide}, or return rho beside alpha.": rho,
        f"Its α sum to ν and its margin is at ρ, as in the textbook. {divide}.": rho / n,
    }


def wrong_scale(
    what: str, scale: float, norm: float = math.nan, of: str = "the optimum's"
) -> Finding:
    """Report that `what`, such as "w", is `scale` times what it was compared with."""
    kept = "direction" if what == "w" else "boundary"  # Scaling w without b moves the boundary.
    message = f"The same {kept} at the wrong scale: {what} is {scale:.4g} times {of}."
    rules = [Rule("It has ‖w‖ = 1.", _has_w)] if is_one(norm) else []
    rules.append(fitted_rule("", _has_w, scale))
    return Finding("wrong-scale", f"{message} {HOW}", {"scale": scale}, rules=tuple(rules))


# Helpers for the entries above.


def is_round(value: float) -> bool:
    """Whether the value has one significant digit, like 0.5. By chance, about 1 in 100 does."""
    return math.isclose(value, float(f"{value:.1g}"), rel_tol=th.SAME_VALUE)


def is_one(*values: float) -> bool:
    """Whether any of them is about 1."""
    return any(math.isclose(value, 1, rel_tol=th.SAME_VALUE) for value in values)


def _names_of(value: float, usual: dict[str, float], within: float) -> list[str]:
    return [name for name, own in usual.items() if math.isclose(own, value, rel_tol=within)]


def _with_option(finding: Finding, name: str, value: Any) -> Finding:
    """Add to the finding the option that selects the problem which the answer does solve."""
    text = ",".join(f"{k}:{v:g}" for k, v in value.items()) if isinstance(value, dict) else value
    option = f"--{name.replace('_', '-')} {shlex.quote(text)}"
    advice = f"{OPTION_ADVICE}{option} (from Python, {name}={value!r})."
    return replace(finding, message=finding.message + advice, option=option)
