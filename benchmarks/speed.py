"""Time whole fits beside the peers, on one thread.

`python -m benchmarks.speed` runs every race and then `benchmarks.scaling`. With
arguments, it reruns only the races whose names contain one of them, and keeps the
other saved rows. The race against `survreg` needs `Rscript`, with R's `survival`.
"""

import gc
import os
import platform
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KernelDensity
from sklearn.svm import LinearSVR
from threadpoolctl import threadpool_limits

import tolerant_learning as tl
from benchmarks import RESULTS, scaling
from benchmarks.scaling import chosen, save
from tolerant_learning.datasets import load_mroz, make_linear

TAU, ALPHA, DELTA = 0.7, 1.0, 1.0  # The noise has standard deviation 1.


class Race(NamedTuple):
    """Entrants by name, ours first, and the objective of what one returns.

    Our entrant is named after the class or function that it calls.
    """

    entrants: dict[str, Callable[[], Any]]
    objective: Callable[[Any], float] = lambda fit: np.nan


class Timed(NamedTuple):
    """The result of an entrant that times itself."""

    result: Any
    seconds: float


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


def linear_svr(
    X: Any, y: np.ndarray, loss: str, tau: float = TAU, max_iter: int = 1000
) -> np.ndarray:
    model = LinearSVR(epsilon=tau, C=1 / ALPHA, fit_intercept=False, tol=1e-6)
    if loss == "squared":
        wide = X.shape[1] > X.shape[0]
        model.set_params(loss="squared_epsilon_insensitive", C=0.5 / ALPHA, dual=wide)
    return model.set_params(random_state=0, max_iter=max_iter).fit(X, y).coef_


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
    entrants = {"TolerantRegressor": partial(ours, X, y, loss)}
    if loss != "huber":
        entrants["LinearSVR"] = partial(linear_svr, X, y, loss)
    if loss != "absolute":
        entrants["L-BFGS"] = partial(lbfgs, X, y, loss)
    if loss == "squared":
        # It is handed its own format, so converting X is not held against it.
        entrants["liblinear"] = partial(liblinear, sparse.csr_matrix(X), y)
    if loss == "absolute" and kind != "sparse":
        entrants["ReHLine"] = partial(rehline, X, y)
    if loss == "absolute" and kind == "sparse":
        patient = partial(linear_svr, X, y, loss, max_iter=10_000)
        entrants["LinearSVR, 10,000 passes"] = patient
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


def ridge_race(model: Any, make_data: Callable[..., Any], m: int) -> Race:
    """Against least squares, which is an easier problem, as a yardstick."""
    X, y = make_data(m, 50)
    middle = y if y.ndim == 1 else np.clip(0, *y.T)
    return Race(
        {
            type(model).__name__: lambda: model.fit(X, y),
            "one Ridge fit": lambda: Ridge(ALPHA).fit(X, middle),
        }
    )


SURVREG = """
library(survival)
given <- commandArgs(TRUE)
m <- as.integer(given[2])
data <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), m, byrow = TRUE)
data[is.infinite(data)] <- NA
y <- Surv(data[, 1], data[, 2], type = "interval2")
X <- data[, -(1:2)]
group <- X[, 1]
model <- if (given[3] == "strata") y ~ X + strata(group) else y ~ X
# R's clock counts milliseconds, so a small fit is repeated.
count <- ceiling(50000 / m)
if (count > 1) fit <- survreg(model, dist = "gaussian")
timed <- system.time(for (k in 1:count) fit <- survreg(model, dist = "gaussian"))
seconds <- timed[["elapsed"]] / count
cat(sprintf("%.17g", c(seconds, coef(fit), fit$scale)))
"""


def survreg(X: np.ndarray, bounds: np.ndarray, strata: bool = False) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "fit.R"), Path(folder, "data")
        script.write_text(SURVREG)
        np.column_stack([bounds, X]).tofile(data)
        arguments = [data, str(len(X)), "strata" if strata else "plain"]
        printed = subprocess.check_output(["Rscript", script, *arguments])
    seconds, *parameters = map(float, printed.split())
    return Timed(np.array(parameters), seconds)


def lifelines(frame: pd.DataFrame) -> np.ndarray:
    """A log-normal model of exp(y) is a normal model of y."""
    from lifelines import LogNormalAFTFitter

    fit = LogNormalAFTFitter().fit_interval_censoring(frame, "lower", "upper").params_
    location = fit["mu_"][["Intercept", *frame.columns[:-2]]]
    return np.append(location, np.exp(fit["sigma_"]["Intercept"]))


def interval_race(m: int) -> Race:
    X, bounds = scaling.brackets(m, 50)
    frame = pd.DataFrame(X).add_prefix("x")
    # lifelines takes only positive times, so an open side is put very far away.
    frame[["lower", "upper"]] = np.exp(np.clip(bounds, -50, 50))

    def by_likelihood() -> np.ndarray:
        model = tl.IntervalRegressor(method="ml").fit(X, bounds)
        return np.r_[model.intercept_, model.coef_, model.sigma_]

    def cost(parameters: np.ndarray) -> float:
        fitted = parameters[0] + X @ parameters[1:-1]
        below, above = stats.norm.cdf(bounds.T, fitted, parameters[-1])
        return -np.log(above - below).sum()

    entrants = {
        "IntervalRegressor": by_likelihood,
        "R's survreg": partial(survreg, X, bounds),
        "lifelines": partial(lifelines, frame),
    }
    return Race(entrants, cost)


