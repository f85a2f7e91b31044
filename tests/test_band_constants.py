"""Each named constant of the band's solvers has a test that fails without it.

The table at the end names that test, and a value that switches the constant off.
"""

import ast
import inspect
from functools import partial
from importlib import import_module
from itertools import takewhile

import numpy as np
import pytest
import test_band_solvers as solvers
import test_design as design
import test_feasible as feasible
import test_guarantees as guarantees
import test_path as paths
from numpy.testing import assert_allclose
from scipy import sparse

from tolerant_learning import TolerantRegressor, tolerant_path
from tolerant_learning._data import Readings
from tolerant_learning._scaling import Standardised, column_moments
from tolerant_learning.band._newton import descend
from tolerant_learning.band._problem import Data, Problem
from tolerant_learning.datasets import make_linear
from tolerant_learning.linalg._tall import TallDesign, singular_solver
from tolerant_learning.linalg._wide import IterativeDesign
from tolerant_learning.path import _updates
from tolerant_learning.path._standard_form import Edges
from tolerant_learning.path._ties import PathState

inf = np.inf
pytestmark = [solvers.pytestmark, solvers.band_may_hold_all]


# Scaling and linear algebra


def test_a_column_that_varies_only_by_rounding_is_constant():
    assert column_moments(np.array([[0.3], [0.1 + 0.2]]))[1] == 0


def test_a_huge_offset_costs_a_classifier_no_digits():
    x, one = np.array([[-3.0], [0], [3]]), np.ones((1, 1))
    scores = Standardised(x + 1e15).forward(one, np.zeros(1))
    assert_allclose(scores, x / x.std(), atol=1e-12)


def test_raw_powers_keep_their_leverages():
    X, weight = np.vander(np.linspace(0, 4, 50), 9), np.ones(50)
    tall = TallDesign(X, weight, fit_intercept=False)
    found = tall.quadratic_forms(np.linalg.inv(tall.gram(np.arange(50), weight)))
    assert_allclose(found, np.sum(np.linalg.qr(X)[0] ** 2, axis=1), rtol=1e-9)


def test_a_slope_near_the_noise_earns_no_long_step():
    solve = singular_solver(np.diag([1, 1e-13]), np.ones(2), noise_gain=1)
    assert_allclose(solve(np.array([3, 0.5e-14]), 1e-14), [3, 0])
    assert abs(solve(np.array([3, 2e-14]), 1e-14)[1]) < 10


def test_large_units_do_not_drown_a_wide_fit():
    X, y, _ = make_linear(10, 40, random_state=0)
    X[:, :3] *= 1e6
    model = TolerantRegressor(fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, np.linalg.pinv(X) @ y, atol=1e-8)


def test_large_units_do_not_drown_a_wide_sparse_fit():
    settings, data = solvers.sparse_problem((150, 1000), True)
    data["X"] = data["X"] @ sparse.diags_array(np.r_[1e9, np.ones(999)])
    expected = solvers.reached(settings, data | {"X": data["X"].toarray()})
    assert_allclose(solvers.reached(settings, data), expected, rtol=1e-7)


def test_a_sparse_step_is_finite_when_no_row_is_curved():
    solve = IterativeDesign(sparse.eye_array(3), np.ones(3)).factor(np.zeros(3))
    assert np.isfinite(solve(np.ones(4), 0)).all()


# The solvers


def test_a_fit_that_has_run_off_is_not_forgiven_everything():
    band = Readings(np.array([0.0, 1, 1]), np.array([inf, 1, 1]))
    problem = Problem(np.eye(2)[[0, 1, 1]], band, np.ones(3), fit_intercept=False)
    found = descend(problem, problem.design(), np.array([1e17, 3]), 1, 9, settled=True)
    assert_allclose(found.theta[1], 1)


def test_a_stall_far_from_the_minimum_is_not_convergence():
    X, y, _ = make_linear(30, 2, random_state=0)
    problem = Data.plain(X, y).problem(tau=0)
    useless = problem.design()
    useless.factor = lambda *_: lambda gradient, noise: 0 * gradient
    assert not descend(problem, useless, np.zeros(3), 1, 9).converged


