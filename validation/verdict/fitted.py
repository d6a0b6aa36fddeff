"""Judge a fitted estimator on the problem that its own parameters state."""

import inspect
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers import Returned, take
from validation.answers.answer import Member
from validation.answers.estimators import (
    ESTIMATORS,
    PARAMETERS,
    estimator_of,
    problem_keywords,
)
from validation.answers.support import ROUNDING, rows_by_number
from validation.diagnosis.finding import Finding
from validation.portable.members import lineage_of
from validation.portable.names import FUNCTIONS
from validation.verdict.judging import check
from validation.verdict.report import Report


def check_fitted(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    tol: float = 1e-2,
    strict: bool = False,
) -> Report:
    """Judge a fitted scikit-learn SVM, given what its `fit` was given.

    The problem is read from its parameters as they are now. Of a pipeline or a search, the SVM
    inside is judged. Raises BadInput for a model that is unfitted, that solves no problem that we
    can state, or that was fitted on other data.
    """
    model, X, notes = _unwrapped(model, X)
    lineage = lineage_of(type(model))
    _require_a_fitted_svm(model, lineage)
    parameters = {name: getattr(model, name) for name in PARAMETERS if hasattr(model, name)}
    keywords = problem_keywords(lineage, parameters)
    _require_its_columns(model, X)
    kernel = keywords.get("kernel")
    # A kernel function may take text, data frames or row numbers. We cannot make new points of
    # those.
    are_points = isinstance(X, np.ndarray) and X.dtype == float and X.ndim == 2
    takes_items = callable(kernel) and not are_points
    rows = _as_floats(model.kernel(X, X) if takes_items else X)
    keywords |= {"kernel": "precomputed"} if takes_items else {}
    if sample_weight is not None and np.ndim(sample_weight) == 0:
        sample_weight = np.full(rows.shape[0], sample_weight)
    class_weight = keywords.pop("class_weight", None)
    problem = Problem(rows, y, sample_weight=sample_weight, **keywords)
    if class_weight:
        weights = _class_weights(problem, class_weight, estimator_of(lineage))
        problem = problem.replace(class_weight=dict(zip(problem.classes, weights, strict=True)))
    _require_its_data(model, problem)

    if problem.svm == "nu-svc" and parameters.get("class_weight"):
        notes.append("Its class_weight is left out of the problem: NuSVC does not use it.")
    if takes_items:
        notes.append("Its own functions were tried on the training rows only.")
    returned = _take_fitted(model, problem, X if takes_items else None)
    report = check(problem, replace(returned, notes=tuple(notes)), tol, strict)
    question = report.answer.question
    if report.verdict == "cannot-judge" and question and question.is_contradiction:
        # scikit-learn defines what each attribute means, so a contradiction is a failure.
        diagnosis = [Finding("inconsistent", question.fact)]
        return replace(report, verdict="failed", reason=question.fact, diagnosis=diagnosis)
    return report


def _unwrapped(model: Any, X: Any) -> tuple[Any, Any, list[str]]:
    """Return the SVM inside a pipeline or a grid search, the X that reaches it, and any notes."""
    lineage = lineage_of(type(model))
    if "BaseSearchCV" in lineage:
        if not hasattr(model, "best_estimator_"):
            raise BadInput(f"this {lineage[0]} has no best_estimator_: fit it, with refit on")
        return _unwrapped(model.best_estimator_, X)
    if "Pipeline" not in lineage:
        return model, X, []
    for name, step in model.steps[:-1]:
        try:
            X = X if step is None or step == "passthrough" else step.transform(X)
        except (AttributeError, TypeError, ValueError) as error:
            raise BadInput(f"the pipeline's step {name!r} cannot transform X: {error}") from None
    note = "The pipeline's last step was judged, on X as the other steps transform it."
    return *_unwrapped(model.steps[-1][1], X)[:2], [note]


def _require_a_fitted_svm(model: Any, lineage: list[str]) -> None:
    if inspect.isclass(model):
        raise BadInput(f"check_fitted takes a fitted model, not the class {model.__name__}")
    if not estimator_of(lineage):
        wraps = any(hasattr(model, name) for name in ("estimator", "regressor"))
        advice = "give the SVM inside it, with the X that reaches that SVM"
        raise BadInput(
            f"check_fitted takes a {', '.join(ESTIMATORS)} or a subclass, not a {lineage[0]}: "
            f"{advice if wraps else 'state the problem, and use validation.check'}"
        )
    if not hasattr(model, "intercept_"):
        raise BadInput(f"this {lineage[0]} is not fitted: call its fit first")


