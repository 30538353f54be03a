"""What importing loads, and that imports point one way."""

import ast
import re
import subprocess
import sys
from functools import cache

import pytest

import wi_core.adapter
from helpers import ROOT

CORE = ROOT / "core" / "wi_core"
# Each may import those before it.
LAYERS = """errors text model formats lorebook scene settings character index chat scan prompt
journal result turns engine adapter workbench cli __init__""".split()  # noqa: SIM905
FRONT_DOOR = ("engine.py", "result.py")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_core_loads_no_framework_and_nothing_that_only_some_users_need():
    loaded = set(
        python("import sys; from wi_core import Engine; print(*sys.modules)").stdout.split()
    )
    assert "wi_core.engine" in loaded
    optional = "langchain langchain_core llama_index jinja2 networkx rich typer yaml tiktoken"
    optional += " Stemmer wi_core.scan.relevance wi_core.text.ranking"
    optional += " regex anywidget wi_core.formats.files wi_core.workbench"
    assert loaded.isdisjoint(optional.split())


@pytest.mark.parametrize(
    ("absent", "code", "extra"),
    [
        ("langchain_core", "import wi_langchain", "langchain"),
        ("langchain", "from wi_langchain import WorldInfoMiddleware", "agents"),
        ("anywidget", "import wi_core; wi_core.Engine([]).explore()", "notebook"),
        ("llama_index", "import wi_llamaindex", "llamaindex"),
    ],
)
def test_a_missing_framework_names_its_extra(absent, code, extra):
    error = python(f"import sys; sys.modules[{absent!r}] = None; {code}").stderr.splitlines()[-1]
    assert error.startswith("ImportError")
    assert f"worldinfo[{extra}]" in error


def imports_in(node, is_front_door=False):
    """Those inside functions too. The front door and a `_repr_html_` may load the workbench."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("wi_core"):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names if alias.name.startswith("wi_core."))
    if isinstance(node, ast.FunctionDef) and (is_front_door or node.name == "_repr_html_"):
        inner = (name for child in node.body for name in imports_in(child))
        yield from (name for name in inner if not name.startswith("wi_core.workbench"))
        return
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in () if is_for_types else ast.iter_child_nodes(node):
        yield from imports_in(child, is_front_door)


def test_imports_point_only_backwards():
    forwards = [
        f"{path.relative_to(CORE)} imports {name}"
        for path in CORE.rglob("*.py")
        for name in imports_in(ast.parse(path.read_bytes()), path.name in FRONT_DOOR)
        if LAYERS.index(name.split(".")[1])
        > LAYERS.index(path.relative_to(CORE).parts[0].removesuffix(".py"))
    ]
    assert forwards == []
    assert list(imports_in(ast.parse("def f():\n from wi_core.cli import app"))) == [
        "wi_core.cli.app"
    ]


OUTSIDE = [
    path
    for name in ("wi_langchain", "wi_llamaindex", "examples")
    for path in (ROOT / name).glob("*.py")
]


def nodes(path):
    return list(ast.walk(ast.parse(path.read_bytes())))


@pytest.mark.parametrize("path", OUTSIDE, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_adapters_and_examples_use_only_the_public_names(path):
    public = {"wi_core": wi_core.__all__, "wi_core.adapter": wi_core.adapter.__all__}
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("wi_core"):
            assert {alias.name for alias in node.names} <= set(public.get(node.module, ()))
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("wi_core") for alias in node.names)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            assert node.attr not in private_names_of_the_core()


@cache
def private_names_of_the_core():
    attributes = (
        n for path in CORE.rglob("*.py") for n in nodes(path) if isinstance(n, ast.Attribute)
    )
    of_any_named_tuple = {"_replace", "_asdict"}
    return {node.attr for node in attributes if re.match("_[a-z]", node.attr)} - of_any_named_tuple
