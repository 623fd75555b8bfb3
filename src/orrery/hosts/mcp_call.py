"""An operation that `orrery mcp` calls through the hook, so as to share the resident's model."""

from collections.abc import Mapping

from orrery.app import events
from orrery.app.replies import Reply
from orrery.core.host import Caller
from orrery.core.messages import Command, in_terminal
from orrery.core.serializing import to_json
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.payloads import read_payload


def request(operation: str, arguments: Mapping[str, object], folder: str) -> bytes:
    """The input for `hooks/run mcp`."""
    call = {"tool_name": operation, "tool_input": arguments, "cwd": folder}
    return to_json({"hook_event_name": "Operation", **call})


def with_session(env: Mapping[str, str], meta: Mapping[str, object]) -> dict[str, str]:
    """Add the session that Codex names in a call's `_meta`, so that its switches apply."""
    session = meta.get("sessionId")
    return {**env, "CODEX_SESSION_ID": str(session)} if session else dict(env)


def _spelled(command: Command) -> str:
    return CLAUDE_CODE.spell(command) if command.verb.needs_session else in_terminal(command)


class McpCall:
    def __init__(self, data: bytes, env: Mapping[str, str], caller: Caller) -> None:
        payload = read_payload(data)
        source = events.Source(CLAUDE_CODE, env, payload.cwd, caller)
        arguments = to_json(payload.tool_input).decode()
        self.events: list[events.Event] = [
            events.OperationCalled(source, payload.tool_name, arguments)
        ]

    def deliverable(self, reply: Reply) -> Reply:
        return reply

    def output(self, reply: Reply) -> bytes:
        """A result comes as context, and an error as the answer."""
        if reply.answer is not None:
            return to_json({"reason": reply.answer.spelled(_spelled)})
        return to_json({"result": "".join(map(str, reply.context))})