def _as_floats(X: Any) -> Any:
    """Convert X as scikit-learn's SVMs do."""
    from sklearn.utils import check_array

    try:
        return check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    except (TypeError, ValueError) as error:
        raise BadInput(f"X cannot be read: {str(error).splitlines()[0]}") from None


def _class_weights(problem: Problem, class_weight: Any, estimator: str) -> list[float]:
    """Return the class weights as scikit-learn computes them.

    For "balanced", `SVC` ignores the sample weights. `LinearSVC` uses them only in newer versions.
    """
    from sklearn.utils import compute_class_weight

    data = {"classes": np.array(problem.classes), "y": problem.arguments["y"]}
    counts_weights = "sample_weight" in inspect.signature(compute_class_weight).parameters
    if estimator == "LinearSVC" and counts_weights:
        data["sample_weight"] = problem.weights
    try:
        weights = compute_class_weight(class_weight, **data)
    except ValueError as error:
        raise BadInput(f"its class_weight does not fit y: {error}") from None
    return weights.tolist()


def _other_data(evidence: str) -> BadInput:
    return BadInput(f"the model was fitted on other data: {evidence}")


def _require_its_columns(model: Any, X: Any) -> None:
    fitted, given = getattr(model, "feature_names_in_", None), getattr(X, "columns", None)
    if fitted is not None and given is not None and list(fitted) != list(given):
        raise _other_data("X's columns have other names, or another order")


def _require_its_data(model: Any, problem: Problem) -> None:
    """Raise BadInput if the model's shapes, classes or support vectors do not match this data."""
    rows = getattr(model, "shape_fit_", (problem.n_rows,))[0]
    if rows != problem.n_rows:
        raise _other_data(f"it had {rows:,} rows, and X has {problem.n_rows:,}")
    features = getattr(model, "n_features_in_", problem.n_features)
    if features != problem.n_features:
        raise _other_data(f"it had {features:,} features, and X has {problem.n_features:,}")
    if problem.is_classifier and model.classes_.tolist() != list(problem.classes):
        classes = np.array(problem.classes)
        raise _other_data(f"its classes are {model.classes_}, and those of y are {classes}")
    if hasattr(model, "support_") and _support_rows(model, problem) is None:
        raise _other_data(
            "its support vectors are not the rows of X and y that support_ names. Give the X, y "
            "and sample_weight that fit was given, scaled and ordered as they were then"
        )


def _support_rows(model: Any, problem: Problem) -> np.ndarray | None:
    """Return the rows in `support_`, or None if they do not match its vectors and their classes."""
    numbers, vectors = np.asarray(model.support_), model.support_vectors_
    labels = np.full(len(numbers), np.nan)
    if problem.is_classifier:
        labels = np.repeat(np.unique(problem.y), model.n_support_)
    rows = rows_by_number(problem, labels, vectors if vectors.shape[0] else None, numbers)
    if rows is None and (near := rows_by_number(problem, labels, None, numbers)) is not None:
        # A pipeline step such as PCA may round differently in `transform` and in `fit`.
        given = csr_array(problem.X[near])
        rows = (
            near if abs(given - csr_array(vectors)).max() <= ROUNDING * abs(given).max() else None
        )
    is_other_class = rows is None or (problem.is_classifier and (problem.y[rows] != labels).any())
    return None if is_other_class else rows


def _take_fitted(model: Any, problem: Problem, items: Any) -> Returned:
    """Collect the fitted attributes. If `items` is given, its functions are called only on it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        returned = take(problem, model, items=items)
    members = {path: member for path, member in returned.members.items() if _is_fitted(member)}
    if "support_" in members:  # its vectors have been compared with these rows already
        members["support_"] = replace(members["support_"], value=_support_rows(model, problem))
        members.pop("support_vectors_", None)
    return replace(returned, members=members)


def _is_fitted(member: Member) -> bool:
    """Return True for a predict method, or a fitted attribute: a public name that ends in _."""
    is_result = member.path.endswith("_") and not member.path.startswith("_")
    return is_result or member.part in (*FUNCTIONS, "function")
