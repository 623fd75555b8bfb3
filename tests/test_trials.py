"""A proposed rule: its way from a model to its file, its replay, and the user's pick of force."""

import json

import pytest

from orrery.app.operations.proposing import StageRequest
from orrery.frontends.mcp.tools import TOOLS
from orrery.notes.rule_keys import Conditions, RuleKeys, Triggers
from test_errands import answer, errand, in_dialog, waiting
from transcripts import Transcript

PLAIN = {"name": "plain", "body": "No trailers.", "said": [1], "commands": ["git commit"]}
KEYS = {
    "commands": ["git commit"],
    "paths": ["src/**/*.{ts,tsx}", "!*.d.ts"],
    "tools": ["mcp__linear__create*"],
    "finish": True,
    "if_contains": r"""(?i) --password \S+|^  it's "a, b"#\d{1,3} """,
    "unless_contains": "\t-g\n#",
    "if_branch": ["main"],
    "if_edited": ["*.py"],
    "unless_edited": ["/README.md"],
    "unless_ran": ["pytest -q"],
}


@pytest.fixture
def world(world):
    world.set(model="none")
    session = Transcript(world, days_ago=2).user("no trailers in commits")
    for number in range(6):
        session.tool("Bash", command=f"git commit -m {number}")
    session.tool("Bash", command="git commit -m 'Co-Authored-By: x'")
    return world


def by_past(world):
    answer(world, errand(world), PLAIN | KEYS | {"enforce": "deny"})


def by_enrich(world):
    world.note("plain", "No trailers.")
    [due] = world.json("errand", "enrich")["errands"]
    answer(world, due, {"name": "plain", "cues": ["ship it"], "enforce": "deny"} | KEYS)
    assert world.json("errand", "enrich")["errands"] == []


def by_frontmatter(world):
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in KEYS.items())
    world.run("stage", stdin=f"---\n{header}---\nNo trailers.")


def by_mcp(world):
    request = StageRequest.model_validate_json(json.dumps({"text": "No trailers.", "keys": KEYS}))
    TOOLS["stage"].run(world.context(), request)


@pytest.mark.parametrize("propose", [by_past, by_enrich, by_frontmatter, by_mcp])
def test_every_key_reaches_the_file_intact_and_an_errand_gives_no_force(world, propose):
    propose(world)
    world.run("approve", waiting(world)[0].id)
    given = {key: tuple(v) if isinstance(v, list) else v for key, v in KEYS.items()}
    triggers = Triggers(*(given.pop(key) for key in ("commands", "paths", "tools", "finish")))
    [note] = world.snapshot().corpus.notes
    assert note.rule == RuleKeys(triggers, conditions=Conditions(**given))


def test_a_secret_in_a_pattern_is_refused_and_not_repeated(world):
    note = f"---\ncommands: [curl]\nif_contains: '(ghp_{'a1B2' * 9}'\n---\nNo token."
    refusal = world.run("stage", stdin=note, check=False).stderr
    assert "seems to hold a secret" in refusal and "a1B2" not in refusal


def test_review_shows_the_replay_and_one_key_picks_the_force(world):
    assert not answer(world, errand(world), PLAIN | {"if_contains": "Co-Auth"})["feedback"]
    [trial] = world.json("review")["items"][0]["replay"]
    assert (trial["sessions"], trial["times"], trial["calls"]) == (1, 1, 1)
    session = world.session()
    [question] = in_dialog(session, "/memory_review")["questions"]
    for text in (world.run("review").stdout, question["text"]):
        assert "would have spoken 1 time in your last 1 session" in text and "By: x" in text
    _, ask, refuse, _ = question["options"]
    assert ask["command"].endswith("--enforce ask")
    assert "It refuses" in in_dialog(session, refuse["command"]).reason
    assert [session.shell("git commit -m Co-Auth").decision for _ in range(2)] == ["deny"] * 2


def test_a_rule_with_two_ways_to_save_it_gets_a_second_question(world):
    world.note("old", "Trailers are fine.")
    answer(world, errand(world), PLAIN | {"supersedes": ["old"]})
    session = world.session()
    [first] = in_dialog(session, "/memory_review")["questions"]
    [second] = in_dialog(session, first["options"][2]["command"])["questions"]
    assert "would have stopped 7 calls" in second["text"]
    commands = {option["label"]: option["command"] for option in second["options"]}
    in_dialog(session, commands["Keep both: ask me"])
    assert session.shell("git commit").decision == "ask"
    assert not any(note["superseded_by"] for note in world.json("list")["notes"])


def test_what_can_never_match_is_named_and_takes_no_force(world):
    world.note("fact", "A fact.")
    staged = world.json("stage", "--update", "fact", stdin="---\nif_branch: [main]\n---\n")
    [finding] = world.json("review")["items"][0]["findings"]
    assert "`if_branch` does nothing without" in finding["message"]
    for force, cause in (("deny", "does nothing"), ("shout", "remind, ask or deny")):
        assert cause in world.run("approve", staged["id"], "--enforce", force, check=False).stderr


def test_a_rule_that_speaks_too_often_goes_back_once_and_stays_staged(world):
    due, session = errand(world), world.session()
    notes = [PLAIN | {"if_contains": "-m"}, {"name": "other", "body": "Be brief.", "said": [1]}]
    file = world.shelf / f"_staged/{due['id']}.answer.md"
    told = session.write(file, json.dumps({"notes": notes})).context
    assert "7 hits in 1 session" in told and "> git commit -m 0" in told
    ids = [item.id for item in waiting(world)]
    second = answer(world, due, {"name": "plain", "commands": ["git"], "unless_contains": "zz"})
    assert not second["feedback"] and not second["problems"]
    plain, other = waiting(world)
    assert [plain.id, other.id] == ids and plain.body == "No trailers." and plain.sayings
    assert plain.keys == {"commands": ["git"], "unless_contains": "zz"}
