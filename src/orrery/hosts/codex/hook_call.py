"""One call of a Codex hook: its input as Events, and a Reply as its output."""

import contextlib
import dataclasses
import os
from collections import deque
from collections.abc import Mapping

from orrery.app import events
from orrery.app.replies import Reply
from orrery.core.actions import Ending
from orrery.core.messages import Message
from orrery.hosts.calls import render, unknown_caller, without_dialog
from orrery.hosts.codex.host import CODEX
from orrery.hosts.codex.rows import CodexTranscripts, ending_of
from orrery.hosts.dialects import CODEX_DIALECT
from orrery.hosts.payloads import (
    Events,
    Payload,
    after_tool,
    before_tool,
    read_payload,
    session_events,
)
from orrery.hosts.succession import folder_of
from orrery.hosts.tools import PATCH
from orrery.hosts.typed import typed_command

# Codex announces a patch that is given to the shell twice: as a command, then under another id as
# a patch. Judged twice, one that the agent has repeated or the user has allowed would be held anew.
_passed_in_shell: deque[object] = deque(maxlen=64)


def _edits_in(event: events.BeforeAction) -> list[object]:
    session, turn = event.source.caller.session, event.source.turn
    return [(session, turn, action.path, action.text) for action in event.actions if action.path]


def _is_news(event: events.Event) -> bool:
    if isinstance(event, events.BeforeAction) and event.actions[0].tool == PATCH:
        with contextlib.suppress(ValueError):
            _passed_in_shell.remove(_edits_in(event))
            return False
    return True


def _events(payload: Payload, source: events.Source) -> Events:
    folder = os.path.join(source.folder, payload.cwd) if payload.cwd else source.folder
    match payload.moment:
        case "UserPromptSubmit" if payload.agent_id:
            yield events.BeforeDelegation(dataclasses.replace(source, agent=""), payload.prompt)
        case "UserPromptSubmit" if command := typed_command(payload.prompt):
            yield events.CommandTyped(source, *command)
        case "PreToolUse":
            yield from filter(_is_news, before_tool(payload, source, folder))
        case "PostToolUse":
            yield from after_tool(payload, source, folder, _ending(payload))
        case _:
            yield from session_events(payload, source)


def _ending(payload: Payload) -> Ending:
    if payload.tool == "Bash":
        return ending_of(payload.tool_use_id, payload.transcript_path)  # no hook gets an exit code
    return Ending.FAILED if payload.tool_response.get("isError") else Ending.DONE


def _session_folder(payload: Payload, env: Mapping[str, str]) -> str:
    """A tool call's `cwd` is the command's `workdir`, and a subagent may have its own."""
    folder = ""
    if payload.tool_name or payload.agent_id:
        folder = folder_of(env, payload.session_id)
        if not folder and os.path.isfile(payload.transcript_path):
            folder = CodexTranscripts().head(payload.transcript_path).folder
    return folder or payload.cwd or env.get("PWD", "/")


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
        first = self.events[0]
        is_passed_command = self._payload.tool == "Bash" and not reply.decision
        if is_passed_command and isinstance(first, events.BeforeAction) and _edits_in(first):
            _passed_in_shell.append(_edits_in(first))
        return render(CODEX_DIALECT, CODEX.spell, self._payload, reply)
