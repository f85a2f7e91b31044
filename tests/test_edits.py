"""The tool that edits pages as a learner would, and a sample of its edits."""

import pytest

from tools.book import NBS, cells
from tools.edits import edits, outcomes

# Python warns of forking beside threads, and pytest-xdist has one that only listens.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
PAGE = NBS / "index.ipynb"


@pytest.mark.parametrize(
    ("source", "edited"),
    [
        ("default_rng(0)", ["default_rng(2)"]),
        ("τ, tau = 1, 0.3", ["τ, tau = 1, 0.6"]),
        ("def f(x, noise=0): pass", ["def f(x, noise=0.1): pass"]),
        ("noise = 0", ["noise = 0.1"]),
        ("fit(ridge=0.5)", ["fit(ridge=5.0)", "fit(ridge=0)"]),
        ("summary(level=0.9)", ["summary(level=0.5)"]),
        ("fit(method='ml')", ["fit(method='adjusted')"]),
        ("linspace(0, 3, 8)", ["linspace(0, 1.5, 8)", "linspace(0, 3, 10)"]),
        (
            "explore(f, {'k': [1,\n2]})",
            [f"explore(f, {{'k': list([1, 2])[{part}]}})" for part in (":2", "-2:")],
        ),
        ("ax.plot(x, alpha=0.5)", []),
        ("#| hide\ntau = 1", []),
    ],
)
def test_each_kind_of_edit_is_found(source, edited):
    assert [edit.source for edit in edits([source])] == edited


@pytest.mark.parametrize(
    ("later_cell", "verdict", "words"),
    [
        ("y = tau + 1", "ran", ""),
        ("with claim('τ is 1'): assert tau == 1", "ran", ""),
        ("assert tau == 1", "fault", "cell 3: assert tau == 1"),
        ("if tau > 1:\n  raise ValueError('Too wide.')", "refused", "Too wide."),
        ("low, high = [tau]", "fault", "not enough values"),
    ],
)
def test_an_edit_is_judged(later_cell, verdict, words):
    sources = ["from tolerant_learning._book import claim", "tau = 1", later_cell]
    ((_, outcome),) = outcomes(PAGE, sources, list(edits(sources)), limit=60)
    assert outcome.verdict == verdict and words in outcome.detail


def test_a_run_that_never_ends_is_a_fault():
    sources = ["tau = 1", "while tau > 1: pass"]
    ((_, outcome),) = outcomes(PAGE, sources, list(edits(sources)), limit=0.1)
    assert outcome == ("fault", "No end in 0.1 s.")


def test_one_edit_does_not_reach_the_next():
    sources = ["seen = []", "tau = 1; sigma = 1", "seen += [1]; assert seen == [1]"]
    tried = outcomes(PAGE, sources, list(edits(sources)), limit=60)
    assert [outcome.verdict for _, outcome in tried] == ["ran", "ran"]


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [("tutorials/01_*", "level"), ("band/01_*", "size"), ("toolkit/03_*", "slider")],
)
def test_a_learners_edit_ends_in_no_traceback(pattern, kind):
    (path,) = NBS.glob(pattern)
    sources = [cell.source for cell in cells(path, "code")]
    edit = next(edit for edit in edits(sources) if edit.kind == kind)
    assert list(outcomes(path, sources, [edit], limit=600)) == [(edit, ("ran", ""))]
