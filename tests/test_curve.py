"""`fit_curve`, against `curve_fit`, `IntervalRegressor` and a general optimiser."""

import inspect
import pickle
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning

from tolerant_learning import IntervalRegressor, censor, fit_curve
from tolerant_learning._readings import read_readings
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


KINDS = ["rounded", "noiseless", "censored", "brackets", "thresholds"]
NOISES = ["normal", "logistic", "extreme", "t"]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "kind, noise", [*product(KINDS, NOISES), ("auto", "normal"), ("auto", "logistic")]
)
def test_a_line_in_other_parameters_is_the_interval_regressors(kind, noise, grouped):
    x, y, step = readings(kind)
    rows = np.arange(len(x))
    extra = {"groups": rows % 9, "sample_weight": 1 + rows % 4} if grouped else {}
    linear = IntervalRegressor(step, noise=noise).fit(x[:, None], y, **extra)
    fit = fit_curve(
        lambda x, a, b: a + np.exp(b) * x, x, y, step=step, noise=noise, **extra
    )
    change = np.array([1, np.exp(fit.params[1])])
    ours = [fit.params[0], change[1]], fit.covariance * np.outer(change, change)
    expected = np.r_[linear.intercept_, linear.coef_], linear.covariance_
    assert_same_fit(ours, expected, rtol=2e-3)
    assert_allclose(fit.sigma, linear.sigma_, rtol=1e-3)
    assert_allclose(fit.log_likelihood, linear.log_likelihood_, atol=1e-3)
    assert_allclose(fit.aic, linear.aic_, atol=2e-3)
    band = linear.confidence_interval(x[:, None], 0.8)
    width = np.ptp(band, axis=1).min()
    assert_allclose(fit.confidence_interval(x, 0.8), band, atol=0.01 * width)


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
    monkeypatch.setattr(_gauss_newton, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="was still moving"):
        fit = fit_curve(decay, T, decay(T, *TRUTH).round(), START, step=1)
    assert "did not converge" in str(fit.summary())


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


def test_weights_that_happen_to_be_whole_numbers_are_still_relative():
    whole, other = (
        fit_curve(decay, T, Y, START, sample_weight=np.resize(sigma, len(T)) ** -2)
        for sigma in ([0.25, 0.5], [0.26, 0.51])
    )
    assert_same_fit(whole, other, rtol=0.03)
    assert "The weights are relative" in str(whole.summary())


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("sigma", [None, 0.3, 1 + T, 1e-9 * (1 + T), 1e9 * (1 + T)])
def test_sigma_gives_scipys_covariance(sigma, absolute):
    ours = fit_curve(decay, T, Y, START, sigma, absolute, covariance="model")
    relative = np.broadcast_to(1.0 if sigma is None else sigma, len(T))
    params, covariance = tight_curve_fit(decay, T, Y, START, relative, absolute)
    assert_allclose(ours.params, params, rtol=1e-6)
    assert_allclose(ours.covariance, covariance, rtol=1e-4)
    misses = (Y - decay(T, *params)) / relative
    assert_allclose(ours.sigma, 1 if absolute else np.sqrt(misses @ misses / 77), 1e-5)
    best = relative * (1 if absolute else np.sqrt(np.mean(misses**2)))
    likelihood = stats.norm.logpdf(Y, decay(T, *params), best).sum()
    assert_allclose(ours.log_likelihood, likelihood, rtol=1e-8)
    assert_allclose(ours.aic, 2 * (4 - absolute - likelihood), rtol=1e-8)


def test_absolute_sigma_takes_normal_quantiles_and_needs_no_spare_rows():
    fit = fit_curve(line, [0, 1], [1, 3], sigma=[1, 2], absolute_sigma=True)
    assert_allclose(fit.covariance, [[1, -1], [-1, 5]])
    assert_allclose(fit.summary().upper[0], 1 + stats.norm.ppf(0.975))


