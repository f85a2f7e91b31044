"""`feasible_range` and `minimax_fit`, against plain linear programs and by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog

from tolerant_learning import chebyshev_tolerance, feasible_range, minimax_fit
from tolerant_learning.theory import _programs

inf = np.inf
LINE = np.arange(4.0)[:, None]
KINDS = ["gaussian", "integer", "dummy", "dependent"]


def plain_range(A, lower, upper, directions):
    Z, b = np.vstack([A, -A]), np.r_[upper, -lower]
    Z, b = Z[np.isfinite(b)], b[np.isfinite(b)]

    def least(d):
        found = linprog(d, Z, b, bounds=(None, None), options={"presolve": False})
        assert found.status in (0, 3)
        return found.fun if found.success else -inf

    return np.array([(least(d), -least(-d)) for d in directions])


def problem(seed, kind):
    """Rows, their true values, and how far the bounds lie below and above those."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    m, n = rng.choice([2, 6, 30, 300]), rng.choice([1, 3])
    small = rng.integers(-2, 3, (m, n)).astype(float)
    X = {
        "gaussian": rng.normal(size=(m, n)),
        "integer": small,
        "dummy": np.eye(n)[rng.integers(n, size=m)],
        "dependent": np.column_stack([small, 2 * small[:, 0], rng.normal(size=m)]),
    }[kind]
    sides = [[1.0], [0, 1, 1, 1, 1, 100], [1, inf], [1, inf, inf, inf]][seed % 4]
    reach = rng.choice(sides, (m, 2)) * rng.uniform(0.01, 1, (m, 2))
    return X, X @ rng.integers(-3, 4, X.shape[1]), reach, bool(rng.integers(2))


@pytest.mark.parametrize("kind", KINDS)
def test_ranges_equal_those_of_plain_programs(kind, seeds=range(7, 11)):
    for seed in seeds:
        X, truth, reach, free = problem(seed, kind)
        y = truth[:, None] + [-1, 1] * reach
        A = np.column_stack([np.ones(len(X)), X]) if free else X
        found = feasible_range(X, y, fit_intercept=free)
        assert_allclose(found, plain_range(A, *y.T, np.eye(A.shape[1])), atol=1e-7)
        new = np.vstack([X[:2], X.mean(0), X[0] + 1])
        rows = np.column_stack([np.ones(len(new)), new]) if free else new
        found = feasible_range(X, y, new, fit_intercept=free)
        assert_allclose(found, plain_range(A, *y.T, rows), atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_the_minimax_fit_equals_a_plain_programs(kind, seeds=range(8)):
    for seed in seeds:
        X, truth, reach, free = problem(seed, kind)
        # This keeps the true line inside every side whose tolerance is 0.
        y = truth + np.minimum(reach[:, 0], 1) - np.minimum(reach[:, 1], 1)
        coef, intercept, tau = minimax_fit(X, y, fit_intercept=free, tolerance=reach)
        A = np.column_stack([np.full(len(X), float(free)), X])
        t, b = np.r_[reach[:, 1], reach[:, 0]], np.r_[y, -y]
        Z, closed = np.column_stack([np.vstack([A, -A]), -t]), np.isfinite(t)
        bounds = [(None, None)] * A.shape[1] + [(0, None)]
        plain = linprog(np.eye(len(bounds))[-1], Z[closed], b[closed], bounds=bounds)
        assert_allclose(tau, plain.fun, atol=1e-8)
        assert np.all(Z[closed] @ np.r_[intercept, coef, tau] <= b[closed] + 1e-8)
        assert free or intercept == 0


@pytest.mark.parametrize("seed", range(30))
def test_a_wide_table_is_fitted_exactly_however_unequal_its_tolerances(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(2, 3)).round(1), rng.normal(size=2)
    coef, intercept, tau = minimax_fit(X, y, tolerance=rng.permutation([1000, 1]))
    assert_allclose([*(X @ coef + intercept), tau], [*y, 0], atol=1e-9)


def test_the_case_by_hand():
    expected = [[-0.6, 0.6], [1.6, 2.4]]
    bounds = 2 * LINE + [-0.6, 0.6]
    intervals = pd.Series(pd.arrays.IntervalArray.from_arrays(*bounds.T))
    for y, step in [(2 * LINE[:, 0], 1.2), (bounds, None), (intervals, None)]:
        assert_allclose(feasible_range(LINE, y, step=step), expected, rtol=1e-12)
    assert_allclose(
        feasible_range(LINE, bounds, [[1.5], [6]]), [[2.4, 3.6], [10.2, 13.8]]
    )
    assert_allclose(feasible_range(LINE, bounds, fit_intercept=False), [[1.8, 2.2]])


def test_what_the_readings_leave_open_is_infinite():
    everything = [-inf, inf]
    above = 2 * LINE + [0, inf]
    assert_allclose(feasible_range(LINE, above), [[0, inf], everything], atol=1e-12)
    assert_array_equal(feasible_range(LINE, [everything] * 4), [everything] * 2)
    one_place = feasible_range([[5], [5]], [1, 1.5], [[5], [5.001]], step=1)
    assert_allclose(one_place, [[1, 1.5], everything])


def test_a_huge_offset_does_not_hide_an_open_direction():
    X = np.column_stack([1.7e9 + LINE, np.eye(2)[[0, 1, 0, 1]]])
    found = feasible_range(X, 2 * LINE[:, 0], step=1)
    assert np.isinf(found[[0, 2, 3]]).all()
    assert_allclose(found[1], [1.5, 2.5], atol=1e-5)


@pytest.mark.parametrize("unit", [1e-100, 1e-8, 1e8, 1e100])
def test_units_do_not_matter(unit):
    X, truth, reach, _ = problem(4, "gaussian")
    y = truth[:, None] + [-1, 1] * reach
    columns = np.geomspace(1 / unit, unit, X.shape[1])
    found = feasible_range(X * columns, y * unit) / unit
    assert_allclose(found * np.r_[1, columns][:, None], feasible_range(X, y), rtol=1e-9)


@pytest.mark.parametrize("far", [1e6, 1e12, 1e30])
def test_a_loose_bound_on_every_row_costs_no_accuracy(far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X.sum(1)[:, None] + [-1, 1] * rng.uniform(size=(200, 2))
    y[::2, 0], y[1::2, 1] = -inf, inf
    expected = feasible_range(X, y)
    assert_allclose(feasible_range(X, y.clip(-far, far)), expected, atol=1e-9)


def test_ranges_of_very_different_sizes_are_each_accurate():
    y = [[0, 1], [-1, 1e-16], [-1e-16, 2], [-1e20, 3e20]]
    found = feasible_range(np.eye(3)[[0, 1, 1, 2]], y, fit_intercept=False)
    assert_allclose(found, [[0, 1], [0, 0], y[3]], rtol=1e-12, atol=1e-14)


def test_bounds_in_proportion_to_readings_that_span_ten_decades():
    x = np.geomspace(1e-5, 1e5, 60)
    y = 3 * x * np.random.default_rng(0).uniform(0.99, 1.01, 60)
    lower, upper = y / 1.01, y / 0.99
    found = feasible_range(x[:, None], np.c_[lower, upper], fit_intercept=False)
    assert_allclose(found, [[max(lower / x), min(upper / x)]], rtol=1e-9)


def test_a_single_line_is_found_despite_rounding():
    X = np.random.default_rng(0).normal(size=(500, 2)) + [0, 1e6]
    found = feasible_range(X, X @ [0.1, 0.7] + 0.3)
    assert_allclose(found[1:], [[0.1, 0.1], [0.7, 0.7]], atol=1e-8)
    assert found[0, 0] <= 0.3 <= found[0, 1]
    halves = np.arange(40.0)[:, None]  # Ties round both ways, and pin the line down.
    found = feasible_range(halves, (halves[:, 0] / 2).round(), step=1)
    assert_allclose(found, [[0, 0], [0.5, 0.5]], atol=1e-12)


def test_a_conflict_is_measured_and_its_rows_are_named():
    X, y = [[0.5], [0], [0.5], [1], [2]], [0.5, 0, 0.5, 1, 0]
    with pytest.raises(ValueError, match=r"widen by 0\.3 .* rows 1, 3, 4 "):
        feasible_range(X, y, step=0.4)


@pytest.mark.parametrize("noise", [1e-6, 1, 1e6])
def test_the_stated_widening_is_just_enough(noise):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 3))
    y = X.sum(1) + noise * rng.normal(size=300)
    y = y[:, None] + noise * rng.uniform(0, 2, (300, 1)) * [-1, 1]
    with pytest.raises(ValueError) as caught:
        feasible_range(X, y)
    amount, rows = re.search(r"by (\S+) .* rows (.*) \(", str(caught.value)).groups()
    widening, rows = float(amount) * np.array([-1, 1]), list(map(int, rows.split(",")))
    assert np.isfinite(feasible_range(X, y + widening)).all() and len(rows) == 5
    with pytest.raises(ValueError, match="No line"):
        feasible_range(X[rows], y[rows] + 0.998 * widening)


