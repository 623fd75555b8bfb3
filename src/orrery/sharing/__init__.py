"""Many sessions and a team on one memory: the write guard, peer review, the team shelf."""
