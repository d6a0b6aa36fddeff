"""How each kind of SVM is written in symbols. Every step of a derivation reads this outline.

All five primals have the same form. They minimise ½‖w‖² plus the cost of slack, and each point has
one or two constraints on f(x_i). Three of them also solve for ρ or ε, the width of the margin or
tube. So the same code derives the dual of all five.

Formulas are in the notation of `qp_svm.display.notation`, and {f} stands for w·x_i + b.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Side:
    """A constraint that every point has. It is written without its slack."""

    constraint: str
    surplus: str  # the constraint as an expression that must be ≥ 0
    value: str  # the KKT cases compare this value, such as y_i f(x_i), with `edge`
    edge: str  # what `value` equals on the edge of the margin or tube
    direction: int = 1  # 1 if the value must be at least the edge, and −1 if at most
    star: str = ""  # "^*" for a point's second constraint, as in ξ^* and α^*


@dataclass(frozen=True)
class Width:
    """The variable t (ρ or ε) that sets the width of the margin or of the tube.

    It adds −direction × rate × t to the objective.
    """

    name: str
    direction: int  # 1 if a larger t makes the constraints harder to meet, and −1 if easier
    rate: str


@dataclass(frozen=True)
class Outline:
    sides: tuple[Side, ...]
    coefficient: str  # the coefficient of x_i in the sum that gives w
    product: str  # the product of the coefficients of points i and j
    # The Lagrangian's terms with no primal variable, as (sign, text).
    linear: tuple[tuple[int, str], ...]
    width: Width | None = None
    goal: tuple[str, ...] = ()  # paragraphs that explain the goal, before the primal


_ABOVE = Side("y_i − ({f}) ≤ ε", "{f} − y_i + ε", "f(x_i)", "y_i − ε")
_BELOW = Side("{f} − y_i ≤ ε", "y_i + ε − ({f})", "f(x_i)", "y_i + ε", direction=-1, star="^*")
_TUBE = (
    "We want a flat function $f$, which means a small $‖w‖$, that is within $ε$ of every target "
    "$y_i$. The band $f(x) ± ε$ is called the tube. A point may lie above the tube by a slack "
    "$ξ_i$, or below it by a slack $ξ_i^*$, but slack has a price."
)

C_SVC = Outline(
    sides=(Side("y_i({f}) ≥ 1", "y_i({f}) − 1", "y_i f(x_i)", "1"),),
    coefficient="α_i y_i",
    product="α_i α_j y_i y_j",
    linear=((1, "Σ_i α_i"),),
)

OUTLINES = {
    "c-svc": C_SVC,
    "nu-svc": Outline(
        sides=(Side("y_i({f}) ≥ ρ", "y_i({f}) − ρ", "y_i f(x_i)", "ρ"),),
        coefficient="α_i y_i",
        product="α_i α_j y_i y_j",
        linear=(),
        width=Width("ρ", 1, "νn"),
        goal=(
            "The classifier is $sign f(x)$. The C-SVC asks for $y_i f(x_i) ≥ 1$. The ν-SVC asks "
            "for $y_i f(x_i) ≥ ρ$ instead, and solves for $ρ$ too, so its margin is $ρ/‖w‖$. A "
            "larger $ρ$ lowers the objective. A point may fall short of $ρ$ by a slack $ξ_i$, "
            "which raises the objective.",
            "Books add the constraint $ρ ≥ 0$, which changes no optimum: a negative $ρ$ makes the "
            "objective positive, while setting every variable to 0 makes it 0.",
        ),
    ),
    "epsilon-svr": Outline(
        sides=(_ABOVE, _BELOW),
        coefficient="β_i",
        product="β_i β_j",
        linear=((1, "Σ_i y_i β_i"), (-1, "ε Σ_i (α_i + α_i^*)")),
        goal=(_TUBE,),
    ),
    "nu-svr": Outline(
        sides=(_ABOVE, _BELOW),
        coefficient="β_i",
        product="β_i β_j",
        linear=((1, "Σ_i y_i β_i"),),
        width=Width("ε", -1, "Cνn"),
        goal=(
            _TUBE,
            "The ν-SVR solves for $ε$ too, and a wider tube has a price as well. Books add the "
            "constraint $ε ≥ 0$, which does not change the least objective: raising a negative $ε$ "
            "to 0 saves at least as much in slack as it costs, because $ν ≤ 1$.",
        ),
    ),
    "one-class": Outline(
        sides=(Side("{f} ≥ ρ", "{f} − ρ", "f(x_i)", "0"),),
        coefficient="α_i",
        product="α_i α_j",
        linear=(),
        width=Width("ρ", 1, "νn"),
        goal=(
            "The points have no labels. We want a region $f(x) ≥ 0$ that holds most of them. Its "
            "boundary should be far from the origin, and that distance is $ρ/‖w‖$. A point may lie "
            "outside the region by a slack $ξ_i$, but slack has a price.",
        ),
    ),
}
