"""The worked derivation: its steps in order, as a document or as plain data."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from numpy.typing import ArrayLike

from qp_svm.data.numerals import fraction_text
from qp_svm.derivation import duality, intercept, lagrangian, multipliers, outcome, primal
from qp_svm.derivation.algebra import Polynomial
from qp_svm.derivation.answer import answer
from qp_svm.derivation.feature_map import FeatureMap
from qp_svm.derivation.questions.asking import Questions
from qp_svm.derivation.questions.reply import Reply
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.derivation.surprises import Surprise, no_hard_margin, surprises
from qp_svm.derivation.typed_kernel import TypedKernel
from qp_svm.derivation.typed_map import w_json
from qp_svm.display import Block, Contents, Document, Fold, Heading, to_html_fragment
from qp_svm.display.as_json import truth_json, versioned, witness_json
from qp_svm.display.document import TerminalOnly
from qp_svm.display.pictures import Scene
from qp_svm.display.summary import about
from qp_svm.display.terminal import blocks_text
from qp_svm.errors import BadInput, NotSeparable
from qp_svm.problem import Problem, require_problem
from qp_svm.solving import solve_one

# These steps are the same for every problem, so an HTML page starts with them closed.
_GENERAL = ("The largest margin", "Fixing the functional margin at 1")
_ROLES = ("Each point's margin and role", "Each point's role")  # the KKT picture is shown here


def _stating(s: Setting) -> dict[str, Callable[[Setting], Iterable[Block]]]:
    """The steps that lead to the dual, by their titles."""
    first = {"The goal": primal.goal}
    if s.is_c_svc:
        first = {
            "The largest margin": primal.largest_margin,
            "Fixing the functional margin at 1": primal.fixed_scale,
        }
    return {
        **first,
        "The primal": primal.program,
        "The Lagrangian": lagrangian.lagrangian,
        "Stationarity": lagrangian.stationarity,
        "The Gram matrix": duality.gram_matrix,
        "The dual": duality.dual,
    }


def _solving(s: Setting) -> dict[str, Callable[[Setting, Solved], Iterable[Block]]]:
    """The steps that lead from the dual to the answer, by their titles."""
    if s.is_c_svc:
        return {
            "The multipliers α*": multipliers.alpha,
            "The normal vector w*": multipliers.w,
            "The intercept b*": intercept.b,
            "Each point's margin and role": outcome.roles,
            "The margin's width": outcome.width,
            "The hyperplane and the classifier": outcome.function,
            "Primal equals dual": outcome.strong_duality,
        }
    unknowns = "The intercept b"
    if width := s.outline.width:
        unknowns = f"The offset {width.name}" if s.no_b else f"The intercept b, and {width.name}"
    steps = {
        "The multipliers": multipliers.alpha,
        "The vector w": multipliers.w,
        unknowns: intercept.b,
        "Each point's role": outcome.points,
        "The function f": outcome.function,
        "Primal equals dual": outcome.strong_duality,
    }
    if s.problem.kind.divides_by_width:
        steps["Dividing by ρ"] = outcome.divided_by_rho
    return {**steps}


@dataclass(frozen=True, repr=False)
class Derivation:
    """A worked problem. `print` shows it, and `as_json` gives its numbers.

    Attributes:
        setting: The problem, and the symbols that it is written in.
        solution: The optimum's numbers, or the proof that the data has no hard margin.
        steps: The paragraphs and formulas of each step, by its title, in order.
        surprises: What is unusual about this optimum, such as a second optimal α.
        replies: The replies to further questions, by the keyword of `explain` that asked them.
    """

    setting: Setting
    solution: Solved | NotSeparable
    steps: dict[str, list[Block]]
    surprises: list[Surprise]
    replies: dict[str, Reply]

    def document(
        self, description: str = "", feature_names: Sequence[str] | None = None
    ) -> Document:
        """Build the page. `description` names the data's source. `feature_names` label the axes."""
        problem = self.setting.problem
        scene = Scene(problem, feature_names=feature_names)
        if isinstance(self.solution, Solved):
            figures = replace(scene, truth=self.solution.truth).figures()
        else:
            figures = replace(scene, witness=self.solution).figures()
        asked = {name: line for one in self.replies.values() for name, line in one.glance.items()}
        glance = list(answer(self.setting, self.solution, asked))
        blocks: list[Block] = [
            about(problem, description, "point"),
            Heading("The answer"),
            *glance,
            *figures[:1],
            Contents(),
        ]
        if isinstance(problem.kernel, TypedKernel):
            blocks.append(Fold("Is this a kernel?", problem.kernel.blocks()))
        blocks.append(Fold("The data", list(primal.data(self.setting))))
        for place, (title, step) in enumerate(self.steps.items(), start=1):
            shown = [*step, *figures[1:]] if title in _ROLES else step
            blocks.append(Fold(f"{place}. {title}", shown, is_open=title not in _GENERAL))
        parts: list[Surprise | Reply] = [*self.surprises, *self.replies.values()]
        for part in parts:
            drawn = replace(part.scene, feature_names=feature_names) if part.scene else None
            picture = drawn.figures()[:1] if drawn and drawn.has_boundary else []
            blocks.append(Fold(part.title, [*part.blocks, *picture]))
        blocks.append(TerminalOnly([Heading("The answer, again"), *glance]))
        return Document("The SVM, worked step by step", blocks)

    def as_json(self) -> dict[str, Any]:
        """Return what `qp-svm explain --json` prints. Fractions are under "exact"."""
        s, v = self.setting, self.solution
        content: dict[str, Any] = {"problem": s.problem.describe()}
        if isinstance(v, NotSeparable):
            content |= witness_json(v)
        else:
            content |= truth_json(v.truth, v.ranges_are_quick)
            if isinstance(s.problem.kernel, FeatureMap):
                content |= w_json(s.problem.kernel, v.truth, content["exact"])
            if s.problem.is_classifier:
                content["width"] = 2 * v.truth.margin
            if s.is_c_svc:
                content["b_row"] = intercept.b_row(v) if v.free and s.free_b else None
            content["rows"] = [_row_json(s, v, i) for i in range(len(s.y))]
        if isinstance(s.problem.kernel, TypedKernel):
            content["kernel"] = s.problem.kernel.as_json()
        content["gram"] = [list(map(float, row)) for row in s.gram] if s.few_rows else None
        if content.get("exact") and s.few_rows:
            content["exact"]["gram"] = [[fraction_text(Fraction(k)) for k in row] for row in s.gram]
        content["steps"] = [
            {"title": title, "text": blocks_text(step)} for title, step in self.steps.items()
        ]
        content["surprises"] = [
            {"code": one.code, "title": one.title, "text": blocks_text(one.blocks)}
            for one in self.surprises
        ]
        return versioned(content | {key: one.content for key, one in self.replies.items()})

    def __str__(self) -> str:
        return blocks_text(self.document().blocks)

    def _repr_html_(self) -> str:
        return to_html_fragment(self.document())


