"""The names under which solvers commonly take the parts of a problem.

A name is compared in lower case and without underscores. docs/calling.md lists the same.
"""

import re

from validation.portable.flatten import bare_name

_TRAIN = "(train|training|tr)?"
_ARRAY = "(s|mat|matin|matrix|arr|array|set|list|vec|vector|data)?"
_PATTERNS = {
    "X": f"{_TRAIN}(x|tx|data|datax|feature|input|point|sample|example){_ARRAY}{_TRAIN}",
    "y": f"{_TRAIN}(y|datay|label|classlabel|target){_ARRAY}{_TRAIN}",
    "K": f"{_TRAIN}(gram|grammatrix|kernelmatrix|kernelmat|kmat|kmatrix|ktrain)",
    "C": "c|cost|boxconstraint|c(param|value|penalty)|penaltyc",
    "lambda": "(reg|l2)?(lam|lamb|lambd|lambda+|lamda|lmb|lmbd|lmbda|lmd|lmda|lbd|lbda)"
    "(1|reg|param|parameter|val|value)?|reg|regparam|λ",
    "sigma": "(rbf|kernel)?(sigma|sig|σ)",
    "kernel_function": "kernel(f|fn|fun|func|function)",
}
# How a method is tuned. Such a parameter is never suggested as a part of the problem.
_TUNING = (
    r"tol|eps|iter|pass|epoch|step|rate|max|batch|seed|random|verbose|debug|init|^(lr|eta|t|.0)$"
)
_OF_THE_KERNEL = {
    "kernel": "kern",
    "gamma": "gam",
    "sigma": "sig|width|theta",
    "degree": "deg|power|^[pd]$",
    "coef0": "coef|^r$",
}
KERNEL_NAMES = {name: name for name in ("linear", "rbf", "poly")} | {
    "lin": "linear",
    "gaussian": "rbf",
    "gauss": "rbf",
    "polynomial": "poly",
}


def meaning(name: str) -> str:
    """The placeholder that a parameter of this name usually takes, or ""."""
    bare = bare_name(name)
    return next((part for part, pattern in _PATTERNS.items() if re.fullmatch(pattern, bare)), "")


def could_take(name: str, placeholder: str) -> bool:
    """Whether it is worth suggesting for that placeholder. Nothing is bound by this."""
    bare = bare_name(name)
    if placeholder in _OF_THE_KERNEL:
        return re.search(_OF_THE_KERNEL[placeholder], bare) is not None
    if placeholder == "y" and bare == "t":  # for targets; but T is a number of steps
        return True
    return not any(re.search(pattern, bare) for pattern in (_TUNING, *_OF_THE_KERNEL.values()))
