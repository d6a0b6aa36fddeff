"""Answers in every shape that solvers return or save them, read into one `Answer`."""

from validation.answers.answer import Answer
from validation.answers.files import load_answer
from validation.answers.reading import read_answer

__all__ = ["Answer", "load_answer", "read_answer"]
