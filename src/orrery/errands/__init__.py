"""Work for a model. Orrery prepares a text that stands alone, checks the answer and stages it."""
