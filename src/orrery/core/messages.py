"""Messages whose remedies are data, so that each front end can spell them its own way."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple


class Verb(Enum):
    """What the user can be asked to do. The value is its `orrery` command, where it has one."""

    APPROVE = "approve"
    REJECT = "reject"
    REVIEW = "review"
    SEARCH = "search"
    USEFUL = "useful"
    MUTE = "mute"
    UNMUTE = "mute --undo"
    FORGET = "forget"
    STATUS = "status"
    SEPARATE = "doctor --separate"
    TRUST = "team trust"
    RESTORE = "history --restore last"
    UNDO = "undo"
    # These need a session.
    STAGE = "(stage)"
    ENRICH = "(enrich)"
    SWITCH = "(switch)"
    PEER_REVIEW = "(peer review)"

    @property
    def needs_session(self) -> bool:
        return self.value.startswith("(")


class Command(NamedTuple):
    verb: Verb
    arguments: str = ""
    in_session: bool = False  # spell it as typed in a session, wherever it is shown


Speller = Callable[[Command], str]


def in_terminal(command: Command) -> str:
    """Spell a command as it is typed in a terminal."""
    if command.verb.needs_session:
        return f"{command.verb.value[1:-1]} {command.arguments}".rstrip() + " (in a session)"
    return f"orrery {command.verb.value} {command.arguments}".rstrip()


class Message:
    """Text with commands in it. The text is never searched for commands, so it stays as it is."""

    def __init__(self, *parts: str | Command | Message) -> None:
        self.parts = parts

    def spelled(self, speller: Speller) -> str:
        text = ""
        for part in self.parts:
            if isinstance(part, Command):
                text += speller(part)
            elif isinstance(part, Message):
                text += part.spelled(speller)
            else:
                text += part
        return text

    def __str__(self) -> str:
        """For logs and keys."""
        return self.spelled(in_terminal)
