"""Every public estimator and function treats awkward input in the same way."""

import inspect
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import tolerant_learning as tl
from tolerant_learning._checks import check_groups
from tolerant_learning._jobs import progress, run_jobs

_rng = np.random.default_rng(0)
X = _rng.integers(0, 100, (30, 2)).astype(float)
y = (X @ [0.3, -0.2] + _rng.uniform(-3, 3, len(X))).round()
LABELS = (y > np.median(y)).astype(float)
ROWS = np.arange(len(X))
GOOD = {
    "X": X,
    "X_test": X,
    "X_new": X,
    "x": X,
    "y": y,
    "y_test": y,
    "sample_weight": 1.0 + ROWS % 2,
    "tolerance": np.ones(len(X)),
    "groups": ROWS % 15,
}
ESTIMATORS = [
    tl.TolerantRegressor(1.0),
    tl.AutoTolerantRegressor(),
    tl.IntervalRegressor(step=1),
    tl.ParzenClassifier(),
    tl.StableLogisticRegression(),
    tl.TolerantMLPClassifier(max_iter=3, random_state=0),
]
each_estimator = pytest.mark.parametrize(
    "model", ESTIMATORS, ids=lambda m: type(m).__name__
)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def plane(x, level, first, second):
    return level + x @ [first, second]


FUNCTIONS = {
    "tolerant_path": {},
    "chebyshev_tolerance": {},
    "certify_improvement": {},
    "minimax_fit": {},
    "feasible_range": {"step": 10},
    "fit_curve": {"f": plane, "p0": [0, 0, 0]},
}


def arguments(function):
    return [name for name in inspect.signature(function).parameters if name in GOOD]


def call(entry, **changes):
    """Call a function by its name, or fit a copy of an estimator, on good data."""
    if isinstance(entry, str):
        function, fixed = getattr(tl, entry), FUNCTIONS[entry]
    else:
        function = clone(entry).fit
        fixed = {"y": LABELS} if is_classifier(entry) else {}
    return function(
        **{name: GOOD[name] for name in arguments(function)} | fixed | changes
    )


ENTRIES = [(type(model).__name__, model, model.fit) for model in ESTIMATORS]
ENTRIES += [(name, name, getattr(tl, name)) for name in FUNCTIONS]


def each_argument(*only):
    cases = [
        pytest.param(entry, argument, id=f"{name}-{argument}")
        for name, entry, function in ENTRIES
        for argument in arguments(function)
        if argument in only or not only
    ]
    return pytest.mark.parametrize("entry, argument", cases)


def masked(values):
    hidden = np.ma.array(values)
    hidden[3] = np.ma.masked
    return hidden


def dates(values, unit="D", missing=False):
    held = values.astype(int).astype("datetime64[D]").astype(f"datetime64[{unit}]")
    if missing:
        held[3] = np.datetime64("NaT", unit)
    return held


def readers(fitted):
    """Return every way to hand new rows to a fitted object."""
    names = ["predict", "predict_proba", "predict_interval", "posterior_gradient"]
    found = [getattr(fitted, name) for name in names if hasattr(fitted, name)]
    if hasattr(fitted, "classes_"):
        found.append(lambda rows: tl.instability(fitted, rows))
        found.append(lambda rows: tl.flip_distance(fitted, rows))
    return found


@each_argument()
def test_a_masked_entry_is_refused(entry, argument):
    with pytest.raises(ValueError, match="masked.* row 3"):
        call(entry, **{argument: masked(GOOD[argument])})


@each_argument()
def test_a_missing_date_is_refused(entry, argument):
    with pytest.raises((ValueError, TypeError), match="NaT|missing label|not dates"):
        call(entry, **{argument: dates(GOOD[argument], missing=True)})


@each_argument("y", "y_test", "sample_weight", "tolerance", "groups")
def test_a_wrong_length_is_named(entry, argument):
    # A curve's x has no fixed shape, so it is y that says how many readings there are.
    counts_rows = (entry, argument) == ("fit_curve", "y")
    with pytest.raises(
        ValueError, match="29.*30" if counts_rows else rf"\b{argument}\b"
    ):
        call(entry, **{argument: GOOD[argument][1:]})


@each_estimator
def test_new_rows_are_read_as_carefully(model):
    for read in readers(call(model, X=dates(X))):
        assert_array_equal(read(dates(X)), read(X))
        with pytest.raises(ValueError, match="masked"):
            read(masked(X))
        with pytest.raises(ValueError, match="NaT"):
            read(dates(X, missing=True))
        with pytest.raises(ValueError, match=r"datetime64\[s\].*datetime64\[D\]"):
            read(dates(X, "s"))


@each_argument("X_test", "X_new")
def test_functions_refuse_dates_in_other_units(entry, argument):
    with pytest.raises(ValueError, match="same units"):
        call(entry, X=dates(X, "ns"), **{argument: dates(X, "s")})


