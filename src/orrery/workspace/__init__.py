"""Many sessions and a team on one memory: the last-seen guard, peer review, trust."""
