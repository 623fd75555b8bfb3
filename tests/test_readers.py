"""Each client's transcripts, old and new, as words and Actions, and what the index keeps."""

import json
import shutil
from pathlib import Path

import pytest

from orrery.core.actions import Action
from orrery.core.transcripts import Mark, rows_of, steps, subagent_actions
from orrery.hosts.claude.transcripts import own_words
from orrery.hosts.codex.rollouts import zstd
from orrery.hosts.common import FORMATS
from orrery.sessions.indexing import Indexing
from orrery.sessions.reading import Reader
from orrery.sessions.store import FOLDER
from transcripts import Transcript

SAMPLES = Path(__file__).parent / "formats/2/sessions"
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def reader_of(path):
    return next(one for one in FORMATS if one.is_own(str(path)))


def told(step):
    if isinstance(step, Action):
        return f"{step.kind} {step.text or Path(step.path).name} {step.ending}"
    return step if isinstance(step, Mark) else step.text


def replayed(path):
    return [told(step) for step in steps(rows_of(reader_of(path), str(path)))]


def indexed(world):
    store = world.storage.sessions(world.scope, None)
    list(Indexing(world.scope, store, world.context().ledger).words())
    return Reader(store, world.scope.host)


def kept(world, session):
    reader = indexed(world)
    return [f"{one.kind}: {one.text}" for one in reader.all_messages(reader.number_of(session))]


def write(path, *rows):
    """Rows without a time of their own are a second apart."""
    path.parent.mkdir(parents=True, exist_ok=True)
    dated = ({"timestamp": f"2026-06-10T09:00:{at:02}Z"} | row for at, row in enumerate(rows))
    path.write_text("".join(json.dumps(row) + "\n" for row in dated))
    return path


