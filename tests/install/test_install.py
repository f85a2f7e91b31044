"""Install as a user would, and run what the pages show. This fetches packages."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import PathDistribution

import pytest

from tools.book import NBS, ROOT, cells, directives, needs_torch, visible_code

TUTORIALS = [p for p in sorted(NBS.glob("tutorials/*.ipynb")) if not needs_torch(p)]
# Nothing may reach the checkout, and no outer make may pass on its settings.
OUTER = {"PYTHONPATH", "IN_TEST", "MAKEFLAGS"}
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in OUTER}


def run(folder, *command, succeeds=True, **variables):
    result = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT | {"MPLBACKEND": "Agg"} | variables,
        capture_output=True,
        text=True,
    )
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result


def copy_of_the_checkout(folder):
    listed = run(ROOT, "git", "ls-files", "-co", "--exclude-standard").stdout
    for name in listed.splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the sdist, and the wheel that was built from it."""
    source = copy_of_the_checkout(tmp_path_factory.mktemp("source"))
    run(source, sys.executable, "-m", "build")
    return source / "dist"


@pytest.fixture(scope="module")
def python(built):
    """A Python that has the wheel, what that requires, and nothing else."""
    run(built, sys.executable, "-m", "venv", "venv")
    run(built, "venv/bin/python", "-m", "pip", "install", *built.glob("*.whl"))
    return built / "venv" / "bin" / "python"


def test_the_sdist_ships_no_tests(built):
    with tarfile.open(*built.glob("*.tar.gz")) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert "settings.ini" in names
    assert [name for name in names if name.startswith("tests")] == []


def test_the_wheel_names_every_licence_and_holds_its_text(built):
    wheel = zipfile.Path(*built.glob("*.whl"))
    (info,) = (path for path in wheel.iterdir() if path.suffix == ".dist-info")
    distribution = PathDistribution(info)
    assert distribution.metadata["License-Expression"] == "Apache-2.0 AND GPL-3.0-only"
    texts = {
        name.rpartition("/")[2]: (info / "licenses" / name).read_text("utf-8")
        for name in distribution.metadata.get_all("License-File")
    }
    assert re.match(r"\s*Apache License\s+Version 2.0", texts["LICENSE"])
    assert re.match(r"\s*GNU GENERAL PUBLIC LICENSE\s+Version 3", texts["COPYING"])

    # Whatever is not our code has an entry, with a licence that allows the GPL-3.
    entries = dict(part.split("\n", 1) for part in texts["CREDITS.md"].split("\n## "))
    held = [path for path in distribution.files if path.parts[0] != info.name]
    others = {path.name for path in held if path.suffix not in (".py", ".typed")}
    tables = others - texts.keys()
    assert tables
    for name in tables:
        entry = " ".join(entries[name.removesuffix(".csv")].split())
        assert re.search(r"\((GPL-3( or later)?|GPL-2 or (later|GPL-3))\)", entry), name


def test_the_install_is_plain(python, tmp_path):
    script = """
from importlib.resources import files
from importlib.util import find_spec

assert not any(map(find_spec, ["nbdev", "fastcore", "pandas", "torch"]))
assert "site-packages" in files("tolerant_learning").parts
assert (files("tolerant_learning") / "py.typed").is_file()
"""
    run(tmp_path, python, "-c", script)


def test_the_readmes_example_runs(python, tmp_path):
    extras = install_beside(["pandas"], python, tmp_path)
    demo = ROOT / "tools" / "demo.py"
    assert run(tmp_path, python, demo, "plot.png", PYTHONPATH=extras).stderr == ""
    assert (tmp_path / "plot.png").exists()


def install_beside(names, python, folder):
    """Return a path to these packages, and leave the plain install plain."""
    if names:
        run(folder, python, "-m", "pip", "install", "--prefix", folder, *names)
    return os.pathsep.join(map(str, folder.glob("lib/*/site-packages")))


def install_what_the_page_asks_for(path, python, folder):
    """Follow a `pip install` in its opening."""
    names = re.search(r"`pip install ([\w ]+)`", cells(path, "markdown")[1].source)
    return install_beside(names[1].split() if names else [], python, folder)


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_runs_as_a_script_and_prints_its_tables(path, python, tmp_path):
    (tmp_path / "tutorial.py").write_text(visible_code(path), encoding="utf-8")
    extras = install_what_the_page_asks_for(path, python, tmp_path)
    result = run(tmp_path, python, "tutorial.py", PYTHONPATH=extras)
    assert result.stderr == "" and "object>" not in result.stdout
    printed = " ".join(result.stdout.split())
    for cell in cells(path, "code"):
        if "hide" in directives(cell.source):
            continue
        for output in cell.outputs:
            data = output.get("data", {})
            if "| --" in data.get("text/markdown", "").replace(":", ""):
                heading = data["text/plain"].splitlines()[0]
                assert " ".join(heading.split()) in printed


def test_make_demo_survives_a_space_and_too_old_a_python(tmp_path):
    clone = copy_of_the_checkout(tmp_path / "my projects" / "a clone")
    old = tmp_path / "old-python"
    pretend = "import sys; sys.version_info = (3, 9, 0); exec(sys.argv[2])"
    old.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}" "$@"\n')
    old.chmod(0o755)
    refusal = run(clone, "make", "demo", f"PYTHON={old}", succeeds=False)
    assert "needs Python 3.11 or later" in refusal.stdout
    assert not (clone / ".venv").exists()

    (clone / ".venv" / "bin").mkdir(parents=True)  # As that Python might have left it.
    shutil.copy(old, clone / ".venv" / "bin" / "python")
    run(clone, "make", "demo", f"PYTHON={sys.executable}")
    assert (clone / "build" / "demo.png").exists()
    assert not list(clone.glob(".venv/lib/*/site-packages/torch"))
