"""Each constant of the soft band and its error bars has a test that fails without it.

The table at the end names that test, and the value that switches the constant off.
"""

import ast
import inspect
import pkgutil
import warnings
from functools import partial
from importlib import import_module

import numpy as np
import pytest
import test_curve as curves
import test_curve_answers as curve_answers
import test_interval_answers as answers
import test_interval_cases as cases
import test_interval_errors as errors
import test_interval_inputs as inputs
import test_interval_noise as noises
from numpy import inf
from numpy.testing import assert_allclose
from scipy import optimize, stats

from tolerant_learning import (
    IntervalRegressor,
    censor,
    fit_curve,
    inference,
    interval,
)


def line(m, seed=0):
    """One feature, and unit normal noise."""
    x, noise = np.random.default_rng(seed).normal(size=(2, m))
    return x[:, None], x, noise


# The choice of noise


def test_normal_noise_is_seldom_taken_for_another():
    taken = 0
    for seed in range(20):
        X, x, noise = line(200, seed)
        model = IntervalRegressor().fit(X, censor(x + noise, lower=0))
        taken += model.noise_ != "normal" or model.scale_coef_.any()
    assert taken <= 2


def test_a_spread_is_not_extrapolated():
    X, x, noise = line(500)
    model = IntervalRegressor().fit(X, x + np.exp(x / 2) * noise)
    found = model.predict_distribution([[0], [2.5], [30]])
    middle, edge, far = found.ppf(0.9) - found.ppf(0.1)
    assert edge > 2 * middle
    assert_allclose(far, edge)


def test_a_departure_is_fitted_to_a_small_part_of_a_standard_error():
    X, x, noise = line(200)
    group = 1.0 * (X > 0)
    y = censor(x + (1 + 9 * group[:, 0]) * noise, lower=-1)
    found, told = (IntervalRegressor(scale=s).fit(group, y) for s in (None, [0]))
    assert_allclose(found.scale_coef_, told.scale_coef_, atol=0.01)


# Readings that are not what they seem


def with_pile(m, count):
    X, x, noise = line(m)
    y = x + noise
    return X, np.maximum(y, np.sort(y)[count - 1])


def test_four_ties_at_the_end_are_no_pile():
    IntervalRegressor(noise="normal").fit(*with_pile(50, 4))


def test_a_few_rows_in_a_thousand_are_no_pile():
    IntervalRegressor(noise="normal").fit(*with_pile(2000, 8))


def test_a_band_needs_evidence():
    steps = []
    for seed in range(10):
        X, x, noise = line(100, seed)
        steps.append(IntervalRegressor("auto", noise="normal").fit(X, x + noise).step_)
    assert np.count_nonzero(steps) <= 1


def test_an_open_side_may_be_written_as_a_huge_number():
    X, x, noise = line(100)
    y = censor(x + noise, lower=0)
    written, meant = (IntervalRegressor().fit(X, b) for b in (y.clip(-1e18), y))
    assert_allclose(written.summary().to_frame(), meant.summary().to_frame(), 1e-6)


def test_a_band_whose_fit_is_unlike_least_squares_is_doubted():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 2000)
    # The errors keep their limits, while their mean moves from one towards the other.
    y = 20 * x + rng.uniform(size=len(x)) ** (1.5 - 0.8 * x)
    with pytest.warns(UserWarning, match="unlike least squares"):
        IntervalRegressor("auto", noise="normal").fit(x[:, None], y)


def test_the_greatest_likelihood_of_coarse_readings_is_reached():
    for seed in range(4):
        X, x, noise = line(3000, seed)
        y = np.round(x / 2 + noise / 300)
        adjusted, plain = (
            IntervalRegressor(1, noise="normal", method=method).fit(X, y)
            for method in ("adjusted", "ml")
        )
        assert_allclose(adjusted.log_likelihood_, plain.log_likelihood_, atol=1e-5)


