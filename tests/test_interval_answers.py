"""What a fitted `IntervalRegressor` answers, against SciPy and the delta method."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, sparse, stats
from sklearn.exceptions import NotFittedError
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from tolerant_learning import IntervalRegressor, censor, datasets

TEXTBOOK = {"method": "ml", "covariance": "model"}
FAMILIES = {
    "normal": stats.norm,
    "logistic": stats.logistic,
    "extreme": stats.gumbel_l,
    "t": stats.t,
}
LIMIT = 3.5
each_noise = pytest.mark.parametrize("noise", FAMILIES)
with_and_without_log = pytest.mark.parametrize("log", [False, True])


def sample(noise="normal", log=False, m=300):
    """A column and a dummy, both of which move σ; and values drawn from that model."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=m), rng.integers(0, 2, m)])
    errors = FAMILIES[noise].rvs(*[4] * (noise == "t"), size=m, random_state=rng)
    linear = X @ [0.3, 0.2] + 0.2 * np.exp(X @ [0.15, 0.5]) * errors
    return X, 4.5 * np.exp(linear) if log else 4.5 + 4 * linear


@cache
def fitted(noise, log):
    X, values = sample(noise, log)
    model = IntervalRegressor(noise=noise, log=log, scale=[0, 1], **TEXTBOOK)
    return X, values, model.fit(X, censor(values, LIMIT))


def in_scipy(p, X, noise):
    """From the terms, log σ's terms, and for t noise log ν."""
    location, sigma = p[0] + X @ p[1:3], np.exp(p[3] + X @ p[4:6])
    return FAMILIES[noise], (*np.exp(p[6:]), location, sigma)


def row_likelihoods(p, X, values, noise, log):
    family, arguments = in_scipy(p, X, noise)
    y, limit = (np.log(values), np.log(LIMIT)) if log else (values, LIMIT)
    hidden = family.logcdf(limit, *arguments)
    return np.where(y > limit, family.logpdf(y, *arguments), hidden)


@cache
def parameters(noise, log):
    """The fit's, for `in_scipy`. No attribute holds ν, so it is found anew."""
    X, values, model = fitted(noise, log)
    at_zero = np.log(model.sigma_) - X.mean(axis=0) @ model.scale_coef_
    p = np.array([model.intercept_, *model.coef_, at_zero, *model.scale_coef_])
    if noise != "t":
        return p
    best = optimize.minimize_scalar(
        lambda v: -row_likelihoods(np.append(p, v), X, values, noise, log).sum(), (1, 2)
    )
    return np.append(p, best.x)


def clipped_mean(p, X, noise, log, lower, upper):
    """The lower limit, plus the integral of the chance of exceeding each value."""
    family, arguments = in_scipy(p, X, noise)

    def chance(v):
        return family.sf((np.log(v) if log else v)[:, None], *arguments).T

    return lower + integrate.fixed_quad(chance, lower, upper, n=80)[0]


# The distribution.


@each_noise
@with_and_without_log
def test_the_distribution_is_scipys(noise, log):
    X, _, model = fitted(noise, log)
    X, p = X[:20], parameters(noise, log)
    found, (family, arguments) = model.predict_distribution(X), in_scipy(p, X, noise)
    rtol = 1e-4 if noise == "t" else 1e-8
    for v in 0.5, 4, np.linspace(2, 9, 20), 14:
        at = np.log(v) if log else v
        assert_allclose(found.cdf(v), family.cdf(at, *arguments), rtol)
        assert_allclose(found.sf(v), family.sf(at, *arguments), rtol, 1e-300)
    for q in 0, 1e-6, 0.5, np.linspace(0.1, 0.9, 20), 0.999, 1:
        expected = family.ppf(q, *arguments)
        assert_allclose(found.ppf(q), np.exp(expected) if log else expected, 10 * rtol)
    assert_allclose(found.mean(2, 9), clipped_mean(p, X, noise, log, 2, 9), 1e-6)
    assert_allclose(found.mean(5, 5), 5)
    assert_array_equal([found.cdf(-inf), found.sf(inf)], 0)


