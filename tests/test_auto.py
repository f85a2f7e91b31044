"""AutoTolerantRegressor: what it chooses, and what must not change the choice."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    TimeSeriesSplit,
)
from sklearn.preprocessing import scale

from tolerant_learning import AutoTolerantRegressor, TolerantRegressor
from tolerant_learning.band import _newton
from tolerant_learning.datasets import make_linear, make_noise
from tolerant_learning.plots import plot_selection
from tolerant_learning.regression import _cross_validation

CRITERIA = ["variance", "cv", "tuning_set", "mean_error"]
each_criterion = pytest.mark.parametrize("criterion", CRITERIA)


def uniform(m=120, n=3, seed=0):
    return make_linear(m, n, noise="uniform", random_state=seed)[:2]


def gain(X, y, truth, **fit):
    """The default's squared error against the truth, over that of least squares."""
    ours = AutoTolerantRegressor().fit(X, y, **fit).predict(X)
    plain = LinearRegression().fit(X, y).predict(X)
    return np.mean((ours - truth) ** 2) / np.mean((plain - truth) ** 2)


def assert_same_model(first, second, X, tol=1e-7):
    assert first.loss_ == second.loss_
    assert_allclose(first.tau_, second.tau_, rtol=tol, atol=tol)
    assert_allclose(
        first.predict_interval(X, 0.6), second.predict_interval(X, 0.6), atol=tol
    )


# What the variance criterion chooses


def test_gaussian_noise_gives_standardised_ridge():
    X, y, _ = make_linear(60, 12, random_state=1)
    model = AutoTolerantRegressor().fit(X * np.arange(1, 13), y + 20)
    ridge = RidgeCV(60 * np.logspace(-10, 2, 49)).fit(scale(X), y + 20)
    assert (model.tau_, model.loss_, model.delta_) == (0, "squared", None)
    assert_allclose(model.alpha_, ridge.alpha_)
    assert_allclose(model.predict(X * np.arange(1, 13)), ridge.predict(scale(X)))


@pytest.mark.parametrize("size", [0, 10, 50, 1e6])
def test_bounded_noise_is_found_whatever_the_outliers(size):
    X, y, coef = make_linear(1000, 10, noise="uniform", random_state=2)
    y[:20] += size * np.resize([1, -1], 20)
    assert gain(X, y, X @ coef) < 0.2


def test_exact_rows_outvote_outliers():
    X, _, coef = make_linear(200, 3, random_state=0)
    y = X @ coef + np.pad([40, -30, 25, -35], (0, 196))
    assert_allclose(AutoTolerantRegressor().fit(X, y).coef_, coef, atol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_noise_keeps_the_mean(sign):
    X, _, coef = make_linear(1000, 5, random_state=0)
    y = X @ coef + sign * make_noise("skewed", 1000, random_state=1)
    model = AutoTolerantRegressor().fit(X, y)
    assert model.loss_ == "huber"
    assert_allclose(model.predict(X).mean(), y.mean(), atol=1e-10)


def test_a_target_that_is_mostly_zero_is_not_predicted_as_zero():
    X, noise, _ = make_linear(300, 2, random_state=0)
    y = np.maximum(X[:, 0] + noise / 3 - 1, 0)
    model = AutoTolerantRegressor().fit(X, y)
    assert model.score(X, y) > 0.97 * LinearRegression().fit(X, y).score(X, y)


def test_a_wrong_model_stays_with_ridge():
    x = np.linspace(0, 3, 300)
    model = AutoTolerantRegressor().fit(x[:, None], np.exp(x))
    assert (model.tau_, model.loss_) == (0, "squared")
    assert model.selection_["variance"].min() < 0.5


def test_duplicated_rows_are_not_evidence():
    X, y, _ = make_linear(40, 2, random_state=0)
    model = AutoTolerantRegressor().fit(np.tile(X, (30, 1)), np.tile(y, 30))
    assert (model.tau_, model.loss_) == (0, "squared")


def test_a_band_fit_is_shrunk_when_there_is_no_signal():
    shrunk = []
    for seed in range(5):
        X, y, coef = make_linear(300, 10, noise="uniform", random_state=seed)
        model = AutoTolerantRegressor().fit(X, y - X @ coef)
        bare = TolerantRegressor(model.tau_).fit(X, y - X @ coef)
        assert model.tau_ > 1
        shrunk.append(np.linalg.norm(model.coef_) / np.linalg.norm(bare.coef_))
    assert max(shrunk) < 1 and min(shrunk) < 0.1


@each_criterion
@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_a_given_loss_and_alpha_are_those_of_the_plain_estimator(criterion, loss):
    X, y = uniform(80, 2)
    X = X * [1, 30]
    model = AutoTolerantRegressor(criterion, loss=loss, alpha=0.05, cv=2).fit(X, y)
    assert (model.loss_, model.alpha_) == (loss, 0.05) and model.tau_ > 0
    plain = TolerantRegressor(model.tau_, loss=loss, alpha=0.05, delta=model.delta_)
    assert_allclose(model.predict(X), plain.fit(X, y).predict(X), atol=1e-6)
    table = pd.DataFrame(model.selection_)
    assert set(table["loss"]) == {loss}
    assert_allclose(table["tau"][table["score"].idxmin()], model.tau_)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_robust_loss_ignores_one_sided_outliers(loss):
    X, y, coef = make_linear(200, 3, random_state=0)
    y[:10] += 1000
    model = AutoTolerantRegressor(loss=loss).fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], [*coef, 0], atol=0.3)


