"""Turn the input of one of Claude Code's hooks into an Event."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticUseDefault

from orrery.app import events
from orrery.core.serializing import parse_foreign_json
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.claude.transcripts import read_prompt, text_in
from orrery.hosts.claude.variables import hook_caller, project_folder
from orrery.sharing.guard import FileChange

REVIEWER = "orrery:reviewer"
_FILE_TOOLS = ("Read", "Edit", "Write", "MultiEdit", "NotebookEdit")


class Lenient(BaseModel):
    """A field of an unexpected type counts as missing: clients change, and hooks fail open."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_invalid(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticUseDefault from None


class ToolInput(Lenient):
    file_path: str = ""
    notebook_path: str = ""
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    replace_all: bool = False
    command: str = ""
    prompt: str = ""


class Payload(Lenient):
    hook_event_name: str = ""
    session_id: str = ""
    agent_id: str = ""
    agent_type: str = ""
    prompt_id: str = ""
    turn_id: str = ""  # in Codex, whose payloads follow these
    prompt_response: str = ""  # in Gemini CLI, likewise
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


def read_payload(data: bytes) -> Payload:
    try:
        return Payload.model_validate(parse_foreign_json(data))
    except ValueError:
        return Payload()


def _source(payload: Payload, env: Mapping[str, str]) -> events.Source:
    role = events.AgentRole.ORDINARY
    if payload.agent_type == REVIEWER:
        role = events.AgentRole.REVIEWER
    elif payload.agent_type.startswith("orrery:"):
        role = events.AgentRole.HELPER
    return events.Source(
        host=CLAUDE_CODE,
        env=env,
        folder=project_folder(env) or payload.cwd or env.get("PWD", "/"),
        caller=hook_caller(env, payload.session_id[:200] or "unknown"),
        agent=payload.agent_id,
        agent_role=role,
        turn=payload.prompt_id,
        transcript=payload.transcript_path,
        plugin_data=env.get("CLAUDE_PLUGIN_DATA", ""),
    )


def _whole_content(response: dict[str, Any]) -> str | None:
    file = response.get("file")
    if not isinstance(file, dict) or not isinstance(file.get("content"), str):
        return None
    is_whole = file.get("startLine") == 1 and file.get("numLines") == file.get("totalLines")
    return file["content"] if is_whole else None


def _file_event(
    payload: Payload, source: events.Source, given: ToolInput, path: Path
) -> events.Event:
    moment = payload.hook_event_name
    if payload.tool_name == "Read":
        if moment == "PreToolUse":
            return events.BeforeRead(source, path)
        if moment == "PostToolUse":
            return events.AfterRead(source, path, _whole_content(payload.tool_response))
        return events.Event(source)
    content = given.content if payload.tool_name == "Write" else None
    change = FileChange(
        payload.tool_use_id, content, given.old_string, given.new_string, given.replace_all
    )
    if moment == "PreToolUse":
        return events.BeforeEdit(source, path, change, payload.permission_mode == "plan")
    return events.AfterEdit(source, path, change, succeeded=moment == "PostToolUse")


def _tool_event(payload: Payload, source: events.Source, role: str) -> events.Event:
    moment, tool = payload.hook_event_name, payload.tool_name
    given = ToolInput.model_validate(payload.tool_input)
    name = given.file_path or given.notebook_path
    if name and "\0" not in name:
        if role == "recall":
            return events.ProjectFileEdited(source, Path(source.folder, name))
        if tool in _FILE_TOOLS:
            return _file_event(payload, source, given, Path(source.folder, name))
    if moment == "PostToolUseFailure":
        if not payload.is_interrupt and tool not in _FILE_TOOLS:
            return events.ToolFailed(source, payload.error)
    elif tool == "Bash" and moment == "PreToolUse":
        return events.BeforeShell(source, given.command, payload.cwd or source.folder)
    elif tool == "Bash":
        return events.AfterShell(source, given.command)
    elif tool == "Agent" and moment == "PreToolUse":
        return events.BeforeDelegation(source, given.prompt)
    elif tool == "Agent":
        response = payload.tool_response
        answer = text_in(response.get("content"))
        return events.AfterDelegation(source, given.prompt, str(response.get("agentId")), answer)
    return events.Event(source)


def event_of(payload: Payload, env: Mapping[str, str], role: str) -> events.Event:
    """`role` tells apart two hooks on the same event. What is not known is a plain Event."""
    source = _source(payload, env)
    match payload.hook_event_name:
        case "SessionStart":
            takes_over = payload.source in ("clear", "fork")
            return events.SessionStarted(source, payload.source == "compact", takes_over)
        case "UserPromptSubmit":
            prompt = read_prompt(payload.prompt)
            if not prompt.automatic:
                return events.PromptSubmitted(source, prompt)
        case "UserPromptExpansion":
            name = payload.command_name.removeprefix("orrery:")
            return events.CommandTyped(source, name, payload.command_args, payload.from_module)
        case "PreToolUse" | "PostToolUse" | "PostToolUseFailure":
            return _tool_event(payload, source, role)
        case "PreCompact":
            return events.BeforeCompaction(source)
        case "Stop":
            return events.TurnEnded(
                source, payload.last_assistant_message, payload.stop_hook_active
            )
        case "SubagentStop":
            return events.SubagentEnded(source, payload.last_assistant_message)
        case "SessionEnd":
            return events.SessionEnded(source)
    return events.Event(source)
