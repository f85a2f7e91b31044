"""Do the error bars cover? A grid of designs, through the three estimators.

python -m benchmarks.coverage ESTIMATOR [--draws N] [--where QUERY]

A run with fewer draws or cells prints, and saves nothing. QUERY picks cells, as in
"rows == 100 and settings == 'repeated'". --widths makes only the calls that release
0.2.0 has too. Run on that release, it saves the baseline for the widths.
"""

import argparse
import warnings
import zlib
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from tqdm.auto import tqdm

from benchmarks import RESULTS
from tolerant_learning import AutoTolerantRegressor, IntervalRegressor, fit_curve

DRAWS = 400


class Cell(NamedTuple):
    rows: int
    settings: str
    readings: str
    noise: float  # In steps, or in brackets' widths.
    extra: str = "none"


SETTINGS = {
    10: ["random", "even", "repeated", "rare category", "high leverage"],
    30: ["five columns"],
    100: ["random", "repeated", "rare category", "high leverage"],
    200: ["five columns"],
    1000: ["even", "repeated"],
}
READINGS = [
    ("exact", 1.0),
    *(("rounded", noise) for noise in (0.0, 0.1, 1.0)),
    ("brackets", 1.0),
    ("40% censored", 1.0),
    ("80% censored", 1.0),
]
SOME_READINGS = [READINGS[j] for j in (0, 1, 4, 5)]
CELLS = [Cell(m, s, *r) for m in SETTINGS for s, r in product(SETTINGS[m], READINGS)]
CELLS += [
    Cell(m, s, *r, extra)
    for m, s in [(40, "random"), (200, "rare category")]
    for r, extra in product(SOME_READINGS, ["weights", "groups"])
]


