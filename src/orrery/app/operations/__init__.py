"""Everything that a user or a model can ask for, each once, with its consent check inside."""
