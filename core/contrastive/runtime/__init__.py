"""Runs backends under a time limit: one, or several in a race."""
