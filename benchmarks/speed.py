"""Time whole fits beside the peers, on one thread and on all.

`python -m benchmarks.speed` runs every race and then `benchmarks.scaling`, and saves
the results. With names as arguments, it runs those races and only prints them.
"""

import os
import platform
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KernelDensity
from sklearn.svm import LinearSVR
from threadpoolctl import threadpool_limits

import tolerant_learning as tl
from benchmarks import RESULTS, scaling
from tolerant_learning.datasets import make_linear

TAU, ALPHA, DELTA = 0.7, 1.0, 1.0  # The noise has standard deviation 1.


class Race(NamedTuple):
    """Entrants by name, ours first, and the objective of what one returns."""

    entrants: dict[str, Callable[[], Any]]
    objective: Callable[[Any], float] = lambda fit: np.nan


def regression(m: int, n: int, kind: str = "independent") -> tuple[Any, np.ndarray]:
    rng = np.random.default_rng(0)
    if kind == "sparse":
        X = sparse.random_array(
            (m, n), density=0.004, rng=rng, data_sampler=rng.standard_normal
        )
        X = sparse.csr_matrix(X)  # liblinear reads no other type.
    else:
        X = rng.normal(size=(m, n))
    if kind == "correlated":
        rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
        X = X * np.logspace(0, -2, n) @ rotation
    return X, X @ rng.normal(size=n) + rng.normal(size=m)


def objective(X: Any, y: np.ndarray, loss: str, coef: np.ndarray) -> float:
    u = np.maximum(abs(X @ coef - y) - TAU, 0)
    capped = np.minimum(u, DELTA if loss == "huber" else np.inf)
    cost = u.sum() if loss == "absolute" else capped @ (u - capped / 2)
    return cost + ALPHA / 2 * coef @ coef


def ours(X: Any, y: np.ndarray, loss: str, solver: str = "auto") -> np.ndarray:
    model = tl.TolerantRegressor(
        TAU, loss=loss, alpha=ALPHA, delta=DELTA, fit_intercept=False, solver=solver
    )
    return model.fit(X, y).coef_


def linear_svr(X: Any, y: np.ndarray, loss: str, tau: float = TAU) -> np.ndarray:
    model = LinearSVR(epsilon=tau, C=1 / ALPHA, fit_intercept=False, tol=1e-6)
    if loss == "squared":
        wide = X.shape[1] > X.shape[0]
        model.set_params(loss="squared_epsilon_insensitive", C=0.5 / ALPHA, dual=wide)
    return model.set_params(random_state=0).fit(X, y).coef_


def liblinear(X: sparse.csr_matrix, y: np.ndarray) -> np.ndarray:
    from liblinear.liblinearutil import train

    model = train(y, X, f"-s 11 -c {0.5 / ALPHA} -p {TAU} -e 1e-6 -q")
    return np.array(model.get_decfun()[0])


def lbfgs(X: Any, y: np.ndarray, loss: str) -> np.ndarray:
    cap = DELTA if loss == "huber" else np.inf

    def value_and_gradient(coef: np.ndarray) -> tuple[float, np.ndarray]:
        residual = X @ coef - y
        excess = residual - np.clip(residual, -TAU, TAU)
        slope = np.clip(excess, -cap, cap)
        value = slope @ (excess - slope / 2) + ALPHA / 2 * coef @ coef
        return value, X.T @ slope + ALPHA * coef

    start = np.zeros(X.shape[1])
    return minimize(value_and_gradient, start, jac=True, method="L-BFGS-B").x


