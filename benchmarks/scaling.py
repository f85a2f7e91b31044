"""Time and extra memory of every fit at a usual size, and at ten times the rows."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import tolerant_learning as tl
from benchmarks import RESULTS
from tolerant_learning.datasets import make_linear


def classes(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(m, n, n_informative=n // 2, flip_y=0.05, random_state=0)


def readings(m: int, n: int, noise: str = "gaussian") -> tuple[np.ndarray, np.ndarray]:
    return make_linear(m, n, noise=noise, random_state=0)[:2]


def nearly_full_band(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Readings in units of τ̂, so that `tau=0.999` holds all but a few rows."""
    X, y = readings(m, n, "uniform")
    return X, y / tl.chebyshev_tolerance(X, y)


def jobs() -> dict[str, tuple[Callable[..., Any], Callable[..., Any], int, int]]:
    """Each job's fit, its data, and its usual number of rows and of features."""
    band = partial(tl.TolerantRegressor, 0.7, alpha=1, delta=1)
    hard = partial(tl.TolerantRegressor, 0.999, alpha=1e-8)
    uniform = partial(readings, noise="uniform")
    return {
        "squared": (band().fit, readings, 100_000, 50),
        "Huber": (band(loss="huber").fit, readings, 100_000, 50),
        "absolute": (band(loss="absolute").fit, readings, 20_000, 50),
        "squared, hard": (hard().fit, nearly_full_band, 10_000, 20),
        "absolute, hard": (hard(loss="absolute").fit, nearly_full_band, 10_000, 20),
        "path to 3σ": (
            partial(tl.tolerant_path, alpha=1, tau_max=3),
            readings,
            10_000,
            20,
        ),
        "path to τ̂, hard": (
            partial(tl.tolerant_path, alpha=1e-8, tau_max=1),
            nearly_full_band,
            10_000,
            20,
        ),
        "automatic τ": (tl.AutoTolerantRegressor().fit, uniform, 10_000, 20),
        "Parzen": (tl.ParzenClassifier().fit, classes, 2000, 20),
        "logistic": (tl.StableLogisticRegression().fit, classes, 10_000, 20),
        "network": (tl.TolerantMLPClassifier(random_state=0).fit, classes, 1000, 20),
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


def main() -> None:
    rows = []
    for name, (fit, make_data, usual, n) in jobs().items():
        for m in (usual, 10 * usual):
            X, y = make_data(m, n)
            with threadpool_limits(1):
                rows.append((name, m, n, *measure(partial(fit, X, y))))
            print(*rows[-1], flush=True)
    frame = pd.DataFrame(rows, columns=["job", "rows", "features", "seconds", "MB"])
    frame.to_csv(RESULTS / "scaling.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
