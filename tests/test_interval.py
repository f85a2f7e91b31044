"""IntervalRegressor against references that share no code with it."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy import inf
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from tolerant_learning import IntervalRegressor
from tolerant_learning.datasets import load_mroz

DISTRIBUTIONS = {"normal": stats.norm, "logistic": stats.logistic}


def mixed_readings(seed, m=80, n=3):
    """Exact, bounded and one-sided rows, in random shares."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n))
    value = 1 + X @ rng.normal(size=n) + rng.uniform(0.3, 2) * rng.logistic(size=m)
    kind = rng.choice(3, m, p=rng.dirichlet([2, 2, 2]))
    limit = rng.normal(1, 2, m)
    bounds = [
        np.column_stack([value, value]),
        np.floor(value)[:, None] + [0, 1],
        np.where((value < limit)[:, None], [-inf, 0], [0, inf]) + limit[:, None],
    ]
    return X, np.choose(kind[:, None], bounds)


def row_likelihoods(unknowns, X, y, noise):
    centre, sigma = unknowns[0] + X @ unknowns[1:-1], np.exp(unknowns[-1])
    law, (lower, upper) = DISTRIBUTIONS[noise], (y.T - centre) / sigma
    between = np.maximum(law.cdf(upper) - law.cdf(lower), law.sf(lower) - law.sf(upper))
    return np.log(np.where(lower == upper, law.pdf(lower) / sigma, between) + 1e-300)


@pytest.mark.parametrize(
    "noise, estimate, model, robust, sigma, log_likelihood",
    [
        (
            "normal",
            [-0.005495, 0.856810],
            [1.579487, 0.306310],
            [1.449218, 0.313333],
            1.703571,
            -10.77408,
        ),
        (
            "logistic",
            [0.043520, 0.836978],
            [1.714054, 0.343127],
            [1.782410, 0.404059],
            1.067909,
            -11.09726,
        ),
    ],
)
def test_values_from_survreg(noise, estimate, model, robust, sigma, log_likelihood):
    X = np.arange(1, 9)[:, None]
    y = np.transpose([[-inf, 3, 1, 2.5, -inf, 7, 6, 5], [2, 4, 1, 5, 4, 8, inf, 5]])
    for covariance, errors in [("model", model), ("robust", robust)]:
        fit = IntervalRegressor(noise=noise, method="ml", covariance=covariance)
        summary = fit.fit(X, y).summary()
        assert_allclose(summary.estimate, estimate, atol=6e-7)
        assert_allclose(summary.std_error, errors, atol=6e-7)
        assert_allclose(fit.sigma_, sigma, atol=6e-7)
        assert_allclose(fit.log_likelihood_, log_likelihood, atol=6e-6)
        assert_allclose(fit.score(X, y) * len(y), fit.log_likelihood_)


def test_the_tobit_model_of_hours_worked():
    X, hours = load_mroz(return_X_y=True)
    y = np.column_stack([np.where(hours > 0, hours, -inf), hours])
    model = IntervalRegressor(method="ml", covariance="model").fit(X, y)
    summary, terms = model.summary(), [0, 2, 6]
    assert_allclose(summary.estimate[terms], [965.3053, 80.64561, -894.0217], 1e-7)
    assert_allclose(summary.std_error[terms], [446.4361, 21.58324, 111.8780], 5e-7)
    assert_allclose([model.sigma_, model.log_likelihood_], [1122.0217, -3819.0946])


@pytest.mark.parametrize("noise", DISTRIBUTIONS)
@pytest.mark.parametrize("seed", range(8))
def test_against_a_general_optimiser_and_finite_differences(seed, noise):
    X, y = mixed_readings(seed)
    groups = np.random.default_rng(seed).integers(20, size=len(y))

    def cost(unknowns):
        return -row_likelihoods(unknowns, X, y, noise).sum()

    best = optimize.minimize(cost, np.append(np.zeros(4), 1), jac="3-point", tol=1e-7).x
    bread = np.linalg.inv(approx_hess(best, cost))
    scores = approx_fprime(best, row_likelihoods, args=(X, y, noise), centered=True)
    sums = np.eye(20)[groups].T @ scores
    for covariance, labels, expected in [
        ("model", None, bread),
        ("robust", None, bread @ scores.T @ scores @ bread),
        ("robust", groups, bread @ sums.T @ sums @ bread),
    ]:
        model = IntervalRegressor(noise=noise, method="ml", covariance=covariance)
        model.fit(X, y, groups=labels)
        found = [model.intercept_, *model.coef_, np.log(model.sigma_)]
        assert_allclose(found, best, atol=1e-6)
        assert_allclose(model.covariance_, expected[:-1, :-1], 1e-4, 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_adjusted_fit_maximises_its_stated_objective(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 2))
    y = np.round(X @ [3, -2])

    def cost(unknowns):
        sigma, bounds = np.exp(unknowns[-1]), y[:, None] + [-0.5, 0.5]
        information = 1 / (sigma * np.hypot(sigma, 0.5))
        rows = row_likelihoods(unknowns, X, bounds, "normal")
        return 3 / 2 * np.log(information) - rows.sum()

    best = optimize.minimize(cost, [0, 3, -2, -1], jac="3-point", tol=1e-7).x
    model = IntervalRegressor(1).fit(X, y)
    found = [model.intercept_, *model.coef_, np.log(model.sigma_)]
    assert_allclose(found, best, atol=1e-5)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("covariance", ["model", "robust"])
