"""A pytest plugin that puts smo's estimators in place of scikit-learn's, for its own SVM tests.

    PYTHONPATH=tests/smo pytest -p swap_plugin --pyargs sklearn.svm.tests.test_svm

Its last line of output lists the test functions that fitted one of them, as JSON.
"""

import json

import sklearn.svm

import smo
from smo.estimators.base import KernelSVM

for name in "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM":
    setattr(sklearn.svm, name, getattr(smo, name))

running, fitting, failed = [], set(), set()
fit = KernelSVM.fit


def watched_fit(self, X, y, sample_weight=None):
    fitting.update(running)
    return fit(self, X, y, sample_weight)


KernelSVM.fit = watched_fit


def pytest_runtest_setup(item):
    running[:] = [f"{item.path.stem}.{item.originalname}"]


def pytest_runtest_logreport(report):
    if report.failed:
        failed.update(running)


def pytest_unconfigure():
    print(json.dumps({"passed": sorted(fitting - failed), "failed": sorted(failed)}))
