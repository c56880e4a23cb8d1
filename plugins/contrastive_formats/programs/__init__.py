"""Stratified logic programs, as formulas over their `#external` atoms."""
