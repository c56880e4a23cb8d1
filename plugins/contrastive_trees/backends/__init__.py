"""Sums of trees in the IR: as formulas, and the two backends that take those."""
