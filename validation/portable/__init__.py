"""The code that runs in the same process as a user's solver.

That process loads this folder by its path, so these files may import only NumPy, the standard
library and each other. They send back "plain data": numbers, text, lists, dictionaries and arrays.
The solver's interpreter may be as old as Python 3.8 with NumPy 1.17, so do not use `dict | dict`,
`isinstance(x, A | B)` or `zip(strict=)` here.
"""
