"""A row of each saved accuracy result is what the code gives."""

from functools import partial

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks import RESULTS, accuracy, tables


def test_a_saved_error_against_the_truth():
    saved = pd.read_csv(RESULTS / "accuracy_noise.csv")
    name = "AutoTolerantRegressor"
    row = saved.query("noise == 'uniform' and rows == 50 and method == @name")
    draw = partial(accuracy.noisy, "uniform", (50, 3))
    (found,) = accuracy.compare(draw, accuracy.DRAWS, {name: accuracy.METHODS[name]})
    assert_allclose(found["ratio"], row["ratio"].item(), rtol=1e-2)


def test_a_saved_error_after_rounding():
    row = pd.read_csv(RESULTS / "accuracy_rounding.csv").iloc[-1]
    found = accuracy.rounding_result(row["sigma"])
    assert_allclose(found["ratio"], row["ratio"], rtol=1e-3)


def test_a_saved_coverage():
    saved = pd.read_csv(RESULTS / "accuracy_coverage.csv")
    row = saved.query("noise == 'uniform' and rows == 200")
    found = accuracy.coverage_result("uniform", (200, 5))
    assert_allclose(found["coverage"], row["coverage"].item(), atol=0.003)


def test_a_saved_real_set():
    row = pd.read_csv(RESULTS / "accuracy_real.csv", index_col="data").loc["Ships"]
    data = accuracy.real_sets()["Ships"]
    found = accuracy.cross_validate(lambda _: data, accuracy.SHUFFLES)
    assert_allclose(found["ratio"], row["ratio"], rtol=1e-3)


@pytest.mark.parametrize(
    "file, draw", [("accuracy_tables.csv", 1), ("accuracy_every_table.csv", 2026)]
)
def test_the_worst_saved_table(file, draw):
    saved = pd.read_csv(RESULTS / file, index_col="table")
    name = saved["ratio"].idxmax()
    found = tables.score(*tables.load(name, draw))
    assert_allclose(found["ratio"], saved.loc[name, "ratio"], rtol=1e-3)


def test_rows_of_leverage_one_still_restrain_the_fit():
    # If none of them had a vote on the penalty, the error would be ten times ridge's.
    assert tables.score(*tables.load("Ecdat::bankingCrises", 2026))["ratio"] < 1.1
