"""Codex and Gemini CLI: one run of each real client, and their payloads for the rest."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from checks import CLEAN, SIGNED, add_checks, assert_checks_held
from harness import Client, seen, text, tool
from orrery.app.replies import Reply
from orrery.core.last_known import watch_actions
from orrery.core.messages import Message
from orrery.core.transcripts import TranscriptHead
from orrery.hosts.codex.patches import changes_in
from orrery.hosts.gemini.host import GEMINI
from orrery.hosts.gemini.rows import GeminiTranscripts
from orrery.hosts.registry import call_for
from orrery.review.queue import Queue
from orrery.review.staging import Draft
from transcripts import Transcript
from world import LOCKFILE_PROMPT, ROOT, Answer

MODULES = ROOT / "tests/client/node_modules"
DECISION = "Let's use SQLite for the job queue."
CODEX_SETTINGS = """# my own comment
model = "mock"   # and odd   spacing
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.mock]
name = "mock"
""".replace("\n", "\r\n")
GEMINI_SETTINGS = """{ // my own comment
 "model": {"name": "gemini-2.5-pro"}, "privacy": {"usageStatisticsEnabled": false},
 "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}}"""


class Other:
    """Plays one of the two clients toward the real hook."""

    def __init__(self, world, host, session="s1"):
        self.world, self.host, self.id = world, host, session
        self.is_codex = host == "codex"

    def hook(self, codex_event, gemini_event, **fields):
        event = codex_event if self.is_codex else gemini_event
        payload = {"hook_event_name": event, "session_id": self.id, "cwd": str(self.world.project)}
        return self.world.raw_hook(json.dumps(payload | fields).encode(), self.host)

    def prompt(self, words, **fields):
        return self.hook("UserPromptSubmit", "BeforeAgent", prompt=words, **fields)

    def shell(self, command):
        name = "Bash" if self.is_codex else "run_shell_command"
        return self.hook(
            "PreToolUse", "BeforeTool", tool_name=name, tool_input={"command": command}
        )

    def edit(self, path, old, new):
        patch = "*** Begin Patch\n*** Add File: other.txt\n+x\n"
        patch += f"*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        given = {"command": patch, "file_path": str(path), "old_string": old, "new_string": new}
        name = "apply_patch" if self.is_codex else "replace"
        return self.hook("PreToolUse", "BeforeTool", tool_name=name, tool_input=given)


def is_refused(answer):
    return "deny" in (answer.decision, answer.get("decision"))


@pytest.fixture(params=["codex", "gemini"])
def other(request, world):
    return Other(world, request.param)


def test_every_client_gets_the_same_bytes(other, shop):
    assert (
        other.prompt(LOCKFILE_PROMPT).context
        == shop.session().prompt(LOCKFILE_PROMPT).context
        != ""
    )


def test_a_model_that_can_write_only_in_the_project_runs_the_same_errand(other, world):
    world.set(model="none")
    Transcript(world, days_ago=1).user("run the linter")
    cloned = world.project / ".orrery/_staged/cloned.md"
    cloned.parent.mkdir(parents=True)
    cloned.write_text("It came with the repository.")
    other.hook("SessionStart", "SessionStart", source="startup")
    work = other.prompt("/memory_stage past").context
    Path(work.rpartition("the file ")[2]).write_text(
        '{"notes": [{"name": "lint", "body": "Lint first.", "said": [1]}]}'
    )
    assert "orrery approve" in other.hook("Stop", "AfterAgent").told
    assert [item.name for item in Queue(world.home).waiting(world.scope.key)] == ["lint"]
    assert list(cloned.parent.iterdir()) == [cloned]


def test_rules_hold_once_and_ask_is_a_refusal_that_says_so(other, world):
    world.note("wording", "Write in the imperative.", commands=["git commit"])
    world.note("asks", "Ask about marmalade.", commands=["git push"], enforce="ask")
    world.note("generated", "It is generated.", paths=["api/*.ts"], enforce="deny")
    held = other.shell("git commit")
    assert is_refused(held) and "imperative" in held.reason and other.shell("git commit") == {}
    for _ in range(2):
        asked = other.shell("git push")
        assert is_refused(asked) and "cannot ask" in asked.reason and "marmalade" in asked.reason
    assert (
        is_refused(other.edit("api/client.ts", "a", "b")) and other.edit("app.ts", "a", "b") == {}
    )
    assert other.shell("orrery search x") == {}


def test_what_gemini_would_drop_does_not_count_as_delivered(world):
    world.note("wording", "Write in the imperative.", commands=["git commit"])
    world.note("tone", "Answer briefly.", always="true")
    gemini = Other(world, "gemini")
    assert not gemini.hook("", "SessionStart", source="startup").context
    assert ["Answer briefly" in gemini.prompt("ok").context for _ in range(2)] == [True, False]
    assert gemini.shell("git add .") == {} and is_refused(gemini.shell("git commit"))


def test_the_guard_stops_an_edit_of_a_note_that_was_not_seen(other, world):
    note = world.note("port", "The port is 80.")
    assert "have not read it" in other.edit(note, "80", "81").reason
    assert other.edit(note, "80", "81") == {}


def test_codex_may_delete_a_note_once_it_was_shown(world):
    patch = f"*** Begin Patch\n*** Delete File: {world.note('port', 'It is 80.')}\n*** End Patch"
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    first, second = (Other(world, "codex").hook("PreToolUse", "", **call) for _ in range(2))
    assert "It is 80." in first.reason and second == {}


def test_a_request_is_captured_and_only_a_terminal_can_approve(other, world):
    other.prompt("remember that the staging database is reset on Sundays")
    told = other.hook("Stop", "AfterAgent").told
    [item] = Queue(world.home).waiting(world.scope.key)
    assert told.endswith(f"orrery approve {item.id} saves it.")
    assert "own terminal" in other.prompt(f"$orrery:memory_approve {item.id}").reason
    assert "off for this session" in other.prompt("/memory_status off").reason
    assert other.prompt("remember that it is off now") == {}


@pytest.mark.parametrize("variable", ["CODEX_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI"])
def test_no_clients_model_can_say_yes(world, variable):
    item = world.stage(Draft("fact", "d", "A fact."))
    for command in (f"approve {item.id}", "uninstall --purge", "sync remote", "team trust"):
        assert "Only the user" in world.run(*command.split(), check=False, **{variable: "1"}).stderr


def test_codex_recalls_for_a_subagent_and_after_compaction_within_its_cap(shop):
    codex = Other(shop, "codex")
    assert codex.prompt(LOCKFILE_PROMPT, agent_id="a").context.startswith("<orrery-recall>")
    codex.prompt(LOCKFILE_PROMPT)
    assert "lockfile-before-deploy" in codex.hook("SessionStart", "", source="compact").context
    shop.note("long", "规" * 3_500, always="true")
    context = Other(shop, "codex", "s2").hook("SessionStart", "", source="startup").context
    assert 9_000 < len(context.encode()) <= 9_900 and context.endswith("</orrery-recall>")


def test_gemini_recalls_when_a_command_fails(shop):
    output = {"llmContent": f"Output: {LOCKFILE_PROMPT}\nExit Code: 1\nProcess Group PGID: 1"}
    answer = Other(shop, "gemini").hook(
        "", "AfterTool", tool_name="run_shell_command", tool_response=output
    )
    assert "lockfile-before-deploy" in answer.context


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b'{"hook_event_name":"PreToolUse","tool_name":"apply_patch","tool_input":3}',
        b'{"hook_event_name":"AfterTool","tool_name":"replace"}',
    ],
)
def test_bad_input_is_silence(other, world, data):
    assert world.raw_hook(data, other.host) == Answer()


