"""Past sessions: an index of what was said in the client's transcripts, and its search."""
