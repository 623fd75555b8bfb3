"""One call of a Claude Code hook: its input as Events, and a Reply as its output."""

import dataclasses
from collections.abc import Mapping

from orrery.app import events
from orrery.app.replies import Reply
from orrery.core.actions import Ending
from orrery.core.printing import printable
from orrery.core.serializing import to_json
from orrery.hosts.actions import text_at
from orrery.hosts.calls import REVIEWER, answer_text, render
from orrery.hosts.claude import workflows
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.claude.markdown import as_markdown
from orrery.hosts.claude.transcripts import text_in
from orrery.hosts.claude.variables import hook_caller, project_folder
from orrery.hosts.dialects import CLAUDE_DIALECT
from orrery.hosts.payloads import (
    Events,
    Payload,
    after_tool,
    before_tool,
    read_payload,
    session_events,
)
from orrery.hosts.tools import EDITORS

_QUESTION_UNITS = 2_000
_ENDING_UNITS = 500  # warnings, and the question itself
# hooks.json starts several hooks on some calls. Each with an argument has only these events.
_EVENTS_OF_ROLE = {
    "recall": (events.AfterAction, events.ProjectFileEdited),
    "actions": (events.BeforeAction, events.AfterAction),
}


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


def _events(payload: Payload, source: events.Source) -> Events:
    folder = payload.cwd or source.folder
    match payload.moment:
        case "UserPromptExpansion":
            name = payload.command_name.removeprefix("orrery:")
            yield events.CommandTyped(source, name, payload.command_args, payload.from_module)
        case "PreToolUse":
            yield from before_tool(payload, source, folder)
            if payload.agent_type == workflows.AGENT_TYPE:
                task = workflows.recorded_task(source.transcript, source.agent)
                yield events.SubagentAtWork(source, task)
        case "SubagentStart" if payload.agent_type == workflows.AGENT_TYPE:
            yield events.SubagentAtWork(source, workflows.scripted_task(source.transcript))
        case "PostToolUse":
            yield from after_tool(payload, source, folder, Ending.DONE)
            if payload.tool == "Agent":
                task, response = text_at(payload.tool_input, "prompt"), payload.tool_response
                answer = text_in(response.get("content"))
                yield events.AfterDelegation(source, task, str(response.get("agentId")), answer)
        case "PostToolUseFailure":
            yield from after_tool(payload, source, folder, Ending.FAILED)
            if not payload.is_interrupt and payload.tool not in ("Read", *EDITORS):
                yield events.ToolFailed(source, payload.error)
        case _:
            yield from session_events(payload, source)


def _is_for(role: str, event: events.Event) -> bool:
    if role in _EVENTS_OF_ROLE:
        return isinstance(event, _EVENTS_OF_ROLE[role])
    return not isinstance(event, events.ProjectFileEdited)


def _fitted(text: str) -> str:
    """Cut the middle out of a long question. The client refuses it, which ends a whole review."""
    units = text.encode("utf-16-le")  # it counts as JavaScript does
    if len(units) <= 2 * _QUESTION_UNITS:
        return text
    mark = "\n… (cut short; Esc, then /memory_review list, shows more) …\n"
    head = units[: 2 * (_QUESTION_UNITS - _ENDING_UNITS - len(mark))]
    ending = units[-2 * _ENDING_UNITS :]
    return mark.join(part.decode("utf-16-le", "ignore") for part in (head, ending))


def _for_module(reply: Reply) -> bytes:
    """What hooks/commands.js reads. With no answer, it leaves the command to the client."""
    if reply.answer is None:
        return b""
    questions = [
        dataclasses.replace(one, text=_fitted(printable(one.text))) for one in reply.questions
    ]
    answer = as_markdown(answer_text(reply.answer, CLAUDE_CODE.spell))
    return to_json({"reason": answer, "questions": questions})


class ClaudeCall:
    def __init__(self, data: bytes, env: Mapping[str, str], role: str) -> None:
        self._payload = payload = read_payload(data)
        source = _source(payload, env)
        self.events = [event for event in _events(payload, source) if _is_for(role, event)]
        if payload.hook_event_name and not self.events:  # it still shows that the session is open
            self.events = [events.Event(source)]

    def deliverable(self, reply: Reply) -> Reply:
        return reply

    def output(self, reply: Reply) -> bytes:
        if self._payload.from_module:
            return _for_module(reply)
        return render(CLAUDE_DIALECT, CLAUDE_CODE.spell, self._payload, reply)
