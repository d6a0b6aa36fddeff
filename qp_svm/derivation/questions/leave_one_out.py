"""The leave-one-out error: each point is classified by the SVM trained on all the others.

Two facts save most of the solving. Write P for the primal objective, P′ for the one without point
i, and f and f′ for any optimum of each.

- If α_i = 0, the rest of α still meets the KKT conditions, so w stays as it is. So does b's
  interval, unless there is no free support vector and point i gives one end of that interval.
- P′(f′) ≤ P′(f) and P(f) ≤ P(f′) add up to loss_i(f′) ≥ loss_i(f). So a point that is misclassified
  in training is misclassified when left out, whatever the b.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qp_svm.data.arrays import Floats
from qp_svm.data.limits import require_at_most
from qp_svm.derivation.questions.new_points import conventions
from qp_svm.derivation.questions.predictions import Prediction, predict, rows_of
from qp_svm.derivation.questions.reply import Reply, unanswered
from qp_svm.derivation.route import SmallDual
from qp_svm.derivation.setting import Setting
from qp_svm.display import Block, Inline, Paragraph, Strong, prose, say
from qp_svm.display.numbers import cell, equals, points_text
from qp_svm.display.summary import MOST_ROWS_SHOWN
from qp_svm.display.values import Values
from qp_svm.errors import BadInput
from qp_svm.formulations import formulation_of
from qp_svm.kernels import is_semidefinite_by_theory
from qp_svm.problem import Problem
from qp_svm.search.active_set import ActiveSet, Unbounded
from qp_svm.search.feasible import feasible
from qp_svm.search.floating import FloatArithmetic
from qp_svm.solving import solve_one
from qp_svm.solving.in_floats import bound
from qp_svm.truth import LEVELS

MAX_POINTS = 2000
MAX_SOLVED = 600
MAX_POINTS_OTHERWISE = 200  # for a kernel that has no quick proof, such as a precomputed one
MAX_POINTS_OF_ONE_CLASS = 40
_TITLE = "The leave-one-out error"
_NAME = "leave-one-out error"


@dataclass(frozen=True)
class Outcome:
    """The result for one point when it is left out."""

    is_wrong: bool
    found: Prediction | None = None  # None if the result is known without computing f
    proof: str | None = None  # the kind of proof, if the SVM was solved again
    note: str = ""


def require_size(s: Setting) -> None:
    problem, who = s.problem, f"the {_NAME}"
    quick = is_semidefinite_by_theory(problem)
    require_at_most("points", problem.n_rows, MAX_POINTS if quick else MAX_POINTS_OTHERWISE, who)
    if not s.free_b and len(s.rows) > MAX_POINTS_OF_ONE_CLASS and _alone(s):
        raise BadInput(f"{who} needs two points of each class here, or a free intercept")


def reply(s: Setting, v: Values | None) -> Reply:
    if v is None:
        return unanswered(_TITLE, _NAME)
    again, alone = _to_solve_again(s, v), _alone(s)
    require_at_most("support vectors to solve again", len(again), MAX_SOLVED, f"the {_NAME}")
    folds = {}
    for i in s.rows:
        if i in alone:
            folds[i] = _of_one_class(s, v, i)
        else:
            folds[i] = _solved(s, v, i) if i in again else _kept(v, i)
    return _summary(s, v, folds)


def _summary(s: Setting, v: Values, folds: dict[int, Outcome]) -> Reply:
    errors = [i for i, fold in folds.items() if fold.is_wrong]
    found = {i: fold.found for i, fold in folds.items() if fold.found}
    ties = [i for i, one in found.items() if one.f == 0]
    depending = [i for i, one in found.items() if one.depends_on_b]
    solved = [i for i, fold in folds.items() if fold.proof]
    proof = max([v.truth.proof, *(folds[i].proof or "" for i in solved)], key=LEVELS.index)

    share = f"{len(errors):,} of {len(folds):,}"
    summary = f"{share}: {points_text(errors)}" if errors else share
    blocks = list(_working(s, v, folds, solved))
    rate = equals(Fraction(len(errors), len(folds))).removeprefix("= ")
    blocks.append(say(f"The errors are {summary}. So the error rate is ${rate}$."))
    if doubtful := {*ties, *depending}:
        least, most = len({*errors} - doubtful), len({*errors} | doubtful)
        summary += f" ({least} to {most} by other conventions)"
        blocks += conventions(list(found.values()))
        text = f"The optimum does not decide the class of {points_text(sorted(doubtful))}."
        blocks.append(say(f"{text} Other conventions give from {least} to {most} errors."))
    if proof == "numerical":
        blocks.append(
            Paragraph([Strong("Not proved:", "warning"), " it was computed in float64 only."])
        )
    content = {
        "errors": errors,
        "error_rate": len(errors) / len(folds),
        "ties": ties,
        "depends_on_b": depending,
        "f": [float(found[i].f) if i in found else None for i in range(len(s.y))],
        "solved_again": solved,
        "proof": proof,
    }
    return Reply(_TITLE, {_NAME: summary}, blocks, content)


def _alone(s: Setting) -> list[int]:
    """The points that are the only one in their class."""
    classes = ([i for i in s.rows if s.y[i] == sign] for sign in (1, -1))
    return [members[0] for members in classes if len(members) == 1]


def _to_solve_again(s: Setting, v: Values) -> set[int]:
    truth = v.truth
    again = {*v.support, *truth.undecided.tolist()}
    # With few points, all support vectors are solved again, since the page shows each f.
    if len(s.y) > MOST_ROWS_SHOWN:
        margins = s.problem.y * truth.decision_values
        again -= {*np.flatnonzero(margins < -2 * truth.decision_error).tolist()}
    if s.free_b and s.capped and not {*v.free} & {*truth.on_margin.tolist()}:
        for sign in (1, -1):
            idle = [i for i in s.rows if s.y[i] == sign and not v.alpha[i]]
            again |= {min(idle, key=v.margins.__getitem__)} if idle else set()
    return again


def _kept(v: Values, i: int) -> Outcome:
    """Return the result for a point that needs no new solve. The top of this file says why."""
    if v.alpha[i]:
        return Outcome(True, note="even in training")
    return Outcome(False, Prediction(*(v.f[i] + b - v.b for b in (v.b, v.b_low, v.b_high))))


def _solved(s: Setting, v: Values, i: int) -> Outcome:
    """Solve again without point i, and classify that point.

    A large problem is tried in floats first. That is quicker, and its proved bound on the error of
    f nearly always decides the sign.
    """
    kept = [j for j in range(len(s.y)) if j != i]
    rest, start = s.problem.take(kept), v.truth.alpha[kept]
    point = rows_of(s.problem.exact.points, [i], kept if rest.kernel == "precomputed" else None)
    if len(s.y) > MOST_ROWS_SHOWN and is_semidefinite_by_theory(rest):
        start = _polished(rest, start)
        if truth := bound(rest, start):
            (found,) = predict(truth, point)
            if all((found.f, found.low, found.high)):
                return Outcome(found.sign != s.y[i], found, truth.proof)
    truth = solve_one(rest, start)
    (found,) = predict(truth, point)
    return Outcome(found.sign != s.y[i], found, truth.proof)


def _polished(rest: Problem, alpha: Floats) -> Floats:
    """Improve α by the active-set method. Started from the whole problem's α, it is quick."""
    form = formulation_of(rest).form
    with suppress(Unbounded), np.errstate(all="ignore"):
        search = ActiveSet(FloatArithmetic(rest, form), feasible(form, alpha))
        alpha = np.abs(search.optimise())
    return alpha


