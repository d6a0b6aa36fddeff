"""The options that state a course's conventions, which `explain` and `sheet` share."""

from typing import Annotated

from validation.cli.options import option

MarginIsOption = Annotated[
    str,
    option("--margin-is", "RULE", "In marking, the margin is 1/w (1/‖w‖, the default) or 2/w."),
]
SupportIsOption = Annotated[
    str,
    option(
        "--support-is",
        "RULE",
        "In marking, support vectors are defined by alpha (α > 0, the default) or by margin (on "
        "the margin or inside it).",
    ),
]
