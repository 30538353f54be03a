"""The manual's examples run, print what they say, and link to what exists."""

import dataclasses
import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec

import nbformat
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

import reference
from forked import printed_by
from helpers import CHINESE, ROOT, needs
from wi_core import Entry, Reason, Settings
from wi_core.cli import app

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
# No example may use the network. Without the collector, the frameworks start and end sooner.
OFFLINE = """import atexit, gc, pytest_socket
pytest_socket.socket_allow_hosts(['127.0.0.1'], True)
gc.disable(); atexit.register(gc.freeze);
"""


def found_in(page, pattern):
    return re.findall(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(pattern):
    cases = [
        pytest.param(page, found_in(page, pattern), id=page.relative_to(ROOT).as_posix())
        for page in PAGES
    ]
    return pytest.mark.parametrize(("page", "found"), [case for case in cases if case.values[1]])


def python(*arguments):
    environment = os.environ | {"PYTHONUTF8": "1", "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _scratch_checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with(r"^```python\n(.*?)^```")
def test_python_examples(page, found, request):
    if "local_embeddings" in (code := "\n".join(found)):
        request.getfixturevalue("embedding_model")
    if page.parent.name == "tutorials":
        download_models(code)
    expected = found_in(page, r"^# ([→≈]) ([^\n]*)")
    lines = (re.escape(text) if sign == "→" else r"\S.*" for sign, text in expected)
    # A model's library reads its environment when it is imported, so it needs a new process.
    has_model = "local_embeddings" in code or page.parent.name == "tutorials"
    printed = python("-c", OFFLINE + code) if has_model else printed_by(OFFLINE + code)
    assert re.fullmatch("\n".join(lines), printed.removesuffix("\n"), re.DOTALL), printed


def download_models(code):
    """In a process of its own, since the examples themselves may only use loopback."""
    if not find_spec("langchain_huggingface"):
        pytest.skip("the tutorials need the extra [local], which `make test-tutorials` installs")
    for name in re.findall(r'"((?:HuggingFaceTB|sentence-transformers)/[^"]+)"', code):
        wanted = ["*.json", "*.txt", "model.safetensors"]
        script = (
            f"import huggingface_hub as h; h.snapshot_download({name!r}, allow_patterns={wanted})"
        )
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        needs(done.returncode == 0, f"{name} could not be downloaded: {done.stderr[-200:]}")


@pages_with(r"^worldinfo ((?:scan|check|test|replay|convert) [^\n]*)")
def test_commands(page, found):
    assert {CliRunner().invoke(app, shlex.split(line)).exit_code for line in found} == {0}


@pages_with(r"\]\(([^)#]*)#?([^)]*)\)")
def test_links(page, found):
    for path, anchor in (link for link in found if "://" not in link[0]):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = found_in(target, r"^##+ ([^\n]*)")
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference/fields.md", [field.name for field in dataclasses.fields(Entry)]),
        ("reference/scan.md", [*(field.name for field in dataclasses.fields(Settings)), *Reason]),
    ],
)
def test_every_field_is_described(page, names):
    assert set(names) <= set(found_in(ROOT / "docs" / page, r"`(\w+)`"))


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run `make reference`"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path, request, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    stored = [len(cell.outputs) for cell in code]
    if any("local_embeddings" in cell.source for cell in code):
        request.getfixturevalue("embedding_model")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook.cells.insert(0, nbformat.v4.new_code_cell(OFFLINE))
    # The widget's cells are tagged to be skipped, only so that no dead widget is stored.
    place = {"metadata": {"path": path.parent}}
    options = {"skip_cells_with_tag": "none", "shutdown_kernel": "immediate"}
    NotebookClient(notebook, resources=place, **options).execute()
    assert all(cell.outputs for cell, outputs in zip(code, stored, strict=True) if outputs)
    assert any(stored)


@pytest.mark.parametrize(("book", "shown"), [([], "Dragon fired"), ([CHINESE], "睡龍酒館 fired")])
def test_the_demo(book, shown):
    demo = "import runpy; runpy.run_path('examples/demo.py', run_name='__main__')"
    output = python("-c", OFFLINE + demo, *book)
    assert shown in output
    assert "[system]" in output.split("The final prompt")[1]
