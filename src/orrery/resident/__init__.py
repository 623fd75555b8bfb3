"""The one process per home that answers every hook."""