def result(transcript, text, *more, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": "c", "content": text, "is_error": is_error}
    return transcript.user([block, *({"type": "text", "text": one} for one in more)], **fields)


def call(transcript, name, **given):
    block = {"type": "tool_use", "id": "c", "name": name, "input": given}
    return transcript.append(transcript.line("assistant", [block]))


def test_a_session_is_replayed_and_indexed_in_order_with_its_repeats(world):
    session = Transcript(world, days_ago=1, branch="fix").user("Mend the export.").agent("Looking.")
    result(call(session, "Bash", command="pytest"), "Exit code 1", is_error=True)
    session.tool("Read", file_path="export.py")
    session.tool("Edit", file_path="export.py", old_string="a\nb", new_string="a\nc")
    session.user("Earlier, the user asked.", isCompactSummary=True)
    session.tool("Bash", command="pytest").tool("mcp__linear__close", issue=7).agent("Mended.")
    answer = session.last
    session.user("Now the import.").agent("First I").user("[Request interrupted by user]")
    assert replayed(session.path) == [
        "Mend the export.",
        "command pytest failed",
        "read export.py done",
        "edit c done",
        Mark.COMPACTION,
        "command pytest done",
        'tool {"issue": 7} done',
        "finish Mended. unknown",
        "Now the import.",
        Mark.INTERRUPTION,
    ]
    found = list(steps(rows_of(reader_of(session.path), str(session.path))))
    assert (found[1].id, found[1].branch, found[1].folder) == ("c", "fix", str(world.project))
    assert found[7].id == answer and found[1].at < found[7].at
    assert kept(world, session.id)[2:6] == [
        "ran: pytest",
        "edited: export.py",
        "ran: pytest",
        "called: mcp__linear__close",
    ]


def test_words_in_a_dialog_are_the_users_and_a_declined_command_never_ran(world):
    session = Transcript(world, days_ago=1).user("Tidy up.")
    call(session, "Bash", command="rm -r data")
    indexed(world)  # while the dialog is open
    words = {"userFeedback": "Never touch data/.", "toolDenialKind": "user-rejected"}
    result(session, REFUSAL, is_error=True, **words)
    result(call(session, "Bash", command="rm -r build"), "", "Use make clean next time.")
    result(call(session, "Bash", command="git push"), REFUSAL, is_error=True)
    stopped = {"toolCallEnded": "stopped_during_run", "toolDenialKind": "user-rejected"}
    result(call(session, "Bash", command="make"), REFUSAL, is_error=True, **stopped)
    assert kept(world, session.id)[1:] == [
        "declined: rm -r data",
        "user: Never touch data/.",
        "ran: rm -r build",
        "user: Use make clean next time.",
        "declined: git push",
        "ran: make",
    ]
    assert world.json("sessions", "show", session.id)["commands"] == ["rm -r build", "make"]


def test_what_was_typed_is_told_from_what_a_script_or_a_schedule_sent(world):
    script = Transcript(world, days_ago=2).user("Summarise the diff.", entrypoint="sdk-cli")
    session = Transcript(world, days_ago=1).user("<command-name>/clear</command-name>")
    session.user(
        "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
        "<command-args>sort List<Item></command-args>"
    )
    session.append(session.line("system", "", subtype="scheduled_task_fire")).user("Check the CI.")
    queued = {"type": "queued_command", "prompt": "Keep the egret table."}
    for words in (queued["prompt"], "And the bittern's."):
        row = json.loads(session.line("queue-operation", "", reason="absorbed_mid_turn"))
        session.append(json.dumps(row | {"content": words}).encode() + b"\n")
    session.append(session.line("attachment", "", attachment=queued))
    reader = indexed(world)
    assert [(id_, one.text) for id_, one in reader.typed()] == [
        (session.id, text)
        for text in ("/fix sort List<Item>", "And the bittern's.", "Keep the egret table.")
    ]
    marks = [reader.session(reader.number_of(one.id)).automated for one in (script, session)]
    assert marks == [True, False]


@pytest.mark.parametrize(
    "words",
    [
        "why does the <system-reminder> tag show in the log",
        "<system-reminder> shows in the log",
        "strip `<system-reminder>x</system-reminder>` from it",
        "what is <command-name>/x</command-name> for",
        "why is <system-reminder> opened and </system-reminder> closed",
    ],
)
@pytest.mark.parametrize("wrapper", ["", "\n<system-reminder>Be brief.</system-reminder>"])
def test_a_mention_of_a_wrapper_is_no_wrapper(words, wrapper):
    opening = "<system-reminder>\nHeed each <system-reminder>.\n</system-reminder>\n"
    assert own_words(words + wrapper) == own_words(opening + words) == words


def test_a_pasted_tag_without_its_end_cuts_nothing():
    words = "my log prints this:\n<system-reminder>\nand then nothing. Always strip it."
    assert own_words(words) == words


@pytest.mark.parametrize("opening", ["Stop hook feedback:", "Operation stopped by hook:"])
def test_a_hooks_words_are_not_the_users(world, opening):
    question = f"why do I get this? {opening} Commit first."
    session = Transcript(world).user(f"{opening} Commit first.").user(question)
    assert replayed(session.path) == [question]


def test_subagents_actions_come_from_their_own_files_or_else_from_the_sessions(world):
    session = Transcript(world).user("Delegate it.")
    block = {"type": "tool_use", "id": "s", "name": "Bash", "input": {"command": "ls"}}
    line = session.line("assistant", [block], isSidechain=True)
    inner = {"type": "agent_progress", "agentId": "a", "message": json.loads(line)}
    session.append(session.line("progress", "", data=inner))

    def commands():
        return [one.text for one in subagent_actions(reader_of(session.path), str(session.path))]

    assert commands() == ["ls"] and replayed(session.path) == ["Delegate it."]
    own = session.path.with_suffix("") / "subagents/agent-a.jsonl"
    own.parent.mkdir(parents=True)
    own.write_bytes(line.replace(b'"ls"', b'"pwd"'))
    assert commands() == ["pwd"]


def rollout(world, name, *rows, **meta):
    meta = {"id": name, "cwd": str(world.project), "source": "cli"} | meta
    path = world.user / f".codex/sessions/2026/06/10/rollout-2026-06-10T09-00-00-{name}.jsonl"
    return write(path, {"type": "session_meta", "payload": meta}, *rows)


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def item(kind, id_, **fields):
    return event("item_completed", item={"type": kind, "id": id_, **fields})


def prompt(text):
    return item("UserMessage", text, content=[{"type": "text", "text": text}])


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


@pytest.mark.parametrize("dialect", ["responses", "events", "items"])
def test_every_dialect_of_codex_tells_the_same_turn_once(world, dialect):
    asked = (
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nWhy?"
    )
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"
    change = {"a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n"}}
    context = "<environment_context>\n<shell>bash</shell>\n</environment_context>"
    rows = [
        ("responses", response("message", role="user", content=[{"text": context}])),
        ("responses", response("message", role="user", content=[{"text": asked}])),
        ("events", event("user_message", message=asked)),
        ("items", prompt(asked)),
        (
            "responses",
            response(
                "function_call",
                name="exec_command",
                namespace=None,
                call_id="1",
                arguments='{"cmd": "rm a"}',
            ),
        ),
        ("items", item("CommandExecution", "1", command=["sh", "-c", "rm a"], status="declined")),
        ("responses", response("function_call_output", call_id="1", output="aborted by user")),
        ("responses", response("custom_tool_call", name="apply_patch", call_id="2", input=patch)),
        ("items", item("FileChange", "2", changes=change, status="completed")),
        ("responses", response("custom_tool_call_output", call_id="2", output="Exit code: 0")),
        ("events", event("agent_message", message="A lock.")),
        ("items", item("AgentMessage", "3", content=[{"text": "A lock."}])),
        ("responses", response("message", role="assistant", content=[{"text": "A lock."}])),
    ]
    path = rollout(world, "one", *(row for of, row in rows if of in ("responses", dialect)))
    assert replayed(path) == [
        "Why?",
        "command rm a declined",
        "edit new done",
        "finish A lock. unknown",
    ]
    assert kept(world, "one") == ["user: Why?", "declined: rm a", "edited: a.py", "agent: A lock."]


