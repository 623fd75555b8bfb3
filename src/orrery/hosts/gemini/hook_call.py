"""One call of a Gemini CLI hook: its input as Events, and a Reply as its output."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

from orrery.app import events
from orrery.app.replies import Channel, Reply
from orrery.core.actions import Ending
from orrery.core.messages import Message
from orrery.hosts.calls import render, unknown_caller, without_dialog
from orrery.hosts.dialects import GEMINI_DIALECT
from orrery.hosts.gemini.host import GEMINI
from orrery.hosts.gemini.rows import SENT_BACK, last_prompt
from orrery.hosts.payloads import (
    Events,
    Payload,
    after_tool,
    before_tool,
    read_payload,
    session_events,
)
from orrery.hosts.typed import typed_command

_FAILURE = re.compile(r"Output: (.*)\nExit Code: [1-9]", re.DOTALL)
# Context from BeforeTool is dropped, and that from SessionStart can cost a session a prompt.
_INJECTING = ("BeforeAgent", "AfterTool")


def _after_tool(payload: Payload, source: events.Source) -> Events:
    output = str(payload.tool_response.get("llmContent"))
    failure = _FAILURE.search(output) if payload.tool == "Bash" else None
    ending = Ending.FAILED if failure or "error" in payload.tool_response else Ending.DONE
    if payload.tool == "Read" and ending == Ending.DONE:
        yield from before_tool(payload, source, source.folder)  # only now can its rules arrive
    yield from after_tool(payload, source, source.folder, ending)
    if failure:
        yield events.ToolFailed(source, failure[1])


def _events(payload: Payload, source: events.Source) -> Events:
    match payload.moment:
        case "UserPromptSubmit" if payload.prompt.startswith(SENT_BACK):
            return
        case "UserPromptSubmit" if command := typed_command(payload.prompt):
            yield events.CommandTyped(source, *command)
        case "UserPromptSubmit":
            yield events.StandingNotesDue(source, after_compaction=False)
            yield from session_events(payload, source)
        case "PreToolUse":
            yield from before_tool(payload, source, source.folder)
        case "PostToolUse":
            yield from _after_tool(payload, source)
        case _:
            yield from session_events(payload, source)


def _last_typed(payload: Payload) -> str:
    """What the user typed to begin the last turn.

    When another hook sends the agent back to work, its reason reaches BeforeAgent as a prompt,
    unmarked. `stop_hook_active` is no help, since a tool call resets it.
    """
    if payload.hook_event_name == "AfterAgent":
        return GEMINI.read_prompt(payload.prompt).words
    return last_prompt(Path(payload.transcript_path))  # an interrupted turn has no AfterAgent


class GeminiCall:
    def __init__(self, data: bytes, env: Mapping[str, str]) -> None:
        self._payload = payload = read_payload(data)
        folder = env.get(GEMINI_DIALECT.folder_variable) or payload.cwd or env.get("PWD", "/")
        caller = unknown_caller(payload.session_id, GEMINI.title)
        source = events.Source(GEMINI, env, folder, caller, last_typed=lambda: _last_typed(payload))
        self.events = list(_events(payload, source))

    def deliverable(self, reply: Reply) -> Reply:
        reply = without_dialog(reply, GEMINI.title)
        if (
            self._payload.hook_event_name in _INJECTING
            or reply.decision
            or not any(map(str, reply.context))
        ):
            return reply
        return reply.lacking(Channel.CONTEXT)

    def output(self, reply: Reply) -> bytes:
        if reply.send_back is not None:
            reply = dataclasses.replace(reply, send_back=Message(SENT_BACK, reply.send_back))
        return render(GEMINI_DIALECT, GEMINI.spell, self._payload, reply)
