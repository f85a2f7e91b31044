"""Every built page at 360 px, in Chromium and in Firefox. Run `make docs` first."""

from pathlib import Path

import pytest
from marionette_driver import By, Wait, expected
from marionette_driver.keys import Keys

from tools.book import notebooks, page_address
from tools.site import printed

# While it waits for Firefox to start, Marionette leaves sockets unclosed.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")
WIDTH, HEIGHT = 360, 700
FAULTS = Path(__file__).with_name("faults.js").read_text()
SETTLED = Path(__file__).with_name("settled.js").read_text()
# At this width a formula may scroll, and a picture's text may be small.
KINDS = [
    "the page is too wide",
    "the top bar's title meets its icon",
    "output is cut off",
    "printed columns wrap",
    "a table scrolls with no cue",
    "a table loses its row names",
]
# Firefox's window cannot be as narrow as a phone, but a frame can.
OPEN_IN_A_FRAME = """
const [src, width, height] = arguments;
const frame = Object.assign(document.createElement("iframe"), { src, width, height });
document.body.replaceChildren(frame);
return new Promise((resolve) => frame.addEventListener("load", () => resolve(frame)));
"""


@pytest.fixture(params=["chromium", "firefox"])
def open_page(request, address):
    """A function that opens a page, and returns one that calls JavaScript there."""

    def in_chromium(name):
        page = request.getfixturevalue("page")
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        page.goto(address + name)
        return page.evaluate

    def in_firefox(name):
        firefox = request.getfixturevalue("firefox")
        firefox.navigate(address + "site_libs/")  # Any light page of the same site.
        frame = firefox.execute_script(OPEN_IN_A_FRAME, [address + name, WIDTH, HEIGHT])
        firefox.switch_to_frame(frame)
        return lambda code: firefox.execute_script(f"return ({code})()", sandbox=None)

    return in_chromium if request.param == "chromium" else in_firefox


def faults(evaluate):
    evaluate(SETTLED)
    assert evaluate("() => document.documentElement.clientWidth") == WIDTH
    found = evaluate(FAULTS)
    return {kind: found[kind] for kind in KINDS if found[kind]}


@pytest.mark.parametrize("name", list(map(page_address, notebooks())))
def test_page_fits(name, open_page):
    assert faults(open_page(name)) == {}


def test_a_summary_too_wide_to_fit_scrolls_under_its_names(open_page):
    names = ["", "intercept", "x0"]
    rows = [f"{name:10}" + "  0.12345678" * 9 for name in names]
    block = printed("\n".join([*rows, "A sentence. " * 20])).data["text/markdown"]
    html = "\n".join(block.splitlines()[1:-1])
    evaluate = open_page("index.html")
    evaluate(f"""() => {{
      document.querySelector("main").innerHTML = {html!r};
      window.dispatchEvent(new Event("load"));
    }}""")
    assert faults(evaluate) == {}
    fixed = "[...document.querySelectorAll('[data-scrolls] .row-name')]"
    assert evaluate(f"() => {fixed}.map(e => e.textContent.trim())") == names


def test_search_and_the_keyboard_in_firefox(firefox, address):
    firefox.set_window_rect(width=1280, height=800)
    firefox.navigate(address)
    appendix = firefox.find_element(By.XPATH, "//a[normalize-space() = 'Appendix']")
    appendix.send_keys(Keys.ENTER)
    assert appendix.get_attribute("aria-expanded") == "true"
    firefox.find_element(By.CSS_SELECTOR, ".aa-Input").send_keys("fit_curve step")
    answer = ".search-result-doc a[href$='step#fit_curve-parameters-step']"
    Wait(firefox, timeout=30).until(expected.element_present(By.CSS_SELECTOR, answer))
