"""The standard form of the dual, and one adapter for each kind of SVM."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qp_svm.errors import BadInput
from qp_svm.formulations.adapter import Formulation, Interval, Readout
from qp_svm.formulations.c_svc import CSVC
from qp_svm.formulations.epsilon_svr import EpsilonSVR
from qp_svm.formulations.nu_svc import NuSVC
from qp_svm.formulations.nu_svr import NuSVR
from qp_svm.formulations.one_class import OneClass
from qp_svm.formulations.standard import StandardForm

if TYPE_CHECKING:
    from qp_svm.problem import Problem

__all__ = ["ADAPTERS", "Formulation", "Interval", "Readout", "StandardForm", "formulation_of"]

ADAPTERS: dict[str, type[Formulation]] = {
    adapter.name: adapter for adapter in (CSVC, NuSVC, EpsilonSVR, NuSVR, OneClass)
}


def formulation_of(problem: Problem) -> Formulation:
    """Return the problem's adapter. With more than two classes, ask for each pair's adapter."""
    if problem.is_multiclass:
        raise BadInput(f"this takes two classes, not {len(problem.classes)}: use problem.pairs")
    return problem.cached(problem.kind)
