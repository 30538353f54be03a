"""What importing loads, and that imports point one way."""

import ast
import subprocess
import sys

import pytest

from helpers import ROOT

CORE = ROOT / "core" / "wi_core"
# Each may import those before it. Views are imported inside `_repr_html_`, which this ignores.
LAYERS = [
    "errors",
    "collector",
    "model",
    "formats",
    "lorebook",
    "scene",
    "settings",
    "chance",
    "tokens",
    "macros",
    "matching",
    "scan",
    "prompt",
    "result",
    "tools",
    "engine",
    "adapters",
    "views",
    "cli",
    "__init__",
]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_core_loads_no_framework_and_nothing_that_only_some_users_need():
    loaded = set(python("import sys, wi_core; print(*sys.modules)").stdout.split())
    assert "wi_core.engine" in loaded
    optional = "langchain langchain_core llama_index jinja2 networkx rich typer yaml tiktoken"
    assert loaded.isdisjoint(optional.split())


@pytest.mark.parametrize(
    ("absent", "code", "extra"),
    [
        ("langchain_core", "import wi_langchain", "langchain"),
        ("langchain", "from wi_langchain import WorldInfoMiddleware", "agents"),
        ("llama_index", "import wi_llamaindex", "llamaindex"),
    ],
)
def test_a_missing_framework_names_its_extra(absent, code, extra):
    error = python(f"import sys; sys.modules[{absent!r}] = None; {code}").stderr.splitlines()[-1]
    assert error.startswith("ImportError")
    assert f"worldinfo[{extra}]" in error


def test_imports_point_only_backwards():
    forwards = [
        f"{path.relative_to(CORE)} imports {node.module}"
        for path in CORE.rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("wi_core.")
        if LAYERS.index(node.module.split(".")[1])
        > LAYERS.index(path.relative_to(CORE).parts[0].removesuffix(".py"))
    ]
    assert forwards == []
