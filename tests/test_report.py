"""The report says what the journal shows, and no more."""

import json
import time

import pytest

from orrery.ledger import erasing, writing
from orrery.ledger.records import Trace
from transcripts import Transcript
from world import DAY


@pytest.fixture
def world(world):
    world.set(model="none")
    return world


def rows(world, *options):
    return {note["name"]: note for note in world.json("report", *options)["notes"]}


def age_journal(world, days):
    world.storage.ledger.journal.db.write("UPDATE deliveries SET at = at - ?", days * DAY)


def test_it_counts_what_happened_and_outlives_the_prompts(world):
    assert "delivered nothing" in world.run("report").stdout
    world.note("no-push", "Never.", commands=["git push"], enforce="deny")
    world.note("pnpm", "Use pnpm.", commands=["npm install"], unless_contains=" -g")
    world.note("deploy", "Run `fly deploy`.", description="Deploy to production with fly")
    session = world.session()
    session.prompt("how do I deploy to production with fly? zebrafish")
    for command in ("git push", "ls", *["npm install zebrafish"] * 6):
        session.shell(command)
    session.stop("As [deploy] says.")
    session.settle()
    erasing.expire_project(world.storage.ledger, world.scope.key, time.time())
    assert not [name for name in world.holds("zebrafish") if name.startswith("journal")]
    report, found = world.json("report"), rows(world)
    assert report["sessions"] == 1 and 300 < report["tokens"] < 1_500
    assert (found["deploy"]["recalled"], found["deploy"]["used"]) == (1, 1)
    assert (found["no-push"]["refused"], found["no-push"]["changed"]) == (1, 1)
    assert (found["pnpm"]["held"], found["pnpm"]["repeated"]) == (3, 3)
    assert "orrery mute pnpm" in found["pnpm"]["remedy"] and not found["no-push"]["remedy"]
    assert "Calls: held 3, asked about 0, refused 1" in session.command("/memory_status report")
    age_journal(world, 10)
    assert "pnpm" not in rows(world, "--since", "7d")


def test_a_reminder_whose_call_was_made_again_is_not_called_broken(world):
    world.note("tagging", "Write the changelog first.", commands=["git tag"])
    for _ in range(3):
        session = world.session()
        assert [session.shell("git tag v1").decision for _ in range(2)] == ["deny", None]
        session.settle()
    remedy = rows(world)["tagging"]["remedy"]
    assert "condition" in remedy and "mute" not in remedy


def test_a_note_that_is_often_shown_and_never_used_has_a_remedy(world):
    world.note("deploy", "Run `fly deploy`.", description="Deploy to production with fly")
    for _ in range(5):
        session = world.session()
        session.prompt("how do I deploy to production with fly?")
    session.settle()
    assert "orrery forget deploy" in rows(world)["deploy"]["remedy"]


def test_one_line_a_week_points_to_it(world):
    world.note("no-push", "Never.", commands=["git push"], enforce="deny")
    session = world.session()
    session.shell("git push")
    assert "this week" not in session.start().told
    age_journal(world, 8)
    assert "this week" not in session.start().told
    session.shell("git push")
    assert "this week: 1 call stopped" in session.start().told
    assert "this week" not in session.start().told


def test_a_lesson_says_whether_it_was_said_again_once_an_errand_has_looked(world):
    def answer(*notes):
        [errand] = world.json("errand", "past")["errands"]
        world.json("errand", "answer", errand["id"], stdin=json.dumps({"notes": notes}))

    def said_since():
        return [lesson["said_since"] for lesson in world.json("report")["lessons"]]

    Transcript(world, days_ago=3).user("run the linter first")
    answer({"name": "lint", "description": "Run the linter first", "said": [1]})
    world.run("approve", "lint")
    assert said_since() == [None] and world.json("report")["errand_tokens"]
    Transcript(world).user("draw a chart")
    answer()
    assert said_since() == [0]
    Transcript(world).user("you skipped linting!")
    answer({"update": "lint", "said": [1], "cues": ["ship it"]})
    assert said_since() == [1]


def test_deliveries_inside_a_trace_of_format_2_are_counted_once(world):
    path, ledger, now = str(world.note("no-push", "Never.")), world.storage.ledger, time.time()
    writing.save_trace(ledger, Trace("turn", "session", world.scope.key, now, "push it"))
    old = json.loads(ledger.db.value("SELECT data FROM traces"))
    refusal = {"at": now, "moment": "refused", "action": "git push", "notes": {path: "no-push"}}
    old |= {"deliveries": [refusal], "later_blocks": ["- [no-push] Never."]}
    ledger.db.write("UPDATE traces SET data = ?", json.dumps(old).encode())
    assert [rows(world)["no-push"]["refused"] for _ in range(2)] == [1, 1]
    assert world.json("why")["session"][0]["action"] == "git push"