@pytest.mark.parametrize(
    ("noise", "of_exponential"),
    [
        ("normal", stats.lognorm),
        ("logistic", lambda sigma: stats.fisk(1 / sigma)),
        ("extreme", lambda sigma: stats.weibull_min(1 / sigma)),
    ],
)
@pytest.mark.parametrize("sigma", [0.05, 0.5, 0.93])
def test_the_mean_under_log_is_that_of_the_named_law(noise, of_exponential, sigma):
    values = of_exponential(sigma).ppf(np.arange(0.5, 200) / 200)
    model = IntervalRegressor(noise=noise, log=True).fit(None, values)
    expected = model.predict(None) * of_exponential(model.sigma_).mean()
    found = model.predict_distribution(None)
    assert_allclose([found.mean(), found.mean(lower=0)], [expected] * 2, rtol=1e-6)
    assert_array_equal([found.cdf(0), found.cdf(-1)], 0)


@each_noise
def test_the_unclipped_mean_is_scipys(noise):
    X, _, model = fitted(noise, False)
    family, arguments = in_scipy(parameters(noise, False), X, noise)
    assert_allclose(model.predict_distribution(X).mean(), family.mean(*arguments), 1e-7)


@pytest.mark.parametrize("noise", ["t", "logistic"])
def test_a_mean_that_does_not_exist_is_infinite(noise):
    X, values = sample(noise, log=True)
    model = IntervalRegressor(noise=noise, log=True).fit(X, values**6)
    assert model.sigma_ > 1
    found = model.predict_distribution(X)
    assert_array_equal([found.mean(), found.mean(lower=5)], inf)
    assert np.all(found.mean(upper=1e4) < 1e4)
    with pytest.raises(ValueError, match="mean is infinite"):
        model.marginal_effects(X)
    assert np.isfinite(model.marginal_effects(X, upper=1e4).std_error).all()


def test_only_the_rows_whose_spread_is_too_wide_lack_a_mean():
    group = np.repeat([0, 1], 100)
    noise = np.tile(stats.logistic.ppf(np.arange(0.5, 100) / 100), 2)
    model = IntervalRegressor(noise="logistic", log=True, scale=[0])
    model.fit(group[:, None], np.exp(noise * np.where(group, 1.5, 0.5)))
    means = model.predict_distribution([[0], [1]]).mean()
    assert_allclose(means, [np.pi / 2, inf], rtol=0.02)


def test_cauchy_noise_has_a_mean_only_between_two_limits():
    values = stats.t(0.7).ppf(np.arange(0.5, 200) / 200)
    found = IntervalRegressor(noise="t").fit(None, values).predict_distribution(None)
    assert_array_equal([found.mean(lower=0), found.mean(upper=0)], [[inf], [-inf]])
    assert not np.isfinite(found.mean())
    assert_allclose(found.mean(-3, 3), 0, atol=1e-6)


def test_autos_skewed_distribution_agrees_with_itself():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 1))
    model = IntervalRegressor().fit(X, censor(X[:, 0] + rng.gamma(4, 0.5, 1000), 1))
    assert model.noise_ == "sinh-arcsinh"
    found = model.predict_distribution([[0.0]])
    shares = np.array([0.1, 0.5, 0.9])
    quantiles = np.concatenate([found.ppf(q) for q in shares])
    assert_allclose(quantiles, stats.gamma.ppf(shares, 4, scale=0.5), atol=0.15)
    assert_allclose(np.concatenate([found.cdf(v) for v in quantiles]), shares)
    assert_allclose(found.mean(), model.predict([[0.0]]))
    above = integrate.fixed_quad(np.vectorize(lambda v: found.sf(v)[0]), 1, 4, n=20)[0]
    assert_allclose(found.mean(1, 4), 1 + above, rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("ppf", [95], "q must lie between 0 and 1"),
        ("cdf", [np.nan], "v must be a number"),
        ("sf", [[1, 2]], "each of the 3 rows"),
        ("mean", [2, 1], "lower must not be above upper"),
    ],
)
def test_the_distribution_refuses_a_bad_argument(method, arguments, message):
    X, _, model = fitted("normal", False)
    with pytest.raises(ValueError, match=message):
        getattr(model.predict_distribution(X[:3]), method)(*arguments)


