"""The band solvers against cvxpy, QR and their own optimality conditions."""

import warnings

import numpy as np
import pytest
from band_cases import SHAPES, awkward_problem, censored_dummies, objective, referee
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder

from tolerant_learning import TolerantRegressor, chebyshev_tolerance
from tolerant_learning.band import _absolute, _newton
from tolerant_learning.datasets import (
    load_cancer_recurrence,
    make_exponential,
    make_linear,
)
from tolerant_learning.linalg._wide import SinglePrecisionDesign

# The solvers are judged here by their objective, and not by its statistical bias.
pytestmark = pytest.mark.filterwarnings("ignore:With noise")
LOSSES = ["squared", "huber", "absolute"]
each_loss = pytest.mark.parametrize("loss", LOSSES)
band_may_hold_all = pytest.mark.filterwarnings("ignore:The band holds every row")


def plain(X, y):
    return {
        "X": X,
        "y": y,
        "sample_weight": np.ones(len(y)),
        "tolerance": np.ones((len(y), 2)),
    }


def reached(settings, data, solver="auto"):
    model = TolerantRegressor(**settings, solver=solver).fit(**data)
    assert model.optimality_ < 1e-6
    return objective(settings, data, model.coef_, model.intercept_)


@band_may_hold_all
@each_loss
@pytest.mark.parametrize("shape", SHAPES)
def test_sweep_reaches_the_referees_objective(shape, loss):
    # A minimum of zero can be met only to the rounding error of the residuals.
    floor = 1e-11 if loss == "absolute" else 1e-22
    for seed in range(20):
        settings, data = awkward_problem(shape, loss, seed)
        assert (
            reached(settings, data) <= referee(settings, data) * (1 + 1e-8) + floor
        ), seed


@band_may_hold_all
@each_loss
def test_the_cvxpy_solver_agrees_on_general_bands(loss):
    for seed in range(8):
        settings, data = awkward_problem("tall", loss, seed)
        assert_allclose(
            reached(settings, data, "cvxpy"), reached(settings, data), 1e-7, 1e-9
        )


@each_loss
@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_support_is_the_rows_on_or_outside_the_band(loss, solver):
    X, y, _ = make_linear(60, 3, random_state=0)
    weight = np.arange(60) % 3
    model = TolerantRegressor(0.8, loss=loss, delta=0.3, solver=solver).fit(
        X, y, weight
    )
    outside = abs(model.predict(X) - y) > 0.8 - 1e-7
    assert list(model.support_) == list(np.flatnonzero(outside & (weight > 0)))


@pytest.mark.parametrize("degree", [4, 8, 12, 16])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_raw_polynomials_are_as_accurate_as_qr(degree, fit_intercept):
    ratios = []
    for seed in range(101):  # One ratio of rounding errors varies a hundredfold.
        rng = np.random.default_rng(seed)
        X = np.vander(rng.uniform(0, 4, 100), degree + 1)
        truth = rng.normal(size=degree + 1) / X.max(axis=0)
        Q, R = np.linalg.qr(X)
        by_qr = linalg.solve_triangular(R, Q.T @ (X @ truth))
        model = TolerantRegressor(fit_intercept=fit_intercept)
        model.fit(X[:, :-1] if fit_intercept else X, X @ truth)
        ours = np.append(model.coef_, [model.intercept_] * fit_intercept)
        ratios.append(abs(ours - truth).max() / abs(by_qr - truth).max())
    assert np.median(ratios) < 2