def tobit_race() -> Race:
    X, hours = load_mroz(return_X_y=True)
    X, bounds = np.asarray(X, float), tl.censor(hours, lower=0)
    model, count = tl.IntervalRegressor(noise="normal"), -(-50_000 // len(X))

    def repeated() -> Timed:
        """Timed as the R script times `survreg`: a mean, after one fit to warm up."""
        model.fit(X, bounds)
        seconds = timeit.timeit(partial(model.fit, X, bounds), gc.enable, number=count)
        return Timed(model, seconds / count)

    return Race(
        {"IntervalRegressor": repeated, "R's survreg": partial(survreg, X, bounds)}
    )


def under_a_limit(noise: str) -> tuple[np.ndarray, np.ndarray]:
    """100,000 x 50, with 40% under a limit. The first column marks two groups."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 50))
    X[:, 0], unit = X[:, 0] > 0, rng.normal(size=len(X))
    errors = {
        "normal": unit,
        "uneven": (1 + X[:, 0]) * unit,
        "skewed": rng.exponential(size=len(X)),
    }
    value = X @ rng.normal(size=50) / np.sqrt(50) + errors[noise]
    return X, tl.censor(value, np.quantile(value, 0.4))


def strata_race() -> Race:
    X, bounds = under_a_limit("uneven")
    return Race(
        {
            "IntervalRegressor": partial(
                tl.IntervalRegressor(scale=[0]).fit, X, bounds
            ),
            "R's survreg": partial(survreg, X, bounds, strata=True),
        }
    )


def automatic_noise_race(noise: str) -> Race:
    data, normal = under_a_limit(noise), tl.IntervalRegressor(noise="normal")
    return Race(
        {
            "IntervalRegressor": partial(tl.IntervalRegressor().fit, *data),
            'one fit with noise="normal"': partial(normal.fit, *data),
        }
    )


def dummies_race() -> Race:
    X, bounds = scaling.dummies(100_000, 1003)
    return Race(
        {
            "IntervalRegressor": partial(tl.IntervalRegressor().fit, X, bounds),
            "one sparse XᵀX and its Cholesky factor": lambda: np.linalg.cholesky(
                (X.T @ X).toarray()
            ),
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
        "tolerant_path": path,
        "100 LinearSVR fits": lambda: [linear_svr(X, y, "squared", t) for t in taus],
    }
    return Race(entrants, total)


def auto_race(noise: str) -> Race:
    X, y, _ = make_linear(10_000, 20, noise=noise, random_state=0)
    svr = LinearSVR(loss="squared_epsilon_insensitive", dual=False, tol=1e-6)
    search = GridSearchCV(svr, {"epsilon": np.linspace(0, 1.8, 10)}, cv=5)
    return Race(
        {
            "AutoTolerantRegressor": lambda: tl.AutoTolerantRegressor().fit(X, y),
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
            "ParzenClassifier": lambda: tl.ParzenClassifier().fit(X, y),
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
    "squared, 1,000,000 × 50": partial(
        ridge_race, tl.TolerantRegressor(TAU, alpha=ALPHA), regression, 1_000_000
    ),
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
    "automatic τ, 500,000 × 50": partial(
        ridge_race, tl.AutoTolerantRegressor(), scaling.uniform, 500_000
    ),
    "brackets, 100,000 × 50": partial(interval_race, 100_000),
    "brackets, 500,000 × 50": partial(
        ridge_race, tl.IntervalRegressor(noise="normal"), scaling.brackets, 500_000
    ),
    "rounded, 100,000 × 50": partial(
        ridge_race,
        tl.IntervalRegressor(step=1, noise="normal"),
        scaling.rounded,
        100_000,
    ),
    "Tobit, 753 × 7": tobit_race,
    "a σ for each group, 100,000 × 50": strata_race,
    "1000 sparse dummies": dummies_race,
    **{
        f"choosing the noise: {noise}": partial(automatic_noise_race, noise)
        for noise in ("normal", "uneven", "skewed")
    },
    "Parzen bandwidth": parzen_race,
}


def best_times(race: Race) -> list[tuple[str, float, float]]:
    """Each entrant's name, quickest time and objective.

    They take turns, so that a slow spell of the machine falls on all alike. Each runs
    fifteen times, or until it has used three seconds.
    """
    times: dict[str, list[float]] = {entrant: [] for entrant in race.entrants}
    results, peers = {}, list(race.entrants)[1:]
    for _, (entrant, fit) in product(range(15), race.entrants.items()):
        if sum(times[entrant]) < 3:
            with warnings.catch_warnings():
                if entrant in peers:  # A peer that stops early shows in its objective.
                    warnings.simplefilter("ignore")
                start = time.perf_counter()
                result = fit()
                seconds = time.perf_counter() - start
            results[entrant], seconds = (
                result if isinstance(result, Timed) else (result, seconds)
            )
            times[entrant].append(seconds)
    return [(name, min(times[name]), race.objective(results[name])) for name in times]


def run(name: str) -> pd.DataFrame:
    with threadpool_limits(1):
        rows = [(name, *row) for row in best_times(RACES[name]())]
    frame = pd.DataFrame(rows, columns=["race", "entrant", "seconds", "objective"])
    text = frame.to_string(header=False, index=False, float_format="{:.11g}".format)
    print(text, flush=True)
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
    packages = (
        "numpy scipy scikit-learn cvxpy clarabel rehline liblinear-official lifelines"
    )
    facts |= {name: version(name) for name in packages.split()}
    return pd.DataFrame(facts.items(), columns=["item", "value"])


if __name__ == "__main__":
    for name in chosen(RACES, sys.argv[1:]):
        save(run(name), RESULTS / "speed.csv", list(RACES), "%.13g")
    if not sys.argv[1:]:
        machine().to_csv(RESULTS / "machine.csv", index=False)
        scaling.main([])
