"""Show one SMO step: each formula with its numbers, and a picture of the pair's bounds."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qp_svm.display import Block, Figure, Formula, prose, say
from qp_svm.display.drawing import BLUE, TRUE, WRONG
from qp_svm.display.numbers import Number, factor, label, number
from qp_svm.display.terminal import math_text
from validation.coursework.trace.record import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FARTHEST = 20  # the picture shows values up to this many times the pair's largest α


def noise_as_zero(E: Number) -> str:
    """Write an error E or a b. A float such as 1e-16 is a rounding error, and is shown as 0."""
    return number(0 if isinstance(E, float) and abs(E) < 1e-13 else E)


def _term(x: Number) -> str:
    return factor(number(x))


class StepPage:
    def __init__(self, trace: Trace, place: int, eta_sign: int) -> None:
        self.trace, self.eta_sign, self.entry = trace, eta_sign, trace.entries[place]
        self.step = step = self.entry.step
        self.old_b = (trace.entries[place - 1].step if place else trace.start).b
        self.i, self.j = step.i + 1, step.j + 1
        self.y_i, self.y_j = (int(trace.problem.y[k]) for k in (step.i, step.j))
        self.C_i, self.C_j = (trace.start.C[k] for k in (step.i, step.j))
        K_i, K_j = trace.start.K(step.i), trace.start.K(step.j)
        self.K_ii, self.K_ij, self.K_jj = K_i[step.i], K_i[step.j], K_j[step.j]

    def blocks(self, with_box: bool) -> Iterator[Block]:
        step, entry = self.step, self.entry
        if with_box:
            ends = f"[{number(step.L)}, {number(step.H)}]"
            caption = f"The box leaves $α_{self.j}$ the range $[L, H] = {ends}$."
            yield Figure(self.draw_box, prose(caption), is_aside=True)
        lines = [*self._errors(), *self._ends(), self._eta(), *self._alphas()]
        lines += self._intercepts() if step.moved else []
        lines.append(f"W = {number(entry.objective)}")
        if entry.distance is not None:
            lines[-1] += f",  W^* − W = {number(entry.distance)}"
        yield Formula("\n".join(lines))
        if not step.moved:
            why = "$L = H$" if step.L == step.H else "the pair is at its best already"
            yield say(f"Nothing moves, since {why}; $b$ stays as it was.")

    def _errors(self) -> Iterator[str]:
        for k, y, E in ((self.i, self.y_i, self.step.E_i), (self.j, self.y_j, self.step.E_j)):
            working = f"{noise_as_zero(E + y)} − {_term(y)}"
            yield f"E_{k} = f(x_{k}) − y_{k} = {working} = {noise_as_zero(E)}"

    def _ends(self) -> Iterator[str]:
        step = self.step
        old_i, old_j = number(step.alpha_i_old), number(step.alpha_j_old)
        C_i, C_j = number(self.C_i), number(self.C_j)
        if self.y_i != self.y_j:
            low, high, labels = f"{old_j} − {old_i}", f"{C_i} + {old_j} − {old_i}", "≠"
        else:
            low, high, labels = f"{old_i} + {old_j} − {C_i}", f"{old_i} + {old_j}", "="
        yield f'L = max(0, {low}) = {number(step.L)},  "as" y_{self.i} {labels} y_{self.j}'
        yield f"H = min({C_j}, {high}) = {number(step.H)}"

    def _eta(self) -> str:
        K_ii, K_ij, K_jj = map(_term, (self.K_ii, self.K_ij, self.K_jj))
        working = (
            f"{K_ii} + {K_jj} − 2×{K_ij}" if self.eta_sign > 0 else f"2×{K_ij} − {K_ii} − {K_jj}"
        )
        return f"η = {working} = {number(self.eta_sign * self.step.eta)}"

    def _alphas(self) -> Iterator[str]:
        step, name = self.step, f"α_{self.j}"
        old, new = number(step.alpha_j_old), number(step.alpha_j)
        if step.alpha_j_unclipped is None:
            yield f'{name} = {new},  "the better end of" [L, H]:  "no peak between"'
        else:
            errors = f"{noise_as_zero(step.E_i)} − {factor(noise_as_zero(step.E_j))}"
            change = f"{{({label(self.y_j)})({errors})}}/{{{_term(self.eta_sign * step.eta)}}}"
            sign = "+" if self.eta_sign > 0 else "−"
            yield f"{name} = {old} {sign} {change} = {number(step.alpha_j_unclipped)}"
            if step.alpha_j_unclipped < step.L or step.alpha_j_unclipped > step.H:
                end = "L" if step.alpha_j_unclipped < step.L else "H"
                yield f'{name} = {end} = {new}  "after clipping"'
        yield (
            f"α_{self.i} = {number(step.alpha_i_old)} − ({label(self.y_i)})({label(self.y_j)})"
            f"({new} − {old}) = {number(step.alpha_i)}"
        )

    def _intercepts(self) -> Iterator[str]:
        step = self.step
        move_i = f"({label(self.y_i)})({number(step.alpha_i - step.alpha_i_old)})"
        move_j = f"({label(self.y_j)})({number(step.alpha_j - step.alpha_j_old)})"
        for name, E, K_i, K_j, b in (
            ("b_1", step.E_i, self.K_ii, self.K_ij, step.b1),
            ("b_2", step.E_j, self.K_ij, self.K_jj, step.b2),
        ):
            yield (
                f"{name} = {noise_as_zero(self.old_b)} − {factor(noise_as_zero(E))} "
                f"− {move_i}({number(K_i)}) − {move_j}({number(K_j)}) = {noise_as_zero(b)}"
            )
        choice, why = "{b_1 + b_2}/{2}", '"as both are at a bound"'
        if 0 < step.alpha_i < self._bound_as_stored(self.C_i):
            choice, why = "b_1", f'"as" 0 < α_{self.i} < C'
        elif 0 < step.alpha_j < self._bound_as_stored(self.C_j):
            choice, why = "b_2", f'"as" 0 < α_{self.j} < C'
        yield f"b = {choice} = {noise_as_zero(step.b)},  {why}"

    def _bound_as_stored(self, C: Number) -> Number:
        """Return C as the trace stores it. In floats, an α at its bound is the float nearest C."""
        return float(C) if isinstance(self.step.b, float) else C

    def draw_box(self, ax: "Axes") -> None:
        """Draw the box 0 ≤ α ≤ C and the step. α_j is horizontal, so L and H are on that axis."""
        step, slope = self.step, -self.y_i * self.y_j
        old, new, L, H = map(float, (step.alpha_j_old, step.alpha_j, step.L, step.H))
        C_i, C_j = float(self.C_i), float(self.C_j)
        peak = new if step.alpha_j_unclipped is None else float(step.alpha_j_unclipped)

        def on_line(alpha_j: float) -> tuple[float, float]:
            return alpha_j, float(step.alpha_i_old) + slope * (alpha_j - old)

        size = max(*on_line(old), *on_line(new)) or min(C_i, C_j, abs(peak) or 1.0)
        near = [x for x in (0, size, C_i, C_j, H, *on_line(peak)) if abs(x) <= _FARTHEST * size]
        room = (max(near) - min(near)) * (0.14 if max(C_i, C_j) in near else 0.3)
        low, high = min(near) - room / 2, max(near) + room
        far = 3 * high - low  # a position out of view, used in place of ∞
        right, top = min(C_j, far), min(C_i, far)
        ax.fill([0, right, right, 0], [0, 0, top, top], color=BLUE, alpha=0.12, lw=0)
        ax.plot([0, right, right, 0, 0], [0, 0, top, top, 0], color=BLUE, lw=0.8)
        ax.axline(on_line(old), slope=slope, color=TRUE, lw=0.7, ls="dotted")
        ax.plot(*zip(on_line(L), on_line(min(H, far)), strict=True), color=TRUE, lw=2)
        ax.plot(*on_line(old), "o", mfc="white", mec=TRUE, ms=9, label="old")
        ax.plot(*on_line(new), "o", color=BLUE, ms=6, label="new")
        if peak != new and low < min(on_line(peak)) and max(on_line(peak)) < high:
            ax.plot(*on_line(peak), "x", color=WRONG, ms=7, mew=1.5, label="unclipped")
        ends = {L: "L", H: "H"}
        if (high - low) / 20 >= H - L:  # too close for two labels
            ends = {H: "L, H" if L < H else "L = H"}
        ends = {x: name for x, name in ends.items() if x < high}
        for x in ends:
            ax.plot([x, x], [on_line(x)[1], high], color=TRUE, lw=0.5, ls="dashed")
        ax.secondary_xaxis("top").set_xticks(list(ends), list(ends.values()))
        names = (math_text(f"α_{k}") for k in (self.j, self.i))
        ax.set(xlim=(low, high), ylim=(low, high), xlabel=next(names), ylabel=next(names))
        ax.set_aspect("equal")
        ax.locator_params(nbins=4)
        style = {"frameon": False, "handletextpad": 0.1, "columnspacing": 0.6, "fontsize": 9}
        ax.figure.legend(loc="outside lower center", ncols=3, **style)
