import os
import shutil
import threading
import warnings
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tools.book import ROOT

# It imports telnetlib, which is deprecated, for Android's sake.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from marionette_driver.marionette import Marionette

FIREFOX_SETTINGS = {
    # It looks up no name, so it reaches only the tests' own server.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # Like a phone's, its scroll bars take no room.
    "ui.useOverlayScrollbars": 1,
}


def program(variable, *names):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), "")
    assert path, f"Install {names[0]}, or put its path in {variable}."
    return path


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("CHROMIUM", "chromium"),
            args=["--disable-background-networking"],
        )


# Playwright drives only its own build of Firefox. Marionette drives any.
@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    driver = Marionette(
        bin=program("FIREFOX", "firefox-esr", "firefox"),
        port=0,
        headless=True,
        prefs=FIREFOX_SETTINGS,
        gecko_log=str(tmp_path_factory.mktemp("firefox") / "log"),
    )
    driver.start_session()
    yield driver
    driver.quit(in_app=False)
    driver.cleanup()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def address():
    # Served from a subfolder, as GitHub Pages serves a project.
    handler = partial(QuietHandler, directory=ROOT)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/_docs/"
        server.shutdown()


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


@pytest.fixture
def drag(page):
    def from_handle_to(handle, x):
        handle.scroll_into_view_if_needed()
        box = handle.bounding_box()
        y = box["y"] + box["height"] / 2
        page.mouse.move(box["x"] + box["width"] / 2, y)
        page.mouse.down()
        page.mouse.move(x, y, steps=4)
        page.mouse.up()

    return from_handle_to
