"""Render a Reply as the output of one of Claude Code's hooks."""

import dataclasses
from typing import Any

from orrery.app.replies import Reply
from orrery.core.printing import printable
from orrery.core.serializing import to_json
from orrery.hosts.calls import as_lines
from orrery.hosts.claude.markdown import as_markdown
from orrery.hosts.claude.payloads import REVIEWER, Payload
from orrery.hosts.claude.spelling import in_session

_CONTEXT_LIMIT = 9_900  # above 10,000 UTF-16 units the client shows the model only a preview
_ANSWER_LIMIT = 45_000
_SILENT_EVENTS = ("PreCompact", "SessionEnd")  # what they print would reach the model


def _for_model(text: str) -> str:
    units = text.encode("utf-16-le", "replace")[: 2 * _CONTEXT_LIMIT]
    return units.decode("utf-16-le", "ignore")


def _answer(text: str) -> str:
    if len(text) > _ANSWER_LIMIT:
        text = f"{text[:_ANSWER_LIMIT]}\n… cut short; the `orrery` command shows it all."
    return printable(text)


def _for_module(reply: Reply) -> bytes:
    """What hooks/commands.js reads. With no answer, it leaves the command to the client."""
    if reply.answer is None:
        return b""
    questions = [dataclasses.replace(one, text=printable(one.text)) for one in reply.questions]
    answer = as_markdown(_answer(reply.answer.spelled(in_session)))
    return to_json({"reason": answer, "questions": questions})


def render_reply(payload: Payload, reply: Reply) -> bytes:
    if payload.from_module:
        return _for_module(reply)
    output: dict[str, Any] = {}
    specific: dict[str, Any] = {}
    if reply.answer is not None:  # blocking is how a plugin answers without a model call
        output = {"decision": "block", "reason": _answer(reply.answer.spelled(in_session))}
        specific["suppressOriginalPrompt"] = True
    elif reply.send_back is not None:
        output = {"decision": "block", "reason": _for_model(reply.send_back.spelled(in_session))}
    elif context := as_lines(reply.context, in_session):
        specific["additionalContext"] = _for_model(context)
    if reply.decision:
        specific["permissionDecision"] = reply.decision.permission.name.lower()
        specific["permissionDecisionReason"] = reply.decision.reason.spelled(in_session)
    if reply.task:
        specific["updatedInput"] = payload.tool_input | {"prompt": reply.task.text}
        if reply.task.for_reviewer:
            specific["updatedInput"]["subagent_type"] = REVIEWER
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": payload.hook_event_name, **specific}
    if (
        notices := as_lines(reply.notices, in_session)
    ) and payload.hook_event_name not in _SILENT_EVENTS:
        output["systemMessage"] = printable(notices)
    return to_json(output) if output else b""
