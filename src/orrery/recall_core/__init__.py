"""Channels, gate and slots. It only reads, and returns a Recall."""
