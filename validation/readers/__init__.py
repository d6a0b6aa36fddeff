"""Data files as people save them: the clean result, or a message that names the cause.

formats         the way in, to delimited, workbook, arff, libsvm, bundles and typed_points
header          whether a table's first row is a header
id_columns      which columns are left out
label_column    which column is the label
cells, table    what a cell's number is
classes         what the labels mean
"""

from validation.readers.dataset import Dataset, Hints, Question
from validation.readers.formats import read_data, read_points

__all__ = ["Dataset", "Hints", "Question", "read_data", "read_points"]