def features(cell, rng):
    m, even = cell.rows, np.linspace(-1.7, 1.7, min(10, cell.rows // 2))
    return {
        "random": lambda: rng.normal(size=(m, 1)),
        "even": lambda: np.linspace(-1.7, 1.7, m)[:, None],
        "repeated": lambda: np.resize(even, m)[:, None],
        "rare category": lambda: np.c_[rng.normal(size=m), np.arange(m) < 2],
        "high leverage": lambda: rng.lognormal(size=(m, 1)),
        "five columns": lambda: rng.normal(size=(m, 5)),
    }[cell.settings]()


class Draw(NamedTuple):
    X: np.ndarray
    truth: np.ndarray
    y: np.ndarray  # One column of readings, or two of bounds.
    step: float | None
    options: dict
    new_values: np.ndarray  # Fresh values at the same rows.


def draw(cell, seed):
    rng = np.random.default_rng([zlib.crc32(repr(tuple(cell)).encode()), seed])
    X, m, options = features(cell, rng), cell.rows, {}
    slopes = (2, 15) if cell.readings == "rounded" else (0.5, 1.5)
    truth = np.append(rng.uniform(-0.5, 0.5), rng.uniform(*slopes, X.shape[1]))
    noise, fresh = rng.normal(size=(2, m))
    if cell.extra == "weights":  # As in a survey: they say nothing about the noise.
        options["sample_weight"] = rng.lognormal(0, 0.7, m)
    if cell.extra == "groups":  # Half of the noise is shared by four rows.
        groups = options["groups"] = rng.permutation(m) // 4
        noise = (noise + rng.normal(size=m)[groups]) / np.sqrt(2)
    mean = truth[0] + X @ truth[1:]
    y = value = mean + cell.noise * noise
    if cell.readings == "rounded":
        y = value.round()
    elif cell.readings == "brackets":
        edges = np.r_[-np.inf, np.arange(-2, 3) + np.median(mean).round(), np.inf]
        y = edges[np.searchsorted(edges, value)[:, None] + [-1, 0]]
    elif cell.readings != "exact":
        limit = np.quantile(value, int(cell.readings[:2]) / 100)
        y = np.c_[np.where(value < limit, -np.inf, value), np.maximum(value, limit)]
    step = 1.0 if cell.readings == "rounded" else None
    return Draw(X, truth, y, step, options, mean + cell.noise * fresh)


def holds(ends, truth):
    """The share of intervals that hold the truth. One that is not given cannot miss."""
    lower, upper = ends
    return np.mean(~(truth < lower) & ~(truth > upper))


def soft_band(data, everything):
    model = IntervalRegressor(data.step).fit(data.X, data.y, **data.options)
    if not everything:
        return model.summary(), {}
    mean, slopes = data.truth[0] + data.X @ data.truth[1:], data.truth[1:]
    found = {
        "predictions": holds(model.predict_interval(data.X).T, data.new_values),
        "fitted values": holds(model.confidence_interval(data.X).T, mean),
    }
    if np.isfinite(model.covariance_).all():
        shifted = model.coef_ - slopes
        model.coef_, fitted = shifted, model.coef_  # So that the null hypothesis holds.
        found["joint test"] = model.test(range(len(slopes))).p_value > 0.05
        model.coef_ = fitted
    return model.summary(), found | effect_covered(model, data, mean)


def effect_covered(model, data, mean):
    """For the first feature's effect on a censored reading, at up to 30 rows."""
    if data.y.ndim == 1 or not np.any(np.equal(*data.y.T)):
        return {}
    limit, rows = data.y[:, 1].min(), slice(-30, None)
    effects = model.marginal_effects(data.X[rows], lower=limit)
    truth = data.truth[1] * stats.norm.cdf(mean[rows] - limit).mean()
    return {"marginal effect": holds((effects.lower[0], effects.upper[0]), truth)}


def curve(data, everything):
    def plane(X, level, *slopes):
        return level + X @ slopes

    start = np.ones(len(data.truth))
    fit = fit_curve(plane, data.X, data.y, start, step=data.step, **data.options)
    if not everything:
        return fit.summary(), {}
    band = fit.confidence_interval(data.X)
    return fit.summary(), {"fitted values": holds(band.T, plane(data.X, *data.truth))}


def automatic(data, everything):
    """It is given a reading and its distances to the bounds, and is not told a step."""
    y, options = data.y, data.options
    if y.ndim == 2:
        lower, upper = np.where(np.isinf(y), y[:, ::-1], y).T
        y = (lower + upper) / 2
        options = options | {"tolerance": abs(data.y - y[:, None])}
    model = AutoTolerantRegressor().fit(data.X, y, **options)
    new = data.new_values.round() if data.step else data.new_values
    return model.summary(), {
        "predictions": holds(model.predict_interval(data.X).T, new)
    }


ESTIMATORS = {
    "IntervalRegressor": soft_band,
    "fit_curve": curve,
    "AutoTolerantRegressor": automatic,
}


def run(estimator, cell, seed, everything):
    data = draw(cell, seed)
    with warnings.catch_warnings(action="ignore"):
        try:
            summary, found = ESTIMATORS[estimator](data, everything)
        except ValueError:  # It says that the data decide nothing.
            return {"undecided": 1}
    given = np.isfinite(summary.std_error)
    inside = (summary.lower <= data.truth) & (data.truth <= summary.upper)
    terms = {f"term {j}": inside[j] for j in np.flatnonzero(given)}
    width = summary.upper[-1] - summary.lower[-1]
    return terms | found | {"undecided": 1 - given.all(), "width": width}


def measure(estimator, cell, draws=DRAWS, everything=True):
    """One row of the results. A term's coverage is among the fits that decide it."""
    runs = [run(estimator, cell, seed, everything) for seed in range(draws)]
    runs = pd.DataFrame(runs, dtype=float)
    terms = runs.filter(like="term")
    found = runs.drop(columns=terms.columns).mean().to_dict()
    found["width"] = runs["width"].median() if "width" in runs else np.nan
    row = {"estimator": estimator} | cell._asdict()
    return row | {"worst term": terms.mean().min()} | found


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("estimator", choices=ESTIMATORS)
    parser.add_argument("--draws", type=int, default=DRAWS)
    parser.add_argument("--where", default="rows > 0")
    parser.add_argument("--widths", action="store_true")
    given = parser.parse_args()
    # On a plane fit_curve repeats IntervalRegressor's work, so a third of the cells do.
    every = CELLS[::3] if given.estimator == "fit_curve" else CELLS
    cells = [every[j] for j in pd.DataFrame(every).query(given.where).index]
    results = pd.DataFrame(
        measure(given.estimator, cell, given.draws, not given.widths)
        for cell in tqdm(cells)
    )
    if len(cells) < len(every) or (given.draws != DRAWS and not given.widths):
        print(results.to_string(float_format="%.3g"))
    else:
        name = f"{'baseline' if given.widths else 'coverage'}_{given.estimator}.csv"
        if given.widths:
            results = results[["estimator", *Cell._fields, "width"]]
        results.to_csv(RESULTS / name, index=False, float_format="%.4g")
