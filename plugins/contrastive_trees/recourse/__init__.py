"""Algorithmic recourse: the best change in real values, where cells alone do not settle it."""