def test_a_distribution_can_be_pickled():
    X, _, model = fitted("t", True)
    found = model.predict_distribution(X)
    assert_array_equal(pickle.loads(pickle.dumps(found)).sf(5), found.sf(5))


# Marginal effects.


def test_mroz_gives_the_textbooks_answers():
    X, hours = datasets.load_mroz(return_X_y=True, as_frame=True)
    model = IntervalRegressor(**TEXTBOOK).fit(X, censor(hours, lower=0))
    effects = model.marginal_effects(X, lower=0).to_frame()
    expected_hours = model.predict_distribution(X).mean(lower=0).mean()
    assert_allclose([model.aic_, expected_hours], [7656.1891, 721.42006], rtol=1e-8)
    assert_allclose(effects.estimate["educ"], 47.473115, rtol=0, atol=6e-7)
    statistic = model.test(["kidslt6", "kidsge6"]).statistic
    assert_allclose(statistic, 64.012611, rtol=0, atol=6e-7)
    assert list(effects.index) == list(X)


def differences(mean, X, h=1e-4):
    """The mean's derivative in the first column, and its change in the second."""
    slope = (mean(X + [h, 0]) - mean(X - [h, 0])) / (2 * h)
    change = mean(X * [1, 0] + [0, 1]) - mean(X * [1, 0])
    return np.array([slope.mean(), change.mean()])


@each_noise
@with_and_without_log
def test_marginal_effects_and_their_errors_follow_the_delta_method(noise, log):
    X, values, model = fitted(noise, log)
    p, rows = parameters(noise, log), X[:12]

    def effects(p):
        return differences(lambda X: clipped_mean(p, X, noise, log, LIMIT, 9), rows)

    def likelihoods(p):
        return row_likelihoods(p, X, values, noise, log)

    inverse = np.linalg.inv(-approx_hess(p, lambda p: likelihoods(p).sum()))
    gradient = approx_fprime(p, effects, 1e-4, centered=True)
    influence = approx_fprime(p, likelihoods, centered=True) @ inverse @ gradient.T
    by_group = influence.reshape(60, 5, 2).sum(axis=1)
    robust = IntervalRegressor(**model.get_params() | {"covariance": "robust"})
    for estimator, groups, covariance in [
        (model, None, gradient @ inverse @ gradient.T),
        (robust, None, influence.T @ influence),
        (robust, np.arange(300) // 5, by_group.T @ by_group),
    ]:
        if estimator is robust:
            estimator.fit(X, censor(values, LIMIT), groups=groups)
        found = estimator.marginal_effects(rows, LIMIT, 9, level=0.8)
        assert_allclose(found.estimate, effects(p), rtol=1e-5)
        assert_allclose(found.std_error, np.sqrt(np.diag(covariance)), rtol=1e-3)
        margin = stats.norm.ppf(0.9) * found.std_error
        assert_allclose(found.upper, found.estimate + margin)


@with_and_without_log
def test_autos_marginal_effects_are_the_differences_of_its_means(log):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=800), rng.integers(0, 2, 800)])
    values = X.sum(axis=1) + np.exp(X[:, 0] / 2) * rng.normal(size=800)
    values, limit = (np.exp(values / 4), 1) if log else (values, 0)
    model = IntervalRegressor(log=log).fit(X, censor(values, limit))
    assert model.scale_coef_.any()
    expected = differences(lambda X: model.predict_distribution(X).mean(limit), X)
    assert_allclose(model.marginal_effects(X, limit).estimate, expected, rtol=1e-4)


