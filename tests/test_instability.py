"""instability: any classifier, any container, and steps that suit each column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tolerant_learning import ParzenClassifier, instability
from tolerant_learning.stability._gradients import numerical_gradient

X, y = make_classification(60, 3, n_redundant=0, flip_y=0.2, random_state=0)


def logistic_terms(posterior, slopes, lam=1.0):
    return np.exp(-0.5 / (lam * posterior.min(axis=1) * np.linalg.norm(slopes)) ** 2)


@pytest.mark.parametrize("lam", [0.3, 1.0, 5.0])
def test_logistic_regression_has_a_closed_form(lam):
    model = LogisticRegression().fit(X, y)
    expected = logistic_terms(model.predict_proba(X), model.coef_, lam)
    assert_allclose(instability(model, X.tolist(), lam), expected, atol=1e-9)


@pytest.mark.parametrize("rows", [slice(None), slice(1)], ids=["all rows", "one row"])
@pytest.mark.parametrize(
    ("scale", "offset"),
    [(1, 0), ([1e-12, 1, 1e12], 0), (1e-100, 0), (1, [1e9, -1e6, 0]), (1e-6, 1)],
)
def test_steps_suit_each_column(scale, offset, rows):
    data = X * scale + offset
    model = ParzenClassifier(0.7).fit(data, np.arange(60) % 3)
    _, gradient = numerical_gradient(make_pipeline(model), data[rows])
    expected = model.posterior_gradient(data[rows])
    assert_allclose(gradient * scale, expected * scale, atol=1e-4)


@pytest.mark.parametrize("first", [[0.0], [1e-17], [1.0, 1 + 2e-16], [0.3, 1e12]])
def test_a_misleading_spread_is_corrected(first):
    model = ParzenClassifier(0.7).fit(X, y)
    queries = X[: len(first)].copy()
    queries[:, 0] = first
    _, gradient = numerical_gradient(model, queries)
    assert_allclose(gradient[0], model.posterior_gradient(queries)[0], atol=1e-4)


def test_a_model_much_sharper_than_its_data():
    model = ParzenClassifier(1e-3, standardize=False).fit([[0], [1]], [0, 1])
    queries = [[0], [0.5 + 1e-6], [1]]
    expected = instability(model, queries, 5e-6)
    assert 0.1 < expected[1] < 0.9
    assert_allclose(instability(make_pipeline(model), queries, 5e-6), expected, 1e-5)


def test_single_precision_probabilities():
    class Single(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(np.float32(X)).astype(np.float32)

    model = Single().fit(X, y)
    expected = logistic_terms(model.predict_proba(X), model.coef_)
    assert_allclose(instability(model, X), expected, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_a_tree_is_flat_except_on_a_threshold(scale):
    tree = DecisionTreeClassifier().fit([[0], [scale]], [0, 1])
    assert not instability(tree, scale * np.array([[0], [0.499999], [1]])).any()


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_keep_their_names_and_their_text(library):
    columns = {"a": X[:, 0], "kind": np.where(X[:, 1] > 0, "p", "q").tolist()}
    frame = library.DataFrame(columns | {"n": np.arange(60, dtype=np.uint8) % 7})
    encode = make_column_transformer(
        ("passthrough", ["a", "n"]), (OneHotEncoder(), ["kind"])
    )
    model = make_pipeline(encode, LogisticRegression()).fit(frame, y)
    expected = logistic_terms(model.predict_proba(frame), model[-1].coef_[0, :2])
    assert_allclose(instability(model, frame), expected, atol=1e-9)
    assert_array_equal(frame["a"], X[:, 0])


def test_nullable_and_categorical_columns_under_a_repeated_index():
    frame = pd.DataFrame(np.round(3 * X), np.arange(60) // 2, ["a", "b", "c"])
    frame = frame.astype({"a": "Int64", "b": "Float32", "c": "category"})
    encode = make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(frame, y)
    expected = logistic_terms(model.predict_proba(frame), model[-1].coef_[0, -2:], 3)
    assert_allclose(instability(model, frame, 3), expected, atol=1e-9)


def test_numbered_columns_and_numbers_held_as_objects():
    model = LogisticRegression().fit(X, y)
    frame = pd.DataFrame(X, columns=[2, 0, 1]).astype({0: object})
    assert_allclose(instability(model, frame), instability(model, X))


def test_an_analytic_gradient_is_preferred():
    class Steep(LogisticRegression):
        def posterior_gradient(self, X):
            return np.full((len(X), 2, 3), 1e200)

    assert (instability(Steep().fit(X, y), X) == 1).all()


def test_labels_restrict_the_charge_to_correct_rows():
    names = np.array(["no", "yes"])[y]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, names)
    correct, every = model.predict(X) == names, instability(model, X, 3)
    assert every[~correct].min() > 0
    assert_array_equal(instability(model, X, 3, y=pd.Series(names)), every * correct)


def test_scores_rise_with_lam_from_zero_to_one():
    model = ParzenClassifier(0.7).fit(X, y)
    scores = np.array([instability(model, X, lam) for lam in [0, 0.1, 1, 10, 1e300]])
    assert not scores[0].any() and (scores[-1] == 1).all()
    assert (np.diff(scores, axis=0) >= 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X, "lam": -1}, "lam"),
        ({"X": X * np.nan}, "NaN"),
        ({"X": X[:0]}, "0 sample"),
        ({"X": X[0]}, "2D"),
        ({"X": X[:, :2]}, "2 features"),
        ({"X": sparse.csr_array(X)}, "toarray"),
        ({"X": pd.DataFrame({"a": ["text"]})}, "no numeric column"),
        ({"X": X, "y": y[1:]}, "inconsistent"),
        ({"X": X, "y": y.astype(str)}, "string and number"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        instability(LogisticRegression().fit(X, y), **arguments)


def test_unusable_classifiers_are_named():
    with pytest.raises(TypeError, match="predict_proba.*LinearSVC"):
        instability(LinearSVC().fit(X, y), X)
    with pytest.raises(NotFittedError):
        instability(LogisticRegression(), X)
