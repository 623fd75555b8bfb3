"""An `ask` or `deny` holds when Orrery cannot judge, and lasts until the user ends it."""

import json
import os
import signal

import pytest

from orrery.bootstrap import process
from orrery.core.paths import run_folder
from orrery.ledger import writing
from world import ROOT

RETIRING = "---\nname: new\nsupersedes: no-push\n---\nPushing is fine now.\n"


@pytest.fixture
def world(world):
    world.set(model="none")
    return world


@pytest.fixture
def rule(world):
    return world.note("no-push", "Never.", commands=["git push"], paths=["db/**"], enforce="deny")


@pytest.fixture
def session(world, rule):
    session = world.session()
    session.start()
    return session


def writing_to(session, name):
    arguments = {"file_path": str(session.world.project / name), "content": "x"}
    return session.tool("PreToolUse", "Write", arguments)


def without_environment(world):
    process.stop(run_folder(world.env))
    (world.cache / "current").unlink()
    for ready in world.cache.glob("envs/*.ready"):
        ready.unlink()
    # As after a set-up that has just failed, so that no new one starts.
    (world.cache / "setup.lock").mkdir()


def test_with_a_frozen_resident_a_call_that_names_the_program_is_asked_about(world, session):
    world.hooks_may_be_late = True
    os.kill(world.resident, signal.SIGSTOP)
    answer = session.shell("cd x && git push")
    assert answer.decision == "ask" and "“no-push”" in answer.reason
    assert session.shell("git push").decision == "deny"