# Tolerances


@pytest.mark.parametrize("below", [1, 0.5, 0])
def test_the_multiplier_of_the_tolerances_is_found(below):
    rng = np.random.default_rng(0)
    X, _, coef = make_linear(600, 2, random_state=rng)
    sides = rng.choice([0.2, 1.0], (600, 1)) * [below, 1]
    y = X @ coef - 3 * rng.uniform(-sides[:, 0], sides[:, 1])
    model = AutoTolerantRegressor().fit(X, y, tolerance=sides)
    assert 2.7 < model.tau_ < 3.05
    assert_allclose([*model.coef_, model.intercept_], [*coef, 0], atol=0.05)
    tenfold = AutoTolerantRegressor().fit(X, y, tolerance=10 * sides)
    assert_allclose(10 * tenfold.tau_, model.tau_)


@each_criterion
def test_censored_rows_stay_open(criterion):
    X, _, _ = make_linear(150, 1, random_state=0)
    reading = np.minimum(np.round(4 * X[:, 0]), 2)
    sides = np.where(reading[:, None] == 2, [1, np.inf], 1)
    model = AutoTolerantRegressor(criterion).fit(X, reading, tolerance=sides)
    assert abs(model.coef_[0] - 4) < 0.15
    assert np.ptp(model.predict_interval(X[:1])) < 1.2
    drawn = plot_selection(model, X, reading, sides).figure.axes[1].collections
    hidden = np.sum((reading == 2) & (model.predict(X) >= 2))
    assert sum(len(points.get_offsets()) for points in drawn) == 150 - hidden


def test_interval_targets():
    X, sides = np.arange(5.0)[:, None], np.column_stack([[0] * 5, [0, 0, 10, 10, 10]])
    model = AutoTolerantRegressor().fit(X, np.arange(5), tolerance=sides)
    assert_allclose([*model.coef_, model.intercept_], [1, 0], atol=1e-8)


# The other criteria


def pooled_error(X, y, splits, tau, weight=None, power=2, **settings):
    weight, total = np.ones(len(y)) if weight is None else weight, 0
    for train, test in splits:
        model = TolerantRegressor(tau, **settings).fit(
            X[train], y[train], weight[train]
        )
        total += weight[test] @ abs(model.predict(X[test]) - y[test]) ** power
    return total / sum(weight[test].sum() for _, test in splits)


@pytest.mark.filterwarnings("ignore:The band holds every row")
@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(2), GroupKFold(3)])
def test_cv_is_the_exact_minimum(cv):
    X, y = uniform(50, 2, seed=3)
    weight = np.random.default_rng(0).uniform(0.5, 2, 50)
    groups = np.arange(50) % 7 if isinstance(cv, GroupKFold) else None
    model = AutoTolerantRegressor("cv", alpha=0.3, cv=cv)
    model.fit(X, y, weight, groups=groups)
    splits = list(cv.split(X, y, groups))
    least = pooled_error(X, y, splits, model.tau_, weight, alpha=0.3)
    assert_allclose(model.selection_["score"].min(), least)
    for tau in [*np.linspace(0, 1.8, 13), model.tau_ + 1e-3, abs(model.tau_ - 1e-3)]:
        assert least <= pooled_error(X, y, splits, tau, weight, alpha=0.3) + 1e-12


def test_the_pooled_minimum_may_lie_between_knots():
    # (tau - 1)² on [0, 3], and half of tau on [0, 2]: least at 0.75.
    parabola = _cross_validation.Curve(*np.array([[0, 3.0], [1, 4], [9, 0]]))
    line = _cross_validation.Curve(*np.array([[0, 2.0], [0, 1], [0, 0]]))
    taus, errors = _cross_validation.pool([parabola, line])
    assert_allclose([taus[errors.argmin()], errors.min()], [0.75, 0.4375])


def test_cv_falls_back_on_a_list_past_the_limits_of_the_path(monkeypatch):
    monkeypatch.setattr(_cross_validation, "MAX_ROWS", 10)
    X, y = uniform()
    model = AutoTolerantRegressor("cv", alpha=0.1, cv=2).fit(X, y)
    assert len(model.selection_["tau"]) == 12
    least = pooled_error(X, y, list(KFold(2).split(X)), model.tau_, alpha=0.1)
    assert_allclose(model.selection_["score"].min(), least)


