"""The names that solvers use for α, w, b and the other parts of an answer.

A name is compared in lower case and without underscores.
"""

from __future__ import annotations

import re

# We trust these names.
DOCUMENTED = {
    "alpha": "alpha alphas α lambdas multipliers lagrangemultipliers",
    "alpha_star": "alphastar alpha* α*",
    "dual_coef": "dualcoef dualcoefs svcoef",
    "w": "w coef weights",
    "b": "b bias intercept",
    "rho": "rho",
    "epsilon": "epsilon",
    "support": "support supportindices svindices",
    "support_vectors": "supportvectors",
    "support_labels": "supportlabels",
}
# These may mean something else, so an answer never fails on one of them alone.
GUESSED = {
    "alpha": "a lambda lagrmultipliers supportalphas svalphas svalpha alphasv dualvariables",
    "alpha_star": "alphahat",
    "dual_coef": "dualcoefficients svcoefs alphay yalpha",
    "w": "ws weight weightvector coefficients theta beta",
    "b": "b0 w0 theta0 beta0 offset threshold",
    "support": "supportvectorindices svidx svind",
    "support_vectors": "sv svs svx xsv supportx xsupport",
    "support_labels": "supportvectorlabels svlabels svy ysv supporty ysupport",
    "kept_x": "x",  # a stored X may hold only the support vectors
    "kept_y": "y",
}
# Keys for predictions that the solver computed itself. They are read only from a mapping.
RECORDED = ("decision_values", "predictions", "new_decision_values", "new_predictions")
FUNCTIONS = ("decision_function", "predict")
PACKED = ("w+b", "b+w")  # w and b in one vector
MODELS = ("alpha", "dual_coef", "w", *PACKED)  # each of these determines f − b
RETURNABLE = (*DOCUMENTED, *PACKED, *FUNCTIONS, *RECORDED)
TRAINING_METHODS = ("fit", "train", "solve")
GRAM_NAMES = "(train|training|tr)?(gram|grammatrix|kernelmatrix|kernelmat|kmat|kmatrix|ktrain)"

_PREDICTING = "predict prediction predictions classify classifier decision decide project infer"
_NOT_PREDICTING = {"proba", "prob", "probability", "probabilities", "boundary", "plot", "accuracy"}
_OF_B = {"b", "bias", "intercept", "rho"}


def bare_name(key: str) -> str:
    return key.lower().replace("_", "").replace(" ", "")


_PARTS = {
    name: (part, table is DOCUMENTED)
    for table in (GUESSED, DOCUMENTED)
    for part, names in table.items()
    for name in names.split()
}


def part_named(key: str) -> tuple[str, bool]:
    """Return the part that a name stands for (or ""), and whether we trust that name."""
    return _PARTS.get(bare_name(key), ("", False))


def is_way_to_predict(name: str) -> bool:
    """Return True for names such as `predict`, `classify`, `predict_one` or `get_decision`."""
    words = [word for word in _words(name) if word != "get"]
    if name.startswith("_") or not words:
        return False
    return words[0] in _PREDICTING.split() and not _NOT_PREDICTING.intersection(words)


def speaks_of_b(name: str) -> bool:
    """Return True for names such as `b_star`, `bestBias` or `compute_intercept`."""
    return bool(_OF_B.intersection(_words(name)))


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower())
