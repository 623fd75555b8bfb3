"""The input of any client's hook, and the Events that it stands for in all of them alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticUseDefault

from orrery.app import events
from orrery.core.actions import Ending
from orrery.core.serializing import parse_foreign_json
from orrery.hosts.actions import actions_of, changes_of, path_in, text_at
from orrery.hosts.dialects import moment_of
from orrery.hosts.endings import ending_by_output
from orrery.hosts.tools import tool_name
from orrery.notes.note import read_bytes

Events = Iterator[events.Event]


class Lenient(BaseModel):
    """A field of an unexpected type counts as missing: clients change, and hooks fail open."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_invalid(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticUseDefault from None


class Payload(Lenient):
    hook_event_name: str = ""
    session_id: str = ""
    agent_id: str = ""
    agent_type: str = ""
    prompt_id: str = ""
    turn_id: str = ""  # in Codex
    prompt_response: str = ""  # in Gemini CLI
    cwd: str = ""
    transcript_path: str = ""
    permission_mode: str = ""
    source: str = ""
    prompt: str = ""
    command_name: str = ""
    command_args: str = ""
    from_module: bool = False  # hooks/commands.js sent this, not the client
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = {}
    tool_response: dict[str, Any] = {}
    error: str = ""
    stop_hook_active: bool = False
    mcp_context: dict[str, Any] = {}  # in Gemini CLI
    is_interrupt: bool = False
    last_assistant_message: str = ""

    @property
    def moment(self) -> str:
        return moment_of(self.hook_event_name)

    @property
    def tool(self) -> str:
        return tool_name(self.tool_name, text_at(self.mcp_context, "server_name"))


def read_payload(data: bytes) -> Payload:
    try:
        return Payload.model_validate(parse_foreign_json(data))
    except ValueError:
        return Payload()


def session_events(payload: Payload, source: events.Source) -> Events:
    """The events of every moment but those of a tool call."""
    answer = payload.last_assistant_message or payload.prompt_response
    match payload.moment:
        case "SessionStart":
            takes_over = payload.source in ("clear", "fork")
            yield events.SessionStarted(source, payload.source == "compact", takes_over)
        case "UserPromptSubmit":
            prompt = source.host.read_prompt(payload.prompt)
            if not prompt.automatic:
                yield events.PromptSubmitted(source, prompt)
        case "PreCompact":
            yield events.BeforeCompaction(source)
        case "Stop":
            yield events.TurnEnded(source, answer, payload.stop_hook_active)
        case "SubagentStop":
            yield events.SubagentEnded(source, answer)
        case "SessionEnd":
            yield events.SessionEnded(source)


def _present_text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode("utf-8-sig", "replace")
    except OSError:
        return ""


def _call_id(payload: Payload) -> str:
    """Gemini CLI has no id for a tool call, but a session edits a file one call at a time."""
    return payload.tool_use_id or payload.session_id


def before_tool(payload: Payload, source: events.Source, folder: str) -> Events:
    """The events before a tool call that is made in `folder`."""
    tool, given = payload.tool, payload.tool_input
    actions = actions_of(tool, given, folder, payload.tool_use_id, read=_present_text)
    yield events.BeforeAction(source, actions)
    if tool == "Bash":
        yield events.BeforeShell(source, actions[0].text, actions[0].folder)
    elif tool == "Read" and (path := path_in(given, folder)):
        yield events.BeforeRead(source, Path(path))
    elif tool == "Agent" and (task := text_at(given, "prompt")):
        yield events.BeforeDelegation(source, task)
    for path, change in changes_of(tool, given, folder, _call_id(payload)):
        yield events.BeforeEdit(source, Path(path), change, payload.permission_mode == "plan")


def _whole_content(response: dict[str, Any]) -> str | None:
    file = response.get("file")
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        return None
    is_whole = file.get("startLine") == 1 and file.get("numLines") == file.get("totalLines")
    return file["content"] if is_whole else None


def after_tool(payload: Payload, source: events.Source, folder: str, ending: Ending) -> Events:
    """The events after a tool call that was made in `folder`."""
    tool, given, succeeded = payload.tool, payload.tool_input, ending != Ending.FAILED
    if succeeded and tool == "Bash":
        printed = (
            text_at(payload.tool_response, key) for key in ("stdout", "stderr", "llmContent")
        )
        ending = ending_by_output(ending, "\n".join(printed))
    yield events.AfterAction(source, actions_of(tool, given, folder, payload.tool_use_id, ending))
    if succeeded and tool == "Bash":
        yield events.AfterShell(source, text_at(given, "command"))
    elif succeeded and tool == "Read" and (path := path_in(given, folder)):
        yield events.AfterRead(source, Path(path), _whole_content(payload.tool_response))
    for path, change in changes_of(tool, given, folder, _call_id(payload)):
        yield events.AfterEdit(source, Path(path), change, succeeded)
        if succeeded:
            yield events.ProjectFileEdited(source, Path(path))
