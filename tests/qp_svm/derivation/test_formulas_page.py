import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs" / "formulas.md"


def test_every_name_in_the_table_of_formulas_exists():
    names = re.findall(r"`(\w+(?:\.\w+)+)`", PAGE.read_text("utf-8"))
    assert len(names) > 15
    for name in names:
        assert pkgutil.resolve_name(name)
