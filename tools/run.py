"""Run a notebook's cells in this process, against the exported package."""

import importlib
import linecache
import sys
import types
from collections.abc import Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from tools.book import directives


class Session:
    """The variables of the notebook at `path`, as its cells are run one by one."""

    def __init__(self, path: Path) -> None:
        # Dataclasses and pickle look their module up by name.
        module = types.ModuleType("notebook_under_test")
        sys.modules[module.__name__] = module
        self.path, self.variables = path, vars(module)
        self.exported: dict[str, Any] = {}
        self.cells_run = 0

    def run(self, source: str) -> None:
        self.cells_run += 1
        found = directives(source)
        if target := found.get("default_exp"):
            module = importlib.import_module(f"tolerant_learning.{target}")
            self.exported = {k: v for k, v in vars(module).items() if k[:2] != "__"}
        name = f"{self.path.name}, cell {self.cells_run}"
        # So that a traceback can quote the cell.
        linecache.cache[name] = len(source), None, source.splitlines(True), name
        with chdir(self.path.parent):
            exec(compile(source, name, "exec"), self.variables)
        if found.keys() & {"export", "exports", "exporti"}:
            # Later cells must exercise what users import, not the inline copy.
            for name in self.exported.keys() & self.variables:
                self.variables[name] = self.exported[name]
        plt.close("all")


def run_cells(path: Path, sources: Iterable[str]) -> dict[str, Any]:
    """Run `sources` as the code cells of `path`, and return their variables."""
    session = Session(path)
    for source in sources:
        session.run(source)
    return session.variables