def _of_one_class(s: Setting, v: Values, i: int) -> Outcome:
    """Return the result for the only point of its class. Without it, one class is left."""
    # With a free b the optimum has w = 0, and with the RBF kernel all terms of f have one sign.
    # Either way, f gives the other class everywhere.
    if s.free_b or s.problem.kernel == "rbf":
        return Outcome(True, note="only the other class is left")
    rest = SmallDual(s, [j for j in s.rows if j != i])
    terms = zip(rest.optimum, rest.rows, strict=True)
    f = sum(alpha * s.y[j] * (s.kernel(i, j) + s.B_squared) for alpha, j in terms)
    found = Prediction.of(f)
    return Outcome(found.sign != s.y[i], found, v.truth.proof)


def _working(
    s: Setting, v: Values, folds: dict[int, Outcome], solved: list[int]
) -> Iterator[Block]:
    b_may_move = s.free_b and not v.free
    effect = (
        "but $b$ may move, since there is no free support vector"
        if b_may_move
        else "and so does the point's class. So only support vectors can be errors, and the rate "
        f"is at most ${len(v.support)}/{len(folds)}$"
    )
    each = "each of " if len(solved) > 1 else ""
    again = f" We solve again without {each}{points_text(solved)}." if solved else ""
    yield say(
        "Leave out each point in turn, train on the others, and classify it. Without a point that "
        f"has $α = 0$, $w$ stays as it is, {effect}.{again}"
    )
    rows = list(folds)
    if len(rows) > MOST_ROWS_SHOWN:
        rows = [i for i in solved if folds[i].is_wrong][:MOST_ROWS_SHOWN]
        if not rows:
            return
        yield say(
            "A point that is misclassified in training is misclassified when left out too. Of the "
            f"others, {'these' if len(rows) < MOST_ROWS_SHOWN else 'these are the first that'} "
            "become errors:"
        )

    def result(fold: Outcome) -> Inline:
        note = fold.found.doubt if fold.found else f": {fold.note}"
        mark = Strong("wrong", "bad") if fold.is_wrong else "right"
        return [mark, *prose(note)]

    columns: dict[str, list[Inline]] = {
        "$α$": [cell(v.alpha[i]) for i in rows],
        "$f(x)$ when left out": [cell(one.f) if (one := folds[i].found) else "" for i in rows],
        "result": [result(folds[i]) for i in rows],
    }
    yield s.table(rows, columns, "rrl")
