"""The exact path, against cvxpy, the optimality condition and its symmetries."""

import pickle
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tolerant_learning import TolerantRegressor, chebyshev_tolerance, tolerant_path
from tolerant_learning.datasets import make_linear
from tolerant_learning.path import _ties, _updates

KINDS = ["gaussian", "integer", "binary", "dummy", "repeated", "low rank", "scales"]
ALPHAS = [0, 1e-30, 1e-12, 1e-6, 1e-2, 1, 100]
seeds = st.integers(0, 10**6)


def design(kind, m, n, rng):
    small = rng.integers(-2, 3, (m, n)).astype(float)
    return {
        "gaussian": rng.normal(size=(m, n)),
        "integer": small,
        "binary": 1.0 * (small > 0),
        "dummy": np.eye(n)[np.minimum(rng.geometric(0.4, m), n) - 1],
        "repeated": small[rng.integers(0, m // 3 + 1, m)],
        "low rank": small[:, : n // 2 + 1] @ rng.integers(-2, 3, (n // 2 + 1, n)),
        "scales": small * 10.0 ** rng.integers(-2, 5, n),
    }[kind]


def problem(seed, kind=None, **fixed):
    rng = np.random.default_rng(seed)
    m, n = rng.choice([2, 5, 12, 40, 150]), rng.choice([1, 2, 4, 12])
    X = design(kind or rng.choice(KINDS), m, n, rng)
    signal = (X / np.abs(X).max(0).clip(1)) @ rng.integers(-4, 5, n)
    y = signal.round() * rng.integers(2) + rng.integers(-1, 2, m)
    sides = [[1.0], [0.0, 1, 2], [0, 1, 1, 2, np.inf]][rng.integers(3)]
    options = {
        "alpha": rng.choice(ALPHAS),
        "fit_intercept": bool(rng.integers(2)),
        "sample_weight": np.r_[1, rng.integers(0, 3, m - 1)],
        "tolerance": rng.choice(sides, (m, 2)),
    }
    return X, y, options | fixed


def objective(X, y, options, tau, coef, intercept):
    """The objective and its gradient, from their definitions."""
    r, sides = X @ coef + intercept - y, options["tolerance"]
    reach = np.where(np.isinf(sides), np.inf, tau * np.nan_to_num(sides, posinf=0))
    gap = r - np.clip(r, -reach[:, 0], reach[:, 1])
    pull, alpha = options["sample_weight"] * gap, options["alpha"]
    gradient = (X.T @ pull + alpha * coef) / np.abs(X).max(0).clip(1)
    value = (pull @ gap + alpha * coef @ coef) / 2
    return value, np.r_[gradient, pull.sum() * options["fit_intercept"]]


def fit(X, y, options, tau, solver):
    rows = {name: options[name] for name in ("sample_weight", "tolerance")}
    rest = {name: options[name] for name in ("alpha", "fit_intercept")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The band may hold every row.
        model = TolerantRegressor(tau, solver=solver, **rest).fit(X, y, **rows)
    return model.coef_, model.intercept_


def assert_optimal_throughout(X, y, options, path):
    halfway = (path.taus[1:] + path.taus[:-1]) / 2
    taus = np.r_[path.taus, halfway, 2 * path.taus[-1] + 1]
    for tau in taus[:: 1 + len(taus) // 60]:
        gradient = objective(X, y, options, tau, *path.at(tau))[1]
        assert np.abs(gradient).max() < 1e-9 * len(y) * (1 + np.abs(y).max())


@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_path_reaches_cvxpys_objective(kind, alpha):
    for draw in range(3):
        seed = [KINDS.index(kind), ALPHAS.index(alpha), draw]
        X, y, options = problem(seed, kind, alpha=alpha)
        path = tolerant_path(X, y, **options)
        assert path.taus[0] == 0 and np.all(np.diff(path.taus) > 0)
        assert path.tau_max == np.inf and path.taus[-1] < 1e4
        assert_optimal_throughout(X, y, options, path)
        tau = np.random.default_rng(seed).uniform(0, 1.1 * path.taus[-1])
        ours, theirs = (
            objective(X, y, options, tau, *model)[0]
            for model in (path.at(tau), fit(X, y, options, tau, "cvxpy"))
        )
        assert ours <= theirs * (1 + 1e-7) + 1e-20


@pytest.mark.parametrize("kind", ["gaussian", "binary", "dummy"])
@pytest.mark.parametrize("alpha", [0, 1e-9, 1])
def test_long_paths_are_optimal_where_few_edges_pass_screening(kind, alpha):
    rng = np.random.default_rng(0)
    X = design(kind, 1500, 9, rng)
    y = X.sum(1) + rng.normal(size=1500).round(1)
    options = {"alpha": alpha, "fit_intercept": True}
    options |= {"sample_weight": np.ones(1500), "tolerance": np.ones((1500, 2))}
    assert_optimal_throughout(X, y, options, tolerant_path(X, y, **options))


@pytest.mark.parametrize("seed", range(12))
def test_updates_find_the_same_breakpoints_and_do_most_of_the_work(monkeypatch, seed):
    X, y, _ = make_linear(600, 4, random_state=seed)
    steps = []
    monkeypatch.setattr(
        _updates, "advance", lambda s: steps.append(1) or _ties.advance(s)
    )
    fast = tolerant_path(X, y, alpha=1)
    assert len(steps) < 30
    monkeypatch.setattr(_updates, "advance_many", lambda state: None)
    slow = tolerant_path(X, y, alpha=1)
    # Matched by nearness, since rounding may yet record one breakpoint twice.
    for path, other in (fast, slow), (slow, fast):
        twins = abs(path.taus[:, None] - other.taus).argmin(axis=1)
        assert_allclose(path.taus, other.taus[twins], atol=1e-10)
        assert_allclose(path.coefs, other.coefs[twins], atol=1e-10)


def test_a_repeated_record_is_dropped_and_a_quick_move_is_kept():
    taus = np.array([0, 1, 1 + 1e-12, 2, 2 + 1e-12, 3])
    points = np.array([[0], [1], [1 + 1e-12], [2], [5], [6]])
    kept_taus, kept_points = _updates.drop_repeats(taus, points)
    assert kept_taus.tolist() == np.delete(taus, 1).tolist()
    assert kept_points.tolist() == np.delete(points, 1, axis=0).tolist()


@pytest.mark.parametrize("alpha", [1e-10, 1e-14, 1e-40])
def test_a_tiny_ridge_gives_the_shortest_fit_inside_the_band(alpha):
    X, y, _ = make_linear(80, 5, random_state=1)
    path, tau = tolerant_path(X, y, alpha=alpha), 1.2 * chebyshev_tolerance(X, y)
    coef, intercept = cp.Variable(5), cp.Variable()
    inside = [cp.abs(X @ coef + intercept - y) <= tau]
    cp.Problem(cp.Minimize(cp.sum_squares(coef)), inside).solve("CLARABEL")
    assert_allclose(path.at(tau)[0], coef.value, atol=1e-6)
    assert_allclose(path.taus[-1], np.ptp(y) / 2)
    assert_allclose(path.coefs[-1], 0, atol=1e-10)


@settings(max_examples=25)
@given(seeds, st.floats(0, 3))
def test_the_path_equals_the_solver(seed, tau):
    X, y, options = problem(seed, alpha=0.5)
    coef = tolerant_path(X, y, **options).at(tau)[0]
    assert_allclose(coef, fit(X, y, options, tau, "auto")[0], atol=1e-7)


@settings(max_examples=25)
@given(seeds)
def test_weights_equal_repetition_in_any_order(seed):
    X, y, options = problem(seed)
    path = tolerant_path(X, y, **options)
    rows = np.repeat(np.arange(len(y)), options.pop("sample_weight"))
    rows = np.random.default_rng(seed).permutation(rows)
    options["tolerance"] = options["tolerance"][rows]
    repeated = tolerant_path(X[rows], y[rows], **options)
    assert_array_equal(path.taus, repeated.taus)
    assert_array_equal(path.coefs, repeated.coefs)


@pytest.mark.parametrize("unit", [1e-150, 1e-8, 1e8, 1e150])
def test_extreme_scales(unit):
    X, y, _ = make_linear(40, 3, random_state=2)
    X = np.column_stack([X, X[:, 0]])
    path, columns = tolerant_path(X, y), np.array([unit, 1, 1 / unit, unit])
    scaled = tolerant_path(X * columns, y * unit, sample_weight=np.full(40, unit))
    assert_allclose(scaled.taus / unit, path.taus, rtol=1e-9)
    assert_allclose(scaled.coefs / unit * columns, path.coefs, atol=1e-9)
    assert_allclose(chebyshev_tolerance(X * columns, y * unit) / unit, path.taus[-1])


def test_huge_offsets_and_constant_columns():
    X, y = (np.round(v * 64) / 64 for v in make_linear(40, 3, random_state=3)[:2])
    path = tolerant_path(X, y, alpha=0.1)
    moved = tolerant_path(np.column_stack([X + 1e12, [0.1] * 40]), y + 1e12, alpha=0.1)
    assert_allclose(moved.taus, path.taus, atol=1e-10)
    assert_allclose(moved.coefs, np.pad(path.coefs, [(0, 0), (0, 1)]), atol=1e-10)


def test_the_case_with_a_closed_form():
    path = tolerant_path([[-1], [1]], [-2, 2], alpha=1)
    for tau in (0, 0.7, 2, 5):
        assert_allclose(path.at(tau)[0], 2 * max(2 - tau, 0) / 3, atol=1e-14)


def test_wide_data_without_a_ridge_give_the_shortest_exact_fit():
    X, y, _ = make_linear(6, 30, random_state=0)
    X = X * np.geomspace(1e-2, 1e4, 30)
    path = tolerant_path(X, y, fit_intercept=False)
    assert path.taus.tolist() == [0]
    assert_allclose(path.coefs[0], np.linalg.pinv(X) @ y, atol=1e-12)


@pytest.mark.parametrize("tolerance", [0, np.inf])
def test_tolerances_that_leave_nothing_to_trace(tolerance):
    X, y, _ = make_linear(20, 2, random_state=0)
    path = tolerant_path(X, y, fit_intercept=False, tolerance=np.full(20, tolerance))
    assert path.taus.tolist() == [0]
    assert_allclose(path.coefs[0], np.linalg.lstsq(X, y)[0] * (tolerance == 0))


@pytest.mark.parametrize("tau_max", [0, 0.3, 100, np.inf])
def test_tau_max_cuts_the_path(tau_max):
    X, y, _ = make_linear(30, 2, random_state=0)
    whole, part = tolerant_path(X, y), tolerant_path(X, y, tau_max=tau_max)
    assert part.taus[-1] == min(tau_max, whole.taus[-1])
    assert_allclose(part.coefs[-1], whole.at(part.taus[-1])[0])
    if tau_max < 1:
        with pytest.raises(ValueError, match="tau_max"):
            part.at(1)
    else:
        assert_array_equal(part.at(1000)[0], whole.coefs[-1])


@pytest.mark.parametrize("seed", range(8))
def test_best_is_attained_and_no_grid_beats_it(seed):
    X, y, _ = make_linear(25 + [2, 40][seed % 2], 3, noise="uniform", random_state=seed)
    path = tolerant_path(X[:25] + 50, y[:25], alpha=0.1)
    tau, least = path.best(X[25:] + 50, y[25:])
    taus = np.r_[tau, path.taus, np.linspace(0, path.taus[-1], 300)]
    errors = [
        np.sum(((X[25:] + 50) @ coef + intercept - y[25:]) ** 2) / 2
        for coef, intercept in map(path.at, taus)
    ]
    assert_allclose(errors[0], least, atol=1e-12)
    assert least <= min(errors) + 1e-10


@settings(max_examples=25)
@given(seeds)
def test_without_a_ridge_the_path_ends_at_the_chebyshev_tolerance(seed):
    X, y, options = problem(seed)
    free = {"fit_intercept": options["fit_intercept"]}
    end = tolerant_path(X, y, **free).taus[-1]
    assert_allclose(chebyshev_tolerance(X, y, **free), end, atol=1e-9)


@pytest.mark.parametrize(
    "hold",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda v: v.astype(np.uint8),
        lambda v: v.astype(np.float32),
        lambda v: np.broadcast_to(np.repeat(v, 2, axis=0)[::2], v.shape),
        lambda v: (pd.DataFrame if v.ndim == 2 else pd.Series)(v).astype("Int64"),
        lambda v: (pl.DataFrame if v.ndim == 2 else pl.Series)(v),
    ],
)
def test_data_as_users_hold_it(hold):
    data = np.random.default_rng(0).integers(1, 200, (20, 6)).astype(float)
    before, results = data.copy(), []
    for form in (np.array, hold):
        X, y, weight, sides = map(form, (data[:, :2], *data.T[2:4], data[:, 4:]))
        path = tolerant_path(X, y, sample_weight=weight, tolerance=sides)
        results.append([*path.taus, *path.best(X, y), chebyshev_tolerance(X, y)])
    assert_allclose(*results, rtol=1e-12)
    assert_array_equal(data, before)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"X": [[np.nan], [1]]}, "X contains NaN"),
        ({"y": [np.inf, 1]}, "y contains inf"),
        ({"X": [["a"], ["b"]]}, "string"),
        ({"X": np.zeros((0, 1)), "y": []}, "0 sample"),
        ({"X": sparse.csr_array([[1.0], [2]])}, "dense data is required"),
        ({"y": [1, 2, 3]}, "inconsistent"),
        ({"y": [[1, 2], [3, 4]]}, "1d array"),
        ({"alpha": -1}, "alpha"),
        ({"tau_max": -1}, "tau_max"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"sample_weight": [0, 0]}, "weight"),
        ({"tolerance": [1, -1]}, "tolerance"),
        ({"X": np.zeros((1001, 1001)), "y": np.zeros(1001)}, "TolerantRegressor"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tolerant_path(**{"X": [[0], [1]], "y": [0, 1]} | change)


def test_a_pickled_path_checks_its_test_columns():
    X, y, _ = make_linear(20, 2, random_state=0)
    frame = pd.DataFrame(X, columns=["a", "b"])
    path = pickle.loads(pickle.dumps(tolerant_path(frame, y)))
    assert path.best(frame, y)[0] < 1e-9
    with pytest.raises(ValueError, match="order"):
        path.best(frame[["b", "a"]], y)
    with pytest.raises(ValueError, match="1 features"):
        path.best(X[:, :1], y)


def test_test_dates_must_be_in_the_training_units():
    days = np.arange(3).astype("datetime64[D]")[:, None]
    path = tolerant_path(days, [0, 1, 3])
    assert path.best(days, [0, 1, 3])[0] < 1e-9
    with pytest.raises(ValueError, match="same units"):
        path.best(days.astype("datetime64[s]"), [0, 1, 3])


def test_a_path_from_the_first_release_still_finds_its_best():
    stored = pickle.loads((Path(__file__).parent / "pickles/0.1.0.pkl").read_bytes())
    path = next(record[0] for record in stored if hasattr(record[0], "taus"))
    X, middle = np.eye(path.coefs.shape[1]), path.taus[1] / 2
    coef, intercept = path.at(middle)
    assert_allclose(path.best(X, coef + intercept), [middle, 0], atol=1e-9)


@pytest.mark.parametrize("verbose", [False, True])
def test_the_progress_bar(verbose, capsys):
    tolerant_path(*make_linear(20, 2, random_state=0)[:2], verbose=verbose)
    assert ("breakpoints" in capsys.readouterr().err) == verbose


def test_a_path_that_stalls_ends_with_a_warning(monkeypatch):
    monkeypatch.setattr(_updates, "advance_many", lambda state: None)
    monkeypatch.setattr(_updates, "advance", lambda state: True)
    with pytest.warns(ConvergenceWarning, match="did not end"):
        assert tolerant_path([[0], [0]], [0, 1]).tau_max == 0


def test_a_descent_that_stalls_ends_with_a_warning(monkeypatch):
    monkeypatch.setattr(_ties, "search_line", lambda *arguments: 0.0)
    with pytest.raises(ConvergenceWarning, match="did not converge"):
        tolerant_path([[0], [1], [2]], [0, 1, 5])


def test_a_failure_of_the_quick_svd_is_survived(monkeypatch):
    X, y, _ = make_linear(12, 4, random_state=0)
    expected, svd, failures = tolerant_path(X, y, alpha=1e-12), _ties.svd, []

    def fragile(matrix, **driver):
        if not driver:
            failures.append(matrix)
            raise np.linalg.LinAlgError
        return svd(matrix, **driver)

    monkeypatch.setattr(_ties, "svd", fragile)
    coef = tolerant_path(X, y, alpha=1e-12).at(expected.taus[-1] / 2)[0]
    assert_allclose(coef, expected.at(expected.taus[-1] / 2)[0], atol=1e-9)
    assert failures