@pytest.mark.parametrize("shape", ["wide", "deficient", "wide_scaled", "square"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_least_squares_has_minimum_norm(shape, fit_intercept):
    for seed in range(5):
        data = awkward_problem(shape, "squared", seed)[1]
        X, y = np.tile(data["X"], (2, 1)), np.append(data["y"], data["y"] + 0.1)
        centred = X - fit_intercept * X.mean(axis=0), y - fit_intercept * y.mean()
        expected = np.linalg.lstsq(*centred, rcond=1e-12)[0]
        model = TolerantRegressor(fit_intercept=fit_intercept).fit(X, y)
        assert_allclose(model.coef_, expected, atol=1e-8 * abs(expected).max())


@pytest.mark.parametrize(
    "settings",
    [
        {"tau": 0},
        {"tau": 0.01},
        {"tau": 0.7, "alpha": 50},
        {"tau": 0.7, "loss": "huber", "delta": 0.2},
        {"tau": 1.725, "alpha": 1e-8},
        {"tau": 1.8, "alpha": 1e-3},
        {"tau": 0.7, "loss": "huber", "delta": 1e-5},
    ],
    ids=str,
)
@pytest.mark.parametrize("twin", [False, True])
def test_the_shortcuts_for_many_rows_end_at_a_zero_gradient(settings, twin):
    X, y, _ = make_linear(20_000, 6, noise="uniform", random_state=0)
    X = np.column_stack([X, X[:, 0] + 5]) if twin else X
    weight = 1.0 + np.arange(len(y)) % 3
    model = TolerantRegressor(**settings).fit(X, y, weight)
    residual, cap = model.predict(X) - y, model.delta or np.inf
    force = weight * np.clip(
        residual - np.clip(residual, -model.tau, model.tau), -cap, cap
    )
    gradient = np.append(force @ X + model.alpha * model.coef_, force.sum())
    assert abs(gradient).max() < 1e-9 * abs(force).sum()


def test_screening_leaves_nothing_for_the_main_loop():
    X, y, _ = make_linear(40_000, 10, random_state=0)
    assert TolerantRegressor(0.7, alpha=1).fit(X, y).n_iter_ == 1


@each_loss
@pytest.mark.parametrize("shape", [(900, 160), (120, 1200)])
@pytest.mark.parametrize("tau, alpha", [(0.5, 1), (0.9, 1e-5), (0, 0)])
def test_large_sparse_reaches_the_dense_fit(loss, shape, tau, alpha):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.05, random_state=rng, format="csr")
    y = X @ rng.normal(size=shape[1]) + rng.uniform(-1, 1, shape[0])
    model = TolerantRegressor(tau, loss=loss, alpha=alpha, delta=0.3)
    expected = model.fit(X.toarray(), y).coef_
    assert_allclose(model.fit(X, y).coef_, expected, atol=1e-5)


@each_loss
@pytest.mark.parametrize("alpha", [0, 1])
def test_sparse_dummies_beside_raw_columns(loss, alpha):
    rng = np.random.default_rng(0)
    dummies = OneHotEncoder().fit_transform(rng.integers(0, 50, (1000, 3)))
    raw = rng.normal(size=(1000, 3)) * [1, 1e3, 0] + [1e6, 0, 0.1]
    X = sparse.hstack([dummies, raw]).tocsr()
    y = dummies @ rng.normal(size=150) + raw[:, 0] - 1e6 + rng.normal(size=1000)
    settings = {"tau": 0.3, "loss": loss, "alpha": alpha, "delta": 1}
    assert_allclose(
        reached(settings, plain(X, y)), reached(settings, plain(X.toarray(), y)), 1e-8
    )
    if loss == "squared":
        model = TolerantRegressor(**settings)
        assert_allclose(
            model.fit(X, y).coef_, model.fit(X.toarray(), y).coef_, atol=1e-5
        )


@pytest.mark.parametrize("loss", ["huber", "absolute"])
def test_how_wild_an_outlier_is_does_not_matter(loss):
    X, y, _ = make_linear(60, 4, random_state=0)
    model = TolerantRegressor(0.5, loss=loss, delta=0.5)
    mild, wild = (model.fit(X, np.append(far, y[1:])).coef_ for far in (100, 1e14))
    assert_allclose(wild, mild, atol=1e-7)


@each_loss
def test_running_out_of_steps_warns(loss, monkeypatch):
    monkeypatch.setattr(_newton, "PATIENCE", 0)
    monkeypatch.setattr(_newton, "MAX_ITER", 1)
    monkeypatch.setattr(_absolute, "MAX_ITER", 1)
    X, y, _ = make_linear(200, 8, random_state=0)
    with pytest.warns(ConvergenceWarning, match="optimality"):
        model = TolerantRegressor(1.5, loss=loss, delta=0.5).fit(X, y)
    assert model.optimality_ > 1e-6


@band_may_hold_all
@each_loss
def test_a_band_on_raw_powers_matches_one_on_legendre_polynomials(loss):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, y = make_exponential(rng.integers(11, 50), random_state=rng)
        settings = {"tau": rng.uniform(0, 4), "loss": loss, "alpha": 0, "delta": 0.05}
        raw = plain(np.vander(x, 9)[:, :-1], y)
        tame = plain(np.polynomial.legendre.legvander(x / 2 - 1, 8)[:, 1:], y)
        assert_allclose(reached(settings, raw), reached(settings, tame), 1e-6, 1e-6)


def test_a_nearly_square_real_design_reaches_the_band():
    X, y = (part[14:] for part in load_cancer_recurrence(return_X_y=True))
    with pytest.warns(UserWarning, match="band holds every row"):
        model = TolerantRegressor(1.339, fit_intercept=False).fit(X, y)
    assert abs(model.predict(X) - y).max() < 1.339 + 1e-8


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_rounding_in_cancelling_terms_is_not_taken_for_support(loss):
    X, y = load_cancer_recurrence(return_X_y=True)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(y))[:34]
        tau = chebyshev_tolerance(X[rows], y[rows]) + rng.uniform(0.1, 5)
        model = TolerantRegressor(tau, loss=loss, delta=1)
        with pytest.warns(UserWarning, match="band holds every row"):
            model.fit(X[rows], y[rows])
        assert len(model.support_) == 0