def test_a_patch_is_read_file_by_file():
    patch = (
        "*** Begin Patch\n*** Add File: a b.md\n+one\n*** Delete File: gone\n"
        "*** Update File: c\n@@\n x\n-y\n+Y\n@@ def f\n-z\n+Z\n*** End Patch\n"
    )
    results = [(path, change.applied_to("x\ny\nz\n")) for path, change in changes_in(patch, "")]
    assert results == [("a b.md", "one\n"), ("gone", ""), ("c", "x\nY\nZ\n")]


def call_of(role, event, **fields):
    return call_for(role, json.dumps({"hook_event_name": event, **fields}).encode(), {})


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n kept\n-gone\n+new\n*** End Patch"
REPLACED = {"file_path": "a.py", "old_string": "kept\ngone", "new_string": "kept\nnew"}
WRITTEN = {"file_path": "a.py", "content": "kept\nnew\n"}
LINEAR = ("tool", '{"title": "题"}', "mcp__my_linear__create_issue", "")


@pytest.mark.parametrize(
    ("role", "name", "given", "expected"),
    [
        ("", "Bash", {"command": "ls"}, ("command", "ls", "Bash", "")),
        ("gemini", "run_shell_command", {"command": "ls"}, ("command", "ls", "Bash", "")),
        ("", "Edit", REPLACED, ("edit", "new", "Edit", "a.py")),
        (
            "",
            "MultiEdit",
            {"file_path": "a.py", "edits": [REPLACED]},
            ("edit", "new", "MultiEdit", "a.py"),
        ),
        ("", "Write", WRITTEN, ("edit", "new", "Write", "a.py")),
        ("gemini", "write_file", WRITTEN, ("edit", "new", "Write", "a.py")),
        ("codex", "apply_patch", {"command": PATCH}, ("edit", "new", "apply_patch", "a.py")),
        ("gemini", "read_file", {"file_path": "a.py"}, ("read", "", "Read", "a.py")),
        ("codex", "mcp__my_linear__create_issue", {"title": "题"}, LINEAR),
        ("gemini", "mcp_my_linear_create_issue", {"title": "题"}, LINEAR),
        ("gemini", "web_fetch", {}, ("tool", "{}", "WebFetch", "")),
    ],
)
def test_every_clients_call_is_the_same_action(tmp_path, role, name, given, expected):
    (tmp_path / "a.py").write_text("kept\r\ngone\r\n")
    fields = {"cwd": str(tmp_path), "tool_name": name, "tool_input": given}
    event = "BeforeTool" if role == "gemini" else "PreToolUse"
    call = call_of(role, event, **fields, mcp_context={"server_name": "my_linear"})
    [action] = call.events[0].actions
    path = action.path.removeprefix(f"{tmp_path}/")
    assert (action.kind, action.text, action.tool, path) == expected


