"""What each of a solver's parameters stands for, by its name or by the user's `--arg`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from qp_svm.errors import BadInput
from validation.solvers import placeholders
from validation.solvers.binding import Parameter, bind_data
from validation.solvers.names import KERNEL_NAMES, meaning

_FROM_EACH_CASE = ("K", "sample_weight")
# An instance need not keep these, since each case sets them.
_ALWAYS_SET = ("C", *placeholders.KERNEL, *_FROM_EACH_CASE, "seed")


@dataclass(frozen=True)
class Parameters:
    """A solver's parameters apart from those for X and y, with the values that the user gave."""

    solver: str
    args: Mapping[str, Any]  # as the user spelt them
    parameters: Sequence[str] = ()
    required: Sequence[str] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)  # an instance's settings included
    open: bool = False  # whether it takes **kwargs
    lineage: Sequence[str] = ()  # an estimator's
    data: Sequence[Mapping[str, str]] = ({"X": "X", "y": "y"},)  # from `bind_data`
    accepts_sparse: bool = False  # then rows that we hold sparse stay so
    wants_sparse: bool = False  # then all rows are made so
    method: str = ""  # the one that trains an estimator
    then: Sequence[str] = ()  # further methods, which are called with no arguments
    steps: Sequence[Sequence[str]] = ((),)  # the parameters of the function, or constructor and fit
    init_command: str = ""  # that would look for another contract
    other_methods: Sequence[str] = ()  # of a class that has no usual training method

    @classmethod
    def of(cls, solver: str, args: Mapping[str, Any], described: Mapping[str, Any]) -> Self:
        """From what `portable.subject.Subject.describe` gives."""
        fields = dict(described)
        steps = [[Parameter(*p) for p in step] for step in fields.pop("steps")]
        data, kept = bind_data(steps, args), fields.pop("kept")
        rest = [
            [p for p in step if p.name not in bound and p.name.isidentifier()]
            for step, bound in zip(steps, data, strict=True)
        ]
        names = dict.fromkeys(p.name for step in rest for p in step)
        needed = (p.name for step in rest for p in step if p.required)
        required = [name for name in dict.fromkeys(needed) if name not in (kept or ())]
        fields["defaults"] = {n: v for n, v in fields["defaults"].items() if n in names}
        bound = cls(
            solver,
            args,
            list(names),
            required,
            data=data,
            steps=[[p.name for p in step] for step in steps],
            **fields,
        )
        if kept is not None:
            bound._require_kept(rest[0], kept)
        return bound

    def _require_kept(self, settings: Sequence[Parameter], kept: Sequence[str]) -> None:
        """An instance is built anew for each case, from the settings that it keeps."""
        for p in settings:
            if p.name not in {*kept, *self.args, *self.spelling, *_ALWAYS_SET}:
                raise BadInput(
                    f"{self.solver}: the instance does not keep its {p.name}, so give its class"
                )

    def __post_init__(self) -> None:
        """Refuse arguments that no call could satisfy."""
        for name in self.constants:
            if self.spelling.get(name, name) in _FROM_EACH_CASE:
                raise BadInput(
                    f"{name} comes from each case: to give it something else, "
                    f"write --arg {name}={{=VALUE}}"
                )
        unknown = self.args.keys() - {*self.parameters} - self.told.intersection(self.constants)
        unknown -= self.fixed_inside | {name for name in unknown if name.startswith(".")}
        if unknown and not self.open:
            has = ", ".join(self.parameters) or "none"
            raise BadInput(
                f"{self.solver} has no parameter {min(unknown)} (besides X and y it has: {has})"
            )

    @cached_property
    def fixed_inside(self) -> set[str]:
        """The parts of the problem that the user says are fixed in its code, by a constant."""
        parts = {"C", *placeholders.KERNEL}.intersection(self.constants)
        return parts.difference(self.parameters)

    @cached_property
    def expressions(self) -> dict[str, str]:
        """The arguments that are worked out for each case, as Python source."""
        sources = {name: placeholders.as_expression(name, v) for name, v in self.args.items()}
        return {name: source for name, source in sources.items() if source is not None}

    @cached_property
    def constants(self) -> dict[str, Any]:
        return {name: value for name, value in self.args.items() if name not in self.expressions}

    @cached_property
    def asked(self) -> set[str]:
        """The placeholders in the arguments."""
        return {
            name for value in self.args.values() for name in placeholders.placeholders_in(value)
        }

    @cached_property
    def spelling(self) -> dict[str, str]:
        """The placeholder for each parameter that has another name for it, as `lam` or `c`.

        Left at their defaults, they would make a right solver answer another problem.
        """
        free = [name for name in self.parameters if name not in self.expressions]
        claimed = {part for name in self.asked for part in placeholders.parts_told(name)}
        spelling: dict[str, str] = {}
        for placeholder in ("C", "lambda", "sigma", "K", "kernel", "kernel_function"):
            part = placeholders.parts_told(placeholder)[0]
            # The name of a kernel often chooses between one with γ and one with σ.
            is_taken = part in claimed or (placeholder != "sigma" and part in free)
            if placeholder == "kernel_function" and self.defaults.get("kernel") == "<function>":
                is_taken = "kernel" not in free
            found = [name for name in free if self._could_be(name) == placeholder]
            if found and not is_taken:
                spelling[found[0]] = placeholder
                claimed.add(part)
        return spelling

    def _could_be(self, name: str) -> str:
        """The placeholder that its name suggests, if its default is of that kind; or else ""."""
        default, suggested = self.defaults.get(name), meaning(name)
        if "kern" in name.lower() and default == "<function>":
            return "kernel_function"
        if "kern" in name.lower() and str(self.constants.get(name, default)) in KERNEL_NAMES:
            return "kernel"
        if suggested in ("K", "kernel_function"):
            return suggested if default is None else ""
        return suggested if default is None or type(default) in (int, float) else ""

    @cached_property
    def used(self) -> set[str]:
        """The placeholders that it is given, by `spelling` too."""
        return {*self.asked, *self.spelling.values()}

    @cached_property
    def told(self) -> frozenset[str]:
        """What it is told through its data, the placeholders and `spelling`, under our names."""
        used = self.used | {part for bound in self.data for part in bound.values()}
        used |= self.fixed_inside
        return frozenset(part for name in used for part in placeholders.parts_told(name))

    @property
    def conventions(self) -> list[str]:
        """How the parameters were filled that textbooks define in several ways."""
        stated = [
            f"{name} is {placeholders.CONVENTIONS[placeholder]}"
            for name, placeholder in self.spelling.items()
            if placeholder in placeholders.CONVENTIONS
        ]
        meant = placeholders.CONVENTIONS.items()
        return stated + [f"{{{name}}} is {text}" for name, text in meant if name in self.asked]
