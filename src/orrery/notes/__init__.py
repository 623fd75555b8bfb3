"""Notes as files: tolerant reading, careful writing, and their earlier revisions."""
