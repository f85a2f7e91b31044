"""The saved results of the soft band's benchmark are what the code gives."""

import pandas as pd
import pytest

from benchmarks import RESULTS, coverage, intervals, noise


@pytest.mark.parametrize(
    "file, experiment, row",
    [
        ("interval_formulas.csv", "formulas", 1),
        ("interval_binned.csv", "binned", 0),
        ("interval_censoring.csv", "censoring", 1),
        ("interval_width.csv", "width", 7),
        ("interval_rounding.csv", "rounding", 12),
    ],
)
def test_a_saved_row(file, experiment, row):
    compute, settings = intervals.EXPERIMENTS[experiment]
    saved = (
        pd.read_csv(RESULTS / file).iloc[[row]].dropna(axis=1).reset_index(drop=True)
    )
    found = pd.DataFrame([compute(*settings[row])])
    pd.testing.assert_frame_equal(found, saved, check_dtype=False, rtol=1e-4, atol=0)


def assert_saved(file, row, found):
    saved = pd.read_csv(RESULTS / file).iloc[[row]].dropna(axis=1)
    found = pd.DataFrame([found], [row])[saved.columns]
    pd.testing.assert_frame_equal(found, saved, check_dtype=False, rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(
    "file",
    [
        "coverage_IntervalRegressor.csv",
        "coverage_fit_curve.csv",
        "coverage_AutoTolerantRegressor.csv",
    ],
)
def test_a_saved_cell_of_coverage(file):
    estimator = file.removeprefix("coverage_").removesuffix(".csv")
    assert_saved(file, 0, coverage.measure(estimator, coverage.CELLS[0]))


@pytest.mark.parametrize(
    "file", ["baseline_IntervalRegressor.csv", "baseline_AutoTolerantRegressor.csv"]
)
def test_the_baseline_has_every_cell(file):
    saved = pd.read_csv(RESULTS / file)[list(coverage.Cell._fields)]
    assert list(saved.itertuples(index=False, name=None)) == coverage.CELLS


def test_saved_rows_of_the_noise():
    assert_saved("noise_simulated.csv", 0, noise.simulated_row(*noise.SIMULATED[0]))
    assert_saved("noise_glitches.csv", 1, noise.glitch_row(1))
    name = pd.read_csv(RESULTS / "noise_tables.csv").table[0]
    found = next(noise.table_rows(name, *noise.outcome_of(name, draw=1)))
    assert_saved("noise_tables.csv", 0, found)
