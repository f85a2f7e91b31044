"""Open every built page as a reader would. Run `make docs` first."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from tolerant_learning import widgets
from tolerant_learning.plots import new_axes
from tools.execute import ROOT, notebooks

SITE = ROOT / "_docs"
PAGES = sorted(p.relative_to(SITE).as_posix() for p in SITE.rglob("*.html"))
PROSE = """() => {
  const main = document.querySelector('main').cloneNode(true);
  main.querySelectorAll('pre, code, .katex, script, style').forEach(e => e.remove());
  return main.textContent;
}"""
OVERFLOWING = """selector => [...document.querySelectorAll(selector)]
  .filter(e => e.scrollWidth > e.clientWidth + 2)
  .map(e => e.textContent.slice(0, 80))"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    # Served from a subfolder, as GitHub Pages serves a project.
    handler = partial(QuietHandler, directory=ROOT)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        server.shutdown()


def test_every_notebook_is_a_page_in_the_sidebar(page, address):
    page.goto(address)
    links = page.eval_on_selector_all(
        "#quarto-sidebar .sidebar-item a[href]", "all => all.map(a => a.href)"
    )
    assert {link.removeprefix(address) or "index.html" for link in links} == set(PAGES)
    assert len(PAGES) == len(notebooks())


def test_the_book_has_ten_sliders_or_more():
    assert (
        sum((SITE / name).read_text().count('<input type="range"') for name in PAGES)
        >= 10
    )


@pytest.mark.parametrize("name", PAGES)
def test_page(name, page, address, drag):
    errors, outside = [], []
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.goto(address + name)
    page.evaluate("document.fonts.ready")

    assert (SITE / name).stat().st_size < 2_000_000
    assert not re.findall(r"\\[a-zA-Z]{2,}|\$\S*[_^]|\$\$|#\|", page.evaluate(PROSE))
    assert (
        page.locator(".math").count()
        == page.locator(".math > .katex, .math > .katex-display").count()
    )
    assert not page.evaluate(OVERFLOWING, "main pre, div.sourceCode, .math.display")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    if not re.search("reference/|conventions|overview", name):
        assert page.locator("main img").count(), "every chapter has a figure"

    for link in page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)"):
        if urlsplit(link).hostname == "127.0.0.1":
            path, _, anchor = unquote(link.removeprefix(address)).partition("#")
            target = (SITE / (path or "index.html")).read_text()
            assert not anchor or f'id="{anchor}"' in target, link

    for explorer in page.locator(".explorer").all():
        assert "?" in explorer.locator("figcaption").inner_text()
        for slider in explorer.locator("input").all():
            pictures = set()
            for end in (0, 1279):
                drag(slider, end)
                pictures.add(explorer.locator("img").get_attribute("src"))
            assert len(pictures) == 2

    page.set_viewport_size({"width": 375, "height": 700})
    assert not page.evaluate(OVERFLOWING, "html"), "the page is wider than a phone"
    assert (errors, outside) == ([], [])


def test_labels_stay_text(page, monkeypatch):
    hostile = "</script><b>$x$ \"' ``` <img src=x onerror=alert(1)>"
    shown = []
    monkeypatch.setenv("TOLERANT_LEARNING_SLIDERS", "frames")
    monkeypatch.setattr(widgets, "display", shown.append)
    widgets.explore(
        lambda value: new_axes("x", "y"), {hostile: ["a", hostile]}, caption=hostile
    )
    opening, html, closing = shown[0].data.split("```")
    page.set_content(html.removeprefix("{=html}"))
    page.locator("input").fill("1")
    for selector in ("figcaption", "label span", "output"):
        assert page.locator(selector).text_content() == hostile
    assert page.locator("b").count() == 0 and page.locator("img").count() == 1
