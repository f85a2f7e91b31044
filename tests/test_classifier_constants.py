"""Each constant that steers a classifier, or a search of one, has a test that needs it.

The table at the end names that test, and the value that switches the constant off.
"""

from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import test_flip_distance as flips
import test_instability as slopes
import test_network as network
import test_parzen as parzen
import test_readings as readings
import test_toolkit as toolkit
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_circles, make_moons
from sklearn.linear_model import LogisticRegression

from tolerant_learning import ParzenClassifier, TolerantMLPClassifier, flip_distance
from tolerant_learning.plots import plot_band
from tolerant_learning.stability._gradients import numerical_gradient

# The flip search

OBLIQUE = np.array([np.ones(64), np.resize([1, -1], 64)]) / 8  # Two unit vectors.


def distance_from(rows, scores):
    return flip_distance(SimpleNamespace(decision_function=scores), rows)[0]


def with_island(centre):
    """Class 1 lies past x₀ = 2, and within 0.3 of `centre`, which no slope reveals."""
    return lambda X: np.maximum(X[:, 0] - 2, 9 - 100 * ((X - centre) ** 2).sum(axis=1))


def test_the_rival_that_looks_nearest_need_not_be():
    def scores(X):
        u, v = OBLIQUE @ X.T
        return np.column_stack([0 * u, np.tanh(u) - np.tanh(2), v - 1.5])

    assert_allclose(distance_from(np.zeros((1, 64)), scores), 1.5)


def test_another_row_reveals_an_island():
    rows = np.outer([0, 1], OBLIQUE[0])
    assert_allclose(distance_from(rows, with_island(rows[1])), 0.7, rtol=1e-5)


def test_an_island_off_the_axes_is_found():
    found = distance_from(np.zeros((1, 2)), with_island([-0.8, 0.8]))
    assert_allclose(found, np.hypot(0.8, 0.8) - 0.3, rtol=1e-5)


def test_the_nearest_of_three_hidden_walls_is_found():
    def scores(X):
        walls = 100 * (X[:, 1:] - [0.95, 0.9101, 0.91])
        return np.maximum(X[:, 0] - 1, walls.max(axis=1))

    assert_allclose(distance_from(np.zeros((1, 4)), scores), 0.91)


def test_the_nearer_of_two_planes_that_all_but_tie():
    rows = np.random.default_rng(0).normal(size=(20, 1)) - [5, 5 + 1e-8]
    planes = SimpleNamespace(decision_function=lambda X: np.c_[0 * X[:, 0], X])
    found = flip_distance(planes, np.vstack([rows, [0.3, -1], [-1, 0.7]]))
    assert_allclose(found[:-2], -rows[:, 0], rtol=1e-11)


def test_the_nearest_point_of_an_ellipse_that_is_nearly_a_circle():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0]
    radii, row = np.r_[1, np.full(19, 1.01)], 1e-6 * np.ones((1, 20))
    found = distance_from(row, lambda X: ((X @ turn / radii) ** 2).sum(axis=1) - 1)
    assert_allclose(found, 1, rtol=2e-4)


def test_a_sliver_is_found_by_the_walk_in_each_columns_own_scale():
    radii = np.geomspace(1e-6, 1, 4)
    found = distance_from([3 * radii], lambda X: 1 - ((X / radii) ** 2).sum(axis=1))
    assert_allclose(found, np.hypot(2, 0.03), rtol=1e-4)


# Differences


def test_a_sharp_model_far_from_zero_keeps_its_slope():
    def probabilities(X):
        return expit((X - 1e12) * [-100, 100])

    rows = 1e12 + np.array([[0.0], [4]])
    _, gradient = numerical_gradient(SimpleNamespace(predict_proba=probabilities), rows)
    assert_allclose(gradient[0, 1], 25, rtol=0.01)


# The Parzen classifier


def test_a_faint_vote_counts_beside_a_distant_row():
    model = ParzenClassifier(1.0, standardize=False)
    model.fit([[0], [7], [100], [0]], [0, 0, 0, 1])
    faint = np.exp(-(7**2) / 2)
    assert_allclose(np.diff(model.predict_proba([[0]])), -faint / 2, rtol=1e-3)


