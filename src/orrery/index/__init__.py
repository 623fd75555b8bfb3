"""SQLite FTS5 and sqlite-vec, kept in step with the shelves. All of it can be rebuilt."""
