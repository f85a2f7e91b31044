"""Each constant that steers AutoTolerantRegressor has a test that fails without it.

The table at the end names that test, and the value that switches the constant off.
"""

import ast
import inspect
from functools import partial
from importlib import import_module

import numpy as np
import pytest
import test_auto as basics
import test_auto_harm as harm
import test_auto_intervals as intervals
from numpy.testing import assert_allclose
from test_auto_harm import fit, objections, plane

from tolerant_learning import AutoTolerantRegressor, TolerantRegressor
from tolerant_learning.datasets import make_linear, make_noise
from tolerant_learning.regression import _ridge, _sample


def fits(m, n, noise, seeds):
    return [fit(*make_linear(m, n, noise=noise, random_state=s)[:2]) for s in seeds]


# The sample


def test_rounding_does_not_decide_a_quantile():
    values, weight = np.arange(6.0), np.array([1, 2, 3, 3, 2, 1])
    for unit in np.geomspace(1e-3, 1e3, 50):
        assert _sample.quantile(values, unit * weight, 0.5) == 2


@pytest.mark.parametrize("m", [1, 2, 7, 8])
def test_the_quick_quantile_is_numpys(m):
    values, levels = np.random.default_rng(m).normal(size=m), np.arange(17) / 16
    expected = np.quantile(values, levels, method="inverted_cdf")
    assert_allclose(_sample.quantile(values, np.ones(m), levels), expected)


def test_rounding_error_is_not_searched_for_a_band():
    for seed in range(10):  # In some, the fit happens to leave no error at all.
        X, _, coef = make_linear(200, 2, random_state=seed)
        assert len(fit(X, X @ coef).selection_["tau"]) == 1


# The candidates


def test_a_cap_closes_in_despite_a_huge_outlier():
    X, y = plane(100)
    y[:3] += 1e9
    model = AutoTolerantRegressor(loss="huber").fit(X, y)
    assert model.delta_ < 1 and abs(model.coef_ - 1).max() < 0.15


def test_the_search_reaches_the_edge_of_the_noise():
    assert fits(1000, 2, "uniform", [0])[0].tau_ > 0.97 * np.sqrt(3)


def test_a_hopeless_search_stops_early():
    assert len(fits(5000, 2, "gaussian", [0])[0].selection_["tau"]) < 7


def test_too_few_rows_for_each_unknown_are_not_searched():
    assert len(fits(40, 15, "uniform", [0])[0].selection_["tau"]) == 1


def test_without_a_search_the_cap_is_hubers():
    X, y, _ = make_linear(250, 100, random_state=0)
    model = AutoTolerantRegressor(loss="huber").fit(X, y)
    deviation = np.ptp(fit(X, y).predict_interval(X[:1], 0.683)) / 2
    assert_allclose(model.delta_, 1.35 * deviation, rtol=0.15)


def test_a_perfect_fit_has_a_cap_that_can_be_given_again():
    X = np.arange(5.0)[:, None]
    assert AutoTolerantRegressor(loss="huber").fit(X, np.ones(5)).delta_ > 0


def test_tolerances_that_differ_slightly_are_not_lopsided():
    X, y, _ = make_linear(1000, 2, noise="skewed", random_state=0)
    model = fit(X, y, tolerance=[[1, 1.02]])
    assert_allclose(model.predict(X).mean(), y.mean(), atol=1e-9)


# The evidence


def test_symmetric_noise_is_not_called_skewed():
    models = fits(500, 2, "uniform", range(5))
    assert not any("skewed" in str(model.summary()) for model in models)


def test_a_few_ties_do_not_rule_out_a_band():
    X, y, coef = make_linear(500, 2, noise="uniform", random_state=0)
    assert fit(X, np.round(y - X @ coef, 2)).tau_ > 1.5


def test_chance_is_not_uneven_noise():
    models = fits(60, 1, "uniform", range(10))
    assert not any("uneven noise" in objections(model) for model in models)


def test_a_trace_of_unevenness_is_allowed_on_a_long_table():
    t = np.linspace(0, 1, 8000)
    y = t + (1 + t / 3) * make_noise("t3", len(t), random_state=0)
    assert fit(t[:, None], y).loss_ == "huber"


def test_one_dominant_row_among_many_leaves_the_band():
    X, y, coef = make_linear(500, 3, noise="uniform", random_state=3)
    X[0, 0], y[0] = X[0, 0] + 40, y[0] + 40 * coef[0]
    assert fit(X, y).tau_ > 1.5


