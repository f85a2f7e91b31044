"""The package's imports run one way, and everything that is saved is checked."""

import ast
import re
import sys
from configparser import ConfigParser
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import pytest

from tools.book import ROOT, cells, notebooks

PACKAGE = ROOT / "tolerant_learning"
MODULES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
PLUMBING = {"_checks", "_data", "_jobs", "_migrations", "_readings", "_scaling"}
# What each part may import, besides itself and the plumbing.
BAND = {"linalg", "band"}
MAY_IMPORT = {
    "linalg": set(),
    "band": BAND,
    "path": BAND,
    "theory": BAND | {"path"},
    "inference": {"linalg"},
    "interval": {"linalg", "inference"},
    "regression": BAND | {"path", "theory", "inference", "interval"},
    "stability": set(),
    "network": {"stability"},
    "torch": set(),
    "datasets": set(),
    "plots": {"inference", "interval"},
    "widgets": {"plots"},
}
each_module = pytest.mark.parametrize(
    "path", MODULES, ids=lambda path: path.relative_to(PACKAGE).as_posix()
)


def imports(source, package=""):
    """The full name of everything that `source` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    return [name.split(".") for name in imports(path.read_text("utf-8"), package)]


def declared(*keys):
    settings = ConfigParser()
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    entries = " ".join(settings["DEFAULT"][key] for key in keys).split()
    return {re.split("[<>=]", entry)[0].replace("_", "-") for entry in entries}


@pytest.fixture(scope="module")
def providers():
    return packages_distributions()


def undeclared(names, distributions, providers):
    """Those of the top-level `names` that none of the `distributions` provides."""
    return {
        name
        for name in set(names) - sys.stdlib_module_names - {PACKAGE.name}
        if not distributions
        & {found.lower().replace("_", "-") for found in providers.get(name, [name])}
    }


@each_module
def test_imports_run_one_way(path):
    part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    used = {name[1] for name in imports_of(path) if name[0] == PACKAGE.name}
    assert used - PLUMBING - {part} <= MAY_IMPORT.get(part, set())


@each_module
def test_nothing_private_comes_from_scikit_learn(path):
    names = [".".join(name) for name in imports_of(path) if name[0] == "sklearn"]
    assert [name for name in names if "._" in name] == []


def test_the_package_declares_what_it_imports(providers):
    names = {name[0] for path in MODULES for name in imports_of(path)}
    # Only `Summary.to_frame` imports pandas, for those who have it.
    missing = undeclared(
        names, declared("requirements", "torch_requirements"), providers
    )
    assert missing <= {"pandas"}


def test_the_pages_and_tools_declare_what_they_import(providers):
    folders = [ROOT / name for name in ("benchmarks", "tests", "tools")]
    scripts = [path for folder in folders for path in folder.rglob("*.py")]
    names = {name[0] for path in scripts for name in imports_of(path)}
    for path in notebooks():
        for cell in cells(path, "code"):
            names |= {name.partition(".")[0] for name in imports(cell.source)}
    ours = {path.stem for path in [*folders, *(ROOT / "tests").rglob("*.py")]}
    extras = [f"{extra}_requirements" for extra in ("torch", "dev", "bench")]
    missing = undeclared(names - ours, declared("requirements", *extras), providers)
    assert missing <= {"liblinear"}  # From liblinear-official, if that is installed.


def test_some_test_names_each_saved_result():
    tests = "\n".join(p.read_text("utf-8") for p in (ROOT / "tests").rglob("*.py"))
    results = {path.name for path in (ROOT / "benchmarks" / "results").iterdir()}
    results.discard("machine.csv")  # It describes the hardware, and holds no result.
    assert sorted(name for name in results if name not in tests) == []
