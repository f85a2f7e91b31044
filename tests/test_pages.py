"""What every page of the book must obey, as far as reading it can tell."""

import os
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tools.book import (
    NBS,
    NEXT,
    cells,
    directives,
    notebooks,
    page_address,
    page_name,
    visible_code,
)
from tools.generators import borrowed_generators

each_page = pytest.mark.parametrize("path", notebooks(), ids=page_name)
TUTORIALS = sorted(NBS.glob("tutorials/*.ipynb"))
TEACHING_FOLDERS = {"tutorials", "band", "theory", "numerics", "toolkit"}


def title(path):
    return cells(path)[0].source.splitlines()[0].removeprefix("# ")


def draws(cell):
    return any("image/png" in output.get("data", {}) for output in cell.outputs)


def first_line(cell):
    return next((line for line in cell.source.splitlines() if line[:2] != "#|"), "")


def test_every_notebook_is_in_the_sidebar():
    everywhere = [*NBS.glob("*.ipynb"), *NBS.glob("[!._]*/*.ipynb")]
    assert sorted(notebooks()) == sorted(everywhere)


def test_no_two_pages_share_an_address():
    addresses = Counter(map(page_address, notebooks()))
    assert [address for address, count in addresses.items() if count > 1] == []


@each_page
def test_the_first_cell_is_only_a_title(path):
    # nbdev turns this cell into the page's header, and drops anything else in it.
    assert re.fullmatch(r"# .+\n\n> .+", cells(path)[0].source.strip())


@each_page
def test_stored_outputs_are_clean(path):
    for cell in cells(path, "code"):
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert "text/html" not in output.get("data", {})
        if re.search(r"^\w+ = [\w.]*explore\(", cell.source, re.MULTILINE):
            assert draws(cell), "Store the slider as a picture: `make notebooks`."


@each_page
def test_every_slider_has_a_check(path):
    source = "\n".join(cell.source for cell in cells(path, "code"))
    sliders = re.findall(r"^(\w+) = [\w.]*explore\(", source, re.MULTILINE)
    assert not re.search(r"^[\w.]*explore\(", source, re.MULTILINE)
    assert [name for name in sliders if f"{name}.figure_at(" not in source] == []


@each_page
def test_every_figure_is_described(path):
    figures = [cell for cell in cells(path, "code") if draws(cell)]
    bare = [c for c in figures if not directives(c.source).keys() & {"fig-alt", "hide"}]
    assert not [first_line(cell) for cell in bare], "These cells need `#| fig-alt`."


@each_page
def test_only_reference_pages_keep_code_from_the_reader(path):
    unseen = [c for c in cells(path, "code") if "echo" in directives(c.source)]
    if not page_name(path).startswith(("index", "reference/")):
        assert not [first_line(cell) for cell in unseen], "Use `#| code-fold: true`."


def assert_each_is_whole(scripts, folder):
    for path, code in scripts.items():
        script = folder / f"{path.parent.name}-{path.stem}.py"
        script.write_text(code, encoding="utf-8")
    rules = "F821,F404"  # An undefined name; a late import from __future__.
    options = ["--isolated", "--no-cache", "--output-format=concise", "--select", rules]
    command = [sys.executable, "-m", "ruff", "check", *options]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_visible_code_needs_nothing_hidden(tmp_path):
    assert_each_is_whole({path: visible_code(path) for path in notebooks()}, tmp_path)


def test_a_tutorials_open_code_needs_no_fold(tmp_path):
    scripts = {path: visible_code(path, folded=False) for path in TUTORIALS}
    assert_each_is_whole(scripts, tmp_path)


@pytest.mark.parametrize("path", TUTORIALS, ids=page_name)
def test_a_tutorial_links_to_the_api(path):
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    assert re.search(r"\]\(\.\./reference/\d+_api\.ipynb", prose)


@each_page
def test_only_a_results_page_imports_benchmarks_and_it_says_so(path):
    code = "\n".join(cell.source for cell in cells(path, "code"))
    imports = re.search(r"^\s*(from|import) benchmarks\b", code, re.MULTILINE)
    # The front page is the README, whose first lines are for getting started.
    if imports and page_name(path) != "index.ipynb":
        teaches = path.parent.name in TEACHING_FOLDERS or "default_exp" in code
        assert not teaches, "A teaching chapter runs without benchmarks/."
        opening = " ".join(cell.source for cell in cells(path, "markdown")[:2])
        assert "`benchmarks" in opening, "Name `benchmarks/` in the first lines."


@each_page
def test_running_a_cell_again_draws_the_same_numbers(path):
    code = cells(path, "code")
    borrowed = borrowed_generators([cell.source for cell in code])
    faults = [f"{name} in `{first_line(code[k])}`" for k, name in borrowed]
    assert not faults, "Each of these cells needs its own seeded generator."
    assert not [first_line(cell) for cell in code if "default_rng()" in cell.source]


@pytest.mark.parametrize(
    ("cell", "borrows"),
    [
        ("y = rng.normal()", True),
        ("y = [rng.normal() for _ in range(3)]", True),
        ("y = mean_noise()", True),
        ("y = rng.normal()\nrng = np.random.default_rng(1)", True),
        ("y = torch.randn(3)", True),
        ("rng = np.random.default_rng(1)\ny = mean_noise()", False),
        ("def draw(rng): return rng.normal()\ny = draw(default_rng(1))", False),
        ("def draw():\n rng = default_rng(1)\n return rng.normal()\ndraw()", False),
        ("torch.manual_seed(0)\ny = torch.randn(3)", False),
    ],
)
def test_a_borrowed_generator_is_caught(cell, borrows):
    first = "m, rng = 5, np.random.default_rng(0)\nx = rng.normal(size=m)"
    helpers = "def noise(): return rng.normal()\ndef mean_noise(): return noise() / 2"
    found = [index for index, _ in borrowed_generators([first, helpers, cell])]
    assert found == [2] * borrows


@each_page
def test_links_lead_somewhere(path):
    texts = [cell.source for cell in cells(path, "markdown")]
    for cell in cells(path, "code"):
        texts += [out.get("data", {}).get("text/markdown", "") for out in cell.outputs]
    prose = re.sub(r"(`+|\$\$?).+?\1", "", "\n".join(texts), flags=re.DOTALL)
    links = [urlsplit(link) for link in re.findall(r"\]\(([^()\s]+)\)", prose)]
    files = [unquote(link.path) for link in links if not link.scheme]
    assert [file for file in files if not (path.parent / file).exists()] == []


def test_each_notebook_ends_with_a_link_to_the_next():
    for path, following in pairwise(notebooks()):
        last = cells(path)[-1]
        link = NEXT.fullmatch(last.source.strip())
        assert link and last.cell_type == "markdown", page_name(path)
        relative = os.path.relpath(following, path.parent).replace(os.sep, "/")
        assert link.groups() == (title(following), relative), page_name(path)