# The outliers


def test_a_gross_mistake_is_found_under_a_steep_category():
    X, y = plane(200)
    level = np.arange(200) < 20
    y = y + 1e4 * level
    y[0] += 30
    assert fit(np.c_[X, level], y).outliers_.tolist() == [0]


def test_the_largest_of_a_dozen_residuals_is_no_mistake():
    assert not any(len(model.outliers_) for model in fits(12, 1, "uniform", range(10)))


def test_a_fifth_of_the_rows_are_not_mistakes():
    X, y = plane(500)
    assert not len(fit(X, y + 1e4 * (np.arange(500) % 6 == 0)).outliers_)


def test_with_few_rows_for_each_unknown_none_is_set_aside():
    assert not any(len(model.outliers_) for model in fits(10, 6, "gaussian", range(25)))


def test_a_small_category_does_not_hide_a_mistake_on_a_long_table():
    for seed in range(3):
        X, y = plane(4000, seed, noise=1)
        small = np.arange(4000) < 12
        y = y + 7 * small + 30 * (np.arange(4000) == 99)
        assert fit(np.c_[X, small], y).outliers_.tolist() == [99]


def test_far_rows_that_agree_and_do_little_damage_are_kept():
    X, y = plane(200, seed=3)
    weak = y - 0.9 * X[:, 0]
    X[:4, 0] = 999
    assert not len(fit(X, weak).outliers_)


# The penalty


def test_a_column_that_differs_from_another_by_rounding_is_no_unknown():
    X = plane(200)[0]
    twin = X[:, 0] + 3e-7 * np.random.default_rng(1).normal(size=200)
    assert _ridge.Spectrum(_sample.make_sample(np.c_[X, twin], X[:, 1])).unknowns == 4


def test_penalties_that_predict_alike_tie():
    X, y = np.eye(10), np.arange(10.0) ** 2
    orders = [np.random.default_rng(seed).permutation(10) for seed in range(5)]
    assert_allclose([fit(X[order], y[order]).alpha_ for order in orders], 1000)


def test_a_short_table_is_never_thinned():
    sample = _sample.make_sample(np.zeros((25_000, 1)), np.arange(25_000.0))
    assert _ridge.has_many_rows(sample, 20) and not _ridge.has_many_rows(sample, 500)
    assert not _ridge.has_many_rows(sample.thinned(2000), 2)


# Brackets and intervals


def test_loose_tolerances_are_narrowed_to_the_step():
    capped = np.minimum(np.round(4 * harm.x), 2)
    sides = np.where(capped == 2, [1, np.inf], 1)
    assert_allclose(fit(harm.x, capped.ravel(), tolerance=sides).tau_, 0.5)


def test_loose_tolerances_are_narrowed_only_on_evidence():
    sides = np.where(harm.value[:, None] < 0, [np.inf, 0], 0.01)
    assert fit(harm.x, np.maximum(harm.value, 0), tolerance=sides).tau_ == 1


def test_refits_on_folds_have_nearly_the_errors_of_the_whole_fit():
    X, y, _ = make_linear(60, 25, random_state=0)
    left_out = AutoTolerantRegressor(alpha=0.0, cv=60).fit(X, y)
    folds = AutoTolerantRegressor(alpha=0.0).fit(X, y)
    widths = [np.ptp(model.predict_interval(X[:1])) for model in (folds, left_out)]
    assert_allclose(*widths, rtol=0.3)


def test_a_short_table_is_binned_too():
    t = np.linspace(1, 10, 80)
    y = t * (10 + make_noise("gaussian", 80, random_state=0))
    small, large = np.ptp(fit(t[:, None], y).predict_interval([[1], [10]]), axis=1)
    assert small < large / 2


def test_exact_readings_at_a_few_settings_have_no_step():
    t = np.sqrt([[1.0], [2], [3], [5], [7], [11]])
    assert "rounding" not in str(fit(t, 2 * t[:, 0]).summary())


def test_noise_of_a_step_blurs_the_rounding():
    t = np.arange(200.0) % 5
    y = np.round(t + make_noise("gaussian", 200, random_state=0))
    assert "rounding" not in str(fit(t[:, None], y).summary())


