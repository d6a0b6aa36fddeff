import io
import re
import xml.etree.ElementTree as ET
from fractions import Fraction as F

import pytest
from rich.console import Console

from qp_svm import display
from qp_svm.display import (
    Code,
    Contents,
    Document,
    Figure,
    Fold,
    Formula,
    Heading,
    Matrix,
    Paragraph,
    Strong,
    Table,
)
from qp_svm.display.latex import math_latex
from qp_svm.display.mathml import to_mathml
from qp_svm.display.numbers import datum, equals, equals_root, number, root, rows_text, total
from qp_svm.display.terminal import math_text

HOSTILE = "[red]<script>$x^$ \\input{a}_%&#~ \x1b[2J\u202e é长"


def terminal(document, width=200):
    page = io.StringIO()
    display.print_document(document, Console(file=page, width=width))
    return page.getvalue()


@pytest.mark.parametrize(
    ("source", "text", "latex"),
    [
        ("α_12^* = -1/4", "α₁₂* = −1/4", r"\alpha _{12}^{*} = -\frac{1}{4}"),
        ("1/2x_1^2", "(1/2)x₁²", r"\frac{1}{2}x_{1}^{2}"),
        ("{a + b}/{‖w‖}", "(a + b)/‖w‖", r"\frac{a + b}{\Vert w\Vert }"),
        ("2√3x", "2√3 x", r"2\sqrt{3}x"),
        (
            'min_b y "if" 1.5e−07',
            "min[b] y if 1.5e−07",
            r"\min _{b} y\text{ if }1.5{\times}10^{-7}",
        ),
    ],
)
def test_one_formula_in_each_form(source, text, latex):
    assert math_text(source) == text
    assert math_latex(source) == latex


def test_mathml_has_the_formulas_structure():
    tree = ET.fromstring(to_mathml("Σ_i {α_i^2}/{√2} < 1"))
    tags = [element.tag for element in tree.iter() if len(element) and element.tag != "mrow"]
    assert tags == ["math", "munder", "mfrac", "msubsup", "msqrt"]
    assert "".join(tree.itertext()) == "∑iαi2" + "2<1"


@pytest.mark.parametrize("source", ["(a + b", "x_", "{1}/{2"])
def test_an_unfinished_formula_is_refused(source):
    with pytest.raises(ValueError, match="unfinished"):
        math_text(source)


def test_a_long_formula_wraps_and_loses_nothing():
    source = total((k, f"x_{k}") for k in range(2, 40))
    lines = terminal(Document("", [Formula(source)]), width=50).strip().splitlines()
    assert all(len(line) <= 50 for line in lines)
    assert all(line.lstrip().startswith("+ ") for line in lines[1:])
    assert " ".join(" ".join(lines).split()) == math_text(source)
    assert to_mathml(source).count("<wbr>") == 37


@pytest.mark.parametrize(
    ("source", "pieces"),
    [
        ('"subject to" Σ_i α_i y_i = 0,  0 ≤ α_i ≤ C', ["subject to", "∑iαiyi=0,", "0≤αi≤C"]),
        ("a + bb + ccc + dddd + eeeee = 0", ["a", "+bb", "+ccc", "+dddd", "+eeeee=0"]),
    ],
)
def test_a_line_does_not_break_inside_a_short_statement(source, pieces):
    texts = [re.sub("<.*?>", "", piece) for piece in to_mathml(source).split("<wbr>")]
    assert [text.replace("&nbsp;", " ").strip() for text in texts if text] == pieces


def test_a_long_square_can_wrap():
    source = f"({total((k, f'x_{k}') for k in range(2, 10))})^2"
    assert to_mathml(source).count("<wbr>") == 7
    assert math_text(source).endswith("+ 9x₉)²")


def hostile_document():
    label = Figure(lambda ax: ax.set_xlabel("长", parse_math=False), HOSTILE)
    table = Table([HOSTILE], [[Strong(HOSTILE, "bad")]])
    return Document(HOSTILE, [Heading(HOSTILE), Paragraph(HOSTILE), table, Code(HOSTILE), label])


