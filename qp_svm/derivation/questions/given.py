"""A classifier that an exercise gives: w and b, the boundary's equation, or multipliers α."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qp_svm.data.arrays import Numbers, read_scalar
from qp_svm.data.limits import require_at_most
from qp_svm.derivation.algebra import Polynomial, Real
from qp_svm.derivation.feature_map import coordinates
from qp_svm.derivation.questions.predictions import expansion
from qp_svm.derivation.setting import Setting
from qp_svm.display.numbers import Number, datum
from qp_svm.errors import BadInput
from qp_svm.kernels import kernel_sum

PARTS = ("w", "b", "alpha", "boundary")
MAX_CELLS = 1_000_000  # the data is multiplied in fractions, which is slow
_ROUNDING = 1e-12  # a float f counts as 0 or ±1 if its relative distance from that is below this


class Given:
    """A given classifier f(x) = w·φ(x) + b. If α is given, a missing w or b is computed from it.

    If the feature map φ_k = √weight_k p_k is known, w is stored as u_k = √weight_k w_k. Then f = Σ
    u_k p_k + b, and the u_k are fractions even when w has square roots.
    """

    def __init__(self, s: Setting, parts: Mapping[str, Any]) -> None:
        problem, self.s = s.problem, s
        _require_known_parts(parts)
        require_at_most("cells", problem.n_rows * problem.n_features, MAX_CELLS, "a given model")
        self.weights = (
            s.feature_map.weights if s.feature_map else [Fraction(1)] * problem.n_features
        )
        self.alpha = self.coef = None
        if "alpha" in parts:
            self.alpha = list(map(_number, _vector(parts["alpha"], "alpha", problem.n_rows)))
            self.coef = [alpha * y for alpha, y in zip(self.alpha, s.y, strict=True)]
        self.u, b = self._read_u_and_b(parts)
        self.w_is_given, self.b_is_given = self.u is not None, b is not None

        given = [*(self.alpha or ()), *(self.u or ()), b or 0]
        self.in_decimals = any("." in datum(x) for x in given)

        # g is f − b on the training points, and alpha_g is the g that α gives.
        points = problem.exact.points
        self.alpha_g = expansion(problem, self.coef, points) if self.coef else []
        self.g = self._without_b(points) if self.w_is_given else self.alpha_g
        if self.coef and not self.w_is_given and (s.linear or s.feature_map):
            mix = np.array(self.coef, dtype=object) @ self._features(points)
            self.u = list(mix * np.array(self.weights))
        self.b: Number = self._b_from_alpha() if b is None else b
        if s.no_b and self.b:
            raise BadInput("the problem has no intercept, so the model's b must be 0")
        self.margins = [y * self._plus_b(g) for y, g in zip(s.y, self.g, strict=True)]
        used = problem.upper > 0
        self.slack = [max(1 - m, 0) if used[i] else 0 for i, m in enumerate(self.margins)]

    @property
    def w(self) -> list[Number] | None:
        if self.u is None:
            return None
        roots = (_number(Real.root(weight)) for weight in self.weights)
        return [u / root for u, root in zip(self.u, roots, strict=True)]

    @property
    def w_squared(self) -> Number:
        if self.u is None:
            return self.alpha_w_squared
        return sum(u * u / weight for u, weight in zip(self.u, self.weights, strict=True))

    @property
    def alpha_w_squared(self) -> Number:
        """‖w‖² for w = Σ α_i y_i φ(x_i)."""
        square: Any = sum(c * g for c, g in zip(self.coef or (), self.alpha_g, strict=True))
        return max(square, 0)

    @property
    def free(self) -> list[int]:
        """The points whose given α is strictly between its bounds. Each of them determines b."""
        s, alpha = self.s, self.alpha or ()
        return [i for i in s.rows if 0 < alpha[i] < (s.price(i) if s.capped else math.inf)]

    def b_from(self, i: int) -> Number:
        """The b that meets point i's KKT condition with equality."""
        return self.s.y[i] * (1 - self.s.ridge(i) * (self.alpha or ())[i]) - self.g[i]

    def at(self, Z: Numbers) -> list[Number]:
        return list(map(self._plus_b, self._without_b(Z)))

    def in_floats(self, Z: np.ndarray) -> np.ndarray:
        """Return f at the points Z, computed in floats for a picture."""
        if (w := self.w) is None:
            return kernel_sum(self.s.problem, np.array(self.coef, dtype=float), Z) + float(self.b)
        images = self.s.feature_map.images(Z) if self.s.feature_map else Z
        return images @ np.array(w, dtype=float) + float(self.b)

    def _read_u_and_b(self, parts: Mapping[str, Any]) -> tuple[list[Number] | None, Number | None]:
        """Return u (the stored form of w) and b. Each is None if it is not given."""
        u = self._read_w(parts["w"]) if "w" in parts else None
        b = _number(_real(parts["b"], "b")) if "b" in parts else None
        if "boundary" not in parts:
            return u, b
        if u or b is not None:
            raise BadInput("give the model's boundary, or its w and b, but not both")
        return self._read_boundary(parts["boundary"])

    def _read_w(self, w: Any) -> list[Number]:
        problem = self.s.problem
        if not (self.s.linear or self.s.feature_map is problem.kernel):
            raise BadInput(f"with the {problem.kernel_name} kernel, give alpha in place of w")
        pairs = zip(_vector(w, "w", len(self.weights)), self.weights, strict=True)
        return [_number(x * Real.root(weight)) for x, weight in pairs]

    def _read_boundary(self, f: Polynomial) -> tuple[list[Number], Number]:
        """Read u and b from a boundary's equation in x, or in z = φ(x). Its scale is kept."""
        s, count = self.s, len(self.weights)
        if {variable.letter for variable in f.variables} == {"z"}:
            if f.degree > 1:
                raise BadInput("in z, the model's boundary must be linear")
            return self._read_w([f[(z,)] for z in coordinates("z", count)]), _number(f[()])
        features = s.feature_map.polynomials if s.feature_map else []
        if s.linear:
            features = [Polynomial.variable(*x) for x in coordinates("x", s.problem.n_features)]
        # w can be read from the equation only if each feature is one monomial, and all differ.
        terms = [term for p in features for term in p.terms.items()]
        if not terms or not len(terms) == len(dict(terms)) == count:
            raise BadInput(
                "with this kernel a boundary does not give w: give alpha, or with a map, w and b"
            )
        if not set(f.terms) <= {(), *dict(terms)}:
            raise BadInput("the model's boundary has a term that this kernel's f cannot have")
        # The constant term goes into b, and not into a constant feature, where it would add to ‖w‖.
        return [_number(f[m] * c.inverse()) if m else Fraction(0) for m, c in terms], _number(f[()])

    def _features(self, Z: Numbers) -> np.ndarray:
        return self.s.feature_map.table(Z.exact()) if self.s.feature_map else Z.exact()

    def _without_b(self, Z: Numbers) -> list[Number]:
        if self.u is None:
            return expansion(self.s.problem, self.coef or (), Z)
        return list(self._features(Z) @ np.array(self.u, dtype=object))

    def _plus_b(self, g: Number) -> Number:
        f = g + self.b
        if isinstance(f, float):
            whole = max(-1.0, min(1.0, round(f, 0)))
            return whole if abs(f - whole) <= _ROUNDING * math.hypot(g, self.b) else f
        return f

    def _b_from_alpha(self) -> Number:
        """Compute b from α, as the derivation does. If free points disagree, use their mean."""
        s = self.s
        if s.no_b:
            return Fraction(0)
        if not self.alpha or not self.coef:
            raise BadInput("the model has w but no b: add b = 0 if it goes through the origin")
        if s.penalised:
            return s.B_squared * sum(self.coef)
        if free := self.free:
            return sum(map(self.b_from, free)) / len(free)
        from_below = {i: (self.alpha[i] <= 0) == (s.y[i] > 0) for i in s.rows}
        low: Any = [self.b_from(i) for i in s.rows if from_below[i]]
        high: Any = [self.b_from(i) for i in s.rows if not from_below[i]]
        if not (low and high):
            raise BadInput("the model's alpha gives no b, since Σ α y is not 0: give b too")
        ends: list[Any] = [max(low), min(high)]
        return sum(ends) / 2


def _require_known_parts(parts: Mapping[str, Any]) -> None:
    if unknown := set(parts) - set(PARTS):
        raise BadInput(f"a model has w and b, a boundary, or alpha; not {min(unknown)}")
    if not set(parts) - {"b"}:
        raise BadInput("a model needs w and b, a boundary, or alpha")


def _vector(values: Any, name: str, length: int) -> list[Real]:
    is_list = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
    if len(values := values if is_list else [values]) != length:
        raise BadInput(f"the model's {name} needs {length} numbers, and has {len(values)}")
    return [_real(x, name) for x in values]


def _real(value: Any, name: str) -> Real:
    """Read a number exactly as it is written, as `Problem` does: 0.1 is 1/10."""
    return value if isinstance(value, Real) else Real.of(read_scalar(value, f"the model's {name}"))


def _number(x: Real) -> Number:
    return x.low if x.is_rational else float(x.middle)
