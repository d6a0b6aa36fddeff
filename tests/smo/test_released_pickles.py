"""Models that releases 0.1.0 and 0.2.0 pickled, with what they predicted then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import smo

RELEASED = Path(__file__).parents[1] / "released"
X = [[0, 0], [1, 1], [0, 1], [1, 0], [2, 2]]


def load(name):
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


def test_a_result_opens_whole():
    result = load("result")
    assert isinstance(result, smo.Result)
    assert result.decision_function([[0.3, 0.6]]) == pytest.approx([0.18754], abs=5e-6)
    assert result.status is smo.Status.CONVERGED
    assert (result.iterations, result.w, result.classes.tolist()) == (23, None, ["a", "b"])
    assert result.objective == pytest.approx(result.alpha.sum() / 2)
    assert result.dual_coef.tolist() == (result.alpha * result.inputs.y).tolist()
    assert result.inputs.X.tolist() == X


def test_an_estimator_opens_whole_and_can_be_fitted_again():
    model = load("svc")
    assert isinstance(model, smo.SVC)
    assert model.decision_function([[0.3, 0.6]]) == pytest.approx([0.18744], abs=5e-6)
    assert model.status_ is smo.Status.CONVERGED
    again = clone(model).fit(X, list("aabba"))
    assert again.get_params() == smo.SVC(C=10, gamma=1).get_params()
    np.testing.assert_array_equal(model.support_vectors_, again.support_vectors_)
    np.testing.assert_allclose(model.dual_coef_, again.dual_coef_, atol=1e-2)


@pytest.mark.parametrize("name", load("every_kernel"))
def test_every_kind_of_model_predicts_as_it_did_and_can_be_saved_again(name):
    saved = load("every_kernel")[name]
    for model in saved["model"], pickle.loads(pickle.dumps(saved["model"])):
        np.testing.assert_allclose(model.decision_function(saved["Z"]), saved["f"], atol=1e-12)
        assert model.predict(saved["Z"]).tolist() == saved["labels"]


VALUES = json.loads((RELEASED / "0.2.0" / "values.json").read_text())


@pytest.mark.parametrize("name", VALUES)
def test_a_model_of_0_2_0_gives_its_recorded_values(name):
    saved = load(f"0.2.0/{name}")
    for model in saved, pickle.loads(pickle.dumps(saved)):
        f = model.predict if "svr" in name else model.decision_function
        np.testing.assert_allclose(f([[0.3, 0.6]]), VALUES[name], atol=1e-12)
        np.testing.assert_allclose(f([[0.3, 0.6]] * 50)[-1:], VALUES[name], atol=1e-12)
