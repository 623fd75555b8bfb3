"""The adapter for calls that `orrery mcp` passes on to the resident."""
