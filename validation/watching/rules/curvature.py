"""Check the η = K_ii + K_jj − 2K_ij of an SMO step. The formula or a kernel value may be wrong."""

from itertools import permutations, product

from validation.diagnosis.finding import Finding
from validation.watching.rules.flow import Flow, Number
from validation.watching.rules.pair import Pair
from validation.watching.rules.tolerances import WRONG, among, same
from validation.watching.rules.watch import at, show

_RIDGE = 1e-2  # A right solver may add this much to K, to keep η above 0.


def wrong_eta(flow: Flow, pair: Pair, divisors: list[Number], is_harmful: bool) -> list[Finding]:
    """Report a divisor that is not η.

    Some right solvers divide by another number on purpose. So if the step did no harm, the divisor
    is reported only if it looks like η's formula with a mistake in it.
    """
    if pair.is_flat or any(among(n.value, [pair.eta, pair.eta / 2], WRONG) for n in divisors):
        return []
    fresh = [number for number in divisors if flow.is_fresh(number)]
    if len(fresh) != 1:
        return []
    eta = flow.origin(fresh[0])
    if found := _wrong_kernel(flow, pair, flow.inputs(eta.line), eta.value):
        return found
    if not is_harmful and not _is_slip(eta.value, pair):
        return []
    right = pair.eta
    message = (
        f"η of {pair.name} is {show(eta.value)} and should be ±(K_ii + K_jj − 2K_ij) = "
        f"±{show(right)}."
    )
    return [at(eta.line, "wrong-eta", message, pair.rows, had=eta.value, right=right)]


def _is_slip(eta: float, pair: Pair) -> bool:
    """Return True if `eta` looks like η's formula with a wrong sign, factor or index.

    A multiple of η, or an upper bound on it, is no mistake: it only changes the step's length.
    """
    K_ii, K_jj, K_ij = pair.kernel
    sound = [pair.eta, K_ii + K_jj, K_ii + K_jj + 2 * abs(K_ij), K_ii, K_jj]
    if among(eta, [factor * value for value in sound for factor in (0.5, 1, 2, 3, 4)]):
        return False
    factors = product(range(-2, 3), range(-2, 3), range(-4, 5))
    return any(same(eta, a * K_ii + b * K_jj + c * K_ij) for a, b, c in factors)


def _wrong_kernel(flow: Flow, pair: Pair, inputs: list[Number], eta: float) -> list[Finding]:
    """Look for the right formula a + b − 2c, in which c is not the pair's kernel value."""
    if not 3 <= len(inputs) <= 6:
        return []
    K_ij = pair.kernel[2]
    for a, b, c in permutations(inputs, 3):
        is_formula = among(eta, [a.value + b.value - 2 * c.value])
        if is_formula and not among(c.value, pair.kernel, _RIDGE):
            message = f"The kernel of {pair.name} is {show(c.value)} and should be {show(K_ij)}."
            line = flow.origin(c).line
            return [at(line, "wrong-kernel", message, pair.rows, had=c.value, right=K_ij)]
    return []