def test_users_text_stays_text_in_the_terminal():
    page = terminal(hostile_document())
    assert page.count("[red]<script>$x^$") == 6
    assert not {"\x1b", "\u202e"} & set(page)


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_in_html():
    page = display.to_html(hostile_document())
    assert page.count("&lt;script&gt;$x^$") == 8
    assert not re.search("<script|<math|\x1b|\u202e", page)


def test_users_text_stays_text_in_latex():
    body = display.to_latex(Document("", [Paragraph(HOSTILE)])).split(r"\begin{document}")[1]
    assert body.isascii()
    assert not re.search(r"\\input|\$|(?<!\\)[_%&#~^]|\x1b", body)
    assert r"\'{e}{[U+957F]}" in body


def test_a_page_is_whole_offline_and_repeatable():
    blocks = [Matrix("K", [["1/2", "−3"]]), Figure(lambda ax: ax.scatter([0, 1], [1, 0]), "")]
    page = display.to_html(Document("Title", blocks))
    assert "<svg" in page
    assert "<mfrac>" in page
    assert not re.search(r"https?:|<link|<script|@import|src=|href=\"[^#]|url\([^#]", page)
    assert page == display.to_html(Document("Title", blocks))


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (number(F(-22, 3)), "−22/3"),
        (number(F(3542485, 10**6)), "3.542485"),
        (number(F(10**400, 3 * 10**399 + 1)), "3.33333"),
        (number(-0.0), "0"),
        (datum(F(51, 10)), "5.1"),
        (equals(F(1, 4)), "= 1/4 = 0.25"),
        (equals(F(22, 3)), "= 22/3 ≈ 7.33333"),
        (equals(F(10**20 + 1, 10**20)), "≈ 1"),
        (root(F(9, 2), -1), "−{3√2}/{2}"),
        (equals_root(F(9, 4)), "= 3/2 = 1.5"),
        (equals_root(F(4 * 10**20 + 1, 10**20)), "≈ 2"),
        (total([(-1, "a"), (0, "b"), (F(1, 2), "c"), (-1, "")]), "−a + 1/2c − 1"),
        (total([(0, "a")]), "0"),
        (rows_text([0, 2, 3]), "rows 1, 3 and 4"),
    ],
)
def test_numbers_as_people_write_them(shown, expected):
    assert shown == expected


def test_a_vector_of_few_but_long_numbers_can_wrap():
    source = f"1/2({', '.join(['0.123456'] * 9)})"
    assert to_mathml(source).count("<wbr>") == 8
    assert math_text(source).startswith("(1/2)(0.123456,")


@pytest.mark.parametrize("typed", ["5.2", "0.028", "1.225", "1/3", "1/15", "7"])
def test_data_is_shown_as_it_is_usually_typed(typed):
    assert datum(F(typed)) == typed


def test_folds_are_listed_on_a_page_and_are_headings_elsewhere():
    folds = [Fold('1. "One"', [Paragraph("first")]), Fold("Two α", [Paragraph("second")], False)]
    document = Document("", [Contents(), *folds])
    page = display.to_html(document)
    assert re.findall('href="#(.*?)"', page) == ["1-one", "two-α"]
    assert re.findall("<details (.*?)>", page) == ['id="1-one" open', 'id="two-α"']
    assert "<nav" not in display.to_html_fragment(document)
    assert terminal(document) == '1. "One"\n\nfirst\n\nTwo α\n\nsecond\n'
    assert "second" in display.to_latex(document)


def test_a_table_too_wide_for_a_phone_names_each_cells_column():
    def page(columns):
        return display.to_html(Document("", [Table(['"a"'] * columns, [["1234567"] * columns])]))

    assert 'data-name="' not in page(3)
    assert page(6).count('data-name="&quot;a&quot;"') == 6
