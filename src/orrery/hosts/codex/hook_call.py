"""One call of a Codex hook: its input as Events, and a Reply as its output."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orrery.app import events
from orrery.app.replies import Reply
from orrery.core.actions import Ending
from orrery.core.messages import Message
from orrery.core.printing import printable
from orrery.core.serializing import to_json
from orrery.hosts.calls import action_event, as_lines, unknown_caller, without_dialog
from orrery.hosts.claude.payloads import Payload, ToolInput, read_payload
from orrery.hosts.claude.transcripts import read_prompt
from orrery.hosts.codex.host import CODEX
from orrery.hosts.codex.patches import changes_in
from orrery.hosts.codex.rows import CodexTranscripts
from orrery.hosts.succession import folder_of
from orrery.hosts.typed import typed_command

_CONTEXT_BYTES = 9_900  # of more, Codex leaves out the middle
_CUT = "\n… cut short; read the files named above.\n</orrery-recall>"
_SILENT_EVENTS = ("PreCompact", "SessionEnd")


def _tool_events(payload: Payload, source: events.Source) -> Iterator[events.Event]:
    command = ToolInput.model_validate(payload.tool_input).command
    working_folder = os.path.join(source.folder, payload.cwd) if payload.cwd else source.folder
    is_before = payload.hook_event_name == "PreToolUse"
    call = payload.tool_name, payload.tool_input, working_folder, payload.tool_use_id
    ending = Ending.UNKNOWN if payload.tool_name == "Bash" else Ending.DONE  # it gives no exit code
    yield action_event(source, *call, None if is_before else ending)
    if payload.tool_name == "Bash" and is_before:
        yield events.BeforeShell(source, command, working_folder)
    elif payload.tool_name == "Bash":
        yield events.AfterShell(source, command)
    # A shell command can hand a patch to the same tool.
    if payload.tool_name == "apply_patch" or "apply_patch" in command:
        for name, change in changes_in(command.replace("\0", ""), payload.tool_use_id):
            path = Path(working_folder, name)
            if is_before:
                yield events.BeforeEdit(source, path, change)
            else:
                yield events.AfterEdit(source, path, change, succeeded=True)
                yield events.ProjectFileEdited(source, path)


def _events(payload: Payload, source: events.Source) -> Iterator[events.Event]:
    match payload.hook_event_name:
        case "SessionStart":
            takes_over = payload.source in ("clear", "fork")
            yield events.SessionStarted(source, payload.source == "compact", takes_over)
        case "UserPromptSubmit" if payload.agent_id:
            yield events.BeforeDelegation(dataclasses.replace(source, agent=""), payload.prompt)
        case "UserPromptSubmit" if command := typed_command(payload.prompt):
            yield events.CommandTyped(source, *command)
        case "UserPromptSubmit":
            yield events.PromptSubmitted(source, read_prompt(payload.prompt))
        case "PreToolUse" | "PostToolUse":
            yield from _tool_events(payload, source)
        case "PreCompact":
            yield events.BeforeCompaction(source)
        case "Stop":
            yield events.TurnEnded(source, payload.last_assistant_message, payload.stop_hook_active)
        case "SessionEnd":
            yield events.SessionEnded(source)


def _session_folder(payload: Payload, env: Mapping[str, str]) -> str:
    """A tool call's `cwd` is the command's `workdir`, and a subagent may have its own."""
    folder = ""
    if payload.tool_name or payload.agent_id:
        folder = folder_of(env, payload.session_id)
        if not folder and os.path.isfile(payload.transcript_path):
            folder = CodexTranscripts().head(payload.transcript_path).folder
    return folder or payload.cwd or env.get("PWD", "/")


def _within_cap(text: str) -> str:
    data = text.encode()
    if len(data) <= _CONTEXT_BYTES:
        return text
    return data[: _CONTEXT_BYTES - len(_CUT.encode())].decode("utf-8", "ignore") + _CUT


class CodexCall:
    def __init__(self, data: bytes, env: Mapping[str, str]) -> None:
        self._payload = payload = read_payload(data)
        source = events.Source(
            CODEX,
            env,
            folder=_session_folder(payload, env),
            caller=unknown_caller(payload.session_id, CODEX.title),
            agent=payload.agent_id,
            turn=payload.turn_id,
            plugin_data=env.get("PLUGIN_DATA", ""),
        )
        self.events = list(_events(payload, source))

    def deliverable(self, reply: Reply) -> Reply:
        if reply.task:  # the subagent is running already, so its notes come as context
            added = reply.task.text.removeprefix(self._payload.prompt).strip()
            reply = dataclasses.replace(reply, context=(Message(added),), task=None)
        return without_dialog(reply, CODEX.title)

    def output(self, reply: Reply) -> bytes:
        moment = self._payload.hook_event_name
        if moment in _SILENT_EVENTS:
            return b""
        if reply.answer is not None:
            answer = printable(reply.answer.spelled(CODEX.spell))
            return to_json({"decision": "block", "reason": answer})
        output: dict[str, Any] = {}
        specific = {}
        if reply.send_back is not None:
            output = {"decision": "block", "reason": reply.send_back.spelled(CODEX.spell)}
        elif context := as_lines(reply.context, CODEX.spell):
            specific["additionalContext"] = _within_cap(context)
        if reply.decision:
            specific["permissionDecision"] = "deny"
            specific["permissionDecisionReason"] = reply.decision.reason.spelled(CODEX.spell)
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": moment, **specific}
        if notices := as_lines(reply.notices, CODEX.spell):
            output["systemMessage"] = printable(notices)
        return to_json(output) if output else b""
