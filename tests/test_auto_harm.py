"""AutoTolerantRegressor on data that break its assumptions: each rule, by its need."""

import warnings
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression

from tolerant_learning import AutoTolerantRegressor, IntervalRegressor, datasets
from tolerant_learning.datasets import make_linear, make_noise
from tolerant_learning.regression import _ridge, _selection


def fit(X, y, **arguments):
    return AutoTolerantRegressor().fit(X, y, **arguments)


def terms(model):
    return np.append(model.intercept_, model.coef_)


def is_ridge(model):
    return (model.tau_, model.loss_, len(model.outliers_)) == (0, "squared", 0)


def objections(model):
    return set(model.selection_["objection"]) - {""}


def plane(m, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 3))
    return X, X.sum(axis=1) + noise * rng.normal(size=m)


# Tied values


@pytest.mark.parametrize("seed", range(5))
def test_a_binary_target_keeps_its_slope(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((1000, 10))
    model = fit(X, rng.random(1000) < 0.02 + 0.2 * X[:, 0])
    assert is_ridge(model) and model.coef_[0] > 0.05


def test_a_binary_target_that_a_feature_nearly_copies_is_still_a_mean():
    rng = np.random.default_rng(0)
    x = rng.random(100) < 0.5
    model = fit(np.c_[x, rng.normal(size=100)], x ^ (np.arange(100) < 4))
    assert is_ridge(model) and objections(model) == {"tied values"}


@pytest.mark.parametrize("zeros", [0.6, 0.85, 0.98])
def test_a_target_that_is_mostly_zero_keeps_its_mean(zeros):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.lognormal(size=200)
    y[: int(200 * zeros)] = 0
    model = fit(X, y)
    assert is_ridge(model)
    assert_allclose(model.predict(X).mean(), y.mean())


def test_a_rating_scale_is_not_a_band():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.digitize(0.15 * X[:, 0] + rng.normal(size=300), [-0.84, -0.25, 0.25, 0.84])
    model = fit(X, y)
    assert is_ridge(model) and "tied values" in objections(model)


def test_ratings_at_repeated_settings_are_not_a_band():
    x = np.arange(1000) % 10
    for seed in range(5):
        y = np.round(
            0.3 + 0.53 * x + make_noise("gaussian", 1000, random_state=seed) / 2
        )
        assert is_ridge(fit(x[:, None], y))


# Gross mistakes


@pytest.mark.parametrize(
    ("m", "count", "fill"),
    [(3000, 30, -999), (100, 1, 1e4), (500, 50, 9999), (300, 6, -99), (60, 2, 1e30)],
)
def test_fill_values_are_named_and_change_nothing(m, count, fill):
    X, y = plane(m)
    rows = np.sort(np.random.default_rng(0).choice(m, count, replace=False))
    y[rows] = fill
    model, clean = fit(X, y), fit(np.delete(X, rows, 0), np.delete(y, rows))
    assert_array_equal(model.outliers_, rows)
    assert_allclose(terms(model), terms(clean), atol=1e-9)
    assert f"outliers: {rows[0]}" in str(model.summary())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("typos", [[30], [-1e9], [1e6, 100], [-999] * 5])
def test_mistyped_features_are_set_aside(typos, form):
    X, y = plane(300)
    X[: len(typos), 0] = typos
    model = fit(form(X), y)
    assert_array_equal(model.outliers_, np.arange(len(typos)))
    assert_allclose(terms(model), [0, 1, 1, 1], atol=0.06)


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("m", [12, 20])
def test_an_outlier_at_the_end_of_a_short_line(m, noise):
    x = np.arange(float(m))
    y = 5 + 3 * x + noise * make_noise("gaussian", m, random_state=0)
    y[-1] += 900
    assert_allclose(fit(x[:, None], y).coef_, 3, atol=0.2)


def test_outliers_are_positions_in_the_given_rows():
    X, y = plane(100)
    y[50] = 1e4
    assert fit(X, y, sample_weight=np.arange(100) >= 10).outliers_.tolist() == [50]
    assert not len(AutoTolerantRegressor(loss="squared").fit(X, y).outliers_)


def test_fill_values_in_a_binary_target():
    X, y = plane(400)
    y = np.where(np.arange(400) < 3, -999, y > 1.5)
    assert fit(X, y).outliers_.tolist() == [0, 1, 2]


def test_a_miss_by_one_among_whole_numbers_is_not_a_mistake():
    grade = np.arange(400) % 6
    X = np.c_[grade, plane(400)[0]]
    assert not len(fit(X, grade + (np.arange(400) % 25 == 0)).outliers_)


def test_residuals_far_finer_than_the_step_are_not_rounding():
    t = np.linspace(-1, 1, 300)
    y = np.arange(300) // 25
    model = fit((y + t**2 / 20)[:, None], y)
    assert is_ridge(model) and objections(model)


def test_a_heavy_tail_is_not_a_mistake():
    X, y = plane(200)
    tail = np.random.default_rng(0).pareto(1, 200)
    tail[tail.argmax()] = 7 * np.sort(tail)[-2]
    assert not len(fit(X, y + tail).outliers_)


def test_many_rows_need_a_wider_gap_than_one():
    X, y = plane(200)
    assert len(fit(X, y + 15 * (np.arange(200) < 2)).outliers_) == 2
    assert not len(fit(X, y + 15 * (np.arange(200) < 20)).outliers_)


@pytest.mark.parametrize("m", [200, 5000])
def test_a_rare_category_is_not_a_mistake(m):
    X, y = plane(m)
    rare = np.isin(np.arange(m), [5, 6])
    y[9] = -999
    model = fit(np.c_[X, rare], y + 500 * rare)
    assert model.outliers_.tolist() == [9] and abs(model.coef_[3] - 500) < 2


@pytest.mark.parametrize("value", [30, 999, -1e6])
def test_a_category_of_one_row_does_not_choose_the_penalty(value):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.normal(size=(300, 2)), np.arange(300) == 0]
        y = np.where(X[:, 2], value, X @ [1, 2, 0] + rng.normal(size=300))
        without = LinearRegression().fit(X[1:, :2], y[1:])
        assert_allclose(fit(X, y).coef_[:2], without.coef_, atol=0.1)


