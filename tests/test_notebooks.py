"""Run every notebook's cells against the exported package, and then its sliders."""

from numbers import Real

import numpy as np
import pytest

from tolerant_learning.plots import new_axes
from tolerant_learning.widgets import Explorer, explore
from tools.book import NBS, cells, needs_torch, notebooks, page_name
from tools.run import run_cells

PAGES = [
    pytest.param(
        path, id=page_name(path), marks=[pytest.mark.needs_torch] * needs_torch(path)
    )
    for path in notebooks()
]


@pytest.fixture
def explorers(monkeypatch):
    """Every `Explorer` that gets made, even if its variable is used again."""
    made, initialise = [], Explorer.__init__

    def record(self, *arguments):
        initialise(self, *arguments)
        made.append((self, contents(self.figure)))

    monkeypatch.setattr(Explorer, "__init__", record)
    return made


def contents(figure):
    """The words and the numbers in a figure."""
    words, numbers = [], [np.empty(0)]
    for ax in figure.axes:
        words += [ax.get_title(), *(text.get_text() for text in ax.texts)]
        numbers += [line.get_xydata() for line in ax.lines]
        numbers += [image.get_array() for image in ax.images]
        numbers += [patch.get_patch_transform().get_matrix() for patch in ax.patches]
        numbers += [shapes.get_offsets() for shapes in ax.collections]
        numbers += [path.vertices for s in ax.collections for path in s.get_paths()]
    return words, np.concatenate([np.ravel(part) for part in numbers])


def check_slider(explorer, first):
    start = [slider.value for slider in explorer.sliders.values()]
    np.testing.assert_equal(
        contents(explorer.figure_at(*start)),
        first,
        f"After the last cell, {list(explorer.sliders)} draws another picture.",
    )
    for name, slider in explorer.sliders.items():
        numbers = [value for _, value in slider.options if isinstance(value, Real)]
        assert numbers == sorted(numbers), f"{name!r} must run from low to high."
        before = explorer.figure
        slider.index = 0 if slider.index else len(slider.options) - 1
        assert explorer.figure is not before


@pytest.mark.parametrize("path", PAGES)
def test_cells_pass_and_sliders_still_draw(path, explorers, monkeypatch):
    run_cells(path, [cell.source for cell in cells(path, "code")])
    monkeypatch.chdir(path.parent)
    for explorer, first in explorers:
        if explorer._caption:  # The others are not shown.
            check_slider(explorer, first)


def test_a_slider_whose_data_a_later_cell_replaces_is_caught(explorers):
    slider = """
from tolerant_learning import plots, widgets
y = [1, 2]
widgets.explore(lambda k: plots.new_axes("x", "y").plot(y)[0].axes, {"k": [0, 1]})
"""
    run_cells(NBS / "index.ipynb", [slider, "y = [3, 4]"])
    with pytest.raises(AssertionError, match="draws another picture"):
        check_slider(*explorers[0])


def test_a_slider_that_runs_from_high_to_low_is_caught(explorers):
    explore(lambda k: new_axes("x", "y"), {"k": [1, 0.1]})
    with pytest.raises(AssertionError, match="from low to high"):
        check_slider(*explorers[0])
