"""sample_weight on the three classifiers means repetition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification, make_moons

from tolerant_learning import (
    ParzenClassifier,
    StableLogisticRegression,
    TolerantMLPClassifier,
    instability,
)
from tolerant_learning.stability import _logistic

pytestmark = pytest.mark.filterwarnings("ignore:Training had not settled")
TRAINED = [
    StableLogisticRegression(),
    TolerantMLPClassifier(lam=0.5, alpha=0.1, max_iter=60, random_state=0),
]
each_model = pytest.mark.parametrize("model", [ParzenClassifier(), *TRAINED], ids=repr)
X, y = make_classification(
    60, 4, n_informative=3, n_redundant=0, n_classes=3, flip_y=0.2, random_state=0
)
rng = np.random.default_rng(0)
TIMES = rng.integers(4, size=len(y))
COPIES = rng.permutation(np.repeat(np.arange(len(y)), TIMES))


@each_model
def test_weights_equal_shuffled_copies_to_the_last_digit(model):
    weighted = clone(model).fit(X, y, sample_weight=TIMES)
    repeated = clone(model).fit(X[COPIES], y[COPIES])
    assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))
    assert (
        abs(weighted.predict_proba(X) - clone(model).fit(X, y).predict_proba(X)).max()
        > 0.05
    )


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", TRAINED, ids=repr)
def test_weighted_sums_equal_sums_over_copies_that_are_not_merged(
    model, hold, monkeypatch
):
    monkeypatch.setattr(_logistic, "MAX_ENTRIES_TO_MERGE", 0)
    weighted = clone(model).fit(hold(X), y, sample_weight=TIMES)
    repeated = clone(model).fit(X[COPIES], y[COPIES])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


def test_weighted_votes_are_the_plain_sum_over_copies():
    rows = X[COPIES] / X[COPIES].std(axis=0)
    points = X / X[COPIES].std(axis=0)
    votes = np.exp(-((points[:, None] - rows) ** 2).sum(axis=2) / (2 * 0.7**2))
    expected = votes @ np.eye(3)[y[COPIES]] / votes.sum(axis=1, keepdims=True)
    assert_allclose(ParzenClassifier(0.7).fit(X, y, TIMES).predict_proba(X), expected)


def test_on_discrete_data_only_one_copy_is_left_out():
    rows, labels = np.sign(X[:, :2]), y % 2
    selection = ParzenClassifier(standardize=False).fit(rows, labels).selection_
    distances = ((rows[:, None] - rows) ** 2).sum(axis=2) + np.diag([np.inf] * len(y))
    for bandwidth, brier in zip(selection["bandwidth"], selection["brier"]):
        votes = np.exp(-distances / (2 * bandwidth**2))
        p = votes @ labels / votes.sum(axis=1)
        assert_allclose(brier, 2 * np.mean((p - labels) ** 2))


def one_measurement_and_a_flag():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=150), rng.integers(2, size=150)])
    return rows, rows.sum(axis=1) + rng.normal(size=150) > 0


@pytest.mark.parametrize("weight", [1e-9, 2, 5000])
@pytest.mark.parametrize(
    "data",
    [
        make_moons(150, noise=0.3, random_state=0),
        one_measurement_and_a_flag(),
        load_iris(return_X_y=True),
    ],
    ids=["moons", "flag", "iris"],
)
def test_the_size_of_the_weights_does_not_collapse_the_bandwidth(data, weight):
    plain = ParzenClassifier().fit(*data)
    weighted = ParzenClassifier().fit(*data, np.full(150, weight))
    assert 0.8 < weighted.bandwidth_ / plain.bandwidth_ < 1.25


def test_discrete_rows_whose_weights_sum_to_one_keep_their_copies():
    rows = np.random.default_rng(0).integers(2, size=(100, 3))
    labels = rows.sum(axis=1) % 2
    model = ParzenClassifier().fit(rows, labels, np.full(100, 0.01))
    assert model.selection_["loo"].min() == 0


@each_model
def test_weights_over_the_whole_range_of_floats(model):
    weight = np.geomspace(1e-320, 1, len(y))
    assert np.isfinite(instability(clone(model).fit(X, y, weight), X)).all()


@each_model
def test_a_row_of_no_weight_leaves_no_trace(model):
    extra = clone(model).fit(np.r_[X, [[1e30] * 4]], np.r_[y, 7], np.r_[TIMES, 0])
    assert extra.classes_.tolist() == [0, 1, 2]
    assert_array_equal(
        extra.predict_proba(X), clone(model).fit(X, y, TIMES).predict_proba(X)
    )


@each_model
@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (-TIMES, "negative"),
        (TIMES[1:], "shape"),
        (0 * y, "zero"),
        (y == 1, "one class"),
    ],
)
def test_bad_weights_are_named(model, weight, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit(X, y, sample_weight=weight)
