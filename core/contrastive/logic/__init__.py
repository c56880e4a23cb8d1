"""Formulas, their text form, their circuits, and explanations."""
