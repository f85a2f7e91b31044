"""A row of each saved result on curves and ranges is what the code gives today."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from benchmarks import RESULTS, curves
from tolerant_learning import feasible_range, fit_curve


def test_simulated_curves():
    saved = pd.read_csv(RESULTS / "curves_simulated.csv")
    for row in saved.query("seed == 0 and curve == 'decay'").itertuples():
        again = curves.one_draw(row.curve, row.noise, row.seed)
        names = ["ours", "theirs", "covered"]
        assert_allclose(
            [again[n] for n in names], [getattr(row, n) for n in names], 1e-3
        )


def test_real_curves():
    saved = pd.read_csv(RESULTS / "curves_real.csv", index_col="table").loc["Puromycin"]
    again, names = curves.one_table("Puromycin"), ["noise", "rounded", "censored"]
    assert_allclose([again[name] for name in names], saved[names], rtol=1e-3)
    assert again["parameter gap"] < 1e-6


def test_starts():
    saved = pd.read_csv(RESULTS / "curves_starts.csv").to_dict("records")
    assert curves.from_many_starts("Puromycin") in saved


def test_the_timed_problems():
    saved = pd.read_csv(RESULTS / "curves_speed.csv").query(
        "points > 100 and step == 1"
    )
    saved = saved.set_index(["case", "noise"]).check
    fit = fit_curve(*curves.simulate("decay", 0, 0, 100_000)[:4], step=1)
    assert_allclose(fit.sigma, saved["decay", 0], rtol=1e-2)
    slope = feasible_range(*curves.rounded_plane(), step=1)[1]
    assert_allclose(np.ptp(slope), saved["ranges", 0], rtol=1e-4)
