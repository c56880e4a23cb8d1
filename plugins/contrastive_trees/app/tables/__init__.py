"""Reads table files."""