def test_the_reason_for_sending_gemini_back_is_not_the_users_prompt():
    ended = call_of("gemini", "AfterAgent", stop_hook_active=True)
    assert ended.events[0].was_sent_back
    answer = json.loads(ended.output(Reply(send_back=Message("Never skip the tests."))))
    assert answer["decision"] == "deny" and answer["reason"].endswith("Never skip the tests.")
    assert call_of("gemini", "BeforeAgent", prompt=answer["reason"]).events == []
    row = json.dumps({"id": "1", "type": "user", "content": [{"text": answer["reason"]}]})
    assert list(GeminiTranscripts().rows([row.encode()], TranscriptHead("s", "/"))) == []


def test_a_patch_that_codex_announces_twice_is_judged_once_but_a_refusal_holds(world):
    def send(name, command):
        given = {"command": command}
        return Other(world, "codex").hook("PreToolUse", "", tool_name=name, tool_input=given)

    world.note("old", "Nothing new.", paths=["a.py"], if_contains="new")
    world.note("generated", "It is generated.", paths=["b.py"], enforce="deny")
    in_shell = f"apply_patch <<'E'\n{PATCH}\nE"
    assert is_refused(send("Bash", in_shell)) and not is_refused(send("Bash", in_shell))
    assert send("apply_patch", PATCH) == {}
    assert is_refused(send("Bash", in_shell.replace("a.py", "b.py")))
    assert is_refused(send("apply_patch", PATCH.replace("a.py", "b.py")))