@pytest.mark.parametrize(("step", "open_rows"), [(0.3, 0), (0, 5)])
def test_harmless_brackets_get_no_warning(step, open_rows):
    """The widths of equal brackets differ in their last digits."""
    y = step * np.round(harm.value / step) if step else harm.value
    sides = np.full((len(y), 2), step / 2)
    sides[:open_rows, 1] = np.inf
    model = TolerantRegressor().fit(harm.x, y, tolerance=sides)
    assert_allclose(model.coef_, 1, atol=0.1)


def test_a_miss_by_a_trace_of_noise_gets_no_warning():
    y = np.minimum(harm.x[:, 0] + 1e-4 * harm.threshold, 0)
    sides = np.where(y[:, None] == 0, [0, np.inf], 0)
    assert_allclose(TolerantRegressor().fit(harm.x, y, tolerance=sides).coef_, 1, 1e-3)


def test_mildly_unequal_tolerances_need_not_be_passed_again():
    X, truth = plane(500, noise=0)
    half = np.linspace(1, 1.5, 500)
    y = truth + half * make_noise("uniform", 500, random_state=0)
    assert np.isfinite(fit(X, y, tolerance=half).predict_interval(X)).all()


inf = np.inf
NEEDS = {
    "_auto": {},
    "_brackets": {
        "EDGES": (
            np.zeros(1),
            partial(
                harm.test_tolerances_that_overlap_a_limit_do_not_flatten_the_fit, 1, 0
            ),
        ),
        "MULTIPLIERS": ([1.0], test_loose_tolerances_are_narrowed_to_the_step),
        "LEAST_GAIN": (0, test_loose_tolerances_are_narrowed_only_on_evidence),
    },
    "_error_bars": {
        "MIDPOINT_VARIANCE": (
            0,
            partial(intervals.test_a_rare_category_inside_the_band_is_covered, 10),
        ),
        "DIVISORS": (
            np.ones(1),
            partial(intervals.test_the_step_is_found_from_gaps_of_many_steps, 1, float),
        ),
        "BLURRING_NOISE": (inf, test_noise_of_a_step_blurs_the_rounding),
        "GRID_ERROR": (1, test_exact_readings_at_a_few_settings_have_no_step),
    },
    "_evidence": {
        "ALLOWANCE": (inf, harm.test_a_winner_that_predicts_worse_gives_way),
        "LEAST_LOPSIDEDNESS": (
            0,
            test_tolerances_that_differ_slightly_are_not_lopsided,
        ),
        "FALSE_ALARMS": (0, harm.test_a_slight_curve_is_seen_as_bias),
        "SKEW_ERRORS": (0, test_symmetric_noise_is_not_called_skewed),
        "FEW_TIES": (0, test_a_few_ties_do_not_rule_out_a_band),
        "UNEVEN_ERRORS": (0, test_chance_is_not_uneven_noise),
        "LEAST_CORRELATION": (0, test_a_trace_of_unevenness_is_allowed_on_a_long_table),
        "FEWEST_ROWS": (0, harm.test_few_rows_or_a_dominant_one_keep_ridge),
        "DOMINANT_LEVERAGE": (1, harm.test_few_rows_or_a_dominant_one_keep_ridge),
        "AMPLE_ROWS": (inf, test_one_dominant_row_among_many_leaves_the_band),
        "LEAST_FILL": (0, harm.test_residuals_far_finer_than_the_step_are_not_rounding),
        "FIT_ERROR": (0, partial(harm.test_a_rounded_ramp_gets_its_band, 0.5)),
    },
    "_intervals": {
        "UNEQUAL_SCALES": (1, test_mildly_unequal_tolerances_need_not_be_passed_again),
        "FOLDS": (2, test_refits_on_folds_have_nearly_the_errors_of_the_whole_fit),
        "MOST_BINS": (
            1,
            intervals.test_intervals_keep_their_level_for_the_longest_hours,
        ),
        "ROWS_PER_BIN": (
            1,
            test_a_short_table_is_binned_too,
        ),
        "SIGNIFICANCE": (1, intervals.test_even_noise_gets_one_width),
        "GRID_REACH": (
            1,
            intervals.test_intervals_ignore_a_tolerance_that_the_errors_ignored,
        ),
    },
    "_linear": {
        "UNEVEN_WIDTH": (0, partial(test_harmless_brackets_get_no_warning, 0.3, 0)),
        "HARMLESS_SHARE": (0, partial(test_harmless_brackets_get_no_warning, 0, 5)),
        "VISIBLE_MISS": (0, test_a_miss_by_a_trace_of_noise_gets_no_warning),
    },
    "_outliers": {
        "EXTREME_FEATURES": (
            0,
            partial(harm.test_mistyped_features_are_set_aside, [-999] * 5, np.array),
        ),
        "ROUNDS": (0, test_a_gross_mistake_is_found_under_a_steep_category),
        "LEAST_GAP": (1, test_the_largest_of_a_dozen_residuals_is_no_mistake),
        "LARGEST_SHARE": (0.5, test_a_fifth_of_the_rows_are_not_mistakes),
        "TAIL_MEANS": (0, harm.test_a_heavy_tail_is_not_a_mistake),
        "GAP_PER_SHARE": (0, harm.test_many_rows_need_a_wider_gap_than_one),
        "MOSTLY_TIED": (
            inf,
            partial(harm.test_a_target_that_is_mostly_zero_keeps_its_mean, 0.98),
        ),
        "AGREEMENT": (0, harm.test_far_rows_that_agree_are_kept),
        "FEW": (1, harm.test_far_rows_that_agree_are_kept),
        "DAMAGE": (0, test_far_rows_that_agree_and_do_little_damage_are_kept),
        "ROWS_TO_SCREEN": (0, test_with_few_rows_for_each_unknown_none_is_set_aside),
        "PILOT_ROWS": (
            0,
            test_a_small_category_does_not_hide_a_mistake_on_a_long_table,
        ),
    },
    "_ridge": {
        "ROWS_TO_SEARCH": (0, test_too_few_rows_for_each_unknown_are_not_searched),
        "HUBER_MEDIANS": (1, test_without_a_search_the_cap_is_hubers),
        "LEAST_CAP": (0, test_a_perfect_fit_has_a_cap_that_can_be_given_again),
        "LEAST_VARIANCE": (
            0,
            test_a_column_that_differs_from_another_by_rounding_is_no_unknown,
        ),
        "MANY_ROWS": (0, test_a_short_table_is_never_thinned),
        "MANY_PER_UNKNOWN": (0, test_a_short_table_is_never_thinned),
        "PENALTIES": (
            np.logspace(-3, 2, 21),
            partial(basics.test_constant_targets_and_perfect_fits, "variance", "auto"),
        ),
        "TIED_READINGS": (0, test_penalties_that_predict_alike_tie),
    },
    "_sample": {
        "EXPECTED_TWINS": (
            inf,
            partial(harm.test_rows_that_agree_by_chance_are_all_evidence, 5),
        ),
        "DESIGN_CELLS": (0, harm.test_a_few_distinct_rows_are_the_cells_of_a_design),
        "TIE": (0, test_rounding_does_not_decide_a_quantile),
        "SOLVER_ERROR": (1e-30, test_rounding_error_is_not_searched_for_a_band),
        "RIDGE_ERROR": (
            1e-20,
            partial(
                harm.test_a_cap_on_exact_readings_does_not_shrink_the_slope,
                "mean_error",
                0,
            ),
        ),
    },
    "_selection": {
        "MARGIN": (0, harm.test_the_margin_keeps_gaussian_noise_with_ridge),
        "ANY_CAP": (
            (0,),
            partial(basics.test_bounded_noise_is_found_whatever_the_outliers, 10),
        ),
        "SETTLED": (1e-30, test_a_cap_closes_in_despite_a_huge_outlier),
        "FEWEST_OUTSIDE": (30, test_the_search_reaches_the_edge_of_the_noise),
        "HOPELESS": (inf, test_a_hopeless_search_stops_early),
    },
}


def module_named(name):
    return import_module(f"tolerant_learning.regression.{name}")


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in NEEDS for name in NEEDS[module]]
)
def test_a_test_fails_without_the_constant(module, name, monkeypatch):
    off, test = NEEDS[module][name]
    for user in map(module_named, NEEDS):
        if name in vars(user):
            monkeypatch.setattr(user, name, off)
    with pytest.raises((AssertionError, Warning, pytest.fail.Exception)):
        test()


@pytest.mark.parametrize("module", NEEDS)
def test_every_constant_is_in_the_table(module):
    """Limits on size, whose names start with MAX, decide only what is attempted."""
    statements = ast.parse(inspect.getsource(module_named(module))).body
    assigned = [s for s in statements if isinstance(s, ast.Assign | ast.AnnAssign)]
    nodes = (node for statement in assigned for node in ast.walk(statement))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and n.id.isupper()}
    assert {name for name in names if not name.startswith("MAX_")} == set(NEEDS[module])