@band_may_hold_all
@each_loss
def test_dummies_with_open_sides_reach_the_referees_objective(loss):
    # With these seeds the Huber loss meets a ray along which it turns flat.
    for seed in [0, 1, 2, 3, 11, 15, 32, 37, 52, 55, 66, 93, 162, 179]:
        settings, data = censored_dummies(loss, seed)
        model = TolerantRegressor(**settings).fit(**data)
        ours = objective(settings, data, model.coef_, model.intercept_)
        assert ours <= referee(settings, data) * (1 + 1e-8) + 1e-11, seed
        assert abs(model.predict(data["X"])).max() < 10 * abs(data["y"]).max(), seed


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("far", [1e8, 1e14, 1e20])
def test_a_distant_start_is_not_called_optimal(loss, far):
    settings, data = censored_dummies(loss, 32)
    model = TolerantRegressor(**settings, warm_start=True).fit(**data)
    best = objective(settings, data, model.coef_, model.intercept_)
    for sign in (1, -1):
        model.coef_ = model.coef_ + sign * far * np.eye(len(model.coef_))[0]
        model.fit(**data)
        assert_allclose(objective(settings, data, model.coef_, model.intercept_), best)


@each_loss
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("fault", ["wild target", "offset", "unlike units", "sparse"])
def test_the_cvxpy_solver_takes_raw_data(loss, alpha, fault):
    X, y, _ = make_linear(60, 3, random_state=0)
    if fault == "wild target":
        y[0] = 1e6
    if fault in ("offset", "sparse"):
        X[:, 0] += 1.7e9
    if fault == "unlike units":
        X *= [1e9, 1, 1e-9]
    held = sparse.csr_array(X) if fault == "sparse" else X
    model = TolerantRegressor(0.5, loss=loss, alpha=alpha, delta=0.5)
    expected = model.fit(X, y).predict(X)
    found = model.set_params(solver="cvxpy").fit(held, y).predict(X)
    assert_allclose(found, expected, atol=1e-4 * expected.std())


