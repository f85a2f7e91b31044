"""A guarantee holds the truth at any type, offset and scale, and rows of any size."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from tolerant_learning import feasible_range, minimax_fit
from tolerant_learning.theory import _programs

inf = np.inf
LINE = np.arange(4.0)[:, None]
TYPES = ["float16", "float32", "float64"]


def holds(ranges, truth):
    return np.all((ranges[:, 0] <= truth) & (truth <= ranges[:, 1]))


@pytest.mark.parametrize("y_type", TYPES)
@pytest.mark.parametrize("X_type", TYPES)
def test_the_truth_is_inside_at_any_type_offset_and_scale(X_type, y_type, draws=12):
    finite = 0
    for seed in range(draws):
        rng = np.random.default_rng([seed, TYPES.index(X_type), TYPES.index(y_type)])
        m, n = rng.choice([8, 60, 400]), rng.integers(1, 4)
        decades = 1.5 if "float16" in (X_type, y_type) else 6
        x_unit, y_unit = 10 ** rng.uniform(-decades, decades, (2, n))
        offset = rng.choice([0, 1, 1], n) * 10 ** rng.uniform(0, decades, n)
        X = x_unit * (offset + rng.uniform(-1, 1, (m, n)))
        level = y_unit[0] * 10 ** rng.uniform(0, decades)
        truth = np.r_[level, y_unit[0] * rng.normal(size=n) / x_unit]
        value = truth[0] + X @ truth[1:]
        step = y_unit[0] * 10 ** rng.uniform(-5, 0)
        y = step * np.round(value / step)
        if seed % 3 == 0:
            y, step = y[:, None] + [-step / 2, step / 2], None
            y[rng.random(m) < 0.3, 1] = inf
        X, y = X.astype(X_type), y.astype(y_type)
        found = feasible_range(X, y, step=step)
        assert holds(found, truth), seed
        assert holds(feasible_range(X, y, X[:3], step=step), value[:3]), seed
        finite += np.isfinite(found).all()
    assert finite > 0.8 * draws


def test_single_precision_costs_little_width():
    for seed in range(20):
        x = np.random.default_rng(seed).uniform(0, 10, (500, 1))
        y = (1000 + 3.14159 * x[:, 0]).round(2)
        found = feasible_range(x.astype("float32"), y.astype("float32"), step=0.01)
        assert holds(found, [1000, 3.14159])
        # Nine places of a float32 near 1000 make a twentieth of the step.
        assert holds(feasible_range(x, y, step=0.0106), found.T)


def test_a_frame_is_read_column_by_column():
    rng = np.random.default_rng(0)
    x, time = rng.uniform(1, 2, 50), 1.7e9 + rng.uniform(size=50)
    X = pd.DataFrame({"x": x.astype("float32"), "time": time})
    found = feasible_range(X, 2 * x + 3 * (time - 1.7e9), step=1e-5)[1:]
    assert holds(found, [2, 3]) and np.ptp(found, axis=1).max() < 1e-3


def test_shares_that_sum_to_one_in_single_precision_are_undecided():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 100)
    found = feasible_range(shares.astype("float32"), shares @ [1, 2, 3], step=0.1)
    assert np.isinf(found).all()


def test_categories_are_exact_in_any_type():
    X = np.column_stack([LINE, np.eye(2)[[0, 1, 0, 1]]]).astype("float32")
    found = feasible_range(X, 2 * LINE[:, 0], step=1)
    assert_allclose(found[1], [1.5, 2.5], atol=1e-5)


def test_the_rounded_labels_of_cut_hold_the_truth():
    x = np.linspace(0, 1, 500)[:, None]
    cut = pd.cut(1 + 0.05 * x[:, 0], 0.9904 + 0.002 * np.arange(40))
    found = feasible_range(x, cut)
    assert holds(found, [1, 0.05]) and np.ptp(found[0]) < 0.002


def test_exact_sides_in_single_precision_do_not_conflict():
    x = np.random.default_rng(0).uniform(size=(20, 1))
    X, y = x.astype("float32"), (1 + 3 * x[:, 0]).astype("float32")
    coef, intercept, tau = minimax_fit(X, y, tolerance=0)
    assert_allclose([intercept, *coef, tau], [1, 3, 0], atol=1e-5)


def exact_ranges(x, bounds):
    """The ranges of a bounded polygon, from all its corners in exact arithmetic."""
    sides = [
        (Fraction(at), Fraction(edge), sign)
        for at, pair in zip(x, bounds)
        for edge, sign in zip(pair, (-1, 1))
        if np.isfinite(edge)
    ]
    corners = []
    for (x1, y1, _), (x2, y2, _) in combinations(sides, 2):
        if x1 != x2:
            slope = (y2 - y1) / (x2 - x1)
            if all(s * (y1 + slope * (at - x1) - e) <= 0 for at, e, s in sides):
                corners.append([float(y1 - slope * x1), float(slope)])
    return np.column_stack([np.min(corners, axis=0), np.max(corners, axis=0)])


@pytest.mark.parametrize("far", [1e4, 1e10, -1e13, 1e30])
def test_remote_rows_hide_no_others(far, draws=12):
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        remote = far * rng.uniform(1, 2, rng.choice([1, 2, 7]))
        bounds = 2 * remote[:, None] + [-1, 1] * abs(remote[:, None]) * rng.choice(
            [0.1, 2, 1e3, inf], (len(remote), 2)
        ) * rng.uniform(0.5, 1, (len(remote), 2))
        x, bounds = (
            np.r_[LINE[:, 0], remote],
            np.vstack([2 * LINE + [-0.6, 0.6], bounds]),
        )
        found = feasible_range(x[:, None], bounds)
        assert_allclose(found, exact_ranges(x, bounds), atol=1e-7, err_msg=str(seed))


def test_remote_rows_that_pin_the_slope_leave_the_truth_inside():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12, 2))
        X[-2:, 0] = 10 ** rng.uniform(9, 13) * rng.uniform(1, 2, 2)
        truth = rng.normal(size=3)
        value = truth[0] + X @ truth[1:]
        bounds = value[:, None] + [-1, 1] * rng.uniform(0.1, 1, (12, 2))
        bounds[-2, 0], bounds[-1, 1] = -inf, inf
        assert holds(feasible_range(X, bounds), truth), seed
        assert holds(feasible_range(X, bounds, X[-2:]), value[-2:]), seed


def test_a_remote_row_that_is_only_above_zero():
    bounds = np.vstack([2 * LINE + [-0.6, 0.6], [0, inf]])
    assert_allclose(feasible_range(np.vstack([LINE, [1e10]]), bounds)[1], [1.6, 2.4])


@pytest.mark.parametrize("size", [1e-30, 1e-13, 1e-7, 1e7, 1e13, 1e30, 1e308])
@pytest.mark.parametrize("sides", [[0], [1], [0, 1]], ids=str)
def test_an_extreme_tolerance_acts_as_its_limit(size, sides):
    for row in range(4):
        tolerance, limit = np.ones((2, 4, 2))
        tolerance[row, sides], limit[row, sides] = size, inf if size > 1 else 0
        found, expected = (
            minimax_fit(LINE, [0, 3, 4, 6], tolerance=t)[2] for t in (tolerance, limit)
        )
        assert_allclose(found, expected, atol=1e-6)


def exact_least_tau(x, y, tolerance):
    """The greatest τ that any three sides need, which by Helly's theorem all need."""
    sides = [
        (Fraction(at), Fraction(value), Fraction(t), sign)
        for at, value, pair in zip(x, y, tolerance)
        for t, sign in zip(pair, (-1, 1))
        if np.isfinite(t)
    ]
    least = 0
    for three in combinations(sides, 3):
        at, value, t, sign = np.array(three).T
        cancelling = np.roll(at, 1) - np.roll(at, -1)
        for weight in cancelling, -cancelling:
            if weight.any() and all(weight * sign >= 0):
                least = max(least, -(weight @ value) / (abs(weight) @ t))
    return float(least)


