"""One call of a Claude Code hook: its input as an Event, and a Reply as its output."""

from collections.abc import Mapping

from orrery.app.replies import Reply
from orrery.core.actions import Ending
from orrery.hosts.calls import action_event
from orrery.hosts.claude.payloads import event_of, read_payload
from orrery.hosts.claude.replies import render_reply

_ENDINGS = {"PreToolUse": None, "PostToolUse": Ending.DONE, "PostToolUseFailure": Ending.FAILED}


class HookCall:
    def __init__(self, data: bytes, env: Mapping[str, str], role: str) -> None:
        self._payload = read_payload(data)
        self.events = [event_of(self._payload, env, role)] if self._payload.hook_event_name else []
        payload = self._payload
        if payload.hook_event_name in _ENDINGS:
            source, ending = self.events[0].source, _ENDINGS[payload.hook_event_name]
            folder = payload.cwd or source.folder
            call = payload.tool_name, payload.tool_input, folder, payload.tool_use_id
            self.events.insert(0, action_event(source, *call, ending))

    def deliverable(self, reply: Reply) -> Reply:
        return reply

    def output(self, reply: Reply) -> bytes:
        return render_reply(self._payload, reply)
