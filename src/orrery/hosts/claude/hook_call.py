"""One call of a Claude Code hook: its input as an Event, and a Reply as its output."""

from collections.abc import Mapping

from orrery.app.replies import Reply
from orrery.hosts.claude.payloads import event_of, read_payload
from orrery.hosts.claude.replies import render_reply


class HookCall:
    def __init__(self, data: bytes, env: Mapping[str, str], role: str) -> None:
        self._payload = read_payload(data)
        self.events = [event_of(self._payload, env, role)] if self._payload.hook_event_name else []

    def deliverable(self, reply: Reply) -> Reply:
        return reply

    def output(self, reply: Reply) -> bytes:
        return render_reply(self._payload, reply)
