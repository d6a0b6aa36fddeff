"""A solver's answer: first as raw arrays (`Returned`), then with their meaning (`Answer`)."""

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
    """One value or function that a solver returns or keeps, such as α or `predict`."""

    path: str  # how --returns names it, such as "alphas", "model.b" or "returned[1]"
    # The part that its name suggests, such as "alpha", or "". It is "function" for a method that
    # may return either f or labels.
    part: str
    name: str = ""  # its key or attribute
    value: Any = None
    is_documented: bool = False  # True if we trust the name; False if it is only a guess
    is_unnamed: bool = False  # True for an item of a tuple, or a single returned array
    is_hidden: bool = False  # True if it is private, or inside another object
    is_kept: bool = False  # True for an attribute of an estimator
    is_setting: bool = False  # True if that estimator has a parameter of the same name
    trouble: str = ""  # why it could not be read or called
    # The last three fields are only for a function that predicts.
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # "rows", "reordered", "new"
    call: str = ""  # how it was called, as an expression for --returns
    raised: dict[str, str] | None = None  # the message and source line, if it raised an error


@dataclass(frozen=True, eq=False)
class Predicted:
    """What the user's --predict command predicted from the saved answer."""

    points: Matrix
    values: np.ndarray  # one value for each point: a label of `problem.y`, or a regressor's f
    models_f: np.ndarray | None = None  # f as a model file gives it: points × pairs of classes
    class_order: np.ndarray | None = None  # the class indexes, in a model file's order


@dataclass(frozen=True, eq=False)
class Returned:
    """What a solver returned or saved, as arrays."""

    parts: dict[str, np.ndarray] = field(default_factory=dict)  # arrays whose meaning is known
    members: dict[str, Member] = field(default_factory=dict)  # all other values, by their paths
    is_listed: bool = False  # True if `members` holds only what the user listed in --returns
    untried: list[str] = field(default_factory=list)  # predict methods that --returns leaves out
    probed_rows: np.ndarray | None = None  # the rows that it predicted; None means all
    tuple_length: int = 0  # the length of the returned tuple or list; otherwise 0
    labels: np.ndarray | None = None  # the label that we gave the solver for each class
    # The estimator's class name, and the names of its scikit-learn or `smo` base classes.
    lineage: list[str] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)  # how it stores more than two classes
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()
    contents: str = ""  # for messages: what it holds, and what we look for
    assumed: tuple[str, ...] = ()  # parameters, such as C, for which we assumed the default
    # For a model file with support vectors: a function that computes its f, as points × pairs.
    models_f: Callable[[Matrix], np.ndarray] | None = None
    predicted: Predicted | None = None

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Returned":
        """Build it from the dictionary that `portable.handing.hand_over` returns."""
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
        """Return True if no member could be α, w, support vectors or a function that predicts."""
        return not any(
            member.is_unnamed or member.part not in ("", "b", "rho", "kept_x", "kept_y")
            for member in self.members.values()
        )


@dataclass(frozen=True)
class Question:
    """A question that the solver's author must answer before the solver can pass."""

    fact: str  # what was observed
    advice: str = ""  # the options that answer it
    is_contradiction: bool = False  # True if two things in the answer disagree
    predicted: np.ndarray | None = None  # what its predict gave, if those are not the labels

    def __str__(self) -> str:
        return f"{self.fact} {self.advice}".rstrip()


@dataclass(frozen=True, eq=False)
class Retrial:
    """What the model's functions returned for reordered rows, or for new points."""

    where: Literal["reordered", "new"]  # the probed rows in another order, or the new points
    decision_values: np.ndarray | None
    predictions: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver returned for one problem. A part that it did not give is None."""

    alpha: np.ndarray | None = None  # one value for each row; for a regressor all α, then all α*
    b: float | None = None
    w: np.ndarray | None = None  # linear kernel only
    decision_values: np.ndarray | None = None  # its decision function at `probed_rows`
    predictions: np.ndarray | None = None  # its predict at `probed_rows`, as ±1
    probed_rows: np.ndarray | None = None  # None for all the training rows
    scale: float = 1.0  # ρ of a ν-SVC: its f and w are divided by ρ, and its α is not
    lacks_rho: bool = False  # True if a ν-SVC gave neither ρ nor `dual_coef` (which includes ρ)
    retrials: tuple[Retrial, ...] = ()
    untried: tuple[str, ...] = ()  # predict methods that --returns leaves out
    raised: dict[str, str] | None = None  # the message and source line, if its predict raised
    stated_kernel: dict[str, Any] = field(default_factory=dict)  # as a model file records it
    notes: tuple[str, ...] = ()  # how it was read
    contents: str = ""  # for messages: what it holds, and what we look for
    question: Question | None = None
    predicted: Predicted | None = None  # by the command's --predict
    epsilon: float | None = None  # the ε that a ν-SVR found
    read: dict[str, str] = field(default_factory=dict)  # where each part was found, as text
    option: str = ""  # the --returns option that gives this reading
    option_without_b: str = ""  # the same option without b
    is_listed: bool = False  # True if the user gave --returns
    alternatives: tuple["Answer", ...] = ()  # other possible readings, if this one is a guess
    assumed: tuple[str, ...] = ()  # parameters, such as C, for which we assumed the default

    @property
    def parts(self) -> dict[str, Any]:
        """The parts that were given, by name."""
        names = ("alpha", "b", "w", "decision_values", "predictions")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def dual_coef(self, problem: Problem) -> np.ndarray | None:
        """Return the coefficient of each row in f(x) = Σ dual_coef_i K(x_i, x) + b."""
        if self.alpha is None:
            return None
        form = formulation_of(problem).form
        with np.errstate(all="ignore"):  # a very wrong answer may overflow
            return form.by_row(form.sign * self.alpha, problem.n_rows) / self.scale

    @property
    def empty(self) -> bool:
        """Return True if it has no part except perhaps b, so there is nothing to judge."""
        return not self.parts.keys() - {"b"}

    @property
    def has_b(self) -> bool:
        """Return True if it gives b, or a decision function (which includes b)."""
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
    """An answer for more than two classes. α, w and b are in `pairs`.

    Its decision values have the shape points × pairs. Its predictions are class indexes.
    """

    pairs: tuple[tuple[Pair, Answer], ...]  # a class against the rest is the pair (None, class)
    strays: tuple[dict[int, float], ...]  # each pair's coefficients for rows of other classes
    has_scores: bool  # True for scikit-learn's "ovr" scores, which have one column for each class
    breaks_ties: bool  # whether those scores decide a tied vote

    @property
    def against_rest(self) -> bool:
        return self.pairs[0][0].classes[0] is None

    @property
    def parts(self) -> dict[str, Any]:
        """Return the parts by name. α, w and b are those of the first pair of classes."""
        return self.pairs[0][1].parts | super().parts


def differs(stated: dict[str, Any], problem: Problem) -> bool:
    """Return True if a model file's settings differ from the problem's.

    Old versions of LIBSVM write only 6 digits, so numbers are compared to that accuracy.
    """
    return any(
        value != getattr(problem, name)
        if isinstance(value, str)
        else not math.isclose(value, getattr(problem, name), rel_tol=1e-5)
        for name, value in stated.items()
    )
