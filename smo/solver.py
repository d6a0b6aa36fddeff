"""`solve`: read the caller's problem, train, and gather the answer."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from smo.aliases import Array, ClassWeight, KernelLike, MatrixLike
from smo.errors import BadInput
from smo.expansion import Expansion
from smo.inputs import Inputs, read_floats, read_inputs, read_svm
from smo.kernel import dense
from smo.result import Result, table_by_pair
from smo.training import Fit, read_options, train


def solve(
    X: MatrixLike,
    y: ArrayLike | None = None,
    C: float = 1.0,
    kernel: KernelLike = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: ArrayLike | None = None,
    *,
    svm: str = "c-svc",
    intercept: str = "free",
    loss: str = "hinge",
    nu: float = 0.5,
    epsilon: float = 0.1,
    class_weight: ClassWeight = None,
    intercept_scaling: float = 1.0,
    tol: float = 1e-6,
    alpha: ArrayLike | None = None,
    max_iter: int | None = None,
    cache_size: float = 200,
    shrinking: bool = True,
    verbose: bool = False,
) -> Result:
    """Train an SVM. Warns with `NotConverged` unless it converges.

    X: rows × features, dense or sparse; for a precomputed kernel, the kernel matrix.
    y: each row's label, or its target for a regressor. A one-class SVM needs none.
    C: the cost of slack. `math.inf` is the hard margin.
    kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two sets of rows.
    gamma, degree, coef0: the kernel's parameters, as in scikit-learn.
    sample_weight: a factor on each row's C.
    svm: "c-svc", "nu-svc", "epsilon-svr", "nu-svr" or "one-class".
    intercept: "free"; "none" for b = 0; or "penalised": b is a constant feature's weight.
    loss: "hinge" or "squared-hinge".
    nu: ν, for the ν-SVMs and the one-class SVM.
    epsilon: the half-width of an ε-SVR's tube.
    class_weight: a factor on C for each label, or "balanced".
    intercept_scaling: the value of the constant feature, if b is penalised.
    tol: the largest violation allowed of any pair: max(y − f(x)) over the rows whose y·α can
        rise, minus the min over the rows whose y·α can fall. It is a share of the margin, of a
        regressor's spread of targets, or of the spread of a one-class f.
    alpha: where to start, shaped as the result's; it is moved into the feasible set first.
        The optimum at another C is scaled to this one, and a start worse than none is dropped.
    max_iter: the most steps to take; by default 10 million, or 1,000 a row if that is more.
    cache_size: megabytes for kernel rows and Newton blocks.
    shrinking: whether to set aside the rows that have settled.
    verbose: whether to print progress.
    """
    kind = read_svm(svm, intercept, loss, nu, epsilon, intercept_scaling)
    inputs = read_inputs(
        X, y, C, sample_weight, kernel, gamma, degree, coef0, svm=kind, class_weight=class_weight
    )
    options = read_options(len(inputs.y), tol, max_iter, cache_size, shrinking, verbose)
    fit = train(inputs, options, None if alpha is None else _read_start(inputs, alpha))
    return _gather(inputs, fit).with_warning(tol)


def _read_start(inputs: Inputs, given: ArrayLike) -> Array:
    alpha, n, pairs = read_floats("alpha", given), len(inputs.y), math.comb(len(inputs.classes), 2)
    shape = (pairs, n) if pairs > 1 else (2 * n,) if inputs.svm.is_regressor else (n,)
    if alpha.shape != shape:
        raise BadInput(f"alpha must have the shape of the result's, {shape}, not {alpha.shape}")
    if (alpha < 0).any():
        raise BadInput("alpha must not be negative")
    return alpha


def _gather(inputs: Inputs, fit: Fit) -> Result:
    alpha, dual_coef, w = fit.alpha, fit.dual_coef, fit.w
    if sparse.issparse(dual_coef):
        alpha = partial(table_by_pair, dual_coef if alpha is None else alpha, signed=False)
        dual_coef = partial(table_by_pair, dual_coef, signed=True)
    return Result(
        alpha=alpha,
        dual_coef=dual_coef,
        w=partial(dense, w) if sparse.issparse(w) else w,  # type: ignore[arg-type]
        b=fit.b,
        status=fit.status,
        iterations=int(np.sum(fit.iterations)),
        violation=fit.violation,
        objective=fit.objective,
        classes=inputs.classes,
        expansion=Expansion.of(inputs, fit.dual_coef),
        rho=fit.rho,
        epsilon=fit.epsilon,
    )
