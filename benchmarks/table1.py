"""Street and Mangasarian's Table 1: six real sets, with and without tolerance.

python -m benchmarks.table1 STRIKES.arff

The Strikes data are not bundled. Without a file, that set keeps its saved results.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm.auto import tqdm

from benchmarks import RESULTS
from tolerant_learning import AutoTolerantRegressor, TolerantRegressor, datasets

BUNDLED = {
    "Cancer": datasets.load_cancer_recurrence,
    "Servo": datasets.load_servo,
    "Pollution": datasets.load_pollution,
    "Ships": datasets.load_ships,
    "Housing": datasets.load_housing,
}
# Each norm's training loss, and the power of the residual that it is scored by.
NORMS = {"MAE": ("absolute", 1), "MSE": ("squared", 2)}
REPEATS = 10


def one_shuffle(X: np.ndarray, y: np.ndarray, measure: str, seed: int) -> dict:
    """Return each method's error in one ten-fold cross-validation."""
    loss, power = NORMS[measure]
    models = {}
    for suffix, intercept in [("", False), (", intercept", True)]:
        shared = {"loss": loss, "alpha": 1e-6, "fit_intercept": intercept}
        models["regular" + suffix] = TolerantRegressor(**shared)
        models["tolerant" + suffix] = AutoTolerantRegressor("tuning_set", **shared)
    models["ridge"] = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 29)))
    folds = KFold(10, shuffle=True, random_state=seed)
    return {
        name: np.mean(abs(cross_val_predict(model, X, y, cv=folds) - y) ** power)
        for name, model in models.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("strikes", nargs="?", help="StatLib's Strikes data, as ARFF")
    sets = {name: load(return_X_y=True) for name, load in BUNDLED.items()}
    if path := parser.parse_args().strikes:
        sets["Strikes"] = datasets.load_strikes(path, return_X_y=True)
    rows = [
        {"data": name, "measure": measure, "seed": seed}
        | one_shuffle(*sets[name], measure, seed)
        for name, measure, seed in tqdm(list(product(sets, NORMS, range(REPEATS))))
    ]
    saved = pd.read_csv(RESULTS / "table1.csv")
    results = pd.concat([pd.DataFrame(rows), saved[~saved.data.isin(sets)]])
    results.to_csv(RESULTS / "table1.csv", index=False, float_format="%.7g")


if __name__ == "__main__":
    main()
