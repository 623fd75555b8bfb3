"""Which notes bear on a command or a path."""