def test_the_bandwidths_run_closely_from_the_nearest_neighbour_rule():
    rows = np.arange(40.0)[:, None]
    model = ParzenClassifier(standardize=False).fit(rows, np.arange(40) // 2 % 2)
    tried = model.selection_["bandwidth"]
    assert (tried[1:] / tried[:-1] < 1.25).all()
    model.set_params(bandwidth=tried[0]).fit(rows, np.arange(40) % 2)
    assert model.predict_proba([[0.4]])[0, 0] > 0.999


def test_a_few_outlying_rows_do_not_set_the_bandwidths():
    rows, labels = make_moons(300, noise=0.2, random_state=0)
    plain = ParzenClassifier(standardize=False).fit(rows, labels)
    rows[np.argmax(labels == 0)] = -1000
    moved = ParzenClassifier(standardize=False).fit(rows, labels)
    assert_allclose(moved.selection_["bandwidth"], plain.selection_["bandwidth"], 0.2)


def test_the_smoothed_rule_tells_apart_bandwidths_whose_errors_tie():
    curves = (
        ParzenClassifier().fit(*make_moons(100, noise=0.3, random_state=0)).selection_
    )
    assert len(set(curves["loo"].round(9))) < 20 < len(set(curves["smoothed"].round(9)))


def test_the_only_record_with_a_value_of_a_code_keeps_its_copies():
    codes = np.arange(6).repeat(5)
    model = ParzenClassifier().fit(codes[:, None], codes % 2)
    assert model.selection_["loo"].min() == 0


# The network


def test_training_goes_on_while_the_loss_falls_slowly():
    rows, labels = make_moons(100, noise=0.3, random_state=0)
    curve = TolerantMLPClassifier(tau=0, random_state=0).fit(rows, labels).loss_curve_
    assert curve[-1] < curve[299] / 2


# The plots


def test_a_row_that_a_solver_left_just_outside_is_drawn_inside():
    inside = plot_band([0, 1], [1 + 1e-9, 1.001], [0, 1], [0, 0], 1).collections[1]
    assert len(inside.get_offsets()) == 1


circles = partial(
    network.test_the_defaults_learn_clean_data_and_settle,
    make_circles(factor=0.5, random_state=0),
)
exact = partial(
    flips.test_linear_models_are_exact_where_probabilities_saturate_too,
    LogisticRegression,
    5,
)
NEEDS = {
    "stability._flip_search": {
        "RIVALS": (1, test_the_rival_that_looks_nearest_need_not_be),
        "NEIGHBOURS": (0, test_another_row_reveals_an_island),
        "OBLIQUE_LINES": (0, test_an_island_off_the_axes_is_found),
        "RADII": ([1e-9], test_an_island_off_the_axes_is_found),
        "JUMP": (np.inf, flips.test_scores_that_jump_on_the_boundary),
        "STEP_SIZES": (
            0.5 ** np.arange(12),
            test_the_nearest_point_of_an_ellipse_that_is_nearly_a_circle,
        ),
        "LEAST_GAIN": (1, test_the_nearest_point_of_an_ellipse_that_is_nearly_a_circle),
        "ROUGH": (1, test_the_nearest_of_three_hidden_walls_is_found),
        "KEPT_ROUGH": (1, test_the_nearest_of_three_hidden_walls_is_found),
        "KEPT_WORKING": (1, test_the_nearer_of_two_planes_that_all_but_tie),
        "WORKING": (0.02, test_the_nearest_point_of_an_ellipse_that_is_nearly_a_circle),
        "FINE": (1e-7, exact),
    },
    "stability._gradients": {
        "SHARPER_BY": (np.inf, slopes.test_a_model_much_sharper_than_its_data),
        "LARGEST_CHANGE": (np.inf, test_a_sharp_model_far_from_zero_keeps_its_slope),
    },
    "stability._classifier": {
        "LOG_PRECISION": (0, test_a_faint_vote_counts_beside_a_distant_row),
        "ROWS_TO_MEASURE": (1, test_a_few_outlying_rows_do_not_set_the_bandwidths),
        "N_BANDWIDTHS": (
            10,
            test_the_bandwidths_run_closely_from_the_nearest_neighbour_rule,
        ),
        "NEAR_OVER_NARROWEST": (
            1,
            test_the_bandwidths_run_closely_from_the_nearest_neighbour_rule,
        ),
        "NOISE": (1e-9, test_the_smoothed_rule_tells_apart_bandwidths_whose_errors_tie),
        "NEAR_OVER_MOST_NOISE": (
            1e-9,
            parzen.test_outliers_do_not_blur_the_default_rule,
        ),
        "FEW_VALUES": (0, test_the_only_record_with_a_value_of_a_code_keeps_its_copies),
        "COINCIDENCE": (
            0,
            partial(parzen.test_repeated_records_do_not_collapse_the_bandwidth, 2),
        ),
    },
    "network": {
        "_FIRST_WEIGHTS": (0, circles),
        "_RATE": (1e-3, circles),
        "_RAMP": (
            1,
            partial(
                network.test_tolerance_does_not_stop_learning_from_starting,
                {"hidden_layer_sizes": (10, 10)},
            ),
        ),
        "_PATIENCE": (1, test_training_goes_on_while_the_loss_falls_slowly),
        "_LEAST_GAIN": (np.inf, circles),
    },
    "_readings": {
        "PANDAS_DIGITS": (
            0,
            partial(readings.test_edges_with_two_decimals_are_taken_as_written, 0.9),
        ),
        "LEAST_WIDTH": (0, readings.test_brackets_of_nine_units_are_refused),
    },
    "plots": {
        "_SOLVER_ERROR": (
            0,
            test_a_row_that_a_solver_left_just_outside_is_drawn_inside,
        ),
        "_ROUNDINGS": (
            0,
            partial(
                toolkit.test_the_narrowest_band_that_holds_every_row_shows_none_outside,
                1,
                1e9,
            ),
        ),
    },
}


@pytest.mark.filterwarnings("ignore:The band holds every row")
@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in NEEDS for name in NEEDS[module]]
)
def test_a_test_fails_without_the_constant(module, name, monkeypatch):
    off, test = NEEDS[module][name]
    monkeypatch.setattr(import_module(f"tolerant_learning.{module}"), name, off)
    with pytest.raises((AssertionError, ValueError, pytest.fail.Exception)):
        test()
