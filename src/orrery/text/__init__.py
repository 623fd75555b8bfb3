"""Turning text into terms, passages and vectors, and keeping secrets out of it."""
