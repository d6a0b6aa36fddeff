"""A sweep: each case is run at every combination of some of the solver's own settings."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from qp_svm.errors import BadInput
from validation.cases import Case
from validation.solvers.signature import Signature

MAX_SETTINGS = 256


@dataclass(frozen=True)
class Sweep:
    """The values to try for each of the solver's arguments, such as {"h": [0, 1]}."""

    values: Mapping[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Iterable[Any]] | None, args: Mapping[str, Any]) -> "Sweep":
        """Check the values that the user gave. `args` are the arguments that are not swept."""
        values = {}
        for name, listed in (given or {}).items():
            if isinstance(listed, str) or not isinstance(listed, Iterable):
                raise BadInput(f"the sweep of {name} needs a list of values, not {listed!r}")
            values[name] = list(listed)
            texts = [str(value) for value in values[name]]
            if not texts or "" in texts:
                raise BadInput(f"the sweep of {name} lacks a value: write --sweep {name}=V1,V2")
            if len(set(texts)) < len(texts):
                raise BadInput(f"the sweep of {name} has the same value twice")
            if name in args:
                raise BadInput(f"give {name} with --arg or with --sweep, not both")
        if (count := math.prod(map(len, values.values()))) > MAX_SETTINGS:
            raise BadInput(f"a sweep may have {MAX_SETTINGS} combinations, and this has {count:,}")
        return cls(values)

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Return every combination of the values. If nothing is swept, return [{}]."""
        combinations = itertools.product(*self.values.values())
        return [dict(zip(self.values, one, strict=True)) for one in combinations]

    def variants(self, case: Case) -> list[Case]:
        """Return a copy of the case for each setting. The copies share one proved optimum."""
        if not self.values:
            return [case]
        return [
            replace(case, name=f"{case.name} ({setting_text(setting)})", setting=setting)
            for setting in self.settings
        ]

    def require_same_cases(
        self, signature: Signature, cases: list[Case], precomputed: bool
    ) -> None:
        """Refuse a sweep of a part of the problem, such as C or the kernel.

        Each such value would select other cases, so no case would run at two settings.
        """
        first, *others = (signature.at_setting(setting) for setting in self.settings)
        for other, case in itertools.product(others, cases):
            reasons = [one.why_not(case.problem, precomputed) for one in (first, other)]
            if any(reasons) and not all(reasons):
                raise BadInput(
                    "--sweep is for the solver's own settings, and not for parts of the problem: "
                    f"{case.name} could not be run, since {max(reasons)}"
                )

    def shown_in(self, signature: Signature) -> Signature:
        """Return a signature for the report, which shows all the values, as in m=0.001|100."""
        listed = {name: _Bare("|".join(map(str, own))) for name, own in self.values.items()}
        return signature.at_setting(listed)

    def __str__(self) -> str:
        """Return text such as "m=0.001 and 100, h=0 and 1"."""
        return setting_text({n: " and ".join(map(str, own)) for n, own in self.values.items()})


class _Bare(str):
    """Text that is shown without quotes."""

    __repr__ = str.__str__


def setting_text(setting: Mapping[str, Any]) -> str:
    """Return text such as "m=0.001, h=1"."""
    return ", ".join(f"{name}={value}" for name, value in setting.items())


def without_setting(case: Case) -> str:
    """Return the case's name without an ending such as "(m=100)"."""
    return case.name.removesuffix(f" ({setting_text(case.setting)})")


def in_common(some: Sequence[Mapping[str, Any]], others: Sequence[Mapping[str, Any]]) -> str:
    """Describe how `some` settings differ from the `others`, as in "h=1 and m=1 or 2"."""
    conditions = []
    for name in some[0]:
        values = dict.fromkeys(str(setting[name]) for setting in some)
        if any(str(setting[name]) not in values for setting in others):
            conditions.append(f"{name}={' or '.join(values)}")
    return " and ".join(conditions)
