"""noise="auto" against noise="normal", on made-up noise and on real outcomes.

python -m benchmarks.noise [simulated glitches tables]
"""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from benchmarks import RESULTS, tables
from benchmarks.intervals import error, in_brackets, least_squares, linear_problem
from tolerant_learning import IntervalRegressor, censor

MAX_FEATURES = 8
NOISES = "normal", "auto"


def outcome_of(name, draw):
    """Features and an outcome, picked at random. None if the table does not serve.

    It needs 50 rows, an outcome of 15 values that is no exact sum of the features, and
    features of full rank.
    """
    if (found := tables.load(name, draw)) is None:
        return None
    X, value, target = found
    order = np.random.default_rng(tables.checksum(name)).permutation(X.shape[1])
    X = X[:, order[:MAX_FEATURES]]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if len(X) < 50 or len(np.unique(value)) < 15 or np.linalg.cond(X) > 1e6:
        return None
    line = least_squares(X, value)
    return (
        (X, value, target)
        if np.std(value - X @ line[1:]) > 1e-6 * value.std()
        else None
    )


HIDING = {
    "lowest 40%": lambda value: censor(value, lower=np.quantile(value, 0.4)),
    "top 20%": lambda value: censor(value, upper=np.quantile(value, 0.8)),
    "six brackets": lambda value: in_brackets(
        value, np.unique(np.quantile(value, np.arange(1, 6) / 6))
    ),
}


def fits(X, y):
    """The summaries under both noises."""
    with warnings.catch_warnings(action="ignore"):
        return {k: IntervalRegressor(noise=k).fit(X, y).summary() for k in NOISES}


def table_rows(name, X, value, target):
    """Each fit's distance from the full data's least squares, in the outcome's σ."""
    full = least_squares(X, value)
    for hidden, hide in HIDING.items():
        try:
            summaries = fits(X, hide(value))
        except ValueError:  # Ties left nothing on one side of the limit.
            continue
        if np.isnan(summaries["normal"].std_error).any():  # Both name the term.
            continue
        row = {"table": name, "outcome": target, "rows": len(X), "hidden": hidden}
        for noise, summary in summaries.items():
            inside = (summary.lower <= full) & (full <= summary.upper)
            row[noise] = np.sqrt(error(X, summary.estimate, full)) / value.std()
            row[f"{noise} covers"] = inside[1:].mean()
        yield row


def real_tables():
    """The rule's limits were set on the tables whose checksums leave 1."""
    names = [name for name in tables.names() if tables.checksum(name) % 3 != 1]
    found = ((name, outcome_of(name, draw=1)) for name in tqdm(names, "tables"))
    return [row for name, table in found if table for row in table_rows(name, *table)]


def with_noise(kind, rng):
    """1000 rows with a true slope of 1."""
    x, unit = rng.normal(size=(2, 1000))
    if kind == "spread by group":
        x = 1.0 * (x > 0)
    noise = {
        "normal": unit,
        "spread rising with x": np.exp(x / 2) * unit,
        "spread falling with x": np.exp(-x / 2) * unit,
        "spread by group": (0.7 + 1.3 * x) * unit,
        "exponential": rng.exponential(size=len(x)) - 1,
        "t₃": rng.standard_t(3, len(x)),
    }[kind]
    return x[:, None], x + noise


KINDS = ["normal", "spread rising with x", "spread falling with x", "spread by group"]
KINDS += ["exponential", "t₃"]
READINGS = {
    "30% under a limit": lambda value: censor(value, np.quantile(value, 0.3)),
    "60% under a limit": lambda value: censor(value, np.quantile(value, 0.6)),
    "four brackets": lambda value: in_brackets(value, [-1, 0, 1]),
}


def made_up(kind, readings, rng):
    """Features, readings, and the true slope."""
    if kind == "two equal means":
        group = np.repeat([0.0, 1.0], 200)
        return group[:, None], censor(rng.normal(0, 0.7 + 1.3 * group), 0.3), 0
    if kind == "spread 0.4 exp(x)":
        x = rng.uniform(0, 2, 1000)
        value = rng.normal(x, 0.4 * np.exp(x))
        return x[:, None], in_brackets(value, [-0.5, 0, 0.5, 1]), 1
    if kind == "none":
        x, slope = rng.normal(size=1000), rng.uniform(2, 15)
        value = np.round(rng.uniform() + slope * x)
        return x[:, None], value[:, None] + [-0.5, 0.5], slope
    X, value = with_noise(kind, rng)
    return X, READINGS[readings](value), 1


def simulated_row(kind, readings, draws=200):
    runs = []
    for seed in range(draws):
        X, y, slope = made_up(kind, readings, np.random.default_rng(seed))
        runs.append({})
        for noise, summary in fits(X, y).items():
            runs[-1] |= {
                f"{noise} bias": summary.estimate[1] - slope,
                f"{noise} error": (summary.estimate[1] - slope) ** 2,
                f"{noise} covers": summary.lower[1] < slope < summary.upper[1],
                f"{noise} width": summary.upper[1] - summary.lower[1],
            }
    return {"noise": kind, "readings": readings} | pd.DataFrame(runs).mean().to_dict()


SIMULATED = [
    *product(KINDS, READINGS),
    ("spread 0.4 exp(x)", "five brackets"),
    ("two equal means", "under 0.3"),
    ("none", "rounded"),
]


def glitch_row(glitches, draws=50):
    """Errors on 500 x 3 rounded readings, over least squares' on the clean ones."""
    errors = []
    for seed in range(draws):
        X, value, truth = linear_problem(500, 3, 0, seed)
        rng, y = np.random.default_rng(seed), value.round()
        errors.append({"clean": error(X, least_squares(X, y), truth)})
        y[:glitches] += rng.choice([-1, 1], glitches) * rng.integers(2, 100, glitches)
        for noise in "normal", "logistic", "t":
            model = IntervalRegressor(1, noise=noise).fit(X, y)
            errors[-1][noise] = error(
                X, np.append(model.intercept_, model.coef_), truth
            )
    means = pd.DataFrame(errors).mean()
    return {"glitches": glitches} | (means.drop("clean") / means["clean"]).to_dict()


EXPERIMENTS = {
    "simulated": lambda: [simulated_row(*case) for case in tqdm(SIMULATED)],
    "glitches": lambda: [glitch_row(count) for count in (0, 1, 5, 10)],
    "tables": real_tables,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or EXPERIMENTS:
        rows = pd.DataFrame(EXPERIMENTS[name]())
        rows.to_csv(RESULTS / f"noise_{name}.csv", index=False, float_format="%.5g")
