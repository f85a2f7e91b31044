"""ParzenClassifier: exact values, the bandwidth rules, awkward data and limits."""

import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from scipy.stats import norm
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tolerant_learning import ParzenClassifier, instability
from tolerant_learning.stability import _classifier
from tolerant_learning.stability._bandwidth import RULES
from tolerant_learning.stability._classifier import Voters, score_bandwidths

X, y = make_classification(
    45, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0
)
WHOLE = np.round(12 * X + 60)  # Exact in every dtype below.


def raw(bandwidth="smoothed", **options):
    return ParzenClassifier(bandwidth, standardize=False, **options)


def decimal_posterior(query, rows, labels, bandwidth):
    """Equation (6) as it stands, in arithmetic that does not underflow."""
    mass = dict.fromkeys(np.unique(labels), Decimal(0))
    for row, label in zip(rows, labels):
        distance = sum((Decimal(a) - Decimal(b)) ** 2 for a, b in zip(query, row))
        mass[label] += (-distance / (2 * Decimal(bandwidth) ** 2)).exp()
    return [float(part / sum(mass.values())) for part in mass.values()]


@parametrize_with_checks([ParzenClassifier(), raw(0.5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_reference_values_as_written():
    rows = [[0], [1]]
    model = raw(1.0).fit(rows, [0, 1])
    exact = {"rtol": 0, "atol": 1e-9}
    assert_allclose(model.predict_proba(rows).diagonal(), 0.6224593312, **exact)
    slopes = model.posterior_gradient(rows)[:, :, 0].diagonal()
    assert_allclose(slopes, [-0.2350037122, 0.2350037122], **exact)
    assert_allclose(instability(model, rows).mean(), 0.0299608969, **exact)


def test_reference_values_left_out():
    rows, labels = np.array([[0.0], [1], [2], [4]]), np.array([0, 0, 1, 1])
    found = []
    for j, row in enumerate(rows[:, None]):
        model = raw(1.0).fit(np.delete(rows, j, axis=0), np.delete(labels, j))
        (k,) = model.predict(row)
        slope = model.posterior_gradient(row)[0, k, 0]
        found.append((model.predict_proba(row)[0, k], slope))
    expected = [
        [0.8172049462, 0.5045373574, 0.8457192270, 0.9220297094],
        [-0.1501197481, 0.5089511892, -0.4152372051, 0.0739982077],
    ]
    assert_allclose(np.transpose(found), expected, rtol=0, atol=1e-9)
    curves = score_bandwidths(
        Voters(rows, np.array([2, 2]), np.ones(4)), 1.0, np.array([1.0])
    )
    penalty = curves["instability"] - curves["loo"]
    assert_allclose(penalty, 0.1843650833, rtol=0, atol=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_two_rows_in_2000_dimensions(standardize):
    rows, query = np.outer([0, 1], np.ones(2000)), np.full((1, 2000), 2)
    model = ParzenClassifier(1, standardize=standardize).fit(rows, [0, 1])
    assert model.predict_proba(query).tolist() == [[0, 1]]
    assert not model.posterior_gradient(query).any()


@pytest.mark.parametrize("bandwidth", [5e-324, 1e-200, 1e-8, 1.0])
@pytest.mark.parametrize("far", [1e3, 1e17, 1e160, 1e307])
def test_the_nearest_row_wins_far_away(bandwidth, far):
    model = ParzenClassifier(bandwidth).fit([[0], [1e-3], [2e-3], [3e-3]], [0, 1, 1, 2])
    assert model.predict_proba([[-far], [far]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert not instability(model, [[-far], [far]]).any()


def test_a_far_coordinate_leaves_the_others_their_say():
    model = raw(1.0).fit([[0, 0], [1, 0], [1, 1]], [0, 0, 1])
    assert_allclose(model.predict_proba([[1e30, 1]])[0], softmax([-0.5, 0]))


def test_a_huge_bandwidth_gives_the_class_shares():
    model = ParzenClassifier(1e300).fit([[0], [1], [2], [3]], [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.25, 0.75]])


@pytest.mark.parametrize("bandwidth", [0.5, 2.0, 10.0])
def test_digits_match_exact_summation(bandwidth):
    rows, labels = load_digits(return_X_y=True)
    model = raw(bandwidth).fit(rows[:150], labels[:150])
    for query in rows[-2:]:
        expected = decimal_posterior(query, rows[:150], labels[:150], bandwidth)
        assert_allclose(model.predict_proba([query])[0], expected, 1e-9, 1e-300)


def test_distant_clusters_keep_their_detail():
    rows = X + 1e6 * (np.arange(len(X)) % 3)[:, None]
    expected = decimal_posterior(rows[2] + 0.3, rows, y, 1.0)
    found = raw(1.0).fit(rows, y).predict_proba([rows[2] + 0.3])
    assert_allclose(found[0], expected, rtol=1e-7)


@pytest.mark.parametrize("standardize", [True, False])
def test_gradient_matches_central_differences(standardize):
    model = ParzenClassifier(0.9, standardize=standardize).fit(X * [1, 2, 3, 4], y)
    slopes = [
        (model.predict_proba(3 * X + h) - model.predict_proba(3 * X - h)) / 2e-5
        for h in 1e-5 * np.eye(4)
    ]
    assert_allclose(model.posterior_gradient(3 * X), np.stack(slopes, 2), atol=1e-8)


def test_gradient_keeps_its_digits_where_the_vote_is_certain():
    gradient = raw(0.1).fit([[0], [1]], [0, 1]).posterior_gradient([[0]])
    assert_allclose(gradient.ravel(), 100 * np.exp(-50) * np.array([-1, 1]), 1e-10)


def test_every_curve_equals_refitting_without_each_row():
    rows = 3 * StandardScaler().fit_transform(X)
    selection = raw(lam=2.0).fit(rows, y).selection_
    costs = []
    for j, row in enumerate(rows[:, None]):
        model = raw(selection["bandwidth"][22])
        model.fit(np.delete(rows, j, axis=0), np.delete(y, j))
        (p,), (gradient,) = model.predict_proba(row), model.posterior_gradient(row)
        own, rival = y[j], np.where(np.arange(3) == y[j], -1, p).argmax()
        slope = np.linalg.norm(gradient[own] / p[own] - gradient[rival] / p[rival])
        smoothed = norm.cdf(-np.log(p[own] / p[rival]) / slope / 0.3)
        wrong = p.argmax() != own
        psi = wrong + instability(model, row, 2.0)[0]
        costs.append([smoothed, psi, wrong, ((p - np.eye(3)[own]) ** 2).sum()])
    assert_allclose([selection[rule][22] for rule in RULES], np.mean(costs, axis=0))


def test_rows_are_left_out_in_every_block():
    rows, labels = make_moons(600, noise=0.3, random_state=0)
    selection = raw().fit(rows, labels).selection_
    distances = ((rows[:, None] - rows) ** 2).sum(axis=2) + np.diag([np.inf] * 600)
    p = softmax(-distances / (2 * selection["bandwidth"][15] ** 2), axis=1) @ labels
    assert_allclose(selection["brier"][15], 2 * np.mean((p - labels) ** 2))


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_takes_the_widest_of_its_minima(rule):
    model = ParzenClassifier(rule).fit(X + 8 * y[:, None], y)
    grid, curve = model.selection_["bandwidth"], model.selection_[rule]
    assert curve[grid == model.bandwidth_] <= curve.min() + 1e-12
    assert (curve[grid > model.bandwidth_] > curve.min() + 1e-12).all()
    assert model.bandwidth_ > grid[0]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("factor", [1e-200, 1e-3, 1000, 1e200])
def test_the_bandwidth_follows_the_units(rule, factor):
    model = raw(rule).fit(X, y)
    scaled = raw(rule, lam=factor).fit(factor * X, y)
    assert_allclose(scaled.bandwidth_, factor * model.bandwidth_)
    assert_allclose(scaled.predict_proba(factor * (X + 1)), model.predict_proba(X + 1))


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_repeated_records_do_not_collapse_the_bandwidth(n_features):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, n_features))
    labels = rows[:, 0] + rng.normal(size=150) > 0
    once = ParzenClassifier().fit(rows, labels)
    twice = ParzenClassifier().fit(np.tile(rows, (2, 1)), np.tile(labels, 2))
    assert 0.8 < twice.bandwidth_ / once.bandwidth_ < 1.25


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n_features", [1, 3])
def test_copies_in_discrete_data_keep_their_votes(rule, n_features):
    rows = np.random.default_rng(0).integers(3, size=(270, n_features))
    labels = rows.sum(axis=1) % 2
    assert ParzenClassifier(rule).fit(rows, labels).score(rows, labels) == 1


def test_outliers_do_not_blur_the_default_rule():
    rows, labels = make_moons(800, noise=0.15, random_state=0)
    rows[:300:100] *= 300
    model = ParzenClassifier().fit(rows[:300], labels[:300])
    assert model.score(rows[300:], labels[300:]) > 0.95


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("rows", "labels", "expected"),
    [
        ([[0], [1]], [0, 1], 0),
        ([[0], [1], [2], [9]], [0, 0, 0, 1], 0),
        ([[5], [5], [5]], [0, 1, 1], 1),
        ([[0], [0], [1], [1]], [1, 1, 0, 0], 1),
    ],
    ids=["two rows", "a class of one", "equal rows", "two values"],
)
def test_degenerate_samples(rule, standardize, rows, labels, expected):
    model = ParzenClassifier(rule, standardize=standardize).fit(rows, labels)
    assert np.isfinite(list(model.selection_.values())).all()
    assert model.predict([[0]]) == expected


def test_a_tied_vote_goes_to_the_first_class():
    assert raw(1.0).fit([[0], [2]], ["b", "a"]).predict([[1]]) == "a"


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("values", [[0.0], [0.1], [1e300], [0.3, 0.1 + 0.2]])
def test_constant_columns_are_ignored(standardize, values):
    model = ParzenClassifier(standardize=standardize)
    expected = model.fit(X, y).predict_proba(X)
    model.fit(np.column_stack([X, np.resize(values, len(X))]), y)
    queries = np.column_stack([X, np.full(len(X), -1e9)])
    assert_allclose(model.predict_proba(queries), expected)
    assert not model.posterior_gradient(queries)[:, :, -1].any()


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


FORMS = {
    "list": np.ndarray.tolist,
    "int8": lambda rows: rows.astype(np.int8),
    "uint8": lambda rows: rows.astype(np.uint8),
    "float32": lambda rows: rows.astype(np.float32),
    "fortran": np.asfortranarray,
    "view": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "pandas": lambda rows: pd.DataFrame(rows, columns=list("abcd")),
    "nullable": lambda rows: pd.DataFrame(rows).astype("Int64"),
    "polars": pl.DataFrame,
    "offset": lambda rows: rows + [1e15, -1e12, 0, 1e9],
    "scales": lambda rows: rows * [1e-300, 1e300, 1, 1e-9],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_data_as_users_hold_it(form):
    clean = ParzenClassifier().fit(WHOLE, y)
    names = np.array(["a", "b", "c"])
    model = ParzenClassifier().fit(form(WHOLE), pd.Series(names[y], dtype="category"))
    assert_allclose(model.bandwidth_, clean.bandwidth_)
    queries = WHOLE + 3
    assert_allclose(model.predict_proba(form(queries)), clean.predict_proba(queries))
    assert_array_equal(model.predict(form(queries)), names[clean.predict(queries)])


def test_the_model_owns_its_rows_and_pickles_plainly():
    rows = X.copy()
    model = raw().fit(rows, y)
    assert_array_equal(rows, X)
    expected = model.predict_proba(X)
    rows[:] = 0
    stored = pickle.dumps(model)
    assert stored.count(b"tolerant_learning") == 1
    assert_array_equal(pickle.loads(stored).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("options", "rows", "labels", "message"),
    [
        ({"bandwidth": "scott"}, X, y, "bandwidth must be one of"),
        ({"bandwidth": 0}, X, y, "bandwidth"),
        ({"bandwidth": np.nan}, X, y, "bandwidth"),
        ({"bandwidth": None}, X, y, "bandwidth"),
        ({"lam": -1}, X, y, "lam"),
        ({"standardize": "no"}, X, y, "standardize"),
        ({}, X, 0 * y, "one class"),
        ({}, X, X[:, 0], "continuous"),
        ({}, X[:0], y[:0], "0 sample"),
        ({}, X * np.nan, y, "NaN"),
        ({}, [["a"], ["b"]], [0, 1], "string"),
        ({}, sparse.csr_array(X), y, "toarray"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(options, rows, labels, message):
    model = ParzenClassifier(**options)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(rows, labels)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        ParzenClassifier().fit(frame, y).posterior_gradient(frame[list("dcba")])


def test_too_many_pairs_are_refused_before_any_work(monkeypatch):
    monkeypatch.delattr(_classifier, "score_bandwidths")
    monkeypatch.delattr(_classifier, "votes_at")
    rows, labels = np.arange(1e6)[:, None], np.arange(100_001) % 2
    with pytest.raises(ValueError, match="10,000,000,000.*subsample.*Nystroem"):
        ParzenClassifier().fit(rows[:100_001], labels)
    model = ParzenClassifier(1.0).fit(rows[:100_001], labels)
    with pytest.raises(ValueError, match="smaller batches"):
        model.predict(rows)


def test_memory_is_far_below_a_table_of_all_pairs():
    rows, labels = make_moons(5000, noise=0.3, random_state=0)
    tracemalloc.start()
    try:
        score_bandwidths(
            Voters(rows, np.bincount(labels), np.ones(5000)), 1.0, np.array([0.3])
        )
        raw(0.3).fit(rows, labels).predict(rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 5000**2 / 5


@pytest.mark.parametrize("verbose", [True, False])
def test_progress_bar(verbose, capsys):
    ParzenClassifier(verbose=verbose).fit(X, y)
    assert ("100%" in capsys.readouterr().err) == verbose


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), ParzenClassifier())
    grid = {"parzenclassifier__bandwidth": [100.0, "brier"]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X[y < 2][:-5], y[y < 2][:-5])
    assert search.best_estimator_[-1].bandwidth == "brier"


TABLES = arrays(float, (12, 3), elements=st.integers(-50, 50))
LABELS = np.arange(12) % 3


@settings(max_examples=40)
@given(TABLES, TABLES, st.integers(-12, 12), st.booleans())
def test_posteriors_sum_to_one(rows, queries, power, standardize):
    model = ParzenClassifier(10.0**power, standardize=standardize).fit(rows, LABELS)
    posterior = model.predict_proba(queries)
    gradient = model.posterior_gradient(queries)
    assert (posterior >= 0).all()
    assert_allclose(posterior.sum(axis=1), 1)
    assert abs(gradient.sum(axis=1)).max() <= 1e-12 * abs(gradient).max() + 1e-300


@settings(max_examples=25)
@given(TABLES, st.permutations(range(12)), st.sampled_from(RULES))
def test_the_order_of_the_rows_changes_nothing(rows, order, rule):
    model = ParzenClassifier(rule).fit(rows, LABELS)
    shuffled = ParzenClassifier(rule).fit(rows[order], LABELS[order])
    assert shuffled.bandwidth_ == model.bandwidth_
    assert_array_equal(shuffled.predict_proba(rows), model.predict_proba(rows))


@settings(max_examples=25)
@given(TABLES, st.floats(1e-6, 1e6), st.integers(-1000, 1000))
def test_shifting_and_scaling_move_only_the_units(rows, factor, shift):
    model = ParzenClassifier(0.7).fit(rows, LABELS)
    moved = factor * (rows + shift)
    gradient = ParzenClassifier(0.7).fit(moved, LABELS).posterior_gradient(moved)
    assert_allclose(factor * gradient, model.posterior_gradient(rows), atol=1e-9)
