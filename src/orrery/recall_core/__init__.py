"""Query, candidates, rank, gate and slots. It only reads a Snapshot, and returns a Recall."""
