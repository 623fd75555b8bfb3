"""Mass, displacement and co-use edges: pure functions of the uses and the time."""
