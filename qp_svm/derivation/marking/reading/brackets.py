"""Where the brackets are in a line."""

import re
from itertools import accumulate

_STEP = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


def depths(text: str) -> list[int]:
    """How many brackets are open before each character, and at the end."""
    return list(accumulate((_STEP.get(character, 0) for character in text), initial=0))


def open_brackets(text: str) -> int:
    """Count the brackets that are still open at the end of the text."""
    return sum(step * text.count(bracket) for bracket, step in _STEP.items())


def up_to_its_closer(text: str) -> str:
    """Cut the text at the first closing bracket that has no opening one: "1) and 2" gives "1"."""
    depth = 0
    for bracket in re.finditer(r"[()\[\]{}]", text):
        depth += _STEP[bracket[0]]
        if depth < 0:
            return text[: bracket.start()]
    return text


def split_outside_brackets(pattern: str, text: str) -> list[str]:
    depth, pieces, start = depths(text), [], 0
    for found in re.finditer(pattern, text):
        if depth[found.start()] <= 0:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [*pieces, text[start:]]
