"""Plots, sliders and tables, on the input that users give them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from tolerant_learning import (
    AutoTolerantRegressor,
    IntervalRegressor,
    TolerantRegressor,
    chebyshev_tolerance,
    fit_curve,
    minimax_fit,
    plots,
)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([], {}, "a tuple for each panel"),
        (["xy"], {}, "not 'xy'"),
        ([("x",)], {}, r"needs \(xlabel, ylabel\)"),
        ([("x", "y")], {"columns": 0}, "columns must be at least 1"),
    ],
)
def test_panels_names_what_is_wrong(labels, options, message):
    with pytest.raises(ValueError, match=message):
        plots.panels(*labels, **options)
    assert not plt.get_fignums()


@pytest.mark.filterwarnings("ignore:The band holds every row")
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9), (1e6, 0)])
def test_the_narrowest_band_that_holds_every_row_shows_none_outside(scale, offset):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, (40, 1))
    y = offset + scale * (x[:, 0] + rng.uniform(-1, 1, len(x)))
    tau, ends = chebyshev_tolerance(x, y), [[0], [5]]
    fit = TolerantRegressor(tau).fit(x, y).predict(ends)
    for width, outside in [(tau, 0), (0.9999 * tau, 3)]:
        inside = plots.plot_band(x, y, ends, fit, width).collections[1]
        assert len(x) - len(inside.get_offsets()) == outside


@pytest.mark.parametrize("points", [40, 300])
def test_a_curves_narrowest_band_shows_none_outside(points):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, grid = rng.uniform(0, 8, (200, 1)), np.linspace(0, 8, points)[:, None]
        y = 2 * np.sin(x[:, 0]) + rng.uniform(-0.25, 0.25, len(x))
        splines = SplineTransformer(n_knots=8).fit(grid)
        coef, intercept, tau = minimax_fit(splines.transform(x), y)
        fit, curve = (splines.transform(at) @ coef + intercept for at in (x, grid))
        inside = plots.plot_band(x, y, grid, curve, tau).collections[1]
        assert len(inside.get_offsets()) == len(x)
        inside = plots.plot_band(x, y, grid, curve, 0.9 * tau).collections[1]
        assert len(inside.get_offsets()) <= np.sum(abs(y - fit) < 0.95 * tau)


@pytest.mark.parametrize("tolerance", [0.5, [[0.5, 2]], np.full(80, 0.5)], ids=np.ndim)
def test_plot_selection_takes_the_tolerances_that_a_fit_does(tolerance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 1))
    y = X[:, 0] + rng.uniform(-1, 1, len(X))
    model = AutoTolerantRegressor().fit(X, y, tolerance=tolerance)
    right = plots.plot_selection(model, X, y, tolerance).figure.axes[1]
    drawn = np.concatenate([points.get_offsets()[:, 1] for points in right.collections])
    residuals = y - model.predict(X)
    expected = residuals / np.where(residuals > 0, 0.5, np.max(tolerance))
    assert_allclose(np.sort(drawn), np.sort(expected))


def test_plot_band_says_that_it_takes_one_feature():
    with pytest.raises(ValueError, match="single feature"):
        plots.plot_band(np.ones((5, 2)), np.ones(5), [0, 1], [0, 1], 1)


def drawn_readings(ax):
    """Rows of (prediction, lower, upper), read back from bars, dots and arrows."""
    rows = [(a[0], a[1], b[1]) for c in ax.collections for a, b in c.get_segments()]
    for line in ax.lines[:-1]:
        marker = line.get_marker()
        way = 0 if marker == "o" else marker.vertices[1, 1]
        for at, edge in line.get_xydata():
            rows.append((at, -np.inf if way < 0 else edge, np.inf if way > 0 else edge))
    return sorted(rows)


@pytest.mark.parametrize("form", ["bounds", "cut", "exact", "step", "auto", "pipeline"])
@pytest.mark.parametrize("residuals", [False, True])
def test_plot_readings_draws_every_form_of_y(form, residuals):
    X = np.linspace(-3, 3, 60)[:, None]
    y = np.round(X[:, 0] + np.random.default_rng(0).normal(0, 0.3, len(X)))
    model = IntervalRegressor({"step": 1, "pipeline": 1, "auto": "auto"}.get(form))
    if form == "bounds":
        y = edges = np.column_stack([y, y + (y > 0)])
        edges[:5, 0], edges[-5:, 1] = -np.inf, np.inf
    elif form == "cut":
        y = pd.cut(y, [-np.inf, -1, 0, 1, np.inf])
        edges = np.array([[bracket.left, bracket.right] for bracket in y])
    fit = model.fit(X, y).predict(X)[:, None]
    if form not in ("bounds", "cut"):
        edges = y[:, None] + np.array([-0.5, 0.5]) * (model.step_ or 0)
    model = make_pipeline(model) if form == "pipeline" else model
    ax = plots.plot_readings(model, X, y, residuals=residuals)
    assert_allclose(drawn_readings(ax), np.hstack([fit, edges - residuals * fit]))


def test_plot_readings_takes_the_step_of_a_curve():
    x = np.linspace(0, 3, 20)
    y = np.round(x**2)
    fit = fit_curve(lambda x, power: x**power, x, y, [2], step=1)
    drawn = drawn_readings(plots.plot_readings(fit, x, y))
    assert_allclose(drawn, np.column_stack([fit.predict(x), y - 0.5, y + 0.5]))


def test_plot_readings_says_when_it_draws_a_sample():
    X = np.random.default_rng(0).normal(size=(6000, 1))
    model = TolerantRegressor().fit(X, X[:, 0])
    ax = plots.plot_readings(model, X, X[:, 0])
    assert len(drawn_readings(ax)) == 5000
    assert ax.get_legend().get_title().get_text() == "5,000 of 6,000 rows"
    with pytest.raises(ValueError, match="X has 6000 rows, but y has 5"):
        plots.plot_readings(model, X, X[:5, 0])


def test_plot_coefficients_keeps_names_as_text_and_marks_no_undecided_term():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({r"$\cost$": rng.normal(size=50), "a": rng.normal(size=50)})
    X["twice a"] = 2 * X["a"]
    with pytest.warns(UserWarning):
        model = IntervalRegressor().fit(X, X.sum(axis=1) + rng.normal(size=50))
    summary = model.summary()
    ax = plots.plot_coefficients(summary)
    ax.figure.draw_without_rendering()  # Mathematics would fail on that name.
    assert [text.get_text() for text in ax.get_yticklabels()] == ["intercept", *X]
    bars, points = ax.collections
    ends = np.column_stack([summary.lower, summary.upper])
    assert_allclose(np.array(bars.get_segments())[:, :, 0], ends[:2])
    assert_allclose(points.get_offsets()[:, 0], summary.estimate[:2])
    assert [text.get_position()[1] for text in ax.texts] == [2, 3]
    with pytest.raises(TypeError, match=r"model.summary\(\)"):
        plots.plot_coefficients(model)


def test_a_figure_is_stacked_for_a_phone_and_then_put_back():
    left, right = plots.panels(("x", "y"), ("x", "z"))
    figure, twin = left.figure, right.twinx()
    size = figure.get_size_inches()
    with plots._stacked(figure):
        figure.draw_without_rendering()
        assert figure.get_figwidth() < 5
        assert right.get_position().y1 < left.get_position().y0
        assert twin.get_position().bounds == right.get_position().bounds
    figure.draw_without_rendering()
    assert left.get_position().x1 < right.get_position().x0
    assert_array_equal(figure.get_size_inches(), size)
