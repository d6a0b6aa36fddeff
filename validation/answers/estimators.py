"""Find which SVM problem a scikit-learn style estimator solves, from its class and parameters.

A `lineage` is a list of class names: first the estimator's own, then the scikit-learn or `smo`
classes that it is or inherits from. We ignore the first, since a user's class can have any name.
Only names and values are used, so this also works for an estimator in another process.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from qp_svm.errors import BadInput
from qp_svm.problem import KERNEL_PARAMETERS, SVM_PARAMETERS

ESTIMATORS = {
    "SVC": "c-svc",
    "NuSVC": "nu-svc",
    "SVR": "epsilon-svr",
    "NuSVR": "nu-svr",
    "OneClassSVM": "one-class",
    "LinearSVC": "c-svc",
    "LinearSVR": "epsilon-svr",
}
MIXINS = {
    "ClassifierMixin": ("c-svc", "nu-svc"),
    "RegressorMixin": ("epsilon-svr", "nu-svr"),
    "OutlierMixin": ("one-class",),
}
LOSSES = {
    "hinge": "hinge",
    "epsilon_insensitive": "hinge",
    "squared_hinge": "squared-hinge",
    "squared_epsilon_insensitive": "squared-hinge",
}
# With any other value of these parameters, it solves a problem that we do not support.
REQUIRED = {"penalty": "l2", "multi_class": "ovr"}
# Every parameter that changes the problem.
PARAMETERS = (
    *("C", "nu", "epsilon", "class_weight", "kernel", "gamma", "degree", "coef0"),
    *("loss", "fit_intercept", "intercept_scaling", *REQUIRED),
)


def estimator_of(lineage: Sequence[str]) -> str:
    """Return the name in `ESTIMATORS` of the class that it is or inherits from, or ""."""
    return next((name for name in lineage[1:] if name in ESTIMATORS), "")


def types_of(lineage: Sequence[str]) -> tuple[str, ...]:
    """Return the values of `svm` that it may solve.

    The result is empty if its classes do not tell.
    """
    if estimator := estimator_of(lineage):
        return (ESTIMATORS[estimator],)
    if "BaseEstimator" not in lineage[1:]:
        return ()
    return next((types for name, types in MIXINS.items() if name in lineage[1:]), ())


def require_type(lineage: Sequence[str], svm: str) -> None:
    if (types := types_of(lineage)) and svm not in types:
        raise BadInput(
            f"{lineage[0]} is an estimator of {' or '.join(types)}, and the problem is {svm}: "
            f"give --svm {types[0]} (from Python, svm=)"
        )


def problem_keywords(lineage: Sequence[str], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords of `Problem` for these parameters. An unknown class gives none.

    A parameter that its problem does not use is left out, as is a `NuSVC`'s `class_weight`, which
    LIBSVM ignores. Raises BadInput for a model that we cannot state.
    """
    if not (estimator := estimator_of(lineage)):
        return {}
    svm = ESTIMATORS[estimator]
    names: list[str] = [name for name in ("C", "nu", "epsilon") if name in SVM_PARAMETERS[svm]]
    if estimator in ("SVC", "LinearSVC"):
        names.append("class_weight")
    if estimator.startswith("Linear"):
        stated = _of_liblinear(lineage[0], parameters)
    else:
        stated = {}
        names += ["kernel", *KERNEL_PARAMETERS.get(str(parameters.get("kernel")), ())]
    return {"svm": svm, **stated, **{n: parameters[n] for n in names if n in parameters}}


def _of_liblinear(name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """LIBLINEAR's intercept is the weight of a constant feature, and so is penalised."""
    for parameter, value in REQUIRED.items():
        if parameters.get(parameter, value) != value:
            raise BadInput(
                f"{name} with {parameter}={parameters[parameter]!r} solves none of the problems "
                f"that qp-svm can state: only {parameter}={value!r} does"
            )
    if (loss := parameters.get("loss")) not in LOSSES:
        raise BadInput(f"{name}'s loss is {loss!r}, and none of {', '.join(LOSSES)}")
    stated = {"kernel": "linear", "loss": LOSSES[loss], "intercept": "none"}
    if parameters.get("fit_intercept", True):
        scaling = parameters.get("intercept_scaling", 1)
        stated |= {"intercept": "penalised", "intercept_scaling": scaling}
    return stated
