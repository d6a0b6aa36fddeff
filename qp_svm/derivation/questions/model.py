"""Answer `--model`: show the margins, slacks, rescaling and objective of a given classifier."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import Numbers
from qp_svm.data.numerals import fraction_text, to_fraction
from qp_svm.derivation import duality, lagrangian, primal
from qp_svm.derivation.outcome import misclassified
from qp_svm.derivation.questions import new_points
from qp_svm.derivation.questions.given import Given
from qp_svm.derivation.questions.predictions import Prediction
from qp_svm.derivation.questions.reply import Reply
from qp_svm.derivation.setting import MOST_ROWS, Setting
from qp_svm.display import Block, Formula, Heading, Inline, Math, prose, say
from qp_svm.display.numbers import Number, equals, equals_root, number, points_text, root, vector
from qp_svm.display.pictures import Attempt, Scene
from qp_svm.display.summary import MOST_ROWS_SHOWN
from qp_svm.display.values import Values

_ROUNDING = 1e-9  # floats with a smaller relative difference count as equal


def reply(s: Setting, v: Values | None, model: Given, Z: Numbers | None) -> Reply:
    study = _Study(s, v, model)
    blocks = [*study.parts(), Heading("Its margins", 2), *study.margins(), *study.rescaling()]
    blocks += [Heading("Its objective", 2), *study.objective()]
    content = study.as_json()
    if model.alpha:
        blocks += [Heading("Its multipliers", 2), *study.multipliers()]
    if Z is not None:
        found = list(map(Prediction.of, model.at(Z)))
        content["at"] = new_points.as_json(s, Z, found)
        shown = [Prediction.of(study.shown(one.f)) if one.f else one for one in found]
        blocks += [Heading("Its new points", 2), *new_points.table(s, Z, shown, model.w_squared)]
    scene = Scene(s.problem, attempt=Attempt(model.in_floats, whose="given"))
    return Reply("The given model", {"given model": prose(study.glance())}, blocks, content, scene)


def _same(a: Any, b: Any) -> bool:
    exact = isinstance(a, int | Fraction) and isinstance(b, int | Fraction)
    return a == b if exact else abs(a - b) <= _ROUNDING * max(abs(a), abs(b))


def _place(margin: Number) -> str:
    if margin <= 0:
        return "misclassified" if margin else "on the boundary"
    if margin == 1:
        return "on the margin"
    return "inside the margin" if margin < 1 else "beyond the margin"


def _converted(value: Any, convert: Callable[[Any], float | str]) -> Any:
    """Apply `convert` to a number, or to each number of a list. None stays None."""
    if isinstance(value, list):
        return list(map(convert, value))
    return None if value is None else convert(value)


class _Study:
    """Writes the reply about a given model, with one method for each section."""

    def __init__(self, s: Setting, v: Values | None, model: Given) -> None:
        self.s, self.v, self.model = s, v, model
        self.least = min(model.margins[i] for i in s.rows)
        self.terms = primal.cost_terms(s, model.w_squared, model.b, model.slack)
        self.cost: Number = sum(self.terms)
        self.is_feasible = not s.hard or self.least >= 1
        self.is_optimal = v is not None and self.is_feasible and _same(self.cost, v.objective)
        self.wrong = misclassified(s, model.margins)

    def shown(self, x: Number) -> Number:
        """A model that was given in decimals is answered in decimals."""
        return float(x) if self.model.in_decimals else x

    def text(self, x: Number) -> str:
        return number(self.shown(x))

    def texts(self, values: Iterable[Number]) -> str:
        return vector(list(map(self.text, values)))

    def equals(self, x: Number) -> str:
        if not self.model.in_decimals:
            return equals(x)
        return f"{'=' if to_fraction(self.text(x)) == x else '≈'} {self.text(x)}"

    def glance(self) -> str:
        text = f"misclassifies {points_text(self.wrong)}"
        if self.least > 0:
            text = f"separates the classes, with margin ${self._geometric(self.least)}$"
        return f"{text}; it is optimal" if self.is_optimal else text

    def parts(self) -> Iterator[Block]:
        s, model = self.s, self.model
        forms = ["" if model.w_is_given else f"Σ_i α_i y_i {s.x_i}", self._w()]
        lines = [f"α = {self.texts(model.alpha)}"] if model.alpha else []
        lines.append(" = ".join(["w", *filter(None, forms)]))
        if not s.no_b:
            lines.append(f"b = {self.text(model.b)}")
        square = model.w_squared
        lines.append(f"‖w‖^2 = {self.text(square)},  ‖w‖ {equals_root(self.shown(square))}")
        yield Formula("\n".join(lines))
        if model.b_is_given or s.no_b:
            return
        each = list(map(model.b_from, model.free))
        if s.penalised:
            yield say(f"Here $b = {lagrangian.b_from_alpha(s)}$.")
        elif not each:
            yield say(
                f"No point has ${s.free()}$, so $b$ is midway between the tightest KKT bounds."
            )
        elif all(_same(b, model.b) for b in each):
            yield say(f"This $b$ comes from the KKT condition of {points_text(model.free)}.")
        else:
            listed = f", ${self.texts(each)}$" if len(each) <= MOST_ROWS else ""
            yield say(
                f"The KKT conditions of {points_text(model.free)} give different values of "
                f"$b${listed}, so we take their mean."
            )

    def margins(self) -> Iterator[Block]:
        rows, model, margins = self.s.rows, self.model, self.model.margins
        yield say(
            "The functional margin is $y f(x)$, the geometric one $y f(x)/‖w‖$, and the slack (or "
            "hinge loss) $ξ = max(0, 1 − y f(x))$."
        )
        if len(rows) > MOST_ROWS_SHOWN:
            rows = sorted(rows, key=margins.__getitem__)[:MOST_ROWS_SHOWN]
            yield say(f"These are the {len(rows)} points with the least margins.")
        columns: dict[str, Sequence[Inline]] = {}
        columns["functional"] = [Math(self.text(margins[i])) for i in rows]
        if model.w_squared:
            columns["geometric"] = [Math(self._geometric(margins[i])) for i in rows]
        columns["slack $ξ$"] = [Math(self.text(model.slack[i])) for i in rows]
        columns["place"] = [_place(margins[i]) for i in rows]
        yield self.s.table(rows, columns, "r" * (len(columns) - 1) + "l")

    def rescaling(self) -> Iterator[Block]:
        s, v, model, least = self.s, self.v, self.model, self.least
        nearest = points_text(i for i in s.rows if _same(model.margins[i], least))
        first = f"The least functional margin is ${self.text(least)}$, at {nearest}."
        if least <= 0:
            backwards = all(model.margins[i] < 0 for i in s.rows)
            turn = (
                " Every point is on the wrong side: $−f$ would separate them." if backwards else ""
            )
            yield say(f"{first} So it does not separate the classes, at any positive scale.{turn}")
            return
        if least == 1:
            yield say(f"{first} So it separates the classes, and needs no rescaling.")
        else:
            yield say(
                f"{first} So it separates the classes. Divide by ${self.text(least)}$ to make the "
                "least 1, which moves no boundary:"
            )
            w, alpha = self._w(least), (x / least for x in model.alpha or ())
            lines = [f"w = {w}" if w else f"α = {self.texts(alpha)}"]
            if not s.no_b:
                lines.append(f"b = {self.text(model.b / least)}")
            if s.few_rows:
                lines.append(f"y f(x) = {self.texts(m / least for m in model.margins)}")
            yield Formula("\n".join(lines))
        square = least**2 / model.w_squared
        text = f"Its geometric margin is ${{{self.text(least)}}}/{{‖w‖}} "
        text += f"{equals_root(self.shown(square))}$"
        if v and s.hard and not s.penalised:
            is_widest = _same(square * v.w_squared, 1)
            text += (
                ", the widest there is" if is_widest else f"; at best, $1/‖w^*‖ {v.over_norm(1)}$"
            )
        yield say(f"{text}.")

    def objective(self) -> Iterator[Block]:
        s, v, slack = self.s, self.v, self.model.slack
        added = f" = {' + '.join(map(self.text, self.terms))}" if len(self.terms) > 1 else ""
        yield Formula(
            f"Σ_i ξ_i {self.equals(sum(slack))}\n{primal.cost(s)}{added} {self.equals(self.cost)}"
        )
        if not self.is_feasible:
            short = points_text(i for i in s.rows if slack[i])
            yield say(f"As given, it breaks the hard margin's constraint $y f(x) ≥ 1$ at {short}.")
        elif self.is_optimal:
            yield say(f"That is the optimum{self._how_surely(self.cost)}.")
        elif v:
            gap = self.text(self.cost - v.objective)
            yield say(f"That is ${gap}$ above the optimum, ${number(v.objective)}$.")

    def multipliers(self) -> Iterator[Block]:
        s, v, model = self.s, self.v, self.model
        dual, working = duality.value(s, model.alpha or (), model.alpha_w_squared)
        yield Formula(f"−D(α) = {working}")
        is_balanced = not s.free_b or sum(model.coef or []) == 0
        feasible = "feasible"
        if not is_balanced:  # Σ α y may still be 0 to within rounding
            dual, feasible = float(dual), "feasible to 9 digits"
        if faults := list(self._faults()):
            yield say(f"This $α$ is not feasible in the dual: {'; '.join(faults)}.")
        elif v is None:
            yield say(f"In the dual, this $α$ is {feasible}.")
        elif _same(dual, v.objective):
            yield say(f"This $α$ is {feasible}, and optimal{self._how_surely(dual)}.")
        else:
            yield say(
                f"This $α$ is {feasible}, but not optimal: $−D$ is "
                f"${self.text(v.objective - dual)}$ below its greatest, ${number(v.objective)}$."
            )
        if model.w_is_given and not all(map(_same, model.g, model.alpha_g)):
            yield say(f"The given $w$ differs from $Σ_i α_i y_i {s.x_i}$.")

    def as_json(self) -> dict[str, Any]:
        """Return the numbers as floats. If all are fractions, "exact" holds those too."""
        model, least, w = self.model, self.least, self.model.w
        values = {
            "w": w,
            "b": model.b,
            "alpha": model.alpha,
            "functional_margins": model.margins,
            "slack": model.slack,
            "objective": self.cost,
            "least_functional_margin": least,
            "rescaled_w": [x / least for x in w] if w and least > 0 else None,
            "rescaled_b": model.b / least if least > 0 else None,
        }

        def each(convert: Callable[[Any], float | str]) -> dict[str, Any]:
            return {name: _converted(x, convert) for name, x in values.items()}

        norm = float(model.w_squared) ** 0.5
        numbers = [*model.margins, *(w or ()), *(model.alpha or ()), self.cost]
        content = each(float) | {
            "geometric_margins": np.array(model.margins, dtype=float) / norm if norm else None,
            "margin": float(least) / norm if norm else None,
            "misclassified": self.wrong,
            "feasible": self.is_feasible,
            "optimal": self.is_optimal,
            "exact": each(fraction_text) if all(isinstance(x, Fraction) for x in numbers) else None,
        }
        if model.alpha:
            dual = duality.value(self.s, model.alpha, model.alpha_w_squared)[0]
            content |= {"dual_objective": float(dual), "dual_feasible": not any(self._faults())}
        return content

    def _geometric(self, margin: Number) -> str:
        return root(self.shown(margin**2 / self.model.w_squared), margin)

    def _w(self, divisor: Number = 1) -> str:
        if self.model.u is None:
            return ""
        pairs = zip((u / divisor for u in self.model.u), self.model.weights, strict=True)
        return vector(
            [self.text(u) if c == 1 else root(self.shown(u * u / c), u) for u, c in pairs]
        )

    def _how_surely(self, value: Number) -> str:
        return (
            "" if self.v and self.v.truth.exact and isinstance(value, Fraction) else " to 9 digits"
        )

    def _faults(self) -> Iterator[str]:
        """Describe each constraint of the dual that the given α breaks."""
        s, alpha = self.s, self.model.alpha or ()
        if negative := [i for i, a in enumerate(alpha) if a < 0]:
            yield f"$α < 0$ at {points_text(negative)}"
        prices = enumerate(s.problem.exact.upper)
        if over := [i for i, C in prices if C is not None and (s.capped or not C) and alpha[i] > C]:
            yield f"$α > {s.C}$ at {points_text(over)}"
        sums = [sum(a for a, y in zip(alpha, s.y, strict=True) if y == sign) for sign in (1, -1)]
        if s.free_b and not _same(*map(float, sums)):  # allow for rounding in a program's α
            yield f"$Σ_i α_i y_i = {self.text(sums[0] - sums[1])}$, not 0"
