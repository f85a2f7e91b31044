"""Vetrov's Figures 2 and 3: is the criterion least where the test error is?

Run `python -m benchmarks.vetrov`. Each saved row is one criterion on one split.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from tqdm import tqdm

from benchmarks import RESULTS
from benchmarks.bandwidth import (
    cross_validate,
    errors,
    last_minimum,
    literal_psi,
    split,
)
from tolerant_learning import ParzenClassifier
from tolerant_learning.datasets import load_wisconsin

SPLITS = 50


def figure2_split(seed: int) -> list[Any]:
    """Return X, X_test, y, y_test of the Wisconsin data, unscaled, 344 to train."""
    X, y = load_wisconsin(return_X_y=True)
    return list(train_test_split(X, y, train_size=344, stratify=y, random_state=seed))


def figure3_split(seed: int) -> list[Any]:
    """Return standardised halves of the diabetes data, the stand-in for Figure 3."""
    X, progress = load_diabetes(return_X_y=True)
    return split(X, progress > np.median(progress), seed)


def curves(X: Any, X_test: Any, y: Any, y_test: Any) -> tuple[Any, dict[str, Any]]:
    """Return 30 bandwidths, and the test error and both readings of the criteria."""
    found = {}
    for lam in [0.5, 1.0]:
        model = ParzenClassifier("instability", lam=lam, standardize=False).fit(X, y)
        grid = model.selection_["bandwidth"]
        found[f"as written, λ = {lam:g}"] = literal_psi(grid, X, y, lam)
        found[f"left out, λ = {lam:g}"] = model.selection_["instability"]
    found["as written, Φ alone"] = errors(grid, X, X, y, y)
    found["left out, Φ alone"] = model.selection_["loo"]
    found["smoothed"] = model.selection_["smoothed"]
    found["test error"] = errors(grid, X, X_test, y, y_test)
    return grid, found


def summary(figure: int) -> pd.DataFrame:
    """Return the saved results for one figure, with a row for each criterion."""
    saved = pd.read_csv(RESULTS / "vetrov.csv").query(f"figure == {figure}")
    error, width = (
        saved.pivot(index="seed", columns="criterion", values=column)
        for column in ["error", "bandwidth"]
    )
    close = abs(np.log(width.div(width["test error"], axis=0))) <= np.log(1.5)
    gap = error.sub(error["5-fold"], axis=0)
    columns = {"error": error.mean(), "error_se": error.sem(), "close": close.mean()}
    columns |= {"gap": gap.mean(), "gap_se": gap.sem()}
    return 100 * pd.DataFrame(columns)


def report(figure: int) -> list[dict[str, str]]:
    """Return the summary as rows of text, with standard errors in parentheses."""
    names = {"test error": "best in hindsight", "5-fold": "5-fold cross-validation"}
    results = summary(figure)
    readings = [name for name in results.index if "," in name]
    return [
        {
            "σ chosen by": names.get(name, name),
            "test error, %": f"{row.error:.2f} ({row.error_se:.2f})",
            "less 5-fold's": f"{row.gap:+.2f} ({row.gap_se:.2f})" if row.gap_se else "",
            "σ near the best": f"{row.close:.0f}%",
        }
        for name, row in results.loc[
            [*readings, "smoothed", "5-fold", "test error"]
        ].iterrows()
    ]


def main() -> None:
    rows = []
    for figure, make_split in [(2, figure2_split), (3, figure3_split)]:
        for seed in tqdm(range(SPLITS)):
            X, X_test, y, y_test = make_split(seed)
            grid, found = curves(X, X_test, y, y_test)
            found["5-fold"] = cross_validate(grid, X, y, seed)
            for name, curve in found.items():
                place = last_minimum(curve)
                row = {"figure": figure, "seed": seed, "criterion": name}
                error = found["test error"][place]
                rows.append(row | {"bandwidth": grid[place], "error": error})
    pd.DataFrame(rows).round(5).to_csv(RESULTS / "vetrov.csv", index=False)


if __name__ == "__main__":
    main()
