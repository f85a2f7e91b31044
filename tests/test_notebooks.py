"""Run every notebook's cells against the exported package."""

import importlib
import re
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

NBS = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted([*NBS.glob("*.ipynb"), *NBS.glob("[!._]*/*.ipynb")])
each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda path: path.relative_to(NBS).as_posix()
)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@each_notebook
def test_cells_pass_against_the_exported_module(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    notebook = types.ModuleType("notebook_under_test")
    # Dataclasses look their module up by name.
    monkeypatch.setitem(sys.modules, notebook.__name__, notebook)
    exported = {}
    for number, cell in enumerate(code_cells(path), 1):
        if target := re.match(r"#\| ?default_exp (\S+)", cell.source):
            module = importlib.import_module(f"tolerant_learning.{target[1]}")
            exported = {k: v for k, v in vars(module).items() if not k.startswith("__")}
        exec(
            compile(cell.source, f"{path.name}, cell {number}", "exec"), vars(notebook)
        )
        if re.match(r"#\| ?export", cell.source):
            # Later cells must exercise what users import, not the inline copy.
            vars(notebook).update(
                {k: exported[k] for k in exported.keys() & vars(notebook)}
            )
        plt.close("all")


@each_notebook
def test_stored_outputs_are_clean(path):
    for cell in code_cells(path):
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert "text/html" not in output.get("data", {})
        if re.search(r"^\w+ = explore\(", cell.source, re.MULTILINE):
            assert any("image/png" in out.get("data", {}) for out in cell.outputs)


@each_notebook
def test_the_first_cell_is_only_a_title(path):
    # nbdev turns this cell into the page's header, and drops anything else in it.
    assert re.fullmatch(r"# .+\n\n> .+", nbformat.read(path, 4).cells[0].source.strip())


@each_notebook
def test_every_slider_is_driven(path):
    source = "\n".join(cell.source for cell in code_cells(path))
    sliders = re.findall(r"^(\w+) = explore\(", source, re.MULTILINE)
    assert not re.search(r"^explore\(", source, re.MULTILINE)
    assert [name for name in sliders if f"{name}.figure_at(" not in source] == []
