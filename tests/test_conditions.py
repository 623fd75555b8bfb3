"""Rules with conditions, through the real hook."""

import pytest

from orrery.ledger.journal import Moment, Sequel
from transcripts import Transcript
from world import wait_for


@pytest.fixture
def world(world):
    world.set(model="none")
    return world


def ran(session, command, event="PostToolUse", **fields):
    session.tool(event, "Bash", {"command": command}, **fields)


def sequels(world, session, moment):
    found = world.storage.ledger.journal.of_session(session.settle().id)
    return [one.sequel for one in found if one.moment == moment]


def test_each_breach_is_held_and_only_its_retry_goes_through(world):
    world.note("plain", "No trailers.", commands=["git commit"], if_contains="Co-Authored-By")
    session, signed = world.session(), "git commit -m 'a\nCo-Authored-By: x'"
    assert "broken by: Co-Authored-By: x" in session.shell(signed).reason
    retry = session.shell(signed)
    assert retry.decision is None and "despite your rule plain" in retry.told
    assert session.shell(signed).decision == "deny"
    assert [session.shell(f"git commit -m {number}") for number in range(5)] == [{}] * 5
    assert session.shell(signed).decision == "deny"
    assert sequels(world, session, Moment.HELD) == [Sequel.REPEATED, Sequel.CHANGED, ""]


def test_the_branch_is_that_of_the_folder_where_the_command_runs(world):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "first")
    world.git("worktree", "add", "-b", "topic", "trees/topic")
    world.note("no", "No.", commands=["git commit"], if_branch=["main"], enforce="deny")
    session = world.session()
    assert session.shell("git commit").decision == "deny"
    assert session.shell("cd trees/topic && git commit") == {}
    assert session.shell("git commit", cwd=str(world.project / "trees/topic")) == {}


def test_an_agent_that_stops_without_testing_is_sent_back_once(world):
    world.note("tests", "Test first.", finish=True, if_edited=["*.py"], unless_ran=["pytest"])
    session = world.session()
    session.prompt("fix it")
    session.write(world.project / "a.py", "x", agent_id="helper")
    ran(session, "pytest", "PostToolUseFailure", error="Exit code 1")
    assert "a.py was edited" in session.stop().reason
    assert not session.stop().reason
    session.prompt("thanks, and what is the time?")
    assert session.stop() == {}
    session.prompt("fix the other")
    session.write(world.project / "b.py", "x")
    assert session.stop().reason
    ran(session, "pytest", agent_id="helper")
    assert session.stop() == {}
    assert sequels(world, session, Moment.SENT_BACK) == [Sequel.REPEATED, Sequel.CHANGED]


def test_the_output_of_a_piped_run_decides_and_cleaning_is_no_edit(world):
    world.note("tests", "Test first.", finish=True, if_edited=["src/**"], unless_ran=["pytest"])
    (world.project / ".gitignore").write_text("dist/\n[z-a]\n")
    session = world.session()
    session.prompt("fix it")
    ran(session, "echo 1 > src/a.py; pytest | tail", tool_response={"stdout": "3 failed"})
    assert session.stop().reason
    session.prompt("fix it")
    ran(session, "echo 3 > src/a.py; pytest | tail", tool_response={"stdout": "3 passed"})
    ran(session, "rm -rf src/dist")
    assert session.stop() == {}


def test_a_rule_on_a_tool_asks(world):
    world.note("linear", "Ask first.", tools=["mcp__linear__create*"], enforce="ask")
    session = world.session()
    assert session.tool("PreToolUse", "mcp__linear__create_issue", {"title": "a"}).decision == "ask"
    assert session.tool("PreToolUse", "mcp__linear__list_issues", {}) == {}


def test_the_listing_says_when_a_rule_comes_and_what_never_matches(world):
    world.note("dead", "Ask first.", commands=["mcp__linear__create_issue"], enforce="ask")
    world.note("plain", "Test first.", finish=True)
    world.note("checked", "Test first.", finish=True, unless_ran=["pytest"])
    listing = world.run("rules").stdout
    assert "dead (ask, does not work as written)" in listing and "put it under `tools`" in listing
    assert "plain (with the first edit)" in listing and "checked (at the end of a turn)" in listing


def test_the_further_hooks_work_only_while_a_rule_needs_them(world):
    session = world.session()
    world.note("plain", "Mind.", commands=["git push"], if_contains="main")
    session.start()
    assert not any(world.home.glob("watching/*"))
    rule = world.note("linear", "Ask first.", tools=["mcp__linear"], enforce="ask")
    session.prompt("go on")
    call = ("PreToolUse", "mcp__linear__create_issue", {}, "--if-watching", "actions")
    assert session.tool(*call).decision == "ask"
    rule.unlink()
    session.prompt("go on")
    assert not any(world.home.glob("watching/*"))


def test_the_replay_names_each_breach_and_leaves_private_sessions_out(world):
    world.note("plain", "No trailers.", commands=["git commit"], if_contains="Signed.*")
    world.note("tests", "Test first.", finish=True, if_edited=["*.py"], unless_ran=["pytest"])
    past = Transcript(world, days_ago=2).user("fix it").tool("Bash", command="git commit -m a")
    signed = past.tool("Bash", command="git commit -m 'Signed password=Zq8vB2xLk91mTr'").call
    untested = past.tool("Write", file_path=str(world.project / "a.py")).agent("Done.").last
    past.user("again").tool("Write", file_path=str(world.project / "a.py"))
    past.tool("Bash", command="pytest").agent("Done.")
    private = world.session()
    private.command("/memory_status off")
    Transcript(world, private.id).tool("Bash", command="git commit -m Signed").fork(world)
    found = world.json("rules", "--replay")["replay"]
    assert [(one["name"], one["step"]) for one in found] == [("plain", signed), ("tests", untested)]
    assert "Signed" in found[0]["shown"] and "Zq8v" not in found[0]["shown"]
    assert "plain would have spoken 1 time" in world.session().command(
        "/memory_status rules replay"
    )


def test_a_guess_that_past_sessions_met_all_the_time_holds_no_call(world):
    world.note("context", "Always check the context when you run `kubectl`.", type="feedback")
    world.note("ask", "Never `git push` unasked.", type="feedback")
    past = Transcript(world, days_ago=2).user("go").tool("Bash", command="git push")
    for _ in range(60):
        past.tool("Bash", command="kubectl get pods")
    session = world.session()
    session.start()
    wait_for(lambda: world.storage.ledger.facts("routine:", dict))
    routine = session.shell("kubectl get pods")
    assert routine.decision is None and "[context]" in routine.context
    assert session.shell("git push").decision == "deny"
