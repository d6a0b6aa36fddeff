"""Read a user's data file. The result is a dataset, or an error that names the cause.

formats         start here: it calls delimited, workbook, arff, libsvm, bundles or typed_points
header          whether a table's first row is a header
id_columns      which columns are left out
label_column    which column is the label
cells, table    how the text of a cell becomes a number
classes         what the labels mean
"""

from validation.readers.dataset import Dataset, Hints, Question
from validation.readers.formats import read_data, read_points

__all__ = ["Dataset", "Hints", "Question", "read_data", "read_points"]
