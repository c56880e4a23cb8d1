"""Problem files, and the files that hold formulas."""
