"""The tall design's sums and solves, against the dense matrix that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tolerant_learning.linalg._tall import (
    Rows,
    TallDesign,
    least_squares,
    null_directions,
)

ROWS, LEVELS = 1500, 120


def table(kind):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(ROWS, 3)) * [1, 1e3, 1e-3] + [1e6, 0, 0]
    level = np.append(rng.integers(0, LEVELS - 1, ROWS - 1), LEVELS - 1)  # One is rare.
    dummies = np.eye(LEVELS)[level]
    return {
        "no columns": numbers[:, :0],
        "numbers": numbers,
        "dummies": np.hstack([dummies[:, 1:], numbers]),
        "all dummies": np.hstack([dummies, numbers, 0 * dummies[:, :2]]),
        "raw powers": np.hstack([dummies, np.vander(rng.uniform(0, 4, ROWS), 11)]),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["no columns", "numbers", "dummies", "all dummies", "raw powers"]
)
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("alpha", [0, 1])
def test_a_design_acts_as_its_matrix(kind, hold, fit_intercept, alpha):
    rng, X = np.random.default_rng(1), table(kind)
    weight, signed = rng.uniform(0.5, 2, ROWS), rng.normal(size=ROWS)
    design = TallDesign(hold(X), weight, alpha, fit_intercept)
    scale, rows = design.scale, np.arange(0, ROWS, 3)
    M, units = design.take(np.arange(ROWS)), np.outer(scale, scale)
    theta, K = rng.normal(size=len(scale)) / scale, rng.normal(size=units.shape) / units
    for part, taken in [(design, slice(None)), (design.subset(rows), rows)]:
        A, w = M[taken], signed[taken]
        gram = part.gram(np.arange(len(A)), w)
        assert_allclose(gram / units, (A.T * w) @ A / units, atol=1e-7)
        assert_allclose(part.quadratic_forms(K), np.sum(A @ K * A, 1), atol=1e-7)
        assert_allclose(part.predict(theta), A @ theta, atol=1e-7)
        assert_allclose(part.pull(w) / scale, w @ A / scale, atol=1e-7)
    fit = least_squares(design, weight, signed)
    imbalance = weight * (M @ fit - signed) @ M + design.P @ fit
    assert_allclose(imbalance / scale, 0, atol=1e-6)
    by_blocks = TallDesign(X, weight, alpha, fit_intercept)
    expected = by_blocks.predict(least_squares(by_blocks, weight, signed))
    assert_allclose(design.predict(fit), expected, atol=1e-6)


@pytest.mark.parametrize("kind, rank", [("dummies", 123), ("all dummies", 123)])
def test_dummies_are_never_read_in_dense_blocks(kind, rank, monkeypatch):
    monkeypatch.setattr(Rows, "centred", None)
    X, weight = table(kind), np.ones(ROWS)
    design = TallDesign(sparse.csr_array(X), weight)
    inverse = np.linalg.inv(design.gram(np.arange(ROWS), weight))
    assert_allclose(design.quadratic_forms(inverse).sum(), rank)
    y = X[:, 0] + X[:, 1]
    coef = design.decode(least_squares(design, weight, y))[0]
    assert_allclose(
        coef, np.linalg.lstsq(X - X.mean(0), y - y.mean(), 1e-12)[0], 0, 1e-8
    )


@pytest.mark.parametrize("offset", [0, 1e3])
@pytest.mark.parametrize("count", [3, 12])
def test_single_precision_shares_are_dependent(count, offset):
    rng, weight = np.random.default_rng(0), np.ones(ROWS)
    amounts = rng.uniform(size=(ROWS, count)).astype(np.float32)
    shares = amounts / amounts.sum(axis=1, keepdims=True) + np.float32(offset)
    X = np.column_stack([shares, 1e9 + rng.normal(size=ROWS)])
    precision = np.append([np.finfo(np.float32).eps] * count, np.finfo(float).eps)
    assert len(TallDesign(X, weight).scale) == count + 2
    assert len(TallDesign(X, weight, precision=precision).scale) == count + 1
    assert len(TallDesign(X[:, 1:], weight, precision=precision[1:]).scale) == count + 1


def test_a_column_is_dependent_only_within_its_own_error():
    columns = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 1e-6]])
    assert null_directions(columns, np.array([1e-14, 1e-5, 1e-14]))[0].size == 0
    null, kept = null_directions(columns, np.array([1e-14, 1e-14, 1e-5]))
    assert_allclose(null, [[-1], [0], [1]])
    assert sorted(kept) == [0, 1]
