"""Reads each library's models as trees, and loads model files.

`family.py` has the form that every reader produces, and each `from_*.py` reads one library.
"""
