"""A solver's answer: as plain arrays, and in one fixed shape once they have their meaning."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from qp_svm import Problem
from qp_svm.formulations import formulation_of
from qp_svm.problem import Pair


@dataclass(frozen=True, eq=False)
class Returned:
    """What a solver returned or saved, as arrays."""

    parts: dict[str, np.ndarray]  # those with a name that we know
    members: dict[str, np.ndarray | None] = field(default_factory=dict)  # a tuple's, by place
    places: list[str] = field(default_factory=list)  # all of those, numeric or not
    others: dict[str, np.ndarray] = field(default_factory=dict)  # those under other names
    untried: list[str] = field(default_factory=list)  # its functions that need more than points
    lineage: list[str] = field(default_factory=list)  # the names of its class and their bases
    layout: dict[str, Any] = field(default_factory=dict)  # how it arranges several classes
    raised: dict[str, str] | None = None  # the message and place of an error in its functions
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()
    contents: str = ""  # its members and the wanted ones, in words
    assumed: tuple[str, ...] = ()  # the problem's parameters that neither it nor the user gave


@dataclass(frozen=True, eq=False)
class Retrial:
    """What its own functions gave on something other than the training matrix."""

    where: Literal["reordered", "new"]  # the probed rows in another order, or the new points
    decision_values: np.ndarray | None
    predictions: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver returned for one problem. A part that it did not give is None."""

    alpha: np.ndarray | None = None  # one multiplier a row; for a regressor α, and then α*
    b: float | None = None
    w: np.ndarray | None = None  # linear kernel only
    decision_values: np.ndarray | None = None  # its own decision function on the probed rows
    predictions: np.ndarray | None = None  # its own predict on the probed rows, as ±1
    probed_rows: np.ndarray | None = None  # None for all the training rows
    scale: float = 1.0  # a ν-SVC's ρ, by which all but α is divided
    lacks_rho: bool = False  # a ν-SVC that gave neither ρ nor coefficients named as divided by it
    retrials: tuple[Retrial, ...] = ()
    untried: tuple[str, ...] = ()  # its functions that need more than points
    raised: dict[str, str] | None = None  # the message and place of an error in its functions
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()  # how it was read
    contents: str = ""  # its members and the wanted ones, in words
    question: str = ""  # what its author has to say before it can pass
    assumed: tuple[str, ...] = ()  # the problem's parameters that neither it nor the user gave

    @property
    def parts(self) -> dict[str, Any]:
        """The parts that were given, by name."""
        names = ("alpha", "b", "w", "decision_values", "predictions")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def dual_coef(self, problem: Problem) -> np.ndarray | None:
        """One a row: f(x) = Σ dual_coef_i K(x_i, x) + b."""
        if self.alpha is None:
            return None
        form = formulation_of(problem).form
        with np.errstate(all="ignore"):  # a wild answer may overflow
            return form.by_row(form.sign * self.alpha, problem.n_rows) / self.scale

    @property
    def empty(self) -> bool:
        """Whether nothing here describes a classifier: b alone does not."""
        return not self.parts.keys() - {"b"}

    @property
    def has_b(self) -> bool:
        """Whether it gives b, outright or within its decision function."""
        return self.b is not None or self.decision_values is not None

    @property
    def finite(self) -> bool:
        return all(np.isfinite(part).all() for part in self.parts.values())

    @property
    def probed(self) -> np.ndarray | slice:
        """An index for the rows that `decision_values` and `predictions` are about."""
        return slice(None) if self.probed_rows is None else self.probed_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class MulticlassAnswer(Answer):
    """For more than two classes: α, w and b stand in `pairs`.

    Its own decision values are points × pairs, and its predictions are places among the classes.
    """

    pairs: tuple[tuple[Pair, Answer], ...]  # a class against the rest is the pair (None, class)
    strays: tuple[dict[int, float], ...]  # each pair's coefficients for rows of other classes
    has_scores: bool  # whether its decision values are scikit-learn's "ovr" scores, one a class
    breaks_ties: bool  # whether those scores decide a tied vote

    @property
    def against_rest(self) -> bool:
        return self.pairs[0][0].classes[0] is None

    @property
    def parts(self) -> dict[str, Any]:
        """The names are those of every pair's parts; the values, those of the first."""
        return self.pairs[0][1].parts | super().parts


def differs(stated: dict[str, Any], problem: Problem) -> bool:
    """Whether a model file states other keywords. Old versions print numbers to 6 digits."""
    return any(
        value != getattr(problem, name)
        if isinstance(value, str)
        else not math.isclose(value, getattr(problem, name), rel_tol=1e-5)
        for name, value in stated.items()
    )
