"""What must not be in the index of past sessions is not, also after a rebuild."""

import os
import shutil
import time

import pytest

from orrery.ledger import writing
from transcripts import Transcript
from world import DAY, wait_for

PRIVATE = "The acquisition target is called zebrafish."


def everything(world):
    ids = [one["session"] for one in world.json("sessions", "list")["sessions"]]
    return [m["text"] for id_ in ids for m in world.json("sessions", "show", id_)["messages"]]


def rebuilt(world):
    world.run("stop")
    shutil.rmtree(world.home / "sessions")
    for path in world.home.glob("ledger.db*"):
        path.unlink()
    return everything(world)


def test_a_deleted_transcript_goes_also_in_a_project_that_stays_closed(world):
    one = Transcript(world).user(PRIVATE)
    world.run("sessions", "index")
    assert world.holds("zebrafish")
    one.path.unlink()
    world.project = world.base
    world.session().start()
    wait_for(lambda: not world.holds("zebrafish"))


def test_sessions_can_be_kept_longer_and_status_says_how_long(world):
    def goes():
        return world.json("status")["past_sessions"]["oldest_goes"]

    def in_days(days):
        return time.strftime("%F", time.localtime(time.time() + days * DAY))

    one = Transcript(world, days_ago=20).user(PRIVATE)
    os.utime(one.path, (one.at, one.at))
    assert goes() == in_days(10)
    (world.user / ".claude/settings.json").write_text('{"cleanupPeriodDays": 50}')
    assert goes() == in_days(30)
    world.set(keep_sessions_days=90)
    one.path.unlink()
    assert everything(world) == [PRIVATE] and in_days(70) in world.run("status").stdout
    assert world.json("sessions", "list")["sessions"][0]["resume"] == ""
    world.set(keep_sessions_days=10)
    assert everything(world) == []


@pytest.mark.parametrize(
    ("off", "on"), [("off", "on"), ("read-only", "read-write"), ("off project", "on")]
)
def test_what_was_said_while_switched_off_stays_out_also_in_a_fork(world, off, on):
    session = world.session()
    session.start()
    one = Transcript(world, session.id).user("before")
    session.command(f"/memory_status {off}")
    one.user(PRIVATE).agent(PRIVATE).tool("Bash", command="echo zebrafish")
    one.append(b'{"type":"ai-title","aiTitle":"zebrafish"}\n')
    session.command(f"/memory_status {on}")
    one.user("after").fork(world).user("forked")
    assert everything(world) == ["forked", "before", "after"]
    one.path.unlink()
    assert rebuilt(world) == ["before", "after", "forked"]
    assert world.holds("zebrafish") == []


@pytest.mark.parametrize(
    "how",
    ["ORRERY_ENABLED=false", "ORRERY_SESSIONS_ENABLED=false", "ORRERY_READ_ONLY=true", "config"],
)
def test_a_session_under_a_setting_that_forbids_it_stays_out(world, how):
    config = world.scope.home / "config.toml"
    config.write_text("enabled = false" if how == "config" else "")
    session = world.session(**dict([how.split("=")] if "=" in how else []))
    Transcript(world, session.id).user(PRIVATE)
    session.prompt(PRIVATE)
    config.unlink()
    assert everything(world) == rebuilt(world) == []


@pytest.mark.parametrize("source", ["clear", "fork"])
@pytest.mark.parametrize("is_restarted", [False, True])
def test_off_outlasts_clearing_and_branching(world, source, is_restarted):
    world.session().command("/memory_status off")
    if is_restarted:
        world.run("stop")
    session = world.session()
    assert "still off" in session.start(source).told
    one = Transcript(world, session.id).user(PRIVATE)
    session.command("/memory_status on")
    one.user("after")
    Transcript(world).user("last").append(
        b'{"type":"custom-title","customTitle":"zebrafish (Branch)"}\n'
    )
    assert everything(world) == ["last", "after"] and world.holds("zebrafish") == []


def test_a_session_that_the_first_release_switched_off_stays_out(world):
    with writing.editing_session(world.storage.ledger, Transcript(world).user(PRIVATE).id) as old:
        old.off = True
    assert everything(world) == rebuilt(world) == []


def test_a_forgotten_session_is_gone_for_good_and_only_the_user_can_forget(world):
    one = Transcript(world).user(PRIVATE)
    one.fork(world).user("forked")
    assert "zebrafish" in world.session().prompt("what did we call the acquisition target?").context
    world.run("sessions", "forget", one.id, check=False, CLAUDECODE="1")
    world.run("sessions", "forget", one.id[:8])
    assert world.holds("zebrafish") == [] and one.path.exists()
    one.user("more on zebrafish")
    assert everything(world) == rebuilt(world) == ["forked"]


def test_purges_reach_the_store(world):
    world.note("target", PRIVATE)
    Transcript(world).user(f"remember that t{PRIVATE[1:-1]}").agent("Noted: zebrafish.").user(
        "unrelated"
    )
    world.run("sessions", "index")
    world.run("forget", "target", "--purge")
    assert world.holds("zebrafish") == []
    assert rebuilt(world) == ["unrelated"]
    world.run("uninstall", "--purge")
    assert world.holds("unrelated") == []


def test_one_setting_turns_it_all_off(world):
    Transcript(world).user(PRIVATE)
    world.set(sessions_enabled=False)
    session = world.session()
    assert "past sessions" not in session.start().told
    assert session.prompt("where were we?") == session.start("compact") == session.stop() == {}
    assert "zebrafish" not in session.command("/memory_recall acquisition")
    assert "sessions_enabled" in world.run("sessions", "search", "x", check=False).stderr
    assert not (world.home / "sessions").exists()
