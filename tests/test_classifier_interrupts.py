"""An interrupted fit loses nothing, and leaves no work running."""

import threading

import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons
from tqdm.auto import tqdm

from tolerant_learning import (
    AutoTolerantRegressor,
    ParzenClassifier,
    StableLogisticRegression,
    TolerantMLPClassifier,
)

X, y = make_moons(40, noise=0.3, random_state=0)
CLASSIFIERS = [ParzenClassifier, StableLogisticRegression, TolerantMLPClassifier]


def interrupt_a_fit(model, monkeypatch, *data):
    """Press Ctrl-C as the progress bar counts its first step."""

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(tqdm, "update", interrupt)
    monkeypatch.setattr(tqdm, "monitor_interval", 0)  # Or the bar starts a thread.
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    monkeypatch.undo()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_interrupted_fit_leaves_no_model(kind, monkeypatch):
    model = kind(verbose=True)
    interrupt_a_fit(model, monkeypatch, X, y)
    assert vars(model) == vars(kind(verbose=True))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_interrupted_fit_keeps_the_one_before(kind, monkeypatch):
    model = kind(verbose=True).fit(X, y)
    before = model.predict_proba(X)
    interrupt_a_fit(model, monkeypatch, 2 * X, 1 - y)
    assert_array_equal(model.predict_proba(X), before)


# joblib says how many jobs it dropped.
@pytest.mark.filterwarnings("ignore:.*adjusting the input task iterator")
def test_no_worker_outlives_a_fit(monkeypatch):
    model = AutoTolerantRegressor("cv", n_jobs=2)
    before = set(threading.enumerate())
    model.fit(X, X[:, 0] + y)
    assert set(threading.enumerate()) <= before
    interrupt_a_fit(model.set_params(verbose=True), monkeypatch, X, X[:, 0] + y)
    assert set(threading.enumerate()) <= before
