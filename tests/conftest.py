import gc
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

from helpers import ROOT, needs

# No framework may phone home from a test.
os.environ |= {"LANGSMITH_TRACING": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}

# jsonschema, which nbformat imports, can do without this parser. It takes seconds to import.
sys.modules["rfc3987_syntax"] = None

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection():
    """The frameworks' imports make millions of objects, which the collector would walk often."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """Those objects last the whole run, so from now on the collector may skip them."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def embedding_model():
    """Downloaded in a process of its own, since the tests themselves may only use loopback."""
    from local_embeddings import MiniLM

    with suppress(ValueError):
        return MiniLM(local_files_only=True)
    download = [sys.executable, "-c", "import local_embeddings; local_embeddings.MiniLM()"]
    done = subprocess.run(download, cwd=ROOT / "examples", capture_output=True, text=True)
    needs(
        done.returncode == 0, f"the embedding model could not be downloaded: {done.stderr[-200:]}"
    )
    return MiniLM(local_files_only=True)


@pytest.fixture
def file(tmp_path):
    """Writes bytes, text or JSON data, and gives the path."""

    def write(content, name="book.dat"):
        text = content if isinstance(content, bytes | str) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