def test_sides_that_never_widen_must_agree():
    with pytest.raises(ValueError, match=r"tolerance is 0.* by 0\.5 .* rows 0, 1, 2 "):
        minimax_fit(LINE, [0, 1, 0, 9], tolerance=[0, 0, 0, 1])


def test_the_minimax_fit_is_where_the_set_shrinks_to_a_point():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(400, 3))
    y = X.sum(1).round()
    coef, intercept, tau = minimax_fit(X, y)
    assert tau == chebyshev_tolerance(X, y)
    assert_allclose(np.abs(X @ coef + intercept - y).max(), tau, rtol=1e-12)
    found = feasible_range(X, y, step=2 * tau)
    assert_allclose(found.T, [np.r_[intercept, coef]] * 2, atol=1e-9)


def test_an_envelope_takes_few_programs_on_few_rows(monkeypatch):
    sizes = []

    def counted(cost, Z, *others, **options):
        sizes.append(len(Z))
        return linprog(cost, Z, *others, **options)

    monkeypatch.setattr(_programs, "linprog", counted)
    x = np.random.default_rng(3).uniform(0, 10, (20_000, 1))
    lower, upper = feasible_range(x, (1.3 * x[:, 0]).round(), x, step=1).T
    assert np.all((lower <= 1.3 * x[:, 0]) & (1.3 * x[:, 0] <= upper))
    assert len(sizes) < 60 and max(sizes) < 500


@pytest.mark.parametrize(
    "change, message",
    [
        ({"step": "auto"}, "known bounds"),
        ({"step": -1}, "step"),
        ({"y": [[0, 1], [2, 1]], "step": None}, "row 1"),
        ({"y": [0, np.nan]}, "row 1"),
        ({"y": [0, 1, 2]}, "inconsistent"),
        ({"X": [[0], [np.nan]]}, "X contains NaN"),
        ({"X": sparse.eye_array(2)}, "dense data is required"),
        ({"X": np.zeros((2, 101))}, "at most 100"),
        ({"X_new": [[0, 1]]}, "X_new has 2 features"),
        ({"X": pd.DataFrame({"a": [0, 1]}), "X_new": pd.DataFrame({"b": [0]})}, "col"),
        ({"fit_intercept": "no"}, "fit_intercept"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        feasible_range(**{"X": [[0], [1]], "y": [0, 1], "step": 1} | change)