FAMILIES = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("kind", ["rounded", "censored", "brackets", "thresholds"])
def test_sigma_is_inside_the_likelihood(kind, noise, absolute):
    x, y, step = readings(kind)
    sigma, weight = np.exp(x / 3), 1 + np.arange(len(x)) % 2
    options = {"noise": noise, "sample_weight": weight, "weight_kind": "counts"}
    fit = fit_curve(line, x, y, None, sigma, absolute, step=step, **options)
    lower, upper = read_readings(y, step)

    def cost(p):
        family = FAMILIES.get(noise) or stats.t(1 / p[3])
        scale = sigma * (1 if absolute else np.exp(p[2]))
        a, b = (np.array([lower, upper]) - line(x, *p[:2])) / scale
        chance = np.where(a < b, family.cdf(b) - family.cdf(a), family.pdf(a) / scale)
        return -np.average(np.log(chance), weights=weight)

    start, bounds = [*fit.params, 0, 0.1], [(None, None)] * 3 + [(0.001, 1)]
    best = optimize.minimize(cost, start, method="SLSQP", bounds=bounds, tol=1e-13)
    assert_allclose(fit.log_likelihood, -best.fun * weight.sum(), atol=1e-4)
    # The adjustment changes the noise, and the parameters are the best for that noise.
    held = [np.log(fit.sigma), *fit._noise[1]]
    best = optimize.minimize(lambda p: cost([*p, *held]), best.x[:2], tol=1e-9)
    assert_allclose(fit.params, best.x, rtol=1e-4)


def test_known_errors_under_a_limit_do_not_bias_a_power_law():
    x, rng = np.linspace(1, 30, 20_000), np.random.default_rng(0)
    sigma = 0.3 + 0.1 * x
    y = censor(5 * x**-0.3 + sigma * rng.normal(size=len(x)), lower=3)
    for absolute in False, True:
        table = fit_curve(
            lambda x, a, b: a * x**b, x, y, [4, 0], sigma, absolute
        ).summary()
        assert table.lower[1] < -0.3 < table.upper[1] < table.lower[1] + 0.02


@pytest.mark.parametrize("seed", range(3))
def test_t_noise_sees_through_a_flipped_bit(seed):
    def sine(t, amplitude, frequency, phase, offset):
        return amplitude * np.sin(2 * np.pi * frequency * t + phase) + offset

    t, rng = np.linspace(0, 0.1, 1000), np.random.default_rng(seed)
    codes = sine(t, 150.8, 50.13, 0.7, 127.82).round().clip(0, 255).astype(int)
    codes[rng.choice(1000, 20, replace=False)] ^= 128
    y = codes[:, None] + [-0.5, 0.5]
    y[codes == 0, 0], y[codes == 255, 1] = -inf, inf
    table = fit_curve(sine, t, y, [60, 50, 0.5, 128], noise="t").summary()
    assert table.lower[0] < 150.8 < table.upper[0] < table.lower[0] + 0.1


def test_rows_that_say_nothing_change_nothing():
    t, y = [2, 4, 6, 8], [2.61, 1.88, 1.62, 0.93]
    more = t + [24, 36, 48, 72, 96, 120], censor(y + [0] * 6, lower=0)
    alone, beside = (fit_curve(line, *data).summary() for data in [(t, y), more])
    assert_allclose([beside.lower, beside.upper], [alone.lower, alone.upper], rtol=1e-3)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("step", [None, 1])
def test_equal_bounds_fix_a_parameter(step, given):
    bounds, jac = (
        ([-inf, 1.2, -inf], [inf, 1.2, inf]),
        decay_jacobian if given else None,
    )
    fit = fit_curve(decay, T, Y.round(), START, step=step, bounds=bounds, jac=jac)
    plain = fit_curve(lambda t, a, c: decay(t, a, 1.2, c), T, Y.round(), step=step)
    assert fit.params[1] == 1.2 and not fit.covariance[1].any()
    assert_same_fit((fit.params[::2], fit.covariance[::2, ::2]), plain)
    assert_allclose(fit.aic, plain.aic)
    assert_allclose(fit.confidence_interval(T), plain.confidence_interval(T), rtol=1e-6)
    assert np.isnan(fit.summary().p_value[1]) and "fix 'rate'" in str(fit.summary())


