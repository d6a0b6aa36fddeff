"""What a course means by the words on which textbooks disagree."""

import re
from dataclasses import dataclass

from qp_svm.errors import BadInput


@dataclass(frozen=True)
class Conventions:
    margin_numerator: int = 1  # the margin is 1/‖w‖, or else 2/‖w‖
    support_on_margin: bool = False  # a support vector has y f(x) ≤ 1, or else α > 0
    asks_for_constraints: bool = False  # whether a dual without its constraints is incomplete

    def numerator(self, step: str) -> int:
        """The k in k/‖w‖, for the step "margin" or "width"."""
        return self.margin_numerator if step == "margin" else 2

    @property
    def support_rule(self) -> str:
        """In prose, to follow "the points"."""
        return "on the margin or inside it" if self.support_on_margin else "with $α > 0$"


USUAL = Conventions()


def conventions_from(margin_is: str, support_is: str) -> Conventions:
    """From the words that a user gives."""
    margin = re.fullmatch(r"([12])/w", re.sub(r"[|‖ ]", "", margin_is))
    if not margin:
        raise BadInput(f"the margin is 1/w or 2/w, not {margin_is!r}")
    if support_is not in ("alpha", "margin"):
        raise BadInput(f"a support vector is told by alpha or by margin, not by {support_is!r}")
    return Conventions(int(margin[1]), support_is == "margin")
