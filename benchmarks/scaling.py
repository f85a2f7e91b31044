"""Time and extra memory of every fit at a usual size, and at ten times the rows.

With arguments, only the jobs whose names contain one of them are run again.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import tolerant_learning as tl
from benchmarks import RESULTS
from tolerant_learning.datasets import make_linear


def classes(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(m, n, n_informative=n // 2, flip_y=0.05, random_state=0)


def readings(m: int, n: int, noise: str = "gaussian") -> tuple[np.ndarray, np.ndarray]:
    return make_linear(m, n, noise=noise, random_state=0)[:2]


uniform = partial(readings, noise="uniform")


def sparse_readings(m: int, n: int) -> tuple[Any, np.ndarray]:
    """About twenty entries in a row."""
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        (m, n), density=20 / n, rng=rng, data_sampler=rng.standard_normal
    )
    return X.tocsr(), X @ rng.normal(size=n) + rng.normal(size=m)


def brackets(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """A signal and noise of unit variance each, cut at -2 to 2 with open ends."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, n))
    value = X @ rng.normal(size=n) / np.sqrt(n) + rng.normal(size=m)
    cuts = np.array([-np.inf, -2, -1, 0, 1, 2, np.inf])
    above = np.searchsorted(cuts, value)
    return X, np.column_stack([cuts[above - 1], cuts[above]])


def dummies(m: int, n: int) -> tuple[Any, np.ndarray]:
    """A factor's sparse dummies and three numbers, with 30% under a limit."""
    rng = np.random.default_rng(0)
    levels = sparse.csr_array((np.ones(m), (np.arange(m), rng.integers(n - 2, size=m))))
    X = sparse.hstack([levels[:, 1:], rng.normal(size=(m, 3))], format="csr")
    value = X @ rng.normal(size=n) / 2 + rng.normal(size=m)
    return X, tl.censor(value, np.quantile(value, 0.3))


def rounded(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """A linear function with no noise, rounded to whole numbers."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, n))
    return X, np.round(X @ rng.normal(size=n))


def decay(x: np.ndarray, height: float, rate: float) -> np.ndarray:
    return height * np.exp(-rate * x)


def rounded_decay(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(0, 5, m)
    return x, np.round(decay(x, 20, 0.5))


def fit_decay(x: np.ndarray, y: np.ndarray) -> Any:
    return tl.fit_curve(decay, x, y, [15, 1], step=1)


def classifier_and_queries(m: int, n: int) -> tuple[Any, np.ndarray]:
    """A Parzen classifier of 200 rows, and `m` other rows."""
    X, y = classes(200 + m, n)
    return tl.ParzenClassifier().fit(X[:200], y[:200]), X[200:]


def nearly_full_band(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Readings in units of τ̂, so that `tau=0.999` holds all but a few rows."""
    X, y = readings(m, n, "uniform")
    return X, y / tl.chebyshev_tolerance(X, y)


def jobs() -> dict[str, tuple[Callable[..., Any], Callable[..., Any], int, int]]:
    """Each job's fit, its data, and its usual number of rows and of features."""
    band = partial(tl.TolerantRegressor, 0.7, alpha=1, delta=1)
    hard = partial(tl.TolerantRegressor, 0.999, alpha=1e-8)
    return {
        "TolerantRegressor, squared": (band().fit, readings, 100_000, 50),
        "TolerantRegressor, Huber": (band(loss="huber").fit, readings, 100_000, 50),
        "TolerantRegressor, absolute": (
            band(loss="absolute").fit,
            readings,
            20_000,
            50,
        ),
        "TolerantRegressor, squared, hard": (hard().fit, nearly_full_band, 10_000, 20),
        "TolerantRegressor, absolute, hard": (
            hard(loss="absolute").fit,
            nearly_full_band,
            10_000,
            20,
        ),
        "TolerantRegressor, squared, many columns": (band().fit, readings, 5000, 1000),
        "TolerantRegressor, squared, sparse": (
            band().fit,
            sparse_readings,
            20_000,
            5000,
        ),
        "TolerantRegressor, absolute, sparse": (
            band(loss="absolute").fit,
            sparse_readings,
            20_000,
            5000,
        ),
        "tolerant_path, to 3σ": (
            partial(tl.tolerant_path, alpha=1, tau_max=3),
            readings,
            10_000,
            20,
        ),
        "tolerant_path, hard": (
            partial(tl.tolerant_path, alpha=1e-8, tau_max=1),
            nearly_full_band,
            10_000,
            20,
        ),
        "AutoTolerantRegressor": (tl.AutoTolerantRegressor().fit, uniform, 10_000, 20),
        "IntervalRegressor, brackets": (
            tl.IntervalRegressor().fit,
            brackets,
            50_000,
            50,
        ),
        "IntervalRegressor, rounded": (
            tl.IntervalRegressor(step=1).fit,
            rounded,
            10_000,
            50,
        ),
        "IntervalRegressor, sparse dummies": (
            tl.IntervalRegressor().fit,
            dummies,
            100_000,
            1003,
        ),
        "fit_curve": (
            fit_decay,
            rounded_decay,
            10_000,
            1,
        ),
        "minimax_fit": (tl.minimax_fit, uniform, 10_000, 20),
        "feasible_range": (partial(tl.feasible_range, step=1), rounded, 10_000, 10),
        "ParzenClassifier": (tl.ParzenClassifier().fit, classes, 2000, 20),
        "StableLogisticRegression": (
            tl.StableLogisticRegression().fit,
            classes,
            10_000,
            20,
        ),
        "TolerantMLPClassifier": (
            tl.TolerantMLPClassifier(random_state=0).fit,
            classes,
            1000,
            20,
        ),
        "flip_distance, Parzen": (tl.flip_distance, classifier_and_queries, 20, 20),
    }


def measure(fit: Callable[[], Any]) -> tuple[float, float]:
    """Seconds and peak megabytes, from separate calls because tracing slows a fit."""
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.perf_counter()
    fit()
    return time.perf_counter() - start, peak / 1e6


def chosen(names: Collection[str], parts: list[str]) -> list[str]:
    """The `names` that contain one of the `parts`, or all if there are none."""
    for part in parts:
        if not any(part in name for name in names):
            sys.exit(f"No name contains {part!r}. The names are {list(names)}.")
    return [name for name in names if not parts or any(p in name for p in parts)]


def save(new: pd.DataFrame, path: Path, order: list[str], digits: str) -> None:
    """Replace the saved rows that have the same name, which is the first column."""
    key, old = new.columns[0], pd.read_csv(path) if path.exists() else new
    kept = old[old[key].isin(order) & ~old[key].isin(new[key])]
    rows = pd.concat([kept, new])[new.columns]
    rows = rows.sort_values(
        key, key=lambda names: names.map(order.index), kind="stable"
    )
    rows.to_csv(path, index=False, float_format=digits)


def main(parts: list[str]) -> None:
    every = jobs()
    for name in chosen(every, parts):
        (fit, make_data, usual, n), rows = every[name], []
        for m in (usual, 10 * usual):
            X, y = make_data(m, n)
            with threadpool_limits(1):
                rows.append((name, m, n, *measure(partial(fit, X, y))))
            print(*rows[-1], flush=True)
        frame = pd.DataFrame(rows, columns=["job", "rows", "features", "seconds", "MB"])
        save(frame, RESULTS / "scaling.csv", list(every), "%.4g")


if __name__ == "__main__":
    main(sys.argv[1:])
