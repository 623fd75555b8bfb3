"""The errors that reach users."""


class OrreryError(Exception):
    """A failure whose message names the cause and the remedy."""


class ConflictError(OrreryError):
    """A file is not in the state that a write was based on; nothing was written."""
