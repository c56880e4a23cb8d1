"""Sums of trees over cells, as pure values. Nothing here knows of data, models or formulas."""