def test_a_path_refuses_dates_in_other_units():
    with pytest.raises(ValueError, match="same units"):
        tl.tolerant_path(dates(X, "ns"), y).best(dates(X, "s"), y)


FRAMES = {
    "pandas": lambda when: pd.DataFrame({"when": when}),
    "zoned": lambda when: pd.DataFrame({"when": pd.Series(when).dt.tz_localize("UTC")}),
    "durations": lambda when: pd.DataFrame({"when": when - when[0]}),
    "polars": lambda when: pl.DataFrame({"when": when}),
    "polars, mixed": lambda when: pl.DataFrame({"when": when, "size": X[:, 1]}),
    "list": lambda when: [[day] for day in when],
}


@pytest.mark.parametrize("hold", FRAMES.values(), ids=FRAMES)
def test_dates_are_recognised_in_any_container(hold):
    model = tl.TolerantRegressor().fit(hold(dates(X[:, 0], "ns")), y)
    assert model.score(hold(dates(X[:, 0], "ns")), y) > 0.5
    with pytest.raises(ValueError, match="same units"):
        model.predict(hold(dates(X[:, 0], "ms")))
    with pytest.raises(ValueError, match="NaT|NaN"):
        model.predict(hold(dates(X[:, 0], "ns", missing=True)))


def numbers(result):
    if hasattr(result, "predict_proba"):
        return result.predict_proba(X)
    for name in ("coef_", "coefs", "slope"):
        if hasattr(result, name):
            return getattr(result, name)
    return np.hstack(result) if isinstance(result, tuple) else result


@each_argument("tolerance")
@pytest.mark.parametrize("short", [0.5, [[1, 2]]], ids=str)
@pytest.mark.filterwarnings("ignore:This fit leaves rows outside the bounds")
def test_one_tolerance_serves_every_row(entry, argument, short):
    full = np.broadcast_to(short, (len(y), 2))
    assert_array_equal(*(numbers(call(entry, tolerance=t)) for t in (short, full)))


@each_argument("groups")
def test_groups_may_be_a_column_but_not_missing(entry, argument):
    labels = np.array(list("abcdefghijklmno"), dtype=object)[GOOD["groups"]]
    by_name = call(entry, groups=pd.DataFrame({"site": labels}))
    by_number = call(entry)
    assert_allclose(by_name.summary().std_error, by_number.summary().std_error)
    if hasattr(by_name, "predict_interval"):
        assert_allclose(*(fit.predict_interval(X, 0.5) for fit in (by_name, by_number)))
    labels[3] = None
    with pytest.raises(ValueError, match="groups has a missing label.* row 3"):
        call(entry, groups=labels)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["a", None], dtype="string"),
        pd.Series(["a", None], dtype="category"),
        pd.Series([1, None], dtype="Int64"),
        pl.Series(["a", None]),
        ("a", np.nan),
    ],
    ids=["string", "category", "nullable", "polars", "tuple"],
)
def test_a_missing_group_is_found_however_it_is_held(labels):
    assert_array_equal(check_groups(labels[:1], 1), [0])
    with pytest.raises(ValueError, match="missing label.* row 1"):
        check_groups(labels, 2)


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize(
    "model, target",
    [
        (tl.TolerantRegressor(1.0), np.column_stack([y, -y])),
        (tl.AutoTolerantRegressor("cv", cv=2), y),
    ],
    ids=["targets", "folds"],
)
def test_the_multiprocessing_backend_serves(model, target, verbose, capsys):
    expected = clone(model).fit(X, target).coef_
    with joblib.parallel_config(backend="multiprocessing"):
        found = clone(model).set_params(n_jobs=2, verbose=verbose).fit(X, target)
    assert_allclose(found.coef_, expected)
    assert ("100%" in capsys.readouterr().err) == verbose


def test_an_interrupt_stops_the_other_threads():
    started, steps = threading.Event(), []

    def long_job():
        for step in progress(range(10_000), "steps", False):
            started.set()
            steps.append(step)
            time.sleep(0.001)

    def interrupt():
        started.wait()
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    jobs = [joblib.delayed(job)() for job in (long_job, interrupt, long_job)]
    with pytest.raises(KeyboardInterrupt):
        run_jobs(2, False, jobs, "jobs")
    assert len(steps) < 10_000 and set(threading.enumerate()) <= before


QUIET = """
import multiprocessing, threading, warnings
from test_shared_inputs import ENTRIES, X, call, readers, tl, y

warnings.simplefilter("ignore")
for name, entry, _ in ENTRIES:
    for read in readers(call(entry)):
        read(X)
    assert multiprocessing.get_start_method(allow_none=True) is None, name
    assert threading.active_count() == 1, name
multiprocessing.set_start_method("spawn")
"""


def test_a_quiet_fit_leaves_nothing_behind(request):
    script = f"import sys; sys.path.append({str(request.path.parent)!r})" + QUIET
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
