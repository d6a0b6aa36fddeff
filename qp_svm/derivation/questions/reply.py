"""The reply to one extra question."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qp_svm.display import Block, Inline, say
from qp_svm.display.pictures import Scene

NO_OPTIMUM = "not answered, since there is no hard margin"


@dataclass(frozen=True)
class Reply:
    title: str
    glance: Mapping[str, Inline]  # the lines that it adds to the summary, by their names
    blocks: list[Block]
    content: Any  # the reply as data, for JSON
    scene: Scene | None = None


def unanswered(title: str, name: str) -> Reply:
    advice = say("There is no hard margin, and so no classifier to ask. Use a finite $C$.")
    return Reply(title, {name: NO_OPTIMUM}, [advice], None)
