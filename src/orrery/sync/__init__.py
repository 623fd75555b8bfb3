"""Exchange the user's shelves with a git remote."""
