"""noise="auto" against noise="normal", on made-up noise and on real outcomes.

python -m benchmarks.noise [simulated glitches tables]
"""


import numpy as np

from benchmarks import tables
from benchmarks.intervals import in_brackets, least_squares
from tolerant_learning import censor

MAX_FEATURES = 8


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
