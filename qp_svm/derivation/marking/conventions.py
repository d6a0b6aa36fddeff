"""Textbooks define "margin" and "support vector" differently. This holds a course's choice."""

import re
from dataclasses import dataclass

from qp_svm.errors import BadInput


@dataclass(frozen=True)
class Conventions:
    margin_numerator: int = 1  # 1 if the margin is 1/‖w‖, and 2 if it is 2/‖w‖
    support_on_margin: bool = False  # if true, a support vector has y f(x) ≤ 1; if false, α > 0
    asks_for_constraints: bool = False  # whether a dual without its constraints is incomplete

    def numerator(self, step: str) -> int:
        """The k in k/‖w‖, for the step "margin" or "width"."""
        return self.margin_numerator if step == "margin" else 2

    @property
    def support_rule(self) -> str:
        """The words that complete the sentence "The support vectors are the points ..."."""
        return "on the margin or inside it" if self.support_on_margin else "with $α > 0$"


USUAL = Conventions()


def conventions_from(margin_is: str, support_is: str) -> Conventions:
    """Return the conventions that the options --margin-is and --support-is state."""
    margin = re.fullmatch(r"([12])/w", re.sub(r"[|‖ ]", "", margin_is))
    if not margin:
        raise BadInput(f"the margin is 1/w or 2/w, not {margin_is!r}")
    if support_is not in ("alpha", "margin"):
        raise BadInput(f"support vectors are defined by alpha or by margin, not by {support_is!r}")
    return Conventions(int(margin[1]), support_is == "margin")
