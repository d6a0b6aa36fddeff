"""What a student is told about a wrong step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Slip:
    """A student's mistake, and the words that explain it. Mathematics is between dollar signs."""

    code: str
    message: str
    hint: str  # says where to look, and reveals no right value

    @staticmethod
    def plain(code: str, text: str) -> "Slip":
        """Make a slip whose message reveals no right value, and so is also used as the hint."""
        return Slip(code, text, text)


# These explanations of common mistakes need none of the student's numbers.
_FAMILIAR = {
    "b-sign": "The sign is reversed: here $f(x) = w·x + b$, not $w·x − b$.",
    "dual-sign": "That is the minimum of the dual $D$, and not the primal optimum.",
    "missing-half": "The $½$ in $½‖w‖^2$ is missing.",
    "integer-is-exact": "An integer is taken as exact. Write a rounded value with its decimals.",
    "more-digits": "There are too few digits to tell. Write it exactly, or give the largest "
    "number two significant figures or more, and any others as many places.",
    "rounding": "It follows from your rounded decimals, so it counts as right. With more digits "
    "you would come nearer to the exact value.",
    "last-digits": "It is close, but a decimal must be right in every place written.",
    "labels-in-gram": "That is $y_i y_j K_{ij}$. The Gram matrix has no labels in it.",
    "no-labels": "The labels are missing: each $K_{ij}$ is multiplied by $y_i y_j$.",
    "signed-alpha": "Those have the labels multiplied in. No $α_i$ is negative.",
    "mixed-optima": "Each value occurs in some optimum, but no one optimum has them all.",
    "b-average": "That is the mean over all support vectors. One with $α = C$ cannot give $b$.",
    "missing-slack": "That is $½‖w‖^2$ alone. Add the cost of the slack.",
    "negative-slack": "No slack is negative: $ξ = max(0, 1 − y f(x))$.",
    "mixed-slacks": "Each slack goes with some optimal $b$, but no one $b$ gives them all.",
    "other-optimum": "Those belong to an optimum, but not to the $α$ that you give.",
    "counted-from-0": "Those would be right counting from 0. Here points count from 1.",
    "constraint-sign": "The constraints are added. With $α_i ≥ 0$ and $y_i f(x_i) − 1 ≥ 0$, they "
    "must be subtracted.",
    "missing-mu": "The constraints $ξ_i ≥ 0$ need multipliers $μ_i$ too.",
    "cross-terms": "Each product $α_i α_j$ occurs twice in the double sum, and you count it once.",
    "missing-ridge": "That is the hard margin's dual. Squared slack leaves a term of its own when "
    "$ξ$ is eliminated.",
    "dual-sense": "The sign does not match min or max: one form of the dual is minimised, "
    "and its negative is maximised.",
    "sides": "The boundary is right, but the two classes are on the wrong sides of it.",
}
# These hints replace messages from which the right value would be obvious.
_HINTS = {
    "b-sign": "Check the convention: here $f(x) = w·x + b$.",
    "counted-from-0": "Check the numbering: points count from 1.",
}


def familiar(code: str) -> Slip:
    return Slip(code, _FAMILIAR[code], _HINTS.get(code, _FAMILIAR[code]))


def more_wrong(count: int, what: str) -> str:
    """Return a sentence such as " 2 more of the terms are wrong.", or "" if `count` is 0."""
    return f" {count} more of the {what} {'is' if count == 1 else 'are'} wrong." if count else ""
