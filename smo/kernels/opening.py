"""Choose the kind of `Gram` that suits the kernel and the data."""

import copy

from smo import tuning
from smo.aliases import Matrix
from smo.kernel import Kernel
from smo.kernels.features import FeatureGram
from smo.kernels.gram import Gram
from smo.kernels.layout import narrowed, used_columns
from smo.kernels.linear import LinearGram
from smo.kernels.tabulated import TabulatedGram
from smo.threads import Threads


def open_gram(
    kernel: Kernel, X: Matrix, threads: Threads, Z: Matrix | None = None, balanced: bool = False
) -> Gram:
    """Return K(Z, X), or K(X, X). `balanced` promises Σβ = 0, so a linear K may centre X."""
    if Z is not None:
        return Vectors(kernel, X).against(Z, threads)
    if kernel.name == "linear":
        return LinearGram(kernel, X, threads, balanced)
    return Vectors(kernel, X, threads).gram


class Vectors:
    """The rows X, prepared once so that K(Z, X) is quick to set up for any Z."""

    def __init__(self, kernel: Kernel, X: Matrix, threads: Threads | None = None) -> None:
        threads, self._used = threads or Threads(), None
        self.gram: Gram
        if callable(kernel.name) or kernel.name == "precomputed":
            self.gram = TabulatedGram(kernel, X, threads)
            return
        self._used = used_columns(X)
        X = X if self._used is None else narrowed(X, self._used)
        self.gram = K = FeatureGram(kernel, X, threads, kernel.name == "rbf")
        if kernel.name == "rbf" and kernel.gamma * K.data.sparse_norms.max() > tuning.TOO_STEEP:
            self.gram = TabulatedGram(kernel, X, threads)

    def against(self, Z: Matrix, threads: Threads) -> Gram:
        K = copy.copy(self.gram)
        K.threads = threads
        K.take_rows_from(Z if self._used is None else narrowed(Z, self._used))
        return K
