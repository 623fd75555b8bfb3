"""A tool call that `orrery mcp` passes on through the hook, to share the resident's model."""

from collections.abc import Mapping

from orrery.app import events
from orrery.app.replies import Reply
from orrery.core.host import Caller
from orrery.core.messages import Command, in_terminal
from orrery.core.serializing import to_json
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.claude.payloads import read_payload

# Shaped like a slash command: the hook then waits long enough, and says why if nothing answers.
PREFIX = "memory_tool:"


def request(tool: str, arguments: Mapping[str, object], folder: str) -> bytes:
    return to_json(
        {
            "hook_event_name": "UserPromptExpansion",
            "command_name": PREFIX + tool,
            "command_args": to_json(arguments).decode(),
            "cwd": folder,
        }
    )


def _spelled(command: Command) -> str:
    return CLAUDE_CODE.spell(command) if command.verb.needs_session else in_terminal(command)


class ToolCall:
    def __init__(self, data: bytes, env: Mapping[str, str], caller: Caller) -> None:
        payload = read_payload(data)
        source = events.Source(CLAUDE_CODE, env, payload.cwd, caller)
        self.events: list[events.Event] = [
            events.CommandTyped(source, payload.command_name, payload.command_args)
        ]

    def deliverable(self, reply: Reply) -> Reply:
        return reply

    def output(self, reply: Reply) -> bytes:
        """A result comes as context, and an error as the answer."""
        if reply.answer is not None:
            return to_json({"reason": reply.answer.spelled(_spelled)})
        return to_json({"result": "".join(map(str, reply.context))})