def test_during_set_up_only_calls_that_name_a_rule_are_stopped(world, session):
    private = world.session()
    private.command("/memory_status off")
    without_environment(world)
    assert session.shell("git push").decision == session.shell("rm -rf db").decision == "ask"
    assert writing_to(session, "db/a.sql").decision == "ask"
    assert session.shell("ls .git github") == writing_to(session, "a.py") == {}
    assert private.shell("git push") == {}
    call = {"session_id": "s", "cwd": str(world.project), "tool_input": {"command": "git push"}}
    codex = call | {"hook_event_name": "PreToolUse", "tool_name": "Bash"}
    gemini = call | {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    assert world.raw_hook(json.dumps(codex).encode(), "codex").decision == "deny"
    assert world.raw_hook(json.dumps(gemini).encode(), "gemini")["decision"] == "deny"


def test_a_call_too_large_or_too_deep_is_judged_or_asked_about(world, session):
    many = " ".join(f"src/m{number}/a.py" for number in range(3_000))
    world.hooks_may_be_late = True  # on a busy machine
    assert session.shell(f"rm {many} db/a.sql").decision in ("deny", "ask")
    assert session.shell("git push; " + "$(" * 100).decision == "ask"
    assert session.shell("echo " + "x" * 33_000_000 + "; git push").decision == "ask"
    assert session.shell("ls " + "$(" * 100).decision is None


@pytest.mark.parametrize(
    "damage", [b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n", b"caf\xe9 \xff"]
)
def test_a_rule_whose_file_is_broken_asks_until_it_is_mended_or_gone(world, rule, session, damage):
    rule.write_bytes(rule.read_bytes() + "é\n".encode() + damage)
    process.stop(run_folder(world.env))
    for _ in range(2):
        answer = session.shell("git push")
        assert answer.decision == "ask" and str(rule) in answer.reason
    assert writing_to(session, "db/a.sql").decision == "ask"
    assert session.shell("ls").decision is None
    rule.unlink()
    assert session.shell("git push").decision is None


def test_a_models_shell_cannot_retire_a_rule_but_the_user_can(world, session):
    session.shell("python3 write_a_note.py")
    (world.shelf / "new.md").write_text(RETIRING)
    session.stop()
    assert session.shell("git push").decision == "deny"
    [written] = world.json("review")["written"]
    assert "retires your rule no-push" in written["rule"]
    world.run("approve", written["id"])
    assert session.shell("git push") == {}


def test_the_user_retires_a_rule_by_hand_between_turns(world, session):
    session.shell("ls")
    session.stop()
    (world.shelf / "new.md").write_text(RETIRING)
    session.prompt("go on")
    session.shell("ls")
    assert session.shell("git push") == {}


def test_a_damaged_history_changes_no_rules_force(world, session):
    world.run("stage", "--name", "asks", "--command", "make", "--enforce", "ask", stdin="Ask.")
    world.run("approve", "asks")
    session.write(world.shelf / "guess.md", "---\ncommands: [ls]\nenforce: deny\n---\nNo.\n")
    session.settle().shell("true")
    process.stop(run_folder(world.env))
    for file in world.home.glob("revisions.db*"):
        file.write_bytes(b"damaged" * 1_000)
    decisions = [session.shell(command).decision for command in ("git push", "make", "ls")]
    assert decisions == ["deny", "ask", None]


def test_a_renamed_rule_keeps_the_users_yes(world, session):
    text = "---\nname: guess\noriginSessionId: 1\ncommands: [ls]\nenforce: deny\n---\nNo.\n"
    session.write(world.shelf / "guess.md", text)
    session.settle()
    world.run("approve", world.json("review")["written"][0]["id"])
    (world.shelf / "guess.md").unlink()
    (world.shelf / "sure.md").write_text(text.replace("guess", "sure"))
    assert session.shell("ls").decision == "deny"


def test_a_question_is_no_yes_until_the_edit_has_run(world, rule, session):
    session.read(rule)
    assert session.edit(rule, "git push", "make").decision == "ask"  # and the user declines
    session.write(world.shelf / "copy.md", rule.read_text().replace("git push", "make"))
    session.shell("make")
    assert session.shell("make").decision is None
    change = {"file_path": str(rule), "old_string": "git push", "new_string": "cargo"}
    assert session.tool("PreToolUse", "Edit", change, call="yes").decision == "ask"
    rule.write_text(rule.read_text().replace("git push", "cargo"))
    session.tool("PostToolUse", "Edit", change, call="yes")
    assert [session.shell("cargo").decision for _ in range(2)] == ["deny", "deny"]


def test_a_declined_forget_leaves_no_permit(world, session):
    assert session.shell("orrery forget no-push").decision == "ask"
    session.shell("sh cleanup.sh")
    session.settle()
    shell = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session.id}
    assert "Only the user" in world.run("forget", "no-push", check=False, **shell).stderr


def test_a_teammates_rule_only_reminds(world):
    world.note("theirs", "No.", on=world.shelf / "team", commands=["ls"], enforce="deny")
    session = world.session()
    assert "held" in session.shell("ls").told and session.shell("ls") == {}


def test_an_approval_of_format_2_still_counts(world):
    sample = ROOT / "tests/formats/2/approvals"
    session = world.session()
    session.write(world.shelf / "no-reset.md", (sample / "no-reset.md").read_text("utf-8"))
    session.settle()
    assert world.json("rules")["rules"][0]["awaits_approval"]
    for key, value in json.loads((sample / "facts.json").read_bytes()).items():
        writing.set_fact(world.storage.ledger, key, value)
    assert world.json("rules")["rules"][0]["enforce"] == "deny"


@pytest.mark.parametrize(
    "slip", [("enforce", "\tenforce"), ("deny", "dney"), ("---\nNever", "Never")]
)
def test_a_slip_in_a_rules_header_asks(world, rule, session, slip):
    rule.write_text(rule.read_text().replace("\n\n", "\n").replace(*slip))
    session.shell("git push")  # what is left of it reminds once
    assert session.shell("git push").decision == "ask"
    assert "no longer reads as a rule" in world.run("status").stdout


def test_one_typed_command_lets_one_call_through(world, session):
    refusal = session.shell("git push")
    assert "/memory_status allow" in refusal.told and "/memory_status allow" in refusal.reason
    session.command("/memory_status allow")
    assert world.session().shell("git push").decision == "deny"
    assert [session.shell(line).decision for line in ("ls", "git push")] == [None, None]
    assert session.shell("git push").decision == "deny"


def test_an_allowance_is_for_the_rule_that_refused_and_outlasts_a_hold(world, session):
    world.note("no-prune", "Never.", commands=["docker system prune"], enforce="deny")
    world.note("no-tags", "No tags.", commands=["git push"], if_contains="--tags")
    session.shell("git push")
    session.command("/memory_status allow")
    assert session.shell("docker system prune").decision == "deny"
    assert "breaks your rule no-tags" in session.shell("git push --tags").told
    assert [session.shell("git push").decision for _ in range(2)] == [None, "deny"]
