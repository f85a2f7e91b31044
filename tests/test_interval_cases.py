"""Error bars and fits on inputs that are easy to get silently wrong."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.intervals import in_brackets
from tolerant_learning import IntervalRegressor, censor
from tolerant_learning.datasets import load_mroz
from tolerant_learning.interval import _automatic, _solver

MROZ, HOURS = load_mroz(return_X_y=True)
EDUCATION_AND_CHILDREN, HOURS = np.asarray(MROZ)[:, [1, 5]], censor(HOURS, lower=0)


def generators(count):
    return map(np.random.default_rng, range(count))


def holds(summary, slope):
    return summary.lower[-1] < slope < summary.upper[-1]


@pytest.mark.parametrize("noise", ["auto", "normal"])
@pytest.mark.parametrize("unit", [3000, 1 / 753, 1e-300, 1e300])
def test_the_unit_of_relative_weights_changes_nothing(unit, noise):
    weight = 1 + np.arange(len(HOURS)) % 2
    plain, scaled = (
        IntervalRegressor(noise=noise).fit(EDUCATION_AND_CHILDREN, HOURS, weight * k)
        for k in (1, unit)
    )
    assert_allclose(scaled.covariance_, plain.covariance_, 1e-4)
    assert_allclose(scaled.log_likelihood_, plain.log_likelihood_)
    assert "The weights are relative." in scaled.summary().notes


def test_a_likelihood_ratio_under_weights_that_sum_to_one():
    model, weight = IntervalRegressor(noise="normal"), np.full(753, 1 / 753)
    wide = model.fit(EDUCATION_AND_CHILDREN, HOURS, weight).log_likelihood_
    narrow = model.fit(EDUCATION_AND_CHILDREN[:, :1], HOURS, weight).log_likelihood_
    assert 2 * (wide - narrow) == pytest.approx(55.86, abs=0.005)


def test_the_likelihood_never_falls_when_a_feature_is_added():
    for rng in generators(30):
        X = rng.normal(size=(30, 3))
        y = np.round(2 * X[:, 0] + 0.2 * rng.normal(size=30))
        two, three = (IntervalRegressor(1).fit(X[:, :n], y) for n in (2, 3))
        assert three.log_likelihood_ >= two.log_likelihood_ - 1e-6


@pytest.mark.parametrize("repeats", [2, 10, 100])
@pytest.mark.parametrize("step", [1, "auto"])
def test_a_quiet_line_read_at_ten_settings(repeats, step):
    x, hits = np.repeat(np.linspace(0, 1, 10), repeats), []
    for rng in generators(40):
        level, slope = rng.uniform(5, 50, 2)
        model = IntervalRegressor(step).fit(x[:, None], np.round(level + slope * x))
        hits.append(holds(model.summary(), slope))
    assert np.mean(hits) >= 0.95


def test_a_million_repeats_leave_the_interval_as_wide_as_the_lines_that_fit():
    model = IntervalRegressor(1, weight_kind="counts")
    assert model.fit([[0], [1]], [10, 13], [1e6, 1e6]).summary().lower[1] < 2.05


def test_two_rows_that_agree_are_not_a_finding():
    y, group = np.r_[np.tile(np.arange(1, 6), 8), 4, 4], np.arange(42) >= 40
    p_value = (
        IntervalRegressor(1, noise="normal").fit(group[:, None], y).summary().p_value
    )
    assert p_value[1] == pytest.approx(0.33, abs=0.03)
    assert IntervalRegressor(1).fit(group[:, None], y).summary().p_value[1] > 0.2


def test_an_estimated_step_does_not_narrow_the_interval():
    for rng in generators(10):
        x = rng.uniform(0, 10, (50, 1))
        y = np.round(1.37 * x[:, 0])
        found, known = (IntervalRegressor(step).fit(x, y) for step in ("auto", 1))
        assert_allclose(found.covariance_, known.covariance_)


def test_rows_that_say_nothing_change_nothing():
    t = np.array([2, 4, 6, 8, 24, 36, 48, 72, 96, 120.0])[:, None]
    y = censor([2.61, 1.88, 1.62, 0.93, *[0] * 6], lower=0)
    every = IntervalRegressor().fit(t, y).summary()
    first = IntervalRegressor().fit(t[:4], y[:4]).summary()
    assert_allclose(every.estimate, first.estimate, 1e-6)
    assert_allclose(every.upper - every.lower, first.upper - first.lower, 0.02)


def test_prediction_intervals_allow_for_an_uncertain_sigma():
    shares = []
    for rng in generators(60):
        x, noise, fresh = rng.normal(size=(3, 50))
        model = IntervalRegressor(1).fit(x[:, None], np.round(3 * x + 0.1 * noise))
        lower, upper = model.predict_interval(x[:, None]).T
        shares.append(
            np.mean((lower < 3 * x + 0.1 * fresh) & (3 * x + 0.1 * fresh < upper))
        )
    assert np.mean(shares) >= 0.88


def test_a_uniform_error_is_part_of_a_new_reading():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = 3 * x + rng.uniform(-1, 1, len(x))
    model = IntervalRegressor("auto").fit(x[:500, None], y[:500])
    lower, upper = model.predict_interval(x[500:, None]).T
    assert np.mean((lower < y[500:]) & (y[500:] < upper)) == pytest.approx(
        0.9, abs=0.02
    )


def test_rounding_error_in_a_perfect_fit_is_not_a_finding():
    for rng in generators(20):
        X = rng.normal(size=(200, 2))
        assert IntervalRegressor().fit(X, 2 * X[:, 0]).summary().p_value[2] > 0.05


@pytest.mark.parametrize("mixed", [False, True])
def test_shares_in_single_precision_are_dependent(mixed):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.dirichlet([2, 2, 2], 200).astype(np.float32))
    X[3] = rng.normal(size=200).astype(np.float64 if mixed else np.float32)
    y = X[0] + X[3] + rng.normal(size=200)
    with pytest.warns(UserWarning, match="'x0', 'x1', 'x2': .* dependent"):
        model = IntervalRegressor().fit(X, y)
    assert list(np.isnan(model.summary().std_error)) == [True] * 4 + [False]
    assert np.isfinite(model.predict_interval(X)).all()


@pytest.mark.parametrize("step", [None, 0.1])
@pytest.mark.parametrize("sign, side", [(1, "lower"), (-1, "upper")])
def test_a_pile_at_a_limit_is_named(sign, side, step):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    y = sign * np.maximum(x + noise, 0).round(1 if step else 9)
    with pytest.warns(UserWarning, match=rf"pile up .* censor\(y, {side}=-?0\)"):
        IntervalRegressor(step).fit(x[:, None], y)


def test_two_groups_with_one_mean_show_no_effect():
    group, found = np.repeat([0.0, 1.0], 200), []
    for rng in generators(30):
        y = censor(rng.normal(0, 0.7 + 1.3 * group), lower=0.3)
        found.append(
            IntervalRegressor().fit(group[:, None], y).summary().p_value[1] < 0.05
        )
    assert np.mean(found) <= 0.1


def spread_in_brackets():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 5000)
    return x[:, None], in_brackets(rng.normal(x, 0.4 * np.exp(x)), [-0.5, 0, 0.5, 1])


def test_a_settled_spread_may_reach_further_than_the_normal():
    summary = IntervalRegressor().fit(*spread_in_brackets()).summary()
    assert abs(summary.estimate[1] - 1) < 0.1 and summary.std_error[1] < 0.06


@pytest.mark.parametrize("name, value", [("SETTLED", inf), ("SETTLED_OVERSHOOT", 1.1)])
def test_without_that_licence_it_is_biased(name, value, monkeypatch):
    monkeypatch.setattr(_automatic, name, value)
    assert IntervalRegressor().fit(*spread_in_brackets()).coef_[0] < 0.8


def test_a_bounded_outcome_is_not_given_a_long_hidden_tail(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    value = np.maximum(-rng.exponential(size=len(x)), -0.9)  # Its floor is never seen.
    y = censor(value, lower=-0.7)
    summary = IntervalRegressor().fit(x, y).summary()
    assert "disagreement" in str(summary.notes) and summary.upper[0] > value.mean()
    monkeypatch.setattr(_automatic, "OVERSHOOT", inf)
    assert IntervalRegressor().fit(x, y).intercept_ < summary.estimate[0] - 0.1


@pytest.mark.parametrize("kind", ["spread", "shape"])
def test_the_sandwich_of_imputed_values_is_the_jackknife(kind, monkeypatch):
    monkeypatch.setattr(_automatic, "rivals_of", lambda *_: [])  # They widen it.
    rng = np.random.default_rng(1)
    x, groups = rng.normal(size=1200), np.arange(1200) % 40
    noise = np.exp(x / 2) * rng.normal(size=len(x))
    if kind == "shape":
        noise = stats.skewnorm.rvs(4, size=len(x), random_state=rng)
    X, y = x[:, None], censor(x + noise, lower=0)
    model = IntervalRegressor().fit(X, y, groups=groups)
    assert "departure" not in str(model.summary())
    rests = (groups != g for g in range(40))
    moves = [IntervalRegressor().fit(X[r], y[r]).coef_ - model.coef_ for r in rests]
    assert_allclose(model.summary().std_error[1], np.linalg.norm(moves), 0.08)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_fitting_on_the_rows_near_edges_changes_nothing(noise, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = np.round(X @ [3, -2, 1.3] + noise * rng.normal(size=len(X)))
    quick = IntervalRegressor(1).fit(X, y)
    monkeypatch.setattr(_solver, "MANY_ROWS", inf)
    plain = IntervalRegressor(1).fit(X, y)
    assert_allclose(quick.summary().to_frame(), plain.summary().to_frame(), 1e-4, 1e-7)
    assert_allclose(quick.log_likelihood_, plain.log_likelihood_, atol=1e-3)


def test_fewer_closed_rows_than_unknowns_leave_sigma_finite():
    for rng in generators(10):
        X = rng.normal(size=(10, 2))
        value = X.sum(axis=1) + rng.normal(size=10)
        y = censor(value, lower=np.quantile(value, 0.8))
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert IntervalRegressor().fit(X, y).sigma_ < 100
        assert all(warning.category is UserWarning for warning in caught)
