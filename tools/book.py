"""The book's notebooks, their order, and what a reader sees of them."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode

ROOT = Path(__file__).parents[1]
NBS = ROOT / "nbs"
NEXT = re.compile(r"Next: \[(.+)\]\((\S+)\)")


def quarto_config() -> dict[str, Any]:
    return yaml.safe_load((NBS / "_quarto.yml").read_text(encoding="utf-8"))


def pages_under(entry: dict[str, Any], folder: Path) -> list[Path]:
    """The notebooks in `folder` that an entry of the sidebar stands for."""
    contents = entry.get("href") or entry["contents"]
    if isinstance(contents, str):
        return sorted(folder.glob(contents))
    return [path for inner in contents for path in pages_under(inner, folder)]


def notebooks() -> list[Path]:
    """Every notebook, in the order of the site's sidebar."""
    return pages_under(quarto_config()["website"]["sidebar"], NBS)


def page_name(path: Path) -> str:
    return path.relative_to(NBS).as_posix()


def page_address(path: Path) -> str:
    """Where the site puts a notebook. nbdev drops the number from its name."""
    name = re.sub(r"^\d\w*?_", "", path.stem)
    return page_name(path.with_name(f"{name}.html"))


@cache
def cells(path: Path, kind: str | None = None) -> list[NotebookNode]:
    every = nbformat.reads(path.read_text(encoding="utf-8"), 4).cells
    return [cell for cell in every if kind in (None, cell.cell_type)]


def directives(source: str) -> dict[str, str]:
    """The `#| name` and `#| name: value` lines of a cell."""
    return dict(re.findall(r"^#\| *([\w-]+):? *(.*)", source, re.MULTILINE))


def visible_code(path: Path, folded: bool = True) -> str:
    """What a reader gets by copying a page's code, with or without the `folded`."""
    unseen = {"hide", "echo"} if folded else {"hide", "echo", "export", "code-fold"}
    sources = (cell.source for cell in cells(path, "code"))
    return "\n\n".join(s for s in sources if not directives(s).keys() & unseen)


def needs_torch(path: Path) -> bool:
    imports = r"^\s*(from|import) (tolerant_learning(\.| import ))?torch\b"
    return any(re.search(imports, c.source, re.MULTILINE) for c in cells(path, "code"))
