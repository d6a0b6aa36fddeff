"""Read what a solver returns or saves, in any of the usual shapes, into one `Answer`.

A "member" is one value or function that the solver returns or keeps, such as `self.alphas`. A
"part" is what we need from it: α, w, b and so on. A "reading" says which member is which part.
"""

from validation.answers.answer import Answer, Returned
from validation.answers.files import load_answer, stated_problem
from validation.answers.model_text import Numbering
from validation.answers.points import new_points
from validation.answers.taking import read_returns, take

__all__ = [
    "Answer",
    "Numbering",
    "Returned",
    "load_answer",
    "new_points",
    "read_returns",
    "stated_problem",
    "take",
]
