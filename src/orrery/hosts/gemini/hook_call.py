"""One call of a Gemini CLI hook: its input as Events, and a Reply as its output."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orrery.app import events
from orrery.app.replies import Channel, Reply
from orrery.core.actions import Ending
from orrery.core.printing import printable
from orrery.core.serializing import to_json
from orrery.hosts.actions import text_at
from orrery.hosts.calls import action_event, as_lines, unknown_caller, without_dialog
from orrery.hosts.claude.payloads import Payload, ToolInput, read_payload
from orrery.hosts.claude.transcripts import read_prompt
from orrery.hosts.gemini.host import GEMINI
from orrery.hosts.gemini.rows import EDITORS, last_prompt
from orrery.hosts.tools import tool_name
from orrery.hosts.typed import typed_command
from orrery.sharing.guard import FileChange

_FAILURE = re.compile(r"Output: (.*)\nExit Code: [1-9]", re.DOTALL)
# The reason for sending the agent back reaches BeforeAgent as a prompt, with no mark but this.
_SENT_BACK = "Stop hook feedback from Orrery:\n"
# Context from BeforeTool is dropped, and that from SessionStart can cost a session a prompt.
_INJECTING = ("BeforeAgent", "AfterTool")


def _file_events(
    payload: Payload, source: events.Source, given: ToolInput
) -> Iterator[events.Event]:
    path, succeeded = Path(source.folder, given.file_path), "error" not in payload.tool_response
    content = given.content if payload.tool_name == "write_file" else None
    # There is no id for a tool call, but a session edits a file one call at a time.
    everywhere = payload.tool_input.get("allow_multiple") is True
    change = FileChange(
        source.caller.session, content, given.old_string, given.new_string, everywhere
    )
    if payload.tool_name == "read_file":
        if payload.hook_event_name == "AfterTool" and succeeded:
            yield events.AfterRead(source, path, None)
            yield events.BeforeRead(source, path)  # only now can the file's rules be delivered
    elif payload.hook_event_name == "BeforeTool":
        yield events.BeforeEdit(source, path, change)
    else:
        yield events.AfterEdit(source, path, change, succeeded)
        if succeeded:
            yield events.ProjectFileEdited(source, path)


def _tool_events(payload: Payload, source: events.Source) -> Iterator[events.Event]:
    given, tool = ToolInput.model_validate(payload.tool_input), payload.tool_name
    is_before = payload.hook_event_name == "BeforeTool"
    failure = _FAILURE.search(str(payload.tool_response.get("llmContent")))
    has_failed = "error" in payload.tool_response or (failure and tool == "run_shell_command")
    ending = Ending.FAILED if has_failed else Ending.DONE
    name = tool_name(tool, text_at(payload.mcp_context, "server_name"))
    yield action_event(
        source, name, payload.tool_input, source.folder, "", None if is_before else ending
    )
    if tool in (*EDITORS, "read_file") and given.file_path and "\0" not in given.file_path:
        yield from _file_events(payload, source, given)
    elif tool == "run_shell_command" and is_before:
        folder = Path(source.folder, str(payload.tool_input.get("dir_path") or ""))
        yield events.BeforeShell(source, given.command, str(folder))
    elif tool == "run_shell_command":
        yield events.AfterShell(source, given.command)
        if failure:
            yield events.ToolFailed(source, failure[1])
    elif tool == "invoke_agent" and is_before:
        yield events.BeforeDelegation(source, given.prompt)


def _events(payload: Payload, source: events.Source) -> Iterator[events.Event]:
    match payload.hook_event_name:
        case "SessionStart":
            takes_over = payload.source == "clear"
            yield events.SessionStarted(source, after_compaction=False, takes_over=takes_over)
        case "BeforeAgent" if payload.prompt.startswith(_SENT_BACK):
            return
        case "BeforeAgent" if command := typed_command(payload.prompt):
            yield events.CommandTyped(source, *command)
        case "BeforeAgent":
            yield events.StandingNotesDue(source, after_compaction=False)
            yield events.PromptSubmitted(source, read_prompt(payload.prompt))
        case "BeforeTool" | "AfterTool":
            yield from _tool_events(payload, source)
        case "AfterAgent":
            yield events.TurnEnded(source, payload.prompt_response, payload.stop_hook_active)
        case "SessionEnd":
            yield events.SessionEnded(source)


def _last_typed(payload: Payload) -> str:
    """What the user typed to begin the last turn.

    When another hook sends the agent back to work, its reason reaches BeforeAgent as a prompt,
    unmarked. `stop_hook_active` is no help, since a tool call resets it.
    """
    if payload.hook_event_name == "AfterAgent":
        return read_prompt(payload.prompt).words
    return last_prompt(Path(payload.transcript_path))  # an interrupted turn has no AfterAgent


class GeminiCall:
    def __init__(self, data: bytes, env: Mapping[str, str]) -> None:
        self._payload = payload = read_payload(data)
        folder = env.get("GEMINI_PROJECT_DIR") or payload.cwd or env.get("PWD", "/")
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
        notices = tuple(one for one in reply.notices if not str(one).startswith("Orrery recalled"))
        return dataclasses.replace(reply.lacking(Channel.CONTEXT), context=(), notices=notices)

    def output(self, reply: Reply) -> bytes:
        output: dict[str, Any] = {}
        specific: dict[str, Any] = {}
        if refusal := reply.decision.reason if reply.decision else reply.answer:
            output = {"decision": "deny", "reason": printable(refusal.spelled(GEMINI.spell))}
        elif reply.send_back is not None:
            reason = _SENT_BACK + printable(reply.send_back.spelled(GEMINI.spell))
            output = {"decision": "deny", "reason": reason}
        elif context := as_lines(reply.context, GEMINI.spell):
            specific["additionalContext"] = context
        if reply.task:
            specific["tool_input"] = {"prompt": reply.task.text}
        if specific:
            output["hookSpecificOutput"] = {
                "hookEventName": self._payload.hook_event_name,
                **specific,
            }
        if notices := as_lines(reply.notices, GEMINI.spell):
            output["systemMessage"] = printable(notices)
        return to_json(output) if output else b""
