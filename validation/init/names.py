"""Guess the meaning of a name. Names are compared in lower case and without underscores."""

import re

from validation.portable.names import bare_name

_SET = "(s|mat|matin|matrix|arr|array|set|list|vec|vector|vectors|data|in|values)?"
_TRAIN = "(train|training|tr|input|class|all)?"

# A parameter's "role" is its meaning: the first key whose pattern matches the whole name. The role
# "count" is a limit on iterations, and "rate" is a step size.
_ROLES = {
    "K": "(train)?(gram|(gram|kernel|k)(mat|matrix)|ktrain)",
    "X": f"{_TRAIN}(x|tx|[xd]tr|datax|feature|feat|input|point|sample|example|attribute){_SET}"
    f"{_TRAIN}|{_TRAIN}(data|df){_SET}{_TRAIN}|train(ing)?(set)?",
    "y": f"{_TRAIN}(y|ytr|ltr|datay|(data|y)?label|target|classe|output|tag){_SET}{_TRAIN}|ytrue",
    "test X": "(test|val|valid|validation)(x|data|set|features?)|(x|data)(test|val|valid)|[dx]te",
    "test y": "(test|val|valid|validation)(y|labels?)|(y|labels?)(test|val|valid)",
    "C": "c|cost|c(param|parameter|value|val|penalty|reg|const|svm)|(penalty|param|const|svm|reg)c",
    "lambda": "(reg|l2)?(lam|lamb|lambd|lambda+|lamda|lmb|lmbd|lmbda|lmd|lmda|lbd|lbda|λ)"
    "(1|reg|param|parameter|val|value)?",
    "nu": "nu|ν",
    "gamma": "(rbf|kernel|k)?(gamma|gama|gam|γ)(rbf|val|value)?",
    "sigma": "(rbf|kernel|k|gauss|gaussian)?(sigma|sig|σ|bandwidth|width|std|var|variance)"
    "(rbf|sq|2|squared)?|lengthscale",
    "degree": "(poly|polynomial|kernel|k)?(degree|deg|power|order|exponent)(poly)?|p|q|polyd",
    "coef0": "(poly|kernel)?(coef0?|coeff0?|const|constant|offset)|r|polyc|c0",
    "kernel setting": "(kernel|kern|k)(param|par|para|parameter|arg|opt|value)|k1",
    "kernel": ".*kern.*|ktup|ktype|ker|koption",
    "rate": ".*(rate|stepsize).*|lr|eta0?|step|lr0|lrinit",
    "count": ".*(iter|pass|epoch|steps|loop|round|maxit|itr|cycle|maxstep|times).*|max[knt]",
    "tolerance": ".*(tol|eps|thresh|precision|accuracy|minlagr|minalpha).*|e|ε",
    "penalty": ".*(reg|penal|box|slack|cost|tradeoff|weightdecay).*|l2|l",
    "model": "model|svm|smo|os|state|clf|classifier|svmmodel",
    "soft": ".*soft.*",
    "other problem": ".*(hard|normali[sz]|standardi[sz]).*",  # a switch that we turn off
    "display": ".*(verbose|plot|visual|show|debug|print|display|draw).*",
    "n_classes": "(n|nb|num|no|number)(of)?(class|classe|label)s?",
    "positive label": "classid|pos(itive)?(label|class)",
    "first errors": "errors|e(rror)?cache",
    "seed": "seed|randomstate|randomseed",
    "batch": ".*batch.*",
    "n_features": "(n|num|no|number)(of)?(feature|dim)s?|(in|input|feature)?(dim|size|dimension)s?"
    "|d",
    "n_rows": "(n|num|no|number)(of)?(sample|row|point|example)s?|m|n",
    "sample_weight": "sampleweights?",
}
# The parts of an answer, with the prefixes and suffixes that authors add: w_best, final_b.
_MARK = "(get|best|final|opt|optimal|star|hat|init|current|sv|svm|support|model|vector|term|val)?"
_PARTS = {
    "w": f"{_MARK}(w|ws|weights?|coef|coefs|coefficients|theta|beta){_MARK}",
    "b": f"{_MARK}(b|bias|intercept|b0|w0|theta0|beta0){_MARK}",
    "minus b": "rho|threshold|offset",
    "alpha": f"{_MARK}(a|α|alphas?|alphs?|lambdas?|lamb?das?|.*lagr.*|.*multipliers?|"
    f"dual(coefs?|vars|variables)?){_MARK}",
    "by-product": ".*(loss|obj|cost|time|sec|iter|gap|err|acc|margin|step|count|rate|norm|epoch|"
    "score|gamma|sigma|tol|eps|lam|lr|eta|fun|slack|infeas|resid|pass|diff|viol|up|low).*|c|n.?|m",
}
_KERNELS = {
    "rbf": "rbf|gauss|radial",
    "poly": "poly|quadratic",
    "linear": "(?<!non)(?<!non-)(linear|^lin(e|kernel)?$|^(kernel)?(dot|inner)(prod|kern|$))",
}


def role_of(parameter: str) -> str:
    """Return the role (such as "X", "C" or "count") of a parameter with this name, or ""."""
    if parameter in ("K", "T"):  # case matters here: k may be a kernel, and t the targets
        return "K" if parameter == "K" else "count"
    return _first_match(_ROLES, parameter)


def part_of(member: str) -> str:
    """Return the part (such as "w" or "b") that a member with this name usually is, or ""."""
    return _first_match(_PARTS, member)


def kernel_of(name: str) -> str:
    """Return the kernel that this word or function name stands for, or ""."""
    word = bare_name(name)
    if " " in name.strip() or re.search("sv[mcr]|plot|test|data|fit|train|predict|solve", word):
        return ""
    return next((kernel for kernel, pattern in _KERNELS.items() if re.search(pattern, word)), "")


def _first_match(patterns: dict[str, str], name: str) -> str:
    word = bare_name(name)
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, word)), "")