# Error bars


def test_a_group_of_five_with_a_wide_spread_gets_welchs_interval():
    group = np.arange(200) < 5
    y = line(200)[2] * np.where(group, 20, 1)
    summary = IntervalRegressor(noise="normal").fit(group[:, None], y).summary()
    quantile = (summary.upper[1] - summary.estimate[1]) / summary.std_error[1]
    welch = stats.ttest_ind(y[group], y[~group], equal_var=False)
    assert_allclose(quantile, stats.t.ppf(0.975, welch.df), rtol=0.1)


def test_a_category_of_one_row_gets_the_noise_of_one_row():
    y, alone = line(50)[2], np.arange(50) == 0
    summary = IntervalRegressor(noise="normal").fit(alone[:, None], y).summary()
    assert_allclose(summary.std_error[1], y[1:].std(ddof=1) * np.sqrt(1 + 1 / 49), 0.01)


def test_a_category_deep_inside_a_bracket_may_be_anywhere_in_it():
    X, x, noise = line(100)
    rare = np.arange(100) < 3
    y = np.where(rare[:, None], [-1000, 1000], (x + noise)[:, None])
    summary = IntervalRegressor(noise="normal").fit(np.c_[X, rare], y).summary()
    assert summary.lower[2] < -900 and 900 < summary.upper[2] < 2000
    assert_allclose(summary.std_error[1], 0.1, rtol=0.3)


def test_the_profile_ends_where_an_optimiser_finds():
    y = np.array([[-1.5, -0.5]] * 2 + [[-0.5, 0.5]] * 8 + [[0.5, 1.5]] * 2)

    def cost(mean, log_sigma):
        below, above = stats.norm.cdf(y.T, mean, np.exp(log_sigma))
        return -np.log(above - below).sum()

    def profile(mean):
        return optimize.minimize_scalar(partial(cost, mean), bounds=(-2, 2)).fun

    rise = len(y) / 2 * np.log1p(stats.t.ppf(0.975, len(y) - 1) ** 2 / (len(y) - 1))
    end = optimize.brentq(lambda mean: profile(mean) - profile(0) - rise, 0, 2)
    model = IntervalRegressor(noise="normal", covariance="model").fit(None, y)
    assert_allclose(model.summary().upper, end, rtol=0.03)


# Curves

T = np.linspace(0, 3, 60)


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def derivatives(t, a, k, c):
    return np.c_[np.exp(-k * t), -a * t * np.exp(-k * t), np.ones(len(t))]


DECAYING = decay(T, 20, 2, 5) + 0.2 * line(len(T))[2]


def test_wild_readings_that_mislead_the_start_are_seen_through():
    for row in range(0, 60, 6):
        wild = DECAYING + 100 * np.isin(np.arange(60), [row, 40, 55])
        fit = fit_curve(decay, T, wild, [10, 1, 1], noise="t")
        assert_allclose(fit.params, [20, 2, 5], rtol=0.05)


def test_a_bent_valley_is_followed_to_its_end():
    x = np.linspace(10, 11, 40)
    for seed in range(4):
        values = 1000 * np.exp(-x / 2) + np.random.default_rng(seed).normal(size=len(x))
        y = censor(values, lower=np.quantile(values, 0.8))
        bent = fit_curve(lambda x, a, k: a * np.exp(-k * x), x, y, [500, 0.4])
        straight = fit_curve(lambda x, b, k: np.exp(b - k * x), x, y, [6, 0.4])
        assert_allclose(bent.params[1], straight.params[1], atol=1e-3)


def test_an_estimated_band_is_that_of_the_final_curve():
    # The ratios go by doublings, so a rare draw may end on either of two.
    for seed in range(16):
        y = decay(T, 20, 2, 5) + np.random.default_rng(seed).uniform(-2, 2, len(T))
        fit = fit_curve(decay, T, y, [10, 1, 1], step="auto")
        tangent = IntervalRegressor("auto", noise="normal", fit_intercept=False)
        with warnings.catch_warnings(action="ignore"):  # The residuals are all band.
            tangent.fit(derivatives(T, *fit.params), y - fit.predict(T))
        assert_allclose(fit.sigma, tangent.sigma_, rtol=0.05)