def test_far_rows_that_agree_are_kept():
    X, y = plane(200)
    X[:16, 0] += 1000
    with pytest.warns(UserWarning, match="8% of the rows lie far"):
        assert not len(fit(X, y).outliers_)
    X, y = plane(200)
    weak = y - 0.9 * X[:, 0]
    X[:4, 0] = 999  # Keeping them costs the other rows little, and predicts them.
    assert not len(fit(X, weak).outliers_)


# The checks on a candidate


@pytest.mark.parametrize("offset", np.linspace(0.3, 0.7, 5))
def test_a_rounded_ramp_gets_its_band(offset):
    t = np.linspace(0, 1, 500)
    X, truth = np.c_[t, t**2, t**3], 1000 * t**3 + offset
    ours, plain = fit(X, truth.round()), LinearRegression().fit(X, truth.round())
    errors = [np.mean((model.predict(X) - truth) ** 2) for model in (ours, plain)]
    assert ours.tau_ > 0.4 and errors[0] < errors[1] / 2


def test_a_slight_curve_is_seen_as_bias():
    t = np.linspace(-1, 1, 2000)
    y = t + t**3 / 2 + make_noise("uniform", 2000, random_state=0) / 3
    assert "bias" in objections(fit(t[:, None], y))


def test_noise_that_grows_with_the_fit_keeps_ridge_unless_it_is_described():
    x = np.linspace(1, 10, 400)
    model = fit(x[:, None], x * (1 + make_noise("laplace", 400, random_state=0) / 10))
    assert is_ridge(model) and "uneven noise" in objections(model)
    y = x * (1 + make_noise("uniform", 400, random_state=0) / 10)
    assert fit(x[:, None], y, tolerance=x).tau_ > 0.16


def test_few_rows_or_a_dominant_one_keep_ridge():
    X, y, coef = make_linear(28, 1, noise="uniform", random_state=3)
    assert objections(fit(X, y)) == {"too few rows"}
    X, y, coef = make_linear(70, 3, noise="uniform", random_state=3)
    assert fit(X, y).tau_ > 1
    X[0, 0], y[0] = X[0, 0] + 20, y[0] + 20 * coef[0]
    assert objections(fit(X, y)) == {"too few rows"}


def test_a_winner_that_predicts_worse_gives_way():
    # The band rests on the widest category, and lets the penalty move the others.
    rng = np.random.default_rng(0)
    X = np.eye(4)[np.arange(400) % 4]
    y = X @ [0, 20, 40, 60] + rng.choice([-1, 1], 400) * rng.beta(6, 1, 400) * (
        X @ [1, 0.5, 0.5, 1]
    )
    model = fit(X, y)
    assert is_ridge(model) and "left-out error" in objections(model)