def test_a_codex_commands_ending_comes_from_the_transcript(tmp_path):
    rows = []
    for call, status, code in (("good", "completed", 0), ("bad", "failed", 3)):
        item = {"type": "CommandExecution", "id": call, "command": ["bash", "-lc", "pytest"]}
        event = {"type": "item_completed", "item": item | {"status": status, "exit_code": code}}
        rows.append(json.dumps({"type": "event_msg", "payload": event}) + "\n")
    (tmp_path / "rollout-1.jsonl").write_text("".join(rows))
    fields = {"tool_name": "Bash", "transcript_path": str(tmp_path / "rollout-1.jsonl")}
    for call, ending in (("good", "done"), ("bad", "failed"), ("other", "unknown")):
        after = call_of("codex", "PostToolUse", tool_use_id=call, **fields).events[0]
        assert after.actions[0].ending == ending


def test_a_further_hook_starts_no_resident_until_a_rule_watches(world):
    world.set(model="none")
    world.forks_resident = False
    call = {"hook_event_name": "PreToolUse", "tool_name": "WebFetch", "cwd": str(world.project)}
    data = json.dumps(call | {"tool_input": {"prompt": "x" * 200_000}}).encode()
    watch_actions(world.env, world.project, wanted=True)
    watch_actions(world.env, world.project, wanted=False)
    assert world.raw_hook(data, "--if-watching", "actions") == {} and not world.resident
    watch_actions(world.env, world.project, wanted=True)
    watch_actions(world.env, world.base, wanted=False)
    assert world.raw_hook(data, "--if-watching", "actions") == {} and world.resident


@pytest.mark.parametrize(
    ("file", "event", "tools"),
    [
        ("hooks.json", "PreToolUse", "Bash Read Edit NotebookEdit Agent WebFetch mcp__a__Read"),
        ("codex.json", "PreToolUse", "Bash apply_patch spawn_agent mcp__a__b"),
        ("codex.json", "PostToolUse", "Bash apply_patch spawn_agent mcp__a__b"),
        ("gemini", "BeforeTool", "run_shell_command replace invoke_agent web_fetch mcp_a_replace"),
        ("gemini", "AfterTool", "run_shell_command read_file invoke_agent mcp_a_read_file"),
    ],
)
def test_each_tool_call_reaches_one_hook(tmp_path, file, event, tools):
    path = ROOT / "hooks" / file
    if file == "gemini":
        GEMINI.register(ROOT, {"HOME": str(tmp_path)})
        path = tmp_path / ".gemini/extensions/orrery/hooks/hooks.json"
    matchers = [group["matcher"] for group in json.loads(path.read_bytes())["hooks"][event]]
    for name in tools.split():
        assert sum(bool(re.match(matcher, name)) for matcher in matchers) == 1, name


def link_client(world, name, program, settings_file, settings):
    found = sorted(MODULES.glob(program))
    if not found:
        assert not os.environ.get("CI"), "scripts/check installs the clients"
        pytest.skip("the client is not installed; scripts/check does so if there is npm")
    programs = world.base / "bin"
    programs.mkdir()
    (programs / name).symlink_to(found[0])
    (programs / "node").symlink_to(shutil.which("node"))
    world.env |= {"PATH": f"{programs}:/usr/bin:/bin", "LC_ALL": "C.UTF-8", "SHELL": "/bin/bash"}
    settings_file.parent.mkdir(parents=True)
    settings_file.write_text(settings)


def real_client(world, name, program, settings_file, settings):
    """With a rule that was approved in a Claude Code session, and Claude Code not installed."""
    link_client(world, name, program, settings_file, settings)
    session = world.session()
    session.prompt("never run `touch ran`")
    session.stop()
    assert "Saved" in session.command("/memory_approve")
    add_checks(world)
    assert "trust" in world.run("install", "--host", name).stdout
    return Client(world.project, world.env)