@pytest.mark.parametrize("bounds", [(-inf, inf), (0, inf)])
def test_maxfev_runs_out_as_in_scipy(bounds):
    for function in optimize.curve_fit, fit_curve:
        with pytest.raises(RuntimeError, match="Optimal parameters not found"):
            function(decay, T, Y, START, bounds=bounds, maxfev=2)
    ample = fit_curve(decay, T, Y, START, bounds=bounds, maxfev=1e4)
    assert_same_fit(ample, fit_curve(decay, T, Y, START))


def test_every_keyword_of_scipys_is_taken_or_gets_advice():
    solvers = optimize.curve_fit, optimize.leastsq, optimize.least_squares
    theirs = {name for f in solvers for name in inspect.signature(f).parameters}
    internal = {"func", "fun", "x0", "args", "kwargs", "Dfun"}
    for name in theirs - internal - set(inspect.signature(fit_curve).parameters):
        with pytest.raises(TypeError, match=f"does not take {name}. [A-Z]"):
            fit_curve(decay, T, Y, START, **{name: 1})


@pytest.mark.parametrize(
    "hold, take",
    [
        (list, lambda x: x),
        (pd.Series, lambda x: x),
        (lambda t: pd.Series(t, dtype="Float64"), lambda x: x.to_numpy(float)),
        (lambda t: np.array([t, t]), lambda x: x[1]),
        (lambda t: np.c_[t, t], lambda x: x[:, 1]),
        (lambda t: pd.DataFrame({"t": t, "run": "a"}), lambda x: x["t"]),
    ],
)
@pytest.mark.parametrize("form", [np.round, lambda y: pd.cut(y, np.arange(30))])
def test_missing_rows_are_omitted_before_the_model_sees_them(hold, take, form):
    def centred(t, *p):
        return decay(t - np.mean(t), *p)

    t, y, rows = T.copy(), Y.copy(), np.arange(len(T))
    t[3] = y[7] = np.nan
    extra = {"sigma": 1 + t, "sample_weight": 1 + rows % 2, "groups": rows % 9}
    fit = fit_curve(
        lambda x, *p: centred(take(x), *p),
        hold(t),
        form(y),
        START,
        nan_policy="omit",
        **extra,
    )
    kept = np.delete(rows, [3, 7])
    extra = {name: values[kept] for name, values in extra.items()}
    assert_same_fit(fit, fit_curve(centred, t[kept], form(y[kept]), START, **extra))
    assert "2 more have a missing value" in str(fit.summary())


@pytest.mark.parametrize("dtype", ["int16", "uint8", "float16", "int64"])
@pytest.mark.parametrize(
    "hold, take",
    [
        (pd.Series, lambda x: x),
        (pd.Index, lambda x: x),
        (lambda x: pd.DataFrame({"u": x, "name": "a"}), lambda x: x["u"]),
        (lambda x: pd.DataFrame(x), lambda x: x[0]),
        (lambda x: {"u": x}, lambda x: x["u"]),
    ],
)
def test_short_numbers_do_not_overflow(hold, take, dtype):
    if (hold, dtype) == (pd.Index, "float16"):
        dtype = "float32"  # An index cannot be shorter.
    x = np.arange(0, 250, 5)
    y, held = 3 + (x / 200) ** 9 + NOISE[: len(x)] / 10, hold(x.astype(dtype))
    fit = fit_curve(lambda x, a, b: a + b * take(x) ** 9 / 200.0**9, held, y)
    plain = fit_curve(lambda x, a, b: a + b * (x / 200) ** 9, x, y)
    assert_same_fit(fit, plain)
    assert_allclose(fit.predict(held), plain.predict(x), rtol=1e-6)


def test_a_column_may_still_serve_as_an_index():
    x = pd.DataFrame({"run": np.arange(len(Y)) % 2})
    fit = fit_curve(lambda x, *means: np.array(means)[x["run"]], x, Y, [1, 1])
    assert_allclose(fit.predict(x[:2]), [Y[::2].mean(), Y[1::2].mean()])


@pytest.mark.parametrize(
    "wrong",
    [
        lambda t, *p: decay_jacobian(t, *p) * [1, 1 / 200, 1],
        lambda t, *p: decay_jacobian(t, *p) * [1, 1.03, 1],
        lambda t, *p: decay_jacobian(t, *p) * [1, -1, 1],
        lambda t, *p: decay_jacobian(t, *p) * [1, 0, 1],
        lambda t, height, *p: decay_jacobian(t, 1, *p),  # This is right at the start.
    ],
)
def test_a_wrong_jac_is_named(wrong):
    with pytest.raises(ValueError, match="jac is not the derivative of f in 'rate'"):
        fit_curve(decay, T, Y, jac=wrong)