def test_an_ordinary_parameter_is_differentiated_in_four_calls():
    calls = []

    def counted(t, a, k, c):
        calls.append(a)
        return decay(t, a, k, c)

    fit = fit_curve(counted, T, DECAYING, [10, 1, 1])
    calls.clear()
    fit.confidence_interval(T)
    assert len(calls) <= 2 + 3 * 4


def test_a_parameter_with_which_the_curve_jumps_is_undecided():
    def stairs(t, a, k, c):
        return decay(t, a, 2, c) + np.floor(k)

    with pytest.warns(UserWarning, match="cannot decide 'k':"):
        fit_curve(stairs, T, DECAYING, [10, 1, 1], bounds=([0, 0, 5], [50, 9, 5]))


def test_a_jac_shows_that_parameters_are_redundant():
    def product(t, a, b):
        return a * b * np.exp(-t)

    def jac(t, a, b):
        rough = (np.exp(-t) + 1000) - 1000  # A formula that loses three digits.
        return np.c_[b * np.exp(-t), a * rough]

    with pytest.warns(UserWarning, match="cannot decide 'a', 'b'"):
        fit_curve(product, T, DECAYING, [3, 7], jac=jac)


def test_a_jac_in_single_precision_passes():
    fit = fit_curve(decay, T, DECAYING, jac=lambda *p: np.float32(derivatives(*p)))
    assert_allclose(fit.params, [20, 2, 5], rtol=0.05)


def test_a_level_stretch_is_not_taken_for_a_turn():
    def saturating(x, a):
        return a * np.exp(x) / (1 + np.exp(x))

    fit = fit_curve(saturating, T, saturating(T, 7) + line(len(T))[2] / 100)
    assert_allclose(fit.inverse(fit.params / 2, (-5, 60)).estimate, 0, atol=1e-9)


def test_a_turn_between_the_ends_is_seen():
    fit = fit_curve(lambda x, a: a * x**3 - x, T, T**3 - T + line(len(T))[2] / 100)
    with pytest.raises(ValueError, match="not monotone"):
        fit.inverse(0.1, (-2, 2))


def weibull_lives():
    (mark,) = noises.test_times_between_visits_match_survreg.pytestmark
    noises.test_times_between_visits_match_survreg(*mark.args[1][0])


def test_a_search_for_the_wrong_side_is_refused():
    y = inputs.sides(np.arange(150) % 3, np.arange(150) % 3 > inputs.VALUE)
    inputs.test_readings_that_decide_nothing(y, "which side is open", "adjusted")


def test_a_bounded_outcome_gets_no_long_tail():
    with pytest.MonkeyPatch.context() as patch:
        cases.test_a_bounded_outcome_is_not_given_a_long_hidden_tail(patch)


