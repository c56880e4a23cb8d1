"""From what a user asks to a problem."""
