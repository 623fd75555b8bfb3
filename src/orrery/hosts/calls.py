"""What every adapter's hook call offers the resident, and what those without dialogs share."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from orrery.app.events import AfterAction, BeforeAction, Event, Source
from orrery.app.replies import Channel, Decision, Permission, Reply
from orrery.core.actions import Ending
from orrery.core.host import Actor, Caller
from orrery.core.messages import Message, Speller
from orrery.hosts.actions import actions_of
from orrery.notes.note import read_bytes


class Call(Protocol):
    events: list[Event]  # one tool call may edit several files

    def deliverable(self, reply: Reply) -> Reply:
        """The reply, less what this client would drop, so that this is not recorded as shown."""

    def output(self, reply: Reply) -> bytes: ...


def _present_text(path: str) -> str:
    try:
        return (read_bytes(path) or b"").decode("utf-8-sig", "replace")
    except OSError:
        return ""


def action_event(
    source: Source,
    tool: str,
    given: Mapping[str, Any],
    folder: str,
    call: str,
    ending: Ending | None,
) -> Event:
    """The event before a tool call or, with `ending`, after it."""
    if ending is None:
        return BeforeAction(source, actions_of(tool, given, folder, call, read=_present_text))
    return AfterAction(source, actions_of(tool, given, folder, call, ending))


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


def as_lines(messages: Iterable[Message], speller: Speller) -> str:
    return "\n".join(filter(None, (message.spelled(speller) for message in messages)))
