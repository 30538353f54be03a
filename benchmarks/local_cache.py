"""Each layout on a real prefix cache: llama.cpp's server. docs/measurements.md has the method.

Usage: python benchmarks/local_cache.py path/to/llama-server
"""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import caching
from cases import SHARED
from small_model import write_gguf
from timing import print_table
from wi_core import Lorebook

TURNS = 12


@contextmanager
def serving(program: str, model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = ["-m", str(model), "--port", str(port), "-c", "8192", "-np", "1", "--cache-ram", "0"]
    with subprocess.Popen(
        [program, *options, "-t", "1", "--offline"], stderr=subprocess.DEVNULL
    ) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while server.poll() is None:
                with suppress(OSError), urlopen(f"{url}/health"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def first_token(url: str, prompt: caching.Prompt) -> tuple[int, float]:
    """The prompt tokens that the server evaluated, and the seconds that one token took."""
    body: dict[str, Any] = {"messages": prompt, "max_tokens": 1, "cache_prompt": True}
    headers = {"Content-Type": "application/json"}
    started = time.perf_counter()
    with urlopen(
        Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
    ) as reply:
        evaluated = json.load(reply)["timings"]["prompt_n"]
    return evaluated, time.perf_counter() - started


def main(program: str) -> None:
    book, rows = Lorebook.load(SHARED / "lorebooks" / caching.BOOKS["Sengoku"]), []
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(model := Path(folder) / "model.gguf")
        for layout in caching.LAYOUTS:
            with serving(program, model) as url:
                prompts = caching.prompts(book, 0, TURNS, layout=layout)
                tokens, seconds = zip(*(first_token(url, p) for p in prompts), strict=True)
            rows.append(
                {
                    "Layout": f"`{layout}`",
                    "Prompt tokens evaluated a turn": f"{statistics.mean(tokens):,.0f}",
                    "Seconds to the first token": f"{statistics.mean(seconds):.1f}",
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main(sys.argv[1])