@pytest.mark.parametrize("weighted", [False, True])
def test_exact_readings_are_least_squares(weighted, covariance, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3)) * [1e-4, 1, 1e4] + [0, 50, 0]
    y = X @ [1e4, 1, 0] + rng.normal(size=30)
    weight = rng.uniform(0.01, 0.05, 30) if weighted else np.ones(30)
    columns = sm.add_constant(X) if fit_intercept else X
    kinds = ["nonrobust", "HC3"] if covariance == "robust" else ["nonrobust"]
    peers = [sm.WLS(y, columns, weight).fit(cov_type=k, use_t=True) for k in kinds]

    def widest(intervals):
        return np.transpose([np.min(intervals, 0)[:, 0], np.max(intervals, 0)[:, 1]])

    model = IntervalRegressor(covariance=covariance, fit_intercept=fit_intercept)
    summary = model.fit(X, y, weight).summary(0.9)
    assert_allclose(summary.estimate, peers[0].params)
    assert_allclose(summary.std_error, np.max([peer.bse for peer in peers], 0))
    assert_allclose(summary.p_value, np.max([peer.pvalues for peer in peers], 0), 1e-5)
    expected = widest([peer.conf_int(0.1) for peer in peers])
    assert_allclose([summary.lower, summary.upper], expected.T)
    predictions = [peer.get_prediction(columns) for peer in peers]
    expected = widest([found.conf_int() for found in predictions])
    assert_allclose(model.confidence_interval(X), expected, 1e-6)
    if not weighted:
        expected = widest([found.conf_int(True, 0.1) for found in predictions])
        assert_allclose(model.predict_interval(X), expected, 1e-6)


@pytest.mark.parametrize("shape", [(60, 4), (15, 40)])
@pytest.mark.parametrize("alpha", [1e-3, 1, 1e3])
def test_a_ridge_on_exact_readings_is_ridge_regression(alpha, shape):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=shape), rng.uniform(1, 3, shape[0])
    y = 100 * X[:, 0] + rng.normal(size=len(X))
    model = IntervalRegressor(alpha=alpha).fit(X, y, weight)
    assert_allclose(model.coef_, Ridge(alpha).fit(X, y, weight).coef_, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, {"method": "ml"}, {"alpha": 2.0}])
@pytest.mark.parametrize("clustered", [False, True])
def test_counts_repeat_rows(settings, clustered):
    X, y = mixed_readings(0)
    rng = np.random.default_rng(0)
    weight, groups = rng.integers(4, size=len(y)), rng.integers(25, size=len(y))
    rows = np.repeat(np.arange(len(y)), weight)
    one = IntervalRegressor(weight_kind="counts", **settings)
    other = IntervalRegressor(**settings)
    one.fit(X, y, weight, groups if clustered else None)
    other.fit(X[rows], y[rows], None, groups[rows] if clustered else None)
    assert_allclose(one.summary().to_frame(), other.summary().to_frame(), 1e-6)
    assert_allclose(one.log_likelihood_, other.log_likelihood_)


def test_groups_that_span_several_blocks():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(6000, 30)), rng.integers(50, size=6000)
    y = X[:, 0] + rng.normal(size=50)[groups] + rng.normal(size=6000)
    options = {"groups": groups, "use_correction": False}
    peer = sm.OLS(y, sm.add_constant(X)).fit(cov_type="cluster", cov_kwds=options)
    model = IntervalRegressor(method="ml").fit(X, y, groups=groups)
    assert_allclose(model.summary().std_error, peer.bse)


def test_a_cap_with_no_noise_is_recovered_through_a_search():
    x = np.random.default_rng(0).uniform(0, 10, (100, 1))
    lower = np.minimum(2 * x[:, 0], 10)
    y = np.column_stack([lower, np.where(lower < 10, lower, inf)])
    search = GridSearchCV(IntervalRegressor(), {"alpha": [0, 1, 300]}).fit(x, y)
    assert search.best_params_ == {"alpha": 0}
    assert_allclose(search.best_estimator_.coef_, 2)


@pytest.mark.parametrize("noise", DISTRIBUTIONS)
def test_prediction_intervals_cover_the_values_behind_brackets(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    value = X @ [1, 2] + DISTRIBUTIONS[noise].rvs(size=len(X), random_state=rng)
    model = IntervalRegressor(3, noise=noise).fit(
        X[:5000], 3 * np.round(value[:5000] / 3)
    )
    lower, upper = model.predict_interval(X[5000:], 0.8).T
    assert np.mean((lower < value[5000:]) & (value[5000:] < upper)) == pytest.approx(
        0.8, abs=0.02
    )


def test_rare_categories_get_honest_intervals_without_noise():
    covered = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        category = np.repeat(np.arange(5), [190, 1, 2, 3, 4])
        X = np.column_stack([rng.normal(size=200), np.eye(5)[category, 1:]])
        coef = 3 * rng.normal(size=5)
        summary = IntervalRegressor(1).fit(X, np.round(X @ coef)).summary()
        covered += list(
            abs(summary.estimate[2:] - coef[1:]) < 2 * summary.std_error[2:]
        )
        assert summary.std_error.max() < 1
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("noise", DISTRIBUTIONS)
def test_an_estimated_step(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    truth, model = X @ [3, -2], IntervalRegressor("auto", noise=noise)
    assert model.fit(X, np.round(4 * truth) / 4).step_ == pytest.approx(0.25, rel=0.03)
    y = truth + DISTRIBUTIONS[noise].rvs(size=400, random_state=rng)
    assert model.fit(X, y).step_ == 0
    assert_allclose(model.coef_, IntervalRegressor(noise=noise).fit(X, y).coef_)


# The checks' data include tables with more columns than rows.
@pytest.mark.filterwarnings("ignore:There are no more rows", "ignore:The data cannot")
@parametrize_with_checks(
    [IntervalRegressor(), IntervalRegressor(0.5, alpha=0.1, weight_kind="counts")],
    expected_failed_checks=lambda _: {
        "check_estimators_empty_data_messages": "With no features it fits a mean."
    },
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)
