"""A fitted curve's band and inverse readings, against formulas and simulations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from tolerant_learning import fit_curve

inf = np.inf
X = np.linspace(0.5, 12, 30)
NOISE = np.random.default_rng(0).normal(size=len(X))


def saturation(x, top, half):
    return top * x / (half + x)


def line(x, a, b):
    return a + b * x


Y = saturation(X, 10, 2) + 0.2 * NOISE


@pytest.fixture(scope="module")
def fit():
    return fit_curve(saturation, X, Y, covariance="model")


def test_the_band_is_the_delta_methods(fit):
    (top, half), covariance = optimize.curve_fit(saturation, X, Y)
    x = np.array([0, 1, 50.0])
    gradient = np.c_[x / (half + x), -top * x / (half + x) ** 2]
    error = np.sqrt(np.diag(gradient @ covariance @ gradient.T))
    margins = np.outer(stats.t.ppf(0.9, 28) * error, [-1, 1])
    expected = saturation(x, top, half)[:, None] + margins
    assert_allclose(fit.confidence_interval(x, 0.8), expected, rtol=1e-6)
    assert_allclose(fit.confidence_interval(1, 0.8), expected[1:2], rtol=1e-6)
    stored = pickle.loads(pickle.dumps(fit))
    assert_allclose(stored.confidence_interval(pd.Series(x), 0.8), expected, rtol=1e-6)


def test_a_point_outside_the_domain_spoils_no_other():
    fit = fit_curve(lambda x, a, b: a + b * np.log(x), X, Y)
    band = fit.confidence_interval([-1, 2])
    assert np.isnan(band[0]).all()
    assert_allclose(band[1:], fit.confidence_interval([2]))


def test_the_band_is_infinite_only_where_the_curve_is_undecided():
    def redundant(x, a, b, half, jump):
        return saturation(x, a * b, half) + jump * (x > 20)

    with pytest.warns(UserWarning, match="cannot decide 'a', 'b', 'jump'"):
        band = fit_curve(redundant, X, Y).confidence_interval([1, 15, 25])
    plain = fit_curve(saturation, X, Y).confidence_interval([1, 15])
    assert_allclose(band, [*plain, [-inf, inf]], rtol=1e-5)


def test_the_band_takes_a_parameter_on_its_bound_as_known():
    with pytest.warns(UserWarning, match="bound of 'half'"):
        bounded = fit_curve(saturation, X, Y, bounds=(0, [inf, 1.5]))
    known = fit_curve(lambda x, top: saturation(x, top, 1.5), X, Y)
    assert_allclose(bounded.confidence_interval(X), known.confidence_interval(X), 1e-6)


@pytest.mark.parametrize("slope", [0.3, -0.3])
@pytest.mark.parametrize("sigma", [None, 0])
def test_a_line_is_inverted_by_fiellers_formula(slope, sigma):
    fit = fit_curve(line, X, 1 + slope * X + 0.5 * NOISE, covariance="model")
    (a, b), C, t = *fit, stats.t.ppf(0.95, 28)
    y, own = 1 + slope * np.array([2, 9]), fit.sigma**2 * (sigma is None)
    found = fit.inverse(y, (-50, 50), 0.9, sigma=sigma)
    assert_allclose(found.estimate, (y - a) / b)
    for gap, *ends in zip(y - a, found.lower, found.upper):
        variance = np.array([C[1, 1], 2 * C[0, 1], C[0, 0] + own])
        roots = np.roots([b**2, -2 * b * gap, gap**2] - t**2 * variance)
        assert_allclose(ends, np.sort(roots), rtol=1e-6)


@pytest.mark.parametrize(
    "noise, options",
    [
        (lambda x: 0.2, {}),
        (lambda x: 0.0, {"step": 0.25}),
        (lambda x: 0.1, {"step": 0.25}),
        (lambda x: 0.03 * x, {"sigma": X}),
    ],
)
def test_an_inverse_interval_holds_the_true_input(noise, options):
    rng, step, held = np.random.default_rng(1), options.get("step", 1e-9), []

    def read(x):
        values = saturation(x, 10, 2) + noise(x) * rng.normal(size=len(x))
        return (values / step).round() * step

    for _ in range(20):
        x, fit = rng.uniform(1, 5, 100), fit_curve(saturation, X, read(X), **options)
        found = fit.inverse(read(x), (0, 100))
        held.append((found.lower <= x) & (x <= found.upper))
    assert np.mean(held) > 0.92


def test_a_curve_that_levels_off_leaves_an_end_open(fit):
    found = fit.inverse(9.7, (0, 1000))
    assert found.lower < found.estimate < found.upper == inf
    assert "do not decide within the bracket" in found.notes[-1]


@pytest.mark.parametrize(
    "y, bracket, message",
    [
        (11, (0, 100), "never reaches 11 between 0 and 100"),
        ([5, -1], (0, 100), "never reaches -1"),
        (5, (-9, 100), "not monotone between -9 and 100"),
        (5, (9, 0), "bracket"),
        (5, (0, inf), "bracket"),
        (np.nan, (0, 9), "y contains NaN"),
    ],
)
def test_what_has_no_inverse_is_named(fit, y, bracket, message):
    with pytest.raises(ValueError, match=message):
        fit.inverse(y, bracket)


def test_an_inverse_needs_one_input_and_a_defined_curve():
    for x, j in (np.array([X, X]), 0), (pd.DataFrame({"u": X}), "u"):
        with pytest.raises(ValueError, match="one input"):
            fit_curve(lambda x, *p, j=j: line(x[j], *p), x, Y, [1, 1]).inverse(
                5, (0, 9)
            )
    fit = fit_curve(lambda x, a, b: a + b * np.log(x), X, Y)
    with pytest.raises(ValueError, match="NaN at -1"):
        fit.inverse(5, (-1, 9))
    assert np.isfinite(fit.inverse(5, (0, 9)).std_error)
