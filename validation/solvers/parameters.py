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
    args: Mapping[str, Any]  # the user's --arg values
    parameters: Sequence[str] = ()
    required: Sequence[str] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)  # includes an instance's settings
    open: bool = False  # whether it takes **kwargs
    open_step: int = -1  # the step that gets the keywords which no step names
    lineage: Sequence[str] = ()  # an estimator's class names; see `answers.estimators`
    data: Sequence[Mapping[str, str]] = ({"X": "X", "y": "y"},)  # from `bind_data`
    accepts_sparse: bool = False  # True if sparse data may stay sparse
    wants_sparse: bool = False  # True if all data must be made sparse
    method: str = ""  # the name of an estimator's training method
    then: Sequence[str] = ()  # further methods, which are called with no arguments
    functions: Sequence[str] = ()  # those of the methods that are functions which take the object
    steps: Sequence[Sequence[str]] = ((),)  # the parameters of the function, or constructor and fit
    init_command: str = ""  # the `qp-svm init` command to suggest in messages
    other_methods: Sequence[str] = ()  # a class's public methods, if it has no `fit`

    @classmethod
    def of(cls, solver: str, args: Mapping[str, Any], described: Mapping[str, Any]) -> Self:
        """Build it from the result of `portable.subject.Subject.describe`."""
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
        """Raise BadInput if an instance does not store a setting: we rebuild it for each case."""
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
            names = [name for step in self.steps for name in step if name.isidentifier()]
            has = ", ".join(dict.fromkeys(names)) or "none"
            raise BadInput(f"{self.solver} has no parameter {min(unknown)} (it has: {has})")

    @cached_property
    def fixed_inside(self) -> set[str]:
        """Return the names, such as C, with an --arg but no parameter: constants in its code."""
        parts = {"C", *placeholders.KERNEL}
        if self.constants.get("class_weight") == "balanced":
            parts.add("class_weight")
        # With **kwargs, `sigma` may be any setting. With `gamma`, the width is not fixed.
        if not self.open and "gamma" not in self.parameters:
            parts.add("sigma")
        return parts.intersection(self.constants).difference(self.parameters)

    @cached_property
    def expressions(self) -> dict[str, str]:
        """Return the arguments that are computed for each case, as Python source."""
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
        """Map each parameter with another name, such as `lam` or `c`, to its placeholder.

        If these kept their defaults, a right solver would solve a different problem.
        """
        free = [name for name in self.parameters if name not in self.expressions]
        claimed = {part for name in self.asked for part in placeholders.parts_told(name)}
        spelling: dict[str, str] = {}
        for placeholder in ("C", "lambda", "sigma", "K", "kernel", "kernel_function"):
            part = placeholders.parts_told(placeholder)[0]
            # A solver may have both `gamma` and `sigma`, for different kernels. Then both are
            # filled.
            is_taken = part in claimed or (placeholder != "sigma" and part in free)
            if placeholder == "kernel_function" and self.defaults.get("kernel") == "<function>":
                is_taken = "kernel" not in free
            found = [name for name in free if self._could_be(name) == placeholder]
            if found and not is_taken:
                spelling[found[0]] = placeholder
                claimed.add(part)
        return spelling

    def _could_be(self, name: str) -> str:
        """Return the placeholder that this name suggests, if the default value suits it; or else
        "".
        """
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
        """Return all placeholders that it is given: by --arg, or through `spelling`."""
        return {*self.asked, *self.spelling.values()}

    @cached_property
    def told(self) -> frozenset[str]:
        """Return the parts of the problem that it gets as data or through a placeholder."""
        used = self.used | {part for bound in self.data for part in bound.values()}
        used |= self.fixed_inside
        return frozenset(part for name in used for part in placeholders.parts_told(name))

    @property
    def conventions(self) -> list[str]:
        """Describe how λ and σ were defined, if they are used.

        Textbooks define them in several ways.
        """
        stated = [
            f"{name} is {placeholders.CONVENTIONS[placeholder]}"
            for name, placeholder in self.spelling.items()
            if placeholder in placeholders.CONVENTIONS
        ]
        meant = placeholders.CONVENTIONS.items()
        return stated + [f"{{{name}}} is {text}" for name, text in meant if name in self.asked]