def test_the_margin_keeps_gaussian_noise_with_ridge():
    models = [fit(*make_linear(100, 3, random_state=seed)[:2]) for seed in range(10)]
    assert all(map(is_ridge, models))
    assert min(model.selection_["variance"].min() for model in models) < 0.8


# Copies


@pytest.mark.parametrize("weighted", [False, True])
def test_copies_of_every_row_change_nothing(weighted):
    X, y, _ = make_linear(60, 30, random_state=0)
    once = fit(X, y)
    copies = {"X": X.repeat(3, 0), "y": y.repeat(3)}
    again = fit(X, y, sample_weight=np.full(60, 1000)) if weighted else fit(**copies)
    assert_allclose(again.predict_interval(X), once.predict_interval(X), atol=1e-8)
    assert_allclose(again.summary().std_error, once.summary().std_error)


@pytest.mark.parametrize("features", [1, 5])
def test_rows_that_agree_by_chance_are_all_evidence(features):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2000, features))
    model = fit(X, rng.random(2000) < 0.3 + 0.4 * X[:, 0])
    assert_allclose(model.coef_[0], 0.4, atol=0.05)
    assert_allclose(model.summary().std_error[1], np.sqrt(0.21 / 500), rtol=0.1)


def test_a_few_distinct_rows_are_the_cells_of_a_design():
    x = np.repeat([0.0, 1, 2], 30)
    assert_allclose(fit(x[:, None], x % 2 + x / 4).coef_, 0.25, rtol=0.3)


@pytest.mark.parametrize("criterion", ["cv", "tuning_set"])
def test_whole_weights_give_the_folds_of_repeated_rows(criterion):
    X, y, _ = make_linear(60, 2, noise="uniform", random_state=0)
    counts, model = np.arange(60) % 4, AutoTolerantRegressor(criterion)
    expected = model.fit(X, y, counts).predict_interval(X, 0.6)
    model.fit(X.repeat(counts, 0), y.repeat(counts))
    assert_allclose(model.predict_interval(X, 0.6), expected, atol=1e-8)


# Brackets and open sides


def as_tolerance(lower, upper):
    """The middle of each interval or its one edge, and the distances to its ends."""
    y = np.where(np.isinf(lower), upper, np.where(np.isinf(upper), lower, 0))
    closed = np.isfinite(lower) & np.isfinite(upper)
    y[closed] = (lower[closed] + upper[closed]) / 2
    return {"y": y, "tolerance": np.c_[y - lower, upper - y]}


def binned(values, cuts):
    place = np.digitize(values, cuts)
    return np.array(cuts, float)[place - 1], np.array(cuts, float)[place]


rng = np.random.default_rng(0)
x = rng.normal(size=(1000, 1))
value, threshold = x[:, 0] + rng.normal(size=1000), rng.normal(size=1000)
BOUNDS = {
    "open brackets": binned(value, [-np.inf, -1, 0, 1, np.inf]),
    "unequal brackets": binned(value, [-30, -1, 0, 0.5, 2, 100]),
    "censored": (np.where(value < 0, -np.inf, value), np.maximum(value, 0)),
    "one-sided": (
        np.where(value < threshold, -np.inf, threshold),
        np.where(value < threshold, threshold, np.inf),
    ),
}


@pytest.mark.parametrize("kind", BOUNDS)
def test_brackets_keep_their_slope(kind):
    model = fit(x, **as_tolerance(*BOUNDS[kind]))
    summary, referee = model.summary(), IntervalRegressor().fit(x, np.c_[BOUNDS[kind]])
    assert abs(model.coef_[0] - 1) < 0.12 and model.tau_ == 1
    assert_allclose(summary.lower, referee.summary().lower, atol=1e-6)
    low, high = model.predict_interval(x).T
    assert_allclose(np.c_[low, high], referee.predict_interval(x), atol=1e-6)
    assert 0.86 < np.mean((low < value) & (value < high)) < 0.94


