"""AutoTolerantRegressor under scikit-learn's conventions, on data as people hold it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from tolerant_learning import AutoTolerantRegressor

rng = np.random.default_rng(0)
X = rng.integers(0, 100, (90, 3)) * (rng.random((90, 3)) < [0.5, 0.8, 2]) + [0.0, 0, 1]
y = np.round(X @ [0.713, 0.297, 1.131])


@pytest.fixture(scope="module")
def clean():
    model = AutoTolerantRegressor().fit(X, y)
    assert model.tau_ > 0.3
    return model


@parametrize_with_checks([AutoTolerantRegressor()])
def test_conformance(estimator, check):
    check(estimator)


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = {
    "list": np.ndarray.tolist,
    "uint8": lambda a: a.astype(np.uint8),
    "float32": lambda a: a.astype(np.float32),
    "fortran": np.asfortranarray,
    "view": lambda a: a.repeat(2, axis=0)[::2],
    "nullable": lambda a: pd.DataFrame(a).astype("Int64").squeeze(),
    "polars": lambda a: pl.DataFrame(a) if a.ndim == 2 else pl.Series(a),
}
FEATURE_FORMS = {
    "csc": sparse.csc_matrix,
    "dok": sparse.dok_array,
    "int64 indices": wide_indices,
    "offset": lambda a: a + [1e9, 0, -1e9],
    "sparse offset": lambda a: sparse.csr_array(a + [0, 0, 1e9]),
    "extreme scales": lambda a: a * [1e-200, 1, 1e200],
    "sparse extreme scales": lambda a: sparse.csr_array(a * [1e-200, 1, 1e200]),
    "constant columns": lambda a: np.c_[a, np.full(90, 1e12 / 7), np.zeros(90)],
    "sparse constants": lambda a: sparse.csr_array(np.c_[a, np.ones(90), np.zeros(90)]),
    "duplicate column": lambda a: np.c_[a, a[:, 0]],
}


@pytest.mark.parametrize("name", [*FORMS, *FEATURE_FORMS])
def test_every_form_gives_the_clean_result(name, clean):
    held = (FORMS | FEATURE_FORMS)[name](X)
    before = pickle.dumps(held)
    model = AutoTolerantRegressor().fit(held, FORMS.get(name, np.array)(y))
    tol = 5e-3 if name == "duplicate column" else 1e-5  # A twin halves its penalty.
    assert_allclose(model.predict_interval(held), clean.predict_interval(X), atol=tol)
    assert name == "nullable" or pickle.dumps(held) == before


@pytest.mark.parametrize("criterion", ["variance", "cv"])
@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_sparse_equals_dense(criterion, shape, fit_intercept):
    held = sparse.random(*shape, density=0.4, random_state=0, format="csr")
    target = held @ np.ones(shape[1]) + np.sin(np.arange(shape[0]))
    model = AutoTolerantRegressor(criterion, fit_intercept=fit_intercept, cv=2)
    expected = model.fit(held.toarray(), target).predict(held)
    assert_allclose(model.fit(held, target).predict(held), expected, atol=1e-6)


def peak_bytes(X, y):
    tracemalloc.start()
    try:
        model = AutoTolerantRegressor().fit(X, y)
        return model, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_memory_mapped_file_is_not_copied(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "X.npy", rng.normal(size=(12_000, 100)))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model, peak = peak_bytes(mapped, mapped[:, 0] + rng.standard_t(2, 12_000))
    assert model.loss_ == "huber" and peak < mapped.nbytes / 2


def test_sparse_features_are_not_made_dense():
    rng = np.random.default_rng(0)
    places = rng.integers(0, 200, 5000), rng.integers(0, 50_000, 5000)
    held = sparse.csr_array((np.ones(5000), places), shape=(200, 50_000))
    assert peak_bytes(held, rng.normal(size=200))[1] < 8 * 200 * 50_000 / 4


def test_the_limit_names_the_way_out():
    held, target = sparse.eye(10_001, format="csr"), np.arange(10_001.0)
    with pytest.raises(ValueError, match="Give alpha as a number"):
        AutoTolerantRegressor().fit(held, target)
    model = AutoTolerantRegressor(alpha=1).fit(held, target)
    assert_allclose(model.coef_, (target - target.mean()) / 2, atol=1e-4)


def test_metadata_reach_the_folds():
    rng = np.random.default_rng(0)
    extras = {
        "sample_weight": rng.integers(1, 3, 90),
        "tolerance": rng.uniform(1, 1.2, (90, 2)),
        "groups": np.arange(90) % 9,
    }
    with sklearn.config_context(enable_metadata_routing=True):
        model = AutoTolerantRegressor("cv", cv=GroupKFold(3))
        model.set_fit_request(**dict.fromkeys(extras, True))
        pipeline = make_pipeline(
            FunctionTransformer(), model.set_score_request(sample_weight=True)
        )
        found = cross_validate(
            pipeline, X, y, cv=KFold(2), params=extras, return_estimator=True
        )
    model.fit(X[45:], y[45:], **{name: rows[45:] for name, rows in extras.items()})
    assert_array_equal(found["estimator"][0][-1].coef_, model.coef_)


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"criterion": "aic"}, {}, "criterion"),
        ({"loss": "hinge"}, {}, "loss"),
        ({"alpha": "best"}, {}, "alpha"),
        ({"alpha": -1}, {}, "alpha"),
        ({"fit_intercept": "no"}, {}, "fit_intercept"),
        ({"cv": [([0, 1], [2])]}, {"sample_weight": np.arange(90) != 2}, "no split"),
        ({"cv": GroupKFold()}, {}, "groups"),
        ({}, {"groups": [1, 2]}, "inconsistent numbers"),
        ({}, {"X": np.where(X > 98, np.nan, X)}, "NaN"),
        ({}, {"X": pd.DataFrame({"town": ["Bath"] * 90})}, "Bath"),
        ({}, {"X": X[:0], "y": y[:0]}, "0 sample"),
        ({}, {"y": np.c_[y, y]}, "1d array"),
        ({}, {"sample_weight": np.zeros(90)}, "zero"),
        ({}, {"sample_weight": np.arange(90) == 0}, "1 sample"),
        ({}, {"tolerance": np.full(90, np.inf)}, "open on both sides"),
        ({"weight_kind": "survey"}, {}, "weight_kind"),
        ({}, {"tolerance": -np.ones(90)}, "negative"),
    ],
)
def test_a_failed_fit_names_the_cause_and_leaves_nothing(settings, arguments, cause):
    model = AutoTolerantRegressor(**settings)
    with pytest.raises((ValueError, TypeError), match=cause):
        model.fit(**{"X": X, "y": y} | arguments)
    with pytest.raises(NotFittedError):
        model.predict_interval(X)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = AutoTolerantRegressor().fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict_interval(frame[list("cab")])


def test_the_fitted_state_is_plain(clean):
    assert b"tolerant_learning" not in pickle.dumps(vars(clean))
    again = pickle.loads(pickle.dumps(clean))
    assert_array_equal(again.predict_interval(X), clean.predict_interval(X))