@pytest.mark.parametrize(("loss", "power"), [("squared", 2), ("absolute", 1)])
def test_the_papers_rules(loss, power):
    X, y = uniform(40)
    settings = {"loss": loss, "alpha": 0, "fit_intercept": False}
    error = np.mean(abs(TolerantRegressor(**settings).fit(X, y).predict(X) - y))
    assert_allclose(
        AutoTolerantRegressor("mean_error", **settings).fit(X, y).tau_, error
    )
    cv = PredefinedSplit([-1] * 30 + [0] * 10)
    model = AutoTolerantRegressor("tuning_set", cv=cv, **settings).fit(X, y)
    taus, splits = error / np.array([20, 10, 5, 2]), list(cv.split())
    errors = [pooled_error(X, y, splits, t, power=power, **settings) for t in taus]
    assert_allclose(model.selection_["score"], errors)
    assert_allclose(model.tau_, taus[np.argmin(errors)])
    assert model.intercept_ == 0


@pytest.mark.parametrize("cv", [None, 4])
def test_groups_are_left_out_whole(cv):
    # Each group has its own level, which only a fit that saw the group can know.
    groups = np.repeat(list("abcdefghijkl"), 6)
    X = np.repeat(np.eye(12), 6, axis=0)
    y = X @ np.linspace(-9, 9, 12) + make_noise("gaussian", 72, random_state=0) / 10
    for criterion in CRITERIA:
        model = AutoTolerantRegressor(criterion, cv=cv).fit(X, y, groups=groups)
        assert np.ptp(model.predict_interval(X[:1])) > 3
    assert np.ptp(AutoTolerantRegressor().fit(X, y).predict_interval(X[:1])) < 1


# Intervals


def test_intervals_cover_with_few_rows_for_each_feature():
    covered = []
    for seed in range(60):
        X, y, _ = make_linear(240, 20, random_state=seed)
        low, high = AutoTolerantRegressor().fit(X[:40], y[:40]).predict_interval(X).T
        covered.append(((low <= y) & (y <= high))[40:])
    assert 0.86 < np.mean(covered) < 0.94


@pytest.mark.parametrize("shape", [(19, 3), (19, 40)])
def test_intervals_are_the_errors_of_refits(shape):
    X, y, _ = make_linear(*shape, random_state=0)
    model, Z = AutoTolerantRegressor().fit(X, y), scale(X)
    ridge = Ridge(model.alpha_, solver="svd")
    misses = [
        abs(ridge.fit(Z[train], y[train]).predict(Z[test]) - y[test])[0]
        for train, test in LeaveOneOut().split(X)
    ]
    for fitted in model, AutoTolerantRegressor(cv=LeaveOneOut()).fit(X, y):
        widths = np.ptp(fitted.predict_interval(X), axis=1)
        assert_allclose(widths, 2 * np.sort(misses)[17], rtol=1e-4)


def test_intervals_of_a_band_fit_cover():
    X, y = uniform(2400)
    low, high = AutoTolerantRegressor().fit(X[:400], y[:400]).predict_interval(X, 0.8).T
    assert abs(np.mean((low <= y) & (y <= high)) - 0.8) < 0.04


def test_levels():
    X, y = uniform(30)
    model = AutoTolerantRegressor().fit(X, y)
    for level in (0, 1, 90, np.nan):
        with pytest.raises(ValueError, match="level"):
            model.predict_interval(X, level)
    with pytest.warns(UserWarning, match="30 left-out errors"):
        model.predict_interval(X, 0.99)


# Properties

seeds = st.integers(0, 10_000)
kinds = st.sampled_from(["uniform", "t3", "skewed", "gaussian"])
few = settings(max_examples=5)


@few
@given(seeds, kinds, st.integers(-30, 30), st.booleans())
def test_units_and_order_change_nothing(seed, noise, power, fit_intercept):
    rng = np.random.default_rng(seed)
    X, y, _ = make_linear(100, 3, noise=noise, random_state=rng)
    model = AutoTolerantRegressor(fit_intercept=fit_intercept).fit(X, y)
    expected, tau = model.predict_interval(X), model.tau_
    order, unit, shift = rng.permutation(100), 10.0**power, 1e3 * fit_intercept
    X = (X + shift) * 10.0 ** rng.integers(-30, 30, 3)
    model.fit(X[order], unit * (y[order] + shift))
    assert_allclose(model.tau_ / unit, tau, atol=1e-7)
    assert_allclose(model.predict_interval(X) / unit - shift, expected, atol=1e-7)


