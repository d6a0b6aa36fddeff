"""scikit-learn's own SVM tests, from the installed package, with our estimators swapped in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

import smo

DIFFERENCES = {
    "probability is not deprecated": ["test_svm.test_probability_raises_futurewarning"],
    "negative weights": [
        "test_svm.test_negative_weights_svc_leave_two_labels",
        "test_svm.test_negative_weight_equal_coeffs",
    ],
    "sparse input that it refuses": ["test_svm.test_bad_input", "test_svm.test_sparse_precomputed"],
    "kernel functions": ["test_svm.test_svr_errors", "test_svm.test_custom_kernel_not_array_input"],
    "a ν that leaves no margin": ["test_svm.test_n_iter_libsvm"],
    "private attributes": ["test_svm.test_tweak_params"],
    "the wording of errors": ["test_svm.test_svc_nonfinite_params"],
}


@pytest.mark.skipif(not sklearn.__version__.startswith("1.9."), reason="the list is of 1.9's tests")
def test_only_the_known_differences_fail(tmp_path):
    paths = os.pathsep.join(map(str, [Path(__file__).parent, Path(smo.__file__).parents[1]]))
    modules = "sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"
    options = "-p", "swap_plugin", "-p", "no:cacheprovider", "--tb=no", "--pyargs"
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "pytest", *options, *modules],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        encoding="utf-8",
    )
    outcome = json.loads(run.stdout.splitlines()[-1])
    assert set(outcome["failed"]) == {name for names in DIFFERENCES.values() for name in names}
    assert len(outcome["passed"]) >= 40