def explain(
    problem: Problem,
    *,
    model: Mapping[str, ArrayLike | Fraction | Polynomial] | None = None,
    at: ArrayLike | None = None,
    without: Collection[int] | None = None,
    leave_one_out: bool = False,
) -> Derivation:
    """Work an SVM problem step by step, as a textbook would, in exact numbers.

    The steps lead from the primal through the Lagrangian and the dual to α, w and b.

    >>> problem = Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C="inf")
    >>> explain(problem).as_json()["exact"]["alpha"]
    ['1/4', '0', '1/4']

    Args:
        problem: The data and the SVM: C-SVC or ν-SVC of two classes, ε-SVR, ν-SVR or one-class.
            The other arguments ask further questions, about a C-SVC only.
        model: A classifier to compare with the optimum: {"w": [1, 1], "b": -4}, or
            {"alpha": [...]}. You get its margins, slacks and objective.
        at: New points, one in each row. You get f(x) and the class of each.
        without: Points to take away, counted from 0. You get what changes.
        leave_one_out: Whether to find the leave-one-out error.

    Returns:
        A `Derivation`. Print it, or show it in a notebook. If the data has no hard margin, its
        steps end at the dual and it shows why.

    Raises:
        BadInput: If the problem or a question cannot be worked. The message says why.
    """
    require_problem(problem, "explain")
    if problem.is_multiclass:
        raise BadInput(
            f"explain takes at most two classes, and this problem has {len(problem.classes)}; "
            "try solve, or set one class against the rest with --positive"
        )
    s = Setting(problem)
    questions = Questions(s, model, at, without, leave_one_out)
    try:
        v = Solved(s, solve_one(problem))
    except NotSeparable as error:
        return Derivation(s, error, _stated(s), [no_hard_margin(s, error)], questions.replies(None))
    solved = {title: list(step(s, v)) for title, step in _solving(s).items()}
    return Derivation(s, v, _stated(s) | solved, surprises(s, v), questions.replies(v))


def _stated(s: Setting) -> dict[str, list[Block]]:
    return {title: list(step(s)) for title, step in _stating(s).items()}


def _row_json(s: Setting, v: Solved, i: int) -> dict[str, Any]:
    if not s.is_c_svc:
        return {"f": float(v.f[i]), "role": outcome.role(v, i)}
    functional = float(v.margins[i])
    return {
        "functional_margin": functional,
        "geometric_margin": functional / v.truth.w_norm if v.w_squared else None,
        "slack": float(v.slack[i]),
        "kkt_case": outcome.kkt_case(s, v, i),
        "role": outcome.role(v, i),
    }
