"""LIBLINEAR model files.

`solver_type` gives the loss. A positive `bias` is the value of one more feature, whose weight
comes last. With two classes, the *first* label is +1. With more, each line has a weight for each
label, which is +1 against the rest. C and ε are not saved. Nor is the option -R, which makes b free
where it would be penalised.
"""

from typing import Any

import numpy as np

from qp_svm import Problem
from qp_svm.errors import BadInput
from validation.answers.answer import Returned
from validation.answers.model_text import ModelText, Numbering, finite, words

SOLVERS = {  # LIBLINEAR calls the hinge the L1 loss, and the squared hinge the L2 loss
    "L2R_L1LOSS_SVC_DUAL": ("c-svc", "hinge"),
    "L2R_L2LOSS_SVC_DUAL": ("c-svc", "squared-hinge"),
    "L2R_L2LOSS_SVC": ("c-svc", "squared-hinge"),
    "L2R_L1LOSS_SVR_DUAL": ("epsilon-svr", "hinge"),
    "L2R_L2LOSS_SVR_DUAL": ("epsilon-svr", "squared-hinge"),
    "L2R_L2LOSS_SVR": ("epsilon-svr", "squared-hinge"),
}
FIELDS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
# the solvers that accept -R, which needs a bias of 1
_TAKE_R = ("L2R_L2LOSS_SVC", "L2R_L2LOSS_SVR")


def unrecorded(model: ModelText) -> tuple[str, ...]:
    """Return the keywords of `Problem` that the file does not record."""
    may_be_free = model.header["solver_type"][0] in _TAKE_R and model.numbers("bias", 1) == [1]
    return ("C", "epsilon", "intercept") if may_be_free else ("C", "epsilon")


def stated(model: ModelText) -> dict[str, Any]:
    """The keywords of `Problem` that the file records, and LIBLINEAR's default intercept."""
    svm, loss = model.choice("solver_type", SOLVERS)
    keywords = {"svm": svm, "kernel": "linear", "loss": loss, "intercept": "none"}
    (bias,) = model.numbers("bias", 1)
    if bias > 0:
        keywords |= {"intercept": "penalised", "intercept_scaling": bias}
    return keywords


def read(model: ModelText, problem: Problem, numbering: Numbering) -> Returned:
    if problem.kernel != "linear":
        raise BadInput(f"a LIBLINEAR model is linear, and the kernel is {problem.kernel_name}")
    model.require_only(FIELDS, "LIBLINEAR")
    (count,), (bias,) = model.whole_numbers("nr_feature", 1), model.numbers("bias", 1)
    if count not in range(problem.n_features + 1):
        raise BadInput(f"the model has {count:g} features, and the data {problem.n_features}")
    classes = model.count_classes(problem)
    width = classes if classes > 2 else 1
    table = _weights(model, count + 1 if bias >= 0 else count, width)
    # the file omits features after the last one in its data
    w = np.zeros((width, problem.n_features))
    w[:, :count] = table[:count].T
    with np.errstate(over="ignore"):
        b = bias * table[count] if bias >= 0 else np.zeros(width)
    if problem.is_regressor:
        return Returned({"w": w[0], "b": b})
    places = model.places(problem, numbering)
    if problem.is_multiclass:
        order = np.argsort(places)
        return Returned({"w": w[order], "b": b[order]}, layout={"against_rest": True})
    sign = 1.0 if places[0] == 1 else -1.0
    return Returned({"w": sign * w[0], "b": sign * b})


def _weights(model: ModelText, height: int, width: int) -> np.ndarray:
    lines = [(number, line) for number, line in model.lines if line]
    if len(lines) != height:
        raise BadInput(f"the model promises {height} lines of weights but holds {len(lines)}")
    table = np.empty((height, width))
    for row, (number, line) in zip(table, lines, strict=True):
        try:
            row[:] = np.reshape([finite(word) for word in words(line)], width)
        except ValueError:
            raise BadInput(f"line {number} is not {width} finite number(s)") from None
    return table
