"""Stage the site for Quarto: `python -m tools.site FOLDER [NOTEBOOK ...]`.

The stored notebooks show each slider as a still picture, and each figure at one width.
The site needs every frame at two, so it is rendered from a copy that is executed anew.
"""

import ast
import json
import re
import shutil
import sys
from base64 import b64decode
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import nbformat
import yaml
from execnb.nbio import read_nb, write_nb
from joblib import Parallel, delayed
from nbdev.processors import FilterDefaults
from nbformat import NotebookNode
from PIL import Image

from tolerant_learning.plots import _PHONE
from tools.book import NBS, NEXT, directives, notebooks, pages_under, quarto_config
from tools.execute import execute
from tools.pictures import PICTURES


def only_imports(cell: NotebookNode) -> bool:
    statements = ast.parse(cell.source).body
    return bool(statements) and all(
        isinstance(statement, ast.Import | ast.ImportFrom) for statement in statements
    )


def fold_summary(cell: NotebookNode) -> str | None:
    """What to call the fold of imports, an `export` cell or set-up code."""
    found, statements = directives(cell.source), ast.parse(cell.source).body
    if not statements or found.keys() & {"hide", "echo", "code-summary"}:
        return None
    if only_imports(cell):
        exported = found.keys() & {"export", "exports", "exporti"}
        return "Imports of the module" if exported else "Imports of this page"
    if found.keys() & {"export", "exporti"}:
        names = [f"<code>{s.name}</code>" for s in statements if hasattr(s, "name")]
        return f"Source of {', '.join(names)}" if names else "Source"
    if found.get("code-fold") == "true":
        return "Code for the picture" if "fig-alt" in found else "Code"
    return None


def fold(code: list[NotebookNode], tutorial: bool) -> None:
    """Fold cells, but not the imports of a tutorial, which is there to be copied."""
    used = set()
    for cell in code:
        summary = fold_summary(cell)
        # Imports further down a page were put there to be seen.
        if not summary or only_imports(cell) and (tutorial or summary in used):
            continue
        used.add(summary)
        rest = re.sub(r"(?m)^#\| *(exporti?|code-fold:.*)\n", "", cell.source)
        marks = f"#| code-fold: true\n#| code-summary: {json.dumps(summary)}"
        cell.source = f"{marks}\n{rest}"


def raw_html(html: str) -> NotebookNode:
    # As Markdown, since Quarto answers an HTML output by fetching jQuery.
    data = {"text/markdown": f"``````{{=html}}\n{html}\n``````"}
    return nbformat.v4.new_output("display_data", data)


def picture(images: dict[str, str], alt: str, stem: Path) -> NotebookNode:
    """Save a figure's two images, and let the browser choose between them."""
    links, sizes = {}, {}
    for layout, encoded in images.items():
        content = b64decode(encoded)
        file = stem.with_name(f"{stem.name}-{layout}.webp")
        file.write_bytes(content)
        width, height = Image.open(BytesIO(content)).size
        links[layout] = file.name
        sizes[layout] = f'width="{width // 2}" height="{height // 2}"'
    return raw_html(
        f'<picture><source media="{_PHONE}" srcset="{links["narrow"]}" '
        f'{sizes["narrow"]}><img src="{links["wide"]}" {sizes["wide"]} '
        f'alt="{alt}"></picture>'
    )


def printed(text: str) -> NotebookNode:
    """Sentences may wrap, but columns may not: they shrink to fit, and then scroll."""
    lines = text.rstrip().splitlines()
    aligned = [line for line in lines if re.search(r"\S  +\S", line)]
    columns = max(map(len, aligned), default=1)
    # The rows' names end at the first gap that runs through every line.
    blank = [all(not row[k : k + 1].strip() for row in aligned) for k in range(columns)]
    gap = next((k for k in range(1, columns) if blank[k] and not blank[k - 1]), 0)
    marked = (
        f'<span class="aligned"><span class="row-name">{escape(line[: gap + 1])}</span>'
        f"{escape(line[gap + 1 :])}</span>"
        if line in aligned
        else escape(line)
        for line in lines
    )
    body = "\n".join(marked)
    return raw_html(
        f'<div class="printed"><pre style="--columns: {columns}">{body}</pre></div>'
    )


def present_outputs(cell: NotebookNode, stem: Path) -> None:
    alt = escape(yaml.safe_load(directives(cell.source).get("fig-alt", "")) or "")
    for place, output in enumerate(cell.outputs):
        data = output.get("data", {})
        markdown = data.get("text/markdown", "")
        if PICTURES in data:
            name = stem.with_name(f"{stem.name}-{place}")
            cell.outputs[place] = picture(data[PICTURES], alt, name)
        elif alt and '<figure class="explorer"' in markdown:
            before, _, after = markdown.rpartition(' alt="')
            after = after.partition('"')[2]
            data["text/markdown"] = f'{before} alt="{alt}"{after}'
        elif "text" in output or data.keys() == {"text/plain"}:
            cell.outputs[place] = printed(output.get("text") or data["text/plain"])


def anchor_theorems(cell: NotebookNode) -> None:
    cell.source = re.sub(
        r"(?m)^(?=\*\*(Theorem|Lemma) (\d+)\b)",
        lambda found: f"[]{{#{found[1].lower()}-{found[2]} .statement}}",
        cell.source,
    )


def write_page(notebook: NotebookNode, target: Path) -> None:
    if NEXT.fullmatch(notebook.cells[-1].source.strip()):
        notebook.cells.pop()  # The site has its own link to the next page.
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            anchor_theorems(cell)
        elif cell.cell_type == "code":
            present_outputs(cell, target.with_name(f"{target.stem}-{number}"))
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    fold(code, tutorial=target.parent.name == "tutorials")
    nbformat.write(notebook, target)
    page = read_nb(target)
    FilterDefaults()(page)  # Applies nbdev's directives, and makes the title block.
    write_nb(page, target)


def stage(paths: list[Path], folder: Path) -> None:
    for path, notebook in zip(paths, execute(paths, "frames")):
        write_page(notebook, folder / path.relative_to(NBS))


def list_pages(section: dict[str, Any], folder: Path) -> None:
    """Replace each pattern by its pages, since Quarto fails on one that has none."""
    if isinstance(contents := section.get("contents"), str):
        pages = pages_under(section, folder)
        section["contents"] = [page.relative_to(folder).as_posix() for page in pages]
    elif contents:
        section["contents"] = [e for e in contents if pages_under(e, folder)]
        for entry in section["contents"]:
            list_pages(entry, folder)


def write_sidebar(folder: Path) -> None:
    config = quarto_config()
    list_pages(config["website"]["sidebar"], folder)
    (folder / "_quarto.yml").write_text(yaml.safe_dump(config), encoding="utf-8")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    paths = [Path(name).resolve() for name in sys.argv[2:]] or notebooks()
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(NBS, folder, ignore=shutil.ignore_patterns(".*", "*.ipynb"))
    batches = [paths[start : start + 8] for start in range(0, len(paths), 8)]
    Parallel(n_jobs=-1)(delayed(stage)(batch, folder) for batch in batches)
    write_sidebar(folder)
