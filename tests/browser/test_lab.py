"""Run a chapter in a real JupyterLab, and drag its slider."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tools.execute import ROOT

CHAPTER = ROOT / "nbs" / "band" / "01_loss.ipynb"


@pytest.fixture
def lab(tmp_path):
    shutil.copy(CHAPTER, tmp_path)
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
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"]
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
            yield f"http://127.0.0.1:{port}/lab/tree/{CHAPTER.name}?token={token}"
        finally:
            server.terminate()


def test_dragging_a_live_slider_redraws_the_picture(page, lab, drag):
    page.set_default_timeout(90_000)
    page.set_viewport_size(
        {"width": 1280, "height": 6000}
    )  # Lab draws only what is in view.
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    picture, readout = page.locator("img.widget-image"), page.locator(".widget-readout")
    expect(readout).to_have_text("1")
    before = picture.screenshot()
    source = picture.get_attribute("src")
    drag(page.locator(".noUi-handle"), 1200)
    expect(readout).to_have_text("2")
    expect(picture).not_to_have_attribute("src", source, timeout=30_000)
    assert picture.screenshot() != before
    assert (
        page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    )
