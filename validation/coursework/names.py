"""Students' names: as they are listed, as file names, and as cells of a spreadsheet."""

import re
import unicodedata
from pathlib import Path

from qp_svm.errors import BadInput, TooLarge

MAX_STUDENTS = 2000
MAX_NAME_BYTES = 200  # with an extension added, the name still fits any file system
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?= *\.|$)", re.IGNORECASE)


def read_names(path: Path) -> list[str]:
    """Read one name from each line that is not empty. Refuse two that give the same file name."""
    with path.open("rb") as file:
        content = file.read((limit := 2 * MAX_STUDENTS * MAX_NAME_BYTES) + 1)
    if len(content) > limit:
        raise TooLarge(f"{path} is too large for a list of at most {MAX_STUDENTS:,} students")
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 text: save it as that") from None
    found: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(lines, start=1):
        if not (name := " ".join(unicodedata.normalize("NFC", line).split())):
            continue
        if len(name.encode()) > MAX_NAME_BYTES or any(
            unicodedata.category(c) == "Cc" for c in name
        ):
            raise BadInput(f"{path}, line {number}: too long for a name, or not text")
        if (key := match_key(name)) in found:
            raise BadInput(
                f"{path}: {found[key][1]!r} (line {found[key][0]}) and {name!r} (line {number}) "
                "would share a file: add something to one, such as a number"
            )
        found[key] = number, name
    if not 0 < len(found) <= MAX_STUDENTS:
        raise BadInput(f"{path} must list 1 to {MAX_STUDENTS:,} students, one on each line")
    return [name for _, name in found.values()]


def file_stem(name: str) -> str:
    """Turn a name into a file name. A character that is unsafe in a file name becomes _."""
    shown = "".join(char if char.isprintable() else "_" for char in name)
    stem = re.sub(r'[<>:"/\\|?*]|^\.|[. ]$', "_", shown)
    return f"_{stem}" if _WINDOWS_DEVICE.match(stem) else stem


def match_key(name: str) -> str:
    """Return a key that is equal for a name and its file name, such as "Ada Ng" and "ada_ng"."""
    return file_stem(unicodedata.normalize("NFC", name.strip())).casefold().replace(" ", "_")


def name_words(name: str) -> list[str]:
    """Split a name into lower-case words, without accents: "Ng, Ada" gives ada and ng."""
    family, _, given = name.rpartition(",")
    text = unicodedata.normalize("NFKD", f"{given} {family}".casefold())
    letters = "".join(map(_without_stroke, re.sub("[\u0300-\u036f'’‘`ʼʻ]", "", text)))
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split()


def _without_stroke(letter: str) -> str:
    """Turn a letter such as ø, ł or ı into o, l or i, using its Unicode name."""
    name = unicodedata.name(letter, "")
    plain = re.fullmatch(r"LATIN SMALL LETTER (?:DOTLESS )?(\w|AE)(?: WITH .*)?", name)
    return plain[1].lower() if plain else letter


def as_cell(text: str) -> str:
    """Put ' before a text that a spreadsheet would run as a formula, or change (007 becomes 7)."""
    text = re.sub(r";(?=[\s\"]*[=+@-])", ";'", text)  # in some countries ; starts a new cell
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@"))
    is_number = re.fullmatch(r"(?i)[\d.,:/%$() -]+(e[-+]?\d+)?", text)
    stays_as_it_is = re.fullmatch(r"[1-9]\d{0,10}", text)
    return f"'{text}" if is_formula or (is_number and not stays_as_it_is) else text
