"""IntervalRegressor takes data as users hold it, and says what they cannot decide."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from formulaic import model_matrix
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tolerant_learning import IntervalRegressor, censor

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 2))
VALUE = 1 + X @ [1, -0.5] + rng.normal(size=150)
BRACKETS = pd.cut(VALUE, [-inf, -1, 0, 1, 2, inf])
BOUNDS = np.array([[bracket.left, bracket.right] for bracket in BRACKETS])
CATEGORY = np.repeat([0, 1, 2], [10, 70, 70])
DUMMIES = np.eye(3)[CATEGORY]


def results(X, y, **settings):
    return (
        IntervalRegressor(**settings).fit(X, y).summary().to_frame().to_numpy()[:, :2]
    )


@pytest.mark.parametrize(
    "y",
    [
        BRACKETS,
        pd.Series(BRACKETS, index=np.arange(150)[::-1]),
        pd.DataFrame({"income": BRACKETS}),
        pd.IntervalIndex(BRACKETS),
        list(BRACKETS),
        BOUNDS.tolist(),
        BOUNDS.astype(np.float32),
        pd.DataFrame(BOUNDS).astype("Float64"),
        pl.DataFrame(BOUNDS),
        np.clip(BOUNDS, -1e9, 1e9),
        np.clip(BOUNDS, -1e300, 1e300),
        np.nan_to_num(BOUNDS),
    ],
    ids=lambda y: type(y).__name__,
)
def test_forms_of_y(y):
    assert_allclose(results(X, y), results(X, BOUNDS))


@pytest.mark.parametrize(
    "hold", [sparse.csr_array, sparse.coo_matrix, pd.DataFrame, pl.DataFrame, list]
)
def test_forms_of_x(hold):
    assert_allclose(results(hold(X), BOUNDS), results(X, BOUNDS))


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_allclose(results(mapped, BOUNDS), results(X, BOUNDS), 1e-5)


@pytest.mark.parametrize("unit", [1e-100, 1e-9, 1e9, 1e100])
@pytest.mark.parametrize("noise", ["normal", "logistic"])
def test_units(unit, noise):
    expected = results(X, BOUNDS, noise=noise)
    assert_allclose(results(X, BOUNDS * unit, noise=noise), expected * unit, 1e-6)
    assert_allclose(
        results(X * unit, BOUNDS, noise=noise)[1:], expected[1:] / unit, 1e-6
    )


def test_offsets_as_timestamps_have():
    plain = IntervalRegressor().fit(X, BOUNDS)
    moved = IntervalRegressor().fit(X + 1.7e9, BOUNDS + 1.7e9)
    assert_allclose(moved.covariance_[1:, 1:], plain.covariance_[1:, 1:], 1e-4)
    intervals = moved.predict_interval(X + 1.7e9) - 1.7e9
    assert_allclose(intervals, plain.predict_interval(X), atol=1e-4)


@pytest.mark.parametrize("step", [1e-3, 1e-6, 1e-12])
def test_a_tiny_step_is_as_good_as_exact(step):
    assert_allclose(results(X, VALUE, step=step), results(X, VALUE), 1e-5)


def test_a_row_open_on_both_sides_counts_for_nothing():
    more = np.vstack([X, [1e6, 0]]), np.vstack([BOUNDS, [-inf, inf]])
    assert_array_equal(results(*more), results(X, BOUNDS))


@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize("far", [[40, 41], [-inf, -40], [1e6, inf], [-1e6, -1e6]])
def test_distant_bounds_give_no_nan(far, noise):
    model = IntervalRegressor(noise=noise).fit(X, BOUNDS)
    assert -inf < model.score(X[:1], [far]) < -20
    many = np.append(np.full(150, 100), 1)
    model.fit(np.vstack([X, [0, 0]]), np.vstack([BOUNDS, far]), many)
    assert np.isfinite(model.summary().to_frame()).all(axis=None)


def test_a_formula_with_its_own_intercept():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.array(list("abc"))[CATEGORY]})
    matrix = model_matrix("x + kind", frame)
    expected = results(np.column_stack([X[:, 0], DUMMIES[:, 1:]]), BOUNDS)
    assert_allclose(results(matrix, BOUNDS, fit_intercept=False), expected)
    model = IntervalRegressor().fit(matrix, BOUNDS)
    table = model.summary().to_frame()
    assert list(table.index) == ["intercept", *matrix.columns[1:]]
    assert model.coef_[0] == 0 and "decide" not in str(model.summary())
    assert_allclose(table.iloc[:, :2], expected)
    assert model.marginal_effects(matrix).names == list(matrix.columns[1:])
    assert np.isfinite(model.predict_interval(matrix)).all()


def test_a_pipeline_in_a_search():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.arange(150) % 3})
    columns = make_column_transformer(
        (StandardScaler(), ["x"]),
        (OneHotEncoder(drop="first"), ["kind"]),
        sparse_threshold=1,
    )
    grid = {"intervalregressor__alpha": [0, 1e4]}
    search = GridSearchCV(make_pipeline(columns, IntervalRegressor()), grid)
    search.fit(frame, pd.Series(BRACKETS))
    assert search.best_params_ == {"intervalregressor__alpha": 0}


@pytest.mark.parametrize(
    "extra, undecided",
    [
        (X[:, :1], [1, 3]),
        (1e9 * X[:, :1], [1, 3]),
        (X[:, :1] + 1.7e9, [0, 1, 3]),
        (X.sum(axis=1, keepdims=True), [1, 2, 3]),
        (np.zeros((150, 1)), [3]),
        (np.full((150, 1), 7.0), [3]),
        (DUMMIES, [0, 3, 4, 5]),
    ],
)
def test_dependent_columns_are_named(extra, undecided):
    with pytest.warns(UserWarning, match=f"'x{undecided[-1] - 1}'.* dependent"):
        model = IntervalRegressor().fit(np.hstack([X, extra]), BOUNDS)
    summary = model.summary()
    assert list(np.flatnonzero(np.isnan(summary.estimate))) == undecided
    assert list(np.flatnonzero(np.isnan(summary.std_error))) == undecided
    assert np.isfinite(model.predict_interval(np.hstack([X, extra]))).all()
    assert np.isinf(model.predict_interval(np.hstack([X, 2 * extra + 1]))).all()


def test_the_other_columns_keep_their_answers_beside_dependent_ones():
    with pytest.warns(UserWarning, match="dependent"):
        found = results(np.hstack([X, DUMMIES]), BOUNDS)
    assert_allclose(found[1:3], results(np.hstack([X, DUMMIES[:, 1:]]), BOUNDS)[1:3])


@pytest.mark.parametrize("method", ["adjusted", "ml"])
@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize("kept, undecided", [([0, 1], [3]), ([1, 2], [0, 3, 4])])
def test_a_category_that_is_all_open_on_one_side(kept, undecided, noise, method):
    y = np.where(CATEGORY[:, None] == 0, [-inf, -1], BOUNDS)
    features = np.hstack([X, DUMMIES[:, kept]])
    with pytest.warns(UserWarning, match="'x2'.* open on one side"):
        model = IntervalRegressor(noise=noise, method=method).fit(features, y)
    assert list(np.flatnonzero(np.isnan(model.summary().std_error))) == undecided
    assert_array_equal(np.isinf(model.predict_interval(features)[:, 0]), CATEGORY == 0)


@pytest.mark.parametrize("m", [20, 100, 1000])
@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize("far_edge", [-inf, -1e9])
def test_such_a_category_leaves_the_other_errors_as_without_its_rows(m, step, far_edge):
    for seed in range(6):
        x, noise = np.random.default_rng(seed).normal(size=(2, m))
        value = np.round(3 * x + noise / 3) if step else x + noise
        rare = np.arange(m) < 3
        y = np.c_[value - step / 2, value + step / 2]
        y[rare] = far_edge, -3
        model = IntervalRegressor(noise="normal")
        without = model.fit(x[~rare, None], y[~rare]).summary().std_error
        with pytest.warns(UserWarning, match="'x1'.* open on one side"):
            summary = model.fit(np.c_[x, rare], y).summary()
        # The category counts as one more unknown, which shows on 20 quiet rows.
        assert_allclose(summary.std_error[:2], without, rtol=0.25 if m < 100 else 0.15)


def test_such_a_category_is_named_when_the_noise_is_uneven_too():
    for seed in range(5):
        x, noise = np.random.default_rng(seed).normal(size=(2, 1000))
        rare = np.arange(len(x)) < 5
        y = censor(np.where(rare, -9, x + np.exp(x / 2) * noise), lower=0)
        with pytest.warns(UserWarning, match="'x1'.* open on one side"):
            model = IntervalRegressor().fit(np.c_[x, rare], y)
        assert model.scale_coef_[0] > 0.3 and model.summary().std_error[1] < 0.2


def test_two_seen_rows_in_one_category_give_no_errors():
    x, seen = np.random.default_rng(0).normal(size=10), np.arange(10) < 2
    y = censor(np.where(seen, 3 + x, 0), lower=1)
    with pytest.warns(UserWarning) as caught:
        summary = IntervalRegressor().fit(np.c_[x, seen], y).summary()
    assert "gives no standard errors" in str(caught[0].message)
    assert np.isnan(summary.std_error).all()


def sides(threshold, above):
    return np.where(above[:, None], [0, inf], [-inf, 0]) + np.c_[threshold]


@pytest.mark.parametrize("method", ["adjusted", "ml"])
@pytest.mark.parametrize(
    "y, message",
    [
        (sides(VALUE, np.full(150, True)), "Every row is open above"),
        (sides(VALUE, np.full(150, False)), "Every row is open below"),
        (sides(np.zeros(150), VALUE > 0), "one threshold"),
        (sides(np.full(150, 1.1), VALUE > 1.1), "one threshold"),
        (sides(X[:, 1], X[:, 1] < VALUE), "X predicts exactly"),
        (sides(np.arange(150) % 3, np.arange(150) % 3 > VALUE), "which side is open"),
        (np.tile([-inf, inf], (150, 1)), "open on both sides"),
    ],
)
def test_readings_that_decide_nothing(y, message, method):
    with pytest.raises(ValueError, match=message):
        IntervalRegressor(method=method).fit(X, y)


@pytest.mark.parametrize("m", [1, 2, 3])
def test_no_more_rows_than_unknowns(m):
    with pytest.warns(UserWarning) as caught:
        model = IntervalRegressor(1).fit(X[:m], VALUE[:m])
    assert "no more rows than unknowns" in str(caught[0].message)
    assert np.isnan([model.sigma_, *model.summary().std_error]).all()


@pytest.mark.parametrize("step", [1, "auto"])
@pytest.mark.parametrize("noise", ["normal", "logistic"])
def test_plain_likelihood_says_when_it_degenerates(step, noise):
    y = np.round(X @ [3, 2])
    with pytest.warns(UserWarning, match="inside every interval.*method='adjusted'"):
        model = IntervalRegressor(step, noise=noise, method="ml").fit(X, y)
    assert np.isnan(model.covariance_).all()
    assert abs(model.predict(X) - y).max() <= 0.5


def test_two_exact_rows_and_three_wide_ones():
    y = [[0, 0], [1, 1], [2, 12], [3, 13], [4, 14]]
    with pytest.warns(UserWarning, match="inside every interval"):
        model = IntervalRegressor().fit(np.arange(5)[:, None], y)
    assert_allclose([model.intercept_, *model.coef_], [0, 1], atol=1e-6)


@pytest.mark.parametrize("slope", [0, 2])
def test_a_perfect_fit(slope):
    model = IntervalRegressor().fit(X, slope * X[:, 0])
    assert_allclose([*model.coef_, model.sigma_], [slope, 0, 0], atol=1e-13)
    assert "150 exact" in str(model.summary())


def with_row(bounds):
    return np.vstack([BOUNDS[:7], bounds, BOUNDS[8:]])


@pytest.mark.parametrize(
    "settings, arguments, message",
    [
        ({}, [with_row([2, 1])], "row 7 .* lower bound above"),
        ({}, [with_row([np.nan, 1])], "row 7 .*NaN.* inf"),
        ({}, [with_row([inf, inf])], "row 7 .* at infinity"),
        ({}, [pd.cut(np.r_[VALUE[:7], 99, VALUE[8:]], [-9, 0, 9])], "row 7 .* missing"),
        ({}, [np.ma.masked_equal(with_row([5, 5]), 5)], "masked.* row 7"),
        ({}, [np.zeros((150, 3))], "two of lower and upper"),
        ({}, [BOUNDS[1:]], "150 samples"),
        ({"step": -1}, [VALUE], "step must be"),
        ({"step": "half"}, [VALUE], "auto"),
        ({"step": 1}, [BOUNDS], "already holds bounds"),
        ({"step": "auto"}, [BRACKETS], "already holds bounds"),
        ({"noise": "cauchy"}, [VALUE], "noise must be"),
        ({}, [VALUE, None, np.zeros(150)], "at least 2"),
        ({"covariance": "model"}, [VALUE, None, CATEGORY], "robust"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(settings, arguments, message):
    model = IntervalRegressor().fit(X, BOUNDS)
    before = str(model.summary()), model.score(X, BOUNDS)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(X, *arguments)
    assert (str(model.summary()), model.score(X, BOUNDS)) == before


def test_a_floor_and_a_ceiling_are_not_silently_taken_for_a_step():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 1))
    share = rng.random(1000) ** (1.5 - x[:, 0])
    with pytest.warns(UserWarning, match="floor and a ceiling"):
        IntervalRegressor("auto").fit(x, share)


def test_a_floor_and_a_ceiling_on_an_outcome_that_x_hardly_predicts():
    with pytest.warns(UserWarning, match="spans most of y"):
        IntervalRegressor("auto").fit(X, 30 + np.arange(150) % 31)


@pytest.mark.parametrize(
    "edges", [[-10, 0, 10], [-1e9, 0, 1e9], [-inf, 0, 1000], [-inf, 0, 100, inf]]
)
def test_one_threshold_between_finite_edges(edges):
    with pytest.warns(UserWarning, match="one threshold, 0,"):
        summary = IntervalRegressor().fit(X, pd.cut(VALUE, edges)).summary()
    assert np.all(summary.lower < [1, 1, -0.5]) and np.all(summary.upper > [1, 1, -0.5])


def test_a_category_below_a_limit_that_is_written_as_a_huge_bracket():
    y = np.where(CATEGORY[:, None] == 0, [-1e9, -1], BOUNDS)
    with pytest.warns(UserWarning, match="'x2'.* open on one side"):
        IntervalRegressor().fit(np.hstack([X, DUMMIES[:, :1]]), y)


@pytest.mark.parametrize("far_edge", [-inf, -1e9])
@pytest.mark.parametrize("alpha", [1e-8, 1e-3])
def test_a_slight_ridge_does_not_decide_a_category_below_a_limit(alpha, far_edge):
    y = np.where(CATEGORY[:, None] == 0, [far_edge, -1], BOUNDS)
    summary = IntervalRegressor(alpha=alpha).fit(np.c_[X, DUMMIES[:, 0]], y).summary()
    assert summary.std_error[3] > abs(summary.estimate[3])


@pytest.mark.parametrize("jitter", [0, 1e-4, 1e-3])
def test_timestamps_to_the_millisecond(jitter):
    tick = np.arange(150)[:, None]
    y = np.round(0.1234567 * tick[:, 0] + jitter * X[:, 0], 3)
    slope, error = results(tick, y, step=1e-3)[1]
    found = results(tick, 1.7e9 + y, step=1e-3)[1]
    assert_allclose(found, [slope, error], rtol=0, atol=error / 10)


def test_dates_beside_numbers_are_named():
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=150), "x": X[:, 0]})
    with pytest.raises(TypeError, match="X has dates or durations beside"):
        IntervalRegressor().fit(frame, BOUNDS)


@pytest.mark.parametrize(
    "y", [BRACKETS.astype(str), pd.cut(pd.date_range("2020", periods=150), 3)]
)
def test_brackets_of_text_or_dates_are_named(y):
    with pytest.raises((TypeError, ValueError), match="text or dates into two columns"):
        IntervalRegressor().fit(X, y)


def test_too_many_columns():
    with pytest.raises(ValueError, match="5,000 columns"):
        IntervalRegressor().fit(sparse.eye_array(5001), np.zeros(5001))


def test_the_summary_is_plain_text_and_survives_a_pickle():
    frame = pd.DataFrame(X, columns=["<b>$x$", "two\nlines"])
    y = np.vstack([np.c_[VALUE, VALUE][:10], BOUNDS[10:]])
    model = pickle.loads(pickle.dumps(IntervalRegressor().fit(frame, y)))
    text, n_open = repr(model.summary()), np.isinf(y).sum()
    assert [line.split()[0] for line in text.splitlines()[1:4]] == [
        "intercept",
        "<b>$x$",
        "two\\nlines",
    ]
    assert f"10 exact, {140 - n_open} bounded, {n_open} open" in text
    assert f"σ = {model.sigma_:.4g}" in text


def test_a_progress_bar(capsys):
    model = IntervalRegressor(verbose=True).fit(X, BOUNDS)
    assert f"steps: {model.n_iter_}it" in capsys.readouterr().err
