"""What StableLogisticRegression and TolerantMLPClassifier owe to every user."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tolerant_learning import StableLogisticRegression, TolerantMLPClassifier

# A short training is enough to tell whether two fits saw the same numbers.
pytestmark = pytest.mark.filterwarnings("ignore:Training had not settled")
MODELS = [
    StableLogisticRegression(),
    TolerantMLPClassifier(lam=0.5, alpha=0.01, max_iter=40, random_state=0),
]


@pytest.fixture(params=MODELS, ids=["logistic", "network"])
def model(request):
    return clone(request.param)


def overlapping(n_classes=2, seed=0, m=80):
    """Small whole numbers, so that every dtype holds them exactly."""
    rng = np.random.default_rng(seed)
    y = np.arange(m) % n_classes
    return (rng.integers(0, 6, (m, 3)) + y[:, None] * [2, 1, 0]).astype(float), y


def fitted_posterior(model, X, y):
    return clone(model).fit(X, y).predict_proba(X)


@parametrize_with_checks(MODELS)
def test_conformance(estimator, check):
    check(estimator)


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_split_entries(X):
    X = sparse.csr_array(X)
    parts = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    return sparse.csr_array(parts, shape=X.shape)


HOLDERS = {
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": pl.DataFrame,
    "uint8": lambda X: X.astype(np.uint8),
    "float32": lambda X: X.astype(np.float32),
    "Fortran": np.asfortranarray,
    "view": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "long indices": with_long_indices,
    "split entries": with_split_entries,
    "offset": lambda X: X + [1e9, 0, -1e6],
    "sparse offset": lambda X: sparse.csr_array(X + [1e9, 0, -1e6]),
    "scale": lambda X: X * [1e200, 1e-200, 1],
    "sparse scale": lambda X: sparse.csr_array(X * [1e200, 1e-200, 1]),
    "constant": lambda X: np.insert(X, [0, 2, 3], [0.1, 0, 1e30], axis=1),
    "nearly constant": lambda X: np.c_[X, np.resize([0.3, 0.1 + 0.2], len(X))],
} | {
    kind: lambda X, kind=kind: sparse.coo_matrix(X).asformat(kind)
    for kind in ["csc", "coo", "lil", "dok", "bsr", "dia"]
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_data_as_held_gives_the_clean_result(model, holder):
    X, y = overlapping()
    assert_allclose(
        fitted_posterior(model, HOLDERS[holder](X), y),
        fitted_posterior(model, X, y),
        atol=1e-5,
    )


@pytest.mark.parametrize("holder", ["offset", "sparse offset", "split entries"])
def test_input_is_left_alone(model, holder):
    X, y = overlapping()
    X = HOLDERS[holder](X)
    numbers = X.data if sparse.issparse(X) else X
    before = numbers.copy()
    model.fit(X, y).posterior_gradient(X)
    assert_array_equal(X.data if sparse.issparse(X) else X, before)


@pytest.mark.parametrize("hold", [list, pd.Series, pd.Categorical, pl.Series])
def test_text_labels(model, hold):
    X, y = overlapping(3)
    names = np.array(["$a", "<b>", "c"])
    predicted = clone(model).fit(X, hold(names[y].tolist())).predict(X)
    assert_array_equal(predicted, names[model.fit(X, y).predict(X)])


def test_duplicate_columns_share_their_weight():
    X, y = overlapping()
    coef = StableLogisticRegression().fit(X[:, [0, 0, 1]], y).coef_[0]
    assert coef[0] > 0
    assert_allclose(coef[0], coef[1])


def test_constant_features_give_the_class_shares(model):
    model.set_params(max_iter=2000).fit(np.ones((8, 2)), [0, 0, 1, 1, 1, 1, 1, 1])
    assert_allclose(model.predict_proba([[1, 1], [9, 9]])[:, 1], 0.75, atol=1e-3)


def test_a_class_of_one_row(model):
    X, y = overlapping()
    X[0], y[0] = 40, 2
    posterior = fitted_posterior(model, X, y)
    assert posterior.shape == (80, 3)
    assert posterior[1:, 2].max() < 0.1


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[0.0], [np.nan]], [0, 1], "NaN"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), [0, 1], "NaN"),
        (pd.DataFrame({"a": ["red", "blue"]}), [0, 1], "string"),
        ([[0], [1]], ["a", "a"], "one class"),
        ([[0], [1]], [0.5, 1.5], "continuous"),
        (np.empty((0, 2)), [], "0 sample"),
    ],
)
def test_bad_data_is_named_and_leaves_no_model(model, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict([[0]])


def test_reordered_columns_are_refused(model):
    X, y = overlapping()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        model.fit(frame, y).posterior_gradient(frame[["c", "b", "a"]])


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, "1", None])
def test_bad_settings_are_named(model, bad):
    for name in model.get_params().keys() - {"verbose", "random_state"}:
        with pytest.raises((ValueError, TypeError), match=name):
            clone(model).set_params(**{name: bad}).fit(*overlapping())


@pytest.mark.parametrize("lam", [1e-300, 1e-3, 1e3, 1e300])
def test_extreme_step_lengths_stay_finite(model, lam):
    assert np.isfinite(
        fitted_posterior(model.set_params(lam=lam), *overlapping(3))
    ).all()


def test_running_out_of_steps_warns(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert model.set_params(max_iter=2).fit(*overlapping()).n_iter_ == 2


def test_progress_is_shown_only_on_request(model, capsys):
    model.fit(*overlapping())
    assert capsys.readouterr().err == ""
    model.set_params(verbose=True).fit(*overlapping())
    assert f": {model.n_iter_}" in capsys.readouterr().err


def test_threads_do_not_change_a_search(model):
    pipeline = make_pipeline(MinMaxScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__lam": [0.3, 1.0]}
    scores = []
    for n_jobs in (1, 2):
        search = GridSearchCV(
            pipeline, grid, cv=2, scoring="neg_log_loss", n_jobs=n_jobs
        )
        with parallel_config("threading"):
            scores.append(search.fit(*overlapping()).cv_results_["mean_test_score"])
    assert_array_equal(*scores)


def test_a_pickle_names_no_internal_class(model):
    assert pickle.dumps(model.fit(*overlapping())).count(b"tolerant_learning") == 1


def peak_bytes_of_fit(model, X, y):
    model.set_params(max_iter=2)
    tracemalloc.start()
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_memory_map_is_not_copied(model, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((4000, 1500)))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert peak_bytes_of_fit(model, X, np.arange(4000) % 2) < X.nbytes / 2


def test_sparse_data_stays_sparse(model):
    X = sparse.eye_array(10_000, format="csr")
    assert peak_bytes_of_fit(model, X, np.arange(10_000) % 3 == 0) < 8e8 / 20


@pytest.mark.parametrize("n_classes", [2, 4])
def test_posterior_gradient_is_in_the_units_of_X(model, n_classes):
    X, y = overlapping(n_classes)
    units = np.array([1e-3, 1, 1e4])
    X = X * units
    predict = model.fit(X, y).predict_proba
    steps = np.diag(1e-5 * units)
    numerical = (
        np.stack([predict(X + h) - predict(X - h) for h in steps], axis=2) / 2e-5
    )
    assert_allclose(model.posterior_gradient(X) * units, numerical, atol=1e-8)


@pytest.mark.parametrize("template", MODELS, ids=["logistic", "network"])
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), power=st.integers(-8, 8))
def test_row_order_and_units_do_not_matter(template, seed, power):
    X, y = overlapping(seed=seed)
    order = np.random.default_rng(seed).permutation(len(y))
    assert_allclose(
        fitted_posterior(template, (X[order] - 7) * 10.0**power, y[order]),
        fitted_posterior(template, X, y)[order],
        atol=1e-5,
    )


@pytest.mark.parametrize("template", MODELS, ids=["logistic", "network"])
@settings(max_examples=10)
@given(n_classes=st.integers(2, 5), distance=st.floats(-1e100, 1e100))
def test_posteriors_sum_to_one_at_any_distance(template, n_classes, distance):
    X, y = overlapping(n_classes)
    model = clone(template).fit(X, y)
    assert_allclose(model.predict_proba(X + distance).sum(axis=1), 1)
    assert_allclose(model.posterior_gradient(X + distance).sum(axis=1), 0, atol=1e-12)
