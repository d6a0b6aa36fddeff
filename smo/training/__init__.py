"""Fit one decision function, or with more than two classes, one for each pair of classes."""

import numpy as np

from smo.aliases import Array
from smo.formulations.adapter import Task
from smo.inputs import Inputs
from smo.kernels.opening import open_gram
from smo.threads import Threads
from smo.training.function import Fit, fit_function
from smo.training.options import Options, read_options
from smo.training.pairs import fit_pairs

__all__ = ["Fit", "Options", "read_options", "train"]


def train(inputs: Inputs, options: Options, alpha: Array | None = None) -> Fit:
    """Fit the SVM. `alpha` is an optional start, with the shape of `Result.alpha`."""
    svm = inputs.svm
    with Threads() as threads:
        balanced = svm.intercept == "free" and svm.name != "one-class"
        K = open_gram(inputs.kernel, inputs.X, threads, balanced=balanced)
        if len(inputs.classes) > 2:
            return fit_pairs(inputs, K, options, alpha)
        task = Task(svm, K, np.arange(len(inputs.y)), inputs.y, inputs.upper)
        return fit_function(task, options, alpha)
