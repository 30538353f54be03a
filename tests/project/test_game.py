import pytest

import game


@pytest.mark.parametrize("at_once", [True, False])
def test_each_character_sees_the_question_the_world_and_only_its_own_secret(at_once):
    replies = game.say(game.build(at_once=at_once), "Who broke the lighthouse lamp?")
    assert all("dark since midwinter" in replies[name] for name in game.CAST)
    assert [name for name in game.CAST if "brandy" in replies[name]] == ["Hodd"]
    assert [name for name in game.CAST if "stout man" in replies[name]] == ["Sister Ash"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_three_in_parallel_keep_their_own_timers_and_learn_a_fact():
    play = game.build(at_once=True)
    game.say(play, "The lamp?")
    replies = game.say(play, "My horse?", {"title": "Horse", "text": "Thimble."})
    assert all("Thimble" in reply for reply in replies.values())
    assert [name for name in game.CAST if "brandy" in replies[name]] == ["Hodd"]


def test_the_example_runs(capsys):
    game.main()
    printed = capsys.readouterr().out
    assert "Mira looks up 'smuggling': Nothing is known" in printed
    assert "Hodd looks up 'smuggling': Hodd doused" in printed
    assert "(this corrects the lore): Ada has lit the tower again." in printed
    assert "The iron key turns" in printed
    assert all(text in printed.splitlines()[-6] for text in ("among the candles", "had enough"))
