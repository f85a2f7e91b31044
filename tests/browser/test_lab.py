"""Run a chapter in a real JupyterLab, drag its slider, and open it again."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pytest
from playwright.sync_api import expect

from tools.book import NBS

CHAPTER = NBS / "toolkit" / "03_widgets.ipynb"
WAIT = 90_000
BROKEN = """
from tolerant_learning import plots, widgets
widgets.explore(lambda n: plots.new_axes("x", str(1 / n)), {"$n$": [1, 0]});
"""


@pytest.fixture(autouse=True)
def patient_expectations():
    expect.set_options(timeout=WAIT)
    yield
    expect.set_options(timeout=None)


@pytest.fixture
def lab(tmp_path):
    shutil.copy(CHAPTER, tmp_path)
    broken = nbformat.read(CHAPTER, 4)
    broken.cells = [nbformat.v4.new_code_cell(BROKEN)]
    nbformat.write(broken, tmp_path / "broken.ipynb")
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
    env = os.environ | dict.fromkeys(folders, str(tmp_path)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as server:
        try:
            for _ in range(120):
                time.sleep(0.5)
                if list(tmp_path.glob("jpserver-*.html")):
                    break
            (record,) = tmp_path.glob("jpserver-*.json")
            port = json.loads(record.read_text())["port"]
            yield f"http://127.0.0.1:{port}/lab/tree/NOTEBOOK?token={token}"
        finally:
            server.terminate()
            # After a restart it may stop its kernels, and then never exit.
            with suppress(subprocess.TimeoutExpired):
                server.wait(15)
            server.kill()


def open_notebook(page, address):
    page.set_default_timeout(WAIT)
    # Lab draws only what is in view.
    page.set_viewport_size({"width": 1280, "height": 6000})
    page.goto(address)
    page.get_by_text("| Idle").wait_for()


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => {})", name)


def reload(page):
    page.reload()
    page.get_by_text("| Idle").wait_for()


def test_a_slider_redraws_while_its_kernel_lives_and_then_says_so(page, lab, drag):
    open_notebook(page, lab.replace("NOTEBOOK", CHAPTER.name))
    expect(page.get_by_text("power = 3. Run All Cells to drag")).to_be_visible()
    output = page.locator(".jp-OutputArea:has(.explorer-caption)")
    picture, handle = output.locator("img:visible"), output.locator(".noUi-handle")
    note = output.get_by_text("power = 3. Run All Cells to bring the sliders back.")

    def assert_the_picture_follows(x, power):
        expect(handle).to_be_visible()
        expect(note).to_be_hidden()
        expect(picture).to_have_count(1)
        before = picture.screenshot()
        drag(handle, x)
        expect(output.locator(".widget-readout")).to_have_text(power)
        expect(picture).to_have_attribute("alt", re.compile(f"power = {power}"))
        assert picture.screenshot() != before

    def assert_a_note_replaces_the_slider():
        expect(note).to_be_visible()
        expect(handle).to_be_hidden()
        expect(picture).to_have_attribute("alt", re.compile("power = 3"))
        assert "Error" not in output.inner_text()

    command(page, "notebook:run-all-cells")
    assert_the_picture_follows(1200, "8")
    assert not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()

    command(page, "docmanager:save")
    reload(page)
    assert_the_picture_follows(0, "1")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    assert_a_note_replaces_the_slider()
    reload(page)
    dead = output.locator(".jp-OutputArea-output.jupyter-widgets")
    expect(dead).to_contain_text("model not found")
    assert_a_note_replaces_the_slider()

    command(page, "notebook:run-all-cells")
    assert_the_picture_follows(1200, "8")


def test_a_failed_redraw_is_shown_beside_the_picture(page, lab, drag):
    open_notebook(page, lab.replace("NOTEBOOK", "broken.ipynb"))
    command(page, "notebook:run-all-cells")
    drag(page.locator(".noUi-handle"), 1200)
    message = "No picture at $n$ = 0. ZeroDivisionError: division by zero"
    output = page.locator(".jp-OutputArea")
    expect(output.get_by_role("alert")).to_have_text(message)
    expect(output.locator("img:visible")).to_have_count(1)
    drag(page.locator(".noUi-handle"), 0)
    expect(output.get_by_role("alert")).to_have_count(0)
