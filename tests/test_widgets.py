"""Sliders, tables and claims. tests/browser has the sliders in JupyterLab."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from tolerant_learning._book import claim
from tolerant_learning.plots import new_axes
from tolerant_learning.widgets import explore, table


def draw(*values):
    ax = new_axes("x", "y")
    ax.set_title(str(values))
    return ax


def test_in_a_script_a_slider_is_a_caption_and_an_open_figure(capsys):
    slider = explore(draw, {"τ": [0.1, 0.2]}, caption="Why?", start={"τ": 0.2})
    assert capsys.readouterr().out == "Why? (Shown at τ = 0.2.)\n"
    assert plt.gcf() is slider.figure


def test_figure_at_moves_nothing():
    slider = explore(draw, {"a": [1, 2], "b": ["x", "y"]})
    assert slider.figure_at(2, "y").axes[0].get_title() == "(2, 'y')"
    assert slider.figure.axes[0].get_title() == "(1, 'x')"
    assert [control.value for control in slider.sliders.values()] == [1, "x"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: explore(draw, {"σ": [0.5]}).figure_at(0.6), "'σ' has no value 0.6"),
        (lambda: explore(draw, {"σ": [1]}).figure_at(1, 2), r"each of \['σ'\]"),
        (lambda: explore(draw, {"σ": [1]}, start={"s": 1}), "start names 's'"),
        (lambda: explore(draw, {"σ": []}), "'σ' has no values"),
        (lambda: explore(lambda value: None, {"σ": [1]}), "must return a Figure"),
        (lambda: table({"a": [1, 2], "b": [1]}), "differ in length"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_table_is_text_in_a_script_and_markdown_in_a_notebook(capsys):
    shown = table({"item": ["$5 | <b>", "total"], "share": [1 / 3, 12345.6]})
    text = "item      share\n--------  ------\n$5 | <b>  0.333\ntotal     12,300"
    assert capsys.readouterr().out.strip() == str(shown) == text
    assert "| total | 12,300 |" in shown.data and "<b>" not in shown.data


@pytest.mark.parametrize(
    ("values", "start", "nearest"),
    [
        ([1, 2], 3, 2),
        (np.arange(4, 9), 0.5, 4),
        (np.linspace(0, 0.5, 3, dtype=np.float32), 0.3, 0.25),
        ([0.1, 1.0, "auto"], 0.7, 1.0),
        ([1.0, np.inf], np.inf, np.inf),
    ],
)
def test_a_slider_starts_at_the_nearest_value(values, start, nearest):
    slider = explore(draw, {"σ": values}, start={"σ": start})
    assert slider.sliders["σ"].value == nearest


def test_a_word_has_no_nearest_value():
    with pytest.raises(ValueError, match="'noise' has no value t. It has normal"):
        explore(draw, {"noise": ["normal"]}, start={"noise": "t"})


def test_a_claim_tells_a_failed_check_from_a_crashed_one(monkeypatch, capsys):
    monkeypatch.setenv("IN_TEST", "")
    exec("with claim('all is well'):\n  assert True\n  assert False", {"claim": claim})
    failed = "The text says that all is well, but your run differs (line 3).\n"
    assert capsys.readouterr().out == failed
    with claim("all is well"):
        explore(draw, {"τ": [0.5]}).figure_at(0.6)
    crashed = capsys.readouterr().out
    assert "Could not check that all is well" in crashed and "differs" not in crashed
    assert "ValueError: The slider 'τ' has no value 0.6" in crashed


@pytest.mark.parametrize("error", [AssertionError, KeyError])
def test_in_a_test_a_claim_raises(error):
    with pytest.raises(error, match="claims that all is well"), claim("all is well"):
        raise error
