"""What any program needs, and the scope in which a caller works."""
