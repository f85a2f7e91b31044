"""Error bars where the rows are not independent draws: groups, and repeats."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tolerant_learning import AutoTolerantRegressor, IntervalRegressor, fit_curve

GROUPS = np.repeat(np.arange(30), 5)


def clustered(treated, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([treated > GROUPS, rng.normal(size=len(GROUPS))])
    return X, X[:, 1] + rng.normal(size=30)[GROUPS] + rng.normal(size=len(GROUPS))


def test_groups_of_unequal_sizes_give_the_jackknife():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(40), 1 + np.arange(40) % 9))
    A = np.column_stack([np.ones(len(groups)), rng.normal(size=(len(groups), 4))])
    y = rng.normal(size=40)[groups] + rng.normal(size=len(groups))
    fits = [np.linalg.lstsq(A[groups != g], y[groups != g])[0] for g in range(40)]
    moves = fits - np.linalg.lstsq(A, y)[0]
    model = IntervalRegressor().fit(A[:, 1:], y, groups=groups)
    classical = sm.OLS(y, A).fit().bse ** 2
    expected = np.maximum(np.sum(moves**2, axis=0), classical)
    assert_allclose(model.covariance_.diagonal(), expected)
    assert_allclose(model.covariance_[0], (moves.T @ moves)[0])


def test_groups_of_one_row_change_nothing():
    X, value = clustered(15)
    y = np.column_stack([np.where(value < 0, -np.inf, value), value.clip(0)])
    grouped = IntervalRegressor().fit(X, y, groups=np.arange(len(y)))
    assert_allclose(grouped.covariance_, IntervalRegressor().fit(X, y).covariance_)


def test_fixed_effects_on_pairs_are_the_regression_on_differences():
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    pair = np.arange(80) // 2
    X, y = np.column_stack([x, np.eye(40)[pair, 1:]]), x + pair + noise
    with pytest.warns(UserWarning, match="of 'intercept', 'x1', .* fewer than 4"):
        errors = IntervalRegressor().fit(X, y, groups=pair).summary().std_error
    differences = IntervalRegressor(fit_intercept=False)
    differences.fit(np.diff(x)[::2, None], np.diff(y)[::2])
    assert_allclose(errors[1], differences.summary().std_error)
    assert errors.min() > 0.05


@pytest.mark.parametrize("treated", [1, 2, 3])
def test_a_term_that_rests_on_few_groups_is_named(treated):
    message = "errors of 'x0' rest on fewer than 4 groups"
    with pytest.warns(UserWarning, match=message):
        IntervalRegressor().fit(*clustered(treated), groups=GROUPS)
    auto = AutoTolerantRegressor().fit(*clustered(treated), groups=GROUPS)
    assert message in auto.summary().notes[-1]


def test_five_treated_groups_are_enough():
    fits = (
        IntervalRegressor().fit(*clustered(5, s), groups=GROUPS) for s in range(150)
    )
    assert np.mean([fit.summary().p_value[1] > 0.05 for fit in fits]) >= 0.92
    auto = AutoTolerantRegressor().fit(*clustered(5), groups=GROUPS)
    assert "groups" not in str(auto.summary())


def coverage(fit, truths):
    summaries = map(fit, truths)
    return np.mean([(s.lower < t) & (t < s.upper) for s, t in zip(summaries, truths)])


@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize("sigma", [0, 0.02, 0.1])
@pytest.mark.parametrize("jitter", [0, 1e-4])
def test_repeats_at_a_few_settings(jitter, sigma, noise):
    rng = np.random.default_rng(0)
    x = np.repeat(np.linspace(0, 1, 5), 50) + rng.normal(0, jitter, 250)

    def fit(line):
        y = np.round(line[0] + line[1] * x + rng.normal(0, sigma, len(x)))
        return IntervalRegressor(1, noise=noise).fit(x[:, None], y).summary()

    assert coverage(fit, rng.uniform(5, 50, (40, 2))) >= 0.92


@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize("repeats", [10, 1000, 10**6])
def test_no_number_of_repeats_narrows_what_two_readings_allow(repeats, noise):
    model = IntervalRegressor(1, noise=noise, weight_kind="counts")
    summary = model.fit([[0], [1]], [10, 13], [repeats] * 2).summary()
    assert_allclose([summary.lower[1], summary.upper[1]], [2, 4], atol=0.05)


def test_a_sine_sampled_in_step_with_itself():
    t = np.arange(200) / 8

    def sine(t, amplitude, phase, level):
        return amplitude * np.sin(2 * np.pi * t + phase) + level

    def fit(truth):
        return fit_curve(sine, t, sine(t, *truth).round(), truth, step=1).summary()

    truths = np.random.default_rng(0).uniform([50, 0, 0], [60, 1, 1], (30, 3))
    assert coverage(fit, truths) >= 0.92


def test_a_reading_that_flickers_does_not_pin_the_value():
    # One reading in ten is high, as it would be for any noise well below the step.
    y, counts = [10, 11, 20], [900, 100, 1000]
    model = IntervalRegressor(1, weight_kind="counts")
    summary = model.fit([[0], [0], [1]], y, counts).summary()
    assert summary.lower[0] < 10.5 - 1.28 * 0.15 and summary.upper[0] > 10.5 - 1.28e-2