@pytest.mark.parametrize("decades", [3, 10, 30])
def test_tau_is_least_however_far_apart_the_tolerances(decades, draws=40):
    for seed in range(draws):
        rng = np.random.default_rng([seed, decades])
        x, y = rng.normal(size=(2, 7))
        x = x.round() if seed % 2 else x
        tolerance = 10 ** rng.uniform(-decades, decades, (7, 2))
        tolerance[rng.random((7, 2)) < 0.1] = inf
        coef, intercept, tau = minimax_fit(x[:, None], y, tolerance=tolerance)
        assert_allclose(tau, exact_least_tau(x, y, tolerance), rtol=1e-9)
        misses = np.outer(coef * x + intercept - y, [-1, 1])
        assert np.all(misses <= (1 + 1e-9) * tau * tolerance + 1e-9), seed


@pytest.mark.parametrize("far", [1e6, 1e9, 1e12])
def test_one_far_row_leaves_tau_least(far):
    for seed in range(10):
        x, y = np.random.default_rng(seed).normal(size=(2, 8))
        x[0] = far
        tau = minimax_fit(x[:, None], y)[2]
        assert_allclose(tau, exact_least_tau(x, y, np.ones((8, 2))), rtol=1e-8)


def test_copies_of_a_row_keep_their_own_tolerances():
    tau = minimax_fit(np.zeros((4, 1)), [0, 0, 0, 6], tolerance=[5, 1, 4, 2])[2]
    assert_allclose(tau, 2)


def test_one_huge_tolerance_by_hand():
    tolerance = [[1, 1], [1, 1], [1, 1], [1, 1e13]]
    assert_allclose(minimax_fit(LINE, [0, 3, 4, 6], tolerance=tolerance)[2], 0.5)


def test_a_false_claim_that_nothing_fits_is_not_passed_on(monkeypatch):
    def blind_to_the_slope(cost, Z, *others, **options):
        return linprog(cost, Z * (np.arange(len(cost)) != 1), *others, **options)

    monkeypatch.setattr(_programs, "linprog", blind_to_the_slope)
    # The line 2x fits these open readings, but not at the start's slope.
    bounds = [[-inf, 0], [-inf, 2], [4, inf], [6, inf], [-inf, 8]]
    with pytest.raises(RuntimeError, match="cannot resolve"):
        feasible_range(np.arange(5)[:, None], bounds)
    with pytest.raises(RuntimeError, match="cannot resolve"):
        minimax_fit(LINE, [0, 3, 4, 9])


def test_a_minimax_fit_that_leaves_a_row_outside_is_not_passed_on(monkeypatch):
    def content_with_anything(cost, Z, b, **options):
        return linprog(cost, Z, abs(b), **options)

    monkeypatch.setattr(_programs, "linprog", content_with_anything)
    with pytest.raises(RuntimeError, match="cannot resolve"):
        minimax_fit(LINE, [0, 3, 4, 9])
