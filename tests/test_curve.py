"""`fit_curve`, against `curve_fit`, `IntervalRegressor` and a general optimiser."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning

from tolerant_learning import IntervalRegressor, fit_curve
from tolerant_learning.interval import _gauss_newton

inf = np.inf
T, TRUTH, START = np.linspace(0, 3, 80), np.array([20, 1.1, 5.3]), [15, 1, 1]
NOISE = np.random.default_rng(0).normal(size=len(T))


def decay(t, height, rate, floor):
    return height * np.exp(-rate * t) + floor


def decay_jacobian(t, height, rate, floor):
    fall = np.exp(-rate * t)
    return np.column_stack([fall, -height * t * fall, np.ones_like(t)])


def line(x, a, b):
    return a + b * x


Y = decay(T, *TRUTH) + 0.3 * NOISE


def tight_curve_fit(*arguments, **options):
    return optimize.curve_fit(*arguments, xtol=1e-14, ftol=1e-14, **options)


def assert_same_fit(ours, theirs, rtol=1e-4):
    (params, covariance), (expected, theirs) = ours, theirs
    errors = np.sqrt(np.diag(theirs))
    assert_allclose((params - expected) / errors, 0, atol=rtol)
    assert_allclose((covariance - theirs) / np.outer(errors, errors), 0, atol=rtol)


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-8, 1, 1e8], [1e8, 1e-8, 1e-4]])
@pytest.mark.parametrize("bounds", [None, (0, inf)])
@pytest.mark.parametrize("given", [False, True])
def test_exact_readings_give_least_squares_at_any_scale(units, bounds, given):
    def scaled(t, *p):
        return decay(t, *np.divide(p, units))

    def jac(t, *p):
        return decay_jacobian(t, *np.divide(p, units)) / units

    options = {"covariance": "model", "bounds": bounds, "jac": jac if given else None}
    fit = fit_curve(scaled, T, Y, np.multiply(START, units), **options)
    ours = fit.params / units, fit.covariance / np.outer(units, units)
    assert_same_fit(ours, tight_curve_fit(decay, T, Y, START), rtol=1e-5)


def test_a_parameter_whose_size_is_not_its_scale():
    def peak(x, centre, width, floor):
        return 10 / (1 + ((x - centre) / width) ** 2) + floor

    x = np.linspace(-5e3, 5e3, len(T)).round()
    y = peak(x, 100, 1e3, 0) + 0.1 * NOISE
    fit = fit_curve(peak, x + 5e9, y, [5e9, 800, 0], covariance="model")
    ours = fit.params - [5e9, 0, 0], fit.covariance
    assert_same_fit(ours, tight_curve_fit(peak, x, y, [1, 800, 1]))


def test_it_succeeds_from_every_start_at_which_curve_fit_does():
    rng, best, successes = np.random.default_rng(1), fit_curve(decay, T, Y, START), 0
    for start in (
        TRUTH * 10 ** rng.uniform(-2, 1.5, (12, 3)) * rng.choice([1, -1], (12, 3))
    ):
        with np.errstate(all="ignore"):
            found = optimize.leastsq(
                lambda p: decay(T, *p) - Y, start, full_output=True
            )
        if np.allclose(found[0], best.params, rtol=1e-4):
            successes += 1
            assert_same_fit(fit_curve(decay, T, Y, start), best)
    assert successes >= 4


def readings(kind):
    x = np.linspace(-2, 2, len(T))
    values = 1 + 3 * x + NOISE
    cuts = np.roll(values, 7) + 2 * np.roll(NOISE, 3)
    forms = {
        "rounded": (values.round(), 1),
        "noiseless": ((1.234 + np.pi * x).round(), 1),
        "auto": (1 + 3 * x + np.sin(1e3 * NOISE).clip(-0.8, 0.8), "auto"),
        "censored": (np.c_[np.where(values < 0, -inf, values), values.clip(0)], None),
        "brackets": (pd.cut(values, [-inf, -2, 0, 1, 4, inf]), None),
        "thresholds": (
            np.where(
                (values > cuts)[:, None],
                cuts[:, None] + [0, inf],
                cuts[:, None] + [-inf, 0],
            ),
            None,
        ),
    }
    return x, *forms[kind]


@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize(
    "kind", ["rounded", "noiseless", "auto", "censored", "brackets", "thresholds"]
)
def test_a_line_in_other_parameters_is_the_interval_regressors(kind, noise):
    x, y, step = readings(kind)
    linear = IntervalRegressor(step, noise=noise).fit(x[:, None], y)
    fit = fit_curve(lambda x, a, b: a + np.exp(b) * x, x, y, step=step, noise=noise)
    change = np.array([1, np.exp(fit.params[1])])
    ours = [fit.params[0], change[1]], fit.covariance * np.outer(change, change)
    expected = np.r_[linear.intercept_, linear.coef_], linear.covariance_
    assert_same_fit(ours, expected, rtol=2e-3)
    assert_allclose(fit.sigma, linear.sigma_, rtol=1e-3)


@pytest.mark.parametrize("ceiling", [inf, 1.0])
def test_the_fit_maximises_the_likelihood_within_its_bounds(ceiling, recwarn):
    y = Y.round()[:, None] + [-0.5, 0.5]
    y[Y > 15] = 14.5, inf
    bounds = optimize.Bounds(0, [inf, ceiling, inf])
    fit = fit_curve(decay, T, y, [15, 0.5, 1], bounds=bounds)

    def cost(p):
        lower, upper = (y.T - decay(T, *p)) / fit.sigma
        return -np.log(stats.norm.sf(lower) - stats.norm.sf(upper)).sum()

    start = fit.params * [1.002, 0.999, 1.002]
    best = optimize.minimize(cost, start, bounds=bounds, tol=1e-13)
    assert cost(fit.params) <= best.fun + 1e-8
    assert_allclose(fit.params, best.x, rtol=1e-4)
    assert len(recwarn) == (ceiling == 1)


def test_a_parameter_on_its_bound_is_named_and_taken_as_known():
    with pytest.warns(UserWarning, match="bound of 'floor'"):
        fit = fit_curve(decay, T, Y, START, bounds=(0, [99, 9, 5]), covariance="model")
    assert fit.params[2] == 5 and np.isnan(fit.covariance[2]).all()
    fixed = tight_curve_fit(partial(decay, floor=5), T, Y, START[:2])
    assert_same_fit((fit.params[:2], fit.covariance[:2, :2]), fixed)
    assert fit.summary().estimate[2] == 5 and "bound of 'floor'" in str(fit.summary())


def test_every_parameter_may_end_on_a_bound():
    with pytest.warns(UserWarning, match="bound of 'a', 'b'"):
        assert_array_equal(fit_curve(line, T, 9 + 9 * T + NOISE, bounds=(0, 1))[0], 1)


def test_the_model_is_never_called_outside_the_bounds():
    def guarded(x, a, b):
        assert 0 <= b <= 2
        return a + b * x

    with pytest.warns(UserWarning, match="bound of 'b'"):
        fit_curve(guarded, T, Y.round(), [1, 0], step=1, bounds=([-inf, 0], [inf, 2]))


@pytest.mark.parametrize(
    "f, names",
    [
        (lambda t, a, k, c, b: decay(t, a * b, k, c), "'a', 'b'"),
        (lambda t, a, k, c, b: decay(t - b / 10, a, k, c), "'a', 'b'"),
        (lambda t, a, k, c, b: decay(t, a, k, c), "'b'"),
        (lambda t, a, k, c, b: decay(t, a, k, c) + b * (t > 10), "'b'"),
    ],
)
@pytest.mark.parametrize("step", [None, 1])
def test_what_the_data_cannot_decide_is_named_and_spoils_nothing_else(f, names, step):
    y = Y.round() if step else Y
    with pytest.warns(UserWarning, match=f"cannot decide {names}:"):
        fit = fit_curve(f, T, y, [*START, 2], step=step)
    table, plain = fit.summary(), fit_curve(decay, T, y, START, step=step).summary()
    assert np.isnan([table.estimate[3], table.std_error[3]]).all()
    assert_allclose(table.estimate[1:3], plain.estimate[1:], rtol=1e-5)
    assert_allclose(table.std_error[1:3], plain.std_error[1:], rtol=1e-3)


def test_a_parameter_that_only_open_rows_feel_is_undecided():
    y = np.c_[Y, np.where(T > 2.5, inf, Y)]
    with pytest.warns(UserWarning, match="cannot decide 'b':"):
        fit_curve(lambda t, a, k, c, b: decay(t, a, k, c) + b * (t > 2.5), T, y)


def test_no_more_readings_than_parameters_give_no_errors():
    with pytest.warns(UserWarning, match="too few"):
        fit = fit_curve(line, [0, 1], [1, 3])
    assert_allclose(fit.params, [1, 2])
    assert np.isnan(fit.covariance).all()


def test_readings_that_lie_exactly_on_the_curve():
    fit = fit_curve(decay, T, decay(T, *TRUTH), START)
    assert_allclose(fit.params, TRUTH, rtol=1e-12)
    assert fit.sigma < 1e-12 and np.all(fit.summary().std_error < 1e-12)


def test_failure_to_converge_is_named(monkeypatch):
    with pytest.warns(ConvergenceWarning, match="check it"):
        fit_curve(decay, T, Y, START, jac=lambda *a: -decay_jacobian(*a))
    monkeypatch.setattr(_gauss_newton, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="was still moving"):
        fit = fit_curve(decay, T, decay(T, *TRUTH).round(), START, step=1)
    assert "did not converge" in str(fit.summary())


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_start_from_a_sample_does_not_change_the_fit(monkeypatch, noise):
    t = np.linspace(0, 3, 600)
    shocks = noise * np.random.default_rng(0).normal(size=len(t))
    y = (decay(t, *TRUTH) + 2 * (t == 0) + shocks).round()

    def f(t, height, rate, floor, first):  # Only two rows feel the last parameter.
        return decay(t, height, rate, floor) + first * (t == 0) + first * (t == 3) / 9

    whole = fit_curve(f, t, y, [*START, 1], step=1)
    monkeypatch.setattr(_gauss_newton, "SAMPLE_SIZE", 140)
    sampled = fit_curve(f, t, y, [*START, 1], step=1)
    decided = [(fit.params[:3], fit.covariance[:3, :3]) for fit in (sampled, whole)]
    assert_same_fit(*decided, rtol=0.01)
    # Without noise the likelihood is flat across the first reading's interval.
    assert abs(sampled.predict(t)[0] - y[0]) < 0.5


def test_weights_repeat_rows_or_are_relative():
    counts = np.arange(len(T)) % 3
    weighted = fit_curve(
        decay, T, Y.round(), START, step=1, sample_weight=counts, weight_kind="counts"
    )
    t, y = np.repeat([T, Y.round()], counts, axis=1)
    assert_same_fit(weighted, fit_curve(decay, t, y, START, step=1))
    w = 1 / (1 + T) ** 2
    fit = fit_curve(decay, T, Y, START, covariance="model", sample_weight=w / w.sum())
    assert_same_fit(fit, tight_curve_fit(decay, T, Y, START, sigma=1 + T))


def test_several_inputs_as_users_hold_them():
    u, v = T + 1, np.abs(NOISE) + 1
    y = (5 * u**1.3 * v).round()
    fits = [
        fit_curve(lambda x, a, b, j=j, k=k: a * x[j] ** b * x[k], x, y, [4, 1], step=1)
        for x, j, k in [
            (np.array([u, v]), 0, 1),
            ((list(u), list(v)), 0, 1),
            (pd.DataFrame({"u": u, "v": v}, index=-np.arange(len(u))), "u", "v"),
            ({"u": u, "v": v}, "u", "v"),
        ]
    ]
    for fit in fits[1:]:
        assert_same_fit(fit, fits[0])
    assert_allclose(fits[0].params, [5, 1.3], rtol=0.01)


def test_names_come_from_the_signature():
    def mixed(t, height, *rest):
        return decay(t, height, *rest)

    assert fit_curve(decay, T, Y).summary().names == ["height", "rate", "floor"]
    names = fit_curve(mixed, T, Y, START).summary().names
    assert names == ["height", "rest[0]", "rest[1]"]


def test_a_pickled_fit_predicts_and_checks_the_units_of_dates():
    days = np.arange(len(Y)).astype("datetime64[D]")
    fit = pickle.loads(pickle.dumps(fit_curve(line, days, Y)))
    assert_allclose(fit.predict(days[:2]), line(np.arange(2), *fit.params))
    assert_allclose(fit.predict(2.5), line(2.5, *fit.params))
    with pytest.raises(ValueError, match="same units"):
        fit.predict(days.astype("datetime64[s]"))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"f": lambda t, a, b, c: np.log(t - b)}, "NaN or infinity in row 0, at a=15"),
        ({"f": lambda t, a, b, c: t[:, None]}, r"shape \(80,\).* \(80, 1\)"),
        ({"f": lambda t, a, b, c: 1j * t}, "real numbers"),
        ({"f": lambda t, a, b, c: None}, "real numbers"),
        ({"f": "decay"}, "f must be a function"),
        ({"f": lambda t, *p: t, "p0": None}, "p0"),
        ({"f": lambda t, *p: t, "p0": np.ones(201)}, "at most 200"),
        ({"jac": lambda t, *p: np.ones((3, len(t)))}, r"jac .* \(80, 3\)"),
        ({"jac": lambda t, *p: np.full((len(t), 3), np.nan)}, "jac returns NaN"),
        ({"jac": "3-point"}, "jac must be a function"),
        ({"p0": [1, 1]}, "p0 gives 2 .* 'floor'"),
        ({"p0": [1, np.nan, 1]}, "p0 contains NaN"),
        ({"bounds": (2, 99)}, "'rate' at 1, outside"),
        ({"bounds": ([0, 1, 0], [99, 1, 9])}, "bounds of 'rate'"),
        ({"bounds": [(0, 99)] * 3}, r"bounds must be \(lower, upper\)"),
        ({"x": T[1:]}, "a row for each reading"),
        ({"x": np.r_[np.nan, T[1:]]}, "x contains NaN"),
        ({"x": np.ma.masked_less(T, 0.01)}, "masked"),
        ({"y": np.r_[Y[1:], np.nan]}, "row 79"),
        ({"y": np.c_[Y, Y + inf]}, "Every row is open above"),
        ({"step": -1}, "step"),
        ({"noise": "auto"}, "noise"),
        ({"covariance": "hc3"}, "covariance"),
        ({"sample_weight": -np.ones(80)}, "sample_weight"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_curve(**{"f": decay, "x": T, "y": Y, "p0": START} | change)