settled = cases.test_a_settled_spread_may_reach_further_than_the_normal
flat_floor = inputs.test_a_floor_and_a_ceiling_on_an_outcome_that_x_hardly_predicts
odd_scale = curves.test_a_parameter_whose_size_is_not_its_scale
confounded = partial(
    curves.test_what_the_data_cannot_decide_is_named_and_spoils_nothing_else,
    lambda t, a, k, c, b: curves.decay(t, a * b, k, c),
    "'a', 'b'",
    None,
)
NEEDS = {
    "interval._automatic": {
        "SPREAD_PRICE": (1e-9, test_normal_noise_is_seldom_taken_for_another),
        "SHAPE_PRICE": (1e-9, test_normal_noise_is_seldom_taken_for_another),
        "ENOUGH": (inf, test_a_departure_is_fitted_to_a_small_part_of_a_standard_error),
        "CLIP": (1e9, test_a_spread_is_not_extrapolated),
        "OVERSHOOT": (inf, test_a_bounded_outcome_gets_no_long_tail),
        "SETTLED_OVERSHOOT": (1.1, settled),
        "SETTLED": (inf, settled),
    },
    "interval._curve_answers": {
        "HALVINGS": (
            8,
            partial(curve_answers.test_a_line_is_inverted_by_fiellers_formula, 0.3, 0),
        ),
        "GRID": (2, test_a_turn_between_the_ends_is_seen),
        "WOBBLE": (0, test_a_level_stretch_is_not_taken_for_a_turn),
    },
    "interval._distribution": {
        "FURTHEST_SCORE": (
            inf,
            partial(answers.test_the_unclipped_mean_is_scipys, "normal"),
        ),
        "STEP": (
            1e-15,
            partial(
                answers.test_marginal_effects_and_their_errors_follow_the_delta_method,
                "normal",
                False,
            ),
        ),
    },
    "interval._errors": {
        "NO_INFORMATION": (-1, test_a_search_for_the_wrong_side_is_refused),
        "UNCERTAIN": (
            inf,
            cases.test_a_million_repeats_leave_the_interval_as_wide_as_the_lines_that_fit,
        ),
        "EDGE": (0, errors.test_a_reading_that_flickers_does_not_pin_the_value),
        "FELT": (
            0,
            partial(
                inputs.test_a_category_that_is_all_open_on_one_side,
                [0, 1],
                [3],
                "normal",
                "ml",
            ),
        ),
    },
    "interval._estimate": {
        "PILE": (0, flat_floor),
        "LEAST_PILE": (0, test_four_ties_at_the_end_are_no_pile),
        "PILE_SHARE": (0, test_a_few_rows_in_a_thousand_are_no_pile),
    },
    "interval._gauss_newton": {
        "PATIENCE": (1, partial(curves.test_sigma_gives_scipys_covariance, None, True)),
        "NEGLIGIBLE": (inf, test_a_bent_valley_is_followed_to_its_end),
        "SETTLED": (
            inf,
            partial(
                curves.test_a_line_in_other_parameters_is_the_interval_regressors,
                "thresholds",
                "normal",
                False,
            ),
        ),
        "SHARES": (
            np.ones(1),
            test_a_bent_valley_is_followed_to_its_end,
        ),
        "BENT_ROUNDS": (0, test_a_bent_valley_is_followed_to_its_end),
        "WIDTH_ROUNDS": (0, test_an_estimated_band_is_that_of_the_final_curve),
        "LAST_DIGITS": (0, curves.test_a_right_jac_passes_with_a_kink_on_a_reading),
    },
    "interval._model": {
        "FIRST_POWER": (0, test_an_ordinary_parameter_is_differentiated_in_four_calls),
        "POWERS": (1, odd_scale),
        "USABLE": (
            0,
            curve_answers.test_the_band_is_infinite_only_where_the_curve_is_undecided,
        ),
        "AMPLE": (inf, odd_scale),
        "LEAST_ERROR": (0, confounded),
        "JAC_ERROR": (1e-300, test_a_jac_shows_that_parameters_are_redundant),
        "MARGIN": (0.1, confounded),
        "JAC_TOLERANCE": (0, test_a_jac_in_single_precision_passes),
    },
    "interval._noise": {"LARGEST_EXPONENT": (1e300, weibull_lives)},
    "interval._objective": {
        "NARROW": (0, partial(inputs.test_a_tiny_step_is_as_good_as_exact, 1e-12)),
        "SHAPE_STEP": (
            1e-12,
            partial(
                noises.test_the_fit_is_where_scipys_likelihood_is_greatest,
                "t",
                False,
                "exact",
            ),
        ),
    },
    "interval._solver": {
        "MAX_GAMMA": (
            1e6,
            partial(
                noises.test_a_group_whose_spread_is_undecided_is_named,
                "one row",
                "normal",
            ),
        ),
        "LENGTHS": (
            [1.0],
            partial(
                noises.test_the_fit_is_where_scipys_likelihood_is_greatest,
                noise="extreme",
                log=False,
                form="exact",
            ),
        ),
        "ACCURACY": (1e-3, weibull_lives),
        "IDLE": (inf, weibull_lives),
        "DISTANT": (1e300, test_an_open_side_may_be_written_as_a_huge_number),
        "NEARLY": (inf, weibull_lives),
        "PARABOLA": (inf, test_the_greatest_likelihood_of_coarse_readings_is_reached),
    },
    "interval._width": {
        "EVIDENCE": (0, test_a_band_needs_evidence),
        "RATIOS": ([2.0], flat_floor),
        "WIDE_BAND": (inf, flat_floor),
        "HAUSMAN_LEVEL": (0, test_a_band_whose_fit_is_unlike_least_squares_is_doubted),
    },
    "inference._estimates": {
        "FLAT": (0, test_a_category_deep_inside_a_bracket_may_be_anywhere_in_it),
        "FEWEST_GROUPS": (
            0,
            partial(errors.test_a_term_that_rests_on_few_groups_is_named, 3),
        ),
        "SMALL_EXCESS": (
            inf,
            test_a_group_of_five_with_a_wide_spread_gets_welchs_interval,
        ),
        "MANY_ROWS": (1, test_a_group_of_five_with_a_wide_spread_gets_welchs_interval),
    },
    "inference._profile": {
        "EMPHASIS": (1.0, test_the_profile_ends_where_an_optimiser_finds),
        "NEAR_ZERO": (0, errors.test_a_reading_that_flickers_does_not_pin_the_value),
    },
    "inference._sandwich": {
        "ALONE": (inf, test_a_category_of_one_row_gets_the_noise_of_one_row),
    },
}
MODULES = {
    f"{part.__name__.split('.')[1]}.{found.name}": import_module(
        f"{part.__name__}.{found.name}"
    )
    for part in (interval, inference)
    for found in pkgutil.iter_modules(part.__path__)
}
EACH = [(module, name) for module in NEEDS for name in NEEDS[module]]


