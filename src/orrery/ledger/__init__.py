"""What happened: uses, turns, and what each session has seen."""
