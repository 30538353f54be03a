"""Scaling out is LangGraph's job: the timers travel in its checkpoints."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from helpers import ROOT, needs
from story import LORE, TURNS


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def postgres():
    initdb = next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None) or shutil.which("initdb")
    needs(initdb, "PostgreSQL's server (initdb and pg_ctl) is not installed")
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        if owner:
            shutil.chown(folder, owner)
        port = free_port()
        run("initdb", "--auth=trust", "--username=lore", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''", "start")
        yield f"postgresql://lore@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


def take_turn(worker, text, *, die=False):
    print(json.dumps({"text": text, "die": die}), file=worker.stdin, flush=True)
    return set(json.loads(worker.stdout.readline() or "[]"))


def test_two_workers_take_alternate_turns_and_one_is_killed_in_mid_turn(postgres):
    with ExitStack() as running:

        def start():
            worker = subprocess.Popen(
                [sys.executable, ROOT / "tests" / "worker.py", postgres],
                env=os.environ | {"PYTHONPATH": str(ROOT / "benchmarks")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            return running.enter_context(worker)

        workers, timeline = {}, []
        for number, (text, _) in enumerate(TURNS):
            if number == 5:  # The dragon is sticky, and the bell's cooldown is about to start.
                take_turn(workers[1], text, die=True)
                assert workers.pop(1).wait() == -9
            if number % 2 not in workers:
                workers[number % 2] = start()
            timeline.append(take_turn(workers[number % 2], text))
    assert timeline == LORE
