"""The errors that reach users."""

from __future__ import annotations

from orrery.core.messages import Command, Message


class OrreryError(Exception):
    """A failure whose message names the cause and the remedy."""

    def __init__(self, *parts: str | Command | Message) -> None:
        self.message = Message(*parts)
        super().__init__(str(self.message))


class ConflictError(OrreryError):
    """A file is not in the state that a write was based on; nothing was written."""
