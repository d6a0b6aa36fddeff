"""Output for people. A `Document` is built once, and shown in a terminal, as HTML or as LaTeX."""

from qp_svm.display.document import (
    Block,
    Code,
    Contents,
    Document,
    Figure,
    Fold,
    Formula,
    Heading,
    Inline,
    Math,
    Matrix,
    Paragraph,
    Strong,
    Table,
    prose,
    say,
)
from qp_svm.display.html import to_html, to_html_fragment
from qp_svm.display.latex import to_latex
from qp_svm.display.summary import plot_truth, truth_html
from qp_svm.display.terminal import Page, print_document, to_text

__all__ = [
    "Block",
    "Code",
    "Contents",
    "Document",
    "Figure",
    "Fold",
    "Formula",
    "Heading",
    "Inline",
    "Math",
    "Matrix",
    "Page",
    "Paragraph",
    "Strong",
    "Table",
    "plot_truth",
    "print_document",
    "prose",
    "say",
    "to_html",
    "to_html_fragment",
    "to_latex",
    "to_text",
    "truth_html",
]
