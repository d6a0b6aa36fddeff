"""Rewrite typed mathematics, in Unicode or LaTeX, in one spelling (left: input, right: output).

    −  ×  ·  **              -  *  *  ^
    α₁²  \\alpha_{1}^{2}      α1^(2)  α1^{2}
    ½  1½  \\frac12           frac{1}{2}  frac{3}{2}  frac{1}{2}
    sqrt  \\sqrt              √
    ||w||  \\|w\\|             ‖w‖
    a LaTeX matrix           [1, 2; 3, 4]

Line numbers do not change, so that a message can name the line that the user typed.
"""

import re
import unicodedata

GREEK = {
    "alpha": "α", "beta": "β", "epsilon": "ε", "zeta": "ζ", "theta": "θ", "eta": "η",
    "lambda": "λ", "mu": "μ", "xi": "ξ", "phi": "φ",
}  # fmt: skip
_COMMANDS = GREEK | {
    "varepsilon": "ε", "varphi": "φ", "Phi": "φ", "sum": "Σ", "infty": "∞", "exp": "exp",
    "frac": "frac", "dfrac": "frac", "tfrac": "frac", "sqrt": "√", "cdot": "*", "times": "*",
    "div": "/", "pm": "±", "approx": "≈", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "in": "∈",
    "top": "T", "intercal": "T", "ast": "*", "star": "*", "to": "→", "rightarrow": "→",
    "Vert": "‖", "lVert": "‖", "rVert": "‖", "langle": "(", "rangle": ")", "min": "min",
    "max": "max", "quad": " ", "qquad": " ",
}  # fmt: skip
_UNSEEN = re.compile(r"left|right|[bB]igg?[lr]?|displaystyle")
_STYLE = r"\\(?:math[a-z]{2,3}|text[a-z]{0,2}|boldsymbol|bm|vec|operatorname|boxed)(?![a-z]) *"
_MATRIX = re.compile(
    r"\\begin\{(?:[pb]?matrix|smallmatrix|array\}\{[lcr| ]*)\}((?:(?!\\begin).)*?)\\end\{\w+\}",
    re.DOTALL,
)
_CHARACTERS = str.maketrans(
    dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("·×⋅∙∗•", "*")
    | dict.fromkeys("⁄∕÷", "/")
    | dict.fromkeys("≦⩽", "≤")
    | dict.fromkeys("≧⩾", "≥")
    | dict.fromkeys("⎡⎢⎣⎛⎜⎝", "[")
    | dict.fromkeys("⎤⎥⎦⎞⎟⎠", "]")
    | dict.fromkeys("$`\u200b\u200e\u200f\u2061\u2062\u20d7\ufeff", "")
    | {"⟨": "(", "⟩": ")", "∥": "‖", "∑": "Σ", "≃": "≈", "≅": "≈", "⊤": "T", "\t": " "}
    | {"′": "'", "’": "'", "‘": "'", "“": '"', "”": '"', "ɑ": "α", "⍺": "α", "、": ","}
)
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\|\|?", "‖"),
        (r"‖_(?:2|\{2\})", "‖"),
        (r"\^(?:\*|\{\*\})", ""),  # Drop the star that marks an optimum, as in w^*.
        (r"(?<=\S)\*\*(?=[-(\d])| \*\* ", "^"),
        (r"(?i)(?:(?:np|numpy|math)\.)?sqrt *|√ +", "√"),
        (r"(?:(?:np|numpy)\.)?(?:array|float64|int64)(?=\()|(?:np|numpy|math)\.", ""),
        (r"frac *(\d) *(\d)", r"frac{\1}{\2}"),
        (r"frac *(\d)", r"frac{\1}"),
        (r"(frac) +(?=\{)|(\}) +(?=\{\d+\})", r"\1\2"),
        # Li Hang's textbook writes coordinate 1 of x as x^{(1)}.
        (r"(?<=[xzw])\^\{\((\d+)\)\}", r"_{\1}"),
        (r"(?<=[^\W\d_])(\^(?:\d|\{\d+\}))(_(?:\d+|\{\d+\}))", r"\2\1"),
        (r"(?<=[^\W\d_])_(?:\{(\d+)\}(?!\d)|(\d+))", r"\1\2"),
        (r"(^|[=:] *)<([^<>=\n]*)>", r"\1(\2)"),  # a vector in angle brackets
        (r"<=", "≤"),
        (r">=", "≥"),
        (r"\+/-", "±"),
        (r"~=|=~|≈~|~", "≈"),
        (r":=|==", "="),
    )
]


def respell(text: str) -> str:
    text = re.sub(r"([⁰¹²³⁴-⁹]{1,9})[⁄/]([₀-₉]{1,9})", r"frac{\1}{\2}", text)
    text = re.sub(r"frac\{[⁰¹²³⁴-⁹]+\}\{[₀-₉]+\}", lambda found: _full_size(found[0]), text)
    text = re.sub(r"((?<![\d.])\d{1,9} ?)?([¼-¾⅐-⅞])", _vulgar_fraction, text)
    text = re.sub("[₀-₉]+", lambda found: f"_{{{_full_size(found[0])}}}", text)
    text = re.sub("⁽[⁰¹²³⁴-⁹]+⁾", lambda found: f"^{{{_full_size(found[0])}}}", text)
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", lambda found: f"^({_full_size(found[0])})", text)
    text = _full_size(text.replace("ᵀ", "^T")).translate(_CHARACTERS)
    if "\\" in text:
        text = _without_latex(text)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _full_size(text: str) -> str:
    """Replace special characters by ordinary ones: ² by 2, 𝑤 by w, a Chinese comma by a comma."""
    return unicodedata.normalize("NFKC", text)


def _vulgar_fraction(found: re.Match[str]) -> str:
    top, bottom = map(int, _full_size(found[2]).split("⁄"))
    return f"frac{{{int(found[1] or 0) * bottom + top}}}{{{bottom}}}"


def _without_latex(text: str) -> str:
    def matrix(found: re.Match[str]) -> str:
        rows = re.sub(r"\\\\(?:\[\w+\])?", ";", found[1]).replace("&", ",")
        return f"[{rows}]"

    def command(found: re.Match[str]) -> str:
        return "" if _UNSEEN.fullmatch(found[1]) else _COMMANDS.get(found[1], found[0])

    text = _MATRIX.sub(matrix, text)
    text = re.sub(r"\\\\|\\(?:begin|end)\{(?:align|equation|gather)\w*\*?\}|\\[()\[\]!]", "", text)
    text = re.sub(r"\\[,;: ]", " ", text.replace("&", ""))
    text = re.sub(rf"{_STYLE}(?:\{{([^{{}}]*)\}})?", r"\1", text)
    text = re.sub(r"\\([{}|_])", r"\1", text)
    return re.sub(r"\\([A-Za-z]+)", command, text)
