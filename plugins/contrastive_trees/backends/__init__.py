"""Tree models as formulas of the core, and the two backends that solve questions about them."""