def test_in_the_real_codex_a_rule_stops_a_command_and_mcp_answers(shop):
    settings = shop.user / ".codex/config.toml"
    client = real_client(
        shop, "codex", "@openai/codex-*/vendor/*/bin/codex", settings, CODEX_SETTINGS
    )
    assert settings.read_bytes().startswith(CODEX_SETTINGS.encode())
    server = {"command": str(ROOT / "bin/orrery"), "args": ["mcp"], "env_vars": list(shop.env)}
    server |= {"required": True, "startup_timeout_sec": 60}
    options = [f"-cmcp_servers.orrery.{key}={json.dumps(value)}" for key, value in server.items()]
    script = (
        'exec codex exec -c "model_providers.mock.base_url=\'$CODEX_TEST_URL/v1\'" "$@" </dev/null'
    )
    flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-sdanger-full-access"]
    replies = [
        tool("exec_command", cmd="touch ran"),
        tool("mcp__orrery.search", query="coupon expiry", count=1),
        *(tool("exec_command", cmd=command) for command in (SIGNED, CLEAN, "echo x > a.py")),
        text("Done."),
        tool("exec_command", cmd="ls"),
        text(DECISION),
    ]
    run = client.command(["sh", "-c", script, "sh", *options, *flags, LOCKFILE_PROMPT], replies)
    assert "pnpm install --lockfile-only" in seen(run.requests[0]), run.stderr
    assert "Orrery refused" in seen(run.requests[1]) and not (shop.project / "ran").exists()
    assert "coupon-expiry-timezone" in seen(run.requests[2])
    assert_checks_held(shop, run, replies)
    assert not shop.json("sessions", "search", "job queue")["results"]  # nobody typed in `exec`
    [found] = shop.json("sessions", "search", "job queue", "--automated")["results"]
    assert DECISION in found["excerpt"] and found["resume"].startswith("codex resume")
    shop.run("uninstall", "--host", "codex")
    assert "orrery" not in settings.read_text()
    assert settings.read_bytes().startswith(CODEX_SETTINGS.encode())


def test_in_the_real_gemini_a_rule_stops_a_command(shop):
    settings = shop.user / ".gemini/settings.json"
    shop.env["GEMINI_API_KEY"] = "dummy-key"
    client = real_client(shop, "gemini", ".bin/gemini", settings, GEMINI_SETTINGS)
    replies = [tool("run_shell_command", command="touch ran")]
    replies += [tool("run_shell_command", command=command) for command in (SIGNED, CLEAN)]
    replies += [
        tool("write_file", file_path=str(shop.project / "a.py"), content="x"),
        text("Done."),
    ]
    replies += [tool("run_shell_command", command="ls"), text(DECISION)]
    run = client.command(["gemini", "--yolo", "--prompt", LOCKFILE_PROMPT], replies, timeout=120)
    assert "pnpm install --lockfile-only" in seen(run.requests[0]), run.stderr
    assert "Orrery refused" in seen(run.requests[1]) and not (shop.project / "ran").exists()
    assert_checks_held(shop, run, replies)
    assert ".orrery/_staged" in json.dumps(run.requests[0])
    [found] = shop.json("sessions", "search", "job queue")["results"]
    assert DECISION in found["excerpt"] and "orrery-recall" not in found["excerpt"]
    shop.run("uninstall", "--host", "gemini")
    assert settings.read_text() == GEMINI_SETTINGS and not list(settings.parent.glob("*/orrery"))


@pytest.mark.parametrize(
    ("name", "program", "file", "settings"),
    [
        ("codex", "@openai/codex-*/vendor/*/bin/codex", ".codex/config.toml", CODEX_SETTINGS),
        ("gemini", ".bin/gemini", ".gemini/settings.json", GEMINI_SETTINGS),
    ],
    ids=["codex", "gemini"],
)
def test_the_real_client_learns_in_the_background(world, name, program, file, settings):
    world.set(model="none", capture_by_model=True)
    world.env["GEMINI_API_KEY"] = "dummy-key"
    link_client(world, name, program, world.user / file, settings)
    Transcript(world).user("and run the linter first")
    lesson = {"name": "lint", "description": "Run the linter first", "said": [1]}
    script = 'echo "base_url=\'$CODEX_TEST_URL/v1\'" >>"$0"; ' if name == "codex" else ""
    command = [str(ROOT / "bin/orrery"), "errand", "background", name]
    argv = ["sh", "-c", f'{script}exec "$@"', str(world.user / file), *command]
    replies = [text(json.dumps({"notes": [lesson]}))]
    run = Client(world.project, world.env).command(argv, replies, timeout=120)
    assert [item.name for item in Queue(world.home).waiting(world.scope.key)] == ["lint"]
    offered = json.dumps(run.requests[0].get("tools"))
    assert '"exec_command"' not in offered and '"run_shell_command"' not in offered
