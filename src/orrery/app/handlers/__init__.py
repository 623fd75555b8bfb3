"""What Orrery does on each Event. A handler yields the parts of its Reply."""
