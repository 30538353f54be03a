"""Generated chats with known results. Those of the sillytavern dialect are SillyTavern 1.19.0's."""

import gzip
import json
from pathlib import Path

import pytest

from cases import engine_for, outcome, play

LINES = gzip.decompress((Path(__file__).parents[1] / "data" / "conformance.jsonl.gz").read_bytes())
FIRED = {"key", "constant", "sticky", "forced", "decorator"}
CASES = [json.loads(line) for line in LINES.splitlines()]


@pytest.mark.parametrize("dialect", ["standard", "sillytavern"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, dialect):
    engine = engine_for(case, dialect)
    ids = [f"{book.name}.{entry.uid}" for book in engine.books for entry in book]
    for turn, result in zip(case["turns"], play(case, engine), strict=True):
        assert outcome(result) == turn["expect"][dialect]
        explained = {entry_id for entry_id in ids if result.explain(entry_id).reason in FIRED}
        assert explained == set(turn["expect"][dialect]["activated"])
