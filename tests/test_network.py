"""TolerantMLPClassifier's learning rule, and what it achieves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.datasets import load_breast_cancer, load_iris, make_circles
from sklearn.preprocessing import scale

from benchmarks.figure4 import recovery_error
from tolerant_learning import TolerantMLPClassifier, instability
from tolerant_learning._scaling import Standardised
from tolerant_learning.network import _objective
from tolerant_learning.stability._logistic import Sample


@pytest.mark.parametrize("hidden", [(), (3,), (4, 5, 6)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_objective_and_its_gradient(hidden, n_classes):
    rng = np.random.default_rng(0)
    X, y = scale(rng.normal(size=(30, 2))), np.arange(30) % n_classes
    sizes = [2, *hidden, 1 if n_classes == 2 else n_classes]
    layers = [rng.normal(0, 2, (a + 1, b)) for a, b in zip(sizes, sizes[1:])]
    problem = (Sample(Standardised(X), y, np.ones(30)), 0.0, 30.0, 0.3)
    value, gradients = _objective(layers, *problem)

    model = TolerantMLPClassifier()
    model.classes_, model.n_features_in_ = np.arange(n_classes), 2
    model._time_types = {}
    model.coefs_, model.intercepts_ = [W[:-1] for W in layers], [W[-1] for W in layers]
    loss = np.sum((model.predict_proba(X) - np.eye(n_classes)[y]) ** 2) / 4
    decay = 0.15 * sum(np.sum(W**2) for W in model.coefs_)
    penalty = instability(model, X, 30.0).mean()
    assert penalty > 0.01
    assert_allclose(value, (loss + decay) / 30 + penalty)

    def value_with(flat, depth):
        changed = list(layers)
        changed[depth] = flat.reshape(layers[depth].shape)
        return _objective(changed, *problem)[0]

    for depth, gradient in enumerate(gradients):
        numerical = approx_fprime(layers[depth].ravel(), value_with, 1e-8, depth)
        assert_allclose(gradient.ravel(), numerical, atol=1e-5)


@pytest.mark.parametrize(("tau", "left"), [(0, 0.0625), (0.02, 0.0425), (0.07, 0)])
def test_tolerance_by_hand(tau, left):
    # The unit and the output both sit at ½, so the output's error is ±⅛, and the
    # unit's is that times its weight 2 and its slope ¼.
    layers = [np.zeros((2, 1)), np.array([[2.0], [-1.0]])]
    features = Standardised(np.array([[-1.0], [1.0]]))
    first, _ = _objective(
        layers, Sample(features, np.array([0, 1]), np.ones(2)), tau, 0, 0
    )[1]
    assert_allclose(first.ravel(), [-left, 0], atol=1e-15)
    _, last = _objective(
        layers, Sample(features, np.array([1, 1]), np.ones(2)), tau, 0, 0
    )[1]
    assert_allclose(last.ravel(), [-1 / 16, -1 / 8])


@pytest.mark.parametrize(
    "settings", [{"alpha": 0.01}, {"lam": 1.0}, {"hidden_layer_sizes": (10, 10)}]
)
def test_tolerance_does_not_stop_learning_from_starting(settings):
    X, y = (part[::4] for part in load_breast_cancer(return_X_y=True))
    model = TolerantMLPClassifier(random_state=0, **settings).fit(X, y)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize(
    "data", [load_iris(return_X_y=True), make_circles(factor=0.5, random_state=0)]
)
def test_the_defaults_learn_clean_data_and_settle(data):
    model = TolerantMLPClassifier(random_state=0).fit(*data)
    assert model.score(*data) > 0.97
    assert model.loss_curve_[-500] - model.loss_curve_[-1] < 2e-3


def test_the_seed_decides_the_network():
    X, y = load_iris(return_X_y=True)
    first, again, other = (
        TolerantMLPClassifier(3, alpha=1, random_state=seed).fit(held, y).coefs_[0]
        for seed, held in [(0, X), (0, np.asfortranarray(X)), (1, X)]
    )
    assert_array_equal(first, again)
    assert abs(first - other).max() > 0.1


def test_tolerance_learns_fewer_flipped_labels():
    # The benchmark has 15 seeds; three are enough to tell a broken rule.
    plain, tolerant = (
        sum(
            recovery_error(TolerantMLPClassifier(tau=tau, random_state=seed), 0.2, seed)
            for seed in range(3)
        )
        for tau in (0, 0.02)
    )
    assert tolerant < 0.7 * plain
