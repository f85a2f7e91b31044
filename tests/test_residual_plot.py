"""The plots of a fit's readings, for pipelines, searches and logarithms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tolerant_learning import IntervalRegressor, TolerantRegressor, censor, plots

_rng = np.random.default_rng(0)
X = _rng.uniform(-2, 2, (200, 1))
VALUE = X[:, 0] + _rng.normal(size=len(X))
BOUNDS = censor(VALUE, -1, 2)


def points(ax):
    """The closed, open above and open below readings that were drawn."""
    return [c.get_offsets().data for c in ax.collections if len(c.get_offsets()) > 1]


def test_each_kind_of_reading_is_drawn_at_its_residual():
    y = BOUNDS.copy()
    y[0] = -np.inf, np.inf
    model = IntervalRegressor(noise="normal").fit(X, y)
    left, right = plots.plot_residuals(model, X, y).figure.axes
    both = np.column_stack([model.predict(X), model.residuals(X, y, plots._SEED)])
    kinds = [abs(VALUE - 0.5) < 1.5, VALUE >= 2, VALUE <= -1]
    for drawn, kind in zip(points(left), kinds, strict=True):
        assert_allclose(drawn, both[1:][kind[1:]])
    expected, found = np.vstack(points(right)).T
    assert_allclose(found[np.argsort(expected)], np.sort(both[1:, 1]))
    assert_allclose(np.sort(expected), stats.norm.ppf(np.arange(0.5, 199) / 199))


def test_the_trend_shows_each_groups_own_spread():
    group = np.repeat([0.0, 1.0], 300)
    y = group + (1 + 2 * group) * np.random.default_rng(0).normal(size=len(group))
    model = IntervalRegressor(noise="normal").fit(group[:, None], y)
    mean, _, upper = plots.plot_residuals(model, group[:, None], y).lines
    assert_allclose(
        mean.get_xydata(), [[part.mean(), 0] for part in np.split(y, 2)], atol=1e-6
    )
    spreads = [part.std() / model.sigma_ for part in np.split(y, 2)]
    assert_allclose(upper.get_ydata(), spreads, rtol=0.02)


@pytest.mark.parametrize("plot", [plots.plot_residuals, plots.plot_readings])
def test_a_search_over_a_pipeline_is_drawn_as_its_last_step(plot):
    frame = pd.DataFrame({"note": "text", "x": X[:, 0]})
    scale = make_column_transformer((StandardScaler(), ["x"]))
    pipeline = make_pipeline(scale, make_pipeline(IntervalRegressor(step=1)))
    search = GridSearchCV(pipeline, {}, cv=2).fit(frame, VALUE.round())
    plain = IntervalRegressor(step=1).fit(X, VALUE.round())
    found, expected = plot(search, frame, VALUE.round()), plot(plain, X, VALUE.round())
    assert_allclose(found.dataLim.get_points(), expected.dataLim.get_points(), 1e-5)


def test_a_model_of_the_logarithm_is_drawn_on_its_own_scale():
    model = IntervalRegressor(noise="normal", log=True).fit(X, np.exp(BOUNDS))
    plain = IntervalRegressor(noise="normal").fit(X, BOUNDS)
    found = plots.plot_residuals(model, X, np.exp(BOUNDS))
    assert found.get_xscale() == "log"
    expected = points(plots.plot_residuals(plain, X, BOUNDS))
    for drawn, (at, residual) in zip(
        points(found), map(np.transpose, expected), strict=True
    ):
        assert_allclose(drawn, np.column_stack([np.exp(at), residual]), atol=1e-5)
    for residuals in (False, True):
        found = plots.plot_readings(model, X, np.exp(BOUNDS), residuals=residuals)
        expected = plots.plot_readings(plain, X, BOUNDS, residuals=residuals)
        assert found.get_xscale() == found.get_yscale() == "log"
        for line, other in zip(found.lines, expected.lines, strict=True):
            assert_allclose(np.log(line.get_xydata()), other.get_xydata(), atol=1e-5)


def test_a_model_with_no_noise_is_sent_to_the_other_plot():
    with pytest.raises(TypeError, match="plot_readings"):
        plots.plot_residuals(TolerantRegressor().fit(X, VALUE), X, VALUE)


def test_a_model_with_no_features():
    model = IntervalRegressor().fit(None, BOUNDS)
    drawn = np.vstack(points(plots.plot_residuals(model, None, BOUNDS)))
    assert_allclose(drawn[:, 0], np.full(len(BOUNDS), model.intercept_))


def test_a_right_model_of_data_from_the_usual_seed_shows_no_trend():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 1))
    y = censor(x[:, 0] + rng.normal(size=len(x)), lower=0)
    model = IntervalRegressor(noise="normal").fit(x, y)
    means = plots.plot_residuals(model, x, y).lines[0].get_ydata()
    assert abs(means).max() < 4 / np.sqrt(len(x) / len(means))