def rehline(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from rehline import ReHLine

    signs, offsets = np.outer([1, -1], np.ones(len(y))), np.array([-y - TAU, y - TAU])
    model = ReHLine(U=signs / ALPHA, V=offsets / ALPHA, tol=1e-7, max_iter=100_000)
    model.fit(X)
    return model.coef_


def band_race(loss: str, m: int, n: int, kind: str, cvxpy: bool = False) -> Race:
    X, y = regression(m, n, kind)
    entrants = {"ours": partial(ours, X, y, loss)}
    if loss != "huber":
        entrants["LinearSVR"] = partial(linear_svr, X, y, loss)
    if loss != "absolute":
        entrants["L-BFGS"] = partial(lbfgs, X, y, loss)
    if loss == "squared":
        # It is handed its own format, so converting X is not held against it.
        entrants["liblinear"] = partial(liblinear, sparse.csr_matrix(X), y)
    if loss == "absolute" and kind != "sparse":
        entrants["ReHLine"] = partial(rehline, X, y)
    if cvxpy:
        entrants["cvxpy"] = partial(by_cvxpy, X, y, loss)
    return Race(entrants, partial(objective, X, y, loss))


def by_cvxpy(X: np.ndarray, y: np.ndarray, loss: str) -> np.ndarray:
    """Program (4) at Clarabel's default tolerances, quicker than `solver="cvxpy"`."""
    import cvxpy as cp

    coef, slack = cp.Variable(X.shape[1]), cp.Variable(len(y), nonneg=True)
    cost = cp.sum(slack) if loss == "absolute" else cp.sum_squares(slack) / 2
    rules = [X @ coef - y <= TAU + slack, y - X @ coef <= TAU + slack]
    cp.Problem(cp.Minimize(cost + ALPHA / 2 * cp.sum_squares(coef)), rules).solve(
        "CLARABEL"
    )
    return coef.value


def million_race() -> Race:
    X, y = regression(1_000_000, 50)
    model = tl.TolerantRegressor(TAU, alpha=ALPHA)
    return Race(
        {
            "ours": lambda: model.fit(X, y),
            "one Ridge fit": lambda: Ridge(ALPHA).fit(X, y),
        }
    )


def path_race() -> Race:
    X, y = regression(10_000, 20)
    taus = np.linspace(0, 3, 100)

    def path() -> list[np.ndarray]:
        found = tl.tolerant_path(X, y, alpha=ALPHA, fit_intercept=False, tau_max=3)
        return [found.at(tau)[0] for tau in taus]

    def total(coefs: list[np.ndarray]) -> float:
        excess = np.maximum(abs(X @ np.transpose(coefs) - y[:, None]) - taus, 0)
        return (np.sum(excess**2) + ALPHA * np.sum(np.square(coefs))) / 2

    entrants = {
        "ours": path,
        "100 LinearSVR fits": lambda: [linear_svr(X, y, "squared", t) for t in taus],
    }
    return Race(entrants, total)


def auto_race(noise: str) -> Race:
    X, y, _ = make_linear(10_000, 20, noise=noise, random_state=0)
    svr = LinearSVR(loss="squared_epsilon_insensitive", dual=False, tol=1e-6)
    search = GridSearchCV(svr, {"epsilon": np.linspace(0, 1.8, 10)}, cv=5)
    return Race(
        {
            "ours": lambda: tl.AutoTolerantRegressor().fit(X, y),
            "GridSearchCV, 10 × 5": lambda: search.fit(X, y),
        }
    )


def parzen_race() -> Race:
    X, y = scaling.classes(2000, 20)

    def errors(bandwidth: float) -> int:
        wrong = 0
        for train, test in StratifiedKFold(5).split(X, y):
            members = [X[train][y[train] == label] for label in (0, 1)]
            densities = [
                KernelDensity(bandwidth=bandwidth).fit(rows) for rows in members
            ]
            scores = [
                d.score_samples(X[test]) + np.log(len(rows))
                for d, rows in zip(densities, members)
            ]
            wrong += np.sum(np.argmax(scores, axis=0) != y[test])
        return wrong

    return Race(
        {
            "ours": lambda: tl.ParzenClassifier().fit(X, y),
            "KernelDensity, 30 × 5": lambda: min(np.geomspace(0.1, 10, 30), key=errors),
        }
    )


RACES: dict[str, Callable[[], Race]] = {
    "squared, 100 × 5": partial(band_race, "squared", 100, 5, "independent", True),
    "squared, 100,000 × 50": partial(band_race, "squared", 100_000, 50, "independent"),
    "squared, correlated": partial(band_race, "squared", 100_000, 50, "correlated"),
    "squared, 5000 × 1000": partial(band_race, "squared", 5000, 1000, "independent"),
    "squared, wide": partial(band_race, "squared", 200, 5000, "independent"),
    "squared, sparse": partial(band_race, "squared", 20_000, 5000, "sparse"),
    "squared, 1,000,000 × 50": million_race,
    "Huber, 100,000 × 50": partial(band_race, "huber", 100_000, 50, "independent"),
    "Huber, wide": partial(band_race, "huber", 200, 5000, "independent"),
    "Huber, sparse": partial(band_race, "huber", 20_000, 5000, "sparse"),
    "absolute, 20,000 × 50": partial(
        band_race, "absolute", 20_000, 50, "independent", True
    ),
    "absolute, wide": partial(band_race, "absolute", 200, 5000, "independent"),
    "absolute, sparse": partial(band_race, "absolute", 20_000, 5000, "sparse"),
    "path": path_race,
    "automatic τ, uniform noise": partial(auto_race, "uniform"),
    "automatic τ, Gaussian noise": partial(auto_race, "gaussian"),
    "Parzen bandwidth": parzen_race,
}


def best_times(race: Race, pause: float) -> list[tuple[str, float, float]]:
    """Each entrant's name, quickest time and objective.

    They take turns, so that a slow spell of the machine falls on all alike. Each runs
    fifteen times, or until it has used three seconds.
    """
    times: dict[str, list[float]] = {entrant: [] for entrant in race.entrants}
    results = {}
    for _, (entrant, fit) in product(range(15), race.entrants.items()):
        if sum(times[entrant]) < 3:
            with warnings.catch_warnings():
                if entrant != "ours":  # A peer that stops early shows in its objective.
                    warnings.simplefilter("ignore")
                time.sleep(pause)
                start = time.perf_counter()
                results[entrant] = fit()
                times[entrant].append(time.perf_counter() - start)
    return [(name, min(times[name]), race.objective(results[name])) for name in times]


def run(name: str, thread_counts: list[int]) -> pd.DataFrame:
    race, rows = RACES[name](), []
    for threads in thread_counts:
        # Threads spin on for a moment after a call, and would slow the next entrant.
        pause = 0.15 if threads > 1 else 0
        with threadpool_limits(threads):
            rows += [(name, threads, *row) for row in best_times(race, pause)]
    frame = pd.DataFrame(
        rows, columns=["race", "threads", "entrant", "seconds", "objective"]
    )
    print(
        frame.to_string(header=False, index=False, float_format="{:.11g}".format),
        flush=True,
    )
    return frame


def machine() -> pd.DataFrame:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    facts = {
        "processor": f"{(models or [platform.processor()])[0]}, {os.cpu_count()} cores",
        "system": f"{platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
    }
    packages = "numpy scipy scikit-learn cvxpy clarabel rehline liblinear-official"
    facts |= {name: version(name) for name in packages.split()}
    return pd.DataFrame(facts.items(), columns=["item", "value"])


if __name__ == "__main__":
    if names := sys.argv[1:]:
        for name in names:
            run(name, [1])
    else:
        races = pd.concat(run(name, [1, os.cpu_count() or 1]) for name in RACES)
        races.to_csv(RESULTS / "speed.csv", index=False, float_format="%.13g")
        machine().to_csv(RESULTS / "machine.csv", index=False)
        scaling.main()
