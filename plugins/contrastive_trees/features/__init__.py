"""The user's columns as features: their values, their cells, and the formulas between them."""
