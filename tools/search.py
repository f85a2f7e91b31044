"""Write the built site's search index: `python -m tools.search FOLDER`.

Quarto's own has the whole API as one record, and shows mathematics as TeX. The search
box (nbs/_search.html) puts first a record whose title is the query, so each name,
parameter and theorem gets one.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag
from pylatexenc.latex2text import LatexNodes2Text

from tools.book import NBS, notebooks, page_address, pages_under, quarto_config

TOP = "title-block-header"


class Record(NamedTuple):
    anchor: str
    title: str
    section: str
    text: str
    owner: str = ""  # The class or function that a parameter belongs to.


def words(*elements: Tag) -> str:
    return " ".join(" ".join(element.get_text() for element in elements).split())


def readable(html: str) -> Tag:
    """The page's body without its folded code, and with mathematics as plain text."""
    main = BeautifulSoup(html, "html.parser").main
    for unwanted in main.select("details, script, nav, .explorer label"):
        unwanted.extract()
    for math in main.select(".math"):
        tex = math.get_text().replace(r"\tag", r"\quad")
        math.string = LatexNodes2Text().latex_to_text(f"${tex}$")
    return main


def theorems(main: Tag, title: str) -> Iterator[Record]:
    for anchor in main.select(".statement"):
        statement = [anchor.parent, *anchor.parent.find_next_siblings("p", limit=2)]
        name = anchor["id"].replace("-", " ").capitalize()
        yield Record(anchor["id"], name, title, words(*statement))


def sections(main: Tag, title: str) -> Iterator[Record]:
    # Innermost first, so that no section repeats the text of those within it.
    parts = [section.extract() for section in reversed(main.select("section[id]"))]
    anchors = {section["id"] for section in parts}
    # With no anchor, this record would be shown before the page's better matches.
    yield Record(TOP, title, "", words(main).removeprefix(title).strip())
    for section in reversed(parts):
        heading = section.find(["h1", "h2", "h3", "h4"]).extract()
        if not (entry := heading.select_one("[data-name]")):
            yield Record(section["id"], title, words(heading), words(section))
            continue
        name = entry["data-name"]
        for field in section.select(".field"):
            owner = words(heading)
            kind = f"{field['data-kind']} of {owner}"
            yield Record(field["id"], words(field), kind, words(field.parent), owner)
        for signature in section.select("div.sourceCode"):
            signature.extract()
        short = name.rpartition(".")[2]
        # The search ignores case, and `Summary` should find the class first.
        if short != section["id"] and short in anchors:
            short += "()"
        yield Record(section["id"], short, name, words(section))


def index(site: Path) -> list[dict[str, object]]:
    records, stated = [], set()
    *_, last_part = quarto_config()["website"]["sidebar"]["contents"]
    appendix = pages_under(last_part, NBS)
    for path in notebooks():
        page = page_address(path)
        if not (site / page).exists():
            continue  # Only some pages were built.
        main = readable((site / page).read_text(encoding="utf-8"))
        title = words(main.h1)
        # Later pages may restate a theorem, and the search should find the original.
        new = [found for found in theorems(main, title) if found.anchor not in stated]
        stated.update(record.anchor for record in new)
        for record in [*new, *sections(main, title)]:
            href = f"{page}#{record.anchor}"
            # A page's address may have a term that its title puts in plainer words.
            address = Path(page).stem.replace("_", " ") if record.anchor == TOP else ""
            about = dict(address=address, appendix=path in appendix)
            records.append(dict(objectID=href, href=href) | record._asdict() | about)
    return records


if __name__ == "__main__":
    site = Path(sys.argv[1])
    (site / "search.json").write_text(json.dumps(index(site)), encoding="utf-8")