def test_codex_marks_a_scripts_thread_and_files_a_subagents_apart(world):
    path = rollout(world, "one", prompt("Check it."), source="exec")
    rollout(world, "two", item("CommandExecution", "1", command=["ls"]), session_id="one")
    assert [one.text for one in subagent_actions(reader_of(path), str(path))] == ["ls"]
    assert indexed(world).count() == 1 and not list(indexed(world).typed())


def test_a_thread_that_codex_archives_or_compresses_is_not_read_anew(world):
    path = rollout(world, "one", prompt("Why?"))
    numbers = "SELECT number FROM messages"
    before = indexed(world).store.db.rows(numbers)
    archived = world.user / ".codex/archived_sessions" / path.name
    archived.parent.mkdir()
    path.rename(archived)
    assert indexed(world).store.db.rows(numbers) == before != []
    packed = archived.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(archived.read_bytes()))
    archived.unlink()
    assert indexed(world).store.db.rows(numbers) == before and replayed(packed) == ["Why?"]
    packed.unlink()
    assert indexed(world).count() == 0


def test_a_reverted_codex_thread_keeps_its_earlier_turns(world):
    first = rollout(world, "one", prompt("Plan it."), prompt("Use Redis."))
    assert len(kept(world, "one")) == 2
    base = {"thread_id": "one", "end_ordinal_exclusive": 2}
    later = [prompt("Use SQLite."), prompt("Use files."), event("thread_rolled_back", num_turns=1)]
    rollout(world, "one_two", *later, id="one", history_base=base, timestamp="2026-06-10T10:00:00Z")
    first.touch()
    assert kept(world, "one") == ["user: Plan it.", "user: Use SQLite."]


@pytest.mark.parametrize("form", ["lines", "batch", "whole"])
def test_every_form_of_a_gemini_chat_is_read(world, form):
    folder = world.user / ".gemini/tmp/project"
    head = {"sessionId": "chat", "startTime": "2026-06-10T09:00:00Z"}
    shell = {"id": "c", "name": "run_shell_command", "args": {"command": "rm a"}}
    asked = {"id": "1", "type": "user", "content": "Why?"}
    called = {"id": "2", "type": "gemini", "content": "Wait.", "toolCalls": [shell]}
    refused = called | {"toolCalls": [shell | {"status": "cancelled"}]}
    messages = [asked, refused, {"id": "3", "type": "info", "content": "Request cancelled."}]
    path = folder / "chats/session-2026-06-10T09-00-chat.jsonl"
    if form == "lines":
        undone = [{"id": "4", "type": "user", "content": "Use Redis."}, {"$rewindTo": "4"}]
        write(path, head, asked, called, *messages[1:], *undone)
    elif form == "batch":
        write(path, head, {"$set": {"messages": messages}})
    else:
        path = write(path.with_suffix(".json"))
        path.write_text(json.dumps(head | {"messages": messages}, indent=2))
    (folder / ".project_root").write_text(str(world.project))
    assert replayed(path)[:3] == ["Why?", "command rm a declined", Mark.INTERRUPTION]
    assert kept(world, "chat") == ["user: Why?", "agent: Wait.", "declined: rm a"]


def test_status_counts_the_transcripts_that_gave_nothing_for_want_of_understanding(world):
    Transcript(world).user("Why?").append(b"one broken line\n")
    Transcript(world).user("<command-name>/clear</command-name>")
    newer = Transcript(world)
    newer.append(newer.line("human", "Why?"))
    rollout(world, "newer", {"type": "turn_item", "payload": {"content": "Why?"}})
    packed = rollout(world, "broken")
    packed.rename(packed.with_suffix(".jsonl.zst"))
    world.run("sessions", "index")
    assert world.json("status")["past_sessions"]["not_understood"] == 3
    assert "1 searchable; 3 transcripts not understood" in world.run("status").stdout


def test_a_store_of_the_last_release_opens_whole_and_is_read_anew(world):
    """That release made the sample of two transcripts, of which one is gone."""
    world.set(keep_sessions_days=36_500)
    (world.home / FOLDER).mkdir(parents=True)
    shutil.copy(SAMPLES / "store.db", world.home / FOLDER / f"{world.scope.project.key}.db")
    lines = (SAMPLES / "alive.jsonl").read_text().replace("PROJECT", str(world.project))
    Transcript(world, "alive").append(lines.encode())
    assert kept(world, "gone") == [
        "user: Why does the walrus export hang?",
        "edited: export.py",
        "agent: It waits for a lock.",
    ]
    assert kept(world, "alive") == [
        "user: Why is <system-reminder> in the plover log?",
        "ran: pytest",
        "edited: log.py",
        "ran: pytest",
    ]
    for word, session in (("walrus", "gone"), ("plover", "alive")):
        assert world.json("sessions", "search", word)["results"][0]["session"] == session
