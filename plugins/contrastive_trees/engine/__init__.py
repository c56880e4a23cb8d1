"""The searches over a compiled model. They know nothing of formulas or backends."""
