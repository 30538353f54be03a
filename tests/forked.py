"""Runs a program in a process of its own, forked from one that has imported the frameworks."""

import multiprocessing
import os
from contextlib import redirect_stdout
from io import StringIO

PROCESSES = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
PROCESSES.set_forkserver_preload(["forked", "langchain.agents", "llama_index.core.agent.workflow"])


def printed_by(code):
    with PROCESSES.Pool(1) as pool:
        return pool.apply(_run, [code])


def _run(code):
    with redirect_stdout(StringIO()) as printed:
        exec(code, {"__name__": "__main__"})
    return printed.getvalue()