def test_the_cvxpy_solver_names_what_defeats_it():
    X, y, _ = make_linear(60, 3, random_state=0)
    y[0] = 1e200
    with pytest.raises(ValueError, match="orders of magnitude.*solver='auto'"):
        TolerantRegressor(0.5, solver="cvxpy").fit(X, y)


def test_the_cvxpy_solver_leaves_the_warning_filters_alone():
    X, y, _ = make_linear(60, 3, random_state=0)
    before = list(warnings.filters)
    TolerantRegressor(0.5, solver="cvxpy", n_jobs=2).fit(X, np.outer(y, range(1, 9)))
    assert warnings.filters == before


def sparse_problem(shape, fit_intercept):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.04, rng=rng, format="csr")
    y = X @ rng.normal(size=shape[1]) + rng.standard_t(3, shape[0])
    data = plain(X, y) | {"sample_weight": rng.choice([0.5, 1, 3], len(y))}
    data["tolerance"][::200, 1] = np.inf
    settings = {"tau": 0.3, "loss": "absolute", "alpha": 2, "delta": 1}
    return settings | {"fit_intercept": fit_intercept}, data


@pytest.mark.parametrize("shape", [(900, 160), (150, 1000)])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_the_augmented_lagrangians_gap_is_a_true_bound(
    shape, fit_intercept, monkeypatch
):
    settings, data = sparse_problem(shape, fit_intercept)
    least = reached(settings, data)  # By the interior-point method.
    monkeypatch.setattr(_absolute, "MAX_FACTORED_SIDE", 0)
    model = TolerantRegressor(**settings).fit(**data)
    ours = objective(settings, data, model.coef_, model.intercept_)
    assert ours / least - 1 <= model.optimality_ + 1e-10 < 1.01e-7

    monkeypatch.setattr(_absolute, "MAX_ROUNDS", 3)
    with pytest.warns(ConvergenceWarning):
        model.fit(**data)
    ours = objective(settings, data, model.coef_, model.intercept_)
    assert 1e-7 < 1 - least / ours <= model.optimality_


def test_a_stalled_augmented_lagrangian_hands_over(monkeypatch):
    settings, data = sparse_problem((150, 1000), True)
    least = reached(settings, data)
    monkeypatch.setattr(_absolute, "factored_side", lambda X: 5000)
    monkeypatch.setattr(_absolute, "MAX_ROUNDS", 1)
    assert reached(settings, data) == least


COLUMNS = {
    "plain": lambda X: X,
    "offset": lambda X: X * np.logspace(-2, 2, X.shape[1]) + 50,
    "float32": lambda X: X.astype(np.float32),
    "duplicate": lambda X: np.column_stack([X, 3 * X[:, 0]]),
    "nearly dependent": lambda X: np.column_stack([X[:, 1:], X[:, 1] + 1e-7 * X[:, 0]]),
    "extreme": lambda X: X * 1e30,
}


@pytest.mark.parametrize("columns", COLUMNS)
def test_single_precision_changes_no_answer(columns, monkeypatch):
    X, y, _ = make_linear(1300, 400, random_state=0)
    X, weight = COLUMNS[columns](X), 1.0 + np.arange(len(y)) % 2
    # Only a fit that passes all of that design's tests is decoded by it.
    used, decode = [], SinglePrecisionDesign.decode
    monkeypatch.setattr(
        SinglePrecisionDesign, "decode", lambda *a: used.append(1) or decode(*a)
    )
    model = TolerantRegressor(0.1)
    quick = model.fit(X, y, weight).coef_
    assert bool(used) == (columns in ("plain", "offset", "float32"))
    monkeypatch.setattr(_newton, "suits_single_precision", lambda X: False)
    exact, spread = model.fit(X, y, weight).coef_, X.std(axis=0)
    assert_allclose(quick * spread, exact * spread, rtol=0, atol=1e-8)
