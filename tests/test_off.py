"""Off stays off, and a session stays in its project."""

import json
import os
import shutil
import signal
import time
import uuid

import pytest

from orrery.core.paths import spare_folder
from orrery.core.switches import Switch, is_set
from test_hosts import Other, is_refused
from test_sessions_privacy import PRIVATE, everything
from transcripts import Transcript
from world import LOCKFILE_PROMPT


def started(world, host, source="startup", **fields):
    """With an id like Codex's, which begins with the time."""
    id_ = f"{time.time_ns() // 10**6:012x}7{uuid.uuid4().hex[13:]}"
    client = Other(world, host, str(uuid.UUID(id_)))
    client.greeting = client.hook("SessionStart", "SessionStart", source=source, **fields).told
    return client


def is_off(client):
    return is_set(client.world.env, client.id, Switch.OFF)


def rollout(world, **meta):
    path = world.base / "rollout-1.jsonl"
    path.write_text(json.dumps({"type": "session_meta", "payload": meta}) + "\n")
    return str(path)


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_off_outlasts_clear_and_so_does_on(shop, host):
    started(shop, host).prompt("/memory_status off")
    second = started(shop, host, "clear")
    assert "still off" in second.greeting and second.prompt(LOCKFILE_PROMPT) == {}
    second.prompt("/memory_status on")
    assert started(shop, host, "clear").prompt(LOCKFILE_PROMPT).context


def test_off_outlasts_clear_while_the_resident_is_frozen(shop):
    shop.hooks_may_be_late = True
    shop.session().command("/memory_status off")
    os.kill(shop.resident, signal.SIGSTOP)
    session = shop.session()
    session.start("clear")
    one = Transcript(shop, session.id).user(PRIVATE)
    assert session.prompt(LOCKFILE_PROMPT) == {}
    session.command("/memory_status on")
    one.user("after")
    assert everything(shop) == ["after"]


def test_codex_serves_all_terminals_from_one_process(world):
    private, elsewhere = started(world, "codex"), str(world.base)
    private.prompt("$orrery:memory_status off")
    assert not is_off(started(world, "codex"))
    assert not is_off(started(world, "codex", "clear", cwd=elsewhere))
    for _ in range(2):  # either terminal may have been cleared
        cleared = started(world, "codex", "clear")
        assert is_off(cleared)
        cleared.prompt("$orrery:memory_status on")
    private.hook("SessionEnd", "")
    assert not is_off(started(world, "codex", "clear"))


def test_codex_may_end_the_cleared_session_before_it_reports_the_next(world):
    private = started(world, "codex")
    private.prompt("$orrery:memory_status off")
    cleared = Other(world, "codex", f"{time.time_ns() // 10**6:012x}7000800{'0' * 13}")
    private.hook("SessionEnd", "")
    assert "still off" in cleared.hook("SessionStart", "", source="clear").told


def test_a_fork_in_codex_has_the_switch_of_its_parent(world):
    private, public = started(world, "codex"), started(world, "codex")
    private.prompt("$orrery:memory_status off")
    for parent in (private, public):
        transcript = rollout(world, forked_from_id=parent.id)
        fork = started(world, "codex", "fork", transcript_path=transcript)
        assert is_off(fork) == (parent is private)


@pytest.mark.parametrize("known_from", ["its start", "its transcript"])
def test_a_workdir_in_codex_starts_paths_and_does_not_change_the_project(world, known_from):
    world.note("push", "Never push.", commands=["git push"], enforce="deny")
    world.note("generated", "It is generated.", paths=["vendor/lib/api.ts"], enforce="deny")
    nested = world.project / "vendor/lib"
    (nested / ".git").mkdir(parents=True)
    if known_from == "its start":
        codex, transcript = started(world, "codex"), ""
    else:
        codex, transcript = Other(world, "codex"), rollout(world, id="s1", cwd=str(world.project))

    def refuses(command, workdir):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(workdir)}
        return is_refused(codex.hook("PreToolUse", "", transcript_path=transcript, **call))

    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: api.ts\n+x\n*** End Patch\nE"
    assert refuses("git push", nested) and refuses("git push", world.base)
    for command in ("rm api.ts", patch):
        assert refuses(command, nested) and not refuses(command, world.project)