@few
@given(seeds, kinds, st.sampled_from(["variance", "mean_error"]))
def test_weights_equal_repetition(seed, noise, criterion):
    X, y, _ = make_linear(150, 2, noise=noise, random_state=seed)
    counts = np.random.default_rng(seed).integers(0, 4, 150)
    weighted = AutoTolerantRegressor(criterion, weight_kind="counts").fit(X, y, counts)
    repeated = AutoTolerantRegressor(criterion).fit(
        X.repeat(counts, 0), y.repeat(counts)
    )
    assert_same_model(weighted, repeated, X)
    assert_allclose(weighted.summary().upper, repeated.summary().upper, atol=1e-6)


@each_criterion
def test_a_row_of_zero_weight_is_absent(criterion):
    X, y = uniform(70)
    y[:10], X[:10], weight = 1e9, 1e9, np.arange(70) >= 10
    weighted = AutoTolerantRegressor(criterion).fit(X, y, weight)
    assert_same_model(
        weighted, AutoTolerantRegressor(criterion).fit(X[10:], y[10:]), X[10:]
    )


@pytest.mark.parametrize("factor", [1e-6, 3, 1234.5])
def test_weights_are_relative(factor):
    X, y = uniform()
    scaled = AutoTolerantRegressor().fit(X, y, np.full(len(y), factor))
    assert_same_model(scaled, AutoTolerantRegressor().fit(X, y), X)


@pytest.mark.parametrize("criterion", ["variance", "cv"])
def test_workers_change_nothing(criterion, capsys):
    X, y = uniform()
    alone = AutoTolerantRegressor(criterion).fit(X, y)
    assert not capsys.readouterr().err
    together = AutoTolerantRegressor(criterion, n_jobs=2, verbose=True).fit(X, y)
    assert_array_equal(alone.predict_interval(X), together.predict_interval(X))
    assert ("folds" if criterion == "cv" else "candidates") in capsys.readouterr().err


# Degenerate data


@each_criterion
@pytest.mark.parametrize("loss", ["auto", "absolute", "huber"])
def test_constant_targets_and_perfect_fits(criterion, loss):
    model = AutoTolerantRegressor(criterion, loss=loss, cv=2)
    X = np.arange(5.0)[:, None]
    assert_allclose(model.fit(X, 1 + 0.01 * X[:, 0]).predict(X), 1 + 0.01 * X[:, 0])
    X, _, coef = make_linear(30, 2, random_state=0)
    for y in np.zeros(30), np.full(30, 0.1), 5 + X @ coef:
        assert_allclose(model.fit(X, y).predict_interval(X), np.c_[y, y], atol=1e-6)


@each_criterion
def test_constant_features(criterion):
    y = make_noise("gaussian", 30, random_state=0)
    model = AutoTolerantRegressor(criterion).fit(np.full((30, 2), 0.1), y)
    assert not model.coef_.any() and abs(model.intercept_ - y.mean()) < 0.3
    assert_allclose(model.fit(np.ones((9, 1)), np.ones(9)).predict([[4]]), 1)


@pytest.mark.parametrize("loss", ["auto", "absolute", "huber"])
@pytest.mark.parametrize("alpha", ["auto", 1.0])
def test_more_features_than_rows(loss, alpha):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(130, 3))
    X = hidden @ rng.normal(size=(3, 80)) + rng.normal(size=(130, 80)) / 2
    y = hidden.sum(axis=1) + rng.normal(size=130) / 4
    model = AutoTolerantRegressor(loss=loss, alpha=alpha).fit(X[:30], y[:30])
    assert model.tau_ == 0 and model.score(X[30:], y[30:]) > 0.9


def test_the_intercept_is_not_penalised():
    X = np.arange(-2.0, 3)[:, None]
    for loss in "squared", "absolute", "huber":
        model = AutoTolerantRegressor(loss=loss, alpha=1).fit(X, 1000 + X[:, 0])
        assert_allclose(model.predict([[0]]), 1000)


def test_an_unfinished_solve_warns(monkeypatch):
    monkeypatch.setattr(_newton, "MAX_ITER", 0)
    monkeypatch.setattr(_newton, "PATIENCE", 0)
    with pytest.warns(ConvergenceWarning):
        AutoTolerantRegressor().fit(*uniform())


@pytest.mark.parametrize("noise", ["uniform", "skewed"])
def test_the_left_out_formula_is_close_to_refitting(noise):
    X, y, _ = make_linear(150, 2, noise=noise, random_state=0)
    formula = AutoTolerantRegressor().fit(X, y)
    refits = AutoTolerantRegressor(cv=LeaveOneOut()).fit(X, y)
    assert (formula.tau_, formula.loss_) != (0, "squared")
    for level in 0.5, 0.9, 0.99:
        widths = [np.ptp(m.predict_interval(X[:1], level)) for m in (formula, refits)]
        assert_allclose(*widths, rtol=0.03)
