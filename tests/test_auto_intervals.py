"""AutoTolerantRegressor's prediction intervals and error bars."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold
from test_auto_harm import fit, plane, terms

from tolerant_learning import (
    AutoTolerantRegressor,
    IntervalRegressor,
    TolerantRegressor,
    datasets,
)
from tolerant_learning.datasets import make_linear

# Prediction intervals


def test_intervals_follow_the_tolerance():
    rng = np.random.default_rng(0)
    t = rng.uniform(1, 100, 6000)
    X, y = t[:, None], t * rng.uniform(0.8, 1.2, 6000)
    model = fit(X[:1000], y[:1000], tolerance=t[:1000])
    low, high = model.predict_interval(X, tolerance=t).T
    for rows in t < 20, t > 80:
        assert abs(np.mean(((low <= y) & (y <= high))[rows]) - 0.9) < 0.04
    with pytest.warns(UserWarning, match="new rows' tolerance"):
        model.predict_interval(X)
    with pytest.raises(ValueError, match="open in row 0"):
        model.predict_interval(X, tolerance=[[1, np.inf]])


def test_intervals_ignore_a_tolerance_that_the_errors_ignored():
    X, y = plane(1000)
    model = fit(X, y, tolerance=np.linspace(2, 20, 1000))
    widths = np.ptp(model.predict_interval(X[:2], tolerance=[2, 20]), axis=1)
    assert_allclose(widths, 2 * 1.645 * 0.3, rtol=0.1)


def test_intervals_lie_to_one_side_if_the_tolerance_does():
    X, truth = plane(500, noise=0)
    model = fit(X, np.floor(truth), tolerance=[[0, 1]])
    ends = model.predict_interval(X[:1], tolerance=[[0, 1]]) - truth[0]
    assert_allclose(ends, [[-1, 0]], atol=0.05)
    late = truth - np.random.default_rng(0).random(500)
    ends = fit(X, late, tolerance=[[0, 1]]).predict_interval(X[:1], tolerance=[[0, 1]])
    assert_allclose(ends - truth[0], [[-0.95, -0.05]], atol=0.05)


def coverage_by_fifth(X, y):
    """Of 90% intervals on held-out rows, from the least predictions to the greatest."""
    held, place = np.zeros((2, len(y)))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model = fit(X[train], y[train])
        low, high = model.predict_interval(X[test]).T
        held[test] = (low <= y[test]) & (y[test] <= high)
        place[test] = model.predict(X[test])
    return np.array([part.mean() for part in np.array_split(held[place.argsort()], 5)])


@pytest.mark.parametrize("shape", [np.exp, lambda t: np.exp(-t), lambda t: 0.2 + t**2])
def test_intervals_follow_errors_that_change_with_the_prediction(shape):
    rng = np.random.default_rng(0)
    t = rng.uniform(-2, 2, 2000)
    found = coverage_by_fifth(t[:, None], 10 * t + shape(t) * rng.normal(size=2000))
    assert found.min() > 0.86 and found.mean() < 0.93


def test_intervals_keep_their_level_for_the_longest_hours():
    X, hours = datasets.load_mroz(return_X_y=True)
    assert_allclose(coverage_by_fifth(np.asarray(X), np.asarray(hours)), 0.9, atol=0.05)


def test_even_noise_gets_one_width():
    tables = [plane(200, seed) for seed in range(30)]
    widths = [np.ptp(fit(X, y).predict_interval(X), axis=1) for X, y in tables]
    assert np.mean(np.ptp(widths, axis=1) < 1e-12) > 0.8


def test_a_level_beyond_the_bins_is_still_kept():
    rng = np.random.default_rng(0)
    t = rng.uniform(1, 3, 20_000)
    y = t * (10 + rng.normal(size=len(t)))
    model = fit(t[:400, None], y[:400])
    widths = []
    for level in 0.5, 0.9, 0.97, 0.98, 0.995:
        low, high = model.predict_interval(t[:, None], level).T
        widths.append(high - low)
    assert np.mean((low < y) & (y < high)) > 0.99 and np.all(
        np.diff(widths, axis=0) >= 0
    )


# Confidence intervals


def coverage(draw, count):
    """For each term, the share of 95% intervals that hold the truth."""
    held = []
    for seed in range(count):
        X, y, truth = draw(np.random.default_rng(seed))
        summary = fit(X, y).summary()
        held.append((summary.lower <= truth) & (truth <= summary.upper))
    return np.mean(held, axis=0)


def readings(X, rng, noise=0.0, slopes=(1, 4)):
    truth = np.append(rng.random(), rng.uniform(*slopes, X.shape[1]))
    y = truth[0] + X @ truth[1:] + noise * rng.normal(size=len(X))
    return X, y.round(), truth


def test_one_effect_among_twenty_is_covered():
    def draw(rng):
        X, truth = rng.normal(size=(1000, 20)), np.append(np.zeros(20), 0.15)
        return X, X @ truth[1:] + rng.normal(size=1000), truth

    assert coverage(draw, 50)[-1] >= 0.9


@pytest.mark.parametrize(
    ("alpha", "noise"), [("auto", "gaussian"), (30.0, "gaussian"), ("auto", "uniform")]
)
def test_the_summary_is_of_the_fit_without_its_penalty(alpha, noise):
    X, y, coef = make_linear(300, 5, noise=noise, random_state=0)
    y = y - 0.98 * X @ coef
    model = AutoTolerantRegressor(alpha=alpha).fit(X, y)
    bare = TolerantRegressor(model.tau_, loss=model.loss_, delta=model.delta_).fit(X, y)
    assert_allclose(model.summary().estimate, terms(bare), atol=1e-7)
    assert np.linalg.norm(model.coef_) < 0.97 * np.linalg.norm(bare.coef_)


def test_a_band_that_only_its_penalty_holds_gets_the_table_of_least_squares():
    X, y, coef = make_linear(300, 5, noise="uniform", random_state=0)
    y = y - 0.98 * X @ coef
    model = AutoTolerantRegressor(alpha=30).fit(X, y)
    plain = IntervalRegressor(noise="normal").fit(X, y)
    assert model.tau_ > 1.5
    assert_allclose(model.summary().upper, plain.summary().upper)


def test_uniform_noise_is_covered():
    def draw(rng):
        X, y, coef = make_linear(200, 3, noise="uniform", random_state=rng)
        return X, y, np.append(0, coef)

    assert coverage(draw, 100).min() >= 0.92


def test_a_band_that_won_by_luck_is_covered():
    def draw(rng):
        return readings(rng.normal(size=(100, 1)), rng, 0.1)

    assert coverage(draw, 200).min() >= 0.92


@pytest.mark.parametrize("rows", [2, 10])
def test_a_rare_category_inside_the_band_is_covered(rows):
    def draw(rng):
        return readings(np.c_[rng.normal(size=200), np.arange(200) < rows], rng)

    assert coverage(draw, 40).min() >= 0.9


@pytest.mark.parametrize(
    ("settings", "repeats", "noise"), [(10, 1, 0), (5, 10, 0), (10, 100, 0.2)]
)
def test_few_or_repeated_rounded_readings_are_covered(settings, repeats, noise):
    X = np.repeat(np.arange(settings), repeats)[:, None]
    assert coverage(lambda rng: readings(X, rng, noise, (0.4, 1.2)), 40).min() >= 0.9


@pytest.mark.parametrize(
    ("step", "dtype"), [(1, float), (0.1, np.float32), (2.54, float)]
)
def test_the_step_is_found_from_gaps_of_many_steps(step, dtype):
    t = np.arange(8.0)[:, None]
    y = (step * np.round(100 + 7.3 * t[:, 0])).astype(dtype)
    summary, referee = fit(t, y).summary(), IntervalRegressor(step, noise="normal")
    assert_allclose(summary.std_error, referee.fit(t, y).summary().std_error, rtol=0.02)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_perfect_fit_gives_no_finding(offset):
    for seed in range(20):
        X = plane(50, seed)[0][:, :2]
        p_value = fit(X, offset + 2 * X[:, 0]).summary().p_value
        assert p_value[1] < 1e-9 and p_value[2] > 0.05


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_shares_that_sum_to_one_are_undecided(dtype, form):
    X, y = plane(200)
    shares = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
    summary = fit(form(np.c_[shares, X[:, 0]].astype(dtype)), y).summary()
    assert np.isnan(summary.std_error).tolist() == [True] * 4 + [False]


@pytest.mark.parametrize("censored", [False, True])
def test_the_unit_of_the_weights_changes_no_error_bar(censored):
    X, hours = datasets.load_mroz(return_X_y=True)
    hours = np.asarray(hours)
    sides = np.where(hours[:, None] == 0, [np.inf, 0], 0) if censored else None
    weight = 1 + np.arange(len(hours)) % 3
    summaries = [
        fit(X, hours, sample_weight=unit * weight, tolerance=sides).summary()
        for unit in (1, 3000, 1 / 753)
    ]
    for summary in summaries:
        assert_allclose(summary.std_error, summaries[0].std_error, rtol=1e-5)
        assert "The weights are relative." in summary.notes


def test_only_counts_add_readings():
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], np.array([700, 300, 300, 700])
    counted = AutoTolerantRegressor(weight_kind="counts").fit(X, y, counts).summary()
    assert_allclose(counted.std_error[1], np.sqrt(0.21 / 500), rtol=0.01)
    assert "The weights count 2,000 readings." in counted.notes
    assert fit(X, y, sample_weight=counts).summary().std_error[1] > 0.5


@pytest.mark.parametrize("alpha", ["auto", 0.0])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_with_no_band_the_errors_are_the_wider_of_hc3_and_the_textbooks(
    alpha, fit_intercept
):
    X, y = plane(200, noise=0.01)
    X = X * [1, 100, 0.01] + 5 * fit_intercept
    A = np.c_[np.ones((200, int(fit_intercept))), X]
    inverse = np.linalg.pinv(A)
    residual = y - A @ inverse @ y
    left_out = residual / (1 - np.diag(A @ inverse))
    sigma = np.linalg.norm(residual) / np.sqrt(200 - len(inverse))
    model = AutoTolerantRegressor(alpha=alpha, fit_intercept=fit_intercept).fit(X, y)
    expected = np.linalg.norm([inverse * left_out, inverse * sigma], axis=2).max(axis=0)
    assert_allclose(model.summary().std_error, expected, rtol=5e-3)


def test_groups_cluster_the_standard_errors():
    X, y = plane(50)
    jitter = 1e-6 * np.arange(450)
    model = fit(X.repeat(9, 0), y.repeat(9) + jitter, groups=np.arange(450) // 9)
    assert_allclose(model.summary().std_error, fit(X, y).summary().std_error, rtol=0.3)


def test_terms_that_the_data_do_not_decide_have_no_error_bars():
    X, y = plane(100)
    summary = fit(np.c_[X, X[:, 0] + 1], y).summary()
    assert np.isnan(summary.std_error).tolist() == [True, True, False, False, True]
    assert np.isnan(fit(X[:2], y[:2]).summary().upper).all()


def test_too_many_columns_for_error_bars_are_explained():
    X, y, _ = make_linear(20, 30, random_state=0)
    summary = fit(X, y).summary()
    assert np.isnan(summary.upper).all() and "more rows than columns" in str(summary)


def stored(release):
    records = pickle.loads(
        (Path(__file__).parent / f"pickles/{release}.pkl").read_bytes()
    )
    return next(
        (r[0], r[2]) for r in records if isinstance(r[0], AutoTolerantRegressor)
    )


def test_a_model_from_the_first_release_asks_to_be_refitted_for_error_bars():
    old, X = stored("0.1.0")
    assert np.isnan(old.summary().std_error).all() and "Refit" in str(old.summary())
    assert_allclose(old.predict_interval(X, 0.5, 3), old.predict_interval(X, 0.5))
    assert old.get_params()["weight_kind"] == "relative"


def test_a_model_from_the_second_release_keeps_its_summary():
    old, _ = stored("0.2.0")
    summary = old.summary()
    assert_allclose(summary.estimate, terms(old))
    assert np.all(summary.lower < summary.upper)