def test_codex_names_its_own_switch_when_its_daemon_has_the_variable(world):
    world.set(enabled="false")
    assert "$orrery:memory_status off" in started(world, "codex").greeting
    assert started(world, "gemini").greeting == ""


def test_a_switch_that_cannot_be_saved_does_not_offer_codex_the_variable(world):
    codex = started(world, "codex")
    (world.home / "switches").touch()
    spare_folder(world.env).touch()
    refusal = codex.prompt("$orrery:memory_status off").reason
    spare_folder(world.env).unlink()
    assert "could not be saved" in refusal and "ORRERY_ENABLED" not in refusal


def move(world, name):
    """As between two disks, where nothing keeps its inode."""
    old, world.project = world.project, shutil.copytree(world.project, world.base / name)
    shutil.rmtree(old)


@pytest.mark.parametrize("has_git", [True, False])
def test_off_follows_the_projects_folder_and_so_do_its_private_times(world, has_git):
    world.note(
        "push", "Never push.", on=world.home / "notes", commands=["git push"], enforce="deny"
    )
    if has_git:
        world.git("init")
    world.session().command("/memory_status off project")
    said = Transcript(world).user(PRIVATE)
    old = str(world.project).encode()
    move(world, "renamed")
    assert world.session().shell("git push") == {}
    world.session().command("/memory_status on")
    move(world, "again")
    assert world.session().shell("git push").decision == "deny"
    rows = said.path.read_bytes().replace(old, str(world.project).encode())
    Transcript(world, said.id).append(rows).user("after")
    assert everything(world) == ["after"]
    assert not has_git or world.git("status", "--porcelain") == ""


def test_a_switch_set_by_hand_follows_too_but_no_other_setting(world):
    world.scope.project_config.parent.mkdir(parents=True)
    world.scope.project_config.write_text("enabled = false\nunattended_approval = true\n")
    world.session().start()
    move(world, "renamed")
    assert not world.json("status")["enabled"] and not world.scope.settings.unattended_approval


@pytest.mark.parametrize("deleted", [".", ".git"])
def test_the_sessions_of_a_nested_repository_that_was_off_stay_out(world, deleted):
    outer, nested = world.project, world.project / "client"
    world.git("init")
    world.git("init", nested)
    Transcript(world, folder=nested / "src").user(PRIVATE)
    Transcript(world, folder=outer / "gone").user("of a deleted subfolder")
    world.project = nested
    world.session().command("/memory_status off project")
    world.project = outer
    shutil.rmtree(nested / deleted)
    assert everything(world) == ["of a deleted subfolder"]


def test_an_unattended_session_cannot_switch_the_project(world):
    script = world.session(CLAUDE_CODE_SESSION_ATTENDED="0")
    for position in ("off", "read-only"):
        assert "Only the user" in script.command(f"/memory_status {position} project")
    assert world.scope.settings.enabled and not world.scope.read_only
    assert "off for this session" in script.command("/memory_status off")
    world.session().command("/memory_status off project")
    assert "Only the user" in script.command("/memory_status on")
    assert not world.scope.settings.enabled


def test_a_project_switched_off_with_perhaps_nobody_there_is_announced_once(world):
    codex, user = Other(world, "codex"), world.session()
    codex.prompt("$orrery:memory_status off project")
    assert codex.prompt("hello") == world.session(CLAUDE_CODE_SESSION_ATTENDED="0").start() == {}
    assert "off for this project from Codex" in user.prompt("hello").told
    assert user.prompt("hello") == {}