@pytest.mark.parametrize("ones", [0, 1], ids=["plain", "with a column of ones"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_without_limits_the_marginal_effects_are_the_coefficients(fit_intercept, ones):
    X, values = sample()
    X = np.column_stack([np.ones((300, ones)), X])
    model = IntervalRegressor(noise="logistic", fit_intercept=fit_intercept)
    model.fit(X, censor(values, LIMIT), groups=np.arange(300) // 20)
    expected = model.summary().to_frame().iloc[-2:]
    assert_allclose(model.marginal_effects(X).to_frame().iloc[-2:], expected, 1e-3)


def test_a_limit_may_differ_by_row_and_the_rows_may_be_sparse():
    X, _, model = fitted("normal", True)
    limits = np.linspace(2, 5, len(X))
    expected = differences(lambda X: model.predict_distribution(X).mean(limits), X)
    found = model.marginal_effects(sparse.csr_array(X), limits)
    assert_allclose(found.estimate, expected, rtol=1e-6)


def test_a_count_is_not_taken_for_a_dummy_in_rows_where_it_is_0_or_1():
    X, hours = datasets.load_mroz(return_X_y=True, as_frame=True)
    model = IntervalRegressor().fit(X, censor(hours, lower=0))
    one_child = X[X.kidslt6 == 1]
    working = model.predict_distribution(one_child).sf(0).mean()
    found = model.marginal_effects(one_child, lower=0)
    assert_allclose(found.estimate, working * model.coef_, rtol=1e-6)


def test_what_the_data_do_not_decide_gets_no_number():
    X, values = sample()
    X = np.column_stack([X, np.arange(300) < 5])
    with pytest.warns(UserWarning, match="cannot decide 'x2'"):
        model = IntervalRegressor(noise="normal").fit(
            X, censor(values, np.where(X[:, 2], 50, LIMIT))
        )
    effects = model.marginal_effects(X[5:], LIMIT)
    assert_array_equal(np.isnan(effects.std_error), [False, False, True])
    assert_array_equal(np.isinf(model.confidence_interval(X[4:6])), [[1, 1], [0, 0]])
    with pytest.raises(ValueError, match="do not decide 'x2'"):
        model.test([0, 2])
    with pytest.warns(UserWarning, match="do not decide the prediction for row 0"):
        model.predict_distribution(X)


# Tests and confidence intervals.


def test_on_exact_readings_the_answers_are_those_of_least_squares():
    X, values = sample(m=25)
    model = IntervalRegressor(noise="normal", covariance="model").fit(X, values)
    peer = sm.OLS(values, sm.add_constant(X)).fit()
    found, predicted = model.test([0, 1]), peer.get_prediction()
    assert_allclose(found, [2 * peer.fvalue, 2, peer.f_pvalue], rtol=1e-5)
    assert_allclose(model.confidence_interval(X, 0.8), predicted.conf_int(alpha=0.2))
    assert_allclose(model.log_likelihood_, peer.llf)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 30])
@pytest.mark.parametrize("method", ["adjusted", "ml"])
def test_one_term_is_tested_as_in_the_summary(method, groups):
    X, values = sample()
    frame = pd.DataFrame(X, columns=["dose", "site"])
    model = IntervalRegressor(method=method)
    model.fit(frame, censor(values, LIMIT), groups=groups)
    for terms in "site", 1, -1, ["site", 1], np.array([1]), frame.columns[1:]:
        found = model.test(terms)
        assert found.df == 1
        assert_allclose(found.p_value, model.summary().p_value[2])
    wald = model.coef_ @ np.linalg.solve(model.covariance_[1:, 1:], model.coef_)
    assert_allclose(model.test(["site", "dose"]).statistic, wald)


@pytest.mark.parametrize(
    ("terms", "message"), [([], "at least one"), ("x7", "'x7'"), ([2], "column 2")]
)
def test_a_test_of_no_known_column_is_refused(terms, message):
    with pytest.raises(ValueError, match=message):
        fitted("normal", False)[2].test(terms)


def test_a_joint_test_of_more_terms_than_the_groups_can_bear_finds_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 8)), rng.normal(size=200)
    for method in "adjusted", "ml":
        model = IntervalRegressor(method=method).fit(X, y, groups=np.arange(200) // 40)
        try:
            found = model.test(range(8))
        except ValueError as refusal:
            assert "groups" in str(refusal)
        else:
            assert found.statistic > 0 and found.p_value > 0.01


@with_and_without_log
def test_the_confidence_interval_comes_from_the_covariance(log):
    X, _, model = fitted("extreme", log)
    rows = sm.add_constant(X)
    error = np.sqrt(np.sum(rows @ model.covariance_ * rows, axis=1))
    centre = rows @ [model.intercept_, *model.coef_]
    expected = np.column_stack(stats.norm.interval(0.9, centre, error))
    found = model.confidence_interval(X, level=0.9)
    assert_allclose(found, np.exp(expected) if log else expected)


# Residuals.


@each_noise
@with_and_without_log
def test_residuals_are_normal_scores_and_standard_normal(noise, log):
    X, values, model = fitted(noise, log)
    family, arguments = in_scipy(parameters(noise, log), X, noise)
    edge = values.clip(LIMIT)
    scores = stats.norm.ppf(family.cdf(np.log(edge) if log else edge, *arguments))
    found, exact = model.residuals(X, censor(values, LIMIT), 1), values > LIMIT
    assert_allclose(found[exact], scores[exact], atol=1e-4)
    assert np.all(found[~exact] < scores[~exact] + 1e-4)
    assert stats.kstest(found, "norm").pvalue > 0.05


def test_residuals_show_a_spread_that_the_model_lacks():
    X, values = sample(m=1000)
    model = IntervalRegressor(1, noise="normal").fit(X, values.round())
    found = model.residuals(X, values.round(), random_state=0)
    assert found[X[:, 1] == 1].std() > 1.3 * found[X[:, 1] == 0].std()
    same = model.residuals(X, values.round(), np.random.default_rng(0))
    assert_array_equal(found, same)
    assert np.all(found != model.residuals(X, values.round(), random_state=1))


@each_noise
def test_a_reading_far_from_the_fit_has_a_large_finite_residual(noise):
    _, _, model = fitted(noise, False)
    far = [[-inf, -500], [-501, -500], [500, 500], [500, 501], [500, inf]]
    found = model.residuals(np.zeros((5, 2)), far, random_state=0)
    assert np.isfinite(found).all() and np.all(found * [-1, -1, 1, 1, 1] > 5)


def test_residuals_need_a_reading_for_each_row():
    X, values, model = fitted("normal", False)
    with pytest.raises(ValueError, match="y"):
        model.residuals(X, values[:5])


# No features.


@pytest.mark.parametrize("noise", ["normal", "logistic", "extreme"])
@pytest.mark.parametrize(
    "X", [None, np.empty((300, 0)), pd.DataFrame(index=range(300))], ids=type
)
def test_with_no_features_it_is_scipys_censored_fit(X, noise):
    _, values = sample(noise)
    data = stats.CensoredData.left_censored(values.clip(LIMIT), values <= LIMIT)
    model = IntervalRegressor(noise=noise, **TEXTBOOK).fit(X, censor(values, LIMIT))
    expected = FAMILIES[noise].fit(data)
    assert_allclose([model.intercept_, model.sigma_], expected, rtol=2e-4)
    assert model.summary().names == ["intercept"] and model.coef_.shape == (0,)
    assert model.predict(X).shape == (1 if X is None else 300,)
    assert model.residuals(X, values).shape == (300,)


def test_with_no_features_exact_readings_give_students_intervals():
    values = np.array([4.1, 5.3, 3.8, 6.0, 5.1, 4.4, 4.9])
    model = IntervalRegressor(covariance="model").fit(None, values)
    mean, error = values.mean(), stats.sem(values)
    assert_allclose(model.sigma_, values.std(ddof=1))
    assert_allclose(
        model.confidence_interval(None)[0], stats.t.interval(0.95, 6, mean, error)
    )
    expected = stats.t.interval(0.9, 6, mean, error * np.sqrt(8))
    assert_allclose(model.predict_interval(None)[0], expected, rtol=1e-6)


def test_a_model_with_features_refuses_none_and_says_so():
    with pytest.raises(ValueError, match="X"):
        fitted("normal", False)[2].predict(None)


@pytest.mark.parametrize(
    "method",
    ["predict_distribution", "confidence_interval", "marginal_effects", "test"],
)
def test_nothing_is_answered_before_a_fit(method):
    with pytest.raises(NotFittedError):
        getattr(IntervalRegressor(), method)([[0]])


def test_there_are_no_residuals_before_a_fit():
    with pytest.raises(NotFittedError):
        IntervalRegressor().residuals([[0]], [1])
