"""What happens on each hook event."""
