"""Peer review between sessions, the team shelf, and keeping projects apart."""

import json
import re

import pytest

from world import LOCKFILE_PROMPT, names

FACT = "Staging rejects a stale lock file."


def test_a_review_left_for_another_session(world):
    path = world.note("keys", "This note is private.")
    author, peer, third = (world.session() for _ in range(3))
    assert "bare question" in author.command("/memory_peer_review request is Redis faster?")
    review = re.search(r"r\w{4}", author.command("/memory_peer_review request keys --session"))[0]
    assert "is the author" in author.command(f"/memory_peer_review claim {review}")
    assert f"claim {review}" in peer.prompt("ok").told and peer.prompt("ok") == {}
    assert "> This note is private." in peer.expand(f"/memory_peer_review claim {review}").context
    assert "another reviewer" in third.command(f"/memory_peer_review claim {review}")
    peer.stop("It is not private.")
    assert "> It is not private." in author.prompt("ok").context and author.prompt("ok") == {}
    assert "out of date" not in author.command("/memory_review")
    path.write_text("Edited.")
    assert "out of date" in author.command("/memory_review")


def test_a_diff_a_file_and_a_staged_item_can_be_reviewed(world):
    world.git("init")
    (world.project / "a.py").write_text("old\n")
    world.commit()
    (world.project / "a.py").write_text("new\n")
    session, item_id = world.session(), world.json("stage", stdin=FACT)["id"]
    for artifact, shown in (("diff", "> +new"), ("a.py", "> new"), (item_id, FACT)):
        prompt = session.expand(f"/memory_peer_review request {artifact}").context.rpartition(": ")[
            2
        ]
        launch = session.tool("PreToolUse", "Agent", {"prompt": f"{prompt} because I think so"})
        assert shown in launch.specific["updatedInput"]["prompt"] and "I think" not in str(launch)


def test_a_note_travels_between_two_clones(world):
    bare, first, second = world.base / "bare.git", world.project, world.base / "clone"
    world.git("init", "--bare", bare)
    world.git("init")
    world.run("team", "init")
    world.run("approve", world.json("stage", "--name", "lock", stdin=FACT)["id"], "--shelf", "team")
    world.commit()
    world.git("push", bare, "main")
    assert world.git("ls-files").split() == [".orrery/notes/.gitkeep", ".orrery/notes/lock.md"]
    world.git("clone", bare, second)
    world.project = second
    assert "/memory_status trust" in world.session().start().told
    assert world.recall(FACT).text == "" and first != second
    world.run("team", "init", check=False)
    world.run("team", "trust", check=False, CLAUDECODE="1")
    world.run("team", "trust")
    assert "  shelf: team\n" in world.session().prompt(FACT).context


def test_what_a_repository_may_set(world):
    (world.project / ".orrery").mkdir()
    (world.project / ".orrery/notes").symlink_to(
        world.note("secret", "x", on=world.base / "out").parent
    )
    settings = (
        "direct_slot_count = 1\nunattended_approval = true\ncapture_by_model = true\n"
        'notes = "../out"\nguard_globs = ["/**"]'
    )
    (world.project / ".orrery/config.toml").write_text(settings)
    untrusted = world.scope
    assert untrusted.settings.direct_slot_count == 3
    world.run("team", "trust")
    scope = world.scope
    assert (scope.settings.direct_slot_count, len(scope.problems)) == (1, 4)
    assert not (scope.settings.unattended_approval or scope.settings.capture_by_model)
    assert scope.shelves == untrusted.shelves


def test_move_takes_history_and_uses_along(world):
    world.run("approve", world.json("stage", "--name", "lock", stdin="Old.")["id"])
    world.run("approve", world.json("stage", "--update", "lock", stdin=FACT)["id"])
    world.run("useful", "lock")
    world.run("move", "lock", "user")
    shown = world.json("show", "lock")
    assert shown["shelf"] == "user" and shown["mass"] > 1
    assert len(world.json("history", "lock")["revisions"]) == 2
    assert (world.shelf / "MEMORY.md").read_text() == ""


def test_a_worktrees_subfolder_shares_the_projects_memory(world):
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "first")
    world.examples()
    world.git("worktree", "add", world.base / "branch")
    world.project = world.base / "branch/deep"
    world.project.mkdir()
    assert "lockfile-before-deploy" in world.session().prompt(LOCKFILE_PROMPT).context


@pytest.mark.parametrize("folders", [("前端", "后端"), ("x/y", "x-y")])
def test_projects_with_one_slug_are_kept_apart(world, folders):
    ours, theirs = (world.base / folder for folder in folders)
    for session, folder in (("ours", ours), ("theirs", theirs)):
        folder.mkdir(parents=True)
        world.project = folder
        world.note(session, FACT, originSessionId=session)
        (world.shelf.parent / f"{session}.jsonl").write_text(json.dumps({"cwd": str(folder)}))
    for name, folder in (("theirs", theirs), ("ours", ours)):
        world.project = folder
        assert "same memory folder" in world.session().start().told
        assert names(world.recall(FACT).recall.direct) == [name]
    assert "Copied 1 note" in world.session().command("/memory_status separate")
    assert sorted(path.name for path in world.shelf.iterdir()) == ["MEMORY.md", "ours.md"]


def test_a_reviewer_that_stops_before_its_launch_is_reported_still_counts(world):
    world.note("keys", "This note is private.")
    session = world.session()
    launch = session.expand("/memory_peer_review request keys").context
    answer = {"agent_type": "orrery:reviewer", "last_assistant_message": "Doubtful."}
    session.hook("SubagentStop", agent_id="a1", **answer)
    arguments = {"prompt": launch.rpartition(": ")[2]}
    session.tool("PostToolUse", "Agent", arguments, tool_response={"agentId": "a1"})
    assert "> Doubtful." in session.prompt("go on").context


def test_trust_is_given_in_the_session_by_a_dialog(world):
    world.note("no", "No.", on=world.project / ".orrery/notes", commands=["ls"], enforce="deny")
    session = world.session()
    assert "/memory_status trust" in session.start().told
    fields = {"command_name": "orrery:memory_status", "command_args": "trust", "from_module": True}
    [question] = session.hook("UserPromptExpansion", **fields)["questions"]
    assert "no refuses `ls`" in question["text"] and session.shell("ls") == {}
    unattended = world.session(CLAUDE_CODE_SESSION_ATTENDED="0")
    assert "Only the user" in unattended.command("/memory_status trust yes")
    session.command(question["options"][0]["command"])
    assert session.shell("ls").decision == "deny"
