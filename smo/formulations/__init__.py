"""One class for each kind of SVM.

It states the standard form, and reads α and b from its solution.
"""

from smo.formulations.adapter import Formulation
from smo.formulations.c_svc import CSVC
from smo.formulations.nu_svc import NuSVC
from smo.formulations.one_class import OneClass
from smo.formulations.svr import EpsilonSVR, NuSVR

ADAPTERS: dict[str, type[Formulation]] = {
    "c-svc": CSVC,
    "nu-svc": NuSVC,
    "epsilon-svr": EpsilonSVR,
    "nu-svr": NuSVR,
    "one-class": OneClass,
}
