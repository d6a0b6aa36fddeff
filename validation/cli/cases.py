"""Which cases `qp-svm check` runs: DATA, saved cases or the suite, and as which problem."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from qp_svm.errors import BadInput
from validation.cases import Case, load_cases
from validation.cases.case import FORMULATION, formulation
from validation.cli.options import DataOptions, Loaded

_OF_THE_SUITE = (*FORMULATION, "C", "nu", "epsilon", "class_weight")


def gather(
    data: DataOptions,
    stored: Path | None,
    multiclass: bool,
    implied: Mapping[str, Any],
    every_kind: bool,
    built_in: Callable[..., list[Case]],
) -> tuple[Loaded | None, list[Case]]:
    """`implied` is the solver's own problem. `every_kind` makes --svm all the default.

    `built_in` gives the chosen suite, for the keywords of `suite` that state a problem.
    """
    if data.given:
        if stored is not None or multiclass:
            raise BadInput(f"give DATA or {'--cases' if stored else '--multiclass'}, not both")
        loaded = data.load(implied)
        name = "points" if loaded.source is None else loaded.source.name
        return loaded, [Case(name, "", loaded.problem)]

    _refuse_options_for_data(data)
    said = {name for name in _OF_THE_SUITE if getattr(data, name) is not None}
    is_unsaid = not (said or multiclass)
    if stored is None:
        if every_kind and is_unsaid and not implied:
            return None, built_in(svm="all")
        return None, built_in(**_kind(data, said, implied), multiclass=multiclass or None)

    cases = load_cases(stored)
    if "C" in said and {case.problem.C for case in cases} == {float(data.said()["C"])}:
        said.remove("C")  # They were saved with this C, which qp-svm.toml may still give.
    if said - FORMULATION.keys():
        raise BadInput("saved cases keep their own C, ν, ε and class weights")
    if is_unsaid:
        return None, cases if every_kind else _of_one_kind(cases)
    kind = _kind(data, said, implied)
    return None, cases if kind == {"svm": "all"} else _saved_as(cases, kind, multiclass)


def _refuse_options_for_data(data: DataOptions) -> None:
    rest = replace(data, **dict.fromkeys((*_OF_THE_SUITE, "kernel")))  # type: ignore[arg-type]
    for field in fields(rest):
        if getattr(rest, field.name) != field.default:
            raise BadInput(
                f"--{field.name.replace('_', '-')} needs DATA: each case has its own rows and "
                "kernel, and --kernel selects"
            )


def _kind(data: DataOptions, said: set[str], implied: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `suite` that state the problem. With --svm all, only those that were said."""
    kind = {k: v for k, v in data.parameters(implied).items() if k in (*_OF_THE_SUITE, "gamma")}
    return {name: kind[name] for name in said} if kind.get("svm") == "all" else kind


def _of_one_kind(cases: list[Case]) -> list[Case]:
    """A solver that was written for some of the cases must not be handed the others unasked."""
    if len(kinds := _kinds(cases)) > 1:
        raise BadInput(
            f"the saved cases are of several problems ({'; '.join(kinds)}): choose one with --svm, "
            "--intercept, --loss and --multiclass, or run them all with --svm all"
        )
    return cases


def _saved_as(cases: list[Case], kind: dict[str, Any], multiclass: bool) -> list[Case]:
    wanted = {name: kind.get(name, FORMULATION[name]) for name in ("svm", "intercept", "loss")}
    chosen = [
        case
        for case in cases
        if wanted.items() <= formulation(case.problem).items()
        and case.problem.is_multiclass == multiclass
        and float(kind.get("intercept_scaling", 0)) in (0, case.problem.intercept_scaling)
    ]
    if not chosen:
        raise BadInput(f"no saved case is of that problem, but of: {'; '.join(_kinds(cases))}")
    return chosen


def _kinds(cases: list[Case]) -> list[str]:
    problems = [case.problem for case in cases]
    names = (p.formulation_name + (", multiclass" if p.is_multiclass else "") for p in problems)
    return sorted(set(names))
