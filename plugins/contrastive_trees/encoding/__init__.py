"""A compiled model as formulas, opaque or plain."""
