"""Data files as people save them: the clean result, or a message that names the cause."""

from validation.readers.dataset import Dataset, Hints
from validation.readers.formats import read_data
from validation.readers.points import read_points

__all__ = ["Dataset", "Hints", "read_data", "read_points"]
