"""Short names for the types that the whole package uses."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

Array: TypeAlias = np.ndarray
Matrix: TypeAlias = Any  # a dense float64 array or a SciPy CSR array; SciPy publishes no types
Precision: TypeAlias = type[np.floating]  # np.float32 or np.float64
Lanes: TypeAlias = Any  # several floats that are processed together: see kernels/lanes.py

# What callers may give:
MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
KernelLike: TypeAlias = str | Callable[[Matrix, Matrix], Matrix]
ClassWeight: TypeAlias = str | Mapping[Any, float] | None
