"""Extract the text of a student's HTML, which comes from Word or a course site's text box."""

from collections import Counter
from html.parser import HTMLParser

_LEFT_OUT = ("s", "del", "strike", "title", "style", "script", "math")  # crossed out, or not text
_AT_THE_START = {"br": "\n", "sup": "^{"}
_AT_THE_END = dict.fromkeys(("p", "li", "div", "h1", "h2", "h3", "h4", "h5", "h6"), "\n")
_AT_THE_END["sup"] = "}"


class PageReader(HTMLParser):
    """Turns HTML into `text`. A superscript 2 becomes ^{2}, and a table row "| b | -2 |"."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.has_pictures = False
        self._pieces: list[str] = []
        self._cells: list[list[str]] = []  # the pieces of each cell, in the row that is being read
        self._depth: Counter[str] = Counter()  # how many of each tag are open
        self.feed(page)
        self.close()
        self._end_row()
        self.text = "".join(self._pieces)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._depth[tag] += 1
        if tag in ("img", "math"):
            self.has_pictures = True
        elif tag in ("td", "th"):
            self._cells.append([])
        self.handle_data(_AT_THE_START.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._depth[tag] = max(self._depth[tag] - 1, 0)
        if tag == "tr":
            self._end_row()
        self.handle_data(_AT_THE_END.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if data and not any(self._depth[tag] for tag in _LEFT_OUT):
            (self._cells[-1] if self._cells else self._pieces).append(data)

    def _end_row(self) -> None:
        """Add a table row to the text.

        If a cell has several lines, or the first has an equation, the table is only for layout.
        Each cell then becomes its own line.
        """
        cells = ["".join(cell).strip() for cell in self._cells]
        is_layout = any("\n" in cell for cell in cells) or (cells and "=" in cells[0])
        if is_layout or len(cells) == 1:
            self._pieces += [f"{cell}\n" for cell in cells]
        elif cells:
            self._pieces.append(f"| {' | '.join(cells)} |\n")
        self._cells = []
