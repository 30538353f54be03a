import dataclasses
import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from helpers import CHINESE, ROOT, SALTMERE
from wi_core import Lorebook, Settings
from wi_core.cli import app

CHAT = ROOT / "examples" / "chat.jsonl"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def data(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def titles(*arguments):
    return [item["title"] for item in data("scan", SALTMERE, *arguments)["activated"]]


def test_scan_says_what_fired_and_explains_on_request():
    done = run("scan", SALTMERE, CHINESE, "-m", "The king, chess, and 酒館", "--why", "King")
    assert done.exit_code == 0
    assert "↳ 龍" in done.stdout
    assert "King did not fire: key 'king' matched in message 1, but it is blocked" in done.stdout


@pytest.mark.parametrize("command", ["scan", "check", "replay"])
def test_every_setting_has_a_flag(command):
    text = run(command, "--help").stdout
    assert all(
        f"--{f.name.replace('_', '-')} " in text for f in dataclasses.fields(Settings) if f.repr
    )


def test_the_flags_take_effect():
    assert "Dragon" in titles("-m", "inn")
    assert "Dragon" not in titles("-m", "inn", "--no-recursive")
    assert "Ferry" not in titles("-m", "ferry", "-m", "Yes.", "--scan-depth", 1)
    assert {"Ferry", "Carry on"} < {*titles("-m", ".", "--force", "Ferry", "--trigger", "continue")}
    assert "Mira's secret" in titles("-m", "secret", "--char", "Mira")


def test_a_seed_makes_the_draws_repeatable():
    first, again = ([titles("-m", "sky", "--seed", seed) for seed in range(8)] for _ in range(2))
    assert first == again
    assert len(set(map(tuple, first))) > 1


def test_both_kinds_of_chat_file_are_read(file):
    assert "Dragon" in titles("--chat", CHAT)
    assert "Ferry" in titles("--chat", file({"messages": [{"role": "user", "content": "ferry"}]}))


def test_check_fails_on_errors_alone(file):
    assert run("check", SALTMERE).exit_code == 0
    assert run("check", file({"entries": [{"keys": "x", "sticky": 1}]})).exit_code == 0
    broken = file({"entries": [{"content": "No keys."}]})
    assert run("check", broken).exit_code == 1
    assert [found["code"] for found in data("check", broken)] == ["never-fires"]


def test_replay_draws_a_timeline():
    lines = run("replay", SALTMERE, "--chat", CHAT).stdout.splitlines()
    assert ["Dragon", *"●◆○○●◆○○●"] in [line.split() for line in lines]
    assert data("replay", SALTMERE, "--chat", CHAT)["records"][-1]["turn"] == 9


def test_convert_loses_nothing(tmp_path):
    run("convert", SALTMERE, tmp_path / "a.json")
    run("convert", tmp_path / "a.json", tmp_path / "b.yaml")
    assert Lorebook.load(tmp_path / "b.yaml") == Lorebook.load(SALTMERE)


@pytest.mark.parametrize("command", [["scan", "-m", "inn"], ["check"], ["replay", "--chat", CHAT]])
def test_html_is_one_offline_page(command, tmp_path):
    run(*command, SALTMERE, "--html", tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text("utf-8")
    assert "Cinder Caves" in html
    assert not any(text in html for text in ("http:", "https:", "<script", "<link"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.json"], "absent.json: No such file"),
        (["check", CHAT], "chat log"),
        (["scan", SALTMERE], "nothing to scan"),
        (["scan", SALTMERE, "-m", "x", "--why", "Dragn"], "did you mean 'Dragon'?"),
        (["scan", SALTMERE, "-m", "x", "--scan-depth", "-1"], "'--scan-depth' is -1"),
        (["replay", SALTMERE, "--chat", SALTMERE], "saltmere.yaml"),
        (["convert", SALTMERE, "absent/book.json"], "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(arguments, cause):
    done = run(*arguments)
    [line] = done.stderr.splitlines()
    assert done.exit_code == 2
    assert cause in line


def test_markup_and_escape_codes_stay_text(file, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    title = "[red]A[/]\x1b[2J:dog:"
    book = file({"entries": [{"comment": title, "keys": ["x"], "sticky": 1, title: 1}]})
    said = file([{"role": "user", "content": "x"}], "chat.json")
    for command in (
        ["scan", book, "-m", "x"],
        ["check", book],
        ["replay", book, "--chat", said],
        ["convert", book, tmp_path / "out.json"],
    ):
        shown = run(*command).stdout
        assert r"[red]A[/]\x1b[2J:dog:" in shown
        assert "\x1b[2J" not in shown


def test_a_terminal_that_knows_only_ascii_still_gets_the_result():
    command = [sys.executable, "-c", "from wi_core.cli import app; app()", "check", CHINESE]
    done = subprocess.run(
        [*command, "--budget", "30"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"oversized-entry" in done.stdout


@pytest.mark.parametrize("command", [["scan", "-m", "inn"], ["check"], ["replay", "--chat", CHAT]])
def test_a_page_replaces_a_page_but_a_book_only_on_request(command, file):
    book = file(SALTMERE.read_bytes())
    done = run(*command, "--html", book, SALTMERE)
    assert (done.exit_code, book.read_bytes()) == (2, SALTMERE.read_bytes())
    assert "it is a lorebook" in done.stderr
    assert run(*command, "--html", book, SALTMERE, "--overwrite").exit_code == 0
    assert run(*command, "--html", book, SALTMERE).exit_code == 0
    assert book.read_bytes().startswith(b"<!doctype html>")


def test_convert_replaces_a_chat_only_on_request(file):
    target = file(CHAT.read_bytes())
    assert run("convert", SALTMERE, target).exit_code == 2
    assert target.read_bytes() == CHAT.read_bytes()
    run("convert", SALTMERE, target, "--overwrite")
    assert Lorebook.load(target) == Lorebook.load(SALTMERE)


def test_variables_are_json_or_else_text():
    given = ["-m", "cellar", "--var", 'inventory=["key"]', "--var", "place=the inn"]
    assert ["Smugglers' tunnel" in titles(*given, "--var", f"stage={n}") for n in (2, 3)] == [0, 1]
    assert "name=value" in run("scan", SALTMERE, "-m", "x", "--var", "stage").stderr


def test_strict_fails_on_a_warning_but_not_on_a_note(file):
    assert run("check", file({"entries": [{"keys": "x", "sticky": 1}]}), "--strict").exit_code == 1
    assert run("check", file({"entries": [{"keys": "x", "sticky": 3}]}), "--strict").exit_code == 0


def test_the_timelines_marks_differ_under_cp1252():
    command = [sys.executable, "-c", "from wi_core.cli import app; app()", "replay", SALTMERE]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*command, "--chat", CHAT], capture_output=True, env=environment)
    assert b"# fired  = sticky  ~ still in the prompt  o cooling  x cut" in done.stdout
    assert b"?" not in done.stdout


def test_entries_of_one_title_are_told_apart(file):
    shown = run("scan", file({"entries": [{"comment": "Twin", "keys": "x"}] * 2}), "-m", "x").stdout
    assert len({line.split("before")[0] for line in shown.splitlines() if "Twin" in line}) == 2


def test_cases_are_written_as_a_page_too(tmp_path):
    run("test", SALTMERE, SALTMERE.with_suffix(".cases.yaml"), "--html", tmp_path / "page.html")
    assert "Recall 1.00" in (tmp_path / "page.html").read_text("utf-8")
