"""Certificates, against single fits and cases worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tolerant_learning import TolerantRegressor, certify_improvement, tolerant_path
from tolerant_learning.datasets import make_linear


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("alpha", [0, 2])
def test_the_slope_and_the_safe_interval_match_single_fits(alpha, fit_intercept):
    setting, verdicts = {"alpha": alpha, "fit_intercept": fit_intercept}, set()
    for seed in range(20):
        X, y, _ = make_linear(20, 2, random_state=seed)
        found = certify_improvement(X[:15], y[:15], X[15:], y[15:], **setting)
        taus = [0, found.tau_linear / 2, found.tau_linear, found.tau_safe]
        fits = [TolerantRegressor(t, **setting).fit(X[:15], y[:15]) for t in taus]
        g = [np.sum((fit.predict(X[15:]) - y[15:]) ** 2) / 2 for fit in fits]
        # This difference is exact for a parabola.
        slope = (4 * g[1] - 3 * g[0] - g[2]) / found.tau_linear
        assert_allclose(found.slope, slope, atol=1e-7)
        assert found.improves == (slope < 0) == (found.tau_safe > 0)
        assert g[3] <= g[0] + 1e-12
        assert found.tau_safe == found.tau_linear or abs(g[3] - g[0]) < 1e-12
        first = tolerant_path(X[:15], y[:15], **setting).taus[1]
        assert_allclose(found.tau_linear, first)
        verdicts.add(found.improves)
    assert verdicts == {False, True}


@pytest.mark.parametrize("offset", [0, 0.1, 1e9])
def test_a_zero_residual_takes_its_side_from_the_direction(offset):
    y = np.array([0, -2, 1, 1]) + offset
    found = certify_improvement(np.ones((4, 1)), y, [[1]], [offset - 3])
    assert_allclose([found.slope, found.tau_linear], [-1, 1.5])


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_certify_a_gain_on_the_training_set(seed):
    X, y, _ = make_linear(30, 3, random_state=seed)
    found = certify_improvement(X + 1000 * seed, y, X + 1000 * seed, y)
    assert (found.improves, found.slope, found.tau_safe) == (False, 0, 0)


def test_an_exact_fit_never_moves():
    found = certify_improvement([[0], [1], [2]], [1, 3, 5], [[3]], [0])
    assert (found.improves, found.slope, found.tau_linear) == (False, 0, np.inf)


def test_the_test_set_must_have_the_same_width():
    with pytest.raises(ValueError, match="X_test has 2 features"):
        certify_improvement([[0], [1]], [0, 1], [[0, 1]], [0])
