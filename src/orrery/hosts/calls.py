"""What every client's hook call offers the resident, and how its Reply is rendered."""

import dataclasses
from collections.abc import Iterable
from typing import Protocol

from orrery.app.events import Event
from orrery.app.replies import Channel, Decision, Permission, Reply
from orrery.core.host import Actor, Caller
from orrery.core.messages import Message, Speller
from orrery.core.printing import printable
from orrery.core.serializing import to_json
from orrery.hosts.dialects import Dialect, hook_output
from orrery.hosts.payloads import Payload

REVIEWER = "orrery:reviewer"
_ANSWER_LIMIT = 45_000


class Call(Protocol):
    events: list[Event]  # one tool call may edit several files

    def deliverable(self, reply: Reply) -> Reply:
        """The reply, less what this client would drop, so that this is not recorded as shown."""

    def output(self, reply: Reply) -> bytes: ...


def unknown_caller(session: str, title: str) -> Caller:
    origin = f"{title}, which does not say whether a person is there"
    return Caller(Actor.UNKNOWN, session[:200] or "unknown", origin)


def without_dialog(reply: Reply, title: str) -> Reply:
    """A question that cannot be put to the user is a refusal, and nothing is approved ahead."""
    decision = reply.decision
    if decision is None or decision.permission == Permission.DENY:
        return reply
    if decision.permission == Permission.ALLOW:
        return dataclasses.replace(reply, decision=None)
    refusal = Message(
        f"Orrery refused this call: it needs the user's yes, and a hook cannot ask for that in "
        f"{title}. Do not retry it or reach the same end another way. Tell the user, who can do it "
        "themselves.\n",
        decision.reason,
    )
    return dataclasses.replace(
        reply.lacking(Channel.DIALOG),
        decision=Decision(Permission.DENY, refusal),
        notices=(
            *reply.notices,
            Message(f"Orrery refused a call, since it cannot ask you in {title}"),
        ),
    )


def _as_lines(messages: Iterable[Message], speller: Speller) -> str:
    return "\n".join(filter(None, (message.spelled(speller) for message in messages)))


def answer_text(answer: Message, speller: Speller) -> str:
    text = answer.spelled(speller)
    if len(text) > _ANSWER_LIMIT:
        text = f"{text[:_ANSWER_LIMIT]}\n… cut short; the `orrery` command shows it all."
    return printable(text)


def render(dialect: Dialect, speller: Speller, payload: Payload, reply: Reply) -> bytes:
    """A Reply as the output of the hook that was given `payload`."""
    block = permission = tool_input = None
    if reply.answer is not None:  # blocking is how a plugin answers without a model call
        block = answer_text(reply.answer, speller)
    elif reply.send_back is not None:
        block = reply.send_back.spelled(speller)
    if decision := reply.decision:
        permission = (decision.permission.name.lower(), decision.reason.spelled(speller))
    if reply.task:
        tool_input = payload.tool_input | {"prompt": reply.task.text}
        if reply.task.for_reviewer:
            tool_input["subagent_type"] = REVIEWER
    output = hook_output(
        dialect,
        payload.hook_event_name,
        block=block,
        permission=permission,
        context=_as_lines(reply.context, speller),
        tool_input=tool_input,
        notice=_as_lines(reply.notices, speller),
    )
    return to_json(output) if output else b""
