"""A real Chromium and a real JupyterLab, neither of which can leave this machine."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

from helpers import needs
from wi_core import Entry, Lorebook

ATTACK = (
    "'\"></title></textarea></svg><script>window.ran=1</script><img src=x onerror=window.ran=1>"
)
# Without these, Chromium emulates a graphics card on the cores that the tests need.
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
expect.set_options(timeout=60_000)


def large_book():
    """300 entries that name each other, with twins, a nameless one and some in Chinese."""
    entries = [
        Entry(
            uid=n,
            comment=f"Place {n}" if n % 10 else f"睡龍酒館第{n}號房間",
            keys=[f"place{n}", f"房間{n}號", *(f"alias{n}x{k}" for k in range(n % 8))],
            content=f"It lies near place{n // 2} and place{(n * 7) % 300}. "
            + "老闆娘聽過傳聞。" * (n % 9),
            order=n % 7,
            sticky=2 * (n % 50 == 1),
        )
        for n in range(297)
    ]
    twins = [Entry(uid=n, comment="Twin", keys=["twin"], delay=900) for n in (297, 298)]
    return Lorebook(name="atlas", entries=[*entries, *twins, Entry(uid=299, content="Nameless.")])


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(path, "Chromium is not installed")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[offline, *NO_GPU])
        yield browser
        browser.close()


@contextmanager
def jupyterlab(folder):
    """Gives its address."""
    homes = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    # The server imports jsonschema too: see conftest.py.
    start = "import sys; sys.modules['rfc3987_syntax'] = None; import jupyterlab.labapp as lab"
    command = [sys.executable, "-c", f"{start}; lab.main()", *options]
    with (folder / "lab.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | homes, stderr=log)
    try:
        about = _about_server(folder, server)
        yield f"{about['url']}lab?token={about['token']}&reset"
    finally:
        server.terminate()
        server.wait()


def _about_server(folder, server):
    for _ in range(600):
        assert server.poll() is None, (folder / "lab.log").read_text()
        if "is running at" in (folder / "lab.log").read_text():
            return json.loads(next((folder / "RUNTIME").glob("jpserver-*.json")).read_text())
        time.sleep(0.2)
    raise TimeoutError("JupyterLab did not start")


def write_notebook(path, *cells):
    """A cell is its source, or else a view that is stored as its output."""

    def cell(item):
        if isinstance(item, str):
            return nbformat.v4.new_code_cell(item)
        output = nbformat.v4.new_output("display_data", {"text/html": item._repr_html_()})
        return nbformat.v4.new_code_cell("view", outputs=[output])

    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(cell, cells)), metadata=kernel), path)


def load_lab(page, address):
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.restored.then(() => true)", timeout=120_000)


def open_notebook(page, name):
    page.evaluate("(path) => void jupyterapp.commands.execute('docmanager:open', {path})", name)
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'",
        timeout=120_000,
    )
    page.evaluate("jupyterapp.shell.collapseLeft()")


def close_notebook(page):
    """Without the question of whether to save it."""
    page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    expect(page.locator(".jp-Notebook")).to_have_count(0)


def run_cell(page, index):
    page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