def test_an_edge_too_far_off_to_square_is_open():
    X, y, _ = make_linear(30, 2, random_state=0)
    model, first = TolerantRegressor(0.5, loss="absolute"), np.arange(30) == 0
    far, absent = (
        model.fit(X, y, tolerance=np.where(first, t, 1)).coef_ for t in (1e308, inf)
    )
    assert_allclose(far, absent, atol=1e-8)


def test_a_very_heavy_row_does_not_drown_the_others():
    X, y, _ = make_linear(200, 3, random_state=0)
    weight = np.r_[1e12, np.ones(199)]
    assert TolerantRegressor(0.1, loss="absolute").fit(X, y, weight).n_iter_ < 60


# The path


@pytest.mark.parametrize(
    "seed", [7, 10, 29, 40, 63, 119, 226, 262, 461, 867, 1014, 1742]
)
def test_a_tied_path_with_a_tiny_ridge_is_optimal_and_careful(seed):
    X, y, options = paths.problem(seed)
    quick = tolerant_path(X, y, **options)
    paths.assert_optimal_throughout(X, y, options, quick)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_updates, "advance_many", lambda state: None)
        careful = tolerant_path(X, y, **options)
    for tau in np.linspace(0, 1.07, 50) * careful.taus[-1]:
        assert_allclose(quick.at(tau)[0], careful.at(tau)[0], atol=1e-6)


@pytest.mark.parametrize("leaving", [False, True])
def test_updates_stop_before_the_inverse_loses_its_digits(leaving):
    # One edge at a time shrinks H a thousandfold, or a single one swamps it.
    Z = np.sqrt([1, 1e-3, 1e-6, 1e-9, 1e-12] if leaving else [3e-13, 1])
    ones, order = np.ones(len(Z)), range(len(Z) - 1) if leaving else [1]
    state = PathState(Edges(Z[:, None], ones, ones, ones < 0, Z, ones, ones, 1.0))
    state.active = np.array(leaving | (Z < 1))
    working = _updates.WorkingSet(state, np.arange(len(Z)), offset=1e-14)
    for j in takewhile(working.flip, order):
        hessian = np.sum(working.rows[working.sign > 0] ** 2)
        assert_allclose(working.inverse * hessian, 1, rtol=1e-9, err_msg=str(j))
        working.excess[j] = working.sign[j]  # It moves on, and so ties with no other.


def patching(test, *arguments):
    """Call a test whose last argument is `monkeypatch`."""
    with pytest.MonkeyPatch.context() as patch:
        test(*arguments, patch)


updates = test_updates_stop_before_the_inverse_loses_its_digits


def tied_path(*seeds):
    """Which draw shows a fault depends on the processor's rounding."""
    for seed in seeds:
        test_a_tied_path_with_a_tiny_ridge_is_optimal_and_careful(seed)