@pytest.mark.parametrize(("module", "name"), EACH)
def test_a_test_fails_without_the_constant(module, name, monkeypatch):
    off, test = NEEDS[module][name]
    test()
    value = getattr(MODULES[module], name)
    for user in MODULES.values():
        if vars(user).get(name) is value:
            monkeypatch.setattr(user, name, off)
    with pytest.raises((AssertionError, ValueError, Warning, pytest.fail.Exception)):
        test()


# The first is mathematics, and the second a register. The third decides only how the
# same minimum is reached, which `test_interval_cases` checks.
DECIDE_NOTHING = {
    "interval._noise": {"LOG_ROOT_2PI", "NOISES"},
    "interval._solver": {"MANY_ROWS"},
}


@pytest.mark.parametrize("module", MODULES)
def test_every_constant_is_in_the_table(module):
    """Limits on size, whose names start with MAX, decide only what is attempted."""
    statements = ast.parse(inspect.getsource(MODULES[module])).body
    assigned = [s for s in statements if isinstance(s, ast.Assign | ast.AnnAssign)]
    nodes = (node for statement in assigned for node in ast.walk(statement))
    stored = (n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store))
    names = {n.id for n in stored if isinstance(n, ast.Name) and n.id.isupper()}
    values = {name: getattr(MODULES[module], name) for name in names}
    messages = {
        name for name in names if isinstance(values[name], str) or name == "ADVICE"
    }
    limits = {name for name in names if name.startswith("MAX_")}
    left = names - messages - limits - DECIDE_NOTHING.get(module, set())
    assert left <= set(NEEDS.get(module, []))
