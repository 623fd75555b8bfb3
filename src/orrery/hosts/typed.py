"""Orrery's commands in clients that have no slash commands for plugins: typed as a prompt."""

import re

from orrery.core.messages import Command, Verb, in_terminal
from orrery.hosts.claude.spelling import in_session

_COMMAND = re.compile(r"\s*[/$](?:orrery:)?(memory_[a-z_]+)(?:\s+(.*))?", re.DOTALL)
_NEEDS_A_TERMINAL = (Verb.APPROVE, Verb.SEPARATE, Verb.TRUST, Verb.RESTORE)


def typed_command(prompt: str) -> tuple[str, str] | None:
    """The command's name and its arguments."""
    match = _COMMAND.fullmatch(prompt)
    return (match[1], match[2] or "") if match else None


def spelled(command: Command, prefix: str) -> str:
    """These clients do not say whether a person is there, so approval takes a terminal."""
    if command.verb in _NEEDS_A_TERMINAL:
        return in_terminal(command)
    if command.verb == Verb.PEER_REVIEW:
        return f"{in_session(command)} (in Claude Code)"
    return prefix + in_session(command).removeprefix("/")
