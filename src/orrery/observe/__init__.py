"""Instruments. All of them only read."""