raw_powers = partial(
    solvers.test_a_band_on_raw_powers_matches_one_on_legendre_polynomials, "squared"
)
raw_data = solvers.test_the_cvxpy_solver_takes_raw_data
least_tau = partial(guarantees.test_tau_is_least_however_far_apart_the_tolerances, 30)
NEEDS = {
    "_scaling": {
        "CONSTANT": (0, test_a_column_that_varies_only_by_rounding_is_constant),
        "DISTANT": (inf, test_a_huge_offset_costs_a_classifier_no_digits),
    },
    "linalg._tall": {
        "STORED_ROUNDINGS": (
            0,
            partial(design.test_single_precision_shares_are_dependent, 12, 0),
        ),
        "SAFE": (0, test_raw_powers_keep_their_leverages),
        "FLAT_AXIS": (0, test_a_slope_near_the_noise_earns_no_long_step),
    },
    "linalg._wide": {
        "PIVOT_RANGE": (inf, test_large_units_do_not_drown_a_wide_fit),
        "DAMPING": (0, test_a_sparse_step_is_finite_when_no_row_is_curved),
        "ENTRY_RANGE": (inf, test_large_units_do_not_drown_a_wide_sparse_fit),
        "FLAT_RESPONSE": (
            inf,
            partial(
                patching, solvers.test_single_precision_changes_no_answer, "duplicate"
            ),
        ),
    },
    "band._newton": {
        "FLAT": (
            0,
            partial(
                solvers.test_dummies_with_open_sides_reach_the_referees_objective,
                "huber",
            ),
        ),
        "STALLED": (inf, raw_powers),
        "OPTIMAL": (inf, test_a_stall_far_from_the_minimum_is_not_convergence),
        "ITERATIVE_ERROR": (
            1e-4,
            partial(
                solvers.test_large_sparse_reaches_the_dense_fit,
                "squared",
                (900, 160),
                0.5,
                1,
            ),
        ),
        "FAR": (
            1e300,
            partial(solvers.test_a_distant_start_is_not_called_optimal, "huber", 1e20),
        ),
    },
    "band._absolute": {
        "OPEN": (inf, test_an_edge_too_far_off_to_square_is_open),
        "HEAVY": (inf, test_a_very_heavy_row_does_not_drown_the_others),
        "INTERIOR_GAP": (
            1e-4,
            partial(
                solvers.test_sweep_reaches_the_referees_objective, "tall", "absolute"
            ),
        ),
        "LEAST_PULL": (
            0,
            partial(
                solvers.test_support_is_the_rows_on_or_outside_the_band,
                "absolute",
                "auto",
            ),
        ),
        "GAP": (
            1e-5,
            partial(
                patching,
                solvers.test_the_augmented_lagrangians_gap_is_a_true_bound,
                (900, 160),
                True,
            ),
        ),
    },
    "band._solve": {
        "STRICT": ({}, partial(raw_data, "huber", 0, "wild target")),
        "FEASIBLE": ({}, partial(raw_data, "squared", 0, "wild target")),
    },
    "path._standard_form": {
        "LEAST_PENALTY": (
            0,
            partial(
                paths.test_a_tiny_ridge_gives_the_shortest_fit_inside_the_band, 1e-40
            ),
        ),
    },
    "path._ties": {
        "LEAST_EIGENVALUE": (0, partial(tied_path, 40, 63, 119)),
        "TIE": (0, partial(tied_path, 7, 10, 29)),
    },
    "path._updates": {
        "SINGULAR": (0, partial(tied_path, 262)),
        "GREATEST_CHANGE": (inf, partial(updates, False)),
        "GREATEST_GROWTH": (inf, partial(updates, True)),
        "HIGH_LEVERAGE": (inf, partial(tied_path, 1742)),
        "GREATEST_FALL": (1e-30, partial(tied_path, 461, 867, 1014)),
        "GREATEST_DISTANCE": (1e30, partial(tied_path, 226)),
        "REPEAT": (0, paths.test_a_repeated_record_is_dropped_and_a_quick_move_is_kept),
    },
    "theory._programs": {
        "ACCURACY": (
            0,
            partial(feasible.test_ranges_equal_those_of_plain_programs, "dependent"),
        ),
        "PRECISION": (
            0.1,
            partial(feasible.test_ranges_equal_those_of_plain_programs, "gaussian"),
        ),
        "STRICT": (
            {},
            guarantees.test_remote_rows_that_pin_the_slope_leave_the_truth_inside,
        ),
        "WIDTH_RANGE": (inf, least_tau),
        "REMOTE": (
            0,
            guarantees.test_remote_rows_that_pin_the_slope_leave_the_truth_inside,
        ),
        "CAP": (inf, feasible.test_ranges_of_very_different_sizes_are_each_accurate),
        "MOST_GUESSES": (1, guarantees.test_a_frame_is_read_column_by_column),
    },
}
# These decide no result. Nor do the limits on size and steps, which start with MAX.
OTHERS = {"ROUNDING", "PATIENCE", "INNER_SIZE", "SMALL", "NARROW", "FREE", "UNRESOLVED"}


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in NEEDS for name in NEEDS[module]]
)
def test_a_test_fails_without_the_constant(module, name, monkeypatch):
    off, test = NEEDS[module][name]
    monkeypatch.setattr(f"tolerant_learning.{module}.{name}", off)
    with pytest.raises((AssertionError, Warning, RuntimeError, ValueError)):
        test()


@pytest.mark.parametrize("module", NEEDS)
def test_every_constant_is_in_the_table(module):
    source = inspect.getsource(import_module(f"tolerant_learning.{module}"))
    assigned = [s for s in ast.parse(source).body if isinstance(s, ast.Assign)]
    nodes = (node for statement in assigned for node in ast.walk(statement.targets[0]))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and n.id.isupper()}
    deciding = {name for name in names - OTHERS if not name.startswith("MAX_")}
    assert deciding == set(NEEDS[module])
