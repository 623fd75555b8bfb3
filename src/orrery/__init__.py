"""Long-term memory for Claude Code. The public surface is listed in docs/reference.md."""

__version__ = "0.1.0"
