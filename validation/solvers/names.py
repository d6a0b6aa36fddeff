"""The names that solvers commonly use for X, y, C and the other parts of a problem.

A name is compared in lower case and without underscores.
"""

import re

from validation.portable.names import GRAM_NAMES, bare_name

_TRAIN = "(train|training|tr)?"
_ARRAY = "(s|mat|matin|matrix|arr|array|set|list|vec|vector|data)?"
_PATTERNS = {
    "X": f"{_TRAIN}(x|tx|data|datax|feature|input|point|sample|example){_ARRAY}{_TRAIN}",
    "y": f"{_TRAIN}(y|datay|label|classlabel|target){_ARRAY}{_TRAIN}",
    "K": GRAM_NAMES,
    "C": "c|cost|boxconstraint|c(param|value|penalty)|penaltyc",
    "lambda": "(reg|l2)?(lam|lamb|lambd|lambda+|lamda|lmb|lmbd|lmbda|lmd|lmda|lbd|lbda)"
    "(1|reg|param|parameter|val|value)?|reg|regparam|λ",
    "sigma": "(rbf|kernel)?(sigma|sig|σ)",
    "kernel_function": "kernel(f|fn|fun|func|function)",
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