def test_brackets_on_threads_leave_the_warning_filters_alone():
    def silencers():
        return [entry for entry in warnings.filters if entry[0] == "ignore"]

    arguments, before = as_tolerance(*BOUNDS["censored"]), silencers()
    arguments["tolerance"] = arguments["tolerance"] + 0.01
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(fit, x, **arguments) for _ in range(8)]
        while wait(jobs, timeout=0.001).not_done:
            assert silencers() == before
    assert silencers() == before
    assert_allclose([job.result().coef_[0] for job in jobs], 1, atol=0.12)


@pytest.mark.parametrize("settings", [{"criterion": "mean_error"}, {"loss": "huber"}])
def test_a_hard_band_on_noisy_brackets_warns(settings):
    with pytest.warns(UserWarning, match="IntervalRegressor") as caught:
        AutoTolerantRegressor(**settings).fit(x, **as_tolerance(*BOUNDS["censored"]))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("sign", "step"), [(1, 0), (-1, 0), (1, 0.1), (1, 0.5)])
def test_tolerances_that_overlap_a_limit_do_not_flatten_the_fit(sign, step):
    y = np.minimum(step * np.round(value / step) if step else value, 0)
    sides = np.where(y[:, None] == 0, [0.5, np.inf], 0.5)
    model = fit(sign * x, sign * y, tolerance=sides[:, ::sign])
    bounds = np.c_[y - step / 2, np.where(y == 0, np.inf, y + step / 2)]
    referee = IntervalRegressor(noise="normal").fit(x, bounds)
    assert_allclose(model.coef_, referee.coef_, rtol=0.02)
    assert model.summary().lower[1] < 1 < model.summary().upper[1]


def test_tolerances_that_overlap_a_limit_are_kept_if_they_are_the_noise():
    y = np.minimum(x[:, 0] + np.random.default_rng(1).uniform(-0.5, 0.5, len(x)), 1)
    model = fit(x, y, tolerance=np.where(y[:, None] == 1, [0.5, np.inf], 0.5))
    assert model.tau_ == 1 and abs(model.coef_[0] - 1) < 0.01


def test_a_tobit_problem():
    X, hours = datasets.load_mroz(return_X_y=True)
    sides = np.where(hours[:, None] == 0, [np.inf, 0], 0.5)
    assert_allclose(fit(X, hours, tolerance=sides).coef_[1], 80.6, rtol=0.02)


def test_rounding_error_in_the_tolerances_changes_nothing():
    for arguments in as_tolerance(*BOUNDS["unequal brackets"]), {"y": value.round()}:
        half = arguments.get("tolerance", np.full((1000, 1), 0.5))[:, 0]
        one = fit(x, arguments["y"], tolerance=half)
        two = fit(x, arguments["y"], tolerance=np.c_[half, half * (1 + 1e-15)])
        assert_allclose(terms(one), terms(two), atol=1e-8)


@pytest.mark.parametrize("criterion", ["variance", "mean_error"])
@pytest.mark.parametrize("closed", [0, 1])
def test_a_cap_on_exact_readings_does_not_shrink_the_slope(criterion, closed):
    t = np.linspace(0, 10, 50)
    sides = np.where(t[:, None] >= 5, [0, np.inf], closed)
    model = AutoTolerantRegressor(criterion)
    model.fit(t[:, None], np.minimum(2 * t, 10), tolerance=sides)
    assert_allclose(model.coef_, 2, atol=1e-5)


def test_tolerances_that_had_no_effect_warn():
    lower = np.arange(5.0)
    with pytest.warns(UserWarning, match="IntervalRegressor"):
        fit(lower[:, None], **as_tolerance(lower, lower + [0, 0, 10, 10, 10]))


# Long tables


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "uniform_outliers", "skewed"])
@pytest.mark.parametrize("loss", ["auto", "huber"])
def test_the_shortcuts_for_long_tables_cost_little(noise, loss, monkeypatch):
    X, y, coef = make_linear(3000, 2, noise=noise, random_state=0)
    plain = AutoTolerantRegressor(loss=loss).fit(X, y)
    monkeypatch.setattr(_ridge, "MANY_ROWS", 600)
    monkeypatch.setattr(_selection, "MAX_PLAIN_ROWS", 1000)
    quick = AutoTolerantRegressor(loss=loss).fit(X, y)
    errors = plain.summary().std_error
    assert np.all(quick.summary().std_error < 2.5 * errors)
    assert np.all(abs(quick.coef_ - plain.coef_) < 3 * errors[1:])
    widths = [np.ptp(model.predict_interval(X[:1])) for model in (quick, plain)]
    assert_allclose(*widths, rtol=0.02)
