"""What users hold is read at its own precision and in its own units, or refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import tolerant_learning as tl
from tolerant_learning._checks import precision_of
from tolerant_learning._readings import censor, read_certain_bounds, read_readings

inf = np.inf
HALF, SINGLE, DOUBLE = 2.0**-10, 2.0**-23, 2.0**-52
X = np.linspace(0, 1, 40)[:, None]
VALUE = 1 + 0.05 * X[:, 0]
NARROW = 0.9904 + 0.002 * np.arange(40)
DAYS = np.arange(len(X)).astype("timedelta64[D]")
CONTAINERS = [
    lambda cut: cut,
    pd.Series,
    list,
    np.asarray,
    pd.CategoricalIndex,
    pd.IntervalIndex,
]
TAKE_INTERVALS = {
    "IntervalRegressor": lambda y: tl.IntervalRegressor().fit(X, y),
    "fit_curve": lambda y: tl.fit_curve(lambda x, a, b: a + b * x, X[:, 0], y),
    "feasible_range": lambda y: tl.feasible_range(X, y),
}
TAKE_NUMBERS = {
    "TolerantRegressor": lambda y: tl.TolerantRegressor().fit(X, y),
    "Auto": lambda y: tl.AutoTolerantRegressor().fit(X, y),
    "minimax_fit": lambda y: tl.minimax_fit(X, y),
    "tolerant_path": lambda y: tl.tolerant_path(X, y),
}


@pytest.mark.parametrize(
    "held, expected",
    [
        (np.ones((3, 2), "float32"), [SINGLE] * 2),
        (np.ones((3, 1), "float16"), [HALF]),
        (np.ones(3, "float32"), [SINGLE]),
        ([[1, 2.5]], [DOUBLE] * 2),
        ([[np.float32(1)]], [SINGLE]),
        (sparse.eye_array(2, dtype="float32"), [SINGLE] * 2),
        (pl.DataFrame({"a": np.float32([1]), "b": [True]}), [SINGLE, DOUBLE]),
        (
            pd.DataFrame([[1.0] * 5]).astype(
                dict(enumerate(["Float32", "float16", "Sparse[float32]", "int8", "f8"]))
            ),
            [SINGLE, HALF, SINGLE, DOUBLE, DOUBLE],
        ),
        (pd.DataFrame({"a": pd.Categorical(np.float32([1]))}), [SINGLE]),
    ],
)
def test_each_column_has_its_own_precision(held, expected):
    assert_array_equal(precision_of(held), expected, strict=True)


@pytest.mark.parametrize("hold", CONTAINERS)
@pytest.mark.parametrize("name", ["IntervalRegressor", "fit_curve"])
def test_labels_too_coarse_for_their_brackets_are_refused(name, hold):
    with pytest.raises(ValueError, match="precision=12"):
        TAKE_INTERVALS[name](hold(pd.cut(VALUE, NARROW)))


@pytest.mark.parametrize("precision", [4, 12])
def test_the_remedy_gives_the_true_edges(precision):
    cut = pd.cut(VALUE, NARROW, precision=precision)
    assert_allclose(read_readings(cut), NARROW[[cut.codes, cut.codes + 1]], 1e-12)


@pytest.mark.parametrize("start", [0, 0.9, 1000])
def test_edges_with_two_decimals_are_taken_as_written(start):
    edges = (start + 0.01 * np.arange(30)).round(2)
    cut = pd.cut(edges[1:], edges)
    assert_array_equal(read_readings(cut), [edges[:-1], edges[1:]])


def test_brackets_of_nine_units_are_refused():
    with pytest.raises(ValueError, match="precision"):
        read_readings(pd.cut(VALUE, 0.9904 + 0.009 * np.arange(10)))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("hold", CONTAINERS)
def test_certain_bounds_hold_every_value_that_was_cut(hold, dtype):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        scale, offset = 10 ** rng.uniform(-5, 3), rng.choice([0, 0, 1, -7, 300])
        values = (offset + scale * rng.normal(size=200)).astype(dtype)
        if len(np.unique(values)) < 100:
            continue
        options = {"precision": int(rng.choice([3, 3, 5]))}
        edges = np.r_[-inf, np.unique(values)[10::20], inf]
        cut = [
            pd.cut(values, 12, **options),
            pd.qcut(values, 7, **options),
            pd.cut(values, edges, right=False, **options),
        ][seed % 3]
        values, cut = values[cut.notna()], cut.dropna()  # Rounding can lose the least.
        lower, upper = read_certain_bounds(hold(cut), None)
        assert np.all((lower <= values) & (values <= upper)), seed


def test_labels_are_widened_by_half_their_last_digit_and_integers_not_at_all():
    cut = pd.cut([0.03, 2], [0, 0.05, 2.5])
    expected = [[0, 0.04995], [0.05005, 2.5005]]
    assert_allclose(read_certain_bounds(cut, None), expected, 1e-12)
    assert_array_equal(read_certain_bounds(pd.cut([1], [0, 3]), None), [[0], [3]])


@pytest.mark.parametrize("hold", CONTAINERS)
@pytest.mark.parametrize("name", TAKE_NUMBERS)
def test_intervals_are_sent_to_the_estimator_that_takes_them(name, hold):
    with pytest.raises(TypeError, match="IntervalRegressor"):
        TAKE_NUMBERS[name](hold(pd.cut(VALUE, 4)))


@pytest.mark.parametrize(
    "y",
    [
        DAYS,
        list(DAYS),
        pd.Series(DAYS),
        pd.Series(DAYS).astype("category"),
        pd.to_timedelta(DAYS),
        pl.Series(DAYS.astype("timedelta64[ms]")),
        pd.DataFrame({"from": DAYS, "to": DAYS + DAYS[1]}),
        pd.Series(np.datetime64("2020-01-01") + DAYS).dt.tz_localize("UTC"),
    ],
)
def test_durations_and_dates_are_no_targets(y):
    for fit in [*TAKE_INTERVALS.values(), *TAKE_NUMBERS.values(), censor]:
        with pytest.raises(TypeError, match="unit of (timedelta|datetime|Duration)"):
            fit(y)


def test_dates_held_as_categories_keep_their_unit():
    def frame(unit):
        when = (np.datetime64("2020-01-01") + DAYS).astype(f"datetime64[{unit}]")
        return pd.DataFrame({"when": pd.Categorical(when)})

    model = tl.TolerantRegressor().fit(frame("ns"), VALUE)
    assert_allclose(model.predict(frame("ns")), VALUE)
    with pytest.raises(ValueError, match="same units"):
        model.predict(frame("s"))


def test_exact_readings_stay_exact_in_any_type():
    lower, upper = read_readings(np.float32([0.1, 7]))
    assert_array_equal(lower, upper)


def test_censor_opens_what_lies_at_or_past_each_rows_limit():
    y = pd.Series([-inf, -1, 0, 1, 5, 6], index=range(6, 0, -1))
    found = censor(y, 0, pl.Series([9, 9, 9, 9, inf, 4], strict=False))
    assert_array_equal(found, [[-inf, 0]] * 3 + [[1, 1], [5, 5], [4, inf]])
    assert_array_equal(censor([1, 2]), [[1, 1], [2, 2]])


@pytest.mark.parametrize("limit", [0.1, 0.7])
@pytest.mark.parametrize("short", [np.float32, np.float16])
def test_censor_knows_a_limit_in_any_precision(limit, short):
    for y, edge in [(short([limit]), limit), ([limit], short(limit))]:
        assert censor(y, lower=edge)[0, 0] == -inf
        assert censor(y, upper=edge)[0, 1] == inf
    assert censor(short([1]), 0, 1e300).dtype == short
    assert_array_equal(censor([1e300], short(0)), [[1e300] * 2])


@pytest.mark.parametrize(
    "arguments, message",
    [
        (([1, np.nan], 0), "row 1 .* missing"),
        (([1, inf], 0), "row 1 .* at infinity"),
        (([1, 2], [0, np.nan]), "lower is missing in row 1.* -inf"),
        (([1, 2], None, [1, 2, 3]), r"upper must .* shape \(2,\)"),
        (([1, 2], [0, 3], 3), "below upper.* row 1"),
        (([[1, 2]], 0), "already holds bounds"),
        (([1, 2], DAYS[1]), "lower must be plain numbers"),
    ],
)
def test_censor_names_bad_input(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        censor(*arguments)
