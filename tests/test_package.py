"""What the whole package promises: a light import, true docstrings, old pickles."""

import doctest
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import tolerant_learning

PICKLES = sorted((Path(__file__).parent / "pickles").glob("*.pkl"))


def test_importing_loads_nothing_heavy():
    script = "import sys, tolerant_learning; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sklearn" in loaded
    assert not {"cvxpy", "matplotlib", "ipywidgets", "fastcore", "nbdev"} & set(loaded)


def test_the_examples_in_docstrings_run():
    runner = doctest.DocTestRunner()
    for name in tolerant_learning.__all__:
        for example in doctest.DocTestFinder().find(getattr(tolerant_learning, name)):
            runner.run(example)
    assert runner.tries > 0 and runner.failures == 0


def test_every_fitted_class_has_a_stored_example():
    stored = {type(r[0]) for path in PICKLES for r in pickle.loads(path.read_bytes())}
    public = (getattr(tolerant_learning, name) for name in tolerant_learning.__all__)
    assert {c for c in public if hasattr(c, "fit") or hasattr(c, "at")} <= stored


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: path.stem)
def test_stored_objects_answer_as_they_did(path):
    """Each record is an object, a method's name, its argument and what it returned."""
    for stored, method, argument, answer in pickle.loads(path.read_bytes()):
        found = getattr(stored, method)(argument)
        found = found.to_frame() if method == "summary" else found[0]
        assert_allclose(found, answer, atol=1e-9)
