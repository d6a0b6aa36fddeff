"""A solver's answer: as plain arrays, and in one fixed shape once they have their meaning."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from qp_svm import Problem
from qp_svm.data.matrices import Matrix
from qp_svm.formulations import formulation_of
from qp_svm.problem import Pair


@dataclass(frozen=True, eq=False)
class Member:
    """One thing that a solver hands out: an array, a number or a way to predict."""

    path: str  # how --returns names it, such as "alphas", "model.b" or "returned[1]"
    part: str  # what its name says that it is, or ""; "function" if it may give f or labels
    name: str = ""  # its key or attribute
    value: Any = None
    is_documented: bool = False  # whether that name is believed, or only a guess
    is_unnamed: bool = False  # a member of a tuple, or all that was returned
    is_hidden: bool = False  # private, or within another object
    is_kept: bool = False  # an attribute of an estimator
    is_setting: bool = False  # named as one of that estimator's parameters
    trouble: str = ""  # why it could not be read or called
    # Of a way to predict:
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # "rows", "reordered", "new"
    call: str = ""  # how it was called, as an expression for --returns
    raised: dict[str, str] | None = None  # the message and place of an error in it


@dataclass(frozen=True, eq=False)
class Predicted:
    """What a program of its own predicted from the saved answer."""

    points: Matrix
    values: np.ndarray  # one a point: a label of `problem.y`, or a regressor's f
    models_f: np.ndarray | None = None  # points × pairs, from a model file as it stands
    class_order: np.ndarray | None = None  # the classes' places, in a model file's order


@dataclass(frozen=True, eq=False)
class Returned:
    """What a solver returned or saved, as arrays."""

    parts: dict[str, np.ndarray] = field(default_factory=dict)  # where their meaning is settled
    members: dict[str, Member] = field(default_factory=dict)  # where it is not, by their paths
    is_listed: bool = False  # whether the members are just those that the user listed
    untried: list[str] = field(default_factory=list)  # its ways to predict that are not listed
    probed_rows: np.ndarray | None = None  # those that its functions were tried on; None for all
    tuple_length: int = 0  # of what was returned, if that is a tuple or a list
    labels: np.ndarray | None = None  # each class's label, if it was we who gave them to it
    lineage: list[str] = field(default_factory=list)  # its class's name, and its library bases'
    layout: dict[str, Any] = field(default_factory=dict)  # how it arranges several classes
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()
    contents: str = ""  # its members and the wanted ones, in words
    assumed: tuple[str, ...] = ()  # the problem's parameters that neither it nor the user gave
    # Of a model file that has support vectors: its f at any points, as points × pairs.
    models_f: Callable[[Matrix], np.ndarray] | None = None
    predicted: Predicted | None = None

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Returned":
        """From the plain data that `portable.handing.hand_over` gives."""
        members = [Member(**member) for member in fields["members"]]
        by_path: dict[str, Member] = {}
        for member in members:  # one expression may be listed for two parts
            path = member.path
            while path in by_path:
                path += " "
            by_path[path] = member
        return replace(cls(**fields), members=by_path)

    @property
    def holds_no_model(self) -> bool:
        """Whether no member could be more than b."""
        return not any(
            member.is_unnamed or member.part not in ("", "b", "rho", "kept_x", "kept_y")
            for member in self.members.values()
        )


@dataclass(frozen=True)
class Question:
    """What a solver's author has to say before an answer can pass."""

    fact: str  # what was observed
    advice: str = ""  # the options that answer it
    is_contradiction: bool = False  # whether two things that it hands out disagree
    predicted: np.ndarray | None = None  # what its predict gave, if those are not the labels

    def __str__(self) -> str:
        return f"{self.fact} {self.advice}".rstrip()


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
    untried: tuple[str, ...] = ()  # its ways to predict that --returns leaves out
    raised: dict[str, str] | None = None  # the message and place of an error in its functions
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()  # how it was read
    contents: str = ""  # its members and the wanted ones, in words
    question: Question | None = None
    predicted: Predicted | None = None  # by the command's --predict
    epsilon: float | None = None  # the ε that a ν-SVR found
    read: dict[str, str] = field(default_factory=dict)  # each part's source, in words
    option: str = ""  # the --returns that reads it so
    option_without_b: str = ""  # the same, less b
    is_listed: bool = False  # whether the user gave that
    alternatives: tuple["Answer", ...] = ()  # its other readings, where this one rests on a guess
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
