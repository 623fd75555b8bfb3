"""The reader of Codex's transcripts, which tell of the same turn in up to three dialects.

Responses, which the model sent and got, are always there, among the client's own texts. Most
versions repeat the messages alone as events. Recent ones repeat messages and calls as items.
"""

import contextlib
import functools
import itertools
import os
import re
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from orrery.core.actions import Ending
from orrery.core.files import bounded_lines
from orrery.core.paths import expand
from orrery.core.serializing import parse_foreign_json
from orrery.core.transcripts import (
    Mark,
    Outcome,
    Row,
    Speaker,
    TakenBack,
    Title,
    ToolCalls,
    TranscriptHead,
    Utterance,
    rows_of,
)
from orrery.hosts.claude.transcripts import text_in, without_wrappers
from orrery.hosts.codex import rollouts
from orrery.hosts.endings import ending_by_output
from orrery.hosts.reading import (
    MISSHAPEN,
    Data,
    made_up_id,
    objects_in,
    past_actions,
    read_each,
    time_of,
)
from orrery.hosts.tools import PATCH
from orrery.hosts.typed import typed_command

_ITEMS, _EVENTS, _RESPONSES = "items", "events", "responses"
_LAST_CALL_BYTES = 2_000_000  # its line holds the output
_OPENING_ROWS = 200
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_ENDINGS = {"completed": Ending.DONE, "failed": Ending.FAILED, "declined": Ending.DECLINED}
_PATCH_VERBS = {"add": "Add", "delete": "Delete"}
_EDITOR_PREAMBLE = re.compile(r"\A# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
# The client's own texts in the user's place are each a whole element, or the project's AGENTS.md.
_FROM_CLIENT = re.compile(
    r"\s*(?:# AGENTS\.md instructions.*|</?image\b[^<>]*>|<([a-z]+_[a-z_]+|skill)\b.*</\1>)\s*",
    re.DOTALL,
)
_FOLDER = re.compile(r"<cwd>(.*?)</cwd>|^Current working directory: (.*)", re.MULTILINE)
_EXIT_CODE = re.compile(r'(?:^Exit code: |^Process exited with code |"exit_code": ?)(-?\d+)', re.M)
_DECLINED = re.compile(
    r"(?:exec command |patch )?(?:rejected|aborted) by user|.*blocked by PreToolUse hook"
)


def codex_folder(env: Mapping[str, str]) -> Path:
    return expand(env.get("CODEX_HOME") or "~/.codex", env, Path())


def _command_line(command: str | list[str]) -> str:
    """What the model wrote: Codex hands it to a shell as the last of three words."""
    if isinstance(command, str):
        return command
    is_script = len(command) == 3 and command[1] in ("-c", "-lc", "-Command")
    return command[2] if is_script else shlex.join(command)


def _as_patch(changes: Data) -> str:
    """An item's changes in the form in which the model asked for them."""
    lines = []
    for path, change in changes.items():
        verb = _PATCH_VERBS.get(change.get("type"), "Update")
        lines.append(f"*** {verb} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if verb == "Add":
            lines += [f"+{line}" for line in change.get("content", "").splitlines()]
        elif verb == "Update":
            lines.append(change.get("unified_diff", ""))
    return "\n".join(lines)


def _ending_in(output: str) -> Ending:
    if _DECLINED.match(output[:200]):
        return Ending.DECLINED
    if code := _EXIT_CODE.search(output):
        return ending_by_output(Ending.DONE, output) if code[1] == "0" else Ending.FAILED
    return Ending.UNKNOWN


class _Thread:
    """Reads the rows of one thread, in order."""

    def __init__(self, head: TranscriptHead) -> None:
        self._head = head
        self._folder, self._at = head.folder, head.started
        self._automated = head.automated
        self._last_said: tuple[str, str] = ("", "")  # in which dialect, and what
        self._number = 0

    def read(self, data: Data) -> Iterator[Row]:
        self._number += 1
        self._at = time_of(data) or self._at
        kind, payload = data.get("type"), data.get("payload")
        if kind == "event_msg":
            yield from self._event(data, data["payload"])
        elif kind == "response_item":
            yield from self._response(data, data["payload"])
        elif kind == "compacted":
            yield Mark.COMPACTION
        elif kind == "turn_context":
            self._folder = data["payload"].get("cwd", self._folder).strip()
        elif kind and payload is None:  # the first versions wrote bare responses, without times
            yield from self._response([self._head.session, self._number, data], data)
        elif isinstance(payload, dict) and ("content" in payload or "item" in payload):
            yield Mark.NOT_UNDERSTOOD

    def _said(
        self, dialect: str, id_: str, speaker: Speaker, text: str, *, is_plan: bool = False
    ) -> Iterator[Row]:
        automated = speaker == Speaker.USER and self._automated
        if speaker == Speaker.USER:
            text = "" if _FROM_CLIENT.fullmatch(text) else _EDITOR_PREAMBLE.sub("", text.lstrip())
        text = without_wrappers(text).strip()
        is_echo = self._last_said[0] != dialect and self._last_said[1] == text
        if text and not is_echo and not typed_command(text):
            self._last_said = (dialect, text)
            yield Utterance(
                id_, speaker, text, self._at, self._head.branch, automated, is_plan=is_plan
            )

    def _call(self, call: str, tool: str, given: Data, folder: str = "") -> ToolCalls:
        folder = os.path.join(self._folder, folder) if folder else self._folder
        branch = self._head.branch
        return ToolCalls(
            call, past_actions(tool, given, call, folder=folder, at=self._at, branch=branch)
        )

    def _event(self, data: Data, event: Data) -> Iterator[Row]:
        match event["type"]:
            case "item_completed":
                yield from self._item(event["item"])
            case "user_message" | "agent_message" as kind if self._head.dialect != _RESPONSES:
                speaker = Speaker.USER if kind == "user_message" else Speaker.AGENT
                yield from self._said(_EVENTS, made_up_id(data), speaker, event["message"])
            case "task_started" if "turn_attribution" in event:
                self._automated = event["turn_attribution"].get("turn_trigger") == "exec"
            case "thread_name_updated":
                yield Title((event.get("thread_name") or "").strip())
            case "turn_aborted":
                yield Mark.INTERRUPTION
            case "thread_rolled_back":
                yield TakenBack(turns=int(event["num_turns"]))

    def _item(self, item: Data) -> Iterator[Row]:
        kind, id_ = item["type"], item["id"].strip()
        if kind in ("UserMessage", "AgentMessage") and self._head.dialect != _RESPONSES:
            speaker = Speaker.USER if kind == "UserMessage" else Speaker.AGENT
            yield from self._said(_ITEMS, id_, speaker, text_in(item["content"]))
        elif kind == "Plan":
            yield from self._said(_ITEMS, id_, Speaker.AGENT, item["text"], is_plan=True)
        if self._head.dialect != _ITEMS:
            return
        if kind == "CommandExecution":
            folder = unquote((item.get("cwd") or "").removeprefix("file://"))
            yield self._call(id_, "Bash", {"command": _command_line(item["command"])}, folder)
        elif kind == "FileChange":
            yield self._call(id_, PATCH, {"command": _as_patch(item["changes"])})
        elif kind == "McpToolCall":
            tool = f"mcp__{item['server']}__{item['tool']}"
            yield self._call(id_, tool, item.get("arguments") or {})
        elif kind == "WebSearch":
            yield self._call(id_, "web_search", {"query": item.get("query")})
        else:
            return
        ending = _ENDINGS.get(item.get("status", ""), Ending.UNKNOWN)
        if item.get("exit_code") and ending != Ending.DECLINED:
            ending = Ending.FAILED
        yield Outcome(id_, ending_by_output(ending, item.get("aggregated_output") or ""), self._at)

    def _response(self, row: object, response: Data) -> Iterator[Row]:
        kind = response.get("type", "message")
        if kind == "message":
            if self._head.dialect == _RESPONSES and response["role"] in ("user", "assistant"):
                speaker = Speaker.USER if response["role"] == "user" else Speaker.AGENT
                parts = (text_in([part]) for part in response["content"])
                text = "\n".join(part for part in parts if not _FROM_CLIENT.fullmatch(part))
                yield from self._said(_RESPONSES, made_up_id(row), speaker, text)
        elif self._head.dialect == _ITEMS:
            return
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            yield self._function_call(response.get("call_id") or made_up_id(row), response)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            ending = _ending_in(text_in(response["output"]))
            yield Outcome(response["call_id"].strip(), ending, self._at)

    def _function_call(self, call: str, response: Data) -> ToolCalls:
        tool = response.get("name", "local_shell")
        given = response.get("arguments") or response.get("action") or {}
        if isinstance(given, str):
            given = parse_foreign_json(given.encode())
        if namespace := (response.get("namespace") or "").rstrip("_"):
            tool = f"{namespace}__{tool}" if namespace.startswith("mcp__") else tool
        folder = given.get("workdir") or ""
        if tool in _SHELLS:
            tool, given = "Bash", {"command": _command_line(given.get("cmd") or given["command"])}
        elif tool == PATCH:
            given = {"command": response.get("input") or given.get("input") or given["patch"]}
        elif "input" in response:
            given = {"input": response["input"]}
        return self._call(call.strip(), tool, given, folder)


def _opening(path: str) -> tuple[str, str]:
    """The dialect in which the first turn is told, and the folder that it names to the model."""
    folder, answers = "", 0
    with rollouts.unpacked(path) as stream:
        for data in itertools.islice(objects_in(stream), _OPENING_ROWS):
            payload = data.get("payload", data)
            kind = payload.get("type")
            if kind == "user_message":
                return _EVENTS, folder
            if kind == "item_completed" and payload["item"]["type"] != "Plan":
                return _ITEMS, folder
            if not folder and (named := _FOLDER.search(text_in(payload.get("content")))):
                folder = named[1] or named[2]
            answers += payload.get("role") == "assistant"
            if answers > 1:
                break
    return _RESPONSES, folder


def _parent_in(meta: Data) -> str:
    """The thread that started a subagent's; empty for a user's own."""
    with contextlib.suppress(*MISSHAPEN):
        if meta.get("session_id", meta["id"]) != meta["id"]:
            return str(meta["session_id"])
        return str(meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
    return ""


@functools.lru_cache(maxsize=20_000)
def _parent_of(path: str) -> str:
    return _parent_in(rollouts.meta_of(path))


class CodexTranscripts:
    open = staticmethod(rollouts.open_thread)
    moved_to = staticmethod(rollouts.moved_to)

    def paths(self, places: list[Path] | None, env: Mapping[str, str]) -> Iterator[str]:
        return rollouts.rollouts_in(codex_folder(env))

    def is_own(self, path: str) -> bool:
        return path.rpartition("/")[2].startswith("rollout-")

    def head(self, path: str) -> TranscriptHead:
        with contextlib.suppress(OSError, *MISSHAPEN):
            meta = rollouts.meta_of(path)
            dialect, named = (_ITEMS, "")
            if meta.get("history_mode") != "paginated":
                dialect, named = _opening(path)
            is_subagent = _parent_in(meta) or isinstance(meta.get("source"), dict)
            return TranscriptHead(
                session=str(meta["id"]),
                folder="" if is_subagent else meta.get("cwd", named).strip(),
                branch=str((meta.get("git") or {}).get("branch") or ""),
                started=time_of(meta),
                automated=meta.get("source") in ("exec", "mcp")
                or meta.get("thread_source") == "automation",
                dialect=dialect,
            )
        return TranscriptHead(Path(path).stem, "", dialect=_RESPONSES, is_understood=False)

    def rows(self, lines: Iterable[bytes], head: TranscriptHead) -> Iterator[Row]:
        return read_each(lines, _Thread(head).read)

    def subagents(self, path: str) -> Iterator[Iterable[Row]]:
        # Names begin with the local time of creation, and a subagent starts while its parent runs.
        session, first = self.head(path).session, Path(path).name[: len("rollout-YYYY-MM-DD")]
        last = time.strftime("rollout-%Y-%m-%d~", time.localtime(os.path.getmtime(path) + 86_400))
        for other in sorted(rollouts.neighbours(path)):
            if first <= os.path.basename(other) <= last and _parent_of(other) == session:
                yield rows_of(self, other)

    def resume_command(self, session: str) -> str:
        return f"codex resume {shlex.quote(session)}"


def ending_of(call: str, transcript: str) -> Ending:
    """How a call that has just ended went, by the last lines of its thread's transcript."""
    if call and os.path.isfile(transcript):
        with contextlib.suppress(OSError), open(transcript, "rb") as stream:
            stream.seek(max(os.path.getsize(transcript) - _LAST_CALL_BYTES, 0))
            name = call.encode()
            lines = (line for line in bounded_lines(stream) if name in line)
            for row in CodexTranscripts().rows(lines, TranscriptHead("", "", dialect=_ITEMS)):
                if isinstance(row, Outcome) and row.call == call:
                    return row.ending
    return Ending.UNKNOWN
