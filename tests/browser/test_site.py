"""Open every built page as a reader would. Run `make docs` first."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

import tolerant_learning
from tolerant_learning import datasets, plots, widgets
from tools.book import ROOT, cells, directives, notebooks, page_address

SITE = ROOT / "_docs"
PAGES = [page_address(path) for path in notebooks()]
API = "reference/api.html"
# Indexes, and pages that hold only plumbing.
WITHOUT_FIGURES = (
    "reference/|overview"
    "|numerics/(checks|jobs|data|migrations|problem|curve_arguments|summary).html"
    "|numerics/(solve|scale|estimates?|soft_errors).html"
)
FAULTS = Path(__file__).with_name("faults.js").read_text()
PROSE = """() => {
  const main = document.querySelector('main').cloneNode(true);
  main.querySelectorAll('pre, code, .katex, script, style').forEach(e => e.remove());
  return main.textContent;
}"""
OVERFLOWING = """selector => [...document.querySelectorAll(selector)]
  .filter(e => e.scrollWidth > e.clientWidth + 2)
  .map(e => e.textContent.slice(0, 80))"""
CODE = """all => all.map(e => [e.textContent.trim(), !!e.closest('details')])"""
SETTLED = Path(__file__).with_name("settled.js").read_text()


def links(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(a => a.href)")


def test_the_sidebar_has_every_notebook_in_the_books_order(page, address):
    page.goto(address)
    found = links(page, "#quarto-sidebar .sidebar-item a[href]")
    assert [link.removeprefix(address) or "index.html" for link in found] == PAGES
    assert len(list(SITE.rglob("*.html"))) == len(PAGES)


def test_the_book_has_ten_sliders_or_more():
    pages = (path.read_text() for path in SITE.rglob("*.html"))
    assert sum(html.count('<input type="range"') for html in pages) >= 10


def broken_links(page, address):
    for link in links(page, "a[href]"):
        if urlsplit(link).hostname == "127.0.0.1":
            path, _, anchor = unquote(link.removeprefix(address)).partition("#")
            target = SITE / (path or "index.html")
            exists = target.suffix == ".html" and target.exists()
            if not exists or (anchor and f'id="{anchor}"' not in target.read_text()):
                yield link


def wrongly_published_code(page, path):
    """Cells that are missing from the page, altered, or folded against their mark."""
    published = dict(page.eval_on_selector_all(".cell-code pre", CODE))
    for cell in cells(path, "code"):
        marks = directives(cell.source).keys()
        code = re.sub(r"(?m)^#\|.*\n?", "", cell.source).strip()
        if not code or marks & {"hide", "echo"}:
            continue
        only_imports = all(
            re.match(r"from |import |[ )]|$", x) for x in code.split("\n")
        )
        marked = bool(marks & {"export", "code-fold"})
        if code not in published or (published[code] != marked and not only_imports):
            yield code[:80]


def slider_faults(page, drag):
    for explorer in page.locator(".explorer").all():
        caption = explorer.locator("figcaption").inner_text()
        if "?" not in caption:
            yield f"asks no question: {caption}"
        for label in explorer.locator("label").all():
            slider, pictures = label.locator("input"), set()
            for end in (0, page.viewport_size["width"] - 1):
                drag(slider, end)
                image = explorer.locator("img")
                pictures.add(image.evaluate("i => i.decode().then(() => i.currentSrc)"))
                value = label.locator("output").text_content()
                if slider.get_attribute("aria-valuetext") != value:
                    yield f"does not expose its value: {caption}"
            if len(pictures) != 2:
                yield f"does not redraw: {caption}"


@pytest.mark.parametrize("path", notebooks(), ids=page_address)
def test_page(path, page, address, drag):
    name, errors, outside = page_address(path), [], []
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.goto(address + name)
    page.evaluate(SETTLED)
    typeset = page.locator(".math > .katex, .math > .katex-display")
    needs_figure = not re.search(WITHOUT_FIGURES, name)
    imports = page.locator("summary", has_text="Imports").all_text_contents()
    faults = page.evaluate(FAULTS) | {
        "too heavy": (SITE / name).stat().st_size > 2_000_000,
        "raw markup": re.findall(
            r"\\[a-zA-Z]{2,}|\$\S*[_^]|\$\$|#\||\{=html|^Next: ", page.evaluate(PROSE)
        ),
        "not typeset": page.locator(".math").count() - typeset.count(),
        "code scrolls": page.evaluate(OVERFLOWING, "main pre, div.sourceCode"),
        "no figure": needs_figure and not page.locator("main img").count(),
        "broken links": list(broken_links(page, address)),
        "wrong code": list(wrongly_published_code(page, path)),
        "sliders": list(slider_faults(page, drag)),
        "folds of imports with one name": len(set(imports)) < len(imports),
        "a tutorial folds its imports": name.startswith("tutorials/") and imports,
    }

    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate(SETTLED)
    on_a_phone = page.evaluate(FAULTS) | {"sliders": list(slider_faults(page, drag))}
    faults |= {f"on a phone, {kind}": found for kind, found in on_a_phone.items()}
    faults |= {"errors": errors, "outside requests": outside}
    found = {kind: cases for kind, cases in faults.items() if cases}
    assert not found, found


def test_the_keyboard_reaches_a_page_of_the_appendix(page, address):
    def tab_to(words):
        for _ in range(len(PAGES)):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent.trim()") == words:
                return
        pytest.fail(f"Tab never reaches {words}.")

    page.goto(address)
    for section, key in ("Appendix", "Enter"), ("Toolkit", "Space"):
        tab_to(section)
        page.keyboard.press(key)
        heading = page.get_by_role("button", name=section)
        expect(heading).to_have_attribute("aria-expanded", "true")
    tab_to("Data sets")
    page.keyboard.press("Enter")
    page.wait_for_url("**/datasets.html")


def public_names():
    """Each public name with its module's, and each method with its class's."""
    for module in (tolerant_learning, datasets, plots, widgets):
        for name in module.__all__:
            yield f"{module.__name__}.{name}"
            thing = getattr(module, name)
            for member, value in vars(thing).items() if isinstance(thing, type) else ():
                code = getattr(value, "__module__", "").startswith("tolerant_learning")
                if callable(value) and code and not member.startswith("_"):
                    yield f"{name}.{member}"
    for name in ("band_loss", "interval_loss", "instability_penalty"):
        yield f"tolerant_learning.torch.{name}"


def first_result(page, query):
    page.locator(".aa-Input").fill(query)
    link = page.locator(".search-result-doc a").first
    expect(link).to_have_attribute("href", re.compile(rf"\?q={re.escape(query)}#"))
    return link


def test_every_public_name_is_found_first(page, address):
    page.goto(address)
    for name in public_names():
        query = re.sub(r"tolerant_learning\.(\w+\.)?", "", name)
        href = first_result(page, query).get_attribute("href")
        assert API in href and href.endswith(f"#{query.lower()}"), name


@pytest.mark.parametrize(
    ("query", "place", "words"),
    [
        ("tau", API, "tau"),
        ("alpha", API, "alpha"),
        ("loss", API, "loss"),
        ("predict_interval", API, "predict_interval"),
        ("TolerantRegressor alpha", API, "alpha"),
        ("IntervalRegressor noise", API, "noise"),
        ("Theorem 2", "theory/theorems.html", "Theorem 2"),
        ("Lemma 1", "theory/lemma.html", "Lemma 1"),
    ],
)
def test_a_search_lands_on_its_answer(query, place, words, page, address):
    page.goto(address)
    first_result(page, query).click()
    page.wait_for_url(f"{address}{place}*")
    target = page.locator(f'[id="{urlsplit(page.url).fragment}"]')
    line = target.locator(
        "xpath=ancestor-or-self::*[self::p or self::li or self::section][1]"
    )
    assert words in line.inner_text().splitlines()[0]
    expect(line).to_be_in_viewport()
    assert line.bounding_box()["y"] > -5


def test_a_search_finds_words_in_any_order_and_field(page, address):
    answers = {
        "TolerantRegressor alpha": "#TolerantRegressor-parameters-alpha",
        "noise IntervalRegressor": "#IntervalRegressor-parameters-noise",
        "fit_curve step": "#fit_curve-parameters-step",
        "AutoTolerantRegressor predict_interval": "#autotolerantregressor.predict_int",
        "IntervalRegresor": "#intervalregressor$",
        "feasible set": "theory/feasible_set",
        "censored regression": "index|tutorials/|interval/|#intervalregressor",
        "how do I fit binned data": "index|tutorials/|interval/|#intervalregressor",
    }
    page.goto(address)
    for query, place in answers.items():
        assert re.search(place, first_result(page, query).get_attribute("href")), query


def test_the_search_index_holds_no_tex():
    records = json.loads((SITE / "search.json").read_text())
    tex = re.compile(r"\\(\(|\[|tau|frac|hat|sigma|lambda|le\b|tag)")
    assert [
        r["href"] for r in records if tex.search(" ".join(map(str, r.values())))
    ] == []


def test_the_api_lists_every_name_and_method_in_its_contents(page, address):
    page.goto(address + API)
    names = [re.sub(r"tolerant_learning\.(\w+\.)?", "", n) for n in public_names()]
    anchors = {urlsplit(link).fragment for link in links(page, "#TOC a")}
    assert {name.lower() for name in names} <= anchors
    page.add_style_tag(content="#TOC ul { display: block !important }")
    assert not page.evaluate(OVERFLOWING, "#TOC, #TOC a, #quarto-margin-sidebar")


def test_the_apis_examples_can_be_pasted(page, address):
    page.goto(address + API)
    prose = page.locator("main").inner_text()
    assert not re.findall("[“”‘]|>>>", prose)
    examples = page.locator("p:has(> strong:text-is('Examples')) + * pre")
    assert examples.count() >= 5
    for code in examples.all_text_contents():
        exec(code, {})


def test_labels_stay_text(page, monkeypatch):
    hostile = "</script><b>$x$ \"' ``` <img src=x onerror=alert(1)>"
    shown = []
    monkeypatch.setenv("TOLERANT_LEARNING_SLIDERS", "frames")
    monkeypatch.setattr(widgets, "display", shown.append)
    widgets.explore(
        lambda value: plots.new_axes("x", "y"),
        {hostile: ["a", hostile]},
        caption=hostile,
    )
    opening, html, closing = shown[0].data.split("```")
    page.set_content(html.removeprefix("{=html}"))
    page.locator("input").fill("1")
    for selector in ("figcaption", "label span", "output"):
        assert page.locator(selector).text_content() == hostile
    assert page.locator("b").count() == 0 and page.locator("img").count() == 1
