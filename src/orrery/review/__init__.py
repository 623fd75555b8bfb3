"""The queue of staged items, its checks, and approval."""
