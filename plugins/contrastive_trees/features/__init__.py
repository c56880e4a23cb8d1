"""The user's columns as features, their cells, and what is assumed of them."""
