"""Describe where the parts of an answer are: as text, or as a `--returns` option."""

import re

from validation.answers.answer import Returned
from validation.answers.findings import Sources

WORDS = {
    "alpha": "α",
    "alpha_star": "α*",
    "epsilon": "ε",
    "w+b": "w and then b",
    "b+w": "b and then w",
    "decision_function": "f",
    "predict": "labels",
}


def described(returned: Returned, sources: Sources) -> dict[str, str]:
    if not returned.members:
        return dict.fromkeys(returned.parts, "the model file")
    return {
        part: path if returned.is_listed and not _is_plain(path) else shown(path)
        for part, path in sources.items()
    }


def _is_plain(path: str) -> bool:
    return re.fullmatch(r"-?[\w.]+(\[\d+\]|\(\))*", path) is not None


def shown(source: str) -> str:
    """Return a path as reports show it, such as ".alphas", "−.threshold" or "member 2"."""
    sign, path = ("−", source[1:]) if source.startswith("-") else ("", source)
    if path == "returned":
        return f"{sign}what it returns"
    if re.fullmatch(r"returned(\[\d+\])+", path):
        places = [str(int(index) + 1) for index in re.findall(r"\d+", path)]
        return f"{sign}member {'.'.join(places)}"
    return sign + (path if path.startswith("returned") else f".{path.removeprefix('self.')}")


def in_words(read: dict[str, str]) -> str:
    """Return text such as "α from .alphas, b from −.threshold, labels from .predict"."""
    parts = [f"{WORDS.get(part, part)} from {source}" for part, source in read.items()]
    return ", ".join(parts) or "nothing"


def option_for(returned: Returned, sources: Sources) -> str:
    """Return the `--returns` option for these sources, in double quotes if a shell needs them."""
    listed = dict(sources)
    places = {f"returned[{index}]": "_" for index in range(returned.tuple_length)}
    if len(places) > 1 and listed and set(listed.values()) <= places.keys():
        items = list((places | {path: part for part, path in listed.items()}).values())
    else:
        is_named = {
            part: path in (part, "returned") and not places for part, path in listed.items()
        }
        items = [part if is_named[part] else f"{part}={path}" for part, path in listed.items()]
    text = ",".join(items)
    return f"--returns {text}" if re.fullmatch(r"[\w,=.+-]*", text) else f'--returns "{text}"'
