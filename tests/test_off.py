"""Off stays off, and a session stays in its project."""

import json
import os
import signal
import time
import uuid

import pytest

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
