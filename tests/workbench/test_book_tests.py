import json

import pytest
from typer.testing import CliRunner

from helpers import ROOT, SALTMERE
from wi_core.cli import app


def run(cases, *flags):
    arguments = ["test", str(SALTMERE), str(cases), *flags]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_examples_cases_pass():
    done = run(ROOT / "examples" / "saltmere.cases.yaml")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "3 passed, 0 failed")


def test_a_failure_prints_the_explanation(file):
    done = run(file("- {chat: An inn, fires: Ferry, does_not_fire: Dragon}", "cases.yaml"))
    assert done.exit_code == 1
    assert "Ferry did not fire: none of its keys" in done.stdout
    assert "Dragon fired: key 'dragon' matched in the content of" in done.stdout


def test_flags_set_the_engine_and_the_scene_that_a_case_adds_to(file):
    cases = file("- {chat: cellar, scene: {variables: {stage: 3}}, fires: Smugglers' tunnel}")
    assert [run(cases, *f).exit_code for f in ([], ["--var", 'inventory=["key"]'])] == [1, 0]


@pytest.mark.parametrize(
    ("typed", "when"),
    [("False", "not a"), ("TRUE", "a == true"), ("3.50", "a > 3"), ("007", 'a == "007"')],
)
def test_a_variable_means_what_was_typed(typed, when, file):
    book = file(
        json.dumps({"entries": [{"comment": "A", "constant": True, "content": "A", "when": when}]})
    )
    in_a_case = file(f"- {{chat: x, scene: {{variables: {{a: {typed}}}}}, fires: A}}", "a.yaml")
    in_a_flag = file("- {chat: x, fires: A}", "b.yaml")
    for arguments in ([in_a_case], [in_a_flag, "--var", f"a={typed}"]):
        assert CliRunner().invoke(app, ["test", *map(str, [book, *arguments])]).exit_code == 0


def test_a_draw_gives_the_same_verdict_every_time(file):
    cases = file("- {chat: sky, fires: [Sunshine, Rain]}")
    assert len({run(cases).stdout for _ in range(8)}) == 1
    assert run(cases).exit_code == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- {chat: x, does_not_fire: [Dragn]}", "case 1: no entry has the id or title 'Dragn'"),
        ("- {chat: x, fire: [Dragon]}", "unknown field 'fire'; did you mean 'fires'?"),
        ("- {chat: x, fires: King, scene: {usr: Ada}}", "usr"),
        ("- {chat: x, fires: King, scene: Ada}", "`scene`"),
        ("- {chat: x, fires: King, fires: Dragon}", "fires"),
        ("- {chat: x, fires: King, does_not_fire: King}", "under both"),
        ("- {chat: x, fires: []}", "expects nothing"),
        ("- {chat: x, fires: [[King]]}", "id or title"),
        ("- {chat: [{Ada: hi}], fires: King}", "a message has role"),
        ("- {chat: [{role: user, contnet: hi}], does_not_fire: King}", "did you mean 'content'"),
        ("- {chat: [{role: user, content: Hi, king}], does_not_fire: King}", "commas in quotes"),
        ("- {fires: King}", "no `chat`"),
        ("- King", "expected fields"),
        ("[]", "a list of cases"),
        ("chat: x", "a list of cases"),
    ],
)
def test_a_wrong_case_is_an_error_and_never_a_pass(text, cause, file):
    done = run(file(text, "cases.yaml"))
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
