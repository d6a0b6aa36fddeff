"""What the author tells `qp-svm init` is used, and is not contradicted."""

import pytest

from tests.validation.init.author import ASKED, FAILED, FEW, PASSED, READY

HISTORY = """
def fit(X, y, lam):
    _, w, b = solve_linear(X, y, 1 / (lam * len(y)))
    return np.outer([0, 0.5, LAST], np.r_[w, b]), "done"
"""


@pytest.mark.parametrize(("last", "verdict"), [("1", PASSED), ("1.3", FAILED)])
def test_an_answer_that_init_cannot_find_is_given_with_returns(author, last, verdict):
    source = HISTORY.replace("LAST", last)
    assert author.init(source) == ASKED
    assert "--returns" in author.said
    told = ["--returns", "w+b=returned[0][-1]", "--intercept", "free", "--arg", "lam={lambda}"]
    assert author.init(source, *FEW, *told) == READY, author.said
    assert author.file["returns"] == "w+b=returned[0][-1]"
    assert author.check() == verdict


def test_the_meaning_of_lambda_is_searched_with_the_parts_that_were_given(author):
    source = HISTORY.replace("LAST", "1").replace("lam * len(y)", "2 * lam * len(y)")
    assert author.init(source, *FEW, "--returns", "w+b=returned[0][-1]") == READY, author.said
    assert author.file["arg"]["lam"] == "{lambda} / 2"


def test_a_part_that_is_not_there_is_named(author):
    assert author.init(HISTORY.replace("LAST", "1"), *FEW, "--returns", "w=self.weights") == ASKED
    assert "it has no self.weights, which --returns lists" in author.said


def test_a_kernel_inside_the_authors_expression_is_not_fixed(author):
    source = """
    from sklearn.svm import SVC
    def fit(X, y, config):
        model = SVC(tol=1e-9, **config).fit(X, y)
        return {"dual_coef": model.dual_coef_, "support": model.support_, "b": model.intercept_}
    """
    told = "config=dict(C={C}, kernel={kernel}, gamma={gamma})"
    assert author.init(source, *FEW, "--arg", told) == READY, author.said
    assert "kernel" not in author.file["arg"]
    assert author.check() == PASSED and "2 passed" in author.said


def test_keywords_go_to_an_open_constructor_whose_base_class_takes_none(author):
    source = """
    class Base:
        def __init__(self):
            self.alpha = None
        def fit(self, X, y):
            raise NotImplementedError
    class SVM(Base):
        def __init__(self, **settings):
            super().__init__()
            self.settings = settings
        def fit(self, X, y):
            self.alpha, _, self.b = solve_linear(X, y, self.settings["C"])
    """
    assert author.init(source, "--case", "basic-linear-ends") == READY, author.said
    assert author.file["solver"] == "my.py:SVM" and author.check() == PASSED


def test_data_with_a_default_is_still_given(author):
    source = """
    rows, labels = np.eye(2), np.array([1, -1])
    def fit(C, X=rows, y=labels):
        return {"alpha": solve_linear(X, y, C)[0]}
    """
    assert author.init(source) == READY, author.said
    assert author.check() == PASSED


def test_an_optional_K_that_init_leaves_out_is_not_filled_by_check(author):
    source = """
    def fit(X, y, C, kernel="linear", K=None):
        assert K is None
        return {"alpha": solve_linear(X, y, C)[0]}
    """
    assert author.init(source, "--case", "basic-linear-ends") == READY, author.said
    assert author.file["arg"]["K"] == "{=None}" and author.check() == PASSED


def test_a_parameter_C_gets_C_even_if_a_global_does_too(author):
    source = "def fit(X, y, C):\n    return {'alpha': solve_linear(X, y, min(C, box))[0]}"
    assert author.init(source, *FEW, "--arg", ".box={C}") == READY, author.said
    assert author.file["arg"]["C"] == "{C}"
