"""Reads each library's models as trees, and model files."""