def test_a_right_jac_passes_with_a_kink_on_a_reading():
    def hinge(x, slope, knot):
        return slope * np.maximum(x - knot, 0)

    def jac(x, slope, knot):
        return np.c_[np.maximum(x - knot, 0), -slope * (x > knot)]

    x = np.arange(10.0)
    assert_allclose(fit_curve(hinge, x, hinge(x, 2, 3), [1, 2.3], jac=jac)[0], [2, 3])


@pytest.mark.parametrize(
    "y, step",
    [
        ((2 * T - 3 + NOISE).clip(-1, 1), "auto"),
        ((2 * T - 3 + NOISE).clip(0), None),
        (1.0 * (T + NOISE > 1.5), 1),
        (1.0 * (T + NOISE > 1.5), "auto"),
    ],
)
def test_suspect_readings_get_the_regressors_warnings_and_errors(y, step):
    with pytest.warns(UserWarning) as theirs:
        linear = IntervalRegressor(step, noise="normal").fit(T[:, None], y)
    with pytest.warns(UserWarning) as ours:
        fit = fit_curve(line, T, y, step=step)
    assert [str(w.message) for w in ours] == [str(w.message) for w in theirs]
    assert_allclose(fit.covariance, linear.covariance_, rtol=0.01)


def test_an_automatic_step_is_read_from_the_lattice():
    y = (decay(T, *TRUTH) / 0.25).round() * 0.25
    fit = fit_curve(decay, T, y, START, step="auto")
    assert_same_fit(fit, fit_curve(decay, T, y, START, step=0.25))
    assert "The step is estimated at 0.25." in str(fit.summary())


def test_few_groups_are_warned_of():
    with pytest.warns(UserWarning, match="fewer than 4 groups"):
        fit = fit_curve(decay, T, Y, START, groups=np.arange(len(T)) % 3)
    assert "clustered in 3 groups" in str(fit.summary())


def test_the_summary_gives_the_error_of_sigma():
    fit = fit_curve(decay, T, Y, START, covariance="model")
    expected = (
        f"σ = {fit.sigma:.4g} ± {fit.sigma / np.sqrt(2 * 77):.3g} (normal noise)."
    )
    assert expected in fit.summary().notes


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
        ({"bounds": ([0, 2, 0], [99, 1, 9])}, "bounds of 'rate'"),
        ({"bounds": (START, START)}, "fix every parameter"),
        ({"sigma": np.eye(80)}, "not be a covariance matrix"),
        ({"sigma": T}, "sigma must be finite and above 0, and in row 0"),
        ({"sigma": -1}, "sigma must not be negative"),
        ({"sigma": T[1:]}, r"sigma must .* \(80,\)"),
        ({"absolute_sigma": "yes"}, "absolute_sigma"),
        ({"maxfev": -1}, "maxfev"),
        ({"nan_policy": "propagate"}, "nan_policy"),
        ({"nan_policy": "raise", "y": np.r_[Y[1:], np.nan]}, "row 79"),
        ({"nan_policy": "omit", "y": Y * np.nan}, "Every row has a missing"),
        ({"nan_policy": "omit", "x": {"t": T}}, "array or a data frame"),
        ({"nan_policy": "omit", "sigma": T[1:]}, "sigma has 79"),
        ({"step": "auto", "sigma": 1}, "'auto' does not work with sigma"),
        ({"step": "auto", "absolute_sigma": True}, "with absolute_sigma"),
        ({"step": "auto", "noise": "t"}, "with noise='t'"),
        ({"step": "auto", "noise": "extreme"}, "with noise='extreme'"),
        ({"groups": T, "absolute_sigma": True}, "groups .* with absolute_sigma"),
        ({"groups": T, "covariance": "model"}, "groups .* with covariance='model'"),
        ({"loss": "huber"}, "use noise='t'"),
        ({"sigmas": 1}, "unexpected keyword argument 'sigmas'"),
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
