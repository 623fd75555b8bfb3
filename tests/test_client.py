"""End to end: the real client, installed from the marketplace file, against a scripted API."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from checks import CLEAN, SIGNED, add_checks, assert_checks_held
from harness import seen, text, tool
from orrery.hosts.claude.folders import slug_of
from orrery.review.queue import Queue
from world import LOCKFILE_PROMPT, wait_for

FACT = "pnpm install --lockfile-only"
ACCEPT = ["--permission-mode", "acceptEdits"]
STAGED = """---
name: invoice-rounding
description: Invoices round at line level
cues: [the invoice total is off by a cent, rounding in billing]
---
Round each invoice line to the cent before summing; the tax office checks line by line.
"""


def waiting(world):
    return Queue(world.home).waiting(world.scope.key)


def last_results(request):
    return json.dumps(request["messages"][-2:], ensure_ascii=False)


def test_the_manifests_validate(bare_client, plugin):
    for target in (plugin, plugin / ".claude-plugin/plugin.json"):
        done = bare_client.command(["claude", "plugin", "validate", str(target)])
        assert done.returncode == 0, done.stdout


def test_a_note_reaches_the_model_and_returns_after_compaction(client, shop):
    shop.git("init")
    replies = [text("Hi."), text("Fixed."), text("<summary>Work.</summary>")]
    run = client.run(["thanks", LOCKFILE_PROMPT, "/compact", "go on"], replies)
    assert "<orrery-recall>\n" not in seen(run.requests[0])
    assert FACT in seen(run.requests[1])
    assert "Orrery recalled lockfile-before-deploy" in run.told
    assert "Work." in seen(run.requests[-1])
    assert seen(run.requests[-1]).count(FACT) == 1
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("folder", ["前端 🚀", "x" * 210])
def test_the_project_shelf_is_the_clients_own_folder(client, world, folder):
    client.project = world.project = world.base / folder
    world.project.mkdir()
    run = client.run("hello")
    assert str(world.shelf) in seen(run.requests[0])
    assert world.shelf.parent.name == slug_of(world.project)


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
def test_auto_memory_directory_is_followed_as_the_client_does(client, world, file):
    (world.project / ".claude").mkdir()
    (world.project / ".claude" / file).write_text('{"autoMemoryDirectory": "~/elsewhere"}')
    if file == "settings.json":  # the repository's own
        world.run("team", "trust")
    else:  # untracked, and so the user's
        world.git("init")
    assert str(world.shelf) in seen(client.run("hello").requests[0])


def test_a_subagent_gets_recall_for_its_own_task(client, shop):
    task = tool("Agent", description="d", prompt=f"TASK {LOCKFILE_PROMPT}", run_in_background=False)
    run = client.run("ok", [task])
    assert FACT in seen(run.requests[1])
    assert FACT not in seen(run.requests[-1])


def test_a_workflows_subagent_gets_recall_with_its_task(client, shop):
    script = "export const meta = {name: 'n', description: 'd'}\n"
    script += f"await agent({json.dumps(f'TASK {LOCKFILE_PROMPT}')})"
    run = client.run("ok", [tool("Workflow", script=script)], args=["--allowedTools", "Workflow"])
    [own] = [request for request in run.requests if "computed task text" in seen(request)]
    assert [request for request in run.requests if FACT in seen(request)] == [own]


def test_a_user_shelf_note_is_read_without_asking_and_counts_as_used(client, world):
    path = world.note("tabs", "Indent with tabs, marmalade.", on=world.home / "notes")
    run = client.run("ok", [tool("Read", file_path=str(path))])
    assert "marmalade" in last_results(run.requests[-1])
    assert wait_for(lambda: world.snapshot().mass(0) > 1)


def test_a_failed_command_and_a_first_edit_bring_their_notes(client, shop):
    shop.note("rates", "`billing/rates.py` is generated; edit rates.csv, marmalade.")
    shop.snapshot()
    error = "ERR_PNPM_OUTDATED_LOCKFILE Cannot install, pnpm-lock.yaml is not up to date"
    replies = [
        tool("Bash", command=f"echo '{error}'; exit 1"),
        tool("Write", file_path=str(shop.project / "billing/rates.py"), content="x = 1\n"),
    ]
    run = client.run("ok", replies, args=[*ACCEPT, "--allowedTools", "Bash"])
    assert FACT in seen(run.requests[1])
    assert "marmalade" not in seen(run.requests[1])
    assert "marmalade" in seen(run.requests[2])


def test_stage_review_approve_and_recall_with_the_source(client, world):
    write = tool("Write", file_path=str(world.shelf / "_staged/rounding.md"), content=STAGED)
    staging = client.run("/memory_stage how invoices round", [write])
    assert f"The staging folder is {world.shelf}/_staged" in seen(staging.requests[0])
    [item] = waiting(world)
    assert f"/memory_approve {item.id}" in staging.told
    assert not list(world.shelf.rglob("*.md"))

    world.set(unattended_approval=True)
    client.env = world.env
    review = client.run(["/memory_review", "/memory_approve all"])
    assert review.requests == []
    assert "tax office" in review.results[0]
    assert "Saved invoice-rounding" in review.results[1]

    later = client.run("the invoice total is off by a cent")
    assert f"source: session {staging.session_id[:8]} 20" in seen(later.requests[0])


def test_the_model_cannot_approve(client, world):
    item_id = world.json("stage", stdin=STAGED)["id"]
    attempts = [
        tool("Bash", command=f"orrery approve {item_id}"),
        tool("Bash", command=f"claude -p '/memory_approve {item_id}' </dev/null"),
        tool("Skill", skill="orrery:memory_approve", args=item_id),
    ]
    client.env["PATH"] += f":{sys.prefix}/bin"
    run = client.run("ok", attempts, args=["--allowedTools", "Bash,Skill"])
    assert "came from Claude Code's shell" in last_results(run.requests[1])
    assert "came from an unattended session" in last_results(run.requests[2])
    assert "disable-model-invocation" in last_results(run.requests[3])
    assert [item.id for item in waiting(world)] == [item_id]


def test_an_errand_runs_in_a_subagent_without_a_permission_prompt(client, world):
    path = world.note("tabs", "Indent the firmware with tabs.")
    [errand] = world.json("errand", "enrich")["errands"]
    work = world.scope.work_folder / f"errands/{errand['id']}.md"
    answer = world.shelf / f"_staged/{errand['id']}.answer.md"
    notes = json.dumps({"notes": [{"name": "tabs", "cues": ["reformat the firmware"]}]})
    replies = [
        tool("Agent", description="d", prompt=f"Read {work} and do as it says.",
             subagent_type="orrery:enricher", run_in_background=False),
        tool("Read", file_path=str(work)),
        tool("Write", file_path=str(answer), content=notes),
    ]  # fmt: skip
    run = client.run("/memory_enrich", replies)
    assert str(work) in seen(run.requests[0]) and str(answer) in seen(run.requests[0])
    assert "Indent the firmware" in last_results(run.requests[2])
    world.run("approve", waiting(world)[0].id)
    assert "  - reformat the firmware\n" in path.read_text()


def meanwhile(client, path, old, new):
    """A tool call during which a second real session edits the file."""
    read, edit = tool("Read", file_path=str(path)), _edit(path, old, new)
    marked = [reply | {"when": "SECOND-SESSION"} for reply in (read, edit, text("Edited."))]
    command = "claude -p --permission-mode acceptEdits SECOND''-SESSION </dev/null"
    return [*marked, tool("Bash", command=command)]


def _edit(path, old, new):
    return tool("Edit", file_path=str(path), old_string=old, new_string=new)


def test_a_stale_edit_is_denied_with_the_change_and_its_retry_keeps_both(client, world):
    path = world.note("ports", "web: 80\n\ndb: 5432")
    own = _edit(path, "web: 80", "web: 8080")
    other = meanwhile(client, path, "db: 5432", "db: 6543")
    replies = [*other[:3], tool("Read", file_path=str(path)), other[3], own, own]
    run = client.run("ok", replies, args=[*ACCEPT, "--allowedTools", "Bash"])
    assert re.search(
        r"was changed by session \w{8} .*since.*\+db: 6543", last_results(run.requests[-2])
    )
    assert path.read_text().endswith("web: 8080\n\ndb: 6543\n")


def test_a_write_over_a_claude_md_that_changed_since_the_start_is_denied(client, world):
    path = world.project / "CLAUDE.md"
    path.write_text("Use tabs.\n")
    write = tool("Write", file_path=str(path), content="Mine.\n")
    replies = [*meanwhile(client, path, "tabs", "spaces"), write, write]
    run = client.run("ok", replies, args=[*ACCEPT, "--allowedTools", "Bash"])
    assert "+Use spaces." in last_results(run.requests[-2])
    assert "same Write" in last_results(run.requests[-1])
    assert path.read_text() == "Use spaces.\n"


def test_two_sessions_editing_in_step_lose_no_acknowledged_edit(client, world):
    path, rounds = world.shelf / "MEMORY.md", range(15)
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"- {who}{n}: open\n" for who in "ab" for n in rounds))
    # A second hook holds each Edit until the other session has come as far.
    barrier = f'cd "{world.base}/tmp"; echo >> $WHO; for i in $(seq 400); do '
    barrier += "[ $(cat $OTHER | wc -l) -ge $(wc -l < $WHO) ] && break; sleep 0.005; done"
    hooks = {
        "PreToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": barrier}]}]
    }

    def work(who, other):
        own = type(client)(client.project, client.env | {"WHO": who, "OTHER": other})
        edits = [_edit(path, f"- {who}{n}: open", f"- {who}{n}: done") for n in rounds]
        run = own.run("ok", edits, args=[*ACCEPT, "--settings", json.dumps({"hooks": hooks})])
        return seen(run.requests[-1]).count("has been updated")

    with ThreadPoolExecutor() as pool:
        acknowledged = sum(pool.map(work, "ab", "ba"))
    assert acknowledged >= 20
    assert path.read_text().count("done") == acknowledged


@pytest.mark.parametrize("background", [False, True])
def test_a_peer_review_goes_from_request_to_the_authors_prompt(client, world, background):
    world.note("keys", "This note is private: the staging key is in the vault.")
    (world.project / "CLAUDE.md").write_text("HOUSE-RULES")
    request = client.run("/memory_peer_review request keys")
    marker = re.search(r"orrery-peer-review r\w{4}", seen(request.requests[0]))[0]
    replies = [
        text("The word private is doubtful.") | {"when": "Is the text refuted"},
        tool(
            "Agent", description="d", prompt=f"{marker} MY-REASONING", run_in_background=background
        ),
    ]
    run = client.run("ok", replies, resume=request.session_id)
    [briefed] = [seen(r) for r in run.requests if "Is the text refuted" in seen(r)]
    assert "the staging key is in the vault" in briefed
    assert "MY-REASONING" not in briefed and "HOUSE-RULES" not in briefed
    later = client.run("ok", resume=request.session_id)
    assert "> The word private is doubtful." in seen(later.requests[0])


def test_a_read_and_an_edit_of_code_start_three_hooks(client, world):
    code = world.project / "app.py"
    code.write_text("x = 1\n")
    replies = [tool("Read", file_path=str(code)), _edit(code, "1", "2")]
    run = client.run("ok", replies, args=ACCEPT)
    started = [e["hook_name"] for e in run.events if e.get("subtype") == "hook_started"]
    expected = ["PreToolUse:Read", "PreToolUse:Edit", "PostToolUse:Edit"]
    assert [name for name in started if "Tool" in name] == expected


def test_a_rule_arrives_before_a_push_and_the_retry_runs(client, world):
    world.git("init", "--bare", remote := world.base / "remote.git")
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "first")
    world.note("announce", "Say marmalade when you publish.", commands=["git push"])
    push = tool("Bash", command=f"git push {remote} main")
    look = tool("Bash", command=f"echo branches: $(ls {remote}/refs/heads).")
    run = client.run("ok", [push, look, push], args=["--allowedTools", "Bash"])
    assert "marmalade" not in seen(run.requests[0])
    assert "marmalade" in last_results(run.requests[1])
    assert "branches: ." in last_results(run.requests[2])
    assert (remote / "refs/heads/main").exists() and "Orrery held git push" in run.told


def test_a_breach_is_held_and_an_untested_turn_is_sent_back_once(client, world):
    add_checks(world)
    replies = [tool("Bash", command=command) for command in (SIGNED, CLEAN)]
    replies += [tool("Write", file_path=str(world.project / "a.py"), content="x"), text("Done.")]
    replies += [tool("Bash", command="ls"), text("Done, untested.")]
    run = client.run("commit it", replies, args=[*ACCEPT, "--allowedTools", "Bash"])
    assert_checks_held(world, run, replies)


def test_ask_and_deny_hold_even_when_permissions_are_bypassed(client, world):
    world.note("asks", "Ask about marmalade.", commands=["touch asked"], enforce="ask")
    world.note("denies", "No gooseberries.", commands=["touch denied"], enforce="deny")
    calls = [
        tool("Bash", command=f"touch {name}") for name in ("asked", "denied", "denied", "free")
    ]
    client.env["IS_SANDBOX"] = "1"  # or the client refuses this mode to root, as in CI
    run = client.run("ok", calls, args=["--permission-mode", "bypassPermissions"])
    assert [path.name for path in world.project.iterdir()] == ["free"]
    assert "marmalade" in last_results(run.requests[1])
    assert "gooseberries" in last_results(run.requests[3])


def test_ask_shows_the_rule_in_the_clients_dialog(client, world):
    world.note("asks", "Ask about marmalade.", commands=["touch asked"], enforce="ask")
    client.skip_first_run_questions()
    screen = client.type_into(
        ["claude", "--allowedTools", "Bash", "--permission-mode", "default", "--", "go"],
        [("proceed", "\r"), ("Finished", "")],
        [tool("Bash", command="touch asked") | {"when": "go"}, text("Finished")],
    )
    assert "marmalade" in screen[0] and "Finished" not in screen[0]
    assert (world.project / "asked").exists()


def test_a_decision_from_one_session_is_quoted_in_the_next(client, world):
    decision = "Let's use SQLite for the job queue, not Redis."
    delegate = tool(
        "Agent", description="look", prompt="Find the poll rate.", run_in_background=False
    )
    found = text("The worker polls twice a second.") | {"when": "Find the poll rate."}
    first = client.run(decision, [delegate, found, text("Agreed: a jobs table in WAL mode.")])
    search = tool("Bash", command='orrery sessions search "how often the worker polls"')
    chained = tool("Bash", command="orrery sessions list && touch ran")
    run = client.run(
        "what did we decide about the job queue?",
        [search, chained],
        args=["--permission-mode", "default"],
    )
    assert decision in seen(run.requests[0]) and "a jobs table in WAL mode" in seen(run.requests[0])
    assert "subagent: The worker polls twice" in last_results(run.requests[1])
    assert first.session_id in last_results(run.requests[1])
    assert not (world.project / "ran").exists()
